//! The link and its entities.

use hil_lang::Span;
use hil_lang::ast::{
    BinaryOp, BlockKey, Cardinality, Compare, Comparison, Entity, Expr, ExprKind, Level, Link, LinkSide, Linkage, Name,
    Named, Scoring, StatementKind,
};
use hil_model::{Learned, Pattern, Tunables};
use itertools::Itertools;

use super::Rules;
use super::lookup::as_written;
use super::mapping::copy_signature;
use crate::design::{Design, Neighbours};
use crate::earlier_ids::EARLIER_IDS;
use crate::entity_type::EntityType;
use crate::lookup::register_number;
use crate::pack::Explained;
use crate::syntax::{binary, call, expr, field, formula, int, name, named, number, relation, statement, variable};
use crate::task::Task;

/// A band that many records share comes from common words.
const MINHASH_MAX: usize = 10;
const MINHASH_BANDS: usize = 20;

/// A block of equal rows is mostly of rows to look up, since the reference's copies are left out. So it may be large.
const MOST_EQUAL_ROWS: usize = 10_000_000;

/// Across two files, every copy in one is linked to every copy in the other.
const MOST_COPIES: usize = 2000;

/// Checks on names and birth dates already keep people apart, and a record with few values matches few of its entity.
const CONSENSUS_AMONG_PEOPLE: f64 = 0.2;

impl Rules {
    pub(super) fn link(&mut self, design: &Design, has_decisions: bool) {
        let is_possible = !design.evidence.comparisons.is_empty();
        let sides = match (is_possible, design.task) {
            (true, _) => self.sides(design),
            (false, Task::Lookup(_)) => self.sources_as_sides(design),
            (false, _) => ["Clean"; 2].map(|name| design.relation(name)),
        };
        let [left, right] = [(&sides[0], "a"), (&sides[1], "b")]
            .map(|(side, alias)| LinkSide { relation: relation(side), alias: name(alias) });
        let mut link = Link {
            name: name(&design.relation("Same")),
            select: None,
            left,
            right,
            blocks: Vec::new(),
            scoring: None,
            rules: vec![named("never", expr(ExprKind::Bool(false)))],
            checks: Vec::new(),
            review: None,
            cardinality: None,
            exempt_rule: None,
            best: None,
        };
        let mut comment = "Link: nothing here can tell one thing from another, so no records are linked.".to_owned();
        if is_possible {
            comment = "Link: weigh the evidence for each pair of records that share a block.".to_owned();
            link.blocks = self.blocks(design);
            link.scoring = Some(Scoring::Compare(self.compare(design, has_decisions && design.learned.is_none())));
            link.rules = self.rules(design);
            let overruled = design.learned.as_ref().map_or(0, |learned| learned.overruled_checks);
            for (place, Explained { node, reason }) in design.evidence.checks.iter().enumerate() {
                match overruled >> place.min(31) & 1 {
                    0 => link.checks.push(self.explained(reason, node.clone())),
                    _ => comment += &format!(" Your answers overrule a check, which is left out: \"{reason}\""),
                }
            }
            match (design.task, &design.learned) {
                (Task::Lookup(_), _) => {
                    let is_original = formula("not $x", &field("b", "is_copy"));
                    link.checks.push(self.explained("Equal rows of the reference are one candidate.", is_original));
                    link.review = Some(score_reaches((design.threshold() / 2.0).min(0.25)));
                }
                (Task::Dedup | Task::Link, Some(learned)) => {
                    link.review = Some(self.review(learned, design));
                    let policy = Some(learned.policy).filter(|policy| policy.has_cardinality);
                    link.cardinality = policy.and_then(|policy| self.cardinality(policy.pattern));
                    // Copies tie for a record, and would all lose it.
                    let has_copies = design.task == Task::Link && copy_signature(design).is_some();
                    link.exempt_rule = link.cardinality.filter(|_| has_copies).map(|_| name("copy"));
                }
                _ => {}
            }
        }
        link.best = design.task.lookup().map(|_| self.best(design, has_decisions));
        self.add(&comment, statement(StatementKind::Link(Box::new(link))));
    }

    fn explained(&mut self, reason: &str, expr: Expr) -> Expr {
        Expr { span: self.comments.add(reason), ..expr }
    }

    fn explained_name(&mut self, reason: &str, text: &str) -> Name {
        Name { span: self.comments.add(reason), ..name(text) }
    }

    fn blocks(&mut self, design: &Design) -> Vec<BlockKey> {
        let around = |function: &str, value: Expr, count: usize, reason: &str| Explained {
            node: BlockKey { key: call(function, [value, int(count)]), max: None },
            reason: reason.to_owned(),
        };
        let namesakes =
            design.common_name.clone().map(|name| around("window", name, 5, "Chains the many mentions of one name."));
        let most = if design.task == Task::Link { MOST_COPIES } else { MOST_EQUAL_ROWS };
        let equals = |column: &str, reason: &str| Explained {
            node: BlockKey { key: variable(column), max: Some(int(most)) },
            reason: reason.to_owned(),
        };
        let identical = design.task.lookup().and_then(|_| as_written(design));
        let identical = identical.map(|_| equals("as_written", "Finds the rows that are written alike."));
        let registered = register_number(design)
            .filter(|&feature| design.evidence.keys.iter().all(|key| key.node.key != variable(feature)))
            .map(|feature| equals(feature, "Finds the row with the same register number."));
        let copies = copy_signature(design).filter(|_| design.task.is_across());
        let copies = copies.map(|_| equals("signature", "Finds the rows that are only spelled differently."));
        let chained = copy_signature(design).filter(|_| design.task.lookup().is_none()).map(|_| {
            around("window", variable("signature"), 1, "Chains copies and near copies, however many there are.")
        });
        let nearest = design.neighbours.map(|neighbours| {
            let alike = |function, count| {
                around(function, variable("whole"), count, "Finds matches that agree exactly on nothing.")
            };
            match neighbours {
                Neighbours::Nearest(count) => alike("nearest", count),
                Neighbours::MinHash => {
                    let Explained { node, reason } = alike("minhash", MINHASH_BANDS);
                    Explained { node: BlockKey { max: Some(int(MINHASH_MAX)), ..node }, reason }
                }
            }
        });
        let keys = design
            .evidence
            .keys
            .iter()
            .cloned()
            .chain(namesakes)
            .chain(identical)
            .chain(registered)
            .chain(copies)
            .chain(chained)
            .chain(nearest);
        keys.map(|Explained { node, reason }| BlockKey { key: self.explained(&reason, node.key), ..node }).collect()
    }

    fn compare(&mut self, design: &Design, has_labels: bool) -> Compare {
        let mut comparisons = Vec::new();
        for (place, Explained { node, reason }) in design.evidence.comparisons.iter().enumerate() {
            let otherwise = Level { condition: None, by_frequency: false, weight: None, span: Span::default() };
            let has_else = node.levels.last().is_some_and(|level| level.condition.is_none());
            let mut levels = node.levels.iter().cloned().chain((!has_else).then_some(otherwise)).collect_vec();
            let weights = design.learned.iter().flat_map(|learned| &learned.weights[place]);
            levels.iter_mut().zip(weights).for_each(|(level, &weight)| level.weight = Some(number(weight)));
            comparisons.push(Comparison { name: self.explained_name(reason, &node.name.text), levels, ..node.clone() });
        }
        let basis = match &design.learned {
            Some(learned) if design.sole_text.is_some() => {
                let answers = if learned.answers > 0 { ", and by your answers" } else { "" };
                format!("The weights are those for look-ups, moved by how many rows seem to have a match{answers}.")
            }
            Some(learned) if learned.weights != learned.untaught.0.levels => {
                format!(
                    "The weights follow from the roles, from about {} matching pairs, and from your answers.",
                    learned.matches
                )
            }
            Some(learned) if learned.defaulted.len() < comparisons.len() => {
                format!("The weights follow from the roles, and from about {} matching pairs.", learned.matches)
            }
            _ => "There are too few matches to learn from, so the weights follow from the roles.".to_owned(),
        };
        let comment = format!(
            "{basis} They are in bits: +1 doubles the odds of a match, and a missing value adds nothing. A weight that is taken out is learned again."
        );
        Compare {
            comparisons,
            prior: design
                .learned
                .as_ref()
                .map(|learned| number(learned.prior))
                .or_else(|| design.evidence.prior.clone()),
            about: (design.learned.is_none() && design.sole_text.is_some() && design.task.is_across())
                .then(Span::default),
            labels: has_labels.then(|| relation(&design.relation("decisions"))),
            span: self.comments.add(comment),
        }
    }

    fn rules(&mut self, design: &Design) -> Vec<Named> {
        let reason = "The score is the chance of a match. Raise the threshold for fewer wrong links, and lower it for fewer missed ones.";
        let likely = Named { name: self.explained_name(reason, "likely"), value: score_reaches(design.threshold()) };
        let mut reason =
            "A rule like this one joins its records whatever they score, if they share a block and pass the checks.";
        let identical = design.task.lookup().and_then(|_| as_written(design)).map(|_| ("identical", "as_written"));
        let registered = register_number(design).map(|feature| ("registered", feature));
        let outright =
            identical.into_iter().chain(copy_signature(design).map(|_| ("copy", "signature"))).chain(registered).map(
                |(rule, column)| {
                    let value = binary(field("a", column), BinaryOp::Eq, field("b", column));
                    Named { name: self.explained_name(std::mem::take(&mut reason), rule), value }
                },
            );
        match design.task {
            Task::Dedup => [likely].into_iter().chain(outright).collect(),
            // A link is known by the first rule that it meets, and these go before others where records compete.
            Task::Link | Task::Lookup(_) => outright.chain([likely]).collect(),
            Task::Reference => outright.collect(),
        }
    }

    fn review(&mut self, learned: &Learned, design: &Design) -> Expr {
        let (threshold, is_given) = (design.threshold(), design.threshold.is_some());
        let reason = match learned.doubtful {
            _ if learned.unsure => "The data does not show clearly where matches end, so more goes to review.",
            score if score >= 0.5 => "Many strong pairs are left unlinked, so only the strongest go to review.",
            _ => "",
        };
        // Under a low threshold, the pairs just below it are the doubtful ones.
        let least = if threshold < 0.5 && (is_given || learned.doubtful < 0.5) {
            learned.doubtful.min(threshold / 2.0)
        } else {
            learned.doubtful
        };
        self.explained(reason, score_reaches(least))
    }

    fn cardinality(&mut self, pattern: Pattern) -> Option<(Cardinality, Span)> {
        let (cardinality, reason) = match pattern {
            Pattern::Pairs => {
                (Cardinality::OneToOne, "Few records have more than one strong partner, so each keeps its best.")
            }
            Pattern::OneToMany => {
                (Cardinality::OneToMany, "Only records of the first source have several strong partners.")
            }
            Pattern::ManyToOne => {
                (Cardinality::ManyToOne, "Only records of the second source have several strong partners.")
            }
            Pattern::Clusters => return None,
        };
        Some((cardinality, self.comments.add(reason)))
    }

    pub(super) fn entity(&mut self, design: &Design, has_decisions: bool) {
        let is_resolved = !design.task.has_reference();
        let policy = design.learned.as_ref().map(|learned| learned.policy).filter(|_| is_resolved);
        let consensus = policy.map_or((design.task == Task::Dedup).then_some(0.5), |policy| policy.consensus);
        let is_usual = |least| least == Tunables::default().consensus && design.entity_type == EntityType::People;
        let consensus = consensus.map(|least| if is_usual(least) { CONSENSUS_AMONG_PEOPLE } else { least });
        let linkage = consensus.map_or(Linkage::Connected, |least| Linkage::Consensus(number(least)));
        let reason = match policy.map(|policy| policy.pattern) {
            Some(Pattern::Clusters) => {
                "Many records have several matches, of which the worst are far apart. So two groups join if a fair share of their pairs match, but never through one stray link. "
            }
            _ if design.task.is_across() => "",
            _ => "Few records have more than one match, so two groups join only if half of their pairs match. ",
        };
        let entity = Entity {
            name: name(&design.relation("Entity")),
            key: None,
            links: vec![name(&design.relation("Same"))],
            linkage,
            one_per_source: false,
            abstains: is_resolved,
            decisions: has_decisions.then(|| relation(&design.relation("decisions"))),
            earlier_ids: design.earlier_ids.as_ref().map(|_| relation(&design.relation(EARLIER_IDS)).into()),
        };
        let comment = match design.task {
            Task::Lookup(_) => {
                "Each row of the reference with the rows that match it, for the review page and audits.".to_owned()
            }
            Task::Reference => {
                "Equal rows are one entity, and no others are. The weights serve the rows that are looked up."
                    .to_owned()
            }
            _ => format!("{reason}A record that fits two conflicting entities joins neither, and goes to review."),
        };
        self.add(&comment, statement(StatementKind::Entity(entity)));
    }
}

fn score_reaches(least: f64) -> Expr {
    binary(variable("score"), BinaryOp::GreaterEq, number(least))
}
