//! What users are told of a tensor.

use std::fmt;

use nd_core::{DType, Result, bail};

/// What is known of a tensor before a model runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TensorInfo {
    /// `None` if it is unknown, or none of ours.
    pub dtype: Option<DType>,
    /// `None` if the rank is unknown. A size is `None` if the inputs decide it.
    pub shape: Option<Vec<Option<usize>>>,
}

#[doc(hidden)]
impl TensorInfo {
    pub fn new(dtype: Option<DType>, shape: Option<Vec<Option<usize>>>) -> Self {
        Self { dtype, shape }
    }

    pub fn check_shape(&self, shape: &[usize]) -> Result<()> {
        let fits = |declared: &Vec<Option<usize>>| {
            let agrees = |(own, size): (&Option<usize>, &usize)| own.is_none_or(|it| it == *size);
            declared.len() == shape.len() && declared.iter().zip(shape).all(agrees)
        };
        if !self.shape.as_ref().is_none_or(fits) {
            bail!(Shape, "expected {self}, but got the shape {shape:?}");
        }
        Ok(())
    }
}

/// Like `f32 [?, 10]`.
impl fmt::Display for TensorInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |size: &Option<usize>| size.map_or("?".into(), |size| size.to_string());
        let sizes = self.shape.as_ref().map(|shape| shape.iter().map(size).collect::<Vec<_>>());
        let sizes = sizes.map_or("..".into(), |sizes| sizes.join(", "));
        write!(f, "{} [{sizes}]", self.dtype.map_or("?", DType::name))
    }
}
