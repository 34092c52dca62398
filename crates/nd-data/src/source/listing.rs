//! Finding the files of a source, and telling its examples from stray files.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use nd_core::{DType, Error, Result, bail};
use nd_io::Format;
use walkdir::{DirEntry, WalkDir};

use super::DataSource;
use super::file::File;

/// Those that cannot be decoded are here too, since leaving them out would falsify a score.
const PICTURE_EXTENSIONS: [&str; 18] = [
    "avif", "bmp", "dib", "gif", "heic", "jfif", "jp2", "jpe", "jpeg", "jpg", "pbm", "pgm", "png",
    "pnm", "ppm", "tif", "tiff", "webp",
];

/// What the files of a source are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[doc(hidden)]
pub enum Content {
    Arrays,
    Tables,
    DataSets,
    Pictures,
}

impl Content {
    fn name(self) -> &'static str {
        match self {
            Self::Arrays => "arrays",
            Self::Tables => "tables",
            Self::DataSets => "data sets",
            Self::Pictures => "pictures",
        }
    }

    fn of(format: Format) -> Self {
        match format {
            Format::Csv | Format::Tsv => Self::Tables,
            Format::DataSet | Format::MultiDataSet => Self::DataSets,
            _ if format.is_picture() => Self::Pictures,
            _ => Self::Arrays,
        }
    }
}

/// A folder may have millions of these, so they share their folder's path.
pub(super) struct Entry {
    pub folder: Arc<Folder>,
    name: Box<OsStr>,
}

pub(super) struct Folder {
    path: PathBuf,
    /// Its own name, which is that of a class.
    pub name: String,
    /// It is the folder that the source was given, and has others within.
    pub is_above_classes: bool,
    /// Of a file that is not on the disk.
    bytes: Option<Arc<[u8]>>,
}

impl Entry {
    pub fn file(&self) -> File {
        File { path: self.folder.path.join(&*self.name), bytes: self.folder.bytes.clone() }
    }

    fn extension(&self) -> String {
        Path::new(&self.name).extension().unwrap_or_default().to_string_lossy().to_lowercase()
    }
}

pub(super) struct Listing {
    pub content: Content,
    pub entries: Vec<Entry>,
    /// The names of the folders that have nothing of use in them.
    pub empty_folders: BTreeSet<String>,
    pub notices: Vec<String>,
}

impl Listing {
    pub fn new(source: &DataSource) -> Result<Self> {
        let mut listings = source.roots.iter().map(|root| match root.bytes {
            None if root.path.is_dir() => Self::of_folder(&root.path, source),
            _ => Self::of_file(root.clone(), source),
        });
        let Some(first) = listings.next() else { bail!(Value, "the source has no file") };
        listings.zip(&source.roots[1..]).try_fold(first?, |mut all, (more, root)| {
            let mut more = more?;
            if more.content != all.content {
                let (path, [own, others]) =
                    (root.path.display(), [&more, &all].map(|it| it.content.name()));
                bail!(Value, "{path}: {own} cannot follow {others} as the examples of one input");
            }
            all.entries.append(&mut more.entries);
            all.empty_folders.append(&mut more.empty_folders);
            all.notices.append(&mut more.notices);
            Ok(all)
        })
    }

    fn of_file(mut file: File, source: &DataSource) -> Result<Self> {
        // A pipe can be read only once.
        if file.bytes.is_none() && !fs::metadata(&file.path).map_err(|it| file.blame(it))?.is_file()
        {
            file.bytes = Some(file.whole().map_err(|error| file.blame(error))?);
        }
        let (parent, name) = (file.path.parent(), file.path.file_name());
        let folder =
            Folder { bytes: file.bytes.clone(), ..Folder::new(parent.unwrap_or("".as_ref())) };
        let entry = Entry { folder: folder.into(), name: name.unwrap_or_default().into() };
        let content = match file.format(source).map(Content::of) {
            _ if source.arrays.is_some() => Content::Arrays,
            // What is left of a damaged picture may look like text.
            Ok(Content::Tables) | Err(_) if is_named_picture(&entry, source) => Content::Pictures,
            // Strings are not read in blocks, and have no labels among them.
            Ok(Content::Tables) if source.delimited.chosen_dtype() == Some(DType::Utf8) => {
                Content::Arrays
            }
            content => content?,
        };
        Ok(Self {
            content,
            entries: vec![entry],
            empty_folders: BTreeSet::new(),
            notices: Vec::new(),
        })
    }

    fn of_folder(root: &Path, source: &DataSource) -> Result<Self> {
        let (mut entries, mut empty_folders) = walk(root)?;
        let looks: Vec<_> = entries.iter().map(|entry| Look::of(entry, source)).collect();
        let Some((look, extensions)) = commonest(&entries, &looks) else {
            bail!(NotFound, "{}: holds no pictures, tables, data sets or arrays", root.display());
        };
        let content = if let Look::Like(content) = look { content } else { Content::Tables };
        let (mut looks, mut strays, mut other_kinds) = (looks.into_iter(), Vec::new(), Vec::new());
        entries.retain(|entry| {
            // A file that is named like the others but looks like nothing is one of them, damaged.
            let own = looks.next();
            let is_example = match own {
                Some(Look::Text | Look::Unknown) => extensions.contains(&entry.extension()),
                own => own == Some(look),
            };
            strays.extend((!is_example).then(|| entry.file().path));
            // A table among other examples is rather their annotations.
            let may_be_example = matches!(own, Some(Look::Like(it)) if it != Content::Tables);
            if !is_example && may_be_example && entry.folder.path != root {
                other_kinds.push(entry.file().path);
            }
            is_example
        });
        if let Some(path) = lost_example(&other_kinds, &entries) {
            let (path, kind) = (path.display(), content.name());
            bail!(
                Value,
                "{path}: the other examples in its folder are {kind}; convert it or move it"
            );
        }
        entries.shrink_to_fit();
        for entry in &entries {
            empty_folders.remove(&entry.folder.name);
        }
        let notices = skipped(&strays, &format!("the rest are {}", content.name()));
        Ok(Self { content, entries, empty_folders, notices: Vec::from_iter(notices) })
    }
}

/// The first of these files that lies among examples, so that skipping it would change a score. One
/// that is named as an example is, such as `7.npy` beside `7.png`, only goes with that one.
fn lost_example<'a>(files: &'a [PathBuf], examples: &[Entry]) -> Option<&'a PathBuf> {
    files.first()?;
    let folders = BTreeSet::from_iter(examples.iter().map(|it| &*it.folder.path));
    let stems = BTreeSet::from_iter(examples.iter().map(|it| it.file().path.with_extension("")));
    files.iter().find(|file| {
        file.parent().is_some_and(|it| folders.contains(it))
            && !stems.contains(&file.with_extension(""))
    })
}

/// A notice of some files that are left out.
pub(super) fn skipped(paths: &[PathBuf], reason: &str) -> Option<String> {
    let more = if paths.len() > 1 { format!(" and {} more", paths.len() - 1) } else { "".into() };
    Some(format!("skipped {}{more}: {reason}", paths.first()?.display()))
}

impl Folder {
    fn new(path: &Path) -> Self {
        // `.` and `..` have their names only in a full path.
        let full =
            || Path::new(".").join(path).canonicalize().ok()?.file_name().map(OsStr::to_owned);
        let name = path.file_name().map(OsStr::to_owned).or_else(full).unwrap_or_default();
        let name = name.to_string_lossy().into_owned();
        Self { path: path.into(), name, is_above_classes: false, bytes: None }
    }
}

/// The files below `root`, and the names of the folders that have no others within.
fn walk(root: &Path) -> Result<(Vec<Entry>, BTreeSet<String>)> {
    let (mut entries, mut leaves, mut open) = (Vec::new(), BTreeSet::new(), Vec::new());
    let items = WalkDir::new(root).follow_links(true).min_depth(1).into_iter();
    let mut top = Folder::new(root);
    let mut subfolders = fs::read_dir(root).into_iter().flatten().flatten();
    top.is_above_classes = subfolders.any(|it| !is_clutter(&it.file_name()) && it.path().is_dir());
    open.push(Arc::new(top));
    for item in items.filter_entry(|item| !is_clutter(item.file_name())) {
        let item: DirEntry = match item {
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) if error.path().and_then(Path::file_name).is_some_and(is_clutter) => {
                continue;
            }
            Err(error) => {
                let path = error.path().unwrap_or(root).display().to_string();
                let cause = error.into_io_error().unwrap_or_else(|| io::ErrorKind::Other.into());
                return Err(Error::from(cause).within(path));
            }
            Ok(item) => item,
        };
        open.truncate(item.depth());
        let parent = open[item.depth() - 1].clone();
        if item.file_type().is_dir() {
            leaves.remove(&parent.name);
            leaves.insert(open.push_mut(Folder::new(item.path()).into()).name.clone());
        } else if item.file_type().is_file() {
            entries.push(Entry { folder: parent, name: item.file_name().into() });
        }
    }
    entries.sort_unstable_by(|a, b| {
        let folders = match Arc::ptr_eq(&a.folder, &b.folder) {
            true => std::cmp::Ordering::Equal,
            false => alphanumeric_sort::compare_path(&a.folder.path, &b.folder.path),
        };
        folders.then_with(|| alphanumeric_sort::compare_os_str(&a.name, &b.name))
    });
    Ok((entries, leaves))
}

/// What file managers, archivers and Spark leave behind.
fn is_clutter(name: &OsStr) -> bool {
    let names = ["__MACOSX", "Thumbs.db", "desktop.ini", "@eaDir", "_SUCCESS"];
    name.as_encoded_bytes().starts_with(b".")
        || names.iter().any(|it| name.eq_ignore_ascii_case(it))
}

fn is_named_picture(entry: &Entry, source: &DataSource) -> bool {
    source.format.is_none() && PICTURE_EXTENSIONS.contains(&&*entry.extension())
}

/// What a file in a folder seems to be.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Look {
    /// Text that is not named as a table is.
    Text,
    Like(Content),
    /// A model, a normalizer or the like.
    Foreign,
    Unknown,
}

impl Look {
    fn of(entry: &Entry, source: &DataSource) -> Self {
        use Format::{
            Configuration, Csv, Events, FlatGraph, Json, Normalizer, TensorFlow, Tsv, Zip,
        };
        if is_named_picture(entry, source) {
            return Self::Like(Content::Pictures);
        }
        match (entry.file().format(source), &*entry.extension()) {
            (Ok(Csv | Tsv), "csv" | "tsv") => Self::Like(Content::Tables),
            (Ok(Csv | Tsv), _) => Self::Text,
            (Ok(Zip), "npz") => Self::Like(Content::Arrays),
            (Ok(Configuration | Events | FlatGraph | Json | Normalizer | TensorFlow | Zip), _) => {
                Self::Foreign
            }
            (Ok(format), _) => Self::Like(Content::of(format)),
            (Err(_), _) => Self::Unknown,
        }
    }
}

/// The look of the examples, and their extensions. Notes and annotations may outnumber examples, so
/// other text counts only where there is nothing else, and then only that of one extension.
fn commonest(entries: &[Entry], looks: &[Look]) -> Option<(Look, BTreeSet<String>)> {
    let mut counts = BTreeMap::<Look, BTreeMap<String, usize>>::new();
    for (entry, &look) in entries.iter().zip(looks).filter(|(_, look)| **look < Look::Foreign) {
        *counts.entry(look).or_default().entry(entry.extension()).or_default() += 1;
    }
    let total = |extensions: &BTreeMap<_, usize>| extensions.values().sum::<usize>();
    let (look, extensions) =
        counts.into_iter().max_by_key(|(look, it)| (*look != Look::Text, total(it)))?;
    // A `README` is no damaged picture just because one picture has no extension.
    let most = extensions.values().copied().max()?;
    let usual = extensions.into_iter().filter(|(_, count)| *count == most).map(|(name, _)| name);
    Some((look, usual.collect()))
}
