//! Idioms for short vectors.

use super::Generator;
use crate::tree::{Binary, Expr, Op, Unary};
use crate::types::{F16, F32, I8, I16, I32, Kind, Type, U8, U16, U32};

impl Generator<'_> {
    /// One that fits a slot, and often the same one.
    pub(super) fn vector_type(&mut self) -> Type {
        let known = self.variables.first().map(|variable| variable.ty);
        if let Some(ty) = known.filter(|ty| ty.is_vector() && !self.random.one_in(3)) {
            return ty;
        }
        let element = self
            .random
            .pick(&[I8, U8, I16, I16, U16, U16, F16, F16, F16, I32, U32, F32]);
        element.times(match element.bits {
            8 => self.random.pick(&[2, 4, 4, 4]),
            16 => self.random.pick(&[2, 2, 2, 4]),
            _ => 2,
        })
    }

    fn index(&mut self, vector: Type) -> Expr {
        if self.random.one_in(4) {
            self.leaf(U32).with_constant(Binary::And, vector.count - 1)
        } else {
            Expr::constant(U32, self.random.below(vector.count).into())
        }
    }

    pub(super) fn vector(&mut self, ty: Type, depth: u32) -> Expr {
        match self.random.below(16) {
            0 => {
                let elements = (0..ty.count).map(|_| self.value_or_constant(ty.element(), depth));
                Expr::new(ty, Op::Build, Vec::from_iter(elements))
            }
            1 => Expr::new(
                ty,
                Op::Insert,
                [
                    self.value(ty, depth),
                    self.index(ty),
                    self.value_or_constant(ty.element(), depth),
                ],
            ),
            2..=4 => {
                let from = if ty.bits < 64 && self.random.one_in(4) {
                    ty.times(6 - ty.count)
                } else {
                    ty
                };
                let picks = [(); 4].map(|()| self.random.below(2 * from.count) as u8);
                Expr::new(
                    ty,
                    Op::Shuffle(picks),
                    [self.value(from, depth), self.value_or_constant(from, 0)],
                )
            }
            5 => Expr::new(
                ty,
                Op::Blend(self.comparison()),
                [depth, 0, 0, depth].map(|depth| self.value_or_constant(ty, depth)),
            ),
            6 | 7 => {
                let from = self.scalar_type().times(ty.count);
                let value = self.compound(from, depth, false);
                self.coerce(value, ty)
            }
            _ if ty.is_float() => self.float(ty, depth),
            8 => self.clamp(ty, depth),
            9 => {
                let op = if ty.is_signed() {
                    Unary::Abs
                } else {
                    self.random
                        .pick(&[Unary::Negate, Unary::Popcount, Unary::ReverseBits])
                };
                self.value(ty, depth).unary(op)
            }
            10 if ty.bits < 32 && self.random.one_in(3) => {
                let op = self.random.pick(&[Binary::Div, Binary::Rem]);
                self.value(ty, depth)
                    .binary(op, self.value_or_constant(ty, 0))
            }
            _ => {
                let value = self.value(ty, depth);
                self.integer_operation(value, depth)
            }
        }
    }

    pub(super) fn part_of_vector(&mut self, ty: Type, depth: u32) -> Expr {
        let from = self.vector_type();
        let vector = self.vector(from, depth);
        if from.is_float() || self.random.one_in(2) {
            return self.coerce(vector, ty);
        }
        let (op, terms) = if self.random.one_in(2) {
            let wide = U32.times(from.count);
            (
                Binary::Add,
                vector
                    .convert(wide)
                    .binary(Binary::Mul, self.leaf(from).convert(wide)),
            )
        } else {
            (
                self.random.pick(&[
                    Binary::Min,
                    Binary::Max,
                    Binary::Xor,
                    Binary::Or,
                    Binary::And,
                ]),
                vector,
            )
        };
        self.coerce(Expr::new(terms.ty.element(), Op::Reduce(op), [terms]), ty)
    }

    /// Converts between types with different numbers of elements.
    pub(super) fn reshape(&mut self, value: Expr, ty: Type) -> Expr {
        let from = value.ty;
        if from.is_vector() && ty.is_vector() && from.times(ty.count).bits == from.bits {
            let picks = [(); 4].map(|()| self.random.below(from.count) as u8);
            let resized = Expr::new(
                from.times(ty.count),
                Op::Shuffle(picks),
                [value.clone(), value],
            );
            self.coerce(resized, ty)
        } else if from.is_vector() {
            let element = Expr::new(from.element(), Op::Extract, [value, self.index(from)]);
            self.coerce(element, ty)
        } else if !from.is_float() && ty.fits_slot() && !self.random.one_in(4) {
            value
                .convert(Type::scalar(Kind::Unsigned, ty.total_bits()))
                .bit_cast(ty)
        } else {
            let mut elements = vec![self.coerce(value, ty.element())];
            while elements.len() < ty.count as usize {
                let repeats = self.random.one_in(2);
                elements.push(if repeats {
                    elements[0].clone()
                } else {
                    self.value_or_constant(ty.element(), 0)
                });
            }
            Expr::new(ty, Op::Build, elements)
        }
    }
}
