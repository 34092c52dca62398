//! PNG, JPEG, BMP and GIF pictures. This needs the feature `pictures`.
//!
//! [`load`](crate::load) gives a picture as most programs do: rows, columns and channels, with red
//! first. A [`Loader`] gives it as a DL4J model expects it.
//!
//! ```
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/pictures/rgba.png");
//! assert_eq!(nd_io::load(path)?.shape(), [18, 22, 4]);
//!
//! let loader = nd_io::picture::Loader::new().size(28, 28).channels(1);
//! assert_eq!(loader.load(path)?.shape(), [1, 28, 28]);
//! # Ok::<(), nd_core::Error>(())
//! ```

mod decoder;
mod gif;
mod jpeg;
mod loader;
mod planes;
mod png_bmp;
mod resize;

use std::io::Read;

use nd_core::{Order, Result};

use self::decoder::Decoder;
pub use self::loader::Loader;
use crate::catalog::{Catalog, LONE};
use crate::source::Source;
use crate::{ArrayInfo, Format};

pub(crate) fn walk(source: &mut Source, format: Format, catalog: &mut Catalog) -> Result<()> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes)?;
    let decoder = Decoder::new(&bytes, format)?;
    if decoder.is_animated {
        catalog.info.notices.push("only the first frame of the animation is read".into());
    }
    let (dtype, shape) = (decoder.dtype, decoder.shape().to_vec());
    let info = ArrayInfo { name: LONE.into(), dtype, shape, order: Order::C, codec: None };
    catalog.add_with(info, || {
        let (buffer, layout) = decoder.decode(&source.limits())?;
        let pixels = nd_buffer::HostArray::new(buffer, layout)?.to_contiguous(Order::C)?;
        pixels.slice(source.state.settings.slice.as_deref().unwrap_or_default())
    })
}
