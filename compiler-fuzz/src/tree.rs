//! A function as a typed tree. Each node means what the C++ that `source` writes for it means.

use crate::types::{BOOL, Type, ones};

/// In a workgroup. So a set of threads is a `u64`.
pub const THREADS: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    /// The lanes in a wave: 32 or 64.
    pub wave: usize,
    pub variables: Vec<Variable>,
    pub arrays: Vec<Array>,
    pub body: Vec<Statement>,
    pub result: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    pub ty: Type,
    pub start: Start,
}

/// Where a variable's first value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Start {
    Zero,
    /// An operand that each thread loads for itself, into a vector register.
    PerLane,
    /// An operand that is the same in a workgroup, so that scalar instructions can be used.
    Uniform,
}

/// A private array starts as zeros, and a shared one without values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Array {
    pub ty: Type,
    pub length: usize,
    pub is_shared: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Statement {
    pub action: Action,
    pub args: Vec<Expr>,
    pub blocks: Vec<Vec<Statement>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Assign(usize),
    If,
    /// Counts this variable from zero up to the argument.
    Loop(usize),
    /// Block N is `case N`, and falls through to the next.
    Switch,
    Break,
    Continue,
    /// Jumps to the function's result.
    Finish,
    /// Takes an index into this array, and a value.
    Store(usize),
    /// The same, but combines the value with what is there.
    Atomic(usize, Binary),
    Barrier,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expr {
    pub ty: Type,
    pub op: Op,
    pub args: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A scalar's bits.
    Constant(u64),
    Variable(usize),
    /// The thread's number in its workgroup.
    Thread,
    Load(usize),
    Unary(Unary),
    Binary(Binary),
    Compare(Compare),
    Convert,
    BitCast,
    /// `a ? b : c`, which evaluates only one of the two.
    Select,
    Fma,
    /// `ldexp`
    Scale,
    /// `__builtin_isfpclass` with this mask.
    IsClass(u32),
    /// Whether the exact result is outside the arguments' type.
    Overflows(Binary),
    /// The result of `__builtin_addc` or `__builtin_subc`, or else its carry.
    WithCarry {
        subtracts: bool,
        gives_carry: bool,
    },
    /// Reads a bit-field of the first argument, or sets it to the second if there is one.
    Field {
        at: u32,
        width: u32,
    },
    Builtin(Builtin),
    /// A call that is not inlined, and returns its argument.
    Call,
    /// A vector of the arguments.
    Build,
    Extract,
    /// Takes a vector, an index and an element.
    Insert,
    /// Picks from the elements of two vectors.
    Shuffle([u8; 4]),
    Reduce(Binary),
    /// `a < b ? c : d` or the like, for each element.
    Blend(Compare),
    CrossLane(CrossLane),
    /// Its argument, whose values the interpreter hands to the reducer.
    Probe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Negate,
    Abs,
    Not,
    Popcount,
    ReverseBits,
    SwapBytes,
    Floor,
    Ceil,
    Trunc,
    Rint,
    Round,
    Sqrt,
    Canonicalize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Min,
    Max,
    AddSat,
    SubSat,
    MulHigh,
    RotateLeft,
    RotateRight,
    /// These two give their second argument for zero.
    LeadingZeros,
    TrailingZeros,
    /// Unlike `Min` and `Max`, these two keep NaNs and put -0 before +0.
    Minimum,
    Maximum,
    CopySign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Equal,
    Unequal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// AMDGPU's own functions of three `u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    Perm,
    AlignBit,
    AlignByte,
    UnsignedField,
    SignedField,
    SumOfDifferences,
    UnsignedDot,
    SignedDot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CrossLane {
    Ballot,
    /// How many bits of a mask belong to lower lanes.
    CountBelow,
    ReadFirst,
    /// Takes a value, and a lane that is the same for the whole wave.
    Read,
    /// `ds_bpermute`. Takes a value, and any lane among the same 32.
    Pull,
    /// `ds_swizzle`, with three masks of five bits.
    Swizzle(u32),
    /// `permlane16` or `permlanex16`, with four bits for each lane of a row.
    PermuteRow {
        selectors: u64,
        crosses: bool,
    },
    /// `permlane64`
    OtherHalf,
    /// Takes the value for lanes that get none, and the value to move.
    Dpp {
        control: u32,
        rows: u32,
        banks: u32,
        zero_fills: bool,
    },
}

impl Expr {
    pub fn new(ty: Type, op: Op, args: impl Into<Vec<Expr>>) -> Self {
        Self {
            ty,
            op,
            args: args.into(),
        }
    }

    /// A vector has these bits in each element.
    pub fn constant(ty: Type, bits: u64) -> Self {
        let element = Self::new(ty.element(), Op::Constant(bits & ones(ty.bits)), []);
        if ty.is_vector() {
            Self::new(ty, Op::Build, vec![element; ty.count as usize])
        } else {
            element
        }
    }

    pub fn unary(self, op: Unary) -> Self {
        Self::new(self.ty, Op::Unary(op), [self])
    }

    pub fn binary(self, op: Binary, right: Self) -> Self {
        assert_eq!(self.ty, right.ty);
        Self::new(self.ty, Op::Binary(op), [self, right])
    }

    pub fn with_constant(self, op: Binary, bits: impl Into<u64>) -> Self {
        let right = Self::constant(self.ty, bits.into());
        self.binary(op, right)
    }

    pub fn compare(self, op: Compare, right: Self) -> Self {
        assert_eq!(self.ty, right.ty);
        Self::new(BOOL, Op::Compare(op), [self, right])
    }

    pub fn select(self, yes: Self, no: Self) -> Self {
        assert_eq!((self.ty, yes.ty), (BOOL, no.ty));
        Self::new(yes.ty, Op::Select, [self, yes, no])
    }

    pub fn convert(self, ty: Type) -> Self {
        assert_eq!(self.ty.count, ty.count);
        if self.ty == ty {
            self
        } else {
            Self::new(ty, Op::Convert, [self])
        }
    }

    pub fn bit_cast(self, ty: Type) -> Self {
        assert_eq!(self.ty.total_bits(), ty.total_bits());
        if self.ty == ty {
            self
        } else {
            Self::new(ty, Op::BitCast, [self])
        }
    }

    /// This node and all below it, each before its arguments.
    pub fn nodes(&self) -> Vec<&Expr> {
        let (mut nodes, mut pending) = (Vec::new(), vec![self]);
        while let Some(node) = pending.pop() {
            nodes.push(node);
            pending.extend(node.args.iter().rev());
        }
        nodes
    }
}

impl Statement {
    pub fn new(action: Action, args: impl Into<Vec<Expr>>) -> Self {
        Self {
            action,
            args: args.into(),
            blocks: Vec::new(),
        }
    }

    pub fn with_blocks(self, blocks: impl Into<Vec<Vec<Statement>>>) -> Self {
        Self {
            blocks: blocks.into(),
            ..self
        }
    }
}

impl Function {
    /// At every depth, in no particular order.
    pub fn statements(&self) -> Vec<&Statement> {
        let (mut statements, mut pending) = (Vec::new(), Vec::from_iter(&self.body));
        while let Some(statement) = pending.pop() {
            statements.push(statement);
            pending.extend(statement.blocks.iter().flatten());
        }
        statements
    }

    pub fn nodes(&self) -> Vec<&Expr> {
        let roots = self
            .statements()
            .into_iter()
            .flat_map(|statement| &statement.args);
        roots.chain([&self.result]).flat_map(Expr::nodes).collect()
    }

    pub fn size(&self) -> usize {
        self.statements().len() + self.nodes().len()
    }

    /// The numbers of the variables that are named anywhere, in order.
    pub fn used_variables(&self) -> Vec<usize> {
        let mut is_used = vec![false; self.variables.len()];
        for node in self.nodes() {
            if let Op::Variable(number) = node.op {
                is_used[number] = true;
            }
        }
        for statement in self.statements() {
            if let Action::Assign(number) | Action::Loop(number) = statement.action {
                is_used[number] = true;
            }
        }
        (0..is_used.len())
            .filter(|number| is_used[*number])
            .collect()
    }

    /// Those of them that are loaded, in their order in memory.
    pub fn operands(&self) -> Vec<usize> {
        let mut operands = self.used_variables();
        operands.retain(|number| self.variables[*number].start != Start::Zero);
        operands
    }
}
