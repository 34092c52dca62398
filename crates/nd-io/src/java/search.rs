//! Finding all content among the objects, and naming each by the shortest path to it.

use std::collections::HashMap;
use std::iter;

use nd_core::Result;

use super::content::{Budget, Content};
use super::graph::{Node, Objects, Record, SlotKind};
use super::parse::add;
use crate::Limits;
use crate::zip::is_plain_name;

/// What [`Objects::search`] finds.
pub struct Inventory<'a> {
    /// Each with its path, which is empty for a stream's only object.
    pub found: Vec<(String, Content<'a>)>,
    /// What is left behind, a sentence each.
    pub notices: Vec<String>,
}

/// One step of a path.
#[derive(Clone, Copy)]
enum Label<'a> {
    Index(usize),
    Field(&'a str),
    Key(Node<'a>),
    /// One half of a map's entry, whose key is an object and so gives no name.
    Half(usize, &'static str),
}

#[derive(Clone, Copy)]
struct Place<'a> {
    parent: Option<usize>,
    label: Option<Label<'a>>,
    node: Node<'a>,
}

#[derive(Clone, Copy)]
enum Seen {
    Not,
    /// Its place.
    Container(usize),
    /// Its index among the found.
    Content(usize),
}

struct Search<'a> {
    budget: Budget,
    limits: Limits,
    seen: Vec<Seen>,
    /// The containers and the content, breadth first.
    places: Vec<Place<'a>>,
    found: Vec<(usize, Content<'a>)>,
    /// The first value that is no array.
    left: Option<Place<'a>>,
    /// The first further way to each container, by the container's place.
    aliases: HashMap<usize, Place<'a>>,
}

impl Objects {
    /// The arrays, data sets, normalizers and networks, in the order of the fields that hold them.
    pub fn search(&self, limits: Limits) -> Result<Inventory<'_>> {
        let mut search = Search {
            budget: Budget::new(self.bytes, &limits),
            limits,
            seen: vec![Seen::Not; self.records.len()],
            places: Vec::new(),
            found: Vec::new(),
            left: None,
            aliases: HashMap::new(),
        };
        for (index, node) in self.roots().enumerate() {
            let label = self.has_several().then_some(Label::Index(index));
            search.visit(Place { parent: None, label, node })?;
        }
        let mut next = 0;
        while let Some(&Place { node, .. }) = search.places.get(next) {
            if node.id().is_some_and(|id| matches!(search.seen[id], Seen::Container(_))) {
                for (label, node) in children(node) {
                    search.visit(Place { parent: Some(next), label: Some(label), node })?;
                }
            }
            next += 1;
        }
        let mut inventory = search.finish()?;
        inventory.notices.extend(self.unread.as_deref().map(|class| match class {
            "" => "the bytes that lie between its objects are not read".into(),
            class => format!("what the class {class:.200} writes by hand is not read"),
        }));
        Ok(inventory)
    }
}

/// The elements of a collection, and the fields of any other object or of a subclass.
fn children(node: Node<'_>) -> impl Iterator<Item = (Label<'_>, Node<'_>)> {
    let is_collection = node.collection().is_some();
    let pairs = node.pairs().into_iter().flatten().enumerate().flat_map(|(index, (key, value))| {
        match key.id().is_some() && key.text().is_none() {
            true => [("key", key), ("value", value)]
                .map(|(half, it)| Some((Label::Half(index, half), it))),
            false => [Some((Label::Key(key), value)), None],
        }
    });
    let own = move || node.slots().filter(move |(slot, ..)| !(is_collection && slot.is_jdk));
    let fields = own().filter(|(slot, ..)| slot.kind != SlotKind::Extras);
    let extras = own().filter(|(slot, ..)| slot.kind == SlotKind::Extras);
    let items = node.items().into_iter().chain(extras.filter_map(|(.., list)| list.items()));
    (pairs.flatten())
        .chain(fields.map(|(_, name, node)| (Label::Field(name), node)))
        .chain(items.flatten().enumerate().map(|(index, node)| (Label::Index(index), node)))
}

impl<'a> Search<'a> {
    fn visit(&mut self, place: Place<'a>) -> Result<()> {
        self.budget.step(1)?;
        let is_plain = matches!(
            place.node.record(),
            Some(Record::Text(_) | Record::Class { .. } | Record::Other)
        );
        // The digits of a `BigDecimal` and the letters of a `StringBuilder` are nobody's arrays.
        let is_jdk_value = place
            .node
            .class()
            .is_some_and(|it| it.starts_with("java.") && !it.starts_with("java.util."));
        let Some(id) = place.node.id().filter(|_| !is_plain && !is_jdk_value) else {
            self.left = self.left.or((!place.node.is_null()).then_some(place));
            return Ok(());
        };
        let content = match self.seen[id] {
            Seen::Container(first) => {
                self.aliases.entry(first).or_insert(place);
                return Ok(());
            }
            Seen::Content(index) if self.found[index].1.is_network() => {
                self.aliases.entry(self.found[index].0).or_insert(place);
                return Ok(());
            }
            Seen::Content(index) => Some(self.found[index].1.clone()),
            Seen::Not => Content::of(place.node, &mut self.budget)?,
        };
        let at = add(&mut self.places, place)?;
        self.seen[id] = Seen::Container(at);
        if let Some(content) = content {
            content.charge(&mut self.budget)?;
            self.limits.check_entries(self.found.len() + 1)?;
            self.seen[id] = Seen::Content(add(&mut self.found, (at, content))?);
        }
        Ok(())
    }

    /// The places above this one, from the top down.
    fn ancestors(&mut self, place: Place) -> Result<Vec<usize>> {
        let mut all = Vec::from_iter(iter::successors(place.parent, |&at| self.places[at].parent));
        self.budget.spend(size_of_val(&all[..]))?;
        all.reverse();
        Ok(all)
    }

    fn path(&mut self, place: Place<'a>) -> Result<String> {
        let mut parts = Vec::new();
        let above = self.ancestors(place)?.into_iter().map(|at| self.places[at].label);
        for label in above.chain([place.label]).flatten() {
            let part = match label {
                Label::Index(index) => index.to_string(),
                Label::Field(name) => escaped(name),
                Label::Half(index, half) => format!("{index}/{half}"),
                Label::Key(key) => match (key.text(), key.number()) {
                    (Some(text), _) => escaped(text),
                    (_, number) => number.map_or("null".into(), |number| number.to_string()),
                },
            };
            self.budget.spend(parts.push_mut(part).len())?;
        }
        Ok(parts.join("/"))
    }

    fn finish(mut self) -> Result<Inventory<'a>> {
        let (mut ordered, mut notices) = (Vec::new(), Vec::new());
        for (at, content) in std::mem::take(&mut self.found) {
            let mut places = self.ancestors(self.places[at])?;
            places.push(at);
            add(&mut ordered, (places, content))?;
        }
        ordered.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        // A way back up to a parent leads to nothing new.
        let mut shared = ordered.iter().flat_map(|(places, _)| places).filter(|&&at| at > 0);
        if let Some((at, alias)) = shared.find_map(|at| Some((*at, *self.aliases.get(at)?))) {
            let (alias, first) = (self.path(alias)?, self.path(self.places[at])?);
            notices.push(format!(
                "an object that several paths lead to is listed once, as {alias:.200} is under {first:.200}"
            ));
        }
        if let Some(left) = self.left.filter(|left| left.label.is_some()) {
            let path = self.path(left)?;
            notices.push(format!("values that are no arrays are not read, such as {path:.200}"));
        }
        let (mut found, mut uses) = (Vec::new(), HashMap::new());
        for (places, content) in ordered {
            let mut path = self.path(self.places[places[places.len() - 1]])?;
            // The keys 7 and "7" differ in Java, and so do the fields of a class and of its base.
            let count: &mut usize = uses.entry(path.clone()).or_default();
            *count += 1;
            if *count > 1 {
                path += &format!("~{count}");
            }
            add(&mut found, (path, content))?;
        }
        Ok(Inventory { found, notices })
    }
}

/// A key that could not name an entry of an archive, such as an absolute path, has its slashes coded.
fn escaped(name: &str) -> String {
    match name {
        _ if is_plain_name(name) => name.into(),
        "" | ".." => format!("\"{name}\""),
        _ => name.replace('/', "%2F").replace('\\', "%5C").replace('\0', "%00"),
    }
}
