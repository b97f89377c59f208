//! `expect`, and the functions by which it sees the results.

use arrow::array::{AsArray, StringViewArray};
use hil_lang::Diagnostic;
use hil_lang::ast::{self, ExprKind, Name};
use hil_lang::names::function_key;
use hil_runner::{Job, PreparedScript, Session};
use hil_transform::bind::{Binder, OBSERVATIONS, check_arity};
use hil_transform::expr::{Expr, Late, Op, SideTable};
use hil_transform::failure::{Result, all, error, fail};
use hil_transform::types::Type;
use itertools::Itertools;

use super::entities::Resolved;
use super::question::{Found, inspect};
use super::records;
use super::terms::terms;
use super::trace::tried;

/// For each expectation, `None` if it is met.
pub fn test(script: &PreparedScript, job: &Job) -> Found<Vec<Option<Diagnostic>>> {
    let results = |session: &Session| {
        // One that cannot be worked out leaves the others standing. A failed step has no error of its own here.
        let result = |condition| {
            unmet(session, condition).or_else(|failure| failure.0.first().cloned().map(Some).ok_or(failure))
        };
        all(script.expectations.iter().map(result))
    };
    inspect(script, job, |session| {
        let found = results(session)?;
        let met = |results: &[Option<Diagnostic>]| results.iter().map(Option::is_none).collect_vec();
        for (ambiguity, guess) in session.guesses() {
            if met(&session.with_other_guess(&guess, results).unwrap_or_default()) != met(&found) {
                return fail(ambiguity.error());
            }
        }
        Ok(found)
    })
}

/// Gives `work` a binder for an expectation. Unless that `sees_results`, nothing is run, and observations are null.
fn with_binder<T>(session: &Session, sees_results: bool, work: impl FnOnce(&mut Binder) -> T) -> T {
    let observer = |binder: &mut Binder, name: &Name, arguments: &[ast::Expr]| {
        observe(session, sees_results, binder, name, arguments)
    };
    let mut binder = Binder::new(&session.compiler);
    binder.observer = Some(&observer);
    work(&mut binder)
}

pub(super) fn check(session: &Session, condition: &ast::Expr) -> Result<()> {
    with_binder(session, false, |binder| binder.condition(condition)).map(drop)
}

fn unmet(session: &Session, condition: &ast::Expr) -> Result<Option<Diagnostic>> {
    let bound = with_binder(session, true, |binder| binder.condition(condition))?;
    let truth = session
        .executor
        .resolve(bound)
        .and_then(|bound| bound.evaluate(&[], 1))
        .map_err(|failure| failure.at(condition.span))?;
    let unmet = match truth.as_boolean().iter().next().flatten() {
        Some(true) => return Ok(None),
        Some(false) => error("this expectation is not met", condition.span),
        None => error("this expectation is not met, since it is null", condition.span),
    };
    let whole = session.script.sources().excerpt(condition.span);
    let terms = with_binder(session, true, |binder| terms(binder, session.executor, condition, &[]))
        .into_iter()
        .filter(|term| term.text != whole);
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
            let keys = arguments
                .iter()
                .filter_map(|argument| if let ExprKind::Text(key) = &argument.kind { Some(key) } else { None });
            Some({ keys }.join(" ")).filter(|keys| !keys.is_empty())
        }
        _ => None,
    }
}

fn key_count(function: &Name) -> Option<usize> {
    OBSERVATIONS.into_iter().find(|(name, _)| *name == function_key(&function.text)).map(|(_, count)| count)
}

/// A call of `same`, `linked` or `golden`, as the constant that it comes to.
fn observe(
    session: &Session,
    sees_results: bool,
    binder: &mut Binder,
    name: &Name,
    arguments: &[ast::Expr],
) -> Result<Expr> {
    let count = key_count(name).unwrap_or_default();
    check_arity(&name.text, arguments.len(), count..=count + 1)?;
    let (subject, keys) = arguments.split_at(arguments.len() - count);
    let subject = subject.first().map(|subject| match &subject.kind {
        ExprKind::Name(text) => Ok(Name { text: text.clone(), span: subject.span }),
        _ => fail(error("expected the name of an entity or a link", subject.span)),
    });
    let (subject, keys) = (subject.transpose()?, all(keys.iter().map(|key| binder.constant_text(key)))?);
    let keys = sees_results.then_some(&keys[..]);
    match function_key(&name.text).as_str() {
        "linked" => linked(session, subject.as_ref(), keys),
        "same" => same(session, entity(session, subject.as_ref())?, keys),
        _ => golden(session, entity(session, subject.as_ref())?, keys),
    }
}

fn entity<'a>(session: &Session<'a>, name: Option<&Name>) -> Result<&'a ast::Entity> {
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
    session.compiler.defined(&syntax.name.text)?;
    session.script.fusion_of(syntax).map(|(name, query)| session.compiler.fused(name, query)).transpose()?;
    Ok(syntax)
}

fn same(session: &Session, entity: &ast::Entity, keys: Option<&[String]>) -> Result<Expr> {
    let Some(keys) = keys else { return Ok(Expr::null(Type::Bool)) };
    let entity = Resolved::new(session, entity)?;
    Ok(Expr::bool(all(keys.iter().map(|key| entity.named(key)))?.iter().all_equal()))
}

fn linked(session: &Session, name: Option<&Name>, keys: Option<&[String]>) -> Result<Expr> {
    let names: Vec<&Name> =
        name.map_or_else(|| session.script.links().map(|link| &link.name).collect(), |name| vec![name]);
    if all(names.iter().map(|name| session.compiler.link(name)))?.is_empty() {
        return fail(Diagnostic::error("this needs a `create link`, and the rules have none"));
    }
    let Some(keys) = keys else { return Ok(Expr::null(Type::Bool)) };
    let steps = all(names.into_iter().map(|name| session.link(name)))?;
    let sides = steps.iter().flat_map(|step| &step.sides).collect_vec();
    let pair = [records::named(session, &sides, &keys[0])?, records::named(session, &sides, &keys[1])?];
    let found = all(steps.iter().map(|step| tried(step, std::slice::from_ref(&pair))))?;
    Ok(Expr::bool(found.iter().flatten().flatten().any(|tried| tried.is_linked)))
}

fn golden(session: &Session, entity: &ast::Entity, keys: Option<&[String]>) -> Result<Expr> {
    let Some((name, query)) = session.script.fusion_of(entity) else {
        return fail(Diagnostic::error(format!("nothing fuses `{}` by its id", entity.name.text)));
    };
    let (golden, mut found) = (session.compiler.fused(name, query)?, None);
    if let Some(keys) = keys {
        let entity = Resolved::new(session, entity)?;
        found = entity.golden_row(entity.named(&keys[0])?)?.zip(entity.golden);
    }
    let field = |column: usize| {
        let (name, ty) = (golden.fields[column].name.clone(), golden.fields[column].ty.clone());
        let Some((row, rows)) = &found else { return Ok((name, Expr::null(ty))) };
        // A list or a record has no literal, so each value is looked up in a table of one row.
        let table = SideTable::new(StringViewArray::from_iter_values(["row"]), records::value(rows, column, *row)?);
        Ok((name, Expr::new(Op::Lookup(Late::Known(table)), [Expr::text("row")], ty)))
    };
    Ok(Expr::record(all(golden.content().into_iter().map(field))?))
}
