//! An audit in plain words, for the terminal, the page and the report.

use std::path::Path;

use hil_master_data::Result;
use hil_model::audit::Interval;
use serde_json::{Value, json};

use super::Audit;
use crate::answers::staging;
use crate::report::{UNCHECKED, with_accuracy};
use crate::text::count;

/// An interval of so many points has no best guess worth giving.
const VAGUE: f64 = 50.0;

/// Rounded outwards, so that an interval never looks tighter than it is.
fn in_words(Interval { estimate, low, high }: Interval, what: &str) -> Option<String> {
    let percent = |share: f64, round: fn(f64) -> f64| round((share * 1e6).round() / 1e3) / 10.0;
    let (about, low, high) = (percent(estimate?, f64::round), percent(low, f64::floor), percent(high, f64::ceil));
    Some(match high - low {
        VAGUE.. => format!("Anything from {low}% to {high}% {what}: more answers are needed."),
        _ => format!("About {about}% {what} (from {low}% to {high}%)."),
    })
}

impl Audit {
    /// What the answers show, a sentence at a time.
    pub fn findings(&self) -> Vec<String> {
        let precision = in_words(self.precision, "of the merged pairs are right");
        let recall = in_words(self.recall, "of the matching pairs were found");
        let answered = count(self.answered, "random pair", "random pairs");
        match (precision, recall) {
            _ if self.answered == 0 => vec!["No pair of the sample has an answer yet.".to_owned()],
            (None, None) => vec![format!(
                "The answers on {answered} show neither how many merges are right nor how many are missing."
            )],
            (precision, recall) => vec![
                precision.unwrap_or_else(|| "No answer shows how many of the merged pairs are right.".to_owned()),
                recall.unwrap_or_else(|| "No answer shows how many matches were missed.".to_owned()),
                format!("That is by the answers on {answered}, with 95% confidence."),
            ],
        }
    }

    pub fn blind_spot(&self) -> String {
        format!(
            "It cannot see matches that the rules never compared or gave next to no chance: misses were sought among {}, so true recall may be lower. It takes the answers to be right.",
            count(self.searched as usize, "likeliest unmerged pair", "likeliest unmerged pairs")
        )
    }

    /// The figures of an earlier result say nothing of this one, so they go under `earlier`.
    pub fn to_json(&self) -> Value {
        let of =
            |interval: Interval| json!({"estimate": interval.estimate, "low": interval.low, "high": interval.high});
        let current = |measured: Interval| of(if self.is_current { measured } else { Interval::UNKNOWN });
        let earlier = (!self.is_current).then(|| json!({"precision": of(self.precision), "recall": of(self.recall)}));
        json!({
            "precision": current(self.precision), "recall": current(self.recall),
            "drawn": self.drawn, "answered": self.answered, "earlier": earlier, "cannot_see": self.blind_spot(),
        })
    }

    fn for_report(&self) -> String {
        match self.answered {
            0 => UNCHECKED.to_owned(),
            _ if self.is_current => format!("{} {}", self.findings().join(" "), self.blind_spot()),
            _ => format!("{UNCHECKED} The entities have changed since the last audit."),
        }
    }
}

/// Has the report at `path` open with the audit of its folder. Gives its new text, if both are there.
pub fn update_report(path: &Path, audit: Option<&Audit>) -> Result<Option<String>> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // A run is not to fail for a spoilt sample, which `hil audit` will explain.
    let Some(audit) = audit.cloned().or_else(|| Audit::of_folder(folder).ok()?) else { return Ok(None) };
    let Ok(report) = std::fs::read_to_string(path) else { return Ok(None) };
    let updated = with_accuracy(&report, &audit.for_report());
    if let Some(text) = updated.as_ref().filter(|text| **text != report) {
        let mut staging = staging(folder);
        staging.stage_text(path, text).and_then(|()| staging.commit())?;
    }
    Ok(updated)
}
