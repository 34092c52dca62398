//! Which pixels of a line make each pixel of a resized one, and with what weights.

use std::f64::consts::PI;

use nd_buffer::internal::reserve;
use nd_core::Result;

use crate::array::along_axis::reserved;

/// How a new pixel is made from the old ones around it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[doc(alias = "ImageResizeMethod")]
pub enum Filter {
    /// It is the old pixel that it falls on. This keeps any dtype.
    Nearest,
    /// The mean of what it covers, whatever the [`Grid`].
    Area,
    /// A straight line between the neighbours.
    #[doc(alias = "bilinear")]
    Linear,
    /// Keys's cubic with this coefficient, from -1 to 0. It is usually -0.5 or -0.75.
    #[doc(alias = "bicubic")]
    Cubic(f64),
    /// The cubic of Mitchell and Netravali, which rings less but blurs.
    Mitchell,
    /// A Gaussian with a deviation of half a pixel, cut off at three deviations.
    Gaussian,
    /// A windowed sinc that reaches 3 pixels each way.
    Lanczos3,
    /// A windowed sinc that reaches 5 pixels each way.
    Lanczos5,
}

/// Where the new pixels lie among the old.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Grid {
    /// Pixels are cells, and the outer edges of both images meet. A filter ends at the edge.
    #[default]
    #[doc(alias = "halfPixelCenters")]
    Centers,
    /// Pixels are points, and the first and the last of both images meet. The edge repeats.
    #[doc(alias = "alignCorners")]
    Corners,
    /// The first pixels meet, and the step is the ratio of the sizes. The edge repeats.
    Origin,
}

impl Filter {
    /// From here on the weight is 0.
    fn radius(self) -> f64 {
        match self {
            Self::Nearest | Self::Area => 0.5,
            Self::Linear => 1.0,
            Self::Gaussian => 1.5,
            Self::Cubic(_) | Self::Mitchell => 2.0,
            Self::Lanczos3 => 3.0,
            Self::Lanczos5 => 5.0,
        }
    }

    fn weight(self, distance: f64) -> f64 {
        let (d, radius) = (distance.abs(), self.radius());
        let cubic = |[a, b, c, e]: [f64; 4]| ((a * d + b) * d + c) * d + e;
        let sinc = |x: f64| (PI * x).sin() / (PI * x);
        match self {
            _ if d >= radius => 0.0,
            Self::Nearest | Self::Area => 1.0,
            Self::Linear => 1.0 - d,
            Self::Gaussian => (-2.0 * d * d).exp(),
            Self::Cubic(a) if d < 1.0 => cubic([a + 2.0, -a - 3.0, 0.0, 1.0]),
            Self::Cubic(a) => a * cubic([1.0, -5.0, 8.0, -4.0]),
            Self::Mitchell if d < 1.0 => cubic([21.0, -36.0, 0.0, 16.0]) / 18.0,
            Self::Mitchell => cubic([-7.0, 36.0, -60.0, 32.0]) / 18.0,
            Self::Lanczos3 | Self::Lanczos5 if d.fract() == 0.0 => f64::from(d == 0.0),
            Self::Lanczos3 | Self::Lanczos5 => sinc(d) * sinc(d / radius),
        }
    }
}

/// The resizing of one axis. Neither size is 0.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub old: usize,
    pub new: usize,
    pub filter: Filter,
    pub grid: Grid,
    pub antialias: bool,
}

/// As many old pixels for each new one, in row-major tables of `[count, new]`.
pub(super) struct Taps {
    pub count: usize,
    pub indices: Vec<i64>,
    pub weights: Vec<f64>,
}

impl Line {
    /// Where a new pixel lies, as a fraction: in floats, a tie could fall on either side.
    fn place(self, pixel: usize) -> (i128, i128) {
        let [pixel, old, new] = [pixel, self.old, self.new].map(|value| value as i128);
        match self.grid {
            Grid::Centers => ((2 * pixel + 1) * old - new, 2 * new),
            Grid::Corners => (pixel * (old - 1), (new - 1).max(1)),
            Grid::Origin => (pixel * old, new),
        }
    }

    pub(super) fn nearest(self, pixel: usize) -> i64 {
        let (place, unit) = self.place(pixel);
        let half = if self.grid == Grid::Origin { 0 } else { unit };
        ((2 * place + half) / (2 * unit)) as i64
    }

    /// Adds the old pixels that have a say in a new one, with weights of any sum.
    fn add_neighbours(self, pixel: usize, to: &mut Vec<(i64, f64)>) -> Result<()> {
        let (old, new) = (self.old as i128, self.new as i128);
        if self.filter == Filter::Area {
            let (start, end) = (pixel as i128 * old, (pixel as i128 + 1) * old);
            let overlap = |i: i128| end.min((i + 1) * new) - start.max(i * new);
            reserve(to, self.old / self.new + 2)?;
            to.extend(
                (start / new..=(end - 1) / new).map(|i| (i as i64, overlap(i) as i64 as f64)),
            );
            return Ok(());
        }
        let (place, unit) = self.place(pixel);
        // The filter is as wide as the step between new pixels, or else as one old pixel.
        let step = if self.antialias { self.place(1).0 - self.place(0).0 } else { unit }.max(unit);
        let (middle, last) = ((place / unit) as i64, self.old as i64 - 1);
        let [offset, step, unit] =
            [place - i128::from(middle) * unit, step, unit].map(|it| it as f64);
        let reach = (self.filter.radius() * step / unit) as i64 + 1;
        reserve(to, (reach as usize).saturating_mul(2) | 1)?;
        let near = (-reach..=reach)
            .filter(|i| self.grid != Grid::Centers || (0..=last).contains(&(middle + i)));
        let weighted = near.map(|i| {
            ((middle + i).clamp(0, last), self.filter.weight((i as f64 * unit - offset) / step))
        });
        to.extend(weighted.filter(|&(_, weight)| weight != 0.0));
        Ok(())
    }

    pub(super) fn taps(self) -> Result<Taps> {
        let (mut neighbours, mut ends) = (Vec::new(), reserved(self.new + 1)?);
        ends.push(0);
        for pixel in 0..self.new {
            self.add_neighbours(pixel, &mut neighbours)?;
            ends.push(neighbours.len());
        }
        let count = ends.windows(2).map(|ends| ends[1] - ends[0]).fold(1, usize::max);
        let len = count.saturating_mul(self.new);
        let (mut indices, mut weights) = (reserved(len)?, reserved(len)?);
        indices.resize(len, 0);
        weights.resize(len, f64::NAN);
        for pixel in 0..self.new {
            let own = &neighbours[ends[pixel]..ends[pixel + 1]];
            let total: f64 = own.iter().map(|&(_, weight)| weight).sum();
            // Spare taps share a neighbour's weight, since a weight of 0 would make NaN of infinity.
            for (tap, (i, &(index, weight))) in
                own.iter().enumerate().cycle().take(count).enumerate()
            {
                let copies = (count - i).div_ceil(own.len());
                indices[tap * self.new + pixel] = index;
                weights[tap * self.new + pixel] = weight / (total * copies as f64);
            }
        }
        Ok(Taps { count, indices, weights })
    }
}
