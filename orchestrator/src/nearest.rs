//! Finds the valid words that a mistyped one most likely meant.

const SHOWN: usize = 5;
/// Below this Jaro-Winkler similarity a word is another word, not a typo.
const ALIKE: f64 = 0.7;

/// Gives the candidates without repeats, the most alike first.
fn ranked<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<(f64, &'a str)> {
    let word: String = word
        .chars()
        .take(200)
        .flat_map(char::to_lowercase)
        .collect();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        // Jaro-Winkler sees little likeness in a short word that has two letters swapped.
        let is_one_edit_away = word.len() > 2 && strsim::osa_distance(&word, &candidate) <= 1;
        strsim::jaro_winkler(&word, &candidate) + f64::from(u8::from(is_one_edit_away))
    };
    let mut ranked: Vec<_> = candidates
        .into_iter()
        .map(|name| (likeness(name), name))
        .collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    ranked.dedup_by_key(|(_, name)| *name);
    ranked
}

/// Gives the end of a message about `word`: its likely meaning, and the nearest other choices.
pub fn advice<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let ranked = ranked(word, candidates);
    let list = |names: &[(f64, &str)]| {
        let quoted: Vec<_> = names
            .iter()
            .take(SHOWN)
            .map(|(_, name)| format!("`{name}`"))
            .collect();
        let more = if names.len() > SHOWN {
            format!(" and {} more", names.len() - SHOWN)
        } else {
            String::new()
        };
        quoted.join(", ") + &more
    };
    match ranked.as_slice() {
        [] => "there are none to choose from".to_owned(),
        [(likeness, best)] if *likeness >= ALIKE => format!("did you mean `{best}`?"),
        [(likeness, best), rest @ ..] if *likeness >= ALIKE => {
            format!("did you mean `{best}`? Others: {}", list(rest))
        }
        all => format!("choose from {}", list(all)),
    }
}

/// Whether `written` looks like a slip of the hand for the identifier `meant`. One with a word more,
/// less or replaced is taken for another identifier: that is how fields differ between releases.
pub fn is_slip_for(written: &str, meant: &str) -> bool {
    const MAX_EDITS: usize = 2;
    /// In a name this long, even a word of two letters can be told to be misspelt.
    const LONG_NAME: usize = 12;
    if written == meant || written.len().abs_diff(meant.len()) > MAX_EDITS {
        return false;
    }
    let written = written.to_lowercase();
    let meant = meant.to_lowercase();
    if written.replace('_', "") == meant.replace('_', "") {
        return true;
    }
    let is_same_word = |(one, other): (&str, &str)| {
        let edits = strsim::osa_distance(one, other);
        let letters = one.len().max(other.len());
        3 * edits <= letters || edits == 1 && letters > 1 && meant.len() >= LONG_NAME
    };
    written.split('_').count() == meant.split('_').count()
        && written.split('_').zip(meant.split('_')).all(is_same_word)
        && strsim::osa_distance(&written, &meant) <= MAX_EDITS
}

#[cfg(test)]
mod tests {
    use super::{advice, is_slip_for};

    #[test]
    fn a_slip_is_told_from_a_field_of_another_release() {
        for (written, meant) in [
            ("prv", "prev"),
            ("_tss", "_ts"),
            ("native_thread_di", "native_thread_id"),
            ("datastack_chnuk", "datastack_chunk"),
            ("data_stack_chunk", "datastack_chunk"),
            ("pycodeobject", "PyCodeObject"),
        ] {
            assert!(is_slip_for(written, meant), "{written}");
        }
        for (written, meant) in [
            ("prev", "prev"),
            ("_ts", "_is"),
            ("c_recursion_remaining", "py_recursion_remaining"),
            ("c_recursion_remaining", "recursion_remaining"),
        ] {
            assert!(!is_slip_for(written, meant), "{written}");
        }
    }

    #[test]
    fn a_typo_gets_its_word_and_an_unlike_word_gets_the_list() {
        assert_eq!(
            advice("pakages", ["command", "packages"]),
            "did you mean `packages`? Others: `command`"
        );
        assert_eq!(
            advice("zzz", ["ruby", "cpython", "ruby"]),
            "choose from `cpython`, `ruby`"
        );
        assert_eq!(advice("zzz", []), "there are none to choose from");
    }
}
