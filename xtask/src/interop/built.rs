//! Models that we build and edit, for DL4J to open, run and train.

use anyhow::Result;
use nd_core::DType;
use nd_dl4j::Draft;
use nd_dl4j::build::layer::*;
use nd_dl4j::build::{Builder, GradientNormalization, Loss, Object, schedule, updater};
use nd_dl4j::config::{Activation, Combine, WeightInit};

use super::drafts::Jobs;

pub fn add(jobs: &mut Jobs) -> Result<()> {
    let mut add = |name: &str, draft: &Draft| jobs.add_like(name, draft, &draft.model()?);
    let sequential = |example: &[usize], layers: Vec<LayerBuilder>| {
        let start = Builder::sequential(example).seed(1).activation(Activation::Tanh);
        let start =
            start.updater(updater::adam(schedule::step(0.01, 0.5, 2))).l2(1e-3).dropout(0.1);
        layers.into_iter().fold(start, Builder::layer)
    };
    let max_norm = Object::new("MaxNormConstraint").with("maxNorm", 2.0).with("dimensions", [0]);
    let images = vec![
        convolution(4, [3, 3]).same_padding().on_images([2, 8, 6]),
        batch_norm().name("norm"),
        activation(Activation::LeakyRelu(0.1)),
        max_pooling([2, 2]),
        of("DepthwiseConvolution2D")
            .with("kernelSize", [1, 1])
            .stride([1, 1])
            .padding([0, 0])
            .with("depthMultiplier", 2),
        convolution(3, [2, 2]).stride([2, 1]).padding([1, 0]).dilation([1, 2]).name("last"),
        dense(5).constraint(max_norm).weight_decay(0.1).name("hidden"),
        dropout(0.5),
        output(3, Loss::CrossEntropy).weight_init(WeightInit::XavierUniform).name("head"),
    ];
    let images = sequential(&[96], images).build()?;
    add("built images", &images)?;
    let steps = vec![
        convolution(4, [3]).same_padding(),
        mean_pooling([2]),
        batch_norm(),
        lstm(3).updater(updater::rms_prop(0.01)),
        dense(4).updater(updater::nesterovs(schedule::listed(0.1, [(2, 0.01)]), 0.8)),
        simple_rnn(3).bidirectional(Combine::Product).updater(updater::ada_grad(0.1)),
        rnn_output(2, Loss::BinaryCrossEntropy),
    ];
    add("built steps", &sequential(&[3, 12], steps).build()?)?;
    let words = vec![embedding(5, 4), lstm(3), global_max_pooling(), loss(Loss::CrossEntropy)];
    add("built words", &sequential(&[12], words).dtype(DType::F64).build()?)?;
    let word = vec![embedding(5, 4), output(2, Loss::MeanAbsoluteError)];
    add("built word", &sequential(&[1], word).build()?)?;
    let segments = vec![lstm(3), rnn_output(2, Loss::MeanSquaredError)];
    add("built segments", &sequential(&[3, 12], segments).truncated_bptt(5).build()?)?;
    let volumes =
        vec![convolution(2, [2, 2, 2]), max_pooling([1, 2, 2]), output(2, Loss::CrossEntropy)];
    add("built volumes", &sequential(&[1, 3, 5, 5], volumes).build()?)?;
    let graph = (Builder::graph().input("image", [2, 6, 6]).input("steps", [3, 7]).seed(2))
        .gradient_normalization(GradientNormalization::ClipL2PerLayer(1.0))
        .updater(Object::new("AdaDelta"))
        .layer(convolution(2, [3, 3]).same_padding().name("branch"))
        .layer(combine(Combine::Add, ["image", "branch"]))
        .layer(global_mean_pooling().name("pooled"))
        .layer(lstm(2).last_step().after(["steps"]).name("last"))
        .layer(combine(Combine::Concat, ["pooled", "last"]).name("joined"))
        .layer(output(3, Loss::CrossEntropy).name("class"))
        .layer(output(1, Loss::MeanSquaredError).after(["joined"]))
        .build()?;
    add("built graph", &graph)?;

    type Edit = fn(&mut Draft) -> nd_core::Result<()>;
    let edits: [(&str, &Draft, Edit); 7] = [
        ("frozen", &images, |it| it.freeze_up_to("last")),
        ("frozen-between", &images, |it| it.freeze(["last"])),
        ("resized", &images, |it| it.resize("last", 6)),
        ("head", &images, |it| it.replace_from("hidden", [output(7, Loss::CrossEntropy)])),
        ("updater", &images, |it| it.set_updater(Object::new("AMSGrad"))),
        ("graph-frozen", &graph, |it| it.freeze_up_to("joined")),
        ("graph-head", &graph, |it| it.replace_from("class", [dense(4), loss(Loss::CrossEntropy)])),
    ];
    for (name, original, edit) in edits {
        let mut draft = original.clone();
        edit(&mut draft)?;
        draft.set_class_names(["a", "b"]);
        add(&format!("edited {name}"), &draft)?;
    }
    Ok(())
}
