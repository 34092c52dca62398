//! ND4J's n-dimensional arrays and files, without a JVM.
//!
//! [`NdArray`] has its dtype and rank at run time, so the file decides them:
//!
//! ```
//! use nd4rs::prelude::*;
//!
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! # array![[1.0f32, 10.0], [3.0, 30.0], [5.0, 50.0]].save("features.bin")?;
//! # let weights = NdArray::eye(2, DType::F32)?;
//! let x = NdArray::load("features.bin")?;
//! let z = (&x - x.mean(0)?) / x.std(0)?;
//! let mut y = nn::softmax(&z.matmul(&weights)?, -1)?;
//! y.slice_mut(s![.., 0])?.fill(0.0)?;
//! y.save("scores.npy")?;
//! # assert_eq!(NdArray::load("scores.npy")?, array![0.0f32, 0.5].broadcast_to([3, 2])?);
//! # Ok::<(), nd4rs::Error>(())
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | `cpu` (default) | [`NdArray`] and every op |
//! | `io` (default) | The file formats in [`io`]. Alone, it reads and writes [`HostArray`]s. |
//! | `cuda` | NVIDIA GPUs, through [`Device::cuda`]. It needs no toolkit to build. |
//! | `data` | `DataSource`, `Evaluation` and `WordVectors`, in [`data`]. Each format of models turns it on. |
//! | `dl4j` | Loading and running Deeplearning4j's models, in `dl4j` |
//! | `hdf5` | Reading HDF5 files, such as those of Keras, in `io::hdf5` |
//! | `keras` | Loading and running the models of Keras 1, 2 and 3, in `keras` |
//! | `linalg` | Decompositions, solving and least squares, in `linalg` |
//! | `models` | All that jobs with models need: `dl4j`, `keras`, `onnx`, `pictures`, `samediff` and `tensorflow` |
//! | `ndarray` | Conversion to and from the `ndarray` crate |
//! | `onnx` | Writing any model as ONNX |
//! | `pictures` | Reading PNG, JPEG, BMP and GIF, and preparing them for a model with `io::picture` |
//! | `samediff` | Reading, running and writing SameDiff's FlatBuffers, in `graph::samediff` |
//! | `serde` | `Serialize` and `Deserialize` for arrays and buffers |
//! | `tensorflow` | Frozen TensorFlow graphs and TensorBoard's event files, in `graph::tensorflow` |
//! | `tracing` | An event for each op, with its shapes and time; see [`debug`] |
//! | `full` | All of the above |
//! | `blas` | `Blas::system`, which runs the routines of [`blas`] on the system's OpenBLAS |
//!
//! With any of `dl4j`, `keras`, `samediff` and `tensorflow`, `model::AnyModel` opens and runs a model of
//! any of those formats.
//!
//! Examples name the crate that defines an item. Through this one, `nd_io` is `nd4rs::io`, `nd_dl4j`
//! is `nd4rs::dl4j`, `nd_graph` is `nd4rs::graph`, `nd_keras` is `nd4rs::keras`, `nd_data` is
//! `nd4rs::data`, and each of the others is `nd4rs`.
#![cfg_attr(docsrs, feature(doc_cfg))]
#![forbid(unsafe_code)]

#[cfg(any(feature = "dl4j", feature = "keras", feature = "samediff", feature = "tensorflow"))]
pub mod model;

pub use nd_buffer::{
    Buffer, ByteOrder, DeviceStats, HostArray, HostArrayMut, Iter, SimdLevel, codec, pool,
    set_threads,
};
#[doc(hidden)]
pub use nd_core::internal::set_interrupt_hook;
pub use nd_core::{
    Axes, Axis, AxisList, DType, Element, Ellipsis, Error, ErrorKind, FromScalar, INFER, Indices,
    IntoShape, KeepDims, Layout, MAX_RANK, NewAxis, Order, Positions, Result, Scalar, Shape,
    SliceItem, SliceRange, UnaryOp, bf16, f16, s,
};
/// Needs the `dl4j` feature.
///
#[cfg(feature = "dl4j")]
#[doc(inline)]
pub use nd_dl4j as dl4j;
/// Needs the `samediff` or the `tensorflow` feature.
///
#[cfg(any(feature = "samediff", feature = "tensorflow"))]
#[doc(inline)]
pub use nd_graph as graph;
/// Needs the `io` feature, which is on by default.
///
#[cfg(feature = "io")]
#[doc(inline)]
pub use nd_io as io;
/// Needs the `keras` feature.
///
#[cfg(feature = "keras")]
#[doc(inline)]
pub use nd_keras as keras;
#[cfg(feature = "cpu")]
pub use nd_ops::*;

/// Data sets and normalizers. The feature `data` adds examples from files, and the scores of predictions.
#[cfg(feature = "data")]
pub mod data {
    pub use nd_data::*;
    pub use nd_ops::data::*;
}

/// What nearly every program uses: `use nd4rs::prelude::*`.
pub mod prelude {
    #[cfg(all(feature = "cpu", feature = "io"))]
    pub use crate::data::{DataSet, MultiDataSet, Normalizer};
    #[cfg(feature = "data")]
    pub use crate::data::{DataSource, Evaluation, Task};
    #[cfg(feature = "linalg")]
    pub use crate::linalg;
    #[cfg(any(
        feature = "dl4j",
        feature = "keras",
        feature = "samediff",
        feature = "tensorflow"
    ))]
    pub use crate::model::AnyModel;
    #[cfg(feature = "dl4j")]
    pub use crate::model::FitOptions;
    pub use crate::{DType, Ellipsis, INFER, KeepDims, NewAxis, Order, s};
    #[cfg(feature = "cpu")]
    pub use crate::{
        Device, NdArray, NdArrayMut, array, cnn, image, loss, math, nn, random::Rng, rnn,
    };
}

/// The code of the manual runs as doctests.
#[cfg(all(doctest, feature = "full"))]
mod manual {
    #[doc = include_str!("../../../README.md")]
    mod readme {}
    #[doc = include_str!("../../../docs/building.md")]
    mod building {}
    #[doc = include_str!("../../../docs/compression.md")]
    mod compression {}
    #[doc = include_str!("../../../docs/cuda.md")]
    mod cuda {}
    #[doc = include_str!("../../../docs/evaluation.md")]
    mod evaluation {}
    #[doc = include_str!("../../../docs/formats.md")]
    mod formats {}
    #[doc = include_str!("../../../docs/guide.md")]
    mod guide {}
    #[doc = include_str!("../../../docs/java-objects.md")]
    mod java_objects {}
    #[doc = include_str!("../../../docs/jobs.md")]
    mod jobs {}
    #[doc = include_str!("../../../docs/keras.md")]
    mod keras {}
    #[doc = include_str!("../../../docs/migrating.md")]
    mod migrating {}
    #[doc = include_str!("../../../docs/models.md")]
    mod models {}
    #[doc = include_str!("../../../docs/numpy.md")]
    mod numpy {}
    #[doc = include_str!("../../../docs/onnx.md")]
    mod onnx {}
    #[doc = include_str!("../../../docs/samediff.md")]
    mod samediff {}
    #[doc = include_str!("../../../docs/tensorflow.md")]
    mod tensorflow {}
    #[doc = include_str!("../../../docs/text.md")]
    mod text {}
    #[doc = include_str!("../../../docs/training.md")]
    mod training {}
    #[doc = include_str!("../../../docs/words.md")]
    mod words {}
}
