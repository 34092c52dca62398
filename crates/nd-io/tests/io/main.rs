//! Every format against the files of the real ND4J, NumPy and safetensors, and against bad input.

mod cases;
mod codecs;
mod damage;
mod data_sets;
#[cfg(unix)]
mod files;
mod golden;
mod graphs;
mod gzip;
#[cfg(feature = "hdf5")]
mod hdf5;
#[cfg(target_os = "linux")]
mod java;
mod large;
mod limits;
mod manifest;
mod messages;
#[cfg(feature = "pictures")]
mod pictures;
mod raw;
mod round_trip;
mod same_bytes;
mod slices;
mod support;
mod text;
mod words;
