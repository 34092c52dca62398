//! Where arrays live, and moving them.

use std::fmt;
use std::str::FromStr;

use nd_buffer::internal::Place;
use nd_buffer::{DeviceStats, HostArray, pool};
use nd_core::{DType, Error, IntoShape, Result, Scalar, bail};

use crate::{NdArray, backend};

/// The processor, or a GPU. It prints as, and parses from, `cpu` or `cuda:0`; `cuda` is the first GPU.
///
/// An op runs where its arrays are, and leaves its result there. Arrays on different devices are an
/// error, except that one of rank 0 on the processor counts as a number. On a GPU an op returns once
/// it is queued, and whatever gives values waits for it.
///
/// ```
/// # use nd_ops::{Device, array};
/// let device = Device::cuda(0).unwrap_or(Device::CPU);
/// let x = array![[1.0f32, 2.0], [3.0, 4.0]].to(device)?;
/// let sums = (&x * 10).sum(0)?;
/// assert_eq!(sums.device(), device);
/// assert_eq!(sums.to_vec::<f32>()?, [40.0, 60.0]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[doc(alias = "AffinityManager")]
pub struct Device(pub(crate) Place);

impl Device {
    /// The processor, where arrays start.
    pub const CPU: Self = Self(Place::HOST);

    /// The NVIDIA GPU with this number, from 0. The first call runs a kernel and a product there, so a
    /// GPU that opens is one that works.
    ///
    /// # Errors
    /// Without the `cuda` feature, such a GPU, or a driver, NVRTC and cuBLAS that work with it. The
    /// message names the versions that were found, and says what to install.
    pub fn cuda(number: usize) -> Result<Self> {
        backend::open_cuda(number).map(Self)
    }

    /// As [`NdArray::zeros`], made here.
    pub fn zeros(self, shape: impl IntoShape, dtype: DType) -> Result<NdArray> {
        if self == Self::CPU { NdArray::zeros(shape, dtype) } else { self.full(shape, 0, dtype) }
    }

    /// As [`NdArray::ones`], made here.
    pub fn ones(self, shape: impl IntoShape, dtype: DType) -> Result<NdArray> {
        self.full(shape, 1, dtype)
    }

    /// As [`NdArray::full`], made here.
    pub fn full(
        self,
        shape: impl IntoShape,
        value: impl Into<Scalar>,
        dtype: DType,
    ) -> Result<NdArray> {
        let (value, mut array) =
            (HostArray::scalar(value, dtype)?, self.for_overwrite(shape, dtype)?);
        array.0.view_mut()?.assign(&value)?;
        Ok(array)
    }

    /// Waits for every op that has been queued here. Only timing needs it.
    ///
    /// # Errors
    /// If the GPU has failed.
    pub fn synchronize(self) -> Result<()> {
        self.0.accelerator().map_or(Ok(()), |gpu| gpu.synchronize())
    }

    /// The memory in use and the transfers so far. For the processor, [`pool::stats`] has more.
    pub fn stats(self) -> DeviceStats {
        self.0.accelerator().map(|gpu| gpu.stats()).unwrap_or_else(|| {
            let (mut stats, pool) = (DeviceStats::default(), pool::stats());
            (stats.live_bytes, stats.idle_bytes) = (pool.live_bytes, pool.idle_bytes);
            stats
        })
    }

    /// Frees the memory that is kept here for reuse, and on a GPU waits for its work.
    ///
    /// # Errors
    /// If the GPU has failed.
    pub fn trim(self) -> Result<()> {
        match self.0.accelerator() {
            Some(gpu) => gpu.trim()?,
            None => pool::trim(),
        }
        Ok(())
    }

    /// Where an op on `arrays` runs.
    #[inline]
    pub(crate) fn shared_by(arrays: &[&NdArray]) -> Result<Self> {
        Place::shared_by(arrays.iter().map(|x| &x.0)).map(Self)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.to_string())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match &*text.trim().to_ascii_lowercase() {
            "cpu" => Ok(Self::CPU),
            "cuda" => Self::cuda(0),
            name if let Some(Ok(number)) = name.strip_prefix("cuda:").map(str::parse) => {
                Self::cuda(number)
            }
            _ => bail!(
                NotFound,
                "unknown device {text:?}; devices are named cpu, cuda or like cuda:1"
            ),
        }
    }
}

/// # Devices
impl NdArray {
    /// Where the elements are.
    #[inline]
    pub fn device(&self) -> Device {
        Device(self.place())
    }

    /// The same values on `device`; a view if they are there already.
    ///
    /// # Errors
    /// If its memory is full, or strings are to go to a GPU.
    #[doc(alias = "toDevice", alias = "replicateToDevice")]
    pub fn to(&self, device: Device) -> Result<Self> {
        self.0.to_place(device.0).map(Self).map_err(|error| error.within("to"))
    }

    #[inline]
    pub(crate) fn place(&self) -> Place {
        self.0.place()
    }
}
