//! Runs each Rust form in the tables of `docs/numpy.md`, and compares it with what NumPy gave for the
//! form beside it. `xtask/python/numpy_page.py` records those results from the page.

/// Defines `run`, which gives each form's text and result. Each form gets fresh values under the names
/// in brackets. The result of one that only writes is the first of them.
macro_rules! forms {
    ([$x:ident, $a:ident, $v:ident, $g:ident, $n:ident, $mask:ident, $rng:ident] $($form:expr;)+) => {
        #[allow(unused_variables, unused_mut, clippy::let_unit_value, reason = "forms differ in kind")]
        pub fn run() -> nd4rs::Result<Vec<(&'static str, serde_json::Value)>> {
            use crate::seen::Seen;
            Ok(vec![$({
                let [mut $x, $a, $v, $g, $n, $mask] = crate::given()?;
                let mut $rng = Rng::new(7);
                let result = $form;
                let seen = result.json();
                (stringify!($form), if seen.is_null() { $x.json() } else { seen })
            }),+])
        }
    };
}

mod forms;
mod seen;

use nd4rs::prelude::*;
use serde_json::Value;

const PAGE: &str = include_str!("../../../../docs/numpy.md");
const RESULTS: &str = include_str!("../../../../fixtures/numpy-page/results.json");

/// The values of the page's Python block.
fn given() -> nd4rs::Result<[NdArray; 6]> {
    let x = array![[1.0, 5.0, 3.0], [4.0, 2.0, 9.0]];
    let g = array![[1.0, f64::NAN, 3.0], [4.0, 2.0, f64::NAN]];
    let (a, v, mask) = (array![[4.0, 1.0], [1.0, 3.0]], array![2.5, -1.0, 0.5], x.greater(3)?);
    Ok([x, a, v, g, array![2i64, 0, 2, 1], mask])
}

#[test]
fn each_form_gives_what_numpy_gives() -> anyhow::Result<()> {
    let (_, tables) = PAGE.split_once("## Side by side").unwrap();
    let cells = |line: &str| {
        let row = line.strip_prefix("| `")?.replace("\\|", "|");
        let (numpy, ours) = row.strip_suffix("` |").unwrap().split_once("` | `").unwrap();
        Some((numpy.to_owned(), ours.to_owned()))
    };
    let rows: Vec<_> = tables.lines().filter_map(cells).collect();
    let (recorded, ran): (Vec<(String, Value)>, _) =
        (serde_json::from_str(RESULTS)?, forms::run()?);
    let without_spaces = |form: &str| form.split_whitespace().collect::<String>();

    for (((numpy, ours), (evaluated, expected)), (form, seen)) in
        rows.iter().zip(&recorded).zip(&ran)
    {
        assert_eq!(numpy, evaluated, "the page has changed; run `cargo xtask fixtures`");
        assert_eq!(without_spaces(ours), without_spaces(form), "the page and forms.rs differ");
        assert!(seen::agree(seen, expected), "{ours} gave {seen}, but {numpy} gives {expected}");
    }
    assert_eq!((recorded.len(), ran.len()), (rows.len(), rows.len()));
    Ok(())
}
