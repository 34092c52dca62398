//! The one error that lists all that has no ONNX form.

use nd_core::{Error, ErrorKind, Result};

/// A graph may repeat a layer hundreds of times.
const MOST_NAMED: usize = 8;

#[derive(Default)]
pub(crate) struct Refusals {
    /// Each reason, with the layers that have it.
    reasons: Vec<(String, Vec<String>)>,
    is_of_shapes: bool,
}

impl Refusals {
    pub fn add(&mut self, layer: &str, error: Error) {
        self.is_of_shapes |= error.kind() == ErrorKind::Shape;
        let (reason, layer) = (error.to_string(), layer.to_owned());
        match self.reasons.iter_mut().find(|it| it.0 == reason) {
            Some((_, layers)) if layers.last() == Some(&layer) => {}
            Some((_, layers)) => layers.push(layer),
            None => self.reasons.push((reason, vec![layer])),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.reasons.is_empty()
    }

    pub fn check(&self) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let part = |(reason, layers): &(String, Vec<String>)| {
            let (named, others) = layers.split_at(layers.len().min(MOST_NAMED));
            let more = (!others.is_empty()).then(|| format!(" and {} more", others.len()));
            format!("{}{} ({reason})", named.join(", "), more.unwrap_or_default())
        };
        let parts = Vec::from_iter(self.reasons.iter().map(part)).join("; ");
        let kind = if self.is_of_shapes { ErrorKind::Shape } else { ErrorKind::Unsupported };
        Err(Error::new(kind, format!("ONNX has no form for {parts}")))
    }
}
