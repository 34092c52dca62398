//! `cargo xtask api`: compares each library's public items and features with `xtask/api/`.

use std::collections::{BTreeSet, HashSet};
use std::fs;

use anyhow::{Result, ensure};
use public_api::tokens::Token;
use public_api::{PublicApi, PublicItem};

use crate::workspace::{self, Crate};
use crate::{bench, files, tools};

/// With `docsrs`, this also checks the attributes that docs.rs draws feature badges from.
const FLAGS: &str = "-Zunstable-options --output-format=json --cfg=docsrs";
/// Of the auto traits only `Send` and `Sync` are promised.
const UNPROMISED: [&str; 6] =
    ["Freeze", "RefUnwindSafe", "StructuralPartialEq", "Unpin", "UnsafeUnpin", "UnwindSafe"];

#[derive(clap::Args)]
pub struct Args {
    /// Record the API as it is now
    #[arg(long)]
    bless: bool,
}

pub fn run(args: &Args) -> Result<()> {
    // Rustdoc's JSON is unstable, so it is asked of the one compiler that the project pins.
    let mut document = workspace::pinned_cargo();
    document
        .env("RUSTDOC", files::root().join("xtask/rustdoc-unstable"))
        .env("RUSTDOCFLAGS", FLAGS);
    document.args(["doc", "--quiet", "--workspace", "--all-features", "--no-deps", "--lib"]);
    tools::run(document.arg("--exclude=nd-cli"))?;

    let libraries: Vec<_> = workspace::crates()?.into_iter().filter(Crate::is_library).collect();
    let apis = libraries.iter().map(read_api).collect::<Result<Vec<_>>>()?;
    let items = apis.iter().flat_map(PublicApi::items).map(ToString::to_string);
    let modules =
        items.filter_map(|item| Some(item.strip_prefix("pub mod ")?.rsplit("::").next()?.into()));
    let modules = modules.collect();

    let mut changes = 0;
    for (library, api) in libraries.iter().zip(&apis) {
        let path = files::root().join(format!("xtask/api/{}.txt", library.name));
        let current = list(library, api, &modules);
        if args.bless {
            fs::write(&path, &current)?;
        }
        let recorded = fs::read_to_string(&path)?;
        let [recorded, current] =
            [&recorded, &current].map(|text| BTreeSet::from_iter(text.lines()));
        for line in recorded.symmetric_difference(&current) {
            println!("{} {line}", if current.contains(line) { '+' } else { '-' });
            changes += 1;
        }
    }
    ensure!(
        changes == 0,
        "the public API has changed. A line with `-` may break users; if none does, record the \
         change with `cargo xtask api --bless`"
    );
    bench::census::check()
}

fn read_api(library: &Crate) -> Result<PublicApi> {
    let json = format!("target/doc/{}.json", library.name.replace('-', "_"));
    let builder = public_api::Builder::from_rustdoc_json(files::root().join(json));
    Ok(builder.omit_blanket_impls(true).build()?)
}

/// Features first, and then one item a line.
fn list(library: &Crate, api: &PublicApi, modules: &BTreeSet<String>) -> String {
    let mut lines: Vec<_> = library.features.keys().map(|name| format!("feature {name}")).collect();
    let defaults = library.features.get("default").into_iter().flatten();
    lines.extend(defaults.map(|name| format!("default feature {name}")));

    let is_trait_impl = |text: String| text.starts_with("impl") && text.contains(" for ");
    let trait_impls = api.items().filter(|item| is_trait_impl(item.to_string()));
    let trait_impls: HashSet<_> = trait_impls.map(PublicItem::id).collect();
    let mut seen = HashSet::new();
    for item in api.items() {
        let line = without_private_modules(item, modules);
        // The trait says which methods such an impl has.
        let is_implied = item.parent_id().is_some_and(|parent| trait_impls.contains(&parent))
            && !line.starts_with("pub type");
        let is_promised =
            !UNPROMISED.iter().any(|name| line.contains(&format!("core::{name} for")));
        if is_promised && !is_implied && seen.insert(line.clone()) {
            lines.push(line);
        }
    }
    lines.join("\n") + "\n"
}

/// So that moving an item between private modules, ours or the standard library's, is no change.
fn without_private_modules(item: &PublicItem, public: &BTreeSet<String>) -> String {
    let mut kept: Vec<&str> = Vec::new();
    let mut tokens = item.tokens().peekable();
    while let Some(token) = tokens.next() {
        let is_private = matches!(token, Token::Identifier(name) if !public.contains(name));
        let is_below_crate = kept.last() == Some(&"::");
        if !(is_private && is_below_crate && tokens.next_if(|next| next.text() == "::").is_some()) {
            kept.push(token.text());
        }
    }
    kept.concat()
}
