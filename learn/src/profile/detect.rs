//! The kind of a column, judged by its values with its name as a hint.

use chrono::{Datelike, NaiveTime};
use hil_transform::{read_date, read_number};
use itertools::Itertools;

use super::Kind;
use super::hints::{Hint, has_word, names_a_key};
use super::lexicon::Lexicon;
use super::values::{Value, Values};

const ANSWERS: [&str; 14] = ["yes", "no", "y", "n", "true", "false", "t", "f", "1", "0", "ja", "nein", "oui", "non"];
const SEXES: [&str; 4] = ["m", "f", "male", "female"];
const TITLES: [&str; 13] =
    ["mr", "mrs", "ms", "miss", "mx", "dr", "prof", "rev", "sir", "herr", "frau", "monsieur", "madame"];

/// Words for what a system notes about its own record, which says nothing of who or what it is about.
const ACTIVITY: &str = "rating ratings stars reviews orders visits logins spent points status stage balance";
const OCCASIONS: &str = "order invoice ticket transaction session tracking receipt booking";

/// Words for a number that a thing keeps for life.
const REGISTERS: &str = "ssn nino nin nhs soc social passport health national tax vat tin ein abn acn duns lei siren siret cif nif \
    cnpj cpf inn ogrn kvk ust registration register reg crn npi orcid doi isbn gtin ean upc asin barcode vin iata icao";

pub(super) fn kind_of(name: &str, values: &Values, lexicon: &Lexicon) -> Kind {
    let hint = Hint::of(name);
    let mostly = |holds: &dyn Fn(&Value) -> bool| values.share(holds) >= 0.7;
    let is_few = values.agreement() >= 0.02 && values.distinct.len() * 3 <= values.filled;
    let is_code =
        |value: &Value| value.digits() > 0 && value.letters() <= 2 * value.digits() && value.words().count() <= 5;
    if values.filled == 0 {
        Kind::Empty
    } else if hint == Some(Hint::Origin) && values.distinct.len() <= 50 && values.distinct.len() < values.filled {
        Kind::Origin
    } else if let Some(kind) = by_name(name, values).or_else(|| by_form(hint, values)) {
        kind
    } else if is_row_id(name, values) {
        Kind::Id
    } else if mostly(&|value| read_date(&value.written).is_some()) {
        of_dates(hint, values)
    } else if mostly(&is_code) && (hint != Some(Hint::Street) || values.words() < 1.5) {
        of_codes(hint, values, is_few)
    } else {
        of_texts(hint, values, lexicon, is_few)
    }
}

/// The kinds that only a column's name gives away, where its values do not speak against it.
fn by_name(name: &str, values: &Values) -> Option<Kind> {
    let has = |words: &str| has_word(name, words);
    let mostly = |holds: &dyn Fn(&Value) -> bool| values.share(holds) >= 0.7;
    let is_degrees =
        |value: &Value| value.written.replace(',', ".").parse().is_ok_and(|degrees: f64| degrees.abs() <= 180.0);
    let is_contact = matches!(Hint::of(name), Some(Hint::Email | Hint::Phone));
    let has_digits = mostly(&|value| value.digits() >= 5);
    Some(
        if has("sex gender geschlecht sexe sexo пол 性别") && values.share(|value| value.written.len() <= 12) >= 0.7
        {
            Kind::Sex
        } else if has("lat latitude breitengrad latitud") && mostly(&is_degrees) {
            Kind::Latitude
        } else if has("lon lng long longitude langengrad longitud") && mostly(&is_degrees) {
            Kind::Longitude
        } else if has(ACTIVITY) || has("type label") && is_contact || has(OCCASIONS) && has("id no nr number ref") {
            Kind::PerRecord
        } else if (has(REGISTERS) || has("company charity") && has("no nr num number"))
            && has_digits
            && !is_contact
            && !has("date amount paid")
            && values.agreement() < 0.2
        {
            Kind::Identifier
        } else if has("suffix") && !has("street address") {
            Kind::Suffix
        } else if has("alias aliases aka nickname nicknames dba")
            || has("trading former previous other alternate") && has("name names")
        {
            Kind::Alias
        } else if has("brand manufacturer make marke hersteller marque marca") && !has_digits {
            Kind::Brand
        } else if has("flat apartment apt suite unit")
            && !has("price measure cost business")
            && mostly(&|value| value.written.len() <= 12)
        {
            Kind::Unit
        } else {
            return None;
        },
    )
}

/// The kinds that values give away by their form.
fn by_form(hint: Option<Hint>, values: &Values) -> Option<Kind> {
    let mostly = |holds: &dyn Fn(&str) -> bool| values.share(|value| holds(&value.written)) >= 0.7;
    let are_all = |known: &[&str]| values.distinct.iter().all(|value| known.contains(&value.normalized.as_str()));
    let is_email = |text: &str| text.contains('@') && text.split_whitespace().count() <= 3 * text.matches('@').count();
    let is_site =
        |text: &str| !text.contains(' ') && ["http://", "https://", "www."].iter().any(|start| text.starts_with(start));
    let is_degrees = |part: &str| part.contains('.') && part.parse().is_ok_and(|degrees: f64| degrees.abs() <= 180.0);
    let is_point = |text: &str| {
        let parts = text
            .trim_start_matches("POINT")
            .trim_matches(['(', ')', '[', ']', ' '])
            .split([',', ';', ' '])
            .filter(|part| !part.is_empty());
        parts.collect_tuple().is_some_and(|(first, second)| is_degrees(first) && is_degrees(second))
    };
    Some(if (are_all(&SEXES) || are_all(&TITLES)) && values.distinct.len() > 1 {
        Kind::Sex
    } else if are_all(&ANSWERS) {
        Kind::Flag
    } else if mostly(&is_email) {
        Kind::Email
    } else if hint == Some(Hint::Phone) && values.share(|value| value.digits() >= 7.max(2 * value.letters())) >= 0.7 {
        Kind::Phone
    } else if mostly(&is_site) || hint == Some(Hint::Website) && mostly(&|text| text.contains('.')) {
        Kind::Website
    } else if mostly(&is_point) {
        Kind::Coordinates
    } else if mostly(&|text| text.parse::<std::net::IpAddr>().is_ok()) {
        Kind::PerRecord
    } else {
        return None;
    })
}

/// No value twice, and either named like an id or a run of numbers with few gaps.
fn is_row_id(name: &str, values: &Values) -> bool {
    let number = |value: &Value| value.written.trim_start_matches(|c: char| !c.is_ascii_digit()).parse::<u64>().ok();
    let is_run = || {
        let numbers: Option<Vec<u64>> = values.distinct.iter().map(number).collect();
        let range = numbers.and_then(|numbers| numbers.into_iter().minmax().into_option());
        values.filled >= 5 && range.is_some_and(|(least, most)| most - least < 2 * values.filled as u64)
    };
    values.distinct.len() == values.filled && (names_a_key(name) || is_run())
}

fn of_dates(hint: Option<Hint>, values: &Values) -> Kind {
    let has_time = |value: &Value| read_date(&value.written).is_some_and(|date| date.time() != NaiveTime::MIN);
    let years = values
        .distinct
        .iter()
        .filter_map(|value| read_date(&value.written))
        .map(|date| date.year())
        .sorted()
        .collect_vec();
    match hint {
        Some(Hint::Birth) => Kind::BirthDate,
        Some(Hint::Change) => Kind::Timestamp,
        _ if values.share(has_time) >= 0.5 => Kind::Timestamp,
        // Few other dates in a table are spread over a generation.
        _ if years[years.len() * 9 / 10] - years[years.len() / 10] >= 30 => Kind::BirthDate,
        // As in `last_invoice`.
        Some(Hint::FamilyName) => Kind::Timestamp,
        _ => Kind::Date,
    }
}

fn of_codes(hint: Option<Hint>, values: &Values, is_few: bool) -> Kind {
    let is_dialled = |value: &Value| (7..=15).contains(&value.digits()) && value.letters() == 0;
    let looks_dialled = |value: &Value| {
        is_dialled(value)
            && value.digits() >= 10
            && (value.written.starts_with(['+', '(']) || value.words().count() >= 2)
    };
    let is_number = values.share(|value| read_number(&value.written).is_some()) >= 0.98;
    match hint {
        Some(Hint::Postcode) => Kind::Postcode,
        Some(Hint::Phone) if values.share(is_dialled) >= 0.5 => Kind::Phone,
        _ if !is_number && values.share(looks_dialled) >= 0.5 => Kind::Phone,
        _ if is_number
            && (hint == Some(Hint::Amount) || values.share(|value| value.written.contains(['.', ','])) >= 0.5) =>
        {
            Kind::Amount
        }
        _ if is_few => Kind::Category,
        _ if values.length() < 4.5 => Kind::Number,
        _ => Kind::Code,
    }
}

fn of_texts(hint: Option<Hint>, values: &Values, lexicon: &Lexicon, is_few: bool) -> Kind {
    let words = values.words();
    let is_given = |word: &str| lexicon.given_names.contains(word);
    let given = values.share(|value| value.words().any(is_given));
    let streets = values.share(|value| value.words().any(|word| lexicon.street_words.contains(word)));
    let numbered = values.share(|value| value.written.starts_with(|c: char| c.is_ascii_digit()));
    let firms = values.share(|value| value.words().next_back().is_some_and(|word| lexicon.legal_forms.contains(word)));
    match hint {
        _ if words > 20.0 => Kind::LongText,
        Some(Hint::GivenName) if words < 1.9 => Kind::GivenName,
        Some(Hint::FamilyName) if words < 2.5 => Kind::FamilyName,
        Some(Hint::Postcode) => Kind::Postcode,
        Some(Hint::Street)
            if streets >= 0.3
                || numbered >= 0.5
                || words >= 2.0 && values.share(|value| value.digits() > 0) >= 0.7
                || words < 1.5 && values.share(|value| !value.written.is_ascii()) >= 0.5 =>
        {
            Kind::Street
        }
        Some(Hint::Organisation) => Kind::Organisation,
        _ if streets >= 0.5 && numbered >= 0.5 => Kind::Street,
        _ if firms >= 0.25 && words < 8.0 => Kind::Organisation,
        None | Some(Hint::Name) if given >= 0.25 && words < 1.3 && !is_few => Kind::GivenName,
        None | Some(Hint::Name | Hint::GivenName) if given >= 0.25 && (1.7..3.6).contains(&words) => Kind::FullName,
        Some(Hint::Place) if words < 3.0 => Kind::Town,
        None | Some(Hint::Id) if is_few => Kind::Category,
        _ if words < 1.8 => Kind::Word,
        _ => Kind::Text,
    }
}
