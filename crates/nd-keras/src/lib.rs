//! Keras's models.
#![forbid(unsafe_code)]
