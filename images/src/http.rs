//! What all HTTP clients of the crate share.

/// Chooses the cryptography for every HTTPS client of the process.
pub(crate) fn install_tls() {
    // This fails only when the process already has a provider, which serves as well.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, and compiles far sooner than aws-lc"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// Joins an error's message with those of its causes. An HTTP client's own message says only that
/// the request failed.
pub(crate) fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    Vec::from_iter(chain.map(ToString::to_string)).join(": ")
}
