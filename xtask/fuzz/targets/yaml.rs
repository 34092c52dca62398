//! DL4J's configurations in YAML.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = nd_dl4j::config::Config::from_yaml(text);
});
