//! What the report says of a link: its blocks, its evidence and its scores.

use hil_matcher::program::bits;
use itertools::Itertools;
use maud::{Markup, html};

use super::charts::{self, Bin};
use super::{percent, shown, tally};
use crate::inspect::LinkOverview;
use crate::text::{count, number, score};

const BINS: usize = 40;

/// Chances are drawn by their bits, up to so many from even odds.
const MOST_BITS: f64 = 30.0;

pub(super) fn blocking(link: &LinkOverview) -> Markup {
    let own = &link.blocking;
    let most = own.keys.iter().map(|key| key.pairs).max().unwrap_or(0).max(1);
    html! {
        p {
            @if own.keys.is_empty() { "The blocks were derived from the rules. " } @else { "Two records are compared only if they share a key. " }
            "That left " (number(own.pairs)) " of the " (number(own.possible_pairs)) " possible pairs, or "
            (percent(own.pairs as f64, own.possible_pairs as f64)) "."
        }
        @if !own.keys.is_empty() { div.scroll tabindex="0" { table {
            thead { tr { th { "Key" } th colspan="2" { "Pairs" } th { "Largest blocks" } } }
            tbody { @for key in &own.keys { tr {
                th scope="row" { code { (shown(&key.key)) } }
                td.number { (number(key.pairs)) }
                td.gauge { (charts::bar(key.pairs as f64 / most as f64)) }
                td.wide {
                    @for block in key.largest.iter().take(3) { (tally(&block.value, block.records)) }
                    @if key.skipped > 0 { span.quiet { (count(key.skipped, "larger one is", "larger ones are")) " skipped" } }
                }
            } } }
        } } }
    }
}

pub(super) fn evidence(link: &LinkOverview) -> Markup {
    let weights = link.scales.iter().flat_map(|scale| &scale.levels).map(|(_, weight)| *weight);
    let axis = weights.fold((0.0_f64, 0.0_f64), |(low, high), weight| (low.min(weight), high.max(weight)));
    html! {
        @if let Some(prior) = link.prior {
            p {
                "A pair starts at " (signed(prior)) " bits. Each comparison adds the weight of its first level that holds, "
                "and each bit doubles the odds of a match. A missing value adds nothing."
            }
            div.flowing { @for scale in &link.scales { table.weights {
                caption { (shown(&scale.name)) }
                @for (level, weight) in &scale.levels { tr {
                    td { code { (shown(level)) } }
                    td.number { (signed(*weight)) }
                    td.bar { (charts::signed_bar(*weight, axis)) }
                } }
            } } }
        }
        p { "A pair is linked if a rule holds" @if !link.checks.is_empty() { " and no check fails" } "." }
        table {
            thead { tr { th { "Rule" } th { "Condition" } th.number { "Links" } } }
            tbody {
                @for (name, condition, links) in &link.rules {
                    tr { th scope="row" { (shown(name)) } td { code { (condition) } } td.number { (number(*links as u64)) } }
                }
                @for check in &link.checks { tr { td.quiet { "check" } td colspan="2" { code { (check) } } } }
            }
        }
    }
}

fn signed(bits: f64) -> String {
    format!("{bits:+.1}").replace('-', "−")
}

pub(super) fn scores(link: &LinkOverview) -> Markup {
    let Some((least, most)) = link.scores.iter().copied().minmax().into_option() else { return html! {} };
    let is_chance = link.prior.is_some();
    let (low, high) = if is_chance { (-MOST_BITS, MOST_BITS) } else { (least.min(0.0), most.max(1.0)) };
    let share = |score: f64| {
        ((if is_chance { bits(score.clamp(0.0, 1.0)) } else { score } - low) / (high - low)).clamp(0.0, 1.0)
    };
    let value = |share: f64| low + share * (high - low);
    let label = |share: f64| {
        if is_chance { signed(value(share)).replace(".0", "").replace("+0", "0") } else { score(value(share)) }
    };
    let counts = link.scores.iter().counts_by(|&score| ((share(score) * BINS as f64 + 1e-9) as usize).min(BINS - 1));
    let bin = |place: usize| {
        let [start, middle, end] = [0.0, 0.5, 1.0].map(|part| (place as f64 + part) / BINS as f64);
        let reaches = |threshold: Option<f64>| threshold.is_some_and(|threshold| middle >= share(threshold));
        let class = if reaches(link.threshold) {
            "linked"
        } else if reaches(link.review_threshold) {
            "doubtful"
        } else {
            "apart"
        };
        Bin {
            count: counts.get(&place).copied().unwrap_or(0),
            class,
            range: format!("{} to {}", label(start), label(end)),
        }
    };
    let steps = if is_chance { 6 } else { 5 };
    let ticks = (0..=steps).map(|step| f64::from(step) / f64::from(steps)).map(|at| (at, label(at))).collect_vec();
    let threshold =
        link.threshold.map(|threshold| (share(threshold), format!("threshold: score {}", score(threshold))));
    html! {
        p {
            @if link.looked_up.is_some() { "The rows' best candidates, each set against its rivals" }
            @else if (link.scores.len() as u64) < link.blocking.pairs { "A sample of " (number(link.scores.len() as u64)) " of the compared pairs" } @else { "The compared pairs" }
            @if is_chance { ", by their total weight in bits. The ends hold all that lie beyond. " } @else { ", by their score. " }
            "The heights are logarithmic. The fewer pairs lie near the threshold, the clearer the result."
        }
        (charts::histogram(&(0..BINS).map(bin).collect_vec(), &ticks, threshold))
        @if let Some(threshold) = link.threshold { p.legend {
            span.apart { "too low" }
            @if link.review_threshold.is_some_and(|review| review < threshold) { span.doubtful { "doubtful" } }
            span.linked { "high enough to link" }
        } }
    }
}
