//! Data sets, and normalizers against what each release of ND4J fitted and gave.

use std::path::{Path, PathBuf};

use nd_core::{DType, Result};
use nd_ops::data::{DataSet, Fit, Interval, MultiDataSet, Normalizer, Strategy, rebatch};
use nd_ops::random::Rng;
use nd_ops::{NdArray, array};
use serde_json::Value;

use crate::checker::LAYOUTS;

/// A normalizer's entry in a manifest.
struct Recorded {
    path: PathBuf,
    entry: Value,
}

impl Recorded {
    fn all() -> Vec<Self> {
        let read = |release| {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(release);
            let text = std::fs::read(folder.join("manifest.json")).unwrap();
            let entries: Vec<Value> = serde_json::from_slice(&text).unwrap();
            let with_path = move |entry: Value| Self {
                path: folder.join(entry["file"].as_str().unwrap()),
                entry,
            };
            entries.into_iter().filter(|entry| entry["params"]["type"].is_string()).map(with_path)
        };
        let all: Vec<_> = ["nd4j-0.9.1", "nd4j-beta3", "nd4j-beta6", "nd4j-M2.1"]
            .into_iter()
            .flat_map(read)
            .collect();
        assert!(all.len() > 60);
        all
    }

    fn array(&self, name: &str) -> Option<NdArray> {
        let found = self.entry["related"].as_array()?.iter().find(|array| array["name"] == name)?;
        let values = found["values"].as_array()?.iter().map(|v| v.as_str()?.parse::<f64>().ok());
        let shape: Vec<usize> = serde_json::from_value(found["shape"].clone()).ok()?;
        let dtype = found["dtype"].as_str()?.parse().ok()?;
        NdArray::from_vec(values.collect::<Option<_>>()?, shape).and_then(|x| x.cast(dtype)).ok()
    }

    fn kind(&self) -> &str {
        self.entry["params"]["type"].as_str().unwrap()
    }

    /// The data set before any normalizing, or with `transformed_` or `reverted_`.
    fn data(&self, prefix: &str) -> MultiDataSet {
        let suffixes = if self.kind().starts_with("MULTI") { &["_0", "_1"][..] } else { &[""] };
        let each = |name: &str| {
            suffixes.iter().map(|end| self.array(&format!("{name}{end}"))).collect::<Vec<_>>()
        };
        let present = |name: &str| each(&format!("{prefix}{name}")).into_iter().flatten().collect();
        let mut data = MultiDataSet::new(present("features"), present("labels"));
        (data.features_masks, data.labels_masks) = (each("features_mask"), each("labels_mask"));
        data
    }

    fn unfitted(&self) -> Option<Fit> {
        let params = &self.entry["params"];
        let [lo, hi] = ["lo", "hi"].map(|end| params[end].as_f64().unwrap_or_default());
        let fit = match self.kind().trim_start_matches("MULTI_") {
            "STANDARDIZE" => Normalizer::standardize(),
            "MIN_MAX" => Normalizer::min_max(lo, hi),
            "HYBRID" => Normalizer::hybrid()
                .all_features(Strategy::Standardize)
                .features(1, Strategy::MinMax(Interval { low: lo, high: hi }))
                .labels(1, Strategy::Standardize),
            _ => return None,
        };
        Some(if params["fit_labels"] == true { fit.with_labels() } else { fit })
    }

    fn assert_close(&self, got: &NdArray, want: &NdArray) {
        let tolerance = if want.dtype() == DType::F64 { 1e-12 } else { 2e-6 };
        let is_alike = (got.dtype(), got.shape()) == (want.dtype(), want.shape());
        let is_close = is_alike && got.all_close(want, tolerance, tolerance).unwrap();
        assert!(is_close, "{:?}: {got:?} is not {want:?}", self.path);
    }
}

#[test]
fn saved_normalizers_give_what_nd4j_gave() -> Result<()> {
    for recorded in Recorded::all() {
        let normalizer = match recorded.kind() {
            "IMAGE_VGG16" => Normalizer::vgg16(),
            _ => Normalizer::load(&recorded.path)?,
        };
        for layout in LAYOUTS {
            let mut data = recorded.data("");
            data.features.iter_mut().for_each(|x| *x = layout.of(x));
            let reverted = normalizer.revert(&recorded.data("transformed_"))?;
            for (got, prefix) in
                [(normalizer.transform(&data)?, "transformed_"), (reverted, "reverted_")]
            {
                let want = recorded.data(prefix);
                let pairs = got
                    .features
                    .iter()
                    .zip(&want.features)
                    .chain(got.labels.iter().zip(&want.labels));
                pairs.for_each(|(got, want)| recorded.assert_close(got, want));
            }
        }
        if let Some(unseen) = recorded.array("unseen_features")
            && recorded.path.to_string_lossy().contains("M2.1")
        {
            let want = recorded.array("transformed_unseen_features").unwrap();
            recorded.assert_close(&normalizer.transform_features(&unseen)?, &want);
        }
    }
    Ok(())
}

#[test]
fn fitting_gives_nd4js_statistics_whole_or_in_batches() -> Result<()> {
    for recorded in Recorded::all() {
        let (Some(fit), multi) = (recorded.unfitted(), recorded.data("")) else { continue };
        let fitted = if recorded.kind().starts_with("MULTI") {
            [fit.clone().fit(&multi)?, fit.fit_batches(multi.batches(1)?.map(Ok))?]
        } else {
            let mut data = DataSet::new(multi.features[0].clone(), multi.labels.first().cloned());
            (data.features_mask, data.labels_mask) =
                (multi.features_masks[0].clone(), multi.labels_masks[0].clone());
            [fit.clone().fit(&data)?, fit.fit_batches(data.batches(3)?.map(Ok))?]
        };
        let theirs = Normalizer::load(&recorded.path)?;
        for ours in fitted {
            let [ours, theirs] = [&ours, &theirs].map(|n| n.statistics().unwrap());
            assert_eq!(
                (ours.kind(), ours.entries().len()),
                (theirs.kind(), theirs.entries().len())
            );
            for ((_, got), (_, want)) in ours.entries().into_iter().zip(theirs.entries()) {
                recorded.assert_close(&got.clone().into(), &want.clone().into());
            }
        }
    }
    Ok(())
}

#[test]
fn normalizers_scale_bare_arrays_and_survive_a_file() -> Result<()> {
    let data = DataSet::new(array![[0u8], [10]], array![[100.0], [300.0]]);
    let range = Strategy::MinMax(Interval { low: 0.0, high: 1.0 });
    let folder = tempfile::tempdir()?;
    Normalizer::standardize().all_labels(range).fit(&data)?.save(folder.path().join("n.bin"))?;
    let normalizer = Normalizer::load(folder.path().join("n.bin"))?;
    assert_eq!(normalizer.transform_features(&array![[20]])?, array![[3.0]]);
    assert_eq!(normalizer.revert_features(&array![-1.0])?, array![0.0]);
    assert_eq!(normalizer.transform_labels(&array![[200.0]])?, array![[0.5]]);
    assert_eq!(normalizer.revert_labels(&array![[0.25]])?, array![[150.0]]);
    assert_eq!(
        Normalizer::image(-1.0, 1.0, 8).transform_features(&array![0u8, 255])?,
        array![-1.0f32, 1.0]
    );

    let unlabelled = DataSet::new(array![[1.0]], None);
    let errors = [
        normalizer.transform_features(&array![[1, 2]]).map(drop),
        Normalizer::standardize().with_labels().fit(&unlabelled).map(drop),
        Normalizer::min_max(1.0, 1.0).fit(&unlabelled).map(drop),
        Normalizer::vgg16().save(folder.path().join("n.bin")),
    ];
    insta::assert_snapshot!(errors.map(|error| error.unwrap_err().to_string()).join("\n"), @r"
    normalize: input 0: the normalizer has 1 columns, which do not match [1, 2]
    fit: output 0: there is no example
    fit: input 0: the range from 1 to 1 is empty
    ND4J has no file for VGG16
    ");
    Ok(())
}

fn numbered(count: usize) -> Result<DataSet> {
    let numbers = NdArray::arange(0, count, 1, DType::F32)?.reshape([count, 1])?;
    let mut data = DataSet::new(numbers.clone(), -&numbers);
    data.labels_mask = Some(numbers * 2);
    Ok(data)
}

#[test]
fn shuffling_splitting_and_batching_keep_examples_together() -> Result<()> {
    let data = numbered(10)?;
    let shuffled = data.shuffled(&mut Rng::new(5))?;
    assert_ne!(shuffled, data);
    assert_eq!(shuffled.take(&shuffled.features.argsort(0)?)?, data);

    let (train, test) = data.split_share(0.75)?;
    assert_eq!((&train, test.example_count()?), (&numbered(7)?, 3));
    assert_eq!(DataSet::merge([&train, &test])?, data);
    let batches: Vec<_> = data.batches(4)?.collect();
    assert_eq!(batches, [data.range(0..4)?, data.range(4..8)?, data.range(8..10)?]);

    assert!(
        data.split_at(11).is_err() && data.batches(0).is_err() && data.split_share(1.5).is_err()
    );
    assert!(DataSet::new(array![1, 2], array![1]).shuffled(&mut Rng::new(5)).is_err());
    Ok(())
}

#[test]
fn merging_pads_and_masks_shorter_series() -> Result<()> {
    let short = DataSet::new(array![[[1.0f32]]], array![[7]]);
    let mut long = DataSet::new(array![[[2.0f32, 3.0, 4.0]]], array![[8]]);
    let merged = DataSet::merge([&short, &long])?;
    assert_eq!(merged.features, array![[[1.0f32, 0.0, 0.0]], [[2.0, 3.0, 4.0]]]);
    assert_eq!(merged.features_mask, Some(array![[1.0f32, 0.0, 0.0], [1.0, 1.0, 1.0]]));
    assert_eq!((merged.labels, merged.labels_mask), (Some(array![[7], [8]]), None));

    long.features_mask = Some(array![[1.0f32, 1.0, 0.0]]);
    let merged = MultiDataSet::merge(&[short.clone().into(), long.into()])?;
    assert_eq!(merged.features_masks, [Some(array![[1.0f32, 0.0, 0.0], [1.0, 1.0, 0.0]])]);
    assert!(DataSet::merge([&short, &DataSet::new(short.features.clone(), None)]).is_err());
    Ok(())
}

#[test]
fn files_are_read_lazily_into_even_batches() -> Result<()> {
    let (data, folder) = (numbered(12)?, tempfile::tempdir()?);
    let paths = ["a.bin", "b.npz", "c.bin", "missing.bin"].map(|name| folder.path().join(name));
    let mut batches = rebatch(DataSet::from_files(&paths), 5)?;
    for (path, range) in paths.iter().zip([0..3, 3..4, 4..12]) {
        data.range(range)?.save(path)?;
    }
    assert_eq!(batches.next().unwrap()?, data.range(0..5)?);
    assert_eq!(batches.next().unwrap()?, data.range(5..10)?);
    assert!(batches.next().unwrap().unwrap_err().to_string().contains("missing.bin"));
    assert_eq!(batches.collect::<Result<Vec<_>>>()?, [data.range(10..12)?]);

    let multi = MultiDataSet::from(data);
    multi.save(&paths[0])?;
    assert_eq!(MultiDataSet::load(&paths[0])?, multi);
    Ok(())
}

#[test]
fn a_share_is_not_cut_short_by_its_binary_form() -> Result<()> {
    let data = numbered(100)?;
    for percent in 0..=100 {
        assert_eq!(data.split_share(percent as f64 / 100.0)?.0.example_count()?, percent);
    }
    Ok(())
}

#[test]
fn masked_steps_come_out_as_zero_whatever_they_held() -> Result<()> {
    let mut data = DataSet::new(array![[[1.0f32, 3.0, f32::NAN, f32::INFINITY]]], None);
    data.features_mask = Some(array![[true, true, false, false]]);
    let normalized = Normalizer::standardize().fit(&data)?.transform(&data)?;
    assert_eq!(normalized.features, array![[[-1.0f32, 1.0, 0.0, 0.0]]]);
    Ok(())
}

#[test]
fn a_normalizer_is_saved_whole_under_any_extension() -> Result<()> {
    let (normalizer, folder) =
        (Normalizer::min_max(-1.0, 1.0).fit(&numbered(3)?)?, tempfile::tempdir()?);
    for path in ["scaler.zip", "scaler.ser", "scaler"].map(|name| folder.path().join(name)) {
        normalizer.save(&path)?;
        assert_eq!(Normalizer::load(&path)?, normalizer);
    }
    Ok(())
}

#[test]
fn wide_integers_keep_their_small_steps() -> Result<()> {
    let times = DataSet::new(array![[1_700_000_001i64], [1_700_000_003]], None);
    for fit in [Normalizer::standardize(), Normalizer::min_max(-1.0, 1.0)] {
        assert_eq!(fit.fit(&times)?.transform(&times)?.features, array![[-1.0], [1.0]]);
    }
    Ok(())
}
