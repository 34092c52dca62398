//! The size, channels and order in which a model takes pictures.

use nd_core::bail;
use nd_data::Demands;

use super::FrontEnd;
use super::form::{Form, Image};
use super::job::Job;
use crate::Result;
use crate::cnn::Channels;
use crate::data::Normalizer;

impl Job<'_> {
    /// Fills in what the caller has left open, and tells of what that assumes.
    pub fn demand_pictures(&self, demands: &mut Demands, form: &Form) -> Result<()> {
        let FrontEnd { size, blue_first, grey, .. } = self.settings.front_end;
        #[cfg(feature = "dl4j")]
        if let Some(model) = self.settings.model.as_dl4j() {
            fill_from_saved(demands, model.saved().picture_settings())?;
        }
        let layout = self.usual_layout();
        let image = match (&form.image, form.shapes.first().map(|it| &it[..])) {
            (Some(image), _) => image.clone(),
            (None, Some(&[_, Some(height), Some(width)])) if !form.has_batch || self.is_keras() => {
                of_size([height, width], 1, layout)
            }
            (None, Some(&[_, Some(len)] | &[Some(len)])) => {
                let Some(image) = flat_image(len, demands.picture_size, layout) else {
                    bail!(
                        Shape,
                        "the model takes rows of {len}; set a size that fills one with {size}"
                    );
                };
                if let (None, Some([(side, _), _])) = (demands.picture_size, &image.sides) {
                    self.note(&format!(
                        "the model takes flat rows, so pictures are resized to {side}x{side}; {size} \
                         sets another size"
                    ));
                }
                image
            }
            (None, None) => Image { layout, channels: None, sides: None },
            (None, Some(_)) => bail!(Shape, "the model takes no pictures"),
        };
        if image.channels.or(demands.picture_channels).is_none() {
            self.note(&format!("the model states no channels, so it gets three; {grey} gives one"));
        }
        demands.layout.get_or_insert(image.layout);
        let channels = *demands.picture_channels.get_or_insert(image.channels.unwrap_or(3));
        // VGG16's means are blue first, and Keras's `preprocess_input` turns its pictures to match.
        let is_vgg16 = self.settings.normalizer == Some(Normalizer::vgg16());
        if self.is_keras() && is_vgg16 && self.settings.normalizes != Some(false) {
            demands.is_red_first.get_or_insert(false);
        }
        // The decoders of TensorFlow and Keras give red first, and their models were trained on that.
        let is_red_first = self.is_tensorflow() || self.is_keras();
        if is_red_first && channels > 1 && demands.is_red_first.is_none() {
            demands.is_red_first = Some(true);
            let what = if self.is_keras() { "Keras model" } else { "TensorFlow graph" };
            self.note(&format!("a {what} gets red first; for DL4J's order add {blue_first}"));
        }
        match image.sides {
            _ if demands.picture_size.is_some() => {}
            Some([(height, heights), (width, widths)]) => {
                demands.picture_size = Some([height, width]);
                if heights.start() < heights.end() || widths.start() < widths.end() {
                    let [a, b, c, d] =
                        [heights.start(), widths.start(), heights.end(), widths.end()];
                    self.note(&format!(
                        "the model takes pictures from {a}x{b} to {c}x{d}, so any other is resized to \
                         {height}x{width}; if it was trained on another size, set that with {size}"
                    ));
                    demands.kept_sizes = Some([heights, widths]);
                }
            }
            None => self.note(&format!(
                "the model states no size, so each picture keeps its own; {size} sets one"
            )),
        }
        Ok(())
    }
}

/// The settings that the caller chose for pictures, as a trained model keeps them.
#[cfg(feature = "dl4j")]
pub(super) fn to_saved(demands: &Demands) -> Vec<String> {
    let settings = [
        demands.is_red_first.map(|it| format!("colors={}", if it { "rgb" } else { "bgr" })),
        demands.picture_channels.map(|count| format!("channels={count}")),
        demands.picture_size.map(|[height, width]| format!("size={height}x{width}")),
    ];
    settings.into_iter().flatten().collect()
}

/// Takes from those what the caller has left open, so that a model is fed as it was in training.
#[cfg(feature = "dl4j")]
pub(super) fn fill_from_saved(demands: &mut Demands, saved: &[String]) -> Result<()> {
    let size = |text: &str| {
        let (height, width) = text.split_once('x')?;
        Some([height.parse().ok()?, width.parse().ok()?])
    };
    // Grey and an order of colours are one choice, so either of the caller's overrules both.
    let has_colors = demands.is_red_first.is_some() || demands.picture_channels == Some(1);
    for setting in saved {
        match setting.split_once('=') {
            Some(("colors", _) | ("channels", "1")) if has_colors => {}
            Some(("colors", order @ ("rgb" | "bgr"))) => {
                demands.is_red_first.get_or_insert(order == "rgb");
            }
            Some(("channels", count)) if let Ok(count) = count.parse() => {
                demands.picture_channels.get_or_insert(count);
            }
            Some(("size", text)) if let Some(size) = size(text) => {
                demands.picture_size.get_or_insert(size);
            }
            _ => bail!(Format, "the model has the unknown setting {setting:?} for pictures"),
        }
    }
    Ok(())
}

/// The picture that fills a row of `len`: one of this `size`, or else a square one.
fn flat_image(len: usize, size: Option<[usize; 2]>, layout: Channels) -> Option<Image> {
    [1, 3].into_iter().find_map(|channels: usize| {
        let sides = size.unwrap_or([(len / channels).isqrt(); 2]);
        let fills = sides[0].checked_mul(sides[1])?.checked_mul(channels)? == len;
        fills.then(|| of_size(sides, channels, layout))
    })
}

fn of_size(sides: [usize; 2], channels: usize, layout: Channels) -> Image {
    Image { layout, channels: Some(channels), sides: Some(sides.map(|it| (it, it..=it))) }
}
