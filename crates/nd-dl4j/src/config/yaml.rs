//! What DL4J's `toYaml` writes, as the JSON that `toJson` would have written.

use nd_core::{Error, Result, bail, error};
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

use super::json::{DEEPEST, Json};

pub(crate) fn to_json(text: &str) -> Result<Json> {
    let mut events = Events(Parser::new_from_str(text), 0);
    let mut read = || {
        let (_stream, _document, first) = (events.next()?, events.next()?, events.next()?);
        let json = events.value(first, 0)?;
        match (events.next()?, events.next()?) {
            (Event::DocumentEnd, Event::StreamEnd) => Ok(json),
            _ => bail!(Format, "a second document follows"),
        }
    };
    read().map_err(|error: Error| error.within(format_args!("YAML, line {}", events.1)))
}

/// With the line of the last event.
struct Events<'a>(Parser<'a, StrInput<'a>>, usize);

impl<'a> Events<'a> {
    fn next(&mut self) -> Result<Event<'a>> {
        let next = self.0.next_event().ok_or_else(|| error!(Truncated, "the text ends early"))?;
        self.1 = next.as_ref().map_or_else(|fault| fault.marker().line(), |it| it.1.start.line());
        next.map(|(event, _)| event).map_err(|fault| error!(Format, "{}", fault.info()))
    }

    fn value(&mut self, event: Event, depth: usize) -> Result<Json> {
        if depth > DEEPEST {
            bail!(Limit, "the nesting is deeper than {DEEPEST}");
        }
        match event {
            Event::Scalar(text, ScalarStyle::Plain, ..) => Ok(plain(&text)),
            Event::Scalar(text, ..) => Ok(Json::Text(text.into())),
            Event::SequenceStart(..) => {
                let mut items = Vec::new();
                loop {
                    match self.next()? {
                        Event::SequenceEnd => return Ok(Json::List(items)),
                        item => items.push(self.value(item, depth + 1)?),
                    }
                }
            }
            Event::MappingStart(_, tag) => {
                let mut fields = Vec::new();
                loop {
                    match (self.next()?, &tag) {
                        (Event::MappingEnd, None) => return Ok(Json::object(fields)),
                        (Event::MappingEnd, Some(tag)) => return Ok(tagged(tag, fields)),
                        (Event::Scalar(key, ..), _) => {
                            let value = self.next()?;
                            fields.push((key.into(), self.value(value, depth + 1)?));
                        }
                        _ => bail!(Format, "a key is no plain word"),
                    }
                }
            }
            // They could repeat without end, and DL4J neither writes nor reads them.
            Event::Alias(_) => bail!(Unsupported, "an alias is not read; write out its value"),
            _ => bail!(Format, "a value is missing"),
        }
    }
}

/// `NaN` and the infinities stay text, as they are in DL4J's JSON.
fn plain(text: &str) -> Json {
    let number = || text.parse().ok().filter(|it: &f64| it.is_finite()).map(Json::Float);
    match text {
        "" | "~" | "null" => Json::Null,
        _ if let Ok(flag) = text.parse() => Json::Bool(flag),
        _ if let Ok(whole) = text.parse() => Json::Integer(whole),
        _ => number().unwrap_or_else(|| Json::Text(text.into())),
    }
}

/// A tag has a class's full name, or up to 1.0.0-alpha a short one. A user's class may have no package,
/// but then it is told by a field that came with the full names.
fn tagged(tag: &Tag, fields: Vec<(String, Json)>) -> Json {
    let class = &tag.suffix;
    match class.contains('.')
        || fields.iter().any(|(key, _)| key == "weightInitFn" || key == "layerParams")
    {
        true => Json::of_class(class, fields),
        false => Json::object([(class.clone(), Json::object(fields))]),
    }
}
