//! The ops that can be run.

use nd_core::{DType, Result, UnaryOp, bail};
use nd_ir::Value;
use nd_ir::ops::{
    Assembly, Axial, Binary, Control, Elementwise, Leaf, Masks, Normalization, Op, Pooling,
    Product, Reduction, Results, Routine, Slicing, Spatial, View, dropped_bits,
};
use nd_ops::cnn::Pool;
use nd_ops::image::{Filter, Grid};
use nd_ops::nn::Activation;
use nd_ops::{NdArray, PadMode};

use super::compose::{self, Call};
use super::settings::Settings;
use super::{images, lists, routines};
use crate::TensorInfo;
use crate::common::matrices;

pub(super) type RuleOfAll = fn(Call<'_>) -> Result<Vec<Value>>;
pub(super) type RoutineRule = fn(Settings<'_>) -> Result<Routine>;

#[allow(clippy::large_enum_variant, reason = "a rule is used at once, and never stored")]
pub(super) enum Rule {
    /// One op, on the same inputs.
    Fixed(Op),
    /// Likewise, but its attributes count.
    Set(fn(Settings<'_>) -> Result<Op>),
    Composed(fn(Call<'_>) -> Result<Value>),
    /// Likewise, with all outputs at once.
    ComposedAll(RuleOfAll),
    Routine(RoutineRule),
}

pub(super) fn rule(kind: &str) -> Option<Rule> {
    let fixed = (unary(kind).map(Elementwise::Unary))
        .or_else(|| binary(kind).map(Elementwise::Binary))
        .or_else(|| activation(kind).map(Elementwise::Activation))
        .map(Op::from)
        .or_else(|| plain(kind))
        .or_else(|| matrices::plain(kind).map(Op::from));
    (fixed.map(Rule::Fixed))
        .or_else(|| with_settings(kind).map(Rule::Set))
        .or_else(|| compose::rule(kind).map(Rule::Composed))
        .or_else(|| compose::rule_of_all(kind).or(lists::rule(kind)).map(Rule::ComposedAll))
        .or_else(|| routines::rule(kind).or(images::rule(kind)).map(Rule::Routine))
}

/// A rule's routine; see [`Routine::new`] for the signature.
pub(super) fn on<const N: usize, R: Results>(
    signature: &str,
    function: impl Fn(&[NdArray; N]) -> Result<R> + Send + Sync + 'static,
) -> Result<Routine> {
    Ok(Routine::new(signature, function))
}

fn unary(kind: &str) -> Option<UnaryOp> {
    use UnaryOp::*;
    Some(match kind {
        "Abs" => Abs,
        "Acos" => Acos,
        "Acosh" => Acosh,
        "Asin" => Asin,
        "Asinh" => Asinh,
        "Atan" => Atan,
        "Atanh" => Atanh,
        "Ceil" => Ceil,
        "Cos" => Cos,
        "Cosh" => Cosh,
        "Erf" => Erf,
        "Erfc" => Erfc,
        "Exp" => Exp,
        "Expm1" => ExpM1,
        "Floor" => Floor,
        "IsFinite" => IsFinite,
        "IsInf" => IsInfinite,
        "IsNan" => IsNan,
        "Log" => Ln,
        "Log1p" => Ln1p,
        "LogicalNot" => Not,
        "Neg" => Neg,
        "Reciprocal" | "Inv" => Recip,
        "Round" | "Rint" => RoundTiesEven,
        "Rsqrt" => Rsqrt,
        "Sigmoid" => Sigmoid,
        "Sign" => Sign,
        "Sin" => Sin,
        "Sinh" => Sinh,
        "Sqrt" => Sqrt,
        "Square" => Square,
        "Tan" => Tan,
        "Tanh" => Tanh,
        _ => return None,
    })
}

fn binary(kind: &str) -> Option<Binary> {
    use Binary::*;
    Some(match kind {
        "Add" | "AddV2" => Add,
        "Sub" => Sub,
        "Mul" => Mul,
        "Div" | "RealDiv" => Div,
        "FloorDiv" => FloorDiv,
        "FloorMod" => FloorMod,
        "Pow" => Pow,
        "Minimum" => Minimum,
        "Maximum" => Maximum,
        "SquaredDifference" => SquaredDifference,
        "LogicalAnd" => And,
        "LogicalOr" => Or,
        "Less" => Less,
        "LessEqual" => LessEqual,
        "Greater" => Greater,
        "GreaterEqual" => GreaterEqual,
        _ => return None,
    })
}

fn activation(kind: &str) -> Option<Activation> {
    Some(match kind {
        "Relu" => Activation::Relu,
        "Relu6" => Activation::Relu6,
        "Elu" => Activation::Elu(1.0),
        "Selu" => Activation::Selu,
        "Softplus" => Activation::Softplus,
        "Softsign" => Activation::Softsign,
        _ => return None,
    })
}

fn plain(kind: &str) -> Option<Op> {
    Some(match kind {
        "BatchToSpaceND" => Spatial::BatchToSpace.into(),
        "BroadcastTo" => View::BroadcastTo.into(),
        "ConcatV2" => Assembly::Concat.into(),
        "ExpandDims" => View::ExpandDims.into(),
        "LogSoftmax" => Axial::Softmax { axis: -1, is_log: true }.into(),
        "Pad" | "PadV2" => Assembly::Pad(PadMode::constant(0)).into(),
        "Reshape" => View::Reshape.into(),
        "ReverseV2" => View::Reverse.into(),
        "Select" => Elementwise::Select { by_rows: true }.into(),
        "SelectV2" => Elementwise::Select { by_rows: false }.into(),
        "Slice" => Slicing::Slice.into(),
        "Softmax" => Axial::Softmax { axis: -1, is_log: false }.into(),
        "SpaceToBatchND" => Spatial::SpaceToBatch.into(),
        "Tile" => Assembly::Tile.into(),
        "Transpose" => View::Permute.into(),
        _ => return None,
    })
}

fn with_settings(kind: &str) -> Option<fn(Settings<'_>) -> Result<Op>> {
    Some(match kind {
        "Const" => |it| it.tensor("value", None).map(|it| Leaf::Constant(it).into()),
        "Placeholder" | "PlaceholderV2" => {
            |_| bail!(Value, "this placeholder is needed, but not fed")
        }
        "Cast" => |it| {
            let (from, to) = (it.dtype("SrcT", None).ok(), it.dtype("DstT", None)?);
            let truncates =
                it.flag("Truncate")? && from.is_none_or(|from| dropped_bits(from, to).is_some());
            Ok(if truncates {
                Elementwise::Truncate(to).into()
            } else {
                Elementwise::Cast(to).into()
            })
        },
        "Equal" => |it| equality(it, Binary::Equal, Binary::EqualOrFalse),
        "NotEqual" => |it| equality(it, Binary::NotEqual, Binary::NotEqualOrTrue),
        "Assert" => |_| Ok(Control::CheckTrue.into()),
        "CheckNumerics" => {
            |it| Ok(Control::CheckFinite(it.text("message", Some(String::new()))?).into())
        }
        "EnsureShape" => |it| {
            let (dtype, shape) = (it.dtype("T", None).ok(), it.shape("shape", Some(None))?);
            Ok(Control::CheckShape(TensorInfo::new(dtype, shape)).into())
        },
        "LeakyRelu" => {
            |it| Ok(Elementwise::Activation(Activation::LeakyRelu(it.number("alpha", 0.2)?)).into())
        }
        "Sum" => |it| reduce(it, Reduction::Sum),
        "Prod" => |it| reduce(it, Reduction::Prod),
        "Mean" => |it| reduce(it, Reduction::Mean),
        "Min" => |it| reduce(it, Reduction::Min),
        "Max" => |it| reduce(it, Reduction::Max),
        "Any" => |it| reduce(it, Reduction::Any),
        "All" => |it| reduce(it, Reduction::All),
        "ArgMax" | "ArgMin" => |it| {
            Ok(Axial::ArgReduce {
                is_max: it.0.kind() == "ArgMax",
                dtype: it.dtype("output_type", Some(DType::I64))?,
            }
            .into())
        },
        "MatMul" => |it| {
            Ok(Product::MatMul { transposes: [it.flag("transpose_a")?, it.flag("transpose_b")?] }
                .into())
        },
        "BatchMatMul" | "BatchMatMulV2" => batch_matmul,
        "BiasAdd" | "BiasAddV1" => {
            |it| Ok(Elementwise::BiasAdd { axis: it.channel_axis()? }.into())
        }
        "LRN" => |it| {
            let (radius, bias) = (it.size("depth_radius", Some(5))?, it.number("bias", 1.0)?);
            Ok(Normalization::LocalResponse {
                radius,
                bias,
                alpha: it.number("alpha", 1.0)?,
                beta: it.number("beta", 0.5)?,
            }
            .into())
        },
        "MaxPool" => |it| {
            let list = |name| it.ints(name).map(|list| list.iter().map(|&it| it as i64).collect());
            Pooling::max([&list("ksize")?, &list("strides")?], &it.padding()?, it.channels()?)
                .map(Op::from)
        },
        "MaxPool3D" => |it| pool(it, Pool::Max),
        "AvgPool" | "AvgPool3D" => |it| pool(it, Pool::Mean),
        "ResizeBilinear" => |it| resize(it, Filter::Linear),
        "ResizeNearestNeighbor" => |it| resize(it, Filter::Nearest),
        "SpaceToDepth" => |it| {
            Ok(Spatial::SpaceToDepth {
                block: it.size("block_size", None)?,
                channels: it.channels()?,
            }
            .into())
        },
        "DepthToSpace" => |it| {
            Ok(Spatial::DepthToSpace {
                block: it.size("block_size", None)?,
                channels: it.channels()?,
            }
            .into())
        },
        "Squeeze" => |it| it.ints("squeeze_dims").map(|it| View::Squeeze(it).into()),
        "Pack" => |it| Ok(Assembly::Stack { axis: it.axis()? }.into()),
        "MirrorPad" => |it| match &*it.text("mode", None)? {
            "REFLECT" => Ok(Assembly::Pad(PadMode::Reflect).into()),
            "SYMMETRIC" => Ok(Assembly::Pad(PadMode::Symmetric).into()),
            other => bail!(Format, "its mode cannot be {other:?}"),
        },
        "StridedSlice" => |it| {
            let [begin, end, ellipsis, new_axis, shrink] =
                ["begin", "end", "ellipsis", "new_axis", "shrink_axis"]
                    .map(|name| it.int(&format!("{name}_mask"), Some(0)));
            Ok(Slicing::StridedSlice(Masks {
                begin: begin?,
                end: end?,
                ellipsis: ellipsis?,
                new_axis: new_axis?,
                shrink: shrink?,
            })
            .into())
        },
        _ => return None,
    })
}

fn equality(settings: Settings<'_>, strict: Binary, lenient: Binary) -> Result<Op> {
    let is_strict = settings.boolean("incompatible_shape_error", Some(true))?;
    Ok(Elementwise::Binary(if is_strict { strict } else { lenient }).into())
}

pub(super) fn batch_matmul(settings: Settings<'_>) -> Result<Op> {
    Ok(Product::MatMul { transposes: [settings.flag("adj_x")?, settings.flag("adj_y")?] }.into())
}

fn reduce(settings: Settings<'_>, how: Reduction) -> Result<Op> {
    Ok(Axial::Reduce { how, keeps_axes: settings.flag("keep_dims")? }.into())
}

fn pool(settings: Settings<'_>, how: Pool) -> Result<Op> {
    Ok(Pooling::Window { how, kernel: settings.extents("ksize")?, geometry: settings.geometry()? }
        .into())
}

fn resize(settings: Settings<'_>, filter: Filter) -> Result<Op> {
    let grid = match (settings.flag("align_corners")?, settings.flag("half_pixel_centers")?) {
        (false, false) => Grid::Origin,
        (true, false) => Grid::Corners,
        (false, true) => Grid::Centers,
        (true, true) => bail!(Format, "it has both align_corners and half_pixel_centers"),
    };
    Ok(Spatial::Resize { filter, grid }.into())
}
