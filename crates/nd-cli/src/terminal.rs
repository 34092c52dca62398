//! Printing text that came from files, without letting it steer the terminal.

use std::fmt::Display;
use std::io::{self, Write};

/// Control characters, and those that reorder the text around them.
fn steers(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, kept: &[char], escaped: fn(char) -> String) -> String {
    text.chars().fold(String::new(), |mut safe, c| {
        match steers(c) && !kept.contains(&c) {
            true => safe.push_str(&escaped(c)),
            false => safe.push(c),
        }
        safe
    })
}

/// `text` as one harmless line.
pub fn line(text: impl Display) -> String {
    escape(&text.to_string(), &[], |c| c.escape_default().to_string())
}

/// `text` with only its line ends and tabs left as they are.
pub fn lines(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), &['\n', '\t'], |c| c.escape_default().to_string())
}

/// JSON itself escapes only the controls below the space.
pub fn json(value: &serde_json::Value) -> String {
    escape(&format!("{value:#}"), &['\n'], |c| format!("\\u{:04x}", u32::from(c)))
}

/// Prints to standard error. If that is closed, there is nobody to tell.
pub fn report(kind: &str, message: impl Display) {
    let _ = crate::progress::aside(|| writeln!(io::stderr(), "{kind}: {}", line(message)));
}

/// Tells of something that was skipped, assumed or lost.
pub fn note(message: impl Display) {
    report("note", message);
}

/// Prints rows with their columns lined up.
pub fn table(out: &mut impl Write, rows: &[impl AsRef<[String]>]) -> io::Result<()> {
    // One very long name must not pad every other row.
    const WIDEST: usize = 80;
    let rows = || rows.iter().map(AsRef::as_ref);
    let width = |column: usize| rows().map(|row| row[column].chars().count().min(WIDEST)).max();
    let widths: Vec<_> = (0..rows().next().map_or(0, <[_]>::len)).filter_map(width).collect();
    for row in rows() {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  "));
        writeln!(out, "{}", cells.collect::<String>().trim_end())?;
    }
    Ok(())
}

/// `1 array`, `2 arrays`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Six significant digits, for figures that were computed.
pub fn rounded(value: f64) -> String {
    format!("{:?}", format!("{value:.5e}").parse().unwrap_or(value))
}
