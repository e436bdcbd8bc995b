//! Puts a cell's programs into its guest.

use stackproof_guest::{Job, Sampling};
use stackproof_images::{Cache, Tree};

use super::context::CellContext;
use crate::{additions::Build, program};

/// Gives the tree with the programs in it. A program that cannot be packed is taken out of the job,
/// and the reason is added to `errors`, so that the other workloads still run.
pub(super) async fn pack(
    context: &mut CellContext<'_>,
    job: &mut Job,
    build: &Build,
    mut tree: Tree,
    errors: &mut Vec<String>,
) -> Tree {
    let cell = context.cell;
    for workload in &cell.workloads {
        let name = &workload.name;
        let Some(setup) = cell.programs.get(name).cloned() else {
            continue;
        };
        let build = build.clone();
        let base = tree.clone();
        let results = context.pipeline.out.clone();
        let pack = move |cache: &Cache| program::pack(cache, &setup, &build, base, &results);
        match context.blocking(&format!("packing {name}"), pack).await {
            Ok(packed) => {
                tree = packed.tree;
                context.note_packages(&packed.wheels);
                job.programs.insert(name.clone(), packed.program);
            }
            Err(error) => errors.push(format!("{name}: {error:#}")),
        }
    }
    job.workloads.retain(|workload| {
        workload.sampling != Sampling::Program || job.programs.contains_key(&workload.name)
    });
    tree
}
