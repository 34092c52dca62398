//! Depthwise convolution by the usual window, which is three cells wide and steps by one. Neighbouring places share
//! their inputs, so each is loaded once for them all.

#![allow(clippy::needless_range_loop, reason = "constant bounds are what vectorises these loops")]

use nd_buffer::internal::Isa;
use nd_buffer::vectorized;
use nd_core::DType;

use super::{Row, has_registers};
use crate::math::{at_least, at_most};
use crate::number::Float;

const PLACES: usize = 8;

impl<T: Float> Row<'_, T> {
    #[inline(always)]
    pub(super) fn is_three_wide(&self) -> bool {
        T::DTYPE == DType::F32
            && [self.window.kernel, self.window.dilation, self.window.stride] == [3, 1, 1]
            && self.channels >= 16
    }

    #[inline(always)]
    pub(super) fn weigh_three_wide(self, bounds: Option<[f64; 2]>, out: &mut [T]) {
        let bounds = bounds.map_or([T::LOWEST, T::HIGHEST], |bounds| bounds.map(T::of));
        vectorized!(simd => for (block, out) in out.chunks_mut(PLACES * self.channels).enumerate() {
            match has_registers(simd) {
                true => self.places::<_, 16>(simd, block * PLACES, bounds, out),
                false => self.places::<_, 8>(simd, block * PLACES, bounds, out),
            }
        });
    }

    /// Up to [`PLACES`] places from the `first`, `N` channels at a time.
    #[inline(always)]
    fn places<S: Isa, const N: usize>(
        self,
        simd: S,
        first: usize,
        [least, most]: [T; 2],
        out: &mut [T],
    ) {
        let Self { x, weights, lines, window, channels } = self;
        let load = |values: &[T], at: usize| -> [T; N] {
            // SAFETY: `fold_windows` checked the windows and the shapes, and no cell is padding.
            unsafe { values.as_ptr().add(at).cast::<[T; N]>().read() }
        };
        let (left, count) = (window.source(first, 0), out.len() / channels);
        for channel in (0..channels).step_by(N) {
            let channel = channel.min(channels - N);
            let mut sums = [load(weights, weights.len() - channels + channel); PLACES];
            for line in lines {
                let mut factors = [[T::ZERO; N]; 3];
                for cell in 0..3 {
                    factors[cell] = load(weights, (line.weights * 3 + cell) * channels + channel);
                }
                let start = line.input * window.size * channels + channel;
                let column = |nth: usize| match left.wrapping_add(nth) {
                    at if at < window.size => load(x, start + at * channels),
                    _ => [T::ZERO; N],
                };
                let mut cells = [[T::ZERO; N], column(0), column(1)];
                for place in 0..PLACES {
                    cells = [cells[1], cells[2], column(place + 2)];
                    for cell in 0..3 {
                        for i in 0..N {
                            sums[place][i] =
                                cells[cell][i].fma(simd, factors[cell][i], sums[place][i]);
                        }
                    }
                }
            }
            for place in 0..PLACES {
                for i in 0..N {
                    sums[place][i] = at_most(at_least(sums[place][i], least), most);
                }
                if place < count {
                    out[place * channels + channel..][..N].copy_from_slice(&sums[place]);
                }
            }
        }
    }
}
