//! The shapes that an input takes, and how an array of another shape becomes one of them.

use std::ops::RangeInclusive;

use crate::cnn::Channels;

type Sizes = Vec<Option<usize>>;

/// What a model tells of one input.
#[derive(Clone, Default)]
pub(super) struct Form {
    /// The declared shape, if its rank is known, and then any other that is taken too.
    pub shapes: Vec<Sizes>,
    /// Where a sequence has its features, if it is one.
    pub sequence: Option<Channels>,
    pub image: Option<Image>,
    /// Axis 0 counts examples. That of a graph may mean anything.
    pub has_batch: bool,
}

#[derive(Clone)]
pub(super) struct Image {
    pub layout: Channels,
    pub channels: Option<usize>,
    /// For the height and the width: the usual size, and all that are taken.
    pub sides: Option<[(usize, RangeInclusive<usize>); 2]>,
}

impl Image {
    fn new<T: Copy>(
        example: [Option<T>; 3],
        layout: Channels,
        sizes: impl Fn(T) -> (usize, RangeInclusive<usize>),
    ) -> Self {
        let [channels, height, width] = match (layout, example.map(|size| size.map(&sizes))) {
            (Channels::First, sizes) => sizes,
            (_, [height, width, channels]) => [channels, height, width],
        };
        let sides = height.zip(width).map(Into::into);
        Self { layout, channels: channels.map(|(count, _)| count), sides }
    }
}

fn only(size: usize) -> (usize, RangeInclusive<usize>) {
    (size, size..=size)
}

impl Form {
    #[cfg(feature = "dl4j")]
    pub fn of_dl4j(declared: &nd_dl4j::Declared) -> Self {
        let with_batch =
            |sizes: &mut dyn Iterator<Item = _>| Vec::from_iter([None].into_iter().chain(sizes));
        let own =
            declared.example.iter().map(|it| with_batch(&mut it.iter().map(|&size| size?.only())));
        let other =
            declared.other_shape.iter().map(|it| with_batch(&mut it.iter().copied().map(Some)));
        let image = match (declared.example.as_deref(), declared.other_shape.as_deref()) {
            (Some(&[a, b, c]), _) => {
                Some(Image::new([a, b, c], declared.channels, |it| (it.usual, it.least..=it.most)))
            }
            (_, Some(&[a, b, c])) => Some(Image::new([a, b, c].map(Some), Channels::First, only)),
            _ => None,
        };
        let time = declared.time_axis(3).filter(|_| !declared.is_indices);
        let sequence = time.map(|axis| if axis == 1 { Channels::Last } else { Channels::First });
        Self { shapes: own.chain(other).collect(), sequence, image, has_batch: true }
    }

    /// An image whose sizes leave it open has its channels as the format `usually` does.
    #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
    pub fn of_tensor(shape: Option<&Sizes>, usually: Channels) -> Self {
        let image = match shape.map(|it| &it[..]) {
            Some(&[_, a, b, c] | &[a, b, c @ Some(1 | 3)]) => {
                let layout = match [a, c].map(|size| matches!(size, Some(1 | 3 | 4))) {
                    [true, false] => Channels::First,
                    [false, true] => Channels::Last,
                    _ => usually,
                };
                Some(Image::new([a, b, c], layout, only))
            }
            _ => None,
        };
        Self { shapes: Vec::from_iter(shape.cloned()), sequence: None, image, has_batch: false }
    }

    /// The same where axis 0 is known to count examples, so that three axes are a sequence.
    #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
    pub fn of_examples(self) -> Self {
        let is_sequence = self.shapes.first().is_some_and(|shape| shape.len() == 3);
        let (sequence, image) =
            (is_sequence.then_some(Channels::Last), self.image.filter(|_| !is_sequence));
        Self { shapes: self.shapes, sequence, image, has_batch: true }
    }

    /// The size of the axis that a table's columns would fill, if it is fixed.
    pub fn width(&self) -> Option<usize> {
        match (&self.shapes.first()?[..], self.sequence) {
            (&[_, size, _], Some(Channels::First)) | (&[_, _, size], Some(_)) => size,
            ([_, example @ ..], _) if !example.is_empty() => product(example),
            _ => None,
        }
    }

    pub fn takes(&self, given: &[usize]) -> bool {
        self.shapes.is_empty() || self.shapes.iter().any(|shape| agree(shape, given))
    }

    /// The shape of which each row of a table fills one example.
    pub fn of_rows(&self, given: &[usize]) -> Option<Vec<usize>> {
        let (&[count, len], [batch, example @ ..]) = (given, &self.shapes.first()?[..]) else {
            return None;
        };
        // The steps of a sequence lie side by side only if each is one number.
        let is_clear =
            product(example).is_some() || (self.sequence.is_some() && self.width() == Some(1));
        let example = filled(example, len).filter(|it| is_clear && !it.is_empty())?;
        batch.is_none_or(|size| size == count).then(|| [vec![count], example].concat())
    }

    /// The shape that an array is to take if it does not fit as it is, and whether that cuts a flat
    /// run of values, whose order is then an assumption.
    pub fn fitted(&self, given: &[usize]) -> Option<(Vec<usize>, bool)> {
        if self.takes(given) {
            return None;
        }
        let lone = [&[1], given].concat();
        // A grey image may have the axis of its one channel anywhere, or nowhere.
        let without_ones = |shape: &Sizes| {
            let [batch, example @ ..] = &shape[..] else { return None };
            let example = example.iter().copied().collect::<Option<Vec<_>>>()?;
            let wide =
                |sizes: &[usize]| Vec::from_iter(sizes.iter().copied().filter(|&size| size != 1));
            let kept = wide(&example);
            let count = [given, &lone]
                .into_iter()
                .find(|it| it.get(1..).is_some_and(|it| wide(it) == kept))?[0];
            (kept.len() > 1 && batch.is_none_or(|size| size == count))
                .then(|| [vec![count], example].concat())
        };
        let whole = self
            .takes(&lone)
            .then(|| lone.clone())
            .or_else(|| self.shapes.iter().find_map(without_ones));
        whole
            .map(|shape| (shape, false))
            .or_else(|| Some((self.of_rows(given).or_else(|| self.of_run(given))?, true)))
    }

    /// The shape that one row or one column fills. CSV has only rank 2.
    fn of_run(&self, given: &[usize]) -> Option<Vec<usize>> {
        let (&[len, 1] | &[1, len] | &[len]) = given else { return None };
        let mut shape = self.shapes.first()?.clone();
        // A row that is twice as long as it should be is likelier a mistake than two examples.
        if self.has_batch && product(&shape[1..]) != Some(1) {
            shape[0] = Some(1);
        }
        filled(&shape, len)
    }

    /// The other shape that these examples may have.
    pub fn other(&self, given: &[usize]) -> Option<Vec<usize>> {
        let other =
            self.shapes.iter().find(|shape| !agree(shape, given)).filter(|_| self.takes(given))?;
        filled(other, given.iter().product())
    }
}

fn agree(shape: &[Option<usize>], given: &[usize]) -> bool {
    shape.len() == given.len()
        && shape.iter().zip(given).all(|(size, given)| size.is_none_or(|it| it == *given))
}

fn product(shape: &[Option<usize>]) -> Option<usize> {
    shape.iter().try_fold(1, |all: usize, &size| all.checked_mul(size?))
}

/// `shape` with `len` elements, if it has at most one open size and they fit.
fn filled(shape: &[Option<usize>], len: usize) -> Option<Vec<usize>> {
    let known = shape.iter().flatten().try_fold(1, |all: usize, &size| all.checked_mul(size))?;
    let (open, rest) =
        (shape.iter().filter(|size| size.is_none()).count(), len.checked_div(known)?);
    let fits = rest * known == len && (open == 1 || open == 0 && rest == 1);
    fits.then(|| shape.iter().map(|size| size.unwrap_or(rest)).collect())
}
