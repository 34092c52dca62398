//! What only Keras's models need.

use nd_io::zip::Archive;
use nd_io::{Format, Reader};

use super::file::Data;
use super::{AnyFile, AnyGraph, AnyModel, Loaded};
use crate::Result;

impl AnyModel {
    /// The Keras model, if it is one.
    pub fn as_keras(&self) -> Option<&nd_keras::Model> {
        match self.graph()? {
            AnyGraph::Keras(model) => Some(model),
            #[allow(unreachable_patterns)]
            _ => None,
        }
    }
}

/// Whether a stream that starts so is worth taking into memory. Keras writes these names first.
pub(super) fn may_be_model(head: &[u8]) -> bool {
    let has = |name: &[u8]| head.windows(name.len()).any(|it| it == name);
    nd_keras::is_architecture(head)
        || head.starts_with(b"\x89HDF") && (has(b"model_config") || has(b"model_weights"))
}

pub(super) fn has_config(reader: Reader) -> Result<bool> {
    Ok(reader.hdf5()?.attribute_names("")?.any(|it| it == "model_config"))
}

impl AnyFile {
    /// What is wrong with a file is for its reader to say.
    pub(super) fn is_keras(&mut self, head: &[u8]) -> bool {
        match self.options.format.or(Format::detect(head).ok()) {
            _ if matches!(self.data, Data::Stream(_)) => false,
            Some(Format::Json) => nd_keras::is_architecture(head),
            Some(Format::Hdf5) => self.read(has_config).unwrap_or(false),
            Some(Format::Zip) => {
                let zip = self.seekable().ok().flatten().and_then(|it| Archive::new(it).ok());
                zip.is_some_and(|zip| nd_keras::is_archive(zip.names()))
            }
            _ => false,
        }
    }

    pub(super) fn content_is_hdf5(&mut self) -> bool {
        !matches!(self.data, Data::Stream(_))
            && matches!(self.read(|mut it| it.detect()), Ok(Format::Hdf5))
    }

    pub(super) fn load_keras(&mut self) -> Result<Loaded> {
        let loader = nd_keras::Loader::new().limits(self.limits());
        let loader = self.options.weights.iter().fold(loader, nd_keras::Loader::weights);
        let loader = self.options.keras_version.iter().fold(loader, nd_keras::Loader::saved_by);
        let model = loader.read(self.stream()?)?;
        self.notices.extend_from_slice(model.notices());
        Ok(AnyGraph::Keras(model).into())
    }
}
