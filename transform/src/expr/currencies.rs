//! Amounts in different currencies have no sum, though each can be read as a number.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::compute::nullif;
use itertools::Itertools;

use crate::arrays;
use crate::failure::Result;
use crate::reading::number::CURRENCIES;
use crate::reading::{Remark, Tally};

/// Each of `results`, or null where its list of `amounts` has several currency signs.
pub(super) fn unless_mixed(results: &ArrayRef, amounts: &ArrayRef, tally: &Tally) -> Result<ArrayRef> {
    let lists = amounts.as_list::<i32>();
    let texts = lists.values().as_string_view();
    let is_mixed = |range: std::ops::Range<usize>| {
        let present = range.filter(|&place| texts.is_valid(place)).map(|place| texts.value(place));
        let signs = || present.clone().filter_map(|text| text.chars().find(|sign| CURRENCIES.contains(sign)));
        let is_mixed = !signs().all_equal();
        if is_mixed {
            tally.note("", Remark::MixedCurrencies, None, &present.clone().sorted().join(" and "));
        }
        Some(is_mixed)
    };
    Ok(nullif(results, &arrays::ranges(lists).map(is_mixed).collect::<BooleanArray>())?)
}
