//! Our ops as SameDiff's.

use std::mem::discriminant;

use nd_core::DType;
use nd_io::flat::code_of;
use nd_ir::Value;
use nd_ir::ops::{
    self, Assembly, Axial, Binary, Control, Convolution, Elementwise, Normalization, Op, Pooling,
    Product, Reduction, Slicing, Spatial, View,
};
use nd_ops::cnn::Channels;
use nd_ops::image::{Filter, Grid};
use nd_ops::nn::Activation;
use nd_ops::{NdArray, PadMode};

use super::{Export, Refusal, Written, custom, is_depthwise, legacy, with_integers};
use crate::TensorInfo;
use crate::samediff::codes::{ACTIVATIONS, BINARY, Code, Legacy, REDUCTIONS, UNARY};
use crate::samediff::schema::{Id, Node, role};

pub(super) const NO_SUCH_OP: Refusal = Refusal("in this form");
/// Each part is a variable, whether it is read or not.
const MOST_PARTS: usize = 1 << 16;

impl Export<'_> {
    pub(super) fn op(&mut self, node: &nd_ir::Node) -> Written {
        let inputs = &node.inputs[..];
        let written = match (&node.op, inputs) {
            (Op::Elementwise(op), _) => return self.elementwise(op, inputs),
            (Op::Axial(op), _) => return self.axial(op, inputs),
            (Op::View(op), _) => return self.view(op, inputs),
            (Op::Slicing(op), _) => return self.slicing(op, inputs),
            (Op::Assembly(op), _) => return self.assembly(op, inputs),
            (Op::Convolution(Convolution::Forward(geometry)), &[x, weights]) => {
                return self.conv(geometry, is_depthwise(self.graph, node), [x, weights]);
            }
            (Op::Convolution(Convolution::Transposed(geometry)), &[x, weights, shape])
                if geometry.stride.len() == 2 =>
            {
                return self.conv_transposed(geometry, [x, weights, shape]);
            }
            (Op::Pooling(Pooling::Window { how, kernel, geometry }), &[x]) => {
                return self.pool(*how, kernel, geometry, x);
            }
            (Op::Spatial(op), _) => spatial(op, inputs.len())?,
            (Op::Normalization(op), _) => normalization(op, inputs.len())?,
            (&Op::Product(Product::MatMul { transposes: [a, b] }), [_, _]) => {
                with_integers("matmul", [a.into(), b.into(), 0])
            }
            (
                Op::Control(Control::CheckTrue | Control::CheckFinite(_) | Control::CheckShape(_)),
                [_],
            ) => custom("identity"),
            _ => return Err(NO_SUCH_OP),
        };
        Ok(self.on(written, inputs))
    }

    fn elementwise(&mut self, op: &Elementwise, inputs: &[Value]) -> Written {
        let dtype = self.ir.fact(self.current).dtype;
        let written = match (op, inputs) {
            (Elementwise::Unary(op), [_]) => find(UNARY, |it| it == op)?,
            (Elementwise::Activation(function), [_]) => activation(function, dtype)?,
            (&Elementwise::Binary(op), &[a, b]) => match op {
                Binary::FloorDiv if !dtype.is_none_or(DType::is_float) => {
                    return self.floor_div(a, b);
                }
                Binary::EqualOrFalse => binary(Binary::Equal)?,
                Binary::NotEqualOrTrue => binary(Binary::NotEqual)?,
                _ => binary(op)?,
            },
            (&Elementwise::Cast(dtype) | &Elementwise::Narrow(dtype), [_]) => cast(dtype),
            (Elementwise::Truncate(_), _) => return Err(Refusal("with truncation")),
            (Elementwise::Select { by_rows: true }, [_, _, _]) => custom("select"),
            (Elementwise::Select { .. }, _) => return Err(Refusal("with broadcasting")),
            (&Elementwise::BiasAdd { axis }, [_, _]) => {
                Node { flags: vec![axis == 1], ..custom("biasadd") }
            }
            _ => return Err(NO_SUCH_OP),
        };
        Ok(self.on(written, inputs))
    }

    fn axial(&mut self, op: &Axial, inputs: &[Value]) -> Written {
        match (op, inputs) {
            (&Axial::Reduce { how, keeps_axes }, &[x, list]) => {
                self.reduce(how, keeps_axes, x, list)
            }
            (&Axial::ArgReduce { is_max, dtype }, &[x, axis]) => {
                let search =
                    with_integers(if is_max { "argmax" } else { "argmin" }, self.list(axis)?);
                let x = self.id(x);
                let found = self.add_as(Some(DType::I64), search, &[x]);
                Ok(if dtype == DType::I64 { found } else { self.add(cast(dtype), &[found]) })
            }
            (&Axial::Softmax { axis, is_log }, [_]) => {
                let name = if is_log { "log_softmax" } else { "softmax" };
                Ok(self.on(with_integers(name, [axis as i64]), inputs))
            }
            _ => Err(NO_SUCH_OP),
        }
    }

    fn view(&mut self, op: &View, inputs: &[Value]) -> Written {
        let (written, inputs) = match (op, inputs) {
            (View::Reshape, [_, _]) => (custom("reshape"), inputs),
            (View::ExpandDims, &[_, axis]) => {
                (with_integers("expand_dims", self.list(axis)?), &inputs[..1])
            }
            (View::Squeeze(axes), [_]) => (with_integers("squeeze", integers(axes)), inputs),
            (View::Permute, [_, _]) => (custom("permute"), inputs),
            (View::Reverse, &[_, list]) => match self.list(list)? {
                list if list.is_empty() => (custom("identity"), &inputs[..1]),
                list => (with_integers("reverse", list), &inputs[..1]),
            },
            (View::BroadcastTo, [_, _]) => (custom("broadcast_to"), inputs),
            _ => return Err(NO_SUCH_OP),
        };
        Ok(self.on(written, inputs))
    }

    fn slicing(&mut self, op: &Slicing, inputs: &[Value]) -> Written {
        match (op, inputs) {
            (Slicing::Slice, [_, _, _]) => Ok(self.on(custom("slice"), inputs)),
            (&Slicing::StridedSlice(masks), &[x, begin, end, strides]) => {
                self.strided_slice(masks, [x, begin, end, strides])
            }
            (&Slicing::Unstack { axis, index, .. }, &[x]) => {
                let inputs = [self.id(x), self.constant(NdArray::scalar(index as i64))];
                Ok(self.add(with_integers("gather", [axis as i64]), &inputs))
            }
            (&Slicing::Split { index, count }, _) => {
                Ok(Id { output: index as i32, ..self.split(count, inputs)? })
            }
            _ => Err(NO_SUCH_OP),
        }
    }

    fn assembly(&mut self, op: &Assembly, inputs: &[Value]) -> Written {
        let (written, inputs) = match (op, inputs) {
            (Assembly::Shape, [_]) => (custom("shape_of"), inputs),
            (Assembly::Concat, [arrays @ .., axis]) => {
                (with_integers("concat", self.list(*axis)?), arrays)
            }
            (&Assembly::Stack { axis }, _) => (with_integers("stack", [axis as i64]), inputs),
            (Assembly::Tile, [_, _]) => (custom("tile"), inputs),
            (Assembly::Pad(PadMode::Constant(_)), _) => (with_integers("pad", [0]), inputs),
            (Assembly::Pad(PadMode::Reflect), [_, _]) => (with_integers("pad", [1]), inputs),
            (Assembly::Pad(PadMode::Symmetric), [_, _]) => (with_integers("pad", [2]), inputs),
            (Assembly::Gather, &[_, _, axis]) => {
                (with_integers("gather", self.list(axis)?), &inputs[..2])
            }
            (Assembly::Range, &[start, limit, step]) => return self.range([start, limit, step]),
            _ => return Err(NO_SUCH_OP),
        };
        Ok(self.on(written, inputs))
    }

    /// Integers that SameDiff takes as arguments.
    pub(super) fn list(&self, value: Value) -> Written<Vec<i64>> {
        let list = self.ir.constant_of(value).ok_or(Refusal("with computed axes or steps"))?;
        Ok(integers(&ops::integers(list).map_err(|_| NO_SUCH_OP)?))
    }

    fn reduce(&mut self, how: Reduction, keeps_axes: bool, x: Value, list: Value) -> Written {
        let axes = self.list(list)?.into_iter().map(i32::try_from).collect::<Result<Vec<_>, _>>();
        let mut axes = axes.map_err(|_| NO_SUCH_OP)?;
        // M2.1 gives garbage, or crashes, if it is to keep an axis that counts from the end.
        for axis in axes.iter_mut().filter(|axis| keeps_axes && **axis < 0) {
            let rank = self.ir.fact(x).shape.as_ref().map(|shape| shape.len() as i32);
            *axis += rank.ok_or(Refusal("keeping a negative axis of an unknown rank"))?;
        }
        // To SameDiff no axes are all.
        if axes.is_empty() {
            return Ok(self.on(custom("identity"), &[x]));
        }
        let node = Node { axes, flags: vec![keeps_axes], ..find(REDUCTIONS, |&it| it == how)? };
        match self.ir.fact(x).dtype {
            Some(dtype) if how == Reduction::Mean && !dtype.is_float() => {
                Err(Refusal("of integers"))
            }
            _ => Ok(self.on(node, &[x])),
        }
    }

    /// The first part.
    fn split(&mut self, count: usize, inputs: &[Value]) -> Written {
        let key = (inputs.to_vec(), count);
        if let Some(&first) = self.splits.get(&key) {
            return Ok(first);
        }
        let first = match *inputs {
            _ if count > MOST_PARTS => return Err(Refusal("into so many parts")),
            [x, axis] => {
                let integers = [vec![count as i64], self.list(axis)?].concat();
                self.on(with_integers("split", integers), &[x])
            }
            [x, axis, lengths] if self.list(lengths)?.iter().all(|&length| length >= 0) => {
                self.on(with_integers("split_v", self.list(axis)?), &[x, lengths])
            }
            _ => return Err(Refusal("with a length left open")),
        };
        let info = TensorInfo::new(self.ir.fact(self.current).dtype, None);
        for output in 1..count as i32 {
            let part = self.variable(role::RESULT, info.clone(), None);
            self.variable_mut(part).id = Id { output, ..first };
        }
        self.splits.insert(key, first);
        Ok(first)
    }
}

fn integers(values: &[isize]) -> Vec<i64> {
    values.iter().map(|&value| value as i64).collect()
}

fn find<T>(table: Legacy<T>, is_wanted: impl Fn(&T) -> bool) -> Written<Node> {
    let row = table.iter().find(|row| is_wanted(&row.2));
    row.map(|&(code, name, _)| legacy(code, name)).ok_or(NO_SUCH_OP)
}

pub(super) fn binary(op: Binary) -> Written<Node> {
    BINARY.iter().find(|row| row.1 == op).map(|row| custom(row.0)).ok_or(NO_SUCH_OP)
}

pub(super) fn cast(dtype: DType) -> Node {
    with_integers("cast", [code_of(dtype).into()])
}

fn spatial(op: &Spatial, input_count: usize) -> Written<Node> {
    let blocks = |name, block: usize, channels| {
        with_integers(name, [block as i64, (channels == Channels::Last).into()])
    };
    Ok(match (op, input_count) {
        (&Spatial::Resize { filter, grid }, 2) => {
            let is_nearest = filter == Filter::Nearest;
            let name = if is_nearest { "resize_nearest_neighbor" } else { "resize_bilinear" };
            Node { flags: vec![grid == Grid::Corners, grid == Grid::Centers], ..custom(name) }
        }
        (Spatial::SpaceToBatch, 3) => custom("space_to_batch_nd"),
        (Spatial::BatchToSpace, 3) => custom("batch_to_space_nd"),
        (&Spatial::SpaceToDepth { block, channels }, 1) => {
            blocks("space_to_depth", block, channels)
        }
        (&Spatial::DepthToSpace { block, channels }, 1) => {
            blocks("depth_to_space", block, channels)
        }
        _ => return Err(NO_SUCH_OP),
    })
}

fn normalization(op: &Normalization, input_count: usize) -> Written<Node> {
    Ok(match (op, input_count) {
        (&Normalization::Batch { axis, epsilon }, 5) => {
            let integers = if axis == -1 { vec![1, 1] } else { vec![1, 1, axis as i64] };
            Node { floats: vec![epsilon], ..with_integers("batchnorm", integers) }
        }
        (&Normalization::LocalResponse { radius, bias, alpha, beta }, 1) => {
            Node { floats: vec![bias, alpha, beta], ..with_integers("lrn", [radius as i64]) }
        }
        _ => return Err(NO_SUCH_OP),
    })
}

fn activation(function: &Activation, dtype: Option<DType>) -> Written<Node> {
    // As custom ops, these three fail to load.
    let (code, name, number) = match *function {
        Activation::Relu => (Code::RELU, "relu", 0.0),
        Activation::Relu6 => (Code::RELU6, "relu6", 0.0),
        Activation::LeakyRelu(slope) => (Code::LEAKY_RELU, "leakyrelu", slope),
        Activation::Elu(alpha) => return Ok(Node { floats: vec![alpha], ..custom("elu") }),
        _ => return find(ACTIVATIONS, |it| discriminant(it) == discriminant(function)),
    };
    let scalar =
        NdArray::scalar(number).cast(dtype.unwrap_or(DType::F32)).map_err(|_| NO_SUCH_OP)?;
    Ok(Node { scalar: Some(scalar), ..legacy(code, name) })
}
