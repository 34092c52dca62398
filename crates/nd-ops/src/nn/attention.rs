//! Dot-product attention.

use nd_buffer::HostArray;
use nd_buffer::internal::Input;
use nd_core::{DType, KeepDims, Result, Shape, bail};

use super::{Linear, check_spreads, float_dtype, float_op};
use crate::array::along_axis::on_axis;
use crate::backend::parts::{map_parts, threads_for_parts};
use crate::debug::op;
use crate::{Device, NdArray, NdArrayMut, backend};

/// The work is cut into blocks of at most about so many scores, which stay in the cache of the core
/// that makes them. A GPU wants far more at once.
const BLOCK_LEN: [usize; 2] = [24 << 10, 1 << 26];
/// With fewer, a product mostly waits for the keys.
const LEAST_BLOCK_QUERIES: usize = 48;

/// What a mask does to the scores.
#[derive(Clone, Copy)]
enum Mask<'a> {
    Hides(&'a NdArray),
    Adds(&'a NdArray),
}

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
    let mask = mask.map(Mask::Hides);
    float_op("attention", [queries, keys, values], |[q, k, v]| attend(&q, &k, &v, mask, scale))
}

/// As [`attention`], with a `bias` that is added to the scores in the place of a mask.
pub fn attention_with_bias(
    [queries, keys, values]: [&NdArray; 3],
    bias: Option<&NdArray>,
    scale: f64,
) -> Result<NdArray> {
    let (mask, scale) = (bias.map(Mask::Adds), Some(scale));
    float_op("attention", [queries, keys, values], |[q, k, v]| attend(&q, &k, &v, mask, scale))
}

fn attend(
    queries: &NdArray,
    keys: &NdArray,
    values: &NdArray,
    mask: Option<Mask<'_>>,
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
    let (adds_mask, scores) = (matches!(mask, Some(Mask::Adds(_))), matrices([count, key_count]));
    let mask = mask.map(|(Mask::Hides(mask) | Mask::Adds(mask))| {
        queries.place().check_readable(&mask.0)?;
        check_spreads("mask", mask, &scores)?;
        mask.to(device)?.broadcast_to(&scores[..])
    });
    let (mask, shape) = (mask.transpose()?, matrices([count, outputs]));
    if shape.contains(&0) || key_count == 0 {
        return device.zeros(shape, queries.dtype());
    }
    // Heads that were cut from one matrix are joined next, which then takes no copy.
    let mut out = match queries.shape() == shape && queries.strides()[shape.len() - 1] == 1 {
        true => {
            NdArray(HostArray::for_overwrite_at(device.0, queries.0.layout(), queries.dtype())?)
        }
        false => device.for_overwrite(shape, queries.dtype())?,
    };
    let whole = Block {
        queries: queries.broadcast_to(matrices([count, features]))?,
        keys: keys.swap_axes(-1, -2)?.broadcast_to(matrices([features, key_count]))?,
        values: values.broadcast_to(matrices([key_count, outputs]))?,
        mask,
        out: out.view_mut()?,
    };
    // A score's share of the softmax takes about as long as 32 multiply-adds.
    let work = whole.score_count() as f64 * (features + outputs + 32) as f64;
    let mut blocks = Vec::new();
    whole.cut(BLOCK_LEN[usize::from(device != Device::CPU)], &mut blocks)?;
    let scale = scale.unwrap_or((features.max(1) as f64).sqrt().recip());
    map_parts(blocks, threads_for_parts(device, work), |block| block.run(scale, adds_mask))?;
    Ok(out)
}

/// Some of the queries. All arrays have the same leading axes, and the keys are transposed.
struct Block<'a> {
    queries: NdArray,
    keys: NdArray,
    values: NdArray,
    mask: Option<NdArray>,
    out: NdArrayMut<'a>,
}

impl Block<'_> {
    fn score_count(&self) -> usize {
        let last = self.out.rank() - 1;
        (self.out.len() / self.out.shape()[last]).saturating_mul(self.keys.shape()[last])
    }

    /// Halves the leading axes, and then the queries, until no block has more than `most` scores.
    fn cut(self, most: usize, blocks: &mut Vec<Self>) -> Result<()> {
        let (shape, of_queries) = (self.out.shape(), self.out.rank() - 2);
        let least = |axis| if axis == of_queries { 2 * LEAST_BLOCK_QUERIES } else { 2 };
        let axis = (0..=of_queries).find(|&axis| shape[axis] >= least(axis));
        let Some(axis) = axis.filter(|_| self.score_count() > most) else {
            blocks.push(self);
            return Ok(());
        };
        let (size, Self { queries, keys, values, mask, out }) = (shape[axis], self);
        let (head, tail) = out.into_split(size / 2, axis)?;
        for (range, out) in [(0..size / 2, head), (size / 2..size, tail)] {
            let part = |x: &NdArray| x.slice(&on_axis(axis, range.clone()));
            let shared = |x: &NdArray| if axis == of_queries { Ok(x.clone()) } else { part(x) };
            let (keys, values, mask) = (shared(&keys)?, shared(&values)?, mask.as_ref().map(part));
            let block =
                Self { queries: part(&queries)?, keys, values, mask: mask.transpose()?, out };
            block.cut(most, blocks)?;
        }
        Ok(())
    }

    fn run(self, scale: f64, adds_mask: bool) -> Result<()> {
        let Self { queries, keys, values, mask, mut out } = self;
        let mut scores = queries.try_mul(scale)?.matmul(&keys)?;
        let mut is_hidden = None;
        match mask {
            Some(bias) if adds_mask => scores.view_mut()?.add_in_place(&bias)?,
            Some(mask) => {
                let is_hidden = is_hidden.insert(mask.equal(0)?);
                scores.view_mut()?.assign_where(is_hidden, f64::NEG_INFINITY)?;
            }
            None => {}
        }
        backend::softmax(Input::Target, scores.0.target()?)?;
        scores.matmul_into(&values, out.view_mut())?;
        is_hidden.map_or(Ok(()), |is_hidden| out.assign_where(&is_hidden.all(KeepDims(-1))?, 0))
    }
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
            let heads =
                attend(&q?, &k?, &v?, mask.as_ref().map(Mask::Hides), scale)?.swap_axes(-2, -3)?;
            let (outer, head) = heads.shape().split_at(heads.rank() - 2);
            let joined = heads.reshape([outer, &[head[0] * head[1]]].concat())?;
            self.outward.apply(&joined)?.cast(self.dtype)
        })
    }
}
