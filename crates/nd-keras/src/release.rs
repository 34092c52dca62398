//! The Keras that saved a model. The model gives what it gave there.

use nd_core::{Result, bail};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Release {
    /// Major and minor.
    pub version: (u32, u32),
    /// It is TensorFlow's own Keras from 1.13 on, or one that descends from that.
    pub is_tf_keras: bool,
    pub is_theano: bool,
}

impl Release {
    /// From a version such as `2.2.4-tf`.
    pub fn parse(text: &str) -> Result<Self> {
        let mut numbers = text.split(['.', '-']).map(|number| number.parse().ok());
        let version = match (numbers.next().flatten(), numbers.next().flatten()) {
            (Some(major @ 1..=3), Some(minor)) => (major, minor),
            _ => bail!(Unsupported, "it is of Keras {text:?}, and only 1, 2 and 3 are read"),
        };
        let is_tf_keras = version >= if text.ends_with("-tf") { (2, 2) } else { (2, 4) };
        Ok(Self { version, is_tf_keras, is_theano: false })
    }

    /// One release for each set of rules that Keras 3 has had.
    pub fn each_of_keras_3(self) -> [Self; 6] {
        [0, 4, 6, 8, 10, 16].map(|minor| Self { version: (3, minor), ..self })
    }

    pub fn major(self) -> u32 {
        self.version.0
    }

    pub fn is_since(self, major: u32, minor: u32) -> bool {
        self.version >= (major, minor)
    }

    /// Whether `predict` lets a layer that was called with `training=True` run so.
    pub fn heeds_training(self) -> bool {
        !((3, 0)..(3, 16)).contains(&self.version)
    }

    /// Whether a mask goes on after a recurrent layer or a `TimeDistributed`.
    pub fn loops_keep_masks(self) -> bool {
        self.version != (3, 16)
    }
}
