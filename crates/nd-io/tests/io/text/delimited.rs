//! Tables of numbers as people save them.

use std::io::{self, Read};

use insta::assert_snapshot;
use nd_core::{DType, ErrorKind, Result};
use nd_io::Limits;
use nd_io::delimited::{self, DecimalMark, EmptyRows, Options, Separator, Table};

use super::{array, errors, written};
use crate::manifest::assert_same;

fn read(text: &str) -> Result<Table> {
    delimited::read(text.as_bytes())
}

#[test]
fn every_way_of_saving_gives_the_clean_result() {
    let clean = array(&[1.5, -2.0, 3.0, 4000.25, 5.0, 0.006], &[2, 3]);
    let bodies = [
        ("1.5,-2,3\n4000.25,5,0.006", "a,b,c"),
        ("1.5, -2 ,3,\n4000.25, 5, 6E-3,", "a, b, c,"),
        ("1.5;-2;3\n4000.25;5;.006", "a;b;c"),
        ("1.5\t-2\t3\n4000.25\t+5\t0.006", "a\tb\tc"),
        ("1.5|\u{2212}2|3\n4000.25|5|0.006", "a|b|c"),
        ("      1.5  -2 \t 3\n  4000.25   5 0.006  ", "  a  b  c"),
        ("\"1.5\",\"-2\",\"3\"\n\"4,000.25\",\"5\",\"0.006\"", "\"a\",\"b\",\"c\""),
        ("1,5;-2;3\n4.000,25;5;0,006", "a;b;c"),
        ("1,5;-2;3\n4\u{a0}000,25;5;0,006", "a;b;c"),
        ("1,5\t-2\t3\n4000,25\t5\t6,0e-3", "a\tb\tc"),
        ("1,5 -2 3\n4000,25 5 0,006", "a b c"),
        ("\"1,5\",-2,3\n\"4000,25\",5,\"0,006\"", "a,b,c"),
        ("1.5,-2,3 # first\n\n  \n# second\n4000.25,5,0.006", "a,b,c"),
    ];
    for (body, header) in bodies {
        let tops = ["", "\n# made today\n", "HEADER\n", "Results of run 7\n\nHEADER\n"];
        for (top, end) in tops.into_iter().flat_map(|top| ["\n", "\r\n", "\r"].map(|e| (top, e))) {
            let text = format!("{}{body}", top.replace("HEADER", header)).replace('\n', end);
            let marked = format!("\u{feff}{text}{end}{end}");
            let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
            for bytes in [text.clone().into_bytes(), marked.into(), utf16] {
                let table = delimited::read(&bytes[..]).unwrap_or_else(|e| panic!("{text:?}: {e}"));
                assert_eq!(table.array, clean, "{text:?}");
                let names = if top.contains("HEADER") { &["a", "b", "c"][..] } else { &[] };
                assert_eq!(table.column_names, names, "{text:?}");
            }
        }
    }
}

#[test]
fn nan_and_infinity_come_in_any_case() {
    let table = read("nan,NaN,NAN\ninf,+Infinity,∞\n-INF,-infinity,-Inf").unwrap();
    let expected = [[f64::NAN; 3], [f64::INFINITY; 3], [f64::NEG_INFINITY; 3]];
    assert_same(&table.array, &array(expected.as_flattened(), &[3, 3]), "non-finite");
}

#[test]
fn all_that_is_skipped_or_assumed_is_noted() {
    let texts = [
        "# by \x1b[1mme\nOrchard\nheight,girth\nm,cm\n1.5,2\n,\n# one\n3,4 # two\n,,",
        ",\n1.5,2",
        "sep=;\n1;2",
        "1,5\n2,25",
        ",a\n0,NA\n1,",
    ];
    let options = Options::new().empty_rows(EmptyRows::Skip);
    let notices = texts.map(|text| options.read(text.as_bytes()).unwrap().notices.join("\n"));
    assert_snapshot!(notices.join("\n\n"), @r##"
    line 1: skipped the comment "# by \u{1b}[1mme"
    line 2: skipped the title "Orchard"
    line 3: took column names from "height,girth"
    line 4: skipped the further header "m,cm"
    line 6: skipped the empty row ",", and 1 more below
    line 7: skipped the comment "# one", and 1 more below

    line 1: skipped the empty row ","

    line 1: skipped the title "sep=;"

    line 1: took rows like "1,5" as two columns; if the comma is decimal, set the decimal mark

    line 1: took column names from ",a"
    skipped the row labels in column 1
    line 2: took NaN for the missing value "NA", and 1 more below
    "##);
}

#[test]
fn faults_are_named_with_their_line_and_column() {
    let texts = [
        "",
        "name,city\nAda,London",
        "1,2,3\n\n4,5\n",
        "1,2\n3,4,5",
        "1,2\n3,four",
        "1,?\n3,4",
        "1.O,2.O\n3,4",
        "1,2\n#DIV/0!,4",
        "1,2\n3,4\nTotal",
        "1,2\n\"3,4",
        "1,2\n\"3\"4,4",
        "a,b,c\n1,2",
        "id,2023,2024\n1,2,3",
        "1.5;2\n3;4,5",
        "1,234;5\n6;7,890",
        "1,05\n2,5",
        "１．５\n2",
    ];
    assert_snapshot!(errors(texts.map(read)), @r##"
    the text holds no rows (Truncated)
    no row up to line 2 holds numbers: it is "Ada,London" (Format)
    line 3, column 3: a value is missing; the table has 3 columns (Format)
    line 2, column 3: there is a value too many; the table has 2 columns (Format)
    line 2, column 2: "four" is not a number (Format)
    line 1, column 2: "?" is not a number; if it is no data, set the header, the lines to skip or the columns to take (Format)
    line 1, column 1: "1.O" is not a number; if it is no data, set the header, the lines to skip or the columns to take (Format)
    line 2, column 1: "#DIV/0!" is not a number (Format)
    line 3, column 1: "Total" is not a number (Format)
    line 2, column 1: a quote is never closed, or not at the end of its cell (Truncated)
    line 2, column 1: text follows the closing quote (Format)
    line 1: the header has 3 names, but line 2 has 2 values; set the header if rows have labels, or the lines to skip if it is a title (Format)
    line 1, column 1: "id" is not a number; if it is no data, set the header, the lines to skip or the columns to take (Format)
    line 2, column 2: "4,5" may have a decimal comma, but "1.5" on line 1 a decimal point; set the decimal mark (Format)
    line 1, column 1: the comma in "1,234" may be decimal or group thousands; set the decimal mark (Format)
    line 1: "1,05" may be one number or several; set the separator or the decimal mark (Format)
    line 1, column 1: "１．５" is not a number; if it is no data, set the header, the lines to skip or the columns to take (Format)
    "##);
}

#[test]
fn options_settle_what_is_in_doubt() {
    let comma = Options::new().decimal_mark(DecimalMark::Comma);
    let point = Options::new().decimal_mark(DecimalMark::Point);
    let cases = [
        (&comma, "1,05\n2,5", array(&[1.05, 2.5], &[2, 1])),
        (&comma, "1,234;1.234", array(&[1.234, 1234.0], &[1, 2])),
        (&point, "1,234;1.234", array(&[1234.0, 1.234], &[1, 2])),
        (&Options::new().separator(Separator::Comma), "1,05", array(&[1.0, 5.0], &[1, 2])),
        (&Options::new().header(true), "2023,2024\n1.5,2", array(&[1.5, 2.0], &[1, 2])),
        (&Options::new().skip_lines(1), "150,4,setosa\n1.5,2", array(&[1.5, 2.0], &[1, 2])),
    ];
    for (options, text, expected) in cases {
        assert_eq!(options.read(text.as_bytes()).unwrap().array, expected, "{text:?}");
    }
}

#[test]
fn long_inputs_keep_their_order_and_line_numbers() {
    const ROWS: usize = 300_000;
    let mut text: String = (0..ROWS).map(|row| format!("{row}.5,-{row}\r\n")).collect();
    let values: Vec<_> = (0..ROWS).flat_map(|row| [row as f64 + 0.5, -(row as f64)]).collect();
    assert!(read(&text).unwrap().array == array(&values, &[ROWS, 2]));
    text += "# end\r\n";
    assert_eq!(read(&text).unwrap().notices, [r##"line 300001: skipped the comment "# end""##]);
    text += "1,x";
    assert_eq!(
        read(&text).unwrap_err().to_string(),
        r#"line 300002, column 2: "x" is not a number"#
    );
}

#[test]
fn an_endless_line_or_preamble_is_refused() {
    let mut limits = Limits::default();
    limits.header_bytes = 1000;
    for byte in [b'1', b'\n'] {
        let error = Options::new().limits(limits).read(io::repeat(byte).take(1 << 40)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
    }
}

#[test]
fn vectors_are_columns_and_higher_ranks_are_refused() {
    assert_eq!(written(|out| delimited::write(out, &array(&[true, false], &[2]))), "1\n0\n");
    assert_eq!(written(|out| delimited::write(out, &array(&[0.1f64], &[]))), "0.1\n");
    let error = delimited::write(Vec::new(), &array(&[1u8], &[1, 1, 1])).unwrap_err();
    assert_eq!(error.to_string(), "delimited text holds rows and columns, not the shape [1, 1, 1]");
}

#[test]
fn a_very_long_row_is_checked_to_its_end() {
    const COLUMNS: usize = 400_000;
    let row = (0..COLUMNS).map(|column| format!("{column}.5")).collect::<Vec<_>>().join(";");
    let values: Vec<_> = (0..COLUMNS).map(|column| column as f64 + 0.5).collect();
    assert!(read(&row).unwrap().array == array(&values, &[1, COLUMNS]));
    for last in ["x", "1,5"] {
        let error = read(&format!("{row};{last}\r\n")).unwrap_err().to_string();
        assert!(error.starts_with("line 1, column 400001: "), "{error}");
    }
}

#[test]
fn chosen_columns_are_read_whatever_the_others_hold() -> Result<()> {
    let texts = [
        "kind,a,note,b\noak,1.5,,2\nash,3,\"two\nlines\",4\n",
        "Orchard 7\r\n\r\nkind; a ;note;b\r\n#1;1,5;\"x;y\";2\r\n;;;\r\nash;3;5\" wide;4\r\n",
        ",\"b\",\"a\"\r0,\"2\",1.5\r1,4,3",
        "kind a b\noak 1.5 2\n  ash  3  4 \n",
        "\"a\", \"b\",\n1.5, \"2\"\n3,4,,\n",
    ];
    for text in texts {
        let table =
            Options::new().columns(["b", "a"]).empty_rows(EmptyRows::Skip).read(text.as_bytes())?;
        assert_eq!(table.array, array(&[2.0, 1.5, 4.0, 3.0], &[2, 2]), "{text:?}");
        assert_eq!(table.column_names, ["b", "a"]);
    }
    let kinds = Options::new().columns(["note"]).dtype(DType::Utf8).read(texts[1].as_bytes())?;
    assert_eq!(Vec::from_iter(kinds.array.strings()?), ["x;y", "", "5\" wide"]);

    let faulty = ["a,c\n1,2", "a,b,b\n1,2,3", "c,a,b\nx,1", "c,a,b\nx,1,2\n\nx,3,no", "a,b"];
    let outcomes = faulty.map(|text| Options::new().columns(["a", "b"]).read(text.as_bytes()));
    assert_snapshot!(errors(outcomes));
    Ok(())
}

#[test]
fn the_first_of_several_quoted_names_is_not_the_whole_header() -> Result<()> {
    let options = Options::new().columns(["count"]).empty_rows(EmptyRows::Skip);
    let text = "\"count\",\"size\"\n1,5\n,\n2,25\n".as_bytes();
    let table = options.read(text)?;
    assert_eq!(table.array, array(&[1.0, 2.0], &[2, 1]));
    assert_eq!(table.notices, [r#"line 3: skipped the empty row ",""#]);
    assert_eq!(options.header(false).read(text).unwrap_err().kind(), ErrorKind::Value);
    Ok(())
}

#[test]
fn names_are_saved_as_text_and_load_again() -> Result<()> {
    let (folder, row) = (tempfile::tempdir()?, array(&[1.0, 2.0], &[1, 2]));
    let (path, names) = (folder.path().join("table.csv"), ["=cost", "size, \"m\""]);
    Options::new().columns(names).save(&path, &row)?;
    assert_eq!(std::fs::read_to_string(&path)?, "\"'=cost\",\"size, \"\"m\"\"\"\n1.0,2.0\n");
    assert_eq!(
        Options::new().columns(["one"]).save(&path, &row).unwrap_err().kind(),
        ErrorKind::Shape
    );
    let table = delimited::load(&path)?;
    assert_eq!((table.array, table.column_names), (row, names.map(String::from).to_vec()));
    Ok(())
}
