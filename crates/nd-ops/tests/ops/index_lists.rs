//! Plain lists, and arrays behind pointers, serve as indices.
#![allow(clippy::needless_borrows_for_generic_args, reason = "each form must compile")]

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use nd_core::{DType, ErrorKind, Result};
use nd_ops::base::{self, Segment};
use nd_ops::{Scatter, array, math};

#[test]
fn every_form_takes_the_same_elements() -> Result<()> {
    let (x, list, mut indices) = (array![10, 20, 30], vec![2usize, 0], array![2u8, 0]);
    let taken = [
        x.take([2, 0], 0)?,
        x.take(&[-1i64, 0], 0)?,
        x.take(&list, 0)?,
        x.take(&list[..], 0)?,
        x.take(vec![2isize, -3], 0)?,
        x.take(&&indices, 0)?,
        x.take(&mut indices, 0)?,
        x.take(&indices.view_mut()?, 0)?,
        x.take(&Cow::Borrowed(&indices), 0)?,
        x.take(&Arc::new(indices.clone()), 0)?,
        x.take(&Mutex::new(indices).lock().unwrap(), 0)?,
    ];
    assert!(taken.iter().all(|taken| *taken == array![30, 10]), "{taken:?}");
    assert_eq!(x.take(&list[..0], 0)?.shape(), [0]);
    Ok(())
}

#[test]
fn each_op_with_indices_takes_a_list() -> Result<()> {
    let mut x = array![[1, 2], [3, 4]];
    assert_eq!(base::gather_nd(&x, [[1, 0]])?, array![3]);
    assert_eq!(base::one_hot([1], 2, DType::I32)?, array![[0, 1]]);
    assert_eq!(base::sequence_mask([1], 2)?, array![[true, false]]);
    assert_eq!(base::reverse_sequence(&x, [2, 1], 1, 0)?, array![[2, 1], [3, 4]]);
    assert_eq!(base::invert_permutation([1, 2, 0])?, array![2, 0, 1]);
    assert_eq!(base::sparse_to_dense([[1]], &array![5], 2, 0)?, array![0, 5]);
    assert_eq!(base::dynamic_partition(&x, [1, 0], 2)?, [array![[3, 4]], array![[1, 2]]]);
    assert_eq!(base::segment_reduce(&x, Segment::Max, [0, 0], None)?, array![[3, 4]]);
    assert_eq!(math::confusion_matrix([0, 1], [1, 1], 2, None)?, array![[0i64, 1], [0, 1]]);
    x.view_mut()?.scatter_along(Scatter::Assign, [[1], [0]], 0, 1)?;
    assert_eq!(x, array![[1, 0], [0, 4]]);
    Ok(())
}

#[test]
fn a_bad_list_is_an_error() {
    let x = array![10, 20, 30];
    assert_eq!(x.take([usize::MAX], 0).unwrap_err().kind(), ErrorKind::Index);
    assert_eq!(x.take([1.0], 0).unwrap_err().kind(), ErrorKind::DType);
    let ragged = x.take(vec![vec![0], vec![1, 2]], 0).unwrap_err();
    assert!(ragged.to_string().starts_with("take: "), "{ragged}");
}
