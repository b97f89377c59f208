//! The addresses, phones and e-mails of some rows, each in a form that is equal however it is written.

use arrow::array::{ArrayRef, AsArray, StringViewArray};
use foldhash::HashMap;
use hil_matcher::text::normalize;
use hil_runner::{Job, Output};
use hil_storage::render::as_texts;
use hil_transform::Packs;
use hil_transform::functions::{AddressParts, is_dummy};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::cells::cell;
use crate::entity_type::EntityType;
use crate::fault::Fault;
use crate::profile::hints::{Hint, has_word};
use crate::profile::{Column, Kind, Lexicon, Table};
use crate::schema;

/// The national and the international form of a phone number share so many digits at the end. It has that many at least.
const PHONE_DIGITS: usize = 9;
const FEWEST_PHONE_DIGITS: usize = 7;

/// Street words that are written as the end of a compound.
const ENDINGS: [&str; 8] = ["strasse", "str", "straat", "gasse", "platz", "weg", "laan", "gatan"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ContactKind {
    Address,
    Phone,
    Email,
}

impl ContactKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Address => "address",
            Self::Phone => "phone",
            Self::Email => "email",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Contact {
    pub row: usize,
    pub kind: ContactKind,
    /// Of its kind and its standard form.
    pub hash: u64,
    pub written: String,
}

/// The standard spelling of each word of an address.
pub struct AddressWords(HashMap<&'static str, &'static str>);

impl AddressWords {
    pub fn new(packs: Packs) -> Self {
        let lines =
            packs.iter().filter(|(path, _)| *path == "addresses/words.csv").flat_map(|(_, text)| text.lines().skip(1));
        Self(lines.filter_map(|line| line.split_once(',')).collect())
    }

    /// Its words are sorted, since a house number or a flat may come first or last.
    fn standard(&self, street: &str) -> Vec<String> {
        let (plain, mut words) = (normalized(&street.replace('#', " unit ")), Vec::<String>::new());
        for word in plain.split_whitespace() {
            let stem = ENDINGS.iter().find_map(|ending| word.strip_suffix(ending)).filter(|stem| stem.len() >= 3);
            let (stem, rest) = word.split_at(stem.map_or(0, str::len));
            words.extend((!stem.is_empty()).then(|| stem.to_owned()));
            match (words.last_mut().filter(|last| *last == "unit"), self.0.get(rest).copied().unwrap_or(rest)) {
                (Some(_), "unit" | "no") => {}
                (Some(unit), number) => unit.push_str(number),
                (None, word) => words.push(word.to_owned()),
            }
        }
        words.sort_unstable();
        words
    }
}

fn normalized(text: &str) -> String {
    let mut plain = String::new();
    normalize(text, &mut plain);
    plain
}

/// The places of the columns that hold them. A store keeps this, so its serialised form is part of that format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContactColumns {
    emails: Vec<usize>,
    phones: Vec<usize>,
    /// Each starts an address. The next three belong to the first.
    streets: Vec<usize>,
    flats: Vec<usize>,
    houses: Vec<usize>,
    further_lines: Vec<usize>,
    postcodes: Vec<usize>,
    towns: Vec<usize>,
    are_people: bool,
}

/// A column with few values, or none, goes by its name.
fn kind_of(column: &Column) -> Kind {
    let is_unclear =
        matches!(column.kind, Kind::Empty | Kind::Text | Kind::Word | Kind::Category | Kind::Code | Kind::Number);
    let is_about_it =
        has_word(&column.name, "type label kind status opt optin optout consent ok valid verified id ip mac");
    match Hint::of(&column.name).filter(|_| is_unclear && !is_about_it) {
        Some(Hint::Email) => Kind::Email,
        Some(Hint::Phone) => Kind::Phone,
        Some(Hint::Street) => Kind::Street,
        Some(Hint::Postcode) => Kind::Postcode,
        Some(Hint::Place) => Kind::Town,
        _ => column.kind,
    }
}

impl ContactColumns {
    /// By their names and values. The first `skipped` columns are not looked at.
    pub fn detect(rows: &Output, skipped: usize, packs: Packs, job: &Job) -> Result<Self, Fault> {
        let own = Output {
            schema: rows.schema.project(&(skipped..rows.schema.fields().len()).collect_vec())?.into(),
            batches: rows.batches.iter().map(|batch| batch[skipped..].to_vec()).collect(),
            ..rows.clone()
        };
        if own.schema.fields().is_empty() || !own.schema.fields().iter().map(|field| field.name()).all_unique() {
            return Ok(Self::default());
        }
        let (lexicon, mut found) = (Lexicon::new(packs), Self::default());
        let tables = [Table::new(&own, &rows.name, None, &lexicon, job)?];
        for (column, place) in tables[0].columns.iter().zip(skipped..) {
            let has = |words: &str| has_word(&column.name, words);
            let places = match kind_of(column) {
                _ if column.is_house_number() => &mut found.houses,
                Kind::Email => &mut found.emails,
                Kind::Phone => &mut found.phones,
                Kind::Street if has("2 3 4") && !found.streets.is_empty() => &mut found.further_lines,
                Kind::Street => &mut found.streets,
                Kind::Unit => &mut found.flats,
                Kind::Postcode => &mut found.postcodes,
                Kind::Town if !has("state county province region country land pays pais birth") => &mut found.towns,
                _ => continue,
            };
            places.push(place);
        }
        let is_personal_name = |column: &Column| {
            matches!(Hint::of(&column.name), Some(Hint::GivenName | Hint::FamilyName))
                || Hint::of(&column.name) == Some(Hint::Name) && column.values.words() < 3.0
        };
        let has_coordinates =
            tables[0].columns.iter().any(|column| matches!(column.kind, Kind::Latitude | Kind::Coordinates));
        found.are_people = match EntityType::detect(&schema::unite(&tables), &tables, &lexicon) {
            EntityType::People => true,
            // Their names may be too few or too rare to be recognised.
            EntityType::Places | EntityType::Records => {
                !has_coordinates && tables[0].columns.iter().any(is_personal_name)
            }
            _ => false,
        };
        Ok(found)
    }

    pub fn is_empty(&self) -> bool {
        self.emails.is_empty() && self.phones.is_empty() && self.streets.is_empty()
    }

    /// Whether its rows are people with addresses.
    pub fn has_households(&self) -> bool {
        self.are_people && !self.streets.is_empty()
    }

    /// In the order of their rows.
    pub fn contacts(&self, columns: &[ArrayRef], words: &AddressWords) -> Vec<Contact> {
        let (cells, mut found) = (Cells::new(self, columns), Vec::new());
        for row in 0..columns.first().map_or(0, |column| column.len()) {
            let addresses = self.addresses(&cells, row, words).map(|address| (ContactKind::Address, address));
            let phones = cells.of(&self.phones, row).flat_map(phones).map(|phone| (ContactKind::Phone, phone));
            let emails = cells.of(&self.emails, row).flat_map(emails).map(|email| (ContactKind::Email, email));
            for (kind, (standard, written)) in addresses.chain(phones).chain(emails) {
                found.push(Contact { row, kind, hash: hash(kind, &standard), written });
            }
        }
        found
    }

    /// The hash of each row's first address.
    pub fn homes(&self, columns: &[ArrayRef], words: &AddressWords) -> Vec<Option<u64>> {
        let cells = Cells::new(self, columns);
        let home =
            |row| self.addresses(&cells, row, words).next().map(|(standard, _)| hash(ContactKind::Address, &standard));
        (0..columns.first().map_or(0, |column| column.len())).map(home).collect()
    }

    /// Each in its standard form, and as it is written. A street with no house, or in no known place, is no address.
    fn addresses<'a>(
        &'a self,
        cells: &'a Cells,
        row: usize,
        words: &'a AddressWords,
    ) -> impl Iterator<Item = (String, String)> {
        cells.of(&self.streets, row).enumerate().filter_map(move |(place, street)| {
            let of_first = |columns| cells.of(columns, row).take(usize::from(place == 0) * 3);
            let flat = of_first(&self.flats)
                .map(|flat| if flat.len() <= 4 { format!("flat {flat}") } else { flat.to_owned() });
            let house = of_first(&self.houses).chain([street]).join(" ");
            let line = flat.chain([house]).chain(of_first(&self.further_lines).map(str::to_owned)).join(", ");
            let (postcode, town) = (cells.of(&self.postcodes, row).nth(place), cells.of(&self.towns, row).nth(place));
            let parts = if postcode.or(town).is_some() {
                AddressParts { street: &line, ..Default::default() }
            } else {
                AddressParts::of(&line)
            };
            let street = words.standard(parts.street);
            let area = [postcode.unwrap_or(parts.postcode), town.unwrap_or(parts.town)].map(normalized);
            let area = area.into_iter().find(|area| !area.is_empty()).map(|area| area.replace(' ', ""));
            let has_house =
                street.len() >= 3 || street.len() == 2 && parts.street.contains(|c: char| c.is_ascii_digit());
            let has_area = area.is_some() || self.postcodes.is_empty() && self.towns.is_empty();
            let written = [Some(&*line), town, postcode].into_iter().flatten().join(", ");
            (has_house && has_area).then(|| (format!("{} {}", street.join(" "), area.unwrap_or_default()), written))
        })
    }
}

fn hash(kind: ContactKind, standard: &str) -> u64 {
    xxh3_64_with_seed(standard.as_bytes(), kind as u64)
}

fn phones(cell: &str) -> impl Iterator<Item = (String, String)> {
    cell.split([';', ',', '|', '"', '\n']).filter_map(|written| {
        let number = written
            .trim_end_matches(".0")
            .split(['x', 'X', '#'])
            .find(|part| part.contains(|c: char| c.is_ascii_digit()))?;
        let digits: String = number.chars().filter(char::is_ascii_digit).collect();
        let is_real = digits.len() >= FEWEST_PHONE_DIGITS && !is_dummy(&digits, &mut String::new());
        is_real.then(|| (digits[digits.len().saturating_sub(PHONE_DIGITS)..].to_owned(), written.trim().to_owned()))
    })
}

fn emails(cell: &str) -> impl Iterator<Item = (String, String)> {
    let words = cell.split(|c: char| c.is_whitespace() || ",;:<>\"|[]".contains(c));
    let real = words.filter(|word| word.trim_matches('@').contains('@') && !is_dummy(word, &mut String::new()));
    real.map(|written| (written.to_lowercase(), written.to_owned()))
}

/// The columns that are read, as text.
struct Cells(HashMap<usize, StringViewArray>);

impl Cells {
    fn new(read: &ContactColumns, columns: &[ArrayRef]) -> Self {
        let ContactColumns { emails, phones, streets, flats, houses, further_lines, postcodes, towns, .. } = read;
        let places = [emails, phones, streets, flats, houses, further_lines, postcodes, towns].into_iter().flatten();
        Self(
            places.filter_map(|&place| Some((place, as_texts(columns.get(place)?).as_string_view().clone()))).collect(),
        )
    }

    /// Those that are filled.
    fn of<'a>(&'a self, columns: &'a [usize], row: usize) -> impl Iterator<Item = &'a str> {
        columns.iter().filter_map(move |column| cell(self.0.get(column)?, row as u32)).map(str::trim)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_the_same_in_any_spelling_and_order() {
        let words = AddressWords(
            [("flat", "unit"), ("apt", "unit"), ("street", "st"), ("strasse", "str")].into_iter().collect(),
        );
        assert_eq!(words.standard("Flat 2, 20 High Street"), words.standard("20 HIGH ST. Apt #2"));
        assert_eq!(words.standard("Lindenstraße 5"), words.standard("5 Linden Str."));
        assert_ne!(words.standard("Flat 2, 20 High Street"), words.standard("Flat 20, 2 High Street"));
    }

    #[test]
    fn a_phone_is_known_by_its_last_digits() {
        let standard = |cell| phones(cell).map(|(digits, _)| digits).collect_vec();
        assert_eq!(standard("+44 113 496 0101; 0113 496 0101 x12, 0000000000, 12"), ["134960101"; 2]);
    }
}
