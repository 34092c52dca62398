//! Casting what is written, and telling of the values that suffer.

use anyhow::{Context, Result};
use nd4rs::DType;

use crate::input::Arrays;
use crate::output::Output;
use crate::{terminal, values};

impl Output {
    /// Casts to `--dtype`, and tells of values that suffer more than rounding.
    pub fn cast(&self, mut arrays: Arrays) -> Result<Arrays> {
        let Some(dtype) = self.dtype else { return Ok(arrays) };
        // Names that go with numbers stay as they are.
        let has_numbers = arrays.iter().any(|(_, array)| array.dtype() != DType::Utf8);
        let is_cast = |own: DType| own != dtype && !(has_numbers && own == DType::Utf8);
        for (name, array) in arrays.iter_mut().filter(|(_, array)| is_cast(array.dtype())) {
            let cast = array.cast(dtype).with_context(|| format!("array {name}"))?;
            let misfits = values::of(array)?.filter(|value| !value.fits(dtype)).count();
            tell_of_misfits(name, misfits, array.len(), dtype.name());
            *array = cast;
        }
        Ok(arrays)
    }
}

/// Tells of the values of an array that suffer more than rounding in a dtype or a codec.
pub fn tell_of_misfits(name: &str, misfits: usize, len: usize, target: &str) {
    if misfits > 0 {
        let count = terminal::count(len, "value");
        terminal::note(format_args!("array {name}: {misfits} of {count} did not fit {target}"));
    }
}
