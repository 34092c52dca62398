//! `Serialize` and `Deserialize` for buffers and arrays.
//!
//! Numbers travel as little-endian bytes, in base64 where the format is text. So they are exact
//! whatever the format makes of NaN, 64-bit integers or the last digit of a float.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;
use nd_core::{DType, Order, Result, bail};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::bytes::swap_bytes;
use crate::{Buffer, ByteOrder, HostArray};

#[derive(Serialize, Deserialize)]
#[serde(rename = "Buffer")]
struct BufferRecord<'a> {
    dtype: Cow<'a, str>,
    data: Data<'a>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Array")]
struct ArrayRecord<'a> {
    dtype: Cow<'a, str>,
    shape: Cow<'a, [usize]>,
    data: Data<'a>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Data<'a> {
    Bytes(Bytes<'a>),
    Strings(Cow<'a, [String]>),
}

impl<'a> Data<'a> {
    fn of(buffer: &'a Buffer) -> Self {
        let Ok(bytes) = buffer.as_bytes() else {
            return Self::Strings(buffer.as_strings().expect("only strings have no bytes").into());
        };
        let mut bytes = Cow::from(bytes);
        if ByteOrder::NATIVE != ByteOrder::Little {
            swap_bytes(bytes.to_mut(), buffer.dtype().size());
        }
        Self::Bytes(Bytes(bytes))
    }

    fn into_buffer(self, dtype: &str) -> Result<Buffer> {
        match (self, dtype.parse()?) {
            (Self::Strings(strings), DType::Utf8) => Ok(Buffer::from_strings(strings.into_owned())),
            (Self::Strings(_), dtype) => bail!(DType, "{dtype} data must be bytes, not strings"),
            (Self::Bytes(Bytes(mut bytes)), dtype) => {
                if ByteOrder::NATIVE != ByteOrder::Little {
                    swap_bytes(bytes.to_mut(), dtype.size());
                }
                Buffer::from_bytes(bytes.into_owned(), dtype)
            }
        }
    }
}

struct Bytes<'a>(Cow<'a, [u8]>);

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.collect_str(&Base64Display::new(&self.0, &BASE64_STANDARD)),
            false => serializer.serialize_bytes(&self.0),
        }
    }
}

impl<'de> Deserialize<'de> for Bytes<'_> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = match deserializer.is_human_readable() {
            true => deserializer.deserialize_str(BytesVisitor),
            false => deserializer.deserialize_byte_buf(BytesVisitor),
        };
        Ok(Self(bytes?.into()))
    }
}

/// Takes either form, since serde's buffering for `flatten` and `untagged` always claims to be text.
struct BytesVisitor;

impl de::Visitor<'_> for BytesVisitor {
    type Value = Vec<u8>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("bytes, or their base64")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<u8>, E> {
        BASE64_STANDARD.decode(text).map_err(|error| E::custom(format_args!("base64: {error}")))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
        Ok(bytes.to_vec())
    }

    fn visit_byte_buf<E>(self, bytes: Vec<u8>) -> Result<Vec<u8>, E> {
        Ok(bytes)
    }
}

/// As a [`HostArray`], without the `shape`. Needs the `serde` feature.
impl Serialize for Buffer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        BufferRecord { dtype: self.dtype().name().into(), data: Data::of(self) }
            .serialize(serializer)
    }
}

/// Needs the `serde` feature.
impl<'de> Deserialize<'de> for Buffer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let BufferRecord { dtype, data } = Deserialize::deserialize(deserializer)?;
        data.into_buffer(&dtype).map_err(de::Error::custom)
    }
}

/// A struct of `dtype`, `shape` and `data`, which is the same in every release and on every
/// machine. The data is row-major: little-endian `bytes` (base64 in text formats), or `strings`.
///
/// ```
/// # use nd_buffer::{Buffer, HostArray};
/// let array = HostArray::from(Buffer::from_vec(vec![1.0f32, f32::INFINITY]));
/// let json = serde_json::to_string(&array)?;
/// assert_eq!(json, r#"{"dtype":"f32","shape":[2],"data":{"bytes":"AACAPwAAgH8="}}"#);
/// assert_eq!(serde_json::from_str::<HostArray>(&json)?, array);
/// # Ok::<(), serde_json::Error>(())
/// ```
///
/// Needs the `serde` feature.
impl Serialize for HostArray {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let elements = self.to_buffer(Order::C).map_err(ser::Error::custom)?;
        let (dtype, shape) = (self.dtype().name().into(), self.shape().into());
        ArrayRecord { dtype, shape, data: Data::of(&elements) }.serialize(serializer)
    }
}

/// Needs the `serde` feature.
impl<'de> Deserialize<'de> for HostArray {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let ArrayRecord { dtype, shape, data } = Deserialize::deserialize(deserializer)?;
        data.into_buffer(&dtype)
            .and_then(|elements| Self::from_buffer(elements, &*shape, Order::C))
            .map_err(de::Error::custom)
    }
}
