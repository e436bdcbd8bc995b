//! Two listings side by side, with what differs marked between them.

use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

const CONTEXT_LINES: usize = 2;

/// The marks are those of `diff -y`: `|` changed, `<` gone, `>` new.
pub fn side_by_side(old: &[String], new: &[String]) -> String {
    let mut rows = Vec::new();
    for group in group_diff_ops(
        capture_diff_slices(Algorithm::Myers, old, new),
        CONTEXT_LINES,
    ) {
        if !rows.is_empty() {
            rows.push(("…", ' ', "…"));
        }
        for (tag, left, right) in group.iter().map(similar::DiffOp::as_tag_tuple) {
            let left = &old[left];
            let right = &new[right];
            let mark = if tag == DiffTag::Equal { ' ' } else { '|' };
            for row in 0..left.len().max(right.len()) {
                rows.push(match (left.get(row), right.get(row)) {
                    (Some(left), Some(right)) => (left.as_str(), mark, right.as_str()),
                    (Some(left), None) => (left.as_str(), '<', ""),
                    (None, right) => ("", '>', right.map_or("", String::as_str)),
                });
            }
        }
    }
    let width = rows
        .iter()
        .map(|(left, ..)| left.chars().count())
        .max()
        .unwrap_or(0);
    let lines = rows.iter().map(|(left, mark, right)| {
        format!("  {left:width$}  {mark}  {right}")
            .trim_end()
            .to_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn marks_changed_gone_and_new_lines_and_leaves_out_the_far_ones() {
        let lines = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
        let table = super::side_by_side(&lines("far a b load c pop"), &lines("far a b lea nop c"));
        assert_eq!(
            table,
            "  a        a\n  b        b\n  load  |  lea\n        >  nop\n  c        c\n  pop   <"
        );
    }
}
