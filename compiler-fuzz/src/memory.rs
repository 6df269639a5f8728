//! An array in the interpreter. It refuses accesses that race, or that are outside it.

use crate::arithmetic::integer_binary;
use crate::tree::{Array, Binary, THREADS};
use crate::types::{Value, ones};

pub struct Memory {
    array: Array,
    /// For a private array, one copy after another.
    cells: Vec<Cell>,
}

#[derive(Clone, Default)]
struct Cell {
    value: Option<Value>,
    // Who has done what since the last barrier.
    readers: u64,
    writers: u64,
    atomic: Option<Binary>,
}

impl Memory {
    pub fn new(array: Array) -> Self {
        let (copies, value) = if array.is_shared {
            (1, None)
        } else {
            (THREADS, Some(0))
        };
        let cells = vec![
            Cell {
                value,
                ..Cell::default()
            };
            copies * array.length
        ];
        Self { array, cells }
    }

    fn cell(&mut self, thread: usize, index: Value) -> Option<&mut Cell> {
        let Array {
            length, is_shared, ..
        } = self.array;
        let first = if is_shared { 0 } else { thread * length };
        self.cells[first..first + length].get_mut(index as usize)
    }

    pub fn load(&mut self, thread: usize, index: Value) -> Option<Value> {
        let cell = self.cell(thread, index)?;
        cell.readers |= 1 << thread;
        cell.value
            .filter(|_| cell.writers & !(1 << thread) == 0 && cell.atomic.is_none())
    }

    pub fn store(&mut self, thread: usize, index: Value, value: Value) -> Option<()> {
        let cell = self.cell(thread, index)?;
        cell.writers |= 1 << thread;
        cell.value = Some(value);
        (cell.readers | cell.writers == 1 << thread && cell.atomic.is_none()).then_some(())
    }

    pub fn atomic(&mut self, thread: usize, index: Value, op: Binary, value: Value) -> Option<()> {
        let ty = self.array.ty;
        let cell = self.cell(thread, index)?;
        // Unlike other arithmetic, atomics wrap in signed types too.
        let ty = if matches!(op, Binary::Min | Binary::Max) {
            ty
        } else {
            ty.unsigned()
        };
        let combined = integer_binary(op, ty, cell.value? as u64, value as u64)?;
        cell.value = Some((combined & ones(ty.bits)).into());
        // The order of the threads is of no account only if all do the same operation.
        (cell.readers | cell.writers == 0 && *cell.atomic.get_or_insert(op) == op).then_some(())
    }

    pub fn barrier(&mut self) {
        for cell in &mut self.cells {
            *cell = Cell {
                value: cell.value,
                ..Cell::default()
            };
        }
    }
}
