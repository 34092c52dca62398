//! Keyword arguments, and those that say how a file is read.

use std::cell::RefCell;
use std::str::FromStr;

use nd4rs::io::delimited::{self, DecimalMark, EmptyRows, Separator};
use nd4rs::io::{Format, Limits, Reader};
use nd4rs::{DType, INFER, Shape};
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::array::dtype_of;
use crate::call::exception;

pub const SEPARATORS: &[(&str, Separator)] = &[
    (",", Separator::Comma),
    (";", Separator::Semicolon),
    ("\t", Separator::Tab),
    ("|", Separator::Pipe),
    (" ", Separator::Spaces),
];

/// The keyword arguments of a call. Each is taken once, and `None` stands for its default.
pub struct Keywords<'py>(RefCell<Vec<(Bound<'py, PyAny>, Bound<'py, PyAny>)>>);

impl<'py> Keywords<'py> {
    pub fn of(all: Option<&Bound<'py, PyDict>>) -> Self {
        Self(RefCell::new(all.into_iter().flatten().collect()))
    }

    pub fn take<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        let is_named = |(key, _): &mut (Bound<'py, PyAny>, _)| {
            key.extract::<&str>().is_ok_and(|it| it == name)
        };
        let found = self.0.borrow_mut().extract_if(.., is_named).next();
        let Some((_, value)) = found else { return Ok(None) };
        value.extract().map_err(|error: T::Error| {
            let (py, error): (_, PyErr) = (value.py(), error.into());
            let text = format!("{name}: {}", error.value(py));
            match error.is_instance_of::<PyOverflowError>(py) {
                true => PyValueError::new_err(text),
                false => PyErr::from_type(error.get_type(py), text),
            }
        })
    }

    pub fn flag(&self, name: &str) -> PyResult<bool> {
        Ok(self.take(name)?.unwrap_or(false))
    }

    /// One name, or a sequence of them. A number stands for its digits.
    pub fn names(&self, name: &str) -> PyResult<Vec<String>> {
        let Some(value) = self.take::<Bound<'py, PyAny>>(name)? else { return Ok(Vec::new()) };
        match value.try_iter() {
            Ok(items) if value.extract::<&str>().is_err() => {
                items.map(|item| Ok(item?.str()?.to_string())).collect()
            }
            _ => Ok(vec![value.str()?.to_string()]),
        }
    }

    pub fn parsed<T: FromStr<Err = nd4rs::Error>>(&self, name: &str) -> PyResult<Option<T>> {
        let parse = |text: String| text.parse().map_err(|it: T::Err| exception(it.within(name)));
        self.take(name)?.map(parse).transpose()
    }

    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> PyResult<Option<T>> {
        let find = |text: String| {
            let found = choices.iter().find(|it| it.0.eq_ignore_ascii_case(&text)).map(|it| it.1);
            let names = Vec::from_iter(choices.iter().map(|it| it.0));
            found.ok_or_else(|| {
                PyValueError::new_err(format!("{name} is one of {names:?}, not {text:?}"))
            })
        };
        self.take(name)?.map(find).transpose()
    }

    /// Anything that NumPy takes for a dtype.
    pub fn dtype(&self, name: &str) -> PyResult<Option<DType>> {
        let Some(value) = self.take::<Bound<'py, PyAny>>(name)? else { return Ok(None) };
        let given = PyArrayDescr::new(value.py(), &value)?;
        let dtype = dtype_of(&given)?.or(b"TU".contains(&given.kind()).then_some(DType::Utf8));
        dtype.map(Some).ok_or_else(|| PyTypeError::new_err(format!("{name} cannot be {given}")))
    }

    pub fn limits(&self) -> PyResult<Limits> {
        let mut limits = Limits::default();
        limits.rank = self.take("max_rank")?.unwrap_or(limits.rank);
        limits.header_bytes = self.take("max_header")?.unwrap_or(limits.header_bytes);
        limits.nesting = self.take("max_nesting")?.unwrap_or(limits.nesting);
        limits.entries = self.take("max_entries")?.unwrap_or(limits.entries);
        limits.decompressed_bytes =
            self.take("max_decompressed")?.unwrap_or(limits.decompressed_bytes);
        Ok(limits)
    }

    /// Fails if one has not been taken.
    pub fn finish(self) -> PyResult<()> {
        match self.0.into_inner().first() {
            Some((name, _)) => {
                Err(PyTypeError::new_err(format!("got an unexpected keyword argument {name:?}")))
            }
            None => Ok(()),
        }
    }
}

/// The keywords of `ReadOptions`.
pub struct Reading {
    pub format: Option<Format>,
    pub text_dtype: Option<DType>,
    pub delimited: delimited::Options,
    pub raw: Option<(DType, Shape)>,
    pub limits: Limits,
}

impl Reading {
    pub fn take(keywords: &Keywords) -> PyResult<Self> {
        use delimited::Options;
        let marks = [(".", DecimalMark::Point), (",", DecimalMark::Comma)];
        let options = Options::new().skip_lines(keywords.take("skip_lines")?.unwrap_or(0));
        let options =
            keywords.choice("separator", SEPARATORS)?.into_iter().fold(options, Options::separator);
        let options = keywords
            .choice("decimal_mark", &marks)?
            .into_iter()
            .fold(options, Options::decimal_mark);
        let options = keywords.take("header")?.into_iter().fold(options, Options::header);
        let meanings = [("skip", EmptyRows::Skip), ("missing", EmptyRows::Missing)];
        let options = keywords
            .choice("empty_rows", &meanings)?
            .into_iter()
            .fold(options, Options::empty_rows);
        let raw = keywords.dtype("raw")?.map(|dtype| {
            let sizes = keywords.take::<Vec<isize>>("shape")?.unwrap_or(vec![-1]);
            let size = |it: isize| if it == -1 { Ok(INFER) } else { it.try_into() };
            PyResult::Ok((dtype, sizes.into_iter().map(size).collect::<Result<_, _>>()?))
        });
        Ok(Self {
            format: keywords.parsed("format")?,
            text_dtype: keywords.dtype("text_dtype")?,
            delimited: options.columns(keywords.names("columns")?),
            raw: raw.transpose()?,
            limits: keywords.limits()?,
        })
    }

    pub fn options(&self) -> nd4rs::model::Options {
        use nd4rs::model::Options;
        self.format.into_iter().fold(Options::new().limits(self.limits), Options::format)
    }

    /// Sets what the [`options`](Self::options) do not.
    pub fn apply<'a>(&self, reader: Reader<'a>) -> Reader<'a> {
        let reader = reader.delimited(self.delimited.clone());
        let reader = self.text_dtype.into_iter().fold(reader, Reader::text_dtype);
        self.raw.iter().fold(reader, |reader, (dtype, shape)| reader.raw(*dtype, shape.clone()))
    }
}
