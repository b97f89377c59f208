//! The link and its entities.

use hil_lang::Span;
use hil_lang::ast::{
    BinaryOp, BlockKey, Cardinality, Compare, Comparison, Entity, Expr, ExprKind, Level, Link, LinkSide, Linkage, Name,
    Named, Scoring, StatementKind,
};
use hil_model::{Learned, Pattern};
use itertools::Itertools;

use super::{Rules, signature};
use crate::design::Design;
use crate::earlier_ids::EARLIER_IDS;
use crate::pack::Explained;
use crate::syntax::{binary, call, expr, field, int, name, named, number, relation, statement, variable};

impl Rules {
    pub(super) fn link(&mut self, design: &Design, has_labels: bool) {
        let is_possible = !design.evidence.comparisons.is_empty();
        let sides = if is_possible { self.sides(design) } else { ["Clean"; 2].map(|name| design.relation(name)) };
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
        };
        let mut comment = "Link: nothing here can tell one thing from another, so no records are linked.".to_owned();
        if is_possible {
            comment = "Link: weigh the evidence for each pair of records that share a block.".to_owned();
            link.blocks = self.blocks(design);
            link.scoring = Some(Scoring::Compare(self.compare(design, has_labels)));
            link.rules = self.rules(design);
            let overruled = design.learned.as_ref().map_or(0, |learned| learned.overruled_checks);
            for (place, Explained { node, reason }) in design.evidence.checks.iter().enumerate() {
                match overruled >> place.min(31) & 1 {
                    0 => link.checks.push(self.explained(reason, node.clone())),
                    _ => comment += &format!(" Your answers overrule a check, which is left out: \"{reason}\""),
                }
            }
            link.review = design.learned.as_ref().map(|learned| self.review(learned, design));
            let policy = design.learned.as_ref().map(|learned| learned.policy).filter(|policy| policy.has_cardinality);
            link.cardinality = policy.and_then(|policy| self.cardinality(policy.pattern));
        }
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
        let copies = signature(&design.features).map(|_| {
            around("window", variable("signature"), 1, "Chains copies and near copies, however many there are.")
        });
        let nearest = design
            .neighbours
            .map(|count| around("nearest", variable("whole"), count, "Finds matches that agree exactly on nothing."));
        let keys = design.evidence.keys.iter().cloned().chain(namesakes).chain(copies).chain(nearest);
        keys.map(|Explained { node, reason }| BlockKey { key: self.explained(&reason, node.key), ..node }).collect()
    }

    fn compare(&mut self, design: &Design, has_labels: bool) -> Compare {
        let mut comparisons = Vec::new();
        for (place, Explained { node, reason }) in design.evidence.comparisons.iter().enumerate() {
            let otherwise = Level { condition: None, by_frequency: false, weight: None, span: Span::default() };
            let mut levels = node.levels.iter().cloned().chain([otherwise]).collect_vec();
            let weights = design.learned.iter().flat_map(|learned| &learned.weights[place]);
            levels.iter_mut().zip(weights).for_each(|(level, &weight)| level.weight = Some(number(weight)));
            comparisons.push(Comparison { name: self.explained_name(reason, &node.name.text), levels, ..node.clone() });
        }
        let basis = match &design.learned {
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
            prior: design.learned.as_ref().map(|learned| number(learned.prior)),
            labels: has_labels.then(|| relation(&design.relation("decisions"))),
            span: self.comments.add(comment),
        }
    }

    fn rules(&mut self, design: &Design) -> Vec<Named> {
        let reason = "The score is the chance of a match. Raise the threshold for fewer wrong links, and lower it for fewer missed ones.";
        let mut rules =
            vec![Named { name: self.explained_name(reason, "likely"), value: score_reaches(design.threshold()) }];
        if signature(&design.features).is_some() {
            let reason = "A rule like this one joins its records whatever they score, if they share a block and pass the checks.";
            let value = binary(field("a", "signature"), BinaryOp::Eq, field("b", "signature"));
            rules.push(Named { name: self.explained_name(reason, "copy"), value });
        }
        rules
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
        let policy = design.learned.as_ref().map(|learned| learned.policy);
        let consensus = policy.map_or((!design.across).then_some(0.5), |policy| policy.consensus);
        let linkage = consensus.map_or(Linkage::Connected, |least| Linkage::Consensus(number(least)));
        let reason = match policy.map(|policy| policy.pattern) {
            Some(Pattern::Clusters) => {
                "Many records have several matches, of which the worst are far apart. So two groups join if a fair share of their pairs match, but never through one stray link. "
            }
            _ if design.across => "",
            _ => "Few records have more than one match, so two groups join only if half of their pairs match. ",
        };
        let entity = Entity {
            name: name(&design.relation("Entity")),
            key: None,
            links: vec![name(&design.relation("Same"))],
            linkage,
            one_per_source: false,
            abstains: true,
            decisions: has_decisions.then(|| relation(&design.relation("decisions"))),
            earlier_ids: design.earlier_ids.as_ref().map(|_| relation(&design.relation(EARLIER_IDS)).into()),
        };
        let comment = format!("{reason}A record that fits two conflicting entities joins neither, and goes to review.");
        self.add(&comment, statement(StatementKind::Entity(entity)));
    }
}

fn score_reaches(least: f64) -> Expr {
    binary(variable("score"), BinaryOp::GreaterEq, number(least))
}
