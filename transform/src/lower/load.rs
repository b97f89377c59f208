//! `load`, and inputs that the caller binds.

use std::sync::Arc;

use hil_lang::ast;

use super::options;
use crate::bind::Binder;
use crate::catalog::{SourcePath, SourceRequest};
use crate::compiler::Compiler;
use crate::failure::{Result, both};
use crate::plan::{Input, Operator};
use crate::relation::{Hidden, Relation, SourceNames};

impl Compiler<'_> {
    pub fn source_request(&self, load: &ast::Load) -> Result<SourceRequest> {
        let (mut binder, file) = (Binder::new(self), load.name.span.file);
        let folder = self.script.folder(file);
        let (options, text) =
            both(options::for_load(&mut binder, &load.options, folder), binder.constant_text(&load.path))?;
        let path = SourcePath {
            embedded: self.script.word_list(file, &text),
            text,
            folder: folder.into(),
            span: load.path.span,
        };
        Ok(SourceRequest { name: load.name.text.clone(), path: Some(path), key: load.key.clone(), options })
    }

    /// Without a `load`, it is an input of the caller's.
    pub fn source(&self, name: &str, load: Option<&ast::Load>) -> Result<Arc<Relation>> {
        let given = || Ok(SourceRequest { name: name.to_owned(), ..SourceRequest::default() });
        let schema = self.catalog.open(&load.map_or_else(given, |load| self.source_request(load))?)?;
        self.diagnostics.borrow_mut().extend(schema.warnings.iter().cloned());
        let input = Operator::Input(Input::Source(name.to_owned()), Vec::new());
        let id = self.add_at(None, input, Hidden::after(&schema.fields)).id;
        self.sources.borrow_mut().insert(name.to_owned(), (schema.clone(), id.clone()));
        Ok(Arc::new(Relation::new(name, schema.fields.clone(), SourceNames::one(name), id)))
    }
}
