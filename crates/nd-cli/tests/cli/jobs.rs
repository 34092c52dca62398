//! `run` and `evaluate` on pictures, tables and folders.

use nd4rs::NdArray;
use serde_json::Value;

use crate::support::Folder;

fn text(folder: &Folder, line: &str) -> String {
    String::from_utf8(folder.ok(line)).unwrap()
}

#[test]
fn eval_gives_dl4js_figures() {
    let folder = Folder::like("jobs");
    let expected: Value = serde_json::from_slice(&folder.bytes("expected.json")).unwrap();
    for (job, arguments) in [
        ("digits", "digits.zip --data test"),
        ("batches", "digits.zip --data batches --no-normalize"),
        ("batches", "digits.zip -d batches/0.bin batches/1.bin batches/2.bin --no-normalize"),
        ("colours", "colours.zip --data colours --normalizer colours-normalizer.bin --size 8x10"),
        ("flowers", "flowers.zip --data flowers.csv --label species"),
        ("flowers", "flowers.zip --data flowers-numbered.csv --label 4"),
        ("waves", "waves.zip --data waves --labels-from wave-labels"),
    ] {
        let ours: Value = serde_json::from_slice(
            &folder.ok(&format!("evaluate {arguments} --json --top 2 --confusion m.npy")),
        )
        .unwrap();
        assert_eq!(
            (&ours["accuracy"], &ours["top_n_accuracy"]),
            (&expected[job]["accuracy"], &expected[job]["top_2"]),
            "{job}"
        );
        let matrix = NdArray::load(folder.path("m.npy")).unwrap().to_vec::<u64>().unwrap();
        assert_eq!(Value::from(matrix), expected[job]["confusion"], "{job}");
    }
}

#[test]
fn run_prints_what_it_would_write() {
    let folder = Folder::like("jobs");
    let printed = text(&folder, "run flowers.zip -i flowers.csv --label species");
    folder.ok("run flowers.zip -i flowers.csv --label species -o scores.npy");
    let numbers =
        Vec::from_iter(printed.split_whitespace().map(|cell| cell.parse::<f32>().unwrap()));
    assert_eq!(numbers, NdArray::load(folder.path("scores.npy")).unwrap().to_vec::<f32>().unwrap());
    assert_eq!(printed.lines().count(), 45);

    folder.ok("run digits.zip -i seven.jpg -o halves.npy --dtype f16");
    assert_eq!(NdArray::load(folder.path("halves.npy")).unwrap().dtype(), nd4rs::DType::F16);
}

#[test]
fn top_gives_files_names_and_scores() {
    let folder = Folder::like("jobs");
    folder.write(
        "names.txt",
        "zero\r\none\r\ntwo\r\nthree\r\nfour\r\nfive\r\nsix\r\n=seven\r\neight\r\nnine\r\n",
    );
    let printed =
        text(&folder, "run digits.zip -i seven.jpg test/3/0.png --top 2 --class-names names.txt");
    let rows = Vec::from_iter(printed.lines().map(|line| Vec::from_iter(line.split('\t'))));
    assert_eq!(
        [rows[0][0], rows[0][1], &rows[0][2][..5], rows[0][3]],
        ["seven.jpg", "=seven", "0.998", "two"]
    );
    assert_eq!((rows.len(), rows[1].len(), rows[1][1]), (2, 5, "three"));

    let table =
        text(&folder, "run digits.zip -i seven.jpg --top 1 --class-names names.txt --to csv");
    assert!(table.starts_with("file,class_1,score_1\n\"seven.jpg\",\"'=seven\",0.998"), "{table}");
    let piped = folder.pipe(&folder.bytes("seven.jpg"), "run digits.zip -i - --top 1").to_string();
    assert!(piped.starts_with("standard input\t7\t0.998"), "{piped}");
}

#[test]
fn a_drawing_keeps_names_as_text() {
    let folder = Folder::like("jobs");
    folder.ok("evaluate flowers.zip -d flowers-numbered.csv --label 4 --class-names <b>,a&b,c --confusion m.svg");
    let drawing = String::from_utf8(folder.bytes("m.svg")).unwrap();
    assert!(
        drawing.contains(">&lt;b&gt;<")
            && drawing.contains(">a&amp;b<")
            && drawing.contains(">14<")
    );
    folder.ok("evaluate flowers.zip -d flowers-numbered.csv --label 4 --confusion m.PNG");
    assert_eq!(NdArray::load(folder.path("m.PNG")).unwrap().shape(), [510, 510, 3]);
}

#[test]
#[cfg(unix)]
fn notes_and_refusals() {
    use std::fs;

    let folder = Folder::like("jobs");
    fs::write(folder.path("cut.jpg"), &folder.bytes("seven.jpg")[..900]).unwrap();
    fs::remove_dir_all(folder.path("colours/Dog")).unwrap();
    fs::create_dir(folder.path("empty")).unwrap();
    folder.write("gap.csv", "1.5,2,3,4,0\n1.5,,3,4,1\n");
    insta::assert_snapshot!(folder.session(&[
        "run digits.zip -i cut.jpg",
        "run digits.zip -i empty",
        "run digits.zip -i seven.jpg --top 1 --class-names cat,dog",
        "run digits.zip -i seven.jpg --top 1 -o top.npy",
        "run digits.zip -i seven.jpg flowers.csv",
        "run digits.zip -i test -o test/0/0.png",
        "run flowers.zip -i flowers-numbered.csv",
        "run flowers.zip -i flowers.csv",
        "run flowers.zip -i seven.jpg --size 3x3",
        "run waves.zip -i houses.csv",
        "info flowers.csv",
        "evaluate waves.zip --data waves",
        "evaluate flowers.zip --data flowers.csv --label species --task regression",
        "evaluate digits.zip --data batches",
        "evaluate colours.zip --data colours",
        "evaluate digits.zip --data test --label 0",
        "evaluate flowers.zip --data flowers.csv --columns 0-3",
        "evaluate flowers.zip --data gap.csv --label 4",
        "evaluate flowers.zip --data flowers.csv --label kind",
        "evaluate flowers.zip --data flowers.csv --label 4 --class-names a,b,c",
        "evaluate flowers.zip --data flowers.csv --label 4 --confusion flowers.csv",
    ]));
}

#[test]
fn the_results_of_shorter_sequences_end_in_nan() {
    let folder = Folder::like("jobs");
    folder.ok("run waves.zip -i waves -o all.npy");
    let all = nd4rs::NdArray::load(folder.path("all.npy")).unwrap();
    // The first has two steps, and others have more.
    let is_nan = |step: isize| all.get::<f64>([0, 0, step]).unwrap().is_nan();
    assert_eq!([0, 1, 2, -1].map(is_nan), [false, false, true, true]);
}
