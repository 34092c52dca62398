//! What a [`Writer`](crate::Writer) has been told.

use std::collections::BTreeMap;

use nd_buffer::HostArray;
use nd_buffer::codec::{Codec, CompressedArray};
use nd_core::{DType, Order, Result, bail};

use crate::header::order_of;
use crate::types::WireType;
use crate::{Format, delimited};

/// The releases of ND4J whose headers are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Era {
    /// 1.0.0-beta4 and later.
    #[default]
    Current,
    /// 1.0.0-beta3, the last release with the lossy codecs. It has only f64, f32, f16, i32 and
    /// i64, and no empty arrays.
    Beta3,
}

impl Era {
    /// Refuses what these releases have no fixed-width elements for.
    pub(crate) fn check_numbers(self, dtype: DType) -> Result<()> {
        if dtype == DType::Utf8 {
            bail!(DType, "this format cannot hold strings; .npy, FlatArray and JSON can");
        }
        if self == Self::Beta3 && WireType::of(dtype).old_ordinal.is_none() {
            bail!(DType, "ND4J beta3 has no {dtype}; it has f64, f32, f16, i32 and i64");
        }
        Ok(())
    }
}

#[derive(Debug, Default)]
pub(crate) struct Options<'a> {
    pub(crate) order: Option<Order>,
    pub(crate) era: Era,
    pub(crate) codec: Option<&'a dyn Codec>,
    pub(crate) deflate: bool,
    pub(crate) delimited: delimited::Options,
    pub(crate) metadata: BTreeMap<String, String>,
}

impl Options<'_> {
    /// The order in which ND4J's formats store this array.
    pub(crate) fn order_for(&self, array: &HostArray) -> Order {
        self.order.unwrap_or_else(|| order_of(array.layout()))
    }

    /// The array under the codec, if there is one.
    pub(crate) fn compress(&self, array: &HostArray) -> Result<Option<CompressedArray>> {
        let Some(codec) = self.codec else { return Ok(None) };
        self.era.check_numbers(array.dtype())?;
        CompressedArray::compress(&array.to_contiguous(self.order_for(array))?, codec).map(Some)
    }

    /// Whether `format` stores each number in as many bytes as memory does.
    pub(crate) fn keeps_size(&self, format: Format) -> bool {
        use Format::{Binary, BinarySerde, Buffer, FlatArray, Npy, Npz, Safetensors, Zip};
        let is_raw = matches!(
            format,
            Binary | BinarySerde | Buffer | FlatArray | Npy | Npz | Safetensors | Zip
        );
        is_raw && self.codec.is_none() && !self.deflate
    }

    /// Refuses options that `format` could only ignore.
    pub(crate) fn check(&self, format: Format) -> Result<()> {
        use Format::{Base64, Binary, BinarySerde, DataSet, MultiDataSet, Normalizer, Npz, Zip};
        let takes_codec = matches!(
            format,
            Binary | BinarySerde | Base64 | DataSet | MultiDataSet | Normalizer | Zip
        );
        if let Some(codec) = self.codec.filter(|_| !takes_codec) {
            let advice = if format == Npz { "DEFLATE" } else { "binary" };
            bail!(Value, "{format} cannot hold the codec {}; use {advice}", codec.name());
        }
        if self.deflate && !matches!(format, Npz | Zip) {
            bail!(Value, "DEFLATE is for npz and zip, not {format}; binary takes GZIP");
        }
        if !self.metadata.is_empty() && format != Format::Safetensors {
            bail!(Value, "metadata is for safetensors, not {format}");
        }
        if self.era != Era::Current
            && !takes_codec
            && !matches!(format, Format::Buffer | Format::FlatArray)
        {
            bail!(Value, "{format} is written in one way for every release");
        }
        Ok(())
    }
}
