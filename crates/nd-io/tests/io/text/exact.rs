//! Every value of every dtype survives every text format.

use std::fmt::Debug;
use std::str::FromStr;

use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Element, Order};
use nd_io::delimited::Separator;
use nd_io::json::Form;
use nd_io::{delimited, json, txt};
use proptest::prelude::*;

use super::{array, written};
use crate::manifest::assert_same;

fn assert_survives(matrix: &HostArray) {
    let dtype = matrix.dtype();
    let text = written(|out| txt::write(out, matrix));
    assert_same(&txt::Options::new().dtype(dtype).read(text.as_bytes()).unwrap(), matrix, "txt");
    for form in [Form::Text, Form::Base64, Form::Vector] {
        let options = json::Options::new().form(form).dtype(dtype);
        let text = written(|out| options.write(out, matrix));
        assert_same(&options.read(text.as_bytes()).unwrap(), matrix, "JSON");
    }
    for separator in [Separator::Comma, Separator::Semicolon, Separator::Tab, Separator::Spaces] {
        let text = written(|out| delimited::Options::new().separator(separator).write(out, matrix));
        let table = delimited::Options::new().dtype(dtype).read(text.as_bytes()).unwrap();
        assert_same(&table.array, matrix, "delimited");
    }
}

proptest! {
    #[test]
    fn any_bits_survive(bytes in prop::collection::vec(any::<u8>(), 48), rows in 1usize..4) {
        for &dtype in DType::ELEMENTS {
            let mask = if dtype == DType::Bool { 1 } else { 0xff };
            let bytes = bytes[..6 * dtype.size()].iter().map(|byte| byte & mask).collect();
            let elements = Buffer::from_bytes(bytes, dtype).unwrap();
            let matrix = HostArray::from_buffer(elements, [rows, 6 / rows], Order::F).unwrap();
            assert_survives(&matrix);
            assert_survives(&matrix.reshape_in([6, 1], Order::C).unwrap());
        }
    }

    #[test]
    fn decimals_round_as_in_the_standard_library(
        cells in prop::collection::vec("-?[0-9]{1,9}(\\.[0-9]{0,9})?([eE]-?[0-9])?", 100),
    ) {
        fn check<T: Element + FromStr<Err: Debug>>(cells: &[String]) {
            let expected: Vec<T> = cells.iter().map(|cell| cell.parse().unwrap()).collect();
            let options = delimited::Options::new().dtype(T::DTYPE);
            let table = options.read(cells.join("\n").as_bytes()).unwrap();
            assert_same(&table.array, &array(&expected, &[cells.len(), 1]), "decimals");
        }
        check::<f64>(&cells);
        check::<f32>(&cells);
    }
}

#[test]
fn the_extremes_survive() {
    let special = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0];
    assert_survives(&array(&special, &[2, 2]));
    assert_survives(&array(&[f64::MAX, f64::MIN_POSITIVE, 5e-324, 1e23], &[2, 2]));
    assert_survives(&array(&[f32::MAX, f32::MIN_POSITIVE, 1e-45, 7.038531e-26], &[2, 2]));
    assert_survives(&array(&[i64::MIN, i64::MAX, 9_007_199_254_740_993, 0], &[2, 2]));
    assert_survives(&array(&[u64::MAX, 0, 1 << 63, 1], &[2, 2]));
}

#[test]
fn every_half_survives() {
    for dtype in [DType::F16, DType::BF16] {
        let all = Buffer::from_vec((0..=u16::MAX).collect()).reinterpret(dtype).unwrap();
        assert_survives(&HostArray::from_buffer(all, [256, 256], Order::C).unwrap());
    }
}

#[test]
fn small_values_keep_their_digits_and_a_point() {
    let small = array(&[-7.601019460707903e-4, -0.0039], &[1, 2]);
    assert_eq!(written(|out| delimited::write(out, &small)), "-0.0007601019460707903,-0.0039\n");
    let text = written(|out| txt::write(out, &small));
    assert!(text.contains("[[ -7.601019460707903000E-4, -3.900000000000000000E-3]]"), "{text}");
    assert_survives(&small);
}

#[test]
fn integers_may_be_written_as_floats_but_must_fit() {
    let read = |text: &str, dtype| delimited::Options::new().dtype(dtype).read(text.as_bytes());
    let table = read("9.007199254740993e15 +2.0 -1E3 0e999999999999", DType::I64).unwrap();
    assert_eq!(table.array, array(&[9_007_199_254_740_993i64, 2, -1000, 0], &[1, 4]));
    let unfit = [("1.5", DType::I32), ("256", DType::U8), ("-1", DType::U64), ("nan", DType::I8)];
    let overflowing = [("2", DType::Bool), ("1e39", DType::F32), ("1e999", DType::F64)];
    for (text, dtype) in unfit.into_iter().chain(overflowing) {
        let message = format!("line 1, column 1: {text:?} does not fit {dtype}");
        assert_eq!(read(text, dtype).unwrap_err().to_string(), message);
    }
}
