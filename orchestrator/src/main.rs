//! The `stackproof` binary. The library exists so that the fuzzer can reach the parsers.

fn main() {
    stackproof::main()
}
