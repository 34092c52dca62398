//! Reading ND4J's text, token by token.

use std::io::Read;

use nd_buffer::HostArray;
use nd_core::{Layout, Order, Result, bail, error};

use super::Options;
use crate::Limits;
use crate::text::{Number, Values, excerpt, ungrouped};

/// Far beyond the 1,077 characters of the longest f64 written out in full.
const TOKEN_BYTES: usize = 4096;
const BLOCK_BYTES: u64 = 64 << 10;

struct Tokens<'a> {
    input: &'a mut dyn Read,
    /// What has been read, and how much of it is used.
    text: Vec<u8>,
    at: usize,
    token: Vec<u8>,
    line: u64,
    /// In the data of the old form, commas also group digits.
    commas_split: bool,
}

impl Tokens<'_> {
    /// A bracket, brace, colon, quote or comma, or a run of other visible bytes; empty at the end.
    fn next(&mut self) -> Result<&[u8]> {
        self.token.clear();
        while let Some(&byte) = self.ahead(1)?.first() {
            if byte == b',' && self.commas_split && self.take_fraction()? {
                continue;
            }
            let is_mark = b"[]{}:\"".contains(&byte) || (byte == b',' && self.commas_split);
            if (is_mark || byte.is_ascii_whitespace()) && !self.token.is_empty() {
                break;
            }
            self.at += 1;
            self.line += u64::from(byte == b'\n');
            if !byte.is_ascii_whitespace() {
                self.token.push(byte);
            }
            if is_mark {
                break;
            }
            if self.token.len() > TOKEN_BYTES {
                bail!(Limit, "a value is longer than {TOKEN_BYTES} bytes");
            }
        }
        Ok(&self.token)
    }

    /// At least `count` bytes, unless the input ends.
    fn ahead(&mut self, count: usize) -> Result<&[u8]> {
        if self.text.len() - self.at < count {
            self.text.drain(..std::mem::take(&mut self.at));
            self.input.take(BLOCK_BYTES).read_to_end(&mut self.text)?;
        }
        Ok(&self.text[self.at..])
    }

    /// Takes the comma ahead as a decimal point if it is one. Alpha and beta follow Java's locale,
    /// and their one digit, 18 decimals and exponent cannot be two values.
    fn take_fraction(&mut self) -> Result<bool> {
        let is_decimal = matches!(self.token[..], [b'1'..=b'9'] | [b'-', b'1'..=b'9'])
            && matches!(self.ahead(20)?.get(1..20), Some([digits @ .., b'E']) if digits.iter().all(u8::is_ascii_digit));
        if is_decimal {
            self.token.push(b'.');
            self.at += 1;
        }
        Ok(is_decimal)
    }

    /// Takes the tokens of `expected`, which has spaces between them.
    fn consume(&mut self, expected: &str) -> Result<()> {
        for wanted in expected.split(' ') {
            if self.next()? != wanted.as_bytes() {
                return Err(self.unexpected(&format!("`{wanted}`")));
            }
        }
        Ok(())
    }

    fn unexpected(&self, wanted: &str) -> nd_core::Error {
        match &self.token[..] {
            [] => error!(Truncated, "the text ends where ND4J text has {wanted}"),
            token => error!(Format, "found {} where ND4J text has {wanted}", excerpt(token)),
        }
    }
}

pub(super) fn array(input: &mut dyn Read, options: &Options) -> Result<HostArray> {
    let mut values = <dyn Values>::of(options.dtype)?;
    let mut tokens =
        Tokens { input, text: Vec::new(), at: 0, token: Vec::new(), line: 1, commas_split: true };
    let header = header(&mut tokens, &options.limits).and_then(|header| {
        data(&mut tokens, &header, &mut *values, &options.limits).map(|()| header)
    });
    let header = header.map_err(|error| error.within(format_args!("line {}", tokens.line)))?;
    let shape = if values.count() < header.len { &[0] } else { &header.shape[..] };
    HostArray::from_buffer(values.into_buffer()?, shape, Order::C)?.to_contiguous(header.order)
}

struct Header {
    is_old: bool,
    order: Order,
    shape: Vec<usize>,
    len: usize,
}

fn header(tokens: &mut Tokens, limits: &Limits) -> Result<Header> {
    tokens.consume("{ \" filefrom")?;
    // Up to 0.9.1, two of the colons are inside the quotes.
    let is_old = tokens.next()? == b":";
    tokens.consume(if is_old { "\"" } else { ":" })?;
    tokens.consume("\" dl4j \" , \" ordering")?;
    tokens.consume(if is_old { ": \" \"" } else { "\" : \"" })?;
    let order = match tokens.next()? {
        b"c" => Order::C,
        b"f" => Order::F,
        _ => return Err(tokens.unexpected("the ordering, `c` or `f`")),
    };
    tokens.consume("\" , \" shape \" : [")?;
    let mut shape = Vec::new();
    loop {
        match tokens.next()? {
            b"]" => break,
            b"," => {}
            size => {
                let size = u64::parse(size).ok().and_then(|size| size.try_into().ok());
                shape.push(size.ok_or_else(|| tokens.unexpected("the size of an axis"))?);
                limits.check_rank(shape.len())?;
            }
        }
    }
    let len = Layout::dense(&shape[..], order)?.len();
    tokens.consume(", \" data \" :")?;
    Ok(Header { is_old, order, shape, len })
}

fn data(
    tokens: &mut Tokens,
    header: &Header,
    values: &mut dyn Values,
    limits: &Limits,
) -> Result<()> {
    let Header { is_old, shape, len, .. } = header;
    // Old releases drop the brackets of axes of size 1, so a bracket may span any trailing axes.
    let spans: Vec<usize> = (0..=shape.len()).map(|axis| shape[axis..].iter().product()).collect();
    let mut open = Vec::new();
    // The old form has its caller's choice of separator.
    let mut separator = (!is_old).then(|| b",".to_vec());
    tokens.commas_split = !is_old;
    loop {
        let count = values.count();
        match tokens.next()? {
            b"[" if open.len() >= limits.nesting => {
                bail!(Limit, "brackets nest deeper than the limit of {}", limits.nesting)
            }
            b"[" => open.push(count),
            b"]" => {
                let held = count - open.pop().ok_or_else(|| tokens.unexpected("`}`"))?;
                if held > 0 && !open.is_empty() && !spans.contains(&held) {
                    bail!(Format, "a row of {held} values does not fit the shape {shape:?}");
                }
            }
            b"}" if open.is_empty() => break,
            b"}" | b"" => {
                return Err(tokens.unexpected(if open.is_empty() { "`}`" } else { "`]`" }));
            }
            // JSON tools quote NaN and infinity.
            b"\"" => {}
            token if separator.as_deref() == Some(token) => {}
            token if separator.is_none() && is_separator(token) => separator = Some(token.to_vec()),
            _ if count == *len => {
                bail!(Format, "more than the {len} values of the shape {shape:?}")
            }
            token => push_value(values, token, *is_old)?,
        }
    }
    // `Nd4j.empty()` has rank 0 and no value.
    if values.count() != *len && !shape.is_empty() {
        bail!(Format, "the shape {shape:?} has {len} values, but {} are present", values.count());
    }
    match tokens.next()? {
        [] => Ok(()),
        _ => Err(tokens.unexpected("its end")),
    }
}

fn is_separator(token: &[u8]) -> bool {
    token.iter().all(|&byte| byte.is_ascii_punctuation() && byte != b'?')
}

fn push_value(values: &mut dyn Values, token: &[u8], is_old: bool) -> Result<()> {
    match token {
        // Java 8 spells NaN with U+FFFD, and a narrow charset turns that and ∞ into `?`.
        b"\xef\xbf\xbd" => values.push_text(b"NaN"),
        b"-?" => values.push_text(b"-inf"),
        b"?" => bail!(Format, "`?` is infinity or NaN, lost by Java's charset; put `inf` or `nan`"),
        _ if is_old && token.contains(&b',') => {
            values.push_text(&ungrouped(token, b',').unwrap_or_else(|| token.to_vec()))
        }
        _ => values.push_text(token),
    }
}
