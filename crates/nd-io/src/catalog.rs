//! One walk over an input serves listing and loading alike: formats report each array here.

use std::collections::BTreeMap;

use nd_buffer::{Buffer, HostArray};
use nd_core::{Error, ErrorKind, Result, error};

use crate::dataset::LABEL_NAMES;
use crate::header::{Header, order_of};
use crate::source::Source;
use crate::{ArrayInfo, Format, Info, OtherEntry};

/// The name of an array in a format that stores one, and no name for it.
pub(crate) const LONE: &str = "0";
/// A message lists no more names than this.
const LISTED_NAMES: usize = 20;

/// The arrays whose data is read. All others are only listed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted<'a> {
    Nothing,
    First,
    Named(&'a str),
    All,
}

pub(crate) struct Catalog<'a> {
    pub(crate) wanted: Wanted<'a>,
    pub(crate) info: Info,
    pub(crate) loaded: Vec<(String, HostArray)>,
}

impl<'a> Catalog<'a> {
    pub(crate) fn new(format: Format, wanted: Wanted<'a>) -> Self {
        let info = Info {
            format,
            arrays: Vec::new(),
            others: Vec::new(),
            notices: Vec::new(),
            metadata: BTreeMap::new(),
            column_names: Vec::new(),
            label_names: Vec::new(),
            java_class: None,
        };
        Self { wanted, info, loaded: Vec::new() }
    }

    /// Whether an array of this name would be read next.
    fn wants(&self, name: &str) -> bool {
        match self.wanted {
            Wanted::Nothing => false,
            Wanted::First => self.loaded.is_empty(),
            Wanted::Named(wanted) => name == wanted && self.loaded.is_empty(),
            Wanted::All => true,
        }
    }

    /// Whether the rest of the input cannot change the answer.
    pub(crate) fn is_done(&self) -> bool {
        matches!(self.wanted, Wanted::Named(_)) && !self.loaded.is_empty()
    }

    /// Lists the array whose header comes next, and reads or skips its data.
    pub(crate) fn add(
        &mut self,
        name: &str,
        source: &mut Source,
        read_header: impl FnOnce(&mut Source) -> Result<Header>,
    ) -> Result<()> {
        self.add_shared(&[name], source, read_header)
    }

    /// As [`Catalog::add`], for one array that has several names.
    pub(crate) fn add_shared(
        &mut self,
        names: &[&str],
        source: &mut Source,
        read_header: impl FnOnce(&mut Source) -> Result<Header>,
    ) -> Result<()> {
        let start = source.position();
        let added = read_header(source).and_then(|header| self.take(names, source, header));
        added.map_err(|error| match names[0] {
            LONE => placed(error, start),
            name => placed(error, start).within(name),
        })
    }

    fn take(&mut self, names: &[&str], source: &mut Source, header: Header) -> Result<()> {
        source.limits().check_entries(self.info.arrays.len() + names.len())?;
        self.info.arrays.extend(names.iter().map(|&name| ArrayInfo {
            name: name.to_owned(),
            dtype: header.dtype,
            shape: header.layout.shape().to_vec(),
            order: order_of(&header.layout),
            codec: header.codec().map(str::to_owned),
        }));
        if !names.iter().any(|name| self.wants(name)) {
            return header.skip(source);
        }
        let array = header.read_chosen(source)?;
        for &name in names {
            if self.wants(name) {
                self.loaded.push((name.to_owned(), array.clone()));
            }
        }
        Ok(())
    }

    /// Lists an array whose format finds the data by itself, and calls `read` if it is wanted.
    #[cfg(any(feature = "hdf5", feature = "pictures"))]
    pub(crate) fn add_with(
        &mut self,
        info: ArrayInfo,
        read: impl FnOnce() -> Result<HostArray>,
    ) -> Result<()> {
        if self.wants(&info.name) {
            let array = read().map_err(|error| match self.info.format.is_picture() {
                true => error,
                false => error.within(&info.name),
            })?;
            self.loaded.push((info.name.clone(), array));
        }
        self.info.arrays.push(info);
        Ok(())
    }

    /// Adds arrays that follow one another up to the end of the input: at least one.
    pub(crate) fn add_sequence(
        &mut self,
        source: &mut Source,
        read_header: fn(&mut Source) -> Result<Header>,
    ) -> Result<()> {
        loop {
            let (count, start) = (self.info.arrays.len(), source.position());
            let added = read_header(source)
                .and_then(|header| self.take(&[&count.to_string()], source, header));
            added.map_err(|error| match count {
                0 => placed(error, start),
                _ => placed(error, start).within(format_args!("after array {}", count - 1)),
            })?;
            if self.is_done() || source.is_at_end()? {
                return Ok(());
            }
        }
    }

    pub(crate) fn add_label_names(&mut self, names: HostArray) -> Result<()> {
        self.info.label_names = names.strings()?.map(String::from).collect();
        if self.wanted == Wanted::Named(LABEL_NAMES) {
            self.loaded.push((LABEL_NAMES.into(), names));
        }
        Ok(())
    }

    /// The arrays that were loaded, and any label names as one more.
    pub(crate) fn into_entries(mut self) -> Vec<(String, HostArray)> {
        let names = Some(self.info.label_names).filter(|names| !names.is_empty());
        self.loaded.extend(names.map(|it| (LABEL_NAMES.into(), Buffer::from_strings(it).into())));
        self.loaded
    }

    pub(crate) fn add_other(&mut self, name: &str, bytes: u64, reason: impl ToString) {
        let reason = reason.to_string();
        self.info.others.push(OtherEntry { name: name.to_owned(), bytes, reason });
    }

    /// Takes over what was found within an entry. A lone array gets the entry's name.
    pub(crate) fn absorb(&mut self, entry: &str, inner: Catalog) {
        let is_lone = matches!(&inner.info.arrays[..], [only] if only.name == LONE);
        let is_lone = is_lone && !matches!(inner.wanted, Wanted::Named(_));
        let nested = |name: &str| match entry {
            "" => name.to_owned(),
            _ if is_lone => entry.to_owned(),
            _ => format!("{entry}/{name}"),
        };
        let Info { arrays, others, mut notices, metadata, label_names, .. } = inner.info;
        notices
            .extend((!label_names.is_empty()).then(|| "its label names load only by name".into()));
        notices.extend((!metadata.is_empty()).then(|| "its metadata is not read".into()));
        let info = &mut self.info;
        info.arrays.extend(arrays.into_iter().map(|a| ArrayInfo { name: nested(&a.name), ..a }));
        info.others.extend(others.into_iter().map(|o| OtherEntry { name: nested(&o.name), ..o }));
        info.notices.extend(notices.iter().map(|notice| format!("{entry}: {notice}")));
        self.loaded.extend(inner.loaded.into_iter().map(|(name, array)| (nested(&name), array)));
    }

    /// The array that [`Wanted::First`] or [`Wanted::Named`] asked for.
    pub(crate) fn into_array(mut self) -> Result<HostArray> {
        let count = self.info.arrays.len();
        match (self.wanted, self.loaded.pop()) {
            (Wanted::Named(wanted), Some((name, array))) if name == wanted => Ok(array),
            (Wanted::Named(wanted), _) => Err(self.not_found(wanted)),
            (_, Some((_, array))) if count == 1 => Ok(array),
            _ if count == 0 => Err(error!(NotFound, "holds no array")),
            _ => Err(error!(Value, "holds {count} arrays; name one of {}", self.names())),
        }
    }

    fn not_found(&self, wanted: &str) -> Error {
        match self.info.others.iter().find(|other| other.name == wanted) {
            Some(other) => error!(Unsupported, "{}", other.reason).within(wanted),
            None if self.info.arrays.is_empty() => error!(NotFound, "holds no array"),
            None if self.info.arrays.len() == 1 => {
                error!(NotFound, "no array is named {wanted:?}; the only one is {:?}", self.names())
            }
            None => error!(NotFound, "no array is named {wanted:?}; there are {}", self.names()),
        }
    }

    fn names(&self) -> String {
        list(self.info.arrays.iter().map(|array| array.name.as_str()))
    }
}

/// A slice that is out of range is the caller's fault, and lies at no byte of the input.
fn placed(error: Error, byte: u64) -> Error {
    if error.kind() == ErrorKind::Index { error } else { error.at_byte(byte) }
}

/// Names for a message.
pub(crate) fn list<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = names.len().saturating_sub(LISTED_NAMES);
    let listed = names.take(LISTED_NAMES).collect::<Vec<_>>().join(", ");
    if more == 0 { listed } else { format!("{listed} and {more} more") }
}
