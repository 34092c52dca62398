//! The call behind each golden case: one module for each family of `fixtures/ops`.

mod base;
mod binary;
mod blas;
mod cnn;
mod image;
mod indexing;
#[cfg(feature = "linalg")]
mod linalg;
mod loss;
mod matmul;
mod nd4j;
mod nn;
mod numerics;
mod random;
mod reduce;
mod rnn;
mod statistics;
mod structure;
mod unary;
mod views;
