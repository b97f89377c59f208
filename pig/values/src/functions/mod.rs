//! The catalogue of Pig's and Piggybank's functions, and of its operators. Each works on one row at a time.

mod bags;
mod bloom;
mod dates;
mod math;
mod operators;
mod piggybank_dates;
mod piggybank_texts;
mod signature;
mod texts;
mod window;
mod xpath;

use std::any::Any;
use std::rc::Rc;

use arrow::array::ArrayRef;
use serde::{Deserialize, Serialize};

use crate::date_pattern::DatePattern;
use crate::{Builder, Caster, Field, Moment, Reader, Regex, Result, Type, Value, Zone};

/// What a script says at the place of one call.
pub struct Site<'a> {
    pub arguments: &'a [Field],
    /// The arguments that are written out; null for the others.
    pub constants: &'a [Value],
    /// From its `DEFINE`.
    pub options: &'a [String],
}

/// The types that the arguments are cast to, and the result.
type Typed = Result<(Vec<Type>, Field)>;
type Kernel = fn(&mut Context, &[Value]) -> Result<Value>;

enum Typing {
    /// Such as `chararray, int -> chararray`; see [`signature`].
    Signatures(&'static [&'static str]),
    Computed(fn(&Site) -> Typed),
}

pub struct Builtin {
    pub names: &'static [&'static str],
    typing: Typing,
    kernel: Kernel,
    /// Otherwise a null argument gives null.
    sees_nulls: bool,
    /// How many texts its `DEFINE` may give it.
    options: usize,
}

const fn builtin(names: &'static [&'static str], signatures: &'static [&'static str], kernel: Kernel) -> Builtin {
    Builtin { names, typing: Typing::Signatures(signatures), kernel, sees_nulls: false, options: 0 }
}

const fn generic(names: &'static [&'static str], typing: fn(&Site) -> Typed, kernel: Kernel) -> Builtin {
    Builtin { typing: Typing::Computed(typing), ..builtin(names, &[], kernel) }
}

impl Builtin {
    const fn seeing_nulls(self) -> Self {
        Self { sees_nulls: true, ..self }
    }

    const fn with_options(self, options: usize) -> Self {
        Self { options, ..self }
    }

    /// Those that a script calls by name.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        [
            texts::FUNCTIONS,
            math::FUNCTIONS,
            dates::FUNCTIONS,
            bags::FUNCTIONS,
            window::FUNCTIONS,
            xpath::FUNCTIONS,
            bloom::FUNCTIONS,
            piggybank_texts::FUNCTIONS,
            piggybank_dates::FUNCTIONS,
        ]
        .into_iter()
        .flatten()
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|builtin| builtin.names.contains(&name))
    }

    /// Whether it is one of Piggybank's functions of texts, some of which are named like those of the rule language.
    pub fn is_piggybank_text(name: &str) -> bool {
        piggybank_texts::FUNCTIONS.iter().any(|builtin| builtin.names.contains(&name))
    }

    pub fn types(&self, site: &Site) -> Typed {
        if site.options.len() > self.options {
            return Err(format!(
                "the number of arguments in its `DEFINE` is {}, and it takes {} at most",
                site.options.len(),
                self.options
            ));
        }
        match self.typing {
            Typing::Signatures(signatures) => signature::choose(signatures, site.arguments),
            Typing::Computed(typing) => typing(site),
        }
    }
}

/// A function or an operator, with all that it needs to run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    pub parameters: Vec<Type>,
    pub result: Type,
    pub options: Vec<String>,
    /// Its one argument is a tuple of unknown width, whose fields are the real ones.
    pub is_spread: bool,
    /// Of a time that names none; UTC by default.
    pub zone: Option<String>,
    /// When the run began, in milliseconds.
    pub now: i64,
}

impl Call {
    /// Each array has `rows` values, or one that stands for all. Also gives the values that were lost on the way.
    pub fn evaluate(&self, arrays: &[ArrayRef], rows: usize) -> Result<(ArrayRef, Vec<String>)> {
        let builtin = Builtin::all().chain(operators::OPERATORS).find(|builtin| builtin.names.contains(&&*self.name));
        let builtin = builtin.ok_or_else(|| format!("there is no function `{}`", self.name))?;
        let zone = self.zone.as_deref().map_or(Ok(Zone::default()), str::parse)?;
        let mut context = Context { call: self, caster: Caster::new(zone), compiled: Vec::new(), run: (0, 0) };
        let readers: Vec<_> = arrays.iter().zip(&self.parameters).map(|(array, ty)| Reader::new(array, ty)).collect();
        let mut arguments = vec![Value::Null; arrays.len()];
        let of_row = |row: usize| {
            for ((argument, reader), array) in arguments.iter_mut().zip(&readers).zip(arrays) {
                if row < array.len() {
                    *argument = reader.get(row);
                }
            }
            let arguments = if self.is_spread { arguments[0].items() } else { &arguments[..] };
            if !builtin.sees_nulls && arguments.iter().any(Value::is_null) {
                return Ok(Value::Null);
            }
            (builtin.kernel)(&mut context, arguments)
        };
        Ok((Builder::collect(&self.result, (0..rows).map(of_row))?, context.caster.discarded))
    }
}

/// What a kernel keeps from row to row of one batch.
struct Context<'a> {
    call: &'a Call,
    caster: Caster,
    /// The last few patterns, by their text.
    compiled: Vec<(String, Rc<dyn Any>)>,
    /// The last row number seen, and how many times in a row.
    run: (i64, u64),
}

impl Context<'_> {
    fn option(&self, place: usize) -> Option<&str> {
        self.call.options.get(place).map(String::as_str)
    }

    fn now(&self) -> Moment {
        self.caster.zone.at(self.call.now).unwrap_or_default()
    }

    fn compiled<T: 'static>(&mut self, text: &str, compile: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        const KEPT: usize = 64;
        let known = self.compiled.iter().find(|(known, _)| known == text);
        if let Some(Ok(compiled)) = known.map(|(_, compiled)| compiled.clone().downcast()) {
            return Ok(compiled);
        }
        let compiled = Rc::new(compile()?);
        self.compiled.truncate(KEPT);
        self.compiled.push((text.to_owned(), compiled.clone()));
        Ok(compiled)
    }

    fn regex(&mut self, pattern: &str, whole: bool) -> Result<Rc<Regex>> {
        self.compiled(pattern, || Regex::new(pattern, whole))
    }

    fn date_pattern(&mut self, pattern: &str) -> Result<Rc<DatePattern>> {
        let now = self.now();
        self.compiled(pattern, || DatePattern::new(pattern, now))
    }
}
