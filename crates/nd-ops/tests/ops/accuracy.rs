//! The stated error bounds of the vectorised functions, and their special values.
//!
//! `f32` is measured against the `f64` functions of the platform, or of `libm` where some platform's
//! are poor. `f64` is measured against the golden values of the `accuracy` family, from mpmath.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, PI};

use nd_core::{DType, Result, UnaryOp, s};
use nd_ops::random::Rng;
use nd_ops::{NdArray, array, math};

use crate::checker::{Case, at_every_level, ulp};

type Reference = fn(f64) -> f64;
type Binary = fn(&NdArray, &NdArray) -> Result<NdArray>;
type BinaryReference = fn(f64, f64) -> f64;

const FLOATS: [DType; 2] = [DType::F32, DType::F64];

const BOUNDS: [(UnaryOp, f64, Reference); 30] = [
    (UnaryOp::Floor, 0.0, f64::floor),
    (UnaryOp::Ceil, 0.0, f64::ceil),
    (UnaryOp::Trunc, 0.0, f64::trunc),
    (UnaryOp::Round, 0.0, libm::round),
    (UnaryOp::RoundTiesEven, 0.0, f64::round_ties_even),
    (UnaryOp::Rsqrt, 1.5, |x| x.sqrt().recip()),
    (UnaryOp::Cbrt, 1.0, f64::cbrt),
    (UnaryOp::Exp, 1.5, f64::exp),
    (UnaryOp::Exp2, 1.5, f64::exp2),
    (UnaryOp::ExpM1, 2.5, f64::exp_m1),
    (UnaryOp::Ln, 1.0, f64::ln),
    (UnaryOp::Ln1p, 1.5, f64::ln_1p),
    (UnaryOp::Log2, 2.0, f64::log2),
    (UnaryOp::Log10, 2.0, f64::log10),
    (UnaryOp::Sin, 2.0, libm::sin),
    (UnaryOp::Cos, 2.0, libm::cos),
    (UnaryOp::Tan, 2.5, libm::tan),
    (UnaryOp::Asin, 1.5, f64::asin),
    (UnaryOp::Acos, 1.5, f64::acos),
    (UnaryOp::Atan, 2.0, f64::atan),
    (UnaryOp::Sinh, 2.0, f64::sinh),
    (UnaryOp::Cosh, 2.0, f64::cosh),
    (UnaryOp::Tanh, 3.0, f64::tanh),
    (UnaryOp::Asinh, 2.5, libm::asinh),
    (UnaryOp::Acosh, 2.5, |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
    (UnaryOp::Atanh, 2.5, libm::atanh),
    (UnaryOp::Sigmoid, 3.0, |x| 1.0 / (1.0 + (-x).exp())),
    (UnaryOp::Erf, 2.5, libm::erf),
    (UnaryOp::Erfc, 5.0, libm::erfc),
    (UnaryOp::PreciseGelu, 5.0, |x| x.max(-99.0) * (libm::erfc(-x * FRAC_1_SQRT_2) / 2.0)),
];

const BINARY_BOUNDS: [(&str, Binary, f64, BinaryReference); 5] = [
    ("pow", |a, b| a.pow(b), 1.5, libm::pow),
    ("atan2", |a, b| a.atan2(b), 2.0, libm::atan2),
    ("rem", |a, b| a.try_rem(b), 0.0, libm::fmod),
    ("ieee_remainder", math::ieee_remainder, 0.0, libm::remainder),
    (
        "floor_mod",
        |a, b| a.floor_mod(b),
        0.5,
        |a, b| match libm::fmod(a, b) {
            rest if rest != 0.0 && (rest < 0.0) != (b < 0.0) => rest + b,
            rest => rest.copysign(b),
        },
    ),
];

/// The tail of an `f32` GELU is a power of two, whose exponent is rounded.
fn slack(op: UnaryOp, x: f64, dtype: DType) -> f64 {
    let is_in_tail = op == UnaryOp::PreciseGelu && dtype == DType::F32 && (-6.0..0.0).contains(&x);
    if is_in_tail { 6.0 * x * x } else { 0.0 }
}

/// In ULP. It is infinite for a wrong sign, even of 0, and for a wrong NaN.
fn error(result: f64, exact: f64, dtype: DType) -> f64 {
    let rounded = if dtype == DType::F32 { f64::from(exact as f32) } else { exact };
    if result.is_nan() || exact.is_nan() {
        return if result.is_nan() == exact.is_nan() { 0.0 } else { f64::INFINITY };
    }
    match result.is_sign_negative() == exact.is_sign_negative() {
        true if rounded.is_infinite() && rounded == result => 0.0,
        true if exact.is_finite() => (result - exact).abs() / ulp(exact, dtype),
        _ => f64::INFINITY,
    }
}

fn widened(x: &NdArray) -> Vec<f64> {
    x.cast(DType::F64).and_then(|x| x.to_vec()).unwrap()
}

/// Gives the worst error. A reference in `f64` for `f64` may itself be 1 ULP off.
fn check_unary((op, bound, reference): (UnaryOp, f64, Reference), x: &NdArray) -> f64 {
    let (inputs, dtype, mut worst) = (widened(x), x.dtype(), 0f64);
    let exact: Vec<f64> = inputs.iter().map(|&x| reference(x)).collect();
    let bound = if dtype == DType::F64 && bound > 0.0 { bound + 1.0 } else { bound };
    let mut checked = Vec::new();
    at_every_level(|level| {
        let results = widened(&x.apply(op).unwrap());
        // Most results have the bits of the level before, and the whole sweep has 2^32 of them.
        let is_new =
            |&i: &usize| checked.get(i).map(|&it| f64::to_bits(it)) != Some(results[i].to_bits());
        for i in (0..results.len()).filter(is_new) {
            let error = error(results[i], exact[i], dtype) - slack(op, inputs[i], dtype);
            assert!(error <= bound, "{op}({:e}) is {error} ULP off at {level}", inputs[i]);
            worst = worst.max(error);
        }
        checked = results;
    });
    worst
}

fn check_binary(a: &NdArray, b: &NdArray) {
    let (left, right, dtype) = (widened(a), widened(b), a.dtype());
    for (name, op, bound, reference) in BINARY_BOUNDS {
        let bound = if dtype == DType::F64 && bound >= 1.0 { bound + 1.0 } else { bound };
        at_every_level(|level| {
            for ((result, &a), &b) in widened(&op(a, b).unwrap()).into_iter().zip(&left).zip(&right)
            {
                let error = error(result, reference(a, b), dtype);
                assert!(error <= bound, "{name}({a:e}, {b:e}) is {result:e} in {dtype} at {level}");
            }
        });
    }
}

/// Checks every `step`-th bit pattern.
fn sweep_f32(step: usize, is_wanted: impl Fn(&str) -> bool) {
    // So many inputs stay in the cache.
    let block = step << 13;
    for function in BOUNDS.into_iter().filter(|it| is_wanted(&it.0.to_string())) {
        let check_block = |start: u32| {
            let bits = (start..=u32::MAX).step_by(step).take(block / step);
            check_unary(function, &Vec::from_iter(bits.map(f32::from_bits)).into())
        };
        let worst = (0..=u32::MAX).step_by(block).map(check_block).fold(0.0, f64::max);
        println!("{}: at most {worst:.2} ULP", function.0);
    }
}

#[test]
fn f32_sample() {
    sweep_f32(20_011, |_| true);
}

#[test]
#[ignore = "takes hours, even with --release"]
fn every_f32() {
    let wanted = std::env::var("ND4RS_FUNCTIONS").ok();
    sweep_f32(1, |name| wanted.as_ref().is_none_or(|list| list.split(',').any(|it| it == name)));
}

#[test]
fn f64_sample() {
    for case in Case::load("accuracy") {
        let unary = BOUNDS.iter().find(|it| it.0.to_string() == case.op);
        let binary = BINARY_BOUNDS.iter().find(|it| it.0 == case.op);
        let [nearest, rest] = [0, 1].map(|i| widened(&case.expected.as_ref().unwrap()[i]));
        at_every_level(|level| {
            let (results, bound) = match (unary, binary, &case.inputs[..]) {
                (Some(&(op, bound, _)), _, [x]) => (x.apply(op), bound),
                (_, Some(&(_, op, bound, _)), [a, b]) => (op(a, b), bound),
                _ => panic!("{} has no bound", case.op),
            };
            for (i, result) in widened(&results.unwrap()).into_iter().enumerate() {
                let error = (result - nearest[i] - rest[i]).abs() / ulp(nearest[i], DType::F64);
                let op = &case.op;
                assert!(error <= bound, "{op} is {error} ULP off {:e} at {level}", nearest[i]);
            }
        });
    }
}

/// Zeros, the ends of the range and of the domains, and odd, even and half numbers of every size.
fn special_values(dtype: DType) -> Result<NdArray> {
    let (epsilon, least, normal, most) = match dtype {
        DType::F32 => (f32::EPSILON.into(), 1e-45, f32::MIN_POSITIVE.into(), f32::MAX.into()),
        _ => (f64::EPSILON, 5e-324, f64::MIN_POSITIVE, f64::MAX),
    };
    let whole = 1.0 / epsilon;
    let sizes = NdArray::from(
        [
            [0.0, least, 3.0 * least, normal, 1e-30, 0.5 - epsilon / 4.0, 0.5, 1.0 - epsilon / 2.0],
            [1.0, 1.0 + epsilon, 1.5, 2.0, 2.5, 3.0, 4.0, 7.0],
            [whole / 2.0 + 0.5, whole - 1.0, whole, whole + 1.0, 2.0 * whole, 1e22, 1e30, 800.0],
            [most / 2.0, most * 0.75, most, f64::INFINITY, f64::NAN, 0.1, 0.25, 104.0],
        ]
        .concat(),
    );
    NdArray::concat([-&sizes, sizes], 0)?.cast(dtype)
}

#[test]
fn special_values_alone_and_in_pairs() -> Result<()> {
    for dtype in FLOATS {
        let x = special_values(dtype)?;
        // The references of these two lose digits in `f64`.
        let is_sound =
            |op| dtype == DType::F32 || ![UnaryOp::Sigmoid, UnaryOp::PreciseGelu].contains(&op);
        BOUNDS.into_iter().filter(|it| is_sound(it.0)).for_each(|it| _ = check_unary(it, &x));
        let rows = x.broadcast_to([x.len(), x.len()])?;
        check_binary(&rows.flatten()?, &rows.transpose().flatten()?);
        check_binary(&rows.transpose().flatten()?, &rows.flatten()?);
    }
    Ok(())
}

#[test]
fn pairs_of_every_scale() -> Result<()> {
    for (dtype, reach) in [(DType::F32, 150.0), (DType::F64, 1075.0)] {
        let mut rng = Rng::new(5);
        let mut draw = |reach: f64| rng.uniform(3000, -reach, reach, DType::F64);
        for (a, b) in [(1.0, 1.0), (30.0, 8.0), (reach, reach)] {
            let (a, b) = (draw(a)?.exp2()? * draw(1.0)?, draw(b)?.exp2()? * draw(1.0)?);
            check_binary(&a.cast(dtype)?, &b.cast(dtype)?);
        }
        // Powers all over the range, from bases near 1.
        let logarithms = draw(1.0)?;
        check_binary(&logarithms.exp2()?.cast(dtype)?, &(draw(reach)? / logarithms).cast(dtype)?);
    }
    Ok(())
}

#[test]
fn results_that_fit_are_exact() -> Result<()> {
    for dtype in FLOATS {
        let of = |values: Vec<f64>| NdArray::from(values).cast(dtype).unwrap();
        let table =
            |count: i32, f: &dyn Fn(f64) -> f64| of((1..=count).map(|i| f(i.into())).collect());
        let power = |base: f64, exponent: f64| (0..exponent as i32).fold(1.0, |all, _| all * base);
        at_every_level(|_| {
            let whole = |count| table(count, &|i| i);
            assert_eq!(table(255, &|i| i * i * i).cbrt().unwrap(), whole(255));
            assert_eq!(table(10, &|i| power(10.0, i)).log10().unwrap(), whole(10));
            assert_eq!(table(127, &|i| power(2.0, i)).log2().unwrap(), whole(127));
            assert_eq!(whole(127).exp2().unwrap(), table(127, &|i| power(2.0, i)));
            for (count, exponent) in [(5000, 1.0), (63, 4.0), (27, 5.0), (10, 7.0), (3, 15.0)] {
                assert_eq!(
                    whole(count).pow(exponent).unwrap(),
                    table(count, &|i| power(i, exponent))
                );
            }
            let corners = of(vec![1.0, 0.0, -1.0]);
            assert_eq!(corners.acos().unwrap(), of(vec![0.0, FRAC_PI_2, PI]));
            assert_eq!(corners.asin().unwrap(), &corners * FRAC_PI_2);
            assert_eq!(corners.atan().unwrap(), &corners * FRAC_PI_4);
            assert_eq!((&corners * FRAC_PI_2).sin().unwrap(), corners);
            assert_eq!((&corners * 99).erf().unwrap(), corners);
            assert_eq!((&corners * 99).erfc().unwrap(), 1 - &corners);
        });
    }
    Ok(())
}

#[test]
fn no_element_depends_on_its_neighbours() -> Result<()> {
    for dtype in FLOATS {
        let x =
            NdArray::concat([special_values(dtype)?, Rng::new(1).normal(37, 0.0, 6.0, dtype)?], 0)?;
        let y = x.flip([0])?.dup()?;
        let bits = |x: Result<NdArray>| -> Vec<_> {
            widened(&x.unwrap()).iter().map(|x| (!x.is_nan()).then_some(x.to_bits())).collect()
        };
        let check = |op: &dyn Fn(&NdArray, &NdArray) -> Result<NdArray>| {
            let alone = |i: usize| bits(op(&x.slice(s![i]).unwrap(), &y.slice(s![i]).unwrap()));
            assert_eq!(bits(op(&x, &y)), (0..x.len()).flat_map(alone).collect::<Vec<_>>());
        };
        at_every_level(|_| {
            BOUNDS.iter().for_each(|it| check(&|x, _| x.apply(it.0)));
            BINARY_BOUNDS.iter().for_each(|it| check(&it.1));
        });
    }
    Ok(())
}

#[test]
fn floor_division_goes_by_the_exact_quotient() {
    at_every_level(|_| {
        // The float nearest to 0.1 is a little more.
        assert_eq!(array![1.0, -1.0, 7.5].floor_div(0.1).unwrap(), array![9.0, -10.0, 74.0]);
        assert_eq!(array![1f32, -1.0, 7.5].floor_div(0.1).unwrap(), array![9f32, -10.0, 74.0]);
    });
}
