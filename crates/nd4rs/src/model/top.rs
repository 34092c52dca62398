//! The likeliest classes of each example.

use std::path::PathBuf;

use nd_core::bail;

use super::AnyRunner;
use super::job::{Answer, Job};
use crate::cnn::Channels;
use crate::{Ellipsis, NdArray, Result, s};

/// The likeliest classes of one example.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ranking {
    /// Its file, if it is one.
    pub file: Option<PathBuf>,
    /// From the highest score down. Of equal scores, the first class comes first. There are none if a
    /// score is NaN, as it is for an example with a missing value.
    pub guesses: Vec<Guess>,
}

/// A class with its score.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Guess {
    /// The number of the class, from 0.
    pub number: usize,
    /// Its name, or else its number.
    pub name: String,
    /// What the model gave for it.
    pub score: f32,
}

impl AnyRunner<'_> {
    /// The `count` likeliest classes of each example. Those of a sequence are its last step's, and a
    /// single score is that of the second of two classes.
    ///
    /// ```
    /// # use nd4rs::prelude::*;
    /// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/jobs"))?;
    /// # if !cfg!(all(feature = "dl4j", feature = "pictures")) { return Ok(()) }
    /// let best = AnyModel::load("digits.zip")?.runner().input("seven.jpg").top(3)?;
    /// assert_eq!(best[0].guesses[0].name, "7");
    /// # Ok::<(), nd4rs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`run`](Self::run). Also if there are several results, the result is no row of scores for
    /// each example, or there is not one class name for each score.
    pub fn top(self, count: usize) -> Result<Vec<Ranking>> {
        let mut all = Vec::new();
        self.for_each_top(count, |ranking| {
            all.push(ranking);
            Ok(())
        })?;
        Ok(all)
    }

    /// As [`top`](Self::top), but hands over each example as it is done. An error of `visit` ends
    /// the run.
    pub fn for_each_top(
        self,
        count: usize,
        mut visit: impl FnMut(Ranking) -> Result<()>,
    ) -> Result<()> {
        let mut job = Job::new(self)?;
        job.check_one_output()?;
        job.each_batch(false, &mut |job, answer| {
            let scores = job.row_of_scores(&answer)?;
            let classes = scores.shape()[1];
            let names = job.names_of(classes, answer.label_names)?;
            let mut files = answer.files.into_iter();
            let mut order = Vec::with_capacity(classes);
            for row in scores.to_vec::<f32>()?.chunks(classes) {
                order.splice(.., 0..classes);
                if row.iter().any(|score| score.is_nan()) {
                    job.note("an example has no classes, since the model gives NaN for it");
                    order.clear();
                }
                let falling = |&a: &usize, &b: &usize| row[b].total_cmp(&row[a]).then(a.cmp(&b));
                if count < order.len() {
                    order.select_nth_unstable_by(count, falling);
                    order.truncate(count);
                }
                order.sort_unstable_by(falling);
                let guess = |&class: &usize| {
                    let name = names.get(class).cloned().unwrap_or_else(|| class.to_string());
                    Guess { number: class, name, score: row[class] }
                };
                visit(Ranking { file: files.next(), guesses: order.iter().map(guess).collect() })?;
            }
            Ok(())
        })
    }
}

impl Job<'_> {
    pub fn check_one_output(&self) -> Result<()> {
        if self.outputs.len() > 1 {
            let fetch = self.settings.front_end.fetch;
            bail!(Value, "the model gives the results {:?}; choose one with {fetch}", self.outputs);
        }
        Ok(())
    }

    /// The names of so many classes, from the settings or the model. It is empty if there are none.
    pub fn class_names(&self, count: usize) -> Result<&[String]> {
        let given = &self.settings.class_names[..];
        #[cfg(feature = "dl4j")]
        if let (Some(model), []) = (self.settings.model.as_dl4j(), given) {
            let is_output = self.outputs.iter().all(|name| self.output_number(name).is_some());
            return Ok(model.saved().class_names(count).filter(|_| is_output).unwrap_or_default());
        }
        if !given.is_empty() && given.len() != count {
            bail!(
                Value,
                "the model scores {count} classes, but there are {} class names",
                given.len()
            );
        }
        Ok(given)
    }

    /// As [`class_names`](Self::class_names), or else a data set's `label_names` if they are as many.
    pub fn names_of<'n>(&'n self, count: usize, label_names: &'n [String]) -> Result<&'n [String]> {
        let is_output = self.outputs.iter().all(|name| self.output_number(name).is_some());
        let names = self.class_names(count)?;
        Ok(if names.is_empty() && is_output && label_names.len() == count {
            label_names
        } else {
            names
        })
    }

    /// Which of the model's outputs a result is, if any.
    pub fn output_number(&self, name: &str) -> Option<usize> {
        #[cfg(feature = "dl4j")]
        let name = self.node(name).map_or(name, |node| &node.name);
        self.settings.model.output_names().iter().position(|own| own == name)
    }

    #[cfg(feature = "dl4j")]
    pub fn node(&self, name: &str) -> Option<&nd_dl4j::config::Node> {
        self.settings.model.as_dl4j()?.config().node(name)
    }

    /// An array of one result's kind, with the classes on axis 1.
    #[cfg_attr(not(feature = "dl4j"), allow(unused_variables))]
    pub fn classes_first(&self, result: usize, array: &NdArray) -> Result<NdArray> {
        let layout = self.usual_layout();
        #[cfg(feature = "dl4j")]
        let layout = self.node(&self.outputs[result]).map_or(layout, |node| node.layer.channels);
        if layout == Channels::Last && array.rank() > 2 {
            array.move_axis(-1, 1)
        } else {
            Ok(array.clone())
        }
    }

    /// Refuses the result of an `ArgMax`, which would pass for one score.
    pub fn check_scores(&self, result: &NdArray) -> Result<()> {
        if !result.dtype().is_float() && result.shape().get(1).is_none_or(|&columns| columns == 1) {
            let fetch = self.settings.front_end.fetch;
            bail!(
                DType,
                "the model gives classes or counts, not scores; choose the scores with {fetch}"
            );
        }
        Ok(())
    }

    /// A row for each example, with two scores at least.
    fn row_of_scores(&self, answer: &Answer) -> Result<NdArray> {
        let scores = self.classes_first(0, &answer.results[0])?;
        self.check_scores(&scores)?;
        let examples = answer.data.features.first().and_then(|it| it.shape().first().copied());
        let scores = match *scores.shape() {
            [count] if examples == Some(count) => scores.expand_dims(1)?,
            [_] if examples == Some(1) => scores.expand_dims(0)?,
            [count, classes, ref rest @ ..] if rest.iter().all(|&size| size == 1) => {
                scores.reshape([count, classes])?
            }
            [_, _, _] => {
                self.note("the classes of a sequence are those of its last step");
                last_steps(&scores, answer.data.features_masks.first().and_then(Option::as_ref))?
            }
            ref shape => bail!(Shape, "a result of {shape:?} is no row of scores for each example"),
        };
        if ![0, scores.shape()[0]].contains(&answer.files.len()) {
            let (rows, files) = (scores.shape()[0], answer.files.len());
            bail!(
                Shape,
                "the model gives {rows} rows of scores for {files} of the files, not one each"
            );
        }
        match scores.shape()[1] {
            2.. => Ok(scores),
            1 if scores
                .to_vec::<f64>()?
                .iter()
                .all(|it| it.is_nan() || (0.0..=1.0).contains(it)) =>
            {
                NdArray::concat([&(1.0 - &scores), &scores], 1)
            }
            _ => bail!(
                Value,
                "the result is one number that is no probability, so it has no classes"
            ),
        }
    }
}

/// Of `[examples, columns, steps]`, the last step of each example that a mask of those steps lets through.
pub(super) fn last_steps(sequences: &NdArray, mask: Option<&NdArray>) -> Result<NdArray> {
    let [count, steps] = [0, 2].map(|axis| sequences.shape()[axis]);
    let Some(mask) = mask.filter(|mask| mask.shape() == [count, steps] && !mask.is_empty()) else {
        return sequences.slice(s![Ellipsis, -1]);
    };
    let last = |(example, row): (usize, &[f64])| {
        sequences.slice(s![example, .., row.iter().rposition(|&it| it != 0.0).unwrap_or(0)])
    };
    NdArray::stack(
        mask.to_vec()?.chunks(steps).enumerate().map(last).collect::<Result<Vec<_>>>()?,
        0,
    )
}
