//! The trials that need more than a plain user may have, and why each cannot run here.

use std::{fs, process::Command};

use rustix::process::geteuid;

/// Tells why this user or this host cannot run the trial of that name.
pub fn lacking_for(trial: &str) -> Option<String> {
    let is_root = geteuid().is_root();
    let is_one_of = |names: &[&str]| names.iter().any(|name| trial.contains(name));
    let yama = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let yama: u32 = yama.trim().parse().unwrap_or(0);

    if !is_root && is_one_of(&["::samples_brief_children", "_in_a_chroot"]) {
        return Some("it needs root".into());
    }
    // At 1, a plain user may trace only its own descendants. Above that, it may trace nothing.
    let traces_a_sibling = trial.starts_with("record::finds_");
    if trial.starts_with("record::") && yama > 1 || traces_a_sibling && yama > 0 && !is_root {
        return Some(format!("kernel.yama.ptrace_scope is {yama}"));
    }
    if is_one_of(&["::a_full_disk"]) && !can_mount_in_a_namespace() {
        return Some("this user may not mount in a user namespace".into());
    }
    None
}

fn can_mount_in_a_namespace() -> bool {
    let mut unshare = Command::new("unshare");
    unshare.args(["-rm", "mount", "-t", "tmpfs", "none", "/tmp"]);
    unshare.output().is_ok_and(|ended| ended.status.success())
}
