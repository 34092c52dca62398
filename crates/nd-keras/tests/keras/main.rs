//! Models that the real Keras saved and ran, and files that no Keras wrote.

mod damaged;
mod golden;
mod parts;
mod written;

use std::io::Cursor;

use nd_io::Reader;
use nd_io::zip::Archive;
use nd_keras::Model;
use nd_ops::NdArray;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/keras");

fn cases() -> Archive {
    Archive::open(format!("{FIXTURES}/cases.zip")).unwrap()
}

fn bytes(name: &str) -> Vec<u8> {
    cases().bytes(name).unwrap()
}

fn model(name: &str) -> Model {
    Model::read(&bytes(name)[..]).unwrap()
}

fn arrays(name: &str) -> Vec<NdArray> {
    let all = Reader::new(Cursor::new(bytes(name))).all().unwrap();
    all.into_iter().map(|(_, array)| array.into()).collect()
}

/// The error of loading a file, or else of preparing all of its model.
fn refusal(file: &[u8]) -> String {
    let program = Model::read(file).and_then(|it| it.prepare(it.inputs(), it.outputs()));
    program.unwrap_err().to_string()
}

/// Within 1e-5 of the larger of 1 and the expected magnitude.
#[track_caller]
fn assert_close(result: &NdArray, expected: &NdArray, what: &str) {
    assert_eq!((result.dtype(), result.shape()), (expected.dtype(), expected.shape()), "{what}");
    let [ours, theirs] = [result, expected].map(|it| it.cast(nd_core::DType::F64).unwrap());
    for (ours, theirs) in ours.iter::<f64>().unwrap().zip(theirs.iter::<f64>().unwrap()) {
        assert!(
            (ours - theirs).abs() <= 1e-5 * theirs.abs().max(1.0),
            "{what}: {ours} is not {theirs}"
        );
    }
}
