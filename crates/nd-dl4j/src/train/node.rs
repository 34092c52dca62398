//! What a step does to the parameters of one node, once their gradients are known.

use nd_core::{Result, bail};
use nd_ops::NdArray;
use nd_ops::internal::update;

use super::constraint::Constraint;
use super::scheduled::Counters;
use super::updater::Rules;
use crate::config::{Kind, Layer, Node};
use crate::draft::{Role, Trainable, role, updater_of};
use crate::lower::is_frozen;
use crate::parameters::Parameters;

/// It has no parameters if the node is frozen.
pub(super) struct NodeRules {
    parameters: Vec<ParameterRules>,
    normalization: Option<(Normalization, f64)>,
}

struct ParameterRules {
    role: Role,
    /// Whether it follows its gradient.
    learns: bool,
    rules: Rules,
    constraints: Vec<Constraint>,
}

/// DL4J's `GradientNormalization`. A norm is that of each array, or else of the whole layer.
#[derive(Clone, Copy)]
enum Normalization {
    ToUnitNorm { by_array: bool },
    ClipNorm { by_array: bool },
    ClipElements,
}

impl NodeRules {
    pub(super) fn new(node: &Node, parameters: &Parameters<Trainable>) -> Result<Self> {
        let layer = &node.layer;
        let is_held = layer.nested().any(|it| matches!(it.kind, Kind::Frozen { .. }));
        let of_parameter = |(name, own): &(String, Trainable)| {
            let role = role(layer, name);
            Ok(ParameterRules {
                role,
                learns: !is_held && role != Role::Pretraining && updater_of(layer, name)?.is_some(),
                rules: Rules::new(layer, name)?,
                constraints: Constraint::all(layer, name, own.values.shape())?,
            })
        };
        let changing = parameters.0.iter().filter(|_| !is_frozen(node));
        let parameters = changing.map(of_parameter).collect::<Result<_>>()?;
        Ok(Self { parameters, normalization: Normalization::of(layer.innermost())? })
    }

    pub(super) fn has_learners(&self) -> bool {
        self.parameters.iter().any(|own| own.learns)
    }

    pub(super) fn learns(&self, position: usize) -> bool {
        self.parameters[position].learns
    }

    /// What regularization adds to the score. DL4J leaves out what cannot learn.
    pub(super) fn penalty(&self, parameters: &Parameters<Trainable>, now: Counters) -> Result<f64> {
        let each = self.parameters.iter().zip(&parameters.0).filter(|(own, _)| own.learns);
        each.map(|(own, (_, it))| own.rules.penalty(&it.values, now)).sum()
    }

    /// The `gradients` are sums, which `scale` makes into means. A missing one is all zeros.
    pub(super) fn apply(
        &self,
        parameters: &mut Parameters<Trainable>,
        gradients: Vec<Option<NdArray>>,
        scale: f64,
        now: Counters,
    ) -> Result<()> {
        let mut scaled = Vec::with_capacity(gradients.len());
        for ((own, (_, it)), gradient) in self.parameters.iter().zip(&parameters.0).zip(gradients) {
            // The change of a statistic is no sum, but it is normalized along with the gradients.
            let scale = if own.role == Role::Statistic { 1.0 } else { scale };
            scaled.push((gradient.map_or_else(|| it.values.zeros_like(), Ok)?, scale));
        }
        if let Some((normalization, threshold)) = self.normalization {
            normalization.apply(&mut scaled, threshold)?;
        }
        for ((own, (_, it)), (gradient, scale)) in
            self.parameters.iter().zip(&mut parameters.0).zip(scaled)
        {
            if own.role != Role::Pretraining {
                update(&own.rules.update(now, scale), &mut it.values, &mut it.moments, &gradient)?;
            }
        }
        self.constrain(parameters)
    }

    pub(super) fn constrain(&self, parameters: &mut Parameters<Trainable>) -> Result<()> {
        for (own, (_, it)) in self.parameters.iter().zip(&mut parameters.0) {
            for constraint in &own.constraints {
                it.values = constraint.apply(&it.values)?;
            }
        }
        Ok(())
    }
}

impl Normalization {
    fn of(layer: &Layer) -> Result<Option<(Self, f64)>> {
        let Some((name, threshold)) = &layer.training.gradient_normalization else {
            return Ok(None);
        };
        let by_array = name.ends_with("PerParamType");
        let normalization = match &**name {
            "RenormalizeL2PerLayer" | "RenormalizeL2PerParamType" => Self::ToUnitNorm { by_array },
            "ClipL2PerLayer" | "ClipL2PerParamType" => Self::ClipNorm { by_array },
            "ClipElementWiseAbsoluteValue" => Self::ClipElements,
            _ => bail!(Unsupported, "the gradient normalization {name} is unknown"),
        };
        Ok(Some((normalization, *threshold)))
    }

    /// Each gradient is its array times its number.
    fn apply(self, gradients: &mut [(NdArray, f64)], threshold: f64) -> Result<()> {
        let (Self::ToUnitNorm { by_array } | Self::ClipNorm { by_array }) = self else {
            return gradients.iter_mut().try_for_each(|(gradient, scale)| {
                let bound = threshold / *scale;
                gradient.clip(-bound, bound).map(|clipped| *gradient = clipped)
            });
        };
        let group_len = if by_array { 1 } else { gradients.len().max(1) };
        for group in gradients.chunks_mut(group_len) {
            let square =
                |(it, scale): &(NdArray, f64)| Ok((it.norm2(..)?.item::<f64>()? * scale).powi(2));
            let norm = group.iter().map(square).sum::<Result<f64>>()?.sqrt();
            let factor = match self {
                Self::ToUnitNorm { .. } if norm > 0.0 => 1.0 / norm,
                Self::ClipNorm { .. } if norm > threshold => threshold / norm,
                _ => 1.0,
            };
            group.iter_mut().for_each(|(_, scale)| *scale *= factor);
        }
        Ok(())
    }
}
