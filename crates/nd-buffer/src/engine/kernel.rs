//! Element-wise kernels: plain loops over contiguous elements of one type.

use std::marker::PhantomData;

use nd_core::{DType, Element};

/// `len` contiguous elements of each operand. The output comes first, and may be the first input.
pub struct Run<const N: usize> {
    pub(crate) pointers: [*mut u8; N],
    pub(crate) len: usize,
    pub(crate) reads: DType,
    pub(crate) writes: DType,
}

/// Proof that every output element of a [`Run`] has been written. A kernel must return it, because
/// its output may be scratch memory, whose old bytes are not valid bools.
pub struct Written<'run>(pub(super) PhantomData<&'run ()>);

impl<const N: usize> Run<N> {
    /// Leaves the loop to `write`, which is given the pointers and the length.
    ///
    /// # Safety
    /// It must write a valid value to every element of the output, and write nothing else.
    #[inline(always)]
    pub unsafe fn write_with<T: Element>(
        &self,
        write: impl FnOnce([*mut T; N], usize),
    ) -> Written<'_> {
        assert!(self.reads == T::DTYPE && self.writes == T::DTYPE);
        write(self.pointers.map(<*mut u8>::cast), self.len);
        Written(PhantomData)
    }

    /// Writes `f` of each place's operands, of which the last is one element for all places. The
    /// first stands for the output, and is to be ignored.
    #[inline(always)]
    pub fn map_with_number<T: Element>(&self, f: impl Fn([T; N]) -> T) -> Written<'_> {
        assert!(self.reads == T::DTYPE && self.writes == T::DTYPE && self.len > 0);
        let (out, pointers) = (self.pointers[0].cast::<T>(), self.pointers);
        // SAFETY: the type has been checked, and each pointer is to as many elements as are read.
        unsafe {
            let mut values = [pointers[N - 1].cast::<T>().read(); N];
            macro_rules! from {
                ($first:expr) => {
                    for i in 0..self.len {
                        values[1] = $first.add(i).read();
                        for operand in 2..N - 1 {
                            values[operand] = pointers[operand].cast::<T>().add(i).read();
                        }
                        out.add(i).write(f(values));
                    }
                };
            }
            if pointers[0] == pointers[1] { from!(out) } else { from!(pointers[1].cast::<T>()) }
        }
        Written(PhantomData)
    }
}

// An op in place has a loop of its own with one pointer. Given two equal pointers, the compiler's
// overlap check would choose its scalar loop.
impl Run<2> {
    /// Writes `f` of each input element.
    #[inline(always)]
    pub fn map<T: Element, U: Element>(&self, f: impl Fn(T) -> U) -> Written<'_> {
        assert!(self.reads == T::DTYPE && self.writes == U::DTYPE);
        let (out, a, len) = (self.pointers[0].cast::<U>(), self.pointers[1].cast::<T>(), self.len);
        // SAFETY: the types have been checked, and each pointer is to `len` elements.
        unsafe {
            if T::DTYPE == U::DTYPE && out.cast() == a {
                for i in 0..len {
                    out.add(i).write(f(out.add(i).cast::<T>().read()));
                }
            } else {
                for i in 0..len {
                    out.add(i).write(f(a.add(i).read()));
                }
            }
        }
        Written(PhantomData)
    }
}

impl Run<3> {
    /// Writes `f` of each pair of input elements.
    #[inline(always)]
    pub fn map<T: Element, U: Element>(&self, f: impl Fn(T, T) -> U) -> Written<'_> {
        assert!(self.reads == T::DTYPE && self.writes == U::DTYPE);
        let ([out, a, b], len) = (self.pointers.map(<*mut u8>::cast::<T>), self.len);
        // SAFETY: the types have been checked, and each pointer is to `len` elements.
        unsafe {
            if T::DTYPE == U::DTYPE && out == a {
                for i in 0..len {
                    out.cast::<U>().add(i).write(f(out.add(i).read(), b.add(i).read()));
                }
            } else {
                for i in 0..len {
                    out.cast::<U>().add(i).write(f(a.add(i).read(), b.add(i).read()));
                }
            }
        }
        Written(PhantomData)
    }
}

impl Run<4> {
    /// Writes `f` of each three input elements.
    #[inline(always)]
    pub fn map<T: Element, U: Element>(&self, f: impl Fn(T, T, T) -> U) -> Written<'_> {
        assert!(self.reads == T::DTYPE && self.writes == U::DTYPE);
        let ([out, a, b, c], len) = (self.pointers.map(<*mut u8>::cast::<T>), self.len);
        // SAFETY: the types have been checked, and each pointer is to `len` elements.
        unsafe {
            if T::DTYPE == U::DTYPE && out == a {
                for i in 0..len {
                    out.add(i).cast::<U>().write(f(*out.add(i), *b.add(i), *c.add(i)));
                }
            } else {
                for i in 0..len {
                    out.cast::<U>().add(i).write(f(*a.add(i), *b.add(i), *c.add(i)));
                }
            }
        }
        Written(PhantomData)
    }
}

/// What the tiling runs on each tile: one kernel, or several that are fused.
///
/// # Safety
/// - Each method must give the same answer every time.
/// - [`Body::call`] must write a valid value to every element of the output, and write nothing else.
///   It may read only the operands that it uses.
/// - The kernel of [`Body::for_number`] must have the same dtypes, and read only one element of the
///   last operand.
/// - [`Body::is_copy`] may be true only with two operands, which it wants in the dtypes that their
///   arrays have. They must have one dtype, and the input must not be the output.
pub unsafe trait Body<const N: usize>: Sync {
    /// How many of the `N` operands it uses. The first is the output.
    fn operands(&self) -> usize {
        N
    }

    /// The dtype that it wants an operand in.
    fn dtype_of(&self, operand: usize) -> DType;

    /// Its rough cost for an element, on top of the memory traffic.
    fn picoseconds(&self) -> usize;

    /// Whether it only copies, so that staging alone does its job.
    fn is_copy(&self) -> bool {
        false
    }

    /// A kernel that does the same where the last operand is one element, which spares staging it.
    fn for_number(&self) -> Option<Kernel<N>> {
        None
    }

    /// # Safety
    /// Each pointer must be to `len` elements of that operand's dtype. The output must be writable,
    /// and either the same as an input or apart from it.
    unsafe fn call(&self, pointers: [*mut u8; N], len: usize);

    /// A guess at the time for `len` elements on one thread.
    #[inline]
    fn nanoseconds(&self, len: usize) -> usize {
        const PICOSECONDS_A_BYTE: usize = 25;
        let bytes: usize = (0..self.operands()).map(|i| self.dtype_of(i).size()).sum();
        (len >> 10).saturating_mul(self.picoseconds() + bytes * PICOSECONDS_A_BYTE)
    }
}

/// An element-wise loop over `N` operands, the output included.
#[derive(Clone, Copy)]
pub struct Kernel<const N: usize> {
    body: fn(&Run<N>) -> Written<'_>,
    number_body: Option<fn(&Run<N>) -> Written<'_>>,
    reads: DType,
    writes: DType,
    picoseconds: u32,
    is_copy: bool,
}

impl<const N: usize> Kernel<N> {
    /// A kernel that reads and writes these dtypes, and takes about `picoseconds` an element on
    /// top of its memory traffic.
    ///
    /// ```
    /// # use {nd_buffer::internal::Kernel, nd_core::DType};
    /// Kernel::<2>::new(DType::U8, DType::Bool, 0, |run| run.map(|x: u8| x > 0));
    /// ```
    ///
    /// A body that writes nothing does not compile:
    ///
    /// ```compile_fail,E0308
    /// # use {nd_buffer::internal::Kernel, nd_core::DType};
    /// Kernel::<2>::new(DType::U8, DType::Bool, 0, |_| ());
    /// ```
    #[inline]
    pub fn new(
        reads: DType,
        writes: DType,
        picoseconds: u32,
        body: fn(&Run<N>) -> Written<'_>,
    ) -> Self {
        Self { body, number_body: None, reads, writes, picoseconds, is_copy: false }
    }

    /// Adds the body of [`Body::for_number`].
    ///
    /// # Safety
    /// It must read only one element of the last operand, as `map_with_number` does.
    #[inline]
    #[must_use]
    pub unsafe fn with_number_body(self, body: fn(&Run<N>) -> Written<'_>) -> Self {
        Self { number_body: Some(body), ..self }
    }

    pub(crate) fn marked_as_copy(self) -> Self {
        Self { is_copy: self.reads == self.writes, ..self }
    }
}

// SAFETY: only a function that writes the whole run can return `Written`, and only `cast::copy` marks
// a kernel as a copy.
unsafe impl<const N: usize> Body<N> for Kernel<N> {
    #[inline]
    fn dtype_of(&self, operand: usize) -> DType {
        if operand == 0 { self.writes } else { self.reads }
    }

    #[inline]
    fn picoseconds(&self) -> usize {
        self.picoseconds as usize
    }

    #[inline]
    fn is_copy(&self) -> bool {
        self.is_copy
    }

    #[inline]
    fn for_number(&self) -> Option<Self> {
        self.number_body.map(|body| Self { body, ..*self })
    }

    #[inline]
    unsafe fn call(&self, pointers: [*mut u8; N], len: usize) {
        (self.body)(&Run { pointers, len, reads: self.reads, writes: self.writes });
    }
}
