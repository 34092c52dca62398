//! All that training changes, as one vector that can go from one trainer to another.

use nd_core::{Order, Result, bail, s};
use nd_ops::NdArray;

use super::Trainer;
use crate::draft::{Role, flat, role};
use crate::lower::is_frozen;

/// Which arrays of the layers that are not frozen.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    /// The parameters that an updater changes.
    Weights,
    /// The running means and variances of batch normalization.
    Statistics,
    /// The updater's state.
    Moments,
}

pub(super) const PARAMETERS: &[Part] = &[Part::Weights, Part::Statistics];
const ALL: &[Part] = &[Part::Weights, Part::Statistics, Part::Moments];

impl Trainer {
    /// The parameters that are not frozen, and then the updater's state, as one vector on the
    /// processor. A weighted mean of several trainers' states is DL4J's parameter averaging.
    ///
    /// # Errors
    /// If the memory is full.
    #[doc(alias = "ParameterAveragingTrainingMaster")]
    pub fn state(&self) -> Result<NdArray> {
        self.vector(ALL)
    }

    /// Goes on from a [`state`](Self::state) of the same model, as if it had taken so many
    /// `iterations` and `epochs`.
    ///
    /// # Errors
    /// If the vector has another length.
    pub fn set_state(&mut self, state: &NdArray, iterations: usize, epochs: usize) -> Result<()> {
        self.set_vector(ALL, state)?;
        (self.draft.config.iterations, self.draft.config.epochs) = (iterations, epochs);
        self.draft.restore_layouts()
    }

    /// Makes its noise differ from that of the other trainers of one model, which have other ranks.
    #[doc(hidden)]
    pub fn set_rank(&mut self, rank: usize) {
        self.rank = rank;
    }

    /// The arrays of these `parts`, each by its node, its parameter and its moment.
    fn places(&self, parts: &[Part]) -> Vec<(usize, usize, Option<usize>)> {
        let mut places = Vec::new();
        for &part in parts {
            let nodes = self.draft.config.nodes.iter().zip(&self.draft.parameters).enumerate();
            for (index, (node, own)) in nodes.filter(|(_, (node, _))| !is_frozen(node)) {
                for (position, (name, it)) in own.0.iter().enumerate() {
                    let is_statistic = role(&node.layer, name) == Role::Statistic;
                    if part == Part::Moments {
                        places.extend((0..it.moments.len()).map(|at| (index, position, Some(at))));
                    } else if is_statistic == (part == Part::Statistics) {
                        places.push((index, position, None));
                    }
                }
            }
        }
        places
    }

    fn arrays(&self, parts: &[Part]) -> impl Iterator<Item = &NdArray> {
        self.places(parts).into_iter().map(|(node, position, moment)| {
            let own = &self.draft.parameters[node].0[position].1;
            moment.map_or(&own.values, |it| &own.moments[it])
        })
    }

    pub(super) fn vector(&self, parts: &[Part]) -> Result<NdArray> {
        flat(&Vec::from_iter(self.arrays(parts).map(|it| (it, Order::C))), self.trainee.dtype)
    }

    pub(super) fn set_vector(&mut self, parts: &[Part], vector: &NdArray) -> Result<()> {
        let len = self.arrays(parts).map(NdArray::len).sum::<usize>();
        if vector.shape() != [len] {
            bail!(Shape, "this model's state has {len} values, not {:?}", vector.shape());
        }
        let (vector, mut start) = (vector.cast_checked(self.trainee.dtype)?, 0);
        for (node, position, moment) in self.places(parts) {
            let own = &mut self.draft.parameters[node].0[position].1;
            let array = moment.map_or(&mut own.values, |it| &mut own.moments[it]);
            let new = vector.slice(s![start..start + array.len()])?.reshape(array.shape())?;
            // A copy, since the vector's memory may be another library's.
            (start, *array) = (start + array.len(), new.dup()?.to(array.device())?);
        }
        Ok(())
    }
}
