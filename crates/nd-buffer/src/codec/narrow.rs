//! The codecs that store each element in a fixed number of little-endian bytes.

use nd_core::{DType, Result, bail, f16};

use super::Codec;
use crate::memory::reserve;
use crate::{Buffer, ByteOrder, vectorized};

/// Elements converted to f32 at a time, so that no full-size copy is made.
const BLOCK: usize = 16 << 10;

/// `NOOP`: the elements as they are, for every dtype but strings.
#[derive(Clone, Copy, Debug)]
pub struct Noop;

impl Codec for Noop {
    fn name(&self) -> &str {
        "NOOP"
    }

    fn is_lossless(&self) -> bool {
        true
    }

    fn compress(&self, elements: &Buffer) -> Result<Vec<u8>> {
        let mut payload = Vec::new();
        reserve(&mut payload, elements.as_bytes()?.len())?;
        elements.write_to(&mut payload, ByteOrder::Little)?;
        Ok(payload)
    }

    fn decompress(&self, payload: &[u8], len: usize, dtype: DType) -> Result<Buffer> {
        read_exactly(payload, len, dtype)
    }
}

fn read_exactly(payload: &[u8], len: usize, dtype: DType) -> Result<Buffer> {
    let (bytes, width) = (payload.len(), dtype.size());
    if len.checked_mul(width) != Some(bytes) {
        bail!(Format, "a payload of {bytes} bytes is not {len} values of {} bits", 8 * width);
    }
    Buffer::read_from(payload, len, dtype, ByteOrder::Little)
}

/// Passes the elements through f32, and then through `encode`.
fn narrow<const N: usize>(
    elements: &Buffer,
    encode: impl Fn(f32) -> [u8; N] + Copy,
) -> Result<Vec<u8>> {
    if !elements.dtype().is_float() {
        bail!(DType, "only floats can be compressed, not {}", elements.dtype());
    }
    let mut payload = Vec::new();
    reserve(&mut payload, elements.len())?;
    payload.resize(elements.len(), [0; N]);
    for (index, codes) in payload.chunks_mut(BLOCK).enumerate() {
        let block = elements.view(index * BLOCK..index * BLOCK + codes.len())?.cast(DType::F32)?;
        let values = block.as_slice::<f32>()?;
        vectorized!(_simd => for (code, &value) in codes.iter_mut().zip(values) {
            *code = encode(value);
        });
    }
    Ok(payload.into_flattened())
}

pub(super) fn count_outside(elements: &Buffer, holds: impl Fn(f64) -> bool) -> Result<usize> {
    (0..elements.len()).step_by(BLOCK).try_fold(0, |count, start| {
        let block = elements.cast_range::<f64>(start..elements.len().min(start + BLOCK))?;
        Ok(count + block.into_iter().filter(|&value| !holds(value)).count())
    })
}

/// Whether a float format that overflows at `limit` holds `value`. It has infinities and NaN.
fn is_below(value: f64, limit: f32) -> bool {
    !value.is_finite() || (value as f32).abs() < limit
}

macro_rules! lossy_codec {
    ($(#[$docs:meta])* $codec:ident $name:literal, $encode:expr, $stored:ident, $widen:expr,
     $holds:expr) => {
        $(#[$docs])*
        #[derive(Clone, Copy, Debug)]
        pub struct $codec;

        impl Codec for $codec {
            fn name(&self) -> &str {
                $name
            }

            fn is_lossless(&self) -> bool {
                false
            }

            fn count_clamped(&self, elements: &Buffer) -> Result<usize> {
                count_outside(elements, $holds)
            }

            fn compress(&self, elements: &Buffer) -> Result<Vec<u8>> {
                narrow(elements, $encode)
            }

            fn decompress(&self, payload: &[u8], len: usize, dtype: DType) -> Result<Buffer> {
                read_exactly(payload, len, DType::$stored).and_then($widen)?.cast(dtype)
            }
        }
    };
}

lossy_codec!(
    /// `UINT8`: floats truncated and clamped to 0..=255, with NaN as 0. There is no scale.
    Uint8 "UINT8", |value| [value as u8], U8, Ok, |value| value == f64::from(value as u8)
);
lossy_codec!(
    /// `INT8`: floats truncated and clamped to -128..=127, with NaN as 0. There is no scale.
    Int8 "INT8", |value| (value as i8).to_le_bytes(), I8, Ok,
    |value| value == f64::from(value as i8)
);
lossy_codec!(
    /// `INT16`: floats truncated and clamped to -32768..=32767, with NaN as 0. There is no scale.
    Int16 "INT16", |value| (value as i16).to_le_bytes(), I16, Ok,
    |value| value == f64::from(value as i16)
);
lossy_codec!(
    /// `FLOAT16`: floats rounded to IEEE binary16. Magnitudes from 65520 become infinite.
    Float16 "FLOAT16", |value| round_to_bits::<5, 10>(value).to_le_bytes(), F16, Ok,
    |value| is_below(value, 65520.0)
);
lossy_codec!(
    /// `FLOAT8`: floats rounded to 3 exponent and 4 mantissa bits. The smallest step is 1/64, and
    /// magnitudes from 15.75 become infinite.
    Float8 "FLOAT8", |value| [round_to_bits::<3, 4>(value) as u8], U8, widen_float8,
    |value| is_below(value, 15.75)
);

/// Rounds to nearest, ties to even, into an IEEE-style float of this many exponent and mantissa
/// bits. Any NaN becomes all ones without a sign, as in ND4J.
#[inline(always)]
fn round_to_bits<const EXPONENT: u32, const MANTISSA: u32>(value: f32) -> u16 {
    let (dropped, rebias) = (23 - MANTISSA, 128 - (1 << (EXPONENT - 1)));
    let (sign, infinity) = (1 << (EXPONENT + MANTISSA), ((1 << EXPONENT) - 1) << MANTISSA);
    let bits = value.abs().to_bits();
    let magnitude = if bits < (rebias + 1) << 23 {
        // The last place of this number is one subnormal step, so adding it does the rounding.
        let anchor = (rebias + 1 + dropped) << 23;
        (value.abs() + f32::from_bits(anchor)).to_bits() - anchor
    } else {
        let half_to_even = (1 << (dropped - 1)) - 1 + ((bits >> dropped) & 1);
        ((bits - (rebias << 23) + half_to_even) >> dropped).min(infinity)
    };
    (if value.is_nan() { sign - 1 } else { magnitude | ((value.to_bits() >> 31) * sign) }) as u16
}

fn widen_float8(codes: Buffer) -> Result<Buffer> {
    let table: [f16; 256] = std::array::from_fn(|code| {
        let (exponent, mantissa) = ((code >> 4) & 7, code & 15);
        let magnitude = match (exponent, mantissa) {
            (0, _) => mantissa as f32 / 64.0,
            (7, 0) => f32::INFINITY,
            (7, _) => f32::NAN,
            _ => ((16 + mantissa) << exponent) as f32 / 128.0,
        };
        f16::from_f32(if code < 128 { magnitude } else { -magnitude })
    });
    let values = codes.as_slice::<u8>()?.iter().map(|&code| table[usize::from(code)]);
    Ok(Buffer::from_vec(values.collect()))
}
