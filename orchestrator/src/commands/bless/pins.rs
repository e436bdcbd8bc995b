//! Keeps `bless` from moving a pin backwards.

use std::{cmp::Ordering, collections::BTreeMap};

use stackproof_images::{Package, Pins};

use super::proposal::Refusal;
use crate::{lock, results::CellResult, text::quoted};

/// Refuses a cell that ran on packages which are not shown to be the lock's or later ones.
///
/// An archive can withdraw a release. So a cell that has just run, and has itself resolved past the
/// lock's pin, holds what the archive has now and is taken as `update` would take it.
pub fn check(
    pinned: &Pins,
    proposed: &Pins,
    cell: &CellResult,
    has_just_run: bool,
) -> Result<(), Refusal> {
    for (request, packages) in proposed {
        let Some(current) = pinned.get(request) else {
            continue;
        };
        let replaced = cell.for_bless.replaced_pins.get(request);
        let resolved_later = replaced == Some(&lock::digest(current));
        if current == packages || resolved_later && has_just_run {
            continue;
        }
        let problem = match direction(current, packages) {
            Direction::Forwards => continue,
            Direction::Unknown if resolved_later => continue,
            Direction::Backwards(change) => format!("it would move a pin backwards, {change}"),
            Direction::Unknown => "its packages are not known to be later than the lock's".into(),
        };
        return Err(Refusal::untested(format!(
            "{problem}, for `{request}`; bless a new run, or first see what the archive has now \
             with `stackproof update --cell {}`",
            quoted(&cell.id)
        )));
    }
    Ok(())
}

#[derive(Debug, PartialEq, Eq)]
enum Direction {
    /// Some package is later, and none is earlier.
    Forwards,
    /// This package is earlier.
    Backwards(String),
    /// No version differs, as when an image's tag has moved.
    Unknown,
}

fn direction(current: &[Package], proposed: &[Package]) -> Direction {
    let current = latest_by_name(current);
    let mut direction = Direction::Unknown;
    for (name, new) in latest_by_name(proposed) {
        let Some(old) = current.get(name) else {
            continue;
        };
        match new.cmp_version(old) {
            Ordering::Less => {
                return Direction::Backwards(format!("{name} {} → {}", old.version, new.version));
            }
            Ordering::Greater => direction = Direction::Forwards,
            Ordering::Equal => {}
        }
    }
    direction
}

/// The pin of a range has one name for all its minor versions.
fn latest_by_name(packages: &[Package]) -> BTreeMap<&str, &Package> {
    let mut latest = BTreeMap::new();
    for package in packages {
        let kept = latest.entry(package.name.as_str()).or_insert(package);
        if package.cmp_version(kept).is_gt() {
            *kept = package;
        }
    }
    latest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moving(current: &str, proposed: &str) -> Direction {
        let packages = |text: &str| {
            let package = |line: &str| {
                let (name, version) = line.split_once(' ').unwrap();
                Package {
                    name: name.into(),
                    version: version.into(),
                    sha256: "-".into(),
                }
            };
            text.split(", ").map(package).collect::<Vec<_>>()
        };
        direction(&packages(current), &packages(proposed))
    }

    #[test]
    fn one_earlier_package_outweighs_any_later_one() {
        assert_eq!(moving("a 1, b 9", "a 1, b 10, c 1"), Direction::Forwards);
        assert_eq!(
            moving("a 1, b 10", "a 2, b 9"),
            Direction::Backwards("b 10 → 9".into())
        );
        assert_eq!(moving("a 1, b 1", "a 1"), Direction::Unknown);
    }

    #[test]
    fn a_range_moves_with_its_last_minor_version() {
        assert_eq!(moving("a 3.9", "a 3.9, a 3.10"), Direction::Forwards);
        assert!(matches!(
            moving("a 3.9, a 3.10", "a 3.9"),
            Direction::Backwards(_)
        ));
    }
}
