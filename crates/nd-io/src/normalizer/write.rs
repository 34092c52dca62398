//! Writing a normalizer.

use std::io::Write;

use nd_buffer::HostArray;
use nd_core::{Result, bail};

use super::{
    Extremes, HostNormalizer, Hybrid, Interval, Moments, Pair, SIGNATURE, Stats, Strategy, VERSION,
};
use crate::binary;
use crate::binary::record::{write_count, write_text};
use crate::options::Options;
use crate::writer::Named;

/// The one kind that its arrays tell everything about.
pub(crate) fn from_entries(entries: &[Named]) -> Result<HostNormalizer> {
    let find = |wanted: String| -> Option<HostArray> {
        entries.iter().find(|(name, _)| *name == wanted).map(|&(_, array)| array.clone())
    };
    let moments = |prefix| {
        Some(Moments { mean: find(format!("{prefix}mean"))?, std: find(format!("{prefix}std"))? })
    };
    let extremes = |prefix| {
        Some(Extremes { min: find(format!("{prefix}min"))?, max: find(format!("{prefix}max"))? })
    };
    if let (Some(features), Some(range), labels) =
        (extremes(""), find("range".into()), extremes("label_"))
        && range.shape() == [2]
        && entries.len() == if labels.is_some() { 5 } else { 3 }
    {
        let range = Interval { low: range.get([0])?.to_f64(), high: range.get([1])?.to_f64() };
        return Ok(HostNormalizer::MinMax { features, labels, range });
    }
    match (moments(""), moments("label_"), entries.len()) {
        (Some(features), labels @ None, 2) | (Some(features), labels @ Some(_), 4) => {
            Ok(HostNormalizer::Standardize { features, labels })
        }
        _ => bail!(
            Value,
            "a normalizer is mean and std, or min, max and range, perhaps with a pair for the labels"
        ),
    }
}

pub(crate) fn normalizer(
    writer: &mut dyn Write,
    normalizer: &HostNormalizer,
    options: &Options,
) -> Result<()> {
    let mut out = Output { writer, options };
    write_text(out.writer, SIGNATURE)?;
    out.int(VERSION)?;
    write_text(out.writer, normalizer.kind())?;
    match normalizer {
        HostNormalizer::Standardize { labels, .. } => out.flag(labels.is_some())?,
        HostNormalizer::MinMax { range, labels, .. } => {
            out.flag(labels.is_some())?;
            out.range(*range)?;
        }
        HostNormalizer::Image { range, max_pixel } => {
            out.range(*range)?;
            out.writer.write_all(&max_pixel.to_be_bytes())?;
        }
        HostNormalizer::MultiStandardize { features, labels } => {
            out.counts(features, labels.as_deref())?
        }
        HostNormalizer::MultiMinMax { range, features, labels } => {
            out.counts(features, labels.as_deref())?;
            out.range(*range)?;
        }
        HostNormalizer::MultiHybrid { features, labels } => return out.hybrid([features, labels]),
    }
    normalizer.sides().into_iter().flatten().try_for_each(|(_, pair)| out.pair(pair))
}

struct Output<'a> {
    writer: &'a mut dyn Write,
    options: &'a Options<'a>,
}

impl Output<'_> {
    fn hybrid(&mut self, sides: [&Hybrid; 2]) -> Result<()> {
        for side in sides {
            write_count(self.writer, side.stats.len())?;
            for (&index, stats) in &side.stats {
                write_count(self.writer, index)?;
                self.int(if let Stats::Moments(_) = stats { 1 } else { 2 })?;
                self.pair(stats)?;
            }
        }
        sides.iter().try_for_each(|side| self.strategy(side.global))?;
        for side in sides {
            write_count(self.writer, side.strategies.len())?;
            for (&index, &strategy) in &side.strategies {
                write_count(self.writer, index)?;
                self.strategy(Some(strategy))?;
            }
        }
        Ok(())
    }

    fn strategy(&mut self, strategy: Option<Strategy>) -> Result<()> {
        match strategy {
            None => self.int(0),
            Some(Strategy::Standardize) => self.int(1),
            Some(Strategy::MinMax(range)) => self.int(2).and_then(|()| self.range(range)),
        }
    }

    fn counts<T>(&mut self, features: &[T], labels: Option<&[T]>) -> Result<()> {
        self.flag(labels.is_some())?;
        write_count(self.writer, features.len())?;
        match labels {
            Some(labels) => write_count(self.writer, labels.len()),
            None => self.int(-1),
        }
    }

    fn pair(&mut self, pair: &dyn Pair) -> Result<()> {
        pair.named().into_iter().try_for_each(|(name, array)| {
            binary::write::array(self.writer, array, self.options)
                .map_err(|error| error.within(name))
        })
    }

    fn range(&mut self, range: Interval) -> Result<()> {
        Ok(self.writer.write_all([range.low, range.high].map(f64::to_be_bytes).as_flattened())?)
    }

    fn flag(&mut self, flag: bool) -> Result<()> {
        Ok(self.writer.write_all(&[flag.into()])?)
    }

    fn int(&mut self, int: i32) -> Result<()> {
        Ok(self.writer.write_all(&int.to_be_bytes())?)
    }
}
