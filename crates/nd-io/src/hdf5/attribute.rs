//! Attributes as arrays.

use std::collections::{BTreeMap, HashMap};

use hdf5_pure::{AttrValue, Datatype};
use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Order, Result, error};

use super::element::{Element, check_text};
use super::guard::Converted;
use super::hidden;

/// Each with its value, or else with what is not supported.
pub(super) type Attributes = BTreeMap<String, Result<HostArray, String>>;

type ByName<T> = Result<HashMap<String, T>, hdf5_pure::Error>;

/// hdf5-pure leaves out the values that it cannot decode, so the types tell which there are.
pub(super) fn read_all(types: ByName<Datatype>, values: ByName<AttrValue>) -> Result<Attributes> {
    let (types, mut values) = (BTreeMap::from_iter(types.converted()?), values.converted()?);
    let read = |(name, datatype): (String, Datatype)| {
        let value = match Element::of(&datatype) {
            Ok(Element { dtype: DType::F16 | DType::BF16, .. }) => {
                Err("attributes of 16-bit floats are not supported".into())
            }
            Ok(element) => {
                let damaged = || error!(Format, "the value of the attribute {name:?} is damaged");
                let value = values.remove(&name).and_then(elements).ok_or_else(damaged)?;
                let checked = check_text(&datatype, value.0.as_strings().unwrap_or_default());
                checked
                    .and_then(|()| array(&name, value, element.dtype).map_err(|it| it.to_string()))
            }
            Err(reason) => Err(reason),
        };
        Ok((name, value))
    };
    types.into_iter().map(read).collect()
}

/// Booleans arrive as integers.
fn array(name: &str, (elements, is_scalar): (Buffer, bool), dtype: DType) -> Result<HostArray> {
    let shape = if is_scalar { vec![] } else { hidden::shape(name, elements.len())? };
    let elements = if elements.dtype() == dtype { elements } else { elements.cast(dtype)? };
    HostArray::from_buffer(elements, shape, Order::C)
}

/// The elements, and whether they are one without an axis.
fn elements(value: AttrValue) -> Option<(Buffer, bool)> {
    use AttrValue::*;
    macro_rules! numbers {
        ($($one:ident $many:ident),+) => {
            match value {
                $($one(number) => return Some((Buffer::from_vec(vec![number]), true)),
                $many(numbers) => return Some((Buffer::from_vec(numbers), false)),)+
                _ => {}
            }
        };
    }
    numbers!(F32 F32Array, F64 F64Array, I8 I8Array, I16 I16Array, I32 I32Array, I64 I64Array,
        U8 U8Array, U16 U16Array, U32 U32Array, U64 U64Array);
    let is_scalar = matches!(
        value,
        String(_)
            | AsciiString(_)
            | StringSized { .. }
            | AsciiStringSized { .. }
            | VarLenString(_)
            | VarLenAsciiString(_)
    );
    Some((Buffer::from_strings(value.as_strings()?), is_scalar))
}
