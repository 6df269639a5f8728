//! Idioms for integers.

use super::Generator;
use crate::random::Random;
use crate::tree::{Binary, Builtin, Compare, Expr, Op, Unary};
use crate::types::{BOOL, Type, U16, U32, U64};

#[derive(Clone, Copy, PartialEq)]
pub enum Idiom {
    Plain,
    SumOfProducts,
    Packing,
    NarrowProduct,
    Division,
    Carry,
    Bits,
    Logic,
    Clamp,
    Choice,
    Builtin,
}

impl Idiom {
    pub fn any(random: &mut Random) -> Self {
        random.weighted(&[
            (3, Self::Plain),
            (4, Self::SumOfProducts),
            (4, Self::Packing),
            (3, Self::NarrowProduct),
            (2, Self::Division),
            (2, Self::Carry),
            (3, Self::Bits),
            (2, Self::Logic),
            (2, Self::Clamp),
            (2, Self::Choice),
            (1, Self::Builtin),
        ])
    }

    /// Whether it takes pieces from values of 32 or 64 bits.
    pub fn wants_words(self) -> bool {
        matches!(
            self,
            Self::SumOfProducts | Self::Packing | Self::NarrowProduct
        )
    }
}

/// Makes signed arithmetic wrap, so that all operands are allowed.
fn wrapping(left: Expr, op: Binary, right: Expr) -> Expr {
    let ty = left.ty;
    let inner = if ty == U16 && op == Binary::Mul {
        U32
    } else {
        ty.unsigned()
    };
    left.convert(inner)
        .binary(op, right.convert(inner))
        .convert(ty)
}

impl Generator<'_> {
    pub(super) fn integer(&mut self, idiom: Idiom, ty: Type, depth: u32) -> Expr {
        let value = match idiom {
            Idiom::Plain => self.plain(ty, depth),
            Idiom::SumOfProducts => self.sum_of_products(ty, depth),
            Idiom::Packing => self.packing(ty, depth),
            Idiom::NarrowProduct => self.narrow_product(ty, depth),
            Idiom::Division => self.division(ty, depth),
            Idiom::Carry => self.carry(ty, depth),
            Idiom::Bits => self.bits(ty, depth),
            Idiom::Logic => self.logic(ty, depth),
            Idiom::Clamp => self.clamp(ty, depth),
            Idiom::Choice => self.choice(ty, depth),
            Idiom::Builtin => self.builtin(depth),
        };
        value.convert(ty)
    }

    /// Also for vectors.
    pub(super) fn integer_operation(&mut self, left: Expr, depth: u32) -> Expr {
        use Binary::*;
        let ty = left.ty;
        let op = self.random.pick(&[
            Add, Add, Sub, Sub, Mul, And, Or, Xor, Shl, Shr, Shr, Min, Max, AddSat, SubSat,
        ]);
        if matches!(op, Shl | Shr) {
            return left.binary(op, self.shift_amount(ty, depth));
        }
        let right = self.value_or_constant(ty, depth);
        let can_overflow = matches!(op, Add | Sub | Mul) && ty.promoted().is_signed();
        if can_overflow && (ty.is_vector() || ty.bits >= 32 && self.random.one_in(2)) {
            wrapping(left, op, right)
        } else {
            self.either_order(left, op, right)
        }
    }

    pub(super) fn shift_amount(&mut self, ty: Type, depth: u32) -> Expr {
        match self.random.below(8) {
            0 | 1 => self
                .value(ty, depth)
                .with_constant(Binary::And, ty.bits - 1),
            2 if ty.bits == 64 => self
                .leaf(ty)
                .with_constant(Binary::And, 31_u32)
                .with_constant(Binary::Or, 32_u32),
            2 if !ty.is_vector() => self.leaf(ty),
            3 | 4 if ty.bits > 8 => {
                Expr::constant(ty, (8 * self.random.between(1, ty.bits / 8 - 1)).into())
            }
            _ => Expr::constant(ty, self.random.between(1, ty.bits - 1).into()),
        }
    }

    fn plain(&mut self, ty: Type, depth: u32) -> Expr {
        let inner = if self.random.one_in(4) {
            self.integer_type()
        } else {
            ty
        };
        let value = self.value(inner, depth);
        match self.random.below(24) {
            0 | 1 => value.unary(Unary::Not),
            2 => value.unary(Unary::Negate),
            3 if inner.is_signed() => value.unary(Unary::Abs),
            4 => self.either_order(
                value.clone(),
                Binary::Add,
                value.with_constant(Binary::Shr, 1_u32),
            ),
            5 | 6 => {
                let flag = self.condition(0).convert(inner);
                let op = self
                    .random
                    .pick(&[Binary::Add, Binary::Sub, Binary::Or, Binary::Mul]);
                self.either_order(value, op, flag)
            }
            7 => value.binary(Binary::MulHigh, self.value_or_constant(inner, depth)),
            8 if self.random.one_in(3) => Expr::new(inner, Op::Call, [value]),
            9 => {
                let (op, choice) = (
                    self.random.pick(&[
                        Binary::Add,
                        Binary::Sub,
                        Binary::And,
                        Binary::Or,
                        Binary::Xor,
                    ]),
                    self.choice(inner, 0),
                );
                let other = if self.random.one_in(2) {
                    self.constant(inner)
                } else {
                    value
                };
                self.either_order(choice, op, other)
            }
            _ => self.integer_operation(value, depth),
        }
    }

    /// One link of arithmetic on numbers of several words.
    fn carry(&mut self, ty: Type, depth: u32) -> Expr {
        let word = self.random.pick(&[U32, U32, U32, U64, ty.unsigned()]);
        let subtracts = self.random.one_in(3);
        let op = if subtracts { Binary::Sub } else { Binary::Add };
        let [a, b] = [(); 2].map(|()| self.leaf(word));
        let carry = match self.random.below(4) {
            0 => self.condition(0),
            1 if subtracts => a.compare(Compare::Less, b),
            1 => a.clone().binary(op, b).compare(Compare::Less, a),
            _ => Expr::new(BOOL, Op::Overflows(op), [a, b]),
        };
        let (mut left, mut right) = (self.value(word, depth), self.value_or_constant(word, 0));
        if self.random.one_in(3) {
            (left, right) = (
                left.binary(op, right),
                Expr::constant(word, self.random.pick(&[0, 0, 0, u64::MAX])),
            );
        }
        let args = [left.clone(), right.clone(), carry.convert(word)];
        let part = |gives_carry| {
            Expr::new(
                word,
                Op::WithCarry {
                    subtracts,
                    gives_carry,
                },
                args.clone(),
            )
        };
        match self.random.below(5) {
            0 => left.binary(op, right).binary(
                self.random.pick(&[Binary::Add, Binary::Sub]),
                args[2].clone(),
            ),
            1 => part(true),
            2 => part(true).binary(op, self.leaf(word)),
            _ => {
                let high = part(true)
                    .convert(ty)
                    .with_constant(Binary::Shl, ty.bits / 2);
                high.binary(Binary::Xor, part(false).convert(ty))
            }
        }
    }

    fn bits(&mut self, ty: Type, depth: u32) -> Expr {
        use Binary::*;
        let ty = if self.random.one_in(2) {
            ty
        } else {
            super::any_integer(self.random)
        };
        let value = self.value(ty, depth);
        let at = self.random.below(ty.bits);
        let width = self.random.between(1, ty.bits - at);
        match self.random.below(13) {
            0..=3 => {
                let (op, for_zero) = (
                    self.random.pick(&[LeadingZeros, TrailingZeros]),
                    [u64::MAX, u64::MAX, ty.bits.into(), 32, 0],
                );
                value.with_constant(op, self.random.pick(&for_zero))
            }
            4 => value
                .unary(Unary::Popcount)
                .binary(Add, self.value_or_constant(ty, 0)),
            5 if ty.bits > 8 => value.unary(Unary::SwapBytes),
            5 | 6 => value.unary(Unary::ReverseBits),
            7 => value.binary(
                self.random.pick(&[RotateLeft, RotateRight]),
                self.value_or_constant(ty, 0),
            ),
            8 => Expr::new(ty, Op::Field { at, width }, [value]),
            9 => Expr::new(
                ty,
                Op::Field { at, width },
                [value, self.value_or_constant(ty, depth)],
            ),
            10 => {
                let (ty, amount) = (ty.unsigned(), self.shift_amount(ty.unsigned(), 0));
                let rest = Expr::constant(ty, ty.bits.into()).binary(Sub, amount.clone());
                value
                    .convert(ty)
                    .binary(Shl, amount)
                    .binary(Or, self.value(ty, depth).binary(Shr, rest))
            }
            11 => {
                let mask = Expr::constant(ty, 1)
                    .binary(Shl, self.shift_amount(ty, 0))
                    .with_constant(Sub, 1_u32);
                value
                    .binary(Shr, self.shift_amount(ty, 0))
                    .binary(And, mask)
            }
            _ => {
                let spare = self.shift_amount(ty, 0);
                let back = if self.random.one_in(2) {
                    spare.clone()
                } else {
                    self.shift_amount(ty, 0)
                };
                value.binary(Shl, spare).binary(Shr, back)
            }
        }
    }

    /// Bitwise operations on values of which one half is often known, or on a mask and its inverse.
    fn logic(&mut self, ty: Type, depth: u32) -> Expr {
        use Binary::*;
        let [a, b, c] = [(); 3].map(|()| {
            let half = Type::scalar(self.sign(), 8.max(ty.bits / 2));
            let value = match self.random.below(6) {
                0 | 1 => self.value(half, depth).convert(ty),
                2 => self.value(ty, depth).with_constant(Shl, ty.bits / 2),
                _ => self.value_or_constant(ty, depth),
            };
            if self.random.one_in(3) {
                value.unary(Unary::Not)
            } else {
                value
            }
        });
        let [first, second] =
            [(); 2].map(|()| self.random.pick(&[And, Or, Xor, And, Or, Xor, Add, Sub]));
        match self.random.below(5) {
            0 => a
                .clone()
                .binary(And, b)
                .binary(Or, a.unary(Unary::Not).binary(And, c)),
            1 => a
                .clone()
                .binary(first, b.binary(second, c.binary(first, a))),
            2 => a.binary(first, b),
            _ => a.binary(first, b).binary(second, c),
        }
    }

    fn builtin(&mut self, depth: u32) -> Expr {
        use Builtin::*;
        let which = self.random.pick(&[
            Perm,
            Perm,
            Perm,
            AlignBit,
            AlignByte,
            UnsignedField,
            SignedField,
            SumOfDifferences,
            UnsignedDot,
            SignedDot,
        ]);
        let [a, mut b, mut c] = [depth, 0, 0].map(|depth| self.value_or_constant(U32, depth));
        match which {
            Perm if !self.random.one_in(4) => {
                let selectors = [(); 4].map(|()| self.random.below(14) as u8);
                c = Expr::constant(U32, u32::from_le_bytes(selectors).into());
            }
            AlignByte => c = c.with_constant(Binary::And, 3_u32),
            UnsignedField | SignedField => {
                [b, c] = [b, c].map(|arg| match self.random.below(3) {
                    0 => arg.with_constant(Binary::And, 15_u32),
                    _ => Expr::constant(U32, self.random.pick(&[0, 1, 5, 8, 16, 24, 31])),
                });
            }
            _ => {}
        }
        let value = Expr::new(U32, Op::Builtin(which), [a, b, c]);
        // This tests what the compiler believes about the result's bits.
        if self.random.one_in(2) {
            self.integer_operation(value, 0)
        } else {
            value
        }
    }
}
