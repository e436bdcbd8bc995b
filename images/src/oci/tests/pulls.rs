//! Pulls from a real registry, and from ones that misbehave.

use std::time::{Duration, Instant};

use serde_json::json;

use super::mock::{reply, serve, sound};
use super::registry::{Image, Registry, digest, layer};
use super::{User, app, file};
use crate::Platform::{Amd64, Arm64};
use crate::oci::pull;
use crate::{Cache, Error};

#[test]
fn pulls_by_tag_by_digest_and_from_the_cache() {
    let Some(registry) = Registry::start() else {
        return;
    };
    let layers = |top| [layer(&["file = base", "gone"]), layer(&[top, ".wh.gone"])];
    let amd64 = Image {
        architecture: "amd64",
        layers: &layers("file = amd"),
        env: &["A=b=c", "PATH=/opt"],
    };
    let arm64 = Image {
        architecture: "arm64",
        layers: &layers("file = arm"),
        env: &[],
    };
    let content = registry.push("library/app", "1", &[amd64, arm64]);
    registry.push("library/app", "2", &[amd64]);
    let user = User::with_mirror(registry.host());
    let first = user.pull("app:1", Amd64).unwrap();
    let arm = user.pull("app:1", Arm64).unwrap();
    assert_eq!([file(&first), file(&arm)], ["amd", "arm"]);
    assert!(!first.tree.root().join("gone").exists());
    assert_eq!(
        first.env,
        [("A".into(), "b=c".into()), ("PATH".into(), "/opt".into())]
    );
    assert!(arm.env[0].1.ends_with(":/bin"));
    let manifest = format!("sha256:{}", first.packages[0].sha256);
    assert_eq!(content.index["manifests"][1]["digest"], manifest);
    assert_eq!(
        pull::tags(&user.cache, &user.settings, "app").unwrap(),
        ["1", "2"]
    );

    let mut direct = User::with_mirror(registry.host());
    direct.settings.mirror = None;
    let by_digest = format!("{}/library/app@{manifest}", registry.host());
    assert_eq!(file(&direct.pull(&by_digest, Amd64).unwrap()), "amd");
    for reference in [by_digest.as_str(), "app:2"] {
        let error = user.pull(reference, Arm64).unwrap_err().to_string();
        assert!(
            error.contains("no linux/arm64 image (it has: linux/amd64)"),
            "{error}"
        );
    }
    assert!(
        user.pull("app:3", Amd64)
            .unwrap_err()
            .to_string()
            .contains("check the name and the tag")
    );

    let locked = User::with_mirror(registry.host());
    locked
        .cache
        .remember("image amd64: app:deleted", &first.packages)
        .unwrap();
    assert_eq!(file(&locked.pull("app:deleted", Amd64).unwrap()), "amd");

    let offline = User {
        cache: Cache::open(user.cache.root(), true).unwrap(),
        ..user
    };
    assert_eq!(
        offline.pull("app:1", Amd64).unwrap().packages,
        first.packages
    );
    assert!(matches!(
        offline.pull("app:2", Amd64),
        Err(Error::Offline { .. })
    ));
}

#[test]
fn refuses_a_wrong_digest_anywhere() {
    let content = app();
    let image = content.index["manifests"][1]["digest"].as_str().unwrap();
    let manifest: serde_json::Value = serde_json::from_slice(&content.manifests[image]).unwrap();
    let parts =
        [&manifest["config"], &manifest["layers"][0]].map(|part| part["digest"].as_str().unwrap());
    for wrong in [image, parts[0], parts[1]].map(str::to_owned) {
        let host = serve(move |request| {
            if request.path.ends_with(&wrong) {
                reply("200 OK", "{}")
            } else {
                sound(request)
            }
        });
        User::with_mirror(&host).fails_with("does not have the digest");
    }
    let status = format!("200 OK\r\nDocker-Content-Digest: {}", digest(b"other"));
    User::with_mirror(&serve(move |_| reply(&status, app().index.to_string())))
        .fails_with("does not have the digest");
}

#[test]
fn waits_as_long_as_a_rate_limit_asks() {
    let mut first = None;
    let host =
        serve(
            move |request| match first.get_or_insert_with(Instant::now).elapsed().as_secs() {
                0 => reply("429 Slow\r\nRetry-After: 1", ""),
                _ => sound(request),
            },
        );
    assert_eq!(User::with_mirror(&host).outcome(), "pulled");
    for wait in ["0", "3600", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        let host = serve(move |_| reply(&format!("429 Slow\r\nRetry-After: {wait}"), ""));
        User::with_mirror(&host).fails_with("limits the rate");
    }
}

#[test]
fn starts_a_stalled_blob_again() {
    let mut requests = 0;
    let mut user = User::with_mirror(&serve(move |request| {
        let mut answer = sound(request);
        requests += 1;
        answer.truncate(answer.len() - usize::from(requests == 4));
        answer
    }));
    user.settings.stall = Duration::from_secs(1);
    assert_eq!(user.outcome(), "pulled");
}

#[test]
fn an_unreachable_registry_names_the_ways_out() {
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    for host in [
        closed.local_addr().unwrap().to_string(),
        serve(|_| Vec::new()),
    ] {
        let user = User::with_mirror(&host);
        let start = Instant::now();
        let error = user.outcome();
        assert!(start.elapsed() < Duration::from_secs(15));
        for text in [
            "app:1",
            "STACKPROOF_REGISTRY_MIRROR",
            "docker-daemon:NAME",
            "docker save",
        ] {
            assert!(error.contains(text), "{error}");
        }
    }
}

#[test]
fn refuses_what_is_past_a_limit() {
    let part = |size: u64| json!({"mediaType": "a/b", "digest": digest(b""), "size": size});
    let manifest =
        |layers| json!({"schemaVersion": 2, "config": part(1), "layers": layers}).to_string();
    for body in [
        " ".repeat(5 << 20),
        manifest(vec![part(1); 513]),
        manifest(vec![part(1 << 40)]),
    ] {
        User::with_mirror(&serve(move |_| reply("200 OK", &body))).fails_with("the limit");
    }
    User::with_mirror(&serve(|_| reply("302 Found\r\nLocation: /", ""))).fails_with("without end");
}

#[test]
fn follows_pages_of_tags() {
    let user = User::with_mirror(&serve(|request| match request.path.as_str() {
        "/v2/library/app/tags/list" => reply(
            "200 OK\r\nLink: </v2/library/app/tags/list?last=a>; rel=\"next\"",
            r#"{"tags": ["a"]}"#,
        ),
        _ => reply("200 OK", r#"{"tags": ["b"]}"#),
    }));
    assert_eq!(
        pull::tags(&user.cache, &user.settings, "app").unwrap(),
        ["a", "b"]
    );
}
