//! All the events of a file, gathered by their tags.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use nd_core::{ErrorKind, INFER, Result, bail, error};
use nd_io::delimited::quoted;
use nd_ops::NdArray;

use super::{Content, Event, Events, Graph};

/// The events that have one tag and one kind of content.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Series {
    /// Its name. That of graphs is empty.
    pub tag: String,
    /// `scalar`, `histogram`, `tensor`, `graph` or `other`.
    pub kind: &'static str,
    /// The number of events.
    pub count: usize,
    /// The least step.
    pub first_step: i64,
    /// The greatest step.
    pub last_step: i64,
}

/// These read all the events that are left, and fail if one is damaged. A file that is still being
/// written gives its whole records, and a [notice](Self::notice).
impl<R: Read> Events<R> {
    /// Each series, in the order of the tags.
    pub fn series(&mut self) -> Result<Vec<Series>> {
        let mut all = BTreeMap::new();
        self.visit(|Event { tag, step, content, .. }| {
            let kind = match content {
                Content::Scalar(_) => "scalar",
                Content::Histogram(_) => "histogram",
                Content::Tensor(_) => "tensor",
                Content::Graph(_) => "graph",
                Content::Other => "other",
            };
            let series = all.entry((tag, kind)).or_insert_with_key(|(tag, _)| Series {
                tag: tag.clone(),
                kind,
                count: 0,
                first_step: step,
                last_step: step,
            });
            series.count += 1;
            series.first_step = series.first_step.min(step);
            series.last_step = series.last_step.max(step);
            Ok(())
        })?;
        Ok(all.into_values().collect())
    }

    /// Each series of scalars as rows of time, step and value, and then each histogram or tensor as
    /// `TAG/STEP`.
    pub fn arrays(&mut self) -> Result<Vec<(String, NdArray)>> {
        let (mut scalars, mut arrays) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        self.visit(|Event { wall_time, step, tag, content }| {
            match content {
                Content::Scalar(value) => {
                    scalars.entry(tag).or_default().extend([wall_time, step as f64, value])
                }
                Content::Histogram(array) | Content::Tensor(array) => {
                    _ = arrays.insert((tag, step), array)
                }
                _ => {}
            }
            Ok(())
        })?;
        let table = |(tag, rows): (_, Vec<_>)| Ok((tag, NdArray::from(rows).reshape([INFER, 3])?));
        let named = |((tag, step), array)| Ok((format!("{tag}/{step}"), array));
        scalars.into_iter().map(table).chain(arrays.into_iter().map(named)).collect()
    }

    /// Delimited text with a header and a row for each scalar, or only for those with the tag `only`.
    ///
    /// # Errors
    /// Also if there is none.
    #[doc(hidden)]
    pub fn scalar_table(&mut self, only: Option<&str>, separator: char) -> Result<Vec<u8>> {
        let (mut table, mut has_rows) = (Vec::new(), false);
        writeln!(table, "{}", ["wall_time", "step", "tag", "value"].join(&separator.to_string()))?;
        self.visit(|Event { wall_time, step, tag, content }| {
            let Content::Scalar(value) = content else { return Ok(()) };
            if only.is_some_and(|only| only != tag) {
                return Ok(());
            }
            has_rows = true;
            write!(table, "{wall_time}{separator}{step}{separator}{}{separator}", quoted(&tag))?;
            // Nearly all were logged as `f32`, which has fewer digits.
            match f64::from(value as f32) == value {
                true => Ok(writeln!(table, "{:?}", value as f32)?),
                false => Ok(writeln!(table, "{value:?}")?),
            }
        })?;
        if !has_rows {
            bail!(NotFound, "holds no {}scalars", if only.is_some() { "such " } else { "" });
        }
        Ok(table)
    }

    /// The graph that was logged last.
    ///
    /// # Errors
    /// Also if there is none.
    pub fn last_graph(&mut self) -> Result<Graph> {
        let mut last = None;
        self.visit(|event| {
            if let Content::Graph(graph) = event.content {
                last = Some(graph);
            }
            Ok(())
        })?;
        last.ok_or_else(|| error!(NotFound, "holds no graph"))
    }

    /// Says where the file is cut short, if one of these calls found that it is.
    pub fn notice(&self) -> Option<&str> {
        self.notice.as_deref()
    }

    fn visit(&mut self, mut visit: impl FnMut(Event) -> Result<()>) -> Result<()> {
        while let Some(event) = self.next() {
            match event {
                Err(error) if error.kind() == ErrorKind::Truncated => {
                    self.notice = Some(error.to_string())
                }
                event => visit(event?)?,
            }
        }
        Ok(())
    }
}
