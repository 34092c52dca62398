//! Training from arrays, and on several ranks, for which threads stand in.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Barrier, Mutex};

use nd4rs::dl4j::build::{Builder, Loss, layer, updater};
use nd4rs::dl4j::config::Activation;
use nd4rs::dl4j::{Draft, GradientSharing, Trainer};
use nd4rs::model::Progress;
use nd4rs::prelude::*;
use nd4rs::{Buffer, HostArray, Result};

/// Real digits as rows, with the number of each.
fn digits(rows: std::ops::Range<usize>) -> Result<DataSet> {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/handwritten/digits.npz");
    let all = DataSet::load(file)?.range(rows)?;
    let features = all.features.reshape([INFER, 64])?.cast(DType::F64)? / 16.0;
    Ok(DataSet::new(features, all.labels))
}

fn network(updater: nd4rs::dl4j::build::Object, has_norm: bool) -> Result<AnyModel> {
    let start = Builder::sequential([64]).seed(3).dtype(DType::F64).updater(updater);
    let hidden = start.layer(layer::dense(48).activation(Activation::Relu));
    let hidden = if has_norm { hidden.layer(layer::batch_norm()) } else { hidden };
    Ok(hidden.layer(layer::output(10, Loss::CrossEntropy)).build()?.model()?.into())
}

fn coefficients(draft: &Draft) -> NdArray {
    draft.to_saved().unwrap().coefficients().clone()
}

/// What `work` gives on each of two ranks.
fn on_two_ranks<T: Send>(work: impl Fn(usize, GradientSharing) -> T + Sync) -> [T; 2] {
    let (messages, barrier) = (Mutex::new(vec![Vec::new(); 2]), Barrier::new(2));
    let run = |rank: usize| {
        let all_gather = |bytes: &[u8]| {
            messages.lock().unwrap()[rank] = bytes.to_vec();
            barrier.wait();
            let all = messages.lock().unwrap().clone();
            barrier.wait();
            Ok(all)
        };
        work(rank, GradientSharing::new(rank, all_gather))
    };
    std::thread::scope(|scope| {
        [0, 1].map(|it| scope.spawn(move || run(it))).map(|it| it.join().unwrap())
    })
}

fn fit(model: &AnyModel, data: DataSet, size: usize, options: FitOptions) -> Result<Draft> {
    model.runner().input(DataSource::from_arrays(data)).batch_size(size).fit(options)?.model.draft()
}

#[test]
fn dense_descent_on_uneven_shares_equals_one_machine() -> Result<()> {
    let (model, options) =
        (network(updater::sgd(0.5), false)?, || FitOptions::epochs(3).standardize(true));
    let alone = fit(&model, digits(0..90)?, 90, options())?;
    for draft in on_two_ranks(|rank, sharing| {
        let data = digits([0..20, 20..90][rank].clone())?;
        fit(&model, data, 90, options().sharing(sharing.threshold(None)))
    }) {
        assert!(coefficients(&draft?).all_close(coefficients(&alone), 0.0, 1e-12)?);
    }
    Ok(())
}

#[test]
fn one_encoded_step_loses_nothing() -> Result<()> {
    let model = network(updater::sgd(0.5), false)?;
    let alone = fit(&model, digits(0..90)?, 90, FitOptions::epochs(1))?;
    for draft in on_two_ranks(|rank, sharing| {
        let data = digits([0..20, 20..90][rank].clone())?;
        fit(&model, data, 90, FitOptions::epochs(1).sharing(sharing))
    }) {
        assert!(coefficients(&draft?).all_close(coefficients(&alone), 0.0, 1e-7)?);
    }
    Ok(())
}

#[test]
fn encoded_replicas_learn_keep_the_same_bits_and_resume() -> Result<()> {
    let (model, folder) = (network(updater::adam(0.01), true)?, tempfile::tempdir()?);
    let train = |stop_after, name: &str| {
        on_two_ranks(|rank, sharing| {
            let (mut last, stops) = (None::<Progress>, AtomicBool::new(false));
            let options = FitOptions::epochs(4).sharing(sharing).interrupted_by(&stops);
            let options = options.output(folder.path().join(name)).resume(true);
            let options = options.validation(DataSource::from_arrays(digits(400..500).unwrap()));
            let options = options.on_epoch(|at| {
                stops.store(at.epoch == stop_after, Ordering::Relaxed);
                last = Some(at.clone());
            });
            let draft = fit(&model, digits([0..250, 250..400][rank].clone()).unwrap(), 25, options);
            (coefficients(&draft.unwrap()), last.unwrap())
        })
    };
    let [(first, progress), (second, _)] = train(4, "whole.zip");
    assert_eq!(first, second);
    assert_eq!((progress.examples, progress.iterations), (400, 40));
    // Guessing would get a tenth right.
    assert!(progress.validation_accuracy > Some(0.7), "{progress:?}");
    assert!((progress.sent_bytes as usize) < 40 * 8 * first.len() / 10, "{progress:?}");
    train(2, "broken.zip");
    assert_eq!(train(4, "broken.zip").map(|it| it.0), [first, second]);
    Ok(())
}

#[test]
fn what_is_wrong_on_one_rank_is_an_error_on_both() -> Result<()> {
    let [usual, other] = [false, true].map(|it| network(updater::sgd(0.1), it).unwrap());
    let mut spoilt = digits(0..8)?;
    spoilt.features *= f64::NAN;
    let cases = [
        (&usual, spoilt, 1, "NaN"),
        (&usual, digits(0..8)?, 2, "the options differ"),
        (&other, digits(0..8)?, 1, "the models differ"),
    ];
    for (model, data, epochs, cause) in cases {
        for error in on_two_ranks(|rank, sharing| match rank {
            0 => fit(&usual, digits(0..8)?, 4, FitOptions::epochs(1).sharing(sharing)),
            _ => fit(model, data.clone(), 4, FitOptions::epochs(epochs).sharing(sharing)),
        }) {
            let error = error.unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
    Ok(())
}

#[test]
fn a_state_takes_a_trainer_where_another_is() -> Result<()> {
    let start = Draft::from_saved(network(updater::adam(0.01), true)?.as_dl4j().unwrap().saved())?;
    let mut batch = digits(0..10)?;
    batch.labels = Some(NdArray::eye(10, DType::F64)?);
    let [mut first, mut second] = [Trainer::new(start.clone())?, Trainer::new(start)?];
    first.step(batch.clone())?;
    first.end_epoch()?;
    second.set_state(&first.state()?, 1, 1)?;
    assert_eq!(first.step(batch.clone())?, second.step(batch)?);
    assert_eq!(coefficients(first.draft()), coefficients(second.draft()));
    assert!(second.set_state(&array![1.0], 0, 0).is_err());
    Ok(())
}

#[test]
fn arrays_may_name_their_classes() -> Result<()> {
    let names = HostArray::from(Buffer::from_strings(["dog", "cat", "dog"]));
    let data = DataSet::new(NdArray::eye(3, DType::F32)?, NdArray::from(names));
    let mut batches = DataSource::from_arrays(data).batches()?;
    assert_eq!(batches.class_names(), ["cat", "dog"]);
    assert_eq!(
        batches.next().unwrap()?.data.labels,
        [array![[0.0f32, 1.0], [1.0, 0.0], [0.0, 1.0]]]
    );
    Ok(())
}

#[test]
fn summaries_of_partitions_fit_the_normalizer_of_the_whole() -> Result<()> {
    let partition =
        |rows: NdArray| Normalizer::standardize().summarize([Ok(DataSet::new(rows, None))]);
    let none = Normalizer::standardize().summarize(Vec::<Result<DataSet>>::new())?;
    let parts = [
        partition(array![[2.0]])?,
        none,
        partition(array![[4.0], [4.0], [4.0], [5.0], [5.0], [7.0], [9.0]])?,
    ];
    // Their mean is 5, and their deviation is 2.
    let scaled =
        Normalizer::standardize().fit_summaries(parts)?.transform_features(&array![[9.0]])?;
    assert!(scaled.all_close(2.0, 0.0, 1e-14)?);
    assert!(Normalizer::standardize().fit_summaries([b"nonsense"]).is_err());
    Ok(())
}
