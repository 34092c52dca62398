//! `Evaluation`, against DL4J's figures in `fixtures/evaluation` and against mathematics.

use nd_core::{DType, ErrorKind, Order, Result, s};
use nd_data::{Evaluation, Task};
use nd_ops::random::Rng;
use nd_ops::{NdArray, array};
use serde_json::{Value, json};

struct Case {
    name: String,
    task: Task,
    labels: NdArray,
    predictions: NdArray,
    mask: Option<NdArray>,
    figures: Value,
}

fn cases() -> Vec<Case> {
    let array = |value: &Value| {
        let shape: Vec<usize> = serde_json::from_value(value["shape"].clone()).ok()?;
        let values: Vec<f64> = serde_json::from_value(value["values"].clone()).unwrap();
        Some(NdArray::from_vec(values, &shape[..]).unwrap() / value["steps"].as_f64().unwrap())
    };
    let case = |line| {
        let case: Value = serde_json::from_str(line).unwrap();
        let task = match case["figures"]["task"].as_str().unwrap() {
            "classification" => Task::Classification,
            "multi-label" => Task::MultiLabel,
            _ => Task::Regression,
        };
        Case {
            name: case["name"].to_string(),
            task,
            labels: array(&case["labels"]).unwrap(),
            predictions: array(&case["predictions"]).unwrap(),
            mask: array(&case["mask"]),
            figures: case["figures"].clone(),
        }
    };
    include_str!("../../../../fixtures/evaluation/cases.jsonl").lines().map(case).collect()
}

impl Case {
    /// Evaluates the arrays as `change` gives them.
    fn evaluate(&self, change: impl Fn(&NdArray) -> Result<NdArray>) -> Result<Evaluation> {
        let mut evaluation = Evaluation::new(self.task);
        let (labels, predictions) = (change(&self.labels)?, change(&self.predictions)?);
        match &self.mask {
            Some(mask) => evaluation.add_masked(&labels, &predictions, &change(mask)?)?,
            None => evaluation.add(&labels, &predictions)?,
        }
        Ok(evaluation)
    }

    fn check(&self, evaluation: &Evaluation) {
        let mut found = evaluation.to_value();
        let top_n = (1..=self.predictions.shape()[1]).map(|n| evaluation.top_n_accuracy(n));
        found["top_n"] = top_n.collect();
        let mut expected = self.figures.clone();
        // Some of DL4J's means are NaN if one class's figure is. Ours are those of the others.
        for key in ["precision", "recall", "f1", "roc_auc"] {
            if self.figures.get(key).is_some_and(Value::is_null) {
                let classes = self.figures["classes"].as_array().unwrap();
                let defined: Vec<_> = classes.iter().filter_map(|it| it[key].as_f64()).collect();
                expected[key] = json!(defined.iter().sum::<f64>() / defined.len() as f64);
            }
        }
        assert_holds(&found, &expected, &self.name);
    }
}

/// Asserts that `found` has all that `expected` has.
fn assert_holds(found: &Value, expected: &Value, place: &str) {
    match (found, expected) {
        (_, Value::Object(fields)) => fields.iter().for_each(|(key, expected)| {
            assert_holds(found.get(key).unwrap(), expected, &format!("{place}.{key}"));
        }),
        (Value::Array(found), Value::Array(expected)) if found.len() == expected.len() => {
            for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
                assert_holds(found, expected, &format!("{place}[{index}]"));
            }
        }
        (Value::Number(found), Value::Number(expected)) => {
            let error = found.as_f64().unwrap() - expected.as_f64().unwrap();
            assert!(error.abs() < 1e-12, "{place}: {found}, not {expected}");
        }
        _ => assert_eq!(found, expected, "{place}"),
    }
}

fn evaluate(task: Task, labels: &NdArray, predictions: &NdArray) -> Result<Evaluation> {
    let mut evaluation = Evaluation::new(task);
    evaluation.add(labels, predictions)?;
    Ok(evaluation)
}

#[test]
fn the_figures_are_dl4js_in_any_layout_and_dtype() -> Result<()> {
    assert_eq!(cases().len(), 25);
    for case in cases() {
        case.check(&case.evaluate(NdArray::dup)?);
        case.check(&case.evaluate(|array| array.cast(DType::F32)?.to_contiguous(Order::F))?);
        case.check(&case.evaluate(|array| array.flip(0))?);
    }
    Ok(())
}

#[test]
fn parts_merge_to_the_whole_in_any_grouping() -> Result<()> {
    for case in cases() {
        let examples = 0..case.labels.shape()[0];
        let parts = examples.map(|at| case.evaluate(|array| array.slice(s![at..at + 1])));
        let mut groups = vec![Evaluation::new(case.task); 3];
        for (index, part) in parts.enumerate().rev() {
            groups[index % 2].merge(&part?)?;
        }
        let mut whole = groups[1].clone();
        whole.merge(&groups[2])?;
        whole.merge(&groups[0])?;
        case.check(&whole);
    }
    Ok(())
}

#[test]
fn labels_may_be_the_numbers_of_classes() -> Result<()> {
    for mut case in cases().into_iter().filter(|case| case.task == Task::Classification) {
        let numbers = match case.labels.shape()[1] {
            1 => case.labels.squeeze(1)?.cast(DType::Bool)?,
            _ => case.labels.argmax(1)?,
        };
        for labels in [numbers.expand_dims(1)?, numbers] {
            case.labels = labels;
            case.check(&case.evaluate(NdArray::dup)?);
        }
    }
    Ok(())
}

#[test]
fn masked_places_may_hold_anything() -> Result<()> {
    let labels = array![[[0.0, -1.0]], [[1.0, f64::NAN]]];
    let predictions = array![[[0.2, f64::NAN]], [[0.4, 9.0]]];
    for task in [Task::Classification, Task::MultiLabel, Task::Regression] {
        let expected = evaluate(task, &array![0, 1], &array![0.2, 0.4])?.to_json();
        for mask in [array![[1, 0], [1, 0]], array![[[true, false]]]] {
            let mut evaluation = Evaluation::new(task);
            evaluation.add_masked(&labels, &predictions, &array![0, 0])?;
            evaluation.add_masked(&labels, &predictions, &mask)?;
            assert_eq!(evaluation.to_json(), expected);
        }
    }
    Ok(())
}

#[test]
fn a_refused_batch_changes_nothing() -> Result<()> {
    use Task::{Classification, MultiLabel, Regression};
    let (good, nan) = (array![[1.0, 0.0], [0.0, 1.0]], array![[1.0, 0.0], [f64::NAN, 1.0]]);
    let (wide, infinite) = (array![[1, 0, 0]], array![[0.0, 0.0], [0.0, f64::INFINITY]]);
    let faults = [
        (Classification, &good, &nan, None, "example 1 of the batch: a prediction is NaN"),
        (Classification, &nan, &good, None, "a label is NaN"),
        (Classification, &array![[1, 0], [0, 0]], &good, None, "it needs a mask"),
        (Classification, &array![0, 2], &good, None, "label 2 is not one of the classes 0 to 1"),
        (Classification, &array![0, -1], &good, None, "label -1 is not"),
        (Classification, &array![0.0, 0.5], &good, None, "label 0.5 is not"),
        (Classification, &array![0], &good, None, "[1] do not fit predictions of shape [2, 2]"),
        (Classification, &wide, &wide, None, "have 3 columns, but earlier ones 2"),
        (Classification, &good, &good, Some(&good), "hides only some of the classes"),
        (Classification, &good, &good, Some(&wide), "a mask of shape [1, 3] does not fit"),
        (Classification, &good, &NdArray::zeros([2, 0], DType::F32)?, None, "have no columns"),
        (MultiLabel, &array![[1, 0], [0, 2]], &good, None, "column 1 is 2, not 0 or 1"),
        (MultiLabel, &array![0, 1], &good, None, "do not fit"),
        (MultiLabel, &good, &nan, None, "prediction in column 0 is NaN"),
        (Regression, &nan, &good, None, "label in column 0 is NaN"),
        (Regression, &good, &infinite, None, "prediction in column 1 is inf"),
        (Regression, &good, &good, Some(&nan), "the mask is NaN"),
    ];
    for (task, labels, predictions, mask, message) in faults {
        let mut evaluation = evaluate(task, &good, &good)?;
        let before = evaluation.to_json();
        let error = match mask {
            Some(mask) => evaluation.add_masked(labels, predictions, mask),
            None => evaluation.add(labels, predictions),
        };
        let error = error.unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
        assert_eq!(evaluation.to_json(), before);
    }
    Ok(())
}

#[test]
fn only_parts_of_one_kind_merge() -> Result<()> {
    let (two, three) = (array![[1, 0]], array![[1, 0, 0]]);
    let mut whole = evaluate(Task::Classification, &two, &two)?;
    whole.merge(&whole.clone().class_names(["cat", "dog"]))?;
    assert_eq!(Vec::from_iter(whole.classes().into_iter().map(|it| it.name)), ["cat", "dog"]);
    let before = whole.to_json();
    let others = [
        (evaluate(Task::MultiLabel, &two, &two)?, ErrorKind::Value),
        (evaluate(Task::Classification, &three, &three)?, ErrorKind::Shape),
        (whole.clone().class_names(["dog", "cat"]), ErrorKind::Value),
    ];
    for (other, kind) in others {
        assert_eq!(whole.merge(&other).unwrap_err().kind(), kind);
        assert_eq!(whole.to_json(), before);
    }
    Ok(())
}

#[test]
fn undefined_figures_are_nan() -> Result<()> {
    let none = Evaluation::new(Task::Classification);
    let classes = evaluate(Task::Classification, &array![1], &array![0.9])?;
    let constant = evaluate(Task::Regression, &array![0.1, 0.1, 0.1], &array![0.1, 0.2, 0.3])?;
    let figures = [none.accuracy(), none.top_n_accuracy(5), none.f1(), none.roc_auc()];
    let more = [classes.roc_auc(), classes.mse(), constant.accuracy(), constant.precision()];
    let spread = [constant.rse(), constant.r2(), constant.correlation()];
    assert!([&figures[..], &more, &spread].concat().iter().all(|figure| figure.is_nan()));
    assert_eq!((none.to_string().as_str(), none.confusion()?.len()), ("no examples", 0));
    assert!(constant.confusion().is_err());
    Ok(())
}

#[test]
fn a_large_offset_changes_no_figure_of_a_regression() -> Result<()> {
    for mut case in cases().into_iter().filter(|case| case.task == Task::Regression) {
        case.labels += 1e9;
        case.predictions += 1e9;
        case.check(&case.evaluate(NdArray::dup)?);
    }
    Ok(())
}

/// The share of pairs in which the positive example scores higher, from the sum of its ranks.
fn exact_area(labels: &[f64], scores: &[f64]) -> f64 {
    let mut pairs: Vec<_> = scores.iter().zip(labels).collect();
    pairs.sort_by(|a, b| a.0.total_cmp(b.0));
    let ranks: f64 = pairs.iter().zip(1..).map(|(pair, rank)| pair.1 * f64::from(rank)).sum();
    let positives: f64 = labels.iter().sum();
    (ranks - positives * (positives + 1.0) / 2.0) / (positives * (labels.len() as f64 - positives))
}

#[test]
fn past_its_budget_the_area_stays_close_and_ignores_order() -> Result<()> {
    // A column is exact up to 12,500 scores. The first's crowd towards 0, and the last's towards 1.
    let shape = [30_000, 16];
    let mut rng = Rng::new(1);
    let labels = rng.bernoulli(shape, 0.3, DType::F64)?;
    let bias = NdArray::from_vec((-8..8).map(|i| f64::from(2 * i)).collect(), [16])?;
    let scores = (rng.normal(shape, 0.0, 1.0, DType::F64)? + &labels + bias).sigmoid()?;

    let whole = evaluate(Task::MultiLabel, &labels, &scores)?;
    let mut merged = Evaluation::new(Task::MultiLabel);
    for rows in [22_000..30_000, 0..8000, 8000..21_900, 21_900..22_000] {
        let part = |array: &NdArray| array.slice(s![rows.clone()])?.flip(0);
        merged.merge(&evaluate(Task::MultiLabel, &part(&labels)?, &part(&scores)?)?)?;
    }
    assert!(merged.to_json() == whole.to_json());

    let (mut largest, mut mean) = (0f64, 0.0);
    for (index, class) in whole.classes().iter().enumerate() {
        let column = |array: &NdArray| array.slice(s![.., index])?.to_vec();
        let error = class.roc_auc - exact_area(&column(&labels)?, &column(&scores)?);
        largest = largest.max(error.abs());
        mean += error / 16.0;
    }
    assert!((mean.abs()..1e-3).contains(&whole.roc_auc_uncertainty()));
    assert!(0.0 < largest && largest < 1e-5, "{largest}");
    Ok(())
}

#[test]
fn many_classes_need_no_matrix() -> Result<()> {
    let scores = NdArray::from_vec((0..200_000).collect::<Vec<i32>>(), [1, 200_000])?;
    let evaluation = evaluate(Task::Classification, &array![199_995], &scores)?;
    assert_eq!([4, 5, usize::MAX].map(|n| evaluation.top_n_accuracy(n)), [0.0, 1.0, 1.0]);
    assert_eq!(evaluation.classes()[199_999].predicted, 1);
    Ok(())
}

#[test]
fn the_report_is_a_table_that_cannot_steer_a_terminal() -> Result<()> {
    let scores = array![[0.8, 0.1, 0.1], [0.5, 0.4, 0.1], [0.1, 0.7, 0.2]];
    let evaluation = evaluate(Task::Classification, &array![0, 1, 1], &scores)?;
    let expected = r"examples        3
accuracy   0.6667
precision  0.7500
recall     0.7500
F1         0.6667
ROC AUC    1.0000

class      examples  precision  recall      F1  ROC AUC
cat               1     0.5000  1.0000  0.6667   1.0000
\u{1b}[2J         2     1.0000  0.5000  0.6667   1.0000
2                 0          -       -       -        -

actual \ predicted  0  1  2
0 cat               1  0  0
1 \u{1b}[2J         1  1  0
2                   0  0  0";
    assert_eq!(evaluation.class_names(["cat", "\x1b[2J"]).to_string(), expected);
    Ok(())
}
