//! Charts in inline SVG. Their widths are shares of the page's, so their text keeps its size on a narrow screen.

use maud::{Markup, html};

use crate::text::{count, number};

fn along(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

/// Its number stands beside it, so a screen reader can pass it over.
pub(super) fn bar(share: f64) -> Markup {
    html! { svg.bar aria-hidden="true" { @if share > 0.0 { rect.plain width=(along(share.max(0.003))) height="100%" rx="2" {} } } }
}

pub(super) fn gauge(share: f64) -> Markup {
    html! { svg.bar aria-hidden="true" { rect.track width="100%" height="100%" rx="2" {} rect.plain width=(along(share)) height="100%" rx="2" {} } }
}

/// From zero to `value`, on an axis from `low` to `high`.
pub(super) fn signed_bar(value: f64, (low, high): (f64, f64)) -> Markup {
    let place = |value: f64| (value - low) / (high - low).max(1e-9);
    let (start, end) = (place(value.min(0.0)), place(value.max(0.0)));
    html! { svg.bar aria-hidden="true" {
        rect class=(if value < 0.0 { "against" } else { "linked" }) x=(along(start)) width=(along(end - start)) height="100%" {}
        line.axis x1=(along(place(0.0))) x2=(along(place(0.0))) y1="-6" y2="18" {}
    } }
}

pub(super) struct Bin {
    pub count: usize,
    pub class: &'static str,
    pub range: String,
}

/// Each tick, and the threshold, is at a share of the width. Heights go by logarithm, as most pairs are in few bins.
pub(super) fn histogram(bins: &[Bin], ticks: &[(f64, String)], threshold: Option<(f64, String)>) -> Markup {
    const TOP: f64 = 30.0;
    const BASE: f64 = 200.0;
    let decades = (bins.iter().map(|bin| bin.count).max().unwrap_or(0).max(10) as f64).log10();
    // One pair still gets a bar.
    let top = |count: f64| BASE - (BASE - TOP) * (count.log10() + 0.3) / (decades + 0.3);
    let width = 1.0 / bins.len() as f64;
    let anchor = |at: f64| {
        if at < 0.03 {
            "start"
        } else if at > 0.97 {
            "end"
        } else {
            "middle"
        }
    };
    html! { div.histogram { svg role="img" aria-label="The number of pairs at each score" height="226" {
        @for power in (0..=decades as u32).map(|decade| 10_u64.pow(decade)) {
            @let y = format!("{:.1}", top(power as f64));
            line.grid x1="0" x2="100%" y1=(y) y2=(y) {}
            text x="-8" y=(y) dy="4" text-anchor="end" { (number(power)) }
        }
        @for (place, bin) in bins.iter().enumerate().filter(|(_, bin)| bin.count > 0) {
            @let y = top(bin.count as f64);
            rect class=(bin.class) x=(along((place as f64 + 0.06) * width)) width=(along(0.88 * width)) y=(format!("{y:.1}")) height=(format!("{:.1}", BASE - y)) {
                title { (bin.range) ": " (count(bin.count, "pair", "pairs")) }
            }
        }
        line.axis x1="0" x2="100%" y1=(BASE) y2=(BASE) {}
        @for (at, label) in ticks { text x=(along(*at)) y=(BASE + 18.0) text-anchor=(anchor(*at)) { (label) } }
        @if let Some((at, label)) = threshold {
            line.threshold x1=(along(at)) x2=(along(at)) y1="18" y2=(BASE) {}
            text.strong x=(along(at)) y="12" text-anchor=(if at > 0.8 { "end" } else if at < 0.2 { "start" } else { "middle" }) { (label) }
        }
    } } }
}
