//! A file is replaced whole or not at all.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use nd_buffer::HostArray;
use nd_core::{DType, ErrorKind};

use crate::support::{child, counting};

const EXTENSIONS: [&str; 6] = ["bin", "npy", "npz", "safetensors", "csv", "base64"];
/// Files may not grow past 64 blocks, far less than [`save_too_much`] writes.
const QUOTA: &str = "ulimit -c 0 && ulimit -f 64";

fn save_too_much(path: &str) -> nd_core::Result<()> {
    nd_io::save(path, &HostArray::zeros([500, 500], DType::F32)?)
}

/// Has the child overwrite a file of each format, which must stay as it is.
fn overwrite_each(setup: &str, check: impl Fn(std::process::Output, &Path)) {
    for extension in EXTENSIONS {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("old").with_extension(extension);
        nd_io::save(&path, &counting(&[2, 3])).unwrap();
        let old = fs::read(&path).unwrap();
        check(child::run(setup, path.to_str().unwrap()), folder.path());
        assert_eq!(fs::read(&path).unwrap(), old);
    }
}

#[test]
fn running_out_of_space_leaves_the_old_file_and_nothing_else() {
    if let Some(path) = child::argument() {
        let error = save_too_much(&path).unwrap_err();
        assert_eq!(error.io_error().unwrap().kind(), std::io::ErrorKind::FileTooLarge);
        return assert!(error.to_string().starts_with(&path));
    }
    overwrite_each(&format!("trap '' XFSZ && {QUOTA}"), |output, folder| {
        child::assert_passed(&output);
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        assert_eq!(fs::read_dir(folder).unwrap().count(), 1);
    });
}

#[test]
fn a_process_killed_midway_leaves_the_old_file() {
    if let Some(path) = child::argument() {
        return save_too_much(&path).unwrap();
    }
    // Unless it is ignored, the signal for a file too large kills in the middle of the write.
    overwrite_each(QUOTA, |output, _| assert!(output.status.signal().is_some(), "{output:?}"));
}

#[test]
fn a_signal_that_ends_the_process_leaves_no_temporary_file() {
    if let Some(argument) = child::argument() {
        let (signal, path) = argument.split_once(' ').unwrap();
        let interrupted = |file: &mut dyn std::io::Write| {
            file.write_all(b"new")?;
            Command::new("sh").args(["-c", &format!("kill -{signal} $PPID")]).status()?;
            // Another thread may be the one that takes the signal.
            std::thread::sleep(std::time::Duration::from_millis(500));
            Ok(())
        };
        return nd_io::write_file(path, interrupted).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old");
    fs::write(&path, "old").unwrap();
    for (name, number) in [("HUP", 1), ("INT", 2), ("TERM", 15)] {
        let argument = format!("{name} {}", path.display());
        // A background job ignores SIGINT, and its children cannot undo that.
        let probe = Command::new("sh").args(["-c", &format!("kill -{name} $$")]).status().unwrap();
        if probe.success() {
            eprintln!("skipped SIG{name}, which this process ignores");
            continue;
        }
        assert_eq!(child::run("true", &argument).status.signal(), Some(number));
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
    // As under nohup.
    child::assert_passed(&child::run("trap '' HUP", &format!("HUP {}", path.display())));
    assert_eq!(fs::read(&path).unwrap(), b"new");
}

#[test]
fn the_owner_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("theirs.npy");
    nd_io::save(&path, &counting(&[2])).unwrap();
    if chown(&path, Some(1234), Some(5678)).is_err() {
        return eprintln!("skipped, since only root can give a file away");
    }
    nd_io::save(&path, &counting(&[3])).unwrap();
    let metadata = path.metadata().unwrap();
    assert_eq!((metadata.uid(), metadata.gid()), (1234, 5678));
}

#[test]
fn a_loop_of_links_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    symlink("loop.npy", folder.path().join("loop.npy")).unwrap();
    let error = nd_io::save(folder.path().join("loop.npy"), &counting(&[2])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io);
}

#[test]
fn a_refused_array_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let arrays = [("fine", counting(&[2])), ("bf16", counting(&[2]).cast(DType::BF16).unwrap())];
    assert_eq!(
        nd_io::save_all(folder.path().join("new.npz"), arrays).unwrap_err().kind(),
        ErrorKind::DType
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn links_and_permissions_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("file.npy"), folder.path().join("link.npy"));
    nd_io::save(&file, &counting(&[2])).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("file.npy", &link).unwrap();
    nd_io::save(&link, &counting(&[3])).unwrap();
    assert!(link.is_symlink());
    assert_eq!(nd_io::load(&file).unwrap(), counting(&[3]));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn names_are_dropped_only_on_request() -> nd_core::Result<()> {
    let (folder, x) = (tempfile::tempdir()?, HostArray::zeros([1, 2], nd_core::DType::F32)?);
    let (path, named) = (folder.path().join("w.bin"), [("weights", &x), ("bias", &x)]);
    let error = nd_io::save_all(&path, named).unwrap_err();
    assert!(error.to_string().contains("keeps no names") && !path.exists(), "{error}");
    nd_io::Writer::create(&path).format(nd_io::Format::Binary).all(named)?;
    nd_io::save_all(&path, nd_io::load_all(&path)?)?;
    assert_eq!(nd_io::load_entry(&path, "1")?, x);
    Ok(())
}
