//! The `stackproof` command.

mod verdict;

fn main() -> std::process::ExitCode {
    verdict::Exit::Untested.into()
}
