//! Runs a wave until it must let others run.

use super::vector::Staging;
use super::{Fault, Wave};
use crate::device::address_space::View;
use crate::device::{Device, clock};
use crate::isa::decode;
use crate::isa::instruction::{Condition, Control, Instruction, Operation, SCC, Source, VCC};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::atomic::{Ordering, fence};

/// A wave yields after this many instructions, so that one that spins cannot starve the rest.
const TIME_SLICE: u64 = 20_000;

/// Why a wave stopped.
#[derive(Clone, Copy)]
pub enum Stop {
    Preempted,
    Asleep,
    Barrier { signal: bool, wait: bool },
    Ended,
}

enum Flow {
    Next,
    Jump(u64),
    Stop(Stop),
}

/// A fault, and the instruction that caused it.
pub struct Failure {
    pub fault: Fault,
    pub address: u64,
    pub name: &'static str,
    pub size: u8,
}

impl Instruction {
    fn failure(&self, fault: Fault) -> Failure {
        Failure {
            fault,
            address: self.address,
            name: self.name,
            size: self.size,
        }
    }
}

/// Hashes an address with one multiplication. Every jump looks one up.
#[derive(Default)]
struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn write(&mut self, bytes: &[u8]) {
        for byte in bytes {
            self.write_u64(self.0 ^ u64::from(*byte));
        }
    }

    fn write_u64(&mut self, address: u64) {
        self.0 = address.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// What one thread needs to run waves.
pub struct Interpreter {
    device: &'static Device,
    pub memory: View,
    blocks: HashMap<u64, Vec<Instruction>, BuildHasherDefault<AddressHasher>>,
    code_version: u64,
    staging: Box<Staging>,
    /// How many instructions it has run.
    pub executed: u64,
}

impl Interpreter {
    pub fn new(device: &'static Device) -> Self {
        Self {
            device,
            memory: View::new(&device.memory),
            blocks: HashMap::default(),
            code_version: 0,
            staging: Box::default(),
            executed: 0,
        }
    }

    /// Forgets mappings and code that have changed.
    pub fn refresh(&mut self) {
        self.memory.refresh();
        let version = self.device.memory.code_version();
        if std::mem::replace(&mut self.code_version, version) != version {
            self.blocks.clear();
        }
    }

    /// Blames the first instruction from `address` on that does more than wait.
    pub fn failure_at(&mut self, address: u64, fault: &str) -> Failure {
        let architecture = self.device.settings.gpu.architecture();
        // A block is never empty: it ends in a jump or a refusal.
        decode::block(architecture, address, self.memory.code(address))[0].failure(fault.into())
    }

    /// `shared` is the memory of the wave's workgroup.
    pub fn run(&mut self, wave: &mut Wave, shared: &mut [u8]) -> Result<Stop, Failure> {
        let deadline = self.executed + TIME_SLICE;
        while self.executed < deadline {
            let block = match self.blocks.entry(wave.pc) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => {
                    let architecture = self.device.settings.gpu.architecture();
                    let code = self.memory.code(wave.pc);
                    unknown.insert(decode::block(architecture, wave.pc, code))
                }
            };

            for instruction in block.iter() {
                let flow = match &instruction.operation {
                    Operation::Scalar(scalar) => {
                        wave.scalar_arithmetic(scalar);
                        continue;
                    }
                    Operation::Vector(vector) => {
                        wave.vector_arithmetic(vector, &mut self.staging);
                        continue;
                    }
                    Operation::CrossLane(cross) => wave.cross_lane(cross).map(|()| Flow::Next),
                    Operation::Matrix(matrix) => wave.multiply(matrix).map(|()| Flow::Next),
                    Operation::Memory(access) => wave
                        .access(access, &mut self.memory, shared)
                        .map(|()| Flow::Next),
                    Operation::Buffer { descriptor, memory } => wave
                        .access_buffer(*descriptor, memory, &mut self.memory)
                        .map(|()| Flow::Next),
                    Operation::ScalarLoad(load) => wave
                        .scalar_load(load, &mut self.memory)
                        .map(|()| Flow::Next),
                    Operation::Control(control) => wave.control(control, instruction, self.device),
                    Operation::Refused(reason) => Err(reason.clone()),
                };
                match flow {
                    Ok(Flow::Next) => {}
                    Ok(Flow::Jump(target)) => {
                        self.executed += u64::from(instruction.count);
                        wave.pc = target;
                        break;
                    }
                    Ok(Flow::Stop(stop)) => {
                        self.executed += u64::from(instruction.count);
                        wave.pc = instruction.address + u64::from(instruction.size);
                        return Ok(stop);
                    }
                    Err(fault) => return Err(instruction.failure(fault)),
                }
            }
        }
        Ok(Stop::Preempted)
    }
}

impl Wave {
    #[inline(always)]
    fn control(
        &mut self,
        control: &Control,
        instruction: &Instruction,
        device: &Device,
    ) -> Result<Flow, Fault> {
        match *control {
            Control::Jump { target, link } => {
                let target = self.scalar(target);
                let next = instruction.address + u64::from(instruction.size);
                self.set_scalar(link, next, true);
                return Ok(Flow::Jump(target));
            }
            Control::Branch {
                target,
                condition,
                when,
            } => {
                let holds = match condition {
                    Condition::Scc => self.sgprs[usize::from(SCC)] != 0,
                    Condition::VccIsZero => self.mask(Source::Scalar(VCC)) == 0,
                    Condition::ExecIsZero => self.exec() == 0,
                };
                if holds == when {
                    return Ok(Flow::Jump(target));
                }
            }
            Control::Barrier { signal, wait } => {
                return Ok(Flow::Stop(Stop::Barrier { signal, wait }));
            }
            Control::End => return Ok(Flow::Stop(Stop::Ended)),
            Control::Sleep => return Ok(Flow::Stop(Stop::Asleep)),
            Control::Fence => fence(Ordering::SeqCst),
            Control::Interrupt => device.events.interrupt(),
            Control::ReadClock { to, wide } => self.set_scalar(to, clock(), wide),
            Control::GetRegister { to, field } => self.get_register(to, field)?,
            Control::SetRegister { from, field } => self.set_register(from, field)?,
            Control::Relative {
                to,
                from,
                indexed,
                wide,
            } => self.move_relative(to, from, indexed, wide)?,
        }
        Ok(Flow::Next)
    }
}
