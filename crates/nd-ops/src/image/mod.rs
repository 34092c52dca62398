//! ND4J's `image` namespace: resizing, cropping, colours and boxes.
//!
//! ```
//! # use nd_ops::array;
//! use nd_ops::image::{self, ColorSpace, Filter, Resize};
//! use nd_ops::cnn::Channels;
//!
//! let red_and_green = array![[[[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]]];
//! let mixed = Resize::new(&[1, 1], Filter::Area).channels(Channels::Last).apply(&red_and_green)?;
//! let hsv = image::convert(&mixed, ColorSpace::Rgb, ColorSpace::Hsv, -1)?;
//! assert_eq!(hsv.flatten()?, array![1.0 / 6.0, 1.0, 0.5]);
//! # Ok::<(), nd_core::Error>(())
//! ```
//!
//! Floats keep their dtype, with halves computed in `f32`. Integers of 32 or 64 bits give `f64`
//! and other dtypes `f32`, except where pixels are only moved. For patches, see
//! [`cnn::patches`](crate::cnn::patches).

mod color;
mod crop;
mod filter;
mod resize;
mod suppression;

pub use color::{ColorSpace, adjust_contrast, adjust_hue, adjust_saturation, convert};
pub use crop::{crop_and_resize, random_crop};
pub use filter::{Filter, Grid};
pub use resize::Resize;
pub use suppression::non_max_suppression;
