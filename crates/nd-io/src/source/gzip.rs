//! Reading a gzipped input as what it holds.

use std::io::{self, BufReader, Read};
use std::mem;

use flate2::bufread::MultiGzDecoder;
use nd_core::{Error, Result, error};

use super::Source;
use crate::Limits;

const BUFFER_BYTES: usize = 64 << 10;

impl Source<'_> {
    /// Makes this, which is still unconsumed, the input that it decompresses to. Progress goes on
    /// counting the compressed bytes.
    pub(crate) fn gunzip(&mut self) {
        let mut state = self.state.inner();
        (state.is_expanding, state.depth) = (true, self.state.depth);
        let packed = mem::replace(self, Source::stream(io::empty()));
        let decoder = MultiGzDecoder::new(BufReader::with_capacity(BUFFER_BYTES, packed));
        *self = Source::part(BufReader::with_capacity(BUFFER_BYTES, Gunzip(decoder)), None, state);
    }

    /// Reads a gzipped input to its end, where its checksum is tested.
    pub(crate) fn finish_gzip(&mut self) -> Result<()> {
        if self.state.is_expanding {
            io::copy(self, &mut io::sink())?;
        }
        Ok(())
    }
}

/// What a gzip stream decompresses to, within the limits.
#[doc(hidden)]
pub fn gunzipped<'a>(packed: impl Read + 'a, limits: Limits) -> impl Read + 'a {
    let mut source = Source::stream(packed);
    source.state.settings.limits = limits;
    source.gunzip();
    source
}

/// Gives the decoder's errors our kinds.
struct Gunzip<R>(R);

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
        self.0.read(into).map_err(|fault| {
            io::Error::other(match fault.kind() {
                UnexpectedEof => error!(Truncated, "the gzip data is cut short"),
                InvalidData | InvalidInput => error!(Format, "the gzip data is damaged: {fault}"),
                _ => Error::from(fault),
            })
        })
    }
}
