//! Elements gathered from text, of a dtype that is known only at run time.

use nd_buffer::Buffer;
use nd_core::{DType, Result, error, with_type};

use super::Number;

pub(crate) trait Values {
    fn push_text(&mut self, text: &[u8]) -> Result<()>;
    fn count(&self) -> usize;
    fn into_buffer(self: Box<Self>) -> Buffer;
}

impl dyn Values {
    pub(crate) fn of(dtype: DType) -> Result<Box<Self>> {
        with_type!(element, dtype, T => Ok(Box::new(Vec::<T>::new())),
            else Err(error!(DType, "this format holds numbers, not strings")))
    }
}

impl<T: Number> Values for Vec<T> {
    fn push_text(&mut self, text: &[u8]) -> Result<()> {
        push(self, &[T::parse(text).map_err(|fault| fault.about(text))?])
    }

    fn count(&self) -> usize {
        self.len()
    }

    fn into_buffer(mut self: Box<Self>) -> Buffer {
        self.shrink_to_fit();
        Buffer::from_vec(*self)
    }
}

/// Appends, with an error instead of an abort when memory runs out.
pub(crate) fn push<T: Copy>(values: &mut Vec<T>, more: &[T]) -> Result<()> {
    nd_buffer::internal::reserve(values, more.len())?;
    values.extend_from_slice(more);
    Ok(())
}
