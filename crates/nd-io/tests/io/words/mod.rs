//! Word vectors.

mod golden;
mod reading;
mod writing;

use nd_io::words::HostWordVectors;

/// Each word with its values.
type Rows = Vec<(String, Vec<f32>)>;

fn rows_of(read: &HostWordVectors) -> Rows {
    let rows = read.vectors().as_slice::<f32>().unwrap().chunks(read.vectors().shape()[1]);
    read.words().strings().unwrap().map(String::from).zip(rows.map(Vec::from)).collect()
}

/// As the format is told from the content, and with the notices.
#[track_caller]
fn detected(bytes: impl AsRef<[u8]>) -> (Rows, Vec<String>) {
    let (arrays, info) = crate::support::reader(bytes.as_ref()).all_with_info().unwrap();
    (rows_of(&HostWordVectors::from_entries(arrays).unwrap()), info.notices)
}
