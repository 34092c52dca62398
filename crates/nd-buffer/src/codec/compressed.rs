//! An array that stays compressed until it is asked for.

use std::fmt;

use nd_core::{DType, Layout, Order, Result, bail};

use super::{Codec, Codecs, Gzip, gzip};
use crate::buffer::{byte_size, check_dtype};
use crate::{Buffer, HostArray};

/// A codec's payload, with the shape, order and dtype of the array that it stands for.
///
/// Clones share the payload.
#[derive(Clone)]
#[doc(alias = "CompressedDataBuffer")]
pub struct CompressedArray {
    codec: String,
    /// Of dtype `u8`.
    payload: Buffer,
    /// Names only positions below its own length.
    layout: Layout,
    dtype: DType,
}

impl CompressedArray {
    /// Compresses an array, which stays as it is. A column-major array keeps its order, and any
    /// other is stored row-major.
    ///
    /// # Errors
    /// If the codec does not take the array's dtype.
    #[doc(alias("isCompressed", "markAsCompressed"))]
    pub fn compress(array: &impl AsRef<HostArray>, codec: &dyn Codec) -> Result<Self> {
        let array = array.as_ref();
        let order = order_of(array.layout());
        let payload = codec.compress(&array.to_buffer(order)?);
        let payload = Buffer::from_vec(payload.map_err(|error| error.within(codec.name()))?);
        Self::from_parts(codec.name(), payload, Layout::dense(array.shape(), order)?, array.dtype())
    }

    /// Puts a compressed array together again. The payload, a buffer of `u8`, stands for as many
    /// elements as the layout has. Neither it nor the codec's name is checked until decompression.
    ///
    /// # Errors
    /// If the payload is not bytes, or the layout reaches past that many elements.
    pub fn from_parts(codec: &str, payload: Buffer, layout: Layout, dtype: DType) -> Result<Self> {
        check_dtype(payload.dtype(), DType::U8).map_err(|error| error.within("payload"))?;
        if layout.extent() > layout.len() {
            let (shape, strides, len) = (layout.shape(), layout.strides(), layout.len());
            bail!(Shape, "shape {shape:?} with strides {strides:?} overruns its {len} elements");
        }
        Ok(Self { codec: codec.to_owned(), payload, layout, dtype })
    }

    /// As [`CompressedArray::from_parts`], for records from before ND4J 1.0.0-beta4, which store
    /// only the `width` of an element in bytes. A GZIP payload names its dtype; under the other
    /// codecs it is the float of that width.
    ///
    /// # Errors
    /// Also if no float has that width, or the start of a GZIP payload is damaged.
    #[doc(hidden)]
    pub fn from_untyped_parts(
        codec: &str,
        payload: Buffer,
        layout: Layout,
        width: usize,
    ) -> Result<Self> {
        let dtype = match width {
            _ if codec.eq_ignore_ascii_case(Gzip.name()) => {
                gzip::dtype_of(payload.as_slice()?).map_err(|error| error.within(codec))?
            }
            2 => DType::F16,
            4 => DType::F32,
            8 => DType::F64,
            _ => bail!(Format, "no float type is {width} bytes wide"),
        };
        Self::from_parts(codec, payload, layout, dtype)
    }

    /// The codec's name.
    pub fn codec(&self) -> &str {
        &self.codec
    }

    /// The bytes that the codec made.
    pub fn payload(&self) -> &[u8] {
        self.payload.as_slice().expect("the constructor checked the dtype")
    }

    /// The type of the decompressed elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Where the decompressed elements lie.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// [`Order::F`] for a column-major array, and [`Order::C`] for any other.
    pub fn order(&self) -> Order {
        order_of(&self.layout)
    }

    /// Decompresses with a built-in codec, whatever the size.
    ///
    /// # Errors
    /// If the codec is unknown, or the payload is damaged.
    pub fn decompress(&self) -> Result<HostArray> {
        self.decompress_with(&Codecs::default(), u64::MAX)
    }

    /// Decompresses with one of `codecs`, into at most `max_bytes`.
    ///
    /// # Errors
    /// If the result would be larger, the codec is unknown, or the payload is damaged.
    pub fn decompress_with(&self, codecs: &Codecs, max_bytes: u64) -> Result<HostArray> {
        let codec = codecs.find(&self.codec)?;
        let elements = self.elements(codec, max_bytes).map_err(|error| error.within(codec.name()));
        HostArray::new(elements?, self.layout.clone())
    }

    fn elements(&self, codec: &dyn Codec, max_bytes: u64) -> Result<Buffer> {
        let (len, dtype) = (self.layout.len(), self.dtype);
        let bytes = byte_size(len, dtype)?;
        if bytes as u64 > max_bytes {
            bail!(Limit, "{bytes} decompressed bytes exceed the limit of {max_bytes}");
        }
        let elements = codec.decompress(self.payload(), len, dtype)?;
        let (got_len, got_dtype) = (elements.len(), elements.dtype());
        if (got_len, got_dtype) != (len, dtype) {
            bail!(Format, "the codec gave {got_len} {got_dtype} values, not {len} {dtype}");
        }
        Ok(elements)
    }
}

fn order_of(layout: &Layout) -> Order {
    let is_column_major = layout.is_contiguous(Order::F) && !layout.is_contiguous(Order::C);
    if is_column_major { Order::F } else { Order::C }
}

impl fmt::Debug for CompressedArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (dtype, shape, bytes) = (self.dtype, self.shape(), self.payload.len());
        write!(f, "{dtype} {shape:?} in {bytes} bytes of {}", self.codec.escape_debug())
    }
}
