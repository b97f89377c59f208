//! From text to a [`Program`]. All that is not supported is refused here, before anything runs.

mod macros;
mod shell;
mod texts;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use hil_lang::ast::Name;
use hil_lang::pig::Parameters;
use hil_lang::pig::ast::{
    Command, Constructor, Expr, ExprKind, Item, Macro, Operation, OperationKind, Otherwise, Source, StatementKind,
    Through,
};
use hil_lang::{Diagnostic, Sources, Span};
use hil_storage::{Location, identity, parts};
use hil_transform::failure::{Failure, Result, error, fail};

use super::formats::{Export, Loader, Service, Storer, Tabular};
use super::program::{Action, ActionKind, Node, NodeKind, Origin, Program, Scope, Segment, Streaming};

/// What the caller of a script gives it.
pub struct Caller<'a> {
    pub params: &'a [(String, String)],
    /// `params` outrank these.
    pub param_files: &'a [PathBuf],
    /// Each by its alias, with its path unless it is in memory.
    pub inputs: Vec<(&'a str, Option<&'a Path>)>,
    /// Whether it asks for relations by their aliases.
    pub names_outputs: bool,
}

/// The Pig Latin at each of `blocks`, whose paths start at the folder beside it; and its aliases as they end up.
///
/// `values` are the params of the rule file around it, if it is in one. Files that it imports are added to `sources`.
pub fn resolve(
    sources: &mut Sources,
    blocks: &[(Span, PathBuf)],
    caller: &Caller,
    values: Option<Parameters>,
    is_relation: &dyn Fn(&str) -> bool,
) -> Result<(Program, Vec<(Name, usize)>)> {
    let began = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64);
    let program =
        Program { is_embedded: values.is_some(), segments: vec![Segment::default()], began, ..Program::default() };
    let mut resolver =
        Resolver { sources, caller, is_relation, program, names: Names::default(), state: State::default() };
    resolver.names.parameters = match values {
        Some(values) => values,
        None => resolver.given(Parameters::default(), caller.param_files, caller.params)?,
    };
    for (block, folder) in blocks {
        (resolver.state.block, resolver.names.scope.folder) = (*block, folder.clone());
        resolver.text(*block);
    }
    resolver.finish()
}

struct Resolver<'a> {
    sources: &'a mut Sources,
    caller: &'a Caller<'a>,
    is_relation: &'a dyn Fn(&str) -> bool,
    program: Program,
    names: Names,
    state: State,
}

/// What a script that `exec` runs does not share.
#[derive(Default)]
struct Names {
    scope: Scope,
    parameters: Parameters,
    macros: HashMap<String, Macro>,
    commands: HashMap<String, Command>,
    imported: Vec<PathBuf>,
    /// What `@` means.
    last: Option<usize>,
}

#[derive(Default)]
struct State {
    block: Span,
    errors: Vec<Diagnostic>,
    statements: usize,
    depth: usize,
    namespaces: usize,
    /// How often each macro has been called.
    expansions: HashMap<String, usize>,
    /// The aliases of the outermost script, as they stand.
    aliases: indexmap::IndexMap<String, (Span, usize)>,
    settings: shell::Settings,
    has_quit: bool,
}

impl Resolver<'_> {
    fn finish(mut self) -> Result<(Program, Vec<(Name, usize)>)> {
        if !self.state.errors.is_empty() {
            return Err(Failure(self.state.errors));
        }
        let program = &mut self.program;
        if !program.is_embedded && !self.caller.names_outputs {
            let used =
                program.lineage(program.segments.iter().flat_map(|segment| &segment.actions).map(|action| action.node));
            let idle = program.nodes.iter().enumerate().filter(|(place, _)| used.binary_search(place).is_err());
            let idle = idle.filter(|(_, node)| matches!(node.kind, NodeKind::Assert { .. }));
            program.warnings.extend(idle.map(|(_, node)| {
                Diagnostic::warning(format!("this is never checked, since nothing later outputs `{}`", node.alias))
                    .at(node.span)
            }));
        }
        let aliases = self.state.aliases.into_iter().map(|(text, (span, node))| (Name { text, span }, node));
        Ok((self.program, aliases.collect()))
    }

    fn scope(&self) -> Scope {
        Scope { position: self.program.nodes.len(), ..self.names.scope.clone() }
    }

    fn statement(&mut self, kind: StatementKind, span: Span) -> Result<()> {
        match kind {
            StatementKind::Assign(alias, Source::Inline(operation, _)) => {
                self.operation(alias.as_ref(), *operation, span).map(drop)?
            }
            StatementKind::Assign(alias, source) => {
                let item =
                    Item { value: Expr { kind: ExprKind::Range(None, None), span }, flatten: false, schema: None };
                let copy = OperationKind::Foreach { nested: Vec::new(), items: vec![item] };
                self.operation(alias.as_ref(), Operation { inputs: vec![source], kind: copy }, span)?;
            }
            StatementKind::Store { input, path, storer } => self.store(input, &path, storer)?,
            StatementKind::Split { input, branches, otherwise } => self.split(input, branches, otherwise)?,
            StatementKind::Assert { input, condition, message } => {
                let alias = if let Source::Alias(alias) = &input { Some(alias.clone()) } else { None };
                let inputs = vec![self.source(input)?];
                self.add(alias.as_ref(), NodeKind::Assert { condition, message }, inputs, span);
            }
            StatementKind::Show(show, input) => {
                let node = self.source(input)?;
                self.act(node, ActionKind::Show(show), span);
            }
            StatementKind::DefineFunction(name, function) => {
                self.program.functions.set(&self.scope(), &name.text, function)
            }
            StatementKind::DefineCommand(name, command) => drop(self.names.commands.insert(name.text, command)),
            StatementKind::DefineMacro(definition) => self.define_macro(definition)?,
            StatementKind::CallMacro { name, arguments, results } => self.call_macro(&name, arguments, &results)?,
            StatementKind::Import(path) => self.import(&path)?,
            StatementKind::Shell(name, words) => self.shell(&name, &words, span)?,
        }
        Ok(())
    }

    fn add(&mut self, alias: Option<&Name>, kind: NodeKind, inputs: Vec<usize>, span: Span) -> usize {
        let (scope, place) = (self.scope(), self.program.nodes.len());
        let name = alias.map_or_else(|| format!("1-{place}"), |alias| scope.masked(&alias.text));
        self.program.nodes.push(Node {
            alias: name.clone(),
            kind,
            inputs,
            scope,
            segment: self.program.segments.len() - 1,
            span,
        });
        self.names.last = Some(place);
        if let Some(alias) = alias {
            self.program.aliases.set(&self.scope(), &name, place);
            // An `ASSERT` on a relation of the rule file does not define that again.
            let is_own = !matches!(self.program.nodes[place].kind, NodeKind::Assert { .. })
                || self.state.aliases.contains_key(&name);
            if self.names.scope.namespace == 0 && name == alias.text && is_own {
                self.state.aliases.insert(name, (alias.span, place));
            }
        }
        place
    }

    fn source(&mut self, source: Source) -> Result<usize> {
        let alias = match source {
            Source::Inline(operation, span) => return self.operation(None, *operation, span),
            Source::Alias(alias) => alias,
        };
        let (scope, outer) = (self.scope(), self.names.scope.masked(&alias.text));
        if let Some(node) =
            if alias.text == "@" { self.names.last } else { self.program.node_named(&scope, &alias.text) }
        {
            return Ok(node);
        }
        if !(self.is_relation)(&outer) {
            let unknown = error(format!("there is no relation `{}` before this statement", alias.text), alias.span);
            if scope.expansion.is_some() && self.program.aliases.get(&scope, &alias.text).is_some() {
                return fail(unknown.hint("a macro sees only the relations that are passed to it"));
            }
            return fail(unknown.suggest(&alias.text, self.program.aliases.names(&scope)));
        }
        self.program.inputs.push(outer.clone());
        let node =
            self.add(None, NodeKind::Relation(Name { text: outer.clone(), span: alias.span }), Vec::new(), alias.span);
        self.program.aliases.set(&self.scope(), &outer, node);
        self.program.nodes[node].alias = outer;
        Ok(node)
    }

    fn operation(&mut self, alias: Option<&Name>, operation: Operation<Source>, span: Span) -> Result<usize> {
        let inputs = hil_transform::failure::all(operation.inputs.into_iter().map(|input| self.source(input)))?;
        let kind = match operation.kind {
            OperationKind::Load { path, loader, schema } => {
                NodeKind::Load { origin: self.origin(alias, path, loader)?, schema }
            }
            OperationKind::Stream { through, schema } => {
                NodeKind::Stream { command: Box::new(self.streaming(through)?), schema }
            }
            other => NodeKind::Operation(other),
        };
        Ok(self.add(alias, kind, inputs, span))
    }

    /// What a `DEFINE` has made of a loader's or a storer's name.
    fn defined(&self, written: Option<Constructor>) -> Option<Constructor> {
        let defined = |written: &Constructor| self.program.functions.get(&self.scope(), &written.name.text).cloned();
        written.map(|written| defined(&written).unwrap_or(written))
    }

    fn origin(&mut self, alias: Option<&Name>, mut patterns: Name, loader: Option<Constructor>) -> Result<Origin> {
        let (is_named, loader, mut folder) =
            (loader.is_some(), Loader::new(self.defined(loader).as_ref())?, self.names.scope.folder.clone());
        if let Some((name, input)) = alias
            .and_then(|alias| Some((&alias.text, &self.caller.inputs.iter().rfind(|(name, _)| *name == alias.text)?.1)))
        {
            self.program.inputs.push(name.clone());
            let Some(path) = input else { return Ok(Origin::Given(name.clone())) };
            (folder, patterns.text) = (PathBuf::new(), path.to_string_lossy().into_owned());
        }
        let database = match &loader {
            Loader::Tabular(loader) => Some(loader.clone()),
            _ => (!is_named).then(Tabular::any),
        };
        let table = self.table(&folder, &patterns, database.as_ref().and_then(|loader| loader.service.as_ref()))?;
        if let Some((location, loader)) = table.zip(database) {
            let open = self.program.segments.last().into_iter().flat_map(|segment| &segment.actions);
            if !self.program.is_embedded && open.into_iter().any(|action| matches!(action.kind, ActionKind::Export(..)))
            {
                self.cut("a `LOAD` of what it stores", patterns.span)?;
            }
            return Ok(Origin::Service { location, loader, span: patterns.span });
        }
        for pattern in parts::listed(&patterns.text) {
            let pattern = identity(&hil_storage::joined(
                &folder,
                parts::plain(pattern).map_err(|cause| Failure::from(cause).at(patterns.span))?,
            ));
            if self.stored().any(|stored| parts::overlaps(&pattern, &stored)) {
                self.cut("a `LOAD` of what it stores", patterns.span)?;
            }
        }
        Ok(Origin::Files { folder, patterns, loader })
    }

    fn streaming(&self, through: Through) -> Result<Streaming> {
        let command = match through {
            Through::Line(line) => Command { line, ..Command::default() },
            Through::Named(name) => self.names.commands.get(&name.text).cloned().ok_or_else(|| {
                error(format!("there is no command `{}`", name.text), name.span)
                    .hint(format!("define it with: DEFINE {} `…`;", name.text))
            })?,
        };
        let storer = Storer::new(self.defined(command.input.format).as_ref())?;
        let loader = Loader::new(self.defined(command.output.format).as_ref())?;
        if matches!(storer, Storer::Columnar(_) | Storer::Export(_)) || matches!(loader, Loader::Tabular(_)) {
            return fail(
                Diagnostic::error("a command's rows go one at a time, and this format's do not")
                    .hint("use `PigStreaming`"),
            );
        }
        Ok(Streaming {
            input: (storer, command.input.file),
            output: (loader, command.output.file),
            shipped: command.shipped,
            line: command.line,
            folder: self.names.scope.folder.clone(),
        })
    }

    fn split(&mut self, input: Source, mut branches: Vec<(Name, Expr)>, otherwise: Option<Otherwise>) -> Result<()> {
        let input = self.source(input)?;
        if let Some(Otherwise { alias, all }) = otherwise {
            let node = |kind| Expr { kind, span: alias.span };
            let any = Box::new(node(ExprKind::Or(branches.iter().map(|(_, condition)| condition.clone()).collect())));
            let none = node(ExprKind::Not(any.clone()));
            let rest = if all { node(ExprKind::Or(vec![none, node(ExprKind::IsNull(any))])) } else { none };
            branches.push((alias, rest));
        }
        for (alias, condition) in branches {
            let span = alias.span.to(condition.span);
            self.add(Some(&alias), NodeKind::Operation(OperationKind::Filter(condition)), vec![input], span);
        }
        Ok(())
    }

    /// The folders that the open segment stores.
    fn stored(&self) -> impl Iterator<Item = PathBuf> {
        self.program.segments.last().into_iter().flat_map(|segment| &segment.actions).filter_map(|action| match &action
            .kind
        {
            ActionKind::Store(path, ..) | ActionKind::Export(Location::File(path), _) => Some(identity(path)),
            ActionKind::Export(Location::Url(url), _) => url.file().as_deref().map(identity),
            _ => None,
        })
    }

    fn store(&mut self, input: Source, path: &Name, storer: Option<Constructor>) -> Result<()> {
        let (node, folder) = (self.source(input)?, self.names.scope.folder.clone());
        let storer = match storer {
            None if self.table(&folder, path, None)?.is_some() => Storer::Export(Export::Any(Vec::new())),
            storer => Storer::new(self.defined(storer).as_ref())?,
        };
        if let Storer::Export(export) = storer {
            let file = || parts::plain(&path.text).map(|file| Location::new(&folder, file));
            let database = self.table(&folder, path, export.service())?;
            let location = database.map_or_else(file, Ok).map_err(|cause| Failure::from(cause).at(path.span))?;
            self.act(node, ActionKind::Export(location, export), path.span);
            return Ok(());
        }
        let folder = hil_storage::joined(
            &self.names.scope.folder,
            parts::plain(&path.text).map_err(|cause| Failure::from(cause).at(path.span))?,
        );
        let whole = identity(&folder);
        if self.stored().any(|stored| stored == whole) && !storer.overwrites() {
            return fail(error(format!("{} is stored into twice", folder.display()), path.span));
        } else if self.stored().any(|stored| parts::overlaps(&whole, &stored)) {
            self.cut("one output inside another", path.span)?;
        }
        self.act(node, ActionKind::Store(folder, storer, self.state.settings.compression(&path.text)), path.span);
        Ok(())
    }

    /// The database that a path names, if it is the URL of one or its class takes the name of a table.
    fn table(&self, folder: &Path, path: &Name, service: Option<&Service>) -> Result<Option<Location>> {
        let metastore = self.state.settings.metastore.as_deref();
        let location = service
            .map_or_else(|| Ok(Location::new(folder, &path.text)), |loader| loader.locate(&path.text, metastore));
        let location = location.map_err(|failure| failure.at(path.span))?;
        Ok(Some(location).filter(|location| matches!(location, Location::Url(url) if url.is_database())))
    }

    fn act(&mut self, node: usize, kind: ActionKind, span: Span) {
        let action = Action { node, kind, block: self.state.block, span };
        self.program.segments.last_mut().into_iter().for_each(|segment| segment.actions.push(action.clone()));
    }

    /// Ends the open segment, because of `cause`.
    fn cut(&mut self, cause: &str, span: Span) -> Result<()> {
        if self.program.is_embedded {
            let refusal = error(format!("a rule file cannot have {cause}"), span);
            return fail(refusal.hint("its outputs appear together, at its end; put this in a `.pig` script"));
        }
        self.program.segments.push(Segment::default());
        Ok(())
    }
}
