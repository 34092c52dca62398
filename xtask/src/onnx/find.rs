//! Finding models in folders and zips, with any inputs that were saved beside them.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use anyhow::Result;
use nd_io::Reader;
use nd_io::zip::Archive;
use nd4rs::NdArray;
use nd4rs::model::AnyModel;

use crate::files;

pub struct Found {
    pub name: String,
    pub model: AnyModel,
    /// For each input: values that suit it, and their mask.
    pub samples: Vec<[Option<NdArray>; 2]>,
    /// The results that matter, if not the outputs.
    pub fetched: Vec<String>,
}

type Visit<'a> = &'a mut dyn FnMut(Found) -> Result<()>;

/// Reads a file that lies beside a model.
type Neighbours<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

pub fn models(root: &Path, filter: &str, visit: Visit) -> Result<()> {
    for file in files::below(root)?.into_iter().map(|file| root.join(file)) {
        let name = file.strip_prefix(files::root()).unwrap_or(&file).display().to_string();
        let beside = |name: &str| fs::read(file.with_file_name(name)).ok();
        look_into(&name, &fs::read(&file)?, &beside, Vec::new(), filter, visit)?;
    }
    Ok(())
}

fn entry(zip: &[u8], name: &str) -> Option<Vec<u8>> {
    Archive::new(Cursor::new(zip)).ok()?.bytes(name).ok()
}

fn look_into(
    name: &str,
    bytes: &[u8],
    beside: Neighbours,
    mut fetched: Vec<String>,
    filter: &str,
    visit: Visit,
) -> Result<()> {
    if name.contains(filter)
        && let Ok(model) = AnyModel::from_bytes(bytes)
    {
        let inputs = model.input_names().iter().enumerate();
        let samples = inputs.map(|(index, input)| sample(&model, index, input, bytes, beside));
        let (name, samples) = (name.into(), samples.collect());
        let variables = model.as_samediff().into_iter().flat_map(|it| it.variables());
        fetched.extend(variables.filter_map(|it| it.0.strip_prefix("expected/").map(String::from)));
        let mut found = Found { name, model, samples, fetched };
        take_random_case(&mut found, beside);
        return visit(found);
    }
    let Ok(mut archive) = Archive::new(Cursor::new(bytes)) else { return Ok(()) };
    let names = Vec::from_iter(archive.names().map(String::from));
    if names.iter().any(|name| name == "configuration.json") {
        return Ok(());
    }
    // The zips of TensorFlow's cases list the results that were recorded.
    let manifest = archive.bytes("manifest.json").ok();
    let manifest: serde_json::Value =
        manifest.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
    for inner in names {
        let Ok(content) = archive.bytes(&inner) else { continue };
        let folder = &inner[..inner.rfind('/').map_or(0, |slash| slash + 1)];
        let beside = |name: &str| entry(bytes, &format!("{folder}{name}"));
        let outputs = manifest[folder.trim_end_matches('/')]["outputs"].as_object();
        let fetched = outputs.into_iter().flat_map(|it| it.keys().cloned()).collect();
        look_into(&format!("{name}/{inner}"), &content, &beside, fetched, filter, visit)?;
    }
    Ok(())
}

/// Each set of fixtures keeps its inputs in its own way.
fn sample(
    model: &AnyModel,
    index: usize,
    input: &str,
    own: &[u8],
    beside: Neighbours,
) -> [Option<NdArray>; 2] {
    let array = |bytes: Vec<u8>| Reader::new(&bytes[..]).array().ok().map(NdArray::from);
    let of_dl4j = |part: &str| array(entry(own, &format!("test/{part}_{index}"))?);
    let of_samediff = || {
        let mut variables = model.as_samediff()?.variables().into_iter();
        variables.find(|it| it.0 == format!("given/{input}")).map(|it| it.1)
    };
    let recorded = || {
        let text = |ending: &str| {
            let name = format!("{}.placeholder.{ending}", input.replace('/', "____"));
            String::from_utf8(beside(&name)?).ok()
        };
        let shape: Vec<usize> =
            text("shape")?.split_whitespace().filter_map(|it| it.parse().ok()).collect();
        let values: Vec<f64> =
            text("csv")?.split_whitespace().filter_map(|it| it.parse().ok()).collect();
        // A scalar is recorded with the shape 0.
        NdArray::from_vec(values, Vec::from_iter(shape.into_iter().filter(|&it| it > 0))).ok()
    };
    let values = of_dl4j("input").or_else(|| of_dl4j("features"));
    let values = values.or_else(|| array(beside(&format!("{input}:0"))?));
    let of_keras = || {
        let all = Reader::new(Cursor::new(beside("inputs.npz")?)).all().ok()?;
        all.into_iter().nth(index).map(|it| it.1.into())
    };
    [
        values.or_else(of_keras).or_else(of_samediff).or_else(recorded),
        of_dl4j("mask").or_else(|| of_dl4j("features_mask")),
    ]
}

/// A case of `cargo xtask differential` holds its inputs, and a file beside it names its ends.
fn take_random_case(found: &mut Found, beside: Neighbours) -> Option<()> {
    let name = Path::new(&found.name).with_extension("json");
    let case: serde_json::Value =
        serde_json::from_slice(&beside(name.file_name()?.to_str()?)?).ok()?;
    let [inputs, outputs] =
        ["inputs", "outputs"].map(|key| serde_json::from_value(case[key].clone()).ok());
    let (inputs, graph): (Vec<String>, _) = (inputs?, found.model.as_tensorflow()?);
    for (name, [values, _]) in found.model.input_names().iter().zip(&mut found.samples) {
        let number = inputs.iter().position(|it| it.trim_end_matches(":0") == name)?;
        *values = graph.run(Vec::<(&str, NdArray)>::new(), [format!("fed/{number}")]).ok()?.pop();
    }
    found.fetched = outputs?;
    Some(())
}
