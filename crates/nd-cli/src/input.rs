//! Loading a file or standard input, and choosing among its arrays.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use nd4rs::dl4j::source::{COEFFICIENTS, CONFIGURATION};
use nd4rs::io::{Format, Info, Reader};
use nd4rs::{HostArray, NdArray, SliceItem};

use crate::reading::Reading;
use crate::{events, progress, terminal};

pub type Arrays = Vec<(String, NdArray)>;

/// Whether `path` stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// Standard input, if it is a zip or a graph, which are looked at more than once.
static PIPED: OnceLock<Arc<[u8]>> = OnceLock::new();

/// All of standard input, if it has been kept or its start `is_kept`.
fn piped(is_kept: impl Fn(&[u8]) -> bool) -> io::Result<Option<Arc<[u8]>>> {
    progress::during("reading standard input", None, |bar| {
        let mut stdin = io::stdin().lock();
        if PIPED.get().is_none() && is_kept(stdin.fill_buf()?) {
            let mut bytes = Vec::new();
            bar.wrap_read(stdin).read_to_end(&mut bytes)?;
            PIPED.get_or_init(|| bytes.into());
        }
        io::Result::Ok(())
    })?;
    Ok(PIPED.get().cloned())
}

pub fn piped_zip() -> io::Result<Option<Arc<[u8]>>> {
    piped(|head| head.starts_with(b"PK"))
}

pub struct Input<'a> {
    pub path: &'a Path,
    pub reading: &'a Reading,
}

impl Input<'_> {
    pub fn name(&self) -> String {
        match is_standard(self.path) {
            true => "standard input".into(),
            false => terminal::line(self.path.display()),
        }
    }

    /// Calls `read` with the input's reader and format, under a progress bar.
    pub fn read<T>(&self, read: impl FnOnce(Reader, Format) -> nd4rs::Result<T>) -> Result<T> {
        let is_file = !is_standard(self.path);
        let size = fs::metadata(self.path).ok().filter(|found| is_file && found.is_file());
        let label = format!("reading {}", self.name());
        let result = progress::during(&label, size.map(|file| file.len()), |bar| {
            let reader = match PIPED.get() {
                _ if is_file => Reader::open(self.path)?,
                Some(bytes) => Reader::new(&bytes[..]),
                None => Reader::new(io::stdin()),
            };
            let (reader, format) = self.reading.apply(reader.progress(|bytes| bar.inc(bytes)))?;
            read(reader, format)
        });
        Ok(result.map_err(|error| if is_file { error } else { error.within(self.name()) })?)
    }

    /// The input's format, if it is that of a graph or of events.
    pub fn graph_format(&self) -> Option<Format> {
        let is_graph = |format: &Format| {
            matches!(format, Format::TensorFlow | Format::Events | Format::FlatGraph)
        };
        let format_of =
            |head: &[u8]| self.reading.from.or_else(|| Format::detect(head).ok()).filter(is_graph);
        match is_standard(self.path) {
            true => format_of(&piped(|head| format_of(head).is_some()).ok()??),
            false if self.path.is_file() => format_of(self.stream().ok()?.fill_buf().ok()?),
            // A named pipe can be read only once.
            false => self.reading.from.filter(is_graph),
        }
    }

    pub fn stream(&self) -> Result<Box<dyn BufRead>> {
        Ok(match is_standard(self.path) {
            true => Box::new(Cursor::new(piped(|_| true)?.unwrap_or_default())),
            false => Box::new(BufReader::new(File::open(self.path).with_context(|| self.name())?)),
        })
    }

    /// The arrays of the formats that `Reader` only recognises.
    fn tensors(&self, entry: Option<&str>) -> Result<Option<Arrays>> {
        let mut arrays = match self.graph_format() {
            Some(Format::TensorFlow) => {
                self.tensorflow()?.constants().with_context(|| self.name())?
            }
            Some(Format::Events) => events::arrays(self)?,
            _ => return Ok(None),
        };
        if let Some(entry) = entry {
            arrays.retain(|(name, _)| name == entry);
            ensure!(!arrays.is_empty(), "{}: has no array {entry:?}", self.name());
        }
        Ok(Some(arrays))
    }

    /// Every array, or only that named `entry`, which may be a model's parameter.
    pub fn arrays(&self, entry: Option<&str>) -> Result<Arrays> {
        Selection { entry: entry.map(String::from), slice: None }.arrays(self)
    }

    /// Tells what loading left behind.
    pub fn accept(&self, Loaded { arrays, notices, .. }: Loaded) -> Arrays {
        self.tell(notices);
        arrays.into_iter().map(|(name, array)| (name, array.into())).collect()
    }

    pub fn tell(&self, notices: impl IntoIterator<Item = impl AsRef<str>>) {
        for notice in notices {
            terminal::note(format_args!("{}: {}", self.name(), notice.as_ref()));
        }
    }
}

/// Arrays whose notices wait for the progress bar to go.
pub struct Loaded {
    arrays: Vec<(String, HostArray)>,
    notices: Vec<String>,
    pub metadata: BTreeMap<String, String>,
}

impl Loaded {
    /// A named pipe can be read only once, too late to learn that it holds a model. Its arrays alone
    /// must not pass for one.
    pub fn check_is_no_model(self, input: &Input) -> Result<Self> {
        let is_model = self.arrays.iter().any(|(name, _)| name.ends_with(COEFFICIENTS))
            && self.notices.iter().any(|notice| notice.contains(CONFIGURATION));
        let is_pipe = !is_standard(input.path) && !input.path.is_file();
        ensure!(
            !(is_model && is_pipe),
            "{}: give a model as a file, or as - for standard input",
            input.name()
        );
        Ok(self)
    }

    /// A normalizer's statistics, and its settings as arrays too.
    pub fn normalizer(reader: Reader) -> nd4rs::Result<Self> {
        let arrays = reader.normalizer()?.to_arrays();
        Ok(Self { arrays, notices: Vec::new(), metadata: BTreeMap::new() })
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
    pub fn load(&self, input: &Input) -> Result<Arrays> {
        let arrays = self.arrays(input)?;
        ensure!(!arrays.is_empty(), "{}: holds no array", input.name());
        Ok(arrays)
    }

    fn arrays(&self, input: &Input) -> Result<Arrays> {
        match self.of_model_or_graph(input)? {
            Some(arrays) => Ok(arrays),
            None => Ok(input.accept(input.read(|reader, _| self.read(reader))?)),
        }
    }

    /// The arrays, if they are of those that a `Reader` does not give.
    pub fn of_model_or_graph(&self, input: &Input) -> Result<Option<Arrays>> {
        let entry = self.entry.as_deref();
        let arrays = match entry.map(|name| input.model_entry(name)).transpose()?.flatten() {
            None => input.tensors(entry)?,
            found => found,
        };
        arrays.map(|arrays| self.sliced(arrays)).transpose()
    }

    pub fn read(&self, reader: Reader) -> nd4rs::Result<Loaded> {
        let reader = self.slice.iter().fold(reader, |reader, Slice(items)| reader.slice(items));
        if let Some(name) = &self.entry {
            let (array, Info { notices, metadata, .. }) = reader.entry_with_info(name)?;
            return Ok(Loaded { arrays: vec![(name.clone(), array)], notices, metadata });
        }
        let (arrays, Info { mut notices, others, metadata, .. }) = reader.all_with_info()?;
        notices.extend(others.iter().map(|it| format!("skipped {}: {}", it.name, it.reason)));
        Ok(Loaded { arrays, notices, metadata })
    }

    pub fn sliced(&self, mut arrays: Arrays) -> Result<Arrays> {
        if let Some(Slice(items)) = &self.slice {
            for (name, array) in &mut arrays {
                *array = array.slice(items).with_context(|| format!("array {name}"))?;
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
