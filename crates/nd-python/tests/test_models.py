import copy
import io
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import (
    EXPECTED,
    FIXTURES,
    FLOWERS,
    JOBS,
    dl4j_case,
    entry,
    flowers,
    handwritten,
    mlp,
    same,
    scores,
    vector,
)

import nd4rs
from nd4rs import DataSet, DataSource, Model, MultiDataSet

close = np.testing.assert_allclose


def test_every_kind_of_input_gives_dl4js_scores():
    model, (x, _) = Model.load(JOBS / "flowers.zip"), flowers()
    table = DataSource(JOBS / "flowers.csv", label="species")
    for given in (x, x.tolist(), np.asfortranarray(x), {"input": x}, DataSet(x), table):
        close(model.run(given), scores("flowers", 3), atol=1e-5)
    close(model.run(x[0]), scores("flowers", 3)[:1], atol=1e-5)
    digits = Model.load(JOBS / "digits.zip")
    close(digits.run(JOBS / "seven.jpg")[0], EXPECTED["seven"], atol=1e-3)
    (ranking,) = digits.top(str(JOBS / "seven.jpg"), 2)
    assert ranking.file.name == "seven.jpg" and [it.number for it in ranking.guesses] == [7, 2]


def test_what_a_model_tells_of_itself():
    model = Model.load(JOBS / "waves.zip")
    assert model.inputs == {"input": (np.float32, (None, 2, None))}
    assert model.outputs["1"].shape == (None, 3, None)
    assert (model.format, model.class_names[0], model.normalizer) == ("dl4j", "calm", None)
    assert Model.load(JOBS / "digits.zip").normalizer == nd4rs.Normalizer.image()
    with pytest.raises(ValueError, match="read-only"):
        model.parameters["1_b"][...] = 0


def test_masks_and_parameters_are_dl4js():
    model, case = dl4j_case("models/M2.1.zip", "last-step-masked.zip")
    x, mask = case["input_0"], case["mask_0"]
    for results in (model.run_all(x, mask), model.run_all(DataSet(x, None, mask))):
        for index, result in enumerate(results.values()):
            close(result, case[f"output_{index}"], atol=1e-6)
    for name, values in model.parameters.items():
        same(values.ravel(), case[f"parameter/{name}"].ravel())


def test_several_inputs_go_by_name_or_in_a_multi_data_set():
    model, case = dl4j_case("models/M2.1.zip", "element-wise-subtract.zip")
    inputs = [case[f"input_{index}"] for index in range(len(model.inputs))]
    by_name = dict(reversed(list(zip(model.inputs, inputs, strict=True))))
    for given in (by_name, MultiDataSet(inputs)):
        close(model.run(given), case["output_0"], atol=1e-6)


def test_keras_and_tensorflow_run_and_pickle(tmp_path):
    folder = "1.2.2-tensorflow/images-tf"
    inputs, outputs = (
        [*np.load(io.BytesIO(entry("keras/cases.zip", f"{folder}/{it}.npz"))).values()]
        for it in ("inputs", "outputs")
    )
    keras = Model.load(content := entry("keras/cases.zip", f"{folder}/model.h5"))
    results = pickle.loads(pickle.dumps(keras)).run_all(MultiDataSet(inputs))
    close(next(iter(results.values())), outputs[0], atol=1e-5)
    keras.save(tmp_path / "copy.h5")
    assert (tmp_path / "copy.h5").read_bytes() == content
    with pytest.raises(ValueError, match=r"\.zip"):
        keras.save(tmp_path / "copy.zip")
    with pytest.raises(NotImplementedError, match="DL4J"):
        keras.fit(inputs[0], outputs[0])

    graph = pickle.loads(pickle.dumps(Model.load(entry("tensorflow/cases.zip", "Abs/graph.pb"))))
    x = np.load(io.BytesIO(entry("tensorflow/cases.zip", "Abs/x:0")))
    same(graph.run(x), np.abs(x))
    # A result that is the input itself must not let a write reach it.
    assert not np.shares_memory(graph.run(x, fetch="x"), x)
    assert Model.load(FIXTURES / "samediff/layers.fb").parameters


def test_a_model_of_two_files_outlives_them(tmp_path):
    shutil.copytree(FIXTURES / "keras", folder := tmp_path / "keras")
    pair = Model.load(folder / "flowers.json", weights=folder / "flowers.weights.h5")
    dl4j = Model.load(shutil.copy(JOBS / "flowers.zip", folder))
    shutil.rmtree(folder)
    x, species = flowers()
    whole = Model.load(FIXTURES / "keras/flowers.keras")
    same(pickle.loads(pickle.dumps(pair)).run(x), whole.run(x))
    assert sum(it.size for it in pair.parameters.values()) == vector(whole).size > 0
    assert dl4j.fit(x, species)[0].examples == 45


def test_evaluation_is_dl4js_whatever_the_form_of_the_labels():
    model, (x, species) = Model.load(JOBS / "flowers.zip"), flowers()
    numbers = np.array([FLOWERS.index(it) for it in species])
    turned = DataSet(x, np.eye(3)[numbers][:, ::-1], label_names=FLOWERS[::-1])
    table = DataSource(JOBS / "flowers.csv", label="species")
    for data in ((x, species), (x, numbers), (x, np.eye(3)[numbers]), (turned,), (table,)):
        evaluation = model.evaluate(*data)
        assert evaluation.confusion.ravel().tolist() == EXPECTED["flowers"]["confusion"]
        assert evaluation.f1 == pytest.approx(EXPECTED["flowers"]["f1"])
    digits = Model.load(JOBS / "digits.zip").evaluate(JOBS / "test")
    assert digits.top_n_accuracy(2) == EXPECTED["digits"]["top_2"]


def test_a_trainer_takes_dl4js_steps():
    model, case = dl4j_case("models/training/rules.zip", "updater-Adam.zip")
    trainer, losses = nd4rs.Trainer(model), []
    for _ in range(int(case["steps"].item())):
        losses.append(trainer.step(case["features_0"], case["labels_0"]))
        trainer = pickle.loads(pickle.dumps(trainer))
    close(losses, case["scores"].ravel(), rtol=1e-7)
    trainer.model().save(file := io.BytesIO())
    close(
        nd4rs.load(file.getvalue(), "coefficients.bin").ravel(),
        case["coefficients"].ravel(),
        atol=1e-8,
    )


def test_fit_learns_real_digits_and_keeps_what_it_needs(tmp_path):
    (x, y), model = handwritten(), mlp(64, 32, 10)
    names, before = np.array([*"abcdefghij"])[y], copy.copy(model)
    with pytest.warns(nd4rs.Notice, match="taken as the classes a, b"):
        history = model.fit(
            x[:1400] * 16,
            names[:1400],
            validation=(x[1400:] * 16, names[1400:]),
            epochs=3,
            learning_rate=0.01,
            standardize=True,
        )
    assert [it.epoch for it in history] == [1, 2, 3] and history[-1].validation_accuracy > 0.85
    assert before.evaluate(x, y).accuracy < 0.3
    model.save(tmp_path / "digits.zip")
    saved = Model.load(tmp_path / "digits.zip")
    assert saved.class_names == [*"abcdefghij"]
    evaluation = saved.evaluate(x[1400:] * 16, names[1400:], normalize=True)
    assert evaluation.accuracy == history[-1].validation_accuracy
    with pytest.raises(ValueError, match="normalize=True"):
        saved.run(x)


def test_an_exception_in_a_callback_keeps_the_progress_and_a_run_resumes(tmp_path):
    def fail(progress):
        if progress.epoch == unbroken_history[1].epoch:
            raise ZeroDivisionError

    unbroken, broken, resumed = (Model.load(JOBS / "flowers.zip") for _ in range(3))
    unbroken_history = unbroken.fit(*flowers(), epochs=4)
    with pytest.raises(ZeroDivisionError):
        broken.fit(*flowers(), epochs=4, output=tmp_path / "out.zip", on_epoch=fail)
    same(vector(broken), vector(Model.load(tmp_path / "out.zip")))
    with pytest.warns(nd4rs.Notice, match="going on"):
        assert len(resumed.fit(*flowers(), epochs=4, output=tmp_path / "out.zip", resume=True)) == 2
    same(vector(resumed), vector(unbroken))


@pytest.mark.filterwarnings("ignore::nd4rs.Notice")
def test_the_three_jobs_give_what_the_command_does(tmp_path):
    def command(*arguments):
        line = [sys.executable, "-m", "nd4rs", *arguments]
        return subprocess.check_output(line, cwd=tmp_path, text=True)

    digits, pictures = JOBS / "digits.zip", JOBS / "colours"
    model = Model.load(digits)
    printed = command("run", digits, "-i", pictures, "--top", "1").splitlines()
    found = [[str(it.file), it.guesses[0].name] for it in model.top(pictures)]
    assert found == [line.split("\t")[:2] for line in printed]

    with pytest.raises(ValueError, match="new_head=True"):
        model.fit(pictures)
    model.fit(pictures, new_head=True, epochs=3, learning_rate=0.05)
    assert model.class_names == ["10", "2", "Dog", "cat"]
    model.save_onnx(tmp_path / "python.onnx", normalize=True, class_names=pictures)
    options = ["--new-head", "--epochs=3", "--learning-rate=0.05"]
    command("fit", digits, "--data", pictures, *options, "-o", "tuned.zip")
    command("convert", "tuned.zip", "shell.onnx", "--normalize")
    assert (tmp_path / "python.onnx").read_bytes() == (tmp_path / "shell.onnx").read_bytes()


def test_new_weights_and_given_ones():
    model = Model.from_config(entry("jobs/flowers.zip", "configuration.json"))
    weights = np.eye(4, 3, dtype="f4")
    model = model.edited(
        parameters={"0_W": weights, "0_b": np.zeros(model.parameters["0_b"].shape)}
    )
    weights[...] = 9
    close(model.run([np.log(2), 0, 0, 5]), [[0.5, 0.25, 0.25]], rtol=1e-6)


def test_class_names_must_be_as_many_as_the_scores():
    # One score stands for two classes, and a sequence has any number of steps.
    for model, count in ((mlp(4, 1, classifies=False), 2), (Model.load(JOBS / "waves.zip"), 3)):
        names = list("abc"[:count])
        assert model.edited(class_names=names).class_names == names
        with pytest.raises(ValueError, match=f"{count + 1} classes"):
            model.edited(class_names=[*names, "z"])


@pytest.mark.parametrize(
    ("kind", "text", "call"),
    [
        (ValueError, "4", lambda model, x: model.run(x[:, :3])),
        (TypeError, "batchsize", lambda model, x: model.run(x, batchsize=2)),
        (TypeError, "None", lambda model, x: model.run(None)),
        (KeyError, "nope", lambda model, x: model.run(x, fetch="nope")),
        (ValueError, "2 classes", lambda model, x: model.edited(class_names=["a", "b"])),
        (ValueError, "labels", lambda model, x: model.fit(x)),
        (ValueError, "examples", lambda model, x: model.fit(x, [0, 1])),
        (ValueError, "examples", lambda model, x: model.evaluate(x[:0], [])),
        (ValueError, "classes", lambda model, x: model.fit(x[:1], [3])),
        (ValueError, "rose", lambda model, x: model.evaluate(x[:1], ["rose"])),
        (ValueError, "NaN", lambda model, x: model.fit(x[:1] * np.nan, [0])),
        (ValueError, "its format is dataset", lambda model, x: Model.load(JOBS / "batches/0.bin")),
    ],
)
def test_errors_name_their_cause_and_leave_the_model(kind, text, call):
    model = Model.load(JOBS / "flowers.zip")
    before = vector(model)
    with pytest.raises(kind, match=text):
        call(model, flowers()[0])
    same(vector(model), before)


def test_a_mask_holds_for_labels_that_are_names():
    (x, species), mask = flowers(), np.arange(45)[:, None] < 10
    assert Model.load(JOBS / "flowers.zip").evaluate(DataSet(x, species, None, mask)).count == 10


def test_callbacks_see_each_epochs_model_and_their_failure_loses_nothing():
    def log(progress):
        if progress.examples == 45:
            seen.append(vector(model))
        if len(seen) >= 3:
            raise OSError("the disk is full")

    (x, species), seen = flowers(), []
    model, once = (Model.load(JOBS / "flowers.zip") for _ in range(2))
    once.fit({"input": x}, {"0": species})
    with pytest.raises(OSError, match="full"):
        model.fit(x, species, epochs=5, on_step=log, on_epoch=log)
    same(seen[1], vector(once))
    assert (vector(model) != vector(once)).any()
