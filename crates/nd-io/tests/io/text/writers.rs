//! Tables as other programs save them, through the reader that `load` uses, which has no notices.
//! The texts follow what pandas 3.1 and R 4.6 write.

use nd_buffer::HostArray;
use nd_core::{DType, Result};
use nd_io::Reader;
use nd_io::delimited::{self, EmptyRows, Options, Separator};
use proptest::prelude::*;

use super::{array, written};
use crate::manifest::assert_same;

const NAN: f64 = f64::NAN;

fn load(text: &str) -> Result<HostArray> {
    Reader::new(text.as_bytes()).array()
}

/// Each text gives these rows, with any line end, byte-order mark and title.
#[track_caller]
fn assert_loads<const N: usize>(texts: &[&str], rows: &[[f64; N]]) {
    let expected = array(rows.as_flattened(), &[rows.len(), N]);
    for text in texts {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        for text in [text.to_string(), windows, format!("# made today\n\n{text}\n\n")] {
            assert_same(&load(&text).unwrap_or_else(|e| panic!("{text:?}: {e}")), &expected, &text);
        }
    }
}

#[track_caller]
fn assert_refused(texts: &[&str], line: u64, advice: &str) {
    for text in texts {
        let error = load(text).expect_err(text).to_string();
        assert!(
            error.starts_with(&format!("line {line}")) && error.contains(advice),
            "{text:?}: {error}"
        );
    }
}

#[test]
fn row_labels_are_no_values() {
    let pandas = [
        ",a,b\n0,1.5,10.0\n1,2.5,20.0\n",
        ",0,1\n0,1.5,10.0\n1,2.5,20.0\n",
        ",,a,b\nx,1,1.5,10.0\ny,2,2.5,20.0\n",
        ",a,b\n2024-01-01,1.5,10.0\n2024-01-02,2.5,20.0\n",
        ",Unnamed: 0,a,b\n0,0,1.5,10.0\n1,1,2.5,20.0\n",
        ",x,x\n,p,q\nid,,\n0,1.5,10.0\n1,2.5,20.0\n",
        ",a,b\n#one,1.5,10.0\n\"two,\nlines\",2.5,20.0\n",
        "\ta\tb\n0\t1.5\t10.0\n1\t2.5\t20.0\n",
        "\t0\t1\nrun 7\t1.5\t10.0\n1 2\t2.5\t20.0\n",
        ",0,1\n#ff0000,1.5,10.0\n#00ff00,2.5,20.0\n",
        ",# of trees,b\n0,1.5,10.0\n1,2.5,20.0\n",
        ";a;b\n0;1,5;10,0\n1;2,5;20,0\n",
    ];
    let r = [
        "\"\",\"a\",\"b\"\n\"1\",1.5,10\n\"2\",2.5,20\n",
        "\"\";\"2023\";\"2024\"\n\"1\";1,5;10\n\"2\";2,5;20\n",
        "\"a\" \"b\"\n\"1\" 1.5 10\n\"2\" 2.5 20\n",
        "\"a\" \"b\"\n\"Mazda RX4\" 1.5 10\n\"Mazda RX4 Wag\" 2.5 20\n",
        "\"1\" 1.5 10\n\"2\" 2.5 20\n",
        "a\tb\noak\t1.5\t10\nash\t2.5\t20\n",
    ];
    assert_loads(&[&pandas[..], &r].concat(), &[[1.5, 10.0], [2.5, 20.0]]);
    let titled = [pandas[0], pandas[1], r[0], r[2]].map(|text| format!("Orchard\n{text}"));
    assert_loads(&titled.each_ref().map(String::as_str), &[[1.5, 10.0], [2.5, 20.0]]);
    let vectors = [",0\n0,1.5\n1,2.0\n", "\"x\"\n\"1\" 1.5\n\"2\" 2\n"];
    assert_loads(&vectors, &[[1.5], [2.0]]);
    for text in [pandas[0], pandas[2], r[0], r[2]] {
        assert_eq!(delimited::read(text.as_bytes()).unwrap().column_names, ["a", "b"]);
        let chosen = Options::new().columns(["b"]).read(text.as_bytes()).unwrap();
        assert_eq!(chosen.array, array(&[10.0, 20.0], &[2, 1]));
    }
    // An index with a name is a column like any other.
    assert_loads(&["id,a\n0,1.5\n1,2.5\n"], &[[0.0, 1.5], [1.0, 2.5]]);
    assert_refused(&["day,a\n2024-01-01,1.5\n2024-01-02,2.5\n"], 2, "the columns to take");
    assert_refused(&[",x,y\n,1,2\n0,1.5,10.0\n1,2.5,20.0\n"], 2, "set the lines to skip");
}

#[test]
fn a_first_row_in_doubt_needs_the_header_option() {
    let texts = [
        "0,1\n1.5,10.0\n2.5,20.0\n",
        "2023,2024\n1.5,10\n2.5,20\n",
        "400;450\n1,5;10,0\n2,5;20,0\n",
        ",2023,2024\n0,1.5,10.0\n1,2.5,20.0\n",
        "id,0\n1.5,10\n2.5,20\n",
        "a,b\n0,1.5,10.0\n1,2.5,20.0\n",
        " a b\n0 1.5 10.0\n1 2.5 20.0\n",
        "a b\n3 1.5 10\n1 2.5 20\n",
    ];
    assert_refused(&texts, 1, "set the header");
    for text in texts {
        let table = Options::new().header(true).read(text.as_bytes()).unwrap();
        assert_eq!(table.array, array(&[1.5, 10.0, 2.5, 20.0], &[2, 2]), "{text:?}");
    }
    assert_refused(&["0\n18.25\n7.0\n", "0\n\"\"\n18.25\n", ",1.5\n2,3\n"], 1, "set the header");
    let unusual = ["0\n0.5\n1e-05\n", "0\n0.5\ninf\n", "0,1\n1e-05,2e-05\n", "0,1\nTrue,False\n"];
    assert_refused(&unusual, 1, "set the header");
    for text in ["x\n1\t1.5\n2\t2.5\n", "x\n1,1.5\n2,2.5\n"] {
        assert_refused(&[text], 1, "set the header");
        let table = Options::new().header(true).read(text.as_bytes()).unwrap();
        assert_eq!(table.array, array(&[1.5, 2.5], &[2, 1]), "{text:?}");
    }
    assert_loads(&["\"0.25\",\"0.5\"\n1.5,2.5\n"], &[[1.5, 2.5]]);
    let table = Options::new().header(false).read(&b",1.5\n2,3\n"[..]).unwrap();
    assert_same(&table.array, &array(&[NAN, 1.5, 2.0, 3.0], &[2, 2]), "no header");

    assert_loads(
        &["0,1\n2,3\n", "0.0,1.0\n2.0,3.0\n", "\"7\",\"8\"\n0.0,1.0\n2.0,3.0\n"],
        &[[0.0, 1.0], [2.0, 3.0]],
    );
    assert_loads(&["0\n0.5\n1\n"], &[[0.0], [0.5], [1.0]]);
    assert_loads(&["1,2\n3.5,4.5\n"], &[[1.0, 2.0], [3.5, 4.5]]);
}

#[test]
fn missing_values_are_nan() {
    let texts = [
        "a,b\n1.5,\n,20.0\n",
        "1.5,\n,20.0\n",
        "a;b\n1,5;\n\n;20\n;;\n",
        ",a,b\n0,\"1,5\",\n1,,\"20,0\"\n",
        "\"a\",\"b\"\n1.5,NA\nNA,20\n",
        "\"a\" \"b\"\n\"1\" 1.5 NA\n\"2\" NA 20\n",
        "[[1.5,null],[null,20.0]]",
    ];
    assert_loads(&texts[..6], &[[1.5, NAN], [NAN, 20.0]]);
    assert_same(&load(texts[6]).unwrap(), &load(texts[0]).unwrap(), "JSON");
    let series = [
        "w\n\"\"\n18.25\n7\n",
        "\"\"\n18.25\n7.0\n",
        ",w\nx,\ny,18.25\nz,7.0\n",
        "\"x\"\nNA\n18.25\n7\n",
    ];
    assert_loads(&series, &[[NAN], [18.25], [7.0]]);
    assert_loads(
        &["\"a\" \"b\"\n\"x\" NA NA\n\"y\" 1 2\n", "a,b\nNA,NA\n1,2\n"],
        &[[NAN, NAN], [1.0, 2.0]],
    );
    assert_loads(&["a,b\n1.5,\n2.5,\n"], &[[1.5, NAN], [2.5, NAN]]);
    assert_loads(&["Na\n1.5\n", "1.5,\n"], &[[1.5]]);
    let error = Options::new().dtype(DType::I32).read(&b"1,2\n,4"[..]).unwrap_err();
    assert_eq!(error.to_string(), "line 2, column 1: a missing value needs a float; set the dtype");
}

/// What `to_csv(index=False)` writes for a row of NaN is also a spreadsheet's empty row.
#[test]
fn an_empty_row_in_doubt_needs_its_option() {
    let read = |text: &str, meaning| Options::new().empty_rows(meaning).read(text.as_bytes());
    for (text, line, gap) in [
        ("a,b\n1.5,2.5\n,\n3.5,4.5\n", 3, 1),
        ("a\tb\r\n1.5\t2.5\r\n\t\r\n3.5\t4.5\r\n", 3, 1),
        ("\"a\",\"b\"\n1.5,2.5\n\"\",\"\"\n3.5,4.5\n", 3, 1),
        ("a;b\n;\n1,5;2,5\n3,5;4,5\n", 2, 0),
        (",\n1.5,2.5\n3.5,4.5\n", 1, 0),
        ("a,b,\n1.5,2.5,\n,,\n3.5,4.5,\n", 3, 1),
        ("a,b\r\r\n1.5,2.5\r\r\n,\r\r\n3.5,4.5\r\r\n", 3, 1),
    ] {
        assert_refused(&[text], line, "set the empty rows");
        let mut rows = vec![[1.5, 2.5], [3.5, 4.5]];
        let skipped = read(text, EmptyRows::Skip).unwrap().array;
        assert_same(&skipped, &array(rows.as_flattened(), &[2, 2]), text);
        rows.insert(gap, [NAN; 2]);
        let kept = read(text, EmptyRows::Missing).unwrap().array;
        assert_same(&kept, &array(rows.as_flattened(), &[3, 2]), text);
    }
    assert!(Options::new().columns(["b"]).read(&b"a,b\n,\nx,1\n"[..]).is_err());

    // No row of missing values looks like these.
    let certain =
        ["Orchard,\n,\na,b\n1.5,2.5\n\n3.5,4.5\n", ",a,b\n0,1.5,2.5\n,,\n1,3.5,4.5\n,,\n"];
    assert_loads(&certain, &[[1.5, 2.5], [3.5, 4.5]]);
    // Those at the end shift no row, and no integer is missing.
    assert_loads(&["a,b\n1.5,2.5\n3.5,4.5\n,\n,\n"], &[[1.5, 2.5], [3.5, 4.5]]);
    let whole = Options::new().dtype(DType::I32).read(&b"a,b\n1,2\n,\n3,4\n"[..]).unwrap();
    assert_eq!(whole.array.shape(), [2, 2]);

    assert_loads(&["a\n1.5\n  \n# x\n3.5\n"], &[[1.5], [3.5]]);

    let column = "a\n1.5\n\n3.5\n";
    assert_refused(&[column, "# x\n1.5\n\n3.5\n", "Orchard\na\n\n1.5\n"], 3, "set the empty rows");
    let kept = read(column, EmptyRows::Missing).unwrap().array;
    assert_same(&kept, &array(&[1.5, NAN, 3.5], &[3, 1]), column);
    assert_eq!(read(column, EmptyRows::Skip).unwrap().array, array(&[1.5, 3.5], &[2, 1]));
    let words = Options::new().dtype(DType::Utf8).empty_rows(EmptyRows::Missing);
    let words = words.read(&b"a\nx\n\ny\n"[..]).unwrap().array;
    assert_eq!(Vec::from_iter(words.strings().unwrap()), ["a", "x", "", "y"]);
    // The value may be in a later block than the blank line.
    assert_refused(&[&format!("1\n2\n{}3\n", "\n".repeat(3 << 20))], 3, "set the empty rows");
}

#[test]
fn a_doubled_carriage_return_makes_no_empty_row() {
    let table = delimited::read(&b"1.5\r\r\n2.5\r\r\n3.5\r\r\n"[..]).unwrap();
    assert_eq!(table.array, array(&[1.5, 2.5, 3.5], &[3, 1]));
    // The first block ends at each byte of a line in turn.
    for padding in 0..16 {
        let text = " ".repeat(padding) + &"1.50000000000\r\r\n".repeat(140_000);
        let table = Options::new().empty_rows(EmptyRows::Missing).read(text.as_bytes()).unwrap();
        assert_eq!(table.array.shape(), [140_000, 1]);
    }
}

#[test]
fn a_single_column_tells_its_titles_from_its_values() {
    assert_refused(&["w\nabout 1.5\n2.5\n", "net w\nabout 1\n2\n"], 2, "is not a number");
    let titled = ["Orchard 7\n\"\"\nw\n1.5\n2.5\n", "Orchard\n\"\"\n\"\"\nw\n1.5\n2.5\n"];
    assert_loads(&titled, &[[1.5], [2.5]]);
    assert_loads(&["w\n\"\"\n2.5\n"], &[[NAN], [2.5]]);
}

#[test]
fn numbered_columns_above_integers_are_values_only_if_we_could_have_written_them() {
    assert_refused(&["0,1,2\n5,,7\n8,9,10\n"], 1, "set the header");
    let notices = |text: &str| delimited::read(text.as_bytes()).unwrap().notices;
    let told = r#"line 1: took "0,1,2" for values; if it numbers the columns, set the header"#;
    assert_eq!(notices("0,1,2\n5,6,7\n8,9,10\n"), [told]);
    assert!(notices("0,1,2\n3,4,5\n").is_empty());
}

#[test]
fn error_cells_are_neither_comments_nor_headers() {
    let cells = [
        "#NV",
        "#N/A",
        "#N/A N/A",
        "#SPILL!",
        "#¡DIV/0!",
        "#ЗНАЧ!",
        "#名前?",
        "#EN ESPERA!",
        "#Num!",
        "#SAKNAS",
        "Err:502",
        "Fehler:502",
    ];
    for cell in cells {
        let texts = [
            "a;b\n1;2\nX;5\n3;4",
            "a;b\n1;2\n5;X\n3;4",
            "Title\na;b\nX;X\n3;4",
            "w\n1\nX\n3",
            "Title\nw\nX\n3",
        ];
        for text in texts.map(|text| text.replace('X', cell)) {
            assert_refused(&[&text], 3, "is not a number");
        }
    }
    assert_refused(
        &["1;2\n###;5\n", "1\t2\n#NV\t\n", "1;2\n#NV;WAHR\n", "1,2\n3,1.#INF\n"],
        2,
        "is not a number",
    );
    let comments = ["#X,Y", "#note", "# NV", "#TODO fix this", "########", "#5,6", "#", "## Title"];
    let texts = comments.map(|comment| format!("{comment}\n1.5,2\n{comment}\n3,4 #5\n"));
    assert_loads(&texts.each_ref().map(String::as_str), &[[1.5, 2.0], [3.0, 4.0]]);
}

#[test]
fn separators_within_numbers_are_read_or_refused() {
    let one_column = ["a\n1,5\n2,25", "\"x\"\n1,5\nNA\n2\n", "a\n1 234\n5 678"];
    assert_refused(&one_column, 2, "set the separator");
    assert_refused(
        &["1,05\n2,5", "-0,5\n1,5", "1,5\n2", "1 005\n2 345", "1 234,5\n987,5", "1.234,5\n987,25"],
        1,
        "set the separator",
    );
    assert_refused(&["1.234;5\n", "1.234\n987\n", "1.234\t2\n987\t3\n"], 1, "set the decimal mark");
    assert_refused(&["a;b\n1.234;5.678\n"], 2, "set the decimal mark");
    assert_loads(&["1.234;5.678\n", "1.234\t5.678\n", "a,b\n1.234,5.678\n"], &[[1.234, 5.678]]);
    assert_loads(&["a;b\n1 234,5;2\n"], &[[1234.5, 2.0]]);
    let late = format!("1.5;2\n{}3;4,5\n", "1;2\n".repeat(600_000));
    assert_refused(&[&late], 600_002, "on line 1 a decimal point");
    // The name says that there is one column.
    let chosen = Options::new().columns(["a"]).read(one_column[0].as_bytes()).unwrap();
    assert_eq!(chosen.array, array(&[1.5, 2.25], &[2, 1]));
    let parted = Options::new().columns(["a"]).separator(Separator::Comma);
    assert!(parted.read(one_column[0].as_bytes()).is_err());
}

#[test]
fn long_integers_stay_exact() {
    let signed = array(&[9_007_199_254_740_993i64, -9_007_199_254_740_995, 2, 1000], &[2, 2]);
    let texts = [
        "9007199254740993,-9007199254740995\n2.0,1e3\n",
        "a;b\n\"9007199254740993\";\u{2212}9007199254740995\n2;1000\n",
        "[[9007199254740993,-9007199254740995],[2,1000]]",
        &written(|out| nd_io::txt::write(out, &signed)),
    ];
    texts.iter().for_each(|text| assert_eq!(load(text).unwrap(), signed, "{text:?}"));
    assert_eq!(load("18446744073709551615\n0\n").unwrap(), array(&[u64::MAX, 0], &[2, 1]));
    assert_eq!(load("9223372036854775807\n").unwrap(), array(&[i64::MAX], &[1, 1]));
    // These are powers of two, which f64 holds.
    assert_loads(
        &["9007199254740992;1180591620717411303424;0.5"],
        &[[2f64.powi(53), 2f64.powi(70), 0.5]],
    );
    let mixed = [
        "9007199254740993;0.5",
        "9007199254740993;NA",
        "18446744073709551615;-1",
        "1180591620717411303425",
    ];
    assert_refused(&mixed, 1, "set the dtype");
    assert!(load("[9007199254740993,0.5]").unwrap_err().to_string().ends_with("set the dtype"));
    let rounded = Options::new().dtype(DType::F64).read(mixed[0].as_bytes()).unwrap();
    assert_eq!(rounded.array, array(&[2f64.powi(53), 0.5], &[1, 2]));

    let mut values = Vec::from_iter(0..600_000i64);
    values[500_001] = i64::MIN + 1;
    let long = array(&values, &[300_000, 2]);
    assert!(load(&written(|out| delimited::write(out, &long))).unwrap() == long);
}

#[test]
fn labels_may_span_lines_anywhere_in_a_long_table() {
    const ROWS: usize = 150_000;
    let rows: String = (0..ROWS).map(|row| format!("\"x,1\ny,3\n\",{row}.5\n")).collect();
    let values = Vec::from_iter((0..ROWS).map(|row| row as f64 + 0.5));
    assert!(load(&format!(",a\n{rows}")).unwrap() == array(&values, &[ROWS, 1]));
    assert_refused(&[&format!(",a\n{rows}\"x,1\n")], 3 * ROWS as u64 + 2, "never closed");
}

#[test]
fn nested_lists_have_their_shape() {
    assert_eq!(load("[[5.1,3.5],[1.4,0.2]]").unwrap(), array(&[5.1, 3.5, 1.4, 0.2], &[2, 2]));
    assert_eq!(load("[\n [ [1], [true] ]\n]\n").unwrap(), array(&[1.0, 1.0], &[1, 2, 1]));
    assert_eq!(load("[[],[]]").unwrap(), array::<f64>(&[], &[2, 0]));
    let uneven = ["[[1,2],[3]]", "[[1],[2,3]]", "[[1],2]", "[1,[2]]", "[[],[[1]]]"];
    for text in uneven {
        assert!(load(text).unwrap_err().to_string().starts_with("item 1"), "{text}");
    }
    assert_loads(&["[Orchard]\n1.5,2\n"], &[[1.5, 2.0]]);
}

proptest! {
    /// Small numbers and thousandths are the ones that could pass for names or grouped digits.
    #[test]
    fn our_own_tables_load_whole(
        cells in prop::collection::vec(prop_oneof![-1..4i32, 1000..2100], 6),
        columns in 1usize..4,
        scale in prop::sample::select(&[1.0, 1000.0][..]),
    ) {
        let shape = [6 / columns, columns];
        let floats = |scale: f64| array(&Vec::from_iter(cells.iter().map(|&it| f64::from(it) / scale)), &shape);
        for separator in [Separator::Comma, Separator::Semicolon, Separator::Tab, Separator::Pipe, Separator::Spaces] {
            for names in [&[][..], &["0", "b", "2024"][..columns], &["a", "b", "c"][..columns]] {
                let options = Options::new().separator(separator).columns(names.iter().copied());
                for (saved, expected) in [(array(&cells, &shape), floats(1.0)), (floats(scale), floats(scale))] {
                    let text = written(|out| options.write(out, &saved));
                    prop_assert_eq!(load(&text).map_err(|it| it.to_string()), Ok(expected), "{}", text);
                }
            }
        }
    }
}
