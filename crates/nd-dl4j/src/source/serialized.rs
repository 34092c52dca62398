//! A network within a Java object stream, with the normalizer and the lists of names beside it.

use std::io::{Cursor, Read, Seek};

use nd_core::{DType, Order, Result, bail, error};
use nd_io::java::{self, Content, Node, Objects};
use nd_io::{Format, Writer};
use nd_ops::NdArray;

use super::{COEFFICIENTS, CONFIGURATION, Entries, NORMALIZER, OBJECTS};
use crate::Loader;
use crate::config::{Config, objects};
use crate::release::Era;
use crate::slots;

type Found<'a> = [(String, Content<'a>)];

fn is_network(content: &Content) -> bool {
    matches!(content, Content::Zip(_) | Content::Network(_))
}

fn is_normalizer(content: &Content) -> bool {
    matches!(content, Content::Normalizer(_))
}

/// The paths of what the zip of a stream's network has no place for.
fn left_out<'a>(found: &'a Found) -> impl Iterator<Item = &'a str> {
    let has_one_normalizer = found.iter().filter(|it| is_normalizer(&it.1)).count() == 1;
    let is_left = move |content: &Content| match content {
        Content::Array(stored) => stored.array.dtype() != DType::Utf8,
        Content::Normalizer(_) => !has_one_normalizer,
        content => !is_network(content),
    };
    found.iter().filter(move |(_, content)| is_left(content)).map(|(path, _)| path.as_str())
}

/// Whether the stream is a model, and not a collection of arrays that may have networks among them.
pub fn is_model(mut stream: impl Read + Seek, loader: &Loader) -> bool {
    let is_model = |objects: Objects| {
        let found = objects.search(loader.limits)?.found;
        Ok(java::only(&found, "networks", is_network)?.is_some() && left_out(&found).count() == 0)
    };
    loader.network.is_some()
        || (java::mentions_network(&mut stream)
            && stream.rewind().is_ok()
            && java::read(stream, loader.limits, true).and_then(is_model).unwrap_or(false))
}

/// The entries of its zip, and what those leave out.
pub(super) fn entries(stream: impl Read, loader: &Loader) -> Result<(Entries, Option<String>)> {
    let objects = java::read(stream, loader.limits, false)?;
    let found = objects.search(loader.limits)?.found;
    let mut entries = match chosen(&found, loader.network.as_deref())? {
        Content::Network(network) => of_objects(&objects, *network, loader)?,
        Content::Zip(zip) => {
            let mut zip = nd_io::zip::Archive::new(Cursor::new(zip))?.limits(loader.limits);
            let names = Vec::from_iter(zip.names().map(String::from));
            let size = names.iter().filter_map(|name| zip.size(name)).fold(0, u64::saturating_add);
            if size > loader.limits.decompressed_bytes {
                bail!(Limit, "the network expands to {size} bytes, which is above the limit");
            }
            names
                .into_iter()
                .map(|name| Ok((name.clone(), zip.bytes(&name)?)))
                .collect::<Result<_>>()?
        }
        _ => unreachable!("only a network is chosen"),
    };
    if let Ok(Some(Content::Normalizer(normalizer))) = java::only(&found, "", is_normalizer)
        && entries.iter().all(|(name, _)| name != NORMALIZER)
    {
        let mut bytes = Vec::new();
        Writer::new(&mut bytes, Format::Normalizer).normalizer(normalizer)?;
        entries.push((NORMALIZER.into(), bytes));
    }
    for (path, content) in &found {
        if let Content::Array(stored) = content
            && let Ok(strings) = stored.array.strings()
        {
            entries.push((format!("{OBJECTS}{path}"), java::list_of(strings)));
        }
    }
    let notice = left_out(&found).next().map(|first| {
        format!("the model leaves out what else its Java object holds, such as {first:.200}")
    });
    Ok((entries, notice))
}

fn chosen<'a, 'b>(found: &'a Found<'b>, path: Option<&str>) -> Result<&'a Content<'b>> {
    let networks = || found.iter().filter(|(_, content)| is_network(content));
    let paths =
        || Vec::from_iter(networks().take(20).map(|(path, _)| format!("{path:.200?}"))).join(", ");
    match (path, networks().count()) {
        (_, 0) => match found {
            [(_, Content::Unreadable(reason))] => bail!(Unsupported, "this is {reason}"),
            _ => bail!(Format, "this is no model: its Java objects have no network among them"),
        },
        (Some(path), _) => networks()
            .find(|(own, _)| own == path)
            .map(|it| &it.1)
            .ok_or_else(|| error!(NotFound, "no network lies at {path:?}, but at {}", paths())),
        (None, 1) => Ok(&networks().next().expect("there is one").1),
        (None, _) => {
            bail!(Value, "holds the networks {}; choose one with the option network", paths())
        }
    }
}

/// A network up to 0.9.1. It has no updater state, since DL4J left that out of the stream.
fn of_objects(all: &Objects, network: Node, loader: &Loader) -> Result<Entries> {
    let node = network.field("layerWiseConfigurations").or(network.field("configuration"));
    let json = objects::to_json(node.expect("that makes it a network"), loader.limits.header_bytes);
    let json = json.map_err(|error| error.within("the configuration"))?.to_string();
    let config = Config::from_json(&json).map_err(|error| error.within("the configuration"))?;
    let mut parameters = all.parameters(network, loader.limits)?;
    let flat = match parameters.pop_if(|(name, _)| name == COEFFICIENTS) {
        Some((_, flat)) => NdArray::from(flat.clone()),
        None => {
            let parameters = std::collections::HashMap::<_, _>::from_iter(parameters);
            let mut parts = Vec::new();
            for node in &config.nodes {
                let slots = slots::slots(&node.layer, Era::ANY, &loader.customs)?;
                for slot in
                    slots.ok_or_else(|| error!(Unsupported, "{node} is of an unknown class"))?
                {
                    let found = parameters.get(&format!("{}_{}", node.name, slot.name));
                    let found =
                        found.ok_or_else(|| error!(Format, "{node} lacks {}", slot.name))?;
                    parts.push(NdArray::from(found.reshape_in([1, found.len()], slot.order)?));
                }
            }
            NdArray::concat(&parts, 1)?
        }
    };
    let mut bytes = Vec::new();
    let writer = Writer::new(&mut bytes, Format::Binary).order(Order::C);
    writer.era(config.header_era()).array(&flat)?;
    Ok(vec![(CONFIGURATION.into(), json.into()), (COEFFICIENTS.into(), bytes)])
}
