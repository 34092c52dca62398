//! Compressed arrays, and the sparse encodings that share gradients.
//!
//! ```
//! use nd_buffer::HostArray;
//! use nd_buffer::codec::{self, CompressedArray};
//! use nd_core::DType;
//!
//! let array = HostArray::zeros([100, 100], DType::F32)?;
//! let packed = CompressedArray::compress(&array, codec::find("gzip")?)?;
//! assert!(packed.payload().len() < 200);
//! assert_eq!(packed.decompress()?, array);
//! # Ok::<(), nd_core::Error>(())
//! ```

mod bitmap;
mod compressed;
mod gradient;
mod gzip;
mod members;
mod narrow;
mod threshold;

use std::fmt;
use std::sync::{Arc, Mutex};

use nd_core::{DType, Result, error};

use crate::Buffer;
use crate::runtime::parallel::{for_each_task, threads_for};

pub use bitmap::Bitmap;
pub use compressed::CompressedArray;
pub use gradient::decode_into;
pub use gzip::Gzip;
pub use narrow::{Float8, Float16, Int8, Int16, Noop, Uint8};
pub use threshold::Threshold;

/// A way to turn elements into bytes and back. Readers learn of your own through [`Codecs`].
#[doc(alias = "NDArrayCompressor")]
pub trait Codec: Send + Sync {
    /// The name that files store, and that the codec is found by in any letter case.
    fn name(&self) -> &str;

    /// Whether decompression gives back the very same bits.
    fn is_lossless(&self) -> bool;

    /// How many of `elements` suffer more than a float's rounding: those beyond the codec's range,
    /// and fractions that it stores as integers.
    ///
    /// # Errors
    /// If the codec does not take their dtype.
    fn count_clamped(&self, _elements: &Buffer) -> Result<usize> {
        Ok(0)
    }

    /// The payload for `elements`.
    ///
    /// # Errors
    /// If the codec does not take their dtype.
    fn compress(&self, elements: &Buffer) -> Result<Vec<u8>>;

    /// The `len` elements of `dtype` that `payload` holds. All three may come from an untrusted
    /// file, so check them against each other before allocating.
    ///
    /// # Errors
    /// If the payload is damaged, or holds something else.
    fn decompress(&self, payload: &[u8], len: usize, dtype: DType) -> Result<Buffer>;
}

impl fmt::Debug for dyn Codec + '_ {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

const BUILT_IN: [&dyn Codec; 8] =
    [&Gzip, &Noop, &Uint8, &Int8, &Int16, &Float16, &Float8, &Threshold::DEFAULT];

/// The built-in codec of this name, in any letter case.
///
/// # Errors
/// If there is none; the message lists those there are.
#[doc(alias = "getCompressor")]
pub fn find(name: &str) -> Result<&'static dyn Codec> {
    find_among(BUILT_IN.into_iter(), name)
}

fn find_among<'a>(
    codecs: impl Iterator<Item = &'a dyn Codec> + Clone,
    name: &str,
) -> Result<&'a dyn Codec> {
    codecs.clone().find(|codec| codec.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
        let names = codecs.map(Codec::name).collect::<Vec<_>>().join(", ");
        error!(NotFound, "unknown codec {name:?}; the codecs are {names}")
    })
}

/// The codecs that a reader knows: the built-in ones, and any of your own.
#[derive(Clone, Debug, Default)]
pub struct Codecs {
    /// Newest first.
    added: Vec<Arc<dyn Codec>>,
}

impl Codecs {
    /// Adds a codec, which hides any other of its name.
    #[must_use]
    pub fn with(mut self, codec: impl Codec + 'static) -> Self {
        self.added.insert(0, Arc::new(codec));
        self
    }

    /// The codec of this name, in any letter case.
    ///
    /// # Errors
    /// If there is none; the message lists those there are.
    pub fn find(&self, name: &str) -> Result<&dyn Codec> {
        find_among(self.added.iter().map(|codec| &**codec).chain(BUILT_IN), name)
    }
}

/// Maps `work` over `items` and their numbers, on as many threads as `nanoseconds` of work deserve.
fn map_in_parallel<I: Send, R: Send>(
    items: impl Iterator<Item = I>,
    nanoseconds: usize,
    work: impl Fn(usize, I) -> R + Sync,
) -> Vec<R> {
    let slots: Vec<_> = items.map(|item| Mutex::new((Some(item), None))).collect();
    for_each_task(slots.len(), threads_for(nanoseconds), |index| {
        let (item, result) = &mut *slots[index].lock().expect("a slot has one task");
        *result = item.take().map(|item| work(index, item));
    });
    slots.into_iter().map(|slot| slot.into_inner().ok()?.1).collect::<Option<_>>().expect("all ran")
}
