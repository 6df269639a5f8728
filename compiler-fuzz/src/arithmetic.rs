//! What an operation gives in one thread. `None` means that it is undefined or unspecified.

use crate::tree::{Binary, Builtin, Compare, Expr, Op, Unary};
use crate::types::{BOOL, F32, I8, I32, Kind, Type, U8, U32, Value, ones, power_of_two};

/// The value of `expr`, given those of its arguments.
pub fn apply(expr: &Expr, args: [Value; 4]) -> Option<Value> {
    let (ty, from) = (expr.ty, expr.args[0].ty);
    let index = || (args[1] < from.count.into()).then_some(args[1] as u32);
    match expr.op {
        Op::Call | Op::Probe => Some(args[0]),
        Op::BitCast => {
            // A NaN's sign and payload are unspecified, and so is when it stops signalling.
            let shows_nan = (0..from.count).any(|at| from.is_nan(from.get(args[0], at)));
            let signals = (0..ty.count).any(|at| ty.is_signalling(ty.get(args[0], at)));
            (!shows_nan && !signals).then_some(args[0])
        }
        Op::Build => ty.build(|at| Some(args[at as usize] as u64)),
        Op::Extract => Some(from.get(args[0], index()?).into()),
        Op::Insert => ty.build(|at| {
            Some(if at == index()? {
                args[2] as u64
            } else {
                ty.get(args[0], at)
            })
        }),
        Op::Shuffle(picks) => ty.build(|at| {
            let pick = u32::from(picks[at as usize]);
            Some(from.get(args[(pick / from.count) as usize], pick % from.count))
        }),
        Op::Reduce(op) => {
            let mut elements = (0..from.count).map(|at| from.get(args[0], at));
            let first = elements.next()?;
            let all =
                elements.try_fold(first, |so_far, next| integer_binary(op, from, so_far, next));
            ty.build(|_| all)
        }
        _ if !ty.is_vector() => {
            let bits = element(
                expr.op,
                ty,
                from,
                expr.args.len(),
                args.map(|arg| arg as u64),
            )?;
            Some((bits & ones(ty.bits)).into())
        }
        op => ty.build(|at| {
            element(
                op,
                ty,
                from,
                expr.args.len(),
                args.map(|arg| from.get(arg, at)),
            )
        }),
    }
}

/// One element of the result, perhaps with excess bits. `from` is the first argument's type.
fn element(op: Op, ty: Type, from: Type, arity: usize, [a, b, c, d]: [u64; 4]) -> Option<u64> {
    Some(match op {
        Op::Unary(op) if ty.is_float() => float_unary(op, ty, a),
        Op::Unary(op) => integer_unary(op, ty, a)?,
        Op::Binary(op) if ty.is_float() => ty.round(float_binary(op, ty.float(a), ty.float(b))?),
        Op::Binary(op) => integer_binary(op, ty, a, b)?,
        Op::Compare(op) => compare(op, from, a, b).into(),
        Op::Blend(op) if compare(op, from, a, b) => c,
        Op::Blend(_) => d,
        Op::Convert => convert(from, ty, a)?,
        Op::Fma if ty.element() == F32 => {
            let [a, b, c] = [a, b, c].map(|bits| f32::from_bits(bits as u32));
            a.mul_add(b, c).to_bits().into()
        }
        // For halves, a double holds every digit that can decide the second rounding.
        Op::Fma => ty.round(ty.float(a).mul_add(ty.float(b), ty.float(c))),
        Op::Scale => {
            let exponent = I32.integer(b);
            (exponent.abs() < 1000)
                .then(|| ty.round(ty.float(a) * power_of_two(exponent as i32)))?
        }
        Op::IsClass(mask) => (mask >> class(from, a) & 1).into(),
        Op::Overflows(op) => (!from.holds(exact(op, from.integer(a), from.integer(b)))).into(),
        Op::WithCarry {
            subtracts,
            gives_carry,
        } => {
            let op = if subtracts { Binary::Sub } else { Binary::Add };
            let total = exact(op, exact(op, a.into(), b.into()), c.into());
            (c <= 1).then_some(if gives_carry {
                (!ty.holds(total)).into()
            } else {
                total as u64
            })?
        }
        Op::Field { at, width } if arity == 1 => Type { bits: width, ..ty }.integer(a >> at) as u64,
        Op::Field { at, width } => a & !(ones(width) << at) | (b & ones(width)) << at,
        Op::Builtin(which) => builtin(which, a, b, c)?,
        _ => unreachable!("{op:?} is not worked out by element"),
    })
}

/// A product of two `u64` wraps, but then still does not look as if it fitted.
fn exact(op: Binary, left: i128, right: i128) -> i128 {
    match op {
        Binary::Add => left + right,
        Binary::Sub => left - right,
        Binary::Mul => left.wrapping_mul(right),
        _ => unreachable!("{op:?} cannot overflow"),
    }
}

/// Unsigned arithmetic wraps, and signed arithmetic must not.
fn checked(ty: Type, number: i128) -> Option<u64> {
    let ty = ty.promoted();
    (!ty.is_signed() || ty.holds(number)).then_some(number as u64)
}

fn integer_unary(op: Unary, ty: Type, a: u64) -> Option<u64> {
    Some(match op {
        Unary::Negate => checked(ty, -ty.integer(a))?,
        Unary::Abs => Some(ty.integer(a).abs()).filter(|number| ty.holds(*number))? as u64,
        Unary::Not => !a,
        Unary::Popcount => a.count_ones().into(),
        Unary::ReverseBits => a.reverse_bits() >> (64 - ty.bits),
        Unary::SwapBytes => a.swap_bytes() >> (64 - ty.bits),
        _ => unreachable!("{op:?} is for floats"),
    })
}

pub fn integer_binary(op: Binary, ty: Type, a: u64, b: u64) -> Option<u64> {
    let (left, right) = (ty.integer(a), ty.integer(b));
    let shift = || {
        (0..ty.promoted().bits.into())
            .contains(&right)
            .then_some(right)
    };
    let rotate = |by: u64| {
        let twice = u128::from(a) << ty.bits | u128::from(a);
        (twice >> (by % u64::from(ty.bits))) as u64
    };
    Some(match op {
        Binary::Add | Binary::Sub | Binary::Mul => checked(ty, exact(op, left, right))?,
        Binary::Div => checked(ty, left.checked_div(right)?)?,
        Binary::Rem => checked(ty, left.checked_div(right)?).map(|_| (left % right) as u64)?,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => (left << shift()?) as u64,
        Binary::Shr => (left >> shift()?) as u64,
        Binary::Min => left.min(right) as u64,
        Binary::Max => left.max(right) as u64,
        Binary::AddSat => (left + right).clamp(ty.least(), ty.most()) as u64,
        Binary::SubSat => (left - right).clamp(ty.least(), ty.most()) as u64,
        Binary::MulHigh => (left.wrapping_mul(right) >> ty.bits) as u64,
        Binary::RotateLeft => rotate(b.wrapping_neg()),
        Binary::RotateRight => rotate(b),
        Binary::LeadingZeros | Binary::TrailingZeros if a == 0 => I32.integer(right as u64) as u64,
        Binary::LeadingZeros => (a.leading_zeros() - (64 - ty.bits)).into(),
        Binary::TrailingZeros => a.trailing_zeros().into(),
        _ => unreachable!("{op:?} is for floats"),
    })
}

fn float_unary(op: Unary, ty: Type, a: u64) -> u64 {
    let number = ty.float(a);
    ty.round(match op {
        Unary::Negate => -number,
        Unary::Abs => number.abs(),
        Unary::Floor => number.floor(),
        Unary::Ceil => number.ceil(),
        Unary::Trunc => number.trunc(),
        Unary::Rint => number.round_ties_even(),
        Unary::Round => number.round(),
        Unary::Sqrt => number.sqrt(),
        Unary::Canonicalize => number,
        _ => unreachable!("{op:?} is for integers"),
    })
}

/// A double has more than twice the digits of a float, so rounding this again does no harm.
fn float_binary(op: Binary, a: f64, b: f64) -> Option<f64> {
    Some(match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        // Of +0 and -0, `fmin` and `fmax` may give either.
        Binary::Min | Binary::Max if a == b && a.to_bits() != b.to_bits() => return None,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        Binary::Minimum | Binary::Maximum if a.is_nan() || b.is_nan() => f64::NAN,
        Binary::Minimum => std::cmp::min_by(a, b, f64::total_cmp),
        Binary::Maximum => std::cmp::max_by(a, b, f64::total_cmp),
        Binary::CopySign if b.is_nan() => return None,
        Binary::CopySign => a.copysign(b),
        _ => unreachable!("{op:?} is for integers"),
    })
}

fn compare(op: Compare, ty: Type, a: u64, b: u64) -> bool {
    let order = if ty.is_float() {
        ty.float(a).partial_cmp(&ty.float(b))
    } else {
        ty.integer(a).partial_cmp(&ty.integer(b))
    };
    let Some(order) = order else {
        return op == Compare::Unequal;
    };
    match op {
        Compare::Equal => order.is_eq(),
        Compare::Unequal => order.is_ne(),
        Compare::Less => order.is_lt(),
        Compare::LessOrEqual => order.is_le(),
        Compare::Greater => order.is_gt(),
        Compare::GreaterOrEqual => order.is_ge(),
    }
}

fn convert(from: Type, to: Type, a: u64) -> Option<u64> {
    Some(match (from.kind, to.kind) {
        _ if to == BOOL => compare(Compare::Unequal, from, a, 0).into(),
        (Kind::Float, Kind::Float) => to.round(from.float(a)),
        (Kind::Float, _) => {
            let whole = from.float(a) as i128;
            (!from.is_nan(a) && to.holds(whole)).then_some(whole as u64)?
        }
        // Going through a double would round twice.
        (_, Kind::Float) if to.bits == 32 => (from.integer(a) as f32).to_bits().into(),
        (_, Kind::Float) => to.round(from.integer(a) as f64),
        _ => from.integer(a) as u64,
    })
}

/// The number of a float's bit in the mask of `__builtin_isfpclass`.
fn class(ty: Type, a: u64) -> u32 {
    let number = ty.float(a);
    let rank = match number.abs() {
        _ if number.is_nan() => return 1,
        0.0 => 0,
        _ if number.abs() < ty.float(1 << ty.fraction_bits()) => 1,
        f64::INFINITY => 3,
        _ => 2,
    };
    if number.is_sign_negative() {
        5 - rank
    } else {
        6 + rank
    }
}

fn builtin(which: Builtin, a: u64, b: u64, c: u64) -> Option<u64> {
    let both = a << 32 | b;
    let over_bytes = |ty: Type, term: fn(i128, i128) -> i128| {
        let terms = [0, 8, 16, 24].map(|at| term(ty.integer(a >> at), ty.integer(b >> at)));
        (terms.iter().sum::<i128>() as u64).wrapping_add(c)
    };
    let field = |ty: Type| match c {
        _ if b > 31 || c > 31 || b + c > 32 => None,
        0 => Some(0),
        _ => Some(
            Type {
                bits: c as u32,
                ..ty
            }
            .integer(a >> b) as u64,
        ),
    };
    Some(match which {
        Builtin::Perm => U8.times(4).build(|at| {
            Some(match U8.get(c.into(), at) {
                byte @ 0..8 => both >> (8 * byte),
                sign @ 8..12 => 255 * (both >> (16 * (sign - 8) + 15) & 1),
                12 => 0,
                _ => 255,
            })
        })? as u64,
        Builtin::AlignBit => both >> (c % 32),
        Builtin::AlignByte => (c < 4).then(|| both >> (8 * c))?,
        Builtin::UnsignedField => field(U32)?,
        Builtin::SignedField => field(I32)?,
        Builtin::SumOfDifferences => over_bytes(U8, |left, right| (left - right).abs()),
        Builtin::UnsignedDot => over_bytes(U8, |left, right| left * right),
        Builtin::SignedDot => over_bytes(I8, |left, right| left * right),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::{F16, I64, U16, U64};

    fn value(op: Op, from: Type, to: Type, args: &[u64]) -> Option<Value> {
        let expr = Expr::new(to, op, vec![Expr::constant(from, 0); args.len()]);
        apply(
            &expr,
            std::array::from_fn(|at| args.get(at).map_or(0, |arg| (*arg).into())),
        )
    }

    fn binary(op: Binary, ty: Type, a: u64, b: u64) -> Option<Value> {
        value(Op::Binary(op), ty, ty, &[a, b])
    }

    #[test]
    fn narrow_scalars_are_promoted_but_vectors_are_not() {
        assert_eq!(binary(Binary::Div, I8, 0x80, 0xff), Some(0x80));
        assert_eq!(binary(Binary::Div, I8.times(2), 0x8080, 0xffff), None);
        assert_eq!(binary(Binary::Mul, U16, 0xffff, 0xffff), None);
        assert_eq!(
            binary(Binary::Mul, U16.times(2), 0x2_ffff, 0x3_ffff),
            Some(0x6_0001)
        );
        assert_eq!(binary(Binary::Shr, I8, 0x80, 20), Some(0xff));
    }

    #[test]
    fn what_the_language_leaves_open_has_no_value() {
        assert_eq!(binary(Binary::Add, I32, 0x7fff_ffff, 1), None);
        assert_eq!(binary(Binary::Rem, I32, 0x8000_0000, 0xffff_ffff), None);
        assert_eq!(binary(Binary::Div, U32, 1, 0), None);
        assert_eq!(binary(Binary::Shl, U32, 1, 32), None);
        assert_eq!(binary(Binary::Min, F16, 0, 0x8000), None);
        assert_eq!(binary(Binary::CopySign, F16, 0x3c00, 0x7e00), None);
        assert_eq!(value(Op::Convert, F16, U8, &[F16.round(256.0)]), None);
        assert_eq!(value(Op::BitCast, F16, U16, &[0x7e00]), None);
        assert_eq!(value(Op::BitCast, U16, F16, &[0x7c01]), None);
    }

    #[test]
    fn wide_results_are_exact() {
        assert_eq!(
            binary(Binary::MulHigh, U64, !0, !0),
            Some(0xffff_ffff_ffff_fffe)
        );
        assert_eq!(binary(Binary::MulHigh, I64, !0, !0), Some(0));
        assert_eq!(
            value(Op::Overflows(Binary::Mul), U64, BOOL, &[!0, !0]),
            Some(1)
        );
        let just_above_a_tie = (1 << 60) + (1 << 36) + 1;
        assert_eq!(
            value(Op::Convert, U64, F32, &[just_above_a_tie]),
            Some(0x5d80_0001)
        );
    }

    #[test]
    fn bits_are_counted_and_moved_within_the_type() {
        assert_eq!(binary(Binary::LeadingZeros, U8, 0x62, 9), Some(1));
        assert_eq!(binary(Binary::RotateLeft, U8, 0x81, 9), Some(3));
        assert_eq!(
            value(Op::Field { at: 4, width: 3 }, I8, I8, &[0x50]),
            Some(0xfd)
        );
        let bytes = [0x1122_3344, 0x5566_8788, 0x0c08_0400];
        assert_eq!(
            value(Op::Builtin(Builtin::Perm), U32, U32, &bytes),
            Some(0x00ff_4488)
        );
    }
}
