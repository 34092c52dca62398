//! Lists of strings in Java's object streams. They are read as inert data.

use std::rc::Rc;

const MAGIC: &[u8] = &[0xac, 0xed, 0, 5];
const FIRST_HANDLE: usize = 0x7e_0000;
/// A list within a wrapper, with the classes that they extend, takes about six levels.
const DEEPEST: usize = 32;
/// References can repeat a long string at five bytes each.
const MOST_TEXT_BYTES: usize = 64 << 20;

/// The elements of a `String[]` or of one of the JDK's lists. `None` if the stream holds anything
/// else, or is damaged.
pub fn strings(bytes: &[u8]) -> Option<Vec<String>> {
    let rest = bytes.strip_prefix(MAGIC).filter(|rest| matches!(rest, [0x73 | 0x75, ..]))?;
    let mut stream = Stream { rest, ..Stream::default() };
    stream.value(0)?;
    Some(stream.strings)
}

#[derive(Clone)]
enum Record {
    Class(Rc<Class>),
    Text(Rc<str>),
    /// The end of what a class writes by itself.
    End,
    Other,
}

struct Class {
    /// The type letter of each field.
    fields: Vec<u8>,
    writes_more: bool,
    parent: Option<Rc<Class>>,
}

#[derive(Default)]
struct Stream<'a> {
    rest: &'a [u8],
    handles: Vec<Record>,
    strings: Vec<String>,
    text_bytes: usize,
    classes: usize,
}

impl<'a> Stream<'a> {
    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    fn number(&mut self, width: usize) -> Option<usize> {
        Some(self.bytes(width)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// The bytes that follow their own count.
    fn counted(&mut self, width: usize) -> Option<&'a [u8]> {
        self.number(width).and_then(|count| self.bytes(count))
    }

    /// Reads a record that is part of the list, and keeps it if it is a string.
    fn value(&mut self, depth: usize) -> Option<Record> {
        let record = self.record(depth)?;
        if let Record::Text(text) = &record {
            self.text_bytes =
                Some(self.text_bytes + text.len()).filter(|&it| it <= MOST_TEXT_BYTES)?;
            self.strings.push(text.to_string());
        }
        Some(record)
    }

    fn record(&mut self, depth: usize) -> Option<Record> {
        let depth = Some(depth + 1).filter(|&depth| depth <= DEEPEST)?;
        Some(match self.number(1)? {
            0x70 => Record::Other,
            0x71 => {
                let handle = self.number(4)?.checked_sub(FIRST_HANDLE)?;
                self.handles.get(handle)?.clone()
            }
            0x72 => self.class(depth)?,
            tag @ (0x73 | 0x75) => {
                let Record::Class(class) = self.record(depth)? else { return None };
                self.handles.push(Record::Other);
                match tag {
                    0x73 => self.fields(&class, depth)?,
                    _ => (0..self.number(4)?).try_for_each(|_| self.value(depth).map(drop))?,
                }
                Record::Other
            }
            0x74 => {
                let text = cesu8::from_java_cesu8(self.counted(2)?).ok()?;
                self.handles.push_mut(Record::Text(text.into())).clone()
            }
            0x77 => self.counted(1).map(|_| Record::Other)?,
            0x78 => Record::End,
            _ => return None,
        })
    }

    fn class(&mut self, depth: usize) -> Option<Record> {
        let name = str::from_utf8(self.counted(2)?).ok()?;
        let is_list = name.strip_prefix("java.util.").is_some_and(|name| {
            ["List", "Vector", "Collection", "CollSer"].iter().any(|word| name.contains(word))
        });
        (is_list || matches!(name, "[Ljava.lang.String;" | "[Ljava.lang.Object;")).then_some(())?;
        // Each class may extend the last, and a long chain of them is freed by recursion.
        self.classes = Some(self.classes + 1).filter(|&count| count <= DEEPEST)?;
        let (_version, handle) = (self.bytes(8)?, self.handles.len());
        self.handles.push(Record::Other);
        let (writes_more, mut fields) = (self.number(1)? & 1 == 1, Vec::new());
        for _ in 0..self.number(2)? {
            let (letter, _name) = (self.bytes(1)?[0], self.counted(2)?);
            if matches!(letter, b'L' | b'[') {
                self.record(depth)?;
            }
            fields.push(letter);
        }
        let (Record::End, parent) = (self.record(depth)?, self.record(depth)?) else { return None };
        let parent = if let Record::Class(parent) = parent { Some(parent) } else { None };
        self.handles[handle] = Record::Class(Rc::new(Class { fields, writes_more, parent }));
        Some(self.handles[handle].clone())
    }

    fn fields(&mut self, class: &Class, depth: usize) -> Option<()> {
        if let Some(parent) = &class.parent {
            self.fields(parent, depth + 1)?;
        }
        for letter in &class.fields {
            match letter {
                b'L' | b'[' => self.value(depth).map(drop)?,
                b'I' => self.bytes(4).map(drop)?,
                _ => return None,
            }
        }
        while class.writes_more && !matches!(self.value(depth)?, Record::End) {}
        Some(())
    }
}
