//! The ops that SameDiff has from TensorFlow, apart from how either format names their settings.
#![cfg_attr(
    not(all(feature = "samediff", feature = "tensorflow")),
    allow(dead_code, reason = "each format uses a part")
)]

pub(crate) mod cells;
mod emitter;
pub(crate) mod filters;
pub(crate) mod matrices;
pub(crate) mod resampling;
pub(crate) mod segments;

pub(crate) use emitter::Emitter;
