//! The ops, in families. A family's file has all the rules of its ops.
//!
//! The comment on an op lists its inputs. Those that are axes or sizes are its *settings*: lists of
//! integers that may be computed, as in TensorFlow, and that stay on the host.

#![allow(missing_docs, reason = "most ops do what the array method of the same name does")]

mod assembly;
mod axial;
mod backward;
mod control;
mod convolution;
mod elementwise;
mod flow;
mod geometry;
mod leaf;
mod lists;
mod normalization;
mod pooling;
mod product;
mod recurrent;
mod routine;
mod settings;
mod slicing;
mod spatial;
mod tensor_list;
mod view;

use nd_core::{DType, Error, MAX_RANK, Result, Shape, bail, error};
use nd_ops::NdArray;

pub use self::assembly::Assembly;
pub use self::axial::{Axial, Reduction};
pub use self::backward::{Backward, LstmForm, OpaqueGradient};
pub use self::control::{Control, Opaque};
pub use self::convolution::Convolution;
pub(crate) use self::convolution::groups;
pub(crate) use self::elementwise::broadcast;
pub use self::elementwise::{Binary, Elementwise, dropped_bits};
pub use self::flow::{Flow, Nested, Region};
pub use self::geometry::{Geometry, channel_axis, first_spatial_axis};
pub use self::leaf::Leaf;
pub use self::normalization::Normalization;
pub(crate) use self::normalization::batch_norm_scale;
pub use self::pooling::Pooling;
pub use self::product::Product;
pub use self::recurrent::{Body, Lstm, Recurrent};
pub use self::routine::{FullLstm, Results, Routine, Standard};
pub use self::settings::{integers, one_integer, sizes};
pub use self::slicing::{Masks, Slicing};
pub use self::spatial::Spatial;
pub use self::tensor_list::TensorList;
pub use self::view::View;
use crate::fact::Facts;
use crate::{Dim, Fact, Symbols, Value};

/// What must be said of every op. A rule either names each op of its family, or holds for them all.
trait Rules {
    /// The dtype of the first result.
    fn dtype(&self, inputs: Facts<'_>) -> Option<DType>;

    /// The shape of the first result. It must be right whenever the op runs without an error, and
    /// need not notice every input that does not fit.
    fn shape(&self, inputs: Facts<'_>) -> Result<Vec<Dim>>;

    /// What is known of the results after the `first`.
    fn further_results(&self, _inputs: Facts<'_>, _first: &Fact) -> Vec<Fact> {
        Vec::new()
    }

    /// Whether this one of `count` inputs is a setting.
    fn is_setting(&self, index: usize, count: usize) -> bool;

    /// Whether a position along this `axis` of an input may reach another position of the result.
    /// An op that changes the axis's size need not say so, since its shape shows it.
    fn mixes(&self, inputs: Facts<'_>, index: usize, axis: usize) -> bool;

    /// What it takes to make a result of this shape. Only the settings have real contents.
    fn cost(&self, inputs: &[NdArray], result: &[usize]) -> Cost;

    fn eval(&self, inputs: &[NdArray]) -> Result<NdArray>;
}

/// What an op takes besides its result. Counts are floats, so that no product overflows.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    /// Elements of temporary arrays.
    pub scratch: f64,
    /// Multiplications by weights.
    pub products: f64,
    /// Other operations, if they are more than one for each element of the result.
    pub work: f64,
    /// The elements of its largest array, if it takes large weights to make that large.
    pub weighted: Option<f64>,
    /// The result shares the memory of an input.
    pub is_view: bool,
}

impl Cost {
    const PLAIN: Self =
        Self { scratch: 0.0, products: 0.0, work: 0.0, weighted: None, is_view: false };
    const VIEW: Self = Self { is_view: true, ..Self::PLAIN };

    fn weighted(elements: f64) -> Self {
        Self { weighted: Some(elements), ..Self::PLAIN }
    }
}

macro_rules! families {
    ($($family:ident),+) => {
        /// What a node computes.
        #[derive(Clone, Debug)]
        pub enum Op {
            $($family($family),)+
        }

        $(impl From<$family> for Op {
            fn from(op: $family) -> Self {
                Self::$family(op)
            }
        })+

        impl Op {
            fn rules(&self) -> &dyn Rules {
                match self {
                    $(Self::$family(op) => op,)+
                }
            }
        }
    };
}
families!(
    Leaf,
    Elementwise,
    Axial,
    Normalization,
    Product,
    Convolution,
    Pooling,
    Spatial,
    View,
    Slicing,
    Assembly,
    Recurrent,
    Control,
    Flow,
    TensorList,
    Routine,
    Backward
);

impl Op {
    /// The dtype of the first result, given those of the inputs.
    pub fn dtype(&self, inputs: &[Option<DType>]) -> Option<DType> {
        let facts: Vec<_> = inputs.iter().map(|&dtype| Fact::new(dtype, None)).collect();
        self.rules().dtype(Facts(&Vec::from_iter(&facts)))
    }

    pub(crate) fn shape(&self, inputs: Facts<'_>) -> Result<Vec<Dim>> {
        let shape = self.rules().shape(inputs)?;
        if shape.len() > MAX_RANK || shape.iter().any(|dim| dim.integer().is_some_and(|it| it < 0))
        {
            bail!(Shape, "its result cannot have the shape {shape:?}");
        }
        Ok(shape)
    }

    /// What is known of each result.
    pub(crate) fn infer(&self, inputs: &[&Fact]) -> Vec<Fact> {
        let inputs = Facts(inputs);
        match self {
            Self::Flow(op) => return op.results(),
            Self::TensorList(op) => return op.results(inputs),
            Self::Routine(op) => return op.results(inputs),
            _ => {}
        }
        let mut first = Fact::new(self.rules().dtype(inputs), self.shape(inputs).ok());
        first.contents = lists::contents(self, inputs, &first).unwrap_or_default();
        let further = self.rules().further_results(inputs, &first);
        [first].into_iter().chain(further).collect()
    }

    /// The shape of the first result for real inputs, or `None` if they do not fit.
    pub(crate) fn shape_for(&self, inputs: &[NdArray]) -> Option<Shape> {
        let facts: Vec<_> = inputs.iter().map(Fact::of).collect();
        let shape = self.shape(Facts(&Vec::from_iter(&facts))).ok();
        Fact::new(None, shape).shape_in(&Symbols::default())
    }

    /// The values within a loop or a branch that it gives or takes.
    pub(crate) fn inner_values(&self) -> Vec<Value> {
        match self {
            Self::Recurrent(Recurrent::Scan(body)) => [&body.arguments[..], &body.results].concat(),
            Self::Flow(op) if let Some(Nested { arguments, regions: [a, b], .. }) = op.nested() => {
                [&arguments[..], &a.results, &a.checks, &b.results, &b.checks].concat()
            }
            _ => Vec::new(),
        }
    }

    pub fn is_setting(&self, index: usize, count: usize) -> bool {
        self.rules().is_setting(index, count)
    }

    pub(crate) fn mixes(&self, inputs: Facts<'_>, index: usize, axis: usize) -> bool {
        self.rules().mixes(inputs, index, axis)
    }

    pub(crate) fn cost(&self, inputs: &[NdArray], result: &[usize]) -> Cost {
        self.rules().cost(inputs, result)
    }

    pub fn eval(&self, inputs: &[NdArray]) -> Result<NdArray> {
        self.rules().eval(inputs)
    }

    /// Some kernels refuse shapes for which there is just nothing to compute. This gives the empty
    /// result in place of their `error`.
    #[cold]
    pub(crate) fn or_empty(
        &self,
        error: Error,
        inputs: &[NdArray],
        shape: Option<&[usize]>,
    ) -> Result<NdArray> {
        let may_refuse = matches!(
            self,
            Self::Convolution(_)
                | Self::Pooling(Pooling::Window { .. } | Pooling::MaxWithLists { .. })
                | Self::Assembly(Assembly::Gather)
        );
        match shape {
            Some(shape) if may_refuse && shape.contains(&0) => {
                inputs[0].device().zeros(shape, inputs[0].dtype())
            }
            _ => Err(error),
        }
    }
}

/// All inputs, of which there must be `N`.
fn take<const N: usize>(inputs: &[NdArray]) -> Result<&[NdArray; N]> {
    inputs.try_into().map_err(|_| miscounted(inputs))
}

fn miscounted(inputs: &[NdArray]) -> Error {
    error!(Format, "it cannot have {} inputs", inputs.len())
}
