//! Sizes that may depend on the inputs, such as `batch * (steps - 2)`.
//!
//! An open size is a polynomial whose factors are symbols and rounded quotients. It is kept in one
//! normal form, so that two ways to the same size usually compare as equal.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{fmt, iter, ops};

use nd_core::{Result, error};

/// Real models stay far below this. A larger expression is dropped, so that no file can make one
/// grow without bound.
const MOST_FACTORS: usize = 32;

/// The size of an axis, or an item in a list of sizes, which may be negative.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dim {
    /// The same in every run.
    Fixed(i64),
    /// A sum of terms, at least one of which has a symbol.
    Open(Arc<[Monomial]>),
    /// It cannot be told before the run, or it overflowed.
    Unknown,
}

/// A product of factors, which are sorted.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Monomial {
    /// What is multiplied.
    pub factors: Vec<Factor>,
    /// The fixed factor.
    pub coefficient: i64,
}

/// An open part of a size.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Factor {
    /// The size that has this number.
    Symbol(usize),
    /// Rounded down. The divisor is above 1.
    Quotient(Dim, i64),
}

/// The value of each symbol in one run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Symbols(Vec<Option<i64>>);

impl Symbols {
    /// So many symbols, which all have this value.
    pub(crate) fn all(count: usize, value: i64) -> Self {
        Self(vec![Some(value); count])
    }

    /// Gives a lone symbol its value, if it has none yet. Tells whether `dim` then is `size`.
    pub(crate) fn bind(&mut self, dim: &Dim, size: usize) -> bool {
        if let Some(symbol) = dim.as_symbol() {
            self.0.resize(self.0.len().max(symbol + 1), None);
            return *self.0[symbol].get_or_insert(size as i64) == size as i64;
        }
        dim.eval(self) == Some(size as i64)
    }
}

impl Dim {
    /// The symbol with this number.
    pub fn symbol(number: usize) -> Self {
        Self::of(Factor::Symbol(number))
    }

    fn of(factor: Factor) -> Self {
        Self::from_terms([Some(Monomial { factors: vec![factor], coefficient: 1 })])
    }

    /// The size, if it is the same in every run.
    pub fn fixed(&self) -> Option<usize> {
        self.integer()?.try_into().ok()
    }

    pub(crate) fn integer(&self) -> Option<i64> {
        match self {
            Self::Fixed(value) => Some(*value),
            Self::Open(_) | Self::Unknown => None,
        }
    }

    /// The size, for a rule that cannot do without it. Its error tells an importer to lower the
    /// model again with fewer symbols.
    pub fn value(&self) -> Result<usize> {
        self.fixed().ok_or_else(|| error!(Unsupported, "it depends on the exact size of its input"))
    }

    /// Whether two sizes are equal, for a rule that acts on the answer. It fails as
    /// [`value`](Self::value) does if the answer depends on the run.
    pub fn is(&self, other: impl Into<Self>) -> Result<bool> {
        let difference = self - other;
        difference.integer().map_or_else(|| difference.value().map(|_| false), |it| Ok(it == 0))
    }

    pub(crate) fn as_symbol(&self) -> Option<usize> {
        match self.as_term()? {
            Monomial { factors, coefficient: 1 } if let [Factor::Symbol(symbol)] = factors[..] => {
                Some(symbol)
            }
            _ => None,
        }
    }

    fn as_term(&self) -> Option<&Monomial> {
        match self {
            Self::Open(terms) if terms.len() == 1 => Some(&terms[0]),
            _ => None,
        }
    }

    /// `None` if a symbol has no value, or the size overflows.
    #[inline]
    pub(crate) fn eval(&self, symbols: &Symbols) -> Option<i64> {
        match self {
            Self::Open(terms) => Self::eval_terms(terms, symbols),
            Self::Fixed(_) | Self::Unknown => self.integer(),
        }
    }

    fn eval_terms(terms: &[Monomial], symbols: &Symbols) -> Option<i64> {
        let times = |product: i64, factor: &Factor| {
            product.checked_mul(match factor {
                Factor::Symbol(symbol) => (*symbols.0.get(*symbol)?)?,
                Factor::Quotient(dim, divisor) => dim.eval(symbols)?.div_euclid(*divisor),
            })
        };
        terms.iter().try_fold(0i64, |sum, term| {
            sum.checked_add(term.factors.iter().try_fold(term.coefficient, times)?)
        })
    }

    /// The same size, with each symbol replaced by what `size_of` gives for its number.
    pub(crate) fn substitute(&self, size_of: &impl Fn(usize) -> Self) -> Self {
        let Self::Open(terms) = self else { return self.clone() };
        let factor = |factor: &Factor| match factor {
            Factor::Symbol(symbol) => size_of(*symbol),
            Factor::Quotient(dim, divisor) => dim.substitute(size_of).div_floor(*divisor as usize),
        };
        let term = |term: &Monomial| {
            term.factors.iter().map(factor).product::<Self>() * Self::Fixed(term.coefficient)
        };
        terms.iter().map(term).sum()
    }

    /// The quotient, rounded down.
    pub fn div_floor(&self, divisor: usize) -> Self {
        let Ok(divisor @ 1..) = i64::try_from(divisor) else { return Self::Unknown };
        let part = |of: fn(i64, i64) -> i64| {
            Self::from_terms(self.terms().into_iter().map(|term| {
                term.map(|term| Monomial { coefficient: of(term.coefficient, divisor), ..term })
            }))
        };
        let (whole, rest) = (part(i64::div_euclid), part(i64::rem_euclid));
        let Self::Open(terms) = &rest else { return whole };
        // A quotient of a quotient is one quotient, so a chain of strides stays short.
        if let Some(Monomial { factors, coefficient: 1 }) = terms.last()
            && let [Factor::Quotient(inner, first)] = &factors[..]
            && let Some(offset) = (&rest - Self::of(factors[0].clone())).integer()
            && let Some(both) = first.checked_mul(divisor)
        {
            return whole
                + (inner + Self::Fixed(offset) * Self::Fixed(*first)).div_floor(both as _);
        }
        whole + Self::of(Factor::Quotient(rest, divisor))
    }

    /// The quotient, rounded down, where the symbols of `divisor` cancel.
    pub fn div(&self, divisor: &Self) -> Self {
        let Some(Monomial { factors, coefficient }) = divisor.as_term() else {
            return match divisor.fixed() {
                Some(divisor) => self.div_floor(divisor),
                None if self == divisor && *self != Self::Unknown => Self::Fixed(1),
                None => Self::Unknown,
            };
        };
        let cancel = |term: Option<Monomial>| {
            let mut term = term?;
            for factor in factors {
                term.factors.remove(term.factors.iter().position(|own| own == factor)?);
            }
            Some(term)
        };
        Self::from_terms(self.terms().into_iter().map(cancel)).div(&Self::Fixed(*coefficient))
    }

    /// An unknown size has one term, which is `None`.
    fn terms(&self) -> Vec<Option<Monomial>> {
        match self {
            &Self::Fixed(coefficient) => vec![Some(Monomial { factors: Vec::new(), coefficient })],
            Self::Open(terms) => terms.iter().cloned().map(Some).collect(),
            Self::Unknown => vec![None],
        }
    }

    fn from_terms(terms: impl IntoIterator<Item = Option<Monomial>>) -> Self {
        let mut sums = BTreeMap::new();
        for term in terms {
            let Some(Monomial { factors, coefficient }) = term else { return Self::Unknown };
            let sum = sums.entry(factors).or_insert(0i64);
            let Some(total) = sum.checked_add(coefficient) else { return Self::Unknown };
            *sum = total;
        }
        sums.retain(|_, sum| *sum != 0);
        if sums.keys().all(Vec::is_empty) {
            return Self::Fixed(sums.into_values().sum());
        }
        let terms =
            sums.into_iter().map(|(factors, coefficient)| Monomial { factors, coefficient });
        let dim = Self::Open(terms.collect());
        if dim.factor_count() > MOST_FACTORS { Self::Unknown } else { dim }
    }

    fn factor_count(&self) -> usize {
        let Self::Open(terms) = self else { return 0 };
        let count = |factor: &Factor| match factor {
            Factor::Symbol(_) => 1,
            Factor::Quotient(dim, _) => 1 + dim.factor_count(),
        };
        terms.iter().flat_map(|term| &term.factors).map(count).sum()
    }

    fn plus(&self, other: &Self) -> Self {
        match self.integer().zip(other.integer()) {
            Some((a, b)) => a.checked_add(b).map_or(Self::Unknown, Self::Fixed),
            None => Self::from_terms(self.terms().into_iter().chain(other.terms())),
        }
    }

    fn minus(&self, other: &Self) -> Self {
        self.plus(&other.times(&Self::Fixed(-1)))
    }

    fn times(&self, other: &Self) -> Self {
        if let Some((a, b)) = self.integer().zip(other.integer()) {
            return a.checked_mul(b).map_or(Self::Unknown, Self::Fixed);
        }
        let product = |a: &Option<Monomial>, b: &Option<Monomial>| {
            let (a, b) = (a.as_ref()?, b.as_ref()?);
            let mut factors = [&a.factors[..], &b.factors].concat();
            factors.sort();
            Some(Monomial { factors, coefficient: a.coefficient.checked_mul(b.coefficient)? })
        };
        let (ours, theirs) = (self.terms(), other.terms());
        Self::from_terms(ours.iter().flat_map(|a| theirs.iter().map(move |b| product(a, b))))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $by_reference:ident),+) => {$(
        impl<R: Into<Dim>> ops::$trait<R> for &Dim {
            type Output = Dim;

            fn $method(self, other: R) -> Dim {
                self.$by_reference(&other.into())
            }
        }

        impl<R: Into<Dim>> ops::$trait<R> for Dim {
            type Output = Dim;

            fn $method(self, other: R) -> Dim {
                self.$by_reference(&other.into())
            }
        }
    )+};
}
operators!(Add add plus, Sub sub minus, Mul mul times);

impl<D: Into<Dim>> iter::Product<D> for Dim {
    fn product<I: Iterator<Item = D>>(dims: I) -> Self {
        dims.fold(Self::Fixed(1), |all, dim| all * dim)
    }
}

impl<D: Into<Dim>> iter::Sum<D> for Dim {
    fn sum<I: Iterator<Item = D>>(dims: I) -> Self {
        dims.fold(Self::Fixed(0), |all, dim| all + dim)
    }
}

impl From<usize> for Dim {
    fn from(size: usize) -> Self {
        size.try_into().map_or(Self::Unknown, Self::Fixed)
    }
}

impl From<&Dim> for Dim {
    fn from(dim: &Dim) -> Self {
        dim.clone()
    }
}

/// Whether it is this size in every run.
impl PartialEq<usize> for Dim {
    fn eq(&self, size: &usize) -> bool {
        self.fixed() == Some(*size)
    }
}

/// A number or `?`, so that shapes print in errors as those of arrays do.
impl fmt::Debug for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.integer() {
            Some(value) => write!(f, "{value}"),
            None => f.write_str("?"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(batch: i64, steps: i64) -> Symbols {
        Symbols(vec![Some(batch), Some(steps)])
    }

    #[test]
    fn two_ways_to_a_size_compare_as_equal() {
        let (batch, steps) = (Dim::symbol(0), Dim::symbol(1));
        let rows = &batch * (&steps - 2);
        assert_eq!(rows, &steps * &batch - &batch - &batch);
        assert_eq!((&rows * 6).div(&(&batch * 3)), (&steps - 2) * 2);
        assert_eq!((&steps * 4 + 7).div_floor(4), &steps + 1);
        assert_eq!(&rows - &rows, 0);
        assert!(steps.is(5).is_err() && !steps.is(&steps + 1).unwrap());
    }

    #[test]
    fn a_chain_of_strided_windows_is_one_quotient() {
        let windows = [(3, 2), (5, 3), (1, 2), (2, 1), (4, 2)].repeat(3);
        let mut size = Dim::symbol(1);
        for &(kernel, stride) in &windows {
            size = (size - kernel).div_floor(stride) + 1;
        }
        assert_eq!(size.factor_count(), 2);
        for steps in (0..200_000).step_by(997) {
            let slide = |size: i64, &(kernel, stride): &(usize, usize)| {
                (size - kernel as i64).div_euclid(stride as i64) + 1
            };
            assert_eq!(size.eval(&at(1, steps)), Some(windows.iter().fold(steps, slide)));
        }
    }

    #[test]
    fn what_overflows_or_grows_too_large_is_unknown() {
        assert_eq!(Dim::Fixed(i64::MAX) + 1, Dim::Unknown);
        assert_eq!((Dim::symbol(0) * Dim::symbol(1)).eval(&at(1 << 40, 1 << 40)), None);
        let squared = (0..100).fold(Dim::symbol(0) + Dim::symbol(1), |dim, _| &dim * &dim);
        assert_eq!(squared, Dim::Unknown);
    }
}
