//! A summary as one line.

use std::fmt;

use nd_io::{ArrayInfo, Format, Info};

use super::{ModelFormat, Summary, TensorInfo};

/// A line names no more arrays, inputs or outputs than this.
const MOST_LISTED: usize = 4;

/// Like `MultiLayerNetwork, 6 layers, 5822 parameters, [?, 784] -> [?, 10]`.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        #[cfg(feature = "dl4j")]
        if let Some((config, _)) = &self.network {
            parts.extend([config.class().into(), count(config.nodes.len(), "layer")]);
            parts.extend(config.parameter_count().map(|total| count(total, "parameter")));
        }
        #[cfg(feature = "tensorflow")]
        match self.graph.as_ref().and_then(super::AnyModel::as_tensorflow) {
            Some(graph) => parts.push(count(graph.operations().len(), "operation")),
            None if self.format == Format::Events => {
                parts.push(format!("{} series", self.series.len()));
            }
            None => {}
        }
        #[cfg(feature = "keras")]
        if let Some(model) = self.graph.as_ref().and_then(super::AnyModel::as_keras) {
            parts.extend([model.class().into(), count(model.layers().len(), "layer")]);
            parts.extend(
                Some(model.parameter_count()).filter(|&it| it > 0).map(|it| count(it, "parameter")),
            );
        }
        match (&self.info, self.model_format) {
            (_, Some(ModelFormat::Keras)) if self.graph.is_some() => {}
            (_, Some(ModelFormat::Dl4j)) | (None, Some(_)) => {}
            (Some(info), Some(_)) => parts.push(count(info.arrays.len(), "array")),
            (Some(info), None) => parts.extend(of_arrays(info)),
            (None, None) => parts.push("too large to parse for a summary".into()),
        }
        if !self.outputs.is_empty() {
            let [inputs, outputs] = [&self.inputs, &self.outputs]
                .map(|ends| listed(ends.iter().map(|(_, info)| shape(info)), " "));
            parts.push(format!(
                "{} -> {outputs}",
                if inputs.is_empty() { "no input" } else { &inputs }
            ));
        }
        #[cfg(feature = "dl4j")]
        if let Some((_, shapes)) =
            self.network.as_ref().filter(|it| it.1.usual_inputs != it.1.inputs)
        {
            parts.push(format!(
                "usual input {}",
                listed(shapes.usual_inputs.iter().map(shape), " ")
            ));
        }
        parts.extend(self.normalizer.map(|kind| format!("normalizer {kind}")));
        parts.extend(self.fault.clone());
        f.write_str(&parts.join(", "))
    }
}

fn of_arrays(info: &Info) -> Vec<String> {
    let typed = |array: &ArrayInfo| format!("{} {:?}", array.dtype, array.shape);
    let named = || listed(info.arrays.iter().map(|it| format!("{} {}", it.name, typed(it))), ", ");
    let mut parts = match (info.format, &info.arrays[..]) {
        (Format::DataSet | Format::MultiDataSet, [first, ..]) => {
            vec![count(first.shape.first().copied().unwrap_or(1), "example"), named()]
        }
        (Format::Normalizer, arrays) => {
            let kind = info.notices.first().map(|it| it.replace("the normalizer is ", ""));
            kind.into_iter().chain(arrays.first().map(|_| named())).collect()
        }
        (_, [only]) if only.name == "0" => vec![typed(only)],
        (_, arrays) if (1..=MOST_LISTED).contains(&arrays.len()) => vec![named()],
        (_, []) => vec!["no arrays".into()],
        (_, arrays) => {
            let len =
                |it: &ArrayInfo| it.shape.iter().fold(1, |len, &size| size.saturating_mul(len));
            let elements = arrays.iter().map(len).fold(0, usize::saturating_add);
            vec![count(arrays.len(), "array"), count(elements, "element")]
        }
    };
    match info.others.len() {
        0 => {}
        1 => parts.push("1 other entry".into()),
        others => parts.push(format!("{others} other entries")),
    }
    parts
}

fn shape(info: &TensorInfo) -> String {
    let text = info.to_string();
    text.split_once(' ').map_or(&*text, |(_dtype, shape)| shape).into()
}

fn listed(items: impl ExactSizeIterator<Item = String>, separator: &str) -> String {
    let more = items.len().saturating_sub(MOST_LISTED);
    let first = items.take(MOST_LISTED).collect::<Vec<_>>().join(separator);
    if more == 0 { first } else { format!("{first} and {more} more") }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
