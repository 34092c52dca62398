//! Reading the JSON forms. Numbers are kept as text until their dtype is known.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Error, Layout, Order, Result, bail, error};
use serde::de::{DeserializeSeed, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::Options;
use crate::text::{Values, excerpt};
use crate::types::WireType;
use crate::{Format, Limits, Reader};

/// The keys of all the forms, any of which may come first.
pub(super) const KEYS: [&str; 12] = [
    "array",
    "dataType",
    "shape",
    "data",
    "dataBuffer",
    "shapeField",
    "strideField",
    "offsetField",
    "typeField",
    "rankField",
    "numElements",
    "orderingField",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an ND4J array")]
struct Fields<'a> {
    array: Option<String>,
    data_type: Option<String>,
    #[serde(alias = "shapeField")]
    shape: Option<Vec<usize>>,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    #[serde(borrow)]
    data_buffer: Option<&'a RawValue>,
    stride_field: Option<Vec<isize>>,
    offset_field: Option<usize>,
    type_field: Option<String>,
}

pub(super) fn array(json: &[u8], options: &Options) -> Result<HostArray> {
    let (limits, untyped) = (options.limits, options.dtype);
    check_nesting(json, limits.nesting)?;
    if json.trim_ascii_start().starts_with(b"[") {
        return nested_lists(json, options);
    }
    let fields: Fields = serde_json::from_slice(json).map_err(invalid)?;
    limits.check_rank(fields.shape.as_ref().map_or(0, Vec::len))?;
    match fields {
        Fields { array: Some(base64), .. } => {
            from_base64(base64, limits).map_err(|error| error.within("array"))
        }
        Fields { data_type: Some(name), shape: Some(shape), data: Some(data), .. } => {
            from_text(&name, &shape, data)
        }
        Fields { type_field: Some(kind), .. } if kind != "real" => {
            bail!(Unsupported, "the array is {}, not real", excerpt(kind.as_bytes()))
        }
        Fields {
            data_buffer: Some(data), shape: Some(shape), stride_field: Some(strides), ..
        } => {
            let layout = Layout::strided(&shape[..], &strides, fields.offset_field.unwrap_or(0))?;
            let elements = elements(data, untyped).map_err(|error| error.within("dataBuffer"))?;
            if layout.len() > elements.len() {
                bail!(Format, "{} values cannot fill the shape {shape:?}", elements.len());
            }
            HostArray::new(elements, layout)
        }
        _ => bail!(
            Format,
            "this JSON is no ND4J array, which has the key array; or dataType, shape and data; \
             or dataBuffer, shapeField and strideField"
        ),
    }
}

fn invalid(error: serde_json::Error) -> Error {
    match error.is_eof() {
        true => error!(Truncated, "the JSON ends early, on line {}", error.line()),
        false => error!(Format, "invalid JSON: {:.200}", error.to_string()),
    }
}

fn check_nesting(json: &[u8], limit: usize) -> Result<()> {
    let (mut depth, mut is_in_string, mut is_escaped) = (0usize, false, false);
    for &byte in json {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => is_in_string = !is_in_string,
            _ if is_in_string => {}
            b'[' | b'{' if depth == limit => {
                bail!(Limit, "brackets nest deeper than the limit of {limit}")
            }
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

fn from_base64(mut base64: String, limits: Limits) -> Result<HostArray> {
    base64.retain(|c| !c.is_ascii_whitespace());
    let bytes = BASE64_STANDARD
        .decode(base64)
        .map_err(|error| error!(Format, "invalid base64: {error}"))?;
    Reader::new(&bytes[..]).format(Format::Binary).limits(limits).array()
}

fn from_text(name: &str, shape: &[usize], data: &RawValue) -> Result<HostArray> {
    let Some(&WireType { dtype, .. }) = WireType::find(|wire| wire.name == name) else {
        bail!(Unsupported, "unknown dataType {}", excerpt(name.as_bytes()));
    };
    let len = Layout::dense(shape, Order::C)?.len();
    let elements = elements(data, Some(dtype)).map_err(|error| error.within("data"))?;
    match (elements.len(), dtype) {
        (count, _) if count == len => HostArray::from_buffer(elements, shape, Order::C),
        (0, DType::BF16 | DType::U16 | DType::U32 | DType::U64) => {
            bail!(
                Format,
                "ND4J left out the values, as it does for {name}; save it in binary instead"
            )
        }
        // `Nd4j.empty()` has rank 0 and no value.
        (0, _) if shape.is_empty() => Ok(elements.into()),
        (count, _) => {
            bail!(Format, "the shape {shape:?} has {len} values, but {count} are present")
        }
    }
}

/// Lists of lists, as `tolist` and pandas give them. Their depth is the rank.
fn nested_lists(json: &[u8], options: &Options) -> Result<HostArray> {
    let opening = json.iter().take_while(|&&byte| byte == b'[' || byte.is_ascii_whitespace());
    let rank = opening.filter(|&&byte| byte == b'[').count();
    options.limits.check_rank(rank)?;
    let (elements, shape) =
        Lists::read(serde_json::from_slice(json).map_err(invalid)?, rank, options.dtype)?;
    HostArray::from_buffer(elements, &shape[..], Order::C)
}

fn elements(list: &RawValue, dtype: Option<DType>) -> Result<Buffer> {
    if !list.get().starts_with('[') {
        bail!(Format, "{} is not a list", excerpt(list.get().as_bytes()));
    }
    Ok(Lists::read(list, 1, dtype)?.0)
}

/// Takes the items of nested lists up to the first fault, which serde's own error could not carry.
struct Lists {
    /// `None` if the items are strings.
    numbers: Option<Box<dyn Values>>,
    strings: Vec<String>,
    /// The length of the first list at each depth, once it has ended.
    shape: Vec<Option<usize>>,
    /// Where the present item is in each list that holds it.
    place: Vec<usize>,
    fault: Option<Error>,
}

impl Lists {
    fn read(list: &RawValue, rank: usize, dtype: Option<DType>) -> Result<(Buffer, Vec<usize>)> {
        let numbers = (dtype != Some(DType::Utf8)).then(|| <dyn Values>::of(dtype)).transpose()?;
        let (strings, shape, place) = (Vec::new(), vec![None; rank], Vec::new());
        let mut lists = Self { numbers, strings, shape, place, fault: None };
        if let Err(error) = list.deserialize_seq(&mut lists) {
            let place = Vec::from_iter(lists.place.iter().map(usize::to_string)).join(", ");
            return Err(lists
                .fault
                .unwrap_or_else(|| invalid(error))
                .within(format_args!("item {place}")));
        }
        let elements = lists
            .numbers
            .map_or_else(|| Ok(Buffer::from_strings(lists.strings)), Values::into_buffer)?;
        Ok((elements, lists.shape.into_iter().flatten().collect()))
    }

    fn push(&mut self, item: &RawValue) -> Result<()> {
        match (&mut self.numbers, item.get()) {
            (None, _) => self.strings.push(String::deserialize(item).map_err(invalid)?),
            (Some(numbers), "null") => {
                numbers.push_text(b"NaN").map_err(|error| error.within("null"))?
            }
            (Some(numbers), text) => numbers.push_text(text.trim_matches('"').as_bytes())?,
        }
        Ok(())
    }

    fn stop<E: serde::de::Error>(&mut self, fault: Error) -> E {
        self.fault = Some(fault);
        E::custom("see the fault")
    }
}

impl<'de> DeserializeSeed<'de> for &mut Lists {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, item: D) -> Result<(), D::Error> {
        if self.place.len() < self.shape.len() {
            return item.deserialize_seq(self);
        }
        self.push(<&RawValue>::deserialize(item)?).map_err(|fault| self.stop(fault))
    }
}

impl<'de> Visitor<'de> for &mut Lists {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let depth = self.place.len();
        self.place.push(0);
        while items.next_element_seed(&mut *self)?.is_some() {
            self.place[depth] += 1;
        }
        let len = self.place.remove(depth);
        match *self.shape[depth].get_or_insert(len) {
            first if first == len => Ok(()),
            first => {
                Err(self.stop(error!(Format, "this list has {len} items, but the first {first}")))
            }
        }
    }
}
