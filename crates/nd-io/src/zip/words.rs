//! Word vectors within an archive: DL4J's own zips, and files that were merely zipped.

use std::collections::HashMap;
use std::io::{BufReader, Read, Seek};

use nd_core::{ErrorKind, Result, bail};
use zip::CompressionMethod;

use super::checked::Checked;
use super::{Archive, convert};
use crate::catalog::{Catalog, Wanted};
use crate::source::Source;
use crate::words::{self, VECTORS, WORDS};
use crate::{Format, Reader, detect};

const TEXT_ENTRY: &str = "syn0.txt";
const ARRAY_ENTRY: &str = "syn0.bin";
const VOCABULARY_ENTRY: &str = "vocabulary.json";
/// What DL4J keeps beside the vectors.
const COMPANIONS: [(&str, &str); 8] = [
    ("syn1.txt", "weights for training"),
    ("syn1Neg.txt", "weights for training"),
    ("codes.txt", "Huffman codes for training"),
    ("huffman.txt", "a Huffman tree for training"),
    ("frequencies.txt", "how often each word occurred"),
    ("labels.txt", "which words are labels of documents"),
    ("config.json", "settings for training"),
    (VOCABULARY_ENTRY, "the words with their counts, codes and marks of labels"),
];

impl<R: Read + Seek> Archive<R> {
    /// Adds `words` and `vectors` to a catalog that lists the archive's entries, if it has them.
    pub(super) fn add_words(&mut self, catalog: &mut Catalog) -> Result<()> {
        if matches!(catalog.wanted, Wanted::Named(name) if self.indices.contains_key(name)) {
            return Ok(());
        }
        let lists = |name: &str| catalog.info.arrays.iter().any(|array| array.name == name);
        // Text beside arrays is a note or a list of settings, however it looks.
        if catalog.info.arrays.is_empty() {
            self.add_files(catalog)
        } else if let Some(folder) = self.folder_of(VOCABULARY_ENTRY)
            && lists(&format!("{folder}{ARRAY_ENTRY}"))
            && !(lists(WORDS) || lists(VECTORS) || catalog.wanted == Wanted::First)
        {
            // The arrays load whatever is wrong with the vocabulary.
            match self.add_vocabulary(&folder, catalog) {
                Err(error) if !matches!(error.kind(), ErrorKind::Limit | ErrorKind::Index) => {
                    catalog.info.notices.push(format!("no word vectors: {error}"));
                    Ok(())
                }
                added => added,
            }
        } else {
            Ok(())
        }
    }

    /// The folder of the only entry of this name, for a zip that was unpacked and zipped again.
    fn folder_of(&self, entry: &str) -> Option<String> {
        let folders = self.names().filter_map(|name| name.strip_suffix(entry));
        let mut folders = folders.filter(|folder| folder.is_empty() || folder.ends_with('/'));
        folders.next().filter(|_| folders.next().is_none()).map(String::from)
    }

    fn add_vocabulary(&mut self, folder: &str, catalog: &mut Catalog) -> Result<()> {
        let [vocabulary, array] = [VOCABULARY_ENTRY, ARRAY_ENTRY].map(|it| format!("{folder}{it}"));
        let json = self.read_entry(&vocabulary, |source| {
            let mut json = Vec::new();
            Ok(source.read_to_end(&mut json).map(|_| json)?)
        })?;
        self.read_entry(&array, |source| {
            let limits = source.limits();
            let vectors = Reader::new(&mut *source).limits(limits).array()?;
            let read = words::with_vocabulary(&json, &vectors);
            read.map_err(|error| error.within(&vocabulary))?.add_to(catalog, source, "")
        })?;
        describe_companions(folder, catalog);
        Ok(())
    }

    fn add_files(&mut self, catalog: &mut Catalog) -> Result<()> {
        let folder = self.folder_of(TEXT_ENTRY);
        let files =
            match &folder {
                Some(folder) => vec![(format!("{folder}{TEXT_ENTRY}"), Format::WordText)],
                None => Vec::from_iter(catalog.info.others.iter().filter_map(|other| {
                    Some((other.name.clone(), self.word_format(&other.name)?))
                })),
            };
        folder.iter().for_each(|folder| describe_companions(folder, catalog));
        let (mut outcomes, is_lone) = (HashMap::new(), files.len() == 1);
        for (name, format) in files {
            let prefix = if is_lone { String::new() } else { format!("{name}/") };
            if matches!(catalog.wanted, Wanted::Named(wanted) if !wanted.starts_with(&prefix)) {
                continue;
            }
            let add =
                |source: &mut Source| words::read(source, format)?.add_to(catalog, source, &prefix);
            let fault = match self.read_entry(&name, add) {
                Ok(()) => None,
                Err(error) if catalog.wanted == Wanted::Nothing => Some(error.to_string()),
                Err(error) => return Err(error),
            };
            outcomes.insert(name, fault);
        }
        catalog.info.others.retain_mut(|other| match outcomes.remove(&other.name) {
            Some(fault) => fault.map(|fault| other.reason = fault).is_some(),
            None => true,
        });
        Ok(())
    }

    fn word_format(&mut self, name: &str) -> Option<Format> {
        let entry = self.zip.by_index(*self.indices.get(name)?).ok()?;
        let mut head = Vec::new();
        entry.take(detect::HEAD_BYTES as u64).read_to_end(&mut head).ok()?;
        words::sniff(&head)
    }

    fn read_entry<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(&mut Source) -> Result<T>,
    ) -> Result<T> {
        let Some(&index) = self.indices.get(name) else {
            bail!(NotFound, "no entry is named {name:?}")
        };
        let entry = self.zip.by_index(index).map_err(convert)?;
        let (size, is_deflated) = (entry.size(), entry.compression() != CompressionMethod::Stored);
        let entry = BufReader::new(Checked { entry, left: size });
        let mut source = Source::part(entry, Some(size), self.state.inner());
        let result =
            source.expand(if is_deflated { size } else { 0 }).and_then(|()| read(&mut source));
        self.state.expanded = source.state.expanded;
        result.map_err(|error| error.within(name))
    }
}

fn describe_companions(folder: &str, catalog: &mut Catalog) {
    for other in &mut catalog.info.others {
        let name = other.name.strip_prefix(folder);
        if let Some((_, what)) = COMPANIONS.iter().find(|(known, _)| Some(*known) == name) {
            other.reason = (*what).into();
        }
    }
}
