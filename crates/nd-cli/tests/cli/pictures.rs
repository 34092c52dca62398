//! Reading pictures, and `convert` to `.png`.

use std::io::Cursor;

use nd4rs::{NdArray, array};

use crate::support::{Folder, fixture};

/// The width, the height and the samples.
fn draw(array: NdArray, flags: &str) -> (u32, u32, Vec<u8>) {
    let folder = Folder::with(&[]);
    folder.save("x.npy", array);
    folder.ok(&format!("convert x.npy x.PNG{flags}"));
    let mut reader = png::Decoder::new(Cursor::new(folder.bytes("x.PNG"))).read_info().unwrap();
    let mut samples = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut samples).unwrap();
    (frame.width, frame.height, samples)
}

#[test]
fn a_matrix_is_a_heat_map() {
    let (width, height, samples) = draw(array![[-3.0, 7.0, f64::NAN, f64::INFINITY]], "");
    assert_eq!((width, height), (512, 128));
    let cells: Vec<_> = samples.chunks(3).step_by(128).take(4).collect();
    // The ends of viridis are #440154 and #fde725.
    assert_eq!(cells, [[0x44, 0x01, 0x54], [0xfd, 0xe7, 0x25], [255, 0, 255], [0xfd, 0xe7, 0x25]]);
}

#[test]
fn channels_come_first_or_last() {
    let last = NdArray::from_vec((0..24).collect::<Vec<u8>>(), [2, 4, 3]).unwrap();
    let first = last.permute([2, 0, 1]).unwrap();
    let expected = (4, 2, (0..24).collect());
    assert_eq!(draw(first.reshape([1, 3, 2, 4]).unwrap(), ""), expected);
    assert_eq!(draw(first, ""), expected);
    assert_eq!(draw(last.clone(), ""), expected);
    assert_eq!(draw(last, " --slice :1 --channels last"), (4, 1, (0..12).collect()));
}

#[test]
fn grey_levels_follow_the_range() {
    assert_eq!(draw(array![[[0.2, 0.6]]], ""), (2, 1, vec![51, 153]));
    assert_eq!(draw(array![[[0u8, 1]]], ""), (2, 1, vec![0, 1]));
    assert_eq!(draw(array![[[2.0, 200.0]]], ""), (2, 1, vec![2, 200]));
    assert_eq!(draw(array![[[-1.0, 0.0, 4.0, 4.0]]], ""), (4, 1, vec![0, 51, 255, 255]));
}

#[test]
fn alpha_needs_a_pictures_dtype_or_a_flag() {
    assert_eq!(draw(array![[[1u8, 2]], [[3, 4]]], ""), (1, 2, vec![1, 2, 3, 4]));
    assert_eq!(draw(array![[[0.2, 1.0]]], " --channels last"), (1, 1, vec![51, 255]));
    let planes = array![[[0x102u16]], [[0x304]], [[0x506]], [[0x708]]];
    assert_eq!(draw(planes, " --channels first"), (1, 1, (1..=8).collect()));
}

#[test]
fn a_picture_keeps_its_pixels_as_a_png() {
    let names = [
        "grey-alpha.png",
        "rgba-16-bit.png",
        "grey-16-bit.png",
        "one-row.png",
        "one-column.png",
        "turned-6.jpg",
        "rgb.bmp",
        "transparent.gif",
    ];
    for name in names {
        let folder = Folder::with(&[&format!("pictures/{name}")]);
        folder.ok(&format!("convert {name} copy.png"));
        let copy = nd4rs::io::Reader::new(&folder.bytes("copy.png")[..]).array().unwrap();
        let pillows = nd4rs::io::load_entry(fixture("pictures/pillow.npz"), name).unwrap();
        assert!(copy.dtype() == pillows.dtype() && copy == pillows, "{name}");
        folder.ok(&format!("diff {name} copy.png"));
    }
}
