//! Our ops as SameDiff's.

use std::mem::discriminant;

use nd_core::DType;
use nd_io::flat::code_of;
use nd_ops::cnn::Channels;
use nd_ops::image::{Filter, Grid};
use nd_ops::nn::Activation;
use nd_ops::{NdArray, PadMode};

use super::{Export, Refusal, Written, custom, legacy, with_integers};
use crate::TensorInfo;
use crate::network::arrange::axes;
use crate::network::op::{Binary, Op, Reduction};
use crate::network::{self, Value};
use crate::samediff::codes::{ACTIVATIONS, BINARY, Code, Legacy, REDUCTIONS, UNARY};
use crate::samediff::schema::{Id, Node, role};

pub(super) const NO_SUCH_OP: Refusal = Refusal("in this form");
/// Each part is a variable, whether it is read or not.
const MOST_PARTS: usize = 1 << 16;

impl Export<'_> {
    pub(super) fn op(&mut self, node: &network::Node) -> Written {
        let (inputs, is_float) = (&node.inputs[..], node.dtype.is_none_or(DType::is_float));
        let (written, inputs) = match (&node.op, inputs) {
            (Op::Unary(op), [_]) => (find(UNARY, |it| it == op)?, inputs),
            (Op::Activation(function), [_]) => (activation(function, node.dtype)?, inputs),
            (Op::Binary(Binary::FloorDiv), &[a, b]) if !is_float => return self.floor_div(a, b),
            (Op::Binary(Binary::EqualOrFalse), [_, _]) => (binary(Binary::Equal)?, inputs),
            (Op::Binary(Binary::NotEqualOrTrue), [_, _]) => (binary(Binary::NotEqual)?, inputs),
            (&Op::Binary(op), [_, _]) => (binary(op)?, inputs),
            (&Op::Cast(dtype) | &Op::Narrow(dtype), [_]) => (cast(dtype), inputs),
            (Op::Truncate(_), _) => return Err(Refusal("with truncation")),
            (Op::Check(_), [_]) => (custom("identity"), inputs),
            (Op::Select { by_rows: true }, [_, _, _]) => (custom("select"), inputs),
            (Op::Select { .. }, _) => return Err(Refusal("with broadcasting")),
            (&Op::Reduce { how, keeps_axes }, &[x, list]) => {
                return self.reduce(how, keeps_axes, x, list);
            }
            (&Op::ArgReduce { is_max, dtype }, &[x, axis]) => {
                let search =
                    with_integers(if is_max { "argmax" } else { "argmin" }, self.list(axis)?);
                let x = self.id(x);
                let found = self.add_as(Some(DType::I64), search, &[x]);
                return Ok(if dtype == DType::I64 {
                    found
                } else {
                    self.add(cast(dtype), &[found])
                });
            }
            (&Op::Softmax { axis, is_log }, [_]) => (
                with_integers(if is_log { "log_softmax" } else { "softmax" }, [axis as i64]),
                inputs,
            ),
            (&Op::MatMul { transposes: [a, b] }, [_, _]) => {
                (with_integers("matmul", [a.into(), b.into(), 0]), inputs)
            }
            (&Op::BiasAdd { axis }, [_, _]) => {
                (Node { flags: vec![axis == 1], ..custom("biasadd") }, inputs)
            }
            (&Op::BatchNorm { axis, epsilon }, [_, _, _, _, _]) => {
                let integers = if axis == -1 { vec![1, 1] } else { vec![1, 1, axis as i64] };
                (Node { floats: vec![epsilon], ..with_integers("batchnorm", integers) }, inputs)
            }
            (&Op::LocalResponseNorm { radius, bias, alpha, beta }, [_]) => {
                let floats = vec![bias, alpha, beta];
                (Node { floats, ..with_integers("lrn", [radius as i64]) }, inputs)
            }

            (Op::Conv { slide, is_depthwise }, &[x, weights]) => {
                return self.conv(slide, *is_depthwise, [x, weights]);
            }
            (Op::ConvTransposed(slide), &[x, weights, shape]) => {
                return self.conv_transposed(slide, [x, weights, shape]);
            }
            (Op::Pool { how, kernel, slide }, &[x]) => return self.pool(*how, kernel, slide, x),
            (&Op::Resize { filter, grid }, [_, _]) => {
                let is_nearest = filter == Filter::Nearest;
                let name = if is_nearest { "resize_nearest_neighbor" } else { "resize_bilinear" };
                let flags = vec![grid == Grid::Corners, grid == Grid::Centers];
                (Node { flags, ..custom(name) }, inputs)
            }
            (Op::SpaceToBatch, [_, _, _]) => (custom("space_to_batch_nd"), inputs),
            (Op::BatchToSpace, [_, _, _]) => (custom("batch_to_space_nd"), inputs),
            (&Op::SpaceToDepth { block, channels }, [_]) => {
                (blocks("space_to_depth", block, channels), inputs)
            }
            (&Op::DepthToSpace { block, channels }, [_]) => {
                (blocks("depth_to_space", block, channels), inputs)
            }
            (op, _) => return self.arrange(op, inputs),
        };
        Ok(self.on(written, inputs))
    }

    /// The ops that only move elements.
    fn arrange(&mut self, op: &Op, inputs: &[Value]) -> Written {
        let (written, inputs) = match (op, inputs) {
            (Op::Shape, [_]) => (custom("shape_of"), inputs),
            (Op::Reshape, [_, _]) => (custom("reshape"), inputs),
            (Op::ExpandDims, &[_, axis]) => {
                (with_integers("expand_dims", self.list(axis)?), &inputs[..1])
            }
            (Op::Squeeze(axes), [_]) => (with_integers("squeeze", integers(axes)), inputs),
            (Op::Permute, [_, _]) => (custom("permute"), inputs),
            (Op::Reverse, &[_, list]) => match self.list(list)? {
                list if list.is_empty() => (custom("identity"), &inputs[..1]),
                list => (with_integers("reverse", list), &inputs[..1]),
            },
            (Op::BroadcastTo, [_, _]) => (custom("broadcast_to"), inputs),
            (Op::Slice, [_, _, _]) => (custom("slice"), inputs),
            (&Op::StridedSlice(masks), &[x, begin, end, strides]) => {
                return self.strided_slice(masks, [x, begin, end, strides]);
            }
            (&Op::Unstack { axis, index, .. }, &[x]) => {
                let inputs = [self.id(x), self.constant(NdArray::scalar(index as i64))];
                return Ok(self.add(with_integers("gather", [axis as i64]), &inputs));
            }
            (&Op::Split { index, count }, _) => {
                return Ok(Id { output: index as i32, ..self.split(count, inputs)? });
            }
            (Op::Concat, [arrays @ .., axis]) => {
                (with_integers("concat", self.list(*axis)?), arrays)
            }
            (&Op::Stack { axis }, _) => (with_integers("stack", [axis as i64]), inputs),
            (Op::Tile, [_, _]) => (custom("tile"), inputs),
            (Op::Pad(PadMode::Constant(_)), _) => (with_integers("pad", [0]), inputs),
            (Op::Pad(PadMode::Reflect), [_, _]) => (with_integers("pad", [1]), inputs),
            (Op::Pad(PadMode::Symmetric), [_, _]) => (with_integers("pad", [2]), inputs),
            (Op::Gather, &[_, _, axis]) => {
                (with_integers("gather", self.list(axis)?), &inputs[..2])
            }
            (Op::Range, &[start, limit, step]) => return self.range([start, limit, step]),
            _ => return Err(NO_SUCH_OP),
        };
        Ok(self.on(written, inputs))
    }

    /// Integers that SameDiff takes as arguments.
    pub(super) fn list(&self, value: Value) -> Written<Vec<i64>> {
        let list = self.network.constant_of(value).ok_or(Refusal("with computed axes or steps"))?;
        Ok(integers(&axes(list).map_err(|_| NO_SUCH_OP)?))
    }

    fn reduce(&mut self, how: Reduction, keeps_axes: bool, x: Value, list: Value) -> Written {
        let axes = self.list(list)?.into_iter().map(i32::try_from).collect::<Result<Vec<_>, _>>();
        let axes = axes.map_err(|_| NO_SUCH_OP)?;
        // To SameDiff no axes are all.
        if axes.is_empty() {
            return Ok(self.on(custom("identity"), &[x]));
        }
        let node = Node { axes, flags: vec![keeps_axes], ..find(REDUCTIONS, |&it| it == how)? };
        match self.network.nodes[x].dtype {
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
        let info = TensorInfo { dtype: self.network.nodes[self.current].dtype, shape: None };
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

fn blocks(name: &str, block: usize, channels: Channels) -> Node {
    with_integers(name, [block as i64, (channels == Channels::Last).into()])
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
