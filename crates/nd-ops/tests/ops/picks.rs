//! Moving elements about: by index, by stride and to another dtype.

use nd_core::{DType, Element, Result, s};
use nd_ops::cnn::{self, Channels, Window};
use nd_ops::{NdArray, Scatter, math};

use crate::checker::{LAYOUTS, at_every_level};
use crate::lanes::{sample, values};

type Combine = fn(f64, f64) -> f64;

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

            let ways: [(_, Combine); 3] = [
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

#[test]
fn long_sequences_are_exact() -> Result<()> {
    let counted = NdArray::arange(i64::MAX, i64::MAX - 210_000, -3, DType::I64)?;
    assert!(counted.iter::<i64>()?.eq((0..70_000).map(|i| i64::MAX - 3 * i)));
    assert!(NdArray::arange(0, 256, 1, DType::U8)?.iter::<u8>()?.eq(0..=255));
    assert!(
        NdArray::arange(0, 257, 1, DType::U8).unwrap_err().to_string().contains("256 does not fit")
    );
    let spaced = NdArray::linspace(-1, 1, 65_537, DType::F32)?;
    assert!(spaced.iter::<f32>()?.eq((-32_768..=32_768).map(|i| i as f32 / 32_768.0)));
    assert_eq!(NdArray::linspace(0.1, 0.9, 99, DType::F64)?.get::<f64>([-1])?, 0.9);
    Ok(())
}

#[test]
fn integers_are_found_however_far_apart_they_lie() -> Result<()> {
    let wanted = [i64::MIN, -4, -3, -2, 0, 5, 6, 7, i64::MAX];
    for known in [
        &[-3, 6, 0][..],
        &[i64::MIN, i64::MIN + 1],
        &[i64::MAX - 1],
        &[i64::MIN + 1, 5, i64::MAX - 1],
    ] {
        let marks = math::is_in(&wanted.to_vec().into(), &known.to_vec().into())?;
        assert!(marks.iter::<bool>()?.eq(wanted.map(|it| known.contains(&it))), "among {known:?}");
    }
    Ok(())
}

#[test]
fn a_copy_within_reads_the_old_values() -> Result<()> {
    let copied = |from, to| -> Result<Vec<i32>> {
        let mut x = NdArray::from_iter(0..6);
        x.view_mut()?.copy_within(from, to)?;
        x.into_vec()
    };
    let parts =
        [s![..3][0], s![3..][0], s![2..5][0], s![5..2;-1][0], s![4..1;-1][0]].map(|item| [item]);
    assert_eq!(copied(&parts[0], &parts[1])?, [0, 1, 2, 0, 1, 2]);
    assert_eq!(copied(&parts[0], &parts[2])?, [0, 1, 0, 1, 2, 5]);
    assert_eq!(copied(&parts[3], &parts[0])?, [5, 4, 3, 3, 4, 5]);
    assert_eq!(copied(&parts[4], &parts[0])?, [4, 3, 2, 3, 4, 5]);
    Ok(())
}

/// Each pixel is in a known number of windows, and a window's first maximum is found by looking.
#[test]
fn windows_over_many_channels() -> Result<()> {
    let (window, [rows, cols, depth]) =
        (Window::new().stride(&[2]).channels(Channels::Last), [7, 9, 19]);
    let x = sample(&[2, rows, cols, depth], 5).floor()?;
    let (all, patches) = (values(&x), cnn::patches(&x, &[3, 3], &window)?);
    let channels_last = patches.move_axis(3, -1)?.dup()?.move_axis(-1, 3)?;
    let covers = |at: usize, size: usize| {
        if at.is_multiple_of(2) && !at.is_multiple_of(size - 1) { 2.0 } else { 1.0 }
    };
    let sums = (0..all.len())
        .map(|i| all[i] * covers(i / depth / cols % rows, rows) * covers(i / depth % cols, cols));
    let sums: Vec<_> = sums.collect();
    let firsts = values(&patches)
        .chunks(9)
        .enumerate()
        .map(|(i, cells)| {
            let cell = (0..9).min_by_key(|&cell| -cells[cell] as i64).unwrap();
            let (row, col) = (i / depth / 4 % 3 * 2 + cell / 3, i / depth % 4 * 2 + cell % 3);
            (cells[cell], ((row * cols + col) * depth + i % depth) as f64)
        })
        .unzip();
    at_every_level(|_| {
        assert_eq!(
            values(&cnn::sum_patches(&channels_last, &[rows, cols], &window).unwrap()),
            sums
        );
        let (peaks, indices) = cnn::max_pool_with_indices(&x, &[3, 3], &window).unwrap();
        assert_eq!((values(&peaks), values(&indices)), firsts);
    });
    Ok(())
}

#[test]
fn the_last_update_wins_in_a_vector() -> Result<()> {
    let (len, count) = (601, 903);
    // Each element is hit once or twice, and every third index counts from the end.
    let index = |i: i64| i * 7919 % len - if i % 3 == 0 { len } else { 0 };
    let mut expected = vec![0; len as usize];
    (0..count).for_each(|i| expected[index(i).rem_euclid(len) as usize] = i);
    let indices = NdArray::from(Vec::from_iter((0..count).map(index)));
    for dtype in [DType::F32, DType::I64] {
        let mut x = NdArray::zeros(len as usize, dtype)?;
        x.view_mut()?.scatter(
            Scatter::Assign,
            &indices,
            NdArray::arange(0, count, 1, dtype)?,
            0,
        )?;
        assert!(x.to_vec::<i64>()? == expected, "{dtype}");
    }
    Ok(())
}
