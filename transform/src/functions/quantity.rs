//! Quantities with units, such as the size of a pack, in one spelling each.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

use super::Shape::{Text, Texts};
use super::{Builtin, builtin};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin(&["quantities"], &[Text], Texts, |args| {
        let text = args.text(0);
        Ok(args
            .text_lists(|row, push| text(row).map(|text| quantities(text).iter().for_each(|quantity| push(quantity)))))
    }),
    builtin(&["without_quantities"], &[Text], Text, |args| {
        Ok(args.map_text(|text, out| out.push_str(&QUANTITY.replace_all(text, " ").split_whitespace().join(" "))))
    }),
];

/// The spellings of a unit, how many base units it is, and that base unit.
const UNITS: [(&str, f64, &str); 17] = [
    ("mg", 0.001, "g"),
    ("g gr gm gms gram grams gramm gramme grammes", 1.0, "g"),
    ("kg kgs kilo kilos kilogram kilograms", 1000.0, "g"),
    ("oz ounce ounces", 28.3495, "g"),
    ("lb lbs pound pounds", 453.592, "g"),
    ("ml", 1.0, "ml"),
    ("cl", 10.0, "ml"),
    ("dl", 100.0, "ml"),
    ("l lt ltr litre litres liter liters", 1000.0, "ml"),
    ("floz", 29.5735, "ml"),
    ("gal gallon gallons", 3785.41, "ml"),
    ("mb", 0.001, "gb"),
    ("gb", 1.0, "gb"),
    ("tb", 1000.0, "gb"),
    ("inch inches zoll", 1.0, "inch"),
    ("pack pk pcs pc piece pieces count ct", 1.0, "pack"),
    ("stk stück", 1.0, "pack"),
];

/// Either `pack of 6`; or a number and a unit, perhaps with a count as in `6 x 330ml` or `330ml x 6`.
static QUANTITY: LazyLock<Regex> = LazyLock::new(|| {
    let units = UNITS.iter().flat_map(|(spellings, ..)| spellings.split(' ')).join("|");
    let pattern = format!(
        r"(?i)(?-u:\b)(?:(?:pack|box|case|set) of (?<of>[0-9]+)|(?:(?<before>[0-9]+) ?[x×] ?)?(?<number>[0-9]+(?:[.,][0-9]+)?)[ -]?(?<unit>fl\.? ?oz|{units})(?: ?[x×] ?(?<after>[0-9]+))?)(?-u:\b)"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Sorted, and each once.
fn quantities(text: &str) -> Vec<String> {
    let of_match = |found: Captures| {
        let count = ["of", "before", "after"].into_iter().find_map(|group| found.name(group)?.as_str().parse().ok());
        let measure = found.name("number").zip(found.name("unit"));
        let measure = measure.and_then(|(number, unit)| in_base_unit(number.as_str(), unit.as_str()));
        count.map(|count| spelled(count, "pack")).into_iter().chain(measure)
    };
    QUANTITY.captures_iter(text).flat_map(of_match).sorted().dedup().collect()
}

fn in_base_unit(number: &str, unit: &str) -> Option<String> {
    let unit = unit.to_lowercase().replace(['.', ' '], "");
    let &(_, factor, base) = UNITS.iter().find(|(spellings, ..)| spellings.split(' ').contains(&unit.as_str()))?;
    // Nobody gives a thousandth of a gram, so `1,000 g` is a kilo, where `1,500 kg` is one and a half.
    let groups_digits = factor <= 1.0 && number.split(['.', ',']).nth(1).is_some_and(|rest| rest.len() == 3);
    let value: f64 = number.replace(['.', ','], if groups_digits { "" } else { "." }).parse().ok()?;
    Some(spelled(value * factor, base))
}

/// To three digits, so that 1 lb and 454 g are one quantity.
fn spelled(value: f64, unit: &str) -> String {
    format!("{}{unit}", format!("{value:.2e}").parse().unwrap_or(value))
}
