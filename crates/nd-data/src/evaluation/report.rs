//! An evaluation as text for people, and as JSON for programs.

use std::fmt;

use nd_ops::NdArray;
use serde_json::{Value, json};

use super::{Evaluation, Task};

/// The most classes whose confusion matrix is printed.
const MOST_PRINTED: usize = 20;
/// The most classes whose confusion matrix is put in JSON, where a cell takes 32 bytes.
const MOST_IN_JSON: usize = 2048;

impl Evaluation {
    /// All the figures, with null for those that are undefined.
    ///
    /// | Task | Keys, beside `task` and `examples` |
    /// |---|---|
    /// | `classification` | `accuracy`, `precision`, `recall`, `f1`, `roc_auc`, `roc_auc_uncertainty`, `classes`, `confusion` |
    /// | `multi-label` | The same, without `confusion` |
    /// | `regression` | `mse`, `mae`, `rmse`, `rse`, `r2`, `correlation`, `columns` |
    ///
    /// `classes` and `columns` list objects with the fields of [`ClassFigures`](super::ClassFigures)
    /// and [`ColumnFigures`](super::ColumnFigures). `confusion` is a list of rows, or null if there
    /// are more than 2,048 classes.
    #[doc(alias = "toJson")]
    pub fn to_json(&self) -> String {
        self.to_value().to_string()
    }

    #[doc(hidden)]
    pub fn to_value(&self) -> Value {
        if self.task == Task::Regression {
            let columns = self.columns().into_iter().map(|column| {
                json!({
                    "name": column.name, "count": column.count, "mse": column.mse,
                    "mae": column.mae, "rmse": column.rmse, "rse": column.rse, "r2": column.r2,
                    "correlation": column.correlation,
                })
            });
            return json!({
                "task": self.task.name(), "examples": self.count, "mse": self.mse(),
                "mae": self.mae(), "rmse": self.rmse(), "rse": self.rse(), "r2": self.r2(),
                "correlation": self.correlation(), "columns": columns.collect::<Value>(),
            });
        }
        let classes = self.classes().into_iter().map(|class| {
            json!({
                "name": class.name, "support": class.support, "predicted": class.predicted,
                "true_positives": class.true_positives, "accuracy": class.accuracy,
                "precision": class.precision, "recall": class.recall, "f1": class.f1,
                "roc_auc": class.roc_auc,
            })
        });
        let mut report = json!({
            "task": self.task.name(), "examples": self.count, "accuracy": self.accuracy(),
            "precision": self.precision(), "recall": self.recall(), "f1": self.f1(),
            "roc_auc": self.roc_auc(), "roc_auc_uncertainty": self.roc_auc_uncertainty(),
            "classes": classes.collect::<Value>(),
        });
        if self.task == Task::Classification {
            report["confusion"] = self.confusion_rows(MOST_IN_JSON).into();
        }
        report
    }

    fn confusion_rows(&self, most_classes: usize) -> Option<Vec<Vec<i64>>> {
        let classes = Some(self.counts.tallies.len()).filter(|&count| count <= most_classes)?;
        let cells = self.confusion().and_then(NdArray::into_vec).ok()?;
        Some(cells.chunks(classes.max(1)).map(<[i64]>::to_vec).collect())
    }

    fn write_classes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headline = [
            ("accuracy", self.accuracy()),
            ("precision", self.precision()),
            ("recall", self.recall()),
            ("F1", self.f1()),
            ("ROC AUC", self.roc_auc()),
        ];
        self.write_headline(f, &headline)?;
        let uncertainty = self.roc_auc_uncertainty();
        // Less would not show in four decimals.
        if uncertainty >= 5e-5 {
            write!(
                f,
                "\nThe scores were rounded, so ROC AUC may be off by up to {uncertainty:.4}."
            )?;
        }
        if self.is_binary() {
            write!(f, "\nPrecision, recall and F1 are those of class {}.", escaped(&self.name(1)))?;
        }

        let heading = ["class", "examples", "precision", "recall", "F1", "ROC AUC"];
        let mut lines = vec![heading.map(String::from).to_vec()];
        for class in self.classes() {
            let figures = [class.precision, class.recall, class.f1, class.roc_auc];
            lines.push(line(&class.name, class.support, &figures));
        }
        f.write_str("\n\n")?;
        write_table(f, &lines)?;

        let Some(rows) = self.confusion_rows(MOST_PRINTED) else { return Ok(()) };
        // The columns go by number, because names would make them too wide.
        let numbers = (0..rows.len()).map(|class| class.to_string());
        let mut lines = vec![["actual \\ predicted".into()].into_iter().chain(numbers).collect()];
        for (class, row) in rows.iter().enumerate() {
            let title = match self.name(class) {
                name if name == class.to_string() => name,
                name => format!("{class} {}", escaped(&name)),
            };
            lines.push([title].into_iter().chain(row.iter().map(i64::to_string)).collect());
        }
        f.write_str("\n\n")?;
        write_table(f, &lines)
    }

    fn write_columns(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headline = [
            ("MSE", self.mse()),
            ("MAE", self.mae()),
            ("RMSE", self.rmse()),
            ("RSE", self.rse()),
            ("R2", self.r2()),
            ("correlation", self.correlation()),
        ];
        self.write_headline(f, &headline)?;
        if self.width == 1 {
            return Ok(());
        }
        let heading = ["column", "examples"].into_iter().chain(headline.map(|(title, _)| title));
        let mut lines = vec![heading.map(String::from).collect()];
        for c in self.columns() {
            lines.push(line(&c.name, c.count, &[c.mse, c.mae, c.rmse, c.rse, c.r2, c.correlation]));
        }
        f.write_str("\n\n")?;
        write_table(f, &lines)
    }

    fn write_headline(&self, f: &mut fmt::Formatter<'_>, figures: &[(&str, f64)]) -> fmt::Result {
        let mut lines = vec![line("examples", self.count, &[])];
        lines.extend(figures.iter().map(|&(title, figure)| vec![title.into(), number(figure)]));
        write_table(f, &lines)
    }
}

/// The headline figures, a line for each class or column, and the confusion matrix of up to 20
/// classes. An undefined figure is a dash.
impl fmt::Display for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.task {
            _ if self.count == 0 => f.write_str("no examples"),
            Task::Regression => self.write_columns(f),
            _ => self.write_classes(f),
        }
    }
}

fn line(name: &str, count: u64, figures: &[f64]) -> Vec<String> {
    let figures = figures.iter().copied().map(number);
    [escaped(name), count.to_string()].into_iter().chain(figures).collect()
}

fn number(figure: f64) -> String {
    match figure.abs() {
        size if size.is_nan() => "-".into(),
        0.0 | 0.001..1e7 => format!("{figure:.4}"),
        _ => format!("{figure:.3e}"),
    }
}

/// The name without the characters that a terminal would act on, those that turn text round too.
fn escaped(name: &str) -> String {
    let mut text = String::new();
    for c in name.chars() {
        match c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            true => text.extend(c.escape_default()),
            false => text.push(c),
        }
    }
    text
}

/// Writes lines of equally many cells, the first aligned left and the others right.
fn write_table(f: &mut fmt::Formatter<'_>, lines: &[Vec<String>]) -> fmt::Result {
    let length = |cell: &String| cell.chars().count();
    let width = |column: usize| lines.iter().map(|line| length(&line[column])).max().unwrap_or(0);
    let widths: Vec<_> = (0..lines[0].len()).map(width).collect();
    for (index, line) in lines.iter().enumerate() {
        // A width in a format string must be below 65,536, and a name need not be.
        let padding = " ".repeat(widths[0] - length(&line[0]));
        write!(f, "{}{}{padding}", if index == 0 { "" } else { "\n" }, line[0])?;
        for (cell, &width) in line.iter().zip(&widths).skip(1) {
            write!(f, "  {cell:>width$}")?;
        }
    }
    Ok(())
}
