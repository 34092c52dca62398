//! The shape of an op's result, without computing it.

use nd_core::DType;
use nd_ops::NdArray;
use nd_ops::cnn::Channels;

use super::arrange::{axes, axis_of, distinct, one_axis, pairs, sizes};
use super::op::{Binary, Op, Slide};
use super::windows::transposed_shape;

/// From the shapes of the `inputs`, and the `value` of those that are known. A size that cannot be
/// told is `open`. An op that makes a view is taken to keep its input's shape.
pub(super) fn result_shape<'a>(
    op: &Op,
    inputs: &[&[usize]],
    value: impl Fn(usize) -> Option<&'a NdArray>,
    open: usize,
) -> Option<Vec<usize>> {
    let shape = |index: usize| inputs.get(index).copied();
    let mut x = shape(0)?.to_vec();
    let rank = x.len();
    let axis_in = |index: usize| axis_of(one_axis(value(index)?).ok()?, rank).ok();
    match op {
        Op::Shape => x = vec![rank],
        Op::Binary(Binary::EqualOrFalse | Binary::NotEqualOrTrue) => {
            x = broadcast(&x, shape(1)?, open).unwrap_or_default()
        }
        Op::Binary(_) => x = broadcast(&x, shape(1)?, open)?,
        Op::Select { by_rows: true } if rank == 1 && shape(1)?.len() > 1 => {
            x = broadcast(shape(1)?, shape(2)?, open)?
        }
        Op::Select { .. } => x = broadcast(&broadcast(&x, shape(1)?, open)?, shape(2)?, open)?,
        Op::Reduce { keeps_axes, .. } => {
            for axis in distinct(&axes(value(1)?).ok()?, rank).ok()?.into_iter().rev() {
                x.splice(axis..=axis, keeps_axes.then_some(1));
            }
        }
        Op::ArgReduce { .. } => _ = x.remove(axis_in(1)?),
        Op::MatMul { transposes } => {
            let ((a, rows), (b, cols)) =
                (x.split_last_chunk::<2>()?, shape(1)?.split_last_chunk::<2>()?);
            let size = [rows[usize::from(transposes[0])], cols[usize::from(!transposes[1])]];
            x = [broadcast(a, b, open)?, size.into()].concat();
        }
        Op::Conv { slide, is_depthwise } => {
            let (kernel, &[inputs, outputs]) = shape(1)?.split_last_chunk()?;
            x = slid(
                &x,
                slide,
                kernel,
                Some(if *is_depthwise { inputs * outputs } else { outputs }),
            )?;
        }
        Op::ConvTransposed(slide) => {
            x = transposed_shape(&x, shape(1)?, sizes(value(2)?).ok()?, slide)
        }
        Op::Pool { kernel, slide, .. } => x = slid(&x, slide, kernel, None)?,
        Op::MaxPool { .. } => {
            let pool = op.with_window(&value)?;
            x = result_shape(&pool, inputs, no_value, open)?;
        }
        Op::MaxOfChannels(width) => *x.last_mut()? /= width,
        Op::Resize { .. } => {
            x = [&[*x.first()?], &sizes(value(1)?).ok()?[..], &[*x.last()?]].concat()
        }
        Op::SpaceToBatch | Op::BatchToSpace => {
            let blocks = sizes(value(1)?).ok()?.into_iter().zip(pairs(value(2)?).ok()?);
            for (axis, (block, (before, after))) in (1..).zip(blocks) {
                let (size, batch, edges) = (*x.get(axis)?, x[0], before + after);
                (x[0], x[axis]) = match op {
                    Op::SpaceToBatch => {
                        (batch.checked_mul(block)?, size.checked_add(edges)?.checked_div(block)?)
                    }
                    _ => (batch.checked_div(block)?, size.checked_mul(block)?.checked_sub(edges)?),
                };
            }
        }
        &Op::SpaceToDepth { block, channels } | &Op::DepthToSpace { block, channels } => {
            let depth = if channels == Channels::First { 1 } else { 3 };
            for axis in (1..4).filter(|&axis| axis != depth) {
                let (from, to) = if matches!(op, Op::SpaceToDepth { .. }) {
                    (axis, depth)
                } else {
                    (depth, axis)
                };
                x[from] = x.get(from)?.checked_div(block)?;
                x[to] = x.get(to)?.checked_mul(block)?;
            }
        }
        Op::Concat => {
            let axis = axis_in(inputs.len() - 1)?;
            for index in 1..inputs.len() - 1 {
                x[axis] = x[axis].checked_add(*shape(index)?.get(axis)?)?;
            }
        }
        Op::Stack { axis } => x.insert(axis_of(*axis, rank + 1).ok()?, inputs.len()),
        Op::Tile => {
            for (size, count) in x.iter_mut().zip(sizes(value(1)?).ok()?) {
                *size = size.checked_mul(count)?;
            }
        }
        Op::Pad(_) => {
            for (size, (before, after)) in x.iter_mut().zip(pairs(value(1)?).ok()?) {
                *size = size.checked_add(before + after)?;
            }
        }
        Op::Gather => _ = x.splice(axis_in(2)?..=axis_in(2)?, shape(1)?.iter().copied()),
        Op::Range => {
            let number = |index| {
                value(index).filter(|x| x.len() == 1)?.cast(DType::F64).ok()?.item::<f64>().ok()
            };
            let len = || Some(((number(1)? - number(0)?) / number(2)?).ceil());
            x = vec![len().filter(|len| len.is_finite()).map_or(open, |len| len as usize)];
        }
        _ => {}
    }
    Some(x)
}

fn no_value<'a>(_: usize) -> Option<&'a NdArray> {
    None
}

/// The result's shape of a product or a convolution with `weights`. A second input is added to it.
pub(crate) fn layer_shape(op: &Op, weights: &[usize], inputs: &[NdArray]) -> Option<Vec<usize>> {
    let result = result_shape(op, &[inputs[0].shape(), weights], no_value, 1)?;
    Some(inputs.get(1).and_then(|added| broadcast(&result, added.shape(), 1)).unwrap_or(result))
}

/// An open size that meets a known one must be that, or 1.
pub(super) fn broadcast(a: &[usize], b: &[usize], open: usize) -> Option<Vec<usize>> {
    let size =
        |shape: &[usize], from_end| shape.len().checked_sub(from_end).map_or(1, |axis| shape[axis]);
    let join = |from_end| match (size(a, from_end), size(b, from_end)) {
        (size, 1) | (1, size) => Some(size),
        (a, b) if a == b || b == open => Some(a),
        (a, b) => (a == open).then_some(b),
    };
    (1..=a.len().max(b.len())).rev().map(join).collect()
}

fn slid(
    x: &[usize],
    slide: &Slide,
    kernel: &[usize],
    outputs: Option<usize>,
) -> Option<Vec<usize>> {
    let count = |(axis, &size)| Some(slide.fit(axis, size, *kernel.get(axis)?)?.1);
    let space = slide.space(x)?.iter().enumerate().map(count).collect::<Option<Vec<_>>>()?;
    Some(match slide.channels {
        Channels::First => [&[x[0], outputs.unwrap_or(x[1])], &space[..]].concat(),
        _ => [&[x[0]], &space[..], &[outputs.unwrap_or(x[x.len() - 1])]].concat(),
    })
}
