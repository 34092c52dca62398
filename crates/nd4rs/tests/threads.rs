//! Many threads share arrays, a model and the pool, and call in from rayon pools of their own.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;

use nd4rs::dl4j::Model;
use nd4rs::prelude::*;
use nd4rs::{Result, pool};
use rayon::prelude::*;

const THREADS: usize = 16;
/// Large enough for ops to share their work, and to take memory from the pool.
const SIDE: usize = 384;

/// Each row is 0, 1, 2 and so on.
fn ramps() -> Result<NdArray> {
    NdArray::arange(0, SIDE, 1, DType::F64)?.broadcast_to([SIDE, SIDE])?.dup()
}

/// Ops of each kind of parallelism, whose results are exact and known.
fn work(shared: &NdArray, id: usize) -> Result<()> {
    let row_sum = SIDE * (SIDE - 1) / 2;
    let mut own = shared.clone();
    own += id;
    assert_eq!(own.sum(..)?.item::<usize>()?, SIDE * (row_sum + SIDE * id));
    assert_eq!(own.flip(1)?.sort(1)?, own);
    assert_eq!((own.lazy() - id).eval()?, *shared);
    let sums = shared.slice(s![..24])?.matmul(&NdArray::full([SIDE, 24], id, DType::F64)?)?;
    assert_eq!(sums, NdArray::full([24, 24], row_sum * id, DType::F64)?);
    let doubling = (NdArray::eye(8, DType::F64)? * 2).broadcast_to([64, 8, 8])?;
    assert_eq!(linalg::inverse(&doubling)? * 4, doubling);
    Ok(())
}

#[test]
fn threads_share_an_array_while_the_pool_is_resized() -> Result<()> {
    let (shared, is_over) = (&ramps()?, AtomicBool::new(false));
    thread::scope(|scope| {
        let workers = Vec::from_iter((0..THREADS).map(|id| scope.spawn(move || work(shared, id))));
        scope.spawn(|| {
            for limit in [0, 2 << 20, 512 << 20].into_iter().cycle() {
                pool::set_limit(limit);
                thread::yield_now();
                if is_over.load(Relaxed) {
                    break;
                }
            }
        });
        let outcomes = Vec::from_iter(workers.into_iter().map(|worker| worker.join()));
        is_over.store(true, Relaxed);
        outcomes.into_iter().try_for_each(Result::unwrap)
    })?;
    assert_eq!(*shared, ramps()?);
    Ok(())
}

#[test]
fn the_last_owner_writes_in_place_on_any_thread() -> Result<()> {
    // Inline, with the count, and from the pool.
    for len in [2, 100, 5000] {
        let (senders, receivers): (Vec<_>, Vec<_>) =
            (0..THREADS).map(|_| mpsc::channel::<NdArray>()).unzip();
        thread::scope(|scope| {
            for (id, receiver) in receivers.into_iter().enumerate() {
                scope.spawn(move || {
                    for (round, mut x) in receiver.into_iter().enumerate() {
                        x += id;
                        assert_eq!(x, NdArray::full(len, round + id, DType::I32).unwrap());
                    }
                });
            }
            let senders = senders;
            (0..100).try_for_each(|round| {
                let x = NdArray::full(len, round, DType::I32)?;
                senders.iter().for_each(|sender| sender.send(x.clone()).unwrap());
                Ok::<_, nd4rs::Error>(())
            })
        })?;
    }
    Ok(())
}

#[test]
fn threads_write_interleaved_parts_of_one_array() -> Result<()> {
    let mut x = NdArray::zeros([SIDE, THREADS], DType::U8)?;
    let columns = x.view_mut()?.into_sub_arrays(1)?;
    columns.into_par_iter().enumerate().try_for_each(|(id, mut column)| column.add_in_place(id))?;
    assert_eq!(x, NdArray::arange(0, THREADS, 1, DType::U8)?.broadcast_to([SIDE, THREADS])?);
    Ok(())
}

#[test]
fn ops_and_models_run_inside_a_callers_pool() -> Result<()> {
    let digits = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/models/digits");
    let (model, shared) = (Model::load(format!("{digits}/lenet.zip"))?, ramps()?);
    let images = NdArray::load(format!("{digits}/images.bin"))?;
    let images = model.normalizer()?.unwrap().transform_features(&images)?;
    let scores = NdArray::load(format!("{digits}/scores.bin"))?;
    for threads in [1, 2, 7] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            (0..4).into_par_iter().try_for_each(|id| {
                let (worked, output) = rayon::join(|| work(&shared, id), || model.output(&images));
                assert!(output?.all_close(&scores, 0.0, 1e-5)?);
                worked
            })
        })?;
    }
    Ok(())
}
