//! Which attributes make up each address, and which part each is.

use hil_transform::functions::AddressParts;
use itertools::Itertools;

use crate::golden::Golden;
use crate::profile::hints::{Hint, has_word, words};
use crate::profile::{Column, Kind, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Part {
    Number,
    /// Or the whole address in one line.
    Street,
    /// Such as a flat, or a second line.
    Detail,
    Town,
    Region,
    Postcode,
    Country,
}

pub(super) struct Address {
    /// With its attribute. Attributes that are the same part are from different sources, unless they are details.
    pub parts: Vec<(Part, usize)>,
}

impl Address {
    pub fn all(&self, wanted: Part) -> Vec<usize> {
        self.parts.iter().filter(|(part, _)| *part == wanted).map(|&(_, place)| place).collect()
    }
}

const NUMBERS: &str = "number no nr num numero";
const DETAILS: &str = "adresszusatz zusatz complement complemento dadresse";
const REGIONS: &str = "state county province region bundesland departement";
const COUNTRIES: &str = "country land pays pais страна";
/// They say which part a column is, and not whose address.
const FILLERS: &str = "post code line house building name full formatted flat apartment apt suite unit haus hausnummer hausnr bundesland commune or";

fn part_of(name: &str, kind: Kind) -> Option<Part> {
    let (hint, has) = (Hint::of(name), |known| has_word(name, known));
    Some(match kind {
        _ if has("hausnummer hausnr housenumber") || has(NUMBERS) && has("house street building haus rue") => {
            Part::Number
        }
        _ if !kind.is_evidence() && kind != Kind::Empty
            || matches!(kind, Kind::Email | Kind::Website | Kind::Phone)
            || has("type label id ip") =>
        {
            return None;
        }
        _ if kind == Kind::Postcode || hint == Some(Hint::Postcode) => Part::Postcode,
        _ if has(COUNTRIES) => Part::Country,
        _ if has(REGIONS) => Part::Region,
        _ if kind == Kind::Town || hint == Some(Hint::Place) || has("commune") => Part::Town,
        _ if kind == Kind::Unit || has(DETAILS) => Part::Detail,
        _ if kind == Kind::Street || hint == Some(Hint::Street) => Part::Street,
        _ => return None,
    })
}

/// Whose address it is, such as `billing`. A number counts in `Address 2 - City`, and not in `address_2`.
fn owner(name: &str) -> Vec<String> {
    let is_part = |word: &String| {
        matches!(Hint::of(word), Some(Hint::Street | Hint::Postcode | Hint::Place))
            || [FILLERS, NUMBERS, DETAILS].iter().any(|known| has_word(word, known))
    };
    let mut words = words(name);
    words.pop_if(|last| last.bytes().all(|byte| byte.is_ascii_digit()));
    words.retain(|word| !is_part(word));
    words
}

/// Whether most values have a town after the street. Beside a column for towns, only a postcode shows that.
pub(super) fn is_line(column: &Column, has_towns: bool) -> bool {
    let is_line = |value: &Value| {
        let parts = AddressParts::of(&value.written);
        !parts.postcode.is_empty() || !has_towns && !parts.town.is_empty()
    };
    column.values.share(is_line) >= 0.5
}

impl Golden<'_> {
    pub(super) fn addresses(&self) -> Vec<Address> {
        let part = |place: usize| {
            Some((self.sources_of(place).find_map(|column| part_of(&column.name, self.kind(place)))?, place))
        };
        let parts =
            (0..self.design.attributes.len()).filter(|&place| self.is_plain(place)).filter_map(part).collect_vec();
        let mut groups: Vec<Vec<(Part, usize)>> = Vec::new();
        let mut has_one_each = true;
        for source in 0..self.design.sources.len() {
            let owned = parts
                .iter()
                .filter_map(|&(part, place)| Some((owner(&self.column_in(place, source)?.name), (part, place))));
            let owned = owned.into_group_map().into_values().sorted().collect_vec();
            has_one_each &= owned.iter().filter(|group| has_street(group)).count() <= 1;
            for mut group in owned {
                let sharing = groups.extract_if(.., |known| known.iter().any(|part| group.contains(part))).concat();
                group.extend(sharing);
                groups.push(group.into_iter().unique().collect());
            }
        }
        if has_one_each {
            let united = groups.extract_if(.., |group| has_street(group)).concat();
            groups.extend((!united.is_empty()).then_some(united));
        }
        groups.into_iter().map(|group| self.with_details(group)).sorted_by_key(|address| address.parts[0].1).collect()
    }

    /// A source's second column for a part is a detail.
    fn with_details(&self, group: Vec<(Part, usize)>) -> Address {
        let mut parts: Vec<(Part, usize)> = Vec::new();
        for (part, place) in group.into_iter().sorted_by_key(|&(_, place)| place) {
            let shares_source = |other| {
                (0..self.design.sources.len())
                    .any(|source| self.column_in(place, source).and(self.column_in(other, source)).is_some())
            };
            let is_second = parts.iter().any(|&(known, other)| known == part && shares_source(other));
            parts.push((if is_second { Part::Detail } else { part }, place));
        }
        Address { parts }
    }
}

fn has_street(group: &[(Part, usize)]) -> bool {
    group.iter().any(|(part, _)| *part == Part::Street)
}
