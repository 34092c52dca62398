//! Which array goes to which input.

use std::fmt;

use nd_core::bail;

use super::Arrays;
use crate::{NdArray, Result};

/// What is given for one input or mask: an array, or the arrays of a file.
///
/// An array converts into it, and so does a pair of an input's name and an array or a feed. Those
/// without a name go to the inputs that are left, in order. In a graph, the name may be any tensor's.
pub struct Feed<'a> {
    pub(super) name: Option<String>,
    values: Values<'a>,
}

enum Values<'a> {
    Array(NdArray),
    File { name: String, load: Box<dyn FnOnce() -> Result<Arrays> + Send + 'a> },
}

impl<'a> Feed<'a> {
    /// The arrays of a file that errors will call `name`. `load` is called only once the settings of
    /// the run have been checked.
    ///
    /// The input takes the file's only array, that with the input's name, or else a data set's
    /// `features` with their `features_mask`.
    pub fn file(name: &str, load: impl FnOnce() -> Result<Arrays> + Send + 'a) -> Self {
        Self { name: None, values: Values::File { name: name.into(), load: Box::new(load) } }
    }

    /// What a notice calls it.
    #[cfg(any(feature = "samediff", feature = "tensorflow"))]
    pub(super) fn origin(&self) -> Option<&str> {
        match &self.values {
            Values::Array(_) => None,
            Values::File { name, .. } => Some(name),
        }
    }

    /// The values for `input`, and the mask that came with them.
    pub(super) fn load(self, input: &str) -> Result<(NdArray, Option<NdArray>)> {
        let (file, arrays) = match self.values {
            Values::Array(array) => return Ok((array, None)),
            Values::File { name, load } => (name, load()?),
        };
        let named =
            |name: &str| arrays.iter().find(|(own, _)| own == name).map(|(_, array)| array.clone());
        match (&arrays[..], named(input), named("features")) {
            ([(_, only)], ..) => Ok((only.clone(), None)),
            (_, Some(values), _) => Ok((values, None)),
            (_, _, Some(values)) => Ok((values, named("features_mask"))),
            _ => bail!(
                NotFound,
                "{file}: holds {} arrays, and none is named {input:?} or features",
                arrays.len()
            ),
        }
    }
}

impl From<NdArray> for Feed<'_> {
    fn from(array: NdArray) -> Self {
        Self { name: None, values: Values::Array(array) }
    }
}

impl From<&NdArray> for Feed<'_> {
    fn from(array: &NdArray) -> Self {
        array.clone().into()
    }
}

impl<'a, N: Into<String>, F: Into<Feed<'a>>> From<(N, F)> for Feed<'a> {
    fn from((name, feed): (N, F)) -> Self {
        Self { name: Some(name.into()), ..feed.into() }
    }
}

impl fmt::Debug for Feed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Feed").field("name", &self.name).finish_non_exhaustive()
    }
}

/// The feed for each of `names`. Errors call the feeds `option`.
pub(super) fn assign<'a>(
    feeds: Vec<Feed<'a>>,
    names: &[String],
    option: &str,
) -> Result<Vec<Option<Feed<'a>>>> {
    let (mut places, mut unnamed) = (Vec::from_iter(names.iter().map(|_| None)), Vec::new());
    for feed in feeds {
        let Some(name) = &feed.name else {
            unnamed.push(feed);
            continue;
        };
        match names.iter().position(|own| own == name) {
            Some(index) if places[index].is_none() => places[index] = Some(feed),
            Some(_) => bail!(Value, "{option} names {name:?} twice"),
            None => bail!(NotFound, "the model's inputs are {names:?}, not {name:?}"),
        }
    }
    let mut unnamed = unnamed.into_iter();
    places.iter_mut().filter(|place| place.is_none()).for_each(|place| *place = unnamed.next());
    if unnamed.next().is_some() {
        bail!(Value, "there are more {option} than the model's inputs {names:?}");
    }
    Ok(places)
}

/// The declared shape that one row or column fills, if it does not fit as it is. CSV has only rank 2.
#[cfg(any(feature = "samediff", feature = "tensorflow"))]
pub(super) fn filled(declared: &[Option<usize>], given: &[usize]) -> Option<Vec<usize>> {
    let (&[len, 1] | &[1, len]) = given else { return None };
    let agrees = |(size, &given): (&Option<usize>, &usize)| size.is_none_or(|size| size == given);
    if declared.len() == 2 && declared.iter().zip(given).all(agrees) {
        return None;
    }
    let known = declared.iter().flatten().try_fold(1, |all: usize, &size| all.checked_mul(size))?;
    let (open, rest) =
        (declared.iter().filter(|size| size.is_none()).count(), len.checked_div(known)?);
    let fits = rest * known == len && (open == 1 || open == 0 && rest == 1);
    fits.then(|| declared.iter().map(|size| size.unwrap_or(rest)).collect())
}
