//! The keys, comparisons and checks that suit the cleaned records.

use hil_lang::quote;
use hil_transform::Output;
use itertools::Itertools;

use crate::checks::{Check, lookalike_checks};
use crate::features::Features;
use crate::levels::Comparison;
use crate::plan::Plan;
use crate::profile::{Kind, as_texts};
use crate::survey::{Cells, Cleaned, Households, Survey};

fn identity(clean: &Output, from_end: usize) -> Cells {
    Cells::new(as_texts(&clean.batches, clean.schema.fields().len() - from_end))
}

fn cleaned<'a>(features: &'a Features, clean: &Output, split: Option<usize>) -> Cleaned<'a> {
    // The mapped record is first, and the features follow it.
    let cells = (1..=features.list.len()).map(|column| Cells::new(as_texts(&clean.batches, column))).collect();
    Cleaned { features: &features.list, cells, keys: identity(clean, 1), split }
}

/// Stops comparing the columns that are about an occasion and not a person. Returns whether there were any.
pub(crate) fn drop_incidental(plan: &mut Plan, clean: &Output) -> bool {
    let features = &plan.features;
    let person = features.find(Kind::GivenName).zip(features.find(Kind::FamilyName)).map(<[usize; 2]>::from);
    let Some(names) = person.map(Vec::from).or(features.find(Kind::FullName).map(|name| vec![name])) else {
        return false;
    };
    let own = names.iter().flat_map(|&name| &features.list[name].attributes).collect_vec();
    let incidental = cleaned(features, clean, None).incidental(&names);
    let attributes = incidental.iter().flat_map(|&feature| &features.list[feature].attributes);
    let attributes = attributes.filter(|attribute| !own.contains(attribute)).copied().collect_vec();
    if attributes.is_empty() {
        return false;
    }
    plan.common_name = Some(names.iter().rev().map(|&name| &features.list[name].name).join(" || ' ' || "));
    attributes.into_iter().for_each(|attribute| plan.attributes[attribute].is_incidental = true);
    plan.features = Features::new(&plan.attributes, &plan.tables, plan.across);
    true
}

pub(crate) fn choose(plan: &mut Plan, clean: &Output) {
    let features = &plan.features;
    let cleaned = cleaned(features, clean, plan.across.then(|| plan.tables[0].rows));
    let survey = Survey::new(&cleaned);
    plan.keys = survey.keys();
    if plan.keys.is_empty() {
        plan.neighbours.get_or_insert(10);
    }

    let whole = plan
        .neighbours
        .filter(|_| features.list.iter().filter(|feature| !feature.is_derived).count() > 1)
        .map(|_| Comparison::of_whole_record());
    plan.comparisons = (0..features.list.len())
        .map(|place| Comparison::of(place, features))
        .chain(Comparison::of_containment(features))
        .chain(whole)
        .collect();
    let both = features.find(Kind::GivenName).zip(features.find(Kind::BirthDate));
    plan.checks =
        lookalike_checks(features, both.map_or(Households::Assumed, |(given, birth)| survey.households(given, birth)));

    let mapped = |name: &str| {
        let chunks = clean
            .batches
            .iter()
            .filter_map(|batch| arrow::array::AsArray::as_struct(batch.column(0)).column_by_name(name).cloned());
        Cells::new(chunks.filter(|chunk| *chunk.data_type() == arrow::datatypes::DataType::Utf8View).collect())
    };
    let named = plan
        .attributes
        .iter()
        .enumerate()
        .filter(|(_, attribute)| matches!(attribute.kind, Kind::Origin | Kind::Category));
    let named = named.map(|(place, attribute)| {
        (Some(place), format!("mapped.{}", quote::name(&attribute.name)), mapped(&attribute.name))
    });
    let files = (plan.sources.len() > 1).then(|| (None, "_source".to_owned(), identity(clean, 2)));
    if let Some((attribute, column, _)) =
        files.into_iter().chain(named).filter(|_| !plan.across).find(|(_, _, cells)| survey.keeps_apart(cells))
    {
        let unless = if plan.neighbours.is_some() { " or a.whole = b.whole" } else { "" };
        let reason =
            "Matches hardly ever come from one source, so each source is taken to hold no duplicates of its own.";
        plan.checks.push(Check { condition: format!("a.{column} != b.{column}{unless}"), reason });
        plan.origin = attribute;
    }
}
