//! `block by`.

use hil_lang::ast::{self, BinaryOp, ExprKind};
use hil_lang::names::function_key;
use hil_matcher::blocking::KeyKind;
use hil_matcher::program::Side;

use crate::bind::Binder;
use crate::expr::{Expr, Op};
use crate::failure::{Result, all, error, fail};
use crate::plan::{BlockKey, Link};

pub(super) fn lower(binder: &mut Binder, link: &Link, block: &ast::BlockKey) -> Result<BlockKey> {
    let neighbours = match &block.key.kind {
        ExprKind::Call { name, arguments, .. } if binder.compiler.script.function(name).is_none() => {
            match function_key(&name.text).as_str() {
                "nearest" => Some((KeyKind::Nearest as fn(usize) -> KeyKind, name, arguments)),
                "window" => Some((KeyKind::Window as fn(usize) -> KeyKind, name, arguments)),
                _ => None,
            }
        }
        _ => None,
    };
    let (syntax, kind) = match (neighbours, &block.max) {
        (None, max) => (&block.key, KeyKind::Exact { max: max.as_ref().map(|max| binder.count(max, 1)).transpose()? }),
        (Some((_, name, _)), Some(max)) => {
            return fail(error(format!("`{}` makes no blocks for `max` to limit", name.text), max.span));
        }
        (Some((kind, name, arguments)), None) => match &arguments[..] {
            [key, count] => (key, kind(binder.count(count, 1)?)),
            _ => {
                return fail(error(
                    format!("`{0}` takes a key and a number, as in `{0}(name, 5)`", name.text),
                    block.key.span,
                ));
            }
        },
    };
    let parts = all(parts(syntax).into_iter().map(|part| {
        let mut sides = both_sides(binder, link, part)?;
        if let KeyKind::Window(_) = kind {
            sides = binder.order_keys(sides)?;
        }
        Ok([sides.remove(0), sides.remove(0)])
    }))?;
    Ok(BlockKey { parts, kind, text: binder.compiler.script.text_of(&block.key), span: block.key.span })
}

fn parts(key: &ast::Expr) -> Vec<&ast::Expr> {
    match &key.kind {
        ExprKind::Tuple(inner) | ExprKind::And(inner) => inner.iter().flat_map(parts).collect(),
        _ => vec![key],
    }
}

/// The left and the right value of one part of a key.
fn both_sides(binder: &mut Binder, link: &Link, part: &ast::Expr) -> Result<Vec<Expr>> {
    if let ExprKind::Binary(BinaryOp::Eq, ..) = part.kind {
        let equality = binder.value(part)?;
        if let (Op::Compare(_), [a, b]) = (&equality.op, &equality.args[..]) {
            match (link.side(a), link.side(b)) {
                (Some(Side::Left), Some(Side::Right)) if !a.is_constant() => return Ok(vec![a.clone(), b.clone()]),
                (Some(Side::Right), Some(Side::Left)) if !b.is_constant() => return Ok(vec![b.clone(), a.clone()]),
                _ => {}
            }
        }
        return fail(error("a key with `=` has one record on each side of it, as in `a.zip = b.postcode`", part.span));
    }
    if binder.value(part).is_ok_and(|value| link.side(&value).is_none()) {
        return fail(
            error("a key is worked out from one record, and this uses both", part.span)
                .hint("put the condition in `match using`"),
        );
    }
    let sides = all([0, 1].map(|side| {
        binder.focus = Some(side);
        binder.value(part)
    }));
    binder.focus = None;
    sides
}
