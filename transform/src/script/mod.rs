//! A rule file with its imports, and what it declares.

mod ancestry;
mod imports;
mod lessons;

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

pub use ancestry::owners;
use hil_lang::ast::{self, Name, StatementKind};
use hil_lang::names::function_key;
use hil_lang::{Diagnostic, FileId, Sources, Span};
use hil_storage::{Location, identity};
use imports::Imports;
pub use imports::Texts;
use indexmap::IndexMap;
pub use lessons::Lesson;

use crate::failure::error;

/// The built-in rule packs and their word lists, each by its path, such as `people.hil`.
pub type Packs = &'static [(&'static str, &'static str)];

/// A rule file over this size is refused.
const MAX_SCRIPT_BYTES: u64 = 16 << 20;

/// What defines one name.
#[derive(Clone, Debug)]
pub enum Definition {
    /// A source, rules, or both.
    Relation {
        load: Option<ast::Load>,
        rules: Vec<ast::Insert>,
    },
    Link(Box<ast::Link>),
    Entity(ast::Entity),
    /// The statement that an alias of Pig Latin's stands for in the end.
    Pig(usize),
}

#[derive(Clone, Debug)]
pub struct Script {
    pub sources: Sources,
    packs: Packs,
    /// The folder that each file's paths start at; `None` for a pack.
    folders: HashMap<FileId, Option<PathBuf>>,
    pub root: FileId,
    /// What each `import` added, in the order that they were met.
    imported: Vec<Option<imports::Text>>,
    pub params: IndexMap<String, ast::Named>,
    /// By their [`function_key`], in the order that they were read.
    functions: IndexMap<String, Vec<ast::Function>>,
    pub definitions: IndexMap<String, (Name, Definition)>,
    /// `store`, `dump`, `select` and `@pig`.
    pub outputs: Vec<ast::Statement>,
    /// The conditions of the main file's `expect` statements.
    pub expectations: Vec<ast::Expr>,
    /// It is all Pig Latin, and no rule file.
    pub is_pig: bool,
    pub errors: Vec<Diagnostic>,
}

impl Script {
    /// Parses `text`, which messages call `name`, and the files that it imports from `folder`.
    pub fn parse(name: &str, text: &str, folder: &Path, packs: Packs) -> Self {
        let (mut script, seen) = (Self::empty(packs), vec![identity(Path::new(name))]);
        script.add(name, text, Some(folder.to_owned()), &mut Imports::Read(seen));
        script
    }

    /// Of statements that were built and not parsed, so that there is no text for errors to point into.
    pub fn of_tree(tree: ast::Script, folder: &Path, packs: Packs) -> Self {
        let mut script = Self::empty(packs);
        let file = script.sources.add("", "");
        script.folders.insert(file, Some(folder.to_owned()));
        script.declare(file, tree, &mut Imports::Read(Vec::new()));
        script
    }

    /// Takes a script in Pig Latin, whose paths start at the working directory. Only a job's parameters complete it.
    pub fn of_pig(name: &str, text: &str) -> Self {
        let mut script = Self { is_pig: true, ..Self::empty(&[]) };
        let span = Span { file: script.sources.add(name, text), start: 0, end: text.len() };
        script.outputs.push(ast::Statement { kind: StatementKind::Pig(span), span });
        script
    }

    fn empty(packs: Packs) -> Self {
        Self {
            sources: Sources::default(),
            packs,
            folders: HashMap::new(),
            root: FileId::default(),
            imported: Vec::new(),
            params: IndexMap::new(),
            functions: IndexMap::new(),
            definitions: IndexMap::new(),
            outputs: Vec::new(),
            expectations: Vec::new(),
            is_pig: false,
            errors: Vec::new(),
        }
    }

    /// The text of a script, which a byte-order mark may declare to be UTF-16.
    pub fn read_text(path: &Path) -> std::result::Result<String, Diagnostic> {
        let name = path.display().to_string();
        let input = hil_storage::open_raw(path).map_err(|cause| unreadable(cause, &name))?;
        Self::read_text_from(&name, input)
    }

    /// `name` is for messages.
    pub fn read_text_from(name: &str, input: impl Read) -> std::result::Result<String, Diagnostic> {
        let problem = |cause: &str| Diagnostic::error(format!("{name}: {cause}"));
        let mut bytes = Vec::new();
        input.take(MAX_SCRIPT_BYTES + 1).read_to_end(&mut bytes).map_err(|cause| unreadable(cause.into(), name))?;
        if bytes.len() as u64 > MAX_SCRIPT_BYTES {
            return Err(problem(&format!("a script may be {} MB at most", MAX_SCRIPT_BYTES >> 20)));
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        if malformed { Err(problem("a script must be saved as UTF-8")) } else { Ok(text.into_owned()) }
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// Of the main file.
    pub fn text(&self) -> &str {
        self.sources.text(self.root)
    }

    /// An expression as it is written.
    pub fn text_of(&self, expr: &ast::Expr) -> String {
        Some(self.sources.excerpt(expr.span)).filter(|text| !text.is_empty()).unwrap_or_else(|| expr.to_string())
    }

    /// The mistakes that show without reading any data.
    pub fn errors(&self) -> &[Diagnostic] {
        &self.errors
    }

    pub fn has_expectations(&self) -> bool {
        !self.expectations.is_empty()
    }

    pub fn has_pig(&self) -> bool {
        self.outputs.iter().any(|statement| matches!(statement.kind, StatementKind::Pig(_)))
    }

    /// The name and the text of each function that it defines or imports.
    pub fn function_texts(&self) -> impl Iterator<Item = (String, String)> {
        let text = |span: Span| self.sources.text(span.file)[span.range()].to_owned();
        self.functions
            .values()
            .flatten()
            .map(move |function| (function.name.text.clone(), text(function.name.span.to(function.body.span))))
    }

    fn add(&mut self, name: &str, text: &str, folder: Option<PathBuf>, imports: &mut Imports) {
        let file = self.sources.add(name, text);
        self.folders.insert(file, folder);
        let (tree, errors) = hil_lang::parse(file, text);
        self.errors.extend(errors);
        self.declare(file, tree, imports);
    }

    fn declare(&mut self, file: FileId, tree: ast::Script, imports: &mut Imports) {
        for statement in tree.statements {
            let outcome = match statement.kind {
                StatementKind::Import(path) => self.import(&path, imports),
                StatementKind::Param(param) => self.declare_param(param),
                StatementKind::Define(function) => self.declare_function(function),
                StatementKind::Jaql(functions) => {
                    functions.into_iter().try_for_each(|function| self.declare_function(function))
                }
                StatementKind::Load(load) => {
                    self.define(load.name.clone(), Definition::Relation { load: Some(load), rules: Vec::new() })
                }
                StatementKind::Insert(rule) => {
                    self.define(rule.target.clone(), Definition::Relation { load: None, rules: vec![rule] })
                }
                StatementKind::Link(link) => self.define(link.name.clone(), Definition::Link(link)),
                StatementKind::Entity(entity) => self.define(entity.name.clone(), Definition::Entity(entity)),
                StatementKind::Expect(condition) => {
                    self.expectations.extend((file == self.root).then_some(condition));
                    Ok(())
                }
                StatementKind::Store(_) | StatementKind::Dump(_) | StatementKind::Select(_) | StatementKind::Pig(_) => {
                    self.outputs.push(statement);
                    Ok(())
                }
            };
            self.errors.extend(outcome.err());
        }
    }

    fn packed(&self, path: &str) -> Option<&'static str> {
        self.packs.iter().find(|(known, _)| *known == path).map(|&(_, text)| text)
    }

    fn pack_names(&self) -> impl Iterator<Item = &'static str> {
        self.packs.iter().filter_map(|(path, _)| path.strip_suffix(".hil")).filter(|name| !name.contains('/'))
    }

    /// The main file's default outranks an import's.
    fn declare_param(&mut self, param: ast::Named) -> std::result::Result<(), Diagnostic> {
        match self.params.get(&param.name.text) {
            Some(known) if known.name.span.file == param.name.span.file => return Err(twice(&param.name)),
            Some(known) if known.name.span.file == self.root => {}
            _ => drop(self.params.insert(param.name.text.clone(), param)),
        }
        Ok(())
    }

    fn declare_function(&mut self, function: ast::Function) -> std::result::Result<(), Diagnostic> {
        let parameters = &function.parameters;
        if let Some(repeat) = (1..parameters.len())
            .find(|&place| parameters[..place].iter().any(|earlier| earlier.text == parameters[place].text))
        {
            return Err(twice(&parameters[repeat]));
        }
        let known = self.functions.entry(function_key(&function.name.text)).or_default();
        if known.iter().any(|other| other.name.span.file == function.name.span.file) {
            return Err(twice(&function.name));
        }
        known.push(function);
        Ok(())
    }

    pub fn define(&mut self, name: Name, definition: Definition) -> std::result::Result<(), Diagnostic> {
        let Some((_, known)) = self.definitions.get_mut(&name.text) else {
            self.definitions.insert(name.text.clone(), (name, definition));
            return Ok(());
        };
        match (known, definition) {
            (Definition::Relation { load, rules }, Definition::Relation { load: new_load, rules: new_rules })
                if load.is_none() || new_load.is_none() =>
            {
                *load = load.take().or(new_load);
                rules.extend(new_rules);
                let key = |rule: &ast::Insert| {
                    rule.index_key
                        .iter()
                        .flatten()
                        .map(|part| hil_lang::names::loose(&part.name.text))
                        .collect::<std::collections::BTreeSet<_>>()
                };
                let keys = rules.iter().map(key).chain(load.iter().map(|_| Default::default()));
                if itertools::Itertools::all_equal(&mut { keys }) {
                    return Ok(());
                }
                let error =
                    error(format!("the statements that feed `{}` do not agree on its index key", name.text), name.span);
                Err(error.hint("each must name the same parts in `![…]`"))
            }
            _ => Err(twice(&name)),
        }
    }

    /// The function that a call means: its own file's, else the user's, else a pack's. A pack never sees the user's.
    pub fn function(&self, call: &Name) -> Option<&ast::Function> {
        let file = |function: &ast::Function| function.name.span.file;
        let candidates = self.functions.get(&function_key(&call.text))?.iter();
        let visible = candidates.filter(|function| self.is_pack(file(function)) || !self.is_pack(call.span.file));
        visible.max_by_key(|function| {
            (file(function) == call.span.file, file(function) == self.root, !self.is_pack(file(function)))
        })
    }

    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        self.functions.values().flatten().map(|function| function.name.text.as_str())
    }

    /// A pack that has this function, whether or not it is imported.
    pub fn pack_defining(&self, function: &str) -> Option<&'static str> {
        self.pack_names().find(|pack| {
            self.packed(&format!("{pack}.hil")).is_some_and(|text| text.contains(&format!("define {function}(")))
        })
    }

    pub fn is_pack(&self, file: FileId) -> bool {
        matches!(self.folders.get(&file), Some(None))
    }

    pub fn folder(&self, file: FileId) -> &Path {
        self.folders.get(&file).and_then(Option::as_deref).unwrap_or(Path::new(""))
    }

    /// Where `file` is a pack, and `path` names one of its word lists.
    pub(crate) fn word_list(&self, file: FileId, path: &str) -> Option<Location> {
        self.packed(path).filter(|_| self.is_pack(file)).map(|text| Location::Embedded(path.into(), text))
    }
}

fn twice(name: &Name) -> Diagnostic {
    error(format!("`{}` is defined twice", name.text), name.span)
}

fn unreadable(cause: hil_storage::Error, name: &str) -> Diagnostic {
    crate::from_storage(&cause.in_file(name), Diagnostic::error)
}
