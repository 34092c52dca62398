//! The `nd4rs` program.

fn main() -> std::process::ExitCode {
    nd_cli::main(std::env::args_os()).into()
}
