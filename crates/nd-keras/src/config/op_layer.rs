//! The `TensorFlowOpLayer` of TensorFlow 2.0 to 2.3, turned into the call of a function.

use serde_json::{Value as Json, json};

use super::json::take;
use super::{Layer, Node};

pub(super) fn upgrade(layer: &mut Layer, nodes: &mut [Node]) {
    let (node_def, constants) =
        (take(&mut layer.settings, "node_def"), take(&mut layer.settings, "constants"));
    layer.settings["function"] = node_def["op"].clone();
    // An attribute is an object with one field, which tells its type. Those in capitals are dtypes
    // and counts that follow from the inputs. The string is `NHWC`, the default, in base64.
    for (key, attribute) in node_def["attr"].as_object().into_iter().flatten() {
        if !key.starts_with(char::is_uppercase) && attribute["s"] != "TkhXQw==" {
            let value = ["b", "f"].iter().find_map(|kind| attribute.get(kind));
            layer.settings[key] = value.unwrap_or(attribute).clone();
        }
    }
    // Such a layer is called once, with the inputs of its node that are not constants.
    let [Node { arguments, .. }] = nodes else { return };
    let Some(Json::Array(tensors)) = arguments.pop() else { return };
    let (count, mut tensors) =
        (node_def["input"].as_array().map_or(0, Vec::len), tensors.into_iter());
    let input = |place: usize| constants.get(place.to_string()).cloned().or_else(|| tensors.next());
    *arguments = (0..count).map_while(input).collect();
    if node_def["op"] == "ConcatV2"
        && let Some(axis) = arguments.pop()
    {
        *arguments = vec![json!(arguments), axis];
    }
}
