//! `FlatArray`, alone or as the variables of a SameDiff `FlatGraph`.

mod document;
mod strings;
mod table;

use std::io::Write;

use nd_buffer::{Buffer, ByteOrder, HostArray};
use nd_core::{DType, Result, bail, error};

pub use self::document::{Document, code_of, dtype_of};
pub use self::table::Table;
use crate::Format;
use crate::binary::record::read_words;
use crate::catalog::{Catalog, LONE};
use crate::header::{Header, in_order};
use crate::options::Options;
use crate::shape_info::{self, ShapeInfo};
use crate::source::Source;

/// The ids of the tables' fields.
mod id {
    pub(super) const SHAPE: usize = 0;
    pub(super) const BUFFER: usize = 1;
    pub(super) const DTYPE: usize = 2;
    pub(super) const BYTE_ORDER: usize = 3;

    pub(super) const VARIABLES: usize = 1;
    pub(super) const NODES: usize = 2;

    pub(super) const NAME: usize = 1;
    pub(super) const VARIABLE_DTYPE: usize = 2;
    pub(super) const ARRAY: usize = 4;
    /// In the oldest schema, whose variables have no dtype.
    pub(super) const OLD_ARRAY: usize = 3;
}

/// A FlatArray's table is smaller than this, and that of a graph with field 0 is not.
const GRAPH_TABLE_BYTES: u16 = 20;

/// Nothing marks these files, so this goes by the fields that the root table has.
pub(crate) fn sniff(head: &[u8]) -> Option<Format> {
    let root = Table::behind(&mut Source::memory(Buffer::from_slice(head).ok()?), 0).ok()?;
    // Other schemas put an identifier where there is only padding here.
    let padding = head.get(4..root.vtable as usize)?;
    if padding.len() >= 16 || padding.iter().any(|&byte| byte != 0) {
        return None;
    }
    let is_small = root.field_count <= id::BYTE_ORDER + 1 && root.size < GRAPH_TABLE_BYTES;
    match is_small && root.has(id::SHAPE) && root.has(id::DTYPE) {
        true => Some(Format::FlatArray),
        false => (root.has(id::VARIABLES) && root.has(id::NODES)).then_some(Format::FlatGraph),
    }
}

pub(crate) fn walk_array(source: &mut Source, catalog: &mut Catalog) -> Result<()> {
    let mut budget = Budget(source.make_seekable()?);
    let array = Table::behind(source, 0)?;
    catalog.add(LONE, source, |source| read_header(source, &array, &mut budget))
}

pub(crate) fn walk_graph(source: &mut Source, catalog: &mut Catalog) -> Result<()> {
    let mut budget = Budget(source.make_seekable()?);
    let variables = Table::behind(source, 0)?.vector(source, id::VARIABLES)?;
    source.limits().check_entries(variables.len)?;
    for index in 0..variables.len as u64 {
        let variable = Table::behind(source, variables.start + 4 * index)?;
        let field = if variable.has(id::VARIABLE_DTYPE) { id::ARRAY } else { id::OLD_ARRAY };
        let Some(array) = variable.table(source, field)? else { continue };
        let name = variable.vector(source, id::NAME)?;
        budget.spend(name.len, name.start)?;
        let name = source.long_field(name.len as u64, "a variable's name")?;
        let name = String::from_utf8_lossy(&name);
        catalog.add(&name, source, |source| read_header(source, &array, &mut budget))?;
        if catalog.is_done() {
            break;
        }
    }
    catalog.info.notices.push("only the graph's arrays are read, not its operations".to_owned());
    Ok(())
}

/// The bytes of the file that nothing has claimed yet. Tables that share vectors could otherwise
/// multiply them.
struct Budget(u64);

impl Budget {
    fn spend(&mut self, bytes: usize, start: u64) -> Result<()> {
        let left = self.0.checked_sub(bytes as u64);
        let overdrawn = || error!(Truncated, "{bytes} bytes declared, at most {} present", self.0);
        self.0 = left.ok_or_else(|| overdrawn().at_byte(start))?;
        Ok(())
    }
}

fn read_header(source: &mut Source, array: &Table, budget: &mut Budget) -> Result<Header> {
    let code = array.byte(source, id::DTYPE)?;
    let Some(dtype) = dtype_of(code) else {
        bail!(Unsupported, "FlatArray type {code} is not supported");
    };
    let order = match array.byte(source, id::BYTE_ORDER)? {
        0 => ByteOrder::Little,
        1 => ByteOrder::Big,
        other => bail!(Format, "the byte order is {other}, not 0 or 1"),
    };
    let shape = array.vector(source, id::SHAPE)?;
    let info = shape_info::check_count(shape.len).and_then(|()| {
        budget.spend(8 * shape.len, shape.start)?;
        let words = read_words(source, shape.len, DType::I64, ByteOrder::Little)?;
        ShapeInfo::parse(&words, false, &source.limits())
    });
    let layout = info.map_err(|error| error.at_byte(shape.start))?.layout;
    let buffer = array.vector(source, id::BUFFER)?;
    budget.spend(buffer.len, buffer.start)?;
    let header = match dtype {
        DType::Utf8 => {
            let bytes = source.elements(buffer.len, DType::U8, order)?;
            let strings = strings::decode(bytes.as_bytes()?, layout.len());
            strings.and_then(|strings| Ok(HostArray::new(strings, layout)?.into()))
        }
        _ => Header::raw(dtype, layout, buffer.len / dtype.size(), order),
    };
    header.map_err(|error| error.at_byte(buffer.start))
}

/// Little-endian, since ND4J ignores the byte order of u16 and bf16.
pub(crate) fn write(writer: &mut dyn Write, array: &HostArray, options: &Options) -> Result<()> {
    let (order, dtype) = (options.order_for(array), array.dtype());
    let words = shape_info::dense_words(array.shape(), order, dtype, options.era)?;
    in_order(array, order, |array| {
        let elements = match dtype {
            DType::Utf8 if !array.is_empty() => Buffer::from_vec(strings::encode(array)?).into(),
            DType::Utf8 => HostArray::zeros([0], DType::U8)?,
            _ => array.clone(),
        };
        let bytes = elements.len().saturating_mul(elements.dtype().size());
        writer.write_all(&header_bytes(&words, dtype, bytes)?)?;
        elements.write_to(writer, ByteOrder::Little)
    })
}

/// All that precedes the elements. The items of both vectors start at multiples of 8.
fn header_bytes(words: &[i64], dtype: DType, element_bytes: usize) -> Result<Vec<u8>> {
    const TABLE: u32 = 16;
    let shape_bytes = 8 * words.len() as u32;
    let mut bytes = TABLE.to_le_bytes().to_vec();
    // The vtable: its size, the table's, and where each field lies. An empty array has no buffer.
    let buffer_field = if element_bytes == 0 { 0 } else { 12 };
    bytes.extend([12u16, 16, 8, buffer_field, 4, 0].into_iter().flat_map(u16::to_le_bytes));
    // The table: the way back to the vtable, the dtype, and the ways on to both vectors.
    let table = [TABLE - 4, code_of(dtype).into(), 12, 16 + shape_bytes];
    bytes.extend(table.into_iter().chain([0, words.len() as u32]).flat_map(u32::to_le_bytes));
    bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    bytes.extend([0, element_bytes as u32].into_iter().flat_map(u32::to_le_bytes));
    if i32::try_from(element_bytes.saturating_add(bytes.len())).is_err() {
        bail!(Limit, "a FlatArray holds less than 2 GiB, not {element_bytes} bytes");
    }
    Ok(bytes)
}
