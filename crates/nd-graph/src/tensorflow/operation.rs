//! One node of a graph.

use std::fmt;

use nd_core::{DType, Result};
use nd_ir::Budget;
use nd_ops::NdArray;
use prost::Message;
use prost::bytes::Bytes;

use super::Attribute;
use super::proto::{self, AttrEntry, NodeDef};

/// A node of a [`Graph`](super::Graph).
///
/// An input is `node`, `node:1`, or `^node` for one that only has to run first. TensorFlow wants
/// attributes, such as the dtype `T`, that are not needed to run an operation here.
#[derive(Clone, PartialEq)]
#[doc(alias = "NodeDef", alias = "TF_Operation")]
pub struct Operation {
    pub(super) def: NodeDef,
    /// The device, and whatever else the file has.
    other_fields: Vec<u8>,
}

impl fmt::Debug for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} = {:?}{:?}", self.name(), self.kind(), self.inputs())
    }
}

impl Operation {
    /// An operation of this `kind`, such as `MatMul`, without attributes.
    pub fn new(
        name: &str,
        kind: &str,
        inputs: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let input = inputs.into_iter().map(Into::into).collect();
        let def = NodeDef { name: name.into(), op: kind.into(), input, attr: Vec::new() };
        Self { def, other_fields: Vec::new() }
    }

    /// An input of the graph. The shape is as in [`TensorInfo::shape`](crate::TensorInfo::shape).
    pub fn placeholder(name: &str, dtype: DType, shape: Option<&[Option<usize>]>) -> Self {
        let shape = Attribute::Shape(shape.map(Into::into));
        let typed = Self::new(name, "Placeholder", [""; 0]).with("dtype", dtype);
        typed.and_then(|it| it.with("shape", shape)).expect("dtypes and shapes can be set")
    }

    /// A constant.
    ///
    /// # Errors
    /// If it is above 2 GiB.
    pub fn constant(name: &str, value: &NdArray) -> Result<Self> {
        Self::new(name, "Const", [""; 0]).with("dtype", value.dtype())?.with("value", value.clone())
    }

    /// Sets an attribute.
    ///
    /// # Errors
    /// If it is [`Attribute::Other`], a list of mixed kinds, or a tensor above 2 GiB.
    pub fn with(mut self, name: &str, value: impl Into<Attribute>) -> Result<Self> {
        let value = value.into().encode().map_err(|error| error.within(name))?;
        self.def.attr.retain(|entry| entry.key != name);
        self.def.attr.push(AttrEntry { key: name.into(), value });
        Ok(self)
    }

    /// Sets the inputs.
    #[must_use]
    pub fn with_inputs(mut self, inputs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.def.input = inputs.into_iter().map(Into::into).collect();
        self
    }

    /// Unique in its graph.
    pub fn name(&self) -> &str {
        &self.def.name
    }

    /// What it computes, such as `MatMul`.
    #[doc(alias = "type", alias = "op")]
    pub fn kind(&self) -> &str {
        &self.def.op
    }

    /// The tensors that it reads.
    pub fn inputs(&self) -> &[String] {
        &self.def.input
    }

    /// The names of its attributes.
    pub fn attribute_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.def.attr.iter().map(|entry| &*entry.key)
    }

    /// An attribute, which is decoded only now. A constant's array is its `value`.
    ///
    /// # Errors
    /// If it is damaged.
    pub fn attribute(&self, name: &str) -> Result<Option<Attribute>> {
        self.attribute_within(name, &mut Budget::total(self.def.encoded_len() as f64))
    }

    pub(super) fn attribute_within(
        &self,
        name: &str,
        budget: &mut Budget,
    ) -> Result<Option<Attribute>> {
        let entry = self.def.attr.iter().rfind(|entry| entry.key == name);
        entry.map(|entry| Attribute::decode(&entry.value, budget)).transpose()
    }

    /// The name of the function that an attribute holds.
    pub(super) fn function(&self, attribute: &str) -> Option<String> {
        let entry = self.def.attr.iter().rfind(|entry| entry.key == attribute)?;
        Some(proto::decode::<proto::FunctionAttr>(&entry.value, "").ok()?.function?.name)
    }

    pub(super) fn decode(bytes: &Bytes) -> Result<Self> {
        let def = proto::decode(bytes, "a node")?;
        Ok(Self { def, other_fields: proto::other_fields(bytes, &[1, 2, 3, 5])? })
    }

    pub(super) fn encode(&self) -> Bytes {
        let mut bytes = self.def.encode_to_vec();
        bytes.extend(&self.other_fields);
        bytes.into()
    }
}

/// The node that an input names, and which of its outputs. That is `None` for `^node`.
pub(super) fn parse_input(input: &str) -> (&str, Option<usize>) {
    if let Some(node) = input.strip_prefix('^') {
        return (node, None);
    }
    let numbered =
        input.rsplit_once(':').and_then(|(node, output)| Some((node, output.parse().ok()?)));
    numbered.map_or((input, Some(0)), |(node, output)| (node, Some(output)))
}
