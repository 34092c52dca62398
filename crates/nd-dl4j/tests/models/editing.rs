//! Changing a draft.

use nd_core::{DType, Result, s};
use nd_dl4j::Draft;
use nd_dl4j::build::layer::*;
use nd_dl4j::build::{Builder, Loss, schedule, updater};
use nd_ops::NdArray;
use nd_ops::data::Normalizer;
use serde_json::Value;

use crate::building::{graph, images};
use crate::case::{Case, errors, fixture, loader};
use crate::drafts::reloaded;

/// A trained model with Adam's state, a normalizer and a Java object.
fn prices() -> Result<Draft> {
    Draft::from_saved(&loader().load_saved(fixture("prices/prices.zip"))?)
}

fn state(draft: &Draft) -> Result<NdArray> {
    Ok(reloaded(draft)?.updater_state()?.unwrap())
}

fn classes(draft: &Draft) -> Vec<&str> {
    draft.config().nodes.iter().map(|node| &*node.layer.class).collect()
}

#[test]
fn a_new_head_leaves_the_rest_and_its_state_alone() -> Result<()> {
    let (old, mut new) = (prices()?, prices()?);
    let last = old.config().outputs[0].clone();
    new.replace_from(&last, [dense(3), output(4, Loss::CrossEntropy)])?;
    assert_eq!(new.parameter("0_W")?, old.parameter("0_W")?);
    assert_eq!(new.config().iterations, old.config().iterations);
    let len = old.parameter("0_W")?.len();
    assert_eq!(state(&new)?.slice(s![..len])?, state(&old)?.slice(s![..len])?);
    assert_eq!(state(&new)?.len(), 2 * new.config().parameter_count().unwrap());
    let houses = NdArray::load(fixture("prices/houses.bin"))?;
    assert_eq!(new.model()?.output(houses)?.shape(), [4, 4]);
    Ok(())
}

#[test]
fn the_state_stays_while_the_class_of_the_updater_does() -> Result<()> {
    let (old, mut new) = (prices()?, prices()?);
    new.set_learning_rate(schedule::exponential(0.1, 0.5))?;
    assert_eq!(new.config().nodes[0].layer.training.updater.as_ref().unwrap().learning_rate, None);
    new.set_updater(updater::adam(0.5))?;
    assert_eq!(state(&new)?, state(&old)?);
    new.set_updater(updater::ada_grad(0.5))?;
    assert_eq!(state(&new)?.max(..)?.item::<f64>()? as f32, 1e-6);
    let mut new = old.clone();
    new.restart()?;
    assert_eq!((new.config().iterations, state(&new)?.norm_max(..)?.item::<f64>()?), (0, 0.0));
    Ok(())
}

#[test]
fn frozen_layers_predict_the_same() -> Result<()> {
    let mut draft = images().updater(updater::adam(0.1)).build()?;
    let input = NdArray::ones([1, 2, 6, 4], DType::F32)?;
    let before = draft.model()?.output(&input)?;
    draft.freeze(["hidden"])?;
    assert_eq!(classes(&draft)[2..4], ["SubsamplingLayer", "FrozenLayerWithBackprop"]);
    draft.freeze_up_to("2")?;
    assert_eq!(classes(&draft)[..3], ["FrozenLayer"; 3]);
    assert_eq!(draft.model()?.output(&input)?, before);
    assert_eq!(state(&draft)?.len(), 2 * (5 * 3 + 3));
    Ok(())
}

#[test]
fn resizing_renews_only_what_it_must() -> Result<()> {
    let (old, mut new) = (images().build()?, images().build()?);
    new.set_class_names(["a", "b", "c"]);
    new.resize("0", 6)?;
    assert_eq!(new.parameter("1_gamma")?.shape(), [6]);
    assert_eq!(new.parameter("3_W")?.shape(), [36, 5]);
    assert_eq!(new.parameter("4_W")?, old.parameter("4_W")?);
    assert!(reloaded(&new)?.class_names(3).is_some());
    new.resize("4", 2)?;
    assert!(reloaded(&new)?.class_names(3).is_none());

    let (old, mut new) = (graph().build()?, graph().build()?);
    new.resize("both", 4)?;
    assert_eq!(new.parameter("deep_W")?.shape(), [8, 3]);
    assert_eq!(new.parameter("out_W")?, old.parameter("out_W")?);
    new.replace_from("joined", [])?;
    assert_eq!(new.config().outputs, ["deep", "side"]);
    Ok(())
}

#[test]
fn a_draft_is_saved_over_its_own_file_with_all_that_it_held() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("model.zip");
    std::fs::copy(fixture("prices/prices.zip"), &path)?;
    let read = || Ok::<_, nd_core::Error>(Case { name: String::new(), zip: std::fs::read(&path)? });
    let old = read()?;
    let mut draft = Draft::from_saved(&loader().load_saved(&path)?)?;
    let weights = draft.parameter("0_W")?.try_mul(2)?;
    draft.set_parameter("0_W", &weights)?;
    draft.set_class_names(["price"]);
    draft.save(&path)?;
    let new = read()?;
    assert_eq!(new.open()?.parameter("0_W")?, &weights);
    assert_eq!(new.open()?.class_names(1).unwrap(), ["price"]);
    assert_eq!(new.open()?.normalizer()?, old.open()?.normalizer()?);
    assert_eq!(new.entry("objects/currency"), old.entry("objects/currency"));

    draft.set_normalizer(Normalizer::vgg16());
    assert!(draft.save(&path).is_err());
    assert_eq!(read()?.zip, new.zip);
    Ok(())
}

#[test]
fn a_failed_edit_is_named_and_changes_nothing() -> Result<()> {
    let mut draft = images().build()?;
    let before = draft.config().clone();
    let attempts = [
        draft.set_parameter("9_W", &NdArray::ones([1], DType::F32)?),
        draft.set_parameter("3_b", &NdArray::ones([1, 5], DType::F32)?),
        draft.set_learning_rate(-1.0),
        draft.set_learning_rate("fast"),
        draft.set_updater(schedule::exponential(0.1, 0.5)),
        draft.freeze(["nothing"]),
        draft.freeze(["1"]),
        draft.resize("1", 9),
        draft.resize("2", 9),
        draft.resize("hidden", 0),
        draft.replace_from("0", []),
        draft.append([max_pooling([2, 2])]),
    ];
    insta::assert_snapshot!(errors(attempts));
    assert_eq!(draft.config(), &before);
    Ok(())
}

#[test]
fn a_new_head_drops_the_scaling_of_labels_and_learns() -> Result<()> {
    let mut draft = Draft::from_saved(&loader().load_saved(fixture("prices/prices.zip"))?)?;
    let (old, last) = (draft.normalizer()?.cloned().unwrap(), draft.config().outputs[0].clone());
    draft.replace_from(&last, [dense(4), dense(4)])?;
    let last = draft.config().outputs[0].clone();
    draft.freeze([&last])?;
    draft.append([dense(4)])?;
    draft.append([output(4, Loss::BinaryCrossEntropy)])?;
    let (new, x) = (draft.normalizer()?.unwrap(), NdArray::load(fixture("prices/houses.bin"))?);
    assert_eq!(new.transform_features(&x)?, old.transform_features(&x)?);
    assert_eq!(new.revert_labels(&x)?, x);
    let [.., before, head] = &draft.config().nodes[..] else { panic!() };
    assert_eq!(head.layer.training.updater, draft.config().nodes[0].layer.training.updater);
    let weights = |name| draft.parameter(&format!("{name}_W")).cloned();
    assert_ne!(weights(&before.name)?, weights(&head.name)?);
    Ok(())
}

#[test]
fn unfreezing_gives_a_layer_its_settings_back() -> Result<()> {
    let network = Builder::sequential([2]).layer(dense(3));
    let middle = dense(3).dropout(0.5).l2(0.25).updater(updater::adam(0.123));
    let mut expected = network.layer(middle).layer(output(2, Loss::CrossEntropy)).build()?;
    let mut draft = expected.clone();
    draft.freeze(["1"])?;
    for rate in [None, Some(0.5)] {
        let mut draft = Draft::from_saved(&reloaded(&draft)?)?;
        if let Some(rate) = rate {
            draft.set_learning_rate(rate)?;
            expected.set_learning_rate(rate)?;
        }
        draft.unfreeze()?;
        let json = |it: &Draft| it.config().nodes[1].layer.settings.to_string().parse::<Value>();
        assert_eq!(json(&draft).unwrap(), json(&expected).unwrap());
    }
    Ok(())
}

#[test]
fn a_misspelt_field_is_an_error() {
    let fault = |network: Builder| network.layer(dense(3)).build().unwrap_err().to_string();
    let start = || Builder::sequential([2]);
    assert!(fault(start().layer(dense(3).with("nOut", 5))).ends_with(r#"spelled "nout""#));
    assert!(fault(start().updater(updater::adam(0.1).with("beta_1", 0.5))).contains("beta_1"));
}
