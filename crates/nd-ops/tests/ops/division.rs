//! Integer division and powers, against Rust's own on `i128`.

use nd_core::{DType, Element, Result, with_type};
use nd_ops::NdArray;

use crate::checker::at_every_level;

type Op = fn(&NdArray, &NdArray) -> Result<NdArray>;
type Reference = fn(i128, i128) -> i128;

fn floored(a: i128, b: i128) -> i128 {
    (a * b.signum()).div_euclid(b.abs())
}

const DIVISIONS: [(Op, Reference); 4] = [
    (|a, b| a.try_div(b), |a, b| a / b),
    (|a, b| a.try_rem(b), |a, b| a % b),
    (|a, b| a.floor_div(b), floored),
    (|a, b| a.floor_mod(b), |a, b| a - floored(a, b) * b),
];

/// The numbers of so many bits that lie around the powers of two, and some others.
fn values(least: i128, most: i128) -> Vec<i128> {
    let powers = [0, 2, 7, 8, 15, 16, 24, 31, 32, 49, 51, 52, 53, 63, 64].map(|bits| 1i128 << bits);
    let near = powers.into_iter().flat_map(|power| [power - 1, power, power + 1, power / 7 * 5]);
    near.flat_map(|x| [x, -x]).filter(|x| (least..=most).contains(x)).collect()
}

/// Each of `right` goes with all of `left`: first as a number, and then as part of an array.
fn check<T: Element>(left: &[i128], right: &[i128], (op, reference): (Op, Reference)) {
    let array = |values: &mut dyn Iterator<Item = i128>| {
        NdArray::from(values.map(|x| (x as u64).cast::<T>()).collect::<Vec<_>>())
    };
    let pairs = || left.iter().flat_map(|&a| right.iter().map(move |&b| (a, b)));
    let (a, b) = (array(&mut pairs().map(|it| it.0)), array(&mut pairs().map(|it| it.1)));
    at_every_level(|level| {
        let exact = array(&mut pairs().map(|(a, b)| reference(a, b)));
        assert_eq!(op(&a, &b).unwrap(), exact, "{level}");
        for &b in right {
            let result = op(&array(&mut left.iter().copied()), &array(&mut [b].into_iter()));
            let exact = array(&mut left.iter().map(|&a| reference(a, b)));
            assert_eq!(result.unwrap(), exact, "by {b} at {level}");
        }
    });
}

#[test]
fn quotients_remainders_and_powers_are_exact_at_the_extremes() {
    let power: Reference = |a, b| {
        let step =
            |all: i128, bit: u32| all.wrapping_mul(all).wrapping_mul(a.pow((b >> bit) as u32 & 1));
        (0..64).rev().fold(1, step)
    };
    for &dtype in DType::ELEMENTS {
        with_type!(integer, dtype, T => {
            let (least, most) = (i128::from(T::MIN), i128::from(T::MAX));
            // Those that floats hold take another way.
            for limit in [i128::MAX, (1 << 49) - 1].into_iter().take(1 + size_of::<T>() / 8) {
                let all = values(least.max(-limit), most.min(limit));
                let divisors: Vec<_> = all.iter().copied().filter(|&b| b != 0).collect();
                DIVISIONS.into_iter().for_each(|op| check::<T>(&all, &divisors, op));
            }
            check::<T>(&values(least, most), &values(0, most), (|a, b| a.pow(b), power));
        }, else ());
    }
}

#[test]
fn every_pair_of_bytes() {
    let without_zero = |all: &[i128]| all.iter().copied().filter(|&b| b != 0).collect::<Vec<_>>();
    let (signed, unsigned): (Vec<_>, Vec<_>) = ((-128..128).collect(), (0..256).collect());
    for op in DIVISIONS {
        check::<i8>(&signed, &without_zero(&signed), op);
        check::<u8>(&unsigned, &without_zero(&unsigned), op);
    }
}
