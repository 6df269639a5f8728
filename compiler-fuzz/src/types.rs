//! The types of values, and what their bits mean.

use std::fmt;

/// The bits of a value. A vector's first element is lowest, and unused bits are zero.
pub type Value = u128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub kind: Kind,
    /// Of one element.
    pub bits: u32,
    /// More than 1 for a vector.
    pub count: u32,
}

pub const BOOL: Type = Type::scalar(Kind::Bool, 1);
pub const I8: Type = Type::scalar(Kind::Signed, 8);
pub const U8: Type = Type::scalar(Kind::Unsigned, 8);
pub const I16: Type = Type::scalar(Kind::Signed, 16);
pub const U16: Type = Type::scalar(Kind::Unsigned, 16);
pub const I32: Type = Type::scalar(Kind::Signed, 32);
pub const U32: Type = Type::scalar(Kind::Unsigned, 32);
pub const I64: Type = Type::scalar(Kind::Signed, 64);
pub const U64: Type = Type::scalar(Kind::Unsigned, 64);
pub const F16: Type = Type::scalar(Kind::Float, 16);
pub const F32: Type = Type::scalar(Kind::Float, 32);
pub const F64: Type = Type::scalar(Kind::Float, 64);

/// A number whose lowest `count` bits are set.
pub fn ones(count: u32) -> u64 {
    ((1_u128 << count) - 1) as u64
}

impl Type {
    pub const fn scalar(kind: Kind, bits: u32) -> Self {
        Self {
            kind,
            bits,
            count: 1,
        }
    }

    /// The elements get narrower if a `Value` could not hold them.
    pub fn times(self, count: u32) -> Self {
        let bits = self.bits.min(Value::BITS / count);
        Self {
            bits,
            count,
            ..self
        }
    }

    pub fn element(self) -> Self {
        self.times(1)
    }

    pub fn with_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn unsigned(self) -> Self {
        self.with_kind(Kind::Unsigned)
    }

    /// The type in which C++ does this one's integer arithmetic.
    pub fn promoted(self) -> Self {
        if self.count == 1 && self.bits < 32 {
            I32
        } else {
            self
        }
    }

    pub fn total_bits(self) -> u32 {
        self.bits * self.count
    }

    pub fn is_vector(self) -> bool {
        self.count > 1
    }

    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    /// Whether it can be an operand or a result, each of which has 64 bits of memory.
    pub fn fits_slot(self) -> bool {
        self != BOOL && self.total_bits() <= 64
    }

    pub fn get(self, value: Value, index: u32) -> u64 {
        (value >> (index * self.bits)) as u64 & ones(self.bits)
    }

    /// The value whose elements `element` gives, unless it fails for one.
    pub fn build(self, mut element: impl FnMut(u32) -> Option<u64>) -> Option<Value> {
        let mut value = 0;
        for index in 0..self.count {
            value |= Value::from(element(index)? & ones(self.bits)) << (index * self.bits);
        }
        Some(value)
    }

    pub fn integer(self, element: u64) -> i128 {
        let spare = 64 - self.bits;
        if self.is_signed() {
            ((element << spare) as i64 >> spare).into()
        } else {
            (element & ones(self.bits)).into()
        }
    }

    pub fn least(self) -> i128 {
        if self.is_signed() {
            -(1 << (self.bits - 1))
        } else {
            0
        }
    }

    pub fn most(self) -> i128 {
        self.least() + i128::from(ones(self.bits))
    }

    pub fn holds(self, number: i128) -> bool {
        self.integer(number as u64) == number
    }

    pub fn float(self, element: u64) -> f64 {
        match self.bits {
            16 => widen_half(element),
            32 => f32::from_bits(element as u32).into(),
            _ => f64::from_bits(element),
        }
    }

    /// The bits of the nearest float, with ties to even.
    pub fn round(self, number: f64) -> u64 {
        match self.bits {
            16 => round_to_half(number),
            32 => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        }
    }

    pub fn fraction_bits(self) -> u32 {
        match self.bits {
            16 => 10,
            32 => 23,
            _ => 52,
        }
    }

    pub fn is_nan(self, element: u64) -> bool {
        self.is_float() && self.float(element).is_nan()
    }

    pub fn is_signalling(self, element: u64) -> bool {
        self.is_nan(element) && element >> (self.fraction_bits() - 1) & 1 == 0
    }

    /// Whether the bits are equal, but that any NaN is as good as another.
    pub fn same(self, left: u64, right: u64) -> bool {
        (0..self.count).all(|index| {
            let [left, right] = [left, right].map(|value| self.get(value.into(), index));
            left == right || self.is_nan(left) && self.is_nan(right)
        })
    }
}

/// Its name in `prelude.hip`.
impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let letter = match self.kind {
            Kind::Bool => return write!(out, "bool"),
            Kind::Signed => 'i',
            Kind::Unsigned => 'u',
            Kind::Float => 'f',
        };
        write!(out, "{letter}{}", self.bits)?;
        if self.is_vector() {
            write!(out, "x{}", self.count)?;
        }
        Ok(())
    }
}

/// For exponents from -1022 to 1023.
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

fn widen_half(bits: u64) -> f64 {
    let (exponent, fraction) = ((bits >> 10 & 31) as i32, (bits & 1023) as f64);
    let magnitude = match exponent {
        0 => fraction * power_of_two(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * power_of_two(exponent - 25),
    };
    if bits & 0x8000 == 0 {
        magnitude
    } else {
        -magnitude
    }
}

fn round_to_half(number: f64) -> u64 {
    let sign = u64::from(number.is_sign_negative()) << 15;
    if number.is_nan() {
        return sign | 0x7e00;
    }
    let magnitude = number.abs().min(65536.0);
    let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).max(-14);
    let digits = (magnitude * power_of_two(10 - exponent)).round_ties_even() as u64;
    // The leading digit, and any carry out of the rounding, add to the exponent's field.
    sign | ((((exponent + 14) as u64) << 10) + digits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_survives_widening() {
        for bits in 0..=0xffff {
            assert!(F16.same(F16.round(F16.float(bits)), bits), "{bits:#x}");
        }
    }

    #[test]
    fn halves_round_to_even() {
        assert_eq!(F16.round(1.0), 0x3c00);
        assert_eq!(F16.round(2049.0), 0x6800);
        assert_eq!(F16.round(2051.0), 0x6802);
        assert_eq!(F16.round(65519.9), 0x7bff);
        assert_eq!(F16.round(65520.0), 0x7c00);
        assert_eq!(F16.round(-power_of_two(-25)), 0x8000);
        assert_eq!(F16.round(power_of_two(-25) * 1.000001), 1);
    }

    #[test]
    fn nans_are_the_same_but_zeros_are_not() {
        assert!(F16.times(2).same(0x7e00_3c00, 0xfe01_3c00));
        assert!(!F16.times(2).same(0x7e00_0000, 0x7e00_8000));
        assert!(!U16.same(0x7e00, 0x7e01));
    }
}
