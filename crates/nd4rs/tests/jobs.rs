//! From files to an answer, against DL4J with DataVec's readers.

use std::fs;
use std::path::{Path, PathBuf};

use nd4rs::Result;
use nd4rs::graph::tensorflow::{Graph, Operation};
use nd4rs::io::Reader;
use nd4rs::io::zip::Archive;
use nd4rs::model::AnyRunner;
use nd4rs::prelude::*;
use serde_json::Value;

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/jobs").join(name)
}

fn expected(job: &str) -> Value {
    serde_json::from_slice::<Value>(&fs::read(path("expected.json")).unwrap()).unwrap()[job].take()
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

#[track_caller]
fn assert_near(ours: &[f64], theirs: &[f64], tolerance: f64) {
    let is_near = ours.len() == theirs.len()
        && ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near, "{ours:?}\n{theirs:?}");
}

/// Compares the score of each class of each example, and then the evaluation.
#[track_caller]
fn check<'a>(job: &str, runner: impl Fn() -> AnyRunner<'a>) -> Result<()> {
    let (expected, mut scores) = (expected(job), Vec::new());
    for mut ranking in runner().top(usize::MAX)? {
        assert!(ranking.guesses.is_sorted_by(|a, b| a.score >= b.score));
        ranking.guesses.sort_by_key(|guess| guess.number);
        scores.extend(ranking.guesses.iter().map(|guess| f64::from(guess.score)));
    }
    let mut theirs = numbers(&expected["scores"]);
    if job == "colours" {
        // Files come as people number them, and DL4J was given `10` before `2`.
        theirs[..16].rotate_left(8);
    }
    assert_near(&scores, &theirs, 1e-5);
    for ours in [runner().evaluate()?, runner().batch_size(2).evaluate()?] {
        let figures = ["accuracy", "top_2", "f1"].map(|key| expected[key].as_f64().unwrap());
        assert_near(&[ours.accuracy(), ours.top_n_accuracy(2), ours.f1()], &figures, 1e-12);
        assert_eq!(ours.confusion()?.to_vec::<f64>()?, numbers(&expected["confusion"]));
    }
    Ok(())
}

#[test]
fn pictures_get_the_models_size_and_normalizer() -> Result<()> {
    let model = AnyModel::load(path("digits.zip"))?;
    check("digits", || model.runner().input(path("test")))?;
    // JPEG decoders differ by a level or two.
    assert_near(&model.run([path("seven.jpg")])?.to_vec()?, &numbers(&expected("seven")), 1e-4);
    Ok(())
}

#[test]
fn colours_and_classes_are_in_dl4js_order() -> Result<()> {
    let (model, normalizer) =
        (AnyModel::load(path("colours.zip"))?, Normalizer::load(path("colours-normalizer.bin"))?);
    check("colours", || model.runner().input(path("colours")).normalizer(normalizer.clone()))
}

#[test]
fn saved_data_sets() -> Result<()> {
    let model = AnyModel::load(path("digits.zip"))?;
    check("batches", || model.runner().input(path("batches")).normalize(false))
}

#[test]
fn a_table_has_the_models_classes_by_word_or_number() -> Result<()> {
    let model = AnyModel::load(path("flowers.zip"))?;
    for (file, label) in
        [("flowers.csv", "species"), ("flowers.csv", "4"), ("flowers-numbered.csv", "4")]
    {
        let runner = || model.runner().input(DataSource::new(path(file)).label(label));
        check("flowers", runner)?;
        assert_eq!(
            Vec::from_iter(runner().evaluate()?.classes().into_iter().map(|it| it.name)),
            ["poppy", "aster", "daisy"]
        );
    }
    Ok(())
}

#[test]
fn sequences_are_scored_at_their_last_step() -> Result<()> {
    let model = AnyModel::load(path("waves.zip"))?;
    let source = DataSource::new(path("waves")).labels_from(path("wave-labels"));
    check("waves", || model.runner().input(source.clone()))?;
    assert_eq!(model.runner().input(source.clone()).evaluate()?.classes()[2].name, "rough 🌊");
    assert_eq!(model.run([source])?.shape(), [12, 3, 5]);
    Ok(())
}

#[test]
fn a_regression_is_scored_in_the_labels_units() -> Result<()> {
    let model = AnyModel::load(path("../models/prices/prices.zip"))?;
    let source = DataSource::new(path("houses.csv")).label("price");
    let ours = model.runner().input(source).normalize(true).evaluate()?;
    assert_near(&[ours.rmse(), ours.mae()], &numbers(&expected("prices")), 1.0);
    Ok(())
}

#[test]
fn an_example_needs_no_batch_axis() -> Result<()> {
    let model = AnyModel::load(path("digits.zip"))?;
    let [image, scores] = ["images", "scores"]
        .map(|name| NdArray::load(path(&format!("../models/digits/{name}.bin")))?.slice(s![4]));
    let (image, scores) = (image?, scores?.to_vec()?);
    for shape in [&[784][..], &[784, 1], &[28, 28], &[28, 28, 1], &[1, 28, 28], &[1, 1, 28, 28]] {
        let results = model.runner().input(image.reshape(shape)?).normalize(true).run_all()?;
        assert_near(&results[0].1.to_vec()?, &scores, 1e-5);
    }
    let twice = NdArray::concat([&image, &image], 0)?;
    assert!(model.runner().input(twice).normalize(true).run().is_err());
    Ok(())
}

#[test]
fn a_wrong_size_is_told_at_the_input() -> Result<()> {
    let error = AnyModel::load(path("colours.zip"))?
        .run([NdArray::zeros([1, 3, 12, 10], DType::F32)?])
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "input: expected the shape [batch, 3, 8 to 9, 10 to 11], but got [1, 3, 12, 10]"
    );
    Ok(())
}

#[test]
fn a_multi_data_set_serves_every_input_and_output() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for case in ["encoder-decoder", "two-heads"] {
        let zip = Archive::open(path("../models/M2.1.zip"))?.bytes(&format!("{case}.zip"))?;
        let array = |role: String| {
            Reader::new(&zip[..]).entry(&format!("test/{role}")).ok().map(NdArray::from)
        };
        let all =
            |role: &str| Vec::from_iter((0..).map_while(|index| array(format!("{role}_{index}"))));
        // DL4J's own outputs are the labels, so every error is 0.
        let mut data = MultiDataSet::new(all("input"), all("output"));
        data.features_masks[0] = array("mask_0".into());
        ["0.bin", "1.bin"].iter().try_for_each(|name| data.save(folder.path().join(name)))?;
        let model = AnyModel::from_bytes(&zip[..])?;
        let evaluations =
            model.runner().input(folder.path()).task(Task::Regression).evaluate_all()?;
        assert_eq!(evaluations.len(), data.labels.len());
        assert!(evaluations.iter().all(|(_, it)| it.count() > 0 && it.rmse() < 1e-5), "{case}");
    }
    Ok(())
}

#[test]
fn arrays_get_their_classes_as_tables_do() -> Result<()> {
    let (model, folder) = (AnyModel::load(path("flowers.zip"))?, tempfile::tempdir()?);
    let table = NdArray::load(path("flowers-numbered.csv"))?;
    let (features, labels) = (table.slice(s![.., ..4])?, table.slice(s![.., 4])?);
    let accuracy = expected("flowers")["accuracy"].as_f64().unwrap();

    DataSet::new(features.clone(), &labels + 1).save(folder.path().join("from-one.npz"))?;
    let runner = model.runner().input(folder.path().join("from-one.npz"));
    assert_near(&[runner.class_names(["1", "2", "3"]).evaluate()?.accuracy()], &[accuracy], 1e-12);

    for (row, class) in labels.to_vec::<usize>()?.into_iter().enumerate() {
        let own = folder.path().join("single").join(["poppy", "aster", "daisy"][class]);
        fs::create_dir_all(&own)?;
        features.slice(s![row])?.save(own.join(format!("{row}.npy")))?;
    }
    let evaluation = model.runner().input(folder.path().join("single")).evaluate()?;
    assert_near(&[evaluation.accuracy()], &[accuracy], 1e-12);
    Ok(())
}

#[test]
fn nothing_but_scores_is_ranked() -> Result<()> {
    let axis = Operation::constant("axis", &NdArray::scalar(1));
    let model =
        graph(&[None, Some(2)], [axis, Ok(Operation::new("class", "ArgMax", ["x", "axis"]))])?;
    let runner =
        || model.runner().input(DataSource::from_bytes("x.csv", &b"0.5,1.5,1\n"[..]).label(2));
    for error in [runner().top(1).unwrap_err(), runner().evaluate().unwrap_err()] {
        assert!(error.to_string().contains("not scores"), "{error}");
    }
    let gaps = array![[1.0, 2.0, f64::NAN, 4.0], [1.0, 2.0, 3.0, 4.0]];
    let rankings = AnyModel::load(path("flowers.zip"))?.runner().input(gaps).top(2)?;
    assert_eq!([rankings[0].guesses.len(), rankings[1].guesses.len()], [0, 2]);
    Ok(())
}

#[test]
fn a_graph_of_grey_images_needs_no_axis_for_their_channel() -> Result<()> {
    let model = graph(&[None, Some(28), Some(28)], [Ok(Operation::new("y", "Identity", ["x"]))])?;
    let red =
        NdArray::load(path("test/3/0.png"))?.slice(s![NewAxis, .., .., 0])?.cast(DType::F32)?;
    assert_eq!(model.run([path("test/3/0.png")])?, red);
    Ok(())
}

fn graph(
    shape: &[Option<usize>],
    rest: impl IntoIterator<Item = Result<Operation>>,
) -> Result<AnyModel> {
    let (mut graph, mut bytes) = (Graph::new(), Vec::new());
    graph.add(Operation::placeholder("x", DType::F32, Some(shape)))?;
    rest.into_iter().try_for_each(|operation| graph.add(operation?).map(drop))?;
    graph.write(&mut bytes)?;
    AnyModel::from_bytes(bytes)
}

#[test]
fn a_table_is_not_cut_if_that_would_change_a_result() -> Result<()> {
    let axis = Operation::constant("axis", &array![0]);
    let model = graph(
        &[None, Some(1)],
        [axis, Operation::new("sum", "Sum", ["x", "axis"]).with("keep_dims", true)],
    )?;
    let table = DataSource::from_bytes("ones.csv", "1\n".repeat(10_000).into_bytes());
    assert_eq!(model.run([table])?, array![[10_000.0f32]]);
    Ok(())
}

#[test]
fn a_tensorflow_graph_gets_red_first_one_picture_at_a_time() -> Result<()> {
    let file = path("colours/cat/a.png");
    let pixels = NdArray::load(&file)?;
    let shape = Vec::from_iter([1].iter().chain(pixels.shape()).copied().map(Some));
    let model = graph(&shape, [Ok(Operation::new("y", "Identity", ["x"]))])?;
    let runner = model.runner().input(DataSource::new(&file).and(&file));
    let results = runner.normalizer(Normalizer::image(0.0, 510.0, 8)).run_all()?;
    let doubled = NdArray::stack([&pixels, &pixels], 0)?.cast(DType::F32)? * 2.0;
    assert!(results[0].1.all_close(&doubled, 1e-6, 0.0)?);
    Ok(())
}

#[test]
fn a_model_classifies_pictures_learns_other_classes_and_is_exported() -> Result<()> {
    let (digits, folder) = (AnyModel::load(path("digits.zip"))?, tempfile::tempdir()?);
    let root = folder.path().join("parity");
    // The third picture of each digit is too faint for the model.
    for (digit, number) in (0..20).map(|it| (it % 10, it / 10)) {
        let class = root.join(["even", "odd"][digit % 2]);
        fs::create_dir_all(&class)?;
        let source = path(&format!("test/{digit}/{number}.png"));
        fs::copy(source, class.join(format!("{digit}-{number}.png")))?;
    }
    let pictures = || digits.runner().input(&root);
    let of_digits = pictures().top(1)?;
    assert_eq!(of_digits[0].guesses[0].name, "0");
    let error = pictures().fit(FitOptions::epochs(1)).unwrap_err().to_string();
    assert!(error.ends_with("for other classes, add .new_head(true)"), "{error}");

    let mut losses = Vec::new();
    let options = FitOptions::epochs(20).new_head(true).on_epoch(|at| losses.push(at.loss));
    let parity = pictures().fit(options)?.model;
    assert_near(&losses[..1], &[2f64.ln()], 1e-6);
    assert_eq!(parity.class_names().unwrap(), ["even", "odd"]);
    assert!(parity.runner().input(&root).evaluate()?.accuracy() > 0.8);
    assert_eq!(parity.parameters()?[..6], digits.parameters()?[..6]);

    let [zip, onnx] = ["parity.zip", "parity.onnx"].map(|name| folder.path().join(name));
    assert!(parity.save(&onnx).is_err());
    parity.save(&zip)?;
    parity.runner().normalize(true).save_onnx(&onnx)?;
    assert!(fs::read(onnx)? == AnyModel::load(zip)?.runner().normalize(true).to_onnx()?);
    Ok(())
}

#[test]
fn a_new_head_is_the_last_layer_with_weights_and_the_options_say_what_else_learns() -> Result<()> {
    use nd4rs::dl4j::build::{Builder, Loss, layer};

    let layers = [layer::dense(6), layer::dense(5), layer::dense(3), layer::batch_norm()];
    let network = layers.into_iter().fold(Builder::sequential([4]).seed(1), Builder::layer);
    let mut draft = network.layer(layer::loss(Loss::CrossEntropy)).build()?;
    draft.set_class_names(["x", "y", "z"]);
    // Only weights that come from a file count as trained.
    let mut zip = Vec::new();
    draft.write(&mut zip)?;
    let model = AnyModel::from_bytes(zip)?;
    let options = || FitOptions::epochs(1).new_head(true);
    for (options, expected) in [
        (options(), [false, false, true]),
        (options().freeze_up_to("0"), [false, true, true]),
        (options().freeze("1"), [true, false, true]),
        (options().unfreeze(true), [true; 3]),
    ] {
        let flowers = DataSource::new(path("flowers.csv")).label("species");
        let tuned = model.runner().input(flowers).fit(options)?.model;
        assert_eq!(tuned.class_names().unwrap(), ["aster", "daisy", "poppy"]);
        let tuned = tuned.draft()?;
        let has_learnt = |name| tuned.parameter(name).unwrap() != draft.parameter(name).unwrap();
        assert_eq!(["0_W", "1_W", "2_W"].map(has_learnt), expected);
    }

    for options in [options().freeze("2"), options().freeze_up_to("3")] {
        let flowers = DataSource::new(path("flowers.csv")).label("species");
        let error = model.runner().input(flowers).fit(options).unwrap_err().to_string();
        assert!(error.ends_with("is the new head, so it cannot be frozen"), "{error}");
    }

    let numbered = || model.runner().input(DataSource::new(path("flowers-numbered.csv")).label(4));
    let error = numbered().fit(options()).unwrap_err().to_string();
    assert!(error.ends_with("name numbered classes with .class_names()"), "{error}");
    let wider = numbered().class_names(["a", "b", "c", "d"]).fit(options())?.model;
    assert_eq!(wider.outputs()[0].1.shape, Some(vec![None, Some(4)]));
    Ok(())
}

#[test]
fn a_new_head_learns_whatever_lies_between_it_and_the_loss() -> Result<()> {
    use nd4rs::dl4j::build::{Builder, Loss, layer, updater};
    use nd4rs::dl4j::config::Activation;

    let dense = || layer::dense(2).activation(Activation::Identity);
    let filters = layer::convolution(2, [1, 1]).on_images([4, 1, 1]);
    let norm = layer::global_max_pooling().with("poolingType", "PNORM").with("pnorm", 2);
    // DL4J saves these sigmoids, and applies neither.
    for (head, between, loss) in [
        (dense(), layer::batch_norm().activation(Activation::Sigmoid), Loss::MeanSquaredError),
        (dense(), layer::dropout(0.05).activation(Activation::Sigmoid), Loss::MeanSquaredError),
        (filters.activation(Activation::Identity), norm, Loss::CrossEntropy),
    ] {
        let network = Builder::sequential([4]).seed(1).updater(updater::adam(0.05));
        let draft = network.layer(head).layer(between).layer(layer::loss(loss)).build()?;
        let flowers = || DataSource::new(path("flowers.csv")).label("species");
        let options = FitOptions::epochs(200).new_head(true);
        let tuned = AnyModel::from(draft.model()?).runner().input(flowers()).fit(options)?.model;
        let layers = &tuned.as_dl4j().unwrap().config().nodes;
        assert_eq!(layers[2].layer.activation, Activation::Softmax);
        // Guessing gets a third right.
        let accuracy = tuned.runner().input(flowers()).evaluate()?.accuracy();
        assert!(accuracy > 0.8, "{accuracy} with a {}", layers[1].layer.class);
    }
    Ok(())
}

#[test]
fn a_convolutional_head_starts_undecided_only_where_it_can_learn_from_there() -> Result<()> {
    use nd4rs::dl4j::build::{Builder, Loss, layer, updater};
    use nd4rs::dl4j::config::Activation;

    // Each class has a channel of its own, and the first pixel of every picture is blank.
    let labels = array![[1f32, 0., 0.], [0., 1., 0.], [0., 0., 1.]];
    let data = DataSet::new(labels.reshape([3, 3, 1, 1])? * array![0f32, 2., -1.], labels);
    for class in ["ConvolutionLayer", "Deconvolution2D", "SeparableConvolution2D"] {
        let head = layer::of(class).with("nout", 2).with("kernelSize", [1, 1]).stride([1, 1]);
        let head = head.padding([0, 0]).with("depthMultiplier", 1).activation(Activation::Identity);
        for (pooling, is_undecided) in
            [(layer::global_mean_pooling(), true), (layer::global_max_pooling(), false)]
        {
            let network = Builder::sequential([3, 1, 3]).seed(1).updater(updater::adam(0.1));
            let network = network.layer(head.clone()).layer(pooling);
            let model =
                AnyModel::from(network.layer(layer::loss(Loss::CrossEntropy)).build()?.model()?);
            let mut losses = Vec::new();
            let options = FitOptions::epochs(100).new_head(true).on_step(|at| losses.push(at.loss));
            let pictures = DataSource::from_arrays(data.clone()).class_names(["a", "b", "c"]);
            model.runner().input(pictures).fit(options)?;
            let (first, last) = (losses[0], losses[99]);
            assert_eq!((first - 3f64.ln()).abs() < 1e-6, is_undecided, "{first} with a {class}");
            assert!(last < 0.2, "{last} with a {class}");
        }
    }
    Ok(())
}
