//! Recognising what DL4J's `toJson` and `toYaml` write. `nd-dl4j` reads it.

use crate::text;

/// The configuration of every network has one of these among its first keys.
const KEYS: [&str; 3] = ["backpropType", "confs", "layerConf"];

pub(crate) fn sniff(head: &[u8]) -> bool {
    let head = text::decoded_head(head);
    let head = String::from_utf8_lossy(&head);
    let is_json = head.trim_start().starts_with('{');
    KEYS.iter().any(|key| match is_json {
        true => {
            head.split(&format!("\"{key}\"")).skip(1).any(|it| it.trim_start().starts_with(':'))
        }
        false => head
            .lines()
            .any(|line| line.trim_start().strip_prefix(key).is_some_and(|it| it.starts_with(':'))),
    })
}
