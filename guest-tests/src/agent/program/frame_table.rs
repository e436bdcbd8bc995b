//! Numbers a program's distinct frames, so that its evidence holds each of them once.

use std::collections::HashMap;

use stackproof_guest::FrameIndex;
use stackproof_profiler::Frame;

#[derive(Default)]
pub struct FrameTable {
    pub frames: Vec<Frame>,
    indices: HashMap<Frame, FrameIndex>,
}

impl FrameTable {
    pub fn index(&mut self, frame: Frame) -> FrameIndex {
        *self.indices.entry(frame).or_insert_with_key(|frame| {
            self.frames.push(frame.clone());
            self.frames.len() as FrameIndex - 1
        })
    }

    pub fn indices(&mut self, frames: Vec<Frame>) -> Vec<FrameIndex> {
        frames.into_iter().map(|frame| self.index(frame)).collect()
    }
}
