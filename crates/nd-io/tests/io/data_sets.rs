//! Data sets and normalizers as values of their own.

use nd_io::normalizer::HostNormalizer;
use nd_io::normalizer::{Interval, Stats, Strategy};
use nd_io::{Format, HostDataSet, HostMultiDataSet, Reader, Writer};

use crate::manifest;
use crate::support::{counting, fixture, reader, written};

#[test]
fn a_data_set_goes_to_npz_and_back_to_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let (npz, bin) = (folder.path().join("data.npz"), folder.path().join("data.bin"));
    for name in ["dataset/masks.bin", "dataset/labels-mask.bin", "multi-dataset/missing-masks.bin"]
    {
        let theirs = fixture(&format!("nd4j-M2.1/{name}"));
        nd_io::save_all(&npz, reader(&theirs).all().unwrap()).unwrap();
        nd_io::save_all(&bin, nd_io::load_all(&npz).unwrap()).unwrap();
        assert!(std::fs::read(&bin).unwrap() == theirs, "{name}");
    }
}

#[test]
fn the_extension_bin_means_whatever_is_saved() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saved.BIN");
    let format = || Reader::open(&path).unwrap().info().unwrap().format;
    let data = HostDataSet { features: Some(counting(&[2, 3])), ..HostDataSet::default() };
    Writer::create(&path).data_set(&data).unwrap();
    assert_eq!(format(), Format::DataSet);
    nd_io::save_all(&path, data.entries()).unwrap();
    assert_eq!(format(), Format::Binary);
    let image = HostNormalizer::Image { range: Interval { low: 0.0, high: 1.0 }, max_pixel: 255.0 };
    Writer::create(&path).normalizer(&image).unwrap();
    assert!(std::fs::read(&path).unwrap() == fixture("nd4j-M2.1/normalizer/image-default.bin"));
}

#[test]
fn masks_keep_their_places_under_a_lossy_codec() {
    let (table, mask) = (counting(&[2, 3]), counting(&[2, 1]));
    let data = HostMultiDataSet {
        features: vec![table.clone(); 3],
        labels: vec![table],
        features_masks: vec![None, Some(mask.clone())],
        labels_masks: Vec::new(),
    };
    let saved =
        written(Format::MultiDataSet, |writer| writer.codec_named("uint8")?.multi_data_set(&data));
    let expected = HostMultiDataSet {
        features_masks: vec![None, Some(mask), None],
        labels_masks: vec![None],
        ..data
    };
    assert_eq!(reader(&saved).multi_data_set().unwrap(), expected);
}

#[test]
fn metadata_is_noticed() {
    for name in ["M2.1/dataset/metadata-label-names", "beta3/multi-dataset/metadata"] {
        let notices = reader(&fixture(&format!("nd4j-{name}.bin"))).info().unwrap().notices;
        assert_eq!(notices, ["the example metadata is a Java object, and is not read"]);
    }
}

#[test]
fn label_names_are_listed_and_load_by_name() {
    let mut named = manifest::of(&["dataset"]);
    named.retain(|fixture| fixture.params["label_names"].is_array());
    assert_eq!(named.len(), 6);
    for fixture in named {
        let (bytes, names) = (fixture.bytes(), &fixture.params["label_names"]);
        assert_eq!(serde_json::json!(reader(&bytes).info().unwrap().label_names), *names);
        let entry = reader(&bytes).entry("label_names").unwrap();
        assert_eq!(serde_json::Value::from_iter(entry.strings().unwrap()), *names);
        assert_eq!(reader(&bytes).data_set().unwrap().label_names, Some(entry));
    }
}

#[test]
fn label_names_come_back_from_every_archive_as_nd4j_saved_them() {
    let theirs = fixture("nd4j-M2.1/dataset/label-names.bin");
    for format in [Format::DataSet, Format::Npz, Format::Zip, Format::Safetensors] {
        let saved = written(format, |writer| writer.data_set(&reader(&theirs).data_set()?));
        let again = written(Format::DataSet, |writer| writer.data_set(&reader(&saved).data_set()?));
        assert!(again == theirs, "{format}");
    }
}

#[test]
fn damaged_label_names_do_not_stop_the_arrays() {
    let theirs = fixture("nd4j-M2.1/dataset/label-names.bin");
    let (arrays, info) = reader(&theirs[..theirs.len() - 2]).all_with_info().unwrap();
    assert_eq!(arrays, reader(&theirs).all().unwrap());
    assert!(info.notices[0].starts_with("its label names cannot be read: "), "{info:?}");
}

#[test]
fn normalizers_have_the_settings_they_were_made_with() {
    for fixture in manifest::of(&["normalizer"]) {
        let (normalizer, params) =
            (reader(&fixture.bytes()).normalizer().unwrap(), &fixture.params);
        assert_eq!(params["type"], normalizer.kind());
        let set = || Interval {
            low: params["lo"].as_f64().unwrap(),
            high: params["hi"].as_f64().unwrap(),
        };
        match &normalizer {
            HostNormalizer::MinMax { range, .. } | HostNormalizer::MultiMinMax { range, .. } => {
                assert_eq!(*range, set())
            }
            HostNormalizer::Image { range, max_pixel } => {
                assert_eq!((*range, Some(*max_pixel)), (set(), params["max_pixel"].as_f64()));
            }
            HostNormalizer::MultiHybrid { features, labels } => {
                assert_eq!((features.global, labels.global), (Some(Strategy::Standardize), None));
                assert_eq!(features.strategies, [(1, Strategy::MinMax(set()))].into());
                assert_eq!(labels.strategies, [(1, Strategy::Standardize)].into());
                assert!(matches!(features.stats[&1], Stats::Extremes(_)));
            }
            _ => {}
        }
        let saved = written(Format::Normalizer, |writer| writer.normalizer(&normalizer));
        assert_eq!(reader(&saved).normalizer().unwrap(), normalizer);
    }
}

#[test]
fn a_serialized_normalizer_equals_the_saved_one() {
    let mut twins = manifest::of(&["normalizer"]);
    twins.retain(|fixture| fixture.path().with_extension("ser").exists());
    assert_eq!(twins.len(), 39);
    for fixture in twins {
        let open = || Reader::open(fixture.path().with_extension("ser")).unwrap();
        let saved = fixture.bytes();
        assert_eq!(open().normalizer().unwrap(), reader(&saved).normalizer().unwrap());
        assert_eq!(open().all().unwrap(), reader(&saved).all().unwrap(), "{}", fixture.label());
        assert_eq!(open().info().unwrap().format, Format::Normalizer);
    }
}

#[test]
fn a_models_normalizer_is_found_within_it() {
    use std::io::{Cursor, Write};

    let saved = fixture("nd4j-M2.1/normalizer/standardize-table.bin");
    let mut model = zip::ZipWriter::new(Cursor::new(Vec::new()));
    model.start_file("normalizer.bin", zip::write::SimpleFileOptions::default()).unwrap();
    model.write_all(&saved).unwrap();
    let model = model.finish().unwrap().into_inner();
    assert_eq!(reader(&model).normalizer().unwrap(), reader(&saved).normalizer().unwrap());
    let std = reader(&model).entry("normalizer.bin/label_std").unwrap();
    assert_eq!(std, reader(&saved).entry("label_std").unwrap());
    assert!(written(Format::Normalizer, |writer| writer.all(reader(&saved).all()?)) == saved);
}
