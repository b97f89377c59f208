//! Completing a script for one job: Pig Latin cannot be parsed before its parameters are known.

use std::borrow::Cow;
use std::ops::Deref;

use hil_lang::Diagnostic;
use hil_lang::ast::{Statement, StatementKind};
use hil_lang::pig::{Parameters, Setting};
use hil_pig::{Caller, Program};
use hil_transform::Script;
use hil_transform::expr::Expr;
use hil_transform::failure::{Failure, Result};
use hil_transform::script::Definition;
use hil_transform::types::Type;
use itertools::Itertools;

use crate::job::{Input, Job};
use crate::session::Session;
use crate::workspace::Workspace;

/// A script with its Pig Latin resolved. Its errors include those of that.
pub struct PreparedScript<'a> {
    script: Cow<'a, Script>,
    pub program: Program,
}

impl Deref for PreparedScript<'_> {
    type Target = Script;

    fn deref(&self) -> &Script {
        &self.script
    }
}

impl<'a> PreparedScript<'a> {
    pub fn new(original: &'a Script, job: &Job) -> Self {
        let block = |statement: &Statement| match statement.kind {
            StatementKind::Pig(span) => Some((span, original.folder(span.file).to_owned())),
            _ => None,
        };
        let blocks = original.outputs.iter().filter_map(block).collect_vec();
        if blocks.is_empty() && job.param_files.is_empty() || !original.errors.is_empty() {
            return Self { script: Cow::Borrowed(original), program: Program::default() };
        }
        let (mut script, mut program) = (original.clone(), Program::default());
        if !script.is_pig && !job.param_files.is_empty() {
            let error = Diagnostic::error("only a Pig script takes a file of parameters");
            script.errors.push(error.hint("set each `param` with `-p`"));
        }
        let is_relation = |name: &str| original.definitions.contains_key(name) || job.input(name).is_some();
        let resolve = || {
            let values = (!original.is_pig).then(|| param_values(original, job));
            hil_pig::resolve(&mut script.sources, &blocks, &caller(job), values, &is_relation)
        };
        // The caller's stack may be too small for a deep script.
        let resolved: Result<_> =
            hil_columns::threads::pool(1).map_err(Failure::from).and_then(|pool| pool.install(resolve));
        match resolved {
            Ok((resolved, aliases)) => {
                program = resolved;
                for (name, statement) in aliases {
                    let defined = script.define(name, Definition::Pig(statement));
                    script.errors.extend(defined.err());
                }
            }
            Err(Failure(errors)) => script.errors.extend(errors.into_iter().unique()),
        }
        Self { script: Cow::Owned(script), program }
    }

    pub fn session<'s>(&'s self, workspace: &'s Workspace) -> Session<'s> {
        Session::new(workspace, &self.script, &self.program)
    }
}

fn caller(job: &Job) -> Caller<'_> {
    let inputs = job
        .inputs
        .iter()
        .map(|(name, input)| (name.as_str(), if let Input::Path(path) = input { Some(&**path) } else { None }));
    let names_outputs = !job.outputs.is_empty() || !job.tables.is_empty();
    Caller { params: &job.params, param_files: &job.param_files, inputs: inputs.collect(), names_outputs }
}

/// One that has no value is reported when the rules are checked.
fn param_values(script: &Script, job: &Job) -> Parameters {
    let (workspace, program, mut values) = (Workspace::new(job), Program::default(), Parameters::default());
    let session = Session::new(&workspace, script, &program);
    for name in script.params.keys() {
        let value = session.compiler.param(name).unwrap_or(Expr::null(Type::Null));
        let is_text = !value.ty.is_numeric() && value.ty != Type::Bool;
        let setting = match value.into_text().folded().ok().as_ref().and_then(|text| text.as_text()) {
            Some(text) => Setting::Value { text: text.to_owned(), is_text },
            None => Setting::Value { text: "null".to_owned(), is_text: false },
        };
        values.set(name, setting);
    }
    values
}
