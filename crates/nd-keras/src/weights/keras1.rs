//! Keras 1's layouts of weights, turned into those of Keras 2.

use nd_core::Result;
use nd_ops::NdArray;

use super::leaves;
use crate::config::Layer;

pub(super) fn upgrade(model: &mut Layer) {
    for layer in leaves(model) {
        match upgraded(layer) {
            Ok(weights) => layer.weights = weights,
            Err(error) => layer.fault = Some(format!("its weights do not fit together: {error}")),
        }
    }
}

fn upgraded(layer: &Layer) -> Result<Vec<NdArray>> {
    let kernel = |array: &NdArray| {
        let (width, filters) = (&layer.settings["kernel_size"], &layer.settings["filters"]);
        let outputs_last = || array.permute(Vec::from_iter((2..array.rank()).chain([1, 0])));
        match *array.shape() {
            _ if !layer.kind.contains("Conv") || array.rank() < 4 => Ok(array.clone()),
            [first, 1, _, last] if layer.axes == 1 && *width == first && *filters == last => {
                array.squeeze(1)
            }
            // Before 1.2, a 1-D kernel was always in Theano's order.
            _ if layer.axes == 1 => outputs_last()?.squeeze(1),
            _ if layer.settings["data_format"] == "th" => outputs_last(),
            _ => Ok(array.clone()),
        }
    };
    let mut weights = layer.weights.iter().map(kernel).collect::<Result<Vec<_>>>()?;
    // Each gate had its own kernel, recurrent kernel and bias, and an LSTM's came as i, c, f, o.
    let gates: &[usize] = match (&*layer.kind, &mut weights[..]) {
        ("LSTM" | "ConvLSTM", all) if all.len() == 12 => &[0, 2, 1, 3],
        ("GRU", all) if all.len() == 9 => &[0, 1, 2],
        ("ConvTranspose", [kernel, ..]) => {
            *kernel = kernel.swap_axes(-1, -2)?;
            return Ok(weights);
        }
        _ => return Ok(weights),
    };
    let joined = |part| NdArray::concat(gates.iter().map(|gate| &weights[3 * gate + part]), -1);
    (0..3).map(joined).collect()
}
