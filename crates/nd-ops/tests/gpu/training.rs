//! The composed backward passes and updaters, against the processor's kernels.

use nd_core::{DType, Result};
use nd_ops::cnn::{self, Padding, Pool, Window};
use nd_ops::internal::Method::*;
use nd_ops::internal::{self, Decays, LstmCell, Update};
use nd_ops::random::Rng;
use nd_ops::rnn::Gate::*;
use nd_ops::{Device, NdArray};

use crate::gpu;

/// `op` gets a source of random arrays, which are the same on both devices.
fn assert_agree(
    op: impl Fn(&mut dyn FnMut(&[usize]) -> NdArray) -> Result<Vec<NdArray>>,
) -> Result<()> {
    let (gpu, _turn) = gpu();
    let on = |device| {
        let mut rng = Rng::new(1).to(device);
        op(&mut |shape| rng.uniform(shape, -1.0, 1.0, DType::F64).unwrap())
    };
    for (index, (got, want)) in on(gpu)?.into_iter().zip(on(Device::CPU)?).enumerate() {
        assert_eq!(got.device(), gpu);
        assert!(got.to(Device::CPU)?.all_close(&want, 1e-9, 1e-12)?, "result {index} differs");
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn the_gradients_of_windows_agree() -> Result<()> {
    assert_agree(|real| {
        let (window, mut results) =
            (Window::new().stride(&[2, 1]).padding(Padding::Same), Vec::new());
        let (x, dy) = (real(&[2, 4, 5, 4]), real(&[2, 4, 3, 4]));
        for weights in [4, 2, 1].map(|inputs| real(&[4, inputs, 3, 2])) {
            results.push(internal::conv_input_gradient(&dy, &weights, x.shape(), &window)?);
            results.push(internal::conv_weight_gradient(&x, &dy, weights.shape(), &window)?);
        }
        // Zeros make maxima equal.
        let x = x.maximum(0)?;
        for how in [Pool::Max, Pool::Mean, Pool::Sum, Pool::PNorm(2.0)] {
            let y = cnn::pool(&x, how, &[3, 2], &window)?;
            results.push(internal::pool_gradient(&x, &y, &dy, how, &[3, 2], &window)?);
        }
        Ok(results)
    })
}

#[test]
#[ignore = "needs a GPU"]
fn batch_normalization_and_the_lstm_agree() -> Result<()> {
    assert_agree(|real| {
        let (x, dy, vectors) = (real(&[3, 2, 4]), real(&[3, 2, 4]), [(); 3].map(|()| real(&[4])));
        let normed @ [_, mean, variance] =
            &internal::batch_norm_training(&x, &vectors[0], &vectors[1], 2, 0.1)?;
        let slopes = internal::batch_norm_gradient(&x, &dy, mean, variance, &vectors[0], 2, 0.1)?;
        let (recurrent, mask, start) =
            (&real(&[4, 16]), real(&[3, 2]), [real(&[2, 4]), real(&[2, 4])]);
        let (peepholes, order) = (Some(vectors.each_ref()), [Candidate, Forget, Output, Input]);
        let cell = LstmCell { recurrent, peepholes, mask: Some(&mask), order };
        let steps = internal::lstm_training(&cell, real(&[3, 2, 16]), start.each_ref())?;
        let d_sums = internal::lstm_gradient(&cell, &start[1], &steps[1], steps[2].clone(), &dy)?;
        let bare = LstmCell { peepholes: None, mask: None, ..cell };
        let [_, cells, gates] =
            internal::lstm_training(&bare, real(&[3, 2, 16]), start.each_ref())?;
        let d_bare = internal::lstm_gradient(&bare, &start[1], &cells, gates, &dy)?;
        let [gain, bias, _] = &vectors;
        let rectified =
            internal::batch_norm_relu_gradient(&x, &dy, [mean, variance, gain, bias], 2, 0.1)?;
        Ok([&normed[..], &slopes, &rectified, &steps, &[d_sums, d_bare]].concat())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn the_updaters_agree() -> Result<()> {
    assert_agree(|real| {
        let (decay, epsilon, mut results) = (0.9, 0.01, Vec::new());
        let decays = Decays { beta1: 0.8, beta2: decay, epsilon };
        let mut methods = vec![Sgd, NoOp, Nesterovs { momentum: decay }, AdaGrad { epsilon }];
        methods.extend([Adam, AmsGrad, Nadam, AdaMax, AdaBelief].map(|it| it(decays)));
        methods.extend([RmsProp { decay, epsilon }, AdaDelta { decay, epsilon }]);
        for method in methods {
            let step =
                Update { method, rate: 0.1, t: 3.0, scale: 0.5, l1: 0.1, l2: 0.2, decay: 0.01 };
            let mut arrays: Vec<_> = (0..=method.moments()).map(|_| real(&[5]) + 1.0).collect();
            let (values, moments) = arrays.split_at_mut(1);
            internal::update(&step, &mut values[0], moments, &real(&[5]))?;
            results.extend(arrays);
        }
        Ok(results)
    })
}
