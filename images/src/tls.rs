//! The cryptography that every HTTPS client of the process uses.

pub(crate) fn install() {
    // This fails only when the process already has a provider, which serves as well.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, and compiles far sooner than aws-lc"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
