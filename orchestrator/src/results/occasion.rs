//! When a run was made, and by which CI job.

use std::env;

use chrono::{DateTime, SubsecRound, Utc};
use serde::{Deserialize, Serialize};
use url::Url;

/// GitLab, Buildkite, CircleCI and Jenkins each give the page of a run in one of these.
const LINK_VARIABLES: [&str; 4] = [
    "CI_PIPELINE_URL",
    "BUILDKITE_BUILD_URL",
    "CIRCLE_BUILD_URL",
    "BUILD_URL",
];

/// Results of release 0.1.0 have none of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Occasion {
    pub started: Option<DateTime<Utc>>,
    ci_run: Option<String>,
}

impl Occasion {
    pub fn now() -> Self {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let on_github = || {
            let server = variable("GITHUB_SERVER_URL")?;
            let (repository, run) = (variable("GITHUB_REPOSITORY")?, variable("GITHUB_RUN_ID")?);
            Some(format!("{server}/{repository}/actions/runs/{run}"))
        };
        Self {
            started: Some(Utc::now().trunc_subsecs(3)),
            ci_run: on_github().or_else(|| LINK_VARIABLES.into_iter().find_map(variable)),
        }
    }

    /// Results may come from anywhere, so only the address of a web page becomes a link.
    pub fn link(&self) -> Option<String> {
        let url = Url::parse(self.ci_run.as_ref()?).ok()?;
        ["http", "https"]
            .contains(&url.scheme())
            .then(|| url.into())
    }

    pub fn time(&self) -> String {
        self.started.map_or("an unknown time".into(), shown_time)
    }
}

pub fn shown_time(time: DateTime<Utc>) -> String {
    time.format("%Y-%m-%d %H:%M UTC").to_string()
}
