//! The JDK's lists, sets and maps, and Guava's lists, each seen as its elements.

use std::iter;

use super::graph::{Node, Nodes, Record, Slot, SlotKind};

/// The fields in which a view, such as an unmodifiable list, has what it shows.
const WRAPPED: [&str; 4] = ["a", "c", "m", "elementData"];
const MOST_WRAPPERS: usize = 16;
/// The `tag` of what `Map.of` writes.
const IMMUTABLE_MAP: f64 = 3.0;

impl<'a> Node<'a> {
    /// The elements of an array of objects, or of a list, a set or a queue.
    pub fn items(self) -> Option<Nodes<'a>> {
        self.collection().filter(|(is_map, _)| !is_map).map(|(_, items)| items)
    }

    /// The keys of a map, each with its value.
    pub fn pairs(self) -> Option<impl Iterator<Item = (Node<'a>, Node<'a>)>> {
        let (_, mut items) = self.collection().filter(|(is_map, _)| *is_map)?;
        let pairs = iter::from_fn(move || items.next().zip(items.next()));
        // A concurrent map ends with two nulls.
        Some(pairs.filter(|(key, value)| !key.is_null() || !value.is_null()))
    }

    /// Its elements, and whether they are keys and values by turns.
    pub(super) fn collection(self) -> Option<(bool, Nodes<'a>)> {
        let views = iter::successors(Some(self), |view| {
            view.jdk_slots().find(|(_, name, _)| WRAPPED.contains(name)).map(|(.., inner)| inner)
        });
        let (is_map, mut items) = views.take(MOST_WRAPPERS).last()?.own_elements()?;
        // A `Vector` has spare places at its end.
        let count = self.jdk_slots().find(|(_, name, _)| *name == "elementCount");
        if let Some(count) = count.and_then(|(.., count)| count.number()) {
            items.members.end = items.members.start + items.len().min(count.to_f64() as usize);
        }
        Some((is_map, items))
    }

    /// The slots of the JDK's classes that it extends. Its collections have only a few.
    fn jdk_slots(self) -> impl Iterator<Item = (&'a Slot, &'a str, Node<'a>)> {
        self.slots().take(16).take_while(|(slot, ..)| slot.is_jdk)
    }

    fn own_elements(self) -> Option<(bool, Nodes<'a>)> {
        let members = match self.record()? {
            // Guava's immutable lists and sets.
            _ if self.class().is_some_and(|it| it.contains(".collect.Immutable")) => {
                let elements = self.field("elements")?;
                return matches!(elements.record()?, Record::List { .. })
                    .then(|| elements.own_elements())?;
            }
            Record::List { members, .. } => {
                return Some((false, self.objects.nodes(members.clone())));
            }
            Record::Object { members, .. } => members.clone(),
            _ => return None,
        };
        if let Some(kind) = self.class()?.strip_prefix("java.util.Collections$Singleton") {
            return Some((kind == "Map", self.objects.nodes(members)));
        }
        let (_, class, extras) = self.jdk_slots().find(|it| it.0.kind == SlotKind::Extras)?;
        let Record::List { members, .. } = extras.record()? else { return None };
        let mut items = self.objects.nodes(members.clone());
        let class = class.strip_prefix("java.util.")?;
        let is_map = match class {
            "CollSer" => self.field("tag")?.number()?.to_f64() == IMMUTABLE_MAP,
            // Its comparator comes first.
            "TreeSet" => items.next().map(|_| false)?,
            _ => class.ends_with("Map") || class == "Hashtable",
        };
        Some((is_map, items))
    }
}
