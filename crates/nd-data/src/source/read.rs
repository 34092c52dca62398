//! Reading the files of a listing into examples with their labels.

use std::path::Path;

use nd_core::{Result, bail, s};
use nd_ops::NdArray;
use nd_ops::cnn::Channels;
use nd_ops::data::{DataSet, MultiDataSet};

use super::file::File;
use super::labels::Labels;
use super::listing::{Content, Entry};
use super::plan::{Labelling, Plan};
use super::table::Table;
use super::{apart, arrays, picture};

impl Plan {
    /// The examples of a file that is read whole, and what reading it skipped or assumed.
    pub fn read(&self, entry: &Entry) -> Result<(MultiDataSet, Vec<String>)> {
        let file = entry.file();
        let (mut data, notices) = match self.listing.content {
            _ if let Some(mut data) = self.source.arrays.clone() => {
                if matches!(self.labelling, Labelling::Apart(_)) {
                    (data.labels, data.labels_masks) = Default::default();
                }
                (self.of_arrays(data, &self.label_names)?, Vec::new())
            }
            Content::Arrays | Content::DataSets => {
                let (arrays, info) = file.read(&self.source, |reader| reader.all_with_info())?;
                let sets = arrays::data_sets(arrays, &info, &self.source.demands.entries);
                (sets.and_then(|it| self.of_sets(it)).map_err(|it| file.blame(it))?, info.notices)
            }
            _ => self.example(&file).map_err(|error| file.blame(error))?,
        };
        let labels = match (&self.labelling, &self.classes) {
            (Labelling::Folders, Some(classes)) if data.labels.is_empty() => {
                NdArray::from_vec(vec![classes.of_word(&entry.folder.name)? as i64], [1, 1])?
            }
            (Labelling::Beside(folder), _) => self.labels_beside(&file, folder)?,
            _ => return Ok((data, notices)),
        };
        (data.labels, data.labels_masks) = (vec![labels], vec![None]);
        Ok((data, notices))
    }

    fn of_sets(&self, sets: Vec<(MultiDataSet, Vec<String>)>) -> Result<MultiDataSet> {
        let sets = sets.into_iter().map(|(data, names)| self.of_arrays(data, &names));
        let mut sets = sets.collect::<Result<Vec<_>>>()?;
        if sets.len() == 1 { Ok(sets.remove(0)) } else { MultiDataSet::merge(&sets) }
    }

    fn of_arrays(&self, mut data: MultiDataSet, names: &[String]) -> Result<MultiDataSet> {
        if self.source.demands.has_lone_arrays {
            data.features[0] = data.features[0].expand_dims(0)?;
        }
        if let ([labels], [_, ..]) = (&mut data.labels[..], names) {
            *labels = self.in_class_order(labels, names)?;
            return Ok(data);
        }
        // Numbers are the classes' own, unless the classes are named by other numbers.
        let classes = self.classes.as_ref().filter(|classes| classes.has_numerals);
        if let (Some(_), [labels]) = (classes, &mut data.labels[..]) {
            *labels = Labels::of_array(labels.clone())?.resolve(classes)?;
        }
        Ok(data)
    }

    /// A picture or a sequence.
    fn example(&self, file: &File) -> Result<(MultiDataSet, Vec<String>)> {
        if self.listing.content == Content::Pictures {
            let pixels = picture::decode(&file.whole()?, &self.source)?;
            return Ok((DataSet::new(pixels, None).into(), Vec::new()));
        }
        let mut table = self.open(file)?;
        let Some(rows) = self.rows(&mut table, true)? else { bail!(Truncated, "it has no rows") };
        let labels = rows.labels.map(|labels| self.sequence(&labels)).transpose()?;
        Ok((DataSet::new(self.sequence(&rows.features)?, labels).into(), table.rows.take_notices()))
    }

    /// The labels of a sequence, from the file that has its place in another `folder`.
    fn labels_beside(&self, file: &File, folder: &Path) -> Result<NdArray> {
        let below =
            self.source.roots.iter().find_map(|root| file.path.strip_prefix(&root.path).ok());
        let name = file.path.file_name().unwrap_or_default().as_ref();
        let path = folder.join(below.filter(|below| !below.as_os_str().is_empty()).unwrap_or(name));
        let labels = apart::load(&path, &self.source, &[])?.0.resolve(self.classes.as_ref());
        let labels = labels.map_err(|error| error.within(path.display()))?;
        if labels.shape()[0] == 1 { Ok(labels) } else { self.sequence(&labels) }
    }

    /// Features go by their place, so tables whose headers are in different orders cannot be mixed.
    pub fn open(&self, file: &File) -> Result<Table> {
        let table = Table::open(file, &self.source)?;
        let own = Vec::from_iter(table.rows.column_names().iter().map(|name| name.to_lowercase()));
        if !own.is_empty() {
            let first = self.header.get_or_init(|| own.clone());
            if own.iter().zip(first).any(|(name, other)| name != other && first.contains(name)) {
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
        let Some((features, labels)) = table.next(takes_all)? else { return Ok(None) };
        let labels = labels.filter(|_| !self.source.demands.is_unlabelled);
        Ok(Some(DataSet::new(
            features,
            labels.map(|it| it.resolve(self.classes.as_ref())).transpose()?,
        )))
    }

    /// A row for each step, as a batch of one sequence.
    fn sequence(&self, rows: &NdArray) -> Result<NdArray> {
        match self.source.demands.layout {
            Some(Channels::Last) => rows.expand_dims(0),
            _ => rows.transpose().expand_dims(0),
        }
    }

    /// Gives a batch the labels that lie apart, from this place in the `order` of the examples on, and
    /// makes classes one-hot.
    pub fn finish(
        &self,
        data: &mut MultiDataSet,
        start: usize,
        order: Option<&[usize]>,
    ) -> Result<()> {
        let is_saved = matches!(self.listing.content, Content::Arrays | Content::DataSets);
        match (&self.labelling, &self.source.labels_from) {
            (Labelling::Apart(all), path) => {
                let path = path.as_ref().unwrap_or(&self.source.roots[0].path);
                let (end, count) = (start + data.example_count()?, all.shape()[0]);
                if order.map_or(end, <[_]>::len) > count {
                    bail!(
                        Shape,
                        "{}: has {count} labels, but there are more examples",
                        path.display()
                    );
                }
                let own = match order {
                    Some(order) => all.take(&order[start..end], 0)?,
                    None => all.slice(s![start..end])?,
                };
                // Only arrays in memory have a mask for such labels, and they keep their order.
                let mask =
                    self.source.arrays.as_ref().and_then(|it| it.labels_masks.first()?.as_ref());
                let mask = mask.map(|mask| mask.slice(s![start..end])).transpose()?;
                (data.labels, data.labels_masks) = (vec![own], vec![mask]);
            }
            (Labelling::Own, _) if is_saved => return Ok(()),
            _ => {}
        }
        if let (Some(classes), [labels]) = (&self.classes, &mut data.labels[..]) {
            let is_last = self.source.demands.layout == Some(Channels::Last);
            let axis = if is_last { labels.rank().saturating_sub(1) } else { 1 };
            if labels.shape().get(axis) == Some(&1) {
                *labels = classes.one_hot(labels, axis)?;
            }
        }
        Ok(())
    }

    /// Fails if labels that lie apart are left over after so many examples.
    pub fn check_end(&self, examples: usize) -> Result<()> {
        match (&self.labelling, &self.source.labels_from) {
            (Labelling::Apart(all), Some(path)) if all.shape()[0] > examples => {
                let (path, count) = (path.display(), all.shape()[0]);
                bail!(Shape, "{path}: has {count} labels, but there are {examples} examples")
            }
            _ => Ok(()),
        }
    }
}
