//! Listing every file in a folder.

use std::io;
use std::path::{Path, PathBuf};

use nd_core::{Error, Result, error};
use walkdir::WalkDir;

/// Each file at or below `path`, in natural order, so that `2.bin` comes before `10.bin`.
///
/// Links are followed. What cannot be opened as a file comes with the reason, which does not repeat
/// the path: a broken link, a link to a folder above it, or a named pipe, which would block.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let folder = folder.path();
/// # ["10.bin", "2.bin"].iter().try_for_each(|name| std::fs::write(folder.join(name), ""))?;
/// let paths: Vec<_> = nd_data::files_below(folder).map(|(path, _)| path).collect();
/// assert_eq!(paths, [folder.join("2.bin"), folder.join("10.bin")]);
/// # Ok::<(), nd_core::Error>(())
/// ```
pub fn files_below(path: &Path) -> impl Iterator<Item = (PathBuf, Result<()>)> + use<> {
    let in_order = WalkDir::new(path).follow_links(true).sort_by(|a, b| {
        let (a, b) = (a.file_name(), b.file_name());
        alphanumeric_sort::compare_os_str(a, b).then(a.cmp(b))
    });
    let root = path.to_owned();
    in_order.into_iter().filter_map(move |entry| match entry {
        Ok(entry) if entry.file_type().is_dir() => None,
        Ok(entry) if entry.file_type().is_file() => Some((entry.into_path(), Ok(()))),
        Ok(entry) => {
            Some((entry.into_path(), Err(error!(Unsupported, "a pipe, socket or device"))))
        }
        Err(fault) => {
            let path = fault.path().unwrap_or(&root).to_owned();
            let cycle = || io::Error::other("a link to a folder that holds it");
            Some((path, Err(Error::from(fault.into_io_error().unwrap_or_else(cycle)))))
        }
    })
}
