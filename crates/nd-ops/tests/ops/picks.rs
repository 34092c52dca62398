//! Moving elements about: by index, by stride and to another dtype.

use nd_core::{DType, Element, Result, s};
use nd_ops::{NdArray, Scatter, math};

use crate::checker::{LAYOUTS, at_every_level};
use crate::lanes::{sample, values};

const SHAPES: [[usize; 2]; 5] = [[7, 3], [9000, 10], [130, 700], [2, 40_000], [90_000, 1]];

/// Indices from `-size` up to `size`.
fn indices(shape: &[usize], size: usize) -> Result<(Vec<usize>, NdArray)> {
    let all: Vec<_> =
        (0..shape.iter().product()).map(|i: usize| (i * i / 3 + 7 * i) % (2 * size)).collect();
    let signed = all.iter().map(|&index| index as i64 - size as i64).collect();
    Ok((all.iter().map(|index| index % size).collect(), NdArray::from_vec(signed, shape)?))
}

#[test]
fn gathers_and_scatters_match_plain_loops() -> Result<()> {
    for (number, (shape, axis)) in SHAPES.into_iter().flat_map(|it| [(it, 0), (it, 1)]).enumerate()
    {
        let dtype = [DType::F32, DType::F64, DType::F16][number % 3];
        let (x, updates) = (sample(&shape, 1).cast(dtype)?, sample(&shape, 2).cast(dtype)?);
        let (old, new, cols) = (values(&x), values(&updates), shape[1]);
        let (x, updates) = (LAYOUTS[number % 5].of(&x), LAYOUTS[number / 2 % 2].of(&updates));
        for is_along in [false, true] {
            let (list, picks) =
                indices(if is_along { &shape } else { &shape[axis..=axis] }, shape[axis])?;
            let source = |i: usize| {
                let index = list[if is_along { i } else { [i / cols, i % cols][axis] }];
                if axis == 0 { index * cols + i % cols } else { i / cols * cols + index }
            };
            let taken = if is_along { x.take_along(&picks, axis)? } else { x.take(&picks, axis)? };
            assert!(
                values(&taken).into_iter().eq((0..old.len()).map(|i| old[source(i)])),
                "{shape:?}"
            );

            let ways: [(_, fn(f64, f64) -> f64); 3] = [
                (Scatter::Assign, |_, b| b),
                (Scatter::Add, |a, b| a + b),
                (Scatter::Max, f64::max),
            ];
            for (how, combine) in ways {
                let (mut expected, mut target) = (old.clone(), LAYOUTS[number % 2].of(&x));
                (0..old.len())
                    .for_each(|i| expected[source(i)] = combine(expected[source(i)], new[i]));
                match is_along {
                    true => target.view_mut()?.scatter_along(how, &picks, &updates, axis)?,
                    false => target.view_mut()?.scatter(how, &picks, &updates, axis)?,
                }
                assert!(
                    target == NdArray::from_vec(expected, shape)?.cast(dtype)?,
                    "{how:?} of {shape:?}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn one_bad_index_among_many_is_named_and_nothing_is_written() -> Result<()> {
    for bad in [100, -101, i64::MAX, i64::MIN] {
        let (mut x, mut picks) = (NdArray::zeros(100, DType::F32)?, indices(&[70_000], 100)?.1);
        picks.view_mut()?.set([69_000], bad)?;
        let errors =
            [x.take(&picks, 0).map(drop), x.view_mut()?.scatter(Scatter::Add, &picks, 1, 0)];
        for error in errors.map(|outcome| outcome.unwrap_err().to_string()) {
            assert!(error.contains(&format!("index {bad} is out of range")), "{error}");
        }
        assert_eq!(values(&x), [0.0; 100]);
    }
    Ok(())
}

#[test]
fn thin_matrices_are_transposed_and_their_neighbours_kept() -> Result<()> {
    for dtype in [DType::U8, DType::I16, DType::F32, DType::F64] {
        for (thin, long) in (1..=17).flat_map(|thin| [16, 19, 35, 150].map(|long| (thin, long))) {
            for [rows, cols] in [[thin, long], [long, thin]] {
                let nth = |i: usize| (i % 251) as f64;
                let x = NdArray::from_vec((0..rows * cols).map(nth).collect(), [rows, cols])?
                    .cast(dtype)?;
                let expected = (0..rows * cols).map(|i| nth(i % rows * cols + i / rows));
                let expected: Vec<_> = expected.chain(vec![255.0; 16 * rows]).collect();
                at_every_level(|level| {
                    let mut out = NdArray::full([cols + 16, rows], 255, dtype).unwrap();
                    out.slice_mut(s![..cols]).unwrap().assign(x.transpose()).unwrap();
                    assert!(values(&out) == expected, "{rows} x {cols} of {dtype} at {level}");
                });
            }
        }
    }
    Ok(())
}

#[test]
fn floats_saturate_into_integers_as_in_rust() {
    fn check<T: Element, U: Element>(floats: &[T]) {
        let cast = NdArray::from(floats.to_vec()).cast(U::DTYPE).unwrap().into_vec::<U>().unwrap();
        assert_eq!(cast, floats.iter().map(|x| x.cast()).collect::<Vec<U>>());
    }
    let powers = [0, 7, 8, 15, 16, 31, 32, 63, 64, 200].map(|bits| 2f64.powi(bits));
    let near = powers
        .into_iter()
        .flat_map(|x| [x, x - 0.5, x + 1.0, x.next_down(), (x as f32).next_down().into()]);
    let wide: Vec<_> = near.chain([0.0, f64::NAN, f64::INFINITY]).flat_map(|x| [x, -x]).collect();
    let narrow: Vec<_> = wide.iter().map(|&x| x as f32).collect();
    macro_rules! check {
        ($($type:ty),+) => {{ $(check::<_, $type>(&wide); check::<_, $type>(&narrow);)+ }};
    }
    at_every_level(|_| check!(u8, i8, u16, i16, u32, i32, u64, i64));
}

#[test]
fn a_search_counts_what_is_below() -> Result<()> {
    let mut wanted = values(&sample(&[9001], 3));
    wanted[..3].copy_from_slice(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY]);
    for len in [0, 1, 2, 3, 4, 7, 100] {
        let known = &wanted[..len];
        let below = |x: &f64| {
            known.iter().filter(|it| *it < x || (x.is_nan() && !it.is_nan())).count() as i64
        };
        let counts =
            math::search_sorted(&NdArray::from(known.to_vec()).sort(0)?, &wanted.clone().into())?;
        assert!(counts.iter::<i64>()?.eq(wanted.iter().map(below)), "among {len}");
    }
    Ok(())
}
