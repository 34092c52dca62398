//! A network within a Java object stream, with the normalizer and the lists of names beside it.

use std::collections::HashMap;
use std::io::{Cursor, Read, Seek};
use std::sync::Arc;

use nd_core::{DType, Order, Result, bail, error};
use nd_io::java::{self, Content, Node, Objects};
use nd_io::zip::Archive;
use nd_io::{Format, Limits, Writer};
use nd_ops::NdArray;

use super::{COEFFICIENTS, CONFIGURATION, Entries, NO_PARAMETERS, NORMALIZER, OBJECTS};
use crate::Loader;
use crate::config::{Config, objects};
use crate::release::Era;
use crate::slots;

/// No more are asked whether a normalizer is theirs.
const MOST_NETWORKS: usize = 1000;

type Item<'a> = (String, Content<'a>);

/// What part networks have in a Java object stream.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Networks {
    /// It has none.
    #[default]
    Absent,
    /// It has several, or arrays that a model has no place for.
    AmongOthers,
    /// It is a model, or the loader has chosen one.
    Whole,
}

impl Networks {
    /// What is wrong with a stream is for its reader to say.
    pub fn of(mut stream: impl Read + Seek, loader: &Loader) -> Self {
        let of_objects = |objects: Objects| {
            let found = objects.search(loader.limits)?.found;
            Ok(match chosen(&found, None) {
                Ok((path, _)) if Beside::new(&found, path).others.is_empty() => Self::Whole,
                _ if found.iter().any(|it| it.1.is_network()) => Self::AmongOthers,
                _ => Self::Absent,
            })
        };
        if loader.network.is_some() {
            return Self::Whole;
        } else if !java::mentions_network(&mut stream) || stream.rewind().is_err() {
            return Self::Absent;
        }
        java::read(stream, loader.limits, true).and_then(of_objects).unwrap_or_default()
    }
}

/// What a model's zip lacks of its stream.
#[derive(Default)]
pub struct LeftOut {
    /// A sentence on its other arrays.
    pub notice: Option<String>,
    /// Why no normalizer was taken, though there is one.
    pub(crate) normalizer: Option<String>,
}

/// All else in a stream, as one network sees it.
#[derive(Default)]
struct Beside<'a, 'b> {
    normalizers: Vec<&'a Item<'b>>,
    lists: Vec<&'a Item<'b>>,
    /// The paths of what its zip has no place for.
    others: Vec<&'a str>,
}

impl<'a, 'b> Beside<'a, 'b> {
    fn new(found: &'a [Item<'b>], network: &str) -> Self {
        let shared =
            |a: &str, b: &str| a.split('/').zip(b.split('/')).take_while(|(a, b)| a == b).count();
        let networks =
            Vec::from_iter(found.iter().filter(|it| it.1.is_network()).take(MOST_NETWORKS));
        let mut beside = Self::default();
        for item @ (path, content) in found {
            let is_own =
                || networks.iter().all(|(other, _)| shared(path, other) <= shared(path, network));
            match content {
                Content::Normalizer(_) if is_own() => beside.normalizers.push(item),
                // A list within another object, such as an evaluation, is that object's.
                Content::Array(stored)
                    if stored.array.dtype() == DType::Utf8
                        && shared(path, network) >= path.matches('/').count() =>
                {
                    beside.lists.push(item);
                }
                _ if content.is_network() => {}
                _ => beside.others.push(path),
            }
        }
        if !matches!(beside.normalizers[..], [(_, Content::Normalizer(Ok(_)))]) {
            beside.others.extend(beside.normalizers.iter().map(|(path, _)| path.as_str()));
        }
        beside
    }
}

/// The entries of its zip, and what those leave out.
pub(super) fn entries(stream: impl Read, loader: &Loader) -> Result<(Entries, LeftOut)> {
    let objects = java::read(stream, loader.limits, false)?;
    let found = objects.search(loader.limits)?.found;
    let (path, network) = chosen(&found, loader.network.as_deref())?;
    let mut entries = match network {
        Content::Network(network) => of_objects(&objects, *network, loader)?,
        Content::Zip(zip) => of_zip(zip, loader.limits)?,
        _ => unreachable!("only a network is chosen"),
    };
    let (beside, mut left_out) = (Beside::new(&found, path), LeftOut::default());
    match beside.normalizers[..] {
        _ if entries.iter().any(|(name, _)| name == NORMALIZER) => {}
        [] => {}
        [(_, Content::Normalizer(Ok(normalizer)))] => {
            let json = entries.iter().find(|(name, _)| name == CONFIGURATION);
            let era = json.and_then(|it| Config::from_json(&it.1).ok()).map(|it| it.header_era());
            let mut bytes = Vec::new();
            let writer = Writer::new(&mut bytes, Format::Normalizer).era(era.unwrap_or_default());
            writer.normalizer(normalizer)?;
            entries.push((NORMALIZER.into(), bytes));
        }
        [(_, Content::Normalizer(Err(reason)))] => left_out.normalizer = Some(reason.clone()),
        _ => left_out.normalizer = Some("several normalizers lie beside the network".into()),
    }
    for (path, content) in beside.lists {
        if let Content::Array(stored) = content {
            entries.push((format!("{OBJECTS}{path}"), java::list_of(stored.array.strings()?)));
        }
    }
    left_out.notice = beside.others.first().map(|first| {
        format!("the model leaves out what else its Java object holds, such as {first:.200}")
    });
    Ok((entries, left_out))
}

fn chosen<'a, 'b>(found: &'a [Item<'b>], path: Option<&str>) -> Result<&'a Item<'b>> {
    let networks = || found.iter().filter(|(_, content)| content.is_network());
    let paths =
        || Vec::from_iter(networks().take(20).map(|(path, _)| format!("{path:.200?}"))).join(", ");
    match (path, networks().count()) {
        (_, 0) => match found {
            [(_, Content::Unreadable(reason))] => bail!(Unsupported, "this is {reason}"),
            _ => bail!(Format, "this is no model: its Java objects have no network among them"),
        },
        (Some(path), _) => networks()
            .find(|(own, _)| own == path)
            .ok_or_else(|| error!(NotFound, "no network lies at {path:?}, but at {}", paths())),
        (None, 1) => Ok(networks().next().expect("there is one")),
        (None, _) => {
            bail!(Value, "holds the networks {}; choose one with the option network", paths())
        }
    }
}

/// A network from beta3 on.
fn of_zip(zip: &Arc<[u8]>, limits: Limits) -> Result<Entries> {
    let mut zip = Archive::new(Cursor::new(zip))?.limits(limits);
    let names = Vec::from_iter(zip.names().map(String::from));
    let size = names.iter().filter_map(|name| zip.size(name)).fold(0, u64::saturating_add);
    if size > limits.decompressed_bytes {
        bail!(Limit, "the network expands to {size} bytes, which is above the limit");
    }
    names.into_iter().map(|name| zip.bytes(&name).map(|bytes| (name, bytes))).collect()
}

/// A network up to 0.9.1. It has no updater state, since DL4J left that out of the stream.
fn of_objects(all: &Objects, network: Node, loader: &Loader) -> Result<Entries> {
    let node = network.configuration().expect("that makes it a network");
    let json = objects::to_json(node, loader.limits.header_bytes);
    let json = json.map_err(|error| error.within("the configuration"))?.to_string();
    let config = Config::from_json(&json).map_err(|error| error.within("the configuration"))?;
    let era = loader.saved_by.map_or(Era::shown_by(&config, 2), Era::of);
    let table = HashMap::<_, _>::from_iter(all.parameters(network, loader.limits)?);
    let mut parts = Vec::new();
    for node in &config.nodes {
        let Some(slots) = slots::slots(&node.layer, era, &loader.customs)? else {
            // Only its class knows the order of its parameters, but the flat vector has them in it.
            let flat = network.field("flattenedParams").and_then(Node::array);
            parts =
                vec![flat.ok_or_else(|| error!(Unsupported, "{node} is unknown"))?.clone().into()];
            break;
        };
        for slot in slots {
            let found = table.get(&format!("{}_{}", node.name, slot.name));
            let found = found.ok_or_else(|| error!(Format, "{node} lacks {}", slot.name))?;
            parts.push(NdArray::from(found.reshape_in([1, found.len()], slot.order)?));
        }
    }
    if parts.is_empty() {
        return Ok(vec![(CONFIGURATION.into(), json.into()), (NO_PARAMETERS.into(), Vec::new())]);
    }
    let flat = NdArray::concat(&parts, 1)?;
    let mut bytes = Vec::new();
    let writer = Writer::new(&mut bytes, Format::Binary).order(Order::C);
    writer.era(config.header_era()).array(&flat)?;
    Ok(vec![(CONFIGURATION.into(), json.into()), (COEFFICIENTS.into(), bytes)])
}
