//! Idioms for bytes and other pieces of words, for which the GPU has cheaper instructions.

use super::Generator;
use crate::tree::{Binary, Expr, Op, Unary};
use crate::types::{I8, I16, I32, I64, Kind, Type, U8, U16, U32, U64, ones};

impl Generator<'_> {
    /// `width` bits of `source` from bit `at` on, extended to `ty` in one of the usual ways.
    pub(super) fn piece(
        &mut self,
        source: Expr,
        at: u32,
        width: u32,
        kind: Kind,
        ty: Type,
    ) -> Expr {
        let from = source.ty;
        let fits = at + width <= from.bits;
        if fits && self.random.one_in(8) {
            let whole = from.with_kind(kind);
            return Expr::new(whole, Op::Field { at, width }, [source.convert(whole)]).convert(ty);
        }
        let shifted = if at == 0 {
            source
        } else {
            source.with_constant(Binary::Shr, at)
        };
        if matches!(width, 8 | 16 | 32) && (kind == Kind::Signed || self.random.one_in(2)) {
            return shifted.convert(Type::scalar(kind, width)).convert(ty);
        }
        let holder = Type::scalar(kind, if width < 32 { 32 } else { 64 });
        let extended = match kind {
            Kind::Signed => {
                let spare = holder.bits - width;
                shifted
                    .convert(holder)
                    .with_constant(Binary::Shl, spare)
                    .with_constant(Binary::Shr, spare)
            }
            _ => shifted
                .convert(holder)
                .with_constant(Binary::And, ones(width)),
        };
        extended.convert(ty)
    }

    pub(super) fn sign(&mut self) -> Kind {
        self.random.pick(&[Kind::Signed, Kind::Unsigned])
    }

    /// A value that the compiler can see to need about `width` bits.
    pub(super) fn narrow(&mut self, width: u32, kind: Kind, ty: Type, depth: u32) -> Expr {
        let least = width.next_power_of_two().max(32);
        let from = Type::scalar(kind, self.random.pick(&[least, least, least, 64]));
        let source = self.value(from, depth);
        match self.random.below(4) {
            0 if width < from.bits => source
                .with_constant(Binary::Shr, from.bits - width)
                .convert(ty),
            1 => {
                let at = self.random.between(0, from.bits - width);
                self.piece(source, at, width, kind, ty)
            }
            _ => self.piece(source, 0, width, kind, ty),
        }
    }

    /// Something to take bytes from. Those of a value that was shifted or extended may be signs.
    fn source_of_bytes(&mut self, depth: u32) -> Expr {
        let ty = self
            .random
            .pick(&[U32, U32, U32, I32, I32, U64, I64, I16, U16]);
        let depth = if self.random.one_in(4) { depth } else { 0 };
        let source = self.value(ty, depth);
        let bytes = 8 * self.random.between(1, ty.bits / 8 - 1);
        match self.random.below(14) {
            0 | 1 => source
                .with_constant(Binary::Shr, bytes)
                .convert(ty.promoted()),
            2 => source.with_constant(Binary::Shl, bytes),
            3 => source
                .convert(self.random.pick(&[I8, I16, U8]))
                .convert(I32),
            4 => source.unary(Unary::SwapBytes),
            5 => source.with_constant(Binary::RotateLeft, bytes),
            6 => source.with_constant(Binary::And, self.byte_mask()),
            7 if ty.bits <= 32 => {
                let vector = self.random.pick(&[U8, I8]).times(ty.bits / 8);
                self.compound(vector, 0, false).bit_cast(ty)
            }
            _ => source,
        }
    }

    fn byte_mask(&mut self) -> u64 {
        u64::from_le_bytes(
            [(); 8].map(|()| self.random.pick(&[0, 0, 0, 0xff, 0xff, 0xff, 0xff, 0x0f])),
        )
    }

    pub(super) fn sum_of_products(&mut self, ty: Type, depth: u32) -> Expr {
        use Binary::*;
        let sources = [(); 2].map(|()| self.source_of_bytes(depth));
        let width = self.random.pick(&[8, 8, 8, 8, 8, 8, 16, 4]);
        let kind = self.sign();
        let term_type = self.random.pick(&[U32, U32, I32, ty]);
        let mut sum = (!self.random.one_in(3)).then(|| self.value_or_constant(ty, 0));
        for number in 0..self.random.pick(&[2, 2, 2, 3, 4, 4, 5]) {
            let [left, right] = [0, 1].map(|side| {
                let source = if self.random.one_in(12) {
                    self.source_of_bytes(0)
                } else {
                    sources[side].clone()
                };
                let place = if self.random.one_in(6) {
                    self.random.below(8)
                } else {
                    number
                };
                let (at, kind) = (
                    place * width % source.ty.bits,
                    if self.random.one_in(12) {
                        self.sign()
                    } else {
                        kind
                    },
                );
                self.piece(source, at, width, kind, term_type)
            });
            let mut term = self.either_order(left, Mul, right);
            if self.random.one_in(8) {
                let (op, other) = (
                    self.random.pick(&[And, Xor, Or, Sub]),
                    self.value_or_constant(term_type, 0),
                );
                term = term.binary(op, other);
            }
            let op = if self.random.one_in(10) {
                self.random.pick(&[Sub, Xor, Or])
            } else {
                Add
            };
            sum = Some(match sum {
                Some(sum) => self.either_order(sum, op, term.convert(ty)),
                None => term.convert(ty),
            });
        }
        sum.expect("there are terms")
    }

    pub(super) fn packing(&mut self, ty: Type, depth: u32) -> Expr {
        let ty = if ty.bits == 64 && self.random.one_in(3) {
            U64
        } else {
            U32
        };
        let sources = [(); 2].map(|()| self.source_of_bytes(depth));
        let (mut parts, mut to) = (Vec::new(), 0);
        while to < ty.bits {
            let width = self
                .random
                .pick(&[8, 8, 8, 8, 16, ty.bits / 2])
                .min(ty.bits - to);
            let source = if self.random.one_in(4) {
                self.source_of_bytes(0)
            } else {
                self.random.pick(&sources)
            };
            let at = 8 * self.random.below(source.ty.bits / 8);
            let part = match self.random.below(12) {
                0 => Expr::constant(ty, self.random.pick(&[0, 0, ones(width) << to])),
                1 | 2 => {
                    let op = if at < to { Binary::Shl } else { Binary::Shr };
                    let source = if source.ty.bits < ty.bits {
                        source.convert(ty)
                    } else {
                        source
                    };
                    source
                        .with_constant(op, at.abs_diff(to))
                        .convert(ty)
                        .with_constant(Binary::And, ones(width) << to)
                }
                other => {
                    let kind = if other == 3 {
                        Kind::Signed
                    } else {
                        Kind::Unsigned
                    };
                    let piece = self.piece(source, at, width, kind, ty);
                    if to == 0 {
                        piece
                    } else {
                        piece.with_constant(Binary::Shl, to)
                    }
                }
            };
            parts.push(part);
            to += width;
        }
        while parts.len() > 1 {
            let [left, right] =
                [(); 2].map(|()| parts.swap_remove(self.random.below(parts.len() as u32) as usize));
            let op = self
                .random
                .weighted(&[(14, Binary::Or), (1, Binary::Add), (1, Binary::Xor)]);
            parts.push(left.binary(op, right));
        }
        parts.remove(0)
    }

    fn narrow_pair(&mut self, widths: &[u32], ty: Type, depth: u32) -> [Expr; 2] {
        let mut width = self.random.pick(widths);
        [(); 2].map(|()| {
            if self.random.one_in(2) {
                width = self.random.pick(widths);
            }
            let kind = if self.random.one_in(6) {
                self.sign()
            } else {
                ty.kind
            };
            self.narrow(width, kind, ty, depth)
        })
    }

    pub(super) fn narrow_product(&mut self, ty: Type, depth: u32) -> Expr {
        let bits = self.random.pick(&[32, 64, ty.bits.max(32)]);
        let inner = Type::scalar(self.sign(), bits);
        let [left, mut right] =
            self.narrow_pair(&[24, 24, 24, 24, 23, 25, 8, 16, 12, 31, 32], inner, depth);
        if self.random.one_in(6) {
            right = self
                .constant(inner)
                .with_constant(Binary::Shr, bits - self.random.between(20, 28));
        }
        let mut product = left.binary(Binary::Mul, right);
        if self.random.one_in(4) {
            product = product.with_constant(
                Binary::Shr,
                self.random.pick(&[8, 16, 24, bits / 2, bits / 2]),
            );
        }
        if self.random.one_in(4) {
            return product;
        }
        let (op, other) = (
            self.random.pick(&[Binary::Add, Binary::Add, Binary::Sub]),
            self.value_or_constant(ty, depth),
        );
        self.either_order(product.convert(ty), op, other)
    }

    pub(super) fn division(&mut self, ty: Type, depth: u32) -> Expr {
        let bits = self.random.pick(&[32, ty.bits, ty.bits]);
        let inner = Type::scalar(self.sign(), bits);
        let widths = [8, 8, 16, 16, 22, 23, 24, 24, 25, 31, 32, 32];
        // A full division of 64 bits is some 200 instructions.
        let [left, mut right] = if self.random.one_in(if bits == 64 { 8 } else { 4 }) {
            [(); 2].map(|()| self.value(inner, depth))
        } else {
            self.narrow_pair(&widths, inner, depth)
        };
        match self.random.below(10) {
            0 | 1 => right = self.constant(inner),
            2 => right = Expr::constant(inner, 1).binary(Binary::Shl, self.shift_amount(inner, 0)),
            3 => right = right.with_constant(Binary::Or, 1_u32),
            _ => {}
        }
        left.binary(self.random.pick(&[Binary::Div, Binary::Rem]), right)
    }
}
