//! Idioms for floats, and for vectors of them.

use super::{Generator, any_float};
use crate::tree::{Binary, Compare, Expr, Op, Unary};
use crate::types::{F32, I32, Type};

impl Generator<'_> {
    pub(super) fn float(&mut self, ty: Type, depth: u32) -> Expr {
        let value = match self.random.below(16) {
            0 | 1 => self.clamp(ty, depth),
            2 | 3 => self.choice(ty, depth),
            4 => self.integer_as_float(ty, depth),
            5 | 6 => {
                // Mixed precision has instructions of its own.
                let other = if ty.bits == 16 {
                    F32
                } else {
                    any_float(self.random)
                };
                self.float_operation(other.times(ty.count), depth)
                    .convert(ty)
            }
            7 if !ty.is_vector() => {
                // Some folds are made only for what is known not to be a NaN.
                let (value, other) = (self.leaf(ty), self.constant(ty));
                let number = value
                    .clone()
                    .compare(Compare::Unequal, value.clone())
                    .select(other, value);
                let (is_least, limit) = (self.random.one_in(2), self.float_operand(ty, 0));
                self.extreme(number, is_least, limit)
            }
            _ => self.float_operation(ty, depth),
        };
        self.with_sign(value)
    }

    /// Instructions can negate their operands and take absolute values, at no cost.
    fn with_sign(&mut self, value: Expr) -> Expr {
        match self.random.below(20) {
            0 | 1 => value.unary(Unary::Negate),
            2 => value.unary(Unary::Abs),
            3 => value.unary(Unary::Abs).unary(Unary::Negate),
            4 => Expr::constant(value.ty, 0).binary(Binary::Sub, value),
            _ => value,
        }
    }

    fn float_operand(&mut self, ty: Type, depth: u32) -> Expr {
        if self.random.one_in(4) {
            return self.constant(ty);
        }
        let value = self.value(ty, depth);
        self.with_sign(value)
    }

    fn float_operation(&mut self, ty: Type, depth: u32) -> Expr {
        use {Binary::*, Unary::*};
        let value = self.value(ty, depth);
        let value = self.with_sign(value);
        match self.random.below(20) {
            0..=3 => value.unary(self.random.pick(&[
                Floor,
                Ceil,
                Trunc,
                Rint,
                Round,
                Sqrt,
                Canonicalize,
            ])),
            4..=6 => Expr::new(
                ty,
                Op::Fma,
                [
                    value,
                    self.float_operand(ty, depth),
                    self.float_operand(ty, depth),
                ],
            ),
            7 if !ty.is_vector() => {
                let kind = self.random.pick(&[I32.kind, I32.unsigned().kind]);
                Expr::new(ty, Op::Scale, [value, self.narrow(6, kind, I32, 0)])
            }
            8 => value.clone().binary(Sub, value.unary(Floor)),
            9 if !ty.is_vector() => {
                let [yes, no] = [(); 2].map(|()| self.constant(ty));
                value.binary(Mul, self.condition(0).select(yes, no))
            }
            _ => {
                let op = self.random.pick(&[
                    Add, Add, Sub, Sub, Mul, Mul, Mul, Mul, Div, Min, Max, Minimum, Maximum,
                    CopySign,
                ]);
                let other = self.float_operand(ty, depth);
                self.either_order(value, op, other)
            }
        }
    }

    fn integer_as_float(&mut self, ty: Type, depth: u32) -> Expr {
        let from = self.integer_type().times(ty.count);
        let whole = match self.random.below(5) {
            0 => self
                .value(from, depth)
                .with_constant(Binary::Shl, from.bits - self.random.between(1, 8)),
            1 | 2 if !ty.is_vector() => {
                let width = self.random.pick(&[1, 8, 8, 8, 11, 16, 24, 25, 32]);
                self.narrow(width, from.kind, from, depth)
            }
            _ => self.value(from, depth),
        };
        let between = if self.random.one_in(3) {
            any_float(self.random).times(ty.count)
        } else {
            ty
        };
        whole.convert(between).convert(ty)
    }

    /// Converts to an integer type, which is defined only for what that can hold.
    pub(super) fn truncate(&mut self, value: Expr, ty: Type) -> Expr {
        if !ty.is_vector() && !self.random.one_in(4) {
            return value.convert(ty);
        }
        let from = value.ty;
        let most = (ty.most() as f64).min(from.float(from.round(f64::INFINITY) - 1));
        let least = if ty.is_signed() { -most } else { 0.0 };
        // Rounding may have taken the limit out of range.
        let top = from.round(most) - u64::from(ty.bits > from.fraction_bits());
        value
            .with_constant(Binary::Max, from.round(least))
            .with_constant(Binary::Min, top)
            .convert(ty)
    }
}
