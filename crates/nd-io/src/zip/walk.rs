//! Finding the arrays among an archive's entries.

use std::io::{self, BufReader, Read, Seek};

use nd_core::{ErrorKind, Result, bail};
use zip::CompressionMethod;

use super::checked::Checked;
use super::{Archive, convert, over};
use crate::catalog::{Catalog, Wanted};
use crate::foreign::SAMEDIFF_SNAPSHOT;
use crate::source::Source;
use crate::{Format, detect, dispatch, java};

pub(crate) fn walk(source: &mut Source, catalog: &mut Catalog) -> Result<()> {
    let mut archive = over(source)?;
    if archive.names().len() > 0 {
        let is_npz = archive.names().all(|name| name.ends_with(".npy"));
        catalog.info.format = if is_npz { Format::Npz } else { Format::Zip };
    }
    archive.walk(catalog)?;
    let is_snapshot = catalog.info.others.iter().any(|it| it.reason == SAMEDIFF_SNAPSHOT);
    if is_snapshot && catalog.info.arrays.is_empty() {
        bail!(Unsupported, "this is {SAMEDIFF_SNAPSHOT}");
    }
    Ok(())
}

impl<R: Read + Seek> Archive<R> {
    /// What an entry's array is called: as in NumPy, without `.npy` unless that is another's name.
    fn array_name<'a>(&self, entry: &'a str) -> &'a str {
        let stem = entry.strip_suffix(".npy");
        stem.filter(|stem| !self.indices.contains_key(*stem)).unwrap_or(entry)
    }

    pub(super) fn walk(&mut self, catalog: &mut Catalog) -> Result<()> {
        self.state.settings.limits.check_entries(self.entries.len())?;
        if let Wanted::Named(name) = catalog.wanted {
            self.find(name, catalog)?;
            if catalog.is_done() {
                return Ok(());
            }
        }
        let mut entries = self.entries.clone();
        if catalog.wanted == Wanted::First {
            // A model's only array is its parameters, whatever objects were added to it.
            let own =
                entries.extract_if(.., |&mut (_, index)| !self.is_java_object(index)).collect();
            self.visit_all(own, catalog)?;
            entries.retain(|_| catalog.info.arrays.is_empty());
        }
        self.visit_all(entries, catalog)
    }

    fn is_java_object(&mut self, index: usize) -> bool {
        let mut head = [0; java::MAGIC.len()];
        let read =
            self.zip.by_index(index).is_ok_and(|mut entry| entry.read_exact(&mut head).is_ok());
        read && head == java::MAGIC
    }

    fn visit_all(&mut self, entries: Vec<(String, usize)>, catalog: &mut Catalog) -> Result<()> {
        for (entry, index) in entries {
            let wanted = match catalog.wanted {
                Wanted::First if catalog.loaded.is_empty() => Wanted::First,
                Wanted::All => Wanted::All,
                _ => Wanted::Nothing,
            };
            self.visit(index, self.array_name(&entry), wanted, catalog)?;
        }
        self.add_words(catalog)
    }

    /// Loads the array `name` into `catalog` if there is one, opening only entries that may have it.
    fn find(&mut self, name: &str, catalog: &mut Catalog) -> Result<()> {
        let parts =
            name.match_indices('/').map(|(at, _)| (&name[..at], Wanted::Named(&name[at + 1..])));
        for (entry, wanted) in [(name, Wanted::First)].into_iter().chain(parts) {
            let index =
                self.indices.get(entry).or_else(|| self.indices.get(&format!("{entry}.npy")));
            let Some(&index) = index else { continue };
            let mut found = Catalog::new(Format::Zip, catalog.wanted);
            self.visit(index, entry, wanted, &mut found)?;
            if found.loaded.iter().any(|(loaded, _)| loaded == name) {
                (catalog.loaded, catalog.info.notices) = (found.loaded, found.info.notices);
                break;
            }
        }
        Ok(())
    }

    fn visit(
        &mut self,
        index: usize,
        name: &str,
        wanted: Wanted,
        catalog: &mut Catalog,
    ) -> Result<()> {
        let size = self.zip.by_index_data(index).map_err(convert)?.size();
        match self.walk_entry(index, wanted) {
            Ok(Ok(inner)) => catalog.absorb(name, inner),
            Ok(Err(reason)) => catalog.add_other(name, size, reason),
            Err(error) if error.kind() == ErrorKind::Unsupported && wanted == Wanted::Nothing => {
                catalog.add_other(name, size, error);
            }
            Err(error) => return Err(error.within(name)),
        }
        self.state.settings.limits.check_entries(catalog.info.arrays.len())
    }

    /// The arrays in an entry, or else what the entry is.
    fn walk_entry<'a>(
        &mut self,
        index: usize,
        wanted: Wanted<'a>,
    ) -> Result<Result<Catalog<'a>, String>> {
        let entry = self.zip.by_index(index).map_err(convert)?;
        let (size, is_deflated) = (entry.size(), entry.compression() != CompressionMethod::Stored);
        let name = entry.name().map_err(convert)?.into_owned();
        let entry = BufReader::new(Checked { entry, left: size });
        let mut source = Source::part(entry, Some(size), self.state.inner());
        let format = match detect::in_archive(source.peek(detect::HEAD_BYTES)?, &name) {
            Ok(format) => format,
            Err(reason) => return Ok(Err(reason.to_owned())),
        };
        if is_deflated {
            source.expand(size)?;
        }
        let is_java = java::takes(&mut source, format)?;
        let mut inner = match dispatch::walk(&mut source, format, wanted) {
            Ok(inner)
                if is_java && inner.info.arrays.is_empty() && format == Format::JavaObject =>
            {
                Err("a Java object without arrays".into())
            }
            // A model does not need its objects, whose classes may write in ways of their own.
            Err(error) if is_java && !matches!(error.kind(), ErrorKind::Io | ErrorKind::Index) => {
                Err(format!("a Java object that cannot be read: {error}"))
            }
            // A table of labels or a list of settings must not keep the arrays from loading.
            Err(error)
                if matches!(format, Format::Csv | Format::Json)
                    && matches!(error.kind(), ErrorKind::Format | ErrorKind::Truncated) =>
            {
                Err(error.to_string())
            }
            inner => Ok(inner?),
        };
        if !inner.as_ref().is_ok_and(|inner| inner.loaded.is_empty()) {
            // The checksum is tested at the end, so even a slice has to read on.
            io::copy(&mut source, &mut io::sink())?;
        }
        self.state.expanded = source.state.expanded;
        drop(source);
        if is_deflated && let Ok(inner) = &mut inner {
            for array in &mut inner.info.arrays {
                array.codec.get_or_insert_with(|| "DEFLATE".to_owned());
            }
        }
        Ok(inner)
    }
}
