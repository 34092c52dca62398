//! The groups, datasets and attributes of a file, which are all read when it is opened.

use hdf5_pure::{ChunkCacheConfig, FileAccessProperties, Group};
use nd_buffer::HostArray;
use nd_core::{Result, bail, error};

use super::attribute::{self, Attributes};
use super::dataset::{self, Dataset};
use super::element::Element;
use super::guard::{self, Converted};
use super::links::{self, Link};
use super::storage::Storage;
use crate::Limits;
use crate::catalog::list;
use crate::source::Source;

pub(super) struct Tree {
    /// In the order of their paths, name by name.
    pub objects: Vec<Object>,
    pub file_len: u64,
}

pub(super) struct Object {
    pub path: String,
    pub kind: Kind,
    pub attributes: Attributes,
}

pub(super) enum Kind {
    Group,
    Dataset(Box<Dataset>),
    /// It is not followed. Its target, if there is one, has a path of its own.
    SoftLink {
        target: String,
    },
    /// A dataset whose elements have no dtype here, or a link to another file.
    Unsupported {
        reason: String,
        bytes: u64,
    },
}

impl Tree {
    pub(super) fn read(source: &mut Source) -> Result<Self> {
        let (file_len, limits) = (source.make_seekable()?, source.limits());
        let storage = Storage { whole: source.whole()?, len: file_len };
        let mut walk = Walk { objects: Vec::new(), ancestors: Vec::new(), file_len, limits };
        let total = &mut guard::total_allowance(file_len);
        guard::run(guard::header_allowance(file_len, limits), total, || {
            // Each chunk is read once, and a cache would stay with its dataset.
            let access = FileAccessProperties::new().with_chunk_cache(ChunkCacheConfig::disabled());
            let file = hdf5_pure::File::from_source_with_options(storage, access).converted()?;
            let declared = file.superblock().eof_address;
            if declared > file_len {
                let fault = error!(Truncated, "the HDF5 file is cut short of its {declared} bytes");
                return Err(fault.at_byte(file_len));
            }
            walk.group(&file.root(), String::new())
        })?;

        let mut objects = walk.objects;
        objects.sort_by(|a, b| a.path.split('/').cmp(b.path.split('/')));
        if let Some([twin, _]) = objects.array_windows().find(|[a, b]| a.path == b.path) {
            bail!(Format, "two objects are named {:?}", twin.path);
        }
        Ok(Self { objects, file_len })
    }

    pub(super) fn find(&self, path: &str) -> Result<&Object> {
        let names = path.trim_matches('/').split('/');
        let place = self.objects.binary_search_by(|it| it.path.split('/').cmp(names.clone()));
        let place = place.map_err(|_| error!(NotFound, "no group or dataset is named {path:?}"))?;
        Ok(&self.objects[place])
    }
}

impl Object {
    pub(super) fn attribute(&self, name: &str) -> Result<HostArray> {
        let fault = match self.attributes.get(name) {
            Some(Ok(array)) => return Ok(array.clone()),
            Some(Err(reason)) => error!(Unsupported, "{reason}"),
            None => {
                let names = list(self.attributes.keys().map(String::as_str));
                error!(NotFound, "there is no such attribute among [{names}]")
            }
        };
        Err(fault.within(self.attribute_path(name)))
    }

    pub(super) fn attribute_path(&self, name: &str) -> String {
        format!("{}@{name}", self.path)
    }
}

struct Walk {
    objects: Vec<Object>,
    /// The addresses of the groups that hold the present one.
    ancestors: Vec<Option<u64>>,
    file_len: u64,
    limits: Limits,
}

impl Walk {
    fn group(&mut self, group: &Group, path: String) -> Result<()> {
        let place = |error: nd_core::Error| error.within(format_args!("/{path}"));
        links::take();
        let (address, attributes) =
            guard::first_address(|| attribute::read_all(group.attr_datatypes(), group.attrs()));
        if self.ancestors.contains(&address) {
            return Err(place(error!(Format, "this link to a group that holds it makes a cycle")));
        }
        if self.ancestors.len() > self.limits.nesting {
            bail!(Limit, "groups are nested deeper than the limit of {}", self.limits.nesting);
        }
        self.add(path.clone(), Kind::Group, attributes.map_err(place)?)?;

        let member = |name: String| {
            // Its path would be that of another object, or of none.
            if name.is_empty() || name.contains('/') {
                return Err(place(error!(Format, "{name:?} is not a valid name of a link")));
            }
            Ok(if path.is_empty() { name } else { format!("{path}/{name}") })
        };
        // Listing the members reads their headers too, whose links are not this group's.
        let mut own_links = links::take().in_headers;
        let datasets = group.iter_datasets().converted().map_err(place)?;
        own_links.extend(links::take().in_heaps);
        for (name, link) in own_links {
            let kind = match link {
                Link::Soft { target } => Kind::SoftLink { target: resolve(&path, &target) },
                Link::External => {
                    let reason = "links to other files are not followed".into();
                    Kind::Unsupported { reason, bytes: 0 }
                }
            };
            self.add(member(name)?, kind, Attributes::new())?;
        }
        for (name, dataset) in datasets {
            let path = member(name)?;
            let (kind, attributes) = self.dataset(dataset).map_err(|error| error.within(&path))?;
            self.add(path, kind, attributes)?;
        }
        self.ancestors.push(address);
        for (name, inner) in group.iter_groups().converted().map_err(place)? {
            self.group(&inner, member(name)?)?;
        }
        self.ancestors.pop();
        Ok(())
    }

    fn dataset(&self, dataset: hdf5_pure::Dataset) -> Result<(Kind, Attributes)> {
        let attributes = attribute::read_all(dataset.attr_datatypes(), dataset.attrs())?;
        let kind = match Element::of(&dataset.datatype().converted()?) {
            Ok(element) => {
                Kind::Dataset(Dataset::new(dataset, element, self.file_len, self.limits)?.into())
            }
            Err(reason) => Kind::Unsupported { reason, bytes: dataset::byte_size(&dataset)? },
        };
        Ok((kind, attributes))
    }

    fn add(&mut self, path: String, kind: Kind, attributes: Attributes) -> Result<()> {
        // The root is no entry, and makes room for this one in the count.
        self.limits.check_entries(self.objects.len())?;
        // A long name is stored once, but is part of the path of all that lies below it.
        guard::spend(path.len().saturating_mul(1 + attributes.len()))?;
        self.objects.push(Object { path, kind, attributes });
        Ok(())
    }
}

/// The path of a soft link's target, which starts from the link's group unless it has a leading slash.
fn resolve(group: &str, target: &str) -> String {
    let start = if target.starts_with('/') { "" } else { group };
    let names = start.split('/').chain(target.split('/'));
    Vec::from_iter(names.filter(|name| !matches!(*name, "" | "."))).join("/")
}
