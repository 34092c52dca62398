//! Queries on word vectors, against the answers of the real DL4J.

use nd_core::ErrorKind;
use nd_data::{Neighbour, WordVectors};
use nd_ops::{NdArray, array};
use serde_json::{Value, json};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/words");

fn names(found: nd_core::Result<Vec<Neighbour<'_>>>) -> Vec<&str> {
    found.unwrap().iter().map(|it| it.word).collect()
}

#[test]
fn answers_are_those_of_each_release() {
    for release in ["0.9.1", "beta3", "beta6", "M2.1"] {
        let words = WordVectors::load(format!("{FIXTURES}/{release}/model.zip")).unwrap();
        let expected = std::fs::read(format!("{FIXTURES}/{release}/expected.json")).unwrap();
        let expected: Value = serde_json::from_slice(&expected).unwrap();
        assert_eq!(json!(words.words()), expected["words"]);
        for (row, word) in words.words().iter().enumerate() {
            let vector: Vec<f32> =
                serde_json::from_value(expected["vectors"][row].clone()).unwrap();
            assert_eq!(words.vector(word).unwrap(), NdArray::from(vector));
            // DL4J's figure is rounded to four places.
            let cosine = f64::from(words.similarity("king", word).unwrap());
            assert!(
                (cosine - expected["similarity_to_king"][row].as_f64().unwrap()).abs() < 5.1e-5
            );
            assert_eq!(json!(names(words.nearest(word, 4))), expected["nearest"][row], "{word}");
            let analogy = names(words.analogy(&["king", word], &["man"], 4));
            assert_eq!(json!(analogy), expected["plus_king_minus_man"][row], "{word}");
        }
    }
}

fn compass() -> WordVectors {
    let vectors = array![[100.0, 0.0], [0.0, 1.0], [3.0, 4.0], [1.0, 0.1], [0.0, 0.0], [0.0, -1.0]];
    WordVectors::new(["east", "north", "between", "eastish", "nowhere", "north"], &vectors).unwrap()
}

#[test]
fn an_analogy_sums_unit_vectors() {
    // The plain sum would point at `eastish`.
    let words = compass();
    let found = words.analogy(&["east", "north"], &[], 1).unwrap();
    assert_eq!(found[0].word, "between");
    assert!((found[0].similarity - 1.4 / 2f32.sqrt()).abs() < 1e-6);
    assert_eq!(words.vector("east").unwrap(), array![100f32, 0.0]);
}

#[test]
fn zeros_and_repeated_words_are_never_found() {
    let words = compass();
    let all = names(words.nearest_to(&array![0, -1], usize::MAX));
    assert_eq!(all, ["east", "eastish", "between", "north"]);
    assert_eq!(words.index_of("north"), Some(1));
    assert!(words.similarity("east", "nowhere").unwrap().is_nan());
    assert_eq!(words.nearest("nowhere", 3).unwrap_err().kind(), ErrorKind::Value);
    assert_eq!(words.nearest("east", 0).unwrap(), []);
}

#[test]
fn an_unknown_word_or_a_wrong_length_is_an_error() {
    let words = compass();
    let error = words.analogy(&["east"], &["West"], 1).unwrap_err();
    assert_eq!(error.to_string(), r#""West" is not among the 6 words"#);
    assert_eq!(words.similarity("West", "West").unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(words.nearest_to(&array![1.0], 1).unwrap_err().kind(), ErrorKind::Shape);
}

#[test]
fn saved_words_load_again() {
    let (words, folder) = (compass(), tempfile::tempdir().unwrap());
    for name in ["w.vec", "w.bin", "w.npz"] {
        words.save(folder.path().join(name)).unwrap();
        let loaded = WordVectors::load(folder.path().join(name)).unwrap();
        assert_eq!((loaded.words(), loaded.vectors()), (words.words(), words.vectors()));
    }
}

#[test]
fn examples_that_start_with_their_label_are_not_word_vectors() {
    let source = nd_data::DataSource::from_bytes("pets.txt", &b"cat 0.5 1.5\ndog 2.5 3.5\n"[..]);
    let batch = source.label("0").batches().unwrap().next().unwrap().unwrap();
    assert_eq!(batch.data.features[0].to_vec::<f64>().unwrap(), [0.5, 1.5, 2.5, 3.5]);
}
