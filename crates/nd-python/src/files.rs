//! Reading and writing the arrays of any format.

use std::path::PathBuf;

use nd4rs::io::{Era, Format, HostDataSet, LABEL_NAMES, Reader, Writer, delimited};
use nd4rs::model::{AnyFile, Options};
use nd4rs::{Buffer, HostArray, Order};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;

use crate::array::{Array, named};
use crate::call::{call, notice};
use crate::keywords::{Keywords, Reading, SEPARATORS};

/// A file's bytes, or its path.
#[derive(FromPyObject)]
pub enum File {
    Bytes(PyBackedBytes),
    Path(PathBuf),
}

impl File {
    /// Calls `read` with the open file, and then tells what that skipped or assumed.
    pub fn open<T>(
        &self,
        options: &Options,
        read: impl FnOnce(&mut AnyFile) -> nd4rs::Result<T>,
    ) -> nd4rs::Result<T> {
        let mut file = match self {
            Self::Bytes(bytes) => options.open_bytes(&bytes[..]),
            Self::Path(path) => options.open(path),
        }?;
        let result = read(&mut file);
        file.take_notices().iter().for_each(notice);
        result
    }

    /// Calls `read` with a reader that has the keywords of `ReadOptions`.
    pub fn read<T: Send>(
        &self,
        py: Python<'_>,
        options: Option<&Bound<'_, PyDict>>,
        read: impl FnOnce(Reader) -> nd4rs::Result<T> + Send,
    ) -> PyResult<T> {
        let reading = reading(options)?;
        call(py, || self.open(&reading.options(), |file| file.read(|it| read(reading.apply(it)))))
    }
}

fn reading(options: Option<&Bound<'_, PyDict>>) -> PyResult<Reading> {
    let keywords = Keywords::of(options);
    Reading::take(&keywords).and_then(|reading| keywords.finish().map(|()| reading))
}

/// Every array of a file, or only its `entry`.
#[pyfunction]
#[pyo3(signature = (file, entry, **options))]
pub fn load(
    py: Python<'_>,
    file: File,
    entry: Option<&str>,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<Vec<(String, Array)>> {
    let reading = reading(options)?;
    let read = |reader: Reader| {
        if let Some(name) = entry {
            let (array, notices) = reading.apply(reader).entry_with_notices(name)?;
            notices.iter().for_each(notice);
            return Ok(vec![(name.into(), array)]);
        }
        let (mut arrays, info) = reading.apply(reader).all_with_info()?;
        info.notices.iter().for_each(notice);
        info.others.iter().for_each(|it| notice(format!("skipped {}: {}", it.name, it.reason)));
        if !info.label_names.is_empty() {
            arrays.push((LABEL_NAMES.into(), Buffer::from_strings(info.label_names).into()));
        }
        Ok(arrays)
    };
    call(py, || {
        file.open(&reading.options(), |file| match file.model_arrays(entry)? {
            Some(arrays) => Ok(named(arrays)),
            None => file.read(read).map(named),
        })
    })
}

/// The JSON of `nd4rs info --json`.
#[pyfunction]
#[pyo3(signature = (file, **options))]
pub fn info(py: Python<'_>, file: File, options: Option<&Bound<'_, PyDict>>) -> PyResult<String> {
    let reading = reading(options)?;
    let summarize = |file: &mut AnyFile| file.summary_with(true, |it| Ok(reading.apply(it)));
    let summary = call(py, || file.open(&reading.options(), summarize))?;
    let json = nd_cli::info_json(&summary).map_err(|it| PyRuntimeError::new_err(it.to_string()))?;
    Ok(json.to_string())
}

/// Writes the arrays, perhaps as the parts of a data set. Without a path it gives the bytes.
#[pyfunction]
#[pyo3(signature = (path, arrays, is_data_set, **options))]
pub fn save(
    py: Python<'_>,
    path: Option<PathBuf>,
    arrays: Vec<(String, Array)>,
    is_data_set: bool,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<Vec<u8>> {
    let arrays = arrays.into_iter().map(|(name, Array(it))| (name, HostArray::from(it)));
    write(py, path, is_data_set.then_some(Format::DataSet), options, |writer| match is_data_set {
        true => writer.data_set(&HostDataSet::from_entries(arrays)?),
        false => writer.all(arrays),
    })
}

/// Calls `fill` with a writer that has the keywords of `WriteOptions`. Without a path it gives the
/// bytes, which are in the `usual` format unless the keywords name one.
pub fn write(
    py: Python<'_>,
    path: Option<PathBuf>,
    usual: Option<Format>,
    options: Option<&Bound<'_, PyDict>>,
    fill: impl FnOnce(Writer) -> nd4rs::Result<()> + Send,
) -> PyResult<Vec<u8>> {
    let keywords = Keywords::of(options);
    let (format, codec) = (keywords.parsed("format")?, keywords.take::<String>("codec")?);
    let order = keywords.choice("order", &[("C", Order::C), ("F", Order::F)])?;
    let era = keywords.choice("era", &[("current", Era::Current), ("beta3", Era::Beta3)])?;
    let table = delimited::Options::new().columns(keywords.names("columns")?);
    let separator = keywords.choice("separator", SEPARATORS)?;
    let table = separator.into_iter().fold(table, delimited::Options::separator);
    let metadata = keywords.take("metadata")?.unwrap_or_default();
    keywords.finish()?;
    if path.is_none() && format.or(usual).is_none() {
        return Err(PyValueError::new_err("a stream has no extension, so name its format"));
    }
    call(py, || {
        let mut bytes = Vec::new();
        let writer = match (path, format.or(usual)) {
            (None, Some(format)) => Writer::new(&mut bytes, format),
            (path, _) => {
                format.into_iter().fold(Writer::create(path.unwrap_or_default()), Writer::format)
            }
        };
        // A writer that reports its progress also looks for Ctrl-C.
        let writer = writer.delimited(table).metadata(metadata).progress(|_| ());
        let writer =
            era.into_iter().fold(order.into_iter().fold(writer, Writer::order), Writer::era);
        fill(codec.iter().try_fold(writer, |writer, name| writer.codec_named(name))?)?;
        Ok(bytes)
    })
}
