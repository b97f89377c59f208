//! An address comes whole from one record.

mod columns;
mod parts;

use columns::{Address, Part};
use itertools::Itertools;

use super::{Format, Golden};
use crate::profile::Kind;
use crate::syntax::{call, formula, int, joined};

/// First the street, and then the whole address among the records that have that street. Of its spellings, one that a
/// spreadsheet has not stripped of a leading zero wins.
const CHAIN: &str = "choose_where(not is_dummy($x)), $preferred, by_meaning($street), without_typos($street_prior), in_full, most_recent($time), vote, \
    by_meaning($whole), without_typos($town_prior), in_full, most_recent($time), vote, \
    by_meaning($has_zero), choose_where($has_zero), best_written($written)";

impl Golden<'_> {
    pub(super) fn resolve_addresses(&mut self) {
        let addresses = self.addresses();
        let written = addresses.iter().filter(|address| !address.all(Part::Street).is_empty());
        let written = written.map(|address| self.in_one_line(address)).collect();
        self.list("address", written, "case when not is_dummy(split_part($x, ',', 1)) then address_meaning($x) end");
        for address in &addresses {
            self.fill_address(address);
            self.resolve_address(address);
        }
        let degrees = |kind| self.design.attributes.iter().positions(move |attribute| attribute.kind == kind);
        for (latitude, longitude) in degrees(Kind::Latitude).zip(degrees(Kind::Longitude)).collect_vec() {
            if !self.design.preferences.is_given(latitude) {
                self.follow(longitude, &[latitude]);
            }
        }
    }

    fn resolve_address(&mut self, address: &Address) {
        let first = |part| address.all(part).first().copied();
        let leaders = [Part::Street, Part::Postcode, Part::Town].into_iter().filter_map(first).collect_vec();
        let Some(&leader) = leaders.first() else { return };
        let member = |place: usize| self.as_text(place, self.member(place));
        let of_part = |part| first(part).map(member);
        let cleaned = |&(part, place): &(Part, usize)| match part {
            Part::Postcode => call("clean_postcode", [member(place)]),
            _ => call("street_meaning", [member(place)]),
        };
        let parts = address
            .parts
            .iter()
            .copied()
            .unique_by(|&(part, place)| (part, (part == Part::Detail).then_some(place)))
            .sorted()
            .collect_vec();
        let street = of_part(Part::Street).map(|street| {
            let is_line = self
                .street_columns(address)
                .next()
                .is_some_and(|(source, column)| self.is_line_in(address, source, column));
            let street = if is_line { formula("address_part($x, 'street')", &street) } else { street };
            call("street_meaning", [joined(of_part(Part::Number).into_iter().chain([street]), " ")])
        });
        let street = street.unwrap_or_else(|| {
            cleaned(&(if first(Part::Postcode).is_some() { Part::Postcode } else { Part::Town }, leader))
        });
        let (whole, written) =
            (joined(parts.iter().map(cleaned), " "), joined(parts.iter().map(|&(_, place)| member(place)), " "));
        let template = if parts.len() > 1 {
            CHAIN
        } else {
            "choose_where(not is_dummy($x)), $preferred, by_meaning($whole), without_typos, in_full, most_recent($time), vote, best_written"
        };
        if parts.len() > 1 || first(Part::Street).is_some() {
            let street_prior = formula("usualness(regex_replace($x, '[0-9]', ''))", &street);
            let town_prior =
                of_part(Part::Town).map_or_else(|| int(0), |town| formula("usualness(meaning($x))", &town));
            let has_zeros = |&place: &usize| self.has_value(place, |value| value.written.starts_with('0'));
            let has_zero = first(Part::Postcode)
                .filter(has_zeros)
                .map(|place| formula("coalesce(starts_with($x, '0'), false)", &member(place)));
            let values = [
                ("has_zero", has_zero.as_ref()),
                ("street_prior", Some(&street_prior)),
                ("town_prior", Some(&town_prior)),
                ("x", Some(&member(leader))),
                ("street", Some(&street)),
                ("whole", Some(&whole)),
                ("written", Some(&written)),
            ];
            self.resolutions[leader].chain = self.chain(template, &values);
        }

        let named = address
            .parts
            .iter()
            .filter(|(part, _)| matches!(part, Part::Street | Part::Town))
            .map(|&(_, place)| place)
            .collect_vec();
        for &(part, place) in &address.parts {
            if place != leader {
                let ahead = leaders.iter().copied().take_while(|&other| other != place).collect_vec();
                if ahead.iter().all(|&other| self.design.preferences.picks_one(other)) {
                    // These decide only where no record has any of the leading parts.
                    self.resolutions[place].chain = self.chain("most_recent($time), vote", &[]);
                }
                self.follow(place, &ahead);
            }
            self.resolutions[place].format = match part {
                _ if !self.is_plain_text(place) => None,
                Part::Street | Part::Town | Part::Detail => self.ordinary_case(&named),
                Part::Postcode => self.postcode_format(place),
                _ => None,
            };
        }
    }

    /// British and Canadian postcodes get their space.
    fn postcode_format(&self, place: usize) -> Option<Format> {
        self.usual_format(&[place], "spaced_postcode", |value| {
            value.letters() >= 3 && value.words().count() == 2 && !value.written.contains(char::is_lowercase)
        })
    }
}
