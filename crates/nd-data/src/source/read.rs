//! Reading the files of a listing into examples with their labels.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;

use nd_core::{Result, bail, s};
use nd_io::Reader;
use nd_ops::NdArray;
use nd_ops::cnn::Channels;
use nd_ops::data::{DataSet, MultiDataSet};

use super::classes::Classes;
use super::file::File;
use super::listing::{self, Content, Entry, Listing};
use super::table::{Block, Table};
use super::{DataSource, arrays, picture};

/// More different words than this are no classes, and need not all be gathered to say so.
const MOST_CLASSES: usize = 1 << 17;

/// Where the labels come from.
pub(super) enum Labels {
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
    pub labels: Labels,
    pub classes: Option<Classes>,
    /// The first header that was read.
    header: OnceLock<Vec<String>>,
}

impl Plan {
    /// Adds what it assumes to the `notices`.
    pub fn new(source: DataSource, listing: Listing, notices: &mut Vec<String>) -> Result<Self> {
        if !source.label.is_empty() && listing.content != Content::Tables {
            let path = listing.entries[0].file().path;
            bail!(Value, "{}: is no table, so it has no column of labels", path.display());
        }
        let mut plan =
            Self { source, listing, labels: Labels::Own, classes: None, header: OnceLock::new() };
        if !plan.source.demands.is_unlabelled {
            plan.find_labels(notices)?;
        }
        Ok(plan)
    }

    /// Whether each file is one example.
    pub fn has_single_examples(&self) -> bool {
        let has_sequences = self.source.demands.has_sequences == Some(true);
        self.listing.content == Content::Pictures
            || (self.listing.content == Content::Tables && has_sequences)
    }

    fn find_labels(&mut self, notices: &mut Vec<String>) -> Result<()> {
        let (demands, mut found) = (&self.source.demands, None);
        match (&self.source.labels_from, &self.source.label[..]) {
            (Some(_), [_, ..]) => bail!(Value, "the labels are in a column or apart, not both"),
            (Some(path), _) if path.is_dir() => {
                if self.listing.content != Content::Tables || !self.has_single_examples() {
                    bail!(Value, "{}: only sequences have a folder of labels", path.display());
                }
                self.labels = Labels::Beside(path.as_path().into());
            }
            (Some(path), _) => self.labels = Labels::Apart(self.load_labels(path)?),
            (None, [_, ..]) if demands.class_names.is_empty() => {
                found = self.words()?.zip(Some("labels"))
            }
            (None, []) if self.has_single_examples() => {
                let entries = &mut self.listing.entries;
                if entries.iter().any(|entry| !entry.folder.is_above_classes) {
                    let loose = entries.extract_if(.., |entry| entry.folder.is_above_classes);
                    let loose = Vec::from_iter(loose.map(|entry| entry.file().path));
                    notices.extend(listing::skipped(&loose, "only a folder within gives a class"));
                }
                let names = entries.iter().map(|entry| &entry.folder.name).collect::<BTreeSet<_>>();
                // Every file lies in some folder, so one folder alone is no sign of classes.
                if names.len() > 1 || Classes::stated(demands)?.is_some() {
                    found = Some((names.into_iter().cloned().collect(), "folders"));
                    self.labels = Labels::Folders;
                }
            }
            (None, _) => {}
        }
        let Some((found, what)) = found else {
            self.classes = Classes::stated(demands)?;
            return Ok(());
        };
        let spare = matches!(self.labels, Labels::Folders).then_some(&self.listing.empty_folders);
        let (classes, notice) =
            Classes::among(found, spare.unwrap_or(&BTreeSet::new()), what, demands)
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
                while let Some(block) = table.next(false)? {
                    if found.is_empty() && !block.has_class_words() {
                        return Ok(false);
                    }
                    block.gather(&mut found)?;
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

    /// With at least two axes.
    fn load_labels(&self, path: &Path) -> Result<NdArray> {
        let labels = NdArray::from(Reader::open(path)?.limits(self.source.limits).array()?);
        if labels.rank() < 2 { labels.reshape([labels.len(), 1]) } else { Ok(labels) }
    }

    /// The examples of a file that is read whole, and what reading it skipped or assumed.
    pub fn read(&self, entry: &Entry) -> Result<(MultiDataSet, Vec<String>)> {
        let file = entry.file();
        if matches!(self.listing.content, Content::Arrays | Content::DataSets) {
            let (arrays, info) = file.read(&self.source, |reader| reader.all_with_info())?;
            let data = arrays::data_set(&arrays, &self.source.demands.entries);
            return Ok((data.map_err(|error| file.blame(error))?, info.notices));
        }
        let (mut data, notices) = self.example(&file).map_err(|error| file.blame(error))?;
        match (&self.labels, &self.classes) {
            (Labels::Folders, Some(classes)) => {
                let class = classes.of_word(&entry.folder.name)? as i64;
                data.labels = Some(NdArray::from_vec(vec![class], [1, 1])?);
            }
            (Labels::Beside(folder), classes) => {
                let path = folder.join(file.path.file_name().unwrap_or_default());
                let labels = Block::of_labels(self.load_labels(&path)?, 0).labels(classes.as_ref());
                let labels = labels.map_err(|error| error.within(path.display()))?;
                let one_or_each =
                    |it: NdArray| if it.shape()[0] == 1 { Ok(it) } else { self.sequence(&it) };
                data.labels = labels.map(one_or_each).transpose()?;
            }
            _ => {}
        }
        Ok((data.into(), notices))
    }

    /// A picture or a sequence.
    fn example(&self, file: &File) -> Result<(DataSet, Vec<String>)> {
        if self.listing.content == Content::Pictures {
            let pixels = picture::decode(&file.whole()?, &self.source)?;
            return Ok((DataSet::new(pixels, None), Vec::new()));
        }
        let mut table = self.open(file)?;
        let Some(rows) = self.rows(&mut table, true)? else { bail!(Truncated, "it has no rows") };
        let labels = rows.labels.map(|labels| self.sequence(&labels)).transpose()?;
        Ok((DataSet::new(self.sequence(&rows.features)?, labels), table.rows.take_notices()))
    }

    /// Features go by their place, so tables whose headers are in different orders cannot be mixed.
    pub fn open(&self, file: &File) -> Result<Table> {
        let table = Table::open(file, &self.source)?;
        let own = table.rows.column_names();
        if !own.is_empty() {
            let first = self.header.get_or_init(|| own.into());
            if own != first && BTreeSet::from_iter(own) == BTreeSet::from_iter(first) {
                bail!(
                    Format,
                    "its columns are in another order than another file's; set the columns by name"
                );
            }
        }
        Ok(table)
    }

    /// The next rows of a table.
    pub fn rows(&self, table: &mut Table, takes_all: bool) -> Result<Option<DataSet>> {
        let Some(block) = table.next(takes_all)? else { return Ok(None) };
        let is_labelled = !self.source.demands.is_unlabelled;
        let labels = is_labelled.then(|| block.labels(self.classes.as_ref())).transpose()?;
        Ok(Some(DataSet::new(block.features, labels.flatten())))
    }

    /// A row for each step, as a batch of one sequence.
    fn sequence(&self, rows: &NdArray) -> Result<NdArray> {
        match self.source.demands.layout {
            Some(Channels::Last) => rows.expand_dims(0),
            _ => rows.transpose().expand_dims(0),
        }
    }

    /// Gives a batch the labels that lie apart, from this example on, and makes classes one-hot.
    pub fn finish(&self, data: &mut MultiDataSet, start: usize) -> Result<()> {
        if let (Labels::Apart(all), Some(path)) = (&self.labels, &self.source.labels_from) {
            let (end, count) = (start + data.example_count()?, all.shape()[0]);
            if end > count {
                bail!(Shape, "{}: has {count} labels, but there are more examples", path.display());
            }
            let labels =
                Block::of_labels(all.slice(s![start..end])?, start).labels(self.classes.as_ref());
            data.labels = Vec::from_iter(labels.map_err(|error| error.within(path.display()))?);
            data.labels_masks = vec![None];
        } else if matches!(self.listing.content, Content::Arrays | Content::DataSets) {
            return Ok(());
        }
        if let (Some(classes), [labels]) = (&self.classes, &mut data.labels[..]) {
            let is_last = self.source.demands.layout == Some(Channels::Last);
            let axis = if is_last { labels.rank() - 1 } else { 1 };
            if labels.shape()[axis] == 1 {
                *labels = classes.one_hot(labels, axis)?;
            }
        }
        Ok(())
    }

    /// Fails if labels that lie apart are left over after so many examples.
    pub fn check_end(&self, examples: usize) -> Result<()> {
        match (&self.labels, &self.source.labels_from) {
            (Labels::Apart(all), Some(path)) if all.shape()[0] > examples => {
                let (path, count) = (path.display(), all.shape()[0]);
                bail!(Shape, "{path}: has {count} labels, but there are {examples} examples")
            }
            _ => Ok(()),
        }
    }
}
