//! A function's body: variables, branches, loops and arrays.

use super::Generator;
use crate::random::Random;
use crate::tree::{Action, Array, Binary, Expr, Op, Start, Statement, THREADS, Variable};
use crate::types::{I32, I64, Type, U32, U64};

#[derive(Clone, Copy)]
pub enum Shape {
    Expression,
    /// With values that are used more than once.
    Variables,
    Branches,
    CrossLane,
    SharedMemory,
    PrivateMemory,
}

impl Shape {
    pub fn any(random: &mut Random) -> Self {
        random.weighted(&[
            (20, Self::Expression),
            (7, Self::Variables),
            (5, Self::Branches),
            (4, Self::CrossLane),
            (3, Self::SharedMemory),
            (1, Self::PrivateMemory),
        ])
    }
}

impl Generator<'_> {
    /// The statements and the result.
    pub(super) fn body(&mut self, shape: Shape) -> (Vec<Statement>, Expr) {
        let mut body = Vec::new();
        match shape {
            Shape::Expression => {
                let (ty, depth) = (self.slot_type(), self.random.pick(&[0, 1, 1, 2]));
                return (body, self.compound(ty, depth, true));
            }
            Shape::Variables => {
                for _ in 0..self.random.between(1, 2) {
                    let ty = self.slot_type();
                    let value = self.compound(ty, 0, true);
                    body.push(self.declare(value));
                }
            }
            Shape::Branches => {
                let ty = self.slot_type();
                let value = self.value_or_constant(ty, 0);
                body.push(self.declare(value));
                body.push(self.control(2, &[Action::Finish]));
            }
            Shape::CrossLane => self.exchange_in_wave(&mut body),
            Shape::SharedMemory => self.exchange_in_memory(&mut body),
            Shape::PrivateMemory => {
                let (ty, length) = (self.slot_type(), self.random.pick(&[2, 4, 8, 16, 64]));
                self.arrays.push(Array {
                    ty,
                    length,
                    is_shared: false,
                });
                for _ in 0..self.random.between(2, 3) {
                    body.push(Statement::new(
                        Action::Store(0),
                        [self.array_index(), self.value(ty, 1)],
                    ));
                }
                let value = self.load();
                body.push(self.declare(value));
            }
        }
        (body, self.summary())
    }

    fn new_variable(&mut self, ty: Type) -> usize {
        self.variables.push(Variable {
            ty,
            start: Start::Zero,
        });
        self.variables.len() - 1
    }

    fn declare(&mut self, value: Expr) -> Statement {
        Statement::new(Action::Assign(self.new_variable(value.ty)), [value])
    }

    /// A result that depends on the first variable that is not an operand.
    fn summary(&mut self) -> Expr {
        let first = self.variable(4);
        let other = self.value(first.ty, 1);
        if other == first || self.random.one_in(4) {
            first
        } else if first.ty.is_float() {
            first.binary(Binary::Add, other)
        } else {
            first.binary(Binary::Xor, other)
        }
    }

    fn update(&mut self) -> Statement {
        let number = if self.random.one_in(4) {
            self.random.below(4) as usize
        } else {
            4
        };
        let old = self.variable(number);
        let value = match self.random.below(4) {
            0 => self.value_or_constant(old.ty, 1),
            1 => self.compound(old.ty, 0, true),
            _ if old.ty.is_float() => {
                let (op, other) = (
                    self.random.pick(&[Binary::Add, Binary::Sub, Binary::Mul]),
                    self.value(old.ty, 1),
                );
                old.binary(op, other)
            }
            _ => self.integer_operation(old, 0),
        };
        Statement::new(Action::Assign(number), [value])
    }

    /// `jumps` are the ways to leave it early.
    fn block(&mut self, depth: u32, jumps: &[Action]) -> Vec<Statement> {
        let mut block = Vec::new();
        for _ in 0..self.random.pick(&[1, 1, 2]) {
            if !jumps.is_empty() && self.random.one_in(4) {
                let jump = Statement::new(self.random.pick(jumps), []);
                block.push(
                    Statement::new(Action::If, [self.condition(0)])
                        .with_blocks([vec![jump], vec![]]),
                );
            }
            block.push(if depth > 0 && self.random.one_in(3) {
                self.control(depth, jumps)
            } else {
                self.update()
            });
        }
        block
    }

    fn branch(&mut self, depth: u32, jumps: &[Action]) -> Statement {
        let (condition, yes) = (self.condition(0), self.block(depth - 1, jumps));
        let no = if self.random.one_in(2) {
            self.block(depth - 1, jumps)
        } else {
            Vec::new()
        };
        Statement::new(Action::If, [condition]).with_blocks([yes, no])
    }

    fn control(&mut self, depth: u32, jumps: &[Action]) -> Statement {
        let kind = self.random.below(7);
        if kind < 3 {
            return self.branch(depth, jumps);
        }
        let count = self
            .leaf(U32)
            .with_constant(Binary::And, self.random.pick(&[3_u32, 7]));
        // Nothing says which lanes run together inside a loop that they leave at different times.
        let crosses_lanes = std::mem::take(&mut self.crosses_lanes);
        let statement = if kind == 3 {
            let cases = (0..self.random.between(2, 4)).map(|_| {
                let mut case = self.block(0, jumps);
                case.extend((!self.random.one_in(3)).then(|| Statement::new(Action::Break, [])));
                case
            });
            Statement::new(Action::Switch, [count]).with_blocks(Vec::from_iter(cases))
        } else {
            let count = if self.random.one_in(6) {
                Expr::constant(U32, self.random.between(2, 5).into())
            } else {
                count
            };
            let counter = self.new_variable(U32);
            let body = self.block(
                depth - 1,
                &[jumps, &[Action::Break, Action::Continue]].concat(),
            );
            Statement::new(Action::Loop(counter), [count]).with_blocks([body])
        };
        self.crosses_lanes = crosses_lanes;
        statement
    }

    fn exchange_in_wave(&mut self, body: &mut Vec<Statement>) {
        self.crosses_lanes = true;
        let depth = self.random.below(2);
        let value = self.cross_lane(depth);
        let ty = value.ty;
        body.push(self.declare(value));
        match self.random.below(6) {
            0 => body.push(self.control(1, &[])),
            1 => {
                let (condition, value) = (self.condition(0), self.cross_lane(0));
                let assign = Statement::new(Action::Assign(4), [self.coerce(value, ty)]);
                body.push(
                    Statement::new(Action::If, [condition]).with_blocks([vec![assign], vec![]]),
                );
            }
            _ => {}
        }
    }

    /// Threads fill a shared array, may change it with atomics, and read each other's elements.
    fn exchange_in_memory(&mut self, body: &mut Vec<Statement>) {
        use Binary::*;
        let has_atomics = self.random.one_in(3);
        let ty = if has_atomics {
            self.random.pick(&[U32, U32, I32, U64, I64])
        } else {
            self.slot_type()
        };
        let each = self.random.pick(&[1_u32, 1, 2]);
        let (stride, step) = self.random.pick(&[(each, 1), (1, THREADS as u32)]);
        for number in 0..each {
            let mut index = Expr::new(U32, Op::Thread, []);
            if stride > 1 {
                index = index.with_constant(Mul, stride);
            }
            if number > 0 {
                index = index.with_constant(Add, step);
            }
            body.push(Statement::new(Action::Store(0), [index, self.value(ty, 1)]));
        }
        body.push(Statement::new(Action::Barrier, []));
        let array = Array {
            ty,
            length: THREADS * each as usize,
            is_shared: true,
        };
        if has_atomics {
            // Where all lanes name one address, the compiler first combines their values.
            let index = if self.random.one_in(2) {
                Expr::constant(U32, 1)
            } else {
                self.leaf(U32).with_constant(And, 3_u32)
            };
            let op = self.random.pick(&[Add, Add, Sub, Min, Max, And, Or, Xor]);
            let mut atomic = Statement::new(
                Action::Atomic(0, op),
                [index, self.value_or_constant(ty, 1)],
            );
            if self.random.one_in(2) {
                atomic = Statement::new(Action::If, [self.condition(0)])
                    .with_blocks([vec![atomic], vec![]]);
            }
            body.extend([atomic, Statement::new(Action::Barrier, [])]);
        }
        self.arrays.push(array);
        let value = self.load();
        let value = if self.random.one_in(2) {
            self.compound(ty, 0, true)
        } else {
            value
        };
        body.push(self.declare(value));
    }

    fn array_index(&mut self) -> Expr {
        let length = self.arrays[0].length as u32;
        let (thread, number) = (
            Expr::new(U32, Op::Thread, []),
            self.random.below(4) as usize,
        );
        match self.random.below(6) {
            0 => Expr::constant(U32, self.random.pick(&[1, u64::from(length) - 1])),
            1 if length >= THREADS as u32 => {
                thread.with_constant(Binary::Xor, self.random.below(length))
            }
            2 if length >= THREADS as u32 => {
                Expr::constant(U32, (length - 1).into()).binary(Binary::Sub, thread)
            }
            3 => {
                // The constant can go into the instruction's offset.
                let base = self
                    .coerce(self.variable(number), U32)
                    .with_constant(Binary::And, length / 2 - 1);
                base.with_constant(Binary::Add, self.random.between(1, length / 2))
            }
            _ => self
                .coerce(self.variable(number), U32)
                .with_constant(Binary::And, length - 1),
        }
    }

    pub(super) fn load(&mut self) -> Expr {
        Expr::new(self.arrays[0].ty, Op::Load(0), [self.array_index()])
    }
}
