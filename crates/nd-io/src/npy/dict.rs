//! The Python dictionary literal at the start of a `.npy` file.

use nd_core::{Error, Result, bail, error};

use crate::Limits;

pub(super) struct Dict<'a> {
    pub(super) descr: &'a [u8],
    pub(super) is_fortran: bool,
    pub(super) shape: Vec<usize>,
}

/// Parses `text`, which lies at `start` in its file.
pub(super) fn parse<'a>(text: &'a [u8], start: u64, limits: &Limits) -> Result<Dict<'a>> {
    let mut parser = Parser { rest: text };
    let dict = parser.dict(limits);
    dict.map_err(|error| error.at_byte(start + (text.len() - parser.rest.len()) as u64))
}

struct Parser<'a> {
    rest: &'a [u8],
}

fn expected(what: &str) -> Error {
    error!(Format, "expected {what} in the .npy header")
}

impl<'a> Parser<'a> {
    fn dict(&mut self, limits: &Limits) -> Result<Dict<'a>> {
        let (mut descr, mut is_fortran, mut shape) = (None, None, None);
        self.consume("{")?;
        self.items("}", |parser| {
            let key = parser.string()?;
            parser.consume(":")?;
            match key {
                b"descr" if parser.eat("[") || parser.eat("(") => {
                    bail!(Unsupported, "structured records are not supported; save each field");
                }
                b"descr" => descr = Some(parser.string()?),
                b"fortran_order" => is_fortran = Some(parser.bool()?),
                b"shape" => shape = Some(parser.shape(limits)?),
                _ => return Err(expected("only descr, fortran_order and shape")),
            }
            Ok(())
        })?;
        match (descr, is_fortran, shape) {
            _ if !self.rest.trim_ascii().is_empty() => Err(expected("nothing after }")),
            (Some(descr), Some(is_fortran), Some(shape)) => Ok(Dict { descr, is_fortran, shape }),
            _ => Err(expected("descr, fortran_order and shape")),
        }
    }

    fn shape(&mut self, limits: &Limits) -> Result<Vec<usize>> {
        let mut shape = Vec::new();
        self.consume("(")?;
        self.items(")", |parser| {
            shape.push(parser.size()?);
            limits.check_rank(shape.len())
        })?;
        Ok(shape)
    }

    /// Items up to `close`, with commas between them and perhaps after the last.
    fn items(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.eat(close) {
            item(self)?;
            if !self.eat(",") {
                return self.consume(close);
            }
        }
        Ok(())
    }

    fn size(&mut self) -> Result<usize> {
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        // Python 2 marks its long integers.
        self.eat("L");
        String::from_utf8_lossy(digits).parse().map_err(|_| expected("the size of an axis"))
    }

    fn bool(&mut self) -> Result<bool> {
        let is_true = self.eat("True");
        if is_true || self.eat("False") { Ok(is_true) } else { Err(expected("True or False")) }
    }

    fn string(&mut self) -> Result<&'a [u8]> {
        // Python 2 marks its Unicode strings.
        self.eat("u");
        let quote = ["'", "\""].into_iter().find(|quote| self.eat(quote));
        let quote = quote.ok_or_else(|| expected("a string"))?;
        let text = self.take_while(|byte| [byte] != quote.as_bytes());
        self.consume(quote)?;
        Ok(text)
    }

    fn take_while(&mut self, is_taken: impl Fn(u8) -> bool) -> &'a [u8] {
        let len = self.rest.iter().take_while(|&&byte| is_taken(byte)).count();
        let taken;
        (taken, self.rest) = self.rest.split_at(len);
        taken
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(token.as_bytes()).inspect(|rest| self.rest = rest).is_some()
    }

    fn consume(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(expected(token)) }
    }
}
