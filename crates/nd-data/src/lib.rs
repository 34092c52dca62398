//! The steps before and after a model: reading examples from files, and scoring predictions.
#![forbid(unsafe_code)]
