//! Builds that come as images, from a real registry on loopback and from the real engine.

#[path = "../../../images/tests/registry/mod.rs"]
pub mod registry;

use std::{
    fs::{self, File},
    io::{self, Read},
    net::TcpListener,
    os::unix::fs::symlink,
    process::Command,
    time::{Duration, Instant},
};

use object::{LittleEndian, Object, ObjectSection, read::elf::ElfFile64};
use registry::{Image, Registry, layer};
use serde_json::Value;
use stackproof_images::{Debian, Platform, Source, Tree};
use stackproof_profiler::inspect::strip;

use crate::{
    builds::{cache, in_conda},
    docker::Imported,
    sandbox::{Ended, Sandbox},
};

pub const TRIALS: &[(&str, fn())] = &[
    ("alpine_runs_in_vms_and_with_only_docker", || alpine(false)),
    (
        "an_unreachable_registry_is_an_error_with_the_ways_out",
        unreachable,
    ),
    (
        "the_engines_own_image_takes_steps_and_can_be_saved",
        engine_image,
    ),
    ("an_install_prefix_goes_on_a_base_distro", install_prefix),
];

/// It compiles four interpreters.
pub const SLOW: &[(&str, fn())] = &[("alpine_with_musl_in_every_image", || alpine(true))];

fn tree(source: &Source, platform: Platform) -> Tree {
    stackproof_images::rootfs(&cache(), source, platform)
        .expect("a root filesystem")
        .tree
}

fn musl(runtime: &str, platform: Platform) -> Tree {
    tree(
        &Source::Recipe {
            suite: "trixie".into(),
            name: format!("musl-{runtime}"),
        },
        platform,
    )
}

fn tar(tree: &Tree) -> File {
    tree.tar(&cache(), &[]).expect("a tar file")
}

/// The official Python is stripped, and may have no build id.
fn like_the_official_python(tree: &Tree) -> Tree {
    let library = "/usr/local/lib/libpython3.13.so.1.0";
    let mut bytes =
        strip(&fs::read(tree.host_path(library.as_ref()).expect("libpython")).expect("a file"))
            .expect("ELF");
    let elf = ElfFile64::<LittleEndian>::parse(&*bytes).expect("ELF");
    let (start, size) = elf
        .section_by_name(".note.gnu.build-id")
        .and_then(|note| note.file_range())
        .unwrap_or_default();
    bytes[start as usize..][..size as usize].fill(0);
    tree.replacing(&cache(), &[(library.into(), bytes)])
        .expect("a tree")
}

/// The command lies in a folder that only the image's `PATH` has, behind an absolute link. A lower
/// layer's file would be found first, were it not whited out.
fn layers(runtime: &str, platform: Platform, on_musl: bool) -> Vec<Vec<u8>> {
    let (command, package) = if runtime == "ruby" {
        ("ruby", "ruby3.3")
    } else {
        ("python3", "python3.13")
    };
    let (tree, real) = match (on_musl, runtime) {
        (false, _) => (
            tree(&Source::Debian(Debian::of("trixie", &[package])), platform),
            format!("/usr/bin/{package}"),
        ),
        (true, "ruby") => (musl(runtime, platform), "/usr/local/bin/ruby".into()),
        (true, _) => (
            like_the_official_python(&musl(runtime, platform)),
            "/usr/local/bin/python3.13".into(),
        ),
    };
    let mut files = Vec::new();
    tar(&tree).read_to_end(&mut files).expect("a tar file");
    let stale = layer(&[&format!("old/{command} = #!/bin/false")]);
    vec![
        stale,
        files,
        layer(&[
            &format!("old/.wh.{command}"),
            &format!("app/{command} -> {real}"),
        ]),
    ]
}

fn verdicts(sandbox: &Sandbox) -> Vec<String> {
    let results = sandbox.results();
    let describe = |cell: &Value| {
        format!("{} {} {}", cell["arch"], cell["backend"], cell["verdict"]).replace('"', "")
    };
    results["cells"]
        .as_array()
        .into_iter()
        .flatten()
        .map(describe)
        .collect()
}

fn alpine(all_on_musl: bool) {
    let Some(registry) = Registry::start() else {
        return;
    };
    for (runtime, versions) in [("python", ["3.13", "3.14"]), ("ruby", ["3.3", "3.4"])] {
        let amd64 = layers(runtime, Platform::Amd64, all_on_musl || runtime == "ruby");
        let arm64 = layers(runtime, Platform::Arm64, all_on_musl);
        let images = [("amd64", &amd64), ("arm64", &arm64)].map(|(architecture, layers)| Image {
            architecture,
            layers,
            env: &["PATH=/old:/app"],
        });
        versions.iter().for_each(|version| {
            drop(registry.push(
                &format!("library/{runtime}"),
                &format!("{version}-alpine"),
                &images,
            ))
        });
    }
    let sandbox = Sandbox::new();
    // A cache of its own, so that no later run takes these for the official images.
    fs::create_dir_all(sandbox.path("cache")).expect("a folder");
    for shared in ["debs", "lists", "kernels"] {
        fs::create_dir_all(cache().root().join(shared))
            .and_then(|()| {
                symlink(
                    cache().root().join(shared),
                    sandbox.path("cache").join(shared),
                )
            })
            .expect("a link");
    }
    let run = |path: Option<&str>| {
        let workloads = if all_on_musl { "" } else { "--workload chain" };
        let mut command = sandbox.command(&format!(
            "--distro alpine --build python*,ruby* {workloads}"
        ));
        command
            .env("STACKPROOF_REGISTRY_MIRROR", registry.host())
            .env("STACKPROOF_CACHE", sandbox.path("cache"));
        Ended::of(command.envs(path.map(|path| ("PATH", path))))
    };

    run(Some("/nowhere"))
        .exits(0)
        .says("auto: chose docker for 4 cells")
        .says("left out alpine/ruby3.4/aarch64");
    assert_eq!(verdicts(&sandbox), ["x86_64 docker new"; 4]);
    let mut sweep = sandbox.command("sweep 'image:ruby:3.*-alpine'");
    sweep
        .env("STACKPROOF_REGISTRY_MIRROR", registry.host())
        .env("STACKPROOF_CACHE", sandbox.path("cache"));
    Ended::of(&mut sweep)
        .exits(0)
        .says("2 releases, to 3.4-alpine");
    run(None).exits(0).says("auto: chose qemu for 8 cells");
    assert_eq!(
        verdicts(&sandbox),
        [["x86_64 qemu-6.12 new", "aarch64 qemu-6.12 new"]; 4].concat()
    );
}

fn unreachable() {
    let silent = TcpListener::bind("127.0.0.1:0").expect("a port");
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("--distro alpine");
    command.env(
        "STACKPROOF_REGISTRY_MIRROR",
        silent.local_addr().expect("an address").to_string(),
    );
    let started = Instant::now();
    let ended = Ended::of(command.env("STACKPROOF_CACHE", sandbox.path("cache")));
    // One deadline for the run, and not one for each of its cells.
    assert!(
        started.elapsed() < Duration::from_secs(20),
        "{:?}",
        started.elapsed()
    );
    ended
        .exits(4)
        .says("cannot pull ruby:3.4-alpine")
        .says("docker-daemon:NAME")
        .says("16 error");
}

fn with_builds(builds: &str, distro: &str) -> Sandbox {
    Sandbox::with_matrix(&format!(
        "version: 1\ndefaults: {{ arch: [x86_64], backends: [docker] }}\ndistros:\n  mine:\n{distro}    builds:\n{builds}"
    ))
}

fn engine_image() {
    let image = Imported::of(&musl("ruby", Platform::Amd64), "ruby", &[]);
    let install =
        r#"ruby --disable-gems -e 'File.symlink("/usr/local/bin/ruby", "/bin/installed")'"#;
    let build = |name, rest: &str| {
        format!(
            "      {name}:\n        runtime: ruby\n        {}\n",
            rest.replace("; ", "\n        ")
        )
    };
    let in_engine = format!("image: docker-daemon:{}", image.0);
    let builds = [
        build(
            "stepped",
            &format!("{in_engine}; command: installed; run:;   - {install}"),
        ),
        build("saved", "image: ./saved.tar; command: ruby"),
        build(
            "broken",
            &format!(
                "{in_engine}; command: ruby; run: ['echo no such package && exit 100', 'true']"
            ),
        ),
    ];
    let sandbox = with_builds(&builds.concat(), "");
    let save = Command::new("docker")
        .args(["save", &image.0])
        .output()
        .expect("docker");
    io::copy(
        &mut &save.stdout[..],
        &mut File::create(sandbox.path("saved.tar")).expect("a file"),
    )
    .expect("a file");
    sandbox
        .run("--workload chain")
        .exits(4)
        .says("status 100")
        .says("no such package");
    assert_eq!(
        verdicts(&sandbox),
        [
            "x86_64 docker new",
            "x86_64 docker new",
            "x86_64 docker error"
        ]
    );

    let without_engine = |build| {
        let mut command = sandbox.command(&format!("--backend static --build {build}"));
        Ended::of(command.envs([("DOCKER_HOST", "unix:///nowhere"), ("PATH", "/nowhere")]))
    };
    sandbox.write(
        "matrix.yaml",
        &sandbox
            .read("matrix.yaml")
            .replace(&in_engine, "image: ./saved.tar"),
    );
    // What steps install is remembered by the image's name, so they run once more.
    sandbox.run("--backend static --build stepped").exits(0);
    without_engine("stepped").exits(0);
    without_engine("broken")
        .exits(4)
        .says("`run:` needs a Docker engine for amd64");
}

fn install_prefix() {
    let prefix = in_conda("python=3.14.5=habeac84_100_cp314", "/");
    let build = format!(
        "      own: {{ runtime: cpython, path: {prefix:?}, packages: [libffi8], command: python3.14 }}\n"
    );
    let sandbox = with_builds(&build, "    debian: trixie\n");
    sandbox.run("--workload chain").exits(0);
    assert_eq!(sandbox.only_cell("new")["version"], "3.14.5");
}
