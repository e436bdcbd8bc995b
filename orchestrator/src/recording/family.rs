//! Finds the descendants of a process as they come.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

#[derive(Debug)]
pub(super) struct Family {
    members: BTreeSet<u32>,
    /// The parent that each process of this host had when it was first seen.
    parents: BTreeMap<u32, u32>,
}

impl Family {
    pub fn of(root: u32) -> Self {
        Self {
            members: [root].into(),
            parents: BTreeMap::new(),
        }
    }

    /// Adds a descendant that is known without a search, and whose parent may not live to be seen.
    pub fn adopt(&mut self, pid: u32) {
        self.members.insert(pid);
    }

    /// Gives the descendants that were not members before.
    pub fn newcomers(&mut self) -> Vec<u32> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let with_parent = |pid| {
            let known = self.parents.get(&pid).copied();
            Some((pid, known.or_else(|| parent_of(pid))?))
        };
        self.parents = pids.filter_map(with_parent).collect();

        let mut newcomers = Vec::new();
        while let Some((&child, _)) = self
            .parents
            .iter()
            .find(|(pid, parent)| self.members.contains(parent) && !self.members.contains(pid))
        {
            self.members.insert(child);
            newcomers.push(child);
        }
        // The id of a member that has ended may be given to a stranger.
        self.members.retain(|pid| self.parents.contains_key(pid));
        newcomers
    }
}

fn parent_of(pid: u32) -> Option<u32> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    parent.trim().parse().ok()
}
