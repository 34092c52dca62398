//! One GPU, and what arrays need of it.

use std::any::Any;
use std::fmt;
use std::num::NonZeroUsize;
use std::sync::{Mutex, OnceLock};

use nd_buffer::internal::{Accelerator, Encoding, Operand, Place, Target};
use nd_buffer::{DeviceStats, HostArray, HostArrayMut};
use nd_core::{DType, IntoShape, Layout, Order, Result, error};

use crate::blas::Blas;
use crate::runtime::context::Context;
use crate::runtime::kernels::Kernels;
use crate::runtime::lock;
use crate::runtime::pool::Pool;
use crate::runtime::staging::Staging;
use crate::{gradient, map};

/// An NVIDIA GPU, which any thread may use. It prints as `cuda:0`.
pub struct Gpu {
    ordinal: usize,
    place: OnceLock<Place>,
    pub(crate) context: Context,
    pub(crate) kernels: Kernels,
    pub(crate) blas: Blas,
    pool: Pool,
    staging: Staging,
    transfers: Mutex<DeviceStats>,
}

impl Gpu {
    /// The GPU with this number, which starts on the first call and stays open.
    ///
    /// # Errors
    /// If there is no such GPU, or no driver, NVRTC and cuBLAS that work with it. The message names
    /// the versions that were found, and says what to install.
    pub fn open(ordinal: usize) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&Gpu>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        if let Some(gpu) = open.iter().find(|gpu| gpu.ordinal == ordinal) {
            return Ok(gpu);
        }
        let gpu =
            Self::start(ordinal).map_err(|fault| fault.within(format_args!("cuda:{ordinal}")))?;
        open.push(gpu);
        Ok(gpu)
    }

    fn start(ordinal: usize) -> Result<&'static Self> {
        let context = Context::open(ordinal)?;
        let (kernels, blas) = (Kernels::open(&context)?, Blas::open(&context)?);
        let (place, pool, staging, transfers) = Default::default();
        let gpu = Self { ordinal, place, context, kernels, blas, pool, staging, transfers };
        let gpu: &Self = Box::leak(Box::new(gpu));
        let place = Place::register(gpu)?;
        gpu.place.get_or_init(|| place);
        Ok(gpu)
    }

    /// The same values on this GPU. Methods that give values, such as `to_vec`, fetch them back.
    ///
    /// # Errors
    /// If the GPU's memory is full, or the elements are strings.
    pub fn copy_of(&self, x: &HostArray) -> Result<HostArray> {
        x.to_place(self.place())
    }

    #[doc(hidden)]
    pub fn place(&self) -> Place {
        *self.place.get().expect("it was set before the GPU was handed out")
    }

    /// The GPU that holds `out`, and that must hold `inputs` too.
    pub(crate) fn of<'a>(
        out: Operand<'_>,
        inputs: impl IntoIterator<Item = &'a HostArray>,
    ) -> Result<&'static Self> {
        let gpu = out.place().accelerator().and_then(|device| (device as &dyn Any).downcast_ref());
        let gpu: &Self =
            gpu.ok_or_else(|| error!(Device, "the array is on {}, not on a GPU", out.place()))?;
        inputs.into_iter().try_for_each(|x| out.place().check_same(x.place()))?;
        Ok(gpu)
    }

    /// Runs a call for which CUDA allocates by itself. If it fails, the memory that the pool keeps is
    /// freed and it runs again; any fault counts, since cuBLAS has no one status for this.
    pub(crate) fn with_room<T>(&self, mut call: impl FnMut() -> Result<T>) -> Result<T> {
        call().or_else(|_| self.pool.trim(&self.context).and_then(|()| call()))
    }

    /// Whether cuBLAS takes factors of this float here. It has `bf16` only from Ampere on.
    pub(crate) fn multiplies(&self, dtype: DType) -> bool {
        dtype != DType::BF16 || self.context.architecture >= 80
    }

    /// A row-major array of unspecified values.
    pub(crate) fn array(&self, shape: impl IntoShape, dtype: DType) -> Result<HostArray> {
        HostArray::for_overwrite_at(self.place(), &Layout::dense(shape, Order::C)?, dtype)
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cuda:{}", self.ordinal)
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[doc(hidden)]
impl Accelerator for Gpu {
    fn allocate(&'static self, bytes: usize) -> Result<(NonZeroUsize, Box<dyn Any + Send + Sync>)> {
        let block = self.pool.take(&self.context, bytes)?;
        let address = NonZeroUsize::new(block.address as usize).expect("no block lies at 0");
        Ok((address, Box::new(block)))
    }

    fn upload(&self, bytes: &[u8], target: Target<'_>) -> Result<()> {
        self.staging.upload(&self.context, bytes, target.operand().address() as u64)?;
        let mut stats = lock(&self.transfers);
        stats.uploads += 1;
        stats.uploaded_bytes += bytes.len() as u64;
        Ok(())
    }

    fn download(&self, source: &HostArray, bytes: &mut [u8]) -> Result<()> {
        self.staging.download(&self.context, Operand::from(source).address() as u64, bytes)?;
        let mut stats = lock(&self.transfers);
        stats.downloads += 1;
        stats.downloaded_bytes += bytes.len() as u64;
        Ok(())
    }

    fn copy(&self, source: &HostArray, target: Target<'_>) -> Result<()> {
        map::assign(source, target.operand())
    }

    fn encode(&self, encoding: Encoding, step: f32, values: HostArrayMut<'_>) -> Result<Vec<i32>> {
        gradient::encode(self, encoding, step, values)
    }

    fn decode(
        &self,
        encoding: Encoding,
        step: f32,
        body: &[i32],
        values: HostArrayMut<'_>,
    ) -> Result<()> {
        gradient::decode(self, encoding, step, body, values)
    }

    fn synchronize(&self) -> Result<()> {
        self.context.synchronize()
    }

    fn stats(&self) -> DeviceStats {
        let mut stats = *lock(&self.transfers);
        (stats.live_bytes, stats.idle_bytes) = self.pool.usage();
        stats
    }

    fn trim(&self) -> Result<()> {
        self.pool.trim(&self.context)
    }
}
