//! Whether two arrays or two configurations are the same, and where they are furthest apart.

use anyhow::{Result, ensure};
use nd4rs::{DType, NdArray, Scalar};
use serde_json::Value;

use crate::{terminal, values};

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Tolerance {
    /// Values agree if |a - b| <= atol + rtol * |b|
    #[arg(long, value_name = "X", default_value_t = 0.0, value_parser = parse_tolerance)]
    atol: f64,
    /// See --atol
    #[arg(long, value_name = "X", default_value_t = 0.0, value_parser = parse_tolerance)]
    rtol: f64,
}

fn parse_tolerance(text: &str) -> Result<f64> {
    let tolerance: f64 = text.parse()?;
    ensure!(tolerance.is_finite() && tolerance >= 0.0, "a tolerance is finite and not negative");
    Ok(tolerance)
}

/// A line for people, and whether the two differ.
pub type Outcome = (String, bool);

/// Two configurations of DL4J, whatever their spacing and the order of their keys.
pub fn configurations(a: &[u8], b: &[u8]) -> Outcome {
    let (Ok(left), Ok(right)) = (serde_json::from_slice(a), serde_json::from_slice(b)) else {
        return bytes(a, b);
    };
    let (mut count, mut first) = (0, None);
    each_difference(&mut Vec::new(), &left, &right, &mut |path, a, b| {
        count += 1;
        first.get_or_insert_with(|| {
            let [a, b] = [a, b].map(|value| terminal::line(format!("{:.80}", value.to_string())));
            format!("first at {}: {a} and {b}", terminal::line(path.join(".")))
        });
    });
    let verb = if count == 1 { "differs" } else { "differ" };
    let line = first.map(|first| format!("{} {verb}; {first}", terminal::count(count, "setting")));
    (line.unwrap_or("equal".into()), count > 0)
}

fn each_difference(
    path: &mut Vec<String>,
    a: &Value,
    b: &Value,
    report: &mut impl FnMut(&[String], &Value, &Value),
) {
    let pairs: Vec<_> = match (a, b) {
        (Value::Object(left), Value::Object(right)) => {
            let keys = left.keys().chain(right.keys().filter(|key| !left.contains_key(*key)));
            // DL4J overrules this one with the dtype of the parameters, which may differ.
            keys.filter(|key| *key != "dataType")
                .map(|key| (key.clone(), &a[key], &b[key]))
                .collect()
        }
        (Value::Array(left), Value::Array(right)) => {
            (0..left.len().max(right.len())).map(|i| (i.to_string(), &a[i], &b[i])).collect()
        }
        _ if a == b => return,
        _ => return report(path, a, b),
    };
    for (step, a, b) in pairs {
        path.push(step);
        each_difference(path, a, b, report);
        path.pop();
    }
}

pub fn bytes(a: &[u8], b: &[u8]) -> Outcome {
    (if a == b { "equal" } else { "the bytes differ" }.into(), a != b)
}

pub fn arrays(a: &NdArray, b: &NdArray, tolerance: Tolerance) -> Result<Outcome> {
    if a.shape() != b.shape() {
        return Ok((format!("shapes differ: {:?} and {:?}", a.shape(), b.shape()), true));
    }
    let dtypes = format!("{} and {}", a.dtype(), b.dtype());
    let (line, differ) = match [a, b].map(|array| array.dtype() == DType::Utf8) {
        [true, true] => strings(a, b)?,
        [false, false] => numbers(a, b, tolerance)?,
        _ => return Ok((format!("dtypes differ: {dtypes}"), true)),
    };
    Ok((if a.dtype() == b.dtype() { line } else { format!("{line} ({dtypes})") }, differ))
}

fn strings(a: &NdArray, b: &NdArray) -> Result<Outcome> {
    let mut unequal = a.strings()?.zip(b.strings()?).enumerate().filter(|(_, (a, b))| a != b);
    let Some((position, (left, right))) = unequal.next() else {
        return Ok(("equal".into(), false));
    };
    let (count, index) = (1 + unequal.count(), values::index_at(position, a.shape()));
    Ok((format!("{count} of {} differ; first at {index:?}: {left:?} and {right:?}", a.len()), true))
}

/// The furthest pair so far. One beyond the tolerance outranks any within it.
struct Worst {
    rank: (bool, f64),
    error: Scalar,
    position: usize,
    pair: (Scalar, Scalar),
}

fn numbers(a: &NdArray, b: &NdArray, tolerance: Tolerance) -> Result<Outcome> {
    let (mut count, mut worst) = (0usize, None::<Worst>);
    for (position, pair) in values::of(a)?.zip(values::of(b)?).enumerate() {
        let Some(error) = distance(pair.0, pair.1) else { continue };
        let size = if error.to_f64().is_nan() { f64::INFINITY } else { error.to_f64() };
        let tolerance = tolerance.atol + tolerance.rtol * pair.1.to_f64().abs();
        let is_beyond = match error {
            Scalar::Int(error) => error > tolerance as i128,
            _ => size.is_infinite() || size > tolerance,
        };
        count += usize::from(is_beyond);
        if worst.as_ref().is_none_or(|worst| (is_beyond, size) > worst.rank) {
            worst = Some(Worst { rank: (is_beyond, size), error, position, pair });
        }
    }
    let Some(Worst { error, position, pair, .. }) = worst else {
        return Ok(("equal".into(), false));
    };
    let verdict = match count {
        0 => "within tolerance".into(),
        _ => format!("{count} of {} differ", a.len()),
    };
    let error = match error {
        Scalar::Int(exact) => exact.to_string(),
        _ => terminal::rounded(error.to_f64()),
    };
    // Across dtypes, the shortest digits of two different values can be the same.
    let digits = if a.dtype() == b.dtype() { a.dtype() } else { DType::F64 };
    let (left, right) = (values::text(pair.0, digits), values::text(pair.1, digits));
    let index = values::index_at(position, a.shape());
    Ok((format!("{verdict}; largest error {error} at {index:?}: {left} and {right}"), count > 0))
}

/// `|a - b|`, which is exact if either is an integer and both are whole. It is `None` if they are
/// equal or both NaN.
fn distance(a: Scalar, b: Scalar) -> Option<Scalar> {
    let whole = |value| match value {
        Scalar::Int(value) => Some(value),
        _ => Some(value.to_f64()).filter(|x| x.fract() == 0.0 && x.abs() < 1e30).map(|x| x as i128),
    };
    if !matches!((a, b), (Scalar::Float(_), Scalar::Float(_)))
        && let (Some(a), Some(b)) = (whole(a), whole(b))
    {
        return (a != b).then(|| Scalar::Int((a - b).abs()));
    }
    let (a, b) = (a.to_f64(), b.to_f64());
    (a != b && !(a.is_nan() && b.is_nan())).then(|| Scalar::Float((a - b).abs()))
}
