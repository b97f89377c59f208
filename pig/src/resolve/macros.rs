//! Macros, and the files that hold them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hil_lang::Diagnostic;
use hil_lang::ast::Name;
use hil_lang::pig::Setting;
use hil_lang::pig::ast::Macro;
use hil_storage::identity;
use hil_transform::bind::check_arity;
use hil_transform::failure::{Result, error, fail};

use super::Resolver;
use crate::program::Expansion;

impl Resolver<'_> {
    pub(super) fn define_macro(&mut self, definition: Macro) -> Result<()> {
        let name = definition.name.clone();
        match self.names.macros.insert(name.text.clone(), definition) {
            Some(_) => fail(error(format!("the macro `{}` is defined twice", name.text), name.span)),
            None => Ok(()),
        }
    }

    pub(super) fn call_macro(&mut self, name: &Name, arguments: Vec<String>, results: &[Name]) -> Result<()> {
        let unknown = || error(format!("there is no macro or operator `{}`", name.text), name.span);
        let definition = self.names.macros.get(&name.text).cloned();
        let definition =
            definition.ok_or_else(|| unknown().suggest(&name.text, itertools::sorted(self.names.macros.keys())))?;
        check_arity(&name.text, arguments.len(), definition.parameters.len()..=definition.parameters.len())?;
        if results.len() != definition.results.len() {
            let (given, wanted) = (definition.results.len(), results.len());
            return fail(Diagnostic::error(format!(
                "the number of relations that `{}` returns is {given}, and this names {wanted}",
                name.text
            )));
        }
        let caller = self.scope();
        if caller.expansions().any(|call| call.name == name.text) {
            return fail(error(format!("the macro `{}` calls itself", name.text), name.span));
        }

        let mut parameters = self.names.parameters.clone();
        let values: Vec<String> = arguments.into_iter().chain(results.iter().map(|alias| alias.text.clone())).collect();
        for (parameter, value) in definition.parameters.iter().chain(&definition.results).zip(&values) {
            parameters.set(&parameter.text, Setting::Source(value.clone()));
        }
        let line = 1 + self.sources.text(name.span.file)[..name.span.start].matches('\n').count();
        let calls = self.state.expansions.entry(name.text.clone()).or_default();
        let expansion = Expansion {
            name: name.text.clone(),
            number: std::mem::replace(calls, *calls + 1),
            shared: values,
            caller: caller.clone(),
            place: format!("{}:{line}", self.sources.name(name.span.file)),
        };

        let (parameters, errors) = (std::mem::replace(&mut self.names.parameters, parameters), self.state.errors.len());
        self.names.scope.expansion = Some(Arc::new(expansion));
        let expanded = self.inner_text(definition.body);
        (self.names.parameters, self.names.scope.expansion) = (parameters, caller.expansion);
        expanded?;
        let is_new = |alias: &Name| {
            self.program.node_named(&self.scope(), &alias.text).is_some_and(|node| node >= caller.position)
        };
        match results.iter().zip(&definition.results).find(|(alias, _)| !is_new(alias)) {
            Some(_) if self.state.errors.len() > errors => Err(Default::default()),
            Some((_, result)) => fail(error(format!("`{}` never assigns `${}`", name.text, result.text), result.span)),
            None => Ok(()),
        }
    }

    /// A file that a script names: in the working directory, on the path that is `SET`, or else beside the script.
    pub(super) fn find(&self, path: &Name) -> Result<PathBuf> {
        let name = hil_storage::parts::plain(&path.text)?;
        let beside = Path::new(self.sources.name(path.span.file)).parent().unwrap_or(Path::new(""));
        let here = &self.names.scope.folder;
        let folders =
            [here.clone()].into_iter().chain(self.state.settings.import_folders.iter().map(|folder| here.join(folder)));
        let found = folders
            .chain([beside.to_owned()])
            .map(|folder| hil_storage::joined(&folder, name))
            .find(|path| hil_storage::exists(path) != Ok(false));
        Ok(found.unwrap_or_else(|| here.join(name)))
    }

    /// Each file is read once, however many others import it.
    pub(super) fn import(&mut self, path: &Name) -> Result<()> {
        let file = self.find(path)?;
        if self.names.imported.contains(&identity(&file)) {
            return Ok(());
        }
        self.names.imported.push(identity(&file));
        let text = self.read(&file).map_err(|failure| failure.at(path.span))?;
        self.inner_text(text)
    }
}
