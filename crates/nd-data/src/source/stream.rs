//! Reading ahead on all cores, and cutting what was read into batches.

use std::collections::{HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fmt, mem};

use nd_buffer::internal::{for_each_task, threads_for};
use nd_core::internal::check_interrupt;
use nd_core::{Result, bail};
use nd_ops::NdArray;
use nd_ops::data::MultiDataSet;
use nd_ops::random::Rng;

use super::listing::{Content, Listing};
use super::plan::Plan;
use super::spill::Spill;
use super::table::Table;
use super::{DataSource, Demands};

/// No further file is started once those that wait hold this many values, and no batch of pictures
/// or sequences has more, unless one example does.
const AHEAD_VALUES: usize = 1 << 20;
const MOST_FILES: usize = 256;
/// A model's results may be far larger than a table's rows.
const MOST_ROWS: usize = 4096;
/// Opening and reading even a tiny file takes about this long.
const FILE_NANOSECONDS: usize = 50_000;
/// Each of a million files could have a notice of its own.
const MOST_NOTICES: usize = 20;

/// Some examples of a [`DataSource`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Batch {
    /// Their features, labels and masks. Pixels are integers, and classes are one-hot.
    pub data: MultiDataSet,
    /// The file of each example, if they are pictures or sequences. Otherwise it has only the file
    /// of the first.
    pub files: Vec<PathBuf>,
}

/// The iterator of [`DataSource::batches`]. It holds a few batches at most, whatever the size of the
/// source. An error stands in for a file that cannot be read, and the rest follow.
pub struct BatchStream {
    plan: Plan,
    /// The entry of the listing that is opened next.
    next_file: usize,
    table: Option<Table>,
    /// The examples in the order of this pass, if that is shuffled.
    order: Option<Vec<usize>>,
    /// All rows of the tables, once they have been shuffled.
    spill: Option<Spill>,
    waiting: VecDeque<Result<Batch>>,
    /// How many examples have been given, if labels that lie apart must match them.
    examples: Option<usize>,
    notices: Vec<String>,
    told: HashSet<String>,
}

impl BatchStream {
    pub(super) fn new(source: DataSource, listing: Listing) -> Result<Self> {
        if source.demands.batch_size == Some(0) {
            bail!(Value, "a batch has at least one example");
        }
        let mut notices = listing.notices.clone();
        let plan = Plan::new(source, listing, &mut notices)?;
        let (table, order, spill, waiting, told) = Default::default();
        Ok(Self {
            plan,
            next_file: 0,
            table,
            order,
            spill,
            waiting,
            examples: Some(0),
            notices,
            told,
        })
    }

    /// The names of the classes, in their order. It is empty if they have none.
    #[doc(alias = "getLabels")]
    pub fn class_names(&self) -> &[String] {
        self.plan.class_names()
    }

    /// The label names that the first data set was saved with, if any. The labels of every data set
    /// that has the same names in another order are put in this one, or in that of the
    /// [class names](DataSource::class_names).
    pub fn label_names(&self) -> &[String] {
        &self.plan.label_names
    }

    /// The files that it reads, in their order.
    pub fn files(&self) -> impl ExactSizeIterator<Item = PathBuf> {
        self.plan.listing.entries.iter().map(|entry| entry.file().path)
    }

    /// About how much of the source has been read, from 0 to 1.
    pub fn progress(&self) -> f64 {
        if let Some(order) = &self.order {
            return self.examples.map_or(1.0, |done| done as f64 / order.len().max(1) as f64);
        }
        let unread = self.table.as_ref().and_then(Table::share).map_or(0.0, |share| 1.0 - share);
        (self.next_file as f64 - unread) / self.plan.listing.entries.len() as f64
    }

    /// What has been skipped or assumed since the last call, one sentence each. What several files
    /// have in common is told once.
    pub fn take_notices(&mut self) -> Vec<String> {
        mem::take(&mut self.notices)
    }

    /// Starts another pass. With a `seed`, pictures, sequences and the rows of tables come in an order
    /// that depends only on it. Arrays and data sets keep theirs.
    ///
    /// Shuffled rows are read only once. Beyond 64 MiB they wait in a temporary file.
    ///
    /// # Errors
    /// If a table that is to be shuffled is damaged, or the tables differ in width.
    #[doc(alias("reset", "shuffle"))]
    pub fn rewind(&mut self, seed: Option<u64>) -> Result<()> {
        (self.next_file, self.table, self.order, self.examples) = (0, None, None, Some(0));
        self.waiting.clear();
        let is_single = self.plan.has_single_examples();
        let Some(seed) = seed.filter(|_| is_single || self.has_rows()) else { return Ok(()) };
        if self.has_rows() && self.spill.is_none() {
            let mut spill = Spill::new();
            while let Some(rows) = self.next_read() {
                let Batch { data, files } = check_interrupt().and(rows)?;
                spill.add(&data).map_err(|error| error.within(files[0].display()))?;
            }
            self.spill = Some(spill);
        }
        let count = self.spill.as_ref().map_or(self.plan.listing.entries.len(), |it| it.count);
        (self.next_file, self.order) = (0, Some(Rng::new(seed).permutation(count)?.to_vec()?));
        Ok(())
    }

    /// What the files are, and how many.
    #[doc(hidden)]
    pub fn content(&self) -> (Content, usize) {
        (self.plan.listing.content, self.plan.listing.entries.len())
    }

    /// The first header that was read, in lower case.
    #[doc(hidden)]
    pub fn header(&self) -> Option<&[String]> {
        self.plan.header.get().map(Vec::as_slice)
    }

    /// Starts again on the same files.
    #[doc(hidden)]
    pub fn restart(self, demands: &Demands) -> Result<Self> {
        Self::new(DataSource { demands: demands.clone(), ..self.plan.source }, self.plan.listing)
    }

    fn note(&mut self, index: usize, notices: Vec<String>) {
        for notice in notices {
            if self.told.len() < MOST_NOTICES && self.told.insert(notice.clone()) {
                let path = self.plan.listing.entries[index].file().path;
                self.notices.push(format!("{}: {notice}", path.display()));
            }
        }
    }

    fn has_rows(&self) -> bool {
        self.plan.listing.content == Content::Tables && !self.plan.has_single_examples()
    }

    /// The examples that were read next, before they are cut into batches.
    fn next_read(&mut self) -> Option<Result<Batch>> {
        let (Some(spill), Some(order)) = (&mut self.spill, &self.order) else {
            self.fill();
            return self.waiting.pop_front();
        };
        let size = self.plan.source.demands.batch_size.unwrap_or(MOST_ROWS);
        let rows = order.get(self.examples?..)?.chunks(size).next()?;
        let files = vec![self.plan.listing.entries[0].file().path];
        Some(spill.take(rows).map(|data| Batch { data, files }))
    }

    /// Reads on until something waits, unless the source has ended.
    fn fill(&mut self) {
        let (count, has_rows) = (self.plan.listing.entries.len(), self.has_rows());
        while self.waiting.is_empty() && (self.table.is_some() || self.next_file < count) {
            if has_rows { self.read_rows() } else { self.read_files() }
        }
    }

    fn read_rows(&mut self) {
        self.next_file += usize::from(self.table.is_none());
        let (plan, index) = (&self.plan, self.next_file - 1);
        let (file, mut notices) = (plan.listing.entries[index].file(), Vec::new());
        let open = self.table.take().map_or_else(|| plan.open(&file), Ok);
        let rows = open.and_then(|mut table| {
            let rows = plan.rows(&mut table, plan.source.demands.is_by_file);
            notices = table.rows.take_notices();
            self.table = matches!(rows, Ok(Some(_))).then_some(table);
            rows
        });
        let rows = rows.map_err(|error| file.blame(error)).transpose();
        let batch =
            |data: nd_ops::data::DataSet| Batch { data: data.into(), files: vec![file.path] };
        self.waiting.extend(rows.map(|rows| rows.map(batch)));
        self.note(index, notices);
    }

    fn read_files(&mut self) {
        let (plan, places) = (&self.plan, self.next_file..self.plan.listing.entries.len());
        let index = |place| self.order.as_ref().map_or(place, |order| order[place]);
        let rest = Vec::from_iter(places.take(MOST_FILES).map(index));
        let threads = threads_for(rest.len() * FILE_NANOSECONDS);
        let wanted = plan.source.demands.batch_size.unwrap_or(MOST_FILES).min(MOST_FILES);
        let slots = Vec::from_iter(rest.iter().take(wanted.max(threads)).map(|_| OnceLock::new()));
        let (started, values) = (AtomicUsize::new(0), AtomicUsize::new(0));
        // The threads take the files in turn, so those that are read have no gap between them.
        for_each_task(threads, threads, |_| {
            while values.load(Relaxed) < AHEAD_VALUES {
                let index = started.fetch_add(1, Relaxed);
                let Some(slot) = slots.get(index) else { break };
                let read = slot.get_or_init(|| plan.read(&plan.listing.entries[rest[index]]));
                values.fetch_add(read.as_ref().map_or(0, |(data, _)| len(data)), Relaxed);
            }
        });
        for (read, index) in slots.into_iter().map_while(OnceLock::into_inner).zip(rest) {
            let mut notices = Vec::new();
            self.waiting.push_back(read.map(|(data, own)| {
                notices = own;
                Batch { data, files: vec![self.plan.listing.entries[index].file().path] }
            }));
            self.note(index, notices);
            self.next_file += 1;
        }
    }

    /// The next batch, which starts with the examples of `first`.
    fn cut(&mut self, first: Batch) -> Result<Batch> {
        let (demands, is_single) = (&self.plan.source.demands, self.plan.has_single_examples());
        let (size, joins) = match (demands.batch_size, self.plan.listing.content) {
            _ if demands.is_by_file || self.spill.is_some() && self.order.is_some() => {
                return Ok(first);
            }
            (Some(size), _) => (size, true),
            _ if is_single => ((AHEAD_VALUES / len(&first.data).max(1)).clamp(1, MOST_FILES), true),
            (None, Content::Tables) => (MOST_ROWS, false),
            (None, _) => return Ok(first),
        };
        let (mut parts, mut files, mut left) = (Vec::<MultiDataSet>::new(), Vec::new(), size);
        let mut next = Some(first);
        while let Some(Batch { mut data, files: own }) = next {
            let count = data.example_count().map_err(|error| error.within(own[0].display()))?;
            if count > left {
                let rest = Batch { data: data.range(left..count)?, files: own.clone() };
                self.waiting.push_front(Ok(rest));
                data = data.range(0..left)?;
            }
            files.extend(own.into_iter().filter(|_| is_single || parts.is_empty()));
            left -= count.min(left);
            parts.push(data);
            if left == 0 || !joins {
                break;
            }
            self.fill();
            let fits =
                |it: &mut Result<Batch>| it.as_ref().is_ok_and(|it| are_alike(&it.data, &parts[0]));
            next = self.waiting.pop_front_if(fits).transpose()?;
        }
        let data = if parts.len() == 1 { parts.remove(0) } else { MultiDataSet::merge(&parts)? };
        Ok(Batch { data, files })
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        check_interrupt()?;
        let Some(first) = self.next_read() else {
            return self
                .examples
                .take()
                .map_or(Ok(()), |it| self.plan.check_end(it))
                .map(|()| None);
        };
        // The file of an error has its row among labels that lie apart.
        let skipped = usize::from(first.is_err());
        self.examples = self.examples.map(|count| count + skipped);
        let mut batch = self.cut(first?)?;
        let start = self.examples.unwrap_or(0);
        self.examples = Some(start + batch.data.features[0].shape().first().unwrap_or(&1));
        self.plan.finish(&mut batch.data, start, self.order.as_deref())?;
        Ok(Some(batch))
    }
}

impl Iterator for BatchStream {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        self.next_batch().transpose()
    }
}

impl fmt::Debug for BatchStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchStream").field("content", &self.content()).finish_non_exhaustive()
    }
}

/// Each array and mask, in the order of the fields.
fn arrays(data: &MultiDataSet) -> impl Iterator<Item = Option<&NdArray>> {
    let masks = data.features_masks.iter().chain(&data.labels_masks).map(Option::as_ref);
    data.features.iter().chain(&data.labels).map(Some).chain(masks)
}

fn len(data: &MultiDataSet) -> usize {
    arrays(data).flatten().map(NdArray::len).sum()
}

/// Whether their examples join without padding or a cast.
fn are_alike(a: &MultiDataSet, b: &MultiDataSet) -> bool {
    fn kind(array: Option<&NdArray>) -> Option<(nd_core::DType, Option<&[usize]>)> {
        array.map(|array| (array.dtype(), array.shape().get(1..)))
    }
    arrays(a).map(kind).eq(arrays(b).map(kind))
}
