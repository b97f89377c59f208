//! The keys, comparisons and checks that suit the cleaned records.

use arrow::datatypes::DataType;
use hil_lang::quote;
use hil_storage::held::Loaded;
use hil_transform::Output;
use itertools::Itertools;

use crate::cells::Cells;
use crate::checks::{Check, lookalike_checks};
use crate::features::Features;
use crate::levels::Comparison;
use crate::plan::Plan;
use crate::profile::Kind;
use crate::survey::{Cleaned, Households, Survey};

/// Past this many records, searching for neighbours costs too much where keys can do the work.
const NEIGHBOURS_UP_TO: usize = 200_000;

fn identity(clean: &Output, from_end: usize) -> Cells {
    Cells::of(clean, clean.schema.fields().len() - from_end)
}

fn cleaned<'a>(features: &'a Features, clean: &Output, split: Option<usize>) -> Cleaned<'a> {
    // The mapped record is first, and the features follow it.
    let cells = (1..=features.list.len()).map(|column| Cells::of(clean, column)).collect();
    Cleaned { features: &features.list, cells, keys: identity(clean, 1), split }
}

/// How many of its nearest neighbours each record is compared with, if any.
pub(crate) fn neighbours(features: &Features, rows: usize) -> Option<usize> {
    let is_exact =
        |kind| !matches!(kind, Kind::Text | Kind::LongText | Kind::Category | Kind::Amount | Kind::Organisation);
    let has_few_keys = features.list.iter().filter(|feature| is_exact(feature.kind)).count() < 3;
    (features.can_identify() && (rows <= NEIGHBOURS_UP_TO || has_few_keys))
        .then(|| (100_000 / rows.max(1)).clamp(10, 50))
}

/// Stops comparing the columns that are about an occasion and not a person. Returns whether there were any.
pub(crate) fn drop_incidental(plan: &mut Plan, clean: &Output) -> Loaded<bool> {
    let features = &plan.features;
    let person = features.find(Kind::GivenName).zip(features.find(Kind::FamilyName)).map(<[usize; 2]>::from);
    let Some(names) = person.map(Vec::from).or(features.find(Kind::FullName).map(|name| vec![name])) else {
        return Ok(false);
    };
    let own = names.iter().flat_map(|&name| &features.list[name].attributes).collect_vec();
    let incidental = cleaned(features, clean, None).incidental(&names)?;
    let attributes = incidental.iter().flat_map(|&feature| &features.list[feature].attributes);
    let attributes = attributes.filter(|attribute| !own.contains(attribute)).copied().collect_vec();
    if attributes.is_empty() {
        return Ok(false);
    }
    plan.common_name = Some(names.iter().rev().map(|&name| &features.list[name].name).join(" || ' ' || "));
    attributes.into_iter().for_each(|attribute| plan.attributes[attribute].is_incidental = true);
    plan.features = Features::new(&plan.attributes, &plan.tables, plan.across);
    plan.neighbours = neighbours(&plan.features, plan.rows());
    Ok(true)
}

pub(crate) fn choose(plan: &mut Plan, clean: &Output) -> Loaded<()> {
    let features = &plan.features;
    let cleaned = cleaned(features, clean, plan.across.then(|| plan.tables[0].rows));
    let survey = Survey::new(&cleaned)?;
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

    let mapped = |name: &str| match clean.schema.field(0).data_type() {
        DataType::Struct(fields)
            if let Some((place, field)) = fields.find(name)
                && *field.data_type() == DataType::Utf8View =>
        {
            Cells { chunks: clean.batches.iter().filter_map(|batch| batch[0].field(place)).collect() }
        }
        _ => Cells::default(),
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
    for (attribute, column, cells) in files.into_iter().chain(named).filter(|_| !plan.across) {
        if !survey.keeps_apart(&cells)? {
            continue;
        }
        let unless = if plan.neighbours.is_some() { " or a.whole = b.whole" } else { "" };
        let reason =
            "Matches hardly ever come from one source, so each source is taken to hold no duplicates of its own.";
        plan.checks.push(Check { condition: format!("a.{column} != b.{column}{unless}"), reason });
        plan.origin = attribute;
        break;
    }
    Ok(())
}
