//! The reference: runs a function's tree for all threads of one workgroup, in step.

use crate::memory::Memory;
use crate::tree::{Action, Expr, Function, Op, Statement, THREADS};
use crate::types::{Value, ones};
use crate::{arithmetic, cross_lane};

/// An operand or a result, in each thread.
pub type Column = [u64; THREADS];

type Values = [Value; THREADS];

const ALL: u64 = u64::MAX;

/// A loop that runs longer is taken to be endless.
const MOST_ITERATIONS: usize = 40;

pub struct Run {
    pub results: Column,
    /// The threads that did something undefined or unspecified. If any did, no result counts.
    pub undefined: u64,
    /// The values that `Op::Probe` saw last.
    pub probed: Column,
}

/// `starts` has the first value of each variable.
pub fn run(function: &Function, starts: &[Column]) -> Run {
    let mut machine = Machine {
        wave: function.wave,
        variables: starts
            .iter()
            .map(|column| column.map(Value::from))
            .collect(),
        arrays: function.arrays.iter().copied().map(Memory::new).collect(),
        undefined: 0,
        broke: 0,
        continued: 0,
        probed: [0; THREADS],
    };
    machine.block(&function.body, ALL);
    let results = machine.evaluate(&function.result, ALL);
    Run {
        results: results.map(|value| value as u64),
        undefined: machine.undefined,
        probed: machine.probed,
    }
}

/// The members of a set of threads.
pub fn threads(set: u64) -> impl Iterator<Item = usize> {
    (0..THREADS).filter(move |thread| set >> thread & 1 == 1)
}

fn those(set: u64, test: impl Fn(usize) -> bool) -> u64 {
    threads(set)
        .map(|thread| u64::from(test(thread)) << thread)
        .sum()
}

struct Machine {
    wave: usize,
    variables: Vec<Values>,
    arrays: Vec<Memory>,
    undefined: u64,
    /// The threads that wait at the end of the innermost loop or switch.
    broke: u64,
    /// Those that wait for the innermost loop's next iteration.
    continued: u64,
    probed: Column,
}

impl Machine {
    /// Returns the threads that reach the block's end.
    fn block(&mut self, block: &[Statement], active: u64) -> u64 {
        block.iter().fold(active, |active, statement| match active {
            0 => 0,
            _ => self.statement(statement, active),
        })
    }

    fn statement(&mut self, statement: &Statement, active: u64) -> u64 {
        let blocks = &statement.blocks;
        let args = self.evaluate_all(&statement.args, active);
        match statement.action {
            Action::Assign(variable) => {
                for thread in threads(active) {
                    self.variables[variable][thread] = args[0][thread];
                }
            }
            Action::If => {
                let taken = those(active, |thread| args[0][thread] != 0);
                return self.block(&blocks[0], taken) | self.block(&blocks[1], active & !taken);
            }
            Action::Loop(counter) => return self.repeat(counter, &args[0], &blocks[0], active),
            Action::Switch => return self.switch(&args[0], blocks, active),
            Action::Break => {
                self.broke |= active;
                return 0;
            }
            Action::Continue => {
                self.continued |= active;
                return 0;
            }
            Action::Finish => return 0,
            Action::Store(array) => {
                self.each(active, |machine, thread| {
                    machine.arrays[array]
                        .store(thread, args[0][thread], args[1][thread])
                        .map(|()| 0)
                });
            }
            Action::Atomic(array, op) => {
                self.each(active, |machine, thread| {
                    machine.arrays[array]
                        .atomic(thread, args[0][thread], op, args[1][thread])
                        .map(|()| 0)
                });
            }
            Action::Barrier => {
                self.undefined |= !active;
                self.arrays.iter_mut().for_each(Memory::barrier);
            }
        }
        active
    }

    fn repeat(
        &mut self,
        counter: usize,
        limits: &Values,
        body: &[Statement],
        mut active: u64,
    ) -> u64 {
        let outer = (
            std::mem::take(&mut self.broke),
            std::mem::take(&mut self.continued),
        );
        for thread in threads(active) {
            self.variables[counter][thread] = 0;
        }
        for _ in 0..MOST_ITERATIONS {
            let going = those(active, |thread| {
                self.variables[counter][thread] < limits[thread]
            });
            self.broke |= active & !going;
            active = self.block(body, going) | std::mem::take(&mut self.continued);
            if active == 0 {
                break;
            }
            for thread in threads(active) {
                self.variables[counter][thread] += 1;
            }
        }
        self.undefined |= active;
        let left = self.broke;
        (self.broke, self.continued) = outer;
        left
    }

    fn switch(&mut self, choices: &Values, cases: &[Vec<Statement>], active: u64) -> u64 {
        let unmatched = those(active, |thread| choices[thread] >= cases.len() as Value);
        let outer = std::mem::replace(&mut self.broke, unmatched);
        let mut falling = 0;
        for (number, case) in cases.iter().enumerate() {
            let entering = those(active, |thread| choices[thread] == number as Value);
            falling = self.block(case, falling | entering);
        }
        falling | std::mem::replace(&mut self.broke, outer)
    }

    fn evaluate_all(&mut self, exprs: &[Expr], active: u64) -> Vec<Values> {
        exprs
            .iter()
            .map(|expr| self.evaluate(expr, active))
            .collect()
    }

    fn evaluate(&mut self, expr: &Expr, active: u64) -> Values {
        match expr.op {
            Op::Constant(bits) => [bits.into(); THREADS],
            Op::Variable(number) => self.variables[number],
            Op::Thread => std::array::from_fn(|thread| thread as Value),
            Op::Select => {
                let conditions = self.evaluate(&expr.args[0], active);
                let taken = those(active, |thread| conditions[thread] != 0);
                let yes = self.evaluate(&expr.args[1], taken);
                let mut values = self.evaluate(&expr.args[2], active & !taken);
                for thread in threads(taken) {
                    values[thread] = yes[thread];
                }
                values
            }
            Op::Load(array) => {
                let indices = self.evaluate(&expr.args[0], active);
                self.each(active, |machine, thread| {
                    machine.arrays[array].load(thread, indices[thread])
                })
            }
            Op::CrossLane(op) => {
                let (args, wave) = (self.evaluate_all(&expr.args, active), self.wave);
                let in_wave =
                    |first: usize| Vec::from_iter(args.iter().map(|arg| &arg[first..first + wave]));
                let waves = Vec::from_iter((0..THREADS).step_by(wave).map(in_wave));
                self.each(active, |_, thread| {
                    let lanes = active >> (thread / wave * wave) & ones(wave as u32);
                    cross_lane::apply(op, &waves[thread / wave], lanes, thread % wave)
                })
            }
            Op::Probe => {
                let values = self.evaluate(&expr.args[0], active);
                for thread in threads(active) {
                    self.probed[thread] = values[thread] as u64;
                }
                values
            }
            _ => {
                let args = self.evaluate_all(&expr.args, active);
                self.each(active, |_, thread| {
                    let own = std::array::from_fn(|at| args.get(at).map_or(0, |arg| arg[thread]));
                    arithmetic::apply(expr, own)
                })
            }
        }
    }

    /// Takes a step in each active thread, and notes those for which it is undefined.
    fn each(
        &mut self,
        active: u64,
        mut step: impl FnMut(&mut Self, usize) -> Option<Value>,
    ) -> Values {
        let mut values = [0; THREADS];
        for thread in threads(active) {
            match step(self, thread) {
                Some(value) => values[thread] = value,
                None => self.undefined |= 1 << thread,
            }
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::{Array, Binary, Compare, CrossLane, Start, Variable};
    use crate::types::{U32, U64};

    fn thread() -> Expr {
        Expr::new(U32, Op::Thread, [])
    }

    fn variable(number: usize) -> Expr {
        Expr::new(U32, Op::Variable(number), [])
    }

    fn run_in(wave: usize, body: Vec<Statement>, result: Expr) -> Run {
        let variables = vec![
            Variable {
                ty: U32,
                start: Start::Zero
            };
            2
        ];
        let arrays = vec![Array {
            ty: U32,
            length: THREADS,
            is_shared: true,
        }];
        run(
            &Function {
                wave,
                variables,
                arrays,
                body,
                result,
            },
            &[[0; THREADS]; 2],
        )
    }

    #[test]
    fn threads_leave_loops_and_switches_at_their_own_times() {
        let add = |amount: u32| {
            Statement::new(
                Action::Assign(0),
                [variable(0).with_constant(Binary::Add, amount)],
            )
        };
        let jump = |action| Statement::new(action, []);
        let cases = [
            vec![add(1)],
            vec![add(10), jump(Action::Break)],
            vec![jump(Action::Continue)],
            vec![jump(Action::Finish)],
        ];
        let switch = Statement::new(Action::Switch, [variable(1)]).with_blocks(cases);
        let repeat =
            Statement::new(Action::Loop(1), [thread()]).with_blocks([vec![switch, add(100)]]);
        let run = run_in(32, vec![repeat, add(1000)], variable(0));
        assert_eq!(
            (run.undefined, &run.results[..5]),
            (0, &[1000, 1111, 1221, 1221, 221][..])
        );
    }

    #[test]
    fn a_select_guards_its_arms() {
        let quotient = Expr::constant(U32, 6).binary(Binary::Div, thread());
        assert_eq!(run_in(32, vec![], quotient.clone()).undefined, 1);
        let guarded = thread()
            .compare(Compare::Equal, variable(0))
            .select(thread(), quotient);
        assert_eq!(run_in(32, vec![], guarded).undefined, 0);
    }

    #[test]
    fn shared_memory_needs_a_value_and_a_barrier() {
        let store = Statement::new(Action::Store(0), [thread(), thread()]);
        let barrier = Statement::new(Action::Barrier, []);
        let load = Expr::new(
            U32,
            Op::Load(0),
            [thread().with_constant(Binary::Xor, 33_u32)],
        );
        assert_eq!(
            run_in(32, vec![barrier.clone()], load.clone()).undefined,
            ALL
        );
        assert_eq!(run_in(32, vec![store.clone()], load.clone()).undefined, ALL);
        let run = run_in(32, vec![store, barrier], load);
        assert_eq!((run.undefined, run.results[1]), (0, 32));
    }

    #[test]
    fn a_ballot_covers_one_wave() {
        let is_low = thread().compare(Compare::Less, Expr::constant(U32, 34));
        let ballot = Expr::new(U64, Op::CrossLane(CrossLane::Ballot), [is_low]);
        assert_eq!(
            run_in(32, vec![], ballot.clone()).results[31..33],
            [ones(32), 3]
        );
        assert_eq!(run_in(64, vec![], ballot).results[31..33], [ones(34); 2]);
    }
}
