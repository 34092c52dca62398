//! The steps of an LSTM. Each is one product and one kernel, forwards and backwards.

use nd_buffer::internal::Operand;
use nd_buffer::{HostArray, HostArrayMut};
use nd_core::internal::{LstmOp, Term};
use nd_core::{Order, Result, bail, s};

use super::Weights;
use crate::Gpu;
use crate::blas::Product;
use crate::launch::{Kernel, Launch, kernel};

/// An LSTM but for its input weights and its bias. Sequences are `[steps, batch, ..]` and not empty.
/// Those that are written are row-major, with the dtype of the weights, which is `f32` or `f64`.
#[derive(Clone, Copy)]
pub struct LstmCell<'a> {
    /// The order of the gates, and the limit of the cell.
    pub op: LstmOp,
    /// `[units, 4 units]`.
    pub recurrent: &'a Weights,
    /// Those of the input, forget and output gates.
    pub peepholes: Option<[&'a HostArray; 3]>,
    /// `[steps, batch]`.
    pub mask: Option<&'a HostArray>,
}

/// What the steps of one call share.
struct Sequence {
    gpu: &'static Gpu,
    steps: usize,
    /// The batch size and the units.
    size: [usize; 2],
    /// It has the first fields, which the two kernels have in common.
    launch: Launch,
    mask: Option<HostArray>,
    _peepholes: Vec<HostArray>,
}

/// The address of step `t` of a row-major sequence, or null without one.
fn step<'a>(sequence: Option<impl Into<Operand<'a>>>, t: usize) -> usize {
    sequence.map(Into::into).map_or(0, |it| {
        it.address() + t * (it.layout().len() / it.layout().shape()[0]) * it.dtype().size()
    })
}

impl LstmCell<'_> {
    /// Takes the steps from a hidden state and a cell, and gives the last ones. `sums` comes with those
    /// of the inputs. If the `cells` before the mask are wanted, it leaves with the activated gates.
    ///
    /// The functions are those of the gates, the candidate and the cell. If it `skips`, a step that is
    /// masked gives zeros and keeps the state. Otherwise the mask multiplies the state.
    pub fn forward(
        self,
        (functions, skips): ([&[Term]; 3], bool),
        start: [&HostArray; 2],
        mut sums: HostArrayMut<'_>,
        (mut outputs, mut cells): (HostArrayMut<'_>, Option<HostArrayMut<'_>>),
    ) -> Result<[HostArray; 2]> {
        let (all, dtype) = (self.sequence(kernel!("lstm", "math", "ops"), &sums)?, sums.dtype());
        let ([batch, units], gpu) = (all.size, all.gpu);
        let (outputs, cells) =
            (outputs.target().operand(), cells.as_mut().map(|it| it.target().operand()));
        for sequence in cells.into_iter().chain([outputs]) {
            self.check(sequence, &[all.steps, batch, units])?;
        }
        let start = [self.read(start[0], &all.size)?, self.read(start[1], &all.size)?];
        let state = [gpu.array(all.size, dtype)?, gpu.array(all.size, dtype)?];
        let mut launch = all.launch;
        for (name, terms) in ["Gate", "Offer", "Shown"].into_iter().zip(functions) {
            launch = launch.function(name, dtype, terms)?;
        }
        let launch =
            launch.floats([self.op.limit]).sizes([skips.into()]).array(&state[0]).array(&state[1]);
        let adding = Product { beta: 1.0, ..self.recurrent.product };
        for t in 0..all.steps {
            let ([hidden, cell], mut sums) =
                (if t == 0 { &start } else { &state }, sums.view_mut().into_slice(s![t])?);
            let sums = sums.target().operand();
            adding.run(gpu, hidden, &self.recurrent.matrix, sums)?;
            let own = [step(Some(outputs), t), step(cells, t), step(all.mask.as_ref(), t)];
            launch
                .clone()
                .array(hidden)
                .array(cell)
                .array(sums)
                .sizes(own)
                .run(gpu, batch * units)?;
        }
        Ok(state)
    }

    /// Turns the `gates` that [`forward`](Self::forward) left into the gradient of their sums, for
    /// sigmoid gates, tanh and no limit.
    pub fn backward(
        self,
        [start_cell, cells, d_outputs]: [&HostArray; 3],
        mut gates: HostArrayMut<'_>,
    ) -> Result<()> {
        let (all, dtype) =
            (self.sequence(kernel!("lstm_gradient", "math"), &gates)?, gates.dtype());
        let ([batch, units], gpu, mask) = (all.size, all.gpu, all.mask.as_ref());
        let (start, shape) = (self.read(start_cell, &all.size)?, [all.steps, batch, units]);
        let (cells, d_outputs) = (&self.read(cells, &shape)?, &self.read(d_outputs, &shape)?);
        let [d_hidden, d_cell] = [gpu.array(all.size, dtype)?, gpu.array(all.size, dtype)?];
        let (launch, back) = (all.launch.array(&d_cell), self.recurrent.matrix.transpose());
        for t in (0..all.steps).rev() {
            let gates = gates.view_mut().into_slice(s![t])?;
            let launch =
                launch.clone().optional((t + 1 < all.steps).then_some(&d_hidden)).array(&*gates);
            let launch = launch.sizes([Some(d_outputs), Some(cells), mask].map(|it| step(it, t)));
            let launch = match t {
                0 => launch.array(&start).sizes([0]),
                _ => launch.sizes([Some(cells), mask].map(|it| step(it, t - 1))),
            };
            launch.run(gpu, batch * units)?;
            if t > 0 {
                self.recurrent.product.run(gpu, &gates, &back, (&d_hidden).into())?;
            }
        }
        Ok(())
    }

    fn sequence(self, kernel: &'static Kernel, gates: &HostArray) -> Result<Sequence> {
        let (gpu, matrix) = (Gpu::of(gates.into(), [])?, &self.recurrent.matrix);
        let (&[steps, batch, _], &[units, width]) = (gates.shape(), matrix.shape()) else {
            bail!(Shape, "the shape {:?} is not [steps, batch, 4 units]", gates.shape());
        };
        if width != 4 * units || self.op.blocks.iter().any(|&block| block >= 4) {
            bail!(Shape, "weights of shape {:?} do not have four gates", matrix.shape());
        }
        self.check(gates.into(), &[steps, batch, width])?;
        let peepholes = self.peepholes.into_iter().flatten().map(|it| self.read(it, &[units]));
        let peepholes = peepholes.collect::<Result<Vec<_>>>()?;
        let launch = Launch::new(kernel)
            .with_type("T", gates.dtype())
            .sizes([batch * units, units])
            .sizes(self.op.blocks.map(|block| block * units))
            .sizes([0, 1, 2].map(|i| step(peepholes.get(i), 0)));
        let mask = self.mask.map(|it| self.read(it, &[steps, batch])).transpose()?;
        Ok(Sequence { gpu, steps, size: [batch, units], launch, mask, _peepholes: peepholes })
    }

    /// `x` as the kernels read it.
    fn read(self, x: &HostArray, shape: &[usize]) -> Result<HostArray> {
        let x = x.row_major_as(self.recurrent.matrix.dtype())?;
        self.check((&x).into(), shape).map(|()| x)
    }

    fn check(self, x: Operand<'_>, shape: &[usize]) -> Result<()> {
        let (matrix, layout) = (&self.recurrent.matrix, x.layout());
        if (layout.shape(), x.dtype()) != (shape, matrix.dtype()) || !layout.is_contiguous(Order::C)
        {
            bail!(
                Shape,
                "{} {:?} is not row-major {} {shape:?}",
                x.dtype(),
                layout.shape(),
                matrix.dtype()
            );
        }
        matrix.place().check_same(x.place())
    }
}
