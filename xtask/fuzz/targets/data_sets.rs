//! Data sets and normalizers, which are also applied.
#![no_main]

use nd_fuzz::files::{self, reader};
use nd_fuzz::graphs::small_array;
use nd_io::{Format, Reader, Writer};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    files::check(bytes, &[Format::DataSet, Format::MultiDataSet, Format::Normalizer]);
    let _ = reader(bytes).data_set();
    let _ = reader(bytes).multi_data_set();

    let Ok(saved) = reader(bytes).normalizer() else { return };
    let written = write(&saved);
    assert_eq!(write(&Reader::new(&written[..]).normalizer().unwrap()), written);

    let width = saved.entries().first().map_or(3, |(_, statistic)| statistic.len());
    let normalizer = nd_ops::data::Normalizer::from(saved);
    for x in [&[2, width][..], &[2, width, 2]].into_iter().filter_map(small_array) {
        let _ = normalizer.transform_features(&x);
        let _ = normalizer.revert_labels(&x);
    }
});

fn write(saved: &nd_io::normalizer::HostNormalizer) -> Vec<u8> {
    let mut bytes = Vec::new();
    Writer::new(&mut bytes, Format::Normalizer).normalizer(saved).unwrap();
    bytes
}
