//! Runs the golden cases of `fixtures/ops`, each in every layout and at every SIMD level. If
//! `ND4RS_TEST_DEVICE` names a GPU, they run there instead.

mod case;
mod layouts;

use std::env;
use std::sync::{Mutex, PoisonError};

use nd_buffer::SimdLevel;
use nd_buffer::internal::cap_simd_level;
use nd_core::{DType, Result};
use nd_ops::{Device, NdArray};

pub use case::Case;
pub use layouts::{LAYOUTS, Layout};

/// Where the golden cases run.
pub fn device() -> Device {
    env::var("ND4RS_TEST_DEVICE").map_or(Device::CPU, |name| name.parse().unwrap())
}

/// The variant of this name, whatever it holds.
pub fn named<T: std::fmt::Debug>(name: &str, variants: impl IntoIterator<Item = T>) -> T {
    let is_it = |variant: &T| format!("{variant:?}").split(['(', ' ']).next() == Some(name);
    variants.into_iter().find(is_it).unwrap_or_else(|| panic!("nothing is named {name}"))
}

/// What an op gives: one array or several.
pub trait Outputs {
    fn into_list(self) -> Vec<NdArray>;
}

impl Outputs for NdArray {
    fn into_list(self) -> Vec<NdArray> {
        vec![self]
    }
}

impl Outputs for Vec<NdArray> {
    fn into_list(self) -> Vec<NdArray> {
        self
    }
}

/// Checks every case of a family against `op`, which is given the case and its inputs.
pub fn check<O: Outputs>(family: &str, op: impl Fn(&Case, &[NdArray]) -> Result<O>) {
    check_where(family, |_| true, op);
}

/// As [`check`], for the cases that `is_wanted` picks.
pub fn check_where<O: Outputs>(
    family: &str,
    is_wanted: impl Fn(&Case) -> bool,
    op: impl Fn(&Case, &[NdArray]) -> Result<O>,
) {
    let cases: Vec<_> = Case::load(family).into_iter().filter(is_wanted).collect();
    assert!(!cases.is_empty(), "no case of {family} is wanted");
    let mut failures = Vec::new();
    for case in &cases {
        let runs = arrangements(&case.inputs);
        let mut failure = None;
        let mut run = |setting: &dyn std::fmt::Display| {
            for (layouts, inputs) in &runs {
                if let Err(fault) = case.judge(op(case, inputs).map(O::into_list)) {
                    failure.get_or_insert(format!("{case}\n  {setting}, {layouts:?}: {fault}"));
                }
            }
        };
        match device() {
            Device::CPU => at_every_level(|level| run(&level)),
            gpu => run(&gpu),
        }
        failures.extend(failure);
    }
    let shown = failures[..failures.len().min(12)].join("\n");
    assert!(failures.is_empty(), "{} of {} cases fail:\n{shown}", failures.len(), cases.len());
}

/// The inputs all in each layout, and then each in a different one from its neighbour.
fn arrangements(inputs: &[NdArray]) -> Vec<(Vec<Layout>, Vec<NdArray>)> {
    let (firsts, strides) = match inputs.len() {
        0 => (1, 1),
        1 => (LAYOUTS.len(), 1),
        _ => (LAYOUTS.len(), 2),
    };
    let arrange = |(first, stride): (usize, usize)| {
        let layout = |i: usize| LAYOUTS[(first + i * stride) % LAYOUTS.len()];
        inputs.iter().enumerate().map(|(i, input)| (layout(i), layout(i).of(input))).unzip()
    };
    (0..strides).flat_map(|stride| (0..firsts).map(move |i| (i, stride))).map(arrange).collect()
}

/// Calls `test` at each SIMD level that this processor has. The level belongs to the process, so
/// a test that needs it to hold still must run in here too.
pub fn at_every_level(mut test: impl FnMut(SimdLevel)) {
    static LEVEL: Mutex<()> = Mutex::new(());
    let _guard = LEVEL.lock().unwrap_or_else(PoisonError::into_inner);
    for level in [SimdLevel::Baseline, SimdLevel::Avx2, SimdLevel::Avx512] {
        if cap_simd_level(level) == level {
            test(level);
        }
    }
}

/// The gap between neighbouring floats of `dtype` around `value`.
pub fn ulp(value: f64, dtype: DType) -> f64 {
    let (digits, least_exponent) = match dtype {
        DType::F64 => (52, -1022),
        DType::F32 => (23, -126),
        DType::F16 => (10, -14),
        DType::BF16 => (7, -126),
        _ => return 0.0,
    };
    let exponent = (value.abs().to_bits() >> 52) as i32 - 1023;
    let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
    power(exponent.max(least_exponent)) * power(-digits)
}
