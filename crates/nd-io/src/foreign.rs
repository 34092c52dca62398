//! Files that are often taken for ours, each named with what to do about it.

use std::path::Path;

use crate::detect::{after_length, is_hdf5};

const ONNX: &str = "an ONNX model; run it with ONNX Runtime, or save its weights as .npz";
const CHECKPOINT: &str = "part of a TensorFlow checkpoint; restore it there and freeze the graph, or \
    save the arrays of tf.train.load_checkpoint with numpy.savez";
/// A zip of these is an `.sdz`.
pub(crate) const SAMEDIFF_SNAPSHOT: &str = "a SameDiff .sdnb or .sdz, which no release of ND4J \
    writes; load it in the build that wrote it, and save it with asFlatFile";

/// What `head` is the start of.
pub(crate) fn by_content(head: &[u8]) -> Option<&'static str> {
    let has_at = |at: usize, text: &[u8]| head.get(at..).is_some_and(|rest| rest.starts_with(text));
    Some(match head {
        [0x1f, 0x8b, 8, ..] => "a gzip file; decompress it first",
        [0x80, 2..=5, ..] => "a Python pickle; save its arrays with numpy.save",
        _ if is_hdf5(head) => "an HDF5 file, which needs the feature hdf5",
        _ if has_at(0, b"II*\0") || has_at(0, b"MM\0*") => "a TIFF picture; convert it to PNG",
        _ if has_at(0, b"RIFF") && has_at(8, b"WEBPVP8") => "a WebP picture; convert it to PNG",
        _ if has_at(4, b"ftypheic") || has_at(4, b"ftypavif") => {
            "a HEIC or AVIF picture; convert it to PNG"
        }
        _ if has_at(0, b"version https://git-lfs") => "a Git LFS pointer; run git lfs pull",
        // After the length of the first field come its own fields, where ONNX has a producer's name.
        [8, 1, 0x12, rest @ ..] if matches!(after_length(rest), [0x0a | 0x12, ..]) => {
            "a TensorFlow SavedModel; freeze it with convert_variables_to_constants_v2"
        }
        // The version of its format, and then the tag of any later field of a model.
        [8, 1..=31, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a | 0x42, ..] => ONNX,
        _ if has_at(0, b"node {") => "a TensorFlow graph as text; save it with as_text=False",
        [0xba, 0x16, 0x4f, 0x2f, ..] => {
            "a fastText model; use the .vec file that fastText wrote beside it"
        }
        // A table whose first key is empty. Its value is the header of an index, or the list of
        // the tensors in a checkpoint of TensorFlow 0.11 or earlier.
        [0, 0, 4..=12, 8, 1..=0x7f, 0x1a, ..] => CHECKPOINT,
        [0, 0, rest @ ..] if names_tensor(rest) => CHECKPOINT,
        [0x0a, ..] if is_meta_graph(head) => CHECKPOINT,
        _ if has_at(0, b"model_checkpoint_path:") => CHECKPOINT,
        _ if has_at(0, b"SDNB\0\0\0") => SAMEDIFF_SNAPSHOT,
        _ => return None,
    })
}

/// Whether these are a length and two nested first fields, and then a name.
fn names_tensor(bytes: &[u8]) -> bool {
    let inner = (0..3).try_fold(bytes, |it, _| after_length(it).strip_prefix(&[0x0a]));
    matches!(inner, Some([1..=0x7f, first, ..]) if first.is_ascii_graphic())
}

/// A `.meta` file starts with the list of the ops that its graph uses.
fn is_meta_graph(head: &[u8]) -> bool {
    after_length(&head[1..]).strip_prefix(&[0x12]).is_some_and(|ops| {
        let op = (0..2).try_fold(ops, |it, _| after_length(it).strip_prefix(&[0x0a]));
        matches!(op, Some([1..=64, b'A'..=b'Z', ..]))
    })
}

/// A checkpoint's values have no header, and only a name such as `model.data-00000-of-00001`.
pub(crate) fn by_name(path: &str) -> Option<&'static str> {
    let shard = Path::new(path).extension()?.to_str()?.strip_prefix("data-")?.split_once("-of-")?;
    (shard.0.parse::<u32>().is_ok() && shard.1.parse::<u32>().is_ok()).then_some(CHECKPOINT)
}
