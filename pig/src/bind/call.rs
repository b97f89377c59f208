//! Calls: of Pig's functions, of the rule language's, and of those that the caller has registered.

use std::io::Read;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::BinaryArray;
use hil_columns::{Batch, Chunk};
use hil_lang::Diagnostic;
use hil_lang::ast::Name;
use hil_lang::names::{function_key, nearest};
use hil_lang::pig::ast::{self, Constructor};
use hil_lang::pig::{Field, Type};
use hil_matcher::program::Relation as Comparison;
use hil_pig_values::{Builtin, Call, Regex, Site, Summary, Value};
use hil_storage::{Location, parts};
use hil_transform::bind::{Binder as RuleBinder, check_arity};
use hil_transform::expr::Expr;
use hil_transform::expr::pig::Work;
use hil_transform::failure::{Result, all, error, fail};
use itertools::Itertools;

use super::Binder;
use crate::compiler::PigCompiler;
use crate::files::Files;
use crate::formats::short_name;
use crate::program::Scope;
use crate::typed::{RAGGED, Typed};

/// Those that are bound here, and not by a signature.
const SPECIAL: [&str; 5] = ["COUNT_STAR", "PluckTuple", "RANDOM", "TOTUPLE", "UniqueID"];

/// These take any number of untyped values, and so also a range of unknown width.
const SPREADABLE: [&str; 5] = ["ARITY", "CONCAT", "SPRINTF", "TOBAG", "TOMAP"];

/// The name of each of Pig's and Piggybank's functions, without those of its classes for single types.
pub fn function_names() -> Vec<&'static str> {
    Builtin::all()
        .map(|builtin| builtin.names[0])
        .chain(SPECIAL)
        .chain(Summary::NAMES.map(|(name, _)| name))
        .sorted()
        .collect()
}

enum Callee {
    Pig(String, Vec<String>),
    Rules(Name),
}

/// The user's own functions come before Pig's, and those before the rule language's.
fn callee(compiler: &PigCompiler, scope: &Scope, written: &Name) -> Result<Callee> {
    let defined = compiler.program.functions.get(scope, &written.text).cloned();
    let Constructor { name, options } = defined.unwrap_or(Constructor { name: written.clone(), options: Vec::new() });
    let (rules, short) = (RuleBinder::new(compiler), short_name(&name.text));
    let is_own = rules.registered(&name).is_some()
        || compiler.script.function(&name).is_some_and(|function| !compiler.script.is_pack(function.name.span.file));
    if !is_own && (SPECIAL.contains(&short) || Summary::named(short).is_some() || Builtin::named(short).is_some()) {
        return Ok(Callee::Pig(short.to_owned(), options));
    }
    // `count` would mean something a little different from `COUNT`. Piggybank's `LENGTH` does not hide `length`.
    let twin = function_names().into_iter().find(|known| function_key(known) == function_key(short));
    if is_own || twin.is_none_or(Builtin::is_piggybank_text) && rules.has_function(&name) {
        if !options.is_empty() {
            return fail(error(format!("`{}` takes no arguments in its `DEFINE`", name.text), name.span));
        }
        return Ok(Callee::Rules(name));
    }
    if let Some(twin) = twin.filter(|_| !short.contains('.')) {
        let unknown = error(format!("there is no function `{}`", name.text), name.span);
        return fail(unknown.hint(format!("did you mean `{twin}`? The names of Pig's functions are case-sensitive")));
    }
    let known = function_names().into_iter().chain(hil_transform::bind::function_names()).map(|name| name as &str);
    let known = known
        .chain(compiler.options.functions.iter().map(|function| function.name()))
        .chain(compiler.script.function_names())
        .collect_vec();
    let what = if name.text.contains('.') {
        "hil runs no Java, and has no function in place of the class"
    } else {
        "there is no function"
    };
    let unknown = error(format!("{what} `{}`", name.text), name.span);
    let unknown = match nearest(name.text.rsplit('.').next().unwrap_or_default(), &known) {
        Some(similar) => unknown.hint(format!("did you mean `{similar}`?")),
        None => compiler
            .script
            .pack_defining(&name.text)
            .into_iter()
            .fold(unknown, |unknown, pack| unknown.hint(format!("in a rule file, `import '{pack}';` provides it"))),
    };
    fail(unknown.hint("for one of your own, `STREAM` the rows through a program, `define` it in a rule file around `@pig{ }`, or register it through the Rust API"))
}

/// Finds each unknown function, even in a statement whose input has no schema yet.
pub(crate) fn check_calls(compiler: &PigCompiler) -> Result<()> {
    let calls = compiler.program.calls.iter();
    all(calls.map(|(scope, name)| callee(compiler, scope, name).map_err(|failure| scope.blame(failure)))).map(drop)
}

impl Binder<'_> {
    pub(super) fn call(&mut self, name: &Name, arguments: &[ast::Expr]) -> Result<Typed> {
        let (callee, arguments) =
            hil_transform::failure::both(callee(self.compiler, &self.node.scope, name), self.arguments(arguments))?;
        let value = match callee {
            Callee::Pig(name, options) => self.pig_call(&name, options, arguments)?,
            Callee::Rules(name) => {
                let values = all(known(&name.text, arguments)?
                    .into_iter()
                    .map(|value| Ok((self.for_rules(value)?, self.span))))?;
                self.needs_rows |= self.rules.registered(&name).is_none();
                let value = self.rules.call_on(&name, values)?;
                self.for_pig(value)?
            }
        };
        // Inside a bag, what is worked out from a whole bag must not be worked out again for each tuple.
        let reads_bag = value
            .expr
            .nodes()
            .any(|node| node.is_path() && node.ty.element().is_some_and(|element| element.is_nested()));
        Ok(if reads_bag && !self.tuples.is_empty() { self.hoisted(value) } else { value })
    }

    pub(super) fn call_named(&mut self, name: &str, arguments: &[ast::Expr]) -> Result<Typed> {
        let arguments = self.arguments(arguments)?;
        self.pig_call(name, Vec::new(), arguments)
    }

    /// As one tuple, if there are any.
    fn arguments(&mut self, arguments: &[ast::Expr]) -> Result<Option<Typed>> {
        let tuples = all(arguments.iter().map(|argument| self.spread(argument)))?;
        (!tuples.is_empty()).then(|| self.joined(tuples)).transpose()
    }

    fn pig_call(&mut self, name: &str, options: Vec<String>, arguments: Option<Typed>) -> Result<Typed> {
        match arguments {
            _ if name == "TOTUPLE" => return Ok(arguments.unwrap_or_else(|| Typed::tuple(Vec::new()))),
            Some(tuple) if *tuple.ty() == RAGGED && SPREADABLE.contains(&name) => {
                let result = if name == "TOBAG" {
                    Type::bag([])
                } else {
                    self.builtin(name, Vec::new(), vec![Typed::null(Type::Bytes); 2])?.field.ty
                };
                return Ok(self.run(
                    Call { is_spread: true, ..self.describe_call(name, std::slice::from_ref(&tuple), &result) },
                    vec![tuple],
                ));
            }
            _ => {}
        }
        let mut values = known(name, arguments)?;
        let is_of_bag = matches!(&values[..], [only] if matches!(only.ty(), Type::Bag(_)));
        match name {
            "RANDOM" | "UniqueID" => {
                check_arity(name, values.len(), 0..=0).and_then(|()| self.of_row(name, options.first()))
            }
            "PluckTuple" => pluck(&options, values),
            "SIZE" | "BagSize" if is_of_bag => self.summary("COUNT_STAR", values.remove(0)),
            "IsEmpty" if is_of_bag => Ok(Typed::truth(
                self.summary("COUNT_STAR", values.remove(0))?.expr.compare(Comparison::Eq, Expr::int(0)),
            )),
            "Bloom" if let [path] = &options[..] => {
                values.insert(0, self.stored_bytes(path)?);
                self.builtin(name, options, values)
            }
            "LookupInFiles" => {
                for path in values.iter_mut().skip(1) {
                    let Some(Value::Text(written)) = self.known_value(path) else {
                        return fail(Diagnostic::error("`LookupInFiles` takes a value, and then paths in quotes"));
                    };
                    *path = self.stored_bytes(&written)?;
                }
                self.builtin(name, options, values)
            }
            _ if name == "COUNT_STAR" || Summary::named(name).is_some() => {
                check_arity(name, values.len(), 1..=1)?;
                self.summary(name, values.remove(0))
            }
            _ => self.builtin(name, options, values),
        }
    }

    fn builtin(&mut self, name: &str, options: Vec<String>, values: Vec<Typed>) -> Result<Typed> {
        let builtin = Builtin::named(name)
            .ok_or_else(|| hil_transform::failure::Failure::internal(format!("`{name}` is missing")))?;
        let fields: Vec<Field> = values.iter().map(|value| value.field.clone()).collect();
        let constant =
            |value: &Typed| value.expr.as_literal().and_then(|_| self.known_value(value)).unwrap_or_default();
        let site =
            Site { arguments: &fields, constants: &values.iter().map(constant).collect_vec(), options: &options };
        let (types, result) = builtin
            .types(&site)
            .map_err(|cause| Diagnostic::error(format!("`{name}` cannot be called so: {cause}")))?;
        let operands = all(values.into_iter().zip(&types).map(|(value, ty)| self.cast(value, ty)))?;
        Ok(self.run(Call { options, ..self.describe_call(name, &operands, &result.ty) }, operands).named(result.name))
    }

    fn summary(&mut self, name: &str, bag: Typed) -> Result<Typed> {
        let (summary, bag) = (Summary::named(name).unwrap_or(Summary::Count), self.untyped_as(bag, &Type::bag([]))?);
        let fields = bag.ty().fields();
        if !matches!(bag.ty(), Type::Bag(_)) {
            let hint = "`GROUP` the rows, and pass a field of the group, as in `SUM(sales.amount)`";
            return fail(
                Diagnostic::error(format!("`{name}` takes a bag, and this is {}", bag.ty().name())).hint(hint),
            );
        } else if fields.len() > 1 && summary != Summary::Count {
            let hint = format!(
                "pick one, as in `{}.{}`",
                bag.field.name.as_deref().unwrap_or("bag"),
                fields[0].name.as_deref().unwrap_or("$0")
            );
            return fail(
                Diagnostic::error(format!("`{name}` takes a bag of one field, and this has {}", fields.len()))
                    .hint(hint),
            );
        }
        let ty = if name == "COUNT_STAR" {
            Type::Boolean
        } else {
            fields.first().map(|field| field.ty.clone()).unwrap_or_default()
        };
        let types = summary.types(&ty).or_else(|| summary.types(&self.as_number(&ty)));
        let (operand, result) = types.ok_or_else(|| {
            Diagnostic::error(format!("`{name}` does not take {}", ty.name())).hint("cast the field first")
        })?;
        if bag.is_null() {
            return Ok(Typed::null(result));
        }
        let values = self.map_tuples(&bag, |binder, tuple| {
            Ok(if name == "COUNT_STAR" { Expr::bool(true) } else { binder.cast(tuple.item(0), &operand)?.expr })
        })?;
        Ok(self.kernel(Work::Summary { summary, operand, result: result.clone() }, vec![values], result))
    }

    /// A number from 0 to 1 for each row, by `seed` and the row's place.
    pub fn random(&self, seed: i64, is_as_java: bool) -> Typed {
        let operands =
            vec![Typed::new(self.number.clone(), Type::Long), Typed::long(seed), Typed::truth(Expr::bool(is_as_java))];
        self.operator("random", operands, Type::Double)
    }

    fn of_row(&mut self, name: &str, seed: Option<&String>) -> Result<Typed> {
        if name == "UniqueID" {
            let place = self.arithmetic("-", vec![Typed::new(self.number.clone(), Type::Long), Typed::long(1)])?;
            return self.builtin("CONCAT", Vec::new(), vec![Typed::text("0-"), self.cast(place, &Type::Text)?]);
        }
        let given = seed.map(|seed| {
            seed.parse().map_err(|_| Diagnostic::error(format!("the seed '{seed}' is not a whole number")))
        });
        let own = self.program.began ^ ((self.node.scope.position << 32 | self.span.start) as i64);
        Ok(self.random(given.transpose()?.unwrap_or(own), seed.is_some()))
    }

    /// The contents of a file or a folder, which an earlier segment may have stored.
    fn stored_bytes(&self, path: &str) -> Result<Typed> {
        let (folder, written) = (self.node.scope.folder.clone(), path.to_owned());
        let read = move |_: &dyn Files, _: &[Batch], _: &dyn Fn(Diagnostic)| {
            let mut bytes = Vec::new();
            for file in parts::files(&folder, &written)? {
                hil_storage::open(&Location::File(file))?.read_to_end(&mut bytes).map_err(hil_storage::Error::from)?;
            }
            Ok(Chunk::batches(&[Arc::new(BinaryArray::from_iter_values([Value::Bytes(bytes).packed()]))]))
        };
        let name = format!("{} {path}", self.node.scope.position);
        let table = self.compiler.read(name, self.span, &[Type::Bytes.into()], None, Rc::new(read));
        Ok(self.first_value(&table.rows, table.row().item(0)))
    }
}

fn known(name: &str, arguments: Option<Typed>) -> Result<Vec<Typed>> {
    match arguments {
        Some(tuple) if *tuple.ty() == RAGGED => fail(
            Diagnostic::error(format!("`{name}` must know how many arguments it gets"))
                .hint("give the relation a schema, or list the fields"),
        ),
        _ => Ok(arguments.iter().flat_map(Typed::items).collect()),
    }
}

/// The fields whose names start with, or match, its first option; or with `'false'`, the others.
fn pluck(options: &[String], values: Vec<Typed>) -> Result<Typed> {
    let prefix =
        options.first().ok_or_else(|| Diagnostic::error("`PluckTuple` needs a `DEFINE` that gives it a prefix"))?;
    let (pattern, is_wanted) =
        (Regex::new(prefix, true).ok(), options.get(1).is_none_or(|flag| flag.eq_ignore_ascii_case("true")));
    let matches = |name: &str| {
        name.starts_with(prefix) || pattern.as_ref().is_some_and(|pattern| pattern.is_match(name) == Ok(true))
    };
    let kept = values.into_iter().filter(|value| value.field.name.as_deref().is_some_and(matches) == is_wanted);
    Ok(Typed::tuple(kept.collect()).named(Some("plucked".to_owned())))
}
