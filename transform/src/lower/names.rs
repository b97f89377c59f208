//! What each name in a script stands for: a relation, a source, a link, an index or an alias of Pig Latin's.

use std::rc::Rc;
use std::sync::Arc;

use hil_lang::ast::{self, Name};
use hil_lang::{Diagnostic, Span};

use super::link::CompiledLink;
use super::{entity, index, link, query};
use crate::compiler::{Aspect, Compiler, Definitions};
use crate::failure::{Result, all, error, fail};
use crate::plan::{Pairs, Reported};
use crate::relation::{Index, Relation};
use crate::script::Definition;

/// The definitions of a rule file, given what compiles a statement of the Pig Latin in it.
pub struct RuleFile<F>(pub F);

impl<F: Fn(&Compiler, usize) -> Result<Relation>> Definitions for RuleFile<F> {
    fn relation(&self, compiler: &Compiler, name: &Name) -> Result<Arc<Relation>> {
        compiler.relation(name)
    }

    fn index(&self, compiler: &Compiler, name: &Name) -> Result<Rc<Index>> {
        if !compiler.is_index(&name.text) {
            let not_one = || {
                error(format!("`{0}` is not an index", name.text), name.span)
                    .hint(format!("`insert into {}![id: …] select …` makes one", name.text))
            };
            return fail(if compiler.is_relation(&name.text) { not_one() } else { compiler.unknown("index", name) });
        }
        compiler.once(Aspect::Index, &name.text, Some(name.span), || {
            Ok(Rc::new(index::lower(compiler, &*compiler.defined(&name.text)?)))
        })
    }

    fn pig_relation(&self, compiler: &Compiler, statement: usize) -> Result<Relation> {
        self.0(compiler, statement)
    }
}

impl<'a> Compiler<'a> {
    fn unknown(&self, what: &str, name: &Name) -> Diagnostic {
        let defined = self.script.definitions.iter().filter(|(_, (name, _))| !self.script.is_pack(name.span.file));
        let known: Vec<&str> = defined.map(|(name, _)| name).chain(&self.options.inputs).map(String::as_str).collect();
        let unknown = error(format!("there is no {what} `{}`", name.text), name.span);
        match hil_lang::names::nearest(&name.text, &known) {
            None if what == "relation" => unknown.hint(format!(
                "`load {0} from '…';` defines it, and `--input {0}=PATH` binds it for one run",
                name.text
            )),
            _ => unknown.suggest(&name.text, known),
        }
    }

    pub fn is_index(&self, name: &str) -> bool {
        let Some((_, Definition::Relation { rules, .. })) = self.script.definitions.get(name) else { return false };
        rules.iter().any(|rule| rule.index_key.is_some())
    }

    pub fn is_pig_alias(&self, name: &str) -> bool {
        matches!(self.script.definitions.get(name), Some((_, Definition::Pig(_))))
    }

    pub fn relation(&self, name: &Name) -> Result<Arc<Relation>> {
        if self.is_index(&name.text) {
            return fail(error(format!("`{0}` is an index; look into it with `{0}![…]`", name.text), name.span));
        }
        if !self.is_relation(&name.text) {
            return fail(self.unknown("relation", name));
        }
        self.defined(&name.text).map_err(|failure| failure.at(name.span))
    }

    /// A name that [`Self::is_relation`].
    pub fn defined(&self, name: &str) -> Result<Arc<Relation>> {
        let Some((target, definition)) = self.script.definitions.get(name) else {
            return self.once(Aspect::Relation, name, None, || self.source(name, None));
        };
        // A fault in a file is not one in the statement that loads it.
        let span = (!matches!(definition, Definition::Relation { .. })).then_some(target.span);
        let named = |reported, relation| Ok(self.named(name, reported, relation));
        self.once(Aspect::Relation, name, span, || match definition {
            Definition::Pig(statement) => named(Reported::Never, self.definitions.pig_relation(self, *statement)?),
            Definition::Entity(syntax) => named(Reported::Entity, entity::lower(self, syntax)?),
            Definition::Link(syntax) => {
                let compiled = self.link(target)?;
                named(Reported::Never, link::relation(self, syntax, &compiled, Pairs::Links, syntax.select.as_deref())?)
            }
            Definition::Relation { load, rules } if rules.is_empty() => self.source(name, load.as_ref()),
            Definition::Relation { load, rules } => {
                let loaded = load.as_ref().map(|load| self.source(name, Some(load)));
                let rules = rules.iter().map(|rule| {
                    query::lower(self, name, &rule.query, rule.index_key.as_deref().unwrap_or_default()).map(Arc::new)
                });
                let parts = all(loaded.into_iter().chain(rules))?;
                self.at(target.span, || named(Reported::Relation, self.outer_union(name, &parts)?))
            }
        })
    }

    fn named(&self, name: &str, reported: Reported, relation: Relation) -> Arc<Relation> {
        Arc::new(Relation { table: self.step(name, reported, &relation.table), ..relation })
    }

    /// A relation that an expression makes, which goes by that expression's text.
    pub fn derived(&self, name: &str, span: Span, compile: impl FnOnce() -> Result<Relation>) -> Result<Arc<Relation>> {
        let exact =
            self.script.sources().text(span.file).get(span.range()).filter(|text| !text.is_empty()).unwrap_or(name);
        self.once(Aspect::Derived, exact, Some(span), || Ok(self.named(name, Reported::Never, compile()?)))
    }

    /// What one of the script's fusions gives.
    pub fn fused(&self, name: &str, query: &ast::Query) -> Result<Arc<Relation>> {
        match self.script.definitions.contains_key(name) {
            true => self.defined(name),
            false => self.derived(name, query.span, || query::lower(self, name, query, &[])),
        }
    }

    pub fn link_syntax(&self, name: &Name) -> Result<&'a ast::Link> {
        match self.script.definitions.get(&name.text) {
            Some((_, Definition::Link(link))) => Ok(link),
            Some(_) => {
                fail(error(format!("`{}` is not a link", name.text), name.span).hint("a link is made by `create link`"))
            }
            None => fail(self.unknown("link", name)),
        }
    }

    pub fn link(&self, name: &Name) -> Result<Rc<CompiledLink>> {
        let syntax = self.link_syntax(name)?;
        self.once(Aspect::Link, &name.text, Some(syntax.name.span), || link::lower(self, syntax).map(Rc::new))
            .map_err(|failure| failure.at(name.span))
    }

    /// The queries that feed a relation.
    pub(super) fn rules(&self, name: &Name) -> Result<Vec<&'a ast::Query>> {
        self.used.borrow_mut().insert(name.text.clone());
        match self.script.definitions.get(&name.text) {
            Some((_, Definition::Relation { rules, .. })) => Ok(rules.iter().map(|rule| &rule.query).collect()),
            None if !self.is_relation(&name.text) => fail(self.unknown("relation", name)),
            _ => Ok(Vec::new()),
        }
    }
}
