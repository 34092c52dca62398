//! The letters that BLAS routines take.

/// Which half of a square matrix is meant. Both include the diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "uplo")]
pub enum Triangle {
    /// On and below the diagonal.
    Lower,
    /// On and above the diagonal.
    Upper,
}

impl Triangle {
    /// Where the same elements lie in the transposed matrix.
    #[must_use]
    #[doc(hidden)]
    pub fn transposed(self) -> Self {
        match self {
            Self::Lower => Self::Upper,
            Self::Upper => Self::Lower,
        }
    }
}

/// Whether a matrix is transposed before it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Transpose {
    /// As it is.
    No,
    /// With rows and columns exchanged.
    Yes,
}

/// On which side of a product the symmetric or triangular matrix stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Side {
    /// `a b`.
    Left,
    /// `b a`.
    Right,
}

/// What is on the diagonal of a triangular matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Diagonal {
    /// The values that the array has there.
    Stored,
    /// Ones. What the array has there is ignored.
    Unit,
}

/// What a triangular matrix `a` does to `b`, in place.
#[derive(Clone, Copy, Debug)]
pub struct Triangular {
    /// Whether `b` becomes `a⁻¹ b`, and not `a b`.
    pub solves: bool,
    /// The part of `a` that is read.
    pub triangle: Triangle,
    /// Whether that includes the diagonal.
    pub diagonal: Diagonal,
}
