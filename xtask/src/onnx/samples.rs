//! Finding inputs on which a model runs.

use std::collections::HashSet;

use anyhow::{Result, anyhow};
use nd4rs::model::TensorInfo;
use nd4rs::random::Rng;
use nd4rs::{DType, NdArray};

use super::find::Found;

/// The values of an input, and their mask.
pub type Given = (NdArray, Option<NdArray>);

/// Each is tried for all open sizes but the batch. The last is for a graph of digits that does not
/// say what it takes.
const USUAL_SIZES: [usize; 6] = [7, 1, 9, 28, 32, 28 * 28];

/// How many sets of small sizes are drawn after those. Two inputs may each need one exact size.
const DRAWS: u64 = 4000;

/// The sizes for what a model leaves open.
struct Guess {
    /// For each input. This list and that of the widths repeat.
    ranks: Vec<usize>,
    /// Of each axis, for all inputs.
    sizes: Vec<usize>,
    /// Of the second axis, for each input.
    widths: Vec<usize>,
}

impl Guess {
    fn usual(size: usize) -> Self {
        Self { ranks: vec![2], sizes: vec![2, size], widths: vec![size] }
    }

    fn drawn(seed: u64) -> Option<Self> {
        let numbers = Rng::new(seed).uniform([14], 0.0, 1.0, DType::F64).ok()?;
        let mut numbers = numbers.to_vec::<f64>().ok()?.into_iter();
        let mut below = |end: usize| numbers.next().map_or(0, |it| (it * end as f64) as usize);
        let sizes = vec![2 + below(2), 1, 2 + below(11), 2 + below(11)];
        let ranks = (0..=below(2)).map(|_| below(5)).collect();
        Some(Self { ranks, sizes, widths: (0..=below(3)).map(|_| 1 + below(6)).collect() })
    }

    fn size(&self, input: usize, axis: usize) -> usize {
        match axis {
            1 => self.widths[input % self.widths.len()],
            _ => self.sizes[axis.min(self.sizes.len() - 1)],
        }
    }
}

/// The saved inputs, and random ones for the rest, that `run` takes. The error is the first one.
pub fn find(
    found: &Found,
    is_masked: bool,
    run: &dyn Fn(&[Given]) -> Result<()>,
) -> Result<Vec<Given>> {
    let (inputs, mut errors, mut seen) = (found.model.inputs(), Vec::new(), HashSet::new());
    let guesses = USUAL_SIZES.into_iter().map(Guess::usual);
    for guess in guesses.chain((0..DRAWS).filter_map(Guess::drawn)) {
        let one =
            |(index, (_, info)): (usize, &(_, _))| sample(found, index, info, &guess, is_masked);
        let Some(given) = inputs.iter().enumerate().map(one).collect::<Option<Vec<_>>>() else {
            continue;
        };
        if seen.insert(Vec::from_iter(given.iter().map(|it| it.0.shape().to_vec()))) {
            match run(&given) {
                Ok(()) => return Ok(given),
                Err(error) => errors.push(error.to_string()),
            }
        }
        // An error that stays the same is not one of shapes.
        if errors.len() == 2 * USUAL_SIZES.len() && errors.iter().all(|it| *it == errors[0]) {
            break;
        }
    }
    Err(anyhow!(errors.into_iter().next().unwrap_or("no such input can be made".into())))
}

fn sample(
    found: &Found,
    index: usize,
    info: &TensorInfo,
    guess: &Guess,
    is_masked: bool,
) -> Option<Given> {
    let ([values, mask], dtype) = (found.samples[index].clone(), info.dtype.unwrap_or(DType::F32));
    let mut rng = Rng::new(index as u64);
    let values = values.or_else(|| {
        let rank = guess.ranks[index % guess.ranks.len()];
        let declared = info.shape.clone().unwrap_or(vec![None; rank]).into_iter().enumerate();
        let shape =
            Vec::from_iter(declared.map(|(axis, it)| it.unwrap_or(guess.size(index, axis))));
        let high = if dtype.is_float() { 1.0 } else { 2.0 };
        let is_small = shape.iter().product::<usize>() < 1 << 19;
        is_small.then(|| rng.uniform(shape, 0.0, high, DType::F32).ok())?
    })?;
    // Both sides get the numbers that the exported model can take.
    let values = values.cast(if dtype == DType::F64 { DType::F32 } else { dtype }).ok()?;
    let mask = mask.or_else(|| {
        let time = found.model.as_dl4j()?.declared()[index].time_axis(values.rank())?;
        let shape = [values.shape()[0], values.shape()[time]];
        rng.uniform(shape, 0.0, 1.0, DType::F32).ok()?.less(0.7).ok()
    });
    Some((values, mask.filter(|_| is_masked).and_then(|it| it.cast(DType::F32).ok())))
}
