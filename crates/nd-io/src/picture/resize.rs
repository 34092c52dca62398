//! Bilinear resizing that rounds at each step as OpenCV's does, because DL4J resizes with that.

use nd_core::Element;

/// A sample of 8 or 16 bits. The two are mixed in different arithmetic.
pub(super) trait Sample: Element + Into<u32> {
    /// A weight, and also a weighted sum within a row.
    type Weight: Copy + Default;

    fn from_low_bits(value: u32) -> Self;
    fn weight(share: f32) -> Self::Weight;
    fn mix_across(pair: [Self; 2], weights: [Self::Weight; 2]) -> Self::Weight;
    fn mix_down(sums: [Self::Weight; 2], weights: [Self::Weight; 2], is_halving: bool) -> Self;
}

/// Weights have 11 binary places. A sum loses 4 of them before it is weighted again.
impl Sample for u8 {
    type Weight = i16;

    fn from_low_bits(value: u32) -> Self {
        value as u8
    }

    fn weight(share: f32) -> i16 {
        (share * 2048.0).round_ties_even() as i16
    }

    fn mix_across(pair: [u8; 2], weights: [i16; 2]) -> i16 {
        let term = |i: usize| i32::from(pair[i]) * i32::from(weights[i]);
        ((term(0) + term(1)) >> 4) as i16
    }

    fn mix_down(sums: [i16; 2], weights: [i16; 2], _: bool) -> u8 {
        let term = |i: usize| ((i32::from(sums[i]) * i32::from(weights[i])) >> 16) as i16;
        ((term(0) + term(1) + 2) >> 2) as u8
    }
}

impl Sample for u16 {
    type Weight = f32;

    fn from_low_bits(value: u32) -> Self {
        value as u16
    }

    fn weight(share: f32) -> f32 {
        share
    }

    fn mix_across(pair: [u16; 2], weights: [f32; 2]) -> f32 {
        f32::from(pair[0]) * weights[0] + f32::from(pair[1]) * weights[1]
    }

    fn mix_down(sums: [f32; 2], weights: [f32; 2], is_halving: bool) -> u16 {
        let mixed = sums[0] * weights[0] + sums[1] * weights[1];
        // An exact halving is a mean of four in integers, which rounds a half up. The arithmetic
        // of 8 bits gives that by itself.
        (if is_halving { mixed.round() } else { mixed.round_ties_even() }) as u16
    }
}

pub(super) struct Bilinear<T: Sample> {
    rows: Vec<Taps<T>>,
    columns: Vec<Taps<T>>,
    is_halving: bool,
}

/// The two places along an axis that one place of the result is mixed from.
struct Taps<T: Sample> {
    places: [usize; 2],
    weights: [T::Weight; 2],
}

impl<T: Sample> Bilinear<T> {
    /// Each size is a height and a width.
    pub fn new(from: [usize; 2], to: [usize; 2]) -> Self {
        let taps = |axis: usize| {
            let step = 1.0 / (to[axis] as f64 / from[axis] as f64);
            let last = from[axis] - 1;
            let taps = (0..to[axis]).map(|index| {
                let centre = ((index as f64 + 0.5) * step - 0.5) as f32;
                // Past an edge, a column takes the whole weight, but a row is mixed with itself.
                let centre = if axis == 1 { centre.clamp(0.0, last as f32) } else { centre };
                let before = centre.floor();
                let share = centre - before;
                Taps {
                    places: [0, 1].map(|next| ((before as isize + next).max(0) as usize).min(last)),
                    weights: [1.0 - share, share].map(T::weight),
                }
            });
            taps.collect()
        };
        Self { rows: taps(0), columns: taps(1), is_halving: from == to.map(|size| 2 * size) }
    }

    /// The columns of the source that are needed: two for each column of the result.
    pub fn columns(&self) -> Vec<usize> {
        self.columns.iter().flat_map(|taps| taps.places).collect()
    }

    /// Fills `plane`. `read_row` gives the [`columns`](Self::columns) of a row of the source.
    pub fn apply(&self, read_row: &dyn Fn(usize, &mut [T]), plane: &mut [T]) {
        let width = self.columns.len();
        let mut pairs = vec![[T::from_low_bits(0); 2]; width];
        // The last even and the last odd row of the source, each mixed across, with its number.
        let mut mixed = [0, 1].map(|_| (None, vec![T::Weight::default(); width]));
        for (out, row_taps) in plane.chunks_mut(width).zip(&self.rows) {
            for row in row_taps.places {
                let (held, sums) = &mut mixed[row % 2];
                if held.replace(row) != Some(row) {
                    read_row(row, pairs.as_flattened_mut());
                    for ((sum, &pair), taps) in sums.iter_mut().zip(&pairs).zip(&self.columns) {
                        *sum = T::mix_across(pair, taps.weights);
                    }
                }
            }
            let [upper, lower] = row_taps.places.map(|row| &mixed[row % 2].1);
            for ((out, &upper), &lower) in out.iter_mut().zip(upper).zip(lower) {
                *out = T::mix_down([upper, lower], row_taps.weights, self.is_halving);
            }
        }
    }
}
