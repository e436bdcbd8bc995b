//! `stackproof decode`: what the evaluator makes of some machine code.

use std::io::{self, Write};

use anyhow::{Context, ensure};
use stackproof_profiler::{Arch, inspect};

use crate::verdict::Exit;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// x86_64 or aarch64
    #[arg(long)]
    arch: Arch,
    /// The code in memory order, as in '48 8b 47 10 c3' or '0x48, 0x8b'
    #[arg(long, value_name = "BYTES")]
    hex: String,
    /// Where the code starts, in hexadecimal
    #[arg(long, default_value = "0", value_parser = address)]
    address: u64,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let code = bytes(&args.hex)?;
    let decoding = inspect::decode(args.arch, &code, args.address);
    ensure!(
        !decoding.instructions.is_empty(),
        "--hex does not start with a whole {} instruction",
        args.arch
    );
    let mut out = io::stdout().lock();
    for line in &decoding.instructions {
        writeln!(out, "{line}")?;
    }
    if decoding.undecoded > 0 {
        writeln!(
            out,
            "the last {} of {} bytes are not an instruction",
            decoding.undecoded,
            code.len()
        )?;
    }
    for (number, events) in (1..).zip(&decoding.paths) {
        let description = if events.is_empty() {
            "ends with no call and no result".into()
        } else {
            events.join("\n  ")
        };
        writeln!(out, "\npath {number}\n  {description}")?;
    }
    Ok(Exit::Success)
}

fn bytes(text: &str) -> anyhow::Result<Vec<u8>> {
    let plain = text
        .to_ascii_lowercase()
        .replace("0x", " ")
        .replace("\\x", " ");
    let groups = plain.split(|letter: char| letter.is_whitespace() || letter == ',');
    let decoded = groups.map(|group| {
        hex::decode(group).with_context(|| format!("--hex: `{group}` is not whole bytes"))
    });
    Ok(decoded.collect::<anyhow::Result<Vec<_>>>()?.concat())
}

fn address(text: &str) -> Result<u64, std::num::ParseIntError> {
    u64::from_str_radix(text.trim_start_matches("0x"), 16)
}

#[cfg(test)]
mod tests {
    use super::bytes;

    #[test]
    fn takes_bytes_as_tools_print_them() {
        for text in ["488bc3", "48 8B\nc3", "0x48, 0x8b, 0xc3,", r"\x48\x8b\xc3"] {
            assert_eq!(bytes(text).unwrap(), [0x48, 0x8b, 0xc3], "{text}");
        }
        assert!(bytes("4 8").is_err() && bytes("zz").is_err());
    }
}
