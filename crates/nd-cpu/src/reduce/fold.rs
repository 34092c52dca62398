//! Reductions that combine elements with one associative op: sums, products, extremes and norms.

use std::marker::PhantomData;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use nd_buffer::internal::{Isa, Slot, prefetch_beyond};
use nd_core::{DType, Element};

use super::{RUN_LEN, Reduction, Rows};
use crate::number::Number;

/// How two results become one.
pub(crate) trait Combine {
    /// Whether regrouping could overflow where going in order would not.
    const KEEPS_ORDER: bool = false;
    /// Whether the vector forms may drop a NaN.
    const LOSES_NAN: bool = false;

    fn identity<T: Number>() -> T;
    fn combine<T: Number>(a: T, b: T) -> T;
    fn combine_lanes<S: Isa, V: SimdBase<S>>(a: V, b: V) -> V;
    fn reduce_lanes<S: Isa, V: SimdBase<S>>(lanes: V) -> V::Element;
}

/// What is done to each element first.
pub(crate) trait Lift {
    fn lift<T: Number>(x: T) -> T;
}

macro_rules! combine {
    ($($name:ident: $identity:ident, $method:ident, $lanes:ident, $reduce:ident $(, $flag:ident)?;)+) => {$(
        pub(crate) struct $name;

        impl Combine for $name {
            $(const $flag: bool = true;)?

            #[inline(always)]
            fn identity<T: Number>() -> T { T::$identity }
            #[inline(always)]
            fn combine<T: Number>(a: T, b: T) -> T { a.$method(b) }
            #[inline(always)]
            fn combine_lanes<S: Isa, V: SimdBase<S>>(a: V, b: V) -> V { a.$lanes(b) }
            #[inline(always)]
            fn reduce_lanes<S: Isa, V: SimdBase<S>>(lanes: V) -> V::Element { lanes.$reduce() }
        }
    )+};
}
combine! {
    Sum: ZERO, plus, add, reduce_sum;
    Prod: ONE, times, mul, reduce_product, KEEPS_ORDER;
    Min: HIGHEST, least, min, reduce_min, LOSES_NAN;
    Max: LOWEST, greatest, max, reduce_max, LOSES_NAN;
}

macro_rules! lift {
    ($($name:ident: |$x:ident| $lifted:expr;)+) => {$(
        pub(crate) struct $name;

        impl Lift for $name {
            #[inline(always)]
            fn lift<T: Number>($x: T) -> T { $lifted }
        }
    )+};
}
lift! {
    Same: |x| x;
    Abs: |x| x.magnitude();
    Square: |x| x.times(x);
}

/// Enough independent chains to hide the latency of an addition.
const CHAINS: usize = 4;

/// Combines `term` of each index below `len`, in independent lanes. `streamed` is where the terms
/// are read from, if that may be memory and not the cache.
#[inline(always)]
pub(crate) fn fold_terms<S: Isa, T, A: Number, C: Combine>(
    simd: S,
    len: usize,
    streamed: Option<*const T>,
    term: impl Fn(usize) -> A,
) -> A {
    let (lanes, mut total, mut done) = (A::Line::<S>::LEN, C::identity(), 0);
    if len >= lanes && !C::KEEPS_ORDER {
        let mut chains = [A::Line::<S>::splat(simd, total); CHAINS];
        let mut is_nan = chains[0].simd_ne(chains[0]);
        macro_rules! take_line {
            ($chain:expr) => {
                let line = A::Line::<S>::from_fn(
                    simd,
                    #[inline(always)]
                    |i| term(done + i),
                );
                $chain = C::combine_lanes::<S, _>($chain, line);
                if C::LOSES_NAN {
                    is_nan |= line.simd_ne(line);
                }
                done += lanes;
            };
        }
        while len - done >= CHAINS * lanes {
            if let Some(start) = streamed {
                prefetch_beyond(start.wrapping_add(done), CHAINS * lanes * size_of::<T>());
            }
            take_line!(chains[0]);
            take_line!(chains[1]);
            take_line!(chains[2]);
            take_line!(chains[3]);
        }
        let [a, b, c, d] = chains;
        let mut all = C::combine_lanes::<S, _>(
            C::combine_lanes::<S, _>(a, b),
            C::combine_lanes::<S, _>(c, d),
        );
        while len - done >= lanes {
            take_line!(all);
        }
        total = if is_nan.any_true() { f64::NAN.cast() } else { C::reduce_lanes::<S, _>(all) };
    }
    for i in done..len {
        total = C::combine(total, term(i));
    }
    total
}

#[inline(always)]
pub(crate) fn fold_run<S: Isa, T: Number, A: Number, C: Combine, L: Lift>(simd: S, run: &[T]) -> A {
    fold_terms::<S, T, A, C>(
        simd,
        run.len(),
        Some(run.as_ptr()),
        #[inline(always)]
        // SAFETY: `fold_terms` asks only for indices below the length.
        |i| L::lift(unsafe { *run.get_unchecked(i) }.cast()),
    )
}

/// As [`fold_run`], with the rounding error kept down however long the run is.
#[inline(always)]
pub(crate) fn fold_long_run<S: Isa, T: Number, C: Combine>(simd: S, run: &[T]) -> T::Wide {
    let mut total = C::identity();
    for block in run.chunks(RUN_LEN) {
        total = C::combine(total, fold_run::<S, T, T, C, Same>(simd, block).cast());
    }
    total
}

/// The product in independent lanes, unless a part of it leaves the normal numbers.
#[inline(always)]
fn regrouped_product<S: Isa, T: Number>(simd: S, run: &[T]) -> Option<f64> {
    let (groups, rest) = run.as_chunks::<{ 8 * CHAINS }>();
    let (mut chains, mut least) =
        ([f64x8::splat(simd, 1.0); CHAINS], [f64x8::splat(simd, 1.0); CHAINS]);
    for group in groups {
        prefetch_beyond(group.as_ptr(), size_of_val(group));
        for i in 0..CHAINS {
            chains[i] *= f64x8::from_fn(simd, |lane| group[8 * i + lane].cast());
            least[i] = least[i].min(chains[i].abs());
        }
    }
    for i in 1..CHAINS {
        chains[0] *= chains[i];
        least[0] = least[0].min(least[i].min(chains[0].abs()));
    }
    let (mut product, mut is_normal) = (1.0, least[0].reduce_min() >= f64::MIN_POSITIVE);
    for factor in chains[0].to_array().into_iter().chain(rest.iter().map(|x| x.cast())) {
        product *= factor;
        is_normal &= f64::abs(product) >= f64::MIN_POSITIVE;
    }
    (is_normal && product.is_finite()).then_some(product)
}

/// Combines each column into `lanes`, which is as long as a row.
#[inline(always)]
pub(super) fn fold_columns<T: Number, A: Number, C: Combine, L: Lift>(
    rows: Rows<'_, T>,
    lanes: &mut [A],
) {
    lanes.fill(C::identity());
    let mut row = 0;
    // Four rows at a time: a quarter of the traffic on `lanes`, and four streams to prefetch.
    while row + 4 <= rows.count() {
        let upper = rows.get(row).iter().zip(rows.get(row + 1));
        let lower = rows.get(row + 2).iter().zip(rows.get(row + 3));
        for (lane, ((a, b), (c, d))) in lanes.iter_mut().zip(upper.zip(lower)) {
            let (a, b) = (L::lift(a.cast()), L::lift(b.cast()));
            let (c, d) = (L::lift(c.cast()), L::lift(d.cast()));
            *lane = match C::KEEPS_ORDER {
                true => C::combine(C::combine(C::combine(C::combine(*lane, a), b), c), d),
                false => C::combine(*lane, C::combine(C::combine(a, b), C::combine(c, d))),
            };
        }
        row += 4;
    }
    for row in row..rows.count() {
        for (lane, x) in lanes.iter_mut().zip(rows.get(row)) {
            *lane = C::combine(*lane, L::lift(x.cast()));
        }
    }
}

/// Reads `T`, lifts with `L`, and combines with `C` in lanes of `A`.
pub(super) struct Folded<T, A, C, L>(PhantomData<(T, A, C, L)>);

impl<T: Number, A: Number, C: Combine, L: Lift> Reduction for Folded<T, A, C, L> {
    type Input = T;
    type Value = A::Wide;
    type Extra = u64;

    #[inline(always)]
    fn of_run<S: Isa>(simd: S, run: &[T]) -> (A::Wide, u64) {
        if C::KEEPS_ORDER
            && A::DTYPE == DType::F64
            && let Some(product) = regrouped_product(simd, run)
        {
            return (product.cast(), 0);
        }
        (fold_run::<_, T, A, C, L>(simd, run).cast(), 0)
    }

    #[inline(always)]
    fn of_columns<S: Isa>(
        _: S,
        rows: Rows<'_, T>,
        (values, _): (&mut [A::Wide], &mut [u64]),
        [scratch, _]: &mut [Slot; 2],
    ) {
        let lanes = &mut scratch.as_slice_mut::<A>()[..values.len()];
        fold_columns::<T, A, C, L>(rows, lanes);
        for (value, lane) in values.iter_mut().zip(lanes) {
            *value = lane.cast();
        }
    }

    #[inline(always)]
    fn merge(earlier: (A::Wide, u64), later: (A::Wide, u64), _: [usize; 2]) -> (A::Wide, u64) {
        (C::combine(earlier.0, later.0), earlier.1)
    }
}
