//! Compiling all of a script, and checking it against its job. Nothing is run.

use std::path::Path;

use hil_lang::Diagnostic;
use hil_pig::Pig;
use hil_transform::failure::{Result, all, both, fail};
use itertools::Itertools;

use crate::collisions::check_paths;
use crate::job::Input;
use crate::session::Session;
use crate::targets::CompiledTarget;

impl Session<'_> {
    /// Of a rule file.
    pub fn check(&self) -> Result<()> {
        self.check_segment(0, None).map(drop)
    }

    /// Returns what the segment must compute. `report` is one more file that it writes.
    pub(crate) fn check_segment(&self, segment: usize, report: Option<&Path>) -> Result<Vec<CompiledTarget>> {
        let (script, compiler) = (self.script, &self.compiler);
        let params = all(script.params.keys().map(|name| compiler.param(name)));
        let written = script.definitions.values().map(|(name, _)| name);
        let written = written.filter(|name| !script.is_pack(name.span.file) && !compiler.is_pig_alias(&name.text));
        let definitions = all(written.map(|name| compiler.defined(&name.text)));
        let statements = if script.is_pig { Ok(()) } else { hil_pig::check(&self.pig_compiler()) };
        let outputs = both(self.compile_targets(segment), self.check_bindings(|_| true));
        let checked = both(both(params, both(definitions, statements)), outputs);
        self.with_errors(checked.and_then(|(_, (targets, ()))| check_paths(self, &targets, report).map(|()| targets)))
    }

    /// Finds what it can of the mistakes in every segment of a Pig script, before any has changed a file.
    pub fn check_ahead(&self) -> Result<()> {
        let blind = Session::with(self.workspace, self.script, Pig { is_blind: true, ..self.fresh_pig() });
        match blind.with_errors(both(hil_pig::check(&blind.pig_compiler()), blind.check_bindings(|_| true))) {
            Err(failure) if !failure.0.is_empty() => Err(failure),
            _ => self.with_errors(self.compile_targets(self.pig.program.first_to_write())).map(drop),
        }
    }

    /// That the script has each of the job's params, and each of its inputs that `must_be_used`.
    pub fn check_bindings(&self, must_be_used: impl Fn(&Input) -> bool) -> Result<()> {
        let (script, job) = (self.script, &self.workspace.job);
        let params = job.params.iter().filter(|(name, _)| !script.params.contains_key(name) && !script.is_pig);
        let params = params.map(|(name, _)| {
            Diagnostic::error(format!("the rules have no param `{name}`")).suggest(name, script.params.keys())
        });
        let loads = || script.loads().map(|load| &load.name.text).chain(&self.pig.program.inputs);
        let given = || job.inputs.iter().filter(|(_, input)| must_be_used(input)).map(|(name, _)| name);
        let unused = given().filter(|&name| !self.workspace.sources.has_read(name) && !loads().contains(name));
        let unused =
            unused.map(|name| Diagnostic::error(format!("the rules have no input `{name}`")).suggest(name, loads()));
        let twice = given().duplicates().map(|name| {
            Diagnostic::error(format!("the input `{name}` is given twice"))
                .hint("a pattern such as 'parts/*.csv' reads several files as one")
        });
        all(params.chain(unused).chain(twice).map(fail::<()>)).map(drop)
    }
}
