//! Compiled kernels on disk, so that the next process need not compile them.
//!
//! A file is named by a hash of all that decides its code. It starts with a hash of that name and the
//! code, so one that is damaged or misplaced is compiled again. It appears by renaming, so processes
//! may race. Whatever goes wrong here costs only time.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::{cmp, env};

use etcetera::BaseStrategy;
use nd_core::Result;
use sha2::{Digest, Sha256};

/// Several thousand kernels. Beyond it the oldest are removed.
const MOST_BYTES: u64 = 256 << 20;
const PREFIX: &str = "nd4rs-kernel-";

pub(super) struct Cache {
    folder: PathBuf,
    /// It has been given all but the source.
    setting: Sha256,
    has_pruned: Once,
}

impl Cache {
    /// For code that depends on its source and on these parts. `None` if the user wants no cache, or
    /// others could write to it.
    pub(super) fn open(setting: &[&[u8]]) -> Option<Self> {
        let folder = match env::var_os("ND4RS_KERNEL_CACHE").filter(|it| !it.is_empty()) {
            Some(word) if word.eq_ignore_ascii_case("off") => return None,
            Some(folder) => std::path::absolute(folder).ok()?,
            None => etcetera::choose_base_strategy().ok()?.cache_dir().join("nd4rs"),
        };
        Self::within(folder, setting)
    }

    fn within(folder: PathBuf, parts: &[&[u8]]) -> Option<Self> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&folder).ok()?;
        let setting =
            parts.iter().fold(Sha256::new(), |all, it| all.chain_update(Sha256::digest(it)));
        is_private(&fs::metadata(&folder).ok()?).then(|| Self {
            folder,
            setting,
            has_pruned: Once::new(),
        })
    }

    pub(super) fn get_or_make(
        &self,
        source: &str,
        make: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let name = format!("{PREFIX}{:x}", self.setting.clone().chain_update(source).finalize());
        let seal = |code: &[u8]| Sha256::new().chain_update(&name).chain_update(code).finalize();
        let path = self.folder.join(&name);
        if let Some(bytes) = read(&path)
            && let Some((stated, code)) = bytes.split_at_checked(Sha256::output_size())
            && *stated == *seal(code)
        {
            return Ok(code.into());
        }
        let code = make()?;
        self.has_pruned.call_once(|| _ = self.prune(MOST_BYTES));
        _ = self.write(&path, &[&seal(&code), &code[..]].concat());
        Ok(code)
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        // With the prefix, one that a crash leaves behind is pruned too.
        let mut file = tempfile::Builder::new().prefix(PREFIX).tempfile_in(&self.folder)?;
        file.write_all(bytes)?;
        Ok(file.persist(path).map(drop)?)
    }

    fn prune(&self, most_bytes: u64) -> io::Result<()> {
        let measured = |entry: fs::DirEntry| {
            let is_ours = entry.file_name().to_str()?.starts_with(PREFIX);
            let about = entry.metadata().ok().filter(|_| is_ours)?;
            Some((cmp::Reverse(about.modified().ok()?), about.len(), entry.path()))
        };
        let mut files = Vec::from_iter(fs::read_dir(&self.folder)?.flatten().filter_map(measured));
        files.sort();
        let mut total = 0;
        for (_, bytes, path) in files {
            total += bytes;
            if total > most_bytes {
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// The file itself is checked too, since the folder may have been swapped.
fn read(path: &Path) -> Option<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
    file.metadata().ok().filter(|about| is_private(about) && about.len() <= MOST_BYTES)?;
    file.read_to_end(&mut bytes).ok().map(|_| bytes)
}

/// Whether only this user can change it. Anyone else could make us run their code.
#[cfg(unix)]
fn is_private(about: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    about.uid() == rustix::process::geteuid().as_raw() && about.mode() & 0o022 == 0
}

/// On Windows a user's own folder is closed to others.
#[cfg(not(unix))]
fn is_private(_: &Metadata) -> bool {
    true
}

#[cfg(test)]
mod tests {
    use std::thread;
    use std::time::{Duration, SystemTime};

    use super::*;

    fn cache(folder: &Path, setting: &[&[u8]]) -> Cache {
        Cache::within(folder.join("kernels"), setting).unwrap()
    }

    /// What the cache gives for `source`, where compiling would give `code`.
    fn get(cache: &Cache, source: &str, code: &str) -> String {
        String::from_utf8(cache.get_or_make(source, || Ok(code.into())).unwrap()).unwrap()
    }

    fn files(cache: &Cache) -> Vec<PathBuf> {
        fs::read_dir(&cache.folder).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    #[test]
    fn only_the_same_source_and_setting_find_a_kernel() {
        let folder = tempfile::tempdir().unwrap();
        let [first, same, other] = [[&b"a"[..], b"bc"], [b"a", b"bc"], [b"ab", b"c"]]
            .map(|setting| cache(folder.path(), &setting));
        assert_eq!(get(&first, "add", "1"), "1");
        assert_eq!([get(&same, "add", "2"), get(&same, "sub", "3")], ["1", "3"]);
        assert_eq!(get(&other, "add", "4"), "4");
    }

    #[test]
    fn a_damaged_or_misplaced_file_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache(folder.path(), &[]);
        get(&cache, "add", "code");
        let path = files(&cache).remove(0);
        let whole = fs::read(&path).unwrap();
        get(&cache, "sub", "other");
        let misplaced = fs::read(files(&cache).iter().find(|it| **it != path).unwrap()).unwrap();
        let cut = (0..whole.len()).map(|len| whole[..len].to_vec());
        let flipped =
            (0..whole.len()).map(|at| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat());
        for bytes in cut.chain(flipped).chain([misplaced]) {
            fs::write(&path, bytes).unwrap();
            assert_eq!([get(&cache, "add", "new"), get(&cache, "add", "newer")], ["new"; 2]);
        }
    }

    #[test]
    fn racing_writers_leave_one_whole_file() {
        let (folder, code) = (tempfile::tempdir().unwrap(), "code".repeat(5000));
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert!(get(&cache(folder.path(), &[]), "add", &code) == code));
            }
        });
        let cache = cache(folder.path(), &[]);
        assert!(get(&cache, "add", "") == code && files(&cache).len() == 1);
    }

    #[test]
    fn pruning_takes_the_oldest_kernels_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache(folder.path(), &[]);
        fs::write(cache.folder.join("notes.txt"), [0; 999]).unwrap();
        get(&cache, "old", "1");
        for path in files(&cache) {
            let file = File::options().write(true).open(path).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
        }
        get(&cache, "new", "2");
        cache.prune(40).unwrap();
        assert_eq!([get(&cache, "old", "3"), get(&cache, "new", "4")], ["3", "2"]);
        assert!(cache.folder.join("notes.txt").exists());
    }

    #[test]
    #[cfg(unix)]
    fn what_others_can_write_is_not_trusted() {
        use std::os::unix::fs::PermissionsExt;
        let folder = tempfile::tempdir().unwrap();
        let cache = cache(folder.path(), &[]);
        get(&cache, "add", "1");
        let paths = [&cache.folder, &files(&cache).remove(0)];
        assert_eq!(paths.map(|it| fs::metadata(it).unwrap().permissions().mode() & 0o77), [0, 0]);
        fs::set_permissions(paths[1], fs::Permissions::from_mode(0o666)).unwrap();
        assert_eq!(get(&cache, "add", "2"), "2");
        fs::set_permissions(paths[0], fs::Permissions::from_mode(0o777)).unwrap();
        assert!(Cache::within(cache.folder.clone(), &[]).is_none());
    }
}
