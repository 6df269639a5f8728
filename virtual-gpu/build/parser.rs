//! Parses pseudocode. Some entries of the manual are prose, and are errors here.

use crate::Result;
use crate::lexer::{self, Token};
use crate::value::Type;

#[derive(Clone, Debug)]
pub enum Expression {
    Name(String),
    Integer(u64, Type),
    Float(f64, Type),
    /// `x.f32`: the same bits, read as another type.
    View(Box<Expression>, Type),
    /// `32'F(x)`: the same number, in another type.
    Cast(Box<Expression>, Type),
    /// `x[7 : 0]`, `x[i]` or `x[i +: 4]`, as a value, its lowest bit and a width.
    Slice(Box<Expression>, Box<Expression>, u32),
    /// `{ high, low }`
    Concatenate(Vec<Expression>),
    Call(String, Vec<Expression>),
    Unary(String, Box<Expression>),
    Binary(String, Box<Expression>, Box<Expression>),
    Choose(Box<[Expression; 3]>),
}

#[derive(Debug)]
pub enum Statement {
    Assign(Expression, Expression),
    Declare(String, Type),
    Lambda(String, Vec<String>, Expression),
    If(Expression, Vec<Statement>, Vec<Statement>),
    /// The last value is included.
    For(String, Expression, Expression, Vec<Statement>),
    Break,
}

/// From the loosest to the tightest, as in C.
const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!=", "<>"],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/"],
];

pub fn parse(text: &str) -> Result<Vec<Statement>> {
    let mut tokens = lexer::tokens(text)?;
    tokens.reverse();
    let mut parser = Parser { tokens };
    let statements = parser.block()?;
    match parser.tokens.last() {
        Some(token) => Err(format!("unexpected {token:?}")),
        None => Ok(statements),
    }
}

struct Parser {
    /// The next token is the last.
    tokens: Vec<Token>,
}

impl Parser {
    fn peek(&self, words: &[&str]) -> bool {
        matches!(self.tokens.last(), Some(Token::Word(word)) if words.contains(&word.as_str()))
    }

    fn accept(&mut self, word: &str) -> bool {
        self.peek(&[word]) && self.tokens.pop().is_some()
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        if self.accept(word) {
            return Ok(());
        }
        Err(format!("expected `{word}`, not {:?}", self.tokens.last()))
    }

    fn word(&mut self) -> Result<String> {
        match self.tokens.pop() {
            Some(Token::Word(word)) => Ok(word),
            other => Err(format!("expected a name, not {other:?}")),
        }
    }

    fn block(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        while !self.tokens.is_empty() && !self.peek(&["elsif", "else", "endif", "endfor"]) {
            if !self.accept(";") {
                statements.push(self.statement()?);
            }
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Result<Statement> {
        if self.accept("if") {
            return self.conditional();
        }
        if self.accept("break") {
            return Ok(Statement::Break);
        }
        if self.accept("for") {
            let counter = self.word()?;
            self.expect("in")?;
            let first = self.expression_before(":")?;
            let last = self.expression_before("do")?;
            let body = self.block()?;
            self.expect("endfor")?;
            return Ok(Statement::For(counter, first, last, body));
        }
        if self.accept("declare") {
            let name = self.word()?;
            self.expect(":")?;
            return match self.tokens.pop() {
                Some(Token::Type(declared)) => Ok(Statement::Declare(name, declared)),
                other => Err(format!("expected a type, not {other:?}")),
            };
        }
        self.assignment()
    }

    fn conditional(&mut self) -> Result<Statement> {
        let condition = self.expression_before("then")?;
        let body = self.block()?;
        let mut otherwise = Vec::new();
        if self.accept("elsif") {
            otherwise.push(self.conditional()?);
        } else {
            if self.accept("else") {
                otherwise = self.block()?;
            }
            self.expect("endif")?;
        }
        Ok(Statement::If(condition, body, otherwise))
    }

    fn assignment(&mut self) -> Result<Statement> {
        let target = self.postfix()?;
        if self.peek(&["+=", "-="]) {
            let operator = self.word()?.replace('=', "");
            let value =
                Expression::Binary(operator, target.clone().into(), self.expression()?.into());
            return Ok(Statement::Assign(target, value));
        }
        self.expect("=")?;
        if let Expression::Name(name) = &target
            && self.accept("lambda")
        {
            self.expect("(")?;
            let mut parameters = vec![self.word()?];
            while self.accept(",") {
                parameters.push(self.word()?);
            }
            self.expect(")")?;
            return Ok(Statement::Lambda(name.clone(), parameters, self.primary()?));
        }
        Ok(Statement::Assign(target, self.expression()?))
    }

    fn expression_before(&mut self, word: &str) -> Result<Expression> {
        let expression = self.expression()?;
        self.expect(word)?;
        Ok(expression)
    }

    fn expression(&mut self) -> Result<Expression> {
        let condition = self.binary(0)?;
        if !self.accept("?") {
            return Ok(condition);
        }
        let parts = [condition, self.expression_before(":")?, self.expression()?];
        Ok(Expression::Choose(parts.into()))
    }

    fn binary(&mut self, level: usize) -> Result<Expression> {
        let Some(operators) = PRECEDENCE.get(level) else {
            return self.unary();
        };
        let mut left = self.binary(level + 1)?;
        while self.peek(operators) {
            left = Expression::Binary(self.word()?, left.into(), self.binary(level + 1)?.into());
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expression> {
        if self.peek(&["-", "+", "~", "!"]) {
            return Ok(Expression::Unary(self.word()?, self.unary()?.into()));
        }
        self.postfix()
    }

    fn postfix(&mut self) -> Result<Expression> {
        let mut value = self.primary()?;
        loop {
            if self.accept(".") {
                let field = self.word()?;
                value = match (Type::named(&field), value) {
                    (Some(view), value) => Expression::View(value.into(), view),
                    (None, Expression::Name(name)) => Expression::Name(format!("{name}_{field}")),
                    _ => return Err(format!("unknown type {field}")),
                };
            } else if self.accept("[") {
                value = self.slice(value)?;
                self.expect("]")?;
            } else {
                return Ok(value);
            }
        }
    }

    fn slice(&mut self, value: Expression) -> Result<Expression> {
        let first = self.expression()?;
        if !self.peek(&[":", "+:"]) {
            return Ok(Expression::Slice(value.into(), first.into(), 1));
        }
        let is_width = self.word()? == "+:";
        let second = self.expression()?;
        let (lowest, width) = match (&first, &second) {
            (_, Expression::Integer(width, _)) if is_width => (first.clone(), *width),
            (Expression::Integer(high, _), Expression::Integer(low, _)) if high >= low => {
                (second.clone(), high - low + 1)
            }
            _ => return Err("a slice's width is not constant".into()),
        };
        Ok(Expression::Slice(value.into(), lowest.into(), width as u32))
    }

    fn list(&mut self, close: &str) -> Result<Vec<Expression>> {
        let mut items = vec![self.expression()?];
        while self.accept(",") {
            items.push(self.expression()?);
        }
        self.expect(close)?;
        Ok(items)
    }

    fn primary(&mut self) -> Result<Expression> {
        match self.tokens.pop().ok_or("unexpected end")? {
            Token::Integer(value, kind) => Ok(Expression::Integer(value, kind)),
            Token::Float(value, kind) => Ok(Expression::Float(value, kind)),
            Token::Type(to) => {
                self.expect("(")?;
                Ok(Expression::Cast(self.expression_before(")")?.into(), to))
            }
            Token::Word(word) if word == "(" => self.expression_before(")"),
            Token::Word(word) if word == "{" => Ok(Expression::Concatenate(self.list("}")?)),
            Token::Word(word) if self.accept("(") => Ok(Expression::Call(word, self.list(")")?)),
            Token::Word(word) => Ok(Expression::Name(word)),
        }
    }
}
