//! A confusion matrix as a file.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, anyhow};
use nd4rs::data::Evaluation;
use nd4rs::io::{Format, Writer, delimited, write_file};

use crate::picture::Picture;
use crate::terminal;

/// In the units of the drawing.
const CELL: usize = 44;
const LETTER: usize = 8;
const LONGEST_NAME: usize = 40;

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

pub fn check_format(path: &Path) -> Result<()> {
    match Format::from_extension(path) {
        Err(error) if !has_extension(path, "svg") && !has_extension(path, "png") => {
            Err(anyhow!("{}: {error}, .svg, .png", path.display()))
        }
        _ => Ok(()),
    }
}

/// Each row is an actual class, and each column a predicted one.
pub fn save(path: &Path, evaluation: &Evaluation) -> Result<()> {
    let matrix = evaluation.confusion()?;
    let names = Vec::from_iter(evaluation.classes().into_iter().map(|class| class.name));
    if has_extension(path, "svg") {
        let counts = matrix.to_vec()?;
        write_file(path, |file| {
            let mut file = io::BufWriter::new(file);
            Ok(svg(&mut file, &names, &counts).and_then(|()| file.flush())?)
        })?;
    } else if has_extension(path, "png") {
        let picture = Picture::new(&matrix, None)?;
        write_file(path, |file| Ok(picture.write(file)?))?;
    } else {
        Writer::create(path).delimited(delimited::Options::new().columns(names)).array(&matrix)?;
    }
    Ok(())
}

/// A cell is shaded by its share of its row, so that a rare class shows as well as a common one.
fn svg(out: &mut dyn Write, names: &[String], counts: &[u64]) -> io::Result<()> {
    let names =
        Vec::from_iter(names.iter().map(|name| format!("{:.LONGEST_NAME$}", terminal::line(name))));
    let margin = CELL + LETTER * names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    let (body, half) = (CELL * names.len(), CELL / 2);
    let (side, middle) = (margin + body + half, margin + body / 2);
    writeln!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{side}" height="{side}" font-family="sans-serif" font-size="13" text-anchor="middle">
<rect width="{side}" height="{side}" fill="white"/>
<text x="{middle}" y="18" font-weight="bold">predicted</text>
<text transform="translate(18 {middle}) rotate(-90)" font-weight="bold">actual</text>"#
    )?;
    for (class, (name, row)) in names.iter().zip(counts.chunks(names.len())).enumerate() {
        // XML has no way to write the last two.
        let name = name
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace(['\u{fffe}', '\u{ffff}'], "?");
        let (y, edge, total) = (margin + class * CELL, margin - LETTER, row.iter().sum::<u64>());
        let baseline = y + half + 4;
        writeln!(out, r#"<text x="{edge}" y="{baseline}" text-anchor="end">{name}</text>"#)?;
        writeln!(
            out,
            r#"<text transform="translate({baseline} {edge}) rotate(-90)" text-anchor="start">{name}</text>"#
        )?;
        for (predicted, &count) in row.iter().enumerate().filter(|(_, count)| **count > 0) {
            let (x, share) = (margin + predicted * CELL, count as f64 / total as f64);
            let (fill, ink) = (
                colorous::BLUES.eval_continuous(share),
                if share > 0.5 { "white" } else { "black" },
            );
            writeln!(
                out,
                r##"<rect x="{x}" y="{y}" width="{CELL}" height="{CELL}" fill="#{fill:x}"/>"##
            )?;
            writeln!(out, r#"<text x="{}" y="{baseline}" fill="{ink}">{count}</text>"#, x + half)?;
        }
    }
    writeln!(
        out,
        r#"<rect x="{margin}" y="{margin}" width="{body}" height="{body}" fill="none" stroke="gray"/>"#
    )?;
    writeln!(out, "</svg>")
}
