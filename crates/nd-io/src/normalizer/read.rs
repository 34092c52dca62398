//! Reading a normalizer.

use std::collections::BTreeMap;

use nd_buffer::HostArray;
use nd_core::{Result, bail, error};

use super::{
    Extremes, HostNormalizer, Hybrid, Interval, Moments, SIGNATURE, Stats, Strategy, VERSION,
};
use crate::binary::record::{read_count, read_text, starts_with_text};
use crate::catalog::Catalog;
use crate::source::Source;
use crate::{Format, binary, java};

pub(crate) fn sniff(head: &[u8]) -> bool {
    starts_with_text(head, SIGNATURE)
}

pub(crate) fn walk(source: &mut Source, catalog: &mut Catalog) -> Result<()> {
    list(&normalizer(source)?, source, catalog)
}

pub(crate) fn list(
    normalizer: &HostNormalizer,
    source: &mut Source,
    catalog: &mut Catalog,
) -> Result<()> {
    for (name, array) in normalizer.entries() {
        catalog.add(&name, source, |_| Ok(array.clone().into()))?;
    }
    let settings = match normalizer {
        HostNormalizer::MinMax { range, .. } | HostNormalizer::MultiMinMax { range, .. } => {
            format!(", onto {} to {}", range.low, range.high)
        }
        HostNormalizer::Image { range, max_pixel } => {
            format!(", from 0 to {max_pixel} onto {} to {}", range.low, range.high)
        }
        _ => String::new(),
    };
    catalog.info.notices.push(format!("the normalizer is {}{settings}", normalizer.kind()));
    Ok(())
}

/// Reads to the end of the input.
pub(crate) fn normalizer(source: &mut Source) -> Result<HostNormalizer> {
    if java::takes(source, Format::Normalizer)? {
        return java::normalizer(source);
    }
    let normalizer = body(source).map_err(|error| error.at_byte(source.position()))?;
    source.check_end("the normalizer")?;
    Ok(normalizer)
}

fn body(source: &mut Source) -> Result<HostNormalizer> {
    if read_text(source, "the signature")? != SIGNATURE {
        return Err(error!(Format, "no normalizer starts here").at_byte(0));
    }
    let version = int(source, "the version")?;
    if version != VERSION {
        bail!(Unsupported, "normalizer version {version} is not supported");
    }
    Ok(match &*read_text(source, "the kind of normalizer")? {
        "STANDARDIZE" => {
            let has_labels = flag(source)?;
            let features = moments(source)?;
            HostNormalizer::Standardize {
                features,
                labels: has_labels.then(|| moments(source)).transpose()?,
            }
        }
        "MIN_MAX" => {
            let (has_labels, range, features) = (flag(source)?, range(source)?, extremes(source)?);
            let labels = has_labels.then(|| extremes(source)).transpose()?;
            HostNormalizer::MinMax { range, features, labels }
        }
        "IMAGE_MIN_MAX" => {
            HostNormalizer::Image { range: range(source)?, max_pixel: float(source)? }
        }
        "MULTI_STANDARDIZE" => {
            let (features, labels) = Counts::read(source)?.lists(source, moments)?;
            HostNormalizer::MultiStandardize { features, labels }
        }
        "MULTI_MIN_MAX" => {
            let (counts, range) = (Counts::read(source)?, range(source)?);
            let (features, labels) = counts.lists(source, extremes)?;
            HostNormalizer::MultiMinMax { range, features, labels }
        }
        "MULTI_HYBRID" => hybrid(source)?,
        "CUSTOM" => {
            let class = read_text(source, "the class name")?;
            bail!(Unsupported, "only the Java class {class:.200} can read this normalizer");
        }
        other => bail!(Unsupported, "ND4J has no layout for a normalizer of kind {other:.40}"),
    })
}

struct Counts {
    features: usize,
    labels: Option<usize>,
}

impl Counts {
    fn read(source: &mut Source) -> Result<Self> {
        let (has_labels, features) = (flag(source)?, count(source)?);
        let labels = match has_labels {
            true => Some(count(source)?),
            false => int(source, "a count").map(|_| None)?,
        };
        Ok(Self { features, labels })
    }

    fn lists<T>(
        self,
        source: &mut Source,
        item: fn(&mut Source) -> Result<T>,
    ) -> Result<(Vec<T>, Option<Vec<T>>)> {
        let mut list = |count| (0..count).map(|_| item(source)).collect::<Result<_>>();
        Ok((list(self.features)?, self.labels.map(list).transpose()?))
    }
}

fn hybrid(source: &mut Source) -> Result<HostNormalizer> {
    let mut sides: [Hybrid; 2] = Default::default();
    for side in &mut sides {
        side.stats = map(source, |source| stats(source).map(Some))?;
    }
    for side in &mut sides {
        side.global = strategy(source)?;
    }
    for side in &mut sides {
        side.strategies = map(source, strategy)?;
    }
    let [features, labels] = sides;
    Ok(HostNormalizer::MultiHybrid { features, labels })
}

/// As in ND4J, a key without a value is the same as no key.
fn map<T>(
    source: &mut Source,
    value: fn(&mut Source) -> Result<Option<T>>,
) -> Result<BTreeMap<usize, T>> {
    let mut map = BTreeMap::new();
    for _ in 0..count(source)? {
        let index = read_count::<4>(source, "an array's number")?;
        map.extend(value(source)?.map(|value| (index, value)));
    }
    Ok(map)
}

fn stats(source: &mut Source) -> Result<Stats> {
    match int(source, "the kind of statistics")? {
        1 => moments(source).map(Stats::Moments),
        2 => extremes(source).map(Stats::Extremes),
        other => bail!(Format, "unknown kind of statistics {other}"),
    }
}

fn strategy(source: &mut Source) -> Result<Option<Strategy>> {
    match int(source, "a strategy")? {
        0 => Ok(None),
        1 => Ok(Some(Strategy::Standardize)),
        2 => Ok(Some(Strategy::MinMax(range(source)?))),
        other => bail!(Format, "unknown strategy {other}"),
    }
}

fn moments(source: &mut Source) -> Result<Moments> {
    pair(source).map(|[mean, std]| Moments { mean, std })
}

fn extremes(source: &mut Source) -> Result<Extremes> {
    pair(source).map(|[min, max]| Extremes { min, max })
}

fn pair(source: &mut Source) -> Result<[HostArray; 2]> {
    Ok([binary::read_array(source)?, binary::read_array(source)?])
}

fn range(source: &mut Source) -> Result<Interval> {
    Ok(Interval { low: float(source)?, high: float(source)? })
}

fn count(source: &mut Source) -> Result<usize> {
    let count = read_count::<4>(source, "a count")?;
    source.limits().check_entries(count)?;
    Ok(count)
}

fn flag(source: &mut Source) -> Result<bool> {
    Ok(source.field("a flag")? != [0])
}

fn int(source: &mut Source, what: &str) -> Result<i32> {
    source.field(what).map(i32::from_be_bytes)
}

fn float(source: &mut Source) -> Result<f64> {
    source.field("a setting").map(f64::from_be_bytes)
}
