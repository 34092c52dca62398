//! Java's object streams, read as inert data: no class is loaded, and nothing is run.

mod arrays;
mod blocks;
mod class;
mod collections;
mod content;
mod graph;
mod normalizers;
mod parse;
mod search;
mod write;

use std::io::Read;
use std::rc::Rc;

use nd_buffer::HostArray;
use nd_core::{Result, bail};

use self::content::Budget;
pub use self::content::Content;
pub use self::graph::{Node, Objects};
pub use self::search::Inventory;
pub use self::write::list_of;
use crate::catalog::{Catalog, LONE, Wanted, list};
use crate::dataset::LABEL_NAMES;
use crate::normalizer::HostNormalizer;
use crate::source::Source;
use crate::{Format, Limits, dispatch};

/// The first bytes of every stream.
pub const MAGIC: [u8; 4] = [0xac, 0xed, 0, 5];
/// A stream may hold a zip, and that zip a stream, without end.
const MOST_CONTAINERS: usize = 4;

/// Reads all of a stream. With `skims`, a broadcast zero stands for each large array.
pub fn read(reader: impl Read, limits: Limits, skims: bool) -> Result<Objects> {
    let source = &mut Source::stream(reader);
    source.state.settings.limits = limits;
    Objects::read(source, skims)
}

/// Whether a stream names a class of DL4J's networks. Looking is much faster than parsing.
pub fn mentions_network(mut reader: impl Read) -> bool {
    const PACKAGE: &[u8] = b"org.deeplearning4j.nn.";
    let mut window = Vec::new();
    while reader.by_ref().take(1 << 16).read_to_end(&mut window).is_ok_and(|count| count > 0) {
        if memchr::memmem::find(&window, PACKAGE).is_some() {
            return true;
        }
        window.drain(..window.len().saturating_sub(PACKAGE.len()));
    }
    false
}

/// The strings of a stream that is one list or array of them.
pub fn strings(bytes: &[u8], limits: Limits) -> Option<HostArray> {
    let objects = read(bytes, limits, true).ok()?;
    objects.strings(objects.roots().next()?, limits).ok()?
}

/// A data set or a normalizer has the format of its kind, though its bytes are Java's.
pub(crate) fn sniff(head: &[u8]) -> Option<Format> {
    let name = match head.strip_prefix(&MAGIC)? {
        [parse::OBJECT, parse::CLASS, 0, len, rest @ ..] => rest.get(..usize::from(*len)),
        _ => None,
    };
    let name = name.and_then(|name| str::from_utf8(name).ok()?.strip_prefix("org.nd4j."));
    Some(match name.and_then(|name| name.rsplit('.').next()) {
        Some("DataSet") => Format::DataSet,
        Some("MultiDataSet") => Format::MultiDataSet,
        Some(class) if normalizers::is_normalizer(class) => Format::Normalizer,
        _ => Format::JavaObject,
    })
}

/// The format of an input in which a model is sought. Every stream is a Java object, since a
/// network may follow the data set or the normalizer that it starts with.
pub fn model_content(head: &[u8]) -> Option<Format> {
    if head.starts_with(&MAGIC) { Some(Format::JavaObject) } else { Format::detect(head).ok() }
}

/// Whether an input of this format is to be read here.
pub(crate) fn takes(source: &mut Source, format: Format) -> Result<bool> {
    let may_be = matches!(format, Format::DataSet | Format::MultiDataSet | Format::Normalizer);
    Ok(format == Format::JavaObject || (may_be && source.peek(1)? == &MAGIC[..1]))
}

impl Objects {
    /// The vector of a list of strings.
    pub(crate) fn strings(&self, list: Node, limits: Limits) -> Result<Option<HostArray>> {
        let budget = &mut Budget::new(self.bytes, &limits);
        list.items().map_or(Ok(None), |items| content::strings(items, budget))
    }

    /// Whether the stream has more than one object at its top level.
    pub fn has_several(&self) -> bool {
        self.roots.len() > 1
    }

    /// One of the objects at the top level.
    pub(crate) fn object(&self, index: usize) -> Option<Node<'_>> {
        self.roots().nth(index)
    }

    /// The parameters of a [`Content::Network`], as its parameter table names them.
    pub fn parameters<'a>(
        &self,
        network: Node<'a>,
        limits: Limits,
    ) -> Result<Vec<(String, &'a HostArray)>> {
        network.network_arrays(&mut Budget::new(self.bytes, &limits))
    }
}

pub(crate) fn walk(source: &mut Source, catalog: &mut Catalog) -> Result<()> {
    let objects = Objects::read(source, catalog.wanted == Wanted::Nothing)?;
    let Inventory { found, notices } = objects.search(source.limits())?;
    let root = objects.roots().next();
    catalog.info.java_class = root.and_then(Node::class).map(String::from);
    catalog.info.notices.extend(notices);
    if objects.has_several() {
        catalog.info.format = Format::JavaObject;
    } else if let Some(data) = root.filter(|it| it.library_class().is_some()) {
        let has_names = |content: &Content| matches!(content, Content::DataSet(parts) if parts.iter().any(|it| it.0 == LABEL_NAMES));
        let names =
            (!found.iter().any(|it| has_names(&it.1))).then_some(("labelNames", "label names"));
        for (field, what) in
            [("exampleMetaData", "example metadata"), ("columnNames", "column names")]
                .into_iter()
                .chain(names)
        {
            if data.field(field).is_some_and(|it| it.items().is_none_or(|items| items.len() > 0)) {
                catalog.info.notices.push(format!("skipped the data set's {what}"));
            }
        }
    }
    for (path, content) in found {
        let below =
            |name: &str| if path.is_empty() { name.into() } else { format!("{path}/{name}") };
        let owned =
            |(name, array): (String, &HostArray)| (below(&name), Rc::new(array.clone().into()));
        let arrays: Vec<(String, Rc<graph::Stored>)> = match content {
            Content::Array(stored) => {
                vec![(if path.is_empty() { LONE.into() } else { path }, stored)]
            }
            Content::DataSet(mut parts) => {
                if path.is_empty()
                    && let Some((_, names)) = parts.pop_if(|it| it.0 == LABEL_NAMES)
                {
                    catalog.add_label_names(names.array.clone())?;
                }
                parts.into_iter().map(|(name, stored)| (below(&name), stored)).collect()
            }
            Content::Normalizer(Ok(normalizer)) if path.is_empty() => {
                return crate::normalizer::read::list(&normalizer, source, catalog);
            }
            Content::Normalizer(Ok(own)) => {
                own.to_arrays().iter().map(|(name, array)| owned((name.clone(), array))).collect()
            }
            Content::Network(network) => {
                objects.parameters(network, source.limits())?.into_iter().map(owned).collect()
            }
            Content::Zip(zip) => {
                walk_zip(&path, &zip, source, catalog)?;
                continue;
            }
            Content::Unreadable(reason) | Content::Normalizer(Err(reason)) => {
                if path.is_empty() {
                    bail!(Unsupported, "{reason}");
                }
                catalog.add_other(&path, 0, reason);
                continue;
            }
        };
        for (name, stored) in arrays {
            let graph::Stored { array, order, codec } = Rc::unwrap_or_clone(stored);
            catalog.add(&name, source, |_| Ok(array.into()))?;
            let listed = catalog.info.arrays.last_mut().expect("it has just been listed");
            (listed.order, listed.codec) = (order, codec);
        }
    }
    Ok(())
}

fn walk_zip(path: &str, zip: &[u8], source: &mut Source, catalog: &mut Catalog) -> Result<()> {
    if source.state.depth >= MOST_CONTAINERS {
        bail!(Limit, "zips and object streams lie more than {MOST_CONTAINERS} deep in each other");
    }
    let wanted = match catalog.wanted {
        Wanted::Named(name) if !path.is_empty() => {
            let inner = name.strip_prefix(path).and_then(|rest| rest.strip_prefix('/'));
            inner.map_or(Wanted::Nothing, Wanted::Named)
        }
        Wanted::First if !catalog.loaded.is_empty() => Wanted::Nothing,
        wanted => wanted,
    };
    let mut inner = Source::part(zip, Some(zip.len() as u64), source.state.inner());
    let walked = dispatch::walk(&mut inner, Format::Zip, wanted);
    catalog.absorb(
        path,
        if path.is_empty() { walked? } else { walked.map_err(|it| it.within(path))? },
    );
    source.state.expanded = inner.state.expanded;
    source.limits().check_entries(catalog.info.arrays.len() + catalog.info.others.len())
}

/// The entries of the stream's only data set. Without one, they are all of its arrays.
pub(crate) fn data_set(source: &mut Source) -> Result<Vec<(String, HostArray)>> {
    let objects = Objects::read(source, false)?;
    let found = objects.search(source.limits())?.found;
    let parts = match only(&found, "data sets", |it| matches!(it, Content::DataSet(_)))? {
        Some(Content::DataSet(parts)) => parts.clone(),
        _ => Vec::from_iter(found.into_iter().filter_map(|(path, content)| match content {
            Content::Array(stored) => {
                Some((if path.is_empty() { LONE.into() } else { path }, stored))
            }
            _ => None,
        })),
    };
    Ok(parts.into_iter().map(|(name, stored)| (name, stored.array.clone())).collect())
}

/// The stream's only normalizer.
pub(crate) fn normalizer(source: &mut Source) -> Result<HostNormalizer> {
    let objects = Objects::read(source, false)?;
    let found = objects.search(source.limits())?.found;
    match only(&found, "normalizers", |it| matches!(it, Content::Normalizer(_)))? {
        Some(Content::Normalizer(Ok(normalizer))) => Ok(HostNormalizer::clone(normalizer)),
        Some(Content::Normalizer(Err(reason))) => bail!(Unsupported, "{reason}"),
        _ => bail!(Format, "this Java object holds no normalizer"),
    }
}

/// The one content that `is_wanted`, if any. If there are several, the error lists their paths.
fn only<'a, 'b>(
    found: &'a [(String, Content<'b>)],
    what: &str,
    is_wanted: impl Fn(&Content) -> bool,
) -> Result<Option<&'a Content<'b>>> {
    let wanted = Vec::from_iter(found.iter().filter(|(_, content)| is_wanted(content)));
    if wanted.len() > 1 {
        let paths = list(wanted.iter().map(|(path, _)| path.as_str()));
        bail!(Value, "holds {} {what}: {paths}", wanted.len());
    }
    Ok(wanted.first().map(|(_, content)| content))
}
