//! Tables of strings.

use insta::assert_snapshot;
use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Order};
use nd_io::delimited::{self, Options, Separator};
use proptest::prelude::*;

use super::{errors, written};

fn matrix(cells: &[impl AsRef<str>], columns: usize) -> HostArray {
    let strings = Buffer::from_strings(cells.iter().map(AsRef::as_ref));
    HostArray::from_buffer(strings, [cells.len() / columns, columns], Order::C).unwrap()
}

fn strings() -> Options {
    Options::new().dtype(DType::Utf8)
}

#[test]
fn a_spreadsheet_finds_no_formula() {
    let cells = ["=1+1", "+A1", "-inf", "@SUM(A1)", "\t=A1", "'=kept", "-1.5", "'tis", "a\",=1"];
    let text = written(|out| delimited::write(out, &matrix(&cells, 3)));
    let expected = [
        "\"'=1+1\",\"'+A1\",\"'-inf\"\n",
        "\"'@SUM(A1)\",\"'\t=A1\",\"''=kept\"\n",
        "\"'-1.5\",\"'tis\",\"a\"\",=1\"\n",
    ];
    assert_eq!(text, expected.concat());
    let table = strings().read(text.as_bytes()).unwrap();
    assert_eq!(table.array, matrix(&cells, 3));
    assert_snapshot!(table.notices.join("\n"), @r#"line 1: removed the apostrophe that keeps "'=1+1" and the like from being formulas"#);
}

proptest! {
    #[test]
    fn any_strings_come_back(
        cells in prop::collection::vec("[-='\",;|#\r\n\t aé\u{feff}]{0,4}", 4),
        columns in 1usize..3,
    ) {
        for separator in [Separator::Comma, Separator::Tab, Separator::Spaces] {
            let (options, original) = (strings().separator(separator), matrix(&cells, columns));
            let text = written(|out| options.write(out, &original));
            prop_assert_eq!(options.read(text.as_bytes()).unwrap().array, original);
        }
    }
}

#[test]
fn a_header_is_taken_only_on_request() {
    let text = &b"name;city\r\n\r\nAda Lovelace;\r\n"[..];
    assert_eq!(
        strings().read(text).unwrap().array,
        matrix(&["name", "city", "Ada Lovelace", ""], 2)
    );
    let table = strings().header(true).read(text).unwrap();
    assert_eq!(table.column_names, ["name", "city"]);
    assert_eq!(table.array, matrix(&["Ada Lovelace", ""], 2));
}

#[test]
fn faults_are_named() {
    let texts: [&[u8]; 3] = [b"\"a\nb\",c\nd", b"a,caf\xe9", b"a,b;c"];
    assert_snapshot!(errors(texts.map(|text| strings().read(text))), @r#"
    line 3, column 2: a value is missing; the table has 2 columns (Format)
    line 1, column 2: the cell is not UTF-8 (Format)
    the first row can be parted at any of [Comma, Semicolon]; set the separator (Format)
    "#);
}
