//! The ops that make an array from numbers, or put elements where indices say.

use nd_core::{DType, Result, bail};
use nd_ir::Value;
use nd_ir::ops::{Assembly, Binary, Routine, Standard, View, sizes};
use nd_ops::base::{self, Segment};
use nd_ops::{NdArray, Scatter, math};

use super::{Call, Table};
use crate::common::segments;

pub(super) const RULES: Table = &[
    ("compat_sparse_to_dense", sparse_to_dense),
    ("confusion_matrix", confusion_matrix),
    ("create", |call| call.add(View::BroadcastTo, &[call.result_number(0.0)?, call.input(0)?])),
    ("dynamic_partition", |call| call.run_on(segments::partition(call.size(0, 1)?)?, call.inputs)),
    ("dynamic_stitch", |call| segments::stitch(call, call.inputs)),
    ("embedding_lookup", |call| {
        let [table, indices] = call.take()?;
        call.add(Assembly::Gather, &[table, indices, call.index(0)])
    }),
    ("eye", eye),
    ("fill", |call| {
        let value = call.cast(call.input_or_float(1, 0)?, call.result_dtype)?;
        call.add(View::BroadcastTo, &[value, call.input(0)?])
    }),
    ("gather_nd", |call| call.add(Standard::GatherNd.routine()?, call.inputs)),
    ("invert_permutation", |call| call.run("n -> n", |[order]| base::invert_permutation(order))),
    ("lin_space", |call| {
        let inputs =
            [call.input_or_float(0, 0)?, call.input_or_float(1, 1)?, call.input_or_integer(2, 0)?];
        let routine = Routine::new("_,_,=n -> n:f64", |[start, stop, count]| {
            NdArray::linspace(start.item::<f64>()?, stop.item::<f64>()?, count.item()?, DType::F64)
        });
        call.add(routine, &inputs)
    }),
    ("listdiff", |call| call.run("n,m -> ?,?:i64", |[x, y]| math::list_diff(x, y))),
    ("min_max_datatype", extreme),
    ("onehot", one_hot),
    ("range", |call| {
        let number = |at| call.input_or_float(at, at).or_else(|_| call.input_or_integer(at, at));
        call.add(Assembly::Range, &[number(0)?, number(1)?, number(2)?])
    }),
    ("reverse_sequence", |call| {
        let (step_axis, batch_axis) = (call.integer(0)? as isize, call.integer_or(1, 0) as isize);
        call.add(Standard::ReverseSequence { step_axis, batch_axis }.routine()?, call.inputs)
    }),
    ("scatter_add", |call| scatter(call, Scatter::Add)),
    ("scatter_div", |call| scatter(call, Scatter::Div)),
    ("scatter_max", |call| scatter(call, Scatter::Max)),
    ("scatter_min", |call| scatter(call, Scatter::Min)),
    ("scatter_mul", |call| scatter(call, Scatter::Mul)),
    ("scatter_sub", |call| scatter(call, Scatter::Sub)),
    ("scatter_upd", |call| scatter(call, Scatter::Assign)),
    ("scatter_update", |call| scatter(call, Scatter::Assign)),
    ("segment_max", |call| segments::sorted(call, Segment::Max, call.take()?)),
    ("segment_mean", |call| segments::sorted(call, Segment::Mean, call.take()?)),
    ("segment_min", |call| segments::sorted(call, Segment::Min, call.take()?)),
    ("segment_prod", |call| segments::sorted(call, Segment::Prod, call.take()?)),
    ("segment_sum", |call| segments::sorted(call, Segment::Sum, call.take()?)),
    ("sequence_mask", sequence_mask),
    ("top_k", top_k),
    ("tri", |call| {
        let diagonal = call.integer_or(2, 0) as isize;
        let shape = call.integers(&[call.integer(0)?, call.integer_or(1, call.integer(0)?)]);
        let routine = Routine::new("=mn -> mn:bool", move |[shape]| {
            NdArray::tri(shape.get([0])?, shape.get([1])?, diagonal, DType::Bool)
        });
        call.add(routine, &[shape])
    }),
    ("unsorted_segment_max", |call| unsorted(call, Segment::Max)),
    ("unsorted_segment_mean", |call| unsorted(call, Segment::Mean)),
    ("unsorted_segment_min", |call| unsorted(call, Segment::Min)),
    ("unsorted_segment_prod", |call| unsorted(call, Segment::Prod)),
    ("unsorted_segment_sqrt_n", |call| unsorted(call, Segment::SqrtN)),
    ("unsorted_segment_sum", |call| unsorted(call, Segment::Sum)),
];

/// The numbers from 0 up to a `count`.
fn count_to(call: &Call<'_>, count: Value) -> Result<Value> {
    call.add(Assembly::Range, &[call.index(0), count, call.index(1)])
}

fn sparse_to_dense(call: &Call<'_>) -> Result<Value> {
    let routine = Routine::of_all("nd,=+,n,.. -> +:2", |all| {
        let other = all.get(3).map_or(Ok(0.0), NdArray::item::<f64>)?;
        base::sparse_to_dense(&all[0], &all[2], sizes(&all[1])?, other)
    });
    call.add(routine, call.inputs)
}

fn confusion_matrix(call: &Call<'_>) -> Result<Value> {
    let needed = || segments::needed_size(call, &[call.input(0)?, call.input(1)?]);
    let classes = call.integer(0).map_or_else(|_| needed(), |count| Ok(call.index(count)))?;
    let routine = Routine::of_all("=c,n,n,.. -> cc:f64", |all| {
        math::confusion_matrix(&all[1], &all[2], all[0].item()?, all.get(3))
    });
    call.add(routine, &[&[classes], call.inputs].concat())
}

/// Its arguments are perhaps an order, the rows, the columns, and the axes of a batch.
fn eye(call: &Call<'_>) -> Result<Value> {
    let ([-99 | -102, listed @ ..] | listed) = &call.node.integers[..];
    let sizes =
        Vec::from_iter(call.inputs.iter().copied().chain(listed.iter().map(|&it| call.index(it))));
    let [rows, columns] = match sizes[..] {
        [size] => [size; 2],
        [rows, columns, ..] => [rows, columns],
        [] => bail!(Format, "it has no size"),
    };
    let is_one = call.binary(
        Binary::Equal,
        call.expand_dims(count_to(call, rows)?, 1)?,
        count_to(call, columns)?,
    )?;
    let batch = call.integers(listed.get(2..).unwrap_or_default());
    call.add(View::BroadcastTo, &[is_one, call.concat(&[batch, call.shape(is_one)?], 0)?])
}

/// The greatest value of a dtype, or the least. For floats that is the least normal one above 0.
fn extreme(call: &Call<'_>) -> Result<Value> {
    let dtype = call.result_dtype.unwrap_or(DType::F32);
    let (least, greatest) = dtype.limits()?.into_inner();
    let value = match dtype {
        _ if call.is_set(1) => greatest,
        DType::F64 => f64::MIN_POSITIVE.into(),
        DType::F32 | DType::BF16 => f32::MIN_POSITIVE.into(),
        DType::F16 => 2f64.powi(-14).into(),
        _ => least,
    };
    Ok(call.constant(NdArray::full([0; 0], value, dtype)?))
}

fn one_hot(call: &Call<'_>) -> Result<Value> {
    let value = |at: usize, usual| match call.input_or_float(at + 2, at) {
        Ok(value) => call.cast(value, call.result_dtype),
        Err(_) => call.result_number(usual),
    };
    let inputs = [call.input(0)?, call.input_or_integer(1, 1)?, value(0, 1.0)?, value(1, 0.0)?];
    call.add(Standard::OneHot { axis: call.integer_or(0, -1) as isize }.routine()?, &inputs)
}

fn scatter(call: &Call<'_>, how: Scatter) -> Result<Value> {
    call.run("n+,~,~+ -> n+", move |[x, indices, updates]| {
        let mut x = x.clone();
        x.view_mut()?.scatter(how, indices, updates, 0)?;
        Ok(x)
    })
}

/// It has as many steps as it is told, or as the longest sequence if that is more.
fn sequence_mask(call: &Call<'_>) -> Result<Value> {
    let lengths = call.input(0)?;
    let mut steps = call.with_number(Binary::Sub, segments::needed_size(call, &[lengths])?, 1.0)?;
    if let Ok(told) = call.input_or_integer(1, 0) {
        steps = call.binary(Binary::Maximum, steps, told)?;
    }
    call.binary(Binary::Greater, call.expand_dims(lengths, -1)?, count_to(call, steps)?)
}

/// Its last argument is k. One before it asks for sorted results, which they always are here.
fn top_k(call: &Call<'_>) -> Result<Value> {
    let k = call.input_or_integer(1, call.node.integers.len().saturating_sub(1))?;
    call.run_on(Standard::TopK(DType::I64).routine()?, &[call.input(0)?, k])
}

fn unsorted(call: &Call<'_>, how: Segment) -> Result<Value> {
    call.add(
        segments::unsorted(how),
        &[call.input(0)?, call.input(1)?, call.input_or_integer(2, 0)?],
    )
}
