//! Writing learned weights into the text of a rule file.

use std::ops::Range;

use hil_lang::ast::{Compare, Scoring};
use hil_model::Learned;

use super::Script;

/// What the `compare` of a link learned.
#[derive(Clone, Debug)]
pub struct Lesson {
    pub link: String,
    pub learned: Learned,
}

impl Script {
    /// The text of the rule file with what its own links learned written in; `None` if they learned nothing.
    pub fn with_lessons(&self, lessons: &[Lesson]) -> Option<String> {
        let mut added = Vec::new();
        for link in self.links().filter(|link| link.name.span.file == self.root) {
            let lesson = lessons.iter().find(|lesson| lesson.link == link.name.text);
            if let (Some(lesson), Some(Scoring::Compare(compare))) = (lesson, &link.scoring) {
                added.extend(edits(compare, &lesson.learned));
            }
        }
        added.sort_by_key(|(place, _)| place.end);
        let mut text = self.text().to_owned();
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        for (place, words) in added.iter().rev() {
            text.replace_range(place.clone(), &words.replace('\n', line_end));
        }
        (!added.is_empty()).then_some(text)
    }
}

/// Each text, with the bytes that it replaces.
fn edits(compare: &Compare, learned: &Learned) -> Vec<(Range<usize>, String)> {
    let (mut edits, mut end) = (Vec::new(), compare.span.end);
    for (comparison, weights) in compare.comparisons.iter().zip(&learned.weights) {
        for (level, weight) in comparison.levels.iter().zip(weights) {
            end = level.span.end;
            edits.extend(match &level.weight {
                None => Some((end..end, format!(" => {weight}"))),
                Some(start) => compare.about.map(|_| (start.span.start..start.span.end, weight.to_string())),
            });
        }
        edits.extend(weights.get(comparison.levels.len()).map(|weight| (end..end, format!(" | else => {weight}"))));
    }
    edits.extend(match &compare.prior {
        None => Some((end..end, format!("\nprior {}", learned.prior))),
        Some(start) => compare.about.map(|about| (about.start..start.span.end, learned.prior.to_string())),
    });
    edits
}
