//! Which array goes to which input.

use std::path::{Path, PathBuf};

use nd_core::bail;
use nd_data::DataSource;

use crate::{NdArray, Result};

/// What is given for one input or mask: an array, or files.
///
/// An array, a [`DataSource`] and a path convert into it, and so does a pair of an input's name and
/// any of those. Those without a name go to the inputs that are left, in order. In a graph, the name
/// may be any tensor's.
///
/// From a file of several arrays an input takes that with its name, or else a data set's `features`
/// and their mask. If nothing else is given, a `MultiDataSet` serves all inputs.
#[derive(Clone, Debug)]
pub struct Feed {
    pub(super) name: Option<String>,
    pub(super) values: Values,
}

#[derive(Clone, Debug)]
pub(super) enum Values {
    Array(NdArray),
    Source(Box<DataSource>),
}

impl From<NdArray> for Feed {
    fn from(array: NdArray) -> Self {
        Self { name: None, values: Values::Array(array) }
    }
}

impl From<&NdArray> for Feed {
    fn from(array: &NdArray) -> Self {
        array.clone().into()
    }
}

impl From<DataSource> for Feed {
    fn from(source: DataSource) -> Self {
        Self { name: None, values: Values::Source(source.into()) }
    }
}

macro_rules! from_paths {
    ($($path:ty),+) => {$(
        impl From<$path> for Feed {
            fn from(path: $path) -> Self {
                DataSource::new(path).into()
            }
        }
    )+};
}
from_paths!(&str, &Path, PathBuf, &PathBuf);

impl<N: Into<String>, F: Into<Feed>> From<(N, F)> for Feed {
    fn from((name, feed): (N, F)) -> Self {
        Self { name: Some(name.into()), ..feed.into() }
    }
}

/// The feed for each of `names`. Errors call the feeds `option`.
pub(super) fn assign(
    feeds: Vec<Feed>,
    names: &[String],
    option: &str,
) -> Result<Vec<Option<Feed>>> {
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
