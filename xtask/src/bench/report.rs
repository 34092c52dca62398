//! The benchmark's results, as a Markdown table or as JSON.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

#[derive(serde::Serialize)]
pub struct Timing {
    pub name: String,
    pub ours_ns: f64,
    pub peers_ns: BTreeMap<&'static str, f64>,
    #[serde(skip)]
    pub limit_ns: Option<f64>,
}

pub fn heading(peers: &[&str]) -> String {
    let titles =
        ["nd4rs"].iter().chain(peers).chain(&["ratio", "of limit"]).map(|title| title.to_string());
    let rules = (0..peers.len() + 3).map(|_| "--------:".to_owned());
    format!("{}\n{}", line("row", titles, "targets"), line("---", rules, "---"))
}

fn line(name: &str, figures: impl Iterator<Item = String>, targets: &str) -> String {
    let figures: String = figures.map(|figure| format!(" {figure:>9} |")).collect();
    format!("| {name:<28} |{figures} {targets} |")
}

impl Timing {
    /// The ratio is the fastest peer's time over ours, and the share is the limit's time over ours.
    pub fn line(&self, peers: &[&str], targets: &str) -> Result<String> {
        let times = peers.iter().map(|peer| self.peers_ns.get(peer).copied());
        let times = [Some(self.ours_ns)].into_iter().chain(times);
        let ratio = self.ratio("best").map(|ratio| format!("{ratio:.2}"));
        let share = self.limit_ns.map(|limit| format!("{:.0}%", 100.0 * limit / self.ours_ns));
        let figures = times.map(|time| time.map(duration)).chain([ratio, share]);
        let verdicts = targets.split_whitespace().map(|target| self.verdict(target));
        let verdicts = verdicts.collect::<Result<Vec<_>>>()?.join(", ");
        Ok(line(&self.name, figures.map(Option::unwrap_or_default), &verdicts))
    }

    pub fn ratio(&self, peer: &str) -> Option<f64> {
        let times = self.peers_ns.iter().filter(|(name, _)| peer == "best" || peer == **name);
        times.map(|(_, time)| time / self.ours_ns).reduce(f64::min)
    }

    fn verdict(&self, target: &str) -> Result<String> {
        let (peer, least) = target.split_once('=').context("a target is PEER=RATIO")?;
        let ratio = self.ratio(peer).with_context(|| format!("{peer} was not timed"))?;
        let outcome = if ratio >= least.parse()? { "met" } else { "MISSED" };
        Ok(format!("{least}x {peer} {outcome} ({ratio:.2})"))
    }
}

/// The geometric means of the ratios, beside their targets.
pub fn means(timings: &[&Timing], targets: &[(&str, f64)]) -> String {
    let line = |(peer, least): (&str, f64)| {
        let logarithms: Vec<_> =
            timings.iter().filter_map(|timing| Some(timing.ratio(peer)?.ln())).collect();
        let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
        let outcome = if mean >= least { "met" } else { "MISSED" };
        format!(
            "\nGeometric mean of {} rows: {least}x {peer} {outcome} ({mean:.2})",
            logarithms.len()
        )
    };
    targets.iter().copied().map(line).collect()
}

/// Three significant digits.
fn duration(nanoseconds: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let (scale, unit) = units.into_iter().find(|unit| nanoseconds >= unit.0).unwrap_or((1.0, "ns"));
    let value = nanoseconds / scale;
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {unit}")
}
