//! `Attention`, `AdditiveAttention` and `MultiHeadAttention`.

use nd_core::{DType, Result, UnaryOp, bail};
use nd_ir::ops::{Axial, Binary, Product, Reduction};
use nd_ir::{Dim, Value};
use nd_ops::NdArray;

use crate::lower::activation::HIDDEN;
use crate::lower::tensor::dims;
use crate::lower::{Call, Tensor};

/// Which keys each query may see, of the masks that there are. It is causal if `is_causal`.
fn visible(
    b: &Call,
    scores: Value,
    masks: &[Option<Value>],
    is_causal: bool,
) -> Result<Option<Value>> {
    let (shape, mut masks) =
        (b.shape_of(scores, 2..)?, Vec::from_iter(masks.iter().flatten().copied()));
    if is_causal {
        let one = b.constant(NdArray::full([], 1, DType::I32)?);
        let count = |size: &Dim| {
            b.add(
                Axial::CumulativeSum { axis: 0 },
                &[b.broadcast_to(one, std::slice::from_ref(size))?],
            )
        };
        let [rows, columns] = [2, 1].map(|from_end| count(&shape[shape.len() - from_end]));
        masks.push(b.binary(Binary::GreaterEqual, b.expand_dims(rows?, 1)?, columns?)?);
    }
    let mut masks = masks.into_iter().map(|mask| b.meeting(mask, &shape));
    masks
        .next()
        .map(|first| masks.try_fold(first?, |all, it| b.binary(Binary::And, all, it?)))
        .transpose()
}

/// The weighted sums of the values, and the weights. A query that sees no key weighs all alike,
/// unless `blanks`.
fn attend(
    b: &Call,
    scores: Value,
    values: Value,
    mask: Option<Value>,
    blanks: bool,
) -> Result<[Value; 2]> {
    let Some(mask) = mask else {
        let weights = b.softmax(scores, -1)?;
        return Ok([b.matmul(weights, values)?, weights]);
    };
    let bias = b.select(mask, b.number(0.0, scores)?, b.number(HIDDEN, scores)?)?;
    let results = attend(b, b.binary(Binary::Add, scores, bias)?, values, None, false)?;
    if !blanks {
        return Ok(results);
    }
    let sees_any = b.floats(b.any(mask, true)?)?;
    let [sums, weights] = results.map(|it| b.binary(Binary::Mul, it, sees_any));
    Ok([sums?, weights?])
}

fn products(b: &Call, queries: Value, keys: Value) -> Result<Value> {
    if !b.assume_equal(&b.width(queries)?, b.width(keys)?) {
        bail!(Shape, "queries of {:?} do not fit keys of {:?}", b.shape(queries), b.shape(keys));
    }
    b.add(Product::MatMul { transposes: [false, true] }, &[queries, keys])
}

/// The layers that have no projections.
pub(in crate::lower) fn single(b: &Call) -> Result<Vec<Tensor>> {
    let (query, value, key) = match b.inputs()?[..] {
        [query, value] => (query, value, value),
        [query, value, key] => (query, value, key),
        _ => bail!(Format, "it takes two or three inputs"),
    };
    let (q, k, v) = (b.floats(query.value)?, b.floats(key.value)?, b.floats(value.value)?);
    let (rank, is_additive) = (b.shape_of(q, 2..)?.len(), b.layer.kind == "AdditiveAttention");
    let shape = if is_additive { vec![b.width(q)?] } else { Vec::new() };
    let scale = b.flag("use_scale", is_additive)?.then(|| b.weight(&shape)).transpose()?;
    let scaled = |x| scale.map_or(Ok(x), |scale| b.binary(Binary::Mul, x, scale));
    let pairs = || b.binary(Binary::Add, b.expand_dims(q, rank - 1)?, b.expand_dims(k, rank - 2)?);
    let summed = |x| b.reduce(Reduction::Sum, x, &[rank], false);
    let scores = match b.get::<String>("score_mode")?.as_deref() {
        _ if is_additive => summed(scaled(b.unary(UnaryOp::Tanh, pairs()?)?)?)?,
        None | Some("dot") => scaled(products(b, q, k)?)?,
        Some("concat") => {
            let sums = summed(b.unary(UnaryOp::Tanh, scaled(pairs()?)?)?)?;
            b.binary(Binary::Mul, sums, b.weight(&[])?)?
        }
        Some(other) => bail!(Unsupported, "its score mode {other:?} is not supported"),
    };
    let keys =
        value.mask.map(|mask| b.expand_dims(mask, b.rank(mask).saturating_sub(1))).transpose()?;
    let mask =
        visible(b, scores, &[keys], b.flag("use_causal_mask", false)? | b.flag("causal", false)?)?;
    let [sums, weights] = attend(b, scores, v, mask, b.release.is_since(3, 16))?;
    let weights = b.flag("return_attention_scores", false)?.then_some(weights.into());
    Ok([Tensor { value: b.zeroed(query.mask, sums)?, ..query }]
        .into_iter()
        .chain(weights)
        .collect())
}

pub(in crate::lower) fn multi_head(b: &Call) -> Result<Vec<Tensor>> {
    let tensor = |position, name, mask| -> Result<_> {
        let (x, mask) = (b.tensors(b.argument(position, &[name]))?.pop(), b.mask(b.json(mask))?);
        x.map(|x| Ok(Tensor { value: b.floats(x.value)?, mask: mask.or(x.mask) })).transpose()
    };
    let (Some(query), Some(value)) =
        (tensor(0, "query", "query_mask")?, tensor(1, "value", "value_mask")?)
    else {
        bail!(Format, "it takes a query and a value");
    };
    let key = tensor(2, "key", "key_mask")?.unwrap_or(value.value.into());
    if b.release.is_since(3, 8) {
        [query, value, key].iter().for_each(|x| b.unmask(x.value));
    }
    let (shape, wants_weights) =
        (b.shape_of(query.value, 3..)?, b.flag("return_attention_scores", false)?);
    let (rank, is_causal) = (shape.len(), b.flag("use_causal_mask", false)?);
    let axes = b.json("attention_axes").map(|axes| b.axes_of(axes, rank)).transpose()?;
    // Before Keras 2.10 it heeded only the mask that it was given.
    let own = |x: Tensor, axis| {
        x.mask.filter(|_| b.release.is_since(2, 10)).map(|it| b.expand_dims(it, axis)).transpose()
    };
    let masks = [own(query, 2)?, own(value, 1)?, own(key, 1)?, b.mask(b.json("attention_mask"))?];
    let is_plain = !wants_weights && !is_causal && masks == [None; 4];
    if axes.is_some_and(|axes| !axes.into_iter().eq(1..rank - 1)) || rank > 3 && !is_plain {
        bail!(Unsupported, "this form of attention over the axes of {shape:?} is not supported");
    }

    let (heads, key_size) = (b.count("num_heads")?, b.count("key_dim")?);
    let value_size = if b.json("value_dim").is_some() { b.count("value_dim")? } else { key_size };
    // Gives `[batch, heads, steps, size]`.
    let project = |x: Value, size: usize| {
        let own = b.shape_of(x, rank..=rank)?;
        let (batch, steps) = (own[0].clone(), own[1..rank - 1].iter().product());
        let sums = affine(b, x, &own[rank - 1..], &dims(&[heads, size]))?;
        b.move_axis(b.reshape(sums, &[batch, steps, heads.into(), size.into()])?, 1, 2)
    };
    let (q, k) = (project(query.value, key_size)?, project(key.value, key_size)?);
    let v = project(value.value, value_size)?;
    let scores =
        b.with_number(Binary::Mul, products(b, q, k)?, (key_size as f64).sqrt().recip())?;
    let of_heads = |mask: Option<Value>| {
        mask.map(|it| if b.rank(it) == 3 { b.expand_dims(it, 1) } else { Ok(it) }).transpose()
    };
    let mask = visible(
        b,
        scores,
        &masks.into_iter().map(of_heads).collect::<Result<Vec<_>>>()?,
        is_causal,
    )?;
    // Keras takes its `Softmax` layer, which blanks, only where it cannot take a fused kernel.
    let blanks = b.release.is_since(3, 10) && (wants_weights || b.real("dropout", 0.0)? > 0.0);
    let [sums, weights] = attend(b, scores, v, mask, blanks)?;

    let outputs = match b.get::<u32>("output_shape") {
        Ok(size) => vec![size.map_or(shape[rank - 1].clone(), |it| (it as usize).into())],
        Err(_) => dims(&b.need::<Vec<usize>>("output_shape")?),
    };
    let joined = [&shape[..rank - 1], &[Dim::from(heads) * value_size]].concat();
    let joined = b.reshape(b.move_axis(sums, 1, 2)?, &joined)?;
    let y = affine(b, joined, &dims(&[heads, value_size]), &outputs)?;
    let y = Tensor { value: b.reshape(y, &[&shape[..rank - 1], &outputs].concat())?, ..query };
    Ok([y].into_iter().chain(wants_weights.then_some(weights.into())).collect())
}

/// A dense layer whose weights are stored with several axes for its inputs or its outputs.
fn affine(b: &Call, x: Value, inputs: &[Dim], outputs: &[Dim]) -> Result<Value> {
    let matrix: [Dim; 2] = [inputs, outputs].map(|sizes| sizes.iter().product());
    let sums = b.matmul(x, b.reshape(b.weight(&[inputs, outputs].concat())?, &matrix)?)?;
    let bias = b.weight_if("use_bias", outputs)?.map(|bias| b.reshape(bias, &matrix[1..]));
    b.add_bias(sums, bias.transpose()?, -1)
}
