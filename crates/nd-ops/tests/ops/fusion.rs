//! Fused expressions give what the same ops give one by one, which `golden` holds to NumPy.

use nd_core::{DType, ErrorKind, Result, UnaryOp, s};
use nd_ops::random::Rng;
use nd_ops::{NdArray, array};

use crate::checker::{LAYOUTS, at_every_level};

fn operand(seed: usize, shape: &[usize], dtype: DType) -> Result<NdArray> {
    let count = shape.iter().product::<usize>();
    let values = NdArray::arange(seed, seed + count, 1, DType::F64)?.sin()? * 4 + 5;
    Ok(LAYOUTS[seed % LAYOUTS.len()].of(&values.reshape(shape)?.cast(dtype)?))
}

#[test]
fn every_pair_of_dtypes_in_mixed_layouts() -> Result<()> {
    let numeric = || DType::ELEMENTS.iter().copied().filter(|dtype| dtype.is_numeric());
    for (seed, (left, right)) in numeric().flat_map(|a| numeric().map(move |b| (a, b))).enumerate()
    {
        let (a, b) = (operand(seed, &[3, 5, 41], left)?, operand(seed / 2, &[5, 1], right)?);
        at_every_level(|_| {
            let eager =
                || (a.try_mul(&b)?.try_sub(3)?.abs()? / &a + 0.5 * b.sqrt()?).maximum(&a)?.tanh();
            let fused = ((a.lazy() * &b - 3).abs() / &a + 0.5 * b.lazy().sqrt()).maximum(&a).tanh();
            assert_eq!(fused.eval().ok(), eager().ok(), "{left} with {right}");
        });
    }
    Ok(())
}

#[test]
fn pairs_of_ops_in_one_kernel_round_as_they_do_apart() -> Result<()> {
    for dtype in [DType::F32, DType::F64, DType::F16, DType::I32] {
        let [a, b, c] = [0, 1, 2].map(|seed| operand(seed, &[7, 91], dtype).unwrap());
        at_every_level(|_| {
            assert_eq!((a.lazy() * &b + &c).eval().unwrap(), &a * &b + &c);
            assert_eq!((a.lazy() * 3 + 1 + b.lazy() * &c).eval().unwrap(), &a * 3 + 1 + &b * &c);
            assert_eq!((a.lazy() * &b * &c + &a + &b).eval().unwrap(), &a * &b * &c + &a + &b);
            for (low, high) in [(3, 7), (7, 3)] {
                assert_eq!(
                    a.clip(low, high).unwrap(),
                    a.maximum(low).unwrap().minimum(high).unwrap()
                );
            }
        });
    }
    assert_eq!(array![f64::NAN, 1.0].clip(0, 2)?.is_nan()?, array![true, false]);
    assert_eq!(array![1.0].clip(f64::NAN, 2)?.is_nan()?, array![true]);
    Ok(())
}

#[test]
fn large_enough_for_threads_and_streaming() -> Result<()> {
    let a = NdArray::arange(0, 1500 * 1501, 1, DType::I64)?.reshape([1500, 1501])?;
    let b = a.reshape([1501, 1500])?.transpose();
    assert!((a.lazy() * &b + a.lazy().square() * 3).eval()? == &a * &b + a.square()? * 3);
    Ok(())
}

#[test]
fn expressions_of_any_size() -> Result<()> {
    let arrays = (0..40).map(|i| operand(i, &[600], DType::F32)).collect::<Result<Vec<_>>>()?;
    let first = &arrays[0];
    let (mut long, mut deep, mut doubled) = (first.lazy(), first.lazy(), first.lazy());
    let (mut long_eager, mut deep_eager) = (first.clone(), first.clone());
    for x in arrays.iter().cycle().take(300) {
        (long, long_eager) = (long - x, long_eager - x);
        (deep, deep_eager) = (-first.lazy() - deep, -first - deep_eager);
        doubled = (doubled.clone() + doubled) / 2;
    }
    assert_eq!(
        [long.eval()?, deep.eval()?, doubled.eval()?],
        [long_eager, deep_eager, first.clone()]
    );
    Ok(())
}

#[test]
fn each_function_and_operator() -> Result<()> {
    let x = Rng::new(1).permutation(50)?.cast(DType::F32)?.slice(s![..;2])?;
    let eager = || (&x % (2 + x.ln()?.exp()?.sigmoid()?).pow(2)?.minimum(7)?).cos();
    at_every_level(|_| {
        let remainder = &x % (2 + x.lazy().ln().exp().sigmoid()).pow(2).minimum(7);
        assert_eq!(remainder.apply(UnaryOp::Cos).eval().unwrap(), eager().unwrap());
    });
    assert_eq!((array![0.0, 1.0].lazy() / 0).apply(UnaryOp::IsNan).eval()?, array![true, false]);
    Ok(())
}

#[test]
fn the_first_error_waits_for_eval() {
    let x = array![1, 0];
    let error = ((x.lazy() + array![1, 2, 3]).exp() / &x).eval().unwrap_err();
    assert_eq!(error.to_string(), "add: shapes [2] and [3] do not broadcast");
    assert_eq!((6 / x.lazy()).eval().unwrap_err().kind(), ErrorKind::Value);
}
