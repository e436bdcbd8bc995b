//! Tokens, Docker's credentials, and who gets to see them.

use std::fs;
use std::os::unix::fs::symlink;

use oci_client::secrets::RegistryAuth;
use serde_json::{Value, json};

use super::User;
use super::mock::{reply, serve, sound};
use crate::Platform;
use crate::oci::credentials;
use crate::oci::settings::{may_follow, parse};

/// This is `me:secret` in Base64.
const LOGIN: &str = "bWU6c2VjcmV0";

fn configure(user: &User, config: &Value) {
    fs::write(user.folder.path().join("config.json"), config.to_string()).unwrap();
}

/// Each token is good for two requests. Blobs are on another host, two redirects away.
fn with_tokens(login: String) -> String {
    let store = serve(|request| match request.path.strip_prefix("/first") {
        _ if !request.authorization.is_empty() => reply("400 Leaked", ""),
        Some(path) => reply(&format!("302 Found\r\nLocation: {path}"), ""),
        None => sound(request),
    });
    let mut uses = 0;
    serve(move |request| {
        let token = format!("t{}", uses / 2);
        if request.path == "/token?scope=repository%3Alibrary%2Fapp%3Apull&service=mock" {
            let granted = reply("200 OK", json!({"token": token}).to_string());
            return if request.authorization == login {
                granted
            } else {
                reply("401 No", "wrong login")
            };
        }
        if request.authorization != format!("Bearer {token}") {
            let challenge = format!(
                r#"Bearer realm="http://{}/token",service="mock""#,
                request.host
            );
            return reply(&format!("401 No\r\nWWW-Authenticate: {challenge}"), "");
        }
        uses += 1;
        let redirect = reply(
            &format!(
                "307 Moved\r\nLocation: http://{store}/first{}",
                request.path
            ),
            "",
        );
        if request.path.contains("/blobs/") {
            redirect
        } else {
            sound(request)
        }
    })
}

#[test]
fn renews_tokens_and_keeps_them_from_other_hosts() {
    let host = with_tokens(format!("Basic {LOGIN}"));
    let user = User::with_mirror(&host);
    user.fails_with("docker login");
    configure(&user, &json!({"auths": {host: {"auth": LOGIN}}}));
    assert_eq!(user.outcome(), "pulled");
}

#[test]
fn a_mirror_never_sees_the_original_login() {
    let original = serve(sound);
    let user = User::with_mirror(&with_tokens(String::new()));
    configure(&user, &json!({"auths": {&original: {"auth": LOGIN}}}));
    user.pull(&format!("{original}/library/app:1"), Platform::Amd64)
        .unwrap();
}

#[test]
fn answers_a_basic_challenge() {
    let host = serve(
        |request| match request.authorization.strip_prefix("Basic ") {
            Some(LOGIN) => sound(request),
            _ => reply("401 No\r\nWWW-Authenticate: Basic realm=\"mock\"", ""),
        },
    );
    let user = User::with_mirror(&host);
    configure(
        &user,
        &json!({"auths": {format!("http://{host}/v2/"): {"auth": LOGIN}}}),
    );
    assert_eq!(user.outcome(), "pulled");
}

#[test]
fn finds_the_default_registrys_login_and_survives_a_broken_helper() {
    let user = User::with_mirror("unused");
    let reference = parse("ruby").unwrap();
    let server = format!("https://{}/v1/", reference.resolve_registry());
    let found = |config| {
        configure(&user, &config);
        credentials::find(&user.settings, &reference)
    };
    let login = |secret: &str| RegistryAuth::Basic("me".into(), secret.into());
    let helper = |name| user.folder.path().join(format!("docker-credential-{name}"));
    symlink(
        concat!(env!("CARGO_MANIFEST_DIR"), "/src/oci/tests/helper.sh"),
        helper("echo"),
    )
    .unwrap();
    symlink("/bin/false", helper("broken")).unwrap();
    assert_eq!(
        found(json!({"auths": {&server: {"auth": LOGIN}}})),
        login("secret")
    );
    assert_eq!(found(json!({"credsStore": "echo"})), login(&server));
    assert_eq!(
        found(json!({"credsStore": "broken", "credHelpers": {&server: "echo"}})),
        login(&server)
    );
    assert_eq!(
        found(json!({"credsStore": "echo", "auths": {&server: {"auth": LOGIN}}})),
        login(&server)
    );
    let stored = |entry| found(json!({"auths": {&server: entry}}));
    assert_eq!(
        stored(json!({"auth": "", "username": "me", "password": "plain"})),
        login("plain")
    );
    for entry in [
        json!({}),
        json!({"auth": "?"}),
        json!({"identitytoken": "t"}),
    ] {
        assert_eq!(stored(entry), RegistryAuth::Anonymous);
    }
    for helper in ["broken", "missing"] {
        assert_eq!(
            found(json!({"credsStore": helper})),
            RegistryAuth::Anonymous
        );
    }
}

#[test]
fn plain_http_is_for_loopback_only() {
    let root = |host| {
        User::with_mirror(host)
            .settings
            .route(&parse("a").unwrap())
            .map(|(_, root)| root)
    };
    let schemes = [
        ("localhost:1", "http"),
        ("[::1]:1", "http"),
        ("127.0.0.1.invalid:1", "https"),
    ];
    for (host, scheme) in schemes {
        assert_eq!(root(host).unwrap().scheme(), scheme);
    }
    for host in ["http://localhost:1", "a:b", "a/b", "a@b"] {
        assert!(root(host).is_err(), "{host}");
    }
    let local = root("localhost:1").unwrap();
    let remote = root("a.invalid").unwrap();
    assert!(may_follow(&local, &remote) && !may_follow(&remote, &local));
    assert!(!may_follow(&local, &"http://a.invalid".parse().unwrap()));
}
