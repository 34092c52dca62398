//! Inference. Each node is prepared once, into a function that holds its packed weights.

mod execute;
mod fuse;
mod layers;
mod plan;
mod preprocess;
mod shapes;

use nd_core::{Result, bail};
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
    /// Whether the call goes on from a state.
    is_stepping: bool,
    /// The present node's part of that state, which is empty at the start.
    memory: Vec<NdArray>,
}

/// Sizes that no weights stand behind, such as padding, cost a file nothing. So a result that they
/// enlarge may have only so many elements for each example, or so many times those of the inputs.
/// A fuzzer can tell what gets past these bounds only if all that is within them is quick.
const MOST_ELEMENTS: f64 = if cfg!(fuzzing) { 1 << 12 } else { 1 << 26 } as f64;
const MOST_GROWTH: f64 = if cfg!(fuzzing) { 2.0 } else { 1024.0 };

impl Pass<'_> {
    fn batch(&self) -> usize {
        self.inputs[0].values.shape()[0]
    }

    /// Refuses an array whose sizes multiply to more than any real network has.
    fn expect_room(&self, sizes: impl IntoIterator<Item = usize>) -> Result<()> {
        let len: f64 = sizes.into_iter().map(|size| size as f64).product();
        let given: f64 = self.inputs.iter().map(|input| input.values.len() as f64).sum();
        let room = (MOST_ELEMENTS * self.batch() as f64).max(MOST_GROWTH * given);
        if len > room {
            bail!(Limit, "it would need {len:.3e} elements, but this input allows {room:.3e}");
        }
        Ok(())
    }
}
