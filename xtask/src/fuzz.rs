//! `cargo xtask fuzz`: the targets of `xtask/fuzz` under libFuzzer, seeded from `fixtures/`.

use std::fs;
use std::io::Cursor;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use nd_graph::{samediff, tensorflow};
use nd_io::Format;
use nd_io::zip::Archive;

use crate::{files, tools};

const CARGO_FUZZ: &str = "cargo-fuzz@0.13.2";
/// These make it several times as fast. An allocation that fails is for the code to handle.
const SANITIZER_OPTIONS: &str = "detect_leaks=0:malloc_context_size=0:quarantine_size_mb=16:\
    allocator_release_to_os_interval_ms=-1:allocator_may_return_null=1";
/// Each with the length of its longest input. Larger fixtures are no seeds.
const TARGETS: [(&str, usize); 17] = [
    ("binary", 4 << 10),
    ("codecs", 4 << 10),
    ("data_sets", 4 << 10),
    ("delimited", 1 << 10),
    ("dl4j", 16 << 10),
    ("hdf5", 32 << 10),
    ("java", 16 << 10),
    ("keras", 32 << 10),
    ("numpy", 4 << 10),
    ("pictures", 4 << 10),
    ("samediff", 48 << 10),
    ("strings", 256),
    ("tensorflow", 4 << 10),
    ("text", 4 << 10),
    ("words", 9 << 10),
    ("yaml", 4 << 10),
    ("zip", 8 << 10),
];
/// Seeds for what no fixture shows.
const TYPED_SEEDS: [(&str, &str); 11] = [
    ("delimited", "\u{feff}Orchard 7\r\nheight;girth\r\n1.234,5;\u{2212}0,25 # low\r\n2;NaN;\r\n"),
    ("delimited", ",0,1\n\"x\ny\",9007199254740993,2\n#z,,NA\n"),
    ("delimited", "\"a\" \"b\"\n\"1\" 1.5 10\n\"2\" NA 20\n"),
    ("delimited", "a|b\n\"1,234.5\"|1\u{a0}234\n\n\u{221e}|true\n"),
    ("delimited", "\"a \"\"b\"\"\nc\"\t'=1\n#DIV/0!\tNA\n"),
    ("strings", "1:-1:2, ..., None, -1"),
    ("strings", "ii,ij,j...k->...ik"),
    ("strings", "cuda:0"),
    ("strings", "1.0.0-M2.1"),
    ("strings", r#"{"dtype":"f32","shape":[2],"data":{"bytes":"AACAPwAAgH8="}}"#),
    ("strings", r#"{"dtype":"utf8","shape":[1,2],"data":{"strings":["a",""]}}"#),
];

#[derive(clap::Args)]
pub struct Args {
    /// How long each target runs
    #[arg(long, value_name = "N", default_value_t = 60)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// Run only this target
    #[arg(value_parser = PossibleValuesParser::new(TARGETS.map(|target| target.0)))]
    target: Option<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let tool = tools::install("cargo-fuzz", CARGO_FUZZ.as_bytes(), |folder| {
        let mut install = Command::new("cargo");
        tools::run(
            install.args(["install", "--locked", "--debug", CARGO_FUZZ, "--root"]).arg(folder),
        )
    })?;
    let (work, seeds) = (files::root().join("target/fuzz"), seeds()?);
    let mut failed = Vec::new();
    for (target, most_bytes) in TARGETS {
        if args.target.as_ref().is_some_and(|only| only != target) {
            continue;
        }
        let [corpus, findings] = ["corpus", "findings"].map(|kind| work.join(kind).join(target));
        fs::create_dir_all(&corpus)?;
        fs::create_dir_all(&findings)?;
        let own = seeds.iter().filter(|seed| seed.0 == target && seed.1.len() <= most_bytes);
        for (number, (_, bytes)) in own.enumerate() {
            fs::write(corpus.join(format!("seed-{number}")), bytes)?;
        }

        // AddressSanitizer needs the nightly compiler.
        let mut build = Command::new("rustup");
        build.args(["run", "nightly"]).arg(tool.join("bin/cargo-fuzz"));
        build.args(["build", "--release", "--debug-assertions", "--codegen-units=16", target]);
        build.args(["--fuzz-dir=xtask/fuzz", "--target-dir=target/fuzz/build"]);
        tools::run(build.current_dir(files::root()))?;
        // `cargo fuzz run` would keep its findings among the sources.
        let mut fuzz = Command::new(work.join("build").join(host()?).join("release").join(target));
        fuzz.arg(corpus).args(["-timeout=10", "-malloc_limit_mb=256", "-len_control=0"]);
        // Weighing inputs by their rare features would take most of the time.
        fuzz.arg("-entropic=0").env("ASAN_OPTIONS", SANITIZER_OPTIONS);
        fuzz.arg(format!("-max_len={most_bytes}")).arg(format!("-max_total_time={}", args.seconds));
        fuzz.arg(format!("-artifact_prefix={}/", findings.display()));
        if !fuzz.status()?.success() {
            failed.push(target);
        }
    }
    ensure!(failed.is_empty(), "see target/fuzz/findings for {}", failed.join(", "));
    Ok(())
}

fn host() -> Result<String> {
    Ok(tools::output(Command::new("rustc").arg("--print=host-tuple"))?.trim().into())
}

/// A target, and an input for it.
type Seed = (&'static str, Vec<u8>);

fn seeds() -> Result<Vec<Seed>> {
    let mut seeds = Vec::from(TYPED_SEEDS.map(|(target, text)| (target, text.into())));
    let fixtures = files::root().join("fixtures");
    let holds_cases = |path: &Path| path.starts_with("ops") || path.starts_with("evaluation");
    for path in files::below(&fixtures)?.iter().filter(|path| !holds_cases(path)) {
        add_seeds(path, &fs::read(fixtures.join(path))?, &mut seeds)?;
    }
    Ok(seeds)
}

fn add_seeds(path: &Path, bytes: &[u8], seeds: &mut Vec<Seed>) -> Result<()> {
    let is_in = |folder: &str| path.iter().any(|part| part == folder);
    let targets: &[_] = match Format::detect(bytes) {
        _ if is_in("words") => &["words"],
        _ if is_in("keras") && !path.ends_with("cases.zip") => {
            return add_keras(path, bytes, seeds);
        }
        Ok(Format::Zip) => return add_zip(path, bytes, seeds),
        Ok(Format::Events) => {
            seeds.extend(records(bytes).map(|record| ("tensorflow", record.into())));
            &[]
        }
        Ok(Format::TensorFlow) => {
            seeds.extend(as_samediff(bytes).ok().map(|graph| ("samediff", graph)));
            &["tensorflow"]
        }
        _ if bytes.starts_with(&nd_io::java::MAGIC) => &["java"],
        Ok(Format::Configuration) => &["yaml"],
        // The inputs and results of graphs are many, and all alike.
        _ if is_in("tensorflow") => &[],
        _ if is_in("codec") || is_in("gradient") || is_in("buffer") => &["binary", "codecs"],
        Ok(Format::DataSet | Format::MultiDataSet | Format::Normalizer) => &["data_sets", "zip"],
        Ok(Format::Npy | Format::Safetensors) => &["numpy", "zip"],
        Ok(Format::Csv) => &["delimited", "zip"],
        Ok(Format::Txt | Format::Json) => &["text", "zip"],
        Ok(Format::Hdf5) => &["hdf5"],
        Ok(format) if format.is_picture() => &["pictures"],
        Ok(Format::FlatGraph) => &["samediff"],
        _ => &["binary"],
    };
    seeds.extend(targets.iter().map(|&target| (target, bytes.into())));
    Ok(())
}

fn add_zip(path: &Path, bytes: &[u8], seeds: &mut Vec<Seed>) -> Result<()> {
    let mut archive = Archive::new(Cursor::new(bytes))?;
    let names = Vec::from_iter(archive.names().map(String::from));
    if let Ok(configuration) = archive.bytes("configuration.json") {
        let mut shapes = Vec::new();
        let is_input = |name: &&String| {
            name.starts_with("test/input_")
                || name.starts_with("test/features_") && !name.contains("mask")
        };
        for name in names.iter().filter(is_input) {
            shapes.push(archive.entry(name)?.shape().to_vec());
        }
        seeds.push(("dl4j", [format!("{shapes:?}\n").into(), configuration].concat()));
        return Ok(());
    }
    seeds.push(("zip", bytes.into()));
    names.iter().try_for_each(|name| add_seeds(&path.join(name), &archive.bytes(name)?, seeds))
}

/// A model, and its architecture alone, which mutation harms less.
fn add_keras(path: &Path, bytes: &[u8], seeds: &mut Vec<Seed>) -> Result<()> {
    let architecture = match path.extension().and_then(|it| it.to_str()) {
        Some("keras") => Some(Archive::new(Cursor::new(bytes))?.bytes("config.json")?),
        Some("h5") => {
            let config = nd_io::Reader::new(bytes).hdf5()?.attribute("", "model_config").ok();
            config.and_then(|it| Some(it.strings().ok()?.next()?.into()))
        }
        _ => return Ok(()),
    };
    seeds.extend([bytes.into()].into_iter().chain(architecture).map(|it| ("keras", it)));
    Ok(())
}

/// SameDiff's own fixtures have dozens of ops each, which makes them slow to run.
fn as_samediff(bytes: &[u8]) -> Result<Vec<u8>> {
    let (graph, mut written) = (tensorflow::Graph::read(bytes)?, Vec::new());
    samediff::Graph::from_tensorflow(&graph, graph.outputs())?.write(&mut written)?;
    Ok(written)
}

/// The events of a file, without their lengths and checksums.
fn records(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let len = u64::from_le_bytes(*rest.first_chunk()?) as usize;
        Some(&rest.split_off(..len + 16)?[12..12 + len])
    })
}
