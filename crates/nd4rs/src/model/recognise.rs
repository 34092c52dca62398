//! Telling whether a file holds a model, and of which format.

use std::io::{Cursor, Read, Seek};

#[cfg(feature = "dl4j")]
use nd_dl4j::source::Networks;
use nd_io::{Format, Reader, gunzipped, java};

use super::file::Data;
use super::{AnyFile, ModelFormat};
use crate::{Error, ErrorKind, Result};

/// As much as [`Format::detect`] looks at.
const HEAD_BYTES: u64 = 4096;

fn model_format(content: Option<Format>) -> Option<ModelFormat> {
    match content? {
        Format::Configuration => Some(ModelFormat::Dl4j),
        Format::TensorFlow => Some(ModelFormat::TensorFlow),
        Format::Events => Some(ModelFormat::Events),
        Format::FlatGraph => Some(ModelFormat::SameDiff),
        _ => None,
    }
}

/// Whether it may be read out of order, or more than once.
fn may_be_model(head: &[u8], content: Option<Format>) -> bool {
    #[cfg(feature = "keras")]
    if super::keras::may_be_model(head) {
        return true;
    }
    head.starts_with(b"PK") || head.starts_with(&java::MAGIC) || model_format(content).is_some()
}

impl AnyFile {
    pub(super) fn recognise(&mut self) -> Result<()> {
        let head = self.head()?;
        self.content = self.options.format.or_else(|| java::model_content(&head));
        self.format = model_format(self.content);
        if head.starts_with(b"PK") && self.format.is_none() && self.is_dl4j() {
            self.format = Some(ModelFormat::Dl4j);
        }
        #[cfg(feature = "keras")]
        if self.format.is_none() && self.is_keras(&head) {
            self.format = Some(ModelFormat::Keras);
            #[cfg(feature = "dl4j")]
            self.options.dl4j_loader().check_applies(self.content)?;
            return Ok(());
        }
        #[cfg(not(feature = "dl4j"))]
        if self.options.weights.is_some() {
            nd_core::bail!(Value, "this is no Keras model, so it takes no file of weights");
        }
        let is_java = head.starts_with(&java::MAGIC);
        if is_java
            && Format::detect(&head).ok() == Some(Format::Normalizer)
            && java::read(self.stream()?, self.limits(), true).is_ok_and(|it| it.has_several())
        {
            self.options.format.get_or_insert(Format::JavaObject);
        }
        #[cfg(feature = "dl4j")]
        {
            self.loader().check_applies(self.content)?;
            if is_java && let Some(stream) = self.seekable()? {
                let networks = Networks::of(stream, &self.loader());
                self.has_network = networks != Networks::Absent;
                self.format = (networks == Networks::Whole).then_some(ModelFormat::Dl4j);
            }
        }
        Ok(())
    }

    /// The first bytes. What may be a model is taken into memory, if it is a stream or gzipped.
    fn head(&mut self) -> Result<Vec<u8>> {
        let (mut stream, mut head, mut inner) = (self.stream()?, Vec::new(), Vec::new());
        stream.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        // This fails for all but gzip, and for that where the head is cut off.
        _ = gunzipped(&head[..], self.limits()).take(HEAD_BYTES).read_to_end(&mut inner);
        let content = || self.options.format.or_else(|| java::model_content(&head));
        let (mut whole, mut bytes) = (Cursor::new(head.clone()).chain(stream), Vec::new());
        if may_be_model(&inner, java::model_content(&inner)) {
            gunzipped(whole, self.limits()).read_to_end(&mut bytes)?;
            self.data = Data::Bytes(bytes.into());
            return Ok(inner);
        }
        match &mut self.data {
            Data::Stream(_) if may_be_model(&head, content()) => {
                whole.read_to_end(&mut bytes)?;
                self.data = Data::Bytes(bytes.into());
            }
            Data::Stream(rest) => *rest = Box::new(whole),
            // On some systems, opening `/dev/stdin` again keeps the position.
            Data::File(_, file) => file.rewind()?,
            Data::Bytes(_) => {}
        }
        Ok(head)
    }

    /// What the file is, if it is of a well-known format that is not read.
    pub(super) fn foreign(&mut self) -> Option<Error> {
        let is_zip = self.content == Some(Format::Zip);
        let read =
            |mut it: Reader| if is_zip { it.info().map(drop) } else { it.detect().map(drop) };
        self.read(read).err().filter(|error| error.kind() == ErrorKind::Unsupported)
    }

    /// What is wrong with a zip is for its reader to say.
    #[cfg(feature = "dl4j")]
    fn is_dl4j(&mut self) -> bool {
        self.zip().is_ok_and(|zip| zip.is_model())
    }

    #[cfg(not(feature = "dl4j"))]
    fn is_dl4j(&mut self) -> bool {
        let info = self.read(Reader::info);
        info.is_ok_and(|info| info.arrays.iter().any(|it| it.name.ends_with("coefficients.bin")))
    }
}
