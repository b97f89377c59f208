//! What is particular to looking rows up in a reference: the column that says which row is meant, and the threshold.

use arrow::array::StringViewArray;
use hil_columns::Loaded;
use hil_lang::ast::{BinaryOp, Comparison, ExprKind, Level};
use hil_lang::{Diagnostic, Span};
use hil_matcher::{Ranked, Verdict, value_hash};
use hil_model::{Learned, Rivalry, Role, bits, chance};
use hil_runner::Job;
use itertools::Itertools;
use rayon::prelude::*;

use crate::cells::{Cells, cell, map_rows};
use crate::design::{Design, Neighbours, Source};
use crate::fault::Fault;
use crate::features::{Feature, Features};
use crate::pack::Explained;
use crate::profile::hints::{Hint, has_word};
use crate::profile::{Column, Kind, Table};
use crate::schema::Attribute;
use crate::syntax::{all, binary, field, number};
use crate::task::Task;

/// Under this score, a match is never worth its risk.
pub(crate) const LEAST_THRESHOLD: f64 = 0.2;

/// The bits by which a score is doubted where a precision is to be kept, since high scores run a little too high.
const CAUTION: f64 = 0.4;

/// Where a column parts this share of the reference's rows from a namesake, a conflict in it weighs so many bits.
const NAMESAKES: f64 = 0.04;
const NAMESAKE_CONFLICT: f64 = -12.0;

/// What the pack for look-ups gives an equal postcode.
const POSTCODE_BITS: f64 = 4.0;

fn is_textual(kind: Kind) -> bool {
    use Kind::{
        Alias, Brand, Category, FamilyName, FullName, GivenName, LongText, Name, Organisation, Street, Text, Town, Word,
    };
    matches!(
        kind,
        Name | FullName
            | Organisation
            | Street
            | Text
            | LongText
            | Word
            | Town
            | Brand
            | Category
            | GivenName
            | FamilyName
            | Alias
    )
}

fn is_shared(attribute: &Attribute) -> bool {
    attribute.is_evidence() && attribute.columns.iter().all(|columns| !columns.is_empty())
}

fn is_named_like_a_name(column: &Column) -> bool {
    matches!(Hint::of(&column.name), Some(Hint::Name | Hint::Organisation)) || has_word(&column.name, "title label")
}

/// Pairs the one text that only the rows have with the one that only the reference has, if the files share nothing
/// better. A shared town is no better than what the reference calls a name.
pub(crate) fn pair_lone_texts(attributes: &mut Vec<Attribute>, tables: &[Table]) {
    let is_coarse = |attribute: &Attribute| matches!(attribute.kind, Kind::Town | Kind::Category);
    let is_name = |attribute: &Attribute| attribute.columns(tables).any(is_named_like_a_name);
    let lone = |source: usize| {
        let is_own = |attribute: &Attribute| {
            let columns = &attribute.columns[source];
            let is_key = tables[source].key.is_some_and(|key| columns.contains(&key));
            attribute.is_evidence()
                && is_textual(attribute.kind)
                && !columns.is_empty()
                && !is_shared(attribute)
                && !is_key
        };
        let own = attributes.iter().positions(is_own);
        own.max_set_by_key(|&place| (is_name(&attributes[place]), !is_coarse(&attributes[place])))
            .into_iter()
            .exactly_one()
            .ok()
    };
    let (Some(first), Some(second)) = (lone(0), lone(1)) else { return };
    let is_outdone = |shared: &Attribute| {
        (is_coarse(shared) || !shared.kind.identifies() && !is_textual(shared.kind)) && is_name(&attributes[second])
    };
    if attributes.iter().filter(|attribute| is_shared(attribute)).all(is_outdone) {
        let second = attributes.remove(second);
        let first = &mut attributes[first];
        (first.columns[1], first.own[1], first.kind) = (second.columns[1].clone(), second.own[1], second.kind);
    }
}

/// The one column of text that says which row is meant, unless other columns could say so too.
pub(crate) fn sole_text(attributes: &[Attribute], tables: &[Table]) -> Option<usize> {
    let shared = attributes.iter().positions(is_shared).collect_vec();
    let is_telling = |kind: Kind| {
        let is_coordinate = matches!(kind, Kind::Latitude | Kind::Coordinates);
        kind.identifies() || is_coordinate || matches!(kind, Kind::GivenName | Kind::FamilyName | Kind::BirthDate)
    };
    let agreement = |&place: &usize| attributes[place].lead(tables).values.agreement();
    let unfitness = |&place: &usize| {
        let columns = || attributes[place].columns(tables);
        let is_region = columns().any(|column| has_word(&column.name, "state province region county country"));
        (!columns().any(is_named_like_a_name), is_region)
    };
    let texts = shared.iter().copied().filter(|&place| is_textual(attributes[place].kind));
    match shared.iter().copied().filter(|&place| is_telling(attributes[place].kind)).at_most_one().ok()? {
        Some(place) => Some(place).filter(|&place| is_textual(attributes[place].kind)),
        None => texts.min_by(|a, b| unfitness(a).cmp(&unfitness(b)).then(agreement(a).total_cmp(&agreement(b)))),
    }
}

/// A store is asked by name, with or without its other columns, so the name must be able to stand alone. A given and a
/// family name become one.
pub(crate) fn name_to_ask_by(attributes: &mut [Attribute], tables: &[Table]) -> Option<usize> {
    let find = |kind: Kind| attributes.iter().position(|attribute| attribute.is_evidence() && attribute.kind == kind);
    if let (None, Some(given), Some(family)) = (find(Kind::FullName), find(Kind::GivenName), find(Kind::FamilyName)) {
        let family_columns = attributes[family].columns[0].clone();
        attributes[given].columns[0].extend(family_columns);
        attributes[family].is_part = true;
        return Some(given);
    }
    let names = [Kind::Name, Kind::FullName, Kind::Organisation, Kind::Street].into_iter().find_map(find);
    let is_text = |attribute: &Attribute| attribute.is_evidence() && is_textual(attribute.kind);
    sole_text(attributes, tables).or(names).or_else(|| attributes.iter().position(is_text))
}

/// Rows are looked up for their ids, so a column of unique codes is the key even if it is not named like one. A store
/// needs a key, and takes any column that is unique.
pub(crate) fn check_reference(table: &mut Table, place: &str, task: Task, job: &Job) -> Result<(), Fault> {
    if table.rows == 0 {
        return Err(Diagnostic::error(format!("the reference {place} has no rows to look in")).into());
    }
    let is_code = |column: &Column| {
        let is_named_so =
            has_word(&column.name, "code number no nr num ref reference sku") && column.values.words() < 1.5;
        is_named_so && !matches!(column.kind, Kind::Phone | Kind::Postcode | Kind::Unit)
            || matches!(column.kind, Kind::Id | Kind::Identifier)
    };
    if table.key.is_none() {
        table.key = table.first_unique(is_code, job)?;
    }
    // A store is asked by name, and its key would only tell equal rows apart.
    let key = table.key.map(|key| &mut table.columns[key]);
    if let Some(key) = key.filter(|key| task == Task::Reference && key.kind != Kind::Identifier && is_code(key)) {
        key.kind = Kind::Key;
    }
    if task == Task::Reference && table.key.is_none() {
        let problem = Diagnostic::error(format!("a store knows each row by a key, and no column of {place} is unique"));
        let key = table.first_unique(|column| is_textual(column.kind), job)?.or(table.first_unique(|_| true, job)?);
        table.key = Some(key.ok_or(problem.hint("add a column that numbers the rows"))?);
    }
    table.checksum.take_if(|_| table.key.is_some());
    Ok(())
}

/// Only the rows to look up are searched for, so each can have more neighbours. A store is asked with any columns.
pub(crate) fn neighbours(usual: Option<Neighbours>, task: Task) -> Option<Neighbours> {
    match (task, usual) {
        (Task::Lookup(lookup), Some(Neighbours::Nearest(count))) => {
            Some(Neighbours::Nearest(count.min(20).max(lookup.top.unwrap_or(0))))
        }
        (Task::Lookup(_), _) => usual,
        _ => Some(Neighbours::Nearest(10)),
    }
}

/// Where the reference has namesakes, a column that tells them apart is decisive: a row that conflicts in it is one more
/// namesake, however well its name fits. `start` is the reference's first row among the `cells` of each feature.
pub(crate) fn part_namesakes(
    comparisons: &mut [Explained<Comparison>],
    cells: impl Fn(&str) -> Cells,
    name: &str,
    start: usize,
) -> Loaded<()> {
    let names = cells(name);
    for comparison in comparisons.iter_mut().filter(|own| own.node.levels.iter().all(|level| level.weight.is_none())) {
        let values = cells(&comparison.node.name.text);
        if values.chunks.is_empty() {
            continue;
        }
        let hashes = |texts: &[StringViewArray], row| {
            Some((value_hash(cell(&texts[0], row)?), value_hash(cell(&texts[1], row)?)))
        };
        let pairs =
            map_rows(&[&names, &values], hashes).filter_map_ok(|(row, pair)| pair.filter(|_| row as usize >= start));
        let mut pairs: Vec<(u64, u64)> = pairs.try_collect()?;
        pairs.par_sort_unstable();
        pairs.dedup();
        let parted: usize = pairs.chunk_by(|a, b| a.0 == b.0).map(<[_]>::len).filter(|&count| count > 1).sum();
        let is_changing = comparison.node.role.as_ref().is_some_and(|role| role.text == Role::Changing.name());
        if parted as f64 > NAMESAKES * pairs.len() as f64 && !is_changing {
            let weight = Some(number(NAMESAKE_CONFLICT));
            comparison.node.levels.push(Level { condition: None, by_frequency: false, weight, span: Span::default() });
            "It tells namesakes in the reference apart, so a conflict is decisive.".clone_into(&mut comparison.reason);
        }
    }
    Ok(())
}

/// Beside an equal town, an equal postcode is worth only as much as it is the rarer of the two.
pub(crate) fn discount_postcode(comparisons: &mut [Explained<Comparison>], features: &Features) {
    let [Some(town), Some(postcode)] = ["town", "postcode"].map(|alias| features.called(alias).next()) else { return };
    let Some(comparison) = comparisons.iter_mut().find(|own| own.node.name.text == postcode.name) else { return };
    let bits = (features.column(town).agreement / features.column(postcode).agreement).log2();
    if bits < POSTCODE_BITS {
        let equal = |feature: &Feature| binary(field("a", &feature.name), BinaryOp::Eq, field("b", &feature.name));
        let (condition, weight) = (Some(all([equal(postcode), equal(town)])), Some(number(bits.max(0.0).round())));
        comparison.node.levels.insert(0, Level { condition, by_frequency: false, weight, span: Span::default() });
        "Here a postcode says little that its town has not.".clone_into(&mut comparison.reason);
    }
}

/// The weight of a word that stands in another's place counts in full against a reference of up to 50 rows, and fades
/// as it grows to 150.
pub(crate) fn fade_replaced_words(comparisons: &mut Vec<Explained<Comparison>>, name: &str, reference_rows: usize) {
    let share = ((150.0 - reference_rows as f64) / 100.0).min(1.0);
    comparisons.retain(|comparison| comparison.node.name.text != name || share > 0.0);
    let own = comparisons.iter_mut().filter(|comparison| comparison.node.name.text == name);
    for weight in own.flat_map(|comparison| &mut comparison.node.levels).filter_map(|level| level.weight.as_mut()) {
        weight.visit_mut(&mut |part| {
            if let ExprKind::Int(bits) = &mut part.kind {
                *bits = (*bits as f64 * share).round() as i64;
            }
            true
        });
    }
}

/// The feature of a number that a thing keeps for life, where the reference has each only once.
pub(crate) fn register_number(design: &Design) -> Option<&str> {
    let is_unique = |feature: &&Feature| {
        let attribute = &design.attributes[design.features.column(feature).attributes[0]];
        let values = attribute.columns[1].iter().map(|&column| &design.tables[1].columns[column].values);
        { values }.all(|values| values.distinct.len() == values.filled)
    };
    design.task.lookup()?;
    design.features.called("identifier").find(is_unique).map(|feature| feature.name.as_str())
}

/// In a reference alone there are no matches to learn from. Beside a name's written weights, the other columns then
/// get what they would start from in a look-up.
pub(crate) fn with_starting_weights(mut learned: Learned, design: &Design) -> Learned {
    let comparisons =
        design.evidence.comparisons.iter().filter(|_| design.task == Task::Reference && design.sole_text.is_some());
    for (weights, Explained { node, .. }) in learned.weights.iter_mut().zip(comparisons) {
        let role = Role::ALL.into_iter().find(|role| node.role.as_ref().is_some_and(|own| own.text == role.name()));
        for (place, start) in
            Rivalry::default().starting_weights(weights, role.unwrap_or_default()).into_iter().enumerate()
        {
            if node.levels.get(place).is_none_or(|level| level.weight.is_none()) {
                weights[place] = start;
            }
        }
    }
    learned
}

/// For sources with rows, of which nothing can be compared.
pub(crate) fn nothing_shared(design: &Design) -> Diagnostic {
    let columns = |(source, table): (&Source, &Table)| {
        format!("`{}` has `{}`", source.name, table.columns.iter().take(12).map(|column| &column.name).join("`, `"))
    };
    let columns = design.sources.iter().zip(&design.tables).map(columns).join(", and ");
    match design.task {
        Task::Reference => Diagnostic::error("no column can say which row is meant").hint(columns),
        _ => Diagnostic::error("the two files share no column that can say which row is meant")
            .hint(columns)
            .hint("give one name to the columns that hold the same thing: a name, an address or a code"),
    }
}

/// The lowest threshold at which the mean score of the matches reaches `precision`. It is for the last of `rules`.
pub(crate) fn threshold_for(precision: f64, ranked: &[Ranked], rules: usize) -> f64 {
    let winners = ranked.iter().filter(|ranked| ranked.rank == 1 && ranked.verdict == Verdict::Matched);
    let (outright, by_score): (Vec<_>, Vec<_>) = winners.partition(|ranked| ranked.link.rule != Some(rules as u32 - 1));
    let scores = by_score
        .iter()
        .map(|ranked: &&Ranked| ranked.link.score)
        .sorted_unstable_by(|a, b| b.total_cmp(a))
        .collect_vec();
    let doubted = |score: f64| chance(bits(score) - CAUTION);
    let mut surplus: f64 = outright.iter().map(|ranked| doubted(ranked.link.score).max(precision) - precision).sum();
    let mut threshold = (chance(bits(precision) + CAUTION) * 1000.0).ceil().min(999.0) / 1000.0;
    // A threshold has three decimals, so it takes or leaves the scores of one such step together.
    let step = |score: f64| (score * 1000.0).floor() / 1000.0;
    for equals in scores.chunk_by(|&a, &b| step(a) == step(b)) {
        surplus += equals.iter().map(|&score| doubted(score) - precision).sum::<f64>();
        if surplus < 0.0 {
            break;
        }
        threshold = threshold.min(step(equals[0]));
    }
    threshold.max(LEAST_THRESHOLD)
}
