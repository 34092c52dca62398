//! `cargo xtask lint`: ruff and mypy on the Python package and the Python programs.

use anyhow::Result;

use crate::{files, python, tools};

pub fn run() -> Result<()> {
    for (folder, source) in
        [(python::package(), "python"), (files::root().join("xtask/python"), ".")]
    {
        for check in [&["ruff", "check"][..], &["ruff", "format", "--check"], &["mypy", source]] {
            tools::run(tools::python()?.current_dir(&folder).arg("-m").args(check))?;
        }
    }
    Ok(())
}
