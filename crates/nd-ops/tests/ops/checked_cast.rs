//! The cast that models apply to their inputs.

use nd_core::{DType, Result, Scalar};
use nd_ops::{NdArray, array};

#[test]
fn a_checked_cast_takes_exactly_the_values_that_fit() -> Result<()> {
    let powers = [0, 1, 7, 8, 15, 16, 31, 32, 63, 64].map(|bits| 1i128 << bits);
    let integers = powers.into_iter().flat_map(|n| [n - 1, n, -n, -n - 1]).map(Scalar::Int);
    let floats = [1.9, -0.5, -0.0, 1e-50, 65519.0, 65520.0, 3.4e38, 1e39, f64::INFINITY, f64::NAN];
    for value in integers.chain(floats.map(Scalar::Float)) {
        for &from in DType::ELEMENTS.iter().filter(|&&from| value.fits(from)) {
            let x = NdArray::full([2], value, from)?;
            let held = nd_buffer::HostArray::from(x.clone()).get(0)?;
            for &to in DType::ELEMENTS {
                assert_eq!(x.cast_checked(to).is_ok(), held.fits(to), "{from} {held} to {to}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_checked_cast_names_the_first_value_that_does_not_fit() -> Result<()> {
    let refusal = |x: NdArray, dtype| x.cast_checked(dtype).unwrap_err().to_string();
    assert_eq!(refusal(array![[1, -1], [300, 2]].transpose(), DType::U8), "300 does not fit u8");
    assert_eq!(refusal(array![f64::INFINITY, 1e39], DType::F32), "1e39 does not fit f32");
    assert_eq!(refusal(NdArray::scalar(1.9), DType::I32), "1.9 does not fit i32");
    assert_eq!(array![0.1, 2.0].cast_checked(DType::F32)?, array![0.1f32, 2.0]);
    Ok(())
}
