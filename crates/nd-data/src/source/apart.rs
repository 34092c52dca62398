//! Labels that lie in a file of their own.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use nd_core::{DType, Result, bail};
use nd_io::Format;
use nd_ops::NdArray;

use super::DataSource;
use super::file::File;
use super::labels::Labels;

/// The labels in `path`, and what reading them assumed. If each example is one of the `files`, a
/// table may have a column of their names.
pub(super) fn load(
    path: &Path,
    source: &DataSource,
    files: &[PathBuf],
) -> Result<(Labels, Vec<String>)> {
    let is_listed = source.roots.iter().any(|root| root.path.is_dir());
    // The settings for tables hold for this one too, but for those that speak of the features.
    let delimited = source.delimited.clone().columns(Vec::<String>::new());
    let source = &DataSource { delimited, limits: source.limits, ..DataSource::default() };
    let mut file = File { path: path.into(), bytes: None };
    file.bytes = Some(file.whole().map_err(|error| file.blame(error))?);
    let read = |dtype: Option<DType>| {
        file.read(source, |reader| {
            let (mut arrays, info) =
                dtype.into_iter().fold(reader, |it, dtype| it.text_dtype(dtype)).all_with_info()?;
            match (arrays.pop(), arrays.len()) {
                (Some((_, only)), 0) => Ok((NdArray::from(only), info.notices)),
                _ => bail!(Value, "holds {} arrays, but labels are one", info.arrays.len()),
            }
        })
    };
    let is_table = file.format(source)? == Format::Csv;
    let text = || is_table.then(|| read(Some(DType::Utf8)).ok()).flatten().map(|(text, _)| text);
    if let Some(text) = (!files.is_empty()).then(text).flatten()
        && let Some(labels) = by_name(&text, files).map_err(|error| file.blame(error))?
    {
        return Ok((labels, Vec::new()));
    }
    let (labels, mut notices) = match read(None) {
        Ok((array, notices)) => (Labels::of_array(array), notices),
        Err(error) => {
            let Some(column) = text().filter(|text| text.shape()[1] == 1) else {
                return Err(error);
            };
            let words = Vec::from_iter(column.strings()?);
            // A wrong guess shows in the end, when the labels and the examples are counted.
            let has_header = !words[1..].contains(&words[0])
                && HashSet::<_>::from_iter(&words).len() < words.len();
            (Labels::of_cells(words.into_iter().skip(has_header.into()), 1), Vec::new())
        }
    };
    // The rows may be in the order of `ls`, which puts `10.png` before `2.png`.
    let is_in_doubt =
        |[a, b]: &&[PathBuf; 2]| a > b && alphanumeric_sort::compare_path(a, b).is_lt();
    if let Some([a, b]) = files.array_windows().find(is_in_doubt).filter(|_| is_listed) {
        let (path, a, b) = (path.display(), a.display(), b.display());
        bail!(
            Value,
            "{path}: names no files, and {a} comes before {b} by number but after it by letter; add a \
             column of the files' names, or pad their numbers with zeros"
        );
    } else if files.len() > 1 {
        let first = Vec::from_iter(files.iter().take(3).map(|file| file.display().to_string()));
        notices
            .push(format!("its rows go to the files in the order {} and so on", first.join(", ")));
    }
    let notices = notices.iter().map(|notice| format!("{}: {notice}", path.display())).collect();
    Ok((labels.map_err(|error| file.blame(error))?, notices))
}

/// The labels of the `files`, if a column of `text` names them, with or without their extensions.
fn by_name(text: &NdArray, files: &[PathBuf]) -> Result<Option<Labels>> {
    let (width, cells) = (text.shape()[1], Vec::from_iter(text.strings()?.map(str::trim)));
    let found =
        |key: usize| rows_of(files, &Vec::from_iter(cells[key..].iter().step_by(width).copied()));
    // A number matches a name like `7.png` by chance, so a column of those must match every file.
    let is_word = |key: usize, row: &usize| cells[row * width + key].parse::<f64>().is_err();
    let keys = Vec::from_iter((0..width).filter(|_| width > 1).map(|key| (key, found(key))));
    let by_word =
        keys.iter().find(|(key, rows)| rows.iter().flatten().any(|row| is_word(*key, row)));
    let Some((key, rows)) = by_word.or(keys.iter().find(|(_, rows)| !rows.contains(&None))) else {
        return Ok(None);
    };
    if let Some(lacking) = rows.iter().position(Option::is_none) {
        bail!(NotFound, "needs one row that names only {}", files[lacking].display());
    }
    // A column without a name is pandas' index.
    let has_header = !rows.contains(&Some(0));
    let others = Vec::from_iter(
        (0..width).filter(|&it| it != *key && !(has_header && cells[it].is_empty())),
    );
    let cells = &cells;
    let labels =
        rows.iter().flatten().flat_map(|row| others.iter().map(move |it| cells[row * width + it]));
    (!others.is_empty()).then(|| Labels::of_cells(labels, others.len())).transpose()
}

/// For each file the row that names it, if just one does and that names no other.
fn rows_of(files: &[PathBuf], names: &[&str]) -> Vec<Option<usize>> {
    let paths = Vec::from_iter(
        names.iter().map(|name| PathBuf::from(name.trim_start_matches("./").replace('\\', "/"))),
    );
    let mut by_last = HashMap::<_, Vec<usize>>::new();
    for (row, path) in paths.iter().enumerate() {
        by_last.entry(path.file_name()).or_default().push(row);
    }
    let mut taken = HashSet::new();
    let row_of = |file: &PathBuf| {
        let forms = [file.clone(), file.with_extension("")];
        let mut rows = forms.iter().flat_map(|form| {
            let rows = by_last.get(&form.file_name()).into_iter().flatten().copied();
            rows.filter(|&row| form.ends_with(&paths[row]) || paths[row].ends_with(&*form))
        });
        let row = rows.next()?;
        (rows.all(|other| other == row) && taken.insert(row)).then_some(row)
    };
    files.iter().map(row_of).collect()
}
