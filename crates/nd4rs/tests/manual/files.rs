// An expression for `include!`: a temporary folder with each file that the manual names.
{
    use std::fs;

    use nd4rs::graph::tensorflow::{Graph, Operation};
    use nd4rs::{DType, NdArray, array};

    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures");
    let folder = tempfile::tempdir()?;
    let path = |name: &str| folder.path().join(name);
    let stand_ins = [
        ("model.zip", "autoencoder/model.zip"),
        ("photo.jpg", "pictures/420.jpg"),
        ("model.h5", "hdf5/keras.h5"),
        ("batch.bin", "nd4j-M2.1/dataset/masks.bin"),
        ("events.out.tfevents.1700000000.host", "tensorflow/events.tfevents"),
    ];
    for (name, fixture) in stand_ins {
        fs::copy(format!("{fixtures}/{fixture}"), path(name))?;
    }
    let unzip = |zip: Vec<u8>, entry| nd4rs::io::zip::Archive::new(std::io::Cursor::new(zip))?.bytes(entry);
    let forms = unzip(fs::read(format!("{fixtures}/models/forms/M2.1.zip"))?, "forms.zip")?;
    let mlp = unzip(fs::read(format!("{fixtures}/models/M2.1.zip"))?, "mlp.zip")?;
    fs::write(path("network.ser"), unzip(forms, "mlp.ser")?)?;
    for (name, entry) in [("conf.json", "configuration.json"), ("params.bin", "coefficients.bin"), ("rows.bin", "test/input_0")] {
        fs::write(path(name), unzip(mlp.clone(), entry)?)?;
    }
    for (name, shape) in [("features.bin", [3, 2]), ("weights.safetensors", [2, 3]), ("images.npy", [1, 6])] {
        NdArray::arange(0, 6, 1, DType::F32)?.reshape(shape)?.save(path(name))?;
    }
    fs::write(path("trees.csv"), "kind,height,girth\noak,21.5,0.75\nash,18,0.5\n")?;

    let mut graph = Graph::new();
    graph.add(Operation::placeholder("input", DType::F32, Some(&[None, Some(6)])))?;
    graph.add(Operation::constant("axis", &array![1].squeeze(0)?)?)?;
    graph.add(Operation::new("split", "Split", ["axis", "input"]).with("num_split", 2)?)?;
    graph.add(Operation::new("logits", "Relu", ["split"]))?;
    graph.save(path("frozen_model.pb"))?;
    folder
}
