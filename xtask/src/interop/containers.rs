//! Files of several arrays: streams, archives, data sets and normalizers.

use anyhow::Result;
use nd_buffer::codec::Gzip;
use nd_buffer::{Buffer, HostArray};
use nd_core::DType;
use nd_io::normalizer::HostNormalizer;
use nd_io::normalizer::{Extremes, Hybrid, Interval, Moments, Stats, Strategy};
use nd_io::{Era, HostDataSet, HostMultiDataSet};

use super::case::Peer::{self, Beta3, Beta6, M21, NumPy, Safetensors};
use super::case::{Named, Suite};
use super::samples::{self, quarters};

const ERAS: [(Era, &str, &[Peer]); 2] =
    [(Era::Current, "", &[M21, Beta6]), (Era::Beta3, "beta3-", &[Beta3])];

pub fn write(suite: &mut Suite) -> Result<()> {
    archives(suite)?;
    data_sets(suite)?;
    normalizers(suite)
}

fn owned(entries: Vec<(impl Into<String>, &HostArray)>) -> Named {
    entries.into_iter().map(|(name, array)| (name.into(), array.clone())).collect()
}

fn numbered(arrays: impl Iterator<Item = HostArray>) -> Named {
    arrays.enumerate().map(|(index, array)| (index.to_string(), array)).collect()
}

fn archives(suite: &mut Suite) -> Result<()> {
    let mut all = [samples::extremes()?, samples::layouts()?].concat();
    all.push(("layer \"1\"/größe".into(), quarters(0.0, &[2])?));
    let stream = numbered(all.iter().map(|(_, array)| array.clone()));
    suite.add(("binary", "several"), &[M21, Beta6], stream.clone(), |w| w.all(stream))?;
    for (name, deflate) in [("entries", false), ("entries-deflated", true)] {
        suite.add(("zip", name), &[M21, Beta6], all.clone(), |w| {
            w.deflate(deflate).all(all.clone())
        })?;
        let mut arrays = [all.clone(), samples::strings()?].concat();
        arrays.retain(|(_, array)| array.dtype() != DType::BF16);
        suite.add(("npz", name), &[NumPy], arrays.clone(), |w| w.deflate(deflate).all(arrays))?;
    }
    suite.add(("zip", "gzip"), &[M21], all[..13].into(), |w| {
        w.codec(&Gzip).all(all[..13].to_vec())
    })?;
    let pair = numbered([quarters(0.0, &[2, 3])?, quarters(9.0, &[1, 4])?].into_iter());
    suite.add(("npz", "several"), &[M21], pair.clone(), |w| w.all(pair.clone()))?;
    suite.add(("zip", "beta3"), &[Beta3], pair.clone(), |w| w.era(Era::Beta3).all(pair.clone()))?;
    suite.add(("base64", "beta3-list"), &[Beta3], pair.clone(), |w| w.era(Era::Beta3).all(pair))?;

    // More entries than the plain end record of a zip can count.
    let many = numbered((0..=u32::from(u16::MAX) + 1).map(HostArray::of));
    suite.add(("npz", "zip64"), &[NumPy], many.clone(), |w| w.all(many))?;

    for (name, array) in &all[..all.len() - 1] {
        suite.array(("safetensors", name), &[Safetensors], array, |w| w)?;
    }
    suite.add(("safetensors", "entries"), &[Safetensors], all.clone(), |w| w.all(all))
}

fn data_sets(suite: &mut Suite) -> Result<()> {
    let [features, labels] = [quarters(1.0, &[2, 2, 3])?, quarters(-9.0, &[2, 1, 3])?];
    let mask = |off: usize| samples::of((0..6).map(|i| f32::from(i != off)).collect(), &[2, 3]);
    let masks = [Some(mask(5)?), Some(mask(0)?)];
    let single = |labels: Option<&HostArray>, [features_mask, labels_mask]: [_; 2]| HostDataSet {
        features: Some(features.clone()),
        labels: labels.cloned(),
        features_mask,
        labels_mask,
        label_names: None,
    };
    let singles = [
        ("plain", single(Some(&labels), [None, None])),
        ("unlabelled", single(None, [None, None])),
        ("autoencoder", single(Some(&features), [None, None])),
        ("masks", single(Some(&labels), masks.clone())),
        ("labels-mask", single(Some(&labels), [None, masks[1].clone()])),
    ];
    let multi = |features_masks: &[_], labels_masks: &[_]| HostMultiDataSet {
        features: vec![features.clone(), labels.clone()],
        labels: vec![labels.clone()],
        features_masks: features_masks.into(),
        labels_masks: labels_masks.into(),
    };
    let multis = [
        ("plain", multi(&[], &[])),
        ("masks", multi(&masks, &masks[1..])),
        ("missing-mask", multi(&[None, masks[0].clone()], &[])),
    ];
    for (era, prefix, peers) in ERAS {
        for (name, data) in &singles {
            let file = ("dataset", &*format!("{prefix}{name}"));
            suite.add(file, peers, owned(data.entries()), |w| w.era(era).data_set(data))?;
        }
        for (name, data) in &multis {
            let file = ("multi-dataset", &*format!("{prefix}{name}"));
            suite.add(file, peers, owned(data.entries()), |w| w.era(era).multi_data_set(data))?;
        }
    }
    for (dtype, array) in samples::extremes()? {
        let data = HostDataSet { labels: Some(array.clone()), ..single(None, [None, None]) };
        suite.add(("dataset", &dtype), &[M21], owned(data.entries()), |w| w.data_set(&data))?;
    }
    let data = &singles[3].1;
    suite.add(("dataset", "gzip"), &[M21], owned(data.entries()), |w| {
        w.codec(&Gzip).data_set(data)
    })?;
    let names = Buffer::from_strings(["naïve\0🐈", "", &"long ".repeat(20_000)]);
    let named = HostDataSet { label_names: Some(names.into()), ..data.clone() };
    suite.add(("dataset", "names"), &[M21], owned(named.entries()), |w| w.data_set(&named))?;
    // Earlier releases have no label names, and must not mind them.
    suite.add(("dataset", "names-unread"), &[Beta6], owned(data.entries()), |w| {
        w.data_set(&named)
    })?;
    suite.add(("npz", "dataset"), &[NumPy], owned(named.entries()), |w| w.data_set(&named))
}

/// The reader gives each setting as a further array.
fn normalizers(suite: &mut Suite) -> Result<()> {
    let row = |first| quarters(first, &[1, 3]);
    let moments = |first: f32| anyhow::Ok(Moments { mean: row(-first)?, std: row(first)? });
    let extremes = |first: f32| anyhow::Ok(Extremes { min: row(-first)?, max: row(first)? });
    let ([a, b, c], [x, y, z]) = (
        [moments(1.0)?, moments(2.0)?, moments(3.0)?],
        [extremes(4.0)?, extremes(5.0)?, extremes(6.0)?],
    );
    let range = Interval { low: -1.0, high: 2.5 };
    let hybrid = HostNormalizer::MultiHybrid {
        features: Hybrid {
            global: Some(Strategy::Standardize),
            strategies: [(1, Strategy::MinMax(range))].into(),
            stats: [(0, Stats::Moments(a.clone())), (1, Stats::Extremes(x.clone()))].into(),
        },
        labels: Hybrid {
            global: None,
            strategies: [(1, Strategy::Standardize)].into(),
            stats: [(1, Stats::Moments(b.clone()))].into(),
        },
    };
    let (ends, pixels): (&[_], &[_]) = (&[range.low, range.high], &[range.low, range.high, 1023.0]);
    // A strategy is its number in the file, then any range: the global one and that of array 1,
    // for inputs and then outputs.
    let strategies: &[_] = &[1.0, 2.0, range.low, range.high, 0.0, 1.0];
    let mut all = vec![
        ("image".to_owned(), HostNormalizer::Image { range, max_pixel: 1023.0 }, pixels),
        ("hybrid".to_owned(), hybrid, strategies),
    ];
    for (suffix, fits) in [("", false), ("-labels", true)] {
        let (moments, extremes) = (fits.then(|| c.clone()), fits.then(|| z.clone()));
        let kinds = [
            (HostNormalizer::Standardize { features: a.clone(), labels: moments.clone() }, &[][..]),
            (HostNormalizer::MinMax { range, features: x.clone(), labels: extremes.clone() }, ends),
            (
                HostNormalizer::MultiStandardize {
                    features: vec![a.clone(), b.clone()],
                    labels: moments.map(|one| vec![one]),
                },
                &[],
            ),
            (
                HostNormalizer::MultiMinMax {
                    range,
                    features: vec![x.clone(), y.clone()],
                    labels: extremes.map(|one| vec![one]),
                },
                ends,
            ),
        ];
        all.extend(
            kinds.map(|(kind, settings)| (kind.kind().to_lowercase() + suffix, kind, settings)),
        );
    }
    for (era, prefix, peers) in ERAS {
        for (name, normalizer, settings) in &all {
            let mut expected = owned(normalizer.entries());
            if !settings.is_empty() {
                expected
                    .push(("settings".into(), samples::of(settings.to_vec(), &[settings.len()])?));
            }
            let file = ("normalizer", &*format!("{prefix}{name}"));
            suite.add(file, peers, expected, |w| w.era(era).normalizer(normalizer))?;
        }
    }
    Ok(())
}
