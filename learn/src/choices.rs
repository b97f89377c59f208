//! The keys, comparisons and checks that suit the cleaned records.

use hil_columns::Loaded;
use hil_engine::Scanner;
use hil_lang::Span;
use hil_lang::ast::{BinaryOp, BlockKey, Comparison, Expr, ExprKind, Level};
use hil_runner::Output;
use itertools::Itertools;

use crate::cells::{Cells, filled};
use crate::design::{Design, Neighbours};
use crate::evidence::Evidence;
use crate::features::{Feature, Features};
use crate::lookup;
use crate::pack::{Explained, names_in};
use crate::profile::Kind;
use crate::survey::{Cleaned, Key, Relatives, Survey, Surveyed};
use crate::syntax::{any, binary, field, field_of, int, joined, name, number, variable};
use crate::task::Task;
use crate::write::{are_copies, signature};

/// Past this many records, `minhash` stands in for `nearest`, unless there are few keys.
const NEAREST_UP_TO: usize = 200_000;

/// Past this many, neither is worth its time if most records have so many columns that nearly identify them.
const ALWAYS_NEAREST_UP_TO: usize = 20_000;
const ENOUGH_STRONG_KEYS: usize = 3;

/// Where more pairs of offers than this have one seller, that is a marketplace, which lists a product many times.
const MARKETPLACE_AGREEMENT: f64 = 0.15;

fn column(clean: &Output, name: &str) -> Cells {
    clean.schema.index_of(name).map(|column| Cells::of(clean, column)).unwrap_or_default()
}

fn identity(clean: &Output, from_end: usize) -> Cells {
    Cells::of(clean, clean.schema.fields().len() - from_end)
}

fn cleaned<'a>(all: &'a Features, clean: &Output, split: Option<usize>, scanner: &Scanner) -> Cleaned<'a> {
    let values = all.list.iter().filter_map(|feature| {
        let (kind, column) = (feature.kind?, all.column(feature));
        Some(Surveyed { name: &feature.name, kind, column, is_derived: !all.is_primary(feature) })
    });
    let features = values.collect_vec();
    let cells = features.iter().map(|feature| column(clean, feature.name)).collect();
    Cleaned { features, cells, keys: identity(clean, 1), split, scanner: scanner.clone() }
}

/// The nearest, where that search is affordable or needed.
pub(crate) fn neighbours(features: &Features, rows: usize) -> Option<Neighbours> {
    let is_exact = |kind: &Kind| {
        !kind.is_coarse() && !matches!(kind, Kind::Name | Kind::Text | Kind::LongText | Kind::Organisation)
    };
    let has_few_keys = features.list.iter().filter_map(|feature| feature.kind).filter(is_exact).count() < 3;
    (features.can_identify() && (rows <= NEAREST_UP_TO || has_few_keys))
        .then(|| Neighbours::Nearest((100_000 / rows.max(1)).clamp(10, 50)))
}

fn has_strong_keys(cleaned: &Cleaned) -> Loaded<bool> {
    let is_strong = |feature: &Surveyed| {
        matches!(feature.kind, Kind::Email | Kind::Phone | Kind::Street | Kind::Identifier) && !feature.is_derived
    };
    let strong = cleaned.features.iter().positions(is_strong).map(|feature| &cleaned.cells[feature]).collect_vec();
    let filled = filled(&strong, &cleaned.scanner)?;
    Ok(filled.into_iter().filter(|&filled| 2 * filled >= cleaned.keys.rows()).count() >= ENOUGH_STRONG_KEYS)
}

/// Stops comparing the columns that are about an occasion and not a person. Returns whether there were any.
pub(crate) fn drop_incidental(design: &mut Design, clean: &Output, scanner: &Scanner) -> Loaded<bool> {
    if design.task.has_reference() {
        return Ok(false);
    }
    let cleaned = cleaned(&design.features, clean, None, scanner);
    let person = cleaned.find(Kind::GivenName).zip(cleaned.find(Kind::FamilyName)).map(<[usize; 2]>::from);
    let Some(names) = person.map(Vec::from).or(cleaned.find(Kind::FullName).map(|name| vec![name])) else {
        return Ok(false);
    };
    let attributes_of = |feature: &usize| &cleaned.features[*feature].column.attributes;
    let own = names.iter().flat_map(attributes_of).collect_vec();
    let incidental = cleaned.incidental(&names)?;
    let is_free = |attribute: &&usize| !own.contains(attribute) && !design.attributes[**attribute].is_kind_given;
    let attributes = incidental.iter().flat_map(attributes_of).filter(is_free).copied().collect_vec();
    if attributes.is_empty() {
        return Ok(false);
    }
    design.common_name = Some(joined(names.iter().rev().map(|&name| variable(cleaned.features[name].name)), " "));
    attributes.into_iter().for_each(|attribute| design.attributes[attribute].is_incidental = true);
    design.features = Features::new(&design.pack, &design.attributes, &design.tables, design.task.is_across());
    design.neighbours = neighbours(&design.features, design.rows());
    Ok(true)
}

pub(crate) fn choose(design: &mut Design, clean: &Output, scanner: &Scanner) -> Loaded<()> {
    // The pack looks for details, such as a suffix, that these records may never have.
    let detail = |feature: &Feature| match design.features.is_primary(feature) {
        true => Cells::default(),
        false => column(clean, &feature.name),
    };
    let details = design.features.list.iter().map(detail).collect_vec();
    let filled = filled(&details.iter().collect_vec(), scanner)?;
    for (feature, filled) in std::mem::take(&mut design.features.list).into_iter().zip(filled) {
        if design.features.is_primary(&feature) || filled > 0 {
            design.features.list.push(feature);
        }
    }
    let cleaned = cleaned(&design.features, clean, design.task.is_across().then(|| design.tables[0].rows), scanner);
    let survey = Survey::new(&cleaned)?;
    let Evidence { keys: pack_keys, mut comparisons, mut checks, prior } =
        design.pack.evidence(&design.features, &params(&cleaned, &survey));
    let mut keys = survey.keys().into_iter().map(explained_key).collect_vec();
    if let Some(name) = design.features.called("name").next().filter(|_| design.sole_text.is_some()) {
        // Only rows with a like name can match, and rivals that were found by another column would misjudge its worth.
        keys.retain(|key| names_in(&key.node.key).contains(&name.name));
        let start = design.rows() - design.tables.last().map_or(0, |reference| reference.rows);
        lookup::part_namesakes(&mut comparisons, |name| column(clean, name), &name.name, start)?;
        lookup::discount_postcode(&mut comparisons, &design.features);
        lookup::fade_replaced_words(
            &mut comparisons,
            &design.features.name_beside(name, "name_replaced"),
            design.rows() - start,
        );
    }
    if keys.is_empty() {
        design.neighbours = design.neighbours.or(Some(Neighbours::Nearest(10)));
    } else if design.rows() > ALWAYS_NEAREST_UP_TO && !design.task.has_reference() {
        let neighbours = design.neighbours.unwrap_or(Neighbours::MinHash);
        design.neighbours = (!has_strong_keys(&cleaned)?).then_some(neighbours);
    }
    keys.extend(pack_keys);
    if design.sole_text.is_some() {
        // The rivals show how common a value is, and the written weights leave no room for a rare one to add more.
        comparisons
            .iter_mut()
            .flat_map(|comparison| &mut comparison.node.levels)
            .for_each(|level| level.by_frequency = false);
    } else if design.neighbours.is_some() && design.features.columns.len() > 1 {
        comparisons.push(whole_record());
    }
    if let Some((attribute, check)) = source_check(design, clean, &survey)? {
        design.origin = attribute;
        checks.push(check);
    }
    design.evidence = Evidence { keys, comparisons, checks, prior };
    Ok(())
}

/// A value may stand in another column than its counterpart, or inside a longer text.
fn whole_record() -> Explained<Comparison> {
    let level = |least| Level {
        condition: Some(binary(variable("text_similarity"), BinaryOp::GreaterEq, number(least))),
        by_frequency: false,
        weight: None,
        span: Span::default(),
    };
    let levels = [1.0, 0.8, 0.6, 0.4, 0.2].map(level).into();
    Explained { node: Comparison { name: name("whole"), role: None, by_degree: true, levels }, reason: String::new() }
}

/// What the packs ask of the data.
fn params(cleaned: &Cleaned, survey: &Survey) -> [(&'static str, ExprKind); 6] {
    let [given, family, birth] = [Kind::GivenName, Kind::FamilyName, Kind::BirthDate].map(|kind| cleaned.find(kind));
    let homes = [Kind::Street, Kind::Phone, Kind::Postcode, Kind::Email];
    let has_home = homes.into_iter().any(|kind| cleaned.find(kind).is_some());
    let relatives = match (given, family, birth) {
        (Some(given), Some(family), Some(birth)) => survey.relatives(given, family, birth),
        _ => Relatives::ASSUMED,
    };
    let seller = cleaned.find(Kind::Seller).map(|seller| cleaned.features[seller].column);
    let params = [
        ("twins", has_home && relatives.by_given_name || birth.is_none()),
        ("namesakes_at_home", has_home && relatives.by_birth_date),
        ("housemates", relatives.by_both),
        ("namesakes", given.zip(family).is_some_and(|(given, family)| survey.has_namesakes(given, family))),
        ("has_birth_date", birth.is_some()),
        ("sellers_list_once", seller.is_some_and(|seller| seller.agreement < MARKETPLACE_AGREEMENT)),
    ];
    params.map(|(name, truth)| (name, ExprKind::Bool(truth)))
}

fn explained_key(key: Key) -> Explained<BlockKey> {
    let cost = format!("{:.1} pairs a record", key.cost);
    let reason = match key.found.filter(|&share| share >= 0.001) {
        Some(share) => format!("Finds {:.1}% of a sample's plausible pairs, for {cost}.", 100.0 * share),
        None => format!("Survives errors in the other columns, for {cost}."),
    };
    Explained { node: BlockKey { key: key.formula, max: Some(int(key.max)) }, reason }
}

/// The check that keeps apart the records of one source, if the data shows that each has no duplicates; and the
/// attribute that names the sources, unless they are the files.
fn source_check(design: &Design, clean: &Output, survey: &Survey) -> Loaded<Option<(Option<usize>, Explained<Expr>)>> {
    if design.task != Task::Dedup {
        return Ok(None);
    }
    let fields = Cells::of_fields(clean, 0);
    let mapped =
        |name: &str| fields.iter().find(|(known, _)| known == name).map(|(_, cells)| cells.clone()).unwrap_or_default();
    let named = design
        .attributes
        .iter()
        .positions(|attribute| matches!(attribute.kind, Kind::Origin | Kind::Category) && !attribute.is_ignored);
    for attribute in (design.sources.len() > 1).then_some(None).into_iter().chain(named.map(Some)) {
        let name = attribute.map(|place| &design.attributes[place].name);
        if survey.keeps_apart(&name.map_or_else(|| identity(clean, 2), |name| mapped(name)))? {
            let source = |side| name.map_or(field(side, "_source"), |name| field_of(field(side, "mapped"), name));
            let differs = binary(source("a"), BinaryOp::NotEq, source("b"));
            let node = any([differs].into_iter().chain(signature(&design.features).map(|_| are_copies())));
            let reason =
                "Matches hardly ever come from one source, so each source is taken to hold no duplicates of its own.";
            return Ok(Some((attribute, Explained { node, reason: reason.to_owned() })));
        }
    }
    Ok(None)
}
