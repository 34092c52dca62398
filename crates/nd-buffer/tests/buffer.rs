//! `Buffer`, and the pool behind it.

use nd_buffer::{Buffer, ByteOrder, HostArray};
use nd_core::{DType, ErrorKind, Result, Scalar, s};

#[test]
fn every_dtype_gets_puts_and_reads_ranges() -> Result<()> {
    for &dtype in DType::ELEMENTS {
        // These lengths lie inline, in one small allocation, on the heap and on huge pages.
        for len in [1, 100, 10_000, 3_000_000] {
            let mut buffer = Buffer::zeros(len, dtype)?;
            let before = buffer.clone();
            buffer.set(len - 1, 1)?;
            assert_eq!((buffer.get(len - 1)?.to_f64(), before.get(len - 1)?.to_f64()), (1.0, 0.0));
            assert_eq!(buffer.cast_range::<u8>(len - 1..)?, [1]);
            assert_eq!(buffer.get(len).unwrap_err().kind(), ErrorKind::Index);
            assert!(buffer.view(..=len).is_err());
        }
    }
    Ok(())
}

#[test]
fn views_share_and_dups_do_not() -> Result<()> {
    let whole = Buffer::from_slice(&[1i16, 2, 3, 4, 5, 6])?;
    let view = whole.view(1..)?.view(2..4)?;
    assert_eq!(view.as_slice::<i16>()?.as_ptr(), whole.as_slice::<i16>()?[3..].as_ptr());
    let copy = view.dup()?;
    assert_eq!(copy.as_slice::<i16>()?, [4, 5]);
    assert_ne!(copy.as_bytes()?.as_ptr(), view.as_bytes()?.as_ptr());
    let inline = Buffer::from_slice(&[1i16, 2, 3, 4])?;
    assert_eq!(
        (inline.view(1..3)?.cast_range::<i16>(..)?, inline.view(4..)?.len()),
        (vec![2, 3], 0)
    );
    Ok(())
}

#[test]
fn assign_copies_buffers_in_sequence() -> Result<()> {
    let mut buffer = Buffer::from_vec(vec![9f32; 4]);
    let parts = [Buffer::from_vec(vec![1u8, 2]), Buffer::from_vec(vec![0.5f64])];
    buffer.assign(&parts)?;
    assert!(buffer.assign(parts.iter().chain(&parts)).is_err());
    assert_eq!(buffer.as_slice::<f32>()?, [1.0, 2.0, 0.5, 9.0]);
    Ok(())
}

#[test]
fn bytes_go_in_and_out_without_a_copy() -> Result<()> {
    let bytes = [1.5f32, -2.0, 0.0, 8.0].map(f32::to_ne_bytes).concat();
    let address = bytes.as_ptr();
    let buffer = Buffer::from_bytes(bytes, DType::F32)?;
    assert_eq!((buffer.as_bytes()?.as_ptr(), buffer.get(1)?), (address, Scalar::Float(-2.0)));
    let mut written = Vec::new();
    buffer.view(..1)?.write_to(&mut written, ByteOrder::Big)?;
    assert_eq!(written, [0x3f, 0xc0, 0, 0]);
    assert!(Buffer::from_bytes(vec![0; 3], DType::F16).is_err());
    assert!(Buffer::from_bytes(vec![0, 2], DType::Bool).is_err());
    Ok(())
}

/// Untouched pages cost nothing, so this needs little memory.
#[test]
#[cfg(target_pointer_width = "64")]
fn more_elements_than_a_java_array_holds() -> Result<()> {
    let last = 1 << 31;
    let mut buffer = Buffer::zeros(last + 1, DType::U8)?;
    buffer.set(last, 7)?;
    assert_eq!(buffer.cast_range::<i32>(last - 1..)?, [0, 7]);
    assert_eq!(HostArray::from(buffer).slice(s![..;-(1 << 30)])?.to_vec::<u8>()?, [7, 0, 0]);
    Ok(())
}

#[test]
fn recycled_memory_is_zeroed_on_request() -> Result<()> {
    for _ in 0..3 {
        let mut buffer = Buffer::zeros(123_456, DType::U8)?;
        assert!(buffer.as_bytes()?.iter().all(|&byte| byte == 0));
        buffer.as_bytes_mut()?.fill(1);
    }
    Ok(())
}
