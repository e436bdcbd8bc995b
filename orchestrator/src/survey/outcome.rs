//! What a survey of a build finds, or why it finds nothing.

use std::path::Path;

use stackproof_profiler::{
    Blueprint, Facts,
    inspect::{CodeLayout, FileTruth, InspectError, Mutant, Program},
};

use super::{hooks::HookSurvey, misspelt::Misspelt};

#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub version: String,
    /// The interpreter's facts, and those of its libc that a way uses.
    pub facts: Facts,
    /// The fields under `watch:`, by the name of their fact.
    pub watched: Facts,
    /// The fields under `watch:` that the build has no source for.
    pub not_watched: Vec<String>,
    /// Those of them that look like a slip for a field which the build has.
    pub misspelt: Vec<Misspelt>,
    pub code: CodeLayout,
    /// A program with no interpreter has no blueprint.
    pub blueprint: Option<Blueprint>,
    pub hooks: HookSurvey,
    /// What would be planned if one of the facts were wrong.
    pub mutants: Vec<Mutant>,
    pub file_truth: FileTruth,
    /// What a stripped copy gives, for a build that has symbols.
    pub stripped: Option<Result<Program, String>>,
}

#[derive(Debug, thiserror::Error)]
pub enum SurveyError {
    /// The build is there, and the profiler cannot read it.
    #[error("{0}")]
    Extraction(String),
    /// The build is not what the matrix says, so there is nothing to test.
    #[error("{0}")]
    Mismatch(String),
}

impl SurveyError {
    pub(super) fn of(file: &Path, error: &InspectError) -> Self {
        let message = format!("{} {error}", file.display());
        if error.is_wrong_file() {
            Self::Mismatch(message)
        } else {
            Self::Extraction(message)
        }
    }
}
