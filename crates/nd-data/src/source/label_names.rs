//! The names that data sets were saved with, and matching their labels by them.

use std::collections::HashMap;

use nd_core::{DType, Result, bail};
use nd_io::{Format, LABEL_NAMES};
use nd_ops::NdArray;
use nd_ops::cnn::Channels;

use super::classes::{folded, listed};
use super::plan::Plan;

impl Plan {
    /// The label names of the first file, if it is a data set that has them.
    pub fn first_label_names(&self) -> Result<Vec<String>> {
        if self.source.arrays.is_some() {
            return Ok(self.source.label_names.clone());
        }
        let file = self.listing.entries[0].file();
        if !matches!(
            file.format(&self.source)?,
            Format::DataSet | Format::JavaObject | Format::Zip | Format::Safetensors
        ) {
            return Ok(Vec::new());
        }
        let info = file.read(&self.source, |reader| reader.info())?;
        let is_names = |name: &&String| name.rsplit('/').next() == Some(LABEL_NAMES);
        let Some(entry) = info.arrays.iter().map(|it| &it.name).find(is_names) else {
            return Ok(info.label_names);
        };
        let names = file.read(&self.source, |reader| reader.entry(entry))?;
        Ok(names.strings()?.map(String::from).collect())
    }

    /// Labels whose file `names` the classes in another order than the source does, in the source's.
    pub fn in_class_order(&self, labels: &NdArray, names: &[String]) -> Result<NdArray> {
        let wanted = Some(self.class_names()).filter(|it| !it.is_empty());
        let wanted = wanted.unwrap_or(&self.label_names);
        if wanted == names {
            return Ok(labels.clone());
        }
        let classes = places(names, wanted);
        // Names that are all new only rename the classes.
        if classes.iter().zip(0..).all(|(class, own)| class.is_none_or(|class| class == own)) {
            return Ok(labels.clone());
        }
        let [classes, columns] = [classes, places(wanted, names)].map(Option::<Vec<_>>::from_iter);
        let is_last = self.source.demands.layout == Some(Channels::Last);
        let axis = if is_last { labels.rank().saturating_sub(1) } else { 1 };
        match (labels.shape().get(axis), classes, columns) {
            (None | Some(1), Some(classes), _) => NdArray::from(classes)
                .take(&labels.cast_checked(DType::I64)?, 0)?
                .cast(labels.dtype()),
            (Some(&width), Some(_), Some(columns)) if width == names.len() => {
                labels.take(columns, axis)
            }
            _ if self.source.demands.is_unlabelled => Ok(labels.clone()),
            _ => {
                let (own, wanted) = (listed(names), listed(wanted));
                bail!(Value, "its label names are {own}, which do not match the classes {wanted}")
            }
        }
    }
}

/// Where each of the `sought` names is among `all`. A name is found only once.
fn places(sought: &[String], all: &[String]) -> Vec<Option<i64>> {
    let mut places = HashMap::<_, _>::from_iter(all.iter().map(|name| folded(name)).zip(0..));
    sought.iter().map(|name| places.remove(&folded(name))).collect()
}
