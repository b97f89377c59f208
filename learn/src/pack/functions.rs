//! The functions and imports of a pack that some expressions need.

use std::collections::BTreeSet;

use hil_lang::ast::{Expr, ExprKind, Function, StatementKind};
use itertools::Itertools;

use super::{Explained, PackFile, TypePack};

impl TypePack {
    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().flat_map(PackFile::statements).flat_map(functions).map(|function| function.name.text.as_str())
    }

    /// The imports, and then the definitions. Those are copied, so that the rules do not change when the pack does.
    pub fn preamble<'a>(&self, expressions: impl Iterator<Item = &'a Expr>) -> [Vec<Explained<StatementKind>>; 2] {
        let mut used: BTreeSet<String> = expressions.flat_map(names_in).collect();
        let defined = || {
            self.files
                .iter()
                .flat_map(PackFile::statements)
                .flat_map(functions)
                .unique_by(|function| &function.name.text)
        };
        loop {
            let called = defined()
                .filter(|function| used.contains(&function.name.text))
                .flat_map(|function| names_in(&function.body));
            let new = called.filter(|name| !used.contains(name)).collect_vec();
            if new.is_empty() {
                break;
            }
            used.extend(new);
        }

        let (mut imports, mut definitions) = (Vec::new(), Vec::new());
        for (place, file) in self.files.iter().enumerate().rev() {
            let overriding = || self.files[..place].iter().flat_map(PackFile::statements).flat_map(functions);
            let is_wanted = |own: &Function| {
                used.contains(&own.name.text) && overriding().all(|other| other.name.text != own.name.text)
            };
            for statement in &file.script.statements {
                let node = statement.kind.clone();
                if self.is_import_of(&node, &used) {
                    let is_new = |import: &Explained<StatementKind>| imported(&import.node) != imported(&node);
                    if imports.iter().all(is_new) {
                        imports.push(Explained { node, reason: String::new() });
                    }
                } else if functions(&node).iter().any(is_wanted) {
                    definitions.push(Explained { node, reason: file.comment_above(statement.span.start) });
                }
            }
        }
        [imports, definitions]
    }

    /// Whether it imports a pack that has one of `names`.
    fn is_import_of(&self, statement: &StatementKind, names: &BTreeSet<String>) -> bool {
        let Some(pack) = imported(statement) else { return false };
        let has_one = |statement: &StatementKind| match statement {
            StatementKind::Load(load) => names.contains(&load.name.text),
            _ => functions(statement).iter().any(|function| names.contains(&function.name.text)),
        };
        PackFile::read(self.packs, &format!("{pack}.hil")).is_some_and(|file| file.statements().any(has_one))
    }
}

fn imported(statement: &StatementKind) -> Option<&str> {
    if let StatementKind::Import(pack) = statement { Some(&pack.text) } else { None }
}

fn functions(statement: &StatementKind) -> &[Function] {
    match statement {
        StatementKind::Define(function) => std::slice::from_ref(function),
        StatementKind::Jaql(functions) => functions,
        _ => &[],
    }
}

/// A bare name may be a relation or, in a level, a function.
pub(crate) fn names_in(expr: &Expr) -> Vec<String> {
    let mut names = Vec::new();
    expr.clone().visit_mut(&mut |part| {
        match &part.kind {
            ExprKind::Call { name, .. } => names.push(name.text.clone()),
            ExprKind::Name(name) => names.push(name.clone()),
            _ => {}
        }
        true
    });
    names
}
