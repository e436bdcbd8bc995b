//! Surveys a kernel's image: its release, and where it keeps a thread's pointer.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs,
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

use stackproof_images::Kernel;
use stackproof_profiler::{Arch, Facts, Value, inspect, kernel::TPBASE};

use super::outcome::SurveyError;

#[derive(Clone, Debug)]
pub struct KernelSurvey {
    /// What `uname -r` has to print.
    pub release: String,
    pub tpbase: u64,
    pub facts: Facts,
}

/// Most cells share one kernel, so each is read once.
pub fn survey_kernel(kernel: &Kernel, arch: Arch) -> Result<KernelSurvey, SurveyError> {
    static SURVEYED: Mutex<BTreeMap<(PathBuf, Arch), KernelSurvey>> = Mutex::new(BTreeMap::new());
    let mut surveyed = SURVEYED.lock().unwrap_or_else(PoisonError::into_inner);
    match surveyed.entry((kernel.image.clone(), arch)) {
        Entry::Occupied(known) => Ok(known.get().clone()),
        Entry::Vacant(slot) => Ok(slot.insert(read(kernel, arch)?).clone()),
    }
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
