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
    for arch in ARCHITECTURES {
        let bridge = out.join(format!("bridge-{arch}"));
        fs::write(&bridge, []).expect("cannot write to OUT_DIR");
        let agent = match Toolchain::find(arch) {
            Ok(_) if env::var_os("CARGO_CFG_FUZZING").is_some() => Vec::new(),
            Ok(toolchain) => {
                toolchain.build_bridge(&workspace, &bridge);
                toolchain.build(&workspace, &agents_folder(&out))
            }
            Err(missing) => {
                println!("cargo::rerun-if-env-changed=STACKPROOF_REQUIRE_AGENTS");
                assert!(
                    env::var_os("STACKPROOF_REQUIRE_AGENTS").is_none(),
                    "no {arch} agent: {missing} is missing"
                );
                println!(
                    "cargo::warning=no {arch} agent: {missing} is missing; `./dev setup` installs it"
                );
                Vec::new()
            }
        };
        fs::write(out.join(format!("agent-{arch}")), agent).expect("cannot write to OUT_DIR");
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

struct Toolchain {
    target: String,
    rustc: PathBuf,
    linker: PathBuf,
}

impl Toolchain {
    /// The error names what is missing. Cargo then reruns this script once that appears.
    fn find(arch: &str) -> Result<Self, String> {
        let target = format!("{arch}-unknown-linux-gnu");
        let compilers = [
            Some(variable("RUSTC")),
            data_folder().map(|data| data.join("rust/bin/rustc")),
        ];
        let rustc = compilers
            .iter()
            .flatten()
            .find(|rustc| library_of(rustc, &target).is_some_and(|at| at.is_dir()));
        let Some(rustc) = rustc.cloned() else {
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
        };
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
        Ok(Self {
            target,
            rustc,
            linker,
        })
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
            self.target
        );
    }

    fn build(&self, workspace: &Path, folder: &Path) -> Vec<u8> {
        // Two compilers in one folder would rebuild each other's procedural macros.
        let folder = folder.join(if self.rustc == variable("RUSTC") {
            "host"
        } else {
            "installed"
        });
        let mut cargo = Command::new(variable("CARGO"));
        for (name, _) in env::vars_os() {
            if name.to_str().is_some_and(configures_the_outer_build) {
                cargo.env_remove(name);
            }
        }
        let linker_variable = format!(
            "CARGO_TARGET_{}_LINKER",
            self.target.to_uppercase().replace('-', "_")
        );
        cargo
            .current_dir(workspace)
            .args([
                "build",
                "--profile=agent",
                "--locked",
                "--target",
                &self.target,
            ])
            .args([
                "--package",
                "stackproof-guest",
                "--features",
                "agent",
                "--bin",
                "stackproof-agent",
            ])
            // The outer cargo holds the locks of its own folders until this script ends.
            .env("CARGO_TARGET_DIR", &folder)
            .env("CARGO_BUILD_BUILD_DIR", &folder)
            .env("RUSTC", &self.rustc)
            .env(linker_variable, &self.linker)
            .env(
                "CARGO_ENCODED_RUSTFLAGS",
                "-Ctarget-feature=+crt-static\x1f-Crelocation-model=static",
            );
        let status = cargo.status().expect("cannot start cargo");
        assert!(
            status.success(),
            "the agent for {} does not compile",
            self.target
        );
        fs::read(folder.join(&self.target).join("agent/stackproof-agent"))
            .expect("cargo built no agent")
    }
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
