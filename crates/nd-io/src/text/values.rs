//! Elements gathered from text, of a dtype that is known only at run time.

use nd_buffer::Buffer;
use nd_core::{DType, Result, error, with_type};

use super::{LongIntegers, Number};

pub(crate) trait Values {
    fn push_text(&mut self, text: &[u8]) -> Result<()>;
    fn count(&self) -> usize;
    fn into_buffer(self: Box<Self>) -> Result<Buffer>;
}

impl dyn Values {
    /// Without a dtype they are f64, unless that would round an integer.
    pub(crate) fn of(dtype: Option<DType>) -> Result<Box<Self>> {
        let Some(dtype) = dtype else { return Ok(Box::new(Untyped::default())) };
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

    fn into_buffer(mut self: Box<Self>) -> Result<Buffer> {
        self.shrink_to_fit();
        Ok(Buffer::from_vec(*self))
    }
}

#[derive(Default)]
struct Untyped {
    floats: Vec<f64>,
    long: LongIntegers,
}

impl Values for Untyped {
    fn push_text(&mut self, text: &[u8]) -> Result<()> {
        let index = self.floats.len();
        self.floats.push_text(text)?;
        self.long
            .note(index, text, self.floats[index], |it| it.within(format_args!("value {index}")))
    }

    fn count(&self) -> usize {
        self.floats.len()
    }

    fn into_buffer(self: Box<Self>) -> Result<Buffer> {
        self.long.restore(Box::new(self.floats).into_buffer()?)
    }
}

/// Appends, with an error instead of an abort when memory runs out.
pub(crate) fn push<T: Copy>(values: &mut Vec<T>, more: &[T]) -> Result<()> {
    nd_buffer::internal::reserve(values, more.len())?;
    values.extend_from_slice(more);
    Ok(())
}
