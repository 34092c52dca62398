//! Making a draft, of a saved model or of a configuration alone.

use std::collections::HashMap;

use nd_core::{DType, Result, bail};
use nd_ops::NdArray;
use nd_ops::random::Rng;

use super::init::first_value;
use super::upgrade::{relayout, upgrade};
use super::{Draft, Trainable, check_size, moments};
use crate::config::{Config, Kind, Node};
use crate::custom::Customs;
use crate::parameters::Parameters;
use crate::saved::{SavedNormalizer, Source, UPDATER_STATE};
use crate::slots::Slot;
use crate::source::{COEFFICIENTS, CONFIGURATION, NO_PARAMETERS, NORMALIZER, is_clutter};
use crate::{Loader, SavedModel};

impl Draft {
    /// A copy of a saved model, with its updater's state and the other entries of its zip. It no
    /// longer needs the file.
    ///
    /// A model of an older release is upgraded, and predicts the same. The
    /// [`notices`](Self::notices) name each training setting that could not be carried over.
    ///
    /// # Errors
    /// If the file has changed or gone, the updater's state does not fit the layers, M2.1 has
    /// nothing like one of them, or a class is neither built in nor supplied to the [`Loader`].
    pub fn from_saved(saved: &SavedModel) -> Result<Self> {
        let mut archive = match &saved.0.source {
            Source::Zip(origin, limits) => origin.open(*limits)?,
            Source::Draft(draft) => return Ok(draft.with_values_of(saved)),
        };
        let (old, dtype) = (saved.config(), saved.coefficients().dtype());
        let mut draft = Self::empty(old, &saved.0.customs, dtype, saved.notices().into())?;
        (draft.normalizer, draft.lists) = (saved.0.normalizer.clone(), saved.0.lists.clone());
        let is_rewritten = |name: &str| {
            [CONFIGURATION, COEFFICIENTS, UPDATER_STATE, NO_PARAMETERS].contains(&name)
                || name == NORMALIZER && matches!(draft.normalizer, SavedNormalizer::Read(_))
        };
        let kept = archive.names().filter(|name| !is_rewritten(name) && !is_clutter(name));
        for name in Vec::from_iter(kept.map(String::from)) {
            draft.entries.push((name.clone(), archive.bytes(&name)?.into()));
        }

        for (node, own) in draft.config.nodes.iter().zip(&saved.0.parameters) {
            let mut own = own.clone();
            // 0.4-rc3.8 did not save the visible bias, which only pretraining uses.
            if node.layer.kind == Kind::AutoEncoder && own.find("vb").is_none() {
                own.0.push(("vb".into(), NdArray::zeros([node.layer.input_size], dtype)?));
            }
            draft.parameters.push(untrained(node, own.0)?);
        }
        if let Some(state) = saved.updater_state()? {
            let has_blocks = old.settings.mentions("iupdater") || old.settings.has("dataType");
            match draft.read_moments(&state, has_blocks) {
                Ok(()) => {}
                // The first releases laid it out in several ways.
                Err(misfit) if !old.settings.has("dataType") => {
                    draft.notices.push(format!("skipped {UPDATER_STATE}: {misfit}"));
                }
                Err(misfit) => return Err(misfit.within(UPDATER_STATE)),
            }
        }
        relayout(&mut draft, saved.0.era)?;
        Ok(draft)
    }

    /// A model with new weights, and with its counters at 0.
    ///
    /// A seeded configuration gets the weights that DL4J's `init` gives it, to rounding. Only
    /// orthogonal ones differ. Without a seed, or with the seed 0, they differ from run to run.
    ///
    /// # Errors
    /// If a class or an initializer is unknown, a size is 0, or there are 2³¹ parameters or more.
    #[doc(alias = "init")]
    pub fn from_config(config: Config) -> Result<Self> {
        Loader::new().draft_of(&config)
    }

    /// A copy with the parameters of `saved`, which are its own rounded to its dtype.
    fn with_values_of(&self, saved: &SavedModel) -> Self {
        let mut draft = self.clone();
        let own = draft.parameters.iter_mut().flat_map(|own| &mut own.0);
        own.zip(saved.parameters()).for_each(|((_, it), (_, values))| it.values = values.clone());
        draft
    }

    /// It has no parameters yet.
    fn empty(
        old: &Config,
        customs: &Customs,
        dtype: DType,
        mut notices: Vec<String>,
    ) -> Result<Self> {
        let draft = Self {
            config: upgrade(old, customs, &mut notices)?,
            parameters: Vec::new(),
            customs: customs.clone(),
            dtype,
            normalizer: SavedNormalizer::Absent,
            lists: Default::default(),
            untrained: Default::default(),
            entries: Vec::new(),
            notices,
        };
        check_size(&draft.config, customs)?;
        Ok(draft)
    }

    /// New parameters for `node`.
    pub(super) fn drawn(&self, node: &Node, rng: &mut Rng) -> Result<Parameters<Trainable>> {
        let draw = |slot: Slot| {
            let values = first_value(&node.layer, &slot, self.dtype.computed_as(), rng);
            Ok((slot.name, values.map_err(|error| error.within(node))?))
        };
        untrained(node, self.slots(node)?.into_iter().map(draw).collect::<Result<_>>()?)
    }
}

/// The parameters of `node`, each with a fresh state of its updater.
fn untrained(node: &Node, arrays: Vec<(String, NdArray)>) -> Result<Parameters<Trainable>> {
    let each = |(name, values): (String, NdArray)| {
        let moments = moments::fresh(&node.layer, &name, &values).map_err(|it| it.within(node))?;
        Ok((name, Trainable { values, moments }))
    };
    arrays.into_iter().map(each).collect::<Result<_>>().map(Parameters)
}

impl Loader {
    /// As [`Draft::from_config`], with this loader's dtype and custom layers.
    pub fn draft_of(&self, config: &Config) -> Result<Draft> {
        let dtype = match (self.dtype, config.settings.text("dataType")?) {
            (Some(dtype), _) if dtype.is_float() => dtype,
            (Some(dtype), _) => bail!(DType, "a model's dtype is a float, not {dtype}"),
            (None, Some("DOUBLE")) => DType::F64,
            (None, Some("FLOAT") | None) => DType::F32,
            (None, Some("HALF")) => DType::F16,
            (None, Some(other)) => bail!(DType, "dataType: a model cannot be of {other}"),
        };
        let mut draft = Draft::empty(config, &self.customs, dtype, Vec::new())?;
        (draft.config.iterations, draft.config.epochs) = (0, 0);
        let mut rng = match config.seed {
            Some(0) | None => Rng::from_entropy()?,
            Some(seed) => Rng::nd4j(seed),
        };
        // DL4J makes a graph's layers in the order of the text, not in that of their parameters.
        let (nodes, vertices) = (&draft.config.nodes, draft.config.vertices()?);
        let places: HashMap<_, usize> = nodes.iter().map(|it| &it.name).zip(0..).collect();
        let mut parameters = vec![Parameters(Vec::new()); nodes.len()];
        for place in vertices.iter().map(|vertex| places[&vertex.name]) {
            // It draws the weights of a bidirectional layer twice.
            if nodes[place].layer.nested().any(|it| matches!(it.kind, Kind::Bidirectional { .. })) {
                draft.drawn(&nodes[place], &mut rng)?;
            }
            parameters[place] = draft.drawn(&nodes[place], &mut rng)?;
        }
        draft.untrained = nodes.iter().map(|it| it.name.clone()).collect();
        draft.parameters = parameters;
        Ok(draft)
    }
}
