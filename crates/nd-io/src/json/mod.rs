//! The JSON of ND4J's Jackson serializers.
//!
//! ```
//! let text = r#"{"dataType":"LONG","shape":[1,2],"data":[497,503]}"#;
//! let array = nd_io::json::read(text.as_bytes())?;
//! assert_eq!(array.to_vec::<i64>()?, [497, 503]);
//!
//! let mut written = Vec::new();
//! nd_io::json::write(&mut written, &array)?;
//! assert_eq!(written.trim_ascii_end(), text.as_bytes());
//! # Ok::<(), nd_core::Error>(())
//! ```

mod parse;

use std::io::{self, Read, Write};

use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderWriter;
use nd_buffer::HostArray;
use nd_core::{DType, Layout, Order, Result, Scalar, bail};

use crate::types::WireType;
use crate::{Limits, binary, text};

/// Which serializer's JSON to write. Reading tells them apart by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Form {
    /// `{"dataType": .., "shape": .., "data": ..}`, for every dtype.
    #[default]
    #[doc(alias = "NDArrayTextSerializer")]
    Text,
    /// `{"array": ..}`, with the binary format in base64.
    #[doc(alias = "NDArraySerializer")]
    Base64,
    /// `{"dataBuffer": .., "shapeField": .., ..}`, which has no dtype and loads as f64.
    #[doc(alias = "VectorSerializer")]
    Vector,
    /// A bare list, which loads as an f64 vector. Lists of lists load with their shape.
    #[doc(alias = "RowVectorSerializer")]
    Row,
}

/// How to read and write.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    form: Form,
    dtype: Option<DType>,
    limits: Limits,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes this form.
    pub fn form(mut self, form: Form) -> Self {
        self.form = form;
        self
    }

    /// Parses the forms that name no dtype into this one, which must hold every value.
    pub fn dtype(mut self, dtype: DType) -> Self {
        self.dtype = Some(dtype);
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Reads all of the input, which holds one array in any [`Form`].
    ///
    /// # Errors
    /// If it fails, is no such JSON or is past the limits, or if a value does not fit its dtype.
    pub fn read(&self, mut reader: impl Read) -> Result<HostArray> {
        let mut json = Vec::new();
        text::decoded(&mut reader as &mut dyn Read).read_to_end(&mut json)?;
        parse::array(&json, self)
    }

    /// Writes an array on one line. NaN and the infinities become strings, as in ND4J.
    ///
    /// # Errors
    /// If the writer fails, strings are given to a form other than [`Form::Text`], or
    /// [`Form::Row`] is given something other than a vector.
    pub fn write(&self, mut writer: impl Write, array: &impl AsRef<HostArray>) -> Result<()> {
        let array = array.as_ref();
        if array.dtype() == DType::Utf8 && self.form != Form::Text {
            bail!(DType, "only the text form of JSON can hold strings");
        }
        if self.form == Form::Row && array.shape().iter().filter(|&&size| size != 1).count() > 1 {
            bail!(Shape, "a bare list holds a vector, not the shape {:?}", array.shape());
        }
        text::buffered(&mut writer, |out| write_array(out, array, self.form))
    }
}

/// Reads any [`Form`].
///
/// # Errors
/// As [`Options::read`].
pub fn read(reader: impl Read) -> Result<HostArray> {
    Options::new().read(reader)
}

/// Writes [`Form::Text`].
///
/// # Errors
/// If the writer fails.
pub fn write(writer: impl Write, array: &impl AsRef<HostArray>) -> Result<()> {
    Options::new().write(writer, array)
}

/// Whether `head` starts an object with one of the forms' keys, or a list of numbers or of lists.
pub(crate) fn sniff(head: &[u8]) -> bool {
    let mut head = text::decoded_head(head);
    head.retain(|byte| !byte.is_ascii_whitespace());
    let starts_with_key = |rest: &[u8]| {
        parse::KEYS.iter().any(|key| rest.starts_with(format!("\"{key}\":").as_bytes()))
    };
    match &head[..] {
        [b'{', rest @ ..] => starts_with_key(rest),
        [b'[', b'0'..=b'9' | b'-' | b'[' | b']', ..] => true,
        [b'[', rest @ ..] => {
            ["\"NaN\"", "\"Infinity\"", "\"-Infinity\"", "null", "true", "false", "NaN"]
                .iter()
                .any(|word| rest.starts_with(word.as_bytes()))
        }
        _ => false,
    }
}

fn write_array(mut out: &mut dyn Write, array: &HostArray, form: Form) -> Result<()> {
    let shape = format!("{:?}", array.shape()).replace(' ', "");
    match form {
        Form::Text => {
            let name = WireType::of(array.dtype()).name;
            write!(out, r#"{{"dataType":"{name}","shape":{shape},"data":"#)?;
            write_list(out, array, array.dtype().size() < 8)?;
            out.write_all(b"}")?;
        }
        Form::Base64 => {
            out.write_all(br#"{"array":""#)?;
            let mut encoder = EncoderWriter::new(&mut out, &BASE64_STANDARD);
            binary::write(&mut encoder, array)?;
            encoder.finish()?.write_all(br#""}"#)?;
        }
        Form::Vector => {
            let (layout, rank, len) =
                (Layout::dense(array.shape(), Order::C)?, array.rank(), array.len());
            let strides = format!("{:?}", layout.strides()).replace(' ', "");
            out.write_all(br#"{"dataBuffer":"#)?;
            write_list(out, array, false)?;
            write!(out, r#","shapeField":{shape},"strideField":{strides},"offsetField":0,"#)?;
            write!(out, r#""typeField":"real","rankField":{rank},"numElements":{len},"#)?;
            out.write_all(br#""orderingField":"c"}"#)?;
        }
        Form::Row => write_list(out, array, false)?,
    }
    Ok(out.write_all(b"\n")?)
}

/// With `as_f32`, floats get only the digits that tell them from other f32 values.
fn write_list(mut out: &mut dyn Write, array: &HostArray, as_f32: bool) -> Result<()> {
    let comma = |index| if index == 0 { &b""[..] } else { b"," };
    out.write_all(b"[")?;
    if let Ok(strings) = array.strings() {
        for (index, string) in strings.enumerate() {
            out.write_all(comma(index))?;
            serde_json::to_writer(&mut out, string).map_err(io::Error::from)?;
        }
    } else {
        text::for_each_scalar(array, &mut |index, value| {
            out.write_all(comma(index))?;
            match value {
                Scalar::Float(float) if !float.is_finite() => {
                    out.write_all(b"\"")?;
                    text::write_number(&mut out, value, DType::F64)?;
                    out.write_all(b"\"")
                }
                _ => text::write_number(
                    &mut out,
                    value,
                    if as_f32 { DType::F32 } else { DType::F64 },
                ),
            }
        })?;
    }
    Ok(out.write_all(b"]")?)
}
