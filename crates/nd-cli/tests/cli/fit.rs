//! `nd4rs fit`.

use std::fs;

use nd4rs::dl4j::build::layer::{self, combine, dense, lstm, output};
use nd4rs::dl4j::build::{Builder, Loss, schedule, updater};
use nd4rs::dl4j::config::{Activation, Combine};
use nd4rs::dl4j::{Draft, Loader, SavedModel, Trainer};
use nd4rs::graph::tensorflow::events::Events;
use nd4rs::prelude::*;

use crate::support::{Folder, fixture};

const FLOWERS: &str = "--data flowers.csv --label species";

/// A network for the flowers, with all that a checkpoint must carry: moments, a schedule and dropout.
fn network() -> Builder {
    Builder::sequential([4])
        .seed(3)
        .updater(updater::adam(schedule::exponential(0.05, 0.95)))
        .layer(dense(8).activation(Activation::Tanh).name("hidden"))
        .layer(output(3, Loss::CrossEntropy).dropout(0.1))
}

/// The fixtures of the jobs, and that network as `new.zip` and as its configuration `new.json`.
fn folder() -> Folder {
    let (folder, draft) = (Folder::like("jobs"), network().build().unwrap());
    draft.save(folder.path("new.zip")).unwrap();
    folder.write("new.json", &draft.config().settings.to_string());
    folder
}

fn saved(folder: &Folder, name: &str) -> SavedModel {
    Loader::new().load_saved(folder.path(name)).unwrap()
}

fn accuracy(folder: &Folder, arguments: &str) -> f64 {
    let json = folder.ok(&format!("evaluate {arguments} --json"));
    serde_json::from_slice::<serde_json::Value>(&json).unwrap()["accuracy"].as_f64().unwrap()
}

#[test]
fn a_configuration_learns_a_table_that_is_sorted_by_class() {
    let folder = folder();
    let text = String::from_utf8(folder.bytes("flowers.csv")).unwrap();
    let mut lines = Vec::from_iter(text.lines());
    lines[1..].sort_by_key(|line| line.rsplit(',').next());
    folder.write("flowers.csv", &lines.join("\n"));
    folder
        .ok(&format!("fit new.json {FLOWERS} --standardize --batch-size 5 --epochs 10 -o out.zip"));
    assert!(accuracy(&folder, &format!("out.zip {FLOWERS} --normalize")) > 0.9);
    let out = saved(&folder, "out.zip");
    assert_eq!(out.class_names(3).unwrap(), ["aster", "daisy", "poppy"]);
    assert_eq!((out.config().epochs, out.config().iterations), (10, 90));
}

#[test]
fn resuming_gives_the_bits_of_an_unbroken_run() {
    let folder = folder();
    network().dtype(DType::F16).build().unwrap().save(folder.path("half.zip")).unwrap();
    let jobs = [
        ("new.zip", FLOWERS),
        ("half.zip", FLOWERS),
        ("digits.zip", "--data test --normalize"),
        ("waves.zip", "--data waves --labels-from wave-labels"),
    ];
    for (model, data) in jobs {
        let fit =
            |model, rest: &str| folder.ok(&format!("fit {model} {data} --batch-size 8 {rest}"));
        fit(model, "--epochs 3 -o whole.zip --overwrite");
        fit(model, "--epochs 1 -o parts.zip --overwrite");
        fit("parts.zip", "--epochs 2 -o rest.zip --overwrite");
        fit(model, "--epochs 3 -o parts.zip --resume");
        for name in ["rest.zip", "parts.zip"] {
            assert!(folder.bytes(name) == folder.bytes("whole.zip"), "{model}: {name}");
        }
        fit(model, "--epochs 3 -o parts.zip --overwrite --seed 9");
        assert!(folder.bytes("parts.zip") != folder.bytes("whole.zip"), "{model}");
    }
}

#[test]
fn each_saved_data_set_is_one_minibatch() -> nd4rs::Result<()> {
    let folder = folder();
    folder.ok("fit digits.zip -d batches/2.bin -d batches/0.bin --no-normalize -o out.zip");
    let (before, after) = (saved(&folder, "digits.zip"), saved(&folder, "out.zip"));
    let (mut trainer, mut count) = (Trainer::new(Draft::from_saved(&before)?)?, 0);
    for name in ["batches/2.bin", "batches/0.bin"] {
        let set = DataSet::load(folder.path(name))?;
        count += set.example_count()?;
        trainer.step(set)?;
    }
    assert_eq!(after.coefficients(), trainer.draft().to_saved()?.coefficients());
    assert_eq!(after.normalizer()?, before.normalizer()?);

    folder
        .ok("fit digits.zip batches/2.bin batches/0.bin --no-normalize --batch-size 1 -o ones.zip");
    assert_eq!(saved(&folder, "ones.zip").config().iterations, before.config().iterations + count);
    Ok(())
}

#[test]
fn labels_take_the_form_that_the_loss_needs() -> nd4rs::Result<()> {
    let folder = folder();
    let with_head = |head| Builder::sequential([1]).seed(1).updater(updater::adam(0.1)).layer(head);
    let x = NdArray::linspace(-1, 1, 40, DType::F32)?.expand_dims(1)?;
    folder.save("labels.npy", x.greater(0)?.cast(DType::I32)?.flatten()?);
    folder.save("x.npy", x.clone());
    let rows = x
        .to_vec::<f32>()?
        .into_iter()
        .map(|x| format!("{x},{}\n", ["no", "yes"][usize::from(x > 0.0)]));
    folder.write("x.csv", &String::from_iter(["x,y\n".into()].into_iter().chain(rows)));
    for (size, loss) in
        [(2, Loss::CrossEntropy), (2, Loss::SparseCrossEntropy), (1, Loss::BinaryCrossEntropy)]
    {
        with_head(output(size, loss)).build()?.save(folder.path("in.zip"))?;
        for data in ["--data x.csv --label y", "--data x.npy --labels-from labels.npy"] {
            folder
                .ok(&format!("fit in.zip {data} --batch-size 4 --epochs 5 -o out.zip --overwrite"));
            assert!(accuracy(&folder, &format!("out.zip {data}")) > 0.9, "{loss:?} {data}");
        }
    }
    Ok(())
}

#[test]
fn sequences_of_different_lengths_share_a_minibatch() -> nd4rs::Result<()> {
    let folder = folder();
    for (class, step) in [("down", "-1\n"), ("up", "1\n")] {
        fs::create_dir_all(folder.path(&format!("slopes/{class}")))?;
        (2..8)
            .for_each(|len| folder.write(&format!("slopes/{class}/{len}.csv"), &step.repeat(len)));
    }
    let start = Builder::sequential([1, 5]).seed(1).updater(updater::adam(0.1));
    let each_step = nd4rs::dl4j::build::layer::rnn_output(2, Loss::CrossEntropy);
    let last_step = start.clone().layer(lstm(3).last_step()).layer(output(2, Loss::CrossEntropy));
    for builder in [start.layer(lstm(3)).layer(each_step), last_step] {
        builder.build()?.save(folder.path("in.zip"))?;
        folder.ok("fit in.zip --data slopes --batch-size 6 --epochs 5 -o out.zip --overwrite");
        assert_eq!(saved(&folder, "out.zip").config().iterations, 10);
        assert_eq!(accuracy(&folder, "out.zip --data slopes"), 1.0);
    }
    Ok(())
}

#[test]
fn a_multi_data_set_serves_several_inputs_and_outputs() -> nd4rs::Result<()> {
    let (folder, mut rng) = (folder(), Rng::new(1));
    let graph = (Builder::graph().input("a", [2]).input("b", [3]).seed(1))
        .updater(updater::adam(0.1))
        .layer(output(2, Loss::MeanSquaredError).after(["a"]))
        .layer(output(3, Loss::MeanSquaredError).after(["b"]));
    graph.build()?.save(folder.path("in.zip"))?;
    let small = vec![
        rng.normal([16, 2], 0.0, 1.0, DType::F32)?,
        rng.normal([16, 3], 0.0, 1.0, DType::F32)?,
    ];
    let large = Vec::from_iter(small.iter().map(|it| it * 100 + 500));
    MultiDataSet::new(large, small).save(folder.path("set.bin"))?;
    let line = "fit in.zip -d set.bin --validation set.bin --standardize --epochs 80 -o out.zip";
    let printed = String::from_utf8(folder.ok(line)).unwrap();
    assert!(printed.contains("epoch 80/80  loss 0.00"), "{printed}");
    assert!(saved(&folder, "out.zip").normalizer()?.is_some());
    Ok(())
}

#[test]
fn frozen_layers_stay() {
    let folder = folder();
    folder.ok(&format!("fit new.zip {FLOWERS} --freeze-up-to hidden -o first.zip"));
    folder.ok(&format!(
        "fit new.zip {FLOWERS} --freeze 1 --updater nesterovs --learning-rate 0.01 -o last.zip"
    ));
    let stays = |name, parameter| {
        saved(&folder, name).parameter(parameter).unwrap()
            == saved(&folder, "new.zip").parameter(parameter).unwrap()
    };
    assert!(stays("first.zip", "0_W") && !stays("first.zip", "1_W"));
    assert!(!stays("last.zip", "0_W") && stays("last.zip", "1_W"));
}

#[test]
fn it_stops_early_with_the_best_model_and_logs_for_tensorboard() -> nd4rs::Result<()> {
    let folder = folder();
    let text = String::from_utf8(folder.bytes("flowers.csv")).unwrap();
    folder.write("wrong.csv", &text.replace("aster", "daisy"));
    let line = format!("fit new.zip {FLOWERS} --validation wrong.csv --patience 2");
    let printed =
        String::from_utf8(folder.ok(&format!("{line} --epochs 99 --events log -o out.zip")))
            .unwrap();
    assert!(
        printed.contains("  accuracy 0.") && printed.contains("stopped early; out.zip has"),
        "{printed}"
    );

    let log = fs::read_dir(folder.path("log"))?.next().unwrap()?.path();
    let series = std::collections::HashMap::<_, _>::from_iter(Events::open(log)?.arrays()?);
    let losses = series["epoch/validation_loss"].slice(s![.., 2])?;
    let (best, last) = (saved(&folder, "out.zip"), saved(&folder, "out.last.zip"));
    assert_eq!(best.config().epochs, losses.argmin(..)?.item::<usize>()? + 1);
    assert_eq!(
        (last.config().epochs, losses.len()),
        (best.config().epochs + 2, last.config().epochs)
    );
    assert_eq!(series["step/loss"].shape()[0], last.config().iterations);

    folder.ok(&format!("{line} --epochs {} -o parts.zip", best.config().epochs + 1));
    folder.ok(&format!("{line} --epochs 99 -o parts.zip --resume"));
    assert!(folder.bytes("parts.zip") == folder.bytes("out.zip"));
    assert!(folder.bytes("parts.last.zip") == folder.bytes("out.last.zip"));
    Ok(())
}

#[test]
fn a_loss_that_turns_nan_leaves_the_last_checkpoint() -> nd4rs::Result<()> {
    let folder = folder();
    let rate = schedule::listed(1e-3, [(2, 1e30)]);
    let builder = Builder::sequential([2]).seed(1).updater(updater::sgd(rate));
    builder.layer(output(1, Loss::MeanSquaredError)).build()?.save(folder.path("in.zip"))?;
    let outcome = folder.run(
        "fit in.zip -d houses.csv --label rooms --standardize --batch-size 1 --epochs 9 -o out.zip",
    );
    assert_eq!(outcome.code, 2);
    assert!(outcome.stderr.contains("at step 12"), "{outcome}");
    assert_eq!(saved(&folder, "out.zip").config().epochs, 2);
    Ok(())
}

#[cfg(unix)]
#[test]
fn ctrl_c_saves_where_it_is() {
    use std::io::{BufRead, BufReader};

    use rustix::process::{Pid, Signal, kill_process};

    let folder = folder();
    let text = String::from_utf8(folder.bytes("flowers.csv")).unwrap();
    let (header, rows) = text.split_once('\n').unwrap();
    folder.write("flowers.csv", &format!("{header}\n{}", rows.repeat(20)));
    let line = format!("fit new.zip {FLOWERS} --batch-size 2 --epochs 1000000 -o out.zip");
    let mut child = folder.command(&line).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().starts_with("epoch 1/1000000  loss "));
    std::thread::sleep(std::time::Duration::from_millis(30));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let last = lines.last().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));

    // The signal may also come between two epochs.
    let name = last.strip_prefix("interrupted; ").unwrap().split(' ').next().unwrap();
    let (whole, stopped) = (saved(&folder, "out.zip"), saved(&folder, name));
    assert_eq!(whole.config().iterations, 450 * whole.config().epochs);
    assert_eq!(stopped.config().epochs, whole.config().epochs);
    assert_eq!(
        stopped.config().iterations > whole.config().iterations,
        name == "out.interrupted.zip"
    );
}

#[test]
fn what_would_fail_or_lose_a_file_is_refused_first() {
    let folder = folder();
    let json = String::from_utf8(folder.bytes("new.json")).unwrap();
    folder.write("search.json", &json.replace("STOCHASTIC_GRADIENT_DESCENT", "LBFGS"));
    folder.write("huge.json", &json.replace("\"nout\":8", "\"nout\":2000000000"));
    let before = ["new.zip", "flowers.zip", "flowers.csv"].map(|name| folder.bytes(name));
    insta::assert_snapshot!(folder.session(&[
        "fit new.zip -d flowers.csv --label species -o new.zip",
        "fit new.zip -d flowers.csv --label species -o flowers.zip --resume",
        "fit new.zip -d flowers.csv --label species -o flowers.csv --overwrite",
        "fit new.zip -d flowers.csv --label species -o test --overwrite",
        "fit new.zip -d flowers.csv --label species -o -",
        "fit new.zip -d flowers.csv --label species -o out.zip --freeze top",
        "fit new.zip -d flowers.csv --label species -o out.zip --updater adamw",
        "fit new.zip -d flowers.csv --label species -o out.zip --validation houses.csv",
        "fit new.zip -d flowers.csv --columns 0,1,2,3 -o out.zip",
        "fit search.json -d flowers.csv --label species -o out.zip",
        "fit huge.json -d flowers.csv --label species -o out.zip",
        "fit flowers.csv -d flowers.csv --label species -o out.zip",
        "fit digits.zip -d batches -o out.zip",
    ]));
    assert_eq!(folder.run(&format!("fit new.zip {FLOWERS} -o nowhere/out.zip")).stdout, b"");
    assert_eq!(["new.zip", "flowers.zip", "flowers.csv"].map(|name| folder.bytes(name)), before);
    assert!(!folder.path("out.zip").exists());
}

#[test]
fn a_resumed_run_must_have_the_normalizer_and_the_classes_of_the_first() {
    let (folder, fit) = (folder(), format!("fit new.zip {FLOWERS} -o out.zip --resume --epochs"));
    folder.ok(&format!("{fit} 1 --standardize"));
    let first = folder.bytes("out.zip");
    assert!(folder.fails(&format!("{fit} 2")).contains("another normalizer"));
    let reordered = format!("{fit} 2 --standardize --class-names poppy,aster,daisy");
    assert!(folder.fails(&reordered).contains("another order"));
    assert!(folder.bytes("out.zip") == first);
    folder.ok(&format!("{fit} 2 --standardize"));
    assert_eq!(saved(&folder, "out.zip").config().epochs, 2);
}

#[test]
fn a_validation_set_is_read_as_the_training_set_is() -> nd4rs::Result<()> {
    let folder = folder();
    let text = String::from_utf8(folder.bytes("flowers.csv")).unwrap();
    let swap = |line: &str| {
        let mut cells = Vec::from_iter(line.split(','));
        cells.swap(0, 1);
        cells.join(",") + "\n"
    };
    folder.write("swapped.csv", &String::from_iter(text.lines().map(swap)));
    let error = folder.fails(&format!("fit new.zip {FLOWERS} --validation swapped.csv -o no.zip"));
    assert!(error.contains("swapped.csv"), "{error}");

    let (features, labels) =
        (NdArray::eye(4, DType::F32)?.slice(s![..3])?, NdArray::eye(3, DType::F32)?);
    let sets = [("abc.npz", [0, 1, 2]), ("cab.npz", [2, 0, 1])].map(|(name, order)| {
        let mut set = DataSet::new(features.clone(), labels.take(order, 1).unwrap());
        set.label_names = NdArray::from_strings(order.map(|it| ["a", "b", "c"][it]), 3).ok();
        set.save(folder.path(name)).map(|()| name)
    });
    let [same, other] = sets.map(|name| {
        let fit = format!("fit new.zip -d abc.npz --validation {} --epochs 9", name.unwrap());
        folder.ok(&format!("{fit} -o out.zip --overwrite"))
    });
    assert_eq!(String::from_utf8(same), String::from_utf8(other));
    Ok(())
}

#[test]
fn a_bad_validation_set_loses_no_epoch_and_an_old_file_is_not_resumed() {
    let (folder, fit) = (folder(), format!("fit new.zip {FLOWERS} -o out.zip --validation"));
    let text = String::from_utf8(folder.bytes("flowers.csv")).unwrap();
    folder.write("nan.csv", &format!("{text}1,NaN,1,1,aster\n"));
    assert!(folder.fails(&format!("{fit} nan.csv")).contains("validation loss is NaN"));
    assert_eq!(saved(&folder, "out.zip").config().epochs, 1);
    folder.ok(&format!("{fit} flowers.csv --patience 9 --epochs 5 --overwrite"));
    folder.ok(&format!("{fit} flowers.csv --epochs 2 --overwrite"));
    assert_eq!(saved(&folder, "out.last.zip").config().epochs, 2);
}

#[test]
fn the_saved_normalizer_suits_what_was_learned() -> nd4rs::Result<()> {
    let folder = folder();
    folder.ok("fit digits.zip -d test --no-normalize -o raw.zip");
    assert_eq!(saved(&folder, "raw.zip").normalizer()?, None);
    let prices = crate::support::fixture("models/prices/prices.zip");
    fs::copy(prices, folder.path("prices.zip"))?;
    let error = folder.fails("fit prices.zip -d houses.csv --label -1 --standardize -o no.zip");
    assert!(error.contains("scales the labels too"), "{error}");
    let turned =
        Builder::sequential([5, 4]).layer(lstm(2).with("rnnDataFormat", "NWC").last_step());
    turned.layer(output(2, Loss::CrossEntropy)).build()?.save(folder.path("turned.zip"))?;
    let (x, y) = (NdArray::ones([2, 5, 4], DType::F32)?, NdArray::eye(2, DType::F32)?);
    DataSet::new(x, y).save(folder.path("steps.bin"))?;
    let error = folder.fails("fit turned.zip -d steps.bin --standardize -o no.zip");
    assert!(error.contains("has them last"), "{error}");
    Ok(())
}

#[test]
fn frozen_layers_learn_again_once_they_are_unfrozen() -> nd4rs::Result<()> {
    let folder = folder();
    for (layer, parameter) in [("hidden", "0_W"), ("1", "1_W")] {
        let weights = |name| saved(&folder, name).parameter(parameter).cloned();
        folder.ok(&format!("fit new.zip {FLOWERS} --freeze {layer} -o part.zip --overwrite"));
        assert_eq!(weights("part.zip")?, weights("new.zip")?);
        folder.ok(&format!("fit part.zip {FLOWERS} --unfreeze -o all.zip --overwrite"));
        assert_ne!(weights("all.zip")?, weights("new.zip")?);
    }
    let error = folder.fails(&format!("fit new.zip {FLOWERS} --freeze-up-to 1 -o no.zip"));
    assert!(error.contains("no parameter would learn"), "{error}");
    Ok(())
}

#[test]
fn a_hinge_learns_from_the_names_of_classes() {
    let (folder, hinge) = (folder(), nd4rs::dl4j::build::Object::new("LossHinge"));
    let network = Builder::sequential([4]).seed(1).updater(updater::adam(0.1));
    let network = network.layer(output(3, Loss::MeanSquaredError).with("lossFn", hinge));
    network.build().unwrap().save(folder.path("hinge.zip")).unwrap();
    folder.ok(&format!("fit hinge.zip {FLOWERS} --standardize --epochs 30 -o out.zip"));
    assert!(
        accuracy(&folder, &format!("out.zip {FLOWERS} --normalize --task classification")) > 0.9
    );
}

#[test]
fn the_three_jobs_give_what_the_library_does() -> nd4rs::Result<()> {
    let folder = folder();
    assert!(folder.ok("run digits.zip -i colours --top 1").starts_with(b"colours"));
    assert!(folder.fails("fit digits.zip --data colours -o p.zip").contains("add --new-head"));
    let fit = "fit digits.zip --data colours --new-head --learning-rate 0.05 -o p.zip";
    folder.ok(&format!("{fit} --epochs 2"));
    folder.ok(&format!("{fit} --epochs 5 --resume"));
    folder.ok("convert p.zip p.onnx --normalize");

    let digits = AnyModel::load(folder.path("digits.zip"))?;
    let options = FitOptions::epochs(5).new_head(true).learning_rate(0.05);
    let tuned = digits.runner().input(folder.path("colours")).fit(options)?.model;
    assert!(folder.bytes("p.onnx") == tuned.runner().normalize(true).to_onnx()?);
    let renamed = tuned.runner().normalize(true).class_names(["a", "b", "c", "d"]).to_onnx()?;
    assert!(folder.ok("convert p.zip - --to onnx --normalize --class-names a,b,c,d") == renamed);
    Ok(())
}

#[test]
fn stray_pictures_deep_pixels_and_a_misnamed_output_are_told() {
    let folder = folder();
    fs::copy(folder.path("seven.jpg"), folder.path("parity/loose.jpg")).unwrap();
    fs::copy(fixture("pictures/grey-16-bit.png"), folder.path("parity/even/deep.png")).unwrap();
    let outcome = folder.run("fit digits.zip -d parity --new-head -o out.zip");
    let is_told = ["loose.jpg", "16 bits"].map(|it| outcome.stderr.contains(it));
    assert_eq!((outcome.code, is_told), (0, [true; 2]), "{outcome}");
    assert!(folder.fails("fit digits.zip -d test -o out.onnx").contains("convert"));
}

#[test]
fn a_model_is_fed_pictures_as_it_was_in_training() {
    let folder = folder();
    let run = |arguments: &str| folder.ok(&format!("run {arguments} -i colours -o - --to npy"));
    for flags in ["--colors rgb --normalizer 0..1", "--normalizer vgg16"] {
        folder.ok(&format!("fit colours.zip --data colours {flags} --overwrite -o out.zip"));
        assert_eq!(run("out.zip"), run(&format!("out.zip {flags}")), "{flags}");
        assert_ne!(run("out.zip"), run("out.zip --colors bgr --normalizer 0..1"), "{flags}");
    }
    folder.ok("fit digits.zip --data test --size 29x30 -o sized.zip");
    assert_eq!(run("sized.zip"), run("sized.zip --size 29x30"));
    assert_ne!(run("sized.zip"), run("sized.zip --size 28x28"));
}

#[test]
fn a_new_head_freezes_only_weights_that_were_trained() {
    let folder = folder();
    let is_frozen = |name| saved(&folder, name).config().settings.to_string().contains("Frozen");
    folder.ok(&format!("fit new.json {FLOWERS} --new-head -o first.zip"));
    assert!(!is_frozen("first.zip"));
    let second = folder.run(&format!("fit first.zip {FLOWERS} --new-head -o second.zip"));
    assert!(is_frozen("second.zip") && !second.stderr.contains("left out"), "{second}");
    // The weights in a file may be pretrained, though it has counted no step.
    let third = folder.run(&format!("fit new.zip {FLOWERS} --new-head -o third.zip"));
    assert!(is_frozen("third.zip") && third.stderr.contains("add --unfreeze"), "{third}");

    let text = String::from_utf8(folder.bytes("flowers.csv")).unwrap();
    folder.write("stray.csv", &format!("{text}1,1,1,1,astr\n"));
    let message = folder.fails("fit first.zip -d stray.csv --label species -o stray.zip");
    assert!(message.contains("astr") && !message.contains("--new-head"), "{message}");
}

#[test]
fn a_computation_graph_gets_a_new_head() -> nd4rs::Result<()> {
    let folder = folder();
    let branch = |name| dense(6).activation(Activation::Tanh).name(name).after(["x"]);
    let graph = Builder::graph().seed(1).updater(updater::adam(0.1)).input("x", [4]);
    let graph = graph.layer(branch("a")).layer(branch("b"));
    let graph = graph.layer(combine(Combine::Concat, ["a", "b"]));
    let old = graph.layer(output(5, Loss::CrossEntropy).name("kind")).build()?;
    old.save(folder.path("graph.zip"))?;
    let flags = "--standardize --batch-size 5 --epochs 10";
    folder.ok(&format!("fit graph.zip {FLOWERS} --new-head {flags} -o out.zip"));
    assert!(accuracy(&folder, &format!("out.zip {FLOWERS} --normalize")) > 0.9);
    let new = AnyModel::load(folder.path("out.zip"))?.draft()?;
    assert_eq!(new.parameter("kind_W")?.shape(), [12, 3]);
    for name in ["a_W", "b_W"] {
        assert_eq!(new.parameter(name)?, old.parameter(name)?);
    }
    Ok(())
}

#[test]
fn a_regression_gets_a_softmax_only_for_classes() -> nd4rs::Result<()> {
    let folder = folder();
    let network = Builder::sequential([1]).seed(1).updater(updater::adam(0.1));
    network.layer(output(1, Loss::MeanSquaredError)).build()?.save(folder.path("line.zip"))?;
    folder.write("x.csv", "x,sign,a,b\n-1.5,minus,2.5,3.5\n1.5,plus,4.5,5.5\n");
    let fit = "fit line.zip -d x.csv --columns x --new-head --epochs 5 --overwrite -o out.zip";
    let loss = || saved(&folder, "out.zip").config().nodes[0].layer.training.loss.clone();
    folder.ok(&format!("{fit} --label sign"));
    assert_eq!(loss().as_deref(), Some("MCXENT"));
    assert_eq!(accuracy(&folder, "out.zip -d x.csv --columns x --label sign"), 1.0);
    folder.ok(&format!("{fit} --label a,b --class-names a,b"));
    assert_eq!(loss().as_deref(), Some("MSE"));
    Ok(())
}

#[test]
fn a_head_below_a_loss_layer_loses_what_was_the_regressions() -> nd4rs::Result<()> {
    let folder = folder();
    let network = Builder::sequential([1]).seed(1).updater(updater::adam(0.1));
    let network = network.layer(dense(2).activation(Activation::Relu));
    let mut draft = network.layer(layer::loss(Loss::MeanSquaredError)).build()?;
    let examples = DataSet::new(array![[-1f32], [1.0]], array![[40f32, 50.0], [60.0, 70.0]]);
    draft.set_normalizer(Normalizer::standardize().with_labels().fit(&examples)?);
    draft.set_class_names(["price", "days"]);
    draft.save(folder.path("line.zip"))?;
    folder.write("x.csv", "x,sign\n-1.5,minus\n1.5,plus\n");
    let fit = "fit line.zip -d x.csv --label sign --new-head --normalize --epochs 5 -o out.zip";
    for flag in ["--freeze 0", "--freeze layer0", "--freeze-up-to 1"] {
        assert!(folder.fails(&format!("{fit} {flag}")).contains("is the new head"));
    }
    // Two classes that are equally likely have a loss of ln 2.
    let outcome = folder.run(fit);
    assert!(outcome.to_string().contains("epoch 1/5  loss 0.6931"), "{outcome}");
    let out = AnyModel::load(folder.path("out.zip"))?;
    assert!(!out.normalizer()?.unwrap().scales_labels());
    assert_eq!(saved(&folder, "out.zip").config().nodes[0].layer.activation, Activation::Identity);
    assert_eq!(accuracy(&folder, "out.zip -d x.csv --label sign --normalize"), 1.0);
    draft.resize("0", 2)?;
    assert_eq!(draft.to_saved()?.class_names(2), None);
    Ok(())
}

#[test]
fn an_export_takes_pictures_as_they_were_in_training() {
    let folder = folder();
    folder.ok("fit digits.zip --data test --size 29x30 -o sized.zip");
    let export = "convert sized.zip - --to onnx --normalize";
    assert!(folder.ok(export) == folder.ok(&format!("{export} --input-shape input=?,1,29,30")));
    folder.ok("fit colours.zip --data colours --colors rgb --normalizer 0..1 -o rgb.zip");
    // A key and its value, as protobuf writes them.
    let entry = b"\x0a\x06colors\x12\x03rgb";
    let onnx = folder.ok("convert rgb.zip - --to onnx --normalize");
    assert!(onnx.windows(entry.len()).any(|it| it == entry));
}

#[test]
fn chosen_colours_overrule_a_saved_grey() -> nd4rs::Result<()> {
    let folder = folder();
    let flat = Builder::sequential([192]).seed(1).layer(output(2, Loss::CrossEntropy));
    flat.build()?.save(folder.path("flat.zip"))?;
    folder.ok("fit flat.zip -d parity --colors grey --size 12x16 --normalizer 0..1 -o grey.zip");
    folder.ok("run grey.zip -i parity --colors rgb --size 8x8 --top 1");
    Ok(())
}

#[test]
fn arrays_with_their_features_last_take_one_label_for_each_sequence() -> nd4rs::Result<()> {
    let folder = folder();
    let head = nd4rs::dl4j::build::layer::rnn_output(2, Loss::CrossEntropy);
    let first = Builder::sequential([3, 5]).seed(1).layer(lstm(4)).layer(head).build()?;
    folder.write("last.json", &first.config().settings.to_string().replace("NCW", "NWC"));
    folder.save("x.npy", NdArray::ones([2, 5, 3], DType::F32)?);
    folder.write("y.csv", "up\ndown\n");
    folder.ok("fit last.json -d x.npy --labels-from y.csv -o out.zip");
    Ok(())
}
