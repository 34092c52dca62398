//! Reading a `FlatGraph`.

use nd_buffer::Buffer;
use nd_core::{Result, bail};
use nd_io::flat::{Document, Table, dtype_of};
use nd_ops::NdArray;

use super::codes::Code;
use super::schema::{Contents, Id, Node, Variable, field};
use crate::TensorInfo;

pub(super) fn contents(bytes: Buffer) -> Result<Contents> {
    let (mut file, root) = Document::open(bytes)?;
    let mut is_oldest_schema = false;
    let variables = file.tables(&root, field::graph::VARIABLES, |file, table| {
        is_oldest_schema |= !table.has(field::variable::DTYPE);
        let name = file.text(table, field::variable::NAME)?;
        variable(file, table, &name).map_err(|error| error.within(name.escape_debug()))
    })?;
    if variables.is_empty() {
        bail!(Format, "this is no SameDiff graph, or one without variables");
    }
    let nodes =
        if is_oldest_schema { Vec::new() } else { file.tables(&root, field::graph::NODES, node)? };
    Ok(Contents { variables, nodes, is_oldest_schema })
}

fn id(file: &mut Document, table: &Table) -> Result<Id> {
    let node = file.number(table, field::id::NODE, i32::from_le_bytes)?;
    Ok(Id { node, output: file.number(table, field::id::OUTPUT, i32::from_le_bytes)? })
}

fn variable(file: &mut Document, table: &Table, name: &str) -> Result<Variable> {
    use field::variable::*;
    let Some(pair) = file.table(table, ID)? else { bail!(Format, "the variable has no id") };
    let (id, name) = (id(file, &pair)?, name.into());
    if !table.has(DTYPE) {
        let array = file.array(table, OLDEST_ARRAY)?.map(NdArray::from);
        return Ok(Variable {
            id,
            name,
            role: 0,
            info: TensorInfo::default(),
            array,
            controls: Vec::new(),
        });
    }
    let sizes = file.numbers(table, SHAPE, i64::from_le_bytes)?;
    // A scalar's shape cannot be told from an unknown one.
    let shape = (!sizes.is_empty()).then(|| sizes.iter().map(|&it| it.try_into().ok()).collect());
    let info = TensorInfo::new(dtype_of(file.number(table, DTYPE, u8::from_le_bytes)?), shape);
    let role = file.number(table, ROLE, u8::from_le_bytes)?;
    let array = file.array(table, ARRAY)?.map(NdArray::from);
    Ok(Variable { id, name, role, info, array, controls: file.texts(table, CONTROLS)? })
}

fn node(file: &mut Document, table: &Table) -> Result<Node> {
    use field::node::*;
    Ok(Node {
        id: file.number(table, ID, i32::from_le_bytes)?,
        code: Code {
            family: file.number(table, FAMILY, u8::from_le_bytes)?,
            number: file.number(table, NUMBER, i64::from_le_bytes)?,
        },
        op_name: file.text(table, OP_NAME)?,
        inputs: file.tables(table, INPUTS, id)?,
        output_count: file.numbers(table, OUTPUT_NAMES, u32::from_le_bytes)?.len(),
        integers: file.numbers(table, INTEGERS, i64::from_le_bytes)?,
        floats: file.numbers(table, FLOATS, f64::from_le_bytes)?,
        flags: file.numbers(table, FLAGS, |[byte]| byte != 0)?,
        dtypes: file.numbers(table, DTYPES, |[code]| dtype_of(code))?,
        axes: file.numbers(table, AXES, i32::from_le_bytes)?,
        properties: file.tables(table, PROPERTIES, property)?.into_iter().flatten().collect(),
        controls: file.texts(table, CONTROLS)?,
        scalar: file.array(table, SCALAR)?.map(NdArray::from),
    })
}

/// Its name, if it is a flag that is set.
fn property(file: &mut Document, table: &Table) -> Result<Option<String>> {
    let is_set = file.numbers(table, field::property::FLAGS, |[byte]| byte != 0)? == [true];
    is_set.then(|| file.text(table, field::property::NAME)).transpose()
}
