//! The rules of `hil fuse`.

use hil_lang::ast::{RelationRef, Script, Statement};
use hil_lang::names::{find_columns, loose, nearest, unused};
use hil_lang::{Comments, Diagnostic};
use hil_runner::Output;
use itertools::Itertools;

use crate::cells::Cells;
use crate::preferences::{combines, parse_chain};
use crate::profile::OptOut;
use crate::syntax::{call, fuse_all, insert, item, item_as, operator, relation, select, source, star, variable};
use crate::{ColumnUse, Given, write};

#[derive(Clone, Debug, Default)]
pub struct Fusing {
    pub sources: Vec<Given>,
    /// The options of `load`.
    pub options: Vec<(String, String)>,
    pub by: Vec<String>,
    /// The column that says who claims each row.
    pub source_column: Option<String>,
    /// A column or `*`, and its functions.
    pub resolutions: Vec<(String, String)>,
}

fn print(statements: impl IntoIterator<Item = Statement>) -> String {
    hil_lang::print(&Script { statements: statements.into_iter().collect() }, &Comments::default())
}

impl Fusing {
    pub fn loads(&self) -> String {
        print(self.load_statements())
    }

    fn load_statements(&self) -> impl Iterator<Item = Statement> {
        let load = |source: &Given| {
            write::load(&source.name, &source.path().to_string_lossy(), None, &source.options(&self.options))
        };
        self.sources.iter().map(load)
    }

    pub fn without_passwords(&self, rules: &str) -> String {
        let paths = self.sources.iter().map(|source| source.path().to_string_lossy().into_owned()).collect_vec();
        write::without_passwords(rules, paths.iter())
    }

    /// The relation of golden records.
    pub fn relation(&self) -> String {
        unused("fused", |name| self.sources.iter().any(|source| source.name == name))
    }

    /// They name every column, so they need each source as [`Self::loads`] has `read` it.
    ///
    /// Gives them with the columns in which an opt-out survives.
    pub fn rules(&self, read: &[Output]) -> Result<(String, Vec<ColumnUse>), Diagnostic> {
        if self.sources.is_empty() || self.by.is_empty() {
            return Err(Diagnostic::error("fusing needs a source, and a column to fuse by"));
        }
        let columns = united_columns(read);
        let find = |wanted: &String| find(wanted, &columns);
        let ids: Vec<&str> = self.by.iter().map(find).try_collect()?;
        for (table, source) in read.iter().zip(&self.sources) {
            if let Some(id) = ids.iter().find(|id| !names(table).any(|column| loose(column) == loose(id))) {
                return Err(Diagnostic::error(format!("{} has no column `{id}` to fuse by", source.label())));
            }
        }
        let claimant = self.source_column.as_ref().map(find).transpose()?;
        let mut chosen = Vec::new();
        for (column, chain) in &self.resolutions {
            chosen.push((if column == "*" { "*" } else { find(column)? }, parse_chain(chain)?));
        }
        let chain = |column: &str| chosen.iter().rfind(|(name, _)| *name == column).map(|(_, chain)| chain);

        let is_resolved =
            |column: &&&str| !ids.contains(column) && (Some(**column) != claimant || chain(column).is_some());
        let (mut items, mut opt_outs) = (ids.iter().map(|id| item(variable(id))).collect_vec(), Vec::new());
        for &column in columns.iter().filter(is_resolved) {
            let mut functions = chain(column).or(chain("*")).cloned().unwrap_or_else(|| vec![variable("coalesce")]);
            if chain(column).is_none()
                && !functions.iter().any(combines)
                && let Some(opt_out) = opt_out(column, read)?
            {
                functions.splice(..0, opt_out.resolvers(&variable(column)));
                opt_outs.push((column, opt_out));
            }
            items.push(item(call("resolve", [variable(column)].into_iter().chain(functions))));
        }
        let names = self.sources.iter().map(|source| source.name.as_str());
        // Under its own name, a source would hide a column of that name.
        let is_column = |name: &str| columns.iter().any(|column| loose(column) == loose(name));
        let is_taken = |alias: &str| is_column(alias) || self.sources.iter().any(|source| source.name == alias);
        let alias = |name: &str| is_column(name).then(|| unused(name, is_taken));
        let from = match claimant {
            None => names.map(|name| source(relation(name), alias(name).as_deref())).collect(),
            Some(claimant) => {
                let claims = item_as(call("coalesce", [variable(claimant), variable("_source")]), "_source");
                let query = select([star(None), claims], source(operator("outer_union", names), None), None);
                vec![source(RelationRef::Query(Box::new(query)), None)]
            }
        };
        let fusion = insert(&self.relation(), fuse_all(items, from, None, ids.into_iter().map(variable).collect()));
        let definitions = OptOut::definitions(opt_outs.iter().map(|(_, opt_out)| opt_out));
        let described = opt_outs.iter().map(|(column, opt_out)| ColumnUse {
            name: (*column).to_owned(),
            is_compared: false,
            description: "opt-out".to_owned(),
            survives: Some(opt_out.description()),
        });
        Ok((print(self.load_statements().chain(definitions).chain([fusion])), described.collect()))
    }
}

fn opt_out(column: &str, read: &[Output]) -> Result<Option<OptOut>, Diagnostic> {
    let mut parts = Vec::new();
    for table in read {
        let Some(place) = names(table).position(|name| loose(name) == loose(column)) else { continue };
        let found = OptOut::of(column, &Cells::of(table, place), &Default::default());
        parts.extend(found.map_err(|cause| hil_transform::from_storage(&cause.into(), Diagnostic::error))?);
    }
    Ok(OptOut::united(&parts))
}

fn names(table: &Output) -> impl Iterator<Item = &str> {
    table.schema.fields().iter().map(|field| field.name().as_str())
}

/// As an outer union has them.
fn united_columns(read: &[Output]) -> Vec<&str> {
    let mut columns: Vec<&str> = Vec::new();
    for table in read {
        let new = names(table).filter(|name| !columns.iter().any(|known| loose(known) == loose(name))).collect_vec();
        columns.extend(new);
    }
    columns
}

fn find<'a>(wanted: &str, columns: &[&'a str]) -> Result<&'a str, Diagnostic> {
    let place = find_columns(wanted, columns.iter().copied()).first().copied();
    place.map(|place| columns[place]).ok_or_else(|| {
        Diagnostic::error(match nearest(wanted, columns) {
            Some(near) => format!("there is no column `{wanted}`; did you mean `{near}`?"),
            None => format!("there is no column `{wanted}`; the columns are `{}`", columns.join("`, `")),
        })
    })
}
