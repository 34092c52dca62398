//! Weights in the forms that steps read, made once for each device.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use nd_core::{DType, Order, Result};
use nd_ops::rnn::{self, Gate};
use nd_ops::{Device, NdArray, Precision};

use super::packed::PackedLayer;
use crate::ops::Lstm;
use crate::passes::fuse::{ChannelOp, FoldedWeights};
use crate::{Graph, Value};

/// The packed weights of one model on one device. All schedules of the model share them.
pub struct WeightCache {
    pub(super) device: Device,
    precision: Precision,
    /// Of the dense layers and the convolutions.
    layer_precision: Precision,
    /// The values before this one are the same in every graph that the cache serves.
    shared: usize,
    arrays: Memo<(Value, Device, bool), NdArray>,
    layers: Memo<FoldedWeights, Option<Arc<PackedLayer>>>,
    lstms: Memo<(Vec<Value>, [Gate; 4]), rnn::Lstm>,
}

struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl WeightCache {
    /// For `graph`, and the graphs that go on from it.
    pub fn new(graph: &Graph, device: Device, precision: Precision) -> Self {
        let (arrays, layers, lstms) = (Memo::new(), Memo::new(), Memo::new());
        let shared = graph.value_count();
        Self { device, precision, layer_precision: precision, shared, arrays, layers, lstms }
    }

    /// For a graph of `f32` whose weights were saved as `dtype`. A GPU multiplies halves faster as they
    /// are, and does so unless another precision was asked for.
    #[must_use]
    pub fn for_weights_of(self, dtype: DType) -> Self {
        let layer_precision = match (self.precision, dtype) {
            _ if self.device == Device::CPU => self.precision,
            (Precision::F32, DType::F16) => Precision::F16,
            (Precision::F32, DType::BF16) => Precision::Bf16,
            (asked, _) => asked,
        };
        Self { layer_precision, ..self }
    }

    /// Where the schedules run.
    pub fn device(&self) -> Device {
        self.device
    }

    /// The one that was asked for.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// A weight as it is, on `device`. The rows of a table that is looked up are made contiguous.
    pub(super) fn array(
        &self,
        graph: &Graph,
        value: Value,
        device: Device,
        is_table: bool,
    ) -> Result<NdArray> {
        self.arrays.get((value, device, is_table), value < self.shared, || {
            let mut array = computed(graph, value)?;
            if is_table && array.is_contiguous(Order::F) {
                array = array.to_contiguous(Order::C)?;
            }
            super::run::place(&mut array, device).map(|()| array)
        })
    }

    /// `None` if the folded weights would be out of range, since the layer's results need not.
    pub(super) fn layer(
        &self,
        graph: &Graph,
        layer: &FoldedWeights,
    ) -> Result<Option<Arc<PackedLayer>>> {
        let mut values = layer.folds.iter().flat_map(ChannelOp::operands).chain([&layer.weights]);
        self.layers.get(layer.clone(), values.all(|&value| value < self.shared), || {
            let array = |value| computed(graph, value);
            Ok(PackedLayer::new(layer, array, self.device, self.layer_precision)?.map(Arc::new))
        })
    }

    pub(super) fn lstm(&self, graph: &Graph, lstm: &Lstm, weights: &[Value]) -> Result<rnn::Lstm> {
        let is_shared = weights.iter().all(|&value| value < self.shared);
        let packed = self.lstms.get((weights.into(), lstm.order), is_shared, || {
            let arrays = weights.iter().map(|&value| computed(graph, value)?.to(self.device));
            let arrays = arrays.collect::<Result<Vec<_>>>()?;
            let packed = rnn::Lstm::with_precision(
                [&arrays[0], &arrays[1]],
                Some(&arrays[2]),
                lstm.order,
                self.precision,
            )?;
            match &arrays[3..] {
                [input, forget, output] => packed.peepholes(input, forget, output),
                _ => Ok(packed),
            }
        })?;
        let Lstm { gate_activation: gates, cell_activation: cell, .. } = lstm.clone();
        Ok(packed.activations(gates, cell.clone(), cell))
    }
}

/// A weight's array, on the host. The ops that lead to it are few, and mostly make views.
fn computed(graph: &Graph, value: Value) -> Result<NdArray> {
    let node = graph.node(value);
    let inputs = node.inputs.iter().map(|&input| computed(graph, input));
    node.op.eval(&inputs.collect::<Result<Vec<_>>>()?)
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    /// The lock is not held during `make`, which may run on the thread pool that the caller is in.
    fn get(&self, key: K, is_kept: bool, make: impl FnOnce() -> Result<V>) -> Result<V> {
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = entries().get(&key) {
            return Ok(known.clone());
        }
        let made = make()?;
        Ok(if is_kept { entries().entry(key).or_insert(made).clone() } else { made })
    }
}
