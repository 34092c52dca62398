//! Finds the principal components of some columns of a CSV file, and saves each row's coordinates
//! along them.
//!
//! `cargo run --example pca --features linalg [IN OUT COLUMN..]`
//!
//! Without columns it takes all. Without any arguments it looks at a made-up orchard.

use anyhow::{Result, bail};
use nd4rs::io::delimited::Options;
use nd4rs::prelude::*;

const ORCHARD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/orchard.csv");

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (table, out) = match &arguments[..] {
        [] => {
            (Options::new().columns(["height", "girth", "crown", "harvest"]).load(ORCHARD)?, None)
        }
        [input, out, columns @ ..] => (Options::new().columns(columns).load(input)?, Some(out)),
        _ => bail!("usage: pca [IN OUT COLUMN..]"),
    };
    table.notices.iter().for_each(|notice| eprintln!("note: {notice}"));

    // Columns have different units, so each gets the same spread.
    let (shares, coordinates) = components(&math::standardize(&table.array.into(), 0)?)?;
    let names: Vec<_> = (1..=shares.len()).map(|number| format!("PC{number}")).collect();
    for (name, share) in names.iter().zip(shares) {
        println!("{name} explains {:.1}% of the variance", 100.0 * share);
    }
    if let Some(out) = out {
        Options::new().columns(names).save(out, &coordinates)?;
    }
    Ok(())
}

/// Each component's share of the variance, and the rows' coordinates along them.
fn components(rows: &NdArray) -> Result<(Vec<f64>, NdArray)> {
    let (directions, lengths, _) = linalg::svd(&(rows - rows.mean(0)?))?;
    let squares = lengths.square()?;
    Ok(((&squares / squares.sum(..)?).to_vec()?, directions * lengths))
}

/// The points are (1, 1) ± 2 (3, 4) and (1, 1) ± (4, -3): 10 and 5 away, at right angles.
#[test]
fn finds_the_axes_of_a_rhombus() -> Result<()> {
    let rhombus = array![[7.0, 9.0], [-5.0, -7.0], [5.0, -2.0], [-3.0, 4.0]];
    let (shares, coordinates) = components(&rhombus)?;
    assert!(NdArray::from(shares).all_close(array![0.8, 0.2], 0.0, 1e-12)?);
    // An axis may point either way.
    let distances = array![[10.0, 0.0], [10.0, 0.0], [0.0, 5.0], [0.0, 5.0]];
    assert!(coordinates.abs()?.all_close(distances, 0.0, 1e-12)?);
    Ok(())
}
