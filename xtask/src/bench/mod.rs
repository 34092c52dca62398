//! `cargo xtask bench`: times nd4rs and its peers, interleaved, on the rows of `bench/rows.tsv`.

pub mod census;
mod chart;
mod contestant;
mod footprint;
pub mod lineup;
mod python;
mod report;
mod training;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use self::contestant::Contestant;
use self::report::Timing;
use crate::files;
use crate::tools;

const ROUNDS: usize = 5;
/// How far checksums may differ, as a share of the result's magnitudes.
const AGREEMENT: f64 = 1e-4;
/// One unit in the last place of an `f16`.
const HALF_AGREEMENT: f64 = 1.0 / 1024.0;
/// One unit in the last place of a `bf16`.
const BF16_AGREEMENT: f64 = 1.0 / 128.0;

#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON list in place of the table
    #[arg(long)]
    json: bool,
    /// Keep every contestant from using AVX-512
    #[arg(long)]
    avx2: bool,
    /// Time nd4rs alone, over sizes from 1 to 64M and awkward shapes
    #[arg(long, conflicts_with_all = ["json", "avx2", "chart"])]
    sweep: bool,
    /// Measure the build, a small program and the start of the command
    #[arg(long, exclusive = true)]
    footprint: bool,
    /// Measure what a call from Python adds, and the memory that loading takes there
    #[arg(long, exclusive = true)]
    python: bool,
    /// Time Spark on one executor and on two, and what distributed training costs. The filter is
    /// score, share or average
    #[arg(long, conflicts_with_all = ["json", "avx2", "sweep", "graphs", "networks", "census", "chart"])]
    cluster: bool,
    /// Time the frozen graphs beside TensorFlow, instead of the other rows
    #[arg(long, conflicts_with_all = ["avx2", "sweep", "chart"])]
    graphs: bool,
    /// Time whole networks beside ONNX Runtime and OpenVINO, instead of the other rows
    #[arg(long, conflicts_with_all = ["graphs", "census", "avx2", "sweep", "chart"])]
    networks: bool,
    /// Time every op that NumPy or PyTorch has too. The filter is a list of families and parts of
    /// names, separated by commas
    #[arg(long, conflicts_with_all = ["graphs", "sweep", "chart"])]
    census: bool,
    /// Take the census with this build of nd-bench, such as an older one, and build nothing
    #[arg(long, requires = "census")]
    binary: Option<PathBuf>,
    /// Also draw the ratios of the array ops into this SVG file
    #[arg(long)]
    chart: Option<PathBuf>,
    /// Time only the rows whose name contains this
    filter: Option<String>,
}

struct Row<'a> {
    name: &'a str,
    request: &'a str,
    targets: &'a str,
    limit: &'a str,
}

pub fn run(args: &Args) -> Result<()> {
    if args.footprint {
        return footprint::run();
    }
    if args.python {
        return python::run();
    }
    if args.cluster {
        return python::run_cluster(args.filter.as_deref());
    }
    if args.census {
        return census::run(args);
    }
    if args.sweep {
        return tools::run(lineup::nd_bench()?.arg("sweep").args(&args.filter));
    }
    let file = if args.networks { "xtask/bench/networks.tsv" } else { "xtask/bench/rows.tsv" };
    let table = fs::read_to_string(files::root().join(file))?;
    let rows = table.lines().filter(|line| !line.starts_with('#')).map(|line| {
        let mut columns = line.split('\t');
        let [name, request, targets, limit] = [(); 4].map(|()| columns.next().unwrap_or(""));
        Row { name, request, targets, limit }
    });
    let filter = args.filter.as_deref().unwrap_or("");
    let rows = rows.filter(|row| row.targets.contains("tensorflow") == args.graphs);
    let rows: Vec<_> = rows.filter(|row| row.name.contains(filter)).collect();
    ensure!(!rows.is_empty(), "no row of {file} has {filter:?} in its name");

    let (steps, rows): (Vec<_>, Vec<_>) =
        rows.into_iter().partition(|it| it.request.starts_with("train_"));
    if rows.is_empty() {
        return training::run(args, &steps);
    }

    // Word vectors have peers of their own, which take part only if there are such rows.
    let (folder, is_words) = (tempfile::tempdir()?, |row: &Row<'_>| row.targets.contains("gensim"));
    let mut contestants = match (args.graphs, args.networks) {
        (true, _) => lineup::for_graphs(),
        (_, true) => lineup::for_networks(),
        _ if rows.iter().all(is_words) => lineup::for_words(folder.path()),
        _ => lineup::start(args.avx2, folder.path()),
    }?;
    if rows.iter().any(is_words) && !rows.iter().all(is_words) {
        contestants.extend(lineup::for_words(folder.path())?.split_off(2));
    }
    for contestant in &contestants {
        eprintln!("{}: {}", contestant.name, contestant.about);
        contestant.suspend();
    }
    let peers: Vec<_> = contestants[2..].iter().map(|peer| peer.name).collect();
    if !args.json {
        println!("{}", report::heading(&peers));
    }
    let mut timings = Vec::new();
    for row in &rows {
        let timing = time(row, &mut contestants).with_context(|| row.name.to_owned())?;
        if !args.json {
            // No peer takes a row of bf16 on a processor without it.
            let targets = if timing.peers_ns.is_empty() { "" } else { row.targets };
            println!("{}", timing.line(&peers, targets)?);
        }
        timings.push(timing);
    }
    // The rows about files have wide margins, which would flatter a mean.
    let is_array_op = |(row, _): &(&Row<'_>, _)| row.targets.contains("best=");
    let ops: Vec<&Timing> =
        rows.iter().zip(&timings).filter(is_array_op).map(|pair| pair.1).collect();
    if args.json {
        println!("{}", serde_json::to_string_pretty(&timings)?);
    } else if args.filter.is_none() && !args.graphs {
        let targets: &[_] =
            if args.networks { &[("best", 1.2)] } else { &[("best", 1.6), ("nd4j", 10.0)] };
        println!("{}", report::means(&ops, targets));
    }
    if let Some(path) = &args.chart {
        let ratios = ops.iter().filter_map(|timing| Some((&*timing.name, timing.ratio("best")?)));
        fs::write(path, chart::draw(&ratios.collect::<Vec<_>>()))?;
    }
    // JSON has room for one list.
    if !steps.is_empty() && !args.json {
        drop(contestants);
        training::run(args, &steps)?;
    }
    Ok(())
}

fn time(row: &Row<'_>, contestants: &mut [Contestant]) -> Result<Timing> {
    let ([ours, limit], peers) = contestants.split_first_chunk_mut().context("no contestants")?;
    let [sum, size] = ours.alone(|it| it.prepare(row.request))?.context("nd4rs has no such op")?;
    let allowed = size
        * match row.request {
            request if request.contains(" f16 ") => HALF_AGREEMENT,
            request if request.contains("_bf16 ") => BF16_AGREEMENT,
            _ => AGREEMENT,
        };
    let mut entrants = vec![(ours, f64::INFINITY)];
    for peer in peers {
        if let Some([their_sum, their_size]) = peer.alone(|it| it.prepare(row.request))? {
            let gap = (sum - their_sum).abs() + (size - their_size).abs();
            ensure!(gap <= allowed, "{} gets {their_sum}, and we get {sum}", peer.name);
            entrants.push((peer, f64::INFINITY));
        }
    }
    let has_limit = !row.limit.is_empty();
    if has_limit {
        limit.alone(|it| it.prepare(row.limit))?.context("there is no such limit")?;
        entrants.push((limit, f64::INFINITY));
    }
    for _ in 0..ROUNDS {
        for (entrant, best) in &mut entrants {
            *best = best.min(entrant.alone(Contestant::nanoseconds)?);
        }
    }
    let limit_ns = entrants.pop_if(|_| has_limit).map(|(_, best)| best);
    let peers_ns = entrants[1..].iter().map(|(peer, best)| (peer.name, *best)).collect();
    Ok(Timing { name: row.name.to_owned(), ours_ns: entrants[0].1, peers_ns, limit_ns })
}
