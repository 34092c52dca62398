//! Threshold and bitmap coding. The gradient stays on the GPU, and only the words travel.

use nd_buffer::internal::Encoding;
use nd_buffer::{Buffer, HostArray, HostArrayMut};
use nd_core::internal::{BinaryOp, CompareOp, Indexing};
use nd_core::{DType, Order, Result, UnaryOp};

use crate::formula::Formula;
use crate::launch::{Launch, kernel};
use crate::{Gpu, scatter, true_positions};

/// Elements to a word of a bitmap.
const LANES: usize = 16;

fn launch(job: &str, len: usize, step: f32, values: &HostArray, words: &HostArray) -> Launch {
    Launch::new(kernel!("gradient"))
        .with_type("T", values.dtype())
        .line(format_args!("#define JOB {job}"))
        .sizes([len])
        .floats([step.into()])
        .array(values)
        .array(words)
}

pub(crate) fn encode(
    gpu: &Gpu,
    encoding: Encoding,
    step: f32,
    values: HostArrayMut<'_>,
) -> Result<Vec<i32>> {
    let Encoding::Threshold { cap } = encoding else {
        let words = gpu.array(values.len() / LANES + 1, DType::I32)?;
        launch("take_bitmap", values.len(), step, &values, &words)
            .sizes([0])
            .run(gpu, words.len())?;
        return words.to_vec();
    };
    let (mask, dtype) = (gpu.array(values.shape(), DType::Bool)?, values.dtype());
    let mut formula = Formula::writing((&mask).into());
    let value = formula.element(&*values);
    let pair = [
        formula.steps.call(UnaryOp::Abs, &[value], dtype),
        formula.steps.number(&HostArray::scalar(step, dtype)?, dtype)?,
    ];
    let is_sent = formula.steps.call(CompareOp::GreaterEqual, &pair, DType::Bool);
    formula.run(is_sent)?;

    let positions = true_positions(&mask)?;
    let words = gpu.array(positions.len().min(cap), DType::I32)?;
    launch("take_thresholds", words.len(), step, &values, &words)
        .array(&positions)
        .run(gpu, words.len())?;
    words.to_vec()
}

pub(crate) fn decode(
    gpu: &Gpu,
    encoding: Encoding,
    step: f32,
    body: &[i32],
    values: HostArrayMut<'_>,
) -> Result<()> {
    let (len, upload) = (values.len(), |buffer: Buffer| gpu.copy_of(&buffer.into()));
    if let Encoding::Bitmap = encoding {
        let words = upload(Buffer::from_slice(body)?)?;
        return launch("add_bitmap", len, step, &values, &words).sizes([0]).run(gpu, len);
    }
    // A position may come twice.
    let positions = body.iter().map(|entry| i64::from(entry.unsigned_abs()) - 1).collect();
    let steps = body.iter().map(|entry| step * entry.signum() as f32).collect();
    let (positions, steps) =
        (upload(Buffer::from_vec(positions))?, upload(Buffer::from_vec(steps))?);
    let mut values = values.into_reshaped_in(len, Order::C)?;
    scatter(
        Some(BinaryOp::Add),
        Indexing::Elements(0),
        &positions,
        &steps.cast(values.dtype())?,
        values.target(),
    )
}
