//! A person's name: one decision for the full name and its parts, each filled from the other.

use hil_lang::ast::Expr;
use itertools::Itertools;

use super::Golden;
use crate::entity_type::EntityType;
use crate::profile::hints::has_word;
use crate::profile::{Kind, Value};
use crate::syntax::{all, call, coalesce, field, field_of, formula, formulas, is_not_null, joined};

/// A newer family name wins, as after a marriage.
const FAMILY: &str = "by_meaning($family_meaning), without_typos($context, usualness($family_meaning)), choose_where(length($family_meaning) > 1), most_recent($time), in_full, vote";
/// A given name does not change.
const GIVEN: &str = "by_meaning($given_meaning), without_typos($context, given_usualness($given)), in_full(given_name_forms($given)), vote, most_recent($time)";

impl Golden<'_> {
    pub(super) fn resolve_names(&mut self) {
        let is_middle = |place: &usize| has_word(self.name(*place), "middle middlename") && self.is_plain_text(*place);
        let middle = (0..self.design.attributes.len()).find(is_middle);
        let first = |kind| self.of_kind(kind).into_iter().find(|&place| Some(place) != middle);
        let (given, family) = (first(Kind::GivenName), first(Kind::FamilyName));
        let full = self
            .of_kind(Kind::FullName)
            .into_iter()
            .find(|&full| family.is_none_or(|family| self.is_same_name(full, family)));

        let parts = [given, middle, family].into_iter().flatten().map(|place| self.before_filling(place)).collect_vec();
        let whole = full.map(|full| self.before_filling(full));
        let names =
            whole.into_iter().chain((given.is_some() || family.is_some()).then(|| joined(parts, " "))).collect_vec();
        let mut others = [Kind::Name, Kind::Alias].map(|kind| self.of_kind(kind)).concat();
        if self.design.entity_type == EntityType::Organisations {
            others.extend(self.of_kind(Kind::Organisation));
        }
        // The people in a list of companies are their contacts.
        let is_person = !names.is_empty() && (others.is_empty() || self.design.entity_type == EntityType::People);
        let listed = is_person
            .then(|| coalesce(names))
            .into_iter()
            .chain(others.iter().map(|&place| self.before_filling(place)));
        let has_umlauts = [full, given, family]
            .into_iter()
            .flatten()
            .chain(others.iter().copied())
            .any(|place| self.has_umlauts(place));
        let meaning = if has_umlauts { "german_meaning" } else { "meaning" };
        self.list("name", listed.collect(), &format!("case when not is_dummy($x) then {meaning}($x) end"));

        let format = self.ordinary_case(&[full, given, family].into_iter().flatten().collect_vec());
        for place in [full, given, middle, family].into_iter().flatten() {
            self.resolutions[place].format.clone_from(&format);
        }
        if let Some(middle) = middle {
            let template = "choose_where(not is_dummy($x)), $preferred, by_meaning($meaning), without_typos, in_full, vote, most_recent($time), best_written";
            self.resolutions[middle].chain =
                self.chain(template, &[("x", Some(&self.member(middle))), ("meaning", Some(&self.meaning(middle)))]);
        }
        match full {
            Some(full) => self.resolve_together(full, [given, middle, family]),
            None => self.resolve_parts(given, family),
        }
    }

    /// Where one source has both, the full name may be someone else's, such as the account manager's.
    fn is_same_name(&self, full: usize, family: usize) -> bool {
        (0..self.design.sources.len())
            .filter_map(|source| self.column_in(full, source).zip(self.column_in(family, source)))
            .all(|(full, family)| {
                let words: foldhash::HashSet<&str> = full.values.distinct.iter().flat_map(Value::words).collect();
                family.values.filled == 0
                    || full.values.filled == 0
                    || family.values.share(|value| value.words().all(|word| words.contains(word))) >= 0.5
            })
    }

    fn resolve_together(&mut self, full: usize, [given, middle, family]: [Option<usize>; 3]) {
        let written = self.as_written(full, given.is_none() || family.is_none());
        self.rewrite(full, written.clone());
        let parsed = field("w", &self.add_helper("name_parts", call("name_parts", [self.fit_to_parse(full, written)])));
        let part = |name| field_of(parsed.clone(), name);
        let givens = if middle.is_some() { part("given") } else { call("given_names", [parsed.clone()]) };
        let mut members = Vec::new();
        for (place, parsed, helper) in [(given, givens, "given"), (family, part("family"), "family")] {
            let name = place.map_or_else(|| self.free_name(helper), |place| self.name(place).to_owned());
            self.filled.push((
                name.clone(),
                coalesce(place.map(|place| self.before_filling(place)).into_iter().chain([parsed])),
            ));
            members.push(field("m", &name));
        }
        let is_title = |place: &usize| {
            self.is_plain_text(*place)
                && (has_word(self.name(*place), "salutation anrede civilite honorific")
                    || self.kind(*place) == Kind::Sex && has_word(self.name(*place), "title prefix"))
        };
        let (title, suffix) =
            ((0..self.design.attributes.len()).find(is_title), self.of_kind(Kind::Suffix).first().copied());
        for (place, name) in [(title, "title"), (middle, "middle"), (suffix, "suffix")] {
            place.into_iter().for_each(|place| self.fill(place, coalesce([self.before_filling(place), part(name)])));
        }
        if let (Some(given), Some(family)) = (given, family) {
            let givens = [Some(given), middle].into_iter().flatten().map(|place| self.before_filling(place));
            let is_inverted = self
                .sources_of(full)
                .next()
                .is_some_and(|column| column.values.share(|value| value.written.contains(',')) >= 0.5);
            let composed = match is_inverted {
                true => joined([self.before_filling(family), joined(givens, " ")], ", "),
                false => joined(givens.chain([self.before_filling(family)]), " "),
            };
            self.fill(full, coalesce([self.before_filling(full), composed]));
        }

        let (whole, is_whole) = (self.member(full), all(members.iter().cloned().map(is_not_null)));
        let first = formulas(
            "choose_where(not is_dummy($x)), choose_where($is_whole)",
            &[("x", Some(&whole)), ("is_whole", Some(&is_whole))],
        );
        let middle = self.name_chain(
            &format!("$preferred, $swaps, {FAMILY}, {GIVEN}"),
            [full, full],
            [members.first(), members.last()],
        );
        let last = formulas("by_meaning($x), in_full, vote, best_written", &[("x", Some(&self.meaning(full)))]);
        self.resolutions[full].chain = [first, middle, last].concat();
        for place in [given, family].into_iter().flatten() {
            if self.design.preferences.picks_one(full) {
                self.resolutions[place].chain.clear();
            }
            self.follow(place, &[full]);
        }
    }

    fn fit_to_parse(&self, full: usize, name: Expr) -> Expr {
        let has_family_first = |value: &Value| {
            value.written.contains(char::is_lowercase)
                && value.written.chars().take(3).all(char::is_uppercase)
                && !value.written.contains(',')
        };
        let is_french = self.sources_of(full).any(|column| column.values.share(has_family_first) >= 0.2);
        let has_couples = self.has_value(full, |value| {
            [" and ", " & ", " und ", " et "].iter().any(|word| value.written.to_lowercase().contains(word))
        });
        let steps = [("without_couple", has_couples), ("family_first", is_french)];
        steps.into_iter().filter(|(_, is_needed)| *is_needed).fold(name, |name, (function, _)| call(function, [name]))
    }

    /// With no full name, each part is decided on its own, so that a typo in one does not cost the other.
    fn resolve_parts(&mut self, given: Option<usize>, family: Option<usize>) {
        let members = [given, family].map(|place| place.map(|place| self.member(place)));
        for (place, template) in [(given, GIVEN), (family, FAMILY)] {
            let Some(place) = place else { continue };
            let template = format!("$preferred, $swaps, {template}, longest, best_written");
            let chain = self.name_chain(
                &template,
                [given.unwrap_or(place), family.unwrap_or(place)],
                members.each_ref().map(Option::as_ref),
            );
            self.resolutions[place].chain =
                [vec![formula("choose_where(not is_dummy($x))", &self.member(place))], chain].concat();
        }
    }

    /// `spelt_like` are the attributes whose spellings say how the given and the family name are to be read.
    fn name_chain(&self, template: &str, spelt_like: [usize; 2], [given, family]: [Option<&Expr>; 2]) -> Vec<Expr> {
        let meaning = |like: usize, value: Option<&Expr>| value.map(|value| self.meaning_of(like, value.clone()));
        let (given_meaning, family_meaning) = (meaning(spelt_like[0], given), meaning(spelt_like[1], family));
        let swaps = formulas(
            "without_swaps($given, $family, given_usualness($given) + usualness($meaning))",
            &[("given", given), ("family", family), ("meaning", family_meaning.as_ref())],
        );
        // A mailbox often spells its owner's name.
        let emails = self.of_kind(Kind::Email).into_iter().map(|place| self.member(place)).collect_vec();
        let context = (!emails.is_empty()).then(|| joined(emails, " "));
        let template = if context.is_some() { template.to_owned() } else { template.replace("$context, ", "") };
        let values = [
            ("given", given),
            ("given_meaning", given_meaning.as_ref()),
            ("family_meaning", family_meaning.as_ref()),
            ("swaps", swaps.first()),
            ("context", context.as_ref()),
        ];
        self.chain(&template, &values)
    }
}
