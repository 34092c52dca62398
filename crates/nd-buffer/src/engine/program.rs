//! Several kernels in one pass over memory. They run one after another on blocks so small that
//! the values between them never leave the L1 cache.

use std::array;

use nd_core::{DType, Order, Result, Scalar};

use super::cast::cast_kernel;
use super::kernel::{Body, Kernel};
use super::map::map;
use super::operand::{Input, Target};
use super::scratch::with_scratch;
use crate::{Buffer, HostArray};

/// The most arrays that a program reads.
pub const MOST_INPUTS: usize = 8;
/// The most values that may wait on a program's stack. Casts and results take the other registers.
pub const MOST_PENDING: usize = REGISTERS - 4;

const BLOCK_LEN: usize = 512;
const REGISTER_BYTES: usize = 8 * BLOCK_LEN;
const REGISTERS: usize = 24;

#[derive(Clone, Copy)]
enum Place {
    /// 0 is the output, and the inputs follow.
    Operand(usize),
    Register(usize),
    Constant(usize),
}

/// A kernel, and the places of its result and its inputs.
enum Step {
    Unary(Kernel<2>, [Place; 2]),
    Binary(Kernel<3>, [Place; 3]),
}

/// Built like a stack machine: values are pushed, and each kernel replaces its inputs.
pub struct Program<'a> {
    inputs: &'a [&'a HostArray],
    output: DType,
    steps: Vec<Step>,
    /// Each holds one block of the same number.
    constants: Vec<Buffer>,
    stack: Vec<(Place, DType)>,
    /// A bit for each register that holds a value.
    busy: u32,
}

impl<'a> Program<'a> {
    /// An empty program on at most [`MOST_INPUTS`] inputs.
    pub fn new(inputs: &'a [&'a HostArray]) -> Self {
        assert!(inputs.len() <= MOST_INPUTS);
        let (steps, constants, stack) = Default::default();
        Self { inputs, output: DType::Bool, steps, constants, stack, busy: 0 }
    }

    /// Pushes an input.
    pub fn input(&mut self, index: usize) {
        self.stack.push((Place::Operand(index + 1), self.inputs[index].dtype()));
    }

    /// Pushes a number, as `dtype` holds it.
    pub fn number(&mut self, value: Scalar, dtype: DType) -> Result<()> {
        let number = HostArray::scalar(value, dtype)?.cast(dtype.computed_as())?;
        self.stack.push((Place::Constant(self.constants.len()), number.dtype()));
        self.constants.push(number.broadcast_to(BLOCK_LEN)?.to_buffer(Order::C)?);
        Ok(())
    }

    /// Casts the value that has `depth` others above it.
    pub fn cast(&mut self, depth: usize, dtype: DType) {
        let at = self.stack.len() - 1 - depth;
        let (from, held) = self.stack[at];
        if held != dtype {
            let to = self.register_after(&[from]);
            self.steps.push(Step::Unary(cast_kernel(held, dtype), [to, from]));
            self.stack[at] = (to, dtype);
        }
    }

    /// Replaces the last value with the kernel's result.
    pub fn unary(&mut self, kernel: Kernel<2>) {
        let x = self.pop_as(kernel.dtype_of(1));
        let result = self.register_after(&[x]);
        self.steps.push(Step::Unary(kernel, [result, x]));
        self.stack.push((result, kernel.dtype_of(0)));
    }

    /// Replaces the last two values with the kernel's result.
    pub fn binary(&mut self, kernel: Kernel<3>) {
        let (b, a) = (self.pop_as(kernel.dtype_of(2)), self.pop_as(kernel.dtype_of(1)));
        let result = self.register_after(&[a, b]);
        self.steps.push(Step::Binary(kernel, [result, a, b]));
        self.stack.push((result, kernel.dtype_of(0)));
    }

    fn pop_as(&mut self, dtype: DType) -> Place {
        self.cast(0, dtype);
        self.stack.pop().expect("the cast has found it").0
    }

    /// A register apart from those of `spent`, which are free from the next step on.
    fn register_after(&mut self, spent: &[Place]) -> Place {
        let free = self.busy.trailing_ones() as usize;
        assert!(free < REGISTERS, "too many values are pending");
        self.busy |= 1 << free;
        for place in spent {
            if let Place::Register(register) = place {
                self.busy &= !(1 << register);
            }
        }
        Place::Register(free)
    }

    /// Writes the last value, which must be the result of the last step, into `target`.
    ///
    /// # Errors
    /// If an input does not broadcast to the target's shape.
    pub fn run(mut self, target: Target<'_>) -> Result<()> {
        self.output = self.stack.last().expect("there is a value").1;
        match self.steps.last_mut().expect("there is a step") {
            Step::Unary(kernel, [result, _]) if kernel.dtype_of(0) == self.output => {
                *result = Place::Operand(0);
            }
            Step::Binary(kernel, [result, ..]) if kernel.dtype_of(0) == self.output => {
                *result = Place::Operand(0);
            }
            _ => panic!("the last step does not give the last value"),
        }
        let input = |i: usize| self.inputs.get(i.wrapping_sub(1));
        let operands = array::from_fn(|i| input(i).map_or(Input::Target, |x| Input::Array(x)));
        map(self, operands, target)
    }
}

// SAFETY: `run` has the last step write the output, and all other steps write registers.
unsafe impl Body<{ MOST_INPUTS + 1 }> for Program<'_> {
    fn operands(&self) -> usize {
        1 + self.inputs.len()
    }

    fn dtype_of(&self, operand: usize) -> DType {
        if operand == 0 { self.output } else { self.inputs[operand - 1].dtype() }
    }

    fn picoseconds(&self) -> usize {
        const IN_CACHE: usize = 40;
        let cost = |step: &Step| match step {
            Step::Unary(kernel, _) => IN_CACHE + kernel.picoseconds(),
            Step::Binary(kernel, _) => IN_CACHE + kernel.picoseconds(),
        };
        self.steps.iter().map(cost).sum()
    }

    unsafe fn call(&self, pointers: [*mut u8; MOST_INPUTS + 1], len: usize) {
        with_scratch(|slots| {
            assert!(REGISTERS * REGISTER_BYTES <= size_of_val(slots));
            let registers = slots.as_mut_ptr().cast::<u8>();
            for start in (0..len).step_by(BLOCK_LEN) {
                let address = |place| match place {
                    Place::Operand(i) => pointers[i].wrapping_add(start * self.dtype_of(i).size()),
                    Place::Register(i) => registers.wrapping_add(i * REGISTER_BYTES),
                    Place::Constant(i) => self.constants[i].memory.as_ptr().cast_mut(),
                };
                let len = BLOCK_LEN.min(len - start);
                for step in &self.steps {
                    // SAFETY: each place has a block of the dtype that it was stacked with, and a
                    // step writes the output or a register that is none of its inputs.
                    unsafe {
                        match step {
                            Step::Unary(kernel, places) => kernel.call(places.map(address), len),
                            Step::Binary(kernel, places) => kernel.call(places.map(address), len),
                        }
                    }
                }
            }
        });
    }
}
