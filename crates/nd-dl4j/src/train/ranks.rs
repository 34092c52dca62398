//! The processes that train one model together, and the messages between them.

use nd_core::{Error, Result, bail};
use nd_io::{Format, Reader, Writer};
use nd_ops::NdArray;

/// The first byte of a message says whether arrays follow, or the text of an error.
const ARRAYS: u8 = 0;
const FAILURE: u8 = 1;

type AllGather<'a> = Box<dyn FnMut(&[u8]) -> Result<Vec<Vec<u8>>> + 'a>;

/// One rank's way to the others. All ranks make the same calls in the same order.
pub struct Ranks<'a> {
    pub rank: usize,
    all_gather: AllGather<'a>,
    pub sent_bytes: u64,
    /// The others have stopped listening.
    has_ended: bool,
}

impl<'a> Ranks<'a> {
    pub(super) fn new(rank: usize, all_gather: AllGather<'a>) -> Self {
        Self { rank, all_gather, sent_bytes: 0, has_ended: false }
    }

    /// The arrays of every rank, in the order of the ranks.
    pub fn exchange<const N: usize>(&mut self, own: [NdArray; N]) -> Result<Vec<[NdArray; N]>> {
        let (mut message, names) = (vec![ARRAYS], (0..N).map(|it| it.to_string()));
        Writer::new(&mut message, Format::Binary).all(names.zip(own))?;
        self.sent_bytes += message.len() as u64;
        let all = (self.all_gather)(&message).and_then(|all| {
            if all.get(self.rank) != Some(&message) {
                bail!(Value, "the bytes that were gathered for rank {} are not its own", self.rank);
            }
            let read = |(rank, it): (usize, &Vec<u8>)| {
                parse(it).map_err(|error| error.within(format_args!("rank {rank}")))
            };
            all.iter().enumerate().map(read).collect::<Result<Vec<_>>>()
        });
        self.has_ended = all.is_err();
        all
    }

    /// The sums of these numbers over the ranks.
    pub fn sum<const N: usize>(&mut self, own: [f64; N]) -> Result<[f64; N]> {
        let mut sums = [0.0; N];
        for [numbers] in self.exchange([Vec::from(own).into()])? {
            sums.iter_mut().zip(numbers.iter::<f64>()?).for_each(|(sum, it)| *sum += it);
        }
        Ok(sums)
    }

    /// Fails on every rank unless all have the same `text`, which tells of their `subject`.
    pub fn agree(&mut self, subject: &str, text: &str) -> Result<()> {
        let all = self.exchange([NdArray::from(text.as_bytes().to_vec())])?;
        if let Some(rank) = all.iter().position(|it| *it != all[0]) {
            let [first, other] = [0, rank].map(|it| all[it][0].to_vec().unwrap_or_default());
            let [first, other] = [&first, &other].map(|it| String::from_utf8_lossy(it));
            self.has_ended = true;
            bail!(Value, "the {subject} differ: rank 0 has {first}, and rank {rank} has {other}");
        }
        Ok(())
    }

    /// Tells the others of an error, which they get from their next exchange instead of waiting.
    pub fn abandon(&mut self, error: &Error) {
        if !std::mem::replace(&mut self.has_ended, true) {
            _ = (self.all_gather)(&[&[FAILURE], error.to_string().as_bytes()].concat());
        }
    }
}

fn parse<const N: usize>(message: &[u8]) -> Result<[NdArray; N]> {
    let arrays = match message {
        [FAILURE, text @ ..] => bail!(Value, "{}", String::from_utf8_lossy(text)),
        [ARRAYS, arrays @ ..] => Reader::new(arrays).format(Format::Binary).all()?,
        _ => Vec::new(),
    };
    let arrays = Vec::from_iter(arrays.into_iter().map(|(_, it)| NdArray::from(it)));
    arrays.try_into().or_else(|_| bail!(Format, "its message is not that of this step"))
}
