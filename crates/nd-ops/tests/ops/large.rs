//! Arrays large enough to be cut into tiles and shared between threads. The values are small whole
//! numbers, so every order of summing gives exactly what plain loops give.

use nd_core::{DType, Ellipsis, Order, Result, s};
use nd_ops::{NdArray, nn};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::checker::{LAYOUTS, Layout, at_every_level};

fn scattered(shape: &[usize], seed: u64) -> (Vec<i64>, NdArray) {
    let nth =
        |i: usize| ((i as u64 + seed).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 33) as i64 % 7 - 3;
    let values: Vec<i64> = (0..shape.iter().product()).map(nth).collect();
    (values.clone(), NdArray::from_vec(values, shape).unwrap())
}

fn laid_out(x: &NdArray, dtype: DType, layout: Layout) -> NdArray {
    layout.of(&x.cast(dtype).unwrap())
}

fn whole(x: Result<NdArray>) -> Vec<i64> {
    x.unwrap().cast(DType::I64).unwrap().iter().unwrap().collect()
}

/// Sizes on either side of the vector widths and tile sizes, with at most `most` elements in all.
fn shapes(rank: std::ops::RangeInclusive<usize>, most: usize) -> impl Strategy<Value = Vec<usize>> {
    let sizes =
        select(&[1, 2, 3, 7, 16, 17, 31, 33, 64, 65, 130, 257, 513, 1025, 4097, 20_001][..]);
    prop::collection::vec(sizes, rank).prop_map(move |mut shape: Vec<usize>| {
        while shape.iter().product::<usize>() > most {
            *shape.iter_mut().max().unwrap() /= 4;
        }
        shape
    })
}

fn layouts() -> impl Strategy<Value = Layout> {
    select(&LAYOUTS[..5])
}

fn dtypes() -> impl Strategy<Value = DType> {
    select(&[DType::F32, DType::F64, DType::F16, DType::I8, DType::I32, DType::I64][..])
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn element_wise(shape in shapes(1..=4, 100_000), a in (dtypes(), layouts()), b in (dtypes(), layouts()), skipped in 0..2usize) {
        let ((left, x), (right, y)) = (scattered(&shape, 1), scattered(&shape[skipped..], 2));
        let expected: Vec<i64> = left.iter().zip(right.iter().cycle()).map(|(a, b)| a - b).collect();
        let (x, y) = (laid_out(&x, a.0, a.1), laid_out(&y, b.0, b.1));
        at_every_level(|_| {
            assert!(whole(x.try_sub(&y)) == expected);
            assert!(whole(x.to_contiguous(Order::F)) == left);
        });
    }

    #[test]
    fn reductions(shape in shapes(3..=3, 200_000), (dtype, layout) in (dtypes(), layouts()), mask in 1..8usize) {
        let (values, x) = scattered(&shape, 3);
        let axes: Vec<usize> = (0..3).filter(|axis| mask >> axis & 1 == 1).collect();
        let kept = |axis: usize| if axes.contains(&axis) { 1 } else { shape[axis] };
        let mut groups = vec![Vec::new(); kept(0) * kept(1) * kept(2)];
        for (i, &value) in values.iter().enumerate() {
            let [a, b, c] = [i / shape[2] / shape[1], i / shape[2] % shape[1], i % shape[2]];
            groups[(a % kept(0) * kept(1) + b % kept(1)) * kept(2) + c % kept(2)].push(value);
        }
        let each = |f: &dyn Fn(&[i64]) -> i64| groups.iter().map(|group| f(group)).collect::<Vec<_>>();
        let sums = each(&|group| group.iter().sum());
        let firsts = each(&|group| (0..group.len()).min_by_key(|&i| -group[i]).unwrap() as i64);
        let squares = each(&|group| group.iter().map(|value| value * value).sum());
        let (x, count) = (laid_out(&x, dtype, layout), groups[0].len() as f64);
        at_every_level(|_| {
            assert!(whole(x.sum(&axes)) == sums);
            assert!(whole(x.argmax(&axes)) == firsts);
            let variances = x.var_ddof(0, &axes).unwrap().cast(DType::F64).unwrap();
            for (i, variance) in variances.iter::<f64>().unwrap().enumerate() {
                let exact = squares[i] as f64 / count - (sums[i] as f64 / count).powi(2);
                assert!((variance - exact).abs() < if dtype == DType::F16 { 1e-2 } else { 1e-5 });
            }
        });
    }

    #[test]
    fn sorts(shape in shapes(2..=2, 150_000), dtype in dtypes(), bits in 1..64u32) {
        let spread = |i: u64| (i.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(17).wrapping_mul(i | 1) as i64) >> bits;
        let values: Vec<i64> = (0..(shape[0] * shape[1]) as u64).map(spread).collect();
        let x = NdArray::from_vec(values, &shape).unwrap().cast(dtype).unwrap();
        let keys = whole(Ok(x.clone()));
        let order = |row: &[i64]| {
            let mut order: Vec<i64> = (0..row.len() as i64).collect();
            order.sort_by_key(|&i| row[i as usize]);
            order
        };
        let flat = x.flatten().unwrap();
        let mut by_level = Vec::new();
        at_every_level(|_| by_level.push((flat.sort(0).unwrap(), flat.argsort(0).unwrap())));
        prop_assert!(by_level.iter().all(|sorted| *sorted == by_level[0]));
        for (x, cols) in [(&x, shape[1]), (&flat, x.len())] {
            let indices = x.argsort(-1).unwrap();
            prop_assert!(whole(Ok(indices.clone())) == keys.chunks(cols).flat_map(order).collect::<Vec<_>>());
            prop_assert!(x.sort(-1).unwrap() == x.take_along(&indices, -1).unwrap());
            let best = x.argsort_descending(-1).unwrap().slice(s![Ellipsis, ..cols / 9]).unwrap();
            prop_assert!(x.top_k(cols / 9, -1).unwrap().1 == best);
        }
    }

    #[test]
    fn gathers_and_scans(shape in shapes(3..=3, 200_000), (dtype, layout) in (dtypes(), layouts()), axis in 0..3usize) {
        let (mut values, x) = scattered(&shape, 6);
        let (x, size, inner) = (laid_out(&x, dtype, layout), shape[axis], shape[axis + 1..].iter().product::<usize>());
        let backwards = NdArray::arange(-1, -1 - size as i64, -1, DType::I32).unwrap();
        prop_assert!(x.take(&backwards, axis).unwrap() == x.flip(axis).unwrap());
        let positive: Vec<i64> = values.iter().copied().filter(|&value| value > 0).collect();
        prop_assert!(whole(x.filter(&x.greater(0).unwrap())) == positive);
        for i in (0..values.len()).filter(|i| i / inner % size > 0) {
            values[i] += values[i - inner];
        }
        prop_assert!(whole(x.cumsum(axis)) == values);
    }

    #[test]
    fn products(sizes in shapes(4..=4, 600_000), dtype in dtypes(), layouts in [layouts(), layouts()], is_shared: bool) {
        let [batch, m, k, n] = sizes[..] else { unreachable!() };
        let (left, a) = scattered(&[batch, m, k], 4);
        let (right, b) = scattered(&[if is_shared { 1 } else { batch }, k, n], 5);
        let element = |i: usize| {
            let right = &right[i / n / m * k * n % right.len() + i % n..];
            left[i / n * k..][..k].iter().zip(right.iter().step_by(n)).map(|(a, b)| a * b).sum()
        };
        let exact = NdArray::from((0..batch * m * n).map(element).collect::<Vec<i64>>());
        let expected = whole(exact.cast(dtype));
        let (a, b) = (laid_out(&a, dtype, layouts[0]), laid_out(&b, dtype, layouts[1]));
        at_every_level(|_| assert!(whole(a.matmul(&b)) == expected));
    }
}

#[test]
fn results_that_bypass_the_cache() -> Result<()> {
    let (rows, cols) = (1027, 2051);
    let x = NdArray::arange(0, rows * cols, 1, DType::I64)?.reshape([rows, cols])?;
    let doubled = x.slice(s![.., 1..])?.try_mul(2)?;
    let expected = (0..rows * cols).filter(|i| i % cols > 0).map(|i| 2 * i as i64);
    assert!(doubled.iter::<i64>()?.eq(expected));
    let transposed = x.transpose().dup()?;
    assert!(
        transposed.iter::<i64>()?.eq((0..rows * cols).map(|i| (i % rows * cols + i / rows) as i64))
    );
    Ok(())
}

#[test]
fn the_thread_count_changes_no_bit() -> Result<()> {
    let x = NdArray::linspace(0, 9999, 600 * 1500, DType::F32)?.sin()?.reshape([600, 1500])?;
    let work = || -> Result<_> {
        let (tall, corner) = (x.reshape([30_000, 30])?, x.slice(s![..100, ..600])?);
        let sums = [x.sum(..)?, x.sum(0)?, x.sum(1)?, tall.var(0)?, x.var(..)?];
        let products =
            [corner.matmul(&x.slice(s![.., ..200])?)?, x.matmul(&sums[1])?, sums[2].matmul(&x)?];
        let long_sums = tall.slice(s![.., ..5])?.transpose().matmul(&tall.slice(s![.., 9..13])?)?;
        Ok((sums, products, long_sums, nn::softmax(&x, -1)?))
    };
    at_every_level(|_| {
        let on = |threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(work)
                .unwrap()
        };
        assert!(on(1) == on(5));
    });
    Ok(())
}

/// Long inputs are counted in parts, the last of which is short.
#[test]
fn counts_add_up_over_parts() -> nd_core::Result<()> {
    let x = NdArray::from(Vec::from_iter((0..100_002).map(|index| index % 5)));
    let counts = nd_ops::math::bincount(&x.reshape([3, 33_334])?, None, 6)?;
    assert_eq!(counts.to_vec::<i64>()?, [20_001, 20_001, 20_000, 20_000, 20_000, 0]);
    let (counts, _) = nd_ops::math::histogram(&x, 2, Some((1.0, 4.0)))?;
    assert_eq!(counts.to_vec::<i64>()?, [40_001, 40_000]);
    Ok(())
}
