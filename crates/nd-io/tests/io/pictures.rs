//! Pictures that Pillow saved, against the pixels that it and DL4J's `NativeImageLoader` read.

use nd_buffer::HostArray;
use nd_core::{ErrorKind, Result, s};
use nd_io::picture::Loader;
use nd_io::{Format, Limits, Writer};

use crate::manifest::path;
use crate::support::{counting, fixture, patched, reader};

fn picture(name: &str) -> Vec<u8> {
    fixture(&format!("pictures/{name}"))
}

fn position(bytes: &[u8], mark: &[u8]) -> usize {
    bytes.windows(mark.len()).position(|window| window == mark).unwrap()
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, kind: ErrorKind, message: &str) {
    let error = result.map(drop).unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(message), "{error:?}");
}

/// Each picture's name, and its pixels as Pillow gives them.
fn pillows() -> Vec<(String, HostArray)> {
    let all = nd_io::load_all(path("pictures/pillow.npz")).unwrap();
    assert_eq!(all.len(), 47);
    all
}

#[test]
fn pictures_load_as_in_pillow() -> Result<()> {
    for (name, expected) in pillows() {
        let bytes = picture(&name);
        let info = reader(&bytes).info()?;
        assert_eq!(info.format, name.rsplit('.').next().unwrap().replace("jpg", "jpeg").parse()?);
        assert_eq!(
            (&info.arrays[0].shape[..], info.arrays[0].dtype),
            (expected.shape(), expected.dtype()),
            "{name}"
        );
        assert_eq!(info.notices.len(), usize::from(name.starts_with("animated")), "{name}");

        let found = reader(&bytes).array()?;
        if name == "cmyk.jpg" {
            // OpenCV mixes inks with other rounding than Pillow, and the next test holds us to it.
            let pairs = found.iter::<u8>()?.zip(expected.iter::<u8>()?);
            assert_eq!(pairs.map(|(found, expected)| found.abs_diff(expected)).max(), Some(2));
        } else {
            assert!(found == expected, "{name}");
            assert_eq!(
                reader(&bytes).slice(s![-1, .., 0]).array()?,
                expected.slice(s![-1, .., 0])?
            );
        }
    }
    Ok(())
}

#[test]
fn the_loader_gives_dl4js_very_pixels() -> Result<()> {
    let cases = nd_io::load_all(path("pictures/dl4j.zip"))?;
    assert_eq!(cases.len(), 47 * 2 + 7 * 7);
    for (case, expected) in cases {
        let (name, settings) = case.split_once(' ').unwrap();
        let loader = match settings.split(' ').map(|it| it.parse().unwrap()).collect::<Vec<_>>()[..]
        {
            [height, width, channels] if height > 0 => {
                Loader::new().size(height, width).channels(channels)
            }
            _ => Loader::new(),
        };
        let found = loader.load(path(&format!("pictures/{name}")))?;
        assert!(found.dtype() == expected.dtype() && found == expected, "{case}");
    }
    Ok(())
}

#[test]
fn a_picture_that_is_cut_short_is_never_filled_in() -> Result<()> {
    for (name, _) in pillows() {
        let bytes = picture(&name);
        let whole = Loader::new().decode(&bytes)?;
        // Only what follows the last pixel may be missing.
        for length in (0..bytes.len()).rev().filter(|at| at % 7 == 0 || name == "progressive.jpg") {
            let cut = Loader::new().decode(&bytes[..length]);
            assert!(cut.ok().is_none_or(|pixels| pixels == whole), "{name} at {length}");
        }
        assert!(Loader::new().decode(&bytes[..bytes.len() / 5]).is_err(), "{name}");
    }
    Ok(())
}

#[test]
fn damage_is_an_error_that_names_the_file() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (jpeg, png) = (picture("420.jpg"), picture("rgb.png"));
    let cases = [
        (jpeg[..jpeg.len() - 40].to_vec(), ErrorKind::Truncated, "the picture is cut short"),
        (
            [&jpeg[..jpeg.len() - 40], b"\xff\xd9"].concat(),
            ErrorKind::Truncated,
            "the picture is cut short",
        ),
        (png[..png.len() - 1].to_vec(), ErrorKind::Truncated, "the picture is cut short"),
        (patched(png, 400, [0; 4]), ErrorKind::Format, "the picture is damaged"),
        (b"RIFF\0\0\0\0WEBPVP8 ".to_vec(), ErrorKind::Unsupported, "this is a WebP picture"),
    ];
    for (bytes, kind, message) in cases {
        let file = folder.path().join("seven.JPG");
        std::fs::write(&file, bytes)?;
        assert_refused(Loader::new().load(&file), kind, &format!("seven.JPG: {message}"));
        assert_refused(nd_io::load(&file), kind, &format!("seven.JPG: {message}"));
    }
    Ok(())
}

#[test]
fn stray_bytes_around_a_jpegs_pixels_do_no_harm() -> Result<()> {
    for name in ["420.jpg", "progressive.jpg", "restarts.jpg"] {
        let jpeg = picture(name);
        for at in [position(&jpeg, b"\xff\xdb"), jpeg.len() - 2, jpeg.len()] {
            let padded = [&jpeg[..at], &[0; 40], &jpeg[at..]].concat();
            assert!(reader(&padded).array()? == reader(&jpeg).array()?, "{name} at {at}");
        }
    }
    Ok(())
}

#[test]
fn a_declared_size_is_not_taken_on_trust() -> Result<()> {
    let (jpeg, bmp, gif) = (picture("420.jpg"), picture("rgb.bmp"), picture("palette.gif"));
    let frame = position(&jpeg, b"\xff\xc0");
    for (side, kind) in [(60_000u16, ErrorKind::Limit), (20_000, ErrorKind::Truncated)] {
        let message = format!("{side}x{side} pixels");
        for bytes in [
            patched(jpeg.clone(), frame + 5, side.to_be_bytes().repeat(2)),
            patched(bmp.clone(), 18, u32::from(side).to_le_bytes().repeat(2)),
            patched(gif.clone(), 6, side.to_le_bytes().repeat(2)),
        ] {
            assert_refused(reader(&bytes).info(), kind, &message);
            assert_refused(Loader::new().size(8, 8).decode(&bytes), kind, &message);
        }
    }
    let stretched = patched(jpeg.clone(), frame + 5, [8, 0, 8, 0]);
    assert_refused(reader(&stretched).info(), ErrorKind::Truncated, "cannot hold 2048x2048");
    assert!(reader(&patched(jpeg.clone(), frame + 5, [0, 0])).array().is_err());

    let mut limits = Limits::default();
    limits.decompressed_bytes = 18 * 22 * 3 - 1;
    reader(&jpeg).limits(limits).info()?;
    assert_refused(reader(&jpeg).limits(limits).array(), ErrorKind::Limit, "1188 bytes");
    assert_refused(Loader::new().size(1, 1).limits(limits).decode(&jpeg), ErrorKind::Limit, "1188");
    assert_refused(Loader::new().size(usize::MAX, 2).decode(&jpeg), ErrorKind::Limit, "limit");
    assert_refused(Loader::new().size(0, 2).decode(&jpeg), ErrorKind::Value, "0 rows");
    assert_refused(Loader::new().channels(2).decode(&jpeg), ErrorKind::Value, "not 2");
    Ok(())
}

#[test]
fn what_a_gifs_frame_leaves_uncovered_is_transparent() -> Result<()> {
    let gif = picture("palette.gif");
    let frame = position(&gif, b",\0\0\0\0\x16\0\x12\0");
    let moved = patched(patched(gif.clone(), 6, [30, 0, 20, 0]), frame + 1, [5, 0, 1, 0]);
    let pixels = reader(&moved).array()?;
    assert_eq!(pixels.shape(), [20, 30, 4]);
    assert_eq!(pixels.slice(s![1..19, 5..27, ..3])?, reader(&gif).array()?);
    let alphas = pixels.slice(s![.., .., 3])?.to_vec::<usize>()?;
    assert_eq!(alphas.iter().sum::<usize>(), 18 * 22 * 255);
    Ok(())
}

#[test]
fn text_is_not_taken_for_a_picture() -> Result<()> {
    for text in ["BMI,age of the patient\n22.5,40\n", "GIF89a,GIF87a and others\n1,2\n"] {
        assert_eq!(Format::detect(text.as_bytes())?, Format::Csv);
        assert_refused(Loader::new().decode(text.as_bytes()), ErrorKind::Format, "no PNG, JPEG");
    }
    Ok(())
}

#[test]
fn pictures_are_not_written() {
    let written = Writer::new(Vec::new(), Format::Jpeg).array(&counting(&[2, 2, 3]));
    assert_refused(written, ErrorKind::Unsupported, "a JPEG picture is only read");
}
