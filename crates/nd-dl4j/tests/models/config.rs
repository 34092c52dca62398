//! The typed configuration says what the Java program asked for, in every dialect.

use nd_dl4j::config::{
    Activation, Backprop, Config, ConvolutionMode, Distribution, Kind, Optimizer, WeightInit,
};
use nd_ops::cnn::{Channels, Pool};

use crate::case::Case;

fn config(release: &str, name: &str) -> Config {
    Config::from_json(Case::of(release, name).json()).unwrap()
}

#[test]
fn training_settings() {
    for release in ["0.9.1", "M2.1"] {
        let config = config(release, "training");
        assert!(matches!(config.backprop, Backprop::Truncated { forward: 7, backward: 4, .. }));
        assert_eq!(config.seed, Some(42));

        let training = &config.nodes[1].layer.training;
        let updater = training.updater.as_ref().unwrap();
        assert_eq!(updater.optimizer, Optimizer::RmsProp);
        assert_eq!(
            (updater.learning_rate, updater.decay, updater.momentum),
            (Some(0.15), Some(0.96), None)
        );
        assert_eq!((training.regularization.l1, training.regularization.l2), (0.1, 0.2));
        assert_eq!((training.bias_regularization.l1, training.bias_regularization.l2), (0.0, 0.3));
        assert_eq!(
            training.weight_init,
            Some(WeightInit::Distribution(Distribution::Normal(0.1, 1.2)))
        );
        assert_eq!(training.dropout_keep, Some(0.6));
        assert_eq!(
            training.gradient_normalization,
            Some(("ClipElementWiseAbsoluteValue".into(), 1.5))
        );
        assert_eq!(training.loss.as_deref(), Some("MCXENT"));
    }
}

#[test]
fn schedules_and_newer_penalties() {
    let training = config("M2.1", "training-schedules").nodes.remove(0).layer.training;
    let (weights, biases) = (training.updater.unwrap(), training.bias_updater.unwrap());
    assert_eq!(
        (weights.optimizer, weights.learning_rate, weights.momentum),
        (Optimizer::Nesterovs, None, Some(0.8))
    );
    assert_eq!(
        (biases.optimizer, biases.learning_rate, biases.decay),
        (Optimizer::Adam, Some(0.25), Some(0.999))
    );
    assert_eq!((training.regularization.weight_decay, training.dropout_keep), (0.125, None));
    assert_eq!(
        training.weight_init,
        Some(WeightInit::Distribution(Distribution::Uniform(-1.0, 2.0)))
    );
}

#[test]
fn layers_and_windows() {
    for release in ["0.9.1", "beta3", "beta6", "M2.1"] {
        let lenet = config(release, "lenet");
        let layers: Vec<_> = lenet.nodes.iter().map(|node| &node.layer).collect();
        let summary = layers.iter().map(|layer| (&*layer.class, layer.parameter_count().unwrap()));
        let expected = [
            ("ConvolutionLayer", 30),
            ("SubsamplingLayer", 0),
            ("ConvolutionLayer", 52),
            ("DenseLayer", 125),
            ("OutputLayer", 18),
        ];
        assert_eq!(summary.collect::<Vec<_>>(), expected);
        assert_eq!(
            (layers[3].input_size, layers[3].output_size, &layers[3].activation),
            (24, 5, &Activation::Tanh)
        );
        assert_eq!(layers[0].training.weight_init, Some(WeightInit::Xavier));
        assert!(matches!(layers[1].kind, Kind::Pooling { pool: Pool::Max, .. }));
        assert_eq!((lenet.backprop, lenet.is_sequential), (Backprop::Standard, true));

        let Kind::Convolution { window, .. } =
            config(release, "conv-same").nodes.remove(0).layer.kind
        else {
            panic!("{release} has no convolution");
        };
        assert_eq!(
            (window.kernel, window.stride, window.mode),
            (vec![4, 3], vec![2, 1], ConvolutionMode::Same)
        );
    }
}

#[test]
fn graphs_and_wrappers() {
    let graph = config("M2.1", "two-heads");
    assert_eq!(
        (&graph.inputs, &graph.outputs),
        (&vec!["in".into()], &vec!["value".into(), "policy".into()])
    );
    assert_eq!(graph.node("policy").unwrap().inputs, ["trunk"]);

    let wrapper = config("M2.1", "nwc-bidirectional").nodes.remove(0).layer;
    assert_eq!((wrapper.channels, wrapper.inner().unwrap().output_size), (Channels::Last, 4));
    assert!(matches!(
        config("M2.1", "self-attention").nodes[0].layer.kind,
        Kind::SelfAttention { heads: 2, .. }
    ));
}

/// Up to 0.7 an activation is a name, and up to 0.5 a loss too.
#[test]
fn the_oldest_dialect() {
    let text = r#"{"confs": [{"leakyreluAlpha": 0.0, "layer": {"output": {
        "activationFunction": "leakyrelu", "nin": 3, "nout": 4, "dropOut": 0.0, "biasL2": 0.25,
        "customLossFunction": null, "lossFunction": "NEGATIVELOGLIKELIHOOD", "weightInit": "RELU",
        "updater": "NESTEROVS", "learningRate": 0.15, "momentum": 0.9, "rmsDecay": "NaN"}}}]}"#;
    let layer = Config::from_json(text).unwrap().nodes.remove(0).layer;
    assert_eq!(
        (layer.parameter_count(), layer.activation),
        (Some(16), Activation::LeakyRelu(0.01))
    );
    let (training, updater) = (&layer.training, layer.training.updater.as_ref().unwrap());
    assert_eq!(
        (training.loss.as_deref(), training.dropout_keep),
        (Some("NegativeLogLikelihood"), None)
    );
    assert_eq!(
        (&training.weight_init, training.bias_regularization.l2),
        (&Some(WeightInit::Relu), 0.25)
    );
    assert_eq!((&updater.optimizer, updater.momentum), (&Optimizer::Nesterovs, Some(0.9)));
}

#[test]
fn a_users_class_is_not_taken_for_the_built_in_one_of_its_name() {
    let json = Case::new("mlp")
        .edited("org.deeplearning4j.nn.conf.layers.DenseLayer", "com.example.DenseLayer")
        .json();
    let layer = Config::from_json(json).unwrap().nodes.remove(0).layer;
    assert_eq!(
        (&layer.kind, &*layer.class, layer.parameter_count()),
        (&Kind::Unknown, "com.example.DenseLayer", None)
    );
}
