//! Running many examples in batches, where that is sure to change no result.
//!
//! The program is followed by its shapes, once for all the examples and once for each size of batch.
//! A value holds examples if its first axis grows with their number and its other axes do not. Most
//! ways of mixing examples, such as a sum over them, show as a value of which that is not true.

use nd_core::{DType, Result, bail, s};
use nd_ops::NdArray;
use nd_ops::batching::{batch_size, in_batches};

use super::{Program, Step, Work};
use crate::network::arrange::axes;
use crate::network::check::Check;
use crate::network::known::{Known, follow};
use crate::network::layer_shape;
use crate::network::op::{Op, Reduction};

/// How a value depends on the examples of a run.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It does not.
    Fixed,
    /// It is a list of sizes, one of which follows their number.
    Sizes,
    /// It has so many rows for each, one example after another.
    Rows(usize),
    /// It has so many blocks of a row for each, as between the two halves of a dilated convolution.
    Blocks(usize),
    /// It tells whether something holds for all of them, which an assertion can ask of each batch.
    Verdict,
}

impl Role {
    fn has_examples(self) -> bool {
        matches!(self, Self::Rows(_) | Self::Blocks(_))
    }
}

/// A value's role, and what is known of it at each of the three counts of examples.
type Traced = (Role, [Known; 3]);

impl Program {
    /// As [`run`](Self::run), in little memory: it takes a few examples at a time, unless one could
    /// change the result of another. `size` is how many, if not a number that suits their size.
    ///
    /// The examples lie along the first axis of the inputs that leave it open. A graph that fixes
    /// that axis runs on any multiple of it, if `size` is that number.
    ///
    /// # Errors
    /// Also if `size` is given, and batches could change a result.
    pub fn run_in_batches(
        &self,
        inputs: impl IntoIterator<Item = impl AsRef<NdArray>>,
        size: Option<usize>,
    ) -> Result<Vec<NdArray>> {
        if size == Some(0) {
            bail!(Value, "a batch has at least one example");
        }
        let given: Vec<_> = inputs.into_iter().map(|input| input.as_ref().clone()).collect();
        let declared = |index: usize| *self.inputs.get(index)?.1.shape.as_ref()?.first()?;
        let rows = |index: usize| given[index].shape().first().copied();
        let open = (0..given.len()).filter(|&index| rows(index) != declared(index));
        let count = open.clone().filter_map(rows).max().unwrap_or(0);
        let split: Vec<_> = open.filter(|&index| rows(index) == Some(count)).collect();
        let elements = split.iter().map(|&index| given[index].len()).sum();
        let chosen = size.unwrap_or_else(|| batch_size(count, elements));
        if chosen >= count || given.len() != self.inputs.len() {
            return self.run(given);
        }
        if let Some(fixed) = split.iter().find_map(|&index| declared(index)) {
            if size != Some(fixed) {
                return self.run(given);
            }
        } else if let Err(mixer) =
            self.trace(&given, &split, [count, chosen, (count - 1) % chosen + 1])
        {
            if size.is_none() {
                return self.run(given);
            }
            bail!(
                Unsupported,
                "it cannot run in batches: {} may mix the examples",
                mixer.escape_debug()
            );
        }
        in_batches(count, chosen, |rows| {
            let part = |(index, input): (usize, &NdArray)| match split.contains(&index) {
                true => input.slice(s![rows.clone()]),
                false => Ok(input.clone()),
            };
            self.run(given.iter().enumerate().map(part).collect::<Result<Vec<_>>>()?)
        })
    }

    /// Fails with the name of the first node that is not sure to keep the examples apart.
    fn trace(&self, given: &[NdArray], split: &[usize], counts: [usize; 3]) -> Result<(), &str> {
        let mut values: Vec<Option<(Traced, &str)>> = vec![None; self.reads.len()];
        for (index, ((name, info, value), array)) in self.inputs.iter().zip(given).enumerate() {
            let traced = if array.dtype() == DType::Utf8 {
                None
            } else if split.contains(&index) {
                let shaped = |count| Known::shaped(&[&[count], &array.shape()[1..]].concat());
                all(counts.map(shaped)).map(|known| (Role::Rows(1), known))
            } else {
                let exact =
                    super::admit(array, info).ok().map(|array| Known { array, is_exact: true });
                exact.map(|known| (Role::Fixed, counts.map(|_| known.clone())))
            };
            values[*value] = Some((traced.ok_or(&**name)?, name));
        }
        for step in &self.steps {
            let inputs = step.inputs.iter().map(|&input| values[input].as_ref().map(|it| &it.0));
            let traced = inputs.collect::<Option<Vec<_>>>().and_then(|it| step.trace(&it, counts));
            values[step.result] = Some((traced.ok_or(&*step.name)?, &step.name));
        }
        let mut outputs = self.outputs.iter().filter_map(|&output| values[output].as_ref());
        outputs.find(|((role, _), _)| *role != Role::Rows(1)).map_or(Ok(()), |(_, name)| Err(name))
    }
}

impl Step {
    fn trace(&self, inputs: &[&Traced], counts: [usize; 3]) -> Option<Traced> {
        let known = all([0, 1, 2].map(|run| {
            let inputs: Vec<_> = inputs.iter().map(|(_, known)| &known[run]).collect();
            match &self.work {
                Work::Op(op) => follow(op, &inputs, 1),
                Work::Layer { op, weights, .. } => {
                    let arrays: Vec<_> = inputs.iter().map(|input| input.array.clone()).collect();
                    Known::shaped(&layer_shape(op, weights, &arrays)?)
                }
            }
        }))?;
        let roles: Vec<_> = inputs.iter().map(|(role, _)| *role).collect();
        let has_rows = roles.iter().any(|role| role.has_examples());
        let role = match (&self.work, &roles[..]) {
            // Results are joined as numbers.
            _ if known[0].array.dtype() == DType::Utf8 => return None,
            _ if roles.iter().all(|&role| role == Role::Fixed) => Role::Fixed,
            (Work::Op(Op::Reshape), [Role::Rows(_), Role::Fixed | Role::Sizes])
            | (Work::Op(Op::BroadcastTo | Op::Tile), [Role::Fixed, Role::Sizes])
                if let Some(rows) = rows_each(&known, counts) =>
            {
                Role::Rows(rows)
            }
            (Work::Op(Op::Reduce { how: Reduction::All, .. }), [Role::Rows(_), Role::Fixed])
            | (Work::Op(Op::Check(Check::True)), [Role::Verdict])
                if known[0].array.rank() == 0 =>
            {
                Role::Verdict
            }
            (Work::Op(Op::SpaceToBatch), [Role::Rows(1), Role::Fixed, Role::Fixed]) => {
                Role::Blocks(rows_each(&known, counts)?)
            }
            (Work::Op(Op::BatchToSpace), [Role::Blocks(_), Role::Fixed, Role::Fixed])
                if rows_each(&known, counts)? == 1 =>
            {
                Role::Rows(1)
            }
            (Work::Op(op), _) if matches!(op, Op::Shape) || !has_rows => {
                known.iter().all(Known::is_list).then_some(())?;
                let varies = known.iter().any(|other| other.array != known[0].array);
                if varies { Role::Sizes } else { Role::Fixed }
            }
            (work, _) => {
                let in_blocks = roles.iter().any(|role| matches!(role, Role::Blocks(_)));
                let rows =
                    if in_blocks { Role::Blocks } else { Role::Rows }(rows_each(&known, counts)?);
                let keeps_apart = match work {
                    Work::Op(op) => keeps_rows_apart(op, inputs, rows)?,
                    // The second input is a residual.
                    Work::Layer { .. } => roles.iter().all(|&it| it == rows || it == Role::Fixed),
                };
                keeps_apart.then_some(rows)?
            }
        };
        Some((role, known))
    }
}

/// Whether each row of the result, which has the role `rows`, comes from the same row of the inputs.
fn keeps_rows_apart(op: &Op, inputs: &[&Traced], rows: Role) -> Option<bool> {
    let role = |index: usize| inputs.get(index).map(|(role, _)| *role);
    let array = |index: usize| inputs.get(index).map(|(_, known)| &known[0].array);
    let list = |index| axes(array(index)?).ok();
    let rank = array(0)?.rank() as isize;
    let is_first = |axis: isize| axis == 0 || axis == -rank;
    let are_fixed_from =
        |first| (first..inputs.len()).all(|index| role(index) == Some(Role::Fixed));
    let are_rows_until = |end| (0..end).all(|index| role(index) == Some(rows));
    let is_plain = are_rows_until(1) && are_fixed_from(1);
    let broadcasts = inputs.iter().all(|(role, _)| *role == rows || *role == Role::Fixed);
    Some(match op {
        Op::Binary(_) | Op::Select { .. } => broadcasts,
        Op::MatMul { .. } => is_plain || (broadcasts && array(1)?.rank() > 2),
        Op::Concat => are_rows_until(inputs.len() - 1) && are_fixed_from(inputs.len() - 1),
        Op::Stack { .. } => are_rows_until(inputs.len()),
        Op::Gather => {
            is_plain || (role(0)? == Role::Fixed && role(1)? == rows && are_fixed_from(2))
        }
        Op::BroadcastTo => are_rows_until(1) && !role(1)?.has_examples(),
        Op::ConvTransposed(_) => {
            are_rows_until(1) && role(1)? == Role::Fixed && !role(2)?.has_examples()
        }
        Op::Softmax { axis, .. } | Op::BiasAdd { axis } | Op::BatchNorm { axis, .. } => {
            is_plain && !is_first(*axis)
        }
        Op::Reverse => is_plain && !list(1)?.into_iter().any(is_first),
        Op::StridedSlice(_) => {
            // With as many axes as items, the first item is on the first axis, even as an ellipsis.
            let steps = list(3)?;
            let judged = if steps.len() as isize <= rank { steps.get(..1)? } else { &steps };
            is_plain && judged.iter().all(|&step| step > 0)
        }
        Op::LocalResponseNorm { .. } | Op::MaxOfChannels(_) => is_plain && rank > 1,
        Op::Unary(_)
        | Op::Activation(_)
        | Op::Cast(_)
        | Op::Narrow(_)
        | Op::Truncate(_)
        | Op::Check(_)
        | Op::Reduce { .. }
        | Op::ArgReduce { .. }
        | Op::Conv { .. }
        | Op::Pool { .. }
        | Op::MaxPool { .. }
        | Op::Resize { .. }
        | Op::SpaceToDepth { .. }
        | Op::DepthToSpace { .. }
        | Op::ExpandDims
        | Op::Squeeze(_)
        | Op::Permute
        | Op::Slice
        | Op::Unstack { .. }
        | Op::Split { .. }
        | Op::Tile
        | Op::Pad(_) => is_plain,
        _ => false,
    })
}

/// The rows that a value has for each example, if all else about its shape is fixed.
fn rows_each(known: &[Known; 3], counts: [usize; 3]) -> Option<usize> {
    let (&rows, example) = known[0].array.shape().split_first()?;
    let each = rows / counts[0];
    let fits = |(known, count): (&Known, usize)| {
        known.array.shape().split_first() == Some((&(each * count), example))
    };
    (each > 0 && known.iter().zip(counts).all(fits)).then_some(each)
}

fn all<T>([a, b, c]: [Option<T>; 3]) -> Option<[T; 3]> {
    Some([a?, b?, c?])
}
