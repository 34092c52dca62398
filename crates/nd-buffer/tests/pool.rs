//! What the pool keeps. It looks at the whole process, so it is one test in a program of its own.
#![cfg(not(nd4rs_sanitize))]

use nd_buffer::{Buffer, pool};
use nd_core::{DType, Result};

const MIB: usize = 1 << 20;

fn zeros(bytes: usize) -> Result<Buffer> {
    let mut buffer = Buffer::zeros(bytes, DType::U8)?;
    let values = buffer.as_slice_mut::<u8>()?;
    assert_eq!((values.len(), values[0], values[bytes - 1]), (bytes, 0, 0));
    (values[0], values[bytes - 1]) = (1, 1);
    Ok(buffer)
}

/// The misses of a loop once it has settled. The buffers of a step are in use together.
fn steady_misses(steps: &[&[usize]]) -> Result<u64> {
    let mut settled = 0;
    for round in 0..10 {
        if round == 5 {
            settled = pool::stats().misses;
        }
        for step in steps {
            drop(step.iter().map(|&bytes| zeros(bytes)).collect::<Result<Vec<_>>>()?);
            assert!(pool::stats().idle_bytes <= pool::stats().peak_bytes);
        }
    }
    Ok(pool::stats().misses - settled)
}

#[test]
fn it_keeps_no_more_than_was_in_use_and_loops_reuse_their_blocks() -> Result<()> {
    for bytes in (1..=8).map(|step| step * 2 * MIB) {
        drop(zeros(bytes)?);
        assert_eq!((pool::stats().idle_bytes, pool::stats().peak_bytes), (bytes, bytes));
    }
    assert_eq!(steady_misses(&[&[4 * MIB, 4 * MIB, 8192]])?, 0);
    assert_eq!(steady_misses(&[&[8192], &[16 * MIB], &[MIB], &[6 * MIB]])?, 0);
    assert_eq!(steady_misses(&[&[MIB, 16 * MIB], &[16 * MIB, 4 * MIB], &[4 * MIB, 2 * MIB]])?, 0);
    assert_eq!(pool::stats().peak_bytes, 20 * MIB);

    // A small array in a large block counts by its own size, and the rest of the block as idle.
    assert_eq!(steady_misses(&[&[20 * MIB], &[8192]])?, 0);
    let small = zeros(8192)?;
    assert_eq!(pool::stats().live_bytes, 8192);
    drop(zeros(20 * MIB)?);
    assert_eq!(pool::stats().idle_bytes, 0);
    drop(small);

    // Measuring a new peak does not make the pool forget the old one.
    pool::reset_peak();
    drop(zeros(8192)?);
    assert_eq!(pool::stats().idle_bytes, 20 * MIB);
    Ok(())
}
