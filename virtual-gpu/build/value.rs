//! The pseudocode's types, and Rust expressions that have them.

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    /// Held in a Rust integer of 32 or 64 bits, and extended to fill it.
    Integer {
        width: u32,
        signed: bool,
    },
    Float {
        width: u32,
        rust: &'static str,
    },
}

pub const BIT: Type = Type::unsigned(1);
pub const U32: Type = Type::unsigned(32);
pub const I32: Type = Type::signed(32);
pub const I64: Type = Type::signed(64);
pub const F32: Type = Type::float(32, "f32");
pub const F64: Type = Type::float(64, "f64");

impl Type {
    pub const fn unsigned(width: u32) -> Self {
        let signed = false;
        Self::Integer { width, signed }
    }

    const fn signed(width: u32) -> Self {
        let signed = true;
        Self::Integer { width, signed }
    }

    const fn float(width: u32, rust: &'static str) -> Self {
        Self::Float { width, rust }
    }

    /// The type that the pseudocode calls `u24`, `b16` or `f32`.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "f16" => return Some(Self::float(16, "F16")),
            "bf16" => return Some(Self::float(16, "Bf16")),
            "f32" => return Some(F32),
            "f64" => return Some(F64),
            _ => {}
        }
        match (name.get(..1)?, name.get(1..)?.parse().ok()?) {
            ("u" | "b", width @ 1..=64) => Some(Self::unsigned(width)),
            ("i", width @ 1..=64) => Some(Self::signed(width)),
            _ => None,
        }
    }

    pub fn width(self) -> u32 {
        let (Self::Integer { width, .. } | Self::Float { width, .. }) = self;
        width
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float { .. })
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Integer { signed: true, .. })
    }

    /// The type that arithmetic is done in: as in C, never fewer than 32 bits.
    pub fn promoted(self) -> Self {
        match self {
            Self::Integer { width, signed } => Self::Integer {
                width: width.next_multiple_of(32),
                signed,
            },
            float => float,
        }
    }

    /// The type in which two operands meet.
    pub fn common(self, other: Self) -> Result<Self> {
        let wider = if self.width() >= other.width() {
            self
        } else {
            other
        };
        match (self.is_float(), other.is_float()) {
            (true, true) => Ok(wider),
            (false, false) if self.is_signed() && other.is_signed() => Ok(wider.promoted()),
            (false, false) => Ok(Self::unsigned(wider.width()).promoted()),
            _ => Err("an integer meets a float".into()),
        }
    }

    pub fn rust(self) -> String {
        match self.promoted() {
            Self::Float { rust, .. } => rust.to_owned(),
            Self::Integer { width, signed } if signed => format!("i{width}"),
            Self::Integer { width, .. } => format!("u{width}"),
        }
    }
}

/// A Rust expression, which can stand anywhere without more parentheses.
#[derive(Clone)]
pub struct Value {
    pub code: String,
    pub kind: Type,
}

impl Value {
    pub fn new(code: impl std::fmt::Display, kind: Type) -> Self {
        let code = format!("({code})");
        Self { code, kind }
    }

    /// A bit, from a Rust `bool`.
    pub fn truth(code: impl std::fmt::Display) -> Self {
        Self::new(format!("({code}) as u32"), BIT)
    }

    /// Any Rust integer, cut and extended to the integer type `to`.
    pub fn wrapped(code: &str, to: Type) -> Self {
        match to.promoted().width() - to.width() {
            0 => Self::new(format!("{code} as {}", to.rust()), to),
            spare => Self::new(
                format!("({code} as {}) << {spare} >> {spare}", to.rust()),
                to,
            ),
        }
    }

    /// The value's bits, as an unsigned integer of its width.
    pub fn bits(&self) -> Self {
        let to = Type::unsigned(self.kind.width());
        match self.kind {
            Type::Float { .. } => Self::wrapped(&format!("{}.to_bits()", self.code), to),
            same if same == to => self.clone(),
            _ => Self::wrapped(&self.code, to),
        }
    }

    /// The same bits, read as `to`.
    pub fn view(&self, to: Type) -> Self {
        match to {
            same if same == self.kind => self.clone(),
            Type::Float { width, rust } => Self::new(
                format!("{rust}::from_bits({} as u{width})", self.bits().code),
                to,
            ),
            Type::Integer { .. } => Self::wrapped(&self.bits().code, to),
        }
    }

    /// The same number as `to`, where both are integers or both are floats.
    pub fn cast(&self, to: Type) -> Result<Self> {
        match (self.kind.is_float(), to.is_float()) {
            _ if self.kind == to => Ok(self.clone()),
            (false, false) => Ok(Self::wrapped(&self.code, to)),
            (true, true) => Ok(self.convert(to)),
            _ => Err("a cast between an integer and a float".into()),
        }
    }

    /// The nearest number that `to` has, but for floats becoming integers, which are truncated.
    pub fn convert(&self, to: Type) -> Self {
        let code = &self.code;
        match (self.kind, to) {
            // Going through f64 would be right as well, but these are hot.
            (Type::Float { width: 16, .. }, F32) => Self::new(format!("{code}.to_f32()"), to),
            (F32, Type::Float { width: 16, rust }) => {
                Self::new(format!("{rust}::from_f32{code}"), to)
            }
            (Type::Integer { .. }, F32) => Self::new(format!("{code} as f32"), to),

            (Type::Float { .. }, Type::Float { rust, .. }) => {
                Self::new(format!("{rust}::narrow({code}.widen())"), to)
            }
            (Type::Integer { .. }, Type::Float { rust, .. }) => {
                Self::new(format!("{rust}::narrow({code} as f64)"), to)
            }
            (Type::Float { .. }, Type::Integer { .. }) => {
                Self::new(format!("{code}.widen() as i64"), I64).convert(to)
            }
            (Type::Integer { .. }, Type::Integer { width, signed }) => {
                let least = if signed { -1_i128 << (width - 1) } else { 0 };
                let greatest = least + (1 << width) - 1;
                Self::wrapped(&format!("({code} as i64).clamp({least}, {greatest})"), to)
            }
        }
    }
}
