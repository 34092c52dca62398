//! The arrays that are written.

use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Element, Order, Result, Scalar, bf16, f16, s};

pub type Samples = Vec<(String, HostArray)>;

pub fn of<T: Element>(values: Vec<T>, shape: &[usize]) -> Result<HostArray> {
    HostArray::from_buffer(Buffer::from_vec(values), shape, Order::C)
}

/// Quarters that count up from `first`.
pub fn quarters(first: f32, shape: &[usize]) -> Result<HostArray> {
    of((0..shape.iter().product()).map(|i: usize| first + i as f32 / 4.0).collect(), shape)
}

/// A matrix with the extreme finite values of each dtype.
pub fn extremes() -> Result<Samples> {
    let float = |max: f64, least: f64| [max, -max, least, -least, 0.1, -2.5].map(Scalar::from);
    let matrix = |dtype: DType| {
        let values = match dtype {
            DType::Bool => [true, false, false, true, true, false].map(Scalar::from),
            DType::F64 => float(f64::MAX, f64::from_bits(1)),
            DType::F32 => float(f32::MAX.into(), f32::from_bits(1).into()),
            DType::F16 => float(f16::MAX.into(), f16::from_bits(1).into()),
            DType::BF16 => float(bf16::MAX.into(), bf16::from_bits(1).into()),
            _ => {
                let count = 1i128 << (8 * dtype.size());
                let min = if dtype.is_signed_integer() { -count / 2 } else { 0 };
                let max = min + count - 1;
                [min, max, max - 1, 0, 1, max / 3].map(Scalar::Int)
            }
        };
        let mut buffer = Buffer::zeros(values.len(), dtype)?;
        values.into_iter().enumerate().try_for_each(|(at, value)| buffer.set(at, value))?;
        Ok((dtype.to_string(), HostArray::from_buffer(buffer, [2, 3], Order::C)?))
    };
    DType::ELEMENTS.iter().copied().map(matrix).collect()
}

/// A matrix of each dtype whose values an f32 holds, since ND4J parses text as that.
pub fn modest() -> Result<Samples> {
    let floats = of(vec![0.1f32, -2.5, 0.0, 1e-7, 12345.678, -3e-20], &[2, 3])?;
    let integers = of(vec![0i32, 1, 127, 100, -128, 7], &[2, 3])?;
    let mut samples = vec![("large".into(), of(vec![1e20f32, -f32::MAX], &[1, 2])?)];
    for &dtype in DType::ELEMENTS {
        let values = match dtype {
            DType::F16 => floats.slice(s![.., ..2])?,
            _ if dtype.is_float() => floats.clone(),
            _ if dtype.is_signed_integer() => integers.clone(),
            _ => integers.slice(s![..1])?,
        };
        samples.push((dtype.to_string(), values.cast(dtype)?));
    }
    Ok(samples)
}

/// f32 arrays of each rank and layout, and the values that need care.
pub fn layouts() -> Result<Samples> {
    let block = quarters(-2.0, &[2, 3, 4])?;
    let matrix = block.slice(s![1])?;
    let special = vec![f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0];
    let samples = [
        ("scalar", HostArray::of(2.5f32)),
        ("vector", quarters(1.0, &[5])?),
        ("row", quarters(1.0, &[1, 3])?),
        ("column", quarters(1.0, &[3, 1])?),
        ("rank3", block.clone()),
        ("fortran", block.dup_in(Order::F)?),
        ("transposed", matrix.transpose()),
        ("permuted", block.permute([1, 2, 0])?),
        ("stepped", matrix.slice(s![1.., ..;2])?),
        ("reversed", matrix.slice(s![..;-1])?),
        ("broadcast", quarters(1.0, &[3])?.broadcast_to([2, 3])?),
        ("empty", HostArray::zeros([0, 3], DType::F32)?),
        ("nonfinite", of(special, &[2, 2])?),
    ];
    Ok(samples.map(|(name, array)| (name.into(), array)).into())
}

pub fn strings() -> Result<Samples> {
    let matrix =
        |cells: [&str; 4]| HostArray::from_buffer(Buffer::from_strings(cells), [2, 2], Order::C);
    Ok(vec![
        ("ascii".into(), matrix(["alpha", "", "two words", "\"quoted\",\ttabbed"])?),
        ("unicode".into(), matrix(["größe", "日本語", "🦀", "a"])?),
    ])
}
