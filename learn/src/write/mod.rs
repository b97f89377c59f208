//! A design as the syntax tree of a rule file.

mod fusion;
mod link;
mod lookup;
mod mapping;

use std::path::Path;

use hil_lang::ast::{Expr, ExprKind, Load, RelationRef, Script, Statement, StatementKind, Store};
use hil_lang::{Comments, quote};
use hil_runner::ResultFolder;
use hil_storage::{Escaping, Url};
use hil_transform::PAIR_COLUMNS;
use itertools::Itertools;
pub(crate) use mapping::{are_copies, signature};

use crate::design::{Design, Source};
use crate::earlier_ids::EARLIER_IDS;
use crate::folder::DECISIONS;
use crate::golden::Golden;
use crate::load_options;
use crate::pack::Explained;
use crate::profile::OptOut;
use crate::syntax::{call, expr, insert, item_as, name, named, one_row, operator, relation, statement, text};
use crate::task::Task;

/// A rule file in the making.
#[derive(Default)]
struct Rules {
    statements: Vec<Statement>,
    comments: Comments,
}

impl Rules {
    /// With the imports, loads and functions that the design and `others` need.
    fn of(design: &Design, loads_decisions: bool, others: &[Expr]) -> Self {
        let mapped = design.tables.iter().flat_map(|table| &table.columns).map(mapping::value).collect_vec();
        let formulas = design.features.list.iter().map(|feature| &feature.formula);
        let spelling = design.task.has_reference().then(|| call("spelling", []));
        let used = formulas.chain(&mapped).chain(design.evidence.expressions()).chain(others).chain(&spelling);
        let [imports, definitions] = design.pack.preamble(used);
        let mut rules = Self::default();
        rules.statements.extend(imports.into_iter().map(|import| statement(import.node)));
        for (source, table) in design.sources.iter().zip(&design.tables) {
            rules.load(source, table.key.map(|key| table.columns[key].name.as_str()));
        }
        rules.statements.extend(loads_decisions.then(|| load(&design.relation("decisions"), DECISIONS, None, &[])));
        let mut comment = "Your answers.";
        for ([a, b], same) in &design.answers {
            let values = [&a.source, &a.key, &b.source, &b.key]
                .map(|value| text(value))
                .into_iter()
                .chain([expr(ExprKind::Bool(*same))]);
            let row = one_row(values.zip(PAIR_COLUMNS).map(|(value, column)| item_as(value, column)));
            rules.add(std::mem::take(&mut comment), insert(&design.relation("decisions"), row));
        }
        for Explained { node, reason } in definitions {
            rules.add(&reason, statement(node));
        }
        rules
    }

    fn add(&mut self, comment: &str, statement: Statement) {
        self.statements.push(Statement { span: self.comments.add(comment), ..statement });
    }

    fn load(&mut self, source: &Source, key: Option<&str>) {
        self.add(&source.remarks.join(" "), load(&source.name, &source.path, key, &source.options));
    }

    fn print(self) -> String {
        hil_lang::print(&Script { statements: self.statements }, &self.comments)
    }
}

pub(crate) fn load(source: &str, path: &str, key: Option<&str>, options: &[(String, String)]) -> Statement {
    let options = load_options(options.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    statement(StatementKind::Load(Load { name: name(source), path: text(path), key: key.map(name), options }))
}

/// The statements that read the sources, and the decisions if those have a name.
pub(crate) fn reading(sources: &[Source], decisions: Option<&str>) -> Script {
    let mut rules = Rules::default();
    sources.iter().for_each(|source| rules.load(source, None));
    rules.statements.extend(decisions.map(|name| load(name, DECISIONS, None, &[])));
    Script { statements: rules.statements }
}

/// The statements up to `Clean`.
pub(crate) fn cleaning(design: &Design) -> Script {
    let mut rules = Rules::of(design, false, &[]);
    rules.clean(design);
    Script { statements: rules.statements }
}

/// The statements up to the link, which learns from the decisions if there are any.
pub(crate) fn learning(design: &Design, has_decisions: bool) -> Script {
    let mut rules = Rules::of(design, has_decisions, &[]);
    rules.clean(design);
    rules.link(design, has_decisions || !design.answers.is_empty());
    Script { statements: rules.statements }
}

/// The name of each table that the rules give, with any operator, and its relation.
pub(crate) fn results(task: Task, is_fused: bool) -> Vec<(&'static str, Option<&'static str>, &'static str)> {
    let results = [
        ("matches", None, "Matches", task.lookup().is_some()),
        ("candidates", None, "Candidates", task.lookup().is_some_and(|lookup| lookup.top.is_some())),
        ("golden", None, "Golden", is_fused),
        ("clusters", None, "Clusters", true),
        ("links", None, "Same", true),
        ("review", Some("review"), "Entity", true),
        ("lineage", Some("merged_lineage"), "Golden", is_fused),
        ("questions", Some("questions"), "Entity", true),
        ("values", None, "Values", is_fused),
    ];
    let given = results.into_iter().filter(|&(.., is_given)| is_given && task != Task::Reference);
    given.map(|(name, operator, relation, _)| (name, operator, relation)).collect()
}

/// What a job asks for to get each of the [`results`].
pub(crate) fn result_relations(design: &Design) -> Vec<String> {
    let asked = |(_, operator, relation): (_, Option<&str>, &str)| {
        let relation = design.relation(relation);
        operator.map_or(relation.clone(), |operator| format!("{operator}({relation})"))
    };
    results(design.task, design.is_fused).into_iter().map(asked).collect()
}

/// The whole rule file. `golden` is one more place for the golden records.
///
/// Without an `extension` it has no folder: it dumps its tables, and reads no file of decisions.
pub(crate) fn rules(design: &Design, extension: Option<&str>, golden: Option<&str>, escaping: Escaping) -> String {
    let fusion = design.is_fused.then(|| Golden::new(design));
    let mut rules = Rules::of(design, extension.is_some(), &fusion.iter().flat_map(Golden::expressions).collect_vec());
    let fused = design.attributes.iter().filter(|_| design.is_fused);
    let opt_outs = fused.filter_map(|attribute| attribute.opt_out(&design.tables)).collect_vec();
    rules.statements.extend(OptOut::definitions(&opt_outs));
    let has_decisions = extension.is_some() || !design.answers.is_empty();
    rules.clean(design);
    rules.link(design, has_decisions);
    if design.task.lookup().is_some() {
        rules.matches(design);
    }
    if let Some(path) = &design.earlier_ids {
        rules.add(
            "The ids of an earlier run, which the entities keep.",
            load(&design.relation(EARLIER_IDS), path, None, &[]),
        );
    }
    rules.entity(design, has_decisions);
    rules.clusters(design);
    match &fusion {
        Some(fusion) => rules.fuse(design, fusion),
        None if design.task == Task::Reference => rules.first_rows(design),
        None => {}
    }

    for (name, applied, table) in results(design.task, design.is_fused) {
        let table = design.relation(table);
        let table = applied.map_or(relation(&table), |function| operator(function, [table.as_str()]));
        rules.statements.push(output(
            table,
            extension.map(|extension| format!("{name}.{extension}")).as_deref(),
            escaping,
        ));
    }
    rules.statements.extend(golden.map(|path| output(relation(&design.relation("Golden")), Some(path), escaping)));

    let title = format!(
        "{}{}` from the data {}, for {}. This file is the whole model: change it as you like, and `hil run` it to write the tables again.",
        ResultFolder::TITLE,
        design.task.command(),
        match design.learned.as_ref().map_or(0, |learned| learned.answers) {
            0 => "alone".to_owned(),
            1 => "and 1 answer".to_owned(),
            count => format!("and {count} answers"),
        },
        design.entity_type.name()
    );
    format!("{}\n{}", quote::comment(&title, ""), rules.print())
}

fn output(relation: RelationRef, path: Option<&str>, escaping: Escaping) -> Statement {
    let raw = (escaping == Escaping::None).then(|| named("escape_formulas", expr(ExprKind::Bool(false))));
    statement(match path {
        Some(path) => StatementKind::Store(Store { relation, path: text(path), options: raw.into_iter().collect() }),
        None => StatementKind::Dump(relation),
    })
}

/// The rules with each of these paths that is a URL as it may be shown, and a word on where its password comes from.
pub(crate) fn without_passwords<'a>(rules: &str, paths: impl Iterator<Item = &'a String>) -> String {
    let (mut rules, mut variables) = (rules.to_owned(), Vec::new());
    for (path, url) in paths.filter_map(|path| Some((path, Url::parse(path, Path::new(""))?))) {
        rules = rules.replace(&quote::text(path), &quote::text(&url.to_string()));
        variables.extend(url.password_variable());
    }
    let remark = |variable| format!("\n-- A password is left out. To run this file, set {variable} to it.\n");
    rules + &variables.into_iter().unique().map(remark).join("")
}
