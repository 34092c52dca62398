//! Convolutions. Keras stores a kernel as `[kernel.., inputs, outputs]`.

use nd_core::{Result, bail};
use nd_ir::ops::{Binary, Convolution, Geometry};
use nd_ir::{Dim, Value};
use nd_ops::cnn::{Channels, Padding};

use crate::lower::tensor::dims;
use crate::lower::{Call, activation};

/// The window of a layer.
pub(super) struct Window {
    pub kernel: Vec<usize>,
    pub geometry: Geometry,
}

impl Window {
    pub fn of(b: &Call, x: Value) -> Result<Self> {
        let (stride, dilation) = (b.window("strides")?, b.window("dilation_rate")?);
        let geometry =
            Geometry { stride, dilation, padding: Padding::Valid, channels: b.spatial(x)?.0 };
        let padding = b.get::<String>("padding")?;
        Self { kernel: b.window("kernel_size")?, geometry }
            .padded(b, padding.as_deref().unwrap_or("valid"))
    }

    pub fn padded(mut self, b: &Call, padding: &str) -> Result<Self> {
        let each = |widths: fn(isize) -> (isize, isize)| {
            Padding::Explicit(self.reaches().map(widths).collect())
        };
        self.geometry.padding = match padding {
            "valid" => Padding::Valid,
            // Theano centres the first window on the first cell, whatever the stride.
            "same" if b.release.is_theano => each(|reach| (reach / 2, (reach - 1) / 2)),
            "same" => Padding::Same,
            "causal" => each(|reach| (reach - 1, 0)),
            "full" => each(|reach| (reach - 1, reach - 1)),
            other => bail!(Unsupported, "its padding {other:?} is not supported"),
        };
        Ok(self)
    }

    /// From the first cell of a window to the last, along each axis.
    fn reaches(&self) -> impl Iterator<Item = isize> {
        let axes = self.kernel.iter().zip(&self.geometry.dilation);
        axes.map(|(kernel, dilation)| ((kernel - 1) * dilation + 1) as isize)
    }

    pub fn channels_of(&self, b: &Call, x: Value) -> Dim {
        b.shape(x).swap_remove(self.geometry.channel_axis())
    }

    /// The next weights, stored with these `last` two sizes, as `[last[1], last[0], kernel..]`.
    pub fn weights(&self, b: &Call, last: [Dim; 2]) -> Result<Value> {
        let (stored, axes) =
            (b.weight(&[dims(&self.kernel), last.into()].concat())?, self.kernel.len());
        let weights =
            b.permute(stored, &Vec::from_iter([axes + 1, axes].into_iter().chain(0..axes)))?;
        // Theano convolves where the others correlate.
        let mut flipped = (2..axes as isize + 2).filter(|_| b.release.is_theano);
        flipped.try_fold(weights, |weights, axis| b.flip(weights, axis))
    }

    pub fn apply(&self, b: &Call, x: Value, weights: Value) -> Result<Value> {
        b.add(Convolution::Forward(self.geometry.clone()), &[x, weights])
    }

    pub fn with_bias(&self, b: &Call, sums: Value) -> Result<Value> {
        let bias = b.weight_if("use_bias", &[self.channels_of(b, sums)])?;
        b.add_bias(sums, bias, self.geometry.channel_axis() as isize)
    }
}

pub(in crate::lower) fn plain(b: &Call, x: Value) -> Result<Value> {
    let (window, filters) = (Window::of(b, x)?, b.count("filters")?);
    let (groups, inputs) = (b.get("groups")?.unwrap_or(1usize), window.channels_of(b, x));
    if !filters.is_multiple_of(groups)
        || inputs.fixed().is_some_and(|it| !it.is_multiple_of(groups))
    {
        bail!(Shape, "{inputs:?} channels and {filters} filters do not make {groups} groups");
    }
    let weights = window.weights(b, [inputs.div_floor(groups), filters.into()])?;
    activation::own(b, window.with_bias(b, window.apply(b, x, weights)?)?)
}

/// `DepthwiseConv`, and `SeparableConv`, which mixes the channels after it.
pub(in crate::lower) fn depthwise(b: &Call, x: Value) -> Result<Value> {
    let (window, multiplier) = (Window::of(b, x)?, b.count("depth_multiplier")?);
    // Keras 2 writes `groups` here too, and ignores it.
    b.json("groups");
    let (inputs, kernel, axes) =
        (window.channels_of(b, x), dims(&window.kernel), window.kernel.len());
    let stored = b.weight(&[&kernel[..], &[inputs.clone(), multiplier.into()]].concat())?;
    let outputs = inputs * multiplier;
    let weights = b.permute(stored, &Vec::from_iter((axes..axes + 2).chain(0..axes)))?;
    let weights = b.reshape(weights, &[&[outputs.clone(), 1.into()], &kernel[..]].concat())?;
    let mut sums = window.apply(b, x, weights)?;
    if b.layer.kind == "SeparableConv" {
        let geometry = Geometry::plain(axes, window.geometry.channels);
        let point = Window { kernel: vec![1; axes], geometry };
        sums = point.apply(b, sums, point.weights(b, [outputs, b.count("filters")?.into()])?)?;
    }
    activation::own(b, window.with_bias(b, sums)?)
}

pub(in crate::lower) fn transposed(b: &Call, x: Value) -> Result<Value> {
    let (mut window, filters) = (Window::of(b, x)?, b.count("filters")?);
    if b.get("groups")?.unwrap_or(1) != 1 {
        bail!(Unsupported, "groups are not supported in a transposed convolution");
    }
    let weights = window.weights(b, [filters.into(), window.channels_of(b, x)])?;
    let further = match b.get::<u16>("output_padding") {
        Ok(all) => all.map(|all| vec![all; b.layer.axes]),
        Err(_) => b.get::<Vec<u16>>("output_padding")?,
    };
    // Keras 1 states the size of the result.
    let (stated, space) = (b.get::<Vec<Option<u32>>>("output_shape")?, b.spatial(x)?.1);
    let is_same = b.layer.settings["padding"] == "same";

    let crop = |(axis, reach): (usize, isize)| {
        let stride = window.geometry.stride[axis] as isize;
        let size = |all: &Vec<Option<u32>>| {
            let (stated, own) = (
                *all.iter().rev().nth(b.rank(x) - 1 - space[axis])?,
                b.shape(x)[space[axis]].fixed()?,
            );
            (stated? as isize).checked_sub((own as isize - 1).checked_mul(stride)?)
        };
        // The size of the result, if the input had one cell.
        let least =
            match (stated.as_ref().and_then(size), further.as_ref().and_then(|it| it.get(axis))) {
                (Some(least), _) => least,
                (_, Some(&further)) => further as isize + if is_same { reach % 2 } else { reach },
                _ => {
                    if is_same {
                        stride
                    } else {
                        reach.max(stride)
                    }
                }
            };
        let before = match is_same {
            true if b.release.is_theano => reach / 2,
            true => reach.saturating_sub(least).max(0) / 2,
            false => 0,
        };
        (before, (reach - before).saturating_sub(least))
    };
    if !is_same && window.geometry.padding != Padding::Valid {
        bail!(Unsupported, "only the paddings \"same\" and \"valid\" are supported here");
    }
    let crops = Vec::from_iter(window.reaches().enumerate().map(crop));
    let is_plain = crops.iter().all(|&crop| crop == (0, 0));
    window.geometry.padding = if is_plain { Padding::Valid } else { Padding::Explicit(crops) };
    let sums = b.add(Convolution::Transposed(window.geometry.clone()), &[x, weights])?;
    activation::own(b, window.with_bias(b, sums)?)
}

/// `LocallyConnected`, whose weights are `[places, cells of a window, filters]`.
pub(in crate::lower) fn local(b: &Call, x: Value) -> Result<Value> {
    let (Window { kernel, geometry }, filters) =
        (Window::of(b, x)?, Dim::from(b.count("filters")?));
    if b.get("implementation")?.unwrap_or(1) != 1 || geometry.padding != Padding::Valid {
        bail!(Unsupported, "only its implementation 1 is supported");
    }
    let (axes, is_first) = (kernel.len(), geometry.channels == Channels::First);
    let mut patches = b.add(Convolution::Patches { kernel, geometry }, &[x])?;
    if !is_first {
        patches = b.move_axis(patches, axes as isize + 1, -1)?;
    }
    let shape = b.shape(patches);
    let (outer, cells) = (&shape[..=axes], shape[axes + 1..].iter().product::<Dim>());
    let places: Dim = outer[1..].iter().product();
    let weights = b.weight(&[places.clone(), cells.clone(), filters.clone()])?;
    let by_place = b.move_axis(b.reshape(patches, &[outer[0].clone(), places, cells])?, 0, 1)?;
    let shape = [outer, &[filters]].concat();
    let mut sums = b.reshape(b.move_axis(b.matmul(by_place, weights)?, 0, 1)?, &shape)?;
    if is_first {
        sums = b.move_axis(sums, -1, 1)?;
    }
    // Where the channels come first, Keras reshapes the bias instead of permuting it.
    if let Some(bias) = b.weight_if("use_bias", &shape[1..])? {
        sums = b.binary(Binary::Add, sums, b.reshape(bias, &b.shape(sums)[1..])?)?;
    }
    activation::own(b, sums)
}
