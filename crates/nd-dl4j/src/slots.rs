//! Which parameters each layer stores, and in which order.

use nd_core::{MAX_RANK, Order, Result, error};

use crate::config::{Field, Kind, Layer, Settings};
use crate::custom::Customs;
use crate::release::Era;

/// One parameter's share of the flat vector of a model's coefficients.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slot {
    /// Its name within the layer, such as `W`.
    pub name: String,
    /// Its shape.
    pub shape: Vec<usize>,
    /// The order of its elements. DL4J stores the weights of a dense layer by columns.
    pub order: Order,
}

impl Slot {
    /// A parameter that is stored in this shape and order.
    pub fn new(name: impl Into<String>, shape: impl Into<Vec<usize>>, order: Order) -> Self {
        Self { name: name.into(), shape: shape.into(), order }
    }

    /// An empty parameter is refused, so that every size of a layer is backed by the file's bytes.
    pub(crate) fn len(&self) -> Result<usize> {
        let len = self.shape.iter().try_fold(1usize, |len, &size| len.checked_mul(size));
        let len = len.filter(|&len| len > 0 && self.shape.len() <= MAX_RANK);
        len.ok_or_else(|| error!(Format, "{} cannot have the shape {:?}", self.name, self.shape))
    }
}

pub(crate) fn count(slots: &[Slot]) -> Result<usize> {
    slots.iter().try_fold(0usize, |count, slot| Ok(count.saturating_add(slot.len()?)))
}

impl Layer {
    /// How many numbers it stores. `None` if that is not known: for a user's class, or sizes that
    /// are impossible.
    #[doc(alias = "numParams")]
    pub fn parameter_count(&self) -> Option<usize> {
        count(&slots(self, Era::ANY, &Customs::default()).ok()??).ok()
    }
}

fn rows(name: &str, shape: &[&[usize]]) -> Slot {
    Slot::new(name, shape.concat(), Order::C)
}

fn vector(name: &str, len: usize) -> Slot {
    Slot::new(name, [len], Order::C)
}

fn columns(name: &str, shape: [usize; 2]) -> Slot {
    Slot::new(name, shape, Order::F)
}

/// The parameters in the order of storage, or `None` if the class is unknown.
pub(crate) fn slots(layer: &Layer, era: Era, customs: &Customs) -> Result<Option<Vec<Slot>>> {
    let Layer { input_size: inputs, output_size: outputs, .. } = *layer;
    let bias = |len| layer.has_bias.then(|| vector("b", len));
    let dense = |last: Option<Slot>| [Some(columns("W", [inputs, outputs])), bias(outputs), last];
    let convolution = |weights| [bias(outputs), Some(weights), None];
    let lstm = |suffix: &str, peepholes| {
        [
            columns(&format!("W{suffix}"), [inputs, 4 * outputs]),
            columns(&format!("RW{suffix}"), [outputs, 4 * outputs + peepholes]),
            vector(&format!("b{suffix}"), 4 * outputs),
        ]
    };
    let present = |slots: &[Option<Slot>]| slots.iter().flatten().cloned().collect();
    Ok(Some(match &layer.kind {
        Kind::Dense { has_layer_norm } => {
            present(&dense(has_layer_norm.then(|| vector("g", outputs))))
        }
        Kind::RnnOutput | Kind::Embedding | Kind::EmbeddingSequence => present(&dense(None)),
        Kind::CenterLossOutput => present(&dense(Some(rows("cL", &[&[outputs, inputs]])))),
        Kind::AutoEncoder if is_before_rc39(layer) => present(&dense(None)),
        Kind::AutoEncoder => present(&dense(Some(vector("vb", inputs)))),
        Kind::VariationalAutoencoder { encoder, decoder, reconstruction_size, .. } => {
            let hidden = |letter: char, sizes: &[usize], first: usize| {
                let sources = [first].into_iter().chain(sizes.iter().copied());
                let layers = sources.zip(sizes).enumerate();
                layers.map(|(i, (from, &to))| (format!("{letter}{i}"), [from, to])).collect()
            };
            let encoded = *encoder.last().unwrap_or(&inputs);
            let decoded = *decoder.last().unwrap_or(&outputs);
            let layers: [Vec<_>; 4] = [
                hidden('e', encoder, inputs),
                ["pZXMean", "pZXLogStd2"].map(|name| (name.into(), [encoded, outputs])).into(),
                hidden('d', decoder, outputs),
                vec![("pXZ".into(), [decoded, *reconstruction_size])],
            ];
            let pair = |(name, shape): (String, [usize; 2])| {
                [columns(&format!("{name}W"), shape), vector(&format!("{name}b"), shape[1])]
            };
            layers.into_iter().flatten().flat_map(pair).collect()
        }
        Kind::OneClassOutput { hidden } => {
            vec![vector("w", *hidden), columns("v", [inputs, *hidden]), vector("r", 1)]
        }
        Kind::ElementWiseMultiplication => vec![vector("W", inputs), vector("b", inputs)],
        Kind::PRelu { shape } => vec![Slot::new("W", shape.clone(), Order::F)],
        Kind::BatchNorm { locked, has_log_std, .. } => {
            let learned = ["gamma", "beta"].into_iter().filter(|_| locked.is_none());
            let statistics = ["mean", if *has_log_std { "log10stdev" } else { "var" }];
            let statistics = statistics.into_iter().filter(|_| has_statistics(layer));
            learned.chain(statistics).map(|name| vector(name, outputs)).collect()
        }

        Kind::Convolution { window } if window.kernel.len() == 1 && era.is_since_m1()? => {
            present(&convolution(rows("W", &[&window.kernel, &[inputs, outputs]])))
        }
        Kind::Convolution { window } => {
            let order = if is_before_rc39(layer) { Order::F } else { Order::C };
            present(&convolution(Slot {
                order,
                ..rows("W", &[&[outputs, inputs], &window.kernel])
            }))
        }
        Kind::Deconvolution { window } => present(&convolution(match window.kernel.len() {
            3 => rows("W", &[&window.kernel, &[outputs, inputs]]),
            _ => rows("W", &[&[inputs, outputs], &window.kernel]),
        })),
        Kind::DepthwiseConvolution { window, multiplier } => {
            let weights = match era.is_since_beta3()? {
                true => rows("W", &[&window.kernel, &[inputs, *multiplier]]),
                false => rows("W", &[&[*multiplier, inputs], &window.kernel]),
            };
            present(&[bias(inputs * multiplier), Some(weights)])
        }
        Kind::SeparableConvolution { window, multiplier } => present(&[
            bias(outputs),
            Some(rows("W", &[&[*multiplier, inputs], &window.kernel])),
            Some(rows("pW", &[&[outputs, inputs * multiplier, 1, 1]])),
        ]),

        Kind::Lstm { has_peepholes, .. } => lstm("", if *has_peepholes { 3 } else { 0 }).into(),
        Kind::GravesBidirectionalLstm { .. } => [lstm("F", 3), lstm("B", 3)].concat(),
        Kind::SimpleRnn { has_layer_norm } => present(&[
            Some(columns("W", [inputs, outputs])),
            Some(columns("RW", [outputs, outputs])),
            Some(vector("b", outputs)),
            has_layer_norm.then(|| vector("g", 2 * outputs)),
        ]),
        Kind::Bidirectional { forward, backward, .. } => {
            let mut both = Vec::new();
            for (prefix, layer) in [('f', forward), ('b', backward)] {
                let Some(own) = slots(layer, era, customs)? else { return Ok(None) };
                let renamed = |slot: Slot| Slot { name: format!("{prefix}{}", slot.name), ..slot };
                both.extend(own.into_iter().map(renamed));
            }
            both
        }
        Kind::Unknown => match customs.find(&layer.class) {
            Some(custom) => custom.slots(layer)?,
            None => return listed(&layer.settings),
        },
        _ if let Some(inner) = layer.inner() => return slots(inner, era, customs),
        _ => listed(&layer.settings)?.unwrap_or_default(),
    }))
}

/// Up to 0.4-rc3.8, every parameter was saved by columns, and a visible bias not at all. The next
/// release renamed this field.
fn is_before_rc39(layer: &Layer) -> bool {
    layer.settings.has("learningRateAfter")
}

/// 0.5.0 did not save the mean and variance of batch normalization. Only it has this field.
pub(crate) fn has_statistics(batch_norm: &Layer) -> bool {
    !batch_norm.settings.has("useBatchMean")
}

/// A layer that is built on SameDiff lists its parameters in the JSON.
pub(crate) fn listed(settings: &Settings) -> Result<Option<Vec<Slot>>> {
    let Some(key) = ["layerParams", "vertexParams"].into_iter().find(|key| settings.has(key))
    else {
        return Ok(None);
    };
    let mut slots = Vec::new();
    if let Some(lists) = settings.object(key)? {
        for list in
            [lists.object("weightParams")?, lists.object("biasParams")?].into_iter().flatten()
        {
            for (name, shape) in list.entries() {
                slots.push(Slot::new(name, Vec::parse(shape)?, Order::C));
            }
        }
    }
    Ok(Some(slots))
}
