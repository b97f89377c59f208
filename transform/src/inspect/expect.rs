//! `expect`, and the functions by which it sees the results.

use arrow::array::{AsArray, StringViewArray};
use hil_lang::Diagnostic;
use hil_lang::ast::{self, ExprKind, Name};
use hil_lang::names::function_key;
use itertools::Itertools;

use super::entities::Resolved;
use super::hearing::tried;
use super::terms::terms;
use super::{Found, records};
use crate::bind::{Binder, check_arity};
use crate::expr::{Expr, Op, SideTable};
use crate::failure::{Result, all, error, fail};
use crate::script::{Job, Script, Session};
use crate::types::Type;

impl Script {
    /// For each expectation, `None` if it is met.
    pub fn test(&self, job: &Job) -> Found<Vec<Option<Diagnostic>>> {
        let results = |session: &Session| {
            // One that cannot be worked out leaves the others standing. A failed step has no error of its own here.
            let result = |condition| {
                unmet(session, condition).or_else(|failure| failure.0.first().cloned().map(Some).ok_or(failure))
            };
            all(self.expectations.iter().map(result))
        };
        self.inspect(job, |session| {
            let found = results(session)?;
            let met = |results: &[Option<Diagnostic>]| results.iter().map(Option::is_none).collect_vec();
            for question in session.facts.guessed.take() {
                if met(&results(&session.flipped(&question)).unwrap_or_default()) != met(&found) {
                    return fail(question.error());
                }
            }
            Ok(found)
        })
    }
}

fn binder<'a>(session: &'a Session<'a>) -> Binder<'a> {
    let mut binder = Binder::new(session);
    binder.expecting = true;
    binder
}

pub(super) fn bind(session: &Session, condition: &ast::Expr) -> Result<Expr> {
    binder(session).condition(condition)
}

fn unmet(session: &Session, condition: &ast::Expr) -> Result<Option<Diagnostic>> {
    let truth = bind(session, condition)?.evaluate(&[], 1).map_err(|failure| failure.at(condition.span))?;
    let unmet = match truth.as_boolean().iter().next().flatten() {
        Some(true) => return Ok(None),
        Some(false) => error("this expectation is not met", condition.span),
        None => error("this expectation is not met, since it is null", condition.span),
    };
    let whole = session.script.sources().excerpt(condition.span);
    let terms = terms(&mut binder(session), condition, &[]).into_iter().filter(|term| term.text != whole);
    let unmet = terms.fold(unmet, |unmet, term| unmet.hint(term.to_string()));
    let why = session.script.sources().name(condition.span.file);
    Ok(Some(
        about_records(condition)
            .into_iter()
            .fold(unmet, |unmet, keys| unmet.hint(format!("`hil explain {why} {keys}` says why"))),
    ))
}

/// The keys in the first observation of a condition, if they are written out.
fn about_records(condition: &ast::Expr) -> Option<String> {
    match &condition.kind {
        ExprKind::Not(inner) | ExprKind::Field(inner, _) | ExprKind::Binary(_, inner, _) => about_records(inner),
        ExprKind::Call { name, arguments, .. } if key_count(name).is_some() => {
            let keys =
                arguments.iter().filter_map(|own| if let ExprKind::Text(key) = &own.kind { Some(key) } else { None });
            Some({ keys }.join(" ")).filter(|keys| !keys.is_empty())
        }
        _ => None,
    }
}

fn key_count(function: &Name) -> Option<usize> {
    match function_key(&function.text).as_str() {
        "same" | "linked" => Some(2),
        "golden" => Some(1),
        _ => None,
    }
}

/// A call of `same`, `linked` or `golden`, as the constant that it comes to.
pub(crate) fn observation(binder: &mut Binder, name: &Name, arguments: &[ast::Expr]) -> Option<Result<Expr>> {
    let count = key_count(name)?;
    let mut observe = || {
        if !binder.expecting {
            return fail(error(format!("`{}` works only inside `expect`", name.text), name.span));
        }
        check_arity(&name.text, arguments.len(), count..=count + 1)?;
        let (subject, keys) = arguments.split_at(arguments.len() - count);
        let subject = subject.first().map(|subject| match &subject.kind {
            ExprKind::Name(text) => Ok(Name { text: text.clone(), span: subject.span }),
            _ => fail(error("expected the name of an entity or a link", subject.span)),
        });
        let (subject, keys) = (subject.transpose()?, all(keys.iter().map(|key| binder.constant_text(key)))?);
        match function_key(&name.text).as_str() {
            "linked" => linked(binder.session, subject.as_ref(), &keys),
            "same" => same(&entity(binder.session, subject.as_ref())?, &keys),
            _ => golden(&entity(binder.session, subject.as_ref())?, &keys[0]),
        }
    };
    Some(observe())
}

fn entity<'a>(session: &'a Session<'a>, name: Option<&Name>) -> Result<Resolved<'a>> {
    let entities = session.script.entities().collect_vec();
    let names = || entities.iter().map(|entity| &entity.name.text);
    let syntax = match (name, &entities[..]) {
        (Some(name), _) => entities.iter().find(|entity| entity.name.text == name.text).ok_or_else(|| {
            error(format!("there is no entity `{}`", name.text), name.span).suggest(&name.text, names())
        })?,
        (None, [only]) => only,
        (None, []) => return fail(Diagnostic::error("this needs a `create entity`, and the rules have none")),
        (None, [first, ..]) => {
            let error = Diagnostic::error(format!("the rules have several entities: `{}`", names().join("`, `")));
            return fail(error.hint(format!("name one before the records, as in `same({}, …)`", first.name.text)));
        }
    };
    Resolved::new(session, syntax)
}

fn same(entity: &Resolved, keys: &[String]) -> Result<Expr> {
    if entity.session.only_checks() {
        return Ok(Expr::null(Type::Bool));
    }
    Ok(Expr::bool(all(keys.iter().map(|key| entity.named(key)))?.iter().all_equal()))
}

fn linked(session: &Session, name: Option<&Name>, keys: &[String]) -> Result<Expr> {
    let names = name.map_or_else(|| session.script.links().map(|link| &link.name).collect(), |name| vec![name]);
    let steps = all(names.into_iter().map(|name| session.link(name)))?;
    if steps.is_empty() {
        return fail(Diagnostic::error("this needs a `create link`, and the rules have none"));
    } else if session.only_checks() {
        return Ok(Expr::null(Type::Bool));
    }
    let sides = steps.iter().flat_map(|step| &step.sides).map(|side| &**side).collect_vec();
    let pair = [records::named(session, &sides, &keys[0])?, records::named(session, &sides, &keys[1])?];
    let found = all(steps.iter().map(|step| tried(step, std::slice::from_ref(&pair))))?;
    Ok(Expr::bool(found.iter().flatten().flatten().any(|tried| tried.is_linked)))
}

fn golden(entity: &Resolved, key: &str) -> Result<Expr> {
    let Some(golden) = &entity.golden else {
        return fail(Diagnostic::error(format!("nothing fuses `{}` by its id", entity.syntax.name.text)));
    };
    let row = if entity.session.only_checks() { None } else { entity.golden_row(entity.named(key)?)? };
    let field = |column: usize| {
        let ty = golden.rows.types[column].clone();
        let Some(row) = row else { return Ok((golden.fields[column].name.clone(), Expr::null(ty))) };
        // A list or a record has no literal, so each value is looked up in a table of one row.
        let table =
            SideTable::new(StringViewArray::from_iter_values(["row"]), records::values(golden, column, &[row])?);
        Ok((golden.fields[column].name.clone(), Expr::new(Op::Lookup(table), [Expr::text("row")], ty)))
    };
    Ok(Expr::record(all(golden.content().into_iter().map(field))?))
}
