//! HDF5 files: every dataset and attribute, whether or not the others load.
#![no_main]

use nd_io::Format;

libfuzzer_sys::fuzz_target!(init: nd_fuzz::let_guarded_panics_unwind(), |bytes: &[u8]| {
    let reader = || nd_fuzz::files::reader(bytes).format(Format::Hdf5);
    let Ok(mut file) = reader().hdf5() else { return };
    // Each call has the limits to itself.
    for path in Vec::from_iter(file.datasets().take(32).map(String::from)) {
        let _ = file.dataset(&path);
    }
    for path in file.groups().chain(file.datasets()) {
        for name in file.attribute_names(path).unwrap() {
            let _ = file.attribute(path, name);
        }
    }
    reader().info().unwrap();
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], len: usize, most: usize, seed: u32| {
    nd_fuzz::mutate::words(data, len, most, seed)
});
