//! What the user says of the data, in place of what would be decided from it.

use hil_lang::Diagnostic;
use hil_lang::names::find_columns;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::entity_type::EntityType;
use crate::preferences::parse_chain;
use crate::profile::{Kind, Table};
use crate::schema::Attribute;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Corrections {
    pub entity_type: Option<String>,
    pub ignored: Vec<String>,
    /// A column and its kind.
    pub kinds: Vec<(String, String)>,
    pub threshold: Option<f64>,
    /// A column or `*`, and its resolution functions.
    #[serde(default)]
    pub resolutions: Vec<(String, String)>,
    /// The sources whose values come first, in order.
    #[serde(default)]
    pub preferred: Vec<String>,
}

impl Corrections {
    /// Finds the mistakes that show without the data.
    pub(crate) fn validate(&self) -> Result<(), Diagnostic> {
        self.entity_type()?;
        self.kinds.iter().try_for_each(|(_, kind)| Kind::named(kind).map(drop))?;
        self.resolutions.iter().try_for_each(|(_, functions)| parse_chain(functions).map(drop))?;
        match self.threshold.filter(|&threshold| !(threshold > 0.0 && threshold < 1.0)) {
            Some(odd) => Err(Diagnostic::error(format!("a threshold is above 0 and below 1, and {odd} is not"))),
            None => Ok(()),
        }
    }

    pub(crate) fn entity_type(&self) -> Result<Option<EntityType>, Diagnostic> {
        self.entity_type.as_deref().map(EntityType::named).transpose()
    }

    /// Comes before the sources' columns are matched, since that goes by their kinds.
    pub(crate) fn correct_columns(&self, tables: &mut [Table]) -> Result<(), Diagnostic> {
        for (name, kind) in &self.kinds {
            for (table, column) in find(name, tables)? {
                tables[table].columns[column].kind = Kind::named(kind)?;
            }
        }
        Ok(())
    }

    /// What is said of one source's column holds for those that it is matched with.
    pub(crate) fn correct_attributes(&self, attributes: &mut [Attribute], tables: &[Table]) -> Result<(), Diagnostic> {
        let kinds = self.kinds.iter().map(|(name, kind)| (name, Some(kind)));
        for (name, kind) in kinds.chain(self.ignored.iter().map(|name| (name, None))) {
            let columns = find(name, tables)?;
            let is_made_of = |attribute: &&mut Attribute| {
                columns.iter().any(|(table, column)| attribute.columns[*table] == [*column])
            };
            for attribute in attributes.iter_mut().filter(is_made_of) {
                match kind {
                    Some(kind) => (attribute.kind, attribute.is_kind_given) = (Kind::named(kind)?, true),
                    None => attribute.is_ignored = true,
                }
            }
            // A part that is ignored must not be compared within its whole.
            let has_part = |attribute: &&mut Attribute| {
                columns.iter().any(|(table, column)| attribute.columns[*table].contains(column))
            };
            attributes.iter_mut().filter(has_part).for_each(|whole| whole.is_ignored |= kind.is_none());
        }
        Ok(())
    }
}

/// Each source that has the column, and its place there.
fn find(name: &str, tables: &[Table]) -> Result<Vec<(usize, usize)>, Diagnostic> {
    fn names(table: &Table) -> impl Iterator<Item = &str> + Clone {
        table.columns.iter().map(|column| column.name.as_str())
    }
    let of_table = |(place, table)| Some((place, *find_columns(name, names(table)).first()?));
    let found = tables.iter().enumerate().filter_map(of_table).collect_vec();
    if found.is_empty() {
        return Err(
            Diagnostic::error(format!("there is no column `{name}`")).suggest(name, tables.iter().flat_map(names))
        );
    }
    Ok(found)
}
