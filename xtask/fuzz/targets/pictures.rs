//! PNG, JPEG, BMP and GIF, as arrays and as the input of a model.
#![no_main]

use nd_fuzz::Choices;
use nd_io::Format;
use nd_io::picture::Loader;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(format) = Format::detect(bytes).ok().filter(|format| format.is_picture()) else {
        return;
    };
    nd_fuzz::files::check_as(bytes, format);

    let mut choices = Choices::of(bytes);
    let shape @ [channels, height, width] =
        [choices.among(&[1, 3, 4]), choices.below(40) + 1, choices.below(40) + 1];
    let loader = Loader::new().size(height, width).channels(channels).limits(nd_fuzz::limits());
    if let Ok(pixels) = loader.decode(bytes) {
        assert_eq!(pixels.shape(), shape);
    }
});
