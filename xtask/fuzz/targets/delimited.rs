//! CSV and its kin, with and without options.
#![no_main]

use nd_core::DType;
use nd_fuzz::{Choices, files, limits};
use nd_io::Format;
use nd_io::delimited::{DecimalMark, EmptyRows, Options, Separator};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    files::check(bytes, &[Format::Csv, Format::Tsv]);

    let choices = &mut Choices::of(bytes);
    let dtype = choices.among(&[DType::Utf8, DType::F16, DType::F32, DType::I64, DType::U8]);
    let plain = Options::new().dtype(dtype);
    let options = plain.clone().limits(limits());
    let options = match choices.below(7) {
        0 => options.separator(choices.among(&[Separator::Semicolon, Separator::Spaces])),
        1 => options.decimal_mark(choices.among(&[DecimalMark::Point, DecimalMark::Comma])),
        2 => options.header(choices.among(&[false, true])),
        3 => options.skip_lines(1),
        4 => options.columns(choices.among(&[["b", "a"], ["1", "0"], ["-1", "0-1"]])),
        5 => options.empty_rows(choices.among(&[EmptyRows::Skip, EmptyRows::Missing])),
        _ => options,
    };
    let source = nd_data::DataSource::from_bytes("table", bytes).delimited(options.clone());
    let source =
        source.label(choices.among(&["a", "0", "1", "-1"])).sequences(choices.below(4) == 0);
    source.limits(limits()).format(Format::Csv).batches().into_iter().flatten().for_each(drop);

    // Only a long text is cut into pieces.
    let copies = if choices.below(1024) == 0 { (3 << 16) / bytes.len().max(1) } else { 1 };
    let Ok(table) = options.read(&bytes.repeat(copies)[..]) else { return };
    // An empty array gives an empty file, which cannot be read back.
    if table.array.is_empty() {
        return;
    }
    let mut written = Vec::new();
    plain.write(&mut written, &table.array).unwrap();
    let again = plain.separator(Separator::Comma).read(&written[..]).unwrap();
    files::assert_same(&table.array, &again.array);
});
