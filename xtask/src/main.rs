//! Chores of the repository that need more than Rust: the real ND4J, NumPy and their tools.

mod api;
mod bench;
mod classes;
mod corpus;
mod coverage;
mod cuda;
mod differential;
mod files;
mod fixtures;
mod fuzz;
mod interop;
mod keras;
mod lint;
mod manual;
mod models;
mod onnx;
mod package;
mod platforms;
mod python;
mod sanitize;
mod structure;
mod tensorflow;
mod tools;
mod words;
mod workspace;

use clap::Parser;

/// Chores of the repository. Pinned tools are installed under target/tools on first use.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Step {
    /// Check the public API against its record in xtask/api
    Api(api::Args),
    /// Time nd4rs and its peers in one run, and print the ratios
    Bench(bench::Args),
    /// Check that each layer, vertex, preprocessor and activation of DL4J runs, or the docs say why not
    Classes,
    /// Test the Python package on a local Spark cluster and over MPI
    Cluster(python::Args),
    /// Regenerate fixtures/ by running the real ND4J, DL4J and NumPy
    Fixtures(fixtures::Args),
    /// Check that we read a folder of real files as the real ND4J and NumPy do
    Corpus(corpus::Args),
    /// Check the migration table against the names in ND4J's jar and against our tests
    Coverage,
    /// Run the tests on emulated GPUs, and compile their kernels with NVRTC
    Cuda(cuda::emulated::Args),
    /// Compare our TensorFlow ops with the real ones on random cases
    Differential(differential::Args),
    /// Fuzz the parsers, starting from fixtures/
    Fuzz(fuzz::Args),
    /// Pack the tests and the benchmark for a machine with a GPU
    GpuBundle(cuda::bundle::Args),
    /// Check that the real ND4J, NumPy, safetensors and TensorFlow read what we write
    Interop {
        /// Check only the word vectors
        #[arg(long)]
        words: bool,
        /// Check only the models that we upgrade, build, edit and train
        #[arg(long, conflicts_with = "words")]
        drafts: bool,
        /// Also upgrade the models in this folder
        #[arg(long, value_name = "DIR", requires = "drafts")]
        corpus: Option<std::path::PathBuf>,
    },
    /// Compare our predictions with those of the real Keras, on full-size networks too
    Keras(keras::Args),
    /// Lint, format-check and type-check the Python programs
    Lint,
    /// Run the cargo commands that the docs name
    Manual,
    /// Check the models that we export with ONNX and ONNX Runtime
    Onnx(onnx::Args),
    /// Package the crates, use each from its package and from git, and install the command
    Package,
    /// Run the tests for another platform, under an emulator
    Platform(platforms::Args),
    /// Test the Python package
    Python(python::Args),
    /// Run the tests of the unsafe code under AddressSanitizer
    Sanitize(sanitize::Args),
    /// Check the crate graph against the docs and the back-end seam, and build each feature alone
    Structure,
}

fn main() -> anyhow::Result<()> {
    match Step::parse() {
        Step::Api(args) => api::run(&args),
        Step::Bench(args) => bench::run(&args),
        Step::Classes => classes::run(),
        Step::Cluster(args) => python::test_cluster(&args),
        Step::Fixtures(args) => fixtures::run(&args),
        Step::Corpus(args) => corpus::run(&args),
        Step::Coverage => coverage::run(),
        Step::Cuda(args) => cuda::emulated::run(&args),
        Step::Differential(args) => differential::run(&args),
        Step::Fuzz(args) => fuzz::run(&args),
        Step::GpuBundle(args) => cuda::bundle::run(&args),
        Step::Interop { drafts: true, corpus, .. } => {
            interop::training::run().and_then(|()| interop::drafts::run(corpus.as_deref()))
        }
        Step::Interop { words: true, .. } => words::interop(),
        Step::Interop { .. } => {
            interop::run().and_then(|()| words::interop()).and_then(|()| tensorflow::check_edited())
        }
        Step::Keras(args) => keras::run(&args),
        Step::Lint => lint::run(),
        Step::Manual => manual::run(),
        Step::Onnx(args) => onnx::run(&args),
        Step::Package => package::run(),
        Step::Platform(args) => platforms::run(&args),
        Step::Python(args) => python::test(&args),
        Step::Sanitize(args) => sanitize::run(&args),
        Step::Structure => structure::run(),
    }
}
