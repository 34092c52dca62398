//! Threshold and bitmap encoding against their definitions.

use insta::assert_snapshot;
use nd_buffer::codec::{Bitmap, CompressedArray, Threshold, decode_into};
use nd_buffer::internal::cap_simd_level;
use nd_buffer::{Buffer, ByteOrder, HostArray, SimdLevel};
use nd_core::{DType, s};

use crate::{noise, on_threads, vector};

const LEN: usize = 1_200_003;
const SETTINGS: [(usize, SimdLevel); 3] =
    [(1, SimdLevel::Baseline), (2, SimdLevel::Avx2), (7, SimdLevel::Avx512)];

#[test]
fn threshold_takes_the_first_matches_on_any_thread_count() {
    for cap in [0, 1, 30_000, 110_000, 900_000, usize::MAX] {
        let (mut residual, mut entries) = (noise(LEN), Vec::new());
        for (index, x) in residual.iter_mut().enumerate().filter(|(_, x)| x.abs() >= 0.9).take(cap)
        {
            entries.push((index as i32 + 1) * x.signum() as i32);
            *x -= 0.9f32.copysign(*x);
        }
        for (threads, level) in SETTINGS {
            cap_simd_level(level);
            let mut gradient = vector(&noise(LEN));
            let encoder = Threshold::new(0.9).unwrap().cap(cap);
            let words = on_threads(threads, || encoder.encode(gradient.view_mut()?)).unwrap();
            assert!(words.as_slice::<i32>().unwrap()[4..] == entries);
            assert!(gradient.as_slice::<f32>().unwrap() == residual);
        }
    }
}

#[test]
fn bitmap_sends_whole_steps_and_negative_half_steps() {
    let step_of = |&x: &f32| match x {
        0.5.. => 0.5,
        ..=-0.5 => -0.5,
        ..=-0.25 => -0.25,
        _ => 0.0f32,
    };
    let steps: Vec<_> = noise(LEN).iter().map(step_of).collect();
    for ((threads, level), dtype) in SETTINGS.into_iter().zip([DType::F64, DType::F32, DType::F64])
    {
        cap_simd_level(level);
        let original = vector(&noise(LEN)).cast(dtype).unwrap();
        let (mut gradient, mut update) =
            (original.clone(), HostArray::zeros(LEN, DType::F32).unwrap());
        on_threads(threads, || {
            let (words, sent) = Bitmap::new(0.5)?.encode(gradient.view_mut()?)?;
            assert_eq!(sent, steps.iter().filter(|&&step| step != 0.0).count());
            decode_into(&words, update.view_mut()?)?;
            decode_into(&words, gradient.view_mut()?)
        })
        .unwrap();
        assert_eq!(update, vector(&steps));
        assert_eq!(gradient, original, "the residual and the update make the gradient");
    }
}

#[test]
fn a_strided_view_of_any_float_leaves_its_neighbours_alone() {
    for dtype in [DType::F64, DType::F32, DType::F16, DType::BF16] {
        let of = |values: &[f32]| vector(values).cast(dtype).unwrap();
        let mut array = of(&[-3.0, 9.0, 0.5, 9.0, 2.0]);
        let view = array.view_mut().unwrap().into_slice(s![..;-2]).unwrap();
        let words = Threshold::new(1.0).unwrap().encode(view).unwrap();
        assert_eq!(words, vector(&[2, 3, 0x3f80_0000, 0, 1, -3]));
        assert_eq!(array, of(&[-2.0, 9.0, 0.5, 9.0, 1.0]));
        decode_into(&words, array.view_mut().unwrap().into_slice(s![..;2]).unwrap()).unwrap();
        assert_eq!(array, of(&[-1.0, 9.0, 0.5, 9.0, 0.0]));
    }
}

#[test]
fn an_update_survives_the_wire_and_the_residual_stays() {
    let mut gradient = vector(&[-1.0f32, -2.0, 0.0, 0.0, 1.0, 1.0]);
    let words = Threshold::new(1e-3).unwrap().encode(gradient.view_mut().unwrap()).unwrap();
    assert_eq!(gradient, vector(&[-0.999f32, -1.999, 0.0, 0.0, 0.999, 0.999]));
    let mut wire = Vec::new();
    words.write_to(&mut wire, ByteOrder::Big).unwrap();
    let received = Buffer::read_from(&wire[..], words.len(), DType::I32, ByteOrder::Big).unwrap();
    let mut target = vector(&[0f32; 6]);
    decode_into(&HostArray::from(received), target.view_mut().unwrap()).unwrap();
    assert_eq!(target, vector(&[-0.001f32, -0.001, 0.0, 0.0, 0.001, 0.001]));
}

#[test]
fn the_codec_leaves_its_input_alone() {
    let array = vector(&[-1.0f32, 0.0, 1.0]);
    let packed = CompressedArray::compress(&array, &Threshold::default()).unwrap();
    assert_eq!(packed.decompress().unwrap(), vector(&[-0.001f32, 0.0, 0.001]));
    assert_eq!(array, vector(&[-1.0f32, 0.0, 1.0]));
}

#[test]
fn bad_words_add_nothing() {
    const ONE: i32 = 0x3f80_0000;
    let updates: [&[i32]; 10] = [
        &[0, 3, ONE],
        &[0, 3, ONE, 2],
        &[0, 4, ONE, 0],
        &[0, 3, -1, 0],
        &[2, 3, ONE, 0, 1],
        &[2, 3, ONE, 0, 1, 0],
        &[2, 3, ONE, 0, 1, i32::MIN],
        &[2, 3, ONE, 1, 0],
        &[3, 3, ONE, 1],
        &[3, 3, ONE, 1, 1 << 19],
    ];
    let mut target = vector(&[0f32; 3]);
    let errors = updates.map(|words| decode_into(&vector(words), target.view_mut().unwrap()));
    assert_snapshot!(errors.map(|result| result.unwrap_err().to_string()).join("\n"), @r"
    decode: an update has at least 4 words, not 3
    decode: word 3 is 2, not 0 (threshold) or 1 (bitmap)
    decode: the update is for 4 elements, not 3
    decode: the threshold must be positive and finite, not NaN
    decode: 2 entries declared, 1 present
    decode: entry 1 is 0, but positions run from 1 to 3
    decode: entry 1 is -2147483648, but positions run from 1 to 3
    decode: a bitmap gives its length as both 2 and 3
    decode: a bitmap of 3 elements has 5 words, not 4
    decode: the bitmap marks elements beyond its 3
    ");
    assert_eq!(target, vector(&[0f32; 3]));
}

#[test]
fn thresholds_are_positive_and_gradients_floats() {
    for threshold in [0.0, -1.0, f32::NAN, f32::INFINITY] {
        assert!(Threshold::new(threshold).is_err() && Bitmap::new(threshold).is_err());
    }
    let error = Threshold::default().encode(vector(&[1i32]).view_mut().unwrap()).unwrap_err();
    assert_eq!(error.to_string(), "threshold encode: gradients are floats, not i32");
}
