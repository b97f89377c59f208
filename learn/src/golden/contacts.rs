//! Phones and e-mails. Where there are several columns, they share out the entity's distinct values.

use foldhash::HashSet;
use hil_lang::ast::{BinaryOp, Expr};
use hil_transform::functions::{country_code, phone_form};
use itertools::Itertools;

use super::{Format, Golden, Pool, Resolution};
use crate::columns::{has_several, phone_digits};
use crate::profile::hints::{Hint, has_word, words};
use crate::profile::{Column, Kind, Value};
use crate::syntax::{binary, call, field, field_of, formula, int, joined, list, record, text, variable};

/// A number in such a column is not one to reach the entity by.
const OTHERS: &str = "fax telefax assistant emergency kin spouse partner parent guardian manager owner rep referrer";

/// Such a column says more of its values than a plain one, so it has the first pick.
const SPECIFIC: &str = "mobile mobil cell cellphone handy portable movil gsm work";

/// The function that gives each value in a cell.
fn splitter(kind: Kind) -> &'static str {
    if kind == Kind::Phone { "phones_written" } else { "emails_written" }
}

/// What an empty column is for, if its name leaves no doubt: `mobile_2`, and not `phone_verified`.
pub(super) fn kind_of_empty(name: &str) -> Kind {
    const PLAIN: &str = "phone telephone tel telefon mobile cell handy email mail e address number value home work other business alternate secondary";
    let is_plain = words(name).iter().all(|word| has_word(word, PLAIN) || word.parse::<u8>().is_ok());
    match Hint::of(name) {
        Some(Hint::Phone) if is_plain => Kind::Phone,
        Some(Hint::Email) if is_plain => Kind::Email,
        _ => Kind::Empty,
    }
}

/// The form that most values have, of those that are `allowed`. In a tie, the earlier column's.
fn commonest_form<'a>(columns: impl Iterator<Item = &'a Column>, allowed: impl Fn(&String) -> bool) -> Option<String> {
    let values = columns.flat_map(|column| &column.values.distinct).filter(|value| value.digits() >= 7);
    let forms =
        values.filter_map(|value| Some((phone_form(&value.written).filter(&allowed)?, value.count))).collect_vec();
    let counts = forms.iter().map(|(form, count)| (form, *count)).into_grouping_map().sum();
    forms.iter().rev().map(|(form, _)| form).max_by_key(|form| counts[form]).cloned()
}

impl Golden<'_> {
    pub(super) fn resolve_contacts(&mut self) {
        let digits = phone_digits(&self.design.attributes, &self.design.tables).max(8);
        let phone_meaning = format!("phone_meaning($x, {digits})");
        for (kind, label, meaning) in
            [(Kind::Phone, "phone", phone_meaning.as_str()), (Kind::Email, "email", "email_meaning($x)")]
        {
            let all = (0..self.design.attributes.len()).filter(|&place| self.kind(place) == kind);
            let (others, own): (Vec<_>, Vec<_>) = all.partition(|&place| has_word(self.name(place), OTHERS));
            self.list_contacts(label, &own, meaning);
            others.iter().for_each(|&place| self.list_contacts(self.name(place), &[place], meaning));

            let is_free = |place: &usize| {
                own.contains(place) && !self.design.preferences.is_given(*place) && self.opt_out(*place).is_empty()
            };
            let mut pooled = self.of_kind(kind).into_iter().filter(is_free).collect_vec();
            if pooled.len() == 1 {
                pooled.clear();
            }
            let single = self
                .of_kind(kind)
                .into_iter()
                .filter(|&place| pooled.contains(&place) || !self.holds_several(place))
                .collect_vec();
            for &place in single.iter().filter(|place| !pooled.contains(place)) {
                let value = self.member(place);
                self.resolutions[place] =
                    Resolution { chain: self.contact_chain(kind, &value, meaning, None), value, format: None };
            }
            if !pooled.is_empty() {
                self.pool(label, &pooled, meaning);
            }
            for &place in &single {
                let alike = if pooled.contains(&place) { &pooled[..] } else { &[place] };
                self.resolutions[place].format =
                    if kind == Kind::Phone { self.phone_format(place, alike) } else { self.email_format(alike) };
            }
        }
    }

    fn holds_several(&self, place: usize) -> bool {
        self.has_value(place, |value| has_several(self.kind(place), value))
    }

    fn list_contacts(&mut self, label: &str, places: &[usize], meaning: &str) {
        let Some(&first) = places.first() else { return };
        let is_phone = self.kind(first) == Kind::Phone;
        let as_text = |&place: &usize| match self.before_filling(place) {
            value if self.sources_of(place).any(|column| column.is_list) => formula("join(text($x), '; ')", &value),
            value if self.is_plain_text(place) => value,
            value => call("text", [value]),
        };
        let values = places
            .iter()
            .filter(|&&place| self.sources_of(place).all(|column| column.fields.is_empty()))
            .map(as_text)
            .collect_vec();
        let meaning = format!("case when {}($x) then {meaning} end", if is_phone { "is_phone" } else { "is_email" });
        if places.iter().any(|&place| self.holds_several(place) || self.sources_of(place).any(|column| column.is_list))
            && !values.is_empty()
        {
            let split = call(splitter(self.kind(first)), [joined(values, "; ")]);
            self.list_all(label, split, &meaning);
        } else {
            self.list(label, values, &meaning);
        }
    }

    /// `pooled` has the record of a pool, and the column that is to be filled from it.
    fn contact_chain(&self, kind: Kind, value: &Expr, meaning: &str, pooled: Option<(&Expr, &str)>) -> Vec<Expr> {
        let meaning = formula(meaning, value);
        let (is_valid, prior) = match kind {
            Kind::Phone => (formula("is_phone($x)", value), formula("length($x)", &meaning)),
            _ => (formula("is_email($x)", value), formula("usualness(split_part($x, '@', 2))", &meaning)),
        };
        let part = |name| pooled.map(|(record, _)| field_of(record.clone(), name));
        let is_own = part("column").zip(pooled).map(|(column, (_, name))| binary(column, BinaryOp::Eq, text(name)));
        let priority = pooled.filter(|(_, name)| has_word(name, SPECIFIC)).map(|_| int(1));
        let distinct = is_own.map(|is_own| call("distinct_value", [is_own].into_iter().chain(priority)));
        let (beside, time) = (part("beside"), part("time").filter(|_| self.time.is_some()));
        let template = match pooled {
            Some(_) => {
                "choose_where($is_valid), by_meaning($meaning), without_typos($beside, $prior), $distinct, $preferred, most_recent($pooled_time), vote, best_written"
            }
            None => {
                "choose_where($is_valid), $preferred, by_meaning($meaning), without_typos($prior), most_recent($time), vote, most_complete, best_written"
            }
        };
        let values = [
            ("is_valid", Some(&is_valid)),
            ("meaning", Some(&meaning)),
            ("prior", Some(&prior)),
            ("beside", beside.as_ref()),
            ("distinct", distinct.as_ref()),
            ("pooled_time", time.as_ref()),
        ];
        self.chain(template, &values)
    }

    fn pool(&mut self, label: &str, places: &[usize], meaning: &str) {
        let name = self.free_name(&format!("any_{label}"));
        let meanings = places.iter().map(|&place| formula(meaning, &self.before_filling(place)));
        let beside = self.free_name(&format!("all_{label}s"));
        self.filled.push((beside.clone(), joined(meanings, " ")));
        let entry = |&place: &usize| {
            let fields =
                [("value", self.member(place)), ("column", text(self.name(place))), ("beside", field("m", &beside))];
            record(fields.into_iter().chain(self.time.as_ref().map(|time| ("time", field("m", time)))))
        };
        let has_several = places.iter().any(|&place| self.holds_several(place));
        let split = has_several.then(|| call(splitter(self.kind(places[0])), [field("c", "value")]));
        self.pools.push(Pool { name: name.clone(), entries: list(places.iter().map(entry)), split });
        let entry = field_of(variable("m"), &name);
        for &place in places {
            let value = field_of(entry.clone(), "value");
            let chain = self.contact_chain(self.kind(place), &value, meaning, Some((&entry, self.name(place))));
            self.resolutions[place] = Resolution { value, chain, format: None };
        }
    }

    fn email_format(&self, alike: &[usize]) -> Option<Format> {
        self.usual_format(alike, "lower", |value| !value.written.contains(char::is_uppercase))
    }

    /// The form of one of the attribute's sources: that which is commonest in all the columns of phones.
    fn phone_format(&self, place: usize, alike: &[usize]) -> Option<Format> {
        let columns = || self.of_kind(Kind::Phone).into_iter().flat_map(|place| self.sources_of(place));
        let own =
            self.sources_of(place).filter_map(|column| commonest_form([column].into_iter(), |_| true)).collect_vec();
        let form = commonest_form(columns(), |form| own.is_empty() || own.contains(form))?;
        let has_other_form = |value: &Value| phone_form(&value.written).is_some_and(|other| other != form);
        let home = home_region(&columns().flat_map(|column| &column.values.distinct).collect_vec());
        let arguments = [form.clone()].into_iter().chain(home).map(|argument| text(&argument)).collect();
        alike.iter().any(|&place| self.has_value(place, has_other_form)).then_some(("format_phone", arguments))
    }
}

/// The country code of the numbers that have none, if the data shows it beyond doubt.
fn home_region(values: &[&Value]) -> Option<String> {
    let numbers = values.iter().filter(|value| value.digits() >= 7);
    let (international, national): (Vec<&Value>, Vec<&Value>) =
        numbers.partition(|value| value.written.starts_with('+'));
    let codes = international.iter().filter_map(|value| country_code(&value.written)).counts();
    let code = codes.iter().find(|&(_, count)| 10 * count >= 9 * international.len()).map(|(code, _)| *code);
    let is_north_american = |value: &&&Value| value.digits() == 10 && !value.normalized.starts_with(['0', '1']);
    if (codes.is_empty() || code == Some("1")) && 2 * national.iter().filter(is_north_american).count() > national.len()
    {
        return Some("+1".to_owned());
    }
    let ending = |value: &&Value| value.written.bytes().rev().filter(u8::is_ascii_digit).take(8).collect_vec();
    let endings: HashSet<_> = national.iter().map(ending).collect();
    code.filter(|_| international.iter().any(|value| endings.contains(&ending(value)))).map(|code| format!("+{code}"))
}
