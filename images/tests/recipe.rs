//! The `recipe` source as a caller sees it, without a network.

use stackproof_images::{Cache, Platform, Source, recipe, rootfs};

const HOST: Platform = if cfg!(target_arch = "aarch64") {
    Platform::Arm64
} else {
    Platform::Amd64
};

#[expect(clippy::unwrap_used, reason = "this is a test")]
fn offline_error(suite: &str, name: &str) -> String {
    let root = tempfile::tempdir().unwrap();
    let source = Source::Recipe {
        suite: suite.into(),
        name: name.into(),
    };
    rootfs(&Cache::open(root.path(), true).unwrap(), &source, HOST)
        .unwrap_err()
        .to_string()
}

#[test]
fn an_unknown_recipe_lists_the_known_ones() {
    assert_eq!(
        offline_error("trixie", "musl-perl"),
        "there is no recipe \"musl-perl\"; choose one of embed-python, musl-python, musl-ruby, \
         musl-ruby-static, musl-ruby-yjit, native-gcc, native-clang, native-hardened, native-musl, \
         native-wine, standalone-python, standalone-python-bolt, php-zts, perl-unthreaded"
    );
}

#[test]
fn offline_names_the_sources_that_are_missing() {
    assert_eq!(
        offline_error("trixie", "musl-ruby"),
        "dash, ruby3.3 from Debian trixie-source is not in the cache; run once without --offline \
         to fetch it"
    );
}

#[test]
fn every_recipe_refuses_a_suite_that_is_a_path() {
    for name in recipe::names() {
        let message = offline_error("../trixie", name);
        assert!(
            message.starts_with("\"../trixie\" is not a valid Debian suite"),
            "{message}"
        );
    }
}
