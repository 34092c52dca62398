//! Straight-line code on single elements, written a step at a time.

use std::fmt::{self, Display, Write};

use nd_buffer::HostArray;
use nd_core::internal::Term;
use nd_core::{DType, Order, Result};

use crate::launch::Launch;

/// A variable of the kernel.
#[derive(Clone, Copy)]
pub(crate) struct Value {
    number: usize,
    pub(crate) dtype: DType,
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.number)
    }
}

pub(crate) struct Steps {
    pub(crate) code: String,
    /// The bytes of each. The code reads them from an array `numbers`.
    numbers: Vec<u64>,
    values: usize,
}

impl Steps {
    pub(crate) fn new() -> Self {
        Self { code: String::with_capacity(256), numbers: Vec::new(), values: 0 }
    }

    /// A variable that the caller defines.
    pub(crate) fn value(&mut self, dtype: DType) -> Value {
        self.values += 1;
        Value { number: self.values, dtype }
    }

    fn step(&mut self, dtype: DType, code: fmt::Arguments<'_>) -> Value {
        let value = self.value(dtype);
        writeln!(self.code, "    const {dtype} {value} = {code};")
            .expect("a string takes any text");
        value
    }

    /// The bytes of a scalar on the host, taken as `dtype`, which has its width. It is an argument,
    /// so another value needs no other kernel.
    pub(crate) fn number(&mut self, x: &HostArray, dtype: DType) -> Result<Value> {
        let (mut word, index) = ([0; 8], self.numbers.len());
        let element = x.to_buffer(Order::C)?;
        let bytes = element.as_bytes()?;
        word[..bytes.len()].copy_from_slice(bytes);
        self.numbers.push(u64::from_ne_bytes(word));
        Ok(self.step(dtype, format_args!("bits_as<{dtype}>(numbers[{index}])")))
    }

    pub(crate) fn cast(&mut self, value: Value, dtype: DType) -> Value {
        if value.dtype == dtype {
            value
        } else {
            self.step(dtype, format_args!("to<{dtype}>({value})"))
        }
    }

    /// A function of `ops.cu`, which gives `dtype`.
    pub(crate) fn call(&mut self, op: impl Display, arguments: &[Value], dtype: DType) -> Value {
        self.step(dtype, format_args!("op_{op}({})", listed(arguments.iter())))
    }

    /// The value of `terms`. Each step rounds to its own dtype.
    pub(crate) fn terms(&mut self, terms: &[Term], inputs: &[Value]) -> Result<Value> {
        const WELL_FORMED: &str = "the terms are in postfix order";
        let mut stack = Vec::new();
        for &term in terms {
            let mut pop =
                |dtype: DType| self.cast(stack.pop().expect(WELL_FORMED), dtype.computed_as());
            let (value, dtype) = match term {
                Term::Input(index) => {
                    stack.push(inputs[index]);
                    continue;
                }
                Term::Number(value, dtype) => {
                    (self.number(&HostArray::scalar(value, dtype)?, dtype)?, dtype)
                }
                Term::Unary(op, dtype) => {
                    let x = pop(dtype);
                    (self.call(op, &[x], dtype.computed_as()), dtype)
                }
                Term::Binary(op, dtype) => {
                    let (b, a) = (pop(dtype), pop(dtype));
                    (self.call(op, &[a, b], dtype.computed_as()), dtype)
                }
            };
            stack.push(self.cast(value, dtype));
        }
        Ok(stack.pop().expect(WELL_FORMED))
    }

    /// The words of `numbers`. There is one more, since C++ has no empty arrays.
    pub(crate) fn words(&self) -> Vec<u64> {
        [&self.numbers[..], &[0]].concat()
    }
}

impl Launch {
    /// Defines `name` as a struct that is called as the function of one input that `terms` spell, and
    /// pushes one.
    pub(crate) fn function(self, name: &str, dtype: DType, terms: &[Term]) -> Result<Self> {
        let mut steps = Steps::new();
        let x = steps.value(dtype);
        let (result, words) = (steps.terms(terms, &[x])?, steps.words());
        let (count, code) = (words.len(), &steps.code);
        let call = format_args!(
            "{dtype} operator()({dtype} {x}) const {{\n{code}    return {result};\n}}"
        );
        Ok(self.line(format_args!("struct {name} {{ u64 numbers[{count}]; {call} }};")).bits(words))
    }
}

pub(crate) fn listed(items: impl Iterator<Item: Display> + Clone) -> impl Display {
    let separators = || std::iter::once("").chain(std::iter::repeat(", "));
    fmt::from_fn(move |f| {
        separators().zip(items.clone()).try_for_each(|(comma, item)| write!(f, "{comma}{item}"))
    })
}
