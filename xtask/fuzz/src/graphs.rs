//! Inputs for networks, and running graphs on them.

use nd_core::DType;
use nd_graph::Program;
use nd_ops::NdArray;

use crate::{Choices, MOST_ELEMENTS};

/// Zeros and ones, which serve as values, indices and axes alike. `None` if it would be large.
pub fn small_array(shape: &[usize]) -> Option<NdArray> {
    let len = shape.iter().try_fold(1, |len: usize, &size| len.checked_mul(size))?;
    let len = Some(len).filter(|&len| len <= MOST_ELEMENTS)?;
    let values = Vec::from_iter((0..len).map(|index| (index % 2) as f32));
    NdArray::from_vec(values, shape).ok()
}

/// Runs a program on arrays of the shapes that it declares.
pub fn run(program: &Program, choices: &mut Choices) -> Option<Vec<NdArray>> {
    let mut inputs = Vec::new();
    for info in program.inputs() {
        let sizes = info.shape.clone().unwrap_or_else(|| vec![None; choices.below(5)]);
        let shape = sizes.iter().map(|size| size.unwrap_or_else(|| choices.among(&[2, 2, 1, 0])));
        let array = small_array(&Vec::from_iter(shape))?;
        inputs.push(array.cast(info.dtype.unwrap_or(DType::F32)).ok()?);
    }
    program.run(inputs).ok()
}
