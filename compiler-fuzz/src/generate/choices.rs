//! Conditions, and the idioms that choose between values of any type.

use super::Generator;
use crate::tree::{Binary, Compare, Expr, Op, Unary};
use crate::types::{BOOL, I8, I16, I32, Type, U8, U16};

impl Generator<'_> {
    /// A minimum or a maximum, for any type: by the builtin, or by a comparison.
    pub(super) fn extreme(&mut self, left: Expr, is_least: bool, right: Expr) -> Expr {
        use Compare::*;
        if left.ty.is_vector() || !self.random.one_in(3) {
            let ops = match (is_least, left.ty.is_float() && self.random.one_in(4)) {
                (true, false) => Binary::Min,
                (false, false) => Binary::Max,
                (true, true) => Binary::Minimum,
                (false, true) => Binary::Maximum,
            };
            return self.either_order(left, ops, right);
        }
        let op = self
            .random
            .pick(&[Less, LessOrEqual, Greater, GreaterOrEqual]);
        let condition = left.clone().compare(op, right.clone());
        if matches!(op, Less | LessOrEqual) == is_least {
            condition.select(left, right)
        } else {
            condition.select(right, left)
        }
    }

    /// Clamps, medians and the least of three, for any type.
    pub(super) fn clamp(&mut self, ty: Type, depth: u32) -> Expr {
        let value = self.value(ty, depth);
        let [mut first, mut second] = [(); 2].map(|()| self.value_or_constant(ty, 0));
        let is_least = self.random.one_in(2);
        match self.random.below(6) {
            0 => {
                let inner = self.extreme(value, is_least, first);
                return self.extreme(inner, is_least, second);
            }
            1 => {
                let low = self.extreme(value.clone(), is_least, first.clone());
                let high = self.extreme(value, !is_least, first);
                let middle = self.extreme(high, is_least, second);
                return self.extreme(low, !is_least, middle);
            }
            2 => [first, second] = [(); 2].map(|()| self.constant(ty)),
            3 => {}
            _ => {
                let narrow = self.random.pick(&[I8, U8, I16, U16, I32]);
                let limits = if ty.is_float() {
                    self.random
                        .pick(&[
                            [0.0, 1.0],
                            [0.0, 1.0],
                            [-0.0, 1.0],
                            [-1.0, 1.0],
                            [0.0, 255.0],
                        ])
                        .map(|limit| ty.round(limit))
                } else {
                    [narrow.least() as u64, narrow.most() as u64]
                };
                [first, second] = [is_least, !is_least]
                    .map(|is_top| Expr::constant(ty, limits[usize::from(is_top)]));
            }
        }
        let inner = self.extreme(value, is_least, first);
        self.extreme(inner, !is_least, second)
    }

    /// A select, for any type. Its arms are often what it compares, or nearly.
    pub(super) fn choice(&mut self, ty: Type, depth: u32) -> Expr {
        if self.random.one_in(6) {
            // What uses this is often folded into the two constants.
            return self
                .condition(depth)
                .select(self.constant(ty), self.constant(ty));
        }
        if ty.is_vector() || self.random.one_in(2) {
            return self.condition(depth).select(
                self.value_or_constant(ty, depth),
                self.value_or_constant(ty, depth),
            );
        }
        let left = self.value(ty, depth);
        let right = if self.random.one_in(3) {
            Expr::constant(ty, 0)
        } else {
            self.value_or_constant(ty, 0)
        };
        let [yes, no] =
            [[&left, &right], [&right, &left]].map(|[own, other]| match self.random.below(8) {
                0 => own.clone().unary(Unary::Negate),
                1 => own.clone().binary(Binary::Sub, other.clone()),
                2 => self.value_or_constant(ty, 0),
                3 => other.clone().unary(Unary::Negate),
                _ => own.clone(),
            });
        left.compare(self.comparison(), right).select(yes, no)
    }

    pub(super) fn comparison(&mut self) -> Compare {
        use Compare::*;
        self.random.pick(&[
            Equal,
            Unequal,
            Less,
            Less,
            LessOrEqual,
            Greater,
            Greater,
            GreaterOrEqual,
        ])
    }

    pub(super) fn condition(&mut self, depth: u32) -> Expr {
        let ty = self.scalar_type();
        if self.random.one_in(6) {
            let [left, right] = [(); 2].map(|()| self.condition(0));
            return match self.random.below(6) {
                0 => left.select(right, Expr::constant(BOOL, 0)),
                1 => left.select(Expr::constant(BOOL, 1), right),
                2 => left.unary(Unary::Not),
                _ => left.binary(
                    self.random.pick(&[Binary::And, Binary::Or, Binary::Xor]),
                    right,
                ),
            };
        }
        let value = self.value(ty, depth);
        match self.random.below(8) {
            0 if ty.is_float() => Expr::new(
                BOOL,
                Op::IsClass(self.random.below(256) << 2 | self.random.pick(&[0, 3])),
                [value],
            ),
            1 if ty.is_float() => value.unary(Unary::Abs).compare(
                self.comparison(),
                Expr::constant(ty, ty.round(f64::INFINITY)),
            ),
            0 => {
                let op = self.random.pick(&[Binary::Add, Binary::Sub, Binary::Mul]);
                Expr::new(
                    BOOL,
                    Op::Overflows(op),
                    [value, self.value_or_constant(ty, 0)],
                )
            }
            1 => {
                let bit = Expr::constant(ty, 1 << self.random.below(ty.bits));
                let against = if self.random.one_in(3) {
                    bit.clone()
                } else {
                    Expr::constant(ty, 0)
                };
                value.binary(Binary::And, bit).compare(
                    self.random.pick(&[Compare::Equal, Compare::Unequal]),
                    against,
                )
            }
            2 => value.compare(self.comparison(), Expr::constant(ty, 0)),
            _ => value.compare(self.comparison(), self.value_or_constant(ty, 0)),
        }
    }
}
