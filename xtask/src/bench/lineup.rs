//! Starting each contestant at its best.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::contestant::Contestant;
use crate::tools::{self, Release};
use crate::{files, tensorflow};

/// What keeps nd4rs, NumPy, OpenBLAS, PyTorch, MKL and oneDNN from using AVX-512.
pub const AVX2_CAPS: [(&str, &str); 6] = [
    ("ND4RS_SIMD", "avx2"),
    ("NPY_DISABLE_CPU_FEATURES", "X86_V4 AVX512_ICL AVX512_SPR"),
    ("OPENBLAS_CORETYPE", "Haswell"),
    ("ATEN_CPU_CAPABILITY", "avx2"),
    ("MKL_ENABLE_INSTRUCTIONS", "AVX2"),
    ("ONEDNN_MAX_CPU_ISA", "AVX2"),
];

/// These make glibc keep what a peer frees, as our pool does. Fresh pages cost more than most ops.
pub const KEEPING_MEMORY: [(&str, &str); 2] =
    [("MALLOC_MMAP_THRESHOLD_", "33554432"), ("MALLOC_TRIM_THRESHOLD_", "1073741824")];

/// Our own program, with its arguments still to come.
pub fn nd_bench() -> Result<Command> {
    let cargo = |verb| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(files::root()).args([verb, "--quiet", "--release", "-p", "nd-bench"]);
        cargo.arg("--bin=nd-bench");
        cargo
    };
    tools::run(&mut cargo("build"))?;
    Ok(cargo("run"))
}

/// Without their other dependencies, which leaves out OpenVINO's telemetry.
const RUNTIMES: &str = "flatbuffers==26.12.11 ml_dtypes==0.7.0 numpy==2.4.6 onnx==1.24.0 \
    onnxruntime==1.32.0 openvino==2026.5.1 packaging==26.4 protobuf==7.37.1 \
    typing_extensions==4.16.0 --no-deps";

const GENSIM: &str = "gensim==4.4.0 numpy==2.4.6 scipy==1.17.1 smart_open==10.1.0 wrapt==2.5.2";

/// The folder of networks that DL4J has built for the benchmark.
pub fn networks() -> Result<PathBuf> {
    let source = fs::read(files::root().join("xtask/java/bench/Networks.java"))?;
    tools::install("bench-models", &source, |folder| {
        tools::output(tools::java(Release::M21, "bench", "Networks", &[])?.arg(folder)).map(drop)
    })
}

/// nd4rs comes first, then the machine's limit, then the peers.
pub fn start(is_capped: bool, words_folder: &Path) -> Result<Vec<Contestant>> {
    let [mut ours, mut limit, mut ndarray] = [nd_bench()?, nd_bench()?, nd_bench()?];
    ours.arg("nd4rs");
    limit.arg("limit");
    ndarray.arg("ndarray");
    let mut pytorch = tools::pytorch_program("bench_pytorch")?;
    pytorch.env("THP_MEM_ALLOC_ENABLE", "1");
    let commands = vec![
        ("nd4rs", ours),
        ("limit", limit),
        ("numpy", tools::python_program("bench_numpy")?),
        ("pytorch", pytorch),
        ("ndarray", ndarray),
    ];
    with_nd4j(commands, is_capped, words_folder)
}

/// As [`start`], with PyTorch and DL4J as the peers.
pub fn for_training(is_capped: bool) -> Result<Vec<Contestant>> {
    let [mut ours, mut limit] = [nd_bench()?, nd_bench()?];
    ours.arg("nd4rs");
    limit.arg("limit");
    let mut pytorch = tools::pytorch_program("bench_training")?;
    pytorch.envs(KEEPING_MEMORY);
    let commands = vec![("nd4rs", ours), ("limit", limit), ("pytorch", pytorch)];
    with_nd4j(commands, is_capped, Path::new(""))
}

/// Starts these contestants, and ND4J after them.
fn with_nd4j(
    mut commands: Vec<(&'static str, Command)>,
    is_capped: bool,
    words_folder: &Path,
) -> Result<Vec<Contestant>> {
    let release = Release::fastest(is_capped);
    // ND4J frees arrays only when Java collects, so large ones need room to pile up.
    let room =
        ["-Dorg.bytedeco.javacpp.maxbytes=8G", "-Dorg.bytedeco.javacpp.maxphysicalbytes=12G"];
    commands.push(("nd4j", tools::java(release, "bench", "Bench", &room)?));
    let networks = networks()?;
    let start = |(name, mut command): (_, Command)| {
        command.env("ND4RS_BENCH_MODELS", &networks).env("ND4RS_BENCH_WORDS", words_folder);
        // These would keep OpenBLAS from choosing its best kernel.
        command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
        if is_capped {
            command.envs(AVX2_CAPS);
        } else if name == "nd4j" && release == Release::M21Avx512 {
            // Its OpenBLAS gives processors newer than itself a kernel that is three times slower.
            command.env("OPENBLAS_CORETYPE", "SkylakeX");
        }
        Contestant::start(name, &mut command)
    };
    commands.into_iter().map(start).collect()
}

/// As [`start`], with DL4J's and gensim's word vectors as the peers. They read our files in `folder`.
pub fn for_words(folder: &Path) -> Result<Vec<Contestant>> {
    let mut gensim = tools::python_with("gensim", GENSIM)?;
    gensim.arg(files::root().join("xtask/python/bench_gensim.py"));
    let mut dl4j = tools::java(Release::Nlp(&Release::M21), "words", "BenchWords", &["-Xms2g"])?;
    let start = |name, command: &mut Command| {
        Contestant::start(name, command.env("ND4RS_BENCH_WORDS", folder))
    };
    Ok(vec![
        start("nd4rs", nd_bench()?.arg("nd4rs"))?,
        start("limit", nd_bench()?.arg("limit"))?,
        start("gensim", &mut gensim)?,
        start("dl4j", &mut dl4j)?,
    ])
}

/// As [`start`], with TensorFlow as the only peer.
pub fn for_graphs() -> Result<Vec<Contestant>> {
    let source = fs::read(files::root().join("xtask/python/tensorflow_oracle.py"))?;
    let graphs = tools::install("bench-graphs", &source, |folder| {
        tools::output(tensorflow::oracle("freeze")?.arg(folder)).map(drop)
    })?;
    Ok(vec![
        Contestant::start("nd4rs", nd_bench()?.arg("nd4rs").env("ND4RS_BENCH_MODELS", &graphs))?,
        Contestant::start("limit", nd_bench()?.arg("limit"))?,
        Contestant::start("tensorflow", tensorflow::oracle("contend")?.arg(&graphs))?,
    ])
}

/// The folder of the seeded networks, as TensorFlow has frozen them.
pub fn frozen_networks() -> Result<PathBuf> {
    let python = files::root().join("xtask/python");
    let sources = ["bench_architectures.py", "bench_freeze.py"].map(|it| fs::read(python.join(it)));
    let sources = sources.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
    tools::install("bench-frozen", &sources, |folder| {
        tools::output(tensorflow::program("bench_freeze")?.arg(folder)).map(drop)
    })
}

/// As [`start`], with ONNX Runtime and OpenVINO as the peers.
pub fn for_networks() -> Result<Vec<Contestant>> {
    let (python, of_dl4j) = (files::root().join("xtask/python"), networks()?);
    let frozen = frozen_networks()?;
    let mut ours = nd_bench()?;
    ours.arg("nd4rs").env("ND4RS_BENCH_MODELS", &of_dl4j).env("ND4RS_BENCH_FROZEN", frozen);
    let mut contestants = vec![
        Contestant::start("nd4rs", &mut ours)?,
        Contestant::start("limit", nd_bench()?.arg("limit"))?,
    ];
    for name in ["onnxruntime", "openvino"] {
        let mut peer = tools::python_with("runtimes", RUNTIMES)?;
        peer.arg(python.join("bench_runtimes.py")).arg(name).env("ND4RS_BENCH_MODELS", &of_dl4j);
        contestants.push(Contestant::start(name, &mut peer)?);
    }
    Ok(contestants)
}
