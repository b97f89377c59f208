//! The texts of scripts, macros and parameter files, read statement by statement.

use std::path::{Path, PathBuf};

use hil_lang::ast::Name;
use hil_lang::pig::ast::{Statement, StatementKind};
use hil_lang::pig::{Parameters, parse};
use hil_lang::{Diagnostic, Span};
use hil_transform::Script;
use hil_transform::failure::{Failure, Result, error, fail};

use super::Resolver;
use crate::commands::shell_output;
use crate::program::NodeKind;

/// How many statements a script may come to, and how deeply macros and scripts may call each other.
const MAX_STATEMENTS: usize = 100_000;
const MAX_DEPTH: usize = 32;

impl Resolver<'_> {
    /// `parameters` with those of some files, and then some that are given one by one.
    pub(super) fn given(
        &mut self,
        mut parameters: Parameters,
        files: &[PathBuf],
        values: &[(String, String)],
    ) -> Result<Parameters> {
        for file in files {
            let span = self.read(file)?;
            parameters.read_file(self.sources.text(span.file), span, &|line| shell_output(line, Path::new("")))?;
        }
        values.iter().for_each(|(name, value)| parameters.set_given(name, value));
        Ok(parameters)
    }

    pub(super) fn read(&mut self, path: &Path) -> Result<Span> {
        let text = Script::read_text(path)?;
        let end = text.len();
        Ok(Span { file: self.sources.add(path.display().to_string(), text), start: 0, end })
    }

    pub(super) fn statements(&mut self, span: Span) -> Result<Vec<Statement>> {
        let shell = |line: &str| {
            if self.program.is_embedded {
                return Err(Diagnostic::error("a rule file's params cannot come from a command")
                    .hint("give the value with `-p`"));
            }
            shell_output(line, &self.names.scope.folder)
        };
        let text = &self.sources.text(span.file)[span.range()];
        let (statements, errors) = parse(&self.names.parameters.expand(text, span, &shell)?);
        if errors.is_empty() { Ok(statements) } else { Err(Failure(errors)) }
    }

    /// Resolves each statement at `span`, and notes their errors.
    pub(super) fn text(&mut self, span: Span) {
        let statements = self.statements(span).map_err(|failure| self.report(failure, span)).unwrap_or_default();
        for Statement { kind, calls, span } in statements {
            self.state.statements += 1;
            if self.state.has_quit {
                return;
            } else if self.state.statements > MAX_STATEMENTS {
                self.state.has_quit = true;
                return self
                    .report(error(format!("the script comes to over {MAX_STATEMENTS} statements"), span).into(), span);
            }
            let scope = self.scope();
            self.program.calls.extend(calls.into_iter().map(|call| (scope.clone(), call)));
            let assigned = assigned(&kind);
            if let Err(failure) = self.statement(kind, span) {
                self.report(failure, span);
                // What uses them has nothing new to say.
                for alias in assigned {
                    self.add(Some(&alias), NodeKind::Relation(alias.clone()), Vec::new(), span);
                }
            }
        }
    }

    pub(super) fn report(&mut self, failure: Failure, span: Span) {
        self.state.errors.extend(self.names.scope.blame(failure.at(span)).0);
    }

    /// The text of a macro or of another file.
    pub(super) fn inner_text(&mut self, span: Span) -> Result<()> {
        if self.state.depth == MAX_DEPTH {
            self.state.has_quit = true;
            return fail(Diagnostic::error(format!(
                "macros and scripts call each other more than {MAX_DEPTH} levels deep"
            )));
        }
        self.state.depth += 1;
        self.text(span);
        self.state.depth -= 1;
        Ok(())
    }
}

/// The aliases that a statement defines.
fn assigned(kind: &StatementKind) -> Vec<Name> {
    match kind {
        StatementKind::Assign(alias, _) => alias.iter().cloned().collect(),
        StatementKind::CallMacro { results, .. } => results.clone(),
        StatementKind::Split { branches, otherwise, .. } => {
            branches.iter().map(|(alias, _)| alias).chain(otherwise.iter().map(|rest| &rest.alias)).cloned().collect()
        }
        _ => Vec::new(),
    }
}
