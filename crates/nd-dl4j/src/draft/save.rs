//! Writing a draft as the zip of DL4J's `ModelSerializer`.

use std::io::Write;
use std::path::Path;

use nd_core::{DType, Order, Result, bail, error};
use nd_io::zip::Entries;
use nd_io::{Format, Writer, java};
use nd_ops::data::Normalizer;
use nd_ops::{Device, NdArray};

use super::{Draft, Trainable, slots_of};
use crate::SavedModel;
use crate::config::Config;
use crate::saved::{SavedNormalizer, UPDATER_STATE};
use crate::source::{COEFFICIENTS, CONFIGURATION, NORMALIZER, OBJECTS, PICTURES, PREPROCESSOR};

/// Arrays as one vector on the processor, with the elements of each in its order.
pub(crate) fn flat(arrays: &[(&NdArray, Order)], dtype: DType) -> Result<NdArray> {
    let whole = arrays.iter().map(|(array, _)| array.len()).sum::<usize>();
    let (mut vector, mut start) = (NdArray::zeros([whole], dtype)?, 0);
    for &(array, order) in arrays {
        let own = array.to(Device::CPU)?.cast_checked(dtype)?.reshape_in([array.len()], order)?;
        vector.slice_mut(nd_core::s![start..start + own.len()])?.assign(&own)?;
        start += own.len();
    }
    Ok(vector)
}

/// DL4J's name for the dtype of a model.
pub(crate) fn dtype_name(dtype: DType) -> Result<&'static str> {
    Ok(match dtype {
        DType::F64 => "DOUBLE",
        DType::F32 => "FLOAT",
        DType::F16 => "HALF",
        _ => bail!(DType, "DL4J has models of f16, f32 and f64, but not of {dtype}"),
    })
}

impl Draft {
    /// Sets the normalizer that is saved with it, or removes it.
    #[doc(alias = "addNormalizerToModel")]
    pub fn set_normalizer(&mut self, normalizer: impl Into<Option<Normalizer>>) {
        self.entries.retain(|(name, _)| name != NORMALIZER && name != PREPROCESSOR);
        self.normalizer = normalizer.into().map_or(SavedNormalizer::Absent, SavedNormalizer::Read);
    }

    /// Sets the names of the classes. DL4J reads them with
    /// `ModelSerializer.getObjectFromFile(file, "labels")`, unless the zip has a list of as many
    /// names under another key. That list is then replaced.
    #[doc(alias = "addObjectToFile")]
    pub fn set_class_names(&mut self, names: impl IntoIterator<Item = impl Into<String>>) {
        let names = Vec::from_iter(names.into_iter().map(Into::into));
        let entry = self.lists.class_entry(names.len());
        let entry = entry.map_or(format!("{OBJECTS}labels"), String::from);
        // A new head's names take the place of the old ones, so nothing is left out after all.
        self.notices.retain(|it| *it != super::head::old_names_notice(&entry));
        self.set_list(entry, names);
    }

    /// How the pictures that it learnt from were prepared.
    #[doc(hidden)]
    pub fn picture_settings(&self) -> &[String] {
        self.lists.pictures()
    }

    #[doc(hidden)]
    pub fn set_picture_settings(&mut self, settings: Vec<String>) {
        self.set_list(PICTURES.into(), settings);
    }

    fn set_list(&mut self, entry: String, names: Vec<String>) {
        self.remove_entry(&entry);
        self.entries.push((entry.clone(), java::list_of(names.iter().map(String::as_str)).into()));
        self.lists.0.push((entry, names));
    }

    pub(super) fn remove_entry(&mut self, entry: &str) {
        self.entries.retain(|(name, _)| name != entry);
        self.lists.0.retain(|(name, _)| name != entry);
    }

    /// The model as it would be after saving and loading.
    ///
    /// # Errors
    /// If a parameter is too large for the model's dtype.
    pub fn to_saved(&self) -> Result<SavedModel> {
        SavedModel::of_draft(self, self.saved_config()?, self.coefficients()?)
    }

    /// Writes a zip that DL4J 1.0.0-M2.1 opens and trains on. The file is whole and on the disk when
    /// this returns, and after a failure an old file is as it was.
    ///
    /// # Errors
    /// If writing fails, the dtype is `bf16`, or the normalizer is one that ND4J cannot save.
    #[doc(alias = "writeModel")]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.zip()?.save(path.as_ref())
    }

    /// As [`save`](Self::save), to a stream.
    pub fn write(&self, mut writer: impl Write) -> Result<()> {
        self.zip()?.write(&mut writer)
    }

    fn zip(&self) -> Result<Entries> {
        dtype_name(self.dtype)?;
        let mut zip = Entries::default();
        zip.add_bytes(CONFIGURATION, self.saved_config()?.settings.pretty().into_bytes());
        zip.add_array(COEFFICIENTS, self.coefficients()?.into());
        if let Some(state) = self.updater_state()? {
            zip.add_array(UPDATER_STATE, state.into());
        }
        if let SavedNormalizer::Read(normalizer) = &self.normalizer {
            let unsaved = || error!(Unsupported, "ND4J has no file for VGG16's normalizer");
            let (statistics, mut bytes) = (normalizer.statistics().ok_or_else(unsaved)?, vec![]);
            Writer::new(&mut bytes, Format::Normalizer).normalizer(statistics)?;
            zip.add_bytes(NORMALIZER, bytes);
        }
        self.entries.iter().for_each(|(name, bytes)| zip.add_bytes(name, bytes.clone()));
        Ok(zip)
    }

    /// The configuration, with the counters and the dtype in its JSON.
    fn saved_config(&self) -> Result<Config> {
        let Config { iterations, epochs, settings, .. } = &self.config;
        let mut settings = settings.with("iterationCount", *iterations).with("epochCount", *epochs);
        settings.size("iterationCount")?;
        // A model without parameters is read as `f32`, whatever it says.
        if let Ok(name) = dtype_name(self.dtype)
            && self.config.parameter_count() != Some(0)
        {
            settings = settings.with("dataType", name);
        }
        Ok(Config { settings, ..self.config.clone() })
    }

    /// Rounds the parameters and lays them out as saving and loading would.
    pub(crate) fn restore_layouts(&mut self) -> Result<()> {
        for (node, own) in self.config.nodes.iter().zip(&mut self.parameters) {
            for ((_, Trainable { values, .. }), slot) in
                own.0.iter_mut().zip(slots_of(node, &self.customs)?)
            {
                let rounded = values.cast_checked(self.dtype)?.cast(values.dtype())?;
                let flat =
                    rounded.to_contiguous(slot.order)?.reshape_in([values.len()], slot.order)?;
                *values = flat.reshape_in(slot.shape, slot.order)?;
            }
        }
        Ok(())
    }

    fn coefficients(&self) -> Result<NdArray> {
        let mut arrays = Vec::new();
        for (node, own) in self.config.nodes.iter().zip(&self.parameters) {
            let slots = self.slots(node)?;
            arrays.extend(own.0.iter().zip(slots).map(|((_, it), slot)| (&it.values, slot.order)));
        }
        flat(&arrays, self.dtype).map_err(|error| error.within(COEFFICIENTS))
    }
}
