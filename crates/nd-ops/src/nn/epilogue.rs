//! The residual sum and the activation after a layer. Its kernel does what it can of them while the
//! sums are in registers, and the rest is a pass of its own.

use nd_buffer::HostArrayMut;
use nd_buffer::internal::Input;
use nd_core::internal::Term;
use nd_core::{DType, Order, Result, Shape};

use super::Activation;
use crate::backend::{gpu, layers};
use crate::debug::{is_watched, op};
use crate::{Device, Expr, NdArray};

/// A smaller result is still in the cache for a pass of its own, which starts sooner.
const LEAST_MAPPED_LEN: usize = 16 << 10;

/// Runs a layer as an [`op`]. A watch must see `added`, but to hold that at other times would keep the
/// result from taking its memory.
#[inline]
pub(crate) fn op_adding(
    name: &'static str,
    x: &NdArray,
    added: Option<NdArray>,
    layer: impl FnOnce(Option<NdArray>) -> Result<NdArray>,
) -> Result<NdArray> {
    let seen = added.as_ref().filter(|_| is_watched()).cloned();
    let inputs = [x, seen.as_ref().unwrap_or(x)];
    op(name, &inputs[..1 + usize::from(seen.is_some())], || layer(added))
}

/// If the sums are the ones to broadcast, they must be made before `added` is.
fn spreads(added: &NdArray, shape: &[usize]) -> bool {
    added.shape() == shape || Shape::broadcast(added.shape(), shape).is_ok_and(|it| *it == *shape)
}

/// As [`Epilogue::run`] on a GPU, whose kernels do all of it and then round to `dtype`.
pub(crate) fn with_gpu_epilogue(
    (device, shape, dtype): (Device, &[usize], DType),
    mut added: Option<NdArray>,
    activation: &Activation,
    kernel: impl FnOnce(gpu::Epilogue<'_>, HostArrayMut<'_>) -> Result<()>,
) -> Result<NdArray> {
    let spread = |x: NdArray| x.to(device)?.broadcast_to(shape)?.to_contiguous(Order::C);
    let fused = added.take_if(|x| spreads(x, shape)).map(spread).transpose()?;
    let is_identity = matches!(activation, Activation::Identity);
    let terms =
        if is_identity || added.is_some() { None } else { activation.terms(dtype.computed_as()) };
    let is_done = added.is_none() && (is_identity || terms.is_some());
    let mut out = device.for_overwrite(shape, if is_done { dtype } else { dtype.computed_as() })?;
    if !out.is_empty() {
        kernel((fused.as_ref().map(|x| &x.0), terms.as_deref()), out.0.view_mut()?)?;
    }
    match is_done {
        true => Ok(out),
        false => activation
            .lazy(added.into_iter().fold(out.lazy(), |sums, x| sums + x))
            .eval()?
            .cast(dtype),
    }
}

/// What a kernel of the processor can do besides clamping. Each can also do what those before it can.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Abilities {
    Clamp,
    Add,
    /// It can add to what the output holds, and apply any expression.
    All,
}

/// A kernel's share of the work.
#[derive(Default)]
pub(crate) struct Epilogue {
    /// Row-major, with the shape of the result.
    pub added: Option<NdArray>,
    /// Whether the output holds what is added.
    adds_output: bool,
    pub bounds: Option<[f64; 2]>,
    function: Option<Vec<Term>>,
}

impl Epilogue {
    /// Gives `activation(sums + added)`. The `kernel` writes the sums into a row-major array of this
    /// `shape`, which is the memory of `added` if nothing else holds that.
    pub(crate) fn run(
        (shape, dtype): (&[usize], DType),
        mut added: Option<NdArray>,
        mut activation: &Activation,
        abilities: Abilities,
        kernel: impl FnOnce(&Self, &mut NdArray) -> Result<()>,
    ) -> Result<NdArray> {
        let (mut epilogue, device) = (Self::default(), Device::CPU);
        if let Some(x) = added.take_if(|x| abilities >= Abilities::Add && spreads(x, shape)) {
            let is_ready = x.shape() == shape && x.dtype() == dtype && x.is_contiguous(Order::C);
            epilogue.added = Some(match is_ready && x.device() == device {
                true => x,
                false => x.to(device)?.broadcast_to(shape)?.row_major_as(dtype)?,
            });
        }
        let can_do_all = abilities == Abilities::All;
        let spent = epilogue.added.take_if(|x| can_do_all && x.0.is_compact());
        epilogue.adds_output = spent.is_some();
        let mut out = spent.map_or_else(|| device.for_overwrite(shape, dtype), Ok)?;
        if added.is_none() && !matches!(activation, Activation::Identity) {
            epilogue.bounds = activation.bounds();
            if epilogue.bounds.is_none() && can_do_all && out.len() >= LEAST_MAPPED_LEN {
                epilogue.function = activation.terms(dtype);
            }
            if epilogue.bounds.is_some() || epilogue.function.is_some() {
                activation = &Activation::Identity;
            }
        }
        if !out.is_empty() {
            kernel(&epilogue, &mut out)?;
        }
        match (added, activation) {
            (Some(added), _) => activation.lazy(out.lazy() + added).eval(),
            (None, Activation::Identity) => Ok(out),
            (None, _) => activation.eval(&out),
        }
    }

    /// For the back end. `added` is the part of this one's that goes with the kernel's output.
    pub(crate) fn for_kernel<'a>(&'a self, added: Option<&'a NdArray>) -> layers::Epilogue<'a> {
        let added = added.map(|x| Input::Array(&x.0)).or(self.adds_output.then_some(Input::Target));
        layers::Epilogue { added, bounds: self.bounds, function: self.function.as_deref() }
    }

    /// The clamping, for a layer that ends in an expression.
    pub(crate) fn clamp(&self, sums: Expr) -> Expr {
        match self.bounds {
            None => sums,
            Some([least, f64::INFINITY]) => sums.maximum(least),
            Some([least, most]) => sums.maximum(least).minimum(most),
        }
    }
}

impl Activation {
    /// Its steps for a kernel, unless it reads other arrays or changes the `dtype`.
    pub(crate) fn terms(&self, dtype: DType) -> Option<Vec<Term>> {
        match self {
            Self::Identity => Some(vec![Term::Input(0)]),
            _ => Expr::terms_of(|x| self.lazy(x), dtype),
        }
    }

    /// The least and the greatest result, if it does nothing but clamp.
    fn bounds(&self) -> Option<[f64; 2]> {
        match self {
            Self::Relu => Some([0.0, f64::INFINITY]),
            Self::Relu6 => Some([0.0, 6.0]),
            Self::HardTanh => Some([-1.0, 1.0]),
            _ => None,
        }
    }

    /// As [`apply`](Self::apply), in the dtype of `x` whatever that is.
    #[doc(hidden)]
    pub fn eval(&self, x: &NdArray) -> Result<NdArray> {
        match self {
            // Alone, these are one kernel, which starts sooner than an expression does.
            Self::Tanh => x.tanh(),
            Self::Sigmoid => x.sigmoid(),
            _ => self.lazy(x.lazy()).eval(),
        }
    }
}
