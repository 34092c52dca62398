use std::slice;

use nd_buffer::internal::Input;
use nd_core::internal::Term;
use nd_core::{Layout, UnaryOp};

use super::*;

/// What the instructions do, in plain Rust, so that the code around them is tested everywhere.
const MODEL: Engine = Engine {
    round: |from, to, len| {
        // SAFETY: the caller vouches for `len` elements of both.
        (0..len).for_each(|i| unsafe { *to.add(i) = bf16::from_f32(*from.add(i)).to_bits() });
    },
    prepared: |work| work(),
    multiply: |Sides { left, step, right, depth, .. }, sums| {
        // SAFETY: the caller vouches for whole tiles of both sides.
        let [left, right] = [(left, SIDE * step), (right, SIDE * depth)]
            .map(|(first, len)| unsafe { slice::from_raw_parts(first.cast::<bf16>(), len) });
        for (i, j) in (0..SIDE * SIDE).map(|at| (at / SIDE, at % SIDE)) {
            let pair = |k: usize| right[k / 2 * 2 * SIDE + 2 * j + k % 2].to_f32();
            sums.0[i][j] = (0..depth).map(|k| left[i * step + k].to_f32() * pair(k)).sum();
        }
    },
};

/// Whole numbers of 9 bits, which `bf16` must round. Their sums of products are exact in `f32`.
fn numbers(shape: &[usize], range: usize) -> Result<HostArray> {
    let number = |i: usize| (i * 7919 % (2 * range + 1)) as f32 - range as f32;
    let values = (0..shape.iter().product()).map(number).collect();
    HostArray::from_buffer(Buffer::from_vec(values), shape, Order::C)
}

#[test]
fn every_engine_gives_the_product_of_the_rounded_sides() -> Result<()> {
    // A row is `cells` runs of `len`, as the windows of a convolution are.
    for [rows, cells, len, cols] in
        [[1, 1, 1, 1], [33, 3, 9, 70], [300, 1, 64, 32], [40, 2, 49, 5], [2, 1, 0, 3]]
    {
        let depth = cells * len;
        let memory = numbers(&[rows * 2 + cells * 60 + len], 400)?.to_buffer(Order::C)?;
        let x = HostArray::new(memory, Layout::strided([rows, cells, len], &[2, 60, 1], 0)?)?;
        let weights = numbers(&[cols, depth], 300)?.transpose();
        let (bias, added) = (numbers(&[cols], 9)?, numbers(&[rows, cols], 50)?);
        let rounded = |x: &HostArray| x.cast(DType::BF16)?.to_vec::<f64>();
        let (a, b, c, d) = (rounded(&x)?, rounded(&weights)?, rounded(&bias)?, rounded(&added)?);
        let expected = (0..rows * cols).map(|at| {
            let (i, j) = (at / cols, at % cols);
            let sum: f64 = (0..depth).map(|k| a[i * depth + k] * b[k * cols + j]).sum();
            -(sum + c[j] + d[at]).clamp(-1e5, 2e5)
        });
        let expected: Vec<_> = expected.collect();
        let negated = [Term::Input(0), Term::Unary(UnaryOp::Neg, DType::F32)];
        for (engine, dtype) in Engine::available()
            .chain([MODEL])
            .flat_map(|engine| [(engine, DType::F32), (engine, DType::BF16)])
        {
            let mut out = added.dup_in(Order::C)?;
            let (added, bounds) = (Some(Input::Target), Some([-1e5, 2e5]));
            let epilogue = Epilogue { added, bounds, function: Some(&negated) };
            let packed = PackedBf16::on(engine, &weights, Some(&bias))?;
            packed.multiply(&x.cast(dtype)?, 1, epilogue, out.target()?)?;
            assert!(out.to_vec::<f64>()? == expected, "{rows} x {depth} x {cols} of {dtype}");
        }
    }
    Ok(())
}
