//! The ops that are known by the hash of their names, and of those the ones that rearrange an array.

use std::collections::HashMap;
use std::sync::LazyLock;

use nd_core::{MAX_RANK, NewAxis, Result, SliceItem, bail, error, s};
use nd_io::flat::dtype_of;
use nd_ir::Value;
use nd_ir::ops::{Assembly, Binary, Elementwise, Masks, Op, Routine, Slicing, View, integers};
use nd_ops::{NdArray, PadMode};

use super::{Call, Rule, Table, fixed};
use crate::samediff::codes::{BINARY, Code};
use crate::samediff::schema::Node;

/// An alias has the hash of its canonical op, so the node's own name for its op comes second.
pub(super) fn rule(node: &Node) -> Option<Rule> {
    static NAMES: LazyLock<HashMap<Code, &str>> = LazyLock::new(|| {
        let names = BINARY.iter().map(|row| row.0).chain(rows().map(|row| row.0));
        names.map(|name| (Code::custom(name), name)).collect()
    });
    let name = NAMES.get(&node.code).copied().unwrap_or(&node.op_name);
    match BINARY.iter().find(|row| row.0 == name) {
        Some(&(_, op)) => Some(fixed(Elementwise::Binary(op))),
        None => Some(Box::new(rows().find(|row| row.0 == name)?.1)),
    }
}

fn rows() -> impl Iterator<Item = &'static (&'static str, fn(&Call<'_>) -> Result<Value>)> {
    use super::{elementwise, images, indexing, layers, matrices, recurrent, statistics, windows};
    [RULES, elementwise::RULES, images::RULES, indexing::RULES, layers::RULES]
        .into_iter()
        .chain([matrices::RULES, recurrent::RULES, statistics::RULES, windows::RULES])
        .flatten()
}

const RULES: Table = &[
    ("broadcast_to", |call| call.add(View::BroadcastTo, call.inputs)),
    ("cast", cast),
    ("concat", concat),
    ("create_view", |call| call.run_on(Routine::of_all("_,.. -> _", view), call.inputs)),
    ("expand_dims", |call| with_list(call, View::ExpandDims)),
    ("flatten", flatten),
    ("gather", gather),
    ("identity", |call| call.take().map(|[x]| x)),
    ("identity_n", |call| call.giving(call.inputs.into())),
    ("meshgrid", meshgrid),
    ("pad", pad),
    ("permute", permute),
    ("rank", |call| call.len(call.shape(call.input(0)?)?, false)),
    ("reshape", reshape),
    ("reverse", |call| with_list(call, View::Reverse)),
    ("select", |call| call.add(Elementwise::Select { by_rows: true }, call.inputs)),
    ("set_shape", reshape),
    ("shape_of", |call| {
        let shape = call.add(Assembly::Shape, call.inputs)?;
        call.add(Elementwise::Narrow(call.index_dtype()), &[shape])
    }),
    ("size", |call| call.len(call.input(0)?, false)),
    ("size_at", |call| {
        let (shape, at) = (call.shape(call.input(0)?)?, call.input_or_integer(1, 0)?);
        let at = call.binary(Binary::FloorMod, at, call.len(shape, false)?)?;
        call.add(Assembly::Gather, &[shape, at, call.integers(&[0])])
    }),
    ("slice", |call| with_lists::<2>(call, Slicing::Slice, 0)),
    ("split", split),
    ("split_v", split_unevenly),
    ("squeeze", squeeze),
    ("stack", |call| {
        call.add(Assembly::Stack { axis: call.integer_or(0, 0) as isize }, call.inputs)
    }),
    ("strided_slice", strided_slice),
    ("tile", |call| with_list(call, Assembly::Tile)),
    ("transpose", permute),
    ("unstack", unstack),
];

fn with_list(call: &Call<'_>, op: impl Into<Op>) -> Result<Value> {
    call.with_list().and_then(|inputs| call.add(op, &inputs))
}

/// An op on an array and `N` lists, which are inputs or else the integer arguments from `first` on.
fn with_lists<const N: usize>(call: &Call<'_>, op: impl Into<Op>, first: usize) -> Result<Value> {
    let mut inputs = call.inputs.to_vec();
    if inputs.len() == 1 {
        let lists = call.node.integers.get(first..).unwrap_or_default();
        let lists = lists.chunks((lists.len() / N).max(1));
        inputs.extend(lists.map(|list| call.integers(list)));
    }
    call.add(op, &inputs)
}

fn cast(call: &Call<'_>) -> Result<Value> {
    let code = call.integer(0)?;
    let dtype = code.try_into().ok().and_then(dtype_of);
    let dtype = dtype.ok_or_else(|| error!(Unsupported, "the dtype {code} is not supported"))?;
    call.add(Elementwise::Cast(dtype), call.inputs)
}

fn reshape(call: &Call<'_>) -> Result<Value> {
    let &[x] = call.inputs else { return call.add(View::Reshape, call.inputs) };
    // Minus `c` or `f`. The elements are taken in row-major order after either.
    let ([-99 | -102, sizes @ ..] | sizes) = &call.node.integers[..];
    let shape = call.integers(sizes);
    call.add(View::Reshape, &[x, shape])
}

fn permute(call: &Call<'_>) -> Result<Value> {
    match call.node.integers.is_empty() {
        true => call.add(View::Permute, call.inputs),
        false => with_list(call, View::Permute),
    }
}

fn squeeze(call: &Call<'_>) -> Result<Value> {
    call.add(View::Squeeze(call.node.integers.iter().map(|&it| it as isize).collect()), call.inputs)
}

fn concat(call: &Call<'_>) -> Result<Value> {
    let mut inputs = call.inputs.to_vec();
    if !call.flag(0) {
        inputs.push(call.integers(&[call.integer(0)?]));
    }
    call.add(Assembly::Concat, &inputs)
}

fn pad(call: &Call<'_>) -> Result<Value> {
    let mode = match call.integer(0)? {
        0 => PadMode::constant(0),
        1 => PadMode::Reflect,
        2 => PadMode::Symmetric,
        other => bail!(Format, "its mode cannot be {other}"),
    };
    let mut inputs = vec![call.input(0)?, call.input(1)?];
    if let PadMode::Constant(_) = mode {
        let number = call.float(0).unwrap_or(0.0);
        inputs.push(call.input(2).or_else(|_| call.number_like(inputs[0], number))?);
    }
    call.add(Assembly::Pad(mode), &inputs)
}

fn gather(call: &Call<'_>) -> Result<Value> {
    let (x, axis) = (call.input(0)?, call.integer_or(0, 0));
    let listed = call.node.integers.get(1..).unwrap_or_default();
    let indices = call.input(1).unwrap_or_else(|_| call.integers(listed));
    let axis = call.input(2).unwrap_or_else(|_| call.integers(&[axis]));
    call.add(Assembly::Gather, &[x, indices, axis])
}

fn strided_slice(call: &Call<'_>) -> Result<Value> {
    let [begin, ellipsis, end, new_axis, shrink] = [0, 1, 2, 3, 4].map(|it| call.integer_or(it, 0));
    with_lists::<3>(
        call,
        Slicing::StridedSlice(Masks { begin, end, ellipsis, new_axis, shrink }),
        5,
    )
}

/// As [`Call::giving`], for `count` parts of the first input.
fn parts(
    call: &Call<'_>,
    count: usize,
    op: impl Fn(usize) -> Slicing,
    rest: &[Value],
) -> Result<Value> {
    // The file has a variable for each, so no count can be larger than it is.
    if count != call.node.output_count.max(1) && count > 4096 {
        bail!(Format, "it cannot have {count} parts");
    }
    let inputs = [&[call.input(0)?], rest].concat();
    call.giving((0..count).map(|index| call.add(op(index), &inputs)).collect::<Result<_>>()?)
}

fn split(call: &Call<'_>) -> Result<Value> {
    let ([_], count) = (call.take()?, call.size(0, 1)?);
    let axis = call.integers(&[call.integer_or(1, 0)]);
    parts(call, count, |index| Slicing::Split { index, count }, &[axis])
}

fn split_unevenly(call: &Call<'_>) -> Result<Value> {
    let [_, lengths] = call.take()?;
    let count = call.constant_of(lengths).map_or(call.node.output_count, |lengths| lengths.len());
    let axis = call.integers(&[call.integer_or(0, 0)]);
    parts(call, count, |index| Slicing::Split { index, count }, &[axis, lengths])
}

fn unstack(call: &Call<'_>) -> Result<Value> {
    let (axis, count) = (call.integer_or(0, 0) as isize, call.node.output_count);
    parts(call, count, |index| Slicing::Unstack { axis, index, count }, &[])
}

/// The elements of all inputs, one after another.
fn flatten(call: &Call<'_>) -> Result<Value> {
    let is_column_major = call.integer(0)? == i64::from(b'f');
    let flat = |&x: &Value| {
        call.reshape(if is_column_major { call.add(View::Permute, &[x])? } else { x }, &[-1])
    };
    call.concat(&call.inputs.iter().map(flat).collect::<Result<Vec<_>>>()?, 0)
}

/// The first two axes are swapped, unless its argument is 0.
fn meshgrid(call: &Call<'_>) -> Result<Value> {
    let count = call.inputs.len().min(MAX_RANK + 1);
    let axis =
        |at: usize| if at < 2 && count > 1 && call.integer_or(0, 1) != 0 { 1 - at } else { at };
    let sizes = (0..count).map(|at| call.len(call.inputs[axis(at)], true));
    let shape = call.concat(&sizes.collect::<Result<Vec<_>>>()?, 0)?;
    let spread = |at: usize| {
        let own = Vec::from_iter((0..count).map(|other| if other == axis(at) { -1 } else { 1 }));
        call.add(View::BroadcastTo, &[call.reshape(call.inputs[at], &own)?, shape])
    };
    call.giving((0..count).map(spread).collect::<Result<_>>()?)
}

/// Each list after the array is a kind of index, two counts, its numbers, and whether an end is included.
fn view(inputs: &[NdArray]) -> Result<NdArray> {
    let item = |list| match integers(list)?[..] {
        [0, _, _, at, _] => Ok(SliceItem::from(at)),
        [1, _, _, start, end, step, past @ (0 | 1)] if step > 0 => {
            Ok(s![start..end.saturating_add(past); step][0])
        }
        [2, ..] => Ok(SliceItem::from(..)),
        [3, ..] => Ok(NewAxis),
        ref other => bail!(Value, "{other:?} is no index"),
    };
    inputs[0].slice(&inputs[1..].iter().map(item).collect::<Result<Vec<_>>>()?)
}
