//! Bands of diagonals, which TensorFlow packs as rows of equal length, from the highest down.

use nd_core::{Result, bail};
use nd_ir::ops::{Routine, integers, one_integer};
use nd_ops::NdArray;

use super::settings::Settings;

#[derive(Clone, Copy)]
struct Band {
    low: isize,
    high: isize,
    /// Whether a short diagonal above the main one is padded at its start, and one below.
    pads_start: [bool; 2],
}

/// Reads the band from an op's input, which the first version of each op lacks.
fn bands(
    settings: Settings<'_>,
) -> Result<impl Fn(Option<&NdArray>) -> Result<Band> + Copy + use<>> {
    let usual = if settings.0.kind().ends_with("V3") { "RIGHT_LEFT" } else { "LEFT_LEFT" };
    let align = settings.text("align", Some(usual.into()))?;
    let pads_start = [align.starts_with("RIGHT"), align.ends_with("RIGHT")];
    Ok(move |k: Option<&NdArray>| {
        let k = k.map_or(Ok(vec![0]), integers)?;
        let is_sane = k.is_sorted() && k.iter().all(|it| it.unsigned_abs() < 1 << 31);
        match k[..] {
            [low @ high] | [low, high] if is_sane => Ok(Band { low, high, pads_start }),
            _ => bail!(Value, "{k:?} is no range of diagonals"),
        }
    })
}

fn length(rows: usize, columns: usize, low: isize, high: isize) -> usize {
    (rows as isize + high.min(0)).min(columns as isize - low.max(0)).max(0) as usize
}

impl Band {
    /// The last axes of its packed form, for a matrix of this shape.
    fn packed(self, [rows, columns]: [usize; 2]) -> Vec<usize> {
        let count = (self.low < self.high).then_some(self.high.abs_diff(self.low) + 1);
        count.into_iter().chain([length(rows, columns, self.low, self.high)]).collect()
    }

    /// For each of its elements, the place in the packed form and the place in the matrix.
    fn places(self, [rows, columns]: [usize; 2]) -> impl Iterator<Item = (usize, usize)> {
        let longest = length(rows, columns, self.low, self.high);
        (self.low..=self.high).flat_map(move |k| {
            let own = length(rows, columns, k, k);
            let padding = if self.pads_start[usize::from(k < 0)] { longest - own } else { 0 };
            let packed = self.high.abs_diff(k) * longest + padding;
            let start = k.min(0).unsigned_abs() * columns + k.max(0) as usize;
            (0..own).map(move |at| (packed + at, start + at * (columns + 1)))
        })
    }

    fn set(self, x: &NdArray, packed: &NdArray) -> Result<NdArray> {
        let (batch, matrix) = matrices(x)?;
        if packed.shape() != [batch, &self.packed(matrix)].concat() {
            bail!(Shape, "diagonals of {:?} do not fit {:?}", packed.shape(), x.shape());
        }
        moved(x, packed, batch, self.places(matrix).map(|(from, to)| (to, from)))
    }
}

fn matrices(x: &NdArray) -> Result<(&[usize], [usize; 2])> {
    match x.shape().split_last_chunk() {
        Some((batch, &matrix)) => Ok((batch, matrix)),
        None => bail!(Shape, "{:?} is no matrix", x.shape()),
    }
}

/// `target` with elements of `source`. The pairs are places in each, after the axes of the `batch`.
fn moved(
    target: &NdArray,
    source: &NdArray,
    batch: &[usize],
    pairs: impl Iterator<Item = (usize, usize)>,
) -> Result<NdArray> {
    let each = |x: &NdArray| x.shape()[batch.len()..].iter().product::<usize>();
    let mut picks = Vec::from_iter(0..each(target) as i64);
    pairs.for_each(|(to, from)| picks[to] = (each(target) + from) as i64);
    let [a, b] = [target, source].map(|x| x.reshape([batch, &[each(x)]].concat()));
    NdArray::concat([a?, b?], -1)?.take(&NdArray::from(picks), -1)?.reshape(target.shape())
}

fn filled(like: &NdArray, value: Option<&NdArray>, shape: Vec<usize>) -> Result<NdArray> {
    value
        .map_or_else(|| NdArray::zeros([0; 0], like.dtype()), |it| Ok(it.clone()))?
        .broadcast_to(shape)
}

/// Matrix, and perhaps the band and the value that pads.
pub(super) fn get(settings: Settings<'_>) -> Result<Routine> {
    let band = bands(settings)?;
    Ok(Routine::of_all("_,.. -> _", move |inputs| {
        let (x, band) = (&inputs[0], band(inputs.get(1))?);
        let (batch, matrix @ [rows, columns]) = matrices(x)?;
        let is_inside = |k: isize| k == 0 || -(rows as isize) < k && k < columns as isize;
        if !is_inside(band.low) || !is_inside(band.high) {
            bail!(Index, "{rows} by {columns} has no diagonals {} to {}", band.low, band.high);
        }
        let padding = filled(x, inputs.get(2), [batch, &band.packed(matrix)].concat())?;
        moved(&padding, x, batch, band.places(matrix))
    }))
}

/// Matrix, diagonals, and perhaps the band.
pub(super) fn set(settings: Settings<'_>) -> Result<Routine> {
    let band = bands(settings)?;
    Ok(Routine::of_all("+,_,.. -> +", move |all| band(all.get(2))?.set(&all[0], &all[1])))
}

/// Diagonals, and perhaps the band, the rows and the columns with -1 for the least, and the other value.
pub(super) fn make(settings: Settings<'_>) -> Result<Routine> {
    let band = bands(settings)?;
    let shape = move |inputs: &[NdArray]| {
        let (packed, band) = (inputs[0].shape(), band(inputs.get(1))?);
        let Some(axes) = packed.len().checked_sub(1 + usize::from(band.low < band.high)) else {
            bail!(Shape, "{packed:?} is no band of diagonals");
        };
        let longest = packed[packed.len() - 1] as isize;
        let least = [longest - band.high.min(0), longest + band.low.max(0)];
        let given = |index| inputs.get(index).map_or(Ok(-1), one_integer);
        let matrix = match [given(2)?, given(3)?] {
            [..0, ..0] => [least[0].max(least[1]); 2],
            given => [0, 1].map(|axis| if given[axis] < 0 { least[axis] } else { given[axis] }),
        };
        Ok([&packed[..axes], &matrix.map(|size| size as usize)].concat())
    };
    let routine = Routine::of_all("_,.. -> _", move |all| {
        band(all.get(1))?.set(&filled(&all[0], all.get(4), shape(all)?)?, &all[0])
    });
    Ok(routine.holding(shape))
}
