//! Normalizes a saved `DataSet` whose labels are one-hot rows, and trains a classifier on it.
//!
//! `cargo run --example softmax_regression [DATA_SET WEIGHTS.npz NORMALIZER.bin]`
//!
//! Without arguments it learns three clouds of points, and saves nothing.

use anyhow::{Result, bail};
use nd4rs::prelude::*;

const EPOCHS: usize = 20;
const BATCH_SIZE: usize = 16;
const LEARNING_RATE: f64 = 0.5;

fn main() -> Result<()> {
    let (arguments, mut rng) = (Vec::from_iter(std::env::args_os().skip(1)), Rng::new(42));
    let data = match &arguments[..] {
        [] => clouds(&mut rng)?,
        [path, _, _] => DataSet::load(path)?,
        _ => bail!("usage: softmax_regression [DATA_SET WEIGHTS.npz NORMALIZER.bin]"),
    };
    let (train, test) = data.shuffled(&mut rng)?.split_share(0.8)?;
    let normalizer = Normalizer::standardize().fit(&train)?;
    let (train, test) = (normalizer.transform(&train)?, normalizer.transform(&test)?);

    let mut classifier = Classifier::blank(&train)?;
    for _ in 0..EPOCHS {
        for batch in train.shuffled(&mut rng)?.batches(BATCH_SIZE)? {
            classifier.learn(&batch, LEARNING_RATE)?;
        }
    }
    println!("training accuracy {:.3}", classifier.accuracy(&train)?);
    println!("test accuracy     {:.3}", classifier.accuracy(&test)?);

    if let [_, weights_path, normalizer_path] = &arguments[..] {
        let Classifier { weights, bias } = classifier;
        nd4rs::io::save_all(weights_path, [("weights", weights), ("bias", bias)])?;
        normalizer.save(normalizer_path)?;
    }
    Ok(())
}

struct Classifier {
    weights: NdArray,
    bias: NdArray,
}

impl Classifier {
    fn blank(data: &DataSet) -> Result<Self> {
        let (&[_, inputs], &[_, classes]) = (data.features.shape(), data.labels()?.shape()) else {
            bail!("the features and the labels must be matrices");
        };
        Ok(Self {
            weights: NdArray::zeros([inputs, classes], DType::F32)?,
            bias: NdArray::zeros(classes, DType::F32)?,
        })
    }

    fn logits(&self, features: &NdArray) -> Result<NdArray> {
        Ok(features.matmul(&self.weights)? + &self.bias)
    }

    /// One step down the gradient of the batch's mean cross-entropy.
    fn learn(&mut self, batch: &DataSet, rate: f64) -> Result<()> {
        let probabilities = nn::softmax(&self.logits(&batch.features)?, -1)?;
        let errors = (probabilities - batch.labels()?) / batch.example_count()?;
        self.weights -= rate * batch.features.transpose().matmul(&errors)?;
        self.bias -= rate * errors.sum(0)?;
        Ok(())
    }

    fn accuracy(&self, data: &DataSet) -> Result<f64> {
        let predicted = self.logits(&data.features)?.argmax(1)?;
        Ok(predicted.equal(data.labels()?.argmax(1)?)?.mean(..)?.item()?)
    }
}

fn clouds(rng: &mut Rng) -> Result<DataSet> {
    let classes = rng.integers(300, 0..3, DType::I64)?;
    let centres = array![[0.0f32, 0.0], [4.0, 0.0], [0.0, 4.0]].take(&classes, 0)?;
    let points = centres + rng.normal([300, 2], 0.0, 1.0, DType::F32)?;
    Ok(DataSet::new(points, nd4rs::base::one_hot(&classes, 3, DType::F32)?))
}

/// From zeros each class has probability 1/2, so the errors are ±1/2 over 2 examples.
#[test]
fn the_first_step_follows_the_gradient() -> Result<()> {
    let data = DataSet::new(array![[2.0f32], [-2.0]], NdArray::eye(2, DType::F32)?);
    let mut classifier = Classifier::blank(&data)?;
    classifier.learn(&data, 1.0)?;
    assert_eq!(classifier.weights, array![[1.0f32, -1.0]]);
    assert_eq!(classifier.bias, array![0.0f32, 0.0]);
    assert_eq!(classifier.accuracy(&data)?, 1.0);
    Ok(())
}
