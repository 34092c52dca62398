//! The ops that only need to run: a function on the host's arrays, and a signature that gives its rules.

mod signature;
mod standard;

use std::fmt;
use std::sync::Arc;

use nd_core::{DType, MAX_RANK, Result, bail};
use nd_ops::NdArray;

use self::signature::{Signature, Sizes};
pub use self::standard::{FullLstm, Standard};
use super::{Cost, Rules, take};
use crate::fact::{Facts, unknown};
use crate::{Dim, Fact, bulk};

type Function = dyn Fn(&[NdArray]) -> Result<Vec<NdArray>> + Send + Sync;
type HeldShape = dyn Fn(&[NdArray]) -> Result<Vec<usize>> + Send + Sync;

/// It has no gradient, joins no other op, and is taken to mix the examples.
#[derive(Clone)]
pub struct Routine {
    signature: Signature,
    function: Arc<Function>,
    held: Option<Arc<HeldShape>>,
    /// What it is, if other formats may have it too.
    pub standard: Option<Standard>,
}

impl fmt::Debug for Routine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.signature.fmt(f)
    }
}

/// What the function of a routine may give.
pub trait Results {
    fn into_arrays(self) -> Vec<NdArray>;
}

impl Results for NdArray {
    fn into_arrays(self) -> Vec<NdArray> {
        vec![self]
    }
}

impl Results for (NdArray, NdArray) {
    fn into_arrays(self) -> Vec<NdArray> {
        vec![self.0, self.1]
    }
}

impl Results for Vec<NdArray> {
    fn into_arrays(self) -> Vec<NdArray> {
        self
    }
}

impl Routine {
    /// The `signature` has the shape of each input and each result, as in `*mn,*nk -> *mk @ *mnk`.
    /// The inputs are checked against it before the function sees them, and the results are cast to
    /// its dtypes.
    ///
    /// | Sign | Means |
    /// |---|---|
    /// | A letter, a digit | One axis of that size |
    /// | `*` | Any axes, which broadcast among the inputs |
    /// | `+`, `~` | Any axes, which are the same wherever the sign stands |
    /// | `_` | An input of any shape, or a result of an unknown one |
    /// | `?` | A size that only the run can tell. It must not make a result much larger than the inputs. |
    /// | `=` before an input | The signs match its contents, which are sizes |
    /// | `..` as the last input | Any more inputs |
    /// | `:i32`, `:1` after a result | Its dtype, or the input that has it. Otherwise that is the first. |
    /// | `@` and signs | Their product is the work, if that may be far more than the elements. A comma adds another. |
    pub fn new<const N: usize, R: Results>(
        signature: &str,
        function: impl Fn(&[NdArray; N]) -> Result<R> + Send + Sync + 'static,
    ) -> Self {
        Self::of_all(signature, move |inputs| function(take(inputs)?))
    }

    /// As [`new`](Self::new), for a function of any number of inputs.
    pub fn of_all<R: Results>(
        signature: &str,
        function: impl Fn(&[NdArray]) -> Result<R> + Send + Sync + 'static,
    ) -> Self {
        let function = Arc::new(move |inputs: &[NdArray]| function(inputs).map(R::into_arrays));
        Self { signature: Signature::parse(signature), function, held: None, standard: None }
    }

    /// For a routine that makes a large array which its signature cannot tell. The `shape` of that
    /// array is asked for only if the inputs fit the signature.
    #[must_use]
    pub fn holding(
        self,
        shape: impl Fn(&[NdArray]) -> Result<Vec<usize>> + Send + Sync + 'static,
    ) -> Self {
        Self { held: Some(Arc::new(shape)), ..self }
    }

    fn facts(&self, inputs: Facts<'_>, sizes: &Sizes) -> Vec<Fact> {
        let mut facts = self.signature.results(inputs, sizes);
        if let Some(shape) = self.standard.as_ref().and_then(|it| it.shape(inputs)) {
            facts[0].shape = shape.ok().filter(|shape| shape.len() <= MAX_RANK);
        }
        facts
    }

    pub fn eval_all(&self, inputs: &[NdArray]) -> Result<Vec<NdArray>> {
        let facts: Vec<_> = inputs.iter().map(Fact::of).collect();
        let facts = Vec::from_iter(&facts);
        let sizes = self.signature.bind(Facts(&facts))?;
        let (results, wanted) = ((self.function)(inputs)?, self.facts(Facts(&facts), &sizes));
        if results.len() != wanted.len() {
            bail!(Format, "it has {} results, not {}", results.len(), wanted.len());
        }
        let cast = |(result, fact): (NdArray, Fact)| {
            // Later steps lean on the signature, so a result that differs must go no further.
            fact.info().check_shape(result.shape()).map_err(|it| it.within("its result"))?;
            result.cast(fact.dtype.unwrap_or(result.dtype()))
        };
        results.into_iter().zip(wanted).map(cast).collect()
    }

    pub(super) fn results(&self, inputs: Facts<'_>) -> Vec<Fact> {
        self.facts(inputs, &self.signature.bind(inputs).unwrap_or_default())
    }
}

impl Rules for Routine {
    fn dtype(&self, inputs: Facts<'_>) -> Option<DType> {
        self.results(inputs)[0].dtype
    }

    fn shape(&self, inputs: Facts<'_>) -> Result<Vec<Dim>> {
        let sizes = self.signature.bind(inputs)?;
        self.facts(inputs, &sizes).swap_remove(0).shape.ok_or_else(unknown)
    }

    fn is_setting(&self, index: usize, _: usize) -> bool {
        self.signature.is_setting(index)
    }

    fn mixes(&self, _: Facts<'_>, _: usize, _: usize) -> bool {
        true
    }

    fn cost(&self, inputs: &[NdArray], _: &[usize]) -> Cost {
        let facts: Vec<_> = inputs.iter().map(Fact::of).collect();
        let Ok(sizes) = self.signature.bind(Facts(&Vec::from_iter(&facts))) else {
            return Cost::PLAIN;
        };
        let (further, work) = self.signature.demands(&sizes);
        let held = self.held.as_ref().and_then(|shape| shape(inputs).ok());
        Cost { scratch: further + held.map_or(0.0, |shape| bulk(&shape)), work, ..Cost::PLAIN }
    }

    fn eval(&self, inputs: &[NdArray]) -> Result<NdArray> {
        Ok(self.eval_all(inputs)?.swap_remove(0))
    }
}
