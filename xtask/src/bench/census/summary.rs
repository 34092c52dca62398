//! The census in a few lines of Markdown.

use crate::bench::report::Timing;

const MEAN_TARGET: f64 = 1.6;
const ROW_TARGET: f64 = 0.8;
const WORST_SHOWN: usize = 3;

/// A row's name, and the fastest peer's time over ours.
type Ratio<'a> = (&'a str, f64);

/// A table of the families, and how all rows stand against the targets. A family's rows are adjacent.
pub fn by_family(timings: &[(&str, Timing)]) -> String {
    let mut lines =
        vec!["| Family | Rows | Geometric mean | Worst rows |\n|---|--:|--:|---|".to_owned()];
    for family in timings.chunk_by(|a, b| a.0 == b.0) {
        let ratios = worst_first(family);
        let worst = listed(&ratios[..ratios.len().min(WORST_SHOWN)], ", ");
        let (name, count, mean) = (family[0].0, ratios.len(), geometric_mean(&ratios));
        lines.push(format!("| {name} | {count} | {mean:.2} | {worst} |"));
    }
    let ratios = worst_first(timings);
    let (count, mean) = (ratios.len(), geometric_mean(&ratios));
    lines.push(format!("\nGeometric mean of {count} rows: {mean:.2} (target {MEAN_TARGET})"));
    let slow = &ratios[..ratios.partition_point(|(_, ratio)| *ratio < ROW_TARGET)];
    lines.push(format!("\nRows below {ROW_TARGET}: {} (target 0)", slow.len()));
    if !slow.is_empty() {
        lines.push(format!("\n- {}", listed(slow, "\n- ")));
    }
    lines.join("\n")
}

fn worst_first<'a>(timings: &'a [(&str, Timing)]) -> Vec<Ratio<'a>> {
    let ratios = timings.iter().filter_map(|(_, row)| Some((&*row.name, row.ratio("best")?)));
    let mut ratios: Vec<_> = ratios.collect();
    ratios.sort_by(|a, b| a.1.total_cmp(&b.1));
    ratios
}

fn geometric_mean(ratios: &[Ratio<'_>]) -> f64 {
    (ratios.iter().map(|(_, ratio)| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn listed(ratios: &[Ratio<'_>], separator: &str) -> String {
    let items: Vec<_> = ratios.iter().map(|(name, ratio)| format!("`{name}` {ratio:.2}")).collect();
    items.join(separator)
}
