//! Loading a file or standard input, and choosing among its arrays.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::path::Path;
use std::{io, mem};

use anyhow::{Result, ensure};
use nd4rs::dl4j::source::ModelZip;
use nd4rs::io::{Format, Info, LABEL_NAMES, Reader};
use nd4rs::model::{AnyFile, ModelFormat, Summary};
use nd4rs::{Buffer, DType, HostArray, NdArray, SliceItem, s};

use crate::reading::Reading;
use crate::{progress, terminal};

pub type Arrays = Vec<(String, NdArray)>;

/// Whether `path` stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// What messages call the input at `path`.
pub fn name(path: &Path) -> String {
    if is_standard(path) { "standard input".into() } else { terminal::line(path.display()) }
}

pub struct Input<'a> {
    pub name: String,
    /// `None` for a pipe.
    pub size: Option<u64>,
    /// The header of the table that was loaded last, or of its chosen part.
    pub column_names: Vec<String>,
    /// Those of the data set that was loaded last, as one more entry.
    pub label_names: Option<(String, NdArray)>,
    file: AnyFile,
    reading: &'a Reading,
}

impl<'a> Input<'a> {
    pub fn open(path: &Path, reading: &'a Reading) -> nd4rs::Result<Self> {
        let (name, options) = (name(path), reading.options());
        let metadata = fs::metadata(path).ok().filter(|it| it.is_file() && !is_standard(path));
        let size = metadata.as_ref().map(Metadata::len);
        let file = match size {
            Some(_) => options.open(path)?,
            // A pipe may be slow to start, and a model in it is read at once.
            None => {
                progress::during(&format!("reading {name}"), None, |bar| match is_standard(path) {
                    true => options.open_stream(&name, bar.wrap_read(io::stdin())),
                    false => options.open(path),
                })?
            }
        };
        Ok(Self { name, size, column_names: Vec::new(), label_names: None, file, reading })
    }

    pub fn format(&self) -> Option<ModelFormat> {
        self.file.model_format()
    }

    /// Whether it has a network among its Java objects.
    pub fn has_network(&self) -> bool {
        self.file.has_network
    }

    /// Calls `read` under a progress bar, and then tells what it skipped or assumed.
    pub fn with<T>(
        &mut self,
        read: impl FnOnce(&mut AnyFile) -> nd4rs::Result<T>,
    ) -> nd4rs::Result<T> {
        let label = format!("reading {}", self.name);
        let result = progress::during(&label, None, |_| read(&mut self.file));
        let notices = self.file.take_notices();
        self.tell(notices);
        result
    }

    /// As [`with`](Self::with), for the zip of a DL4J model.
    pub fn zip<T>(
        &mut self,
        read: impl FnOnce(&mut ModelZip) -> nd4rs::Result<T>,
    ) -> nd4rs::Result<T> {
        self.with(|file| read(file.zip()?)).map_err(|error| error.within(&self.name))
    }

    /// Calls `read` with the input's reader and format, under a progress bar.
    pub fn read<T>(
        &mut self,
        read: impl FnOnce(Reader, Format) -> nd4rs::Result<T>,
    ) -> nd4rs::Result<T> {
        progress::during(&format!("reading {}", self.name), self.size, |bar| {
            self.file.read(|reader| {
                let (reader, format) =
                    self.reading.apply(reader.progress(|bytes| bar.inc(bytes)))?;
                read(reader, format)
            })
        })
    }

    /// What it holds. Unless it `is_alone`, a large text is not parsed and nothing is told.
    pub fn summary(&mut self, is_alone: bool) -> nd4rs::Result<Summary> {
        let summary = progress::during(&format!("reading {}", self.name), self.size, |bar| {
            self.file.summary_with(is_alone, |reader| {
                Ok(self.reading.apply(reader.progress(|bytes| bar.inc(bytes)))?.0)
            })
        });
        let notices = self.file.take_notices();
        self.tell(notices.iter().filter(|_| is_alone));
        summary
    }

    /// Every array, or only that named `entry`, which may be a model's parameter.
    pub fn arrays(&mut self, entry: Option<&str>) -> nd4rs::Result<Arrays> {
        Selection { entry: entry.map(String::from), slice: None }.arrays(self)
    }

    /// Tells what loading left behind.
    pub fn accept(
        &mut self,
        Loaded { arrays, notices, column_names, label_names, .. }: Loaded,
    ) -> Arrays {
        self.column_names = column_names;
        self.label_names = (!label_names.is_empty()).then(|| {
            (LABEL_NAMES.into(), HostArray::from(Buffer::from_strings(label_names)).into())
        });
        self.tell(notices);
        arrays.into_iter().map(|(name, array)| (name, array.into())).collect()
    }

    pub fn tell(&self, notices: impl IntoIterator<Item = impl AsRef<str>>) {
        for notice in notices {
            terminal::note(format_args!("{}: {}", self.name, notice.as_ref()));
        }
    }
}

/// Arrays whose notices wait for the progress bar to go.
#[derive(Default)]
pub struct Loaded {
    arrays: Vec<(String, HostArray)>,
    notices: Vec<String>,
    column_names: Vec<String>,
    label_names: Vec<String>,
    pub metadata: BTreeMap<String, String>,
}

impl Loaded {
    /// A normalizer's statistics, and its settings as arrays too.
    pub fn normalizer(reader: Reader) -> nd4rs::Result<Self> {
        let arrays = reader.normalizer()?.to_arrays();
        Ok(Self { arrays, ..Self::default() })
    }
}

/// The part of a file that a command works on.
#[derive(Default, clap::Args)]
pub struct Selection {
    /// Take only the array that `info` lists under this name, or a model's parameter: 0_W
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// Take this part of each array, written as in NumPy: 0,:5
    #[arg(long, value_name = "ITEMS", allow_hyphen_values = true, value_parser = parse_slice)]
    pub slice: Option<Slice>,
}

#[derive(Clone)]
pub struct Slice(Vec<SliceItem>);

fn parse_slice(text: &str) -> nd4rs::Result<Slice> {
    let items = text.trim().trim_start_matches('[').trim_end_matches([']', ',']).split(',');
    items.map(str::parse).collect::<nd4rs::Result<_>>().map(Slice)
}

impl Selection {
    pub fn is_all(&self) -> bool {
        self.entry.is_none() && self.slice.is_none()
    }

    /// At least one array.
    pub fn load(&self, input: &mut Input) -> Result<Arrays> {
        let arrays = self.arrays(input)?;
        ensure!(!arrays.is_empty(), "{}: holds no array", input.name);
        Ok(arrays)
    }

    fn arrays(&self, input: &mut Input) -> nd4rs::Result<Arrays> {
        match self.of_model(input)? {
            Some(arrays) => Ok(arrays),
            None => input.read(|reader, _| self.read(reader)).map(|loaded| input.accept(loaded)),
        }
    }

    /// The arrays, if they are of those that a `Reader` does not give.
    pub fn of_model(&self, input: &mut Input) -> nd4rs::Result<Option<Arrays>> {
        if input.format().is_none() {
            return Ok(None);
        }
        let arrays = input.with(|file| file.model_arrays(self.entry.as_deref()))?;
        arrays.map(|arrays| self.sliced(arrays)).transpose()
    }

    pub fn read(&self, reader: Reader) -> nd4rs::Result<Loaded> {
        let reader = self.slice.iter().fold(reader, |reader, Slice(items)| reader.slice(items));
        let (mut arrays, mut info) = match &self.entry {
            Some(name) => reader
                .entry_with_info(name)
                .map(|(array, info)| (vec![(name.clone(), array)], info))?,
            None => reader.all_with_info()?,
        };
        let skipped = info.others.iter().filter(|_| self.entry.is_none());
        info.notices.extend(skipped.map(|it| format!("skipped {}: {}", it.name, it.reason)));
        let column_names = self.column_names(&info).unwrap_or_default();
        // A slice of examples leaves the classes as they are, but not names that it has cut too.
        if let (Some(Slice(items)), None) = (&self.slice, &self.entry) {
            let is_cut =
                |it: &mut (String, HostArray)| it.0 == LABEL_NAMES && it.1.dtype() == DType::Utf8;
            let are_cut = arrays.len() > 1 && arrays.extract_if(.., is_cut).count() > 0;
            if are_cut || (items.len() > 1 && !mem::take(&mut info.label_names).is_empty()) {
                info.notices.push(format!("skipped {LABEL_NAMES}, which this slice does not keep"));
            }
        }
        let Info { notices, label_names, metadata, .. } = info;
        let label_names = if self.entry.is_none() { label_names } else { Vec::new() };
        Ok(Loaded { arrays, notices, column_names, label_names, metadata })
    }

    /// The names of a table's columns that the slice leaves, if those are still its columns.
    fn column_names(&self, info: &Info) -> Option<Vec<String>> {
        let (names, shape) = (&info.column_names, &info.arrays.first()?.shape[..]);
        let Some(Slice(items)) = &self.slice else { return Some(names.clone()) };
        let places = NdArray::from(Vec::from_iter(0..names.len() as u64));
        let places = places.broadcast_to(shape).ok()?.slice(items).ok()?;
        // A vector is written as a column.
        let places = if places.rank() == 1 { places.expand_dims(1).ok()? } else { places };
        let [first, last] =
            [0, -1].map(|row| places.slice(s![row]).and_then(|it| it.to_vec::<usize>()).ok());
        let first = first.filter(|first| places.rank() == 2 && Some(first) == last.as_ref())?;
        Some(first.into_iter().map(|place| names[place].clone()).collect())
    }

    pub fn sliced(&self, mut arrays: Arrays) -> nd4rs::Result<Arrays> {
        if let Some(Slice(items)) = &self.slice {
            for (name, array) in &mut arrays {
                *array =
                    array.slice(items).map_err(|error| error.within(format!("array {name}")))?;
            }
        }
        Ok(arrays)
    }
}

/// Prints each array with `print`, under its name if there are several.
pub fn print_each<W: io::Write>(
    out: &mut W,
    arrays: &Arrays,
    mut print: impl FnMut(&mut W, &NdArray) -> Result<()>,
) -> Result<()> {
    for (place, (name, array)) in arrays.iter().enumerate() {
        if arrays.len() > 1 {
            write!(out, "{}{}: ", if place > 0 { "\n" } else { "" }, terminal::line(name))?;
        }
        writeln!(out, "{} {:?}", array.dtype(), array.shape())?;
        print(out, array)?;
    }
    Ok(())
}
