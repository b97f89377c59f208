//! A script with its parameters, macros and imports in: a graph of nodes, and what to do with them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use hil_lang::ast::Name;
use hil_lang::pig::Field;
use hil_lang::pig::ast::{Constructor, Expr, OperationKind, Shipped, Show};
use hil_lang::{Diagnostic, Span};
use hil_storage::Location;
use hil_transform::failure::Failure;
use itertools::Itertools;

use super::commands::FileCommand;
use super::formats::{Export, Loader, Storer, Tabular};

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Each reads only earlier ones.
    pub(crate) nodes: Vec<Node>,
    /// Each is checked, run and committed before the next. A rule file has one.
    pub segments: Vec<Segment>,
    pub(crate) aliases: History<usize>,
    pub(crate) functions: History<Constructor>,
    /// Every function that an expression names.
    pub(crate) calls: Vec<(Scope, Name)>,
    /// The caller's inputs that it reads.
    pub inputs: Vec<String>,
    /// It stands in a rule file.
    pub(crate) is_embedded: bool,
    /// Of a time that names none.
    pub(crate) zone: Option<String>,
    /// When the run began, in nanoseconds. It is also the seed of `RANDOM`.
    pub(crate) began: i64,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub alias: String,
    pub kind: NodeKind,
    pub inputs: Vec<usize>,
    pub scope: Scope,
    pub segment: usize,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum NodeKind {
    /// A relation of the rule file, or one that the caller binds.
    Relation(Name),
    Load {
        origin: Origin,
        schema: Option<Vec<Field>>,
    },
    Stream {
        command: Box<Streaming>,
        schema: Option<Vec<Field>>,
    },
    Assert {
        condition: Expr,
        message: Option<String>,
    },
    Operation(OperationKind),
}

#[derive(Clone, Debug)]
pub(crate) enum Origin {
    /// A list of patterns, and the folder that they start at.
    Files { folder: PathBuf, patterns: Name, loader: Loader },
    /// A database.
    Service { location: Location, loader: Tabular, span: Span },
    /// Rows that the caller has in memory, by their name.
    Given(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Streaming {
    pub line: String,
    pub folder: PathBuf,
    /// How rows go in and come out, each perhaps through a file.
    pub input: (Storer, Option<String>),
    pub output: (Loader, Option<String>),
    pub shipped: Vec<Shipped>,
}

#[derive(Clone, Debug, Default)]
pub struct Segment {
    pub actions: Vec<Action>,
    /// Runs once the actions are committed.
    pub command: Option<FileCommand>,
}

#[derive(Clone, Debug)]
pub struct Action {
    pub node: usize,
    pub kind: ActionKind,
    /// The `@pig` block, or the script, that it comes from.
    pub block: Span,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ActionKind {
    /// With the extension that compresses its files, if any.
    Store(PathBuf, Storer, &'static str),
    Export(Location, Export),
    Show(Show),
}

/// What the names in a statement mean.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    /// A script that `exec` runs has its own.
    pub namespace: usize,
    /// How many nodes came before.
    pub position: usize,
    pub expansion: Option<Arc<Expansion>>,
    /// Where `cd` has led.
    pub folder: PathBuf,
}

/// One call of a macro.
#[derive(Debug)]
pub(crate) struct Expansion {
    pub name: String,
    pub number: usize,
    /// Its arguments and results, which are its caller's aliases.
    pub shared: Vec<String>,
    pub caller: Scope,
    /// The file and line of the call.
    pub place: String,
}

impl Scope {
    /// Innermost first.
    pub fn expansions(&self) -> impl Iterator<Item = &Expansion> {
        std::iter::successors(self.expansion.as_deref(), |call| call.caller.expansion.as_deref())
    }

    /// A macro's own aliases get names that clash with no other, as in Pig.
    pub fn masked(&self, alias: &str) -> String {
        self.expansions().fold(alias.to_owned(), |alias, call| {
            if call.shared.contains(&alias) { alias } else { format!("macro_{}_{alias}_{}", call.name, call.number) }
        })
    }

    /// Hints that say which calls of macros led here.
    pub fn trail(&self) -> Vec<String> {
        self.expansions().map(|call| format!("this is in `{}`, called at {}", call.name, call.place)).collect()
    }

    pub fn blame(&self, failure: Failure) -> Failure {
        Failure(failure.0.into_iter().map(|error| self.trail().into_iter().fold(error, Diagnostic::hint)).collect())
    }
}

/// What names have meant, each from some position on.
#[derive(Clone, Debug)]
pub(crate) struct History<T>(HashMap<(usize, String), Vec<(usize, T)>>);

impl<T> Default for History<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T> History<T> {
    pub fn set(&mut self, scope: &Scope, name: &str, value: T) {
        self.0.entry((scope.namespace, name.to_owned())).or_default().push((scope.position, value));
    }

    pub fn get(&self, scope: &Scope, name: &str) -> Option<&T> {
        let meanings = self.0.get(&(scope.namespace, name.to_owned()))?;
        meanings[..meanings.partition_point(|(from, _)| *from <= scope.position)].last().map(|(_, value)| value)
    }

    pub fn names(&self, scope: &Scope) -> Vec<&str> {
        let own =
            self.0.keys().filter(|(namespace, name)| *namespace == scope.namespace && self.get(scope, name).is_some());
        own.map(|(_, name)| name.as_str()).sorted().collect()
    }
}

impl Program {
    pub fn alias(&self, node: usize) -> &str {
        &self.nodes[node].alias
    }

    pub fn span(&self, node: usize) -> Span {
        self.nodes[node].span
    }

    pub(crate) fn groups(&self, node: usize) -> bool {
        matches!(self.nodes[node].kind, NodeKind::Operation(OperationKind::Group(_) | OperationKind::Cube(_)))
    }

    /// The node that `alias` means in `scope`.
    pub(crate) fn node_named(&self, scope: &Scope, alias: &str) -> Option<usize> {
        self.aliases.get(scope, &scope.masked(alias)).copied()
    }

    /// The first segment that can make a file. What later ones will find cannot be known before it has run.
    pub fn first_to_write(&self) -> usize {
        let writes = |segment: &Segment| {
            segment.command.as_ref().is_some_and(FileCommand::can_write)
                || segment.actions.iter().any(|action| !matches!(action.kind, ActionKind::Show(_)))
        };
        self.segments.iter().position(writes).unwrap_or(self.segments.len().saturating_sub(1))
    }

    /// Whether `node` is among the inputs, however far back, of an action that `is_wanted`.
    pub(crate) fn leads_to(&self, node: &Node, is_wanted: impl Fn(&ActionKind) -> bool) -> bool {
        let actions = self.segments.iter().flat_map(|segment| &segment.actions);
        let last = actions.filter(|action| is_wanted(&action.kind)).map(|action| action.node);
        // A node's position in its scope is its place among the nodes.
        self.lineage(last).contains(&node.scope.position)
    }

    /// Whether the script shows the schema of `node`, and outputs none of its rows.
    pub(crate) fn only_describes(&self, node: &Node) -> bool {
        let shows_schema = |kind: &ActionKind| matches!(kind, ActionKind::Show(Show::Describe | Show::Explain));
        self.leads_to(node, shows_schema) && !self.leads_to(node, |kind| !shows_schema(kind))
    }

    /// Some nodes and all that they read as inputs, in the order of the script.
    pub(crate) fn lineage(&self, last: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut is_read = vec![false; self.nodes.len()];
        last.into_iter().for_each(|node| is_read[node] = true);
        for (place, node) in self.nodes.iter().enumerate().rev() {
            if is_read[place] {
                node.inputs.iter().for_each(|&input| is_read[input] = true);
            }
        }
        is_read.into_iter().positions(|is_read| is_read).collect()
    }
}
