//! Putting a kernel's source and arguments together, and launching it.
//!
//! A source is some shared files, then the definitions that make one instance, and then the kernel's
//! own file. Its `Args` has a field for each word that is pushed, in the same order.

use std::fmt::{Display, Write};

use nd_buffer::internal::Operand;
use nd_core::internal::Loop;
use nd_core::{DType, Result, error};

use crate::Gpu;

pub(crate) const WARP: usize = 32;
/// The most threads of a block; `group_fold.cu` has it too.
pub(crate) const BLOCK: usize = 256;
/// With this many threads, the largest GPU is busy.
pub(crate) const ENOUGH_THREADS: usize = 1 << 20;
/// A walk has room for this many loops at least, so that one instance serves nearly every layout.
const USUAL_LOOPS: usize = 4;

pub(crate) struct Kernel {
    /// The name of its function.
    pub(crate) entry: &'static str,
    pub(crate) shared: &'static [&'static str],
    pub(crate) own: &'static str,
}

/// The [`Kernel`] in `kernels/`, after the files that it needs beyond the prelude.
macro_rules! kernel {
    ($name:literal $(, $shared:literal)*) => {
        &$crate::launch::Kernel {
            entry: concat!("nd4rs_", $name),
            shared: &[kernel!(@source "prelude") $(, kernel!(@source $shared))*],
            own: kernel!(@source $name),
        }
    };
    (@source $name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/kernels/", $name, ".cu"))
    };
}
pub(crate) use kernel;

/// The type that stands in for `dtype` where elements are only moved, which saves instances.
pub(crate) fn moved_as(dtype: DType) -> DType {
    match dtype.size() {
        1 => DType::U8,
        2 => DType::U16,
        4 => DType::U32,
        _ => DType::U64,
    }
}

#[derive(Clone)]
pub(crate) struct Launch {
    kernel: &'static Kernel,
    definitions: String,
    words: Vec<u64>,
}

impl Launch {
    pub(crate) fn new(kernel: &'static Kernel) -> Self {
        let launch =
            Self { kernel, definitions: String::with_capacity(512), words: Vec::with_capacity(64) };
        launch.line(format_args!("#define ENTRY {}", kernel.entry))
    }

    /// Adds a line of source. It is made of our own names alone; values go in as words.
    pub(crate) fn line(mut self, line: impl Display) -> Self {
        writeln!(self.definitions, "{line}").expect("a string takes any text");
        self
    }

    pub(crate) fn with_type(self, name: &str, definition: impl Display) -> Self {
        self.line(format_args!("using {name} = {definition};"))
    }

    pub(crate) fn with_constant(self, name: &str, value: usize) -> Self {
        self.line(format_args!("constexpr int {name} = {value};"))
    }

    pub(crate) fn bits(mut self, words: impl IntoIterator<Item = u64>) -> Self {
        self.words.extend(words);
        self
    }

    pub(crate) fn sizes<const N: usize>(self, sizes: [usize; N]) -> Self {
        self.bits(sizes.map(|size| size as u64))
    }

    pub(crate) fn steps(self, steps: impl IntoIterator<Item = isize>) -> Self {
        self.bits(steps.into_iter().map(|step| step as u64))
    }

    pub(crate) fn floats<const N: usize>(self, values: [f64; N]) -> Self {
        self.bits(values.map(f64::to_bits))
    }

    /// Pushes the address of an array's first element.
    pub(crate) fn array<'a>(self, array: impl Into<Operand<'a>>) -> Self {
        self.sizes([array.into().address()])
    }

    /// As [`Launch::array`], with null for `None`.
    pub(crate) fn optional<'a>(self, array: Option<impl Into<Operand<'a>>>) -> Self {
        self.sizes([array.map_or(0, |array| array.into().address())])
    }

    /// Pushes a `Walk` of loops that are not empty, outermost first, and defines `name` as its room.
    pub(crate) fn walk<const N: usize>(self, name: &str, loops: &[Loop<N>]) -> Self {
        self.walk_of_first(N, name, loops)
    }

    /// As [`Launch::walk`], for the first `operands` alone.
    pub(crate) fn walk_of_first<const N: usize>(
        self,
        operands: usize,
        name: &str,
        loops: &[Loop<N>],
    ) -> Self {
        let (room, count) =
            (loops.len().max(USUAL_LOOPS), loops.iter().map(|level| level.len).product());
        let mut launch = self.with_constant(name, room).sizes([count, loops.len()]);
        let end = launch.words.len() + room * (3 + operands);
        for level in loops.iter().rev() {
            let steps = level.steps.into_iter().take(operands);
            launch = launch.sizes([level.len]).bits(reciprocal(level.len as u64)).steps(steps);
        }
        launch.words.resize(end, 0);
        launch
    }

    /// Launches at least `threads` threads, in whole warps.
    pub(crate) fn run(self, gpu: &Gpu, threads: usize) -> Result<()> {
        self.run_blocks(gpu, threads.div_ceil(BLOCK), threads.min(BLOCK).next_multiple_of(WARP))
    }

    pub(crate) fn run_blocks(mut self, gpu: &Gpu, blocks: usize, threads: usize) -> Result<()> {
        if blocks == 0 {
            return Ok(());
        }
        let blocks = i32::try_from(blocks)
            .map_err(|_| error!(Limit, "a kernel cannot have {blocks} blocks"))?;
        let source =
            || [self.kernel.shared, &[&self.definitions, self.kernel.own]].concat().join("\n");
        let function = gpu.kernels.get(gpu, &self.definitions, self.kernel.entry, source)?;
        gpu.context.launch(function, blocks as u32, threads as u32, &mut self.words)
    }
}

/// The multiplier and shift with which `(high(n * multiplier) + n) >> shift` is `n / divisor` for
/// every `n` below 2^63, after Granlund and Montgomery. A GPU has no instruction to divide.
fn reciprocal(divisor: u64) -> [u64; 2] {
    let power = divisor.next_power_of_two();
    let multiplier = (u128::from(power - divisor) << 64) / u128::from(divisor) + 1;
    [multiplier as u64, power.ilog2().into()]
}

#[cfg(test)]
mod tests {
    use super::reciprocal;

    #[test]
    fn a_reciprocal_divides_exactly() {
        let edges = (0..63)
            .flat_map(|bits| [-1i64, 0, 1].map(|gap| (1u64 << bits).wrapping_add_signed(gap)));
        let numbers: Vec<u64> =
            edges.chain([7, 1_000_003, 6_700_417 << 20, i64::MAX as u64]).collect();
        for &divisor in numbers.iter().filter(|&&number| number > 0) {
            let [multiplier, shift] = reciprocal(divisor);
            for n in numbers.iter().flat_map(|&n| [n, (n / divisor * divisor).saturating_sub(1)]) {
                let high = ((u128::from(n) * u128::from(multiplier)) >> 64) as u64;
                assert_eq!((high + n) >> shift, n / divisor, "{n} / {divisor}");
            }
        }
    }
}
