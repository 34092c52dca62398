//! The settings of an operation.

use std::fmt;

use nd_core::{DType, ErrorKind, Result, bail};
use nd_ir::Budget;
use nd_ops::NdArray;
use prost::Message;
use prost::bytes::Bytes;

use super::proto::{self, AttrValue, ListValue, TensorShape, Value};
use super::tensor;
use crate::TensorInfo;

/// A tensor with no more elements is shown with them.
const SHOWN_LEN: usize = 8;

/// The value of an operation's attribute.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[doc(alias = "AttrValue")]
pub enum Attribute {
    /// Such as a padding or a data format.
    Text(String),
    /// An integer.
    Int(i64),
    /// A number.
    Float(f32),
    /// A flag.
    Bool(bool),
    /// A dtype.
    DType(DType),
    /// As in [`TensorInfo::shape`].
    Shape(Option<Vec<Option<usize>>>),
    /// An array.
    Tensor(NdArray),
    /// Items of one of the kinds above.
    List(Vec<Attribute>),
    /// A function, bytes that are not text, or something of a dtype that arrays do not have. It is
    /// written back as it was, but cannot be set.
    Other,
}

macro_rules! from {
    ($($type:ty => $variant:ident),+) => {$(
        impl From<$type> for Attribute {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}
from!(&str => Text, String => Text, i64 => Int, f32 => Float, bool => Bool, DType => DType, NdArray => Tensor);

impl<T: Into<Self>, const N: usize> From<[T; N]> for Attribute {
    fn from(items: [T; N]) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl Attribute {
    pub(super) fn decode(bytes: &Bytes, budget: &mut Budget) -> Result<Self> {
        proto::decode::<AttrValue>(bytes, "an attribute")?
            .value
            .map_or(Ok(Self::Other), |value| Self::of(value, budget))
    }

    fn of(value: Value, budget: &mut Budget) -> Result<Self> {
        Ok(match value {
            Value::Text(bytes) => String::from_utf8(bytes).map_or(Self::Other, Self::Text),
            Value::Int(value) => Self::Int(value),
            Value::Float(value) => Self::Float(value),
            Value::Bool(value) => Self::Bool(value),
            Value::Type(code) => tensor::dtype_of(code).map_or(Self::Other, Self::DType),
            Value::Shape(shape) => Self::Shape(shape.sizes()),
            Value::Tensor(bytes) => match tensor::decode(&bytes, budget) {
                Err(error) if error.kind() == ErrorKind::Unsupported => Self::Other,
                array => Self::Tensor(array?),
            },
            Value::List(list) if !list.functions.is_empty() => Self::Other,
            Value::List(list) => {
                let items = (list.texts.into_iter().map(Value::Text))
                    .chain(list.ints.into_iter().map(Value::Int))
                    .chain(list.floats.into_iter().map(Value::Float))
                    .chain(list.bools.into_iter().map(Value::Bool))
                    .chain(list.types.into_iter().map(Value::Type))
                    .chain(list.shapes.into_iter().map(Value::Shape))
                    .chain(list.tensors.into_iter().map(Value::Tensor));
                Self::List(items.map(|item| Self::of(item, budget)).collect::<Result<_>>()?)
            }
        })
    }

    pub(super) fn encode(&self) -> Result<Bytes> {
        Ok(AttrValue { value: Some(self.value()?) }.encode_to_vec().into())
    }

    fn value(&self) -> Result<Value> {
        Ok(match self {
            Self::Text(text) => Value::Text(text.clone().into()),
            Self::Int(value) => Value::Int(*value),
            Self::Float(value) => Value::Float(*value),
            Self::Bool(value) => Value::Bool(*value),
            Self::DType(dtype) => Value::Type(tensor::code_of(*dtype)),
            Self::Shape(shape) => Value::Shape(TensorShape::of(shape.as_deref())),
            Self::Tensor(array) => Value::Tensor(tensor::encode_tensor(array)?.into()),
            Self::Other => bail!(Value, "an attribute that was not understood cannot be set"),
            Self::List(items) => {
                let mut list = ListValue::default();
                for item in items {
                    let is_alike =
                        std::mem::discriminant(item) == std::mem::discriminant(&items[0]);
                    match item.value()? {
                        _ if !is_alike => bail!(Value, "the items of a list must be of one kind"),
                        Value::Text(text) => list.texts.push(text),
                        Value::Int(value) => list.ints.push(value),
                        Value::Float(value) => list.floats.push(value),
                        Value::Bool(value) => list.bools.push(value),
                        Value::Type(code) => list.types.push(code),
                        Value::Shape(shape) => list.shapes.push(shape),
                        Value::Tensor(bytes) => list.tensors.push(bytes),
                        Value::List(_) => bail!(Value, "a list cannot hold a list"),
                    }
                }
                Value::List(list)
            }
        })
    }
}

/// On one line. A large tensor shows only its dtype and shape.
impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::DType(dtype) => write!(f, "{dtype}"),
            Self::Shape(shape) => {
                let info = TensorInfo::new(None, shape.clone());
                f.write_str(info.to_string().trim_start_matches("? "))
            }
            Self::Tensor(array) => {
                write!(f, "{} {:?}", array.dtype(), array.shape())?;
                let Some(Ok(flat)) = (array.len() <= SHOWN_LEN).then(|| array.flatten()) else {
                    return Ok(());
                };
                write!(
                    f,
                    " = {}",
                    flat.to_string()
                        .split_whitespace()
                        .collect::<Vec<_>>()
                        .join(" ")
                        .replacen("[ ", "[", 1)
                )
            }
            Self::List(items) => {
                write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Other => f.write_str(".."),
        }
    }
}
