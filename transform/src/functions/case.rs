//! Names and addresses in ordinary case.

use super::Shape::Text;
use super::words::Words;
use super::{AddressParts, Builtin, builtin};

pub(super) const FUNCTIONS: &[Builtin] =
    &[builtin(&["ordinary_case"], &[Text], Text, |args| Ok(args.map_text(ordinary_case)))];

/// They stay small between other words.
static PARTICLES: Words =
    Words::new("van von der den de del della di da du des la le les of the and upon on am an im sur en");
static CAPITALS: Words = Words::new("ii iii iv po gpo ne nw se sw bp");

/// A text that has both cases is taken to be as it is meant.
fn ordinary_case(text: &str, out: &mut String) {
    let (has_capitals, has_small) = (text.chars().any(char::is_uppercase), text.chars().any(char::is_lowercase));
    if has_capitals == has_small {
        return out.push_str(text);
    }
    let lower = text.to_lowercase();
    let region =
        if text.contains(',') { AddressParts::of(&text.to_uppercase()).region.to_lowercase() } else { String::new() };
    let is_region = |word: &str, rest: &str| {
        word == region && word.len() <= 3 && !rest.split([' ', ',']).any(|later| later == word)
    };
    let mut start = 0;
    for piece in lower.split_inclusive(|character: char| !character.is_alphanumeric()) {
        let (word, before) = (piece.trim_end_matches(|character: char| !character.is_alphanumeric()), &lower[..start]);
        start += piece.len();
        let suffix = word.trim_start_matches(|character: char| character.is_ascii_digit());
        let is_inside = before.trim_end_matches([' ', '-']).ends_with(char::is_alphabetic)
            && start < lower.len()
            && piece.ends_with([' ', '-']);
        if suffix != word && matches!(suffix, "st" | "nd" | "rd" | "th")
            || word == "s" && before.ends_with(['\'', '’'])
            || is_inside && PARTICLES.contains(word)
        {
            out.push_str(piece);
        } else if word.contains(|character: char| character.is_ascii_digit())
            || CAPITALS.contains(word)
            || is_region(word, &lower[start..])
        {
            out.push_str(&piece.to_uppercase());
        } else {
            let is_capital = |place: usize| place == 0 || place == 2 && word.starts_with("mc");
            for (place, character) in piece.chars().enumerate() {
                if is_capital(place) { out.extend(character.to_uppercase()) } else { out.push(character) }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ordinary_case;

    #[test]
    fn either_single_case_gives_the_ordinary_one() {
        for text in [
            "Mary-Jane O'Neill",
            "Ian McAllister III",
            "Piet van der Meer",
            "12B St John's Road NW",
            "PO Box 7",
            "4 Oak Ct, Hartford, CT 06103",
            "5 21st Street",
            "Émile Le",
            "Stoke-on-Trent",
        ] {
            for given in [text.to_owned(), text.to_uppercase(), text.to_lowercase()] {
                let mut out = String::new();
                ordinary_case(&given, &mut out);
                assert_eq!(out, text);
            }
        }
    }
}
