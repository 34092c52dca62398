//! `cargo xtask python` and `cluster`: the tests of the Python package.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::tools::{self, Release};
use crate::{files, workspace};

const MPICH: &str = "mpich=5.0.2";

#[derive(clap::Args)]
pub struct Args {
    /// Test an optimized build
    #[arg(long)]
    release: bool,
    /// Run only the tests whose name contains this
    filter: Option<String>,
}

pub fn package() -> PathBuf {
    files::root().join("crates/nd-python")
}

/// Builds the native module, and gives a folder from which Python imports the package.
pub fn build(is_release: bool) -> Result<PathBuf> {
    let mut cargo = workspace::cargo();
    cargo.args(["build", "--quiet", "--lib", "--features=nd-python/extension"]);
    match is_release {
        true => cargo.args(["--release", "--package=nd-python"]),
        // With the features that the tests have, it builds none of their crates again.
        false => cargo.args(["--workspace", "--features=nd4rs/full", "--test=gradients"]),
    };
    tools::run(&mut cargo)?;
    let built = files::root().join(if is_release { "target/release" } else { "target/debug" });
    let (sources, site) = (package().join("python/nd4rs"), built.join("python"));
    _ = fs::remove_dir_all(&site);
    for file in files::below(&sources)? {
        let copy = site.join("nd4rs").join(&file);
        copy.parent().map(fs::create_dir_all).transpose()?;
        fs::copy(sources.join(file), copy)?;
    }
    let name = if cfg!(windows) { "nd4rs/_native.pyd" } else { "nd4rs/_native.abi3.so" };
    fs::hard_link(built.join(format!("{DLL_PREFIX}nd_python{DLL_SUFFIX}")), site.join(name))?;
    Ok(site)
}

pub fn test(args: &Args) -> Result<()> {
    let site = build(args.release)?;
    let python = || -> Result<Command> {
        let mut python = tools::python()?;
        python.current_dir(package()).env("PYTHONPATH", &site);
        Ok(python)
    };
    tools::run(
        python()?
            .args(["-m", "mypy.stubtest", "--mypy-config-file=pyproject.toml"])
            .args(["--allowlist=tests/stub-aliases.txt", "nd4rs._native"]),
    )?;
    pytest(python()?.args(["-m", "pytest", "--ignore=tests/cluster", "tests"]), args)
}

/// Python with Spark, MPI and that `site`. MPICH is conda-forge's, so it needs `micromamba`.
pub fn cluster_python(site: &std::path::Path) -> Result<Command> {
    let mpich = tools::conda("mpich", &[MPICH])?;
    let requirements = ["requirements.txt", "requirements-cluster.txt"]
        .map(|name| fs::read_to_string(files::root().join("xtask/python").join(name)));
    let requirements = requirements.into_iter().collect::<Result<String, _>>()?;
    let mut python = tools::python_with("cluster", &requirements)?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path = [mpich.join("bin")].into_iter().chain(std::env::split_paths(&path));
    python.env("PATH", std::env::join_paths(path)?).env("PYTHONPATH", site);
    // All ranks are on this machine, so they need no network.
    python.env("MPI4PY_LIBMPI", mpich.join("lib/libmpi.so")).env("HYDRA_IFACE", "lo");
    Ok(python)
}

pub fn test_cluster(args: &Args) -> Result<()> {
    let java = tools::java(Release::M21, "interop", "ReadExported", &[])?;
    let java = [java.get_program()].into_iter().chain(java.get_args());
    let java = serde_json::Value::from_iter(java.map(|word| word.to_string_lossy()));
    let site = build(args.release)?;
    // Only here are the types of Spark and mpi4py installed.
    tools::run(cluster_python(&site)?.current_dir(package()).args(["-m", "mypy"]))?;
    let mut python = cluster_python(&site)?;
    python.current_dir(package()).env("ND4RS_READ_EXPORTED", java.to_string());
    pytest(python.args(["-m", "pytest", "tests/cluster"]), args)
}

fn pytest(command: &mut Command, args: &Args) -> Result<()> {
    command.args(["--quiet", "-p", "no:cacheprovider"]);
    tools::run(command.args(args.filter.iter().flat_map(|filter| ["-k", filter])))
}
