//! The rules of the layers, by family. Each takes its weights in the order in which Keras lists them.

pub(super) mod attention;
mod cells;
pub(super) mod convolution;
pub(super) mod dense;
mod indexing;
pub(super) mod merging;
pub(super) mod normalization;
pub(super) mod operators;
pub(super) mod pooling;
pub(super) mod recurrent;
pub(super) mod reshaping;
