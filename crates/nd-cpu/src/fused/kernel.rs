//! Several kernels in one pass over memory. They run one after another on blocks so small that
//! the values between them never leave the L1 cache.

use std::array;

use nd_buffer::HostArray;
use nd_buffer::internal::{Body, Input, Kernel, Operand, Target, cast_between, map, with_scratch};
use nd_core::internal::{MOST_INPUTS, MOST_PENDING};
use nd_core::{DType, Order, Result, Scalar};

const BLOCK_LEN: usize = 512;
const REGISTER_BYTES: usize = 8 * BLOCK_LEN;
/// Casts and results need four beside those of the pending values.
const REGISTERS: usize = MOST_PENDING + 4;

#[derive(Clone, Copy)]
enum Location {
    /// 0 is the output, and the inputs follow.
    Operand(usize),
    Register(usize),
    Constant(usize),
}

/// A kernel, and the locations of its result and its inputs.
enum Call {
    Unary(Kernel<2>, [Location; 2]),
    Binary(Kernel<3>, [Location; 3]),
    Ternary(Kernel<4>, [Location; 4]),
}

/// Built like a stack machine: values are pushed, and each kernel replaces its inputs.
pub(super) struct FusedKernel<'a> {
    inputs: &'a [&'a HostArray],
    output: DType,
    calls: Vec<Call>,
    /// Each holds one block of the same number.
    constants: Vec<HostArray>,
    stack: Vec<(Location, DType)>,
    /// A bit for each register that holds a value.
    busy: u32,
}

impl<'a> FusedKernel<'a> {
    /// An empty kernel on at most [`MOST_INPUTS`] inputs.
    pub(super) fn new(inputs: &'a [&'a HostArray]) -> Self {
        assert!(inputs.len() <= MOST_INPUTS);
        let (calls, constants, stack) = Default::default();
        Self { inputs, output: DType::Bool, calls, constants, stack, busy: 0 }
    }

    /// Pushes an input.
    pub(super) fn input(&mut self, index: usize) {
        self.stack.push((Location::Operand(index + 1), self.inputs[index].dtype()));
    }

    /// Pushes a number, as `dtype` holds it.
    pub(super) fn number(&mut self, value: Scalar, dtype: DType) -> Result<()> {
        let number = HostArray::scalar(value, dtype)?.cast(dtype.computed_as())?;
        self.stack.push((Location::Constant(self.constants.len()), number.dtype()));
        self.constants.push(number.broadcast_to(BLOCK_LEN)?.dup_in(Order::C)?);
        Ok(())
    }

    /// Casts the value that has `depth` others above it.
    pub(super) fn cast(&mut self, depth: usize, dtype: DType) {
        let at = self.stack.len() - 1 - depth;
        let (from, held) = self.stack[at];
        if let Some(kernel) = cast_between(held, dtype) {
            let to = self.register_after(&[from]);
            self.calls.push(Call::Unary(kernel, [to, from]));
            self.stack[at] = (to, dtype);
        }
    }

    /// Replaces the last value with the kernel's result.
    pub(super) fn unary(&mut self, kernel: Kernel<2>) {
        let x = self.pop_as(kernel.dtype_of(1));
        let result = self.register_after(&[x]);
        self.calls.push(Call::Unary(kernel, [result, x]));
        self.stack.push((result, kernel.dtype_of(0)));
    }

    /// Replaces the last two values with the kernel's result.
    pub(super) fn binary(&mut self, kernel: Kernel<3>) {
        let (b, a) = (self.pop_as(kernel.dtype_of(2)), self.pop_as(kernel.dtype_of(1)));
        let result = self.register_after(&[a, b]);
        self.calls.push(Call::Binary(kernel, [result, a, b]));
        self.stack.push((result, kernel.dtype_of(0)));
    }

    /// Replaces the last three values with the kernel's result.
    pub(super) fn ternary(&mut self, kernel: Kernel<4>) {
        let [c, b, a] = [3, 2, 1].map(|operand| self.pop_as(kernel.dtype_of(operand)));
        let result = self.register_after(&[a, b, c]);
        self.calls.push(Call::Ternary(kernel, [result, a, b, c]));
        self.stack.push((result, kernel.dtype_of(0)));
    }

    fn pop_as(&mut self, dtype: DType) -> Location {
        self.cast(0, dtype);
        self.stack.pop().expect("the cast has found it").0
    }

    /// Takes a free register for a result, and then frees those of the `spent` inputs.
    fn register_after(&mut self, spent: &[Location]) -> Location {
        let free = self.busy.trailing_ones() as usize;
        assert!(free < REGISTERS, "too many values are pending");
        self.busy |= 1 << free;
        for location in spent {
            if let Location::Register(register) = location {
                self.busy &= !(1 << register);
            }
        }
        Location::Register(free)
    }

    /// Writes the last value, which must be the result of the last call, into `target`.
    ///
    /// # Errors
    /// If an input does not broadcast to the target's shape.
    pub(super) fn run(mut self, target: Target<'_>) -> Result<()> {
        self.output = self.stack.last().expect("there is a value").1;
        let (dtype, result) = match self.calls.last_mut().expect("there is a call") {
            Call::Unary(kernel, [result, _]) => (kernel.dtype_of(0), result),
            Call::Binary(kernel, [result, ..]) => (kernel.dtype_of(0), result),
            Call::Ternary(kernel, [result, ..]) => (kernel.dtype_of(0), result),
        };
        assert!(dtype == self.output, "the last call does not give the last value");
        *result = Location::Operand(0);
        let input = |i: usize| self.inputs.get(i.wrapping_sub(1));
        let operands = array::from_fn(|i| input(i).map_or(Input::Target, |x| Input::Array(x)));
        map(self, operands, target)
    }
}

// SAFETY: `run` has the last call write the output, and all other calls write registers.
unsafe impl Body<{ MOST_INPUTS + 1 }> for FusedKernel<'_> {
    fn operands(&self) -> usize {
        1 + self.inputs.len()
    }

    fn dtype_of(&self, operand: usize) -> DType {
        if operand == 0 { self.output } else { self.inputs[operand - 1].dtype() }
    }

    fn picoseconds(&self) -> usize {
        const IN_CACHE: usize = 40;
        let cost = |call: &Call| match call {
            Call::Unary(kernel, _) => IN_CACHE + kernel.picoseconds(),
            Call::Binary(kernel, _) => IN_CACHE + kernel.picoseconds(),
            Call::Ternary(kernel, _) => IN_CACHE + kernel.picoseconds(),
        };
        self.calls.iter().map(cost).sum()
    }

    unsafe fn call(&self, pointers: [*mut u8; MOST_INPUTS + 1], len: usize) {
        with_scratch(|slots| {
            assert!(REGISTERS * REGISTER_BYTES <= size_of_val(slots));
            let registers = slots.as_mut_ptr().cast::<u8>();
            for start in (0..len).step_by(BLOCK_LEN) {
                let address = |location| match location {
                    Location::Operand(i) => {
                        pointers[i].wrapping_add(start * self.dtype_of(i).size())
                    }
                    Location::Register(i) => registers.wrapping_add(i * REGISTER_BYTES),
                    Location::Constant(i) => Operand::from(&self.constants[i]).first(),
                };
                let len = BLOCK_LEN.min(len - start);
                for call in &self.calls {
                    // SAFETY: each location has a block of the dtype that it was stacked with, and a
                    // call writes the output or a register that is none of its inputs.
                    unsafe {
                        match call {
                            Call::Unary(kernel, at) => kernel.call(each(at, address), len),
                            Call::Binary(kernel, at) => kernel.call(each(at, address), len),
                            Call::Ternary(kernel, at) => kernel.call(each(at, address), len),
                        }
                    }
                }
            }
        });
    }
}

/// As `map` of an array, which is not always inlined.
#[inline(always)]
fn each<const N: usize>(at: &[Location; N], address: impl Fn(Location) -> *mut u8) -> [*mut u8; N] {
    let mut pointers = [std::ptr::null_mut(); N];
    for i in 0..N {
        pointers[i] = address(at[i]);
    }
    pointers
}
