//! Reads the profile that `record` has written to a sandbox's file `out`.

use crate::sandbox::Sandbox;

/// Each stack with its count. A stack is its frames from the outermost, joined by `;`.
pub struct Collapsed(Vec<(String, u32)>);

impl Collapsed {
    pub fn of(sandbox: &Sandbox) -> Self {
        let stack = |line: &str| {
            let (stack, count) = line.rsplit_once(' ').expect("a count");
            (stack.to_owned(), count.parse().expect("a count"))
        };
        Self(sandbox.read("out").lines().map(stack).collect())
    }

    pub fn samples(&self, counts: impl Fn(&str) -> bool) -> u32 {
        let counted = self.0.iter().filter(|(stack, _)| counts(stack));
        counted.map(|(_, count)| count).sum()
    }

    pub fn samples_in(&self, function: &str) -> u32 {
        let frame = format!(";{function} (");
        self.samples(|stack| format!(";{stack}").contains(&frame))
    }

    #[track_caller]
    pub fn has_no(&self, is_wrong: impl Fn(&str) -> bool) {
        let wrong: Vec<_> = self.0.iter().filter(|(stack, _)| is_wrong(stack)).collect();
        assert!(wrong.is_empty(), "{:#?}", &wrong[..wrong.len().min(10)]);
    }

    #[track_caller]
    pub fn is_99_percent_named(&self) {
        let unnamed = self.samples(|stack| stack.contains("[unreadable]"));
        let all = self.samples(|_| true);
        assert!(100 * unnamed <= all, "{unnamed} of {all} are not named");
    }
}
