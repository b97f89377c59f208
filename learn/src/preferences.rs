//! What the user has said about the golden record: `--resolve` and `--prefer`.

use std::collections::BTreeMap;
use std::path::Path;

use hil_lang::ast::{Expr, ExprKind};
use hil_lang::names::{find_columns, function_key, loose};
use hil_lang::{Diagnostic, FileId};
use itertools::Itertools;

use crate::given::Given;
use crate::profile::{Kind, Table};
use crate::schema::Attribute;
use crate::syntax::{call, field, formulas, text};

pub(crate) struct Preferences {
    /// The functions that put the preferred sources first.
    pub choices: Vec<Expr>,
    /// Of an attribute: its functions, and whether an opt-out still survives them.
    pub chains: BTreeMap<usize, (Vec<Expr>, bool)>,
}

/// By its name in the golden record, or in a source.
fn attribute_named(name: &str, attributes: &[Attribute], tables: &[Table]) -> Option<usize> {
    let golden = find_columns(name, attributes.iter().map(|attribute| attribute.name.as_str())).first().copied();
    golden.or_else(|| {
        attributes
            .iter()
            .position(|attribute| attribute.own_columns(tables).any(|column| loose(&column.name) == loose(name)))
    })
}

/// A source's name or file, or a value of a column that names sources.
fn choice(name: &str, sources: &[Given], attributes: &[Attribute], tables: &[Table]) -> Result<Expr, Diagnostic> {
    let is_file = |source: &&Given| source.path().file_name() == Path::new(name).file_name();
    let by_name = sources
        .iter()
        .find(|source| source.name == name)
        .or_else(|| sources.iter().find(|source| loose(&source.name) == loose(name)));
    if let Some(source) = by_name.or_else(|| sources.iter().find(is_file)) {
        return Ok(call("choose", [text(&source.name)]));
    }
    let origins = attributes.iter().filter(|attribute| attribute.kind == Kind::Origin);
    let named = origins
        .flat_map(|origin| {
            origin
                .own_columns(tables)
                .flat_map(|column| &column.values.distinct)
                .map(move |value| (origin, value.written.as_str()))
        })
        .collect_vec();
    let Some((origin, _)) = named.iter().find(|(_, value)| value.to_lowercase() == name.to_lowercase()) else {
        let known = sources
            .iter()
            .map(|source| source.name.as_str())
            .chain(named.iter().map(|(_, value)| *value))
            .unique()
            .join("`, `");
        return Err(Diagnostic::error(format!("there is no source `{name}` to prefer"))
            .hint(format!("the sources are `{known}`")));
    };
    let (column, value) = (field("m", &origin.name), text(&name.to_lowercase()));
    Ok(formulas("choose_where(lower(trim($column)) = $value)", &[("column", Some(&column)), ("value", Some(&value))])
        .remove(0))
}

impl Preferences {
    pub fn new(
        preferred: &[String],
        resolutions: &[(String, String)],
        sources: &[Given],
        attributes: &[Attribute],
        tables: &[Table],
    ) -> Result<Self, Diagnostic> {
        let choices = preferred.iter().map(|name| choice(name, sources, attributes, tables)).try_collect()?;
        let mut chains = BTreeMap::new();
        for (column, functions) in resolutions.iter().sorted_by_key(|(column, _)| column != "*") {
            let mut chain = parse_chain(functions)?;
            for function in &mut chain {
                if let ExprKind::Call { name, arguments, .. } = &mut function.kind
                    && function_key(&name.text) != "choose"
                {
                    arguments.iter_mut().for_each(|argument| use_golden_names(argument, attributes, tables));
                }
            }
            if column == "*" {
                let keeps_opt_outs = !chain.iter().any(combines);
                chains.extend((0..attributes.len()).map(|place| (place, (chain.clone(), keeps_opt_outs))));
            } else {
                let names = attributes.iter().map(|attribute| attribute.name.as_str());
                let unknown =
                    || Diagnostic::error(format!("there is no column `{column}` to resolve")).suggest(column, names);
                chains.insert(attribute_named(column, attributes, tables).ok_or_else(unknown)?, (chain, false));
            }
        }
        Ok(Self { choices, chains })
    }

    pub fn is_given(&self, attribute: usize) -> bool {
        self.chains.contains_key(&attribute)
    }

    pub fn keeps_opt_outs(&self, attribute: usize) -> bool {
        self.chains.get(&attribute).is_none_or(|(_, keeps)| *keeps)
    }

    /// Whether its value comes from one record, which others can follow.
    pub fn picks_one(&self, attribute: usize) -> bool {
        self.chains.get(&attribute).is_none_or(|(chain, _)| !chain.iter().any(combines))
    }
}

fn use_golden_names(argument: &mut Expr, attributes: &[Attribute], tables: &[Table]) {
    argument.visit_mut(&mut |part| {
        if let ExprKind::Name(name) = &part.kind
            && let Some(place) = attribute_named(name, attributes, tables)
        {
            *part = field("m", &attributes[place].name);
        }
        !matches!(part.kind, ExprKind::Field(..))
    });
}

/// A chain of resolution functions. An error has no span, since it is in no file.
pub fn parse_chain(functions: &str) -> Result<Vec<Expr>, Diagnostic> {
    hil_lang::parse_resolvers(FileId::default(), functions).map_err(|error| Diagnostic { span: None, ..error })
}

/// Whether a function reports on all the candidates, and does not pick one.
pub(crate) fn combines(function: &Expr) -> bool {
    let is_combiner = |word: &str| ["count", "sum", "avg", "mean", "group", "concat", "escalate"].contains(&word);
    function.to_string().to_lowercase().split(|c: char| !c.is_alphanumeric() && c != '_').any(is_combiner)
}
