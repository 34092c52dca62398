//! The rows of `rows.tsv` as calls of nd4rs's public API and of ndarray's.

pub mod census;
mod files;
mod graphs;
pub mod limit;
pub mod ours;
pub mod peer;
pub mod sweep;

use std::hint::black_box;
use std::str::FromStr;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result};
use nd4rs::DType;

/// An op, and the dtype and shapes of its operands.
pub struct Request {
    op: String,
    dtype: DType,
    shapes: Vec<Vec<usize>>,
}

impl FromStr for Request {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut words = text.split_whitespace();
        let op = words.next().context("no op")?.to_owned();
        let dtype = words.next().context("no dtype")?.parse()?;
        let shapes = words.map(|shape| shape.split('x').map(str::parse).collect());
        Ok(Self { op, dtype, shapes: shapes.collect::<Result<_, _>>()? })
    }
}

impl Request {
    /// The elements of an operand, by the formula in `rows.tsv`.
    fn values(&self, operand: usize) -> impl Iterator<Item = f64> {
        let len: usize = self.shapes[operand].iter().product();
        let bits = move |i| ((i + 1_000_003 * operand) as u32).wrapping_mul(2_654_435_761);
        let scale = if self.dtype.is_integer() { 1000.0 } else { 1.0 };
        (0..len).map(move |i| (f64::from(bits(i)) / f64::from(1 << 30) - 1.0) * scale)
    }

    fn gathered_rows(&self) -> impl Iterator<Item = usize> {
        let rows = self.shapes[0][0];
        (0..rows).map(move |i| i * 7919 % rows)
    }
}

/// A call that is ready to be timed.
pub struct Job {
    /// Makes the call this many times, drops each result, and gives the time that took.
    pub repeat: Box<dyn FnMut(u64) -> Duration>,
    /// The weighted sum of the result's elements, and of their magnitudes.
    pub checksum: [f64; 2],
}

impl Job {
    /// The time for one call in the best batch of a `round`.
    pub fn best_nanoseconds(&mut self, round: Duration) -> f64 {
        const LEAST_BATCH: Duration = Duration::from_millis(1);
        let (start, mut count, mut best) = (Instant::now(), 1, f64::INFINITY);
        while start.elapsed() < round || best.is_infinite() {
            match (self.repeat)(count) {
                elapsed if elapsed < LEAST_BATCH => count *= 2,
                elapsed => best = best.min(elapsed.as_nanos() as f64 / count as f64),
            }
        }
        best
    }

    /// `elements` lists a result in row-major order.
    fn new<R>(
        mut call: impl FnMut() -> Result<R> + 'static,
        elements: impl FnOnce(R) -> Result<Vec<f64>>,
    ) -> Result<Option<Self>> {
        let checksum = checksum(elements(call()?)?);
        let repeat = move |count| {
            let start = Instant::now();
            for _ in 0..count {
                black_box(&black_box(&mut call)().expect("it has worked once"));
            }
            start.elapsed()
        };
        Ok(Some(Self { repeat: Box::new(repeat), checksum }))
    }

    /// For a call that changes `state`, which `reset` prepares off the clock each time.
    fn with_reset<S: 'static>(
        mut state: S,
        reset: impl Fn(&mut S) -> Result<()> + 'static,
        call: impl Fn(&mut S) -> Result<()> + 'static,
        elements: impl FnOnce(&S) -> Result<Vec<f64>>,
    ) -> Result<Option<Self>> {
        let once = move |state: &mut S| {
            reset(state)?;
            let start = Instant::now();
            call(state).map(|()| start.elapsed())
        };
        once(&mut state)?;
        let checksum = checksum(elements(&state)?);
        let repeat =
            move |count| (0..count).map(|_| once(&mut state).expect("it has worked once")).sum();
        Ok(Some(Self { repeat: Box::new(repeat), checksum }))
    }
}

fn checksum(elements: Vec<f64>) -> [f64; 2] {
    let terms = elements.into_iter().enumerate().map(|(i, x)| x * (1 + i % 7) as f64);
    terms.fold([0.0; 2], |[sum, size], term| [sum + term, size + term.abs()])
}

/// What generators must agree on: the count, and the mean square to one decimal.
fn spread(draws: &[f64]) -> Vec<f64> {
    let mean_square = draws.iter().map(|x| x * x).sum::<f64>() / draws.len() as f64;
    vec![draws.len() as f64 * (mean_square * 10.0).round()]
}
