//! Settling where a source's labels are, and which classes they stand for.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;

use nd_core::{Result, bail};
use nd_ops::NdArray;

use super::classes::Classes;
use super::labels::Labels;
use super::listing::{self, Content, Entry, Listing};
use super::table::Table;
use super::{DataSource, apart};

/// More different words than this are no classes, and need not all be gathered to say so.
const MOST_CLASSES: usize = 1 << 17;

/// Where the labels come from.
pub(super) enum Labelling {
    /// The files hold their own, or none.
    Own,
    Folders,
    /// A row for each example.
    Apart(NdArray),
    /// A table for each sequence, in this folder.
    Beside(Box<Path>),
}

/// All that the threads need to read a file.
pub(super) struct Plan {
    pub source: DataSource,
    pub listing: Listing,
    pub labelling: Labelling,
    pub classes: Option<Classes>,
    /// Those of the first data set. They may name classes, or the columns of a regression.
    pub label_names: Vec<String>,
    /// The first header that was read, in lower case.
    pub header: OnceLock<Vec<String>>,
}

impl Plan {
    /// Adds what it assumes to the `notices`.
    pub fn new(source: DataSource, listing: Listing, notices: &mut Vec<String>) -> Result<Self> {
        if !source.label.is_empty() && listing.content != Content::Tables {
            let path = listing.entries[0].file().path;
            bail!(Value, "{}: is no table, so it has no column of labels", path.display());
        }
        let (labelling, header) = (
            Labelling::Own,
            source.demands.header.clone().map_or_else(OnceLock::new, OnceLock::from),
        );
        let mut plan =
            Self { source, listing, labelling, classes: None, label_names: Vec::new(), header };
        // What is wrong with the file shows when its examples are read.
        plan.label_names = plan.first_label_names().unwrap_or_default();
        if !plan.source.demands.is_unlabelled {
            plan.classes = Classes::stated(&plan.source.demands)?;
            plan.find_labels(notices)?;
        }
        Ok(plan)
    }

    pub fn class_names(&self) -> &[String] {
        self.classes.as_ref().map_or(&[], |classes| &classes.names)
    }

    /// Whether each file is one example.
    pub fn has_single_examples(&self) -> bool {
        self.source.demands.makes_single_examples(self.listing.content)
    }

    fn find_labels(&mut self, notices: &mut Vec<String>) -> Result<()> {
        let demands = &self.source.demands;
        let seeks_words = demands.class_names.is_empty() && !demands.has_numbers;
        match (self.source.labels_from.clone(), self.source.label.is_empty()) {
            (Some(_), false) => bail!(Value, "the labels are in a column or apart, not both"),
            (Some(path), _) if path.is_dir() => {
                if self.listing.content != Content::Tables || !self.has_single_examples() {
                    bail!(Value, "{}: only sequences have a folder of labels", path.display());
                }
                self.labelling = Labelling::Beside(path.into());
            }
            (Some(path), _) => {
                let singles = self.listing.entries.iter().filter(|_| self.has_single_examples());
                let files = Vec::from_iter(singles.map(|entry| entry.file().path));
                let (labels, own) = apart::load(&path, &self.source, &files)?;
                notices.extend(own);
                self.take_labels(&labels, &path, seeks_words, notices)?;
            }
            (None, true) if let Some(words) = self.words_in_memory() => {
                let path = self.source.roots[0].path.clone();
                self.take_labels(&Labels::of_array(words)?, &path, seeks_words, notices)?;
            }
            (None, false) if seeks_words => {
                if let Some(words) = self.words()? {
                    self.sort_classes(words, "labels", notices)?;
                }
            }
            (None, true) if self.has_single_examples() => self.find_folders(notices)?,
            (None, _) => {}
        }
        Ok(())
    }

    fn words_in_memory(&self) -> Option<NdArray> {
        let [labels] = &self.source.arrays.as_ref()?.labels[..] else { return None };
        labels.strings().is_ok().then(|| labels.clone())
    }

    /// Takes `labels` that have a row for each example. Errors say that they are from `path`.
    fn take_labels(
        &mut self,
        labels: &Labels,
        path: &Path,
        seeks_words: bool,
        notices: &mut Vec<String>,
    ) -> Result<()> {
        let (mut words, blame) = (BTreeSet::new(), |it: nd_core::Error| it.within(path.display()));
        if seeks_words && labels.has_class_words() {
            labels.gather(&mut words).map_err(blame)?;
            self.sort_classes(words, "labels", notices)?;
        }
        self.labelling = Labelling::Apart(labels.resolve(self.classes.as_ref()).map_err(blame)?);
        Ok(())
    }

    fn find_folders(&mut self, notices: &mut Vec<String>) -> Result<()> {
        let entries = &mut self.listing.entries;
        if entries.iter().any(|entry| !entry.folder.is_above_classes) {
            let loose = entries.extract_if(.., |entry| entry.folder.is_above_classes);
            let loose = Vec::from_iter(loose.map(|entry| entry.file().path));
            let notice = listing::skipped(&loose, "only a folder within gives a class");
            // The listing outlasts a restart, after which it no longer has them.
            self.listing.notices.extend(notice.clone());
            notices.extend(notice);
        }
        let names = BTreeSet::from_iter(entries.iter().map(|entry| &entry.folder.name));
        let (names, is_stated) =
            (BTreeSet::from_iter(names.into_iter().cloned()), self.classes.is_some());
        self.labelling = Labelling::Folders;
        // Every file lies in some folder, so one alone counts only if it is known as a class.
        if names.len() > 1 {
            self.sort_classes(names, "folders", notices)?;
        } else if !is_stated || self.sort_classes(names, "folders", notices).is_err() {
            self.labelling = Labelling::Own;
        }
        Ok(())
    }

    /// Takes the classes from the labels that were `found`, which are `what`.
    fn sort_classes(
        &mut self,
        found: BTreeSet<String>,
        what: &str,
        notices: &mut Vec<String>,
    ) -> Result<()> {
        let spare =
            matches!(self.labelling, Labelling::Folders).then_some(&self.listing.empty_folders);
        let (classes, notice) =
            Classes::among(found, spare.unwrap_or(&BTreeSet::new()), what, &self.source.demands)
                .map_err(|error| self.source.roots[0].blame(error))?;
        notices.extend(notice);
        self.classes = Some(classes);
        Ok(())
    }

    /// All labels of the tables, if the first rows have words among theirs. This reads them once more.
    fn words(&self) -> Result<Option<BTreeSet<String>>> {
        let mut found = BTreeSet::new();
        for file in self.listing.entries.iter().map(Entry::file) {
            let mut gather = || {
                let mut table = Table::open(&file, &self.source)?;
                while let Some((_, Some(labels))) = table.next(false)? {
                    if found.is_empty() && !labels.has_class_words() {
                        return Ok(false);
                    }
                    labels.gather(&mut found)?;
                    if found.len() > MOST_CLASSES {
                        bail!(Value, "there are over {MOST_CLASSES} different labels");
                    }
                }
                Ok(true)
            };
            if !gather().map_err(|error| file.blame(error))? {
                return Ok(None);
            }
        }
        Ok(Some(found))
    }
}
