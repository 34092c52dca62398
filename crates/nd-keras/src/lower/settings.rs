//! Reading the settings of a call as numbers, flags and sizes.

use nd_core::{Result, bail, error};
use nd_ops::cnn::Channels;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::Call;
use crate::config::json::{self, excerpt};

/// No stride, kernel or factor is larger.
const LARGEST_SIZE: usize = 1 << 24;

impl Call<'_> {
    pub fn get<T: DeserializeOwned>(&self, key: &'static str) -> Result<Option<T>> {
        self.json(key).map(|json| parse(key, json)).transpose()
    }

    pub fn need<T: DeserializeOwned>(&self, key: &'static str) -> Result<T> {
        self.get(key)?.ok_or_else(|| error!(Format, "it has no setting {key:?}"))
    }

    pub fn flag(&self, key: &'static str, default: bool) -> Result<bool> {
        Ok(self.real(key, default.into())? != 0.0)
    }

    pub fn real(&self, key: &'static str, default: f64) -> Result<f64> {
        self.json(key).map_or(Ok(default), |it| json::number(it).ok_or_else(|| misfit(key, it)))
    }

    /// A count that is at least 1.
    pub fn count(&self, key: &'static str) -> Result<usize> {
        Ok(self.need::<std::num::NonZeroU32>(key)?.get() as usize)
    }

    /// A size for each spatial axis, which is 1 by default. One number stands for all.
    pub fn window(&self, key: &'static str) -> Result<Vec<usize>> {
        let (axes, Some(json)) = (self.layer.axes, self.json(key)) else {
            return Ok(vec![1; self.layer.axes]);
        };
        let sizes = parse(key, json).or_else(|_| parse(key, json).map(|size| vec![size; axes]))?;
        let fits =
            sizes.len() == axes && sizes.iter().all(|size| (1..=LARGEST_SIZE).contains(size));
        if fits { Ok(sizes) } else { Err(misfit(key, json)) }
    }

    pub fn channels(&self) -> Result<Channels> {
        match self.get::<String>("data_format")?.as_deref() {
            None | Some("channels_last" | "tf") => Ok(Channels::Last),
            Some("channels_first" | "th") => Ok(Channels::First),
            Some(other) => bail!(Unsupported, "its data format {other:?} is not supported"),
        }
    }
}

pub(super) fn parse<T: DeserializeOwned>(key: &str, json: &Json) -> Result<T> {
    T::deserialize(json).map_err(|_| misfit(key, json))
}

pub(super) fn misfit(key: &str, json: &Json) -> nd_core::Error {
    error!(Unsupported, "its setting {key:?} = {} is not supported", excerpt(json))
}
