//! Telling which objects are arrays, data sets, normalizers and networks.

use std::rc::Rc;
use std::sync::Arc;

use nd_buffer::{Buffer, ByteOrder, HostArray};
use nd_core::{DType, ErrorKind, Order, Result, bail};

use super::arrays::{stand_in, unboxed};
use super::graph::{Node, Nodes, Record, Stored, Value};
use super::normalizers;
use crate::Limits;
use crate::dataset::{LABEL_NAMES, PARTS};
use crate::normalizer::HostNormalizer;

/// What looking at one element costs of a [`Budget`].
const STEP_BYTES: usize = 4;
/// How many times its own length a stream may give, besides [`Limits::header_bytes`].
const GROWTH: u64 = 32;

/// An object that is read as a whole.
#[derive(Clone)]
pub enum Content<'a> {
    /// Any kind of array, or a list of strings or numbers.
    Array(Rc<Stored>),
    /// The parts of a `DataSet` or a `MultiDataSet`, under the names of its entries.
    DataSet(Vec<(String, Rc<Stored>)>),
    /// One of ND4J's own, or why that cannot be read.
    Normalizer(Result<Rc<HostNormalizer>, String>),
    /// A network from beta3 on, which is a model's zip.
    Zip(Arc<[u8]>),
    /// A network up to 0.9.1, which is a graph of objects.
    Network(Node<'a>),
    /// One of these that cannot be read, and why.
    Unreadable(String),
}

/// References repeat an object at five bytes each, so what they may add up to is bounded.
pub(super) struct Budget {
    limit: u64,
    spent: u64,
}

impl Budget {
    pub(super) fn new(stream_bytes: u64, limits: &Limits) -> Self {
        let limit = stream_bytes.saturating_mul(GROWTH).saturating_add(limits.header_bytes as u64);
        Self { limit, spent: 0 }
    }

    pub(super) fn spend(&mut self, bytes: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(bytes as u64);
        if self.spent > self.limit {
            let limit = self.limit;
            bail!(Limit, "its arrays and their paths, with all repeats, are above {limit} bytes");
        }
        Ok(())
    }

    pub(super) fn step(&mut self, elements: usize) -> Result<()> {
        self.spend(elements.saturating_mul(STEP_BYTES))
    }

    fn array(&mut self, array: &HostArray) -> Result<()> {
        match array.strings() {
            Ok(strings) => self.spend(strings.map(|it| it.len() + size_of::<String>()).sum()),
            Err(_) => self.spend(array.len() * array.dtype().size() + size_of::<Stored>()),
        }
    }
}

impl<'a> Content<'a> {
    /// `None` for an object that only holds others.
    pub(super) fn of(node: Node<'a>, budget: &mut Budget) -> Result<Option<Self>> {
        let class = node.library_class().unwrap_or_default();
        let configuration = node.configuration().and_then(Node::library_class);
        Ok(Some(match node.record() {
            Some(Record::Zip(zip)) => Self::Zip(zip.clone()),
            Some(Record::Unreadable(reason)) => Self::Unreadable(reason.to_string()),
            _ if let Some(stored) = node.stored() => Self::Array(stored.clone()),
            _ if let Some(items) = node.items() => {
                return Ok(
                    joined(node, items, budget)?.map(|array| Self::Array(Rc::new(array.into())))
                );
            }
            _ if matches!(
                configuration,
                Some("MultiLayerConfiguration" | "ComputationGraphConfiguration")
            ) && node.field("defaultConfiguration").is_some()
                && node.field("layers").is_some() =>
            {
                Self::Network(node)
            }
            _ if matches!(class, "MultiLayerNetwork" | "ComputationGraph") => {
                let zip = node.slots().find_map(|(.., extras)| extras.items()?.next()?.record());
                match zip {
                    Some(Record::Zip(zip)) => Self::Zip(zip.clone()),
                    _ => Self::Unreadable("a network that was never initialized".into()),
                }
            }
            _ if matches!(class, "DataSet" | "MultiDataSet") => data_set(node, budget)?,
            _ if normalizers::is_normalizer(class) => match normalizers::read(node) {
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    Self::Normalizer(Err(error.to_string()))
                }
                normalizer => Self::Normalizer(Ok(normalizer?.into())),
            },
            _ => return Ok(None),
        }))
    }

    /// Whether it is a network of any release.
    pub fn is_network(&self) -> bool {
        matches!(self, Self::Zip(_) | Self::Network(_))
    }

    /// Counts one more listing of it.
    pub(super) fn charge(&self, budget: &mut Budget) -> Result<()> {
        match self {
            Self::Array(stored) => budget.array(&stored.array),
            Self::DataSet(parts) => parts.iter().try_for_each(|it| budget.array(&it.1.array)),
            Self::Normalizer(Ok(own)) => own.entries().iter().try_for_each(|it| budget.array(it.1)),
            Self::Zip(zip) => budget.spend(zip.len()),
            Self::Network(node) => {
                node.network_arrays(budget)?.iter().try_for_each(|it| budget.array(it.1))
            }
            Self::Unreadable(reason) | Self::Normalizer(Err(reason)) => budget.spend(reason.len()),
        }
    }
}

impl<'a> Node<'a> {
    /// The configuration of a network up to 0.9.1.
    pub fn configuration(self) -> Option<Self> {
        self.field("layerWiseConfigurations").or(self.field("configuration"))
    }

    /// Its parameters, by the names of its parameter table. These are what it predicts with: once Java
    /// has read a network back, they are no longer views of its flat vector.
    pub(super) fn network_arrays(
        self,
        budget: &mut Budget,
    ) -> Result<Vec<(String, &'a HostArray)>> {
        let holders = self.field("vertices").or(self.field("layers")).and_then(Node::items);
        let mut arrays = Vec::new();
        for (index, holder) in holders.into_iter().flatten().enumerate() {
            let vertex = holder.field("vertexName").and_then(Node::text);
            let layer = vertex.map_or(Some(holder), |_| holder.field("layer"));
            let table = layer.and_then(|it| it.field("insideLayer").unwrap_or(it).field("params"));
            budget.step(1 + table.and_then(Node::collection).map_or(0, |it| it.1.len()))?;
            for (key, value) in table.and_then(Node::pairs).into_iter().flatten() {
                let owner = vertex.map_or(index.to_string(), String::from);
                let name = format!("{owner}_{}", key.text().unwrap_or_default());
                budget.spend(name.len() + size_of::<Stored>())?;
                arrays.extend(value.array().map(|array| (name, array)));
            }
        }
        Ok(arrays)
    }
}

fn data_set<'a>(node: Node<'a>, budget: &mut Budget) -> Result<Content<'a>> {
    let fields = match node.library_class() {
        Some("DataSet") => ["features", "labels", "featuresMask", "labelsMask"],
        _ => ["features", "labels", "featuresMaskArrays", "labelsMaskArrays"],
    };
    let mut parts = Vec::new();
    for (name, part) in PARTS.into_iter().zip(fields).filter_map(|(a, b)| Some((a, node.field(b)?)))
    {
        let named = match part.items() {
            Some(all) => {
                budget.spend(all.len() * size_of::<Stored>())?;
                all.enumerate().map(|(index, it)| (format!("{name}_{index}"), it)).collect()
            }
            None => vec![(name.to_owned(), part)],
        };
        for (name, part) in named.into_iter().filter(|(_, part)| !part.is_null()) {
            let Some(stored) = part.stored() else {
                return Ok(Content::Unreadable(format!("a data set whose {name} are no numbers")));
            };
            parts.push((name, stored.clone()));
        }
    }
    if let Some(names) = node.field("labelNames").and_then(Node::items) {
        parts.extend(
            strings(names, budget)?.map(|names| (LABEL_NAMES.into(), Rc::new(names.into()))),
        );
    }
    Ok(Content::DataSet(parts))
}

/// A vector, if there are items and all are strings.
pub(super) fn strings(items: Nodes, budget: &mut Budget) -> Result<Option<HostArray>> {
    budget.step(items.len())?;
    let bytes =
        items.clone().try_fold(0usize, |sum, it| Some(sum.saturating_add(it.text()?.len())));
    let Some(bytes) = bytes.filter(|_| items.len() > 0) else { return Ok(None) };
    budget.spend(bytes)?;
    Ok(Some(Buffer::from_strings(items.filter_map(Node::text)).into()))
}

/// The one array that a list stands for: its strings, its boxed numbers, or its rows of one length.
fn joined(node: Node, items: Nodes, budget: &mut Budget) -> Result<Option<HostArray>> {
    let bits = |item: Node, dtype| match item.value {
        Value::Number(own, bits) if own == dtype => Some(bits),
        _ => None,
    };
    match items.clone().next().map(|first| first.value) {
        Some(Value::Number(dtype, _)) => {
            budget.step(items.len())?;
            let is_uniform = items.clone().all(|item| bits(item, dtype).is_some());
            let all = items.map(|item| bits(item, dtype).unwrap_or(0));
            is_uniform.then(|| unboxed(dtype, all)).transpose()
        }
        _ if node.class().is_some_and(|class| class.starts_with("[[") && !class.ends_with(';')) => {
            stacked(node, budget)
        }
        _ => strings(items, budget),
    }
}

/// Such as a `double[][]`, unless it is ragged or lacks a row.
fn stacked(node: Node, budget: &mut Budget) -> Result<Option<HostArray>> {
    let (mut shape, mut level) = (Vec::new(), vec![node]);
    while let Some(len) = level.first().and_then(|first| first.items()).map(|items| items.len()) {
        budget.spend(level.len().saturating_mul(len).saturating_mul(size_of::<Node>()))?;
        let rows = level.iter().map(|it| it.items().filter(|items| items.len() == len));
        let Some(rows) = rows.collect::<Option<Vec<_>>>().filter(|_| shape.len() < 63) else {
            return Ok(None);
        };
        shape.push(len);
        level = rows.into_iter().flatten().collect();
    }
    let kind = |row: &HostArray| (row.dtype(), row.rank(), row.len());
    let Some((dtype, 1, len)) = level.first().and_then(|it| it.array()).map(kind) else {
        return Ok(None);
    };
    let rows = level.iter().map(|it| it.array().filter(|row| kind(row) == (dtype, 1, len)));
    let Some(rows) = rows.collect::<Option<Vec<_>>>() else { return Ok(None) };
    budget.spend(rows.len().saturating_mul(len).saturating_mul(dtype.size()))?;
    shape.push(len);
    if node.objects.is_skimmed {
        return stand_in(dtype, &shape).map(Some);
    }
    let mut all = Buffer::for_overwrite(rows.len() * len * dtype.size(), DType::U8)?;
    let mut rest = all.as_bytes_mut()?;
    rows.iter().try_for_each(|row| row.write_to(&mut rest, ByteOrder::NATIVE))?;
    HostArray::from_buffer(all.reinterpret(dtype)?, shape, Order::C).map(Some)
}
