//! Against the files in `fixtures/tensorflow`, which the real TensorFlow wrote.

mod batches;
mod checks;
mod damage;
#[path = "../common/device.rs"]
mod device;
mod editing;
mod events;
mod golden;
mod limits;
mod loops;

use std::path::PathBuf;

use nd_graph::tensorflow::Graph;
use nd_io::zip::Archive;
use nd_ops::NdArray;

fn fixture(name: &str) -> PathBuf {
    device::fixtures().join("tensorflow").join(name)
}

struct Cases(Archive);

impl Cases {
    fn open() -> Self {
        Self::named("cases.zip")
    }

    fn named(file: &str) -> Self {
        Self(Archive::open(fixture(file)).unwrap())
    }

    fn bytes(&mut self, entry: &str) -> Vec<u8> {
        self.0.bytes(entry).unwrap()
    }

    fn array(&mut self, entry: &str) -> NdArray {
        nd_io::Reader::new(&self.bytes(entry)[..]).array().unwrap().into()
    }

    fn graph(&mut self, case: &str) -> Graph {
        Graph::read(&self.bytes(&format!("{case}/graph.pb"))[..]).unwrap()
    }
}

fn bytes_of(graph: &Graph) -> Vec<u8> {
    let mut bytes = Vec::new();
    graph.write(&mut bytes).unwrap();
    bytes
}
