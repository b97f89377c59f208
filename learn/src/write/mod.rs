//! A design as the syntax tree of a rule file.

mod fusion;
mod link;
mod mapping;

use std::path::Path;

use hil_lang::ast::{Expr, ExprKind, Load, RelationRef, Script, Statement, StatementKind, Store};
use hil_lang::{Comments, quote};
use hil_runner::ResultFolder;
use hil_storage::{Escaping, Url};
use hil_transform::{PAIR_COLUMNS, RESULTS};
use itertools::Itertools;
pub(crate) use mapping::{are_copies, signature};

use crate::design::{Design, Source};
use crate::earlier_ids::EARLIER_IDS;
use crate::folder::DECISIONS;
use crate::golden::Golden;
use crate::load_options;
use crate::pack::Explained;
use crate::profile::OptOut;
use crate::syntax::{expr, insert, item_as, name, named, one_row, operator, relation, statement, text};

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
        let [imports, definitions] =
            design.pack.preamble(formulas.chain(&mapped).chain(design.evidence.expressions()).chain(others));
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

/// Each of [`RESULTS`], as a relation of the rules and any operator on it.
fn results(design: &Design) -> [(Option<&'static str>, String); 7] {
    let results = [
        (None, "Golden"),
        (None, "Clusters"),
        (None, "Same"),
        (Some("review"), "Entity"),
        (Some("merged_lineage"), "Golden"),
        (Some("questions"), "Entity"),
        (None, "Values"),
    ];
    results.map(|(operator, relation)| (operator, design.relation(relation)))
}

/// What a job asks for to get each of [`RESULTS`].
pub(crate) fn result_names(design: &Design) -> Vec<String> {
    let name = |(operator, relation): (Option<&str>, String)| {
        operator.map_or(relation.clone(), |operator| format!("{operator}({relation})"))
    };
    results(design).into_iter().map(name).collect()
}

/// The whole rule file. `golden` is one more place for the golden records.
///
/// Without an `extension` it has no folder: it dumps its tables, and reads no file of decisions.
pub(crate) fn rules(design: &Design, extension: Option<&str>, golden: Option<&str>, escaping: Escaping) -> String {
    let fusion = Golden::new(design);
    let mut rules = Rules::of(design, extension.is_some(), &fusion.expressions());
    let opt_outs = design.attributes.iter().filter_map(|attribute| attribute.opt_out(&design.tables)).collect_vec();
    rules.statements.extend(OptOut::definitions(&opt_outs));
    rules.clean(design);
    rules.link(design, false);
    if let Some(path) = &design.earlier_ids {
        rules.add(
            "The ids of an earlier run, which the entities keep.",
            load(&design.relation(EARLIER_IDS), path, None, &[]),
        );
    }
    rules.entity(design, extension.is_some() || !design.answers.is_empty());
    rules.fuse(design, &fusion);

    let tables = results(design)
        .map(|(applied, name)| applied.map_or(relation(&name), |function| operator(function, [name.as_str()])));
    let paths = RESULTS.iter().map(|name| Some(format!("{name}.{}", extension?)));
    let paths = paths.chain(golden.map(|path| Some(path.to_owned())));
    let outputs = tables.iter().chain(&tables[..1]).zip(paths);
    rules.statements.extend(outputs.map(|(table, path)| output(table.clone(), path.as_deref(), escaping)));

    let title = format!(
        "{}{}` from the data {}, for {}. This file is the whole model: change it as you like, and `hil run` it to write the tables again.",
        ResultFolder::TITLE,
        if design.across { "link" } else { "dedup" },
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
