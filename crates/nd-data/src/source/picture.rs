//! A picture as one example.

use nd_core::Result;
use nd_ops::NdArray;

use super::DataSource;

/// With an axis for the batch.
#[cfg(feature = "pictures")]
pub(super) fn decode(bytes: &[u8], source: &DataSource) -> Result<NdArray> {
    use nd_core::{Order, s};
    use nd_io::Reader;
    use nd_io::picture::Loader;
    use nd_ops::cnn::Channels;

    let demands = &source.demands;
    let is_kept = demands.kept_sizes.as_ref().is_some_and(|sizes| {
        let info = Reader::new(bytes).limits(source.limits).info().ok();
        let shape = info.as_ref().and_then(|info| info.arrays.first()).map(|it| &it.shape);
        shape.is_some_and(|shape| sizes.iter().zip(shape).all(|(sizes, own)| sizes.contains(own)))
    });
    let mut loader = Loader::new().limits(source.limits);
    if let Some([height, width]) = demands.picture_size.filter(|_| !is_kept) {
        loader = loader.size(height, width);
    }
    let loader = demands.picture_channels.into_iter().fold(loader, Loader::channels);
    let mut pixels = NdArray::from(loader.decode(bytes)?);
    // With four channels, DL4J has red first already.
    if demands.is_red_first == Some(true) && pixels.shape()[0] == 3 {
        pixels = pixels.slice(s![..;-1])?;
    }
    if demands.layout == Some(Channels::Last) {
        pixels = pixels.move_axis(0, -1)?;
    }
    pixels.expand_dims(0)?.to_contiguous(Order::C)
}

#[cfg(not(feature = "pictures"))]
pub(super) fn decode(_: &[u8], _: &DataSource) -> Result<NdArray> {
    nd_core::bail!(Unsupported, "reading a picture needs the feature pictures")
}
