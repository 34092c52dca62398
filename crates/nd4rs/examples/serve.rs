//! Serves one DL4J model from several threads. Each example of the input is a client, which sends
//! it whole or, to a recurrent model, a step at a time.
//!
//! `cargo run --example serve --features dl4j [MODEL INPUT]`
//!
//! Without arguments, a small model reads ten printed digits.

use std::collections::HashMap;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use anyhow::Result;
use nd4rs::dl4j::{Model, State};
use nd4rs::prelude::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/models");
const WORKERS: usize = 3;

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let model = Model::load(arguments.next().unwrap_or(format!("{FIXTURES}/digits/lenet.zip")))?;
    let input = NdArray::load(arguments.next().unwrap_or(format!("{FIXTURES}/digits/images.bin")))?;
    println!("{:.2}", serve(&model, &input)?);
    Ok(())
}

/// Starts the workers and a client for each example, and stacks the answers.
fn serve(model: &Model, examples: &NdArray) -> Result<NdArray> {
    thread::scope(|scope| {
        let workers = [(); WORKERS].map(|()| {
            let (sender, requests) = channel();
            scope.spawn(move || work(model, requests));
            sender
        });
        let clients = Vec::from_iter(examples.iter_axis(0)?.enumerate().map(|(id, example)| {
            let client = Client { id, worker: workers[id % WORKERS].clone() };
            scope.spawn(move || match model.is_recurrent() {
                true => client.ask_steps(&example),
                false => client.ask(&example),
            })
        }));
        let answers = clients.into_iter().map(|client| client.join().expect("no client panics"));
        Ok(NdArray::stack(answers.collect::<Result<Vec<_>>>()?, 0)?)
    })
}

struct Request {
    client: usize,
    features: NdArray,
    reply: Sender<Result<NdArray>>,
}

/// Answers until every client has gone. The workers share the model without a lock.
fn work(model: &Model, requests: Receiver<Request>) {
    let mut states = HashMap::new();
    for Request { client, features, reply } in requests {
        // A client that has left needs no answer.
        reply.send(predict(model, states.entry(client).or_default(), features)).ok();
    }
}

fn predict(model: &Model, state: &mut State, mut features: NdArray) -> Result<NdArray> {
    if let Some(normalizer) = model.normalizer()? {
        features = normalizer.transform_features(&features)?;
    }
    Ok(model.step(features, state)?)
}

/// A client stays with one worker, which has its state.
struct Client {
    id: usize,
    worker: Sender<Request>,
}

impl Client {
    fn ask(&self, example: &NdArray) -> Result<NdArray> {
        let (reply, answer) = channel();
        self.worker.send(Request { client: self.id, features: example.expand_dims(0)?, reply })?;
        Ok(answer.recv()??.squeeze(0)?)
    }

    fn ask_steps(&self, sequence: &NdArray) -> Result<NdArray> {
        let answers = sequence.iter_axis(-1)?.map(|step| self.ask(&step));
        Ok(NdArray::stack(answers.collect::<Result<Vec<_>>>()?, -1)?)
    }
}

#[test]
fn digits_get_the_scores_that_dl4j_gave() -> Result<()> {
    let model = Model::load(format!("{FIXTURES}/digits/lenet.zip"))?;
    let scores = serve(&model, &NdArray::load(format!("{FIXTURES}/digits/images.bin"))?)?;
    assert!(scores.all_close(
        NdArray::load(format!("{FIXTURES}/digits/scores.bin"))?,
        0.0,
        1e-5
    )?);
    Ok(())
}

#[test]
fn steps_give_what_dl4j_gave_for_whole_sequences() -> Result<()> {
    let zip = nd4rs::io::zip::Archive::open(format!("{FIXTURES}/M2.1.zip"))?.bytes("lstm.zip")?;
    let model = Model::new(nd4rs::dl4j::Loader::new().saved_from_bytes(&zip[..])?)?;
    // Repeated, so that each worker has several clients.
    let entry = |name| NdArray::from(nd4rs::io::Reader::new(&zip[..]).entry(name)?).tile([4, 1, 1]);
    let outputs = serve(&model, &entry("test/input_0")?)?;
    assert!(outputs.all_close(entry("test/output_0")?, 0.0, 1e-5)?);
    Ok(())
}
