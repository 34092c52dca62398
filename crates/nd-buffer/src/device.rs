//! Arrays whose memory is a device's.
//!
//! Such an array is an ordinary [`HostArray`] with a [`Place`], so views, sharing and copying before
//! a write are written once. Its addresses mean nothing to this processor: whatever gives values
//! downloads them, and whatever would lend them fails.

use std::any::Any;
use std::fmt;
use std::num::NonZeroUsize;
use std::sync::OnceLock;

use nd_core::internal::LoopNest;
use nd_core::{DType, Error, Layout, Result, SliceItem, bail, error};

use crate::buffer::byte_size;
use crate::internal::Target;
use crate::memory::Memory;
use crate::{Buffer, HostArray, HostArrayMut};

/// What this crate needs of a device. It prints as its name.
pub trait Accelerator: Any + fmt::Display + Sync {
    /// The address of new memory, and a value that frees it when dropped.
    fn allocate(&'static self, bytes: usize) -> Result<(NonZeroUsize, Box<dyn Any + Send + Sync>)>;

    /// Writes all of `target`, which has no gaps.
    fn upload(&self, bytes: &[u8], target: Target<'_>) -> Result<()>;

    /// Reads all of `source`, which has no gaps.
    fn download(&self, source: &HostArray, bytes: &mut [u8]) -> Result<()>;

    /// Copies within the device, with broadcasting and casting.
    fn copy(&self, source: &HostArray, target: Target<'_>) -> Result<()>;

    /// The words after the header of a threshold or bitmap encoding. Here and below, `values` are
    /// row-major `f32` or `f64`.
    fn encode(&self, encoding: Encoding, step: f32, values: HostArrayMut<'_>) -> Result<Vec<i32>>;

    /// Adds the update in such words, which have been checked.
    fn decode(
        &self,
        encoding: Encoding,
        step: f32,
        body: &[i32],
        values: HostArrayMut<'_>,
    ) -> Result<()>;

    /// Waits for all work that has been queued.
    fn synchronize(&self) -> Result<()>;

    /// The figures as of now.
    fn stats(&self) -> DeviceStats;

    /// Frees the memory that is kept for reuse.
    fn trim(&self) -> Result<()>;
}

/// What a device holds, and what has travelled between it and the processor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceStats {
    /// Bytes that arrays hold.
    pub live_bytes: usize,
    /// Bytes kept for reuse.
    pub idle_bytes: usize,
    /// Transfers to the device.
    pub uploads: u64,
    /// Their bytes.
    pub uploaded_bytes: u64,
    /// Transfers from the device.
    pub downloads: u64,
    /// Their bytes.
    pub downloaded_bytes: u64,
}

/// A way to send a gradient.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Encoding {
    Threshold { cap: usize },
    Bitmap,
}

static ACCELERATORS: [OnceLock<&'static dyn Accelerator>; 256] = [const { OnceLock::new() }; 256];

/// Where an array's memory is. It is one byte, which an array has to spare.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place(u8);

impl Place {
    /// This processor's memory.
    pub const HOST: Self = Self(0);

    /// Gives a device the next free place, for the life of the process.
    pub fn register(accelerator: &'static dyn Accelerator) -> Result<Self> {
        let free = (1..=u8::MAX).find(|&i| ACCELERATORS[usize::from(i)].set(accelerator).is_ok());
        free.map(Self).ok_or_else(|| error!(Limit, "at most 255 devices can be in use"))
    }

    /// Whether this processor can read the memory.
    #[inline(always)]
    pub fn is_host(self) -> bool {
        self == Self::HOST
    }

    /// The device, unless this is the host.
    #[inline]
    pub fn accelerator(self) -> Option<&'static dyn Accelerator> {
        if self.is_host() { None } else { ACCELERATORS[usize::from(self.0)].get().copied() }
    }

    /// Where an op on `arrays` runs. A scalar on the host counts as a number, and goes anywhere.
    #[inline]
    pub fn shared_by<'a>(arrays: impl IntoIterator<Item = &'a HostArray>) -> Result<Self> {
        let mut places = arrays.into_iter().filter(|x| !x.is_number()).map(HostArray::place);
        let first = places.next().unwrap_or(Self::HOST);
        places.find(|&place| place != first).map_or(Ok(first), |other| Err(first.mixed_with(other)))
    }

    /// Checks that a kernel that runs here can read `x`.
    #[inline]
    pub fn check_readable(self, x: &HostArray) -> Result<()> {
        if x.is_number() { Ok(()) } else { self.check_same(x.place()) }
    }

    /// For arrays of which neither may be a number.
    #[inline]
    pub fn check_same(self, other: Self) -> Result<()> {
        if self == other { Ok(()) } else { Err(self.mixed_with(other)) }
    }

    #[cold]
    fn mixed_with(self, other: Self) -> Error {
        error!(Device, "the arrays are on {self} and on {other}; move one with `to`")
    }

    /// For whatever follows an array's addresses.
    #[inline]
    pub fn check_host(self) -> Result<()> {
        if !self.is_host() {
            bail!(Device, "the elements are on {self}; fetch them with `to(Device::CPU)`");
        }
        Ok(())
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.accelerator() {
            Some(accelerator) => accelerator.fmt(f),
            None => f.write_str("cpu"),
        }
    }
}

#[doc(hidden)]
impl HostArray {
    #[inline(always)]
    pub fn place(&self) -> Place {
        self.buffer.place
    }

    /// Whether this is a scalar on the host, which a device takes as an argument of its kernels.
    #[inline(always)]
    pub fn is_number(&self) -> bool {
        self.place().is_host() && self.rank() == 0
    }

    /// As [`HostArray::for_overwrite`], at any place.
    #[inline(always)]
    pub fn for_overwrite_at(place: Place, like: &Layout, dtype: DType) -> Result<Self> {
        if place.is_host() {
            Self::for_overwrite(like, dtype)
        } else {
            allocate(place, like, dtype)
        }
    }

    /// The same values at `place`. They share memory if that is where they are. The axes keep their
    /// order in memory, and what a broadcast repeats is sent once.
    pub fn to_place(&self, place: Place) -> Result<Self> {
        if place == self.place() {
            return self.cast(self.dtype());
        }
        let distinct = self.distinct()?;
        let moved = match (self.place().accelerator(), place.accelerator()) {
            (Some(from), None) => download(from, &distinct)?,
            // As a kernel's argument, a number does not wait for a staging buffer.
            (None, Some(_)) if self.is_number() => {
                let mut moved = allocate(place, &self.layout, self.dtype())?;
                crate::engine::cast::copy(self, moved.target()?).map(|()| moved)?
            }
            (None, Some(to)) => {
                let mut moved = allocate(place, &distinct.layout, self.dtype())?;
                let start = distinct.layout.offset();
                to.upload(
                    distinct.buffer.view(start..start + moved.len())?.as_bytes()?,
                    moved.target()?,
                )?;
                moved
            }
            _ => distinct.to_place(Place::HOST)?.to_place(place)?,
        };
        moved.broadcast_to(self.shape())
    }

    /// The elements without repeats or gaps.
    fn distinct(&self) -> Result<Self> {
        let once = |&stride: &isize| if stride == 0 { (..1).into() } else { (..).into() };
        let items: Vec<SliceItem> = self.layout.strides().iter().map(once).collect();
        let distinct = self.slice(&items)?;
        let nest = LoopNest::elementwise([&distinct.layout.compacted(), &distinct.layout])?;
        match nest.loops().iter().all(|level| level.steps == [1, 1]) {
            true => Ok(distinct),
            false => distinct.copy_as(&distinct.layout, self.dtype()),
        }
    }

    /// Another layout over the same buffer, which must not be borrowed.
    pub fn with_layout(self, layout: Layout) -> Result<Self> {
        Self::new(self.buffer, layout)
    }
}

#[inline(never)]
fn allocate(place: Place, like: &Layout, dtype: DType) -> Result<HostArray> {
    if dtype == DType::Utf8 {
        bail!(DType, "strings cannot be on {place}");
    }
    let accelerator = place.accelerator().expect("the place is a device's");
    let (address, owner) = accelerator.allocate(byte_size(like.len(), dtype)?)?;
    let buffer =
        Buffer { memory: Memory::on_device(address, owner), len: like.len(), dtype, place };
    Ok(HostArray { buffer, layout: like.compacted() })
}

fn download(from: &dyn Accelerator, source: &HostArray) -> Result<HostArray> {
    // Bools arrive as bytes, and are checked like any others from outside.
    let dtype = source.dtype();
    let raw = if dtype == DType::Bool { DType::U8 } else { dtype };
    let mut buffer = Buffer::for_overwrite(source.len(), raw)?;
    from.download(source, buffer.as_bytes_mut()?)?;
    HostArray::new(buffer.reinterpret(dtype)?, source.layout.compacted())
}
