//! What a column holds, judged by its values with its name as a hint.

use chrono::{Datelike, NaiveTime};
use hil_transform::{read_date, read_number};
use itertools::Itertools;

use super::hints::{Hint, names_a_key};
use super::lexicon::Lexicon;
use super::values::{Value, Values};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    GivenName,
    FamilyName,
    FullName,
    Organisation,
    BirthDate,
    Date,
    Email,
    Phone,
    Street,
    Postcode,
    Code,
    Amount,
    Category,
    Word,
    Text,
    LongText,
    // These are no evidence.
    Key,
    Id,
    Timestamp,
    Origin,
    Nested,
    Empty,
}

impl Kind {
    pub fn is_evidence(self) -> bool {
        !matches!(self, Self::Key | Self::Id | Self::Timestamp | Self::Origin | Self::Nested | Self::Empty)
    }

    /// Whether two columns of this kind in two files are likely to be the same thing.
    pub fn is_specific(self) -> bool {
        !matches!(
            self,
            Self::Date | Self::Code | Self::Category | Self::Word | Self::Text | Self::Id | Self::Nested | Self::Empty
        )
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::GivenName => "given name",
            Self::FamilyName => "family name",
            Self::FullName => "full name",
            Self::Organisation => "organisation",
            Self::BirthDate => "birth date",
            Self::Date => "date",
            Self::Email => "e-mail",
            Self::Phone => "phone",
            Self::Street => "street",
            Self::Postcode => "postcode",
            Self::Code => "code",
            Self::Amount => "amount",
            Self::Category => "category",
            Self::Word => "short text",
            Self::Text => "text",
            Self::LongText => "long text",
            Self::Key => "key",
            Self::Id => "row id",
            Self::Timestamp => "timestamp",
            Self::Origin => "names the source",
            Self::Nested => "nested",
            Self::Empty => "empty",
        }
    }

    pub fn of(name: &str, values: &Values, lexicon: &Lexicon) -> Self {
        let hint = Hint::of(name);
        let mostly = |holds: &dyn Fn(&Value) -> bool| values.share(holds) >= 0.7;
        let is_few = values.agreement() >= 0.02 && values.distinct.len() * 3 <= values.filled;
        if values.filled == 0 {
            Self::Empty
        } else if hint == Some(Hint::Origin) && values.distinct.len() <= 50 && values.distinct.len() < values.filled {
            Self::Origin
        } else if is_row_id(name, values) {
            Self::Id
        } else if mostly(&|value| value.written.contains('@') && value.written.split_whitespace().count() <= 3) {
            Self::Email
        } else if mostly(&|value| read_date(&value.written).is_some()) {
            of_dates(hint, values)
        } else if mostly(&|value| {
            value.digits() > 0 && value.letters() <= 2 * value.digits() && value.words().count() <= 5
        }) && (hint != Some(Hint::Street) || values.words() < 1.5)
        {
            of_codes(hint, values, is_few)
        } else {
            of_texts(hint, values, lexicon, is_few)
        }
    }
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
                || words < 1.5 && values.share(|value| !value.written.is_ascii()) >= 0.5 =>
        {
            Kind::Street
        }
        Some(Hint::Organisation) => Kind::Organisation,
        _ if streets >= 0.5 && numbered >= 0.5 => Kind::Street,
        _ if firms >= 0.25 && words < 8.0 => Kind::Organisation,
        None | Some(Hint::Name) if given >= 0.25 && words < 1.3 && !is_few => Kind::GivenName,
        None | Some(Hint::Name | Hint::GivenName) if given >= 0.25 && (1.7..3.6).contains(&words) => Kind::FullName,
        None | Some(Hint::Place | Hint::Id) if is_few => Kind::Category,
        _ if words < 1.8 => Kind::Word,
        _ => Kind::Text,
    }
}
