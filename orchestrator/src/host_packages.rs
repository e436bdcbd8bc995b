//! The command that installs a package on this host, whichever package manager it has.

use stackproof_images::find_tool;

const TABLE: &str = include_str!("../../tools/packages.txt");

/// Each manager's program, its command, and its column of the table. Fedora and Arch may have apt
/// too, only for stackproof, so it comes last.
const MANAGERS: [(&str, &str, usize); 3] = [
    ("dnf", "dnf install", 1),
    ("pacman", "pacman -S", 2),
    ("apt-get", "apt-get install", 0),
];

/// Tells how to get the package that Debian has by this name.
pub fn how_to_install(debian_name: &str) -> String {
    let manager = MANAGERS
        .iter()
        .find(|(program, ..)| find_tool(program).is_some());
    let mut rows = TABLE
        .lines()
        .map(|line| Vec::from_iter(line.split_whitespace()));
    let row = rows.find(|row| row.first() == Some(&debian_name));
    match manager.zip(row) {
        Some(((_, command, column), row)) if row[*column] != "-" => {
            format!("run `{command} {}` as root", row[*column])
        }
        _ => format!("install what Debian calls {debian_name}"),
    }
}
