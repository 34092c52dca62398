//! Arrays are values: a write reaches its own array, and no other.

use nd_core::{DType, ErrorKind, Result, s};
use nd_ops::{NdArray, array};

#[test]
fn a_write_is_never_seen_through_a_view_or_clone() -> Result<()> {
    let mut x = array![[1, 2], [3, 4]];
    let (clone, mut row) = (x.clone(), x.slice(s![0])?);
    x += 10;
    row.view_mut()?.set([1], 0)?;
    assert_eq!([x, clone, row], [array![[11, 12], [13, 14]], array![[1, 2], [3, 4]], array![1, 0]]);
    Ok(())
}

#[test]
fn an_array_is_set_and_filled_directly() -> Result<()> {
    let mut x = array![1u8, 2].broadcast_to([2, 2])?;
    let mut clone = x.clone();
    x.set([-1, 0], 9)?;
    clone.fill(7)?;
    assert_eq!(x.set([2, 0], 1).unwrap_err().kind(), ErrorKind::Index);
    assert_eq!(x.set([0, 0], 256).unwrap_err().kind(), ErrorKind::Value);
    assert_eq!([x, clone], [array![[1u8, 2], [9, 2]], array![[7u8, 7], [7, 7]]]);
    Ok(())
}

#[test]
fn a_broadcast_is_copied_before_it_is_written() -> Result<()> {
    let mut x = array![1, 2].broadcast_to([2, 2])?;
    x.slice_mut(s![0])?.fill(9)?;
    assert_eq!(x, array![[9, 9], [1, 2]]);
    assert_eq!(array![1, 2].broadcast_to([2, 2])? + array![[0], [10]], array![[1, 2], [11, 12]]);
    Ok(())
}

#[test]
fn what_is_read_from_a_mutable_view_is_a_copy() -> Result<()> {
    let mut x = array![1, 2, 3, 4];
    let mut view = x.view_mut()?;
    let (clone, part) = (NdArray::clone(&view), view.slice(s![2..])?);
    view.fill(0)?;
    assert_eq!([clone, part], [array![1, 2, 3, 4], array![3, 4]]);
    Ok(())
}

#[test]
fn interleaved_halves_are_written_from_two_threads() -> Result<()> {
    let mut x = NdArray::zeros([1000, 2], DType::U8)?;
    let (mut left, mut right) = x.split_at_mut(1, 1)?;
    std::thread::scope(|scope| {
        scope.spawn(|| (0..100).for_each(|_| left += 1));
        (0..100).for_each(|_| right += 2);
    });
    assert_eq!(x, array![100u8, 200].broadcast_to([1000, 2])?);
    Ok(())
}

#[test]
fn swap_permute_reshape_and_map_write_through() -> Result<()> {
    let mut x = array![[1, 2, 3], [4, 5, 6]];
    x.view_mut()?.swap(s![.., 0], s![.., 2])?;
    x.view_mut()?.into_permuted([1, 0])?.into_slice(s![1])?.map_in_place(|value: i32| -value)?;
    x.view_mut()?.into_reshaped(6)?.set([-1], 0)?;
    assert_eq!(x, array![[3, -2, 1], [6, -5, 0]]);
    assert!(x.view_mut()?.into_permuted([1, 0])?.into_reshaped(6).is_err());
    Ok(())
}

#[test]
fn a_refused_write_changes_nothing() -> Result<()> {
    let mut x = array![8, 9];
    let mut view = x.view_mut()?;
    assert_eq!(view.div_in_place(array![2, 0]).unwrap_err().kind(), ErrorKind::Value);
    assert_eq!(view.add_in_place(0.5).unwrap_err().kind(), ErrorKind::DType);
    assert_eq!(view.assign(array![1, 2, 3]).unwrap_err().kind(), ErrorKind::Shape);
    assert_eq!(x, array![8, 9]);
    Ok(())
}

#[test]
fn a_spent_operand_lends_its_memory_and_the_vec_comes_back() -> Result<()> {
    let values = vec![1.0f32; 100];
    let address = values.as_ptr();
    let values = (-(2.0 * (NdArray::from(values) + 1))).into_vec::<f32>()?;
    assert_eq!((values.as_ptr(), values[99]), (address, -4.0));
    Ok(())
}

#[test]
fn numbers_take_the_arrays_type_but_compare_exactly() -> Result<()> {
    assert_eq!(array![250u8] + 10, array![4u8]);
    assert_eq!(1 - array![3i8], array![-2i8]);
    assert_eq!(array![1i64] * 0.5, array![0.5f64]);
    assert_eq!(array![255u8].less(256)?, array![true]);
    assert_eq!(array![0u8].greater(-1)?, array![true]);
    assert_eq!(array![1, 2].less_equal(1.5)?, array![true, false]);
    assert_eq!(array![(1i64 << 53) + 1].equal(1i64 << 53)?, array![false]);
    assert_eq!(array![1.0, f64::INFINITY].is_close(1.0 + 1e-9, 1e-8, 0.0)?, array![true, false]);
    Ok(())
}

#[test]
fn gradient_encodings_write_through() -> Result<()> {
    use nd_buffer::codec::{Bitmap, Threshold, decode_into};
    let mut x = array![[-2.0f32, 0.125], [0.75, 0.125]];
    let by_threshold = Threshold::new(0.5)?.encode(x.view_mut()?)?;
    assert_eq!(x, array![[-1.5f32, 0.125], [0.25, 0.125]]);
    let (by_bitmap, sent) = Bitmap::new(1.0)?.encode(x.slice_mut(s![.., 0])?)?;
    assert_eq!((&x, sent), (&array![[-0.5f32, 0.125], [0.25, 0.125]], 1));

    decode_into(&NdArray::from(by_threshold), x.view_mut()?)?;
    decode_into(&by_bitmap, x.slice_mut(s![.., 0])?)?;
    assert_eq!(x, array![[-2.0f32, 0.125], [0.75, 0.125]]);
    Ok(())
}

#[test]
fn slices_and_diagonals_write_through() -> Result<()> {
    let mut x = array![[1.0, 2.0], [3.0, 8.0]];
    let mean = nd_ops::math::average_and_propagate(&mut x.view_mut()?.into_sub_arrays(0)?)?;
    x.view_mut()?.into_diagonal(0)?.fill(0)?;
    assert_eq!([mean, x.clone()], [array![2.0, 5.0], array![[0.0, 5.0], [2.0, 0.0]]]);
    assert_eq!(x.zeros_like()? + 1, x.ones_like()?);
    assert_eq!(x.iter_axis(0)?.next_back(), x.tensors_along([1])?.nth(1));
    Ok(())
}
