//! Why a file that should have a fact does not give it.

/// Each message completes the sentence "FILE …".
#[derive(Debug, thiserror::Error)]
pub enum ExtractError {
    #[error("is {found}, and the oldest that can be read is {oldest}")]
    TooOld { found: String, oldest: &'static str },
    #[error("does not export {symbol}, which {fact} is taken from")]
    NotExported {
        fact: &'static str,
        symbol: &'static str,
    },
    #[error("does not show {fact}: no path through {function} {expected}\n{listing}")]
    Undecoded {
        fact: &'static str,
        function: &'static str,
        expected: String,
        listing: String,
    },
    #[error("gives no usable {fact}: {why}")]
    Implausible { fact: &'static str, why: String },
    #[error("loads {libc}, which {source}")]
    Libc { libc: String, source: Box<Self> },
}
