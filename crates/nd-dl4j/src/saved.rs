//! The contents of a model's zip.

use std::fmt;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use nd_core::{DType, ErrorKind, Result, bail, error};
use nd_io::{Format, Limits, java};
use nd_ops::NdArray;
use nd_ops::data::Normalizer;

use crate::config::{Config, Node};
use crate::custom::Customs;
use crate::parameters::{self, Parameters};
use crate::release::Era;
use crate::slots::{self, Slot};
use crate::source::{
    COEFFICIENTS, Lists, ModelZip, NO_PARAMETERS, NORMALIZER, Origin, PREPROCESSOR, read_normalizer,
};
use crate::{Draft, Loader};

pub(crate) const UPDATER_STATE: &str = "updaterState.bin";
/// Java objects that early releases wrote. The second is used only if there is no other normalizer.
const UNUSED: [&str; 2] = ["updater.bin", PREPROCESSOR];

/// What DL4J's `ModelSerializer` wrote, from [`Loader::load_saved`] or
/// [`Model::saved`](crate::Model::saved). Clones share it, and its arrays are on the processor.
#[derive(Clone)]
pub struct SavedModel(pub(crate) Arc<Contents>);

pub(crate) struct Contents {
    pub config: Config,
    /// For each node.
    pub parameters: Vec<Parameters>,
    pub era: Era,
    pub customs: Customs,
    coefficients: NdArray,
    pub normalizer: SavedNormalizer,
    /// The dtype that the zip holds them in, and their shape there.
    stored: (DType, Vec<usize>),
    has_updater_state: bool,
    pub lists: Lists,
    pub source: Source,
    notices: Vec<String>,
}

/// Where the updater's state and the other entries are.
pub(crate) enum Source {
    Zip(Origin, Limits),
    Draft(Box<Draft>),
}

#[derive(Clone)]
pub(crate) enum SavedNormalizer {
    Absent,
    Read(Normalizer),
    /// With the reason. The model still runs, on input that is normalized already.
    Skipped(String),
}

impl SavedNormalizer {
    pub(crate) fn get(&self) -> Result<Option<&Normalizer>> {
        match self {
            Self::Absent => Ok(None),
            Self::Read(normalizer) => Ok(Some(normalizer)),
            Self::Skipped(reason) => Err(error!(Unsupported, "{reason}").within(NORMALIZER)),
        }
    }
}

impl SavedModel {
    pub(crate) fn read(zip: &mut ModelZip, options: &Loader) -> Result<Self> {
        let config = zip.config()?;
        let (lists, mut notices) = (zip.lists(), Vec::from_iter(zip.left_out.notice.clone()));
        let entry = zip.normalizer_entry();
        let unused = UNUSED.into_iter().filter(|&name| zip.has(name) && Some(name) != entry);
        notices.extend(
            unused.map(|name| format!("skipped {name}: a Java object that is not applied")),
        );
        let normalizer = normalizer(zip, options.limits)?;
        if let SavedNormalizer::Skipped(reason) = &normalizer {
            notices.push(format!("skipped {NORMALIZER}: {reason}"));
        }

        let stored = match zip.has(NO_PARAMETERS) {
            true => NdArray::zeros([1, 0], DType::F32)?,
            false if zip.has(COEFFICIENTS) => zip.coefficients()?,
            false if zip.format == Some(Format::Configuration) => bail!(
                NotFound,
                "this is a configuration alone; name the file of its weights with the option weights"
            ),
            false => bail!(NotFound, "the zip has no {COEFFICIENTS}, which holds the parameters"),
        };
        let shown = Era::shown_by(&config, stored.rank());
        let era = options.saved_by.map_or(shown, Era::of);
        if let Some(release) = options.saved_by.filter(|_| era.contradicts(shown)) {
            notices.push(format!(
                "read as saved by {release}, though its fields are another release's"
            ));
        }
        let coefficients = flat(&stored, options.dtype)?;
        let customs = options.customs.clone();
        let parameters = parameters::cut(&config, &coefficients, era, &customs, &mut notices)?;
        Ok(Self(Arc::new(Contents {
            config,
            parameters,
            era,
            customs,
            coefficients,
            normalizer,
            stored: (stored.dtype(), stored.shape().into()),
            has_updater_state: zip.has(UPDATER_STATE),
            lists,
            source: Source::Zip(zip.source.clone(), options.limits),
            notices,
        })))
    }

    /// What loading would give if `draft` were saved with this configuration and these coefficients.
    pub(crate) fn of_draft(draft: &Draft, config: Config, coefficients: NdArray) -> Result<Self> {
        let (era, customs, mut notices) =
            (Era::ANY, draft.customs.clone(), draft.notices().to_vec());
        Ok(Self(Arc::new(Contents {
            parameters: parameters::cut(&config, &coefficients, era, &customs, &mut notices)?,
            config,
            era,
            customs,
            stored: (coefficients.dtype(), coefficients.shape().into()),
            coefficients,
            normalizer: draft.normalizer.clone(),
            has_updater_state: true,
            lists: draft.lists.clone(),
            source: Source::Draft(draft.clone().into()),
            notices,
        })))
    }

    /// A model for working out shapes. Each parameter is a broadcast zero, and takes no memory. A
    /// release's order of weights changes no shape, so any will do.
    pub(crate) fn without_values(config: &Config, dtype: DType) -> Result<Self> {
        let (zero, customs) = (NdArray::zeros([], dtype)?, Customs::default());
        let stand_ins = |node: &Node| {
            let slots = slots::slots(&node.layer, Era::ANY, &customs).ok()??;
            slots::count(&slots).ok()?;
            let stand_in = |slot: Slot| Some((slot.name, zero.broadcast_to(slot.shape).ok()?));
            slots.into_iter().map(stand_in).collect::<Option<Vec<_>>>()
        };
        let parameters =
            config.nodes.iter().map(|it| Parameters(stand_ins(it).unwrap_or_default()));
        Ok(Self(Arc::new(Contents {
            config: config.clone(),
            parameters: parameters.collect(),
            era: Era::ANY,
            customs,
            coefficients: NdArray::empty(dtype),
            normalizer: SavedNormalizer::Absent,
            stored: (dtype, Vec::new()),
            has_updater_state: false,
            lists: Lists::default(),
            source: Source::Zip(Origin::Bytes(Arc::default()), Limits::default()),
            notices: Vec::new(),
        })))
    }

    /// The layers and their settings.
    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// All parameters as one vector, whose dtype is the model's.
    #[doc(alias = "params")]
    pub fn coefficients(&self) -> &NdArray {
        &self.0.coefficients
    }

    /// Views of the [`coefficients`](Self::coefficients), in their order and under DL4J's names:
    /// that of the node, `_`, and that within the layer, as in `0_W`.
    #[doc(alias = "paramTable")]
    pub fn parameters(&self) -> impl Iterator<Item = (String, &NdArray)> {
        self.config().nodes.iter().zip(&self.0.parameters).flat_map(|(node, own)| {
            own.0.iter().map(|(name, array)| (format!("{}_{name}", node.name), array))
        })
    }

    /// One of the [`parameters`](Self::parameters).
    ///
    /// # Errors
    /// If there is none of that name.
    #[doc(alias = "getParam")]
    pub fn parameter(&self, name: &str) -> Result<&NdArray> {
        let found = self.parameters().find(|(own, _)| own == name).map(|(_, array)| array);
        found.ok_or_else(|| error!(NotFound, "the model has no parameter named {name:?}"))
    }

    /// The normalizer that was saved with the model. As in DL4J, it is for the caller to apply.
    ///
    /// # Errors
    /// If there is one that only Java can read.
    #[doc(alias = "restoreNormalizerFromFile")]
    pub fn normalizer(&self) -> Result<Option<&Normalizer>> {
        self.0.normalizer.get()
    }

    /// The names of `count` classes, if `ModelSerializer.addObjectToFile` stored a list of so many
    /// strings. Of several such lists, it is the one whose key speaks of labels or classes.
    pub fn class_names(&self, count: usize) -> Option<&[String]> {
        self.0.lists.class_names(count)
    }

    /// How the pictures that it learnt from were prepared.
    #[doc(hidden)]
    pub fn picture_settings(&self) -> &[String] {
        self.0.lists.pictures()
    }

    /// The updater's moments as one vector, if they were saved. They are up to three times the size
    /// of the parameters and inference has no use for them, so each call reads them from the zip.
    ///
    /// # Errors
    /// If the entry is damaged, or the file has changed or gone.
    #[doc(alias = "getStateViewArray")]
    pub fn updater_state(&self) -> Result<Option<NdArray>> {
        match &self.0.source {
            Source::Draft(draft) => draft.updater_state(),
            Source::Zip(..) if !self.0.has_updater_state => Ok(None),
            Source::Zip(origin, limits) => {
                let archive = origin.open(*limits).map_err(|error| error.within(UPDATER_STATE));
                NdArray::from(archive?.entry(UPDATER_STATE)?).flatten().map(Some)
            }
        }
    }

    /// Writes a zip that DL4J opens, whole or not at all. It has every entry of the zip that was
    /// loaded, unchanged but for the parameters and the updater state if [`Loader::dtype`] cast them.
    ///
    /// # Errors
    /// If writing fails, the dtype is `bf16`, which DL4J has no models of, or the file that was
    /// loaded has changed or gone.
    #[doc(alias = "writeModel")]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        nd_io::write_file(path, |file| self.write(file))
    }

    /// As [`save`](Self::save), to a stream.
    pub fn write(&self, mut writer: impl Write) -> Result<()> {
        let ((stored_dtype, shape), dtype) = (&self.0.stored, self.coefficients().dtype());
        let (mut archive, mut arrays) = match &self.0.source {
            Source::Zip(origin, limits) => (origin.open(*limits)?, Vec::new()),
            Source::Draft(draft) => return draft.write(writer),
        };
        if dtype != *stored_dtype && !self.coefficients().is_empty() {
            if dtype == DType::BF16 {
                bail!(DType, "DL4J has models of f16, f32 and f64, but not of {dtype}");
            }
            arrays.push((COEFFICIENTS, self.coefficients().reshape(&shape[..])?));
            if self.0.has_updater_state {
                // DL4J takes a state of any dtype, so one that would overflow stays as it is.
                let state = NdArray::from(archive.entry(UPDATER_STATE)?).cast_checked(dtype);
                arrays.extend(state.ok().map(|state| (UPDATER_STATE, state)));
            }
        }
        // The configuration's own `dataType` can stay, since DL4J goes by the parameters.
        let arrays: Vec<_> = arrays.iter().map(|(name, array)| (*name, array.as_ref())).collect();
        archive.write_with(&mut writer, &arrays, self.config().header_era())
    }

    /// What loading skipped or assumed, one sentence each. Parts of them come from the file.
    pub fn notices(&self) -> &[String] {
        &self.0.notices
    }
}

impl fmt::Debug for SavedModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SavedModel")
            .field("nodes", &self.config().nodes.len())
            .field("parameters", &self.coefficients().len())
            .field("dtype", &self.coefficients().dtype())
            .finish_non_exhaustive()
    }
}

fn normalizer(zip: &mut ModelZip, limits: Limits) -> Result<SavedNormalizer> {
    let Some(entry) = zip.normalizer_entry() else {
        return Ok(zip
            .left_out
            .normalizer
            .clone()
            .map_or(SavedNormalizer::Absent, SavedNormalizer::Skipped));
    };
    let bytes = zip.archive().bytes(entry)?;
    match read_normalizer(&bytes, limits) {
        Ok(saved) => Ok(SavedNormalizer::Read(saved.into())),
        Err(error) if entry == PREPROCESSOR => {
            Ok(SavedNormalizer::Skipped(format!("saved as {PREPROCESSOR}: {error}")))
        }
        Err(error) if error.kind() == ErrorKind::Unsupported || bytes.starts_with(&java::MAGIC) => {
            Ok(SavedNormalizer::Skipped(error.to_string()))
        }
        Err(error) => Err(error.within(NORMALIZER)),
    }
}

fn flat(stored: &NdArray, dtype: Option<DType>) -> Result<NdArray> {
    let is_vector = stored.shape().iter().filter(|&&size| size > 1).count() <= 1;
    if !is_vector || !stored.dtype().is_float() {
        let (dtype, shape) = (stored.dtype(), stored.shape());
        bail!(Format, "{COEFFICIENTS}: expected a vector of floats, but found {dtype} {shape:?}");
    }
    match dtype.unwrap_or(stored.dtype()) {
        dtype if dtype.is_float() => {
            stored.flatten()?.cast_checked(dtype).map_err(|error| error.within(COEFFICIENTS))
        }
        dtype => bail!(DType, "a model's dtype is a float, not {dtype}"),
    }
}
