//! Rust's operators. They panic, at the caller's line, where their named twins return an error.

use std::ops;

use nd_core::internal::BinaryOp;
use nd_core::{Error, Result, UnaryOp};

use super::arithmetic::{evaluate, evaluate_in_place};
use super::operand::{Argument, Operand};
use super::unary;
use crate::{NdArray, NdArrayMut};

#[inline]
#[track_caller]
fn or_panic<T>(result: Result<T>) -> T {
    #[cold]
    #[track_caller]
    fn fail(error: Error) -> ! {
        panic!("{error}")
    }
    match result {
        Ok(value) => value,
        Err(error) => fail(error),
    }
}

#[inline]
fn argument(operand: &mut impl Operand) -> Argument<'_> {
    operand.argument()
}

macro_rules! binary_operator {
    (@one $trait:ident $method:ident $op:ident [$($generics:tt)*] $left:ty, $right:ty) => {
        impl<$($generics)*> ops::$trait<$right> for $left {
            type Output = NdArray;

            #[inline]
            #[track_caller]
            fn $method(mut self, mut other: $right) -> NdArray {
                or_panic(evaluate(BinaryOp::$op, argument(&mut self), argument(&mut other)))
            }
        }
    };
    // One float and one integer type on the left: with more, `(2.0 * &x).sum(0)` would not infer.
    (@numbers $trait:ident $method:ident $op:ident $($number:ty),+) => {$(
        binary_operator!(@one $trait $method $op [] $number, NdArray);
        binary_operator!(@one $trait $method $op [] $number, &NdArray);
        binary_operator!(@one $trait $method $op [] $number, &NdArrayMut<'_>);
    )+};
    ($($op:ident: $trait:ident $method:ident, $assign_trait:ident $assign:ident, $($number:ty),+;)+) => {$(
        binary_operator!(@one $trait $method $op [R: Operand] NdArray, R);
        binary_operator!(@one $trait $method $op [R: Operand] &NdArray, R);
        binary_operator!(@one $trait $method $op [R: Operand] &NdArrayMut<'_>, R);
        binary_operator!(@numbers $trait $method $op $($number),+);

        impl<R: Operand> ops::$assign_trait<R> for NdArray {
            #[inline]
            #[track_caller]
            fn $assign(&mut self, mut other: R) {
                let mut view = or_panic(self.view_mut());
                or_panic(evaluate_in_place(BinaryOp::$op, &mut view, other.argument()));
            }
        }

        impl<R: Operand> ops::$assign_trait<R> for NdArrayMut<'_> {
            #[inline]
            #[track_caller]
            fn $assign(&mut self, mut other: R) {
                or_panic(evaluate_in_place(BinaryOp::$op, self, other.argument()));
            }
        }
    )+};
}

binary_operator! {
    Add: Add add, AddAssign add_assign, f64, i64;
    Sub: Sub sub, SubAssign sub_assign, f64, i64;
    Mul: Mul mul, MulAssign mul_assign, f64, i64;
    Div: Div div, DivAssign div_assign, f64, i64;
    Rem: Rem rem, RemAssign rem_assign, f64, i64;
    And: BitAnd bitand, BitAndAssign bitand_assign, i64;
    Or: BitOr bitor, BitOrAssign bitor_assign, i64;
    Xor: BitXor bitxor, BitXorAssign bitxor_assign, i64;
}

macro_rules! unary_operator {
    ($trait:ident $method:ident for $($type:ty),+) => {$(
        impl ops::$trait for $type {
            type Output = NdArray;

            #[inline]
            #[track_caller]
            fn $method(mut self) -> NdArray {
                or_panic(unary::evaluate(UnaryOp::$trait, argument(&mut self)))
            }
        }
    )+};
}

unary_operator!(Neg neg for NdArray, &NdArray, &NdArrayMut<'_>);
unary_operator!(Not not for NdArray, &NdArray, &NdArrayMut<'_>);
