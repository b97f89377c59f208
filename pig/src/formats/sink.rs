//! Where a loader puts its rows.

use arrow::array::AsArray;
use hil_columns::{Batch, Memory};
use hil_lang::Diagnostic;
use hil_lang::pig::{Field, Type};
use hil_pig_values::{Builder, Caster, Value, Zone};
use hil_transform::failure::Result;
use hil_transform::reading::{Remark, Tally};

pub(crate) struct Sink {
    /// With none, rows are as wide as they come.
    pub fields: Vec<Field>,
    pub alias: String,
    pub zone: Zone,
    pub tally: Tally,
    pub memory: Memory,
}

/// One batch as it is filled.
pub(super) struct Filling<'a> {
    sink: &'a Sink,
    tuples: Builder,
    /// One for each field.
    pub casters: Vec<Caster>,
}

impl Sink {
    pub(super) fn start(&self, rows: usize) -> Filling<'_> {
        let casters = self.fields.iter().map(|_| Caster::new(self.zone)).collect();
        Filling { sink: self, tuples: Builder::new(&Type::Tuple(self.fields.clone()), rows), casters }
    }

    /// Warns of a line, with what befell it.
    pub(super) fn note(&self, fate: &'static str, line: &[u8]) {
        self.tally.note(&format!("`{}`", self.alias), Remark::Lost(fate.into()), None, &String::from_utf8_lossy(line));
    }
}

impl Filling<'_> {
    pub fn cells<'c>(&mut self, cells: impl Iterator<Item = Option<&'c [u8]>>) {
        self.tuples.push_cells(cells, &mut self.casters);
    }

    /// Its values have the types of the fields.
    pub fn tuple(&mut self, tuple: &Value) {
        self.tuples.push(tuple);
    }

    /// `None` if it has no rows.
    pub fn finish(self) -> Result<Option<Batch>> {
        let Sink { fields, alias, tally, memory, .. } = self.sink;
        for (place, (field, caster)) in fields.iter().zip(&self.casters).enumerate() {
            let label = format!("`{alias}.{}`", field.name.clone().unwrap_or_else(|| format!("${place}")));
            let fate = if field.ty == Type::Text {
                "with bytes that are not UTF-8"
            } else {
                "read as null, for not being of its type"
            };
            caster.discarded.iter().for_each(|text| tally.note(&label, Remark::Lost(fate.into()), None, text));
        }
        let tuples = self.tuples.finish().map_err(Diagnostic::error)?;
        let columns = tuples.as_struct_opt().map_or_else(|| vec![tuples.clone()], |tuples| tuples.columns().to_vec());
        Ok((!tuples.is_empty()).then(|| memory.keep_all(columns)).transpose()?)
    }
}
