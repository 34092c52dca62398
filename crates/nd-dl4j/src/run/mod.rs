//! Inference. Each node is prepared once, into a function that holds its packed weights.

mod batching;
mod execute;
mod fuse;
mod layers;
mod plan;
mod preprocess;
mod room;
mod shapes;

use nd_core::Result;
use nd_ops::NdArray;

pub(crate) use plan::Plan;

/// What flows along an edge of the graph.
#[derive(Clone, Debug)]
pub(crate) struct Signal {
    pub values: NdArray,
    pub mask: Option<NdArray>,
}

impl From<NdArray> for Signal {
    fn from(values: NdArray) -> Self {
        Self { values, mask: None }
    }
}

/// A prepared layer. It takes its first input, and the others of a vertex.
type Forward = Box<dyn Fn(Signal, &[Signal], &mut Pass<'_>) -> Result<Signal> + Send + Sync>;

/// A layer of one input.
fn on_signal(
    forward: impl Fn(Signal, &mut Pass<'_>) -> Result<Signal> + Send + Sync + 'static,
) -> Forward {
    Box::new(move |x, _, pass| forward(x, pass))
}

/// A layer of one input, whose mask passes on as it is.
fn on_values(
    forward: impl Fn(NdArray, &Pass<'_>) -> Result<NdArray> + Send + Sync + 'static,
) -> Forward {
    Box::new(move |x, _, pass| Ok(Signal { values: forward(x.values, pass)?, mask: x.mask }))
}

/// What a layer may know of the call that it is a part of.
struct Pass<'a> {
    /// The inputs of the network, which are not empty.
    inputs: &'a [Signal],
    /// Of the whole network.
    parameter_count: usize,
    /// The elements that the caller allows a result, whatever the usual bounds.
    allowed: usize,
    /// Whether the call goes on from a state.
    is_stepping: bool,
    /// The present node's part of that state, which is empty at the start.
    memory: Vec<NdArray>,
}

impl Pass<'_> {
    fn batch(&self) -> usize {
        self.inputs[0].values.shape()[0]
    }
}
