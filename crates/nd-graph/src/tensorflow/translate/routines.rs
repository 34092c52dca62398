//! The ops that only need to run, other than those on images.

use nd_buffer::HostArray;
use nd_core::{DType, Ellipsis, NewAxis, Order, Result, Shape, bail, s};
use nd_ir::ops::{Routine, Standard, integers, one_integer, sizes};
use nd_ops::base::Segment;
use nd_ops::{NdArray, base, bitwise, loss, math, nn};

use super::diagonals;
use super::settings::Settings;
use super::table::{RoutineRule, on};
use crate::common::{matrices, segments};

pub(super) fn rule(kind: &str) -> Option<RoutineRule> {
    Some(match kind {
        "Atan2" => |_| Standard::Atan2.routine(),
        "Bincount" => |_| on("_,=n,_ -> n:2", segments::bincount),
        "Bitcast" => |it| bitcast(it.dtype("T", None)?, it.dtype("type", None)?),
        "BitwiseAnd" => |_| on("*,* -> *", |[a, b]| a.try_and(b)),
        "BitwiseOr" => |_| on("*,* -> *", |[a, b]| a.try_or(b)),
        "BitwiseXor" => |_| on("*,* -> *", |[a, b]| a.try_xor(b)),
        "BroadcastArgs" => |_| on("n,m -> ?", |[a, b]| broadcast_sizes(a, b)),
        "Cumprod" | "Cumsum" => cumulative,
        "DynamicPartition" => |it| segments::partition(it.size("num_partitions", None)?),
        "Einsum" => |it| Standard::Einsum(it.text("equation", None)?).routine(),
        "GatherNd" => |_| Standard::GatherNd.routine(),
        "InTopKV2" => |_| on("bc,b, -> b:bool", |[scores, at, k]| is_in_top(scores, at, k)),
        "Invert" => |_| on("+ -> +", |[x]| x.try_not()),
        "L2Loss" => |_| on("_ -> ", |[x]| loss::l2(x)),
        "LeftShift" => |_| on("*,* -> *", |[x, bits]| bitwise::shift_left(x, within(x, bits)?)),
        "LinSpace" => |_| on(",,=n -> n", |[start, stop, count]| lin_space(start, stop, count)),
        "ListDiff" => |it| on(&indexed("n,m -> ?,?:I", it)?, |[x, y]| math::list_diff(x, y)),
        "Lu" => |it| it.dtype("output_idx_type", Some(DType::I32)).map(matrices::lu),
        "MatrixDiag" | "MatrixDiagV2" | "MatrixDiagV3" => diagonals::make,
        "MatrixDiagPart" | "MatrixDiagPartV2" | "MatrixDiagPartV3" => diagonals::get,
        "MatrixInverse" => |it| it.flag("adjoint").map(matrices::inverse),
        "MatrixSetDiag" | "MatrixSetDiagV2" | "MatrixSetDiagV3" => diagonals::set,
        "MatrixSolve" => |it| Ok(matrices::solve(it.flag("adjoint")?, None)),
        "MatrixSolveLs" => |it| it.boolean("fast", Some(true)).map(matrices::least_squares),
        "MatrixTriangularSolve" => {
            |it| Ok(matrices::solve(it.flag("adjoint")?, Some(it.boolean("lower", Some(true))?)))
        }
        "Mod" | "TruncateMod" => |_| Standard::Remainder.routine(),
        "NthElement" => |it| nth_element(it.flag("reverse")?),
        "OneHot" => |it| Standard::OneHot { axis: it.int("axis", Some(-1))? as isize }.routine(),
        "PopulationCount" => |_| on("+ -> +:u8", |[x]| bitwise::count_ones(x)),
        "ReverseSequence" => reverse_sequence,
        "RightShift" => |_| on("*,* -> *", |[x, bits]| bitwise::shift_right(x, within(x, bits)?)),
        "Roll" => |_| on("+,~,~ -> +", |[x, shifts, axes]| roll(x, shifts, axes)),
        "ScatterNd" => |_| Standard::ScatterNd.routine(),
        "SparseSoftmaxCrossEntropyWithLogits" => |_| on("bc,b -> b,bc", sparse_cross_entropy),
        "TopKV2" => |it| Standard::TopK(it.dtype("index_type", Some(DType::I32))?).routine(),
        "Unique" => |it| on(&indexed("n -> ?,n:I", it)?, |[x]| Ok(unique(x)?[..2].to_vec())),
        "UniqueWithCounts" => |it| on(&indexed("n -> ?,n:I,?:I", it)?, |[x]| unique(x)),
        "UnsortedSegmentMax" => |_| Ok(segments::unsorted(Segment::Max)),
        "UnsortedSegmentMin" => |_| Ok(segments::unsorted(Segment::Min)),
        "UnsortedSegmentProd" => |_| Ok(segments::unsorted(Segment::Prod)),
        "UnsortedSegmentSum" => |_| Ok(segments::unsorted(Segment::Sum)),
        "Where" => |_| Standard::NonZero.routine(),
        _ => return None,
    })
}

/// With the dtype of indices in the place of `I`.
fn indexed(signature: &str, settings: Settings<'_>) -> Result<String> {
    Ok(signature.replace('I', &settings.dtype("out_idx", Some(DType::I32))?.to_string()))
}

/// The bytes of a wider element lie along a last axis.
fn bitcast(from: DType, to: DType) -> Result<Routine> {
    if [from, to].contains(&DType::Utf8) {
        bail!(DType, "text has no bits to cast");
    }
    let axis = |count: usize| if count > 1 { count.to_string() } else { String::new() };
    let (joined, parted) = (from.size().max(to.size()) / from.size(), from.size() / to.size());
    on(&format!("+{} -> +{}:{to}", axis(joined), axis(parted)), move |[x]| {
        let mut shape = x.shape()[..x.rank() - usize::from(joined > 1)].to_vec();
        shape.extend((parted > 1).then_some(parted));
        let bits = x.to_buffer(Order::C)?.reinterpret(to)?;
        Ok(NdArray::from(HostArray::from_buffer(bits, shape, Order::C)?))
    })
}

fn broadcast_sizes(a: &NdArray, b: &NdArray) -> Result<NdArray> {
    let shape = Shape::broadcast(&sizes(a)?, &sizes(b)?)?;
    Ok(Vec::from_iter(shape.iter().map(|&size| size as i64)).into())
}

fn cumulative(settings: Settings<'_>) -> Result<Routine> {
    let (is_exclusive, is_reversed) = (settings.flag("exclusive")?, settings.flag("reverse")?);
    let is_product = settings.0.kind() == "Cumprod";
    Standard::Cumulative { is_product, is_exclusive, is_reversed }.routine()
}

/// Equal scores share a place. A row that is not finite, or a class that is not there, gives false.
fn is_in_top(scores: &NdArray, classes: &NdArray, k: &NdArray) -> Result<NdArray> {
    let all = NdArray::arange(0, scores.shape()[1], 1, DType::I64)?;
    let is_own = classes.slice(s![.., NewAxis])?.equal(all)?;
    let own = is_own.select(scores, 0)?.sum(1)?.slice(s![.., NewAxis])?;
    let is_sure = scores.is_finite()?.all(1)?.try_and(is_own.any(1)?)?;
    scores.greater(own)?.sum(1)?.less(one_integer(k)?)?.try_and(is_sure)
}

/// TensorFlow shifts by at least 0, and by less than the width.
fn within(x: &NdArray, bits: &NdArray) -> Result<NdArray> {
    bits.maximum(0)?.minimum((8 * x.dtype().size()).saturating_sub(1))
}

fn lin_space(start: &NdArray, stop: &NdArray, count: &NdArray) -> Result<NdArray> {
    NdArray::linspace(start.item::<f64>()?, stop.item::<f64>()?, sizes(count)?[0], DType::F64)
}

fn nth_element(is_reversed: bool) -> Result<Routine> {
    on("+m,=n -> +", move |[x, n]| {
        let sorted = if is_reversed { x.sort_descending(-1) } else { x.sort(-1) };
        sorted?.slice(s![Ellipsis, sizes(n)?[0]])
    })
}

fn reverse_sequence(settings: Settings<'_>) -> Result<Routine> {
    let step_axis = settings.int("seq_dim", None)? as isize;
    let batch_axis = settings.int("batch_dim", Some(0))? as isize;
    Standard::ReverseSequence { step_axis, batch_axis }.routine()
}

/// The shifts along one axis add up.
fn roll(x: &NdArray, shifts: &NdArray, axes: &NdArray) -> Result<NdArray> {
    let mut totals = vec![0; x.rank()];
    for (shift, axis) in integers(shifts)?.into_iter().zip(integers(axes)?) {
        let axis = nd_core::internal::resolve_axis(axis, x.rank())?;
        totals[axis] += shift % x.shape()[axis].max(1) as isize;
    }
    let mut moves = totals.into_iter().enumerate().filter(|(_, shift)| *shift != 0);
    moves.try_fold(x.clone(), |x, (axis, shift)| x.roll(shift, axis))
}

/// The loss of each row, and its gradient.
fn sparse_cross_entropy([logits, labels]: &[NdArray; 2]) -> Result<(NdArray, NdArray)> {
    let (rows, classes) = (NdArray::arange(0, labels.len(), 1, DType::I64)?, logits.shape()[1]);
    let at = NdArray::stack([rows, labels.cast(DType::I64)?], 1)?;
    let losses = base::gather_nd(&nn::log_softmax(logits, 1)?, &at)?.try_neg()?;
    let wanted = base::one_hot(labels, classes, logits.dtype())?;
    Ok((losses, nn::softmax(logits, 1)?.try_sub(wanted)?))
}

/// The values in the order in which they first occur, each element's place among them, and their counts.
fn unique(x: &NdArray) -> Result<Vec<NdArray>> {
    let mut found = math::unique_all(x)?;
    if x.dtype().is_float() {
        // No NaN equals another.
        let own = NdArray::arange(x.len(), 2 * x.len(), 1, DType::I64)?;
        found = math::unique_all(&x.is_nan()?.select(own, &found.inverse)?)?;
    }
    let order = found.indices.argsort(0)?;
    let places = base::invert_permutation(&order)?.take(&found.inverse, 0)?;
    Ok(vec![x.take(&found.indices.sort(0)?, 0)?, places, found.counts.take(&order, 0)?])
}
