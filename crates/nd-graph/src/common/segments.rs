//! The ops that put slices where indices say.
//!
//! If the greatest index decides the size of the result, other ops work that size out first. So the
//! budget sees it before it is allocated.

use nd_core::{DType, NewAxis, Result, SliceItem, bail, s};
use nd_ir::Value;
use nd_ir::ops::{Binary, Reduction, Routine, sizes};
use nd_ops::NdArray;
use nd_ops::base::{self, Segment};

use super::Emitter;

/// One more than the greatest of these indices, and at least 0.
pub(crate) fn needed_size(ir: &Emitter<'_>, indices: &[Value]) -> Result<Value> {
    let mut parts = vec![ir.integers(&[-1])];
    for &own in indices {
        parts.push(ir.reshape(ir.cast(own, Some(DType::I64))?, &[-1])?);
    }
    ir.with_number(Binary::Add, ir.reduce(Reduction::Max, ir.concat(&parts, 0)?, &[0], true)?, 1.0)
}

/// Numbers from the size up are left out. No weights are ones.
pub(crate) fn bincount([numbers, size, weights]: &[NdArray; 3]) -> Result<NdArray> {
    let (size, ones) = (sizes(size)?[0], NdArray::ones(numbers.shape(), weights.dtype())?);
    let weights = if weights.is_empty() { &ones } else { weights };
    let bins = numbers.cast(DType::I64)?.minimum(size)?;
    base::segment_reduce(weights, Segment::Sum, &bins, Some(size + 1))?.slice(s![..size])
}

/// The first half of the inputs are indices, and the second the slices for them.
pub(crate) fn stitch(ir: &Emitter<'_>, inputs: &[Value]) -> Result<Value> {
    let (indices, slices) = inputs.split_at(inputs.len() / 2);
    if indices.len() != slices.len() {
        bail!(Format, "its inputs are not pairs");
    }
    let mut inputs = vec![needed_size(ir, indices)?];
    inputs.extend(indices.iter().zip(slices).flat_map(|(&indices, &slices)| [indices, slices]));
    let routine = Routine::of_all("=n,+,+~,.. -> n~:2", |inputs| {
        base::dynamic_stitch(&Vec::from_iter(inputs[1..].chunks(2).map(|it| (&it[0], &it[1]))))
    });
    ir.add(routine, &inputs)
}

/// An empty segment is 0, or for a product 1.
pub(crate) fn sorted(ir: &Emitter<'_>, how: Segment, [x, ids]: [Value; 2]) -> Result<Value> {
    let count = needed_size(ir, &[ids])?;
    let routine = Routine::new("m~,m,=n -> n~", move |[x, ids, count]| {
        let count = Some(sizes(count)?[0]);
        let reduced = |x, how| base::segment_reduce(x, how, ids, count);
        let mut axes = vec![NewAxis; x.rank()];
        axes[0] = SliceItem::from(..);
        let ones = NdArray::ones(ids.len(), DType::I64)?;
        let members = reduced(&ones, Segment::Sum)?.slice(&axes)?;
        match how {
            Segment::Min | Segment::Max => members.greater(0)?.select(reduced(x, how)?, 0),
            Segment::Mean if x.dtype().is_integer() => {
                let sums = reduced(x, Segment::Sum)?;
                sums.try_div(members.maximum(1)?.cast(sums.dtype())?)
            }
            _ => reduced(x, how),
        }
    });
    ir.add(routine, &[x, ids, count])
}

/// x, ids, count. A slice with a negative id is left out.
pub(crate) fn unsorted(how: Segment) -> Routine {
    Routine::new("+~,+,=n -> n~", move |[x, ids, count]| {
        let (count, ids) = (sizes(count)?[0], ids.cast(DType::I64)?);
        if ids.greater_equal(count)?.any(..)?.item()? {
            bail!(Index, "the id {} is not below {count}", ids.max(..)?);
        }
        let ids = ids.less(0)?.select(count, &ids)?;
        base::segment_reduce(x, how, &ids, Some(count + 1))?.slice(s![..count])
    })
}

/// x, and the number of each slice's part.
pub(crate) fn partition(count: usize) -> Result<Routine> {
    // Each part is a value of the graph.
    const MOST_PARTS: usize = 4096;
    if !(1..=MOST_PARTS).contains(&count) {
        bail!(Limit, "it has {count} parts, and may have from 1 to {MOST_PARTS}");
    }
    let signature = format!("+~,+ -> {}", vec!["?~"; count].join(","));
    Ok(Routine::new(&signature, move |[x, parts]| base::dynamic_partition(x, parts, count)))
}
