//! What a report says of a run. Its size does not grow with the number of records.

use std::collections::BTreeMap;

use hil_engine::scan::EntitySizes;
use hil_lang::{Diagnostic, ast};
use hil_matcher::program::{Score, bits};
use hil_matcher::{Verdict, link_threshold, score_floor};
use hil_runner::{LinkStep, Note, Report, Session};
use hil_transform::failure::{Result, all};
use itertools::Itertools;

use super::doubts::{Doubt, doubts};
use super::entities::{EntityTrace, Resolved};
use super::keys::Blocking;
use super::profile::SourceProfile;
use super::trace::level_text;

const MOST_MEMBERS: usize = 8;

#[derive(Clone, Debug)]
pub struct Overview {
    /// The file name of the rules.
    pub rules: String,
    pub sources: Vec<SourceProfile>,
    pub links: Vec<LinkOverview>,
    pub entities: Vec<EntityOverview>,
    /// With their rows.
    pub outputs: Vec<(String, usize)>,
    pub notes: Vec<Note>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Debug)]
pub struct LinkOverview {
    pub blocking: Blocking,
    /// The name, the condition and the links of each.
    pub rules: Vec<(String, String, usize)>,
    pub checks: Vec<String>,
    /// In bits, if it has a `compare`.
    pub prior: Option<f64>,
    pub scales: Vec<ComparisonOverview>,
    /// Of an even sample of the candidates, if it has a score.
    pub scores: Vec<f64>,
    /// The scores under which nothing is linked, and nothing goes to review.
    pub threshold: Option<f64>,
    pub review_threshold: Option<f64>,
    /// The doubtful pairs, one for each two entities that no decision keeps apart; and the first of these.
    pub open: usize,
    pub doubts: Vec<Doubt>,
    /// Under `best`: how many left records there are, and how many are matched and ambiguous.
    pub looked_up: Option<[usize; 3]>,
}

/// A comparison, with the weight of each level.
#[derive(Clone, Debug)]
pub struct ComparisonOverview {
    pub name: String,
    pub levels: Vec<(String, f64)>,
}

#[derive(Clone, Debug)]
pub struct EntityOverview {
    pub name: String,
    /// How many entities have each number of records.
    pub sizes: BTreeMap<usize, usize>,
    /// The largest, and then some of several records.
    pub samples: Vec<EntityTrace>,
}

pub(crate) fn overview(
    session: &Session,
    report: &Report,
    outputs: Vec<(String, usize)>,
    warnings: &[Diagnostic],
) -> Result<Overview> {
    // What no output needs has not been worked out, and might fail.
    let (script, is_made) =
        (session.script, |name: &str| session.compiler.has_used(name) || !session.compiler.is_relation(name));
    let links = script.links().filter(|link| is_made(&link.name.text)).collect_vec();
    let entities = script.entities().filter(|entity| is_made(&entity.name.text));
    let entities =
        entities.map(|entity| (entity, script.fusion_of(entity).filter(|(name, _)| is_made(name)))).collect_vec();
    let entities = all(entities.into_iter().map(|(entity, fusion)| Resolved::with(session, entity, fusion)))?;
    let steps = all(links.iter().map(|link| session.link(&link.name)))?;
    let linked = steps.iter().flat_map(|step| &step.sides).flat_map(|side| &side.sources.known).collect_vec();
    let place = |name: &String| script.definitions.get_index_of(name);
    let is_own = |name: &String| script.definitions.get(name).is_none_or(|(name, _)| !script.is_pack(name.span.file));
    let mut sources = session.workspace.sources();
    let is_any_linked = sources.iter().any(|source| linked.contains(&&source.name));
    sources.retain(|source| if is_any_linked { linked.contains(&&source.name) } else { is_own(&source.name) });
    sources.sort_by_key(|source| (place(&source.name), source.name.clone()));
    let rules = std::path::Path::new(script.sources().name(script.root)).file_name().unwrap_or_default();
    Ok(Overview {
        rules: rules.to_string_lossy().into_owned(),
        sources: all(sources.iter().map(SourceProfile::of))?,
        links: all(links.iter().zip(&steps).map(|(link, step)| of_link(session, link, step, &entities)))?,
        entities: all(entities.iter().map(of_entity))?,
        outputs,
        notes: report.notes.clone(),
        warnings: report.warnings.iter().chain(warnings).unique_by(|warning| &warning.message).cloned().collect(),
    })
}

fn of_link(session: &Session, link: &ast::Link, step: &LinkStep, entities: &[Resolved]) -> Result<LinkOverview> {
    let (sources, program, linked) = (session.script.sources(), &step.matched().program, &step.matched().linked);
    let model = if let Some(Score::Model(model)) = &program.score { Some(model) } else { None };
    let scales = step.compiled.link.comparisons().iter().zip(model.iter().flat_map(|model| &model.comparisons)).map(
        |(written, weighed)| {
            let levels = (0..=written.levels.len()).map(|level| (level_text(written, level), weighed.weight(level)));
            ComparisonOverview { name: written.name.clone(), levels: levels.collect() }
        },
    );
    let rules = link.rules.iter().zip(step.matched().links_by_rule()?);
    let entity = entities.iter().find(|entity| entity.syntax.links.iter().any(|name| name.text == link.name.text));
    let (open, doubts) = doubts(session, link, step, entity)?;
    let with = |verdict| linked.ranked.iter().filter(|ranked| ranked.rank == 1 && ranked.verdict == verdict).count();
    Ok(LinkOverview {
        looked_up: link
            .best
            .as_ref()
            .map(|_| [step.sides[0].rows.len(), with(Verdict::Matched), with(Verdict::Ambiguous)]),
        blocking: Blocking::of(link, step)?,
        rules: rules.map(|(rule, links)| (rule.name.text.clone(), sources.excerpt(rule.value.span), links)).collect(),
        checks: link.checks.iter().map(|check| sources.excerpt(check.span)).collect(),
        prior: model.map(|model| bits(model.prior)),
        scales: scales.collect(),
        scores: linked
            .sample
            .iter()
            .map(|pair| pair.score)
            .filter(|score| link.scoring.is_some() && !score.is_nan())
            .collect(),
        threshold: link_threshold(program),
        review_threshold: Some(score_floor(&program.review)).filter(|floor| floor.is_finite()),
        open,
        doubts,
    })
}

fn of_entity(entity: &Resolved) -> Result<EntityOverview> {
    let EntitySizes { by_size, sample } = entity.sizes()?;
    let largest = by_size.range(2..).next_back().map(|(_, &(_, first))| first);
    let samples = largest.into_iter().chain(sample.iter().copied()).unique().take(sample.len()).collect_vec();
    let sizes = by_size.into_iter().map(|(size, (count, _))| (size, count)).collect();
    Ok(EntityOverview {
        name: entity.syntax.name.text.clone(),
        sizes,
        samples: entity.stories(&samples, MOST_MEMBERS)?,
    })
}
