//! The objects of a stream. They lie in flat tables and name each other by number, so that cycles
//! and long chains need no recursion to build, walk or free.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use nd_buffer::HostArray;
use nd_core::{DType, Order};

/// No class whose fields are looked up by name has as many, and a search must not take long.
const MOST_KNOWN_FIELDS: usize = 128;

/// All that a Java object stream holds, as inert data.
#[derive(Default)]
pub struct Objects {
    pub(super) records: Vec<Record>,
    pub(super) members: Vec<Value>,
    pub(super) slots: Vec<Slot>,
    pub(super) text: String,
    /// What the stream has at its top level, as a range of `members`.
    pub(super) roots: Range<usize>,
    /// Large arrays were passed over, and a broadcast zero stands for each.
    pub(super) is_skimmed: bool,
    /// The first class that wrote bytes of its own which are no array. It is empty for the top level.
    pub(super) unread: Option<String>,
    /// How many bytes the stream has, with what its arrays expand to.
    pub(super) bytes: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Value {
    Null,
    /// The bits of a primitive, as the stream has them.
    Number(DType, u64),
    Record(usize),
}

pub(super) enum Record {
    Class {
        name: Range<usize>,
        slots: Range<usize>,
    },
    /// It has a member for each slot of its class.
    Object {
        class: usize,
        members: Range<usize>,
    },
    /// An array of objects, or what a class wrote after its fields.
    List {
        class: Option<usize>,
        members: Range<usize>,
    },
    /// A string, or the name of an enum's constant.
    Text(Range<usize>),
    Boxed(Value),
    Array(Rc<Stored>),
    Zip(Arc<[u8]>),
    /// An array that cannot be read, and why.
    Unreadable(Box<str>),
    /// Something of no use, or not yet complete.
    Other,
}

/// A field, or the place of what a class writes after its fields. Those of base classes come first.
#[derive(Clone)]
pub(super) struct Slot {
    /// That of the field, or else of the class.
    pub name: Range<usize>,
    pub kind: SlotKind,
    /// It belongs to a class of the JDK.
    pub is_jdk: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SlotKind {
    Number(DType),
    Object,
    /// An object in a class that writes by itself, and so may leave its fields out.
    Optional,
    Extras,
}

/// An array, and how the stream stores it.
#[derive(Clone)]
pub struct Stored {
    /// Its values.
    pub array: HostArray,
    pub(super) order: Order,
    pub(super) codec: Option<String>,
}

/// One value among [`Objects`].
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(super) objects: &'a Objects,
    pub(super) value: Value,
}

impl Objects {
    pub(super) fn node(&self, value: Value) -> Node<'_> {
        let mut node = Node { objects: self, value };
        if let Some(Record::Boxed(value)) = node.record() {
            node.value = *value;
        }
        node
    }

    pub(super) fn nodes(&self, members: Range<usize>) -> Nodes<'_> {
        Nodes { objects: self, members }
    }

    /// The objects at the top level.
    pub(super) fn roots(&self) -> Nodes<'_> {
        self.nodes(self.roots.clone())
    }

    pub(super) fn str(&self, range: &Range<usize>) -> &str {
        &self.text[range.clone()]
    }

    pub(super) fn class(&self, id: usize) -> Option<(&str, &[Slot])> {
        let Record::Class { name, slots } = &self.records[id] else { return None };
        Some((self.str(name), &self.slots[slots.clone()]))
    }
}

/// Values that follow one another.
#[derive(Clone)]
pub struct Nodes<'a> {
    objects: &'a Objects,
    pub(super) members: Range<usize>,
}

impl<'a> Iterator for Nodes<'a> {
    type Item = Node<'a>;

    fn next(&mut self) -> Option<Node<'a>> {
        self.members.next().map(|at| self.objects.node(self.objects.members[at]))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.members.size_hint()
    }
}

impl ExactSizeIterator for Nodes<'_> {}

impl<'a> Node<'a> {
    pub(super) fn id(self) -> Option<usize> {
        if let Value::Record(id) = self.value { Some(id) } else { None }
    }

    pub(super) fn record(self) -> Option<&'a Record> {
        self.id().map(|id| &self.objects.records[id])
    }

    /// Whether it is Java's `null`.
    pub fn is_null(self) -> bool {
        self.value == Value::Null
    }

    /// The full name of an object's class, or of an array's, as in `[[D`.
    pub fn class(self) -> Option<&'a str> {
        match self.record()? {
            Record::Object { class, .. } | Record::List { class: Some(class), .. } => {
                Some(self.objects.class(*class)?.0)
            }
            _ => None,
        }
    }

    /// The name of a class of ND4J or DL4J, without its package.
    pub fn library_class(self) -> Option<&'a str> {
        let is_theirs =
            |name: &&str| name.starts_with("org.nd4j.") || name.starts_with("org.deeplearning4j.");
        self.class().filter(is_theirs)?.rsplit('.').next()
    }

    /// The slots of an object, each with its name and its value.
    pub(super) fn slots(self) -> impl Iterator<Item = (&'a Slot, &'a str, Node<'a>)> {
        let objects = self.objects;
        let (slots, members) = match self.record() {
            Some(Record::Object { class, members }) => {
                (objects.class(*class).map_or(&[][..], |class| class.1), members.clone())
            }
            _ => (&[][..], 0..0),
        };
        let slots = slots.iter().zip(objects.nodes(members));
        slots.map(|(slot, node)| (slot, objects.str(&slot.name), node))
    }

    /// The fields of an object, from those of its base class on.
    pub fn fields(self) -> impl Iterator<Item = (&'a str, Node<'a>)> {
        let fields = self.slots().filter(|(slot, ..)| slot.kind != SlotKind::Extras);
        fields.map(|(_, name, node)| (name, node))
    }

    /// A field that is not null. One of a derived class hides that of its base.
    pub fn field(self, name: &str) -> Option<Node<'a>> {
        let found = self.fields().take(MOST_KNOWN_FIELDS).filter(|(own, _)| *own == name).last();
        found.map(|(_, node)| node).filter(|node| !node.is_null())
    }

    /// A string, or the name of an enum's constant.
    pub fn text(self) -> Option<&'a str> {
        let Record::Text(range) = self.record()? else { return None };
        Some(self.objects.str(range))
    }

    /// A primitive, boxed or not. A `char` is a number.
    pub fn number(self) -> Option<nd_core::Scalar> {
        let Value::Number(dtype, bits) = self.value else { return None };
        Some(match dtype {
            DType::Bool => (bits != 0).into(),
            DType::F32 => f32::from_bits(bits as u32).into(),
            DType::F64 => f64::from_bits(bits).into(),
            DType::I8 => (bits as i8).into(),
            DType::I16 => (bits as i16).into(),
            DType::I32 => (bits as i32).into(),
            _ => (bits as i64).into(),
        })
    }

    /// An `INDArray`, a `DataBuffer` or an array of primitives.
    pub fn array(self) -> Option<&'a HostArray> {
        self.stored().map(|stored| &stored.array)
    }

    pub(super) fn stored(self) -> Option<&'a Rc<Stored>> {
        if let Record::Array(stored) = self.record()? { Some(stored) } else { None }
    }
}
