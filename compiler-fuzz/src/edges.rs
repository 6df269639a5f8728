//! Values for operands and constants, with many at the edges where code goes wrong.

use crate::random::Random;
use crate::types::{Type, ones, power_of_two};

/// Any value of a type that fits a slot, but no signalling NaN.
pub fn value(random: &mut Random, ty: Type) -> u64 {
    let elements = (0..ty.count).map(|at| element(random, ty) << (at * ty.bits));
    elements.sum()
}

pub fn element(random: &mut Random, ty: Type) -> u64 {
    let bits = if ty.is_float() {
        float(random, ty)
    } else {
        integer(random, ty.bits)
    };
    bits & ones(ty.bits)
}

fn integer(random: &mut Random, bits: u32) -> u64 {
    let magnitude = match random.below(12) {
        0 => random.below(2).into(),
        1 => random.below(40).into(),
        2 => random.bits() & ones(random.between(1, bits)),
        3 => (1_u64 << random.below(bits)).wrapping_add(random.pick(&[0, 0, 1, u64::MAX])),
        4 | 5 => {
            let boundary = random
                .pick(&[7, 8, 15, 16, 23, 24, 31, 32, 63])
                .min(bits - 1);
            (1_u64 << boundary) - random.pick(&[0, 0, 0, 1, 1, 2])
        }
        6 => u64::from_le_bytes([(); 8].map(|()| random.pick(&[0, 0, 1, 0x7f, 0x80, 0xff, 0xff]))),
        7 if bits == 64 => integer(random, 32) << 32 | integer(random, 32) & ones(32),
        7 => ones(random.between(1, bits)) << random.below(bits),
        _ => random.bits(),
    };
    if random.one_in(3) {
        magnitude.wrapping_neg()
    } else {
        magnitude
    }
}

fn float(random: &mut Random, ty: Type) -> u64 {
    let (infinity, least_normal) = (ty.round(f64::INFINITY), 1 << ty.fraction_bits());
    let magnitude = match random.below(16) {
        0 | 1 => 0,
        2 => random.pick(&[
            infinity,
            infinity - 1,
            ty.round(f64::NAN),
            1,
            least_normal,
            least_normal - 1,
        ]),
        // The hardware's inline constants.
        3 | 4 => ty.round(random.pick(&[0.5, 1.0, 1.0, 2.0, 4.0])),
        5 | 6 => ty.round(f64::from(random.below(600)) / random.pick(&[1.0, 2.0, 4.0])),
        7 => {
            let exponent = random.pick(&[
                -149, -126, -25, -24, -14, -1, 0, 7, 8, 15, 16, 23, 24, 31, 32, 52, 63, 64,
            ]);
            (ty.round(power_of_two(exponent)) + random.pick(&[0, 1, 2]))
                .saturating_sub(1)
                .min(infinity)
        }
        // At or next to a tie, for a narrower format.
        8 if ty.bits > 16 => {
            let dropped = ty.fraction_bits() - random.pick(&[10, ty.bits / 2 - 9]);
            let tie = moderate(random, ty) & !ones(dropped) | 1 << (dropped - 1);
            tie + random.pick(&[0, 1, 2]) - 1
        }
        9 | 10 => random.bits() % infinity,
        _ => moderate(random, ty),
    };
    magnitude | u64::from(random.one_in(2)) << (ty.bits - 1)
}

fn moderate(random: &mut Random, ty: Type) -> u64 {
    let exponent = random.below(20) as i32 - 6;
    ty.round(power_of_two(exponent)) | random.bits() & ones(ty.fraction_bits())
}
