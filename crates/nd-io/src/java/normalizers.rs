//! ND4J's normalizers, from the fields that they have had since 0.4.0.

use std::collections::BTreeMap;

use nd_buffer::HostArray;
use nd_core::{Result, bail, error};

use super::graph::Node;
use crate::normalizer::{Extremes, HostNormalizer, Hybrid, Interval, Moments, Stats, Strategy};

/// Many normalizers could share one long map.
const MOST_ARRAYS: usize = 1024;

/// Whether this class of ND4J's is a normalizer, even one that cannot be read.
pub(super) fn is_normalizer(class: &str) -> bool {
    matches!(
        class.trim_start_matches("Multi"),
        "NormalizerStandardize"
            | "NormalizerMinMaxScaler"
            | "NormalizerHybrid"
            | "ImagePreProcessingScaler"
            | "VGG16ImagePreProcessor"
            | "CompositeDataSetPreProcessor"
            | "CombinedPreProcessor"
    )
}

pub(super) fn read(node: Node) -> Result<HostNormalizer> {
    let has_labels =
        node.field("fitLabels").and_then(Node::number).is_some_and(|it| it.to_f64() > 0.0);
    let label_stats = node.field("labelStats").filter(|_| has_labels);
    // Before 0.7 a normalizer was its own statistics.
    let stats = node.field("featureStats").unwrap_or(node);
    Ok(match node.library_class().unwrap_or_default() {
        "NormalizerStandardize" if node.field("featureMean").is_some() => {
            let own = |[mean, std]: [&str; 2]| {
                Ok::<_, nd_core::Error>(Moments {
                    mean: array(node, mean)?,
                    std: array(node, std)?,
                })
            };
            HostNormalizer::Standardize {
                features: own(["featureMean", "featureStd"])?,
                labels: has_labels.then(|| own(["labelMean", "labelStd"])).transpose()?,
            }
        }
        "NormalizerStandardize" => HostNormalizer::Standardize {
            features: moments(stats)?,
            labels: label_stats.map(moments).transpose()?,
        },
        "NormalizerMinMaxScaler" => HostNormalizer::MinMax {
            range: range(node)?,
            features: extremes(stats)?,
            labels: label_stats.map(extremes).transpose()?,
        },
        "ImagePreProcessingScaler" => {
            HostNormalizer::Image { range: range(node)?, max_pixel: number(node, "maxPixelVal")? }
        }
        "MultiNormalizerStandardize" => HostNormalizer::MultiStandardize {
            features: list(stats, moments)?,
            labels: label_stats.map(|stats| list(stats, moments)).transpose()?,
        },
        "MultiNormalizerMinMaxScaler" => HostNormalizer::MultiMinMax {
            range: range(node)?,
            features: list(stats, extremes)?,
            labels: label_stats.map(|stats| list(stats, extremes)).transpose()?,
        },
        "MultiNormalizerHybrid" => HostNormalizer::MultiHybrid {
            features: hybrid(node, ["globalInputStrategy", "perInputStrategies", "inputStats"])?,
            labels: hybrid(node, ["globalOutputStrategy", "perOutputStrategies", "outputStats"])?,
        },
        "VGG16ImagePreProcessor" => {
            bail!(Unsupported, "VGG16's preprocessor has nothing to load; use the normalizer vgg16")
        }
        class => bail!(Unsupported, "a {class} is a chain of steps, and no one normalizer"),
    })
}

fn unfitted() -> nd_core::Error {
    error!(Unsupported, "the normalizer was saved before it was fitted")
}

fn array(node: Node, name: &str) -> Result<HostArray> {
    node.field(name).and_then(Node::array).cloned().ok_or_else(unfitted)
}

fn number(node: Node, name: &str) -> Result<f64> {
    let number = node.field(name).and_then(Node::number);
    number.map(|it| it.to_f64()).ok_or_else(|| error!(Format, "the normalizer has no {name}"))
}

fn moments(stats: Node) -> Result<Moments> {
    Ok(Moments { mean: array(stats, "mean")?, std: array(stats, "std")? })
}

fn extremes(stats: Node) -> Result<Extremes> {
    let [min, max] = if stats.field("min").is_some() { ["min", "max"] } else { ["lower", "upper"] };
    Ok(Extremes { min: array(stats, min)?, max: array(stats, max)? })
}

fn range(node: Node) -> Result<Interval> {
    let node = node.field("strategy").unwrap_or(node);
    Ok(Interval { low: number(node, "minRange")?, high: number(node, "maxRange")? })
}

fn list<T>(stats: Node, read: fn(Node) -> Result<T>) -> Result<Vec<T>> {
    stats.items().ok_or_else(unfitted)?.map(read).collect()
}

fn hybrid(node: Node, [global, strategies, stats]: [&str; 3]) -> Result<Hybrid> {
    let any_stats = |stats: Node| match stats.field("mean") {
        Some(_) => moments(stats).map(Stats::Moments),
        None => extremes(stats).map(Stats::Extremes),
    };
    Ok(Hybrid {
        global: node.field(global).map(strategy).transpose()?,
        strategies: numbered(node.field(strategies), strategy)?,
        stats: numbered(node.field(stats), any_stats)?,
    })
}

fn numbered<T>(map: Option<Node>, read: impl Fn(Node) -> Result<T>) -> Result<BTreeMap<usize, T>> {
    let count = map.and_then(Node::collection).map_or(0, |(_, items)| items.len() / 2);
    if count > MOST_ARRAYS {
        bail!(Limit, "a normalizer of {count} arrays is above the limit of {MOST_ARRAYS}");
    }
    let pairs = map.and_then(Node::pairs).ok_or_else(unfitted)?;
    let pairs = pairs.filter_map(|(key, value)| Some((key.number()?.to_f64() as usize, value)));
    pairs.filter(|(_, value)| !value.is_null()).map(|(key, it)| Ok((key, read(it)?))).collect()
}

fn strategy(node: Node) -> Result<Strategy> {
    match node.library_class() {
        Some("StandardizeStrategy") => Ok(Strategy::Standardize),
        Some("MinMaxStrategy") => range(node).map(Strategy::MinMax),
        _ => {
            let class = node.class().unwrap_or_default();
            bail!(Unsupported, "only the Java class {class:.200} can apply this normalizer")
        }
    }
}
