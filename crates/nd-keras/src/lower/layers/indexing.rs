//! `x[..]` on a tensor of a functional model.

use nd_core::{Result, bail};
use nd_ir::ops::{Masks, Slicing};
use nd_ir::{Dim, Value};
use serde_json::Value as Json;

use crate::lower::Call;
use crate::lower::settings::parse;

pub(super) fn index(b: &Call, mut x: Value, key: &Json) -> Result<Value> {
    let items = key.as_array().map_or(std::slice::from_ref(key), |items| items);
    let is_ellipsis = |item: &Json| item["class_name"] == "__ellipsis__";
    let named = items.iter().filter(|item| !item.is_null() && !is_ellipsis(item)).count();
    let Some(mut spare) = b.rank(x).checked_sub(named) else {
        bail!(Shape, "{named} indices are too many for the shape {:?}", b.shape(x));
    };
    let mut axis = 0;
    for item in items {
        let range = item.get("config").unwrap_or(item);
        if is_ellipsis(item) {
            axis += std::mem::take(&mut spare);
        } else if item.is_null() {
            (x, axis) = (b.expand_dims(x, axis)?, axis + 1);
        } else if range.get("stop").is_some() {
            let [start, stop, step] = ["start", "stop", "step"].map(|it| parse(it, &range[it]));
            (x, axis) = (slice(b, x, axis, [start?, stop?], step?.unwrap_or(1))?, axis + 1);
        } else {
            let (index, size) = (parse("index", item)?, &b.shape(x)[axis]);
            let place = place(index, size);
            if !b.assume_at_least(&place, 0) || !b.assume_at_least(size, &place + 1) {
                bail!(Index, "the index {index} is outside an axis of {size:?}");
            }
            x = b.squeeze(b.narrow(x, axis, place, 1.into())?, &[axis])?;
        }
    }
    Ok(x)
}

fn place(index: i64, size: &Dim) -> Dim {
    if index < 0 { size + Dim::Fixed(index) } else { Dim::Fixed(index) }
}

/// Along an open axis, a run checks that the bounds lie within it.
fn slice(b: &Call, x: Value, axis: usize, bounds: [Option<i64>; 2], step: i64) -> Result<Value> {
    let size = &b.shape(x)[axis];
    match (bounds, step) {
        ([None, None], 1) => Ok(x),
        ([None, None], -1) => b.flip(x, axis as isize),
        _ if size.fixed().is_some() && axis < 32 => {
            let [begin, end] = bounds.map(|it| (1 << (axis + usize::from(it.is_none()))) - 1);
            let masks = Masks { begin, end, ellipsis: 0, new_axis: 0, shrink: 0 };
            let list = |other, own| {
                b.list(&[vec![Dim::Fixed(other); axis], vec![Dim::Fixed(own)]].concat())
            };
            let [start, stop] = bounds.map(|bound| list(0, bound.unwrap_or(0)));
            b.add(Slicing::StridedSlice(masks), &[x, start, stop, list(1, step)])
        }
        ([start, stop], 1) => {
            let (start, stop) =
                (place(start.unwrap_or(0), size), stop.map_or(size.clone(), |it| place(it, size)));
            if ![(&start, &0.into()), (&stop, &start), (size, &stop)]
                .iter()
                .all(|it| b.assume_at_least(it.0, it.1))
            {
                bail!(Unsupported, "this slice of an open axis is not supported");
            }
            b.narrow(x, axis, start.clone(), stop - start)
        }
        _ => bail!(Unsupported, "a step of {step} along an open axis is not supported"),
    }
}
