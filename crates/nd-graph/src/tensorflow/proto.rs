//! The fields of TensorFlow's protocol buffers that are read here.
//!
//! A message that may be written back holds the next as bytes. So what is not understood is kept,
//! weights are not copied, and nothing nests.

use std::collections::HashMap;

use nd_core::{Error, Result, error};
use prost::bytes::Bytes;
use prost::encoding::{DecodeContext, decode_key, skip_field};
use prost::{Message, Oneof};

/// The most that a protocol buffer holds.
pub(super) const MOST_BYTES: u64 = 2 << 30;

pub(super) fn decode<M: Message + Default>(bytes: &Bytes, what: &str) -> Result<M> {
    M::decode(bytes.clone()).map_err(|cause| damaged(what, &cause))
}

fn damaged(what: &str, cause: &prost::DecodeError) -> Error {
    let cause = cause.to_string();
    match cause.ends_with("buffer underflow") {
        true => error!(Truncated, "{what} is cut short or damaged: a field runs past its end"),
        false => error!(Format, "{what} is damaged: {cause}"),
    }
}

/// The fields of a message that has been decoded, other than the `known` ones.
pub(super) fn other_fields(mut bytes: &[u8], known: &[u32]) -> Result<Vec<u8>> {
    let mut others = Vec::new();
    while !bytes.is_empty() {
        let field = bytes;
        let skipped = decode_key(&mut bytes).and_then(|(tag, wire_type)| {
            skip_field(wire_type, tag, &mut bytes, DecodeContext::default()).map(|()| tag)
        });
        if !known.contains(&skipped.map_err(|cause| damaged("a message", &cause))?) {
            others.extend(&field[..field.len() - bytes.len()]);
        }
    }
    Ok(others)
}

#[derive(Message)]
pub(super) struct GraphDef {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub node: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub library: Vec<Bytes>,
}

#[derive(Message)]
pub(super) struct FunctionLibrary {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub function: Vec<Bytes>,
}

#[derive(Message)]
pub(super) struct FunctionDef {
    #[prost(message, optional, tag = "1")]
    pub signature: Option<OpDef>,
    #[prost(bytes = "bytes", repeated, tag = "3")]
    pub node: Vec<Bytes>,
    /// The tensor for each output.
    #[prost(map = "string, string", tag = "4")]
    pub returned: HashMap<String, String>,
}

#[derive(Message)]
pub(super) struct OpDef {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, repeated, tag = "2")]
    pub inputs: Vec<Named>,
    #[prost(message, repeated, tag = "3")]
    pub outputs: Vec<Named>,
}

/// An `ArgDef` or a `NameAttrList`.
#[derive(Message)]
pub(super) struct Named {
    #[prost(string, tag = "1")]
    pub name: String,
}

/// An `AttrValue` that names a function.
#[derive(Message)]
pub(super) struct FunctionAttr {
    #[prost(message, optional, tag = "10")]
    pub function: Option<Named>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct NodeDef {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub op: String,
    #[prost(string, repeated, tag = "3")]
    pub input: Vec<String>,
    #[prost(message, repeated, tag = "5")]
    pub attr: Vec<AttrEntry>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct AttrEntry {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(bytes = "bytes", tag = "2")]
    pub value: Bytes,
}

#[derive(Message)]
pub(super) struct AttrValue {
    #[prost(oneof = "Value", tags = "1, 2, 3, 4, 5, 6, 7, 8")]
    pub value: Option<Value>,
}

#[derive(Oneof)]
pub(super) enum Value {
    #[prost(message, tag = "1")]
    List(ListValue),
    #[prost(bytes = "vec", tag = "2")]
    Text(Vec<u8>),
    #[prost(int64, tag = "3")]
    Int(i64),
    #[prost(float, tag = "4")]
    Float(f32),
    #[prost(bool, tag = "5")]
    Bool(bool),
    #[prost(int32, tag = "6")]
    Type(i32),
    #[prost(message, tag = "7")]
    Shape(TensorShape),
    #[prost(bytes = "bytes", tag = "8")]
    Tensor(Bytes),
}

#[derive(Message)]
pub(super) struct ListValue {
    #[prost(bytes = "vec", repeated, tag = "2")]
    pub texts: Vec<Vec<u8>>,
    #[prost(int64, repeated, tag = "3")]
    pub ints: Vec<i64>,
    #[prost(float, repeated, tag = "4")]
    pub floats: Vec<f32>,
    #[prost(bool, repeated, tag = "5")]
    pub bools: Vec<bool>,
    #[prost(int32, repeated, tag = "6")]
    pub types: Vec<i32>,
    #[prost(message, repeated, tag = "7")]
    pub shapes: Vec<TensorShape>,
    #[prost(bytes = "bytes", repeated, tag = "8")]
    pub tensors: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "9")]
    pub functions: Vec<Bytes>,
}

#[derive(Message)]
pub(super) struct TensorShape {
    #[prost(message, repeated, tag = "2")]
    pub dim: Vec<Dim>,
    #[prost(bool, tag = "3")]
    pub unknown_rank: bool,
}

#[derive(Message)]
pub(super) struct Dim {
    #[prost(int64, tag = "1")]
    pub size: i64,
}

#[derive(Message)]
pub(super) struct TensorProto {
    #[prost(int32, tag = "1")]
    pub dtype: i32,
    #[prost(message, optional, tag = "2")]
    pub shape: Option<TensorShape>,
    #[prost(bytes = "bytes", tag = "4")]
    pub content: Bytes,
    #[prost(float, repeated, tag = "5")]
    pub floats: Vec<f32>,
    #[prost(double, repeated, tag = "6")]
    pub doubles: Vec<f64>,
    #[prost(int32, repeated, tag = "7")]
    pub ints: Vec<i32>,
    #[prost(bytes = "vec", repeated, tag = "8")]
    pub strings: Vec<Vec<u8>>,
    #[prost(int64, repeated, tag = "10")]
    pub longs: Vec<i64>,
    #[prost(bool, repeated, tag = "11")]
    pub bools: Vec<bool>,
    /// The bits of `f16` or `bf16`.
    #[prost(int32, repeated, tag = "13")]
    pub halves: Vec<i32>,
    #[prost(uint32, repeated, tag = "16")]
    pub unsigned_ints: Vec<u32>,
    #[prost(uint64, repeated, tag = "17")]
    pub unsigned_longs: Vec<u64>,
}

#[derive(Message)]
pub(super) struct Event {
    #[prost(double, tag = "1")]
    pub wall_time: f64,
    #[prost(int64, tag = "2")]
    pub step: i64,
    #[prost(string, optional, tag = "3")]
    pub version: Option<String>,
    #[prost(bytes = "bytes", optional, tag = "4")]
    pub graph: Option<Bytes>,
    #[prost(message, optional, tag = "5")]
    pub summary: Option<Summary>,
}

#[derive(Message)]
pub(super) struct Summary {
    #[prost(message, repeated, tag = "1")]
    pub values: Vec<SummaryValue>,
}

#[derive(Message)]
pub(super) struct SummaryValue {
    #[prost(string, tag = "1")]
    pub tag: String,
    #[prost(float, optional, tag = "2")]
    pub scalar: Option<f32>,
    #[prost(message, optional, tag = "5")]
    pub histogram: Option<Histogram>,
    #[prost(string, tag = "7")]
    pub node_name: String,
    #[prost(bytes = "bytes", optional, tag = "8")]
    pub tensor: Option<Bytes>,
    #[prost(message, optional, tag = "9")]
    pub metadata: Option<Metadata>,
}

#[derive(Message)]
pub(super) struct Metadata {
    #[prost(message, optional, tag = "1")]
    pub plugin: Option<Plugin>,
}

#[derive(Message)]
pub(super) struct Plugin {
    #[prost(string, tag = "1")]
    pub name: String,
}

#[derive(Message)]
pub(super) struct Histogram {
    #[prost(double, tag = "1")]
    pub min: f64,
    #[prost(double, tag = "2")]
    pub max: f64,
    #[prost(double, repeated, tag = "6")]
    pub limits: Vec<f64>,
    #[prost(double, repeated, tag = "7")]
    pub counts: Vec<f64>,
}
