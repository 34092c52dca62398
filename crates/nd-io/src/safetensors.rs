//! safetensors: a JSON list of tensors, then their little-endian elements without gaps.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::io::Write;

use nd_buffer::{Buffer, ByteOrder};
use nd_core::{DType, Error, Layout, Order, Result, bail, error};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::Limits;
use crate::catalog::{Catalog, Wanted};
use crate::dataset::{LABEL_NAMES, are_label_names};
use crate::header::Header;
use crate::source::Source;
use crate::writer::{Named, check_unique};

const METADATA: &str = "__metadata__";
const LENGTH_BYTES: u64 = 8;

pub(crate) fn sniff(head: &[u8]) -> bool {
    matches!(head, [_, _, _, _, _, 0, 0, 0, b'{', ..])
}

fn type_name(dtype: DType) -> String {
    dtype.name().to_ascii_uppercase()
}

#[derive(Deserialize)]
struct Tensor<'a> {
    dtype: String,
    /// Parsed only once its length is known to be within the limit.
    #[serde(borrow)]
    shape: &'a RawValue,
    data_offsets: [u64; 2],
}

#[derive(Default)]
struct Contents<'a> {
    /// Stops growing at one above the limit.
    tensors: Vec<(String, Tensor<'a>)>,
    metadata: Option<&'a RawValue>,
}

struct ContentsVisitor<'a, 'b>(&'b mut Contents<'a>, Limits);

impl<'a> Visitor<'a> for ContentsVisitor<'a, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of tensors")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        let Self(contents, limits) = self;
        while contents.tensors.len() <= limits.entries
            && let Some(name) = map.next_key::<String>()?
        {
            match name == METADATA {
                true => contents.metadata = map.next_value()?,
                false => contents.tensors.push((name, map.next_value()?)),
            }
        }
        Ok(())
    }
}

fn invalid(fault: serde_json::Error) -> Error {
    error!(Format, "invalid safetensors header: {fault}").at_byte(LENGTH_BYTES)
}

fn parse(json: &[u8], limits: Limits) -> Result<Contents<'_>> {
    let (mut parser, mut contents) =
        (serde_json::Deserializer::from_slice(json), Contents::default());
    let parsed = parser.deserialize_map(ContentsVisitor(&mut contents, limits));
    limits.check_entries(contents.tensors.len())?;
    parsed.and_then(|()| parser.end()).map_err(invalid)?;
    let mut seen = HashSet::new();
    if let Some((name, _)) = contents.tensors.iter().find(|(name, _)| !seen.insert(name)) {
        bail!(Format, "two tensors are named {name:?}");
    }
    contents.tensors.sort_by_key(|(_, tensor)| tensor.data_offsets);
    Ok(contents)
}

pub(crate) fn walk(source: &mut Source, catalog: &mut Catalog) -> Result<()> {
    let (len, limits) = (u64::from_le_bytes(source.field("the header's length")?), source.limits());
    limits.check_header(len).map_err(|error| error.at_byte(0))?;
    let json = source.long_field(len, "the safetensors header")?;
    let contents = parse(&json, limits).map_err(|error| error.at_byte(LENGTH_BYTES))?;
    match contents.metadata.map(|raw| serde_json::from_str(raw.get())).transpose() {
        Ok(metadata) => catalog.info.metadata = metadata.unwrap_or_default(),
        Err(_) => {
            catalog.info.notices.push(format!("skipped {METADATA}, which is not named strings"));
        }
    }
    let names = catalog.info.metadata.get(LABEL_NAMES).map(|it| serde_json::from_str(it));
    if let Some(Ok::<Vec<String>, _>(names)) = names
        && contents.tensors.iter().all(|(name, _)| name != LABEL_NAMES)
    {
        catalog.add_label_names(Buffer::from_strings(names).into())?;
    }
    let data = source.position();
    for (name, tensor) in &contents.tensors {
        let (position, [start, end]) = (source.position(), tensor.data_offsets);
        if start != position - data || end < start {
            let expected = position - data;
            let fault =
                error!(Format, "the data is at {start}..{end}, but must start at {expected}");
            return Err(fault.at_byte(position).within(name));
        }
        match DType::ELEMENTS.iter().find(|&&dtype| type_name(dtype) == tensor.dtype) {
            Some(&dtype) => catalog.add(name, source, |_| header(tensor, dtype, limits))?,
            None => {
                let refusal =
                    error!(Unsupported, "the dtype {:.20} is not supported", tensor.dtype);
                if matches!(catalog.wanted, Wanted::All | Wanted::First) {
                    return Err(refusal.within(name));
                }
                catalog.add_other(name, end - start, refusal);
                source.skip_elements((end - start).try_into().unwrap_or(usize::MAX), DType::U8)?;
            }
        }
        if catalog.is_done() {
            return Ok(());
        }
    }
    source.check_end("the last tensor")
}

fn header(tensor: &Tensor, dtype: DType, limits: Limits) -> Result<Header> {
    let text = tensor.shape.get();
    limits.check_rank(
        text.split(',').filter(|size| size.contains(|c: char| c.is_ascii_digit())).count(),
    )?;
    let layout =
        Layout::dense(serde_json::from_str::<Vec<usize>>(text).map_err(invalid)?, Order::C)?;
    let (len, [start, end]) = (layout.len(), tensor.data_offsets);
    if (len as u64).checked_mul(dtype.size() as u64) != Some(end - start) {
        bail!(Format, "{} bytes are not {len} {dtype} values", end - start);
    }
    Header::raw(dtype, layout, len, ByteOrder::Little)
}

/// Wider elements go first, so that every tensor is aligned when the file is mapped.
pub(crate) fn write(
    writer: &mut dyn Write,
    arrays: &[Named],
    metadata: &BTreeMap<String, String>,
) -> Result<()> {
    check_unique(arrays)?;
    let (mut arrays, mut metadata) = (arrays.to_vec(), metadata.clone());
    for (name, names) in arrays.extract_if(.., |&mut array| are_label_names(array)) {
        metadata.insert(name.into(), serde_json::Value::from_iter(names.strings()?).to_string());
    }
    arrays.sort_by_key(|(_, array)| Reverse(array.dtype().size()));
    let (mut entries, mut end) = (Vec::new(), 0u64);
    if !metadata.is_empty() {
        entries.push(format!(r#""{METADATA}":{}"#, serde_json::json!(metadata)));
    }
    for &(name, array) in &arrays {
        if array.dtype() == DType::Utf8 {
            return Err(error!(DType, "safetensors cannot hold strings; .npz can").within(name));
        }
        if name == METADATA {
            bail!(Value, "safetensors reserves the name {METADATA}");
        }
        let (name, dtype) = (serde_json::Value::from(name), type_name(array.dtype()));
        let (shape, start) = (serde_json::Value::from(array.shape()), end);
        end = end.saturating_add((array.len() as u64).saturating_mul(array.dtype().size() as u64));
        entries.push(format!(
            r#"{name}:{{"dtype":"{dtype}","shape":{shape},"data_offsets":[{start},{end}]}}"#
        ));
    }
    let mut json = format!("{{{}}}", entries.join(",")).into_bytes();
    json.resize(json.len().next_multiple_of(8), b' ');
    writer.write_all(&(json.len() as u64).to_le_bytes())?;
    writer.write_all(&json)?;
    arrays.iter().try_for_each(|(_, array)| array.write_to(&mut *writer, ByteOrder::Little))
}
