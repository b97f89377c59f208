//! The parts of a record's address, filled from its line, and its line from its parts.

use hil_lang::ast::{Expr, ExprKind};
use hil_transform::functions::AddressParts;
use itertools::Itertools;

use super::columns::{Address, Part, is_line};
use crate::golden::Golden;
use crate::profile::{Column, Value};
use crate::syntax::{all, call, case_of, coalesce, expr, field, formula, is_not_null, joined, null, only_when, text};

impl Golden<'_> {
    /// A part as text, before it is filled. It may be in one of several attributes, of different sources.
    fn written_part(&self, address: &Address, part: Part) -> Option<Expr> {
        let places = address.all(part);
        (!places.is_empty())
            .then(|| coalesce(places.into_iter().map(|place| self.as_text(place, self.before_filling(place)))))
    }

    pub(super) fn as_text(&self, place: usize, value: Expr) -> Expr {
        if self.sources_of(place).all(|column| column.is_text) { value } else { call("text", [value]) }
    }

    pub(super) fn street_columns(&self, address: &Address) -> impl Iterator<Item = (usize, &Column)> {
        let sources = 0..self.design.sources.len();
        address
            .all(Part::Street)
            .into_iter()
            .cartesian_product(sources)
            .filter_map(|(place, source)| Some((source, self.column_in(place, source)?)))
    }

    pub(super) fn is_line_in(&self, address: &Address, source: usize, column: &Column) -> bool {
        is_line(column, self.has_part(address, Part::Town, source))
    }

    fn has_part(&self, address: &Address, part: Part, source: usize) -> bool {
        address.all(part).into_iter().any(|place| self.column_in(place, source).is_some())
    }

    /// Whether house numbers follow their streets, as in Germany.
    fn has_numbers_last(&self, address: &Address) -> bool {
        let is_last = |value: &Value| {
            let street = AddressParts::of(&value.written).street;
            street.starts_with(char::is_alphabetic) && street.contains(|character: char| character.is_ascii_digit())
                || ["strasse", "str", "weg", "platz", "gasse", "straat"]
                    .iter()
                    .any(|word| value.normalized.ends_with(word))
        };
        self.street_columns(address).any(|(_, column)| column.values.share(is_last) >= 0.5)
    }

    /// The street of a written row, with its house number if that has a column.
    fn numbered_street(&self, address: &Address, street: Expr) -> Expr {
        match self.written_part(address, Part::Number) {
            Some(number) if self.has_numbers_last(address) => joined([street, number], " "),
            Some(number) => joined([number, street], " "),
            None => street,
        }
    }

    /// All that a written row has.
    pub(super) fn in_one_line(&self, address: &Address) -> Expr {
        let street = self.written_part(address, Part::Street).map(|street| self.numbered_street(address, street));
        let details =
            address.all(Part::Detail).into_iter().map(|place| self.as_text(place, self.before_filling(place)));
        let rest = [Part::Town, Part::Region, Part::Postcode, Part::Country]
            .into_iter()
            .filter_map(|part| self.written_part(address, part));
        let whole = joined(street.clone().into_iter().chain(details).chain(rest), ", ");
        street.filter(|street| *street != whole).map_or(whole.clone(), |street| only_when(is_not_null(street), whole))
    }

    /// The parts of a written row, in the order that the lines of `model` have them.
    fn composed(&self, address: &Address, model: &Column, street: Expr) -> Expr {
        let mostly = |holds: fn(&str, AddressParts) -> bool| {
            model.values.share(|value| holds(&value.written, AddressParts::of(&value.written))) >= 0.5
        };
        let part = |part, is_used: bool| self.written_part(address, part).filter(|_| is_used);
        let town = part(Part::Town, true);
        let region = part(Part::Region, mostly(|_, parts| !parts.region.is_empty()));
        let postcode = part(Part::Postcode, mostly(|_, parts| !parts.postcode.is_empty()));
        let country = part(Part::Country, mostly(|_, parts| !parts.country.is_empty()));
        let spaced = |parts: [Option<Expr>; 2]| {
            parts.iter().any(Option::is_some).then(|| joined(parts.into_iter().flatten(), " "))
        };
        let place = if mostly(|line, parts| {
            !parts.postcode.is_empty() && line.rfind(parts.postcode) < line.rfind(parts.town)
        }) {
            vec![spaced([postcode, town]), region]
        } else if mostly(|line, parts| !parts.postcode.is_empty() && line.contains(&format!(", {}", parts.postcode))) {
            vec![town, region, postcode]
        } else if region.is_some() {
            vec![town, spaced([region, postcode])]
        } else {
            vec![spaced([town, postcode])]
        };
        joined([street].into_iter().chain(place.into_iter().chain([country]).flatten()), ", ")
    }

    /// The whole line of a written row, where it has one.
    fn line(&self, address: &Address, street: &Expr) -> Option<Expr> {
        let has_postcode = |value: &Value| !AddressParts::of(&value.written).postcode.is_empty();
        let places = [Part::Town, Part::Postcode].into_iter().filter_map(|part| self.written_part(address, part));
        let lacks_place = places.map(|part| expr(ExprKind::IsNull(Box::new(part)))).collect_vec();
        let branch = |(source, column): (usize, &Column)| {
            let line = if self.is_line_in(address, source, column) {
                street.clone()
            } else if !lacks_place.is_empty() && column.values.distinct.iter().any(has_postcode) {
                // Someone has typed it all into the first field.
                only_when(all(lacks_place.clone()), call("with_postcode", [street.clone()]))
            } else {
                return None;
            };
            Some((self.design.sources[source].name.as_str(), line))
        };
        let branches = self.street_columns(address).filter_map(branch).collect_vec();
        (!branches.is_empty()).then(|| case_of(field("w", "_source"), branches, None))
    }

    pub(super) fn fill_address(&mut self, address: &Address) {
        let streets = address.all(Part::Street);
        streets.iter().for_each(|&place| self.rewrite(place, self.as_written(place, false)));
        let street = self.written_part(address, Part::Street);
        let line = street.as_ref().and_then(|street| self.line(address, street));
        let parsed = |name: &str| line.clone().map(|line| call("address_part", [line, text(name)]));
        for (part, name) in
            [(Part::Town, "town"), (Part::Region, "region"), (Part::Postcode, "postcode"), (Part::Country, "country")]
        {
            for place in address.all(part) {
                if line.is_some() || address.all(part).len() > 1 {
                    self.fill(place, coalesce(self.written_part(address, part).into_iter().chain(parsed(name))));
                }
            }
        }
        let Some(street) = street else { return };

        // What has no column of its own stays in the street.
        let homeless = [(Part::Town, "town"), (Part::Postcode, "postcode")]
            .into_iter()
            .filter(|(part, _)| address.all(*part).is_empty());
        let of_line = parsed("street")
            .map(|street| joined([street].into_iter().chain(homeless.filter_map(|(_, name)| parsed(name))), ", "));
        let bare = coalesce(of_line.into_iter().chain([street.clone()]));
        let numberless = self
            .street_columns(address)
            .map(|(source, _)| source)
            .filter(|&source| !self.has_part(address, Part::Number, source));
        let numberless = numberless.map(|source| self.design.sources[source].name.as_str()).collect_vec();
        let by_source = |template: &str, otherwise: Expr| {
            case_of(
                field("w", "_source"),
                numberless.iter().map(|&source| (source, formula(template, &bare))).collect(),
                Some(otherwise),
            )
        };
        for place in address.all(Part::Number) {
            let number = if numberless.is_empty() {
                self.before_filling(place)
            } else {
                self.written_part(address, Part::Number).unwrap_or(null())
            };
            self.fill(place, by_source("house_of($x)", number));
        }
        for place in streets {
            // The golden column has the form that it has in its first source.
            let Some((source, model)) =
                (0..self.design.sources.len()).find_map(|source| Some((source, self.column_in(place, source)?)))
            else {
                continue;
            };
            let value = if self.is_line_in(address, source, model) {
                let has_parts =
                    self.street_columns(address).any(|(source, column)| !self.is_line_in(address, source, column));
                if has_parts {
                    let composed = self.composed(address, model, self.numbered_street(address, street.clone()));
                    coalesce(line.clone().into_iter().chain([only_when(is_not_null(street.clone()), composed)]))
                } else {
                    street.clone()
                }
            } else if self.has_part(address, Part::Number, source) {
                by_source("without_house($x)", bare.clone())
            } else {
                self.numbered_street(address, bare.clone())
            };
            self.fill(place, value);
        }
    }
}
