//! A contestant of `cargo xtask bench`: `nd-bench nd4rs`, `census`, `ndarray` or `limit`. The
//! protocol is described in `xtask/src/bench/contestant.rs`.

use std::time::Duration;

use anyhow::{Result, bail};
use nd_bench::{Job, census, limit, ours, peer, sweep};

const ROUND: Duration = Duration::from_millis(100);

fn main() -> Result<()> {
    let level = format!("SIMD level {}", nd4rs::SimdLevel::current());
    let (prepare, about): (fn(&_) -> _, _) = match std::env::args().nth(1).as_deref() {
        Some("nd4rs") => (ours::prepare, level),
        Some("census") => return serve(&level, census::ROUND, census::prepare),
        Some("ndarray") => (peer::prepare, "0.17.2, with rayon and matrixmultiply".into()),
        Some("limit") => (limit::prepare, format!("{} threads", rayon::current_num_threads())),
        Some("sweep") => return sweep::run(&std::env::args().nth(2).unwrap_or_default()),
        _ => bail!("usage: nd-bench nd4rs|census|ndarray|limit|sweep"),
    };
    serve(&about, ROUND, |request| prepare(&request.parse()?))
}

fn serve(
    about: &str,
    round: Duration,
    prepare: impl Fn(&str) -> Result<Option<Job>>,
) -> Result<()> {
    println!("> {about}");
    let mut job: Option<Job> = None;
    for line in std::io::stdin().lines() {
        match (line?.as_str(), &mut job) {
            ("time", Some(job)) => println!("> {}", job.best_nanoseconds(round)),
            (request, _) => {
                drop(job.take());
                job = prepare(request)?;
                match &job {
                    Some(Job { checksum: [sum, size], .. }) => println!("> {sum} {size}"),
                    None => println!("> none"),
                }
            }
        }
    }
    Ok(())
}
