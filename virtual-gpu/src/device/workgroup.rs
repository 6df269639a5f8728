//! Takes turns between the waves of a workgroup, and keeps their barrier.

use super::launch::Launch;
use crate::gpu::Architecture;
use crate::wave::run::{Failure, Interpreter, Stop};
use crate::wave::{Fault, Wave};
use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hasher};

/// A turn ends with the round of waves in which this many instructions have been run.
const TURN: u64 = 200_000;
/// How many earlier states a workgroup's is compared with.
const HISTORY: usize = 256;

/// How a workgroup's turn ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Finished,
    Working,
    /// Its waves only slept.
    Waiting,
    /// It is in a state that it was in before, so it gets on only if something else changes memory.
    Spinning,
    /// Every wave waits at a barrier that some wave has not signalled.
    Blocked,
}

#[derive(Default)]
struct Member {
    wave: Wave,
    has_ended: bool,
    /// How often it has signalled the barrier, and how often it has waited for it.
    signals: u64,
    waits: u64,
}

#[derive(Default)]
pub struct Workgroup {
    pub position: [u64; 3],
    members: Vec<Member>,
    shared: Vec<u8>,
    history: VecDeque<u64>,
    /// The wave that ran last.
    pub current: usize,
}

impl Workgroup {
    /// Reuses this workgroup's memory for the launch's `number`th.
    pub fn start(
        &mut self,
        launch: &Launch,
        number: u64,
        architecture: Architecture,
    ) -> Result<(), Fault> {
        self.position = launch.position(number);
        self.shared.resize(launch.shared_size, 0);
        self.history.clear();

        let waves = launch.waves(self.position);
        if self.members.len() < waves {
            self.members.resize_with(waves, Member::default);
        }
        for (index, member) in self.members.iter_mut().enumerate() {
            (member.has_ended, member.signals, member.waits) = (index >= waves, 0, 0);
            if index < waves {
                launch.start_wave(&mut member.wave, self.position, index as u32, architecture)?;
                member.wave.id = (number as usize * waves + index) as u32;
            }
        }
        Ok(())
    }

    fn live(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| !member.has_ended)
    }

    /// Where the wave that ran last would go on.
    pub fn pc(&self) -> u64 {
        self.members[self.current].wave.pc
    }

    pub fn turn(
        &mut self,
        launch: &Launch,
        interpreter: &mut Interpreter,
    ) -> Result<Turn, Failure> {
        let deadline = interpreter.executed + TURN;
        loop {
            // A wave that has ended no longer holds up the barrier.
            let Some(completed) = self.live().map(|member| member.signals).min() else {
                return Ok(Turn::Finished);
            };

            let (mut ran, mut slept) = (0, 0);
            for (index, member) in self.members.iter_mut().enumerate() {
                if member.has_ended || member.waits > completed {
                    continue;
                }
                self.current = index;
                ran += 1;
                match interpreter.run(&mut member.wave, &mut self.shared)? {
                    Stop::Preempted => {}
                    Stop::Asleep => slept += 1,
                    Stop::Ended => member.has_ended = true,
                    Stop::Barrier { signal, wait } => {
                        member.signals += u64::from(signal);
                        member.waits += u64::from(wait);
                    }
                }
            }

            if ran == 0 {
                return Ok(Turn::Blocked);
            }
            if ran == slept || (interpreter.executed >= deadline && self.live().next().is_some()) {
                return Ok(match (self.repeats_itself(launch), ran == slept) {
                    (true, _) => Turn::Spinning,
                    (false, true) => Turn::Waiting,
                    (false, false) => Turn::Working,
                });
            }
        }
    }

    fn repeats_itself(&mut self, launch: &Launch) -> bool {
        let mut hasher = DefaultHasher::new();
        for member in self.live() {
            member.wave.fingerprint(launch.vgprs, &mut hasher);
        }
        let state = hasher.finish();
        if self.history.contains(&state) {
            return true;
        }
        self.history.truncate(HISTORY - 1);
        self.history.push_front(state);
        false
    }
}
