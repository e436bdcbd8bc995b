//! Builds the agent for each architecture, as a static binary, and the workloads' C library, for `backend::agents` to embed.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

const ARCHITECTURES: [&str; 2] = ["x86_64", "aarch64"];
const SOURCES: [&str; 11] = [
    "Cargo.lock",
    "Cargo.toml",
    "guest-tests/Cargo.toml",
    "guest-tests/src",
    "guest-tests/workloads",
    "guest-tests/profilers",
    "guest-tests/programs",
    "profiler/Cargo.toml",
    "profiler/bpf",
    "profiler/src",
    "orchestrator/build.rs",
];

fn main() {
    let workspace = variable("CARGO_MANIFEST_DIR").join("..");
    let out = variable("OUT_DIR");
    for source in SOURCES {
        watch(&workspace.join(source));
    }
    if let Some(commit) = commit(&workspace) {
        println!("cargo::rustc-env=STACKPROOF_COMMIT={commit}");
    }
    let rustc = compiler_with_most_targets();
    let mut toolchains = Vec::new();
    for arch in ARCHITECTURES {
        for file in ["agent", "bridge"] {
            fs::write(out.join(format!("{file}-{arch}")), []).expect("cannot write to OUT_DIR");
        }
        match Toolchain::find(arch, &rustc) {
            Ok(toolchain) => toolchains.push(toolchain),
            Err(missing) => {
                println!("cargo::rerun-if-env-changed=STACKPROOF_REQUIRE_AGENTS");
                assert!(
                    env::var_os("STACKPROOF_REQUIRE_AGENTS").is_none(),
                    "no {arch} agent: {missing} is missing"
                );
                println!(
                    "cargo::warning=no {arch} agent: {missing} is missing; `./dev setup` installs it"
                );
            }
        }
    }
    if toolchains.is_empty() || env::var_os("CARGO_CFG_FUZZING").is_some() {
        return;
    }
    let folder = agents_folder(&out);
    build_agents(&rustc, &toolchains, &workspace, &folder);
    for toolchain in &toolchains {
        let arch = toolchain.arch;
        toolchain.build_bridge(&workspace, &out.join(format!("bridge-{arch}")));
        let agent = folder.join(target_of(arch)).join("agent/stackproof-agent");
        fs::copy(agent, out.join(format!("agent-{arch}"))).expect("cargo built no agent");
    }
}

/// For reports. There is none in a source archive, even one that is unpacked in another repository.
fn commit(workspace: &Path) -> Option<String> {
    let git = |words: &[&str]| {
        let output = Command::new("git")
            .args(words)
            .current_dir(workspace)
            .output()
            .ok()?;
        Some(
            String::from_utf8(output.stdout)
                .ok()
                .filter(|_| output.status.success())?
                .trim_end()
                .to_owned(),
        )
    };
    workspace.join(".git").exists().then_some(())?;
    let log = workspace.join(git(&["rev-parse", "--git-path", "logs/HEAD"])?);
    log.exists().then(|| watch(&log));
    git(&["rev-parse", "HEAD"])
}

fn target_of(arch: &str) -> String {
    format!("{arch}-unknown-linux-gnu")
}

fn has_target(rustc: &Path, arch: &str) -> bool {
    library_of(rustc, &target_of(arch)).is_some_and(|library| library.is_dir())
}

/// One compiler builds both agents, so that their procedural macros are compiled once. It is
/// cargo's own, unless the one that `./dev setup` installed has more targets.
fn compiler_with_most_targets() -> PathBuf {
    let targets_of = |rustc: &PathBuf| {
        let architectures = ARCHITECTURES.into_iter();
        architectures.filter(|arch| has_target(rustc, arch)).count()
    };
    let own = variable("RUSTC");
    let installed = data_folder().map(|data| data.join("rust/bin/rustc"));
    installed
        .filter(|installed| targets_of(installed) > targets_of(&own))
        .unwrap_or(own)
}

struct Toolchain {
    arch: &'static str,
    linker: PathBuf,
}

impl Toolchain {
    /// The error names what is missing. Cargo then reruns this script once that appears.
    fn find(arch: &'static str, rustc: &Path) -> Result<Self, String> {
        let target = target_of(arch);
        if !has_target(rustc, arch) {
            // rustup adds a target beside the others: rustlib/TARGET/lib.
            let library = library_of(&variable("RUSTC"), &target);
            library
                .as_deref()
                .and_then(|library| library.ancestors().nth(2))
                .into_iter()
                .for_each(watch);
            // Cargo reruns the script on every build while a watched path does not exist.
            data_folder()
                .filter(|data| fs::create_dir_all(data).is_ok())
                .inspect(|data| watch(data));
            return Err(format!("Rust's standard library for {target}"));
        }
        let name = if arch == env::consts::ARCH {
            "cc".into()
        } else {
            format!("{arch}-linux-gnu-gcc")
        };
        let path = env::var_os("PATH").unwrap_or_default();
        let Some(linker) = env::split_paths(&path)
            .map(|folder| folder.join(&name))
            .find(|at| at.is_file())
        else {
            println!("cargo::rerun-if-env-changed=PATH");
            watch(&Path::new("/usr/bin").join(&name));
            return Err(format!("the linker {name}"));
        };
        if !has_static_libc(&linker) {
            // Cargo reruns the script on every build while a watched path does not exist.
            // That is wanted here, since nothing tells where the library will be installed.
            watch(Path::new("no-static-libc"));
            return Err(format!("the static libc of {name}"));
        }
        Ok(Self { arch, linker })
    }

    fn build_bridge(&self, workspace: &Path, output: &Path) {
        let mut compiler = Command::new(&self.linker);
        compiler.args([
            "-O2",
            "-Wall",
            "-Wextra",
            "-shared",
            "-fPIC",
            "-nostdlib",
            "-ffreestanding",
            "-fomit-frame-pointer",
        ]);
        compiler.args([
            "-fno-stack-protector",
            "-fasynchronous-unwind-tables",
            "-Wl,--eh-frame-hdr,-z,norelro",
            "-o",
        ]);
        let status = compiler
            .arg(output)
            .arg(workspace.join("guest-tests/workloads/bridge/bridge.c"))
            .status();
        assert!(
            status.is_ok_and(|status| status.success()),
            "the bridge for {} does not compile",
            self.arch
        );
    }
}

fn build_agents(rustc: &Path, toolchains: &[Toolchain], workspace: &Path, folder: &Path) {
    let mut cargo = Command::new(variable("CARGO"));
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(configures_the_outer_build) {
            cargo.env_remove(name);
        }
    }
    cargo
        .current_dir(workspace)
        .args(["build", "--profile=agent", "--locked"])
        .args(["--package=stackproof-guest", "--features=agent"])
        .arg("--bin=stackproof-agent")
        // The outer cargo holds the locks of its own folders until this script ends.
        .env("CARGO_TARGET_DIR", folder)
        .env("CARGO_BUILD_BUILD_DIR", folder)
        .env("RUSTC", rustc)
        .env(
            "CARGO_ENCODED_RUSTFLAGS",
            "-Ctarget-feature=+crt-static\x1f-Crelocation-model=static",
        );
    for Toolchain { arch, linker } in toolchains {
        let target = target_of(arch);
        let in_variables = target.to_uppercase().replace('-', "_");
        cargo
            .args(["--target", &target])
            .env(format!("CARGO_TARGET_{in_variables}_LINKER"), linker);
    }
    let status = cargo.status().expect("cannot start cargo");
    assert!(status.success(), "the agents do not compile");
}

/// Without the library, the compiler prints the bare name.
fn has_static_libc(compiler: &Path) -> bool {
    let answer = Command::new(compiler)
        .arg("-print-file-name=libc.a")
        .output();
    answer.is_ok_and(|answer| answer.stdout.starts_with(b"/"))
}

fn configures_the_outer_build(variable: &str) -> bool {
    const PREFIXES: [&str; 7] = [
        "RUSTC",
        "RUSTFLAGS",
        "CLIPPY",
        "CARGO_BUILD_RUST",
        "CARGO_CFG_",
        "CARGO_FEATURE_",
        "CARGO_PROFILE_",
    ];
    PREFIXES.iter().any(|prefix| variable.starts_with(prefix))
}

/// Where a compiler would keep a target's standard library.
fn library_of(rustc: &Path, target: &str) -> Option<PathBuf> {
    let output = Command::new(rustc)
        .args(["--print", "target-libdir", "--target", target])
        .output()
        .ok()?;
    Some(
        String::from_utf8(output.stdout)
            .ok()
            .filter(|_| output.status.success())?
            .trim_end()
            .into(),
    )
}

/// Where `./dev setup` puts a toolchain.
fn data_folder() -> Option<PathBuf> {
    let set = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    Some(
        set("XDG_DATA_HOME")
            .or_else(|| Some(set("HOME")?.join(".local/share")))?
            .join("stackproof"),
    )
}

/// One folder for all profiles: `out` is `target/PROFILE/build/PACKAGE/out`.
fn agents_folder(out: &Path) -> PathBuf {
    let build = out.ancestors().find(|folder| folder.ends_with("build"));
    build
        .and_then(|build| build.ancestors().nth(2))
        .unwrap_or(out)
        .join("agents")
}

fn variable(name: &str) -> PathBuf {
    env::var_os(name)
        .unwrap_or_else(|| panic!("cargo did not set {name}"))
        .into()
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}
