//! Element-wise kernels: some [`Steps`], and the arrays that they read and write.

use std::{array, fmt};

use nd_buffer::HostArray;
use nd_buffer::internal::{Input, Operand};
use nd_core::internal::{Loop, LoopNest, MOST_INPUTS};
use nd_core::{DType, Result, bail};

use crate::Gpu;
use crate::launch::{Launch, kernel};
use crate::steps::{Steps, Value, listed};

/// The widest load that a thread can make.
const PACK_BYTES: usize = 16;
/// Longer packs make more code, and no more speed.
const LONGEST_PACK: usize = 8;

pub(crate) struct Formula<'a> {
    out: Operand<'a>,
    inputs: Vec<(Operand<'a>, Value)>,
    pub(crate) steps: Steps,
}

impl<'a> Formula<'a> {
    pub(crate) fn writing(out: Operand<'a>) -> Self {
        Self { out, inputs: Vec::new(), steps: Steps::new() }
    }

    /// An element of an array on the output's GPU, taken as `dtype`, which has its width.
    pub(crate) fn element_as(&mut self, array: Operand<'a>, dtype: DType) -> Value {
        let value = self.steps.value(dtype);
        self.inputs.push((array, value));
        value
    }

    pub(crate) fn element(&mut self, array: impl Into<Operand<'a>>) -> Value {
        let array = array.into();
        self.element_as(array, array.dtype())
    }

    /// An element of `x`, or its value if it is a number on the host.
    pub(crate) fn array(&mut self, x: &'a HostArray) -> Result<Value> {
        if x.is_number() { self.steps.number(x, x.dtype()) } else { Ok(self.element(x)) }
    }

    /// As [`Formula::array`], cast to `dtype`.
    pub(crate) fn input(&mut self, input: Input<'a>, dtype: DType) -> Result<Value> {
        let value = match input {
            Input::Array(x) if x.is_number() => self.steps.number(&x.cast(dtype)?, dtype)?,
            Input::Array(x) => self.element(x),
            Input::Target => self.element(self.out),
        };
        Ok(self.steps.cast(value, dtype))
    }

    /// Writes `result`, cast to the output's dtype.
    pub(crate) fn run(mut self, result: Value) -> Result<()> {
        let result = self.steps.cast(result, self.out.dtype());
        self.run_as_it_is(result)
    }

    /// Writes the bits of `result`, which has the width of the output's dtype.
    pub(crate) fn run_as_it_is(self, result: Value) -> Result<()> {
        let gpu = Gpu::of(self.out, [])?;
        if self.inputs.len() > MOST_INPUTS {
            bail!(Limit, "a kernel reads at most {MOST_INPUTS} arrays");
        }
        self.inputs.iter().try_for_each(|(x, _)| gpu.place().check_same(x.place()))?;
        let all: [_; MOST_INPUTS + 1] = array::from_fn(|i| {
            self.inputs.get(i.wrapping_sub(1)).map_or(self.out, |input| input.0)
        });
        let (operands, len) = (&all[..=self.inputs.len()], self.out.layout().len());
        let nest = LoopNest::elementwise(all.each_ref().map(Operand::layout))?;
        if len == 0 {
            return Ok(());
        }
        let widest = operands.iter().map(|x| x.dtype().size()).fold(1, usize::max);
        let pack = (PACK_BYTES / widest).min(LONGEST_PACK);
        let repeats = packable(operands, nest.loops(), pack);
        let packs = if repeats.is_some() { len / pack } else { 0 };

        let numbers = self.steps.words();
        let values = || self.inputs.iter().map(|input| input.1);
        let inputs = values()
            .zip(1..)
            .map(|(x, i)| fmt::from_fn(move |f| write!(f, "Input<{i}, {}>", x.dtype)));
        let parameters =
            fmt::from_fn(|f| values().try_for_each(|x| write!(f, ", {} {x}", x.dtype)));
        Launch::new(kernel!("map", "math", "ops"))
            .with_type("Out", result.dtype)
            .with_type("Inputs", format_args!("List<{}>", listed(inputs)))
            .line(format_args!(
                "inline Out formula(const u64* numbers{parameters}) {{\n{}    return {result};\n}}",
                self.steps.code
            ))
            .with_constant("PACK", pack)
            .bits(operands.iter().map(|x| x.address() as u64))
            .with_constant("NUMBERS", numbers.len())
            .bits(numbers)
            .sizes([packs, repeats.unwrap_or(0)])
            .walk_of_first(operands.len(), "LOOPS", nest.loops())
            .run(gpu, len - packs * (pack - 1))
    }
}

/// Whether threads can take aligned packs along the innermost loop. If so, it has a bit for each
/// operand that stays on one element there.
fn packable<const N: usize>(
    operands: &[Operand<'_>],
    loops: &[Loop<N>],
    pack: usize,
) -> Option<usize> {
    let (inner, outer) = loops.split_last()?;
    let mut repeats = 0;
    for (i, operand) in operands.iter().enumerate() {
        let is_aligned = operand.address().is_multiple_of(pack * operand.dtype().size())
            && outer.iter().all(|level| level.steps[i].unsigned_abs().is_multiple_of(pack));
        match inner.steps[i] {
            0 => repeats |= 1 << i,
            1 if is_aligned => {}
            _ => return None,
        }
    }
    (outer.is_empty() || inner.len.is_multiple_of(pack)).then_some(repeats)
}
