//! Batches and their evaluation, against the real DL4J and against bad input.

mod evaluation;
mod folders;
mod tables;
mod words;
