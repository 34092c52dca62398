//! Columns by their numbers.

use nd_core::Result;
use nd_io::delimited::{Options, Table};

use super::array;

fn read(text: &str, columns: &[&str]) -> Result<Table> {
    Options::new().columns(columns.iter().copied()).read(text.as_bytes())
}

#[test]
fn numbers_choose_with_or_without_a_header() -> Result<()> {
    let body = "oak,21.5,0.75,7\nash,18,0.5,9\n";
    for top in ["", "kind,height,girth,age\n", "Trees\n\nkind,height,girth,age\n"] {
        for columns in [&["1", "2"][..], &["1-2"], &["-3", "-2"]] {
            let table = read(&format!("{top}{body}"), columns)?;
            assert_eq!(
                table.array,
                array(&[21.5, 0.75, 18.0, 0.5], &[2, 2]),
                "{top:?} {columns:?}"
            );
            assert_eq!(
                table.column_names,
                if top.is_empty() { &[][..] } else { &["height", "girth"] }
            );
        }
    }
    let missing = read(body, &["1", "4"]).unwrap_err().to_string();
    assert_eq!(missing, "there is no column 4; they are numbered 0 to 3");
    Ok(())
}

#[test]
fn a_name_that_is_a_numeral_wins() -> Result<()> {
    for (text, name) in [
        ("land,2023,2024\n1,5,6\n", "2023"),
        ("2022,2023,2024\n1,5,6\n", "2023"),
        ("id,2,1\n1,5,6\n", "2"),
        (",0,1\n0,5,6\n", "0"),
    ] {
        assert_eq!(read(text, &[name])?.array, array(&[5.0], &[1, 1]), "{text:?}");
    }
    let unclear = "2,0,1\n4,5,6\n";
    assert!(read(unclear, &["0"]).unwrap_err().to_string().ends_with("set the header"));
    let with = |header| Options::new().columns(["0"]).header(header).read(unclear.as_bytes());
    assert_eq!(with(true)?.array, array(&[5.0], &[1, 1]));
    assert_eq!(with(false)?.array, array(&[2.0, 4.0], &[2, 1]));
    Ok(())
}
