//! The value of each `param`.

use hil_lang::Diagnostic;

use super::Binder;
use crate::compiler::{Aspect, Compiler};
use crate::expr::Expr;
use crate::failure::{Result, fail};
use crate::reading::Target;
use crate::types::Type;

impl Compiler<'_> {
    pub fn is_param(&self, name: &str) -> bool {
        self.script.params.contains_key(name)
    }

    pub fn param(&self, name: &str) -> Result<Expr> {
        let Some(param) = self.script.params.get(name) else {
            let unknown =
                Diagnostic::error(format!("there is no param `${name}`")).suggest(name, self.script.params.keys());
            return fail(if unknown.hints.is_empty() {
                unknown.hint(format!("`param {name} = '…';` declares it"))
            } else {
                unknown
            });
        };
        self.once(Aspect::Param, name, Some(param.name.span), || {
            let mut binder = Binder::new(self);
            let default = binder.value(&param.value)?;
            let Some((_, text)) = self.options.params.iter().rfind(|(given, _)| given == name) else {
                return Ok(default);
            };
            // What the caller gives takes the type of the default.
            let target = match default.ty {
                Type::Bool => Target::Bool,
                Type::Int if text.trim().parse::<i64>().is_ok() => Target::Int,
                Type::Int | Type::Number => Target::Number,
                _ => return Ok(Expr::text(text)),
            };
            match binder.convert(Expr::text(text), target)? {
                value if value == Expr::null(value.ty.clone()) => {
                    fail(Diagnostic::error(format!("`${name}` must be {}, and '{text}' is not", default.ty)))
                }
                value => Ok(value),
            }
        })
    }
}
