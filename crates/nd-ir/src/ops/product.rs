//! Products of matrices.

use nd_core::{DType, ErrorKind, Result, bail, error};
use nd_ops::internal::attention_with_bias;
use nd_ops::{NdArray, nn};

use super::{Cost, Rules, broadcast, miscounted, take};
use crate::fact::Facts;
use crate::{Dim, bulk};

#[derive(Clone, Debug)]
pub enum Product {
    /// a, b, each with its last two axes swapped if asked for.
    MatMul { transposes: [bool; 2] },
    /// Queries, keys and values of `[.., steps, size]`, and perhaps a mask of the scores.
    Attention,
    /// `softmax(scale q k + bias) v`, of q, k, v and perhaps a bias. The last two axes of k are swapped
    /// if asked for.
    ScaledAttention { scale: f64, transposes_keys: bool },
}

impl Rules for Product {
    fn dtype(&self, inputs: Facts<'_>) -> Option<DType> {
        inputs.dtype(0)
    }

    fn shape(&self, inputs: Facts<'_>) -> Result<Vec<Dim>> {
        let matrices = |index| {
            let shape = inputs.shape(index)?;
            shape.split_last_chunk::<2>().ok_or_else(|| error!(Shape, "{shape:?} is no matrix"))
        };
        let ((a, left), (b, right)) = (matrices(0)?, matrices(1)?);
        let (batch, rows, cols) = match *self {
            Self::MatMul { transposes: [of_a, of_b] } => {
                (broadcast(a, b)?, &left[usize::from(of_a)], &right[usize::from(!of_b)])
            }
            Self::Attention => {
                let (c, [_, outputs]) = matrices(2)?;
                (broadcast(&broadcast(a, b)?, c)?, &left[0], outputs)
            }
            Self::ScaledAttention { .. } => {
                // Only the rows are of interest, so any number of columns may broadcast.
                let mut rows = [broadcast(a, b)?, vec![left[0].clone()]].concat();
                if inputs.len() > 3 {
                    rows = broadcast(&rows, inputs.shape(3)?.split_last().map_or(&[], |it| it.1))?;
                }
                let ((c, [_, outputs]), count) = (matrices(2)?, rows.pop());
                return Ok(
                    [broadcast(&rows, c)?, Vec::from_iter(count), vec![outputs.clone()]].concat()
                );
            }
        };
        Ok([batch, vec![rows.clone(), cols.clone()]].concat())
    }

    fn is_setting(&self, _: usize, _: usize) -> bool {
        false
    }

    fn mixes(&self, inputs: Facts<'_>, index: usize, axis: usize) -> bool {
        let from_end = inputs.shape(index).map_or(1, |shape| shape.len() - axis);
        match *self {
            _ if from_end > 2 => inputs.clashes(index, axis),
            Self::MatMul { transposes } => {
                let is_last_summed = (index == 0) != transposes[index.min(1)];
                from_end == if is_last_summed { 1 } else { 2 }
            }
            Self::ScaledAttention { .. } if from_end == 2 && [0, 3].contains(&index) => {
                let with_rows = Vec::from_iter(inputs.0.iter().step_by(3).copied());
                Facts(&with_rows).clashes(index / 3, axis)
            }
            Self::Attention | Self::ScaledAttention { .. } => true,
        }
    }

    fn cost(&self, inputs: &[NdArray], result: &[usize]) -> Cost {
        let right = inputs.get(1).and_then(|b| b.shape().last_chunk());
        let [rows, cols] = right.map_or([0.0; 2], |sizes| sizes.map(|size| size as f64));
        match *self {
            Self::MatMul { transposes } => {
                let depth = if transposes[1] { cols } else { rows };
                Cost { products: bulk(result) * depth, ..Cost::weighted(bulk(result)) }
            }
            Self::Attention => {
                let scores = bulk(&result[..result.len() - 1]) * rows;
                Cost { products: scores * cols, ..Cost::weighted(scores.max(bulk(result))) }
            }
            Self::ScaledAttention { transposes_keys, .. } => {
                let [depth, keys] = if transposes_keys { [cols, rows] } else { [rows, cols] };
                let (queries, outputs) = result.split_at(result.len() - 1);
                let scores = bulk(queries) * keys;
                let products = scores * (depth + bulk(outputs));
                Cost { products, scratch: scores, ..Cost::weighted(scores.max(bulk(result))) }
            }
        }
    }

    fn eval(&self, inputs: &[NdArray]) -> Result<NdArray> {
        match *self {
            Self::MatMul { transposes } => {
                let [a, b] = take(inputs)?;
                matrices(a, transposes[0])?.matmul(&matrices(b, transposes[1])?)
            }
            Self::Attention => match inputs {
                [queries, keys, values, mask @ ..] => {
                    nn::attention(queries, keys, values, mask.first(), None)
                }
                _ => Err(miscounted(inputs)),
            },
            Self::ScaledAttention { scale, transposes_keys } => {
                let [queries, keys, values, bias @ ..] = inputs else {
                    return Err(miscounted(inputs));
                };
                let (keys, bias) = (matrices(keys, !transposes_keys)?, bias.first());
                match attention_with_bias([queries, &keys, values], bias, scale) {
                    // A bias may be larger than the scores, which then are the ones to broadcast.
                    Err(error) if error.kind() == ErrorKind::Shape => {
                        let scores = queries.matmul(&matrices(&keys, true)?)?.try_mul(scale)?;
                        let scores = bias.iter().try_fold(scores, |it, bias| it.try_add(*bias))?;
                        nn::softmax(&scores, -1)?.matmul(values)
                    }
                    result => result,
                }
            }
        }
    }
}

fn matrices(x: &NdArray, is_transposed: bool) -> Result<NdArray> {
    Product::check_matrices(x)?;
    if is_transposed { x.swap_axes(-1, -2) } else { Ok(x.clone()) }
}

impl Product {
    pub(crate) fn check_matrices(x: &NdArray) -> Result<()> {
        if x.rank() < 2 {
            bail!(Shape, "the shape {:?} is no matrix", x.shape());
        }
        Ok(())
    }
}
