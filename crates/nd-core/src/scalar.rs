//! One value of any element type.

use std::fmt;
use std::ops::RangeInclusive;

use half::{bf16, f16};

use crate::{DType, Element, Result, bail, error, with_type};

/// One element, held exactly: an integer never passes through a float.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// A truth value.
    Bool(bool),
    /// Any signed or unsigned integer.
    Int(i128),
    /// Any float.
    Float(f64),
}

/// What an element can be read as: any [`Element`], `usize` or `isize`.
pub trait FromScalar: Stored {}

/// Seals [`FromScalar`], and names the element that holds such a value.
pub trait Stored: Sized {
    /// Itself, or an integer of 64 bits.
    type As: Element;

    /// Fails if the value does not fit.
    fn from_stored(value: Self::As) -> Result<Self>;

    /// As [`from_stored`](Self::from_stored), in the same memory if it can.
    fn from_all_stored(values: Vec<Self::As>) -> Result<Vec<Self>>;
}

impl<T: Element> FromScalar for T {}

impl<T: Element> Stored for T {
    type As = T;

    #[inline]
    fn from_stored(value: T) -> Result<T> {
        Ok(value)
    }

    fn from_all_stored(values: Vec<T>) -> Result<Vec<T>> {
        Ok(values)
    }
}

macro_rules! stored_as {
    ($($type:ty: $stored:ty),+) => {$(
        impl FromScalar for $type {}

        impl Stored for $type {
            type As = $stored;

            #[inline]
            fn from_stored(value: $stored) -> Result<Self> {
                value.try_into().map_err(|_| error!(Value, "{value} does not fit {}", stringify!($type)))
            }

            fn from_all_stored(values: Vec<$stored>) -> Result<Vec<Self>> {
                values.into_iter().map(Self::from_stored).collect()
            }
        }
    )+};
}
stored_as!(usize: u64, isize: i64);

impl Scalar {
    /// Converts to `T`, which must be able to hold the value. Floats may round.
    ///
    /// ```
    /// # use nd_core::Scalar;
    /// assert_eq!(Scalar::from(3.0).to::<u8>()?, 3);
    /// assert!(Scalar::from(300).to::<u8>().is_err());
    /// assert!(Scalar::from(0.5).to::<i32>().is_err());
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the value is out of `T`'s range, or has a fraction and `T` is no float.
    #[inline]
    pub fn to<T: FromScalar>(self) -> Result<T> {
        self.to_element().and_then(T::from_stored)
    }

    #[inline]
    fn to_element<T: Element>(self) -> Result<T> {
        let converted = match self {
            Self::Bool(value) => return Ok(value.cast()),
            Self::Float(value) => T::cast_f64(value),
            Self::Int(value) => match (i64::try_from(value), u64::try_from(value)) {
                (Ok(value), _) => T::cast_i64(value),
                (_, Ok(value)) => T::cast_u64(value),
                _ => T::cast_f64(value as f64),
            },
        };
        let held: Scalar = converted.into();
        let is_faithful = match held {
            Self::Float(held) => held.is_finite() || !self.to_f64().is_finite(),
            _ => held.to_integer() == self.to_integer(),
        };
        if !is_faithful {
            bail!(Value, "{self} does not fit {}", T::DTYPE);
        }
        Ok(converted)
    }

    /// The nearest `f64`; `true` is 1.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// Whether an array of `dtype` can hold this value; see [`Scalar::to`].
    pub fn fits(self, dtype: DType) -> bool {
        with_type!(element, dtype, T => self.to::<T>().is_ok(), else false)
    }

    #[inline]
    fn to_integer(self) -> Option<i128> {
        match self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value),
            Self::Float(value) => (value.fract() == 0.0).then_some(value as i128),
        }
    }
}

impl DType {
    /// From the lowest finite value to the highest.
    ///
    /// # Errors
    /// For strings.
    #[doc(alias = "minMax", alias = "finfo", alias = "iinfo")]
    pub fn limits(self) -> Result<RangeInclusive<Scalar>> {
        with_type!([F64 f64, F32 f32, F16 f16, BF16 bf16], self, T => Ok(T::MIN.into()..=T::MAX.into()),
        else with_type!(integer, self, T => Ok(T::MIN.into()..=T::MAX.into()), else match self {
            Self::Bool => Ok(false.into()..=true.into()),
            _ => bail!(DType, "strings have no limits"),
        }))
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            // Unlike `Display`, this form switches to an exponent for extreme magnitudes.
            Self::Float(value) => fmt::Debug::fmt(value, f),
        }
    }
}

macro_rules! scalar_from {
    ($variant:ident: $($type:ty),+; |$value:ident| $widen:expr) => {$(
        impl From<$type> for Scalar {
            #[inline]
            fn from($value: $type) -> Self {
                Self::$variant($widen)
            }
        }
    )+};
}

scalar_from!(Bool: bool; |value| value);
scalar_from!(Int: i8, i16, i32, i64, isize, u8, u16, u32, u64, usize; |value| value as i128);
scalar_from!(Float: f64; |value| value);
scalar_from!(Float: f32, f16, bf16; |value| value.into());
