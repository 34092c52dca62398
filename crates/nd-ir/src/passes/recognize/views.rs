//! Ops that only arrange the input of a layer, which the layer can read as it is.

use nd_ops::PadMode;
use nd_ops::cnn::{Padding, Pool};
use nd_ops::nn::Activation;

use super::{Layer, Scope};
use crate::Value;
use crate::ops::{
    Assembly, Convolution, Elementwise, Geometry, Op, Pooling, Product, View, integers,
};

/// Zeros around the input of a convolution, or of a max pooling of what is not negative.
pub(super) fn find_padded(scope: Scope<'_>, root: Value) -> Option<Layer> {
    let node = scope.node(root)?;
    let (x, op) = match &node.op {
        Op::Convolution(Convolution::Forward(geometry)) => {
            let (x, geometry, _) = unpadded(scope, node.inputs[0], geometry)?;
            (x, Convolution::Forward(geometry).into())
        }
        Op::Pooling(Pooling::Window { how: Pool::Max, kernel, geometry }) => {
            let (x, geometry, widest) = unpadded(scope, node.inputs[0], geometry)?;
            let is_rectified = matches!(
                scope.node(x)?.op,
                Op::Elementwise(Elementwise::Activation(Activation::Relu | Activation::Relu6))
            );
            // Pooling skips its padding, so each window must hold a cell of the image.
            let has_cells = kernel.iter().all(|&size| widest < size)
                && geometry.dilation.iter().all(|&step| step == 1);
            (is_rectified && has_cells).then_some(())?;
            (x, Pooling::Window { how: Pool::Max, kernel: kernel.clone(), geometry }.into())
        }
        _ => return None,
    };
    Some((op, [&[x], &node.inputs[1..]].concat()))
}

/// What `padded` is made of, the geometry that reads that, and its widest padding.
fn unpadded(
    scope: Scope<'_>,
    padded: Value,
    geometry: &Geometry,
) -> Option<(Value, Geometry, usize)> {
    let node = scope.inner(padded).filter(|_| geometry.padding == Padding::Valid)?;
    let (Op::Assembly(Assembly::Pad(PadMode::Constant(fill))), &[x, widths]) =
        (&node.op, &node.inputs[..])
    else {
        return None;
    };
    let widths = scope.graph.constant_of(widths).filter(|it| it.shape() == [geometry.rank(), 2])?;
    let widths = integers(&widths.flatten().ok()?).ok()?;
    let pairs = Vec::from_iter(widths.chunks(2).map(|pair| (pair[0], pair[1])));
    let sizes = geometry.space(scope.graph.fact(x).shape.as_ref()?)?;
    let is_plain = *fill == 0.into()
        && [0, geometry.channel_axis()].iter().all(|&axis| pairs[axis] == (0, 0))
        && widths.iter().all(|width| (0..=MOST_PADDING).contains(width))
        && sizes.iter().all(|size| size.fixed() > Some(0));
    let padding = Padding::Explicit(geometry.space(&pairs)?.into());
    let widest = widths.into_iter().max()? as usize;
    is_plain.then(|| (x, Geometry { padding, ..geometry.clone() }, widest))
}

/// Wider padding is left to its own op, whose memory the budget counts.
const MOST_PADDING: isize = 64;

/// A product of an array that was made a matrix for it, and gets its leading axes back.
pub(super) fn find_flattened(scope: Scope<'_>, root: Value) -> Option<Layer> {
    let source =
        |node: &crate::Node| matches!(node.op, Op::View(View::Reshape)).then(|| node.inputs[0]);
    let product = scope.inner(source(scope.node(root)?)?)?;
    let (Op::Product(Product::MatMul { transposes: [false, _] }), &[matrix, weights]) =
        (&product.op, &product.inputs[..])
    else {
        return None;
    };
    let x = source(scope.node(matrix)?)?;
    let split = |value| scope.graph.fact(value).shape.as_ref()?.split_last();
    let ((inputs, before), (outputs, after)) = (split(x)?, split(root)?);
    let is_same = before == after
        && !before.is_empty()
        && scope.rank(weights) == Some(2)
        && inputs.fixed() > Some(0)
        && (inputs, outputs) == (split(matrix)?.0, split(product.results.start)?.0);
    is_same.then(|| (product.op.clone(), vec![x, weights]))
}
