//! The link and its entities.

use hil_lang::quote::comment;
use hil_matcher::learn::Pattern;
use itertools::Itertools;

use super::wrapped;
use crate::plan::Plan;

/// The score from which a pair is linked.
const LINKED: f64 = 0.5;

/// The left and the right relation of the link.
pub(crate) fn cleaned_relations(plan: &Plan) -> [String; 2] {
    if plan.across { ["First", "Second"] } else { ["Clean", "Clean"] }.map(|name| plan.relation(name))
}

pub(super) fn link(plan: &Plan, labels: bool) -> String {
    let [left, right] = cleaned_relations(plan);
    let start = format!("create link {}\nfrom {left} a, {right} b\n", plan.relation("Same"));
    if plan.comparisons.is_empty() {
        let reason = comment("Link: nothing here can tell one thing from another, so no records are linked.", "");
        return format!("\n{reason}\n{start}match using never: false;\n");
    }
    let mut text = format!(
        "\n-- Link: weigh the evidence for each pair of records that share a block.\n\n{start}{}{}",
        blocks(plan),
        compare(plan)
    );
    if labels {
        text += &format!("labels {}\n", plan.relation("decisions"));
    }
    text += &comment("The prior is set so that matches end at this score. Raise the score for fewer wrong links.", "");
    text += &format!("match using likely: score >= {LINKED}\n");
    for check in &plan.checks {
        text += &format!("{}check {}\n", comment(check.reason, ""), check.condition);
    }
    if let Some(learned) = &plan.learned {
        let reason = match learned.doubtful {
            _ if learned.unsure => "The data does not show clearly where matches end, so more goes to review.",
            score if score >= LINKED => "Many strong pairs are left unlinked, so only the strongest go to review.",
            _ => "",
        };
        text += &format!("{}review when score >= {}", comment(reason, ""), learned.doubtful);
    }
    let cardinality = match plan.learned.as_ref().filter(|_| plan.across).map(|learned| learned.pattern) {
        Some(Pattern::Pairs) => Some(("1:1", "Few records have more than one strong partner, so each keeps its best.")),
        Some(Pattern::OneToMany) => Some(("1:N", "Only records of the first source have several strong partners.")),
        Some(Pattern::ManyToOne) => Some(("N:1", "Only records of the second source have several strong partners.")),
        _ => None,
    };
    if let Some((cardinality, reason)) = cardinality {
        text += &format!("\n{}cardinality {cardinality}", comment(reason, ""));
    }
    text + ";\n"
}

fn blocks(plan: &Plan) -> String {
    let nearest = plan
        .neighbours
        .map(|count| (format!("nearest(whole, {count})"), "finds matches that agree exactly on nothing".to_owned()));
    let keys = plan.keys.iter().map(|key| {
        let cost = format!("{:.1} pairs a record", key.cost);
        let reason = match key.found.filter(|&share| share >= 0.001) {
            Some(share) => format!("finds {:.1}% of a sample's plausible pairs, for {cost}", 100.0 * share),
            None => format!("survives errors in the other columns, for {cost}"),
        };
        (format!("{} max {}", key.formula, key.max), reason)
    });
    let namesakes = plan
        .common_name
        .as_ref()
        .map(|name| (format!("window({name}, 5)"), "chains the many mentions of one name".to_owned()));
    let keys = keys.chain(namesakes).chain(nearest).collect_vec();
    let line = |(place, (key, reason)): (usize, &(String, String))| {
        format!("  {key}{} -- {reason}\n", if place + 1 < keys.len() { "," } else { "" })
    };
    let intro = comment("Each key was chosen for what it adds to those above it.", "");
    format!("{intro}block by\n{}", keys.iter().enumerate().map(line).join(""))
}

fn compare(plan: &Plan) -> String {
    let comparisons = plan.comparisons.iter().enumerate().map(|(place, comparison)| {
        let weights = plan.learned.as_ref().map(|learned| &learned.weights[place]);
        let levels = comparison.levels.iter().map(String::as_str).chain(["else"]).enumerate();
        let levels = levels
            .map(|(level, test)| weights.map_or(test.to_owned(), |weights| format!("{test} => {}", weights[level])));
        let start = format!("  {}{}: ", comparison.name, if comparison.by_degree { " by degree" } else { "" });
        wrapped(&start, levels, " | ", "\n    | ")
    });
    let comparisons = { comparisons }.join(",\n");
    let Some(learned) = &plan.learned else { return format!("compare\n{comparisons}\n") };
    let basis = match learned.matches {
        _ if learned.defaulted.len() == plan.comparisons.len() => {
            "There are too few matches to learn from, so the weights are mostly defaults.".to_owned()
        }
        matches => format!("The weights were learned from about {matches} matching pairs."),
    };
    let intro = format!(
        "{basis} They are in bits: +1 doubles the odds of a match, and a missing value adds nothing. A weight that is taken out is learned again."
    );
    format!("{}compare\n{comparisons}\nprior {}\n", comment(&intro, ""), learned.prior)
}

pub(super) fn entity(plan: &Plan, has_decisions: bool) -> String {
    let (reason, average) = match plan.learned.as_ref().map(|learned| learned.pattern) {
        _ if plan.across => (None, String::new()),
        Some(Pattern::Clusters) => (
            Some(
                "Many records have several matches, of which the worst are far apart. So two groups join on a low mean score, but never through one stray link.",
            ),
            " cluster by average >= 0.3".to_owned(),
        ),
        _ => (
            Some("Few records have more than one match, so two groups join only if most of their pairs are linked."),
            " cluster by average >= 0.5".to_owned(),
        ),
    };
    let [entity, same, decisions] = ["Entity", "Same", "decisions"].map(|name| plan.relation(name));
    let decisions = if has_decisions { format!(" decisions {decisions}") } else { String::new() };
    format!("\n{}create entity {entity} from {same}{average}{decisions};\n", comment(reason.unwrap_or_default(), ""))
}
