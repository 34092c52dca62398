//! Numbers without a header.

use nd_core::{DType, ErrorKind, INFER, Result, s};
use nd_io::{Format, Reader, Writer};

fn bytes() -> Vec<u8> {
    [1.5f32, -2.0, 3.0, 4.0, 5.0, 6.25].iter().flat_map(|value| value.to_le_bytes()).collect()
}

#[test]
fn the_stated_dtype_and_shape_are_taken() -> Result<()> {
    let bytes = bytes();
    for shape in [[2, 3], [INFER, 3], [2, INFER]] {
        let array = Reader::new(&bytes[..]).raw(DType::F32, shape).array()?;
        assert_eq!((array.shape(), array.get([1, 2])?.to_f64()), (&[2, 3][..], 6.25));
        let mut written = Vec::new();
        Writer::new(&mut written, Format::Raw).array(&array)?;
        assert_eq!(written, bytes);
    }
    let row = Reader::new(&bytes[..]).raw(DType::F32, [3, 2]).slice(s![1]).array()?;
    assert_eq!(Vec::from_iter(row.iter::<f32>()?), [3.0, 4.0]);
    // These bytes would pass for a table.
    let text = Reader::new(&b"1,2\n"[..]).raw(DType::U8, INFER).array()?;
    assert_eq!(Vec::from_iter(text.iter::<u8>()?), *b"1,2\n");
    Ok(())
}

#[test]
fn a_size_that_does_not_match_is_an_error() {
    let bytes = bytes();
    let kind = |len: usize, dtype, shape: &[usize]| {
        Reader::new(&bytes[..len]).raw(dtype, shape).array().unwrap_err().kind()
    };
    assert_eq!(kind(23, DType::F32, &[INFER]), ErrorKind::Format);
    assert_eq!(kind(24, DType::Utf8, &[INFER]), ErrorKind::DType);
    for shape in [&[5][..], &[7], &[INFER, 4], &[INFER, 0], &[INFER, INFER], &[1 << 30]] {
        assert_eq!(kind(24, DType::F32, shape), ErrorKind::Shape, "{shape:?}");
    }
    let unstated = Reader::new(&bytes[..]).format(Format::Raw).array().unwrap_err();
    assert!(unstated.to_string().contains("dtype and shape"), "{unstated}");
}
