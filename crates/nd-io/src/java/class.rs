//! The descriptions of classes, which tell what an object's bytes are.

use std::ops::Range;

use nd_buffer::internal::reserve;
use nd_core::{Result, bail, error};

use super::graph::{Record, Slot, SlotKind};
use super::parse::{BLOCK, CLASS, END, NULL, PROXY_CLASS, Parser, REFERENCE, primitive};

pub(super) const WRITES_BY_ITSELF: u8 = 1;
pub(super) const SERIALIZABLE: u8 = 2;
const EXTERNALIZABLE: u8 = 4;
const HAS_BLOCKS: u8 = 8;

/// From beta3 on these list their fields, and then write a model's zip and no field.
const NETWORKS: [&str; 2] = [
    "org.deeplearning4j.nn.multilayer.MultiLayerNetwork",
    "org.deeplearning4j.nn.graph.ComputationGraph",
];

/// A class without its base classes.
struct Level {
    id: usize,
    name: Range<usize>,
    slots: Vec<Slot>,
    is_external: bool,
}

impl Parser<'_, '_> {
    /// The record of the class that starts with `tag`.
    pub fn class(&mut self, mut tag: u8) -> Result<usize> {
        let mut levels = Vec::new();
        while matches!(tag, CLASS | PROXY_CLASS) {
            levels.push(self.level(tag)?);
            if levels.len() > self.source.limits().nesting {
                bail!(Limit, "a class has more than {} base classes", levels.len() - 1);
            }
            tag = self.byte()?;
        }
        let (mut class, mut inherited) = (None, 0..0);
        if tag == REFERENCE {
            let id = self.string(tag)?;
            let Record::Class { slots, .. } = &self.objects.records[id] else {
                bail!(Format, "a reference leads to no class");
            };
            (class, inherited) = (Some(id), slots.clone());
        }
        for Level { id, name, slots, is_external } in levels.into_iter().rev() {
            let (start, all) = (self.objects.slots.len(), &mut self.objects.slots);
            self.source.limits().check_entries(start + inherited.len() + slots.len())?;
            reserve(all, inherited.len() + slots.len())?;
            // An external class writes for its base classes too.
            all.extend_from_within(if is_external { 0..0 } else { inherited });
            all.extend(slots);
            (class, inherited) = (Some(id), start..all.len());
            self.objects.records[id] = Record::Class { name, slots: inherited.clone() };
        }
        let class = class.filter(|_| matches!(tag, NULL | REFERENCE));
        class.ok_or_else(|| error!(Format, "expected a class, but found the byte {tag:#04x}"))
    }

    fn level(&mut self, tag: u8) -> Result<Level> {
        let id = self.handle(Record::Other)?;
        let mut level = Level { id, name: 0..0, slots: Vec::new(), is_external: false };
        if tag == PROXY_CLASS {
            (0..self.number(4)?).try_for_each(|_| self.name().map(drop))?;
        } else {
            level.name = self.name()?;
            self.fields(&mut level)?;
        }
        // Remote calls add where the class can be found.
        loop {
            match self.byte()? {
                END => return Ok(level),
                NULL => {}
                BLOCK => self.number(1).and_then(|len| self.source.skip(len)).map(drop)?,
                tag => self.string(tag).map(drop)?,
            }
        }
    }

    fn fields(&mut self, level: &mut Level) -> Result<()> {
        let (_version, flags) = (self.number(8)?, self.byte()?);
        let name = self.objects.str(&level.name);
        let (is_jdk, is_network) = (name.starts_with("java."), NETWORKS.contains(&name));
        let has_extras = flags & (WRITES_BY_ITSELF | HAS_BLOCKS) != 0;
        level.is_external = flags & EXTERNALIZABLE != 0;
        if level.is_external && !has_extras {
            bail!(Unsupported, "only the class {name:.200} knows where its data ends");
        }
        for _ in 0..self.number(2)? {
            let (letter, name) = (self.byte()?, self.name()?);
            let kind = match primitive(letter) {
                Some(dtype) => SlotKind::Number(dtype),
                None if matches!(letter, b'L' | b'[') => {
                    self.byte().and_then(|tag| self.string(tag))?;
                    if has_extras { SlotKind::Optional } else { SlotKind::Object }
                }
                None => bail!(Format, "a field cannot have the type {letter:#04x}"),
            };
            level.slots.push(Slot { name, kind, is_jdk });
        }
        if has_extras {
            level.slots.retain(|_| !is_network);
            level.slots.push(Slot { name: level.name.clone(), kind: SlotKind::Extras, is_jdk });
        }
        Ok(())
    }

    fn name(&mut self) -> Result<Range<usize>> {
        self.text(2)?.ok_or_else(|| error!(Format, "a name is not valid text"))
    }
}
