//! Surveys a kernel's image: its release, and where it keeps a thread's pointer.

use std::fs;

use serde::{Deserialize, Serialize};
use stackproof_images::{Cache, Kernel};
use stackproof_profiler::{Arch, Facts, Value, inspect, kernel::TPBASE};

use super::outcome::SurveyError;

const KIND: &str = "kernel-facts";
const FILE: &str = "facts.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelSurvey {
    /// What `uname -r` has to print.
    pub release: String,
    pub tpbase: u64,
    pub facts: Facts,
}

/// Parsing a kernel's BTF is a tenth of a short cell, so the cache keeps the answer. The `agent` is
/// built from the same parser, so a change to that gives the answer another key.
pub fn survey_kernel(
    cache: &Cache,
    kernel: &Kernel,
    arch: Arch,
    agent: &[u8],
) -> anyhow::Result<KernelSurvey> {
    let image = kernel.image.as_os_str().as_encoded_bytes();
    let [image, agent] = [image, agent].map(stackproof_guest::hash);
    let folder = cache.entry(KIND, &format!("{image:016x}{agent:016x}"), |folder| {
        let survey = serde_json::to_vec(&read(kernel, arch)?)?;
        anyhow::Ok(fs::write(folder.join(FILE), survey)?)
    })?;
    Ok(serde_json::from_slice(&fs::read(folder.join(FILE))?)?)
}

fn read(kernel: &Kernel, arch: Arch) -> Result<KernelSurvey, SurveyError> {
    let path = kernel.image.display();
    let image = fs::read(&kernel.image)
        .map_err(|error| SurveyError::Mismatch(format!("cannot read {path}: {error}")))?;
    let found = inspect::inspect(&image).map_err(|error| SurveyError::of(&kernel.image, &error))?;
    if found.kind != "linux" || found.arch != arch {
        return Err(SurveyError::Mismatch(format!(
            "{path} is {} for {}, and the cell needs linux for {arch}",
            found.kind, found.arch
        )));
    }
    let Some(&Value::Number(tpbase)) = found.facts.get(TPBASE).map(|fact| &fact.value) else {
        return Err(SurveyError::Extraction(format!("{path} gives no {TPBASE}")));
    };
    Ok(KernelSurvey {
        release: kernel.release.clone().or(found.version).unwrap_or_default(),
        tpbase: tpbase.cast_unsigned(),
        facts: found.facts,
    })
}
