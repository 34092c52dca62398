//! Reading the attributes that an op needs.

use nd_core::{DType, Result, bail, error};
use nd_ir::ops::Geometry;
use nd_ops::cnn::{Channels, Padding};

use crate::tensorflow::{Attribute, Operation};

/// Each getter takes what an absent attribute stands for, or `None` if it must be there.
#[derive(Clone, Copy)]
pub(super) struct Settings<'a>(pub &'a Operation);

macro_rules! getters {
    ($($getter:ident $variant:ident $type:ty),+) => {$(
        pub(super) fn $getter(self, name: &str, default: Option<$type>) -> Result<$type> {
            match self.0.attribute(name)? {
                Some(Attribute::$variant(value)) => Ok(value),
                Some(Attribute::Other) => bail!(Unsupported, "its {name} is of a type that is not supported"),
                Some(other) => bail!(Format, "its {name} cannot be {other}"),
                None => default.ok_or_else(|| error!(Format, "it has no attribute {name:?}")),
            }
        }
    )+};
}

impl Settings<'_> {
    getters!(int Int i64, float Float f32, text Text String, dtype DType DType, boolean Bool bool);
    getters!(tensor Tensor nd_ops::NdArray, list List Vec<Attribute>);
    getters!(shape Shape Option<Vec<Option<usize>>>);

    pub(super) fn flag(self, name: &str) -> Result<bool> {
        self.boolean(name, Some(false))
    }

    pub(super) fn number(self, name: &str, default: f32) -> Result<f64> {
        self.float(name, Some(default)).map(f64::from)
    }

    pub(super) fn size(self, name: &str, default: Option<i64>) -> Result<usize> {
        let value = self.int(name, default)?;
        value.try_into().map_err(|_| error!(Format, "its {name} cannot be {value}"))
    }

    pub(super) fn axis(self) -> Result<isize> {
        Ok(self.int("axis", Some(0))? as isize)
    }

    /// An absent list is empty.
    pub(super) fn ints(self, name: &str) -> Result<Vec<isize>> {
        let item = |item| match item {
            Attribute::Int(value) => Ok(value as isize),
            other => bail!(Format, "its {name} cannot hold {other}"),
        };
        self.list(name, Some(Vec::new()))?.into_iter().map(item).collect()
    }

    pub(super) fn channels(self) -> Result<Channels> {
        match &*self.text("data_format", Some("NHWC".into()))? {
            "NHWC" | "NDHWC" => Ok(Channels::Last),
            "NCHW" | "NCDHW" => Ok(Channels::First),
            other => bail!(Unsupported, "the data format {other:?} is not supported"),
        }
    }

    pub(super) fn channel_axis(self) -> Result<isize> {
        Ok(if self.channels()? == Channels::First { 1 } else { -1 })
    }

    /// The spatial items of a list that also has `neutral` ones for the batch and the channels.
    fn spatial<T: Copy + PartialEq>(
        self,
        name: &str,
        mut list: Vec<T>,
        neutral: T,
    ) -> Result<Vec<T>> {
        let is_3d = self.0.kind().contains("3D");
        if list.len() != 4 + usize::from(is_3d) {
            bail!(Format, "its {name} cannot have {} items", list.len());
        }
        let channels = if self.channels()? == Channels::First { 1 } else { list.len() - 1 };
        if [list.remove(channels), list.remove(0)] != [neutral; 2] {
            bail!(Unsupported, "its {name} is supported only along the spatial axes");
        }
        Ok(list)
    }

    pub(super) fn extents(self, name: &str) -> Result<Vec<usize>> {
        let extent = |value: isize| match value {
            1..=0xff_ffff => Ok(value as usize),
            _ => bail!(Format, "its {name} cannot hold {value}"),
        };
        self.spatial(name, self.ints(name)?, 1)?.into_iter().map(extent).collect()
    }

    pub(super) fn geometry(self) -> Result<Geometry> {
        self.geometry_with("dilations")
    }

    /// For an op that has another name for its `dilations`.
    pub(super) fn geometry_with(self, dilations: &str) -> Result<Geometry> {
        let stride = self.extents("strides")?;
        let is_dilated = !self.ints(dilations)?.is_empty();
        let dilation = if is_dilated { self.extents(dilations)? } else { vec![1; stride.len()] };
        Ok(Geometry { stride, dilation, padding: self.padding()?, channels: self.channels()? })
    }

    pub(super) fn padding(self) -> Result<Padding> {
        Ok(match &*self.text("padding", None)? {
            "VALID" => Padding::Valid,
            "SAME" => Padding::Same,
            "EXPLICIT" => {
                let widths = self.ints("explicit_paddings")?;
                let pairs = widths.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect();
                Padding::Explicit(self.spatial("explicit_paddings", pairs, (0, 0))?)
            }
            other => bail!(Format, "its padding cannot be {other:?}"),
        })
    }
}
