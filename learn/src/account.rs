//! What the summary says of a design.

use arrow::datatypes::DataType;
use hil_columns::batch_len;
use hil_lang::{Diagnostic, quote};
use hil_runner::{Note, Output};
use itertools::{Itertools, izip};

use crate::design::Design;
use crate::profile::Kind;
use crate::schema::Attribute;
use crate::task::Task;

#[derive(Clone, Debug)]
pub struct ColumnUse {
    pub name: String,
    pub is_compared: bool,
    /// What it holds, or why it is not compared.
    pub description: String,
    /// Of an opt-out and the like: the values that survive from any record.
    pub survives: Option<String>,
}

pub(crate) fn doubts(design: &Design) -> Option<Diagnostic> {
    let learned = design.learned.as_ref().filter(|_| design.task != Task::Reference)?;
    if learned.uninformative {
        let warning = Diagnostic::warning(format!(
            "these columns cannot tell {} records apart: many would agree in all of them by chance, so few are linked",
            design.rows()
        ));
        return Some(warning.hint("add a column that says more, such as a name or a code"));
    }
    if learned.unsure {
        let warning = Diagnostic::warning(
            "the data does not show clearly where matches end, so some links may be wrong or missing",
        );
        return Some(
            warning.hint("more pairs than usual are left for review; the next run learns from your decisions"),
        );
    }
    let message = "there are too few matches to learn from, so the weights are mostly defaults";
    (learned.defaulted.len() == design.evidence.comparisons.len()).then(|| Diagnostic::warning(message))
}

/// A source that is one record, with what are more likely its rows in a list.
pub(crate) fn wrapped_rows(source: &Output) -> Option<Diagnostic> {
    let holds_records =
        |ty: &DataType| matches!(ty, DataType::List(element) if matches!(element.data_type(), DataType::Struct(_)));
    let field = source.schema.fields().iter().find(|field| holds_records(field.data_type()))?.name();
    let warning = Diagnostic::warning(format!("`{}` is one record, with a list of others in `{field}`", source.name));
    let is_single = source.batches.iter().map(|batch| batch_len(batch)).sum::<usize>() == 1;
    is_single.then(|| warning.hint(format!("in JSON or XML, `--record {field}` makes those the rows")))
}

/// The values that are read as missing, since the golden records will lack them.
pub(crate) fn blanks(design: &Design) -> Option<Diagnostic> {
    let columns = design.tables.iter().flat_map(|table| &table.columns);
    let mut blanks = columns.filter(|column| !column.values.placeholders.is_empty()).map(|column| {
        let shown = column.values.placeholders.iter().take(3).map(|value| quote::text(value)).join(", ");
        format!("{shown}{} in `{}`", if column.values.placeholders.len() > 3 { ", …" } else { "" }, column.name)
    });
    let blanks = Some(blanks.by_ref().take(10).join("; ")).filter(|blanks| !blanks.is_empty())?
        + if blanks.next().is_some() { "; …" } else { "" };
    let warning = Diagnostic::warning(format!("placeholders are read as missing: {blanks}"));
    Some(warning.hint("to keep one, take it out of its `known(…)` in the rules"))
}

/// Flags of different sources that may mean the same, but are not fused as one: a golden record can then say both.
pub(crate) fn unpaired_opt_outs(design: &Design) -> Option<Diagnostic> {
    let opt_outs = design.attributes.iter().filter_map(|column| Some((column, column.opt_out(&design.tables)?)));
    let pairs = opt_outs.collect_vec().into_iter().tuple_combinations();
    let unpaired = pairs.filter(|((a, first), (b, second))| !a.shares_a_source(b) && first.overlaps(second));
    let shown = unpaired.take(3).map(|((a, _), (b, _))| format!("`{}` and `{}`", a.name, b.name)).join("; ");
    let warning =
        Diagnostic::warning(format!("these stay separate, so an opt-out in one does not reach the other: {shown}"));
    let hint = "if two mean the same, give both one header; if one asks the opposite, first swap its yes and no";
    (design.is_fused && !shown.is_empty()).then(|| warning.hint(hint))
}

pub(crate) fn columns(design: &Design) -> Vec<ColumnUse> {
    let feature_of = |place: usize| {
        let mut compared = design.features.list.iter().map(|feature| design.features.column(feature));
        compared.find(|column| column.attributes.contains(&place) && !design.evidence.comparisons.is_empty())
    };
    let column = |(place, attribute): (usize, &Attribute)| {
        let feature = feature_of(place);
        let holds_it = |whole: &Attribute| {
            izip!(&whole.columns, &attribute.columns)
                .any(|(whole, columns)| columns.iter().any(|column| whole.contains(column)))
        };
        let mut wholes =
            design.attributes.iter().enumerate().filter(|&(other, whole)| other != place && holds_it(whole));
        let whole = wholes.find(|&(other, _)| feature.is_none() && feature_of(other).is_some());
        let as_part = whole.map(|(_, whole)| format!("part of {}", whole.name));
        let description = match feature {
            _ if attribute.is_ignored => "as asked",
            _ if design.origin == Some(place) || attribute.kind == Kind::Origin => "names the source",
            Some(_) if attribute.kind == Kind::Coordinates => attribute.kind.description(),
            Some(feature) => feature.kind.description(),
            None if !attribute.kind.is_evidence() || design.evidence.comparisons.is_empty() => {
                attribute.kind.description()
            }
            None if attribute.is_incidental => "varies for one person",
            None if attribute.is_part => "part of another",
            None if attribute.columns.iter().any(Vec::is_empty) && design.task.is_across() => "in one file only",
            None => "tells too little",
        };
        ColumnUse {
            name: attribute.name.clone(),
            is_compared: feature.is_some() || as_part.is_some(),
            description: as_part.unwrap_or_else(|| description.to_owned()),
            survives: attribute
                .opt_out(&design.tables)
                .filter(|_| design.is_fused && design.preferences.keeps_opt_outs(place))
                .map(|opt_out| opt_out.description()),
        }
    };
    design.attributes.iter().enumerate().map(column).collect()
}

/// For a report: each column of each source, with what was made of it. `uses` are the [`columns`].
pub(crate) fn notes(design: &Design, uses: &[ColumnUse]) -> Vec<Note> {
    let mut notes = Vec::new();
    // A part's own note comes before that of its whole.
    for (attribute, own) in design.attributes.iter().zip(uses).sorted_by_key(|(attribute, _)| !attribute.is_part) {
        let text = format!("{}: {}", if own.is_compared { "compared" } else { "ignored" }, own.description);
        for ((source, table), columns) in design.sources.iter().zip(&design.tables).zip(&attribute.columns) {
            let names = columns.iter().map(|&column| table.columns[column].name.clone());
            notes.extend(names.map(|column| Note { source: source.name.clone(), column, text: text.clone() }));
        }
    }
    notes
}
