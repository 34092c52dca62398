//! A FlatBuffer in memory, for nd-graph to read a graph's operations from.

use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Result};

use super::table::Vector;
use super::{Budget, Table, read_header};
use crate::source::Source;
use crate::types::WireType;

/// The dtype with this code in FlatBuffers.
pub fn dtype_of(code: u8) -> Option<DType> {
    WireType::find(|wire| wire.flat_code == code).map(|wire| wire.dtype)
}

/// The code of a dtype in FlatBuffers.
pub fn code_of(dtype: DType) -> u8 {
    WireType::of(dtype).flat_code
}

/// Every read is checked, and all of them together give no more bytes than the buffer has. Fields
/// are named by their ids. An absent number is 0, and an absent vector empty.
pub struct Document {
    source: Source<'static>,
    budget: Budget,
}

impl Document {
    /// The document in these bytes, and its root table.
    pub fn open(bytes: Buffer) -> Result<(Self, Table)> {
        let (budget, mut source) = (Budget(bytes.len() as u64), Source::memory(bytes));
        let root = Table::behind(&mut source, 0)?;
        Ok((Self { source, budget }, root))
    }

    /// A number, through the `from_le_bytes` of its type.
    pub fn number<T, const N: usize>(
        &mut self,
        table: &Table,
        id: usize,
        decode: fn([u8; N]) -> T,
    ) -> Result<T> {
        table.number(&mut self.source, id).map(decode)
    }

    /// A vector of numbers, likewise.
    pub fn numbers<T, const N: usize>(
        &mut self,
        table: &Table,
        id: usize,
        decode: fn([u8; N]) -> T,
    ) -> Result<Vec<T>> {
        let vector = table.vector(&mut self.source, id)?;
        let len = vector.len.saturating_mul(N);
        self.budget.spend(len, vector.start)?;
        let bytes = self.source.long_field(len as u64, "a vector")?;
        Ok(bytes.as_chunks().0.iter().copied().map(decode).collect())
    }

    /// A string.
    pub fn text(&mut self, table: &Table, id: usize) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.numbers(table, id, u8::from_le_bytes)?).into_owned())
    }

    /// A vector of strings.
    pub fn texts(&mut self, table: &Table, id: usize) -> Result<Vec<String>> {
        let vector = table.vector(&mut self.source, id)?;
        self.budget.spend(vector.len.saturating_mul(4), vector.start)?;
        let item = |index| {
            let text = Vector::behind(&mut self.source, vector.start + 4 * index)?;
            self.budget.spend(text.len, text.start)?;
            let bytes = self.source.long_field(text.len as u64, "a string")?;
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        (0..vector.len as u64).map(item).collect()
    }

    /// A table.
    pub fn table(&mut self, table: &Table, id: usize) -> Result<Option<Table>> {
        table.table(&mut self.source, id)
    }

    /// What `read` makes of each table in a vector.
    pub fn tables<T>(
        &mut self,
        table: &Table,
        id: usize,
        mut read: impl FnMut(&mut Self, &Table) -> Result<T>,
    ) -> Result<Vec<T>> {
        let vector = table.vector(&mut self.source, id)?;
        self.budget.spend(vector.len.saturating_mul(4), vector.start)?;
        self.source.limits().check_entries(vector.len)?;
        let item = |index| {
            let item = Table::behind(&mut self.source, vector.start + 4 * index)?;
            self.budget.spend(item.size.into(), item.start)?;
            read(self, &item)
        };
        (0..vector.len as u64).map(item).collect()
    }

    /// A `FlatArray`.
    pub fn array(&mut self, table: &Table, id: usize) -> Result<Option<HostArray>> {
        let Some(array) = self.table(table, id)? else { return Ok(None) };
        read_header(&mut self.source, &array, &mut self.budget)?.read(&mut self.source).map(Some)
    }
}
