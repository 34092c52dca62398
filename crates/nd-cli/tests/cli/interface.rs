//! The commands and flags, which scripts depend on.

use crate::support::Folder;

/// A line that leaves this snapshot may break a user's script.
#[test]
fn the_flags_are_those_on_record() {
    let commands = [
        "",
        "info",
        "show",
        "stats",
        "convert",
        "diff",
        "run",
        "evaluate",
        "fit",
        "nearest",
        "completions",
    ];
    let lines = commands.map(|command| format!("{command} -h").trim().to_owned());
    insta::assert_snapshot!(Folder::with(&[]).session(&lines.each_ref().map(String::as_str)));
}

#[test]
fn each_shell_is_told_of_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "PowerShell", "elvish"] {
        let script =
            String::from_utf8(Folder::with(&[]).ok(&format!("completions {shell}"))).unwrap();
        assert!(script.contains("convert") && script.contains("decimal-mark"), "{shell}");
    }
}

#[test]
fn columns_are_chosen_by_name_or_number() {
    let folder = Folder::with(&[]);
    folder.write("trees.csv", "kind;height;girth\noak;21,5;0,75\nash;18;0,5\n");
    for columns in ["girth,height", "2,1", "-1,height"] {
        let table = folder.ok(&format!("convert trees.csv - --to csv --columns={columns}"));
        assert_eq!(
            String::from_utf8(table).unwrap(),
            "\"girth\",\"height\"\n0.75,21.5\n0.5,18.0\n"
        );
    }
}
