//! Several kernels in one pass over memory. They run one after another on blocks so small that
//! the values between them never leave the L1 cache.

use nd_buffer::HostArray;
use nd_buffer::internal::{Body, Kernel, Operand, cast_between, with_scratch};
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
pub(crate) struct FusedKernel {
    /// The dtypes of the output and of the inputs, and how many of them there are.
    dtypes: [DType; MOST_INPUTS + 1],
    operands: usize,
    calls: Vec<Call>,
    /// Each holds one block of the same number.
    constants: Vec<HostArray>,
    stack: Vec<(Location, DType)>,
    /// A bit for each register that holds a value.
    busy: u32,
}

impl FusedKernel {
    /// An empty kernel on at most [`MOST_INPUTS`] inputs of these dtypes.
    pub(super) fn new(inputs: impl ExactSizeIterator<Item = DType>) -> Self {
        assert!(inputs.len() <= MOST_INPUTS);
        let (mut dtypes, operands) = ([DType::Bool; MOST_INPUTS + 1], 1 + inputs.len());
        dtypes[1..].iter_mut().zip(inputs).for_each(|(place, dtype)| *place = dtype);
        let (calls, constants, stack) = Default::default();
        Self { dtypes, operands, calls, constants, stack, busy: 0 }
    }

    /// Pushes an input.
    pub(super) fn input(&mut self, index: usize) {
        self.stack.push((Location::Operand(index + 1), self.dtypes[1..self.operands][index]));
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

    /// Makes the last value, which must be the result of the last call, the output.
    pub(super) fn finished(mut self) -> Self {
        self.dtypes[0] = self.stack.last().expect("there is a value").1;
        let (dtype, result) = match self.calls.last_mut().expect("there is a call") {
            Call::Unary(kernel, [result, _]) => (kernel.dtype_of(0), result),
            Call::Binary(kernel, [result, ..]) => (kernel.dtype_of(0), result),
            Call::Ternary(kernel, [result, ..]) => (kernel.dtype_of(0), result),
        };
        assert!(dtype == self.dtypes[0], "the last call does not give the last value");
        *result = Location::Operand(0);
        self
    }
}

// SAFETY: only a `finished` kernel is run. Its last call writes the output, and all others registers.
unsafe impl Body<{ MOST_INPUTS + 1 }> for FusedKernel {
    fn operands(&self) -> usize {
        self.operands
    }

    fn dtype_of(&self, operand: usize) -> DType {
        self.dtypes[operand]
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
