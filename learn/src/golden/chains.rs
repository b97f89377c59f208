//! The resolution functions for a column that is decided on its own.

use hil_lang::ast::{Expr, ExprKind};
use hil_lang::names::function_key;

use super::formats::{is_creation, needs_plain_numbers};
use super::{Format, Golden, Resolution};
use crate::profile::{Column, Kind, Value};
use crate::syntax::{call, field, formulas};

impl Golden<'_> {
    /// As [`formulas`], where `$time` is when the record was changed, and `$preferred` the sources that come first.
    pub(super) fn chain(&self, template: &str, values: &[(&str, Option<&Expr>)]) -> Vec<Expr> {
        let time = self.time.as_ref().map(|time| field("m", time));
        let values = [values, &[("time", time.as_ref())]].concat();
        match template.split_once("$preferred, ") {
            None => formulas(template, &values),
            Some((before, after)) => {
                let before = before.strip_suffix(", ").map(|before| formulas(before, &values)).unwrap_or_default();
                [before, self.design.preferences.choices.clone(), formulas(after, &values)].concat()
            }
        }
    }

    pub(super) fn meaning(&self, place: usize) -> Expr {
        self.meaning_of(place, self.member(place))
    }

    /// Of a value that is spelt like those of an attribute.
    pub(super) fn meaning_of(&self, place: usize, value: Expr) -> Expr {
        call(if self.has_umlauts(place) { "german_meaning" } else { "meaning" }, [value])
    }

    pub(super) fn has_umlauts(&self, place: usize) -> bool {
        self.has_value(place, |value| value.written.contains(['ä', 'ö', 'ü', 'Ä', 'Ö', 'Ü']))
    }

    /// The format `function`, if most values of some source are already as it would write them, and others are not.
    pub(super) fn usual_format(
        &self,
        places: &[usize],
        function: &'static str,
        conforms: fn(&Value) -> bool,
    ) -> Option<Format> {
        let columns = || places.iter().flat_map(|&place| self.sources_of(place));
        let is_usual = columns().any(|column| column.values.share(conforms) >= 0.5);
        let has_others = columns().any(|column| !column.values.distinct.iter().all(conforms));
        (is_usual && has_others).then(|| (function, Vec::new()))
    }

    pub(super) fn ordinary_case(&self, places: &[usize]) -> Option<Format> {
        self.usual_format(places, "ordinary_case", |value| {
            value.written.contains(char::is_lowercase) && value.written.contains(char::is_uppercase)
        })
    }

    /// Whether one wrong letter is likely a slip. In a code or a short word it makes another value.
    fn is_wordy(&self, place: usize) -> bool {
        let is_coded = |value: &Value| value.digits() > 0 || value.words().any(|word| word.len() == 1);
        let is_wordy = |column: &Column| column.values.share(is_coded) < 0.2 && column.values.length() >= 5.0;
        self.sources_of(place).filter(|column| column.values.filled > 0).all(is_wordy)
    }

    pub(super) fn plain_resolution(&self, place: usize) -> Resolution {
        let (attribute, value, kind) = (&self.design.attributes[place], self.member(place), self.kind(place));
        let is_name = matches!(kind, Kind::Text | Kind::LongText | Kind::Word | Kind::Town | Kind::Brand | Kind::Alias);
        let template = match kind {
            _ if self.sources_of(place).any(Column::is_nested) => "$preferred, coalesce",
            Kind::Key | Kind::Id | Kind::Nested | Kind::Empty => "$preferred, coalesce",
            Kind::Timestamp if is_creation(attribute) => "min",
            Kind::Timestamp => "max",
            Kind::BirthDate => {
                "choose_where(is_date(text($x))), choose_where(not is_estimated_date(text($x))), $preferred, vote, most_recent($time), most_complete"
            }
            Kind::Date => "choose_where(is_date(text($x))), $preferred, most_recent($time), vote, most_complete",
            _ if !self.is_plain_text(place) => "$preferred, most_recent($time), vote, most_complete",
            Kind::Amount => "choose_where(digits($x) is not null), $preferred, most_recent($time), vote, most_complete",
            Kind::Latitude
            | Kind::Longitude
            | Kind::Coordinates
            | Kind::Number
            | Kind::Year
            | Kind::Flag
            | Kind::Origin
            | Kind::PerRecord => "$preferred, most_recent($time), vote, most_complete",
            Kind::Identifier | Kind::Postcode => {
                "choose_where(is_code($x)), $preferred, by_meaning(clean_code($x)), without_typos, most_recent($time), vote, most_complete, best_written"
            }
            Kind::Code => {
                "choose_where(is_code($x)), $preferred, by_meaning(clean_code($x)), most_recent($time), vote, most_complete, best_written"
            }
            // A name without its legal form is no new name.
            Kind::Name | Kind::Organisation => {
                "choose_where(not is_dummy($x)), $preferred, by_meaning($meaning), without_typos(usualness($wordy)), in_full, most_recent($time), vote, longest, best_written"
            }
            Kind::Website => {
                "choose_where(not is_dummy($x)), $preferred, by_meaning(clean_website($x)), most_recent($time), vote, best_written"
            }
            _ if is_name => {
                "choose_where(not is_dummy($x)), $preferred, by_meaning($meaning), without_typos(usualness($wordy)), most_recent($time), vote, in_full, longest, best_written"
            }
            Kind::Sex | Kind::Size | Kind::Suffix | Kind::Unit => {
                "$preferred, by_meaning($meaning), most_recent($time), vote, most_complete, best_written"
            }
            _ => {
                "choose_where(not is_dummy($x)), $preferred, by_meaning($meaning), without_typos(usualness($wordy)), most_recent($time), vote, most_complete, best_written"
            }
        };
        let meaning = self.meaning(place);
        let wordy = (kind != Kind::LongText && self.is_wordy(place)).then_some(&meaning);
        let chain = self.chain(template, &[("x", Some(&value)), ("meaning", Some(&meaning)), ("wordy", wordy)]);
        Resolution { chain, value, format: None }
    }

    /// The functions that let an opt-out survive, if it is such a column.
    pub(super) fn opt_out(&self, place: usize) -> Vec<Expr> {
        let opt_out = self.design.attributes[place].opt_out(&self.design.tables);
        let opt_out = opt_out.filter(|_| self.design.preferences.keeps_opt_outs(place));
        opt_out.map(|opt_out| opt_out.resolvers(&self.member(place))).unwrap_or_default()
    }

    pub(super) fn obey_user(&mut self) {
        for (&place, (chain, _)) in &self.design.preferences.chains {
            let is_number = needs_plain_numbers(&self.design.attributes[place], &self.design.tables);
            let value = if is_number { call("number", [self.member(place)]) } else { self.member(place) };
            let with_time = |function: &Expr| match &function.kind {
                ExprKind::Name(name) if function_key(name) == "mostrecent" => {
                    self.chain("most_recent($time)", &[]).pop()
                }
                _ => None,
            };
            let chain = chain.iter().map(|function| with_time(function).unwrap_or_else(|| function.clone())).collect();
            self.resolutions[place] = Resolution { value, chain, format: None };
        }
    }

    /// Takes the value from the record that the first of `leaders` came from, of those that have one.
    pub(super) fn follow(&mut self, place: usize, leaders: &[usize]) {
        // The leading record may lack an opt-out that must survive.
        if !self.opt_out(place).is_empty() {
            return;
        }
        let leaders = leaders.iter().filter(|&&leader| self.design.preferences.picks_one(leader));
        let followed: Vec<Expr> =
            leaders.map(|&leader| call("choose_depending", [self.resolutions[leader].value.clone()])).collect();
        self.resolutions[place].chain.splice(..0, followed);
    }
}
