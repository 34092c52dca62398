//! `cargo xtask package`: packages the crates, and uses them as a stranger would: each library from
//! its package and from a git URL, and the command through `cargo install`. pip installs
//! the Python package from the checkout, from a wheel and from a git URL.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use nd_core::DType;
use nd_ops::{NdArray, array};

use crate::workspace::{self, Crate};
use crate::{files, python, tools};

/// The README's commands.
pub const INSTALL: &str = "cargo install --locked --path crates/nd-cli";
pub const ADD: &str = "cargo add nd4rs --path CHECKOUT/crates/nd4rs --features models";

pub fn run() -> Result<()> {
    let crates = workspace::crates()?;
    let outside = tempfile::tempdir()?;
    let outside = outside.path();
    // The examples look for `../../fixtures`.
    for name in ["fixtures/autoencoder", "fixtures/keras"] {
        files::copy_folder(&files::root().join(name), &outside.join(name))?;
    }

    // Cargo's own verification would build what is built below once more.
    let package = ["package", "--workspace", "--locked", "--allow-dirty", "--no-verify"];
    tools::output(workspace::cargo().args(package))?;
    let mut patch = String::from("[patch.crates-io]\n");
    for Crate { name, version, .. } in &crates {
        let archive = files::root().join(format!("target/package/{name}-{version}.crate"));
        tools::run(Command::new("tar").arg("-xzmf").arg(archive).current_dir(outside))?;
        let unpacked = outside.join(format!("{name}-{version}"));
        ensure!(unpacked.join("LICENSE").metadata()?.len() > 1000, "{name} lacks the licence");
        patch += &format!("{name}.path = {unpacked:?}\n");
    }

    let libraries: Vec<_> = crates.into_iter().filter(Crate::is_library).collect();
    let (version, url) = (env!("CARGO_PKG_VERSION"), git_url(&outside.join("repo"))?);
    run_examples(&outside.join("packages"), &libraries, &format!("{version:?}"), &patch)?;
    run_examples(&outside.join("git"), &libraries, &format!("{{ git = {url:?} }}"), "")?;
    run_readme(&outside.join("readme"))?;
    install(outside)?;
    install_for_python(outside, &url)
}

/// Commits the working tree to a new repository. The checkout may be shallow, or have changes.
fn git_url(repository: &Path) -> Result<String> {
    tools::output(Command::new("git").args(["init", "--bare"]).arg(repository))?;
    for arguments in [&["add", "--all"][..], &["commit", "--no-gpg-sign", "--message=Snapshot"]] {
        let mut git = Command::new("git");
        git.current_dir(files::root()).env("GIT_DIR", repository).env("GIT_WORK_TREE", ".");
        git.args(["-c", "user.name=xtask", "-c", "user.email=xtask@localhost"]);
        tools::output(git.args(arguments))?;
    }
    Ok(format!("file://{}", repository.display()))
}

/// Gives each library a program of its own, which is the example at the top of its docs.
fn run_examples(folder: &Path, libraries: &[Crate], source: &str, patch: &str) -> Result<()> {
    for library in libraries {
        let docs = files::root().join(format!("crates/{}/src/lib.rs", library.name));
        let example = opening_example(&fs::read_to_string(docs)?);
        let named = libraries.iter().filter(|other| {
            other.name == library.name || example.contains(&(other.name.replace('-', "_") + "::"))
        });
        let needs: String = named.map(|other| format!("{} = {source}\n", other.name)).collect();
        let project = folder.join(format!("use-{}", library.name));
        let main = format!("fn main() -> Result<(), impl std::fmt::Debug> {{\n{example}}}\n");
        create(&project, &format!("{needs}tempfile = \"3\"\n{patch}"), &main)?;
        println!("running {}", project.display());
        tools::run(cargo_in(&project).args(["run", "--quiet"]))?;
    }
    Ok(())
}

fn opening_example(source: &str) -> String {
    let docs = source.lines().map_while(|line| line.strip_prefix("//!")).map(str::trim_start);
    let code = docs.skip_while(|&line| line != "```").skip(1).take_while(|&line| line != "```");
    code.map(|line| format!("{}\n", line.trim_start_matches("# "))).collect()
}

/// The README has a program for a model, and then one for arrays.
fn run_readme(project: &Path) -> Result<()> {
    let readme = fs::read_to_string(files::root().join("README.md"))?;
    let programs = readme.split("```").filter_map(|block| block.strip_prefix("rust,no_run\n"));
    let [for_model, for_arrays] = Vec::from_iter(programs)[..] else {
        bail!("the README does not have two programs");
    };
    create(project, "", for_model)?;
    let checkout = files::root().display().to_string();
    let add = ADD.split(' ').skip(1).map(|word| word.replace("CHECKOUT", &checkout));
    tools::output(cargo_in(project).args(add))?;
    files::copy_folder(&files::root().join("fixtures/jobs"), project)?;
    println!("running {}", project.display());
    tools::output(cargo_in(project).args(["run", "--quiet"]))?;
    ensure!(project.join("tuned.onnx").exists(), "the README's program exported no model");

    // Both columns standardize alike, so the two classes are equally likely.
    array![[1.0f32, 10.0], [3.0, 30.0]].save(project.join("features.bin"))?;
    NdArray::eye(2, DType::F32)?.save(project.join("weights.bin"))?;
    fs::write(project.join("src/main.rs"), for_arrays)?;
    tools::run(cargo_in(project).args(["run", "--quiet"]))?;
    let scores = NdArray::load(project.join("scores.npy"))?;
    ensure!(scores.all_close(0.5, 0.0, 1e-6)?, "the README's program gave {scores}");
    Ok(())
}

fn install(root: &Path) -> Result<()> {
    // Optimizing would add minutes, and show no more.
    let mut install = workspace::cargo();
    install.args(INSTALL.split(' ').skip(1)).args(["--quiet", "--debug", "--root"]);
    tools::run(install.arg(root))?;
    let script = tools::output(Command::new(root.join("bin/nd4rs")).args(["completions", "bash"]))?;
    let press_tab = "COMP_WORDS=(nd4rs con); COMP_CWORD=1; _nd4rs nd4rs con nd4rs; echo $COMPREPLY";
    let completed = tools::output(Command::new("bash").arg("-c").arg(script + press_tab))?;
    ensure!(completed.trim() == "convert", "bash completed `nd4rs con` to {completed:?}");
    Ok(())
}

fn install_for_python(outside: &Path, url: &str) -> Result<()> {
    let (venv, wheels) = (outside.join("venv"), outside.join("wheels"));
    tools::run(Command::new("python3.11").args(["-m", "venv"]).arg(&venv))?;
    let program = |name: &str| {
        let mut command = Command::new(venv.join("bin").join(name));
        command.current_dir(outside);
        command
    };
    let pip = |verb: &str| {
        let mut pip = program("pip");
        pip.args([verb, "--quiet", "--disable-pip-version-check"]);
        pip.envs(cargo_in(outside).get_envs().filter_map(|(name, value)| Some((name, value?))));
        pip.env("MATURIN_PEP517_ARGS", "--profile=dev");
        pip
    };
    tools::run(
        pip("wheel").arg("--no-deps").arg("--wheel-dir").arg(&wheels).arg(python::package()),
    )?;
    let wheel = wheels.join(files::below(&wheels)?.first().context("pip made no wheel")?);
    let url = format!("git+{url}#subdirectory=crates/nd-python");
    let page = fs::read_to_string(files::root().join("README.md"))?;
    let example = page.split("```").find_map(|block| block.strip_prefix("python\n"));
    let example = example.context("the README has no Python")?;
    let fixtures = format!("{}/fixtures/", files::root().display());
    for source in [python::package().as_os_str(), wheel.as_os_str(), url.as_ref()] {
        println!("installing {}", source.display());
        tools::run(pip("install").arg(source))?;
        tools::output(program("python").arg("-c").arg(example.replace("fixtures/", &fixtures)))?;
        let told =
            tools::output(program("nd4rs").arg("info").arg(format!("{fixtures}jobs/digits.zip")))?;
        ensure!(told.contains("MultiLayerNetwork"), "the wheel's command printed {told}");
        tools::run(pip("uninstall").args(["--yes", "nd4rs"]))?;
    }
    Ok(())
}

fn create(project: &Path, dependencies: &str, main: &str) -> Result<()> {
    let name = project.file_name().context("a project needs a name")?;
    let manifest = format!("[package]\nname = {name:?}\nedition = \"2024\"\n[dependencies]\n");
    fs::create_dir_all(project.join("src"))?;
    fs::write(project.join("Cargo.toml"), manifest + dependencies)?;
    // A new release of a dependency is no fault of this commit's.
    fs::copy(files::root().join("Cargo.lock"), project.join("Cargo.lock"))?;
    Ok(fs::write(project.join("src/main.rs"), main)?)
}

/// The projects share what they build.
fn cargo_in(project: &Path) -> Command {
    let mut cargo = workspace::cargo();
    cargo.current_dir(project).env("CARGO_TARGET_DIR", files::root().join("target/outside"));
    cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
    cargo
}
