//! An HDF5 file as a list of named arrays.

use nd_core::{Result, error};

use super::dataset::Allowance;
use super::tree::{Kind, Tree};
use crate::catalog::{Catalog, Wanted};
use crate::header::Header;
use crate::source::Source;

pub(crate) fn walk(source: &mut Source, catalog: &mut Catalog) -> Result<()> {
    let tree = Tree::read(source)?;
    let allowance = &mut Allowance::new(tree.file_len, source.limits());
    let loads_all = matches!(catalog.wanted, Wanted::All | Wanted::First);
    let links = tree.objects.iter().filter(|it| matches!(it.kind, Kind::SoftLink { .. })).count();
    if loads_all && links > 0 {
        catalog.info.notices.push(format!("soft links are not followed; there are {links}"));
    }
    for object in &tree.objects {
        let path = &object.path;
        match &object.kind {
            Kind::Group => {}
            Kind::SoftLink { .. } if loads_all => {}
            Kind::SoftLink { target } => {
                catalog.add_other(path, 0, format_args!("a soft link to {target:?}"));
            }
            Kind::Dataset(dataset) => {
                catalog.add_with(dataset.info(path), || dataset.read(source, allowance))?;
            }
            Kind::Unsupported { reason, .. } if loads_all => {
                let fault = error!(Unsupported, "{reason}; any other datasets load by name");
                return Err(fault.within(path));
            }
            Kind::Unsupported { reason, bytes } => catalog.add_other(path, *bytes, reason),
        }
        if catalog.is_done() {
            return Ok(());
        }
    }
    add_attributes(&tree, source, catalog)
}

/// They are listed as `path@name`, and load only under that name.
fn add_attributes(tree: &Tree, source: &mut Source, catalog: &mut Catalog) -> Result<()> {
    let mut attributes =
        tree.objects.iter().flat_map(|object| object.attributes.iter().map(move |it| (object, it)));
    match catalog.wanted {
        Wanted::Nothing => attributes.for_each(|(object, (name, value))| {
            let (bytes, what) = match value {
                Ok(array) => {
                    let (dtype, shape) = (array.dtype(), array.shape());
                    let text = array.strings().map(|strings| strings.map(str::len).sum());
                    let bytes = text.unwrap_or_else(|_| array.len() * dtype.size());
                    (bytes, format!("attribute of {dtype} {shape:?}"))
                }
                Err(reason) => (0, format!("attribute: {reason}")),
            };
            catalog.add_other(&object.attribute_path(name), bytes as u64, what);
        }),
        Wanted::Named(wanted) => {
            let found =
                attributes.find(|(object, (name, _))| object.attribute_path(name) == wanted);
            if let Some((object, (name, _))) = found {
                let array = Header::from(object.attribute(name)?).read_chosen(source)?;
                catalog.loaded.push((wanted.into(), array));
            }
        }
        Wanted::All | Wanted::First => {
            let count = attributes.count();
            let notice = format!("attributes load only by name, as path@name; there are {count}");
            catalog.info.notices.extend((count > 0).then_some(notice));
        }
    }
    Ok(())
}
