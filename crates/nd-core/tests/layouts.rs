//! Any chain of views names the positions that a plain model of it does.

use nd_core::{Layout, Order, SliceItem};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

/// A shape, and each element's position in row-major order.
#[derive(Clone, Debug)]
struct Model {
    shape: Vec<usize>,
    positions: Vec<usize>,
}

impl Model {
    /// The array of `shape` whose element at each index is ours at `source` of that index.
    fn gather(&self, shape: Vec<usize>, source: impl Fn(Vec<usize>) -> Vec<usize>) -> Self {
        let position = |flat: usize| {
            let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>();
            let index = source((0..shape.len()).map(|a| flat / stride(a) % shape[a]).collect());
            self.positions[index.iter().zip(&self.shape).fold(0, |flat, (i, size)| flat * size + i)]
        };
        Self { positions: (0..shape.iter().product()).map(position).collect(), shape }
    }

    fn transposed(&self) -> Self {
        let reversed = |list: Vec<usize>| list.into_iter().rev().collect();
        self.gather(reversed(self.shape.clone()), reversed)
    }
}

#[derive(Clone, Debug)]
enum ViewOp {
    Range(Index, isize, isize, isize),
    Swap(Index, Index),
    Repeat,
    /// Moves the first axis's size to the end, or joins it to the next.
    Reshape(bool, Order),
}

fn steps() -> impl Strategy<Value = ViewOp> {
    let stride = prop::sample::select(&[-2, -1, 1, 1, 2][..]);
    let order = prop::sample::select(&[Order::C, Order::F][..]);
    prop_oneof![
        (any::<Index>(), -6..2isize, -2..6isize, stride)
            .prop_map(|(a, b, c, d)| ViewOp::Range(a, b, c, d)),
        any::<(Index, Index)>().prop_map(|(a, b)| ViewOp::Swap(a, b)),
        Just(ViewOp::Repeat),
        (any::<bool>(), order).prop_map(|(joins, order)| ViewOp::Reshape(joins, order)),
    ]
}

/// `None` if the step would take a copy.
fn apply(step: &ViewOp, layout: &Layout, model: &Model) -> Option<(Layout, Model)> {
    let (mut shape, rank) = (model.shape.clone(), model.shape.len());
    Some(match *step {
        ViewOp::Range(axis, low, high, stride) => {
            let (axis, (start, end)) =
                (axis.index(rank), if stride > 0 { (low, high) } else { (high, low) });
            let size = shape[axis] as isize;
            let [from, to] = [start, end].map(|end| if end < 0 { end + size } else { end });
            let taken: Vec<_> = match stride > 0 {
                true => (0..size).filter(|i| (from..to).contains(i)).collect(),
                false => (0..size).rev().filter(|i| (to + 1..=from).contains(i)).collect(),
            };
            let taken: Vec<_> = taken.into_iter().step_by(stride.unsigned_abs()).collect();
            let mut items = vec![SliceItem::from(..); axis];
            items.push(format!("{start}:{end}:{stride}").parse().unwrap());
            shape[axis] = taken.len();
            let source = |mut index: Vec<usize>| {
                index[axis] = taken[index[axis]] as usize;
                index
            };
            (layout.slice(&items).unwrap(), model.gather(shape, source))
        }
        ViewOp::Swap(a, b) => {
            let swapped = |mut list: Vec<usize>| {
                list.swap(a.index(rank), b.index(rank));
                list
            };
            (
                layout.swap_axes(a.index(rank), b.index(rank)).unwrap(),
                model.gather(swapped(shape), swapped),
            )
        }
        ViewOp::Repeat => {
            shape.insert(0, 2);
            (layout.broadcast_to(&shape).unwrap(), model.gather(shape, |index| index[1..].into()))
        }
        ViewOp::Reshape(joins, order) => {
            shape.rotate_left(1);
            if joins && rank > 1 {
                shape[0] *= shape.pop().unwrap();
            }
            let layout = layout.reshape_in(&shape, order).unwrap()?;
            let model = match order {
                Order::C => Model { shape, ..model.clone() },
                Order::F => {
                    shape.reverse();
                    Model { shape, ..model.transposed() }.transposed()
                }
            };
            (layout, model)
        }
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn views_agree_with_the_model(
        shape in prop::collection::vec(1..5usize, 1..6),
        steps in prop::collection::vec(steps(), 1..5),
    ) {
        let mut layout = Layout::dense(&shape, Order::C).unwrap();
        let mut model = Model { positions: (0..layout.len()).collect(), shape };
        for step in &steps {
            let Some(next) = apply(step, &layout, &model) else { break };
            (layout, model) = next;
            let positions = &model.positions;
            prop_assert_eq!(layout.shape(), &model.shape);
            prop_assert_eq!(&layout.positions().collect::<Vec<_>>(), positions);
            prop_assert_eq!(layout.extent(), positions.iter().max().map_or(0, |last| last + 1));
            let is_run = positions.windows(2).all(|pair| pair[1] == pair[0] + 1);
            prop_assert_eq!(layout.is_contiguous(Order::C), is_run);
            let distinct = positions.iter().collect::<std::collections::BTreeSet<_>>().len();
            prop_assert!(layout.may_overlap() || distinct == positions.len());
            prop_assert_eq!(layout.compacted().extent(), positions.len());
        }
    }
}
