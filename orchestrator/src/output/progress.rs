//! Shows cells while they run: bars on a terminal, plain lines elsewhere.

use std::{cell::Cell, time::Duration};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::terminal::say;
use crate::{results::CellResult, subject::OWN_PROFILER, text::printable, verdict::Confirmation};

#[derive(Debug)]
pub struct Progress {
    bars: MultiProgress,
    overall: ProgressBar,
    finished: Cell<usize>,
    total: usize,
    id_width: usize,
}

/// The line of one running cell. Dropping it takes the line away.
#[derive(Debug)]
pub struct Phase(ProgressBar);

impl Progress {
    pub fn new(cells: &[CellResult]) -> Self {
        let bars = MultiProgress::new();
        let overall = ProgressBar::new(cells.len() as u64)
            .with_style(style("{bar:30} {pos}/{len} {elapsed}"));
        let overall = bars.add(overall);
        let id_width = cells.iter().map(|cell| cell.id.len()).max().unwrap_or(0);
        Self {
            bars,
            overall,
            finished: Cell::new(0),
            total: cells.len(),
            id_width,
        }
    }

    pub fn start(&self, id: &str) -> Phase {
        if self.bars.is_hidden() {
            say(format!("start   {id}"));
        }
        let bar = ProgressBar::new_spinner()
            .with_style(style("{spinner} {elapsed:>5} {prefix}  {wide_msg:.dim}"))
            .with_prefix(format!("{id:0$}", self.id_width));
        let bar = self.bars.insert_before(&self.overall, bar);
        bar.enable_steady_tick(Duration::from_millis(200));
        Phase(bar)
    }

    pub fn finish(&self, cell: &CellResult) {
        self.finished.set(self.finished.get() + 1);
        let verdict = if cell.is_unclaimed() {
            "-".to_owned()
        } else {
            format!("{:7}", cell.verdict.style().apply_to(cell.verdict))
        };
        let line = format!(
            "{verdict:7} {:width$}  {:5.1} s  [{}/{}]  {}",
            cell.id,
            cell.duration_seconds,
            self.finished.get(),
            self.total,
            printable(&remarks(cell).join(", ")),
            width = self.id_width,
        );
        let notes: String = cell
            .notes
            .iter()
            .map(|note| format!("\n        {}", printable(note)))
            .collect();
        self.bars
            .suspend(|| say(line.trim_end().to_owned() + &notes));
        self.overall.inc(1);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.overall.finish_and_clear();
    }
}

impl Phase {
    pub fn hidden() -> Self {
        Self(ProgressBar::hidden())
    }

    pub fn enter(&self, doing: &str) {
        self.0.set_message(doing.to_owned());
    }
}

impl Drop for Phase {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// What a cell's line says after its verdict and its time.
fn remarks(cell: &CellResult) -> Vec<String> {
    let provenance = &cell.provenance;
    let mut notes = Vec::from_iter(provenance.version.clone());
    if let Some(accelerator) = provenance.accelerator {
        notes.push(accelerator.to_string());
    }
    if provenance
        .capabilities
        .iter()
        .any(|name| name == "SYS_ADMIN")
    {
        notes.push("with SYS_ADMIN".into());
    }
    if !cell.facts.is_empty() {
        let unconfirmed = cell
            .facts
            .values()
            .filter(|fact| fact.confirmed == Confirmation::None)
            .count();
        notes.push(match unconfirmed {
            0 => format!("{} facts", cell.facts.len()),
            _ => format!("{} facts ({unconfirmed} unconfirmed)", cell.facts.len()),
        });
    }
    if !cell.ways.is_empty() {
        notes.push(format!("by {}", cell.ways.join(" + ")));
    }
    notes.extend(
        cell.unsupported
            .keys()
            .map(|workload| format!("no {workload}")),
    );
    notes.extend(
        cell.not_watched
            .iter()
            .map(|field| format!("{field} not watched")),
    );
    let others = cell
        .profilers
        .iter()
        .filter(|profiler| profiler.name != OWN_PROFILER);
    notes.extend(others.map(|other| {
        format!(
            "{}: {}, {} of {} samples exact",
            other.name, other.verdict, other.view.exact, other.view.samples
        )
    }));
    if cell.is_unclaimed() {
        let reasons = cell.not_judged.iter();
        notes.extend(reasons.map(|(name, reason)| format!("{name} is not judged: {reason}")));
    }
    notes
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are constants")
}
