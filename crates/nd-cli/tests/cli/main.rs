//! The built command, run over the golden files.

mod convert;
mod diff;
mod fit;
mod graphs;
mod hdf5;
mod interface;
mod java;
mod jobs;
mod keras;
mod listing;
mod losses;
mod manual;
mod models;
mod onnx;
mod pictures;
mod printing;
mod streams;
mod support;
mod tables;
mod text_entries;
mod words;
