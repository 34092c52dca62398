//! Files of one array: every format, dtype, layout and codec.

use anyhow::Result;
use nd_buffer::HostArray;
use nd_buffer::codec::{self, Bitmap, CompressedArray, Gzip, Noop, Threshold};
use nd_core::{DType, Order};
use nd_io::{Era, Format};

use super::case::Peer::{Beta3, Beta6, M21, NumPy};
use super::case::{Suite, lone};
use super::samples::{self, Samples};

pub fn write(suite: &mut Suite) -> Result<()> {
    let numbers = [samples::extremes()?, samples::layouts()?].concat();
    binary(suite, &numbers)?;
    beta3(suite, &numbers)?;
    text(suite, &numbers)?;
    numpy(suite, &numbers)?;
    lossy(suite)?;
    gradients(suite)
}

fn binary(suite: &mut Suite, numbers: &Samples) -> Result<()> {
    for (name, array) in numbers {
        for format in ["binary", "base64"] {
            suite.array((format, name), &[M21, Beta6], array, |w| w)?;
        }
        suite
            .array(("binary", &format!("gzip-{name}")), &[M21, Beta6], array, |w| w.codec(&Gzip))?;
        for format in ["binary-serde", "flat-array", "json-base64"] {
            suite.array((format, name), &[M21], array, |w| w)?;
        }
        let flat = array.reshape_in([array.len()], Order::C)?;
        suite.add(("buffer", name), &[M21], lone(&flat), |w| w.array(array))?;
    }
    for (name, array) in &samples::strings()? {
        for format in ["flat-array", "json"] {
            suite.array((format, name), &[M21], array, |w| w)?;
        }
    }
    let matrix = samples::quarters(0.0, &[2, 3])?;
    suite.array(("binary", "noop"), &[M21, Beta6], &matrix, |w| w.codec(&Noop))?;
    suite.array(("binary-serde", "gzip"), &[M21], &matrix, |w| w.codec(&Gzip))?;
    suite.array(("base64", "gzip"), &[M21, Beta6], &matrix, |w| w.codec(&Gzip))?;
    // GZIP starts a new member every 512 KiB.
    let large = samples::quarters(0.0, &[3, 100_000])?;
    suite.array(("binary", "gzip-members"), &[M21, Beta6], &large, |w| w.codec(&Gzip))?;
    suite.array(("binary", "beta3-gzip-members"), &[Beta3], &large, |w| {
        w.era(Era::Beta3).codec(&Gzip)
    })
}

/// What the older header is offered for.
fn beta3(suite: &mut Suite, numbers: &Samples) -> Result<()> {
    use DType::{F16, F32, F64, I32, I64};
    for (name, array) in numbers {
        if array.is_empty() || !matches!(array.dtype(), F64 | F32 | F16 | I32 | I64) {
            continue;
        }
        let name = &format!("beta3-{name}");
        suite.array(("binary", name), &[Beta3, Beta6, M21], array, |w| w.era(Era::Beta3))?;
        for format in ["base64", "binary-serde", "flat-array"] {
            suite.array((format, name), &[Beta3], array, |w| w.era(Era::Beta3))?;
        }
        suite.array(("binary", &format!("{name}-gzip")), &[Beta3], array, |w| {
            w.era(Era::Beta3).codec(&Gzip)
        })?;
    }
    Ok(())
}

fn text(suite: &mut Suite, numbers: &Samples) -> Result<()> {
    for (name, array) in numbers {
        suite.array(("json", name), &[M21], array, |w| w)?;
    }
    let modest = [samples::modest()?, samples::layouts()?].concat();
    for (name, array) in &modest {
        suite.array(("txt", name), &[M21], array, |w| w)?;
    }
    for (peer, prefix, samples) in [(M21, "modest", &modest), (NumPy, "exact", numbers)] {
        for (name, array) in samples.iter().filter(|(_, array)| array.rank() <= 2) {
            let rows = array.shape().first().copied().unwrap_or(1);
            let table =
                if array.rank() < 2 { &array.reshape_in([rows, 1], Order::C)? } else { array };
            for format in ["csv", "tsv"] {
                let name = &format!("{prefix}-{name}");
                suite.add((format, name), &[peer], lone(table), |w| w.array(array))?;
            }
        }
    }
    for (name, array) in &samples::strings()? {
        suite.array(("csv", name), &[NumPy], array, |w| w)?;
    }
    let row = samples::of(vec![0.1, -2.5, 1e-300, f64::MAX], &[4])?;
    suite.array(("json-row", "f64"), &[M21], &row, |w| w)?;
    for (name, order) in [("c", Order::C), ("fortran", Order::F)] {
        let matrix = samples::quarters(-1.0, &[2, 3])?.cast(DType::F64)?.dup_in(order)?;
        suite.array(("json-vector", name), &[Beta3, M21], &matrix, |w| w)?;
    }
    Ok(())
}

fn numpy(suite: &mut Suite, numbers: &Samples) -> Result<()> {
    let all = [numbers.clone(), samples::strings()?].concat();
    for (name, array) in all.iter().filter(|(_, array)| array.dtype() != DType::BF16) {
        suite.array(("npy", name), &[NumPy, M21], array, |w| w)?;
        suite.array(("npz", name), &[NumPy, M21], array, |w| w)?;
        suite.array(("npz", &format!("deflated-{name}")), &[NumPy], array, |w| w.deflate(true))?;
    }
    let block = samples::quarters(0.0, &[2, 3, 4])?;
    suite.array(("npz", "deflated"), &[M21], &block, |w| w.deflate(true))?;
    for format in ["npy", "npz"] {
        suite.array((format, "order-f"), &[NumPy, M21], &block, |w| w.order(Order::F))?;
    }
    Ok(())
}

/// beta3 must get from our payload what we do.
fn lossy(suite: &mut Suite) -> Result<()> {
    let values = (0..600).map(|i| (i as f32 - 300.0) * 0.0517).chain([127.9, -200.0, 300.5, 4e4]);
    let values = samples::of(values.collect(), &[4, 151])?;
    let inputs = [("f32", values.clone()), ("f64", values.cast(DType::F64)?.dup_in(Order::F)?)];
    for name in ["uint8", "int8", "int16", "float16", "float8", "threshold"] {
        let codec = codec::find(name)?;
        for (dtype, input) in &inputs {
            let expected = lone(&CompressedArray::compress(input, codec)?.decompress()?);
            // BinarySerde has no number for the other two.
            let has_number = !matches!(name, "uint8" | "threshold");
            for format in ["binary", "binary-serde"].into_iter().take(1 + usize::from(has_number)) {
                suite.add(
                    (format, &format!("beta3-{name}-{dtype}")),
                    &[Beta3],
                    expected.clone(),
                    |w| w.era(Era::Beta3).codec(codec).array(input),
                )?;
            }
            suite.add(("binary", &format!("{name}-{dtype}")), &[M21], expected, |w| {
                w.codec(codec).array(input)
            })?;
        }
    }
    Ok(())
}

/// ND4J decodes our words into zeros, and must get what the encodings are defined to send.
fn gradients(suite: &mut Suite) -> Result<()> {
    const STEP: f32 = 0.5;
    let values: Vec<_> = (0..1003).map(|i| (i * 37 % 41 - 20) as f32 / 16.0).collect();
    let gradient = || samples::of(values.clone(), &[values.len()]);
    let mut add = |format, name, words: HostArray, mut sent: Box<dyn FnMut(f32) -> f32>| {
        let update = samples::of(values.iter().map(|&x| sent(x)).collect(), &[values.len()])?;
        suite.add((format, name), &[M21], lone(&update), |w| w.format(Format::Binary).array(&words))
    };
    let whole_step = |x: f32| if x.abs() >= STEP { STEP.copysign(x) } else { 0.0 };

    for (name, cap) in [("all", usize::MAX), ("capped", 7)] {
        let words = Threshold::new(STEP)?.cap(cap).encode(gradient()?.view_mut()?)?;
        let mut matches = 0;
        let sent = move |x| {
            matches += usize::from(whole_step(x) != 0.0);
            if matches <= cap { whole_step(x) } else { 0.0 }
        };
        add("threshold-words", name, words, Box::new(sent))?;
    }
    let (words, _) = Bitmap::new(STEP)?.encode(gradient()?.view_mut()?)?;
    let sent = move |x| if -STEP < x && x <= -STEP / 2.0 { -STEP / 2.0 } else { whole_step(x) };
    add("bitmap-words", "all", words, Box::new(sent))
}
