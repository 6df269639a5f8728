//! The GPU's floating-point formats, behind one trait.
//!
//! The conversions have no early returns, so that loops over lanes are vectorised.

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Sub};

pub trait Float:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const FRACTION_BITS: u32;
    const EXPONENT_BITS: u32;
    const BIAS: i32 = (1 << (Self::EXPONENT_BITS - 1)) - 1;
    const SIGN: u64 = 1 << (Self::FRACTION_BITS + Self::EXPONENT_BITS);

    fn bits(self) -> u64;
    fn with_bits(bits: u64) -> Self;
    fn widen(self) -> f64;
    /// Rounds to nearest, with ties to even.
    fn narrow(value: f64) -> Self;
    fn fma(self, factor: Self, addend: Self) -> Self;
}

macro_rules! native_float {
    ($name:ty, $bits:ty, $exponent_bits:expr) => {
        impl Float for $name {
            const FRACTION_BITS: u32 = <$name>::MANTISSA_DIGITS - 1;
            const EXPONENT_BITS: u32 = $exponent_bits;

            #[inline(always)]
            fn bits(self) -> u64 {
                self.to_bits().into()
            }
            #[inline(always)]
            fn with_bits(bits: u64) -> Self {
                Self::from_bits(bits as $bits)
            }
            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }
            #[inline(always)]
            fn narrow(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn fma(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }
        }
    };
}

native_float!(f32, u32, 8);
native_float!(f64, u64, 11);

/// Rounds so that a second rounding, to a narrower format, gives what a single one would.
#[inline(always)]
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let is_beyond = f64::from(nearest).abs() > value.abs();
    let is_short = f64::from(nearest).abs() < value.abs();
    let truncated = nearest.to_bits().wrapping_sub(u32::from(is_beyond));
    f32::from_bits(truncated | u32::from(is_beyond | is_short))
}

macro_rules! half_operator {
    ($name:ident, $operator:ident, $method:ident) => {
        impl $operator for $name {
            type Output = Self;
            // An f32 has more than twice the digits, so rounding twice does no harm.
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::from_f32(self.to_f32().$method(other.to_f32()))
            }
        }
    };
}

macro_rules! half_float {
    ($name:ident, $exponent_bits:expr) => {
        #[derive(Clone, Copy, Default)]
        pub struct $name(u16);

        impl $name {
            #[inline(always)]
            pub fn from_bits(bits: u16) -> Self {
                Self(bits)
            }
            #[inline(always)]
            pub fn to_bits(self) -> u16 {
                self.0
            }
        }

        impl Float for $name {
            const FRACTION_BITS: u32 = 15 - $exponent_bits;
            const EXPONENT_BITS: u32 = $exponent_bits;

            #[inline(always)]
            fn bits(self) -> u64 {
                self.0.into()
            }
            #[inline(always)]
            fn with_bits(bits: u64) -> Self {
                Self(bits as u16)
            }
            #[inline(always)]
            fn widen(self) -> f64 {
                self.to_f32().into()
            }
            #[inline(always)]
            fn narrow(value: f64) -> Self {
                Self::from_f32(round_to_odd(value))
            }
            #[inline(always)]
            fn fma(self, factor: Self, addend: Self) -> Self {
                Self::narrow(self.widen() * factor.widen() + addend.widen())
            }
        }

        impl PartialEq for $name {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl PartialOrd for $name {
            #[inline(always)]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        impl Neg for $name {
            type Output = Self;
            #[inline(always)]
            fn neg(self) -> Self {
                Self(self.0 ^ 0x8000)
            }
        }

        half_operator!($name, Add, add);
        half_operator!($name, Sub, sub);
        half_operator!($name, Mul, mul);
        half_operator!($name, Div, div);
    };
}

half_float!(F16, 5);
half_float!(Bf16, 8);

/// The difference between the exponent biases of f32 and f16, in an f32's exponent field.
const REBIAS: u32 = (127 - 15) << 23;
const F32_INFINITY: u32 = 0x7f80_0000;

impl F16 {
    #[inline(always)]
    pub fn to_f32(self) -> f32 {
        let magnitude = u32::from(self.0) & 0x7fff;
        let bits = if magnitude < 0x400 {
            (magnitude as i32 as f32 * (1.0 / 16_777_216.0)).to_bits()
        } else if magnitude < 0x7c00 {
            (magnitude << 13) + REBIAS
        } else {
            magnitude << 13 | F32_INFINITY
        };
        f32::from_bits(bits | (u32::from(self.0) & 0x8000) << 16)
    }

    #[inline(always)]
    pub fn from_f32(value: f32) -> Self {
        let magnitude = value.abs().to_bits();
        let bits = if magnitude > F32_INFINITY {
            0x7e00 | magnitude >> 13 & 0x3ff
        } else if magnitude >= 65536_f32.to_bits() {
            0x7c00
        } else if magnitude < REBIAS + (1 << 23) {
            // At 0.5, an f32's last digit is worth as much as a denormal f16's.
            (value.abs() + 0.5).to_bits() - 0.5_f32.to_bits()
        } else {
            (magnitude - REBIAS + 0xfff + (magnitude >> 13 & 1)) >> 13
        };
        Self((bits | value.to_bits() >> 16 & 0x8000) as u16)
    }
}

impl Bf16 {
    #[inline(always)]
    pub fn to_f32(self) -> f32 {
        f32::from_bits(u32::from(self.0) << 16)
    }

    #[inline(always)]
    pub fn from_f32(value: f32) -> Self {
        let bits = value.to_bits();
        let rounded = if value.is_nan() {
            bits | 1 << 22
        } else {
            bits + 0x7fff + (bits >> 16 & 1)
        };
        Self((rounded >> 16) as u16)
    }
}
