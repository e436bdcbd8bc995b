//! Kernels from elsewhere than Debian's archive. Each is Debian's, packed as its source would be.

use std::{
    fs,
    io::{self, Write},
    path::Path,
    process::Command,
};

use flate2::{Compression, write::GzEncoder};
use stackproof_images::{Debian, KernelSource, Platform::Amd64, Source, unpack_kernel};

use crate::{
    builds::cache,
    images::registry::{Image, Registry},
    repository::{Manager::Dnf, Repository},
    sandbox::{Ended, Sandbox},
};

pub const TRIALS: &[(&str, fn())] = &[("the_users_own_boots_by_path", by_path)];

pub const SLOW: &[(&str, fn())] = &[
    ("one_that_dnf_installs_in_an_image_boots", from_an_image),
    ("a_unified_one_without_pvh_boots_from_a_tarball", unified),
];

const CELL: &str = "--distro debian-trixie --build ruby3.3 --arch x86_64 --workload chain";

/// Unpacks the packages of Debian's kernel in `folder`, and gives its release.
fn unpack_debians(folder: &Path) -> String {
    let source = KernelSource::Debian {
        suite: "trixie".into(),
        flavour: None,
    };
    let kernel = stackproof_images::kernel(&cache(), &source, Amd64).expect("Debian's kernel");
    for package in &kernel.packages {
        let entry = cache().root().join("debs").join(&package.sha256);
        let mut unpack = Command::new("dpkg-deb");
        unpack.arg("--extract").arg(entry.join("package.deb"));
        Ended::of(unpack.arg(folder)).exits(0);
    }
    kernel.release.expect("a release")
}

fn add_kernel(sandbox: &Sandbox, entry: &str) {
    let matrix = sandbox.read("matrix.yaml");
    let kernels = format!("\nkernels:\n  {entry}\n");
    sandbox.write("matrix.yaml", &matrix.replacen("\nkernels:\n", &kernels, 1));
}

#[track_caller]
fn assert_proven(sandbox: &Sandbox, release: &str) {
    let cell = sandbox.only_cell("new");
    assert_eq!(cell["kernel_release"], release);
    assert_eq!(cell["facts"]["kernel.tpbase"]["confirmed"], "probe");
}

fn by_path() {
    let sandbox = Sandbox::new();
    let release = unpack_debians(&sandbox.path("mine"));
    let files =
        format!("path: mine/boot/vmlinuz-{release}, modules: mine/usr/lib/modules/{release}");
    add_kernel(&sandbox, &format!("mine: {{ {files} }}"));
    sandbox.run(&format!("{CELL} --kernel mine")).exits(0);
    assert_proven(&sandbox, &release);

    sandbox.write("notes.txt", "no kernel");
    add_kernel(&sandbox, "text: { path: notes.txt }");
    sandbox
        .run(&format!("{CELL} --kernel text"))
        .exits(4)
        .says("this kernel cannot be used");
}

fn from_an_image() {
    let Some(registry) = Registry::start() else {
        return;
    };
    let base = Source::Debian(Debian::of("trixie", &Dnf.packages()));
    let base = stackproof_images::rootfs(&cache(), &base, Amd64).expect("a tree");
    let mut layer = Vec::new();
    let mut tar = base.tree.tar(&cache(), &[]).expect("a tar file");
    io::copy(&mut tar, &mut layer).expect("a tar file");
    let image = Image {
        architecture: "amd64",
        layers: &[layer],
        env: &[],
    };
    registry.push("distro", "1", &[image]);

    // Fedora's package has the image beside the modules, and nothing in /boot.
    let sandbox = Sandbox::new();
    let root = sandbox.path("package");
    let release = unpack_debians(&root);
    let beside_modules = root.join(format!("usr/lib/modules/{release}/vmlinuz"));
    fs::rename(root.join(format!("boot/vmlinuz-{release}")), beside_modules).expect("a file");
    fs::remove_dir_all(root.join("boot")).expect("a folder");
    let repository = Repository::start(Dnf);
    repository.publish("kernel-core", "6.12", &root);

    let image = format!("image: \"{}/distro:1\"", registry.host());
    let steps = repository.steps_to_install("kernel-core");
    add_kernel(&sandbox, &format!("mine: {{ {image}, run: {steps} }}"));
    add_kernel(&sandbox, &format!("none: {{ {image} }}"));
    let run = |kernel| {
        let mut command = sandbox.command(&format!("{CELL} --kernel {kernel}"));
        Ended::of(command.env("STACKPROOF_REGISTRY_MIRROR", registry.host()))
    };
    run("mine").exits(0);
    assert_proven(&sandbox, &release);
    let lock = sandbox.read("results/matrix.lock");
    assert!(lock.contains("- kernel-core 6.12-1 "), "{lock}");
    run("none").exits(4).says("no `lib/modules/RELEASE`");
}

/// Gives the kernel as an ELF file without the note that holds its PVH entry point.
fn without_pvh(bzimage: &[u8]) -> Vec<u8> {
    let mut elf = unpack_kernel(bzimage).expect("a kernel");
    // The note's type, which is 18, and its name.
    let note = memchr::memmem::rfind(&elf, b"\x12\0\0\0Xen\0").expect("the note");
    elf[note] = 0x7f;
    elf
}

/// Points a bzImage's header at another ELF file. Its decompressor does not read the header, so
/// the image still boots.
fn with_payload(mut bzimage: Vec<u8>, elf: &[u8]) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(elf).expect("gzip");
    let payload = gzip.finish().expect("gzip");
    let offset = bzimage.len() - (usize::from(bzimage[0x1f1]) + 1) * 512;
    for (at, value) in [(0x248, offset), (0x24c, payload.len())] {
        bzimage[at..at + 4].copy_from_slice(&(value as u32).to_le_bytes());
    }
    [bzimage, payload].concat()
}

fn unified() {
    let sandbox = Sandbox::new();
    let release = unpack_debians(&sandbox.path("mine"));
    let bzimage = fs::read(sandbox.path(&format!("mine/boot/vmlinuz-{release}"))).expect("a file");
    let elf = without_pvh(&bzimage);
    fs::write(sandbox.path("vmlinux"), &elf).expect("a file");
    fs::write(sandbox.path("bzImage"), with_payload(bzimage, &elf)).expect("a file");
    let pack = format!(
        "x86_64-linux-gnu-objcopy -I binary -O elf64-x86-64 --rename-section .data=.linux bzImage linux.o
         x86_64-linux-gnu-ld -m i386pep -e 0 -o mine/usr/lib/modules/{release}/vmlinuz-virt.efi linux.o
         tar -cf kernel.tar -C mine usr"
    );
    let mut shell = Command::new("sh");
    Ended::of(shell.args(["-ec", &pack]).current_dir(sandbox.path("."))).exits(0);

    add_kernel(&sandbox, "mine: { archive: kernel.tar }");
    sandbox.run(&format!("{CELL} --kernel mine")).exits(0);
    assert_proven(&sandbox, &release);
    add_kernel(&sandbox, "bare: { path: vmlinux }");
    sandbox
        .run(&format!("{CELL} --kernel bare"))
        .exits(4)
        .says("without CONFIG_PVH, it boots only as a bzImage");
}
