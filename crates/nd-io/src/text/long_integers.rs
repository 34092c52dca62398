//! Integers that f64 would round, in text that names no dtype.

use nd_buffer::Buffer;
use nd_buffer::internal::reserve;
use nd_core::{Element, Error, Result, error};

use super::{excerpt, push};

/// Whether `text` is an integer of so many digits that f64 may round it.
#[inline]
pub(crate) fn is_long_integer(text: &[u8]) -> bool {
    text.len() > f64::DIGITS as usize && text[1..].iter().all(u8::is_ascii_digit)
}

/// What rounding took from values that were parsed as f64.
#[derive(Default)]
pub(crate) struct LongIntegers {
    /// The index of each rounded value, and what must be added to it.
    remainders: Vec<(usize, i64)>,
    /// What to say if no dtype holds all the values. It names the first that was rounded.
    error: Option<Error>,
}

impl LongIntegers {
    /// Notes that `text` gave `value`. `blame` adds its place to an error.
    pub(crate) fn note(
        &mut self,
        index: usize,
        text: &[u8],
        value: f64,
        blame: impl FnOnce(Error) -> Error,
    ) -> Result<()> {
        let text = text.strip_prefix("\u{2212}".as_bytes()).unwrap_or(text);
        if !is_long_integer(text) || !(text[0].is_ascii_digit() || b"+-".contains(&text[0])) {
            return Ok(());
        }
        let digits = String::from_utf8_lossy(text);
        let digits = digits.trim_start_matches(['-', '+', '0']);
        let remainder = match digits.parse::<u64>() {
            Ok(exact) => (i128::from(exact) - value.abs() as i128) as i64 * value.signum() as i64,
            // No integer dtype holds it, so all that matters is whether f64 does.
            Err(_) if value == 0.0 || format!("{:.0}", value.abs()) == digits => 0,
            Err(_) => value.signum() as i64,
        };
        if remainder != 0 {
            let cause = "and no integer dtype holds all the values; set the dtype";
            self.error.get_or_insert_with(|| {
                blame(error!(Value, "f64 would round {}, {cause}", excerpt(text)))
            });
            push(&mut self.remainders, &[(index, remainder)])?;
        }
        Ok(())
    }

    /// Adds those of later values, whose indices were counted from `start`.
    pub(crate) fn append(&mut self, later: Self, start: usize) -> Result<()> {
        self.error = self.error.take().or(later.error);
        reserve(&mut self.remainders, later.remainders.len())?;
        self.remainders.extend(later.remainders.iter().map(|&(index, rest)| (start + index, rest)));
        Ok(())
    }

    /// The values in the first of f64, i64 and u64 that holds all of them exactly.
    pub(crate) fn restore(mut self, floats: Buffer) -> Result<Buffer> {
        let Some(error) = self.error.take() else { return Ok(floats) };
        match self.integers::<i64>(floats.as_slice()?)? {
            Some(signed) => Ok(signed),
            None => self.integers::<u64>(floats.as_slice()?)?.ok_or(error),
        }
    }

    fn integers<T: Element + TryFrom<i128>>(&self, floats: &[f64]) -> Result<Option<Buffer>> {
        let (mut integers, mut remainders) = (Vec::new(), self.remainders.iter().peekable());
        reserve(&mut integers, floats.len())?;
        for (index, &float) in floats.iter().enumerate() {
            let remainder = remainders.next_if(|(at, _)| *at == index).map_or(0, |&(_, it)| it);
            match T::try_from((float as i128).saturating_add(remainder.into())) {
                Ok(integer) if float.fract() == 0.0 => integers.push(integer),
                _ => return Ok(None),
            }
        }
        Ok(Some(Buffer::from_vec(integers)))
    }
}
