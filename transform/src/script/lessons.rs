//! Writing learned weights into the text of a rule file.

use hil_lang::Span;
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
                added.extend(insertions(compare, &lesson.learned));
            }
        }
        added.sort_by_key(|(span, _)| span.end);
        let mut text = self.text().to_owned();
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        added.iter().rev().for_each(|(span, words)| text.insert_str(span.end, &words.replace('\n', line_end)));
        (!added.is_empty()).then_some(text)
    }
}

/// Each text goes at the end of its span.
fn insertions(compare: &Compare, learned: &Learned) -> Vec<(Span, String)> {
    let (mut insertions, mut last) = (Vec::new(), compare.span);
    for (comparison, weights) in compare.comparisons.iter().zip(&learned.weights) {
        for (level, weight) in comparison.levels.iter().zip(weights) {
            last = level.span;
            insertions.extend(level.weight.is_none().then(|| (last, format!(" => {weight}"))));
        }
        insertions.extend(weights.get(comparison.levels.len()).map(|weight| (last, format!(" | else => {weight}"))));
    }
    insertions.extend(compare.prior.is_none().then(|| (last, format!("\nprior {}", learned.prior))));
    insertions
}
