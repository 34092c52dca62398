//! Sizes, ranks and values at the ends of their ranges.

use nd_core::{DType, ErrorKind, MAX_RANK, Result};
use nd_ops::{NdArray, PadMode, array, debug, math};

/// More items than any address space has room for.
const COUNTLESS: usize = 1 << 56;

#[test]
fn results_that_memory_cannot_hold_are_errors() -> Result<()> {
    let mut rows = NdArray::zeros([COUNTLESS, 0], DType::F32)?;
    let text = NdArray::from_strings(["a"], [])?;
    let outcomes = [
        rows.split(COUNTLESS, 0).map(drop),
        rows.split(usize::MAX, 1).map(drop),
        rows.view_mut()?.into_sub_arrays(0).map(drop),
        math::search_sorted(&array![1], &array![1].broadcast_to(COUNTLESS)?).map(drop),
        NdArray::scalar(true).select(text.broadcast_to(COUNTLESS)?, &text).map(drop),
    ];
    assert_eq!(outcomes.map(|outcome| outcome.unwrap_err().kind()), [ErrorKind::OutOfMemory; 5]);
    Ok(())
}

#[test]
fn long_axes_of_empty_arrays_cost_nothing() -> Result<()> {
    let x = NdArray::zeros([0, 1 << 62], DType::U8)?;
    let padded = x.pad_axis((1, COUNTLESS), PadMode::Symmetric, 1)?;
    assert_eq!(padded.shape(), [0, (1 << 62) + 1 + COUNTLESS]);
    assert_eq!(math::is_max(&x, 1)?.shape(), x.shape());
    Ok(())
}

#[test]
fn tiling_and_repeating_work_at_the_highest_rank() -> Result<()> {
    let shape = |rows, cols| [vec![1; MAX_RANK - 2], vec![rows, cols]].concat();
    let x = array![1, 2, 3, 4].reshape(shape(2, 2))?;
    assert_eq!(x.tile([2])?, array![1, 2, 1, 2, 3, 4, 3, 4].reshape(shape(2, 4))?);
    assert_eq!(x.repeat(2, -2)?, array![1, 2, 1, 2, 3, 4, 3, 4].reshape(shape(4, 2))?);
    assert_eq!(x.repeat(2, -1)?, array![1, 1, 2, 2, 3, 3, 4, 4].reshape(shape(2, 4))?);
    Ok(())
}

#[test]
fn linspace_spans_all_floats() -> Result<()> {
    let points = NdArray::linspace(f64::MIN, f64::MAX, 3, DType::F64)?;
    assert_eq!(points, array![f64::MIN, 0.0, f64::MAX]);
    Ok(())
}

#[test]
fn a_norm_whose_square_overflows_is_clipped() -> Result<()> {
    let clipped = math::clip_by_norm(&array![[3e20f32, 4e20], [0.25, 0.5]], 1.0, 1)?;
    assert_eq!(clipped.dtype(), DType::F32);
    assert!(clipped.all_close(array![[0.6, 0.8], [0.25, 0.5]], 1e-6, 0.0)?);
    Ok(())
}

#[test]
fn replacing_nan_leaves_integers_exact() -> Result<()> {
    assert_eq!(math::replace_nan(&array![16_777_217i64], 0.0)?, array![16_777_217i64]);
    Ok(())
}

#[test]
fn a_nan_is_found_in_the_part_of_an_expression_that_runs_early() {
    let long = || (0..200).fold(array![-1.0].lazy().sqrt(), |sum, _| sum + 1.0).eval();
    let error = debug::check_finite(long).unwrap_err();
    assert_eq!(error.to_string(), "add: eval: made NaN at [0] from f64 [1]");
}

#[test]
fn messages_name_the_call_and_its_arguments() {
    let errors = [
        NdArray::zeros([usize::MAX, 2], DType::F32).map(drop),
        NdArray::arange(0, 1e300, 0, DType::F64).map(drop),
        NdArray::linspace(0, f64::INFINITY, 3, DType::F64).map(drop),
        array![1].triu(0).map(drop),
        array![1].iter_axis(1).map(drop),
    ];
    insta::assert_snapshot!(errors.map(|error| error.unwrap_err().to_string()).join("\n"), @r"
    shape [18446744073709551615, 2] has too many elements to address
    arange: cannot count from 0 to 1e300 in steps of 0
    linspace: the ends must be finite, not 0.0 and inf
    triu: the shape [1] is no matrix
    iter_axis: axis 1 is out of range for rank 1
    ");
}

#[cfg(feature = "io")]
#[test]
fn scaling_that_cannot_be_undone_is_refused() -> Result<()> {
    use nd_ops::data::{DataSet, Normalizer};

    let x = array![[0.0f32], [255.0]];
    assert_eq!(Normalizer::image(1.0, 0.0, 8).transform_features(&x)?, array![[1.0f32], [0.0]]);
    let errors = [
        Normalizer::image(0.0, 1.0, 0).transform_features(&x).map(drop),
        Normalizer::image(1.0, 1.0, 8).revert_features(&x).map(drop),
        Normalizer::min_max(0.0, f64::INFINITY).fit(&DataSet::new(x, None)).map(drop),
    ];
    insta::assert_snapshot!(errors.map(|error| error.unwrap_err().to_string()).join("\n"), @r"
    normalize: input 0: the greatest pixel value cannot be 0.0
    normalize: input 0: the range from 1.0 to 1.0 is empty or not finite
    fit: input 0: the range from 0.0 to inf is empty or not finite
    ");
    Ok(())
}
