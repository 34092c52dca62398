//! Pinned tools, installed under `target/tools` on first use: a Python environment, and the class
//! path of each ND4J release. The machine supplies Python 3.11, a JDK 17 and Maven.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::files;

const BUILD_CLASSPATH: &str =
    "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath";
const LINUX: &str = "-Djavacpp.platform=linux-x86_64";

/// A release of ND4J, with the DL4J of the same version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// For files from before the current layouts.
    Rc38,
    /// One from 0.4-rc3.10 to 0.7.2, for its Java objects.
    Early(&'static str),
    V091,
    Beta2,
    Beta3,
    Beta6,
    Beta7,
    M11,
    M21,
    /// M2.1 with the native libraries that need Linux and AVX-512.
    M21Avx512,
    /// M2.1 with the native libraries that need Linux and AVX2.
    M21Avx2,
    /// M2.1 with DataVec, which reads pictures and tables.
    M21DataVec,
    /// One of the above with `deeplearning4j-nlp`, for word vectors.
    Nlp(&'static Release),
}

impl Release {
    /// Those whose models are among the fixtures.
    pub const TESTED: [Self; 8] = [
        Self::Rc38,
        Self::V091,
        Self::Beta2,
        Self::Beta3,
        Self::Beta6,
        Self::Beta7,
        Self::M11,
        Self::M21,
    ];

    /// The version on Maven Central.
    pub fn version(self) -> &'static str {
        match self {
            Self::Rc38 => "0.4-rc3.8",
            Self::Early(version) => version,
            Self::V091 => "0.9.1",
            Self::Beta2 => "1.0.0-beta2",
            Self::Beta3 => "1.0.0-beta3",
            Self::Beta6 => "1.0.0-beta6",
            Self::Beta7 => "1.0.0-beta7",
            Self::M11 => "1.0.0-M1.1",
            Self::M21 | Self::M21Avx512 | Self::M21Avx2 | Self::M21DataVec => "1.0.0-M2.1",
            Self::Nlp(release) => release.version(),
        }
    }

    /// The fastest build of M2.1 that this processor runs, or the fastest up to AVX2.
    #[allow(unused_variables, reason = "other platforms have one build")]
    pub fn fastest(is_capped: bool) -> Self {
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        if is_x86_feature_detected!("avx2") {
            let has_avx512 = is_x86_feature_detected!("avx512vl") && !is_capped;
            return if has_avx512 { Self::M21Avx512 } else { Self::M21Avx2 };
        }
        Self::M21
    }

    fn build(self) -> &'static str {
        match self {
            Self::M21Avx512 => "-avx512",
            Self::M21Avx2 => "-avx2",
            _ => "",
        }
    }

    fn name(self) -> String {
        let extra = match self {
            Self::M21DataVec => "-datavec",
            Self::Nlp(_) => "-nlp",
            _ => self.build(),
        };
        format!("{}{extra}", self.version())
    }

    /// The folder with this release's `Api` class: arrays have had their own dtype since beta4.
    fn api_folder(self) -> &'static str {
        match self {
            Self::Rc38 | Self::Early(_) | Self::V091 | Self::Beta2 | Self::Beta3 => {
                "support-untyped"
            }
            Self::Nlp(release) => release.api_folder(),
            _ => "support-typed",
        }
    }

    fn pom(self) -> String {
        // Unlike nd4j-native-platform, nd4j-native brings only this platform's libraries.
        let native = ("org.nd4j", "nd4j-native");
        let dl4j = ("org.deeplearning4j", "deeplearning4j-nn");
        let artifacts: &[_] = match self {
            Self::Rc38 => {
                &[("org.nd4j", "nd4j-x86"), ("org.deeplearning4j", "deeplearning4j-core")]
            }
            Self::Early(_) => &[native, ("org.deeplearning4j", "deeplearning4j-core")],
            Self::V091 | Self::Beta3 | Self::Beta6 => &[native, dl4j, ("org.nd4j", "nd4j-jackson")],
            Self::M21DataVec => &[
                native,
                dl4j,
                ("org.deeplearning4j", "deeplearning4j-datavec-iterators"),
                ("org.datavec", "datavec-data-image"),
            ],
            Self::Nlp(_) => &[native, ("org.deeplearning4j", "deeplearning4j-nlp")],
            _ => &[native, dl4j],
        };
        let version = self.version();
        let tuned = format!("<classifier>linux-x86_64-onednn{}</classifier>", self.build());
        let tuned = (!self.build().is_empty()).then_some((&native, &*tuned));
        // Only its layers and preprocessors are wanted, and not HDF5 for every platform.
        let keras = ("org.deeplearning4j", "deeplearning4j-modelimport");
        let alone = "<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId>\
                     </exclusion></exclusions>";
        let keras = (!matches!(self, Self::Rc38 | Self::Early(_) | Self::Nlp(_)))
            .then_some((&keras, alone));
        let artifacts = artifacts.iter().map(|artifact| (artifact, "")).chain(tuned).chain(keras);
        let dependencies = artifacts.map(|((group, name), details)| {
            format!(
                "<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId>\
                 <version>{version}</version>{details}</dependency>"
            )
        });
        format!(
            "<project><modelVersion>4.0.0</modelVersion><groupId>nd4rs</groupId>\
             <artifactId>oracle</artifactId><version>0</version>\
             <dependencies>{}</dependencies></project>",
            dependencies.collect::<String>()
        )
    }
}

/// The Python interpreter, with the packages of `xtask/python/requirements.txt`.
pub fn python() -> Result<Command> {
    python_with("venv", &fs::read_to_string(files::root().join("xtask/python/requirements.txt"))?)
}

/// The interpreter of an environment with these `requirements`, which are arguments of pip.
pub fn python_with(name: &str, requirements: &str) -> Result<Command> {
    let interpreter = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };
    let venv = install(name, requirements.as_bytes(), |venv| {
        run(Command::new("python3.11").args(["-m", "venv"]).arg(venv))?;
        run(Command::new(venv.join(interpreter))
            .args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"])
            .args(requirements.split_whitespace()))
    })?;
    Ok(Command::new(venv.join(interpreter)))
}

/// The program `xtask/python/{name}.py`, ready for its arguments.
pub fn python_program(name: &str) -> Result<Command> {
    let mut command = python()?;
    command.arg(files::root().join(format!("xtask/python/{name}.py")));
    Ok(command)
}

/// As [`python_program`], in an environment with PyTorch. That is conda-forge's build, since
/// PyPI's brings gigabytes of CUDA; it needs `micromamba`.
pub fn pytorch_program(name: &str) -> Result<Command> {
    let mut command = Command::new(pytorch()?);
    command.arg(files::root().join(format!("xtask/python/{name}.py")));
    Ok(command)
}

/// The interpreter of [`pytorch_program`].
pub fn pytorch() -> Result<PathBuf> {
    Ok(conda("pytorch", &["pytorch-cpu=2.14.1", "numpy=2"])?.join("bin/python"))
}

/// An environment with these packages of conda-forge. It needs `micromamba`.
pub fn conda(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let folder = install(name, packages.concat().as_bytes(), |folder| {
        let mut create = Command::new("micromamba");
        create.args(["create", "--yes", "--channel", "conda-forge", "--prefix"]);
        output(create.arg(folder.join("env")).args(packages)).map(drop)
    })?;
    Ok(folder.join("env"))
}

/// The jars of `release`, which Maven keeps in its local repository.
pub fn class_path(release: Release) -> Result<Vec<PathBuf>> {
    let pom = release.pom();
    let folder = install(&format!("nd4j-{}", release.name()), pom.as_bytes(), |folder| {
        fs::write(folder.join("pom.xml"), &pom)?;
        output(
            Command::new("mvn")
                .current_dir(folder)
                .args(["--batch-mode", "--quiet", BUILD_CLASSPATH])
                // DataVec would bring OpenCV for every platform.
                .args(cfg!(all(target_os = "linux", target_arch = "x86_64")).then_some(LINUX))
                .arg("-Dmdep.outputFile=classpath"),
        )
        .map(drop)
    })?;
    let mut jars: Vec<_> =
        env::split_paths(&fs::read_to_string(folder.join("classpath"))?).collect();
    if !release.build().is_empty() {
        let plain = format!("nd4j-native-{}-linux-x86_64.jar", release.version());
        jars.retain(|jar| !jar.ends_with(&plain));
    }
    ensure!(
        jars.iter().all(|jar| jar.exists()),
        "jars have left Maven's local repository: delete {} to fetch them again",
        folder.display()
    );
    Ok(jars)
}

/// The program `xtask/java/{folder}/{class}.java` under `release`, ready for its arguments.
///
/// Only the classes it uses are compiled, from its own folder and the support folders, so one
/// folder can hold programs for different releases.
pub fn java(release: Release, folder: &str, class: &str, jvm_options: &[&str]) -> Result<Command> {
    let java = files::root().join("xtask/java");
    let source_path = [folder, "support", release.api_folder()].map(|name| java.join(name));
    let mut jars = class_path(release)?;

    let mut inputs = release.pom().into_bytes();
    for sources in &source_path {
        for file in files::below(sources)? {
            inputs.extend(fs::read(sources.join(file))?);
        }
    }
    let name = format!("classes-{}-{folder}-{class}", release.name());
    let classes = install(&name, &inputs, |classes| {
        output(
            Command::new("javac")
                .args(["-proc:none", "-nowarn", "-encoding", "UTF-8", "-classpath"])
                .arg(env::join_paths(&jars)?)
                .arg("-sourcepath")
                .arg(env::join_paths(&source_path)?)
                .arg("-d")
                .arg(classes)
                .arg(source_path[0].join(format!("{class}.java"))),
        )
        .map(drop)
    })?;
    jars.insert(0, classes);

    let mut command = Command::new("java");
    // ND4J's text follows the JVM's charset and locale.
    command.args(["-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US"]);
    command.args(jvm_options).arg("-classpath").arg(env::join_paths(jars)?).arg(class);
    Ok(command)
}

/// Runs `command` to a successful end, showing what it prints.
pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot start {program}"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}

/// Runs `command` to a successful end and returns its standard output. What it printed is shown
/// only if it fails, since ND4J is talkative.
pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output =
        command.stdin(Stdio::null()).output().with_context(|| format!("cannot start {program}"))?;
    ensure!(
        output.status.success(),
        "{program} failed ({}):\n{}{}",
        output.status,
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}

/// Returns `target/tools/{name}`, first filling it afresh unless it was made from the same `inputs`.
pub fn install(
    name: &str,
    inputs: &[u8],
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let tools = files::root().join("target/tools");
    fs::create_dir_all(&tools)?;
    let lock = File::create(tools.join(format!("{name}.lock")))?;
    lock.lock()?;

    let folder = tools.join(name);
    let stamp = folder.join("inputs");
    if !fs::read(&stamp).is_ok_and(|previous| previous == inputs) {
        eprintln!("preparing target/tools/{name}");
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir(&folder)?;
        fill(&folder).with_context(|| format!("cannot prepare {name}"))?;
        fs::write(stamp, inputs)?;
    }
    Ok(folder)
}
