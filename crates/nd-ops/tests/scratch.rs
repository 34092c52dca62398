//! The scratch memory of the neural-network ops. The pool's peak belongs to the process, so this is a
//! test program of its own.

use nd_buffer::pool;
use nd_core::{DType, Result};
use nd_ops::cnn::{self, Channels, Conv, Padding, Pool, Window};
use nd_ops::rnn::{Gate, Lstm};
use nd_ops::{NdArray, nn};

const MIB: usize = 1 << 20;

/// The most bytes in use at once, less those of the inputs and the result.
fn scratch(op: impl FnOnce() -> Result<NdArray>) -> Result<usize> {
    pool::reset_peak();
    let _result = op()?;
    Ok(pool::stats().peak_bytes - pool::stats().live_bytes)
}

#[test]
fn scratch_memory_does_not_grow_with_the_batch_or_the_sequence() -> Result<()> {
    use Gate::*;
    let ones = |shape: &[usize]| NdArray::ones(shape, DType::F32);

    // The images take 16 MiB, and a matrix of their patches would take 9.
    let window = Window::new().padding(Padding::Same).stride(&[4]).channels(Channels::Last);
    let (images, conv) =
        (ones(&[64, 63, 63, 16])?, Conv::new(&ones(&[1, 16, 3, 3])?, None, &window)?);
    assert!(scratch(|| conv.apply(&images))? <= 4 * MIB);
    assert!(scratch(|| cnn::pool(&images, Pool::Max, &[3], &window))? <= MIB);
    assert!(scratch(|| nn::layer_norm(&images, None, None, 1e-5, [1, 2, 3]))? <= MIB);

    // All scores would take 16 MiB.
    let steps = ones(&[2048, 1])?;
    assert!(scratch(|| nn::attention(&steps, &steps, &steps, None, None))? <= 5 * MIB);

    // The gates of all steps would take 16 MiB.
    let lstm =
        Lstm::new(&ones(&[1, 16])?, &ones(&[4, 16])?, None, [Input, Forget, Candidate, Output])?;
    let sequence = ones(&[256, 1024, 1])?;
    assert!(scratch(|| Ok(lstm.apply(&sequence, None, None)?.0))? <= 9 * MIB);
    Ok(())
}
