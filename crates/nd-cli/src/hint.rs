//! The flags behind the settings that a library error speaks of.

use nd4rs::ErrorKind;

/// What a message calls each setting after the word "set", and its flag.
const SETTINGS: [(&str, &str); 9] = [
    ("the separator", "--separator"),
    ("the decimal mark", "--decimal-mark"),
    ("the header", "--header yes or --header no"),
    ("the lines to skip", "--skip-lines N"),
    ("the columns", "--columns NAMES"),
    ("the columns to take", "with run, evaluate and fit, --label for a column of labels"),
    ("the empty rows", "--empty-rows skip or --empty-rows missing"),
    ("the dtype", "--text-dtype DTYPE"),
    ("the class names", "--class-names, as in --class-names cat,dog"),
];

pub fn of(error: &anyhow::Error) -> Option<String> {
    let error: &nd4rs::Error = error.downcast_ref()?;
    let message = error.to_string();
    let hint = match error.kind() {
        _ if message.ends_with("saved_by") => {
            "the flag is --saved-by RELEASE, as in beta7 for DL4J or 3.16 for Keras"
        }
        _ if message.ends_with("option weights") => "the flag is --weights FILE",
        _ if message.ends_with("option network") => "the flag is --network PATH",
        _ if message.ends_with("allow_elements") => "the flag is --allow-elements N",
        _ if message.ends_with("to be stated") => "the flags are --raw DTYPE and --shape SIZES",
        _ if message.ends_with("load by name") => {
            "info lists the names, and show, stats, convert and diff take one with --entry NAME"
        }
        _ if message.contains("this format keeps no names") => {
            "--to binary writes the arrays in their order, and --to normalizer as a normalizer"
        }
        _ if message.ends_with("--new-head") || message.contains(" it would ") => return None,
        ErrorKind::Limit => {
            "limits are set by --max-rank, --max-header, --max-nesting, --max-entries and \
             --max-decompressed"
        }
        _ => return of_settings(&message[message.rfind(" set the ")?..]),
    };
    Some(hint.into())
}

fn of_settings(advice: &str) -> Option<String> {
    let named = SETTINGS.iter().filter(|(setting, _)| advice.contains(setting));
    match &Vec::from_iter(named.map(|it| it.1))[..] {
        [] => None,
        [flag] => Some(format!("the flag is {flag}")),
        flags => Some(format!("the flags are {}", flags.join("; "))),
    }
}
