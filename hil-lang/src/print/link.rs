//! `create link` and `create entity`.

use super::query::select_items;
use super::{Printer, clause, listed, name, names};
use crate::Span;
use crate::ast::{BlockKey, Cardinality, Comparison, Entity, Level, Link, LinkSide, Linkage, Named, Scoring};

impl Printer<'_> {
    pub(super) fn link(&self, link: &Link) -> String {
        let side = |side: &LinkSide| format!("{} {}", self.relation(&side.relation), name(&side.alias));
        let key =
            |BlockKey { key, max }: &BlockKey| self.line(key.span, format!("{key}{}", clause(" max ", max.as_ref())));
        let rule = |rule: &Named| self.line(rule.name.span, format!("{}: {}", name(&rule.name), rule.value));
        let mut text = format!("create link {}", name(&link.name));
        text += &clause(" as select ", link.select.as_deref().map(select_items));
        text += &format!("\nfrom {}, {}", side(&link.left), side(&link.right));
        text += &clause("\nblock by", Some(listed(&link.blocks, ",", key)));
        text.extend(link.scoring.as_ref().map(|scoring| self.scoring(scoring)));
        text += &format!("\nmatch using{}", listed(&link.rules, ",", rule));
        text.extend(
            link.checks.iter().map(|check| self.line(check.span, format!("check {}", check.by_alternatives()))),
        );
        text.extend(link.review.as_ref().map(|review| self.line(review.span, format!("review when {review}"))));
        text.extend(link.cardinality.map(|(cardinality, span)| {
            let ratio = match cardinality {
                Cardinality::OneToOne => "1:1",
                Cardinality::OneToMany => "1:N",
                Cardinality::ManyToOne => "N:1",
            };
            self.line(span, format!("cardinality {ratio}{}", clause(" except ", link.exempt_rule.as_ref().map(name))))
        }));
        text.extend(link.best.as_ref().map(|best| {
            let decisions = best.decisions.as_ref().map(|decisions| self.relation(decisions));
            let options = [
                clause(" lead ", best.lead.as_ref()),
                clause(" rivals by ", best.rivals_by.as_ref()),
                clause(" decisions ", decisions),
            ];
            self.line(best.span, format!("best {}{}", best.count, options.concat()))
        }));
        text
    }

    /// `code` on a new line, under its comment.
    fn line(&self, span: Span, code: String) -> String {
        format!("\n{}{code}", self.comments.at(span))
    }

    fn scoring(&self, scoring: &Scoring) -> String {
        let compare = match scoring {
            Scoring::Expression(score) => return self.line(score.span, format!("score {score}")),
            Scoring::Compare(compare) => compare,
        };
        let comparisons =
            listed(&compare.comparisons, ",", |written| self.line(written.name.span, comparison(written)));
        let about = clause(" ", compare.about.map(|_| "about"));
        let prior = compare.prior.as_ref().map(|prior| self.line(prior.span, format!("prior{about} {prior}")));
        let labels = clause("\nlabels ", compare.labels.as_ref().map(|labels| self.relation(labels)));
        self.line(compare.span, format!("compare{comparisons}{}{labels}", prior.unwrap_or_default()))
    }

    pub(super) fn entity(&self, entity: &Entity) -> String {
        [
            format!("create entity {}", name(&entity.name)),
            clause(" key ", entity.key.as_ref().map(name)),
            format!(" from {}", names(&entity.links)),
            match &entity.linkage {
                Linkage::Connected => String::new(),
                Linkage::Average(least) => format!(" cluster by average >= {least}"),
                Linkage::Consensus(least) => format!(" cluster by consensus >= {least}"),
            },
            clause(" ", entity.one_per_source.then_some("one per source")),
            clause(" ", entity.abstains.then_some("abstain")),
            clause(" decisions ", entity.decisions.as_ref().map(|decisions| self.relation(decisions))),
            clause(" ids from ", entity.earlier_ids.as_ref().map(|ids| self.relation(ids))),
        ]
        .concat()
    }
}

fn comparison(comparison: &Comparison) -> String {
    let level = |level: &Level| {
        let condition = level.condition.as_ref().map_or("else".to_owned(), ToString::to_string);
        condition + if level.by_frequency { " by frequency" } else { "" } + &clause(" => ", level.weight.as_ref())
    };
    let role = clause(" as ", comparison.role.as_ref().map(name));
    let degree = if comparison.by_degree { " by degree" } else { "" };
    format!("{}{role}{degree}: {}", name(&comparison.name), listed(&comparison.levels, " | ", level))
}
