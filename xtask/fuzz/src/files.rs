//! What must hold of any file of arrays.

use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Result};
use nd_io::{Format, Reader, Writer};
use nd_ops::NdArray;

use crate::{Choices, limits};

pub fn reader(bytes: &[u8]) -> Reader<'_> {
    Reader::new(bytes).limits(limits())
}

/// Reads the bytes as what they look like, and as one of `formats` whatever they look like.
pub fn check(bytes: &[u8], formats: &[Format]) {
    let forced = Choices::of(bytes).among(formats);
    let detected = Format::detect(bytes).ok().filter(|&format| format != forced);
    for format in detected.into_iter().chain([forced]) {
        check_as(bytes, format);
    }
}

/// A stream, memory and the listing must agree, and what loads must survive being saved.
pub fn check_as(bytes: &[u8], format: Format) {
    let streamed = reader(bytes).format(format).all();
    let memory = Reader::from_buffer(Buffer::from_vec(bytes.to_vec())).unwrap();
    let shared = memory.limits(limits()).format(format).all();
    let listed = reader(bytes).format(format).info();
    if let Some(last) = listed.as_ref().ok().and_then(|info| info.arrays.last()) {
        let _ = reader(bytes).format(format).entry(&last.name);
    }
    let (arrays, shared) = match (streamed, shared) {
        (Ok(arrays), Ok(shared)) => (arrays, shared),
        (Err(_), Err(_)) => return,
        (streamed, shared) => panic!("stream: {:?}, memory: {:?}", streamed.err(), shared.err()),
    };
    assert_all_same(&arrays, &shared);
    let listed = listed.unwrap().arrays;
    assert_eq!(
        Vec::from_iter(arrays.iter().map(|(name, array)| (name, array.dtype(), array.shape()))),
        Vec::from_iter(listed.iter().map(|info| (&info.name, info.dtype, &info.shape[..]))),
    );
    round_trip(&arrays, format);
}

fn round_trip(arrays: &[(String, HostArray)], format: Format) {
    let mut written = Vec::new();
    let entries = arrays.iter().map(|(name, array)| (name, array));
    // A format that is only read, or strings where they cannot be written, are no fault.
    if Writer::new(&mut written, format).all(entries).is_ok() {
        assert_all_same(arrays, &Reader::new(&written[..]).format(format).all().unwrap());
    }
}

fn assert_all_same(first: &[(String, HostArray)], second: &[(String, HostArray)]) {
    assert_eq!(first.len(), second.len());
    // safetensors are written in an order of their own.
    let [first, second] = [first, second].map(|arrays| {
        let mut sorted = Vec::from_iter(arrays);
        sorted.sort_by_key(|(name, _)| name);
        sorted
    });
    for ((name, a), (other, b)) in first.into_iter().zip(second) {
        assert_eq!(name, other);
        assert_same(a, b);
    }
}

/// As `assert_eq!`, but NaN equals NaN.
pub fn assert_same(a: &HostArray, b: &HostArray) {
    let wide = |array: &HostArray| -> Result<Vec<_>> {
        let values = NdArray::from(array.clone()).cast(DType::F64)?.to_vec::<f64>()?;
        Ok(values.iter().map(|value| (!value.is_nan()).then_some(value.to_bits())).collect())
    };
    assert_eq!((a.dtype(), a.shape()), (b.dtype(), b.shape()));
    assert!(a == b || a.dtype().is_float() && wide(a).unwrap() == wide(b).unwrap(), "{a:?} {b:?}");
}
