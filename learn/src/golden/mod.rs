//! How an entity's records become its golden record.
//!
//! Each record is first put in the golden columns' formats (`Written`), and its missing parts are filled from the
//! others (`Member`). Then a chain of resolution functions decides each column.

mod addresses;
mod chains;
mod contacts;
mod formats;
mod names;
mod values;

pub(crate) use formats::needs_plain_numbers;
use hil_lang::ast::Expr;
use hil_lang::names::{loose, unused};
use itertools::{Itertools, izip};
pub(crate) use values::Listed;

use crate::design::Design;
use crate::profile::{Column, Kind, OptOut, Value};
use crate::syntax::{call, case_of, field, field_of, formula, null, only_when};
use crate::totals::currency_of;

/// A column's name and formula.
pub(crate) type Formula = (String, Expr);

/// A function that the winning value is passed through, and its further arguments.
type Format = (&'static str, Vec<Expr>);

pub(crate) struct Golden<'a> {
    design: &'a Design,
    /// Over the entity's row `e`. They replace or join the mapped columns.
    pub written: Vec<Formula>,
    /// Over the written row `w`, likewise.
    pub filled: Vec<Formula>,
    pub pools: Vec<Pool>,
    /// What `values` lists.
    pub listed: Vec<Listed>,
    /// The column that says when a record was last changed.
    pub time: Option<String>,
    /// Of each attribute.
    resolutions: Vec<Resolution>,
}

/// The phones or the e-mails of the member `m`.
pub(crate) struct Pool {
    pub name: String,
    /// A list of records, each with the `value` of one column.
    pub entries: Expr,
    /// The values in the entry `c`, if a cell can have several.
    pub split: Option<Expr>,
}

#[derive(Clone)]
struct Resolution {
    /// Over the member `m`.
    value: Expr,
    chain: Vec<Expr>,
    format: Option<Format>,
}

impl<'a> Golden<'a> {
    pub fn new(design: &'a Design) -> Self {
        let mut golden = Self {
            design,
            written: Vec::new(),
            filled: Vec::new(),
            pools: Vec::new(),
            listed: Vec::new(),
            time: None,
            resolutions: Vec::new(),
        };
        for (place, attribute) in design.attributes.iter().enumerate() {
            if izip!(&attribute.columns, &attribute.own).any(|(columns, own)| own.is_some() && columns.len() > 1) {
                golden.rewrite(place, golden.as_written(place, true));
            }
        }
        golden.unify_dates();
        golden.resolutions = (0..design.attributes.len()).map(|place| golden.plain_resolution(place)).collect();
        golden.unify_numbers();
        golden.unify_answers();
        golden.resolve_names();
        golden.resolve_contacts();
        golden.resolve_addresses();
        golden.list_ids();
        golden.obey_user();
        golden
    }

    /// The golden columns, over the member `m`.
    pub fn columns(&self) -> Vec<Formula> {
        let column = |(place, Resolution { value, chain, format }): (usize, Resolution)| {
            let resolved = call("resolve", [value].into_iter().chain(self.opt_out(place)).chain(chain));
            let formatted = match format {
                Some((function, arguments)) => call(function, [resolved].into_iter().chain(arguments)),
                None => resolved,
            };
            let guarded = match currency_of(self.design, place) {
                Some(currency) => {
                    let has_amount = formula("$x is not null", &self.member(place));
                    let currency = only_when(has_amount, formula("upper(trim($x))", &self.member(currency)));
                    only_when(formula("count(resolve($x, group)) <= 1", &currency), formatted)
                }
                None => formatted,
            };
            (self.name(place).to_owned(), guarded)
        };
        self.resolutions.iter().cloned().enumerate().map(column).collect()
    }

    pub fn expressions(&self) -> Vec<Expr> {
        let formulas = [self.written.clone(), self.filled.clone(), self.columns()].concat();
        let listed = self.listed.iter().flat_map(|listed| [listed.values.clone(), listed.meaning.clone()]);
        formulas
            .into_iter()
            .map(|(_, formula)| formula)
            .chain(listed)
            .chain(self.pools.iter().filter_map(|pool| pool.split.clone()))
            .collect()
    }

    fn name(&self, place: usize) -> &'a str {
        &self.design.attributes[place].name
    }

    fn kind(&self, place: usize) -> Kind {
        match self.design.attributes[place].kind {
            Kind::Empty => contacts::kind_of_empty(self.name(place)),
            kind => kind,
        }
    }

    fn member(&self, place: usize) -> Expr {
        field("m", self.name(place))
    }

    fn before_filling(&self, place: usize) -> Expr {
        field("w", self.name(place))
    }

    fn sources_of(&self, place: usize) -> impl Iterator<Item = &'a Column> + Clone + use<'a> {
        self.design.attributes[place].own_columns(&self.design.tables)
    }

    fn column_in(&self, place: usize, source: usize) -> Option<&'a Column> {
        Some(&self.design.tables[source].columns[self.design.attributes[place].own[source]?])
    }

    fn has_value(&self, place: usize, holds: impl Fn(&Value) -> bool) -> bool {
        self.sources_of(place).any(|column| column.values.distinct.iter().any(&holds))
    }

    /// Whether it is neither nested nor the flag of an opt-out.
    fn is_plain(&self, place: usize) -> bool {
        self.sources_of(place)
            .all(|column| !column.is_nested() && !column.opt_out.as_ref().is_some_and(OptOut::is_flag))
    }

    fn is_plain_text(&self, place: usize) -> bool {
        self.is_plain(place) && self.sources_of(place).any(|column| column.is_text)
    }

    /// The attributes of plain text that have a kind.
    fn of_kind(&self, kind: Kind) -> Vec<usize> {
        (0..self.design.attributes.len())
            .filter(|&place| self.kind(place) == kind && self.is_plain_text(place))
            .collect()
    }

    /// The attribute of the entity's row `e`, without the parts that were joined to it for comparing. A source that has
    /// only those parts gives them if it `may_join`.
    fn as_written(&self, place: usize, may_join: bool) -> Expr {
        let (design, mapped) = (self.design, field("e", "mapped"));
        let joined = design.attributes[place].columns.iter().positions(|columns| columns.len() > 1);
        let branch = |source: usize| {
            let value = match self.column_in(place, source) {
                Some(column) => column.value_in(field_of(mapped.clone(), &design.written())),
                None if may_join => return None,
                None => null(),
            };
            Some((design.sources[source].name.as_str(), value))
        };
        case_of(
            field("e", "_source"),
            joined.filter_map(branch).collect(),
            Some(field_of(mapped.clone(), self.name(place))),
        )
    }

    fn rewrite(&mut self, place: usize, value: Expr) {
        let name = self.name(place);
        self.written.retain(|(known, _)| known != name);
        if value != field_of(field("e", "mapped"), name) {
            self.written.push((name.to_owned(), value));
        }
    }

    fn fill(&mut self, place: usize, value: Expr) {
        if value != self.before_filling(place) {
            self.filled.push((self.name(place).to_owned(), value));
        }
    }

    /// For a column of the rules' own. Its `_` keeps it out of the report and the review page.
    fn free_name(&self, wanted: &str) -> String {
        let helpers = || self.written.iter().chain(&self.filled).map(|(name, _)| name);
        let names = || self.design.attributes.iter().map(|attribute| &attribute.name).chain(helpers());
        unused(&format!("_{wanted}"), |name| names().any(|known| loose(known) == loose(name)))
    }

    /// Adds a column to the written rows, and returns its name.
    fn add_helper(&mut self, wanted: &str, value: Expr) -> String {
        let name = self.free_name(wanted);
        self.written.push((name.clone(), value));
        name
    }
}
