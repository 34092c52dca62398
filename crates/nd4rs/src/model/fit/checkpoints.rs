//! The files that training writes.

use std::path::{self, Path, PathBuf};

use nd_core::bail;
use nd_dl4j::{Draft, Loader};

use super::FitOptions;
use crate::model::FrontEnd;
use crate::{Error, Result};

/// See [`FitOptions::output`].
pub(super) struct Checkpoints {
    pub kept: PathBuf,
    pub last: PathBuf,
    pub interrupted: PathBuf,
    resumes: bool,
    rank: usize,
}

impl Checkpoints {
    /// Fails now if they could not be written later, or if that would lose a file.
    pub fn new(options: &FitOptions, front_end: &FrontEnd) -> Result<Option<Self>> {
        let FrontEnd { resume, overwrite, .. } = front_end;
        let path = match (&options.output, options.resumes, options.overwrites) {
            (None, false, false) => return Ok(None),
            (None, ..) => bail!(Value, "{resume} and {overwrite} need an output"),
            (_, true, true) => bail!(Value, "add {resume} or {overwrite}, not both"),
            (Some(path), ..) => path.as_path(),
        };
        let [last, interrupted] = ["last.zip", "interrupted.zip"].map(|it| path.with_extension(it));
        for path in [path, &last, &interrupted] {
            if path.exists() && !path.is_file() {
                bail!(Value, "{}: is no file, so it cannot hold a checkpoint", path.display());
            } else if path.exists() && !options.resumes && !options.overwrites {
                bail!(Value, "{}: exists; add {resume} to go on, or {overwrite}", path.display());
            }
        }
        let probe = || {
            let folder = path::absolute(path)?.parent().unwrap_or(path).canonicalize()?;
            tempfile::tempfile_in(folder)
        };
        probe().map_err(|error| Error::from(error).within(path.display()))?;
        let (resumes, rank) = (options.resumes, options.rank());
        Ok(Some(Self { kept: path.into(), last, interrupted, resumes, rank }))
    }

    /// Of several ranks only the first writes, since all have the same model.
    pub fn save(&self, draft: &Draft, path: &Path) -> Result<()> {
        if self.rank == 0 { draft.save(path) } else { Ok(()) }
    }

    /// Where this rank keeps its own state after so many `epochs`. Two files take turns, so the state
    /// of the last checkpoint is there until the next one is.
    pub fn of_rank(&self, epochs: usize) -> PathBuf {
        let name = format!("{}-{}.npz", self.rank, ["even", "odd"][epochs % 2]);
        self.kept.with_extension("ranks").join(name)
    }

    /// The model to go on from and the best so far, if an earlier run from `start` left them.
    /// `names` are those of this run's classes.
    pub fn earlier(
        &self,
        start: &Draft,
        names: &[String],
        keeps_best: bool,
    ) -> Result<Option<[Draft; 2]>> {
        let load = |path: &Path| {
            let saved = Loader::new().load_saved(path)?;
            let draft = Draft::from_saved(&saved).map_err(|error| error.within(path.display()))?;
            let layers = |it: &Draft| {
                Vec::from_iter(it.config().nodes.iter().map(|it| it.layer.settings.clone()))
            };
            let difference = if layers(&draft) != layers(start)
                || draft.config().epochs < start.config().epochs
            {
                "another model, or other settings of its layers"
            } else if draft.normalizer().ok() != start.normalizer().ok() {
                "another normalizer"
            } else if draft.picture_settings() != start.picture_settings() {
                "another size or other colours of the pictures"
            } else if !names.is_empty() && saved.class_names(names.len()) != Some(names) {
                "other classes, or another order of them"
            } else {
                return Ok(draft);
            };
            bail!(Value, "{}: is from a run with {difference}", path.display())
        };
        if !self.resumes || self.rank > 0 || !self.kept.exists() {
            return Ok(None);
        }
        let kept = load(&self.kept)?;
        let last = (keeps_best && self.last.exists()).then(|| load(&self.last)).transpose()?;
        let last = last.filter(|last| last.config().epochs > kept.config().epochs);
        Ok(Some([last.unwrap_or_else(|| kept.clone()), kept]))
    }
}
