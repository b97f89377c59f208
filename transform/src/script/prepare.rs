//! Completing a script for one job: Pig Latin cannot be parsed before its parameters are known.

use std::borrow::Cow;

use hil_lang::Diagnostic;
use hil_lang::ast::StatementKind;
use hil_lang::pig::{Parameters, Setting};
use itertools::Itertools;

use super::facts::Sourced;
use super::{Definition, Job, Script, Session};
use crate::failure::Failure;
use crate::pig;
use crate::plan::on_large_stack;

impl Script {
    /// The script with its Pig Latin resolved. Its [errors](Self::errors) then include that's.
    pub fn prepared(&self, job: &Job) -> Cow<'_, Self> {
        let block = |statement: &hil_lang::ast::Statement| match statement.kind {
            StatementKind::Pig(span) => Some((span, self.folder(span.file).to_owned())),
            _ => None,
        };
        let blocks = self.outputs.iter().filter_map(block).collect_vec();
        if blocks.is_empty() && job.param_files.is_empty() || !self.errors.is_empty() {
            return Cow::Borrowed(self);
        }
        let mut script = self.clone();
        if !self.is_pig && !job.param_files.is_empty() {
            script.errors.push(
                Diagnostic::error("only a Pig script takes a file of parameters").hint("set each `param` with `-p`"),
            );
        }
        let is_relation = |name: &str| self.definitions.contains_key(name) || job.input(name).is_some();
        let resolve = || {
            pig::resolve(
                &mut script.sources,
                &blocks,
                job,
                (!self.is_pig).then(|| self.param_values(job)),
                &is_relation,
            )
        };
        match on_large_stack(resolve).flatten() {
            Ok((program, aliases)) => {
                script.program = program;
                for (name, node) in aliases {
                    let defined = script.define(name, Definition::Pig(node));
                    script.errors.extend(defined.err());
                }
            }
            Err(Failure(errors)) => script.errors.extend(errors.into_iter().unique()),
        }
        Cow::Owned(script)
    }

    /// One that has no value is reported when the rules are checked.
    fn param_values(&self, job: &Job) -> Parameters {
        let (sourced, mut values) = (Sourced::default(), Parameters::default());
        let session = Session::new(self, job, None, &sourced, None);
        for name in self.params.keys() {
            let value = session.param(name).unwrap_or(crate::expr::Expr::null(crate::types::Type::Null));
            let is_text = !value.ty.is_numeric() && value.ty != crate::types::Type::Bool;
            let setting = match value.into_text().folded().ok().as_ref().and_then(|text| text.as_text()) {
                Some(text) => Setting::Value { text: text.to_owned(), is_text },
                None => Setting::Value { text: "null".to_owned(), is_text: false },
            };
            values.set(name, setting);
        }
        values
    }
}
