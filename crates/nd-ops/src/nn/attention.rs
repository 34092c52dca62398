//! Dot-product attention.

use nd_buffer::internal::Input;
use nd_core::{DType, Ellipsis, KeepDims, Result, Shape, bail, s};

use super::{Linear, check_spreads, float_dtype, float_op};
use crate::debug::op;
use crate::{Device, NdArray, backend};

/// Queries are taken in blocks of about so many scores, which bounds the scratch memory. A GPU wants
/// far more at once.
const BLOCK_LEN: [usize; 2] = [1 << 20, 1 << 26];
/// With fewer, a product mostly waits for the keys.
const LEAST_BLOCK_QUERIES: usize = 48;

/// `softmax(scale q k') v`: for each query, a mean of the values that favours the keys it is close to.
///
/// The arrays are `[.., queries, features]`, `[.., keys, features]` and `[.., keys, outputs]`, whose
/// leading axes broadcast, and the result is `[.., queries, outputs]`. The `scale` is
/// `1 / sqrt(features)` unless it is given.
///
/// The `mask` broadcasts to `[.., queries, keys]`, and is 0 or false where a key is hidden. A query
/// that sees no key gives zeros. Only a block of that shape is ever in memory.
///
/// ```
/// # use {nd_core::DType, nd_ops::{NdArray, array, nn}};
/// let (alike, values) = (NdArray::ones([2, 4], DType::F64)?, array![[2.0], [4.0]]);
/// let causal = NdArray::tri(2, 2, 0, DType::Bool)?;
/// assert_eq!(nn::attention(&alike, &alike, &values, Some(&causal), None)?, array![[2.0], [3.0]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// # Errors
/// If the shapes are others.
#[doc(alias = "dotProductAttention")]
pub fn attention(
    queries: &NdArray,
    keys: &NdArray,
    values: &NdArray,
    mask: Option<&NdArray>,
    scale: Option<f64>,
) -> Result<NdArray> {
    float_op("attention", [queries, keys, values], |[q, k, v]| attend(&q, &k, &v, mask, scale))
}

fn attend(
    queries: &NdArray,
    keys: &NdArray,
    values: &NdArray,
    mask: Option<&NdArray>,
    scale: Option<f64>,
) -> Result<NdArray> {
    let (batch, [count, features, key_count, outputs]) =
        match (queries.shape(), keys.shape(), values.shape()) {
            ([a @ .., count, features], [b @ .., keys, width], [c @ .., rows, outputs])
                if features == width && keys == rows =>
            {
                let batch = Shape::broadcast(&Shape::broadcast(a, b)?, c)?;
                (batch, [*count, *features, *keys, *outputs])
            }
            (q, k, v) => {
                bail!(Shape, "the queries {q:?}, keys {k:?} and values {v:?} do not match")
            }
        };
    let (device, matrices) = (queries.device(), |size: [usize; 2]| [&batch[..], &size].concat());
    if let Some(mask) = mask {
        queries.place().check_readable(&mask.0)?;
        check_spreads("mask", mask, &matrices([count, key_count]))?;
    }
    let mut out = device.zeros(matrices([count, outputs]), queries.dtype())?;
    if out.is_empty() || key_count == 0 {
        return Ok(out);
    }
    let scale = scale.unwrap_or((features.max(1) as f64).sqrt().recip());
    let queries = queries.broadcast_to(matrices([count, features]))?;
    let keys = keys.swap_axes(-1, -2)?;
    let mask = mask.map(|mask| {
        mask.to(device)?.broadcast_to(Shape::broadcast(mask.shape(), &[count, key_count])?)
    });
    let mask = mask.transpose()?;

    let scores_per_query = (out.len() / count / outputs).saturating_mul(key_count);
    let block_len = BLOCK_LEN[usize::from(device != Device::CPU)] / scores_per_query;
    let block_len = block_len.max(LEAST_BLOCK_QUERIES);
    for first in (0..count).step_by(block_len) {
        let block = s![Ellipsis, first..count.min(first + block_len), ..];
        let (mut scores, mut out) =
            (queries.slice(block)?.try_mul(scale)?.matmul(&keys)?, out.slice_mut(block)?);
        let is_hidden = mask.as_ref().map(|mask| mask.slice(block)?.equal(0)).transpose()?;
        if let Some(is_hidden) = &is_hidden {
            scores.view_mut()?.assign_where(is_hidden, f64::NEG_INFINITY)?;
        }
        backend::softmax(Input::Target, scores.0.target()?)?;
        scores.matmul_into(values, out.view_mut())?;
        if let Some(is_hidden) = &is_hidden {
            out.assign_where(&is_hidden.all(KeepDims(-1))?, 0)?;
        }
    }
    Ok(out)
}

/// [`attention`] in several heads, each on its own projections of the queries, keys and values. Their
/// results are joined and projected again. The weights are packed once for their device.
///
/// ```
/// # use {nd_core::DType, nd_ops::{NdArray, nn::MultiHeadAttention}};
/// let (inward, outward) = (NdArray::ones([3, 8], DType::F32)?, NdArray::ones([8, 5], DType::F32)?);
/// let layer = MultiHeadAttention::new(&inward, &inward, &inward, &outward, 2)?;
/// let x = NdArray::ones([1, 4, 3], DType::F32)?;
/// assert_eq!(layer.apply(&x, &x, &x, None, None)?, NdArray::full([1, 4, 5], 24, DType::F32)?);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "multiHeadDotProductAttention")]
pub struct MultiHeadAttention {
    /// For the queries, the keys and the values.
    inward: [Linear; 3],
    outward: Linear,
    heads: usize,
    dtype: DType,
}

impl MultiHeadAttention {
    /// Takes matrices of `[inputs, outputs]`. The first three have a run of columns for each head, and
    /// the last a run of rows. Inputs are cast to the weights' dtype, which results have too.
    ///
    /// # Errors
    /// If the sizes do not match, or `heads` does not divide them.
    pub fn new(
        query_weights: &NdArray,
        key_weights: &NdArray,
        value_weights: &NdArray,
        output_weights: &NdArray,
        heads: usize,
    ) -> Result<Self> {
        let new = || {
            let all = [query_weights, key_weights, value_weights, output_weights];
            let splits = |size: usize| (1..=size).contains(&heads) && size.is_multiple_of(heads);
            match all.map(NdArray::shape) {
                [&[_, q], &[_, k], &[_, v], &[o, _]]
                    if q == k && v == o && splits(q) && splits(v) => {}
                shapes => {
                    bail!(Shape, "weights of the shapes {shapes:?} do not make {heads} heads")
                }
            }
            let dtype = float_dtype(&all)?;
            let [q, k, v, outward] = all.map(|x| Linear::new(&x.cast(dtype.computed_as())?, None));
            Ok(Self { inward: [q?, k?, v?], outward: outward?, heads, dtype })
        };
        new().map_err(|error| error.within("multi_head_attention"))
    }

    /// Takes the arguments of [`attention`]. All heads share the mask, and the usual scale is that
    /// for the features of one head.
    pub fn apply(
        &self,
        queries: &NdArray,
        keys: &NdArray,
        values: &NdArray,
        mask: Option<&NdArray>,
        scale: Option<f64>,
    ) -> Result<NdArray> {
        op("multi_head_attention", &[queries, keys, values], || {
            let [q, k, v] = [(queries, 0), (keys, 1), (values, 2)].map(|(x, i)| {
                let projected = self.inward[i].apply(x)?;
                let [outer @ .., steps, width] = projected.shape() else {
                    bail!(Shape, "the shape {:?} is not [.., steps, features]", x.shape());
                };
                let by_head = [outer, &[*steps, self.heads, width / self.heads]].concat();
                projected.reshape(by_head)?.swap_axes(-2, -3)
            });
            let for_all_heads = |mask: &NdArray| match mask.rank() {
                ..=2 => Ok(mask.clone()),
                _ => mask.expand_dims(-3),
            };
            let mask = mask.map(for_all_heads).transpose()?;
            let heads = attend(&q?, &k?, &v?, mask.as_ref(), scale)?.swap_axes(-2, -3)?;
            let (outer, head) = heads.shape().split_at(heads.rank() - 2);
            let joined = heads.reshape([outer, &[head[0] * head[1]]].concat())?;
            self.outward.apply(&joined)?.cast(self.dtype)
        })
    }
}
