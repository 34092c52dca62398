//! The `TensorArray`s of TensorFlow 1, and the tensor lists of TensorFlow 2.
//!
//! Each op on a `TensorArray` takes the *flow* of the op before it, as its last input. That is the
//! list here.

use nd_core::{DType, Result};
use nd_ir::Value;
use nd_ir::ops::{Binary, Elementwise, TensorList as List};
use nd_ops::NdArray;

use super::compose::Call;
use super::table::RuleOfAll;

pub(super) fn rule(kind: &str) -> Option<RuleOfAll> {
    Some(match kind {
        "TensorArrayV3" => |it| {
            let ([len], shape) = (it.take()?, it.item_shape("element_shape")?);
            let (dtype, grows) =
                (it.settings.dtype("dtype", None)?, it.settings.flag("dynamic_size")?);
            Ok(vec![it.add(List::New { dtype, grows }, &[len, shape])?; 2])
        },
        "TensorArrayConcatV3" => |it| it.picking(List::Concat, &[0]),
        "TensorArrayGatherV3" => |it| read(it, List::Gather),
        "TensorArrayReadV3" => |it| read(it, List::Get),
        "TensorArrayScatterV3" => |it| it.picking(List::Scatter { grows: false }, &[2, 0, 1]),
        "TensorArraySizeV3" | "TensorListLength" => |it| {
            let len = it.add(List::Len, it.inputs)?;
            Ok(vec![it.add(Elementwise::Narrow(DType::I32), &[len])?])
        },
        "TensorArraySplitV3" => |it| it.picking(List::Split, &[0, 1]),
        "TensorArrayWriteV3" => |it| it.picking(List::Set { grows: false }, &[2, 0, 1]),

        "EmptyTensorList" => |it| {
            let ([shape, _], len) = (it.take()?, it.index(0));
            Ok(vec![it.reserved(len, shape)?])
        },
        "TensorListConcat" | "TensorListConcatV2" => |it| it.picking(List::Concat, &[0]),
        "TensorListFromTensor" => |it| it.picking(List::Unstack, &[0]),
        "TensorListGather" => |it| it.picking(List::Gather, &[0, 1, 2]),
        "TensorListGetItem" => |it| it.picking(List::Get, &[0, 1, 2]),
        "TensorListPopBack" => |it| {
            let ([list, shape], one) = (it.take()?, it.index(1));
            let len = it.add(List::Len, &[list])?;
            let last = it.binary(Binary::Sub, len, one)?;
            let item = it.add(List::Get, &[list, last, shape])?;
            Ok(vec![it.add(List::Resize, &[list, last])?, item])
        },
        "TensorListPushBack" => |it| {
            let [list, item] = it.take()?;
            let len = it.add(List::Len, &[list])?;
            Ok(vec![it.add(List::Set { grows: true }, &[list, len, item])?])
        },
        "TensorListReserve" => |it| Ok(vec![it.take().and_then(|[a, len]| it.reserved(len, a))?]),
        "TensorListResize" => |it| it.picking(List::Resize, &[0, 1]),
        "TensorListScatter" | "TensorListScatterV2" => |it| {
            let (x, indices, shape, zero) = (it.input(0)?, it.input(1)?, it.input(2)?, it.index(0));
            let len = it.binary(Binary::Maximum, *it.inputs.get(3).unwrap_or(&zero), zero)?;
            let list = it.reserved(len, shape)?;
            Ok(vec![it.add(List::Scatter { grows: true }, &[list, indices, x])?])
        },
        "TensorListScatterIntoExistingList" => {
            |it| it.picking(List::Scatter { grows: true }, &[0, 2, 1])
        }
        "TensorListSetItem" => |it| {
            let grows = it.settings.flag("resize_if_index_out_of_bounds")?;
            it.picking(List::Set { grows }, &[0, 1, 2])
        },
        "TensorListSplit" => |it| it.picking(List::Split, &[0, 2]),
        "TensorListStack" => |it| it.picking(List::Stack, &[0, 1]),
        _ => return None,
    })
}

fn read(call: Call<'_>, op: List) -> Result<Vec<Value>> {
    let ([at, list], shape) = (call.take()?, call.item_shape("element_shape")?);
    Ok(vec![call.add(op, &[list, at, shape])?])
}

impl Call<'_> {
    /// One op on the inputs with these numbers.
    fn picking(self, op: List, picks: &[usize]) -> Result<Vec<Value>> {
        let inputs = picks.iter().map(|&pick| self.input(pick)).collect::<Result<Vec<_>>>()?;
        self.add_all(op, &inputs)
    }

    fn reserved(&self, len: Value, item_shape: Value) -> Result<Value> {
        let dtype = self.settings.dtype("element_dtype", None)?;
        self.add(List::New { dtype, grows: false }, &[len, item_shape])
    }

    fn item_shape(&self, attribute: &str) -> Result<Value> {
        let size = |size: Option<usize>| size.map_or(-1, |size| size as i64);
        let shape = self.settings.shape(attribute, Some(None))?;
        let sizes = shape.map(|shape| Vec::from_iter(shape.into_iter().map(size)).into());
        Ok(self.constant(sizes.unwrap_or(NdArray::scalar(-1i64))))
    }
}
