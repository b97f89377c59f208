//! What the records are about, and what that makes of their columns.

use foldhash::HashSet;
use hil_lang::Diagnostic;
use hil_lang::names::loose;
use itertools::Itertools;

use crate::profile::hints::{Hint, has_word, is_seller};
use crate::profile::{Kind, Lexicon, Table, Value};
use crate::schema::Attribute;

/// Each has a pack of its name in `rules/packs/types`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntityType {
    People,
    Organisations,
    Places,
    Products,
    Publications,
    /// Anything else.
    Records,
}

const TITLE_WORDS: &str =
    "name title label product item article titel nom nombre titre titulo bezeichnung название 名称";
const JOB_WORDS: &str = "job position role";
const AUTHOR_WORDS: &str = "author authors autor autoren auteur auteurs";
const PUBLICATION_WORDS: &str = "doi isbn issn journal venue booktitle publisher pages volume year abstract";
const PRODUCT_WORDS: &str =
    "sku gtin ean upc mpn asin brand manufacturer product model modelno price preis prix precio";

/// Coordinates that more pairs of records share than this are those of a town, and not of a place.
const MOST_SHARED_COORDINATES: f64 = 0.02;

impl EntityType {
    const ALL: [Self; 6] =
        [Self::People, Self::Organisations, Self::Places, Self::Products, Self::Publications, Self::Records];

    pub fn name(self) -> &'static str {
        match self {
            Self::People => "people",
            Self::Organisations => "organisations",
            Self::Places => "places",
            Self::Products => "products",
            Self::Publications => "publications",
            Self::Records => "records",
        }
    }

    /// In the singular too, and in either spelling.
    pub fn named(name: &str) -> Result<Self, Diagnostic> {
        let wanted = loose(name).replace("organiz", "organis").replace("person", "people");
        let fits = |known: &Self| known.name().trim_end_matches('s') == wanted.trim_end_matches('s');
        Self::ALL.into_iter().find(fits).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join("`, `");
            Diagnostic::error(format!("there is no type `{name}`")).hint(format!("the types are `{known}`"))
        })
    }

    pub fn detect(attributes: &[Attribute], tables: &[Table], lexicon: &Lexicon) -> Self {
        let evidence = || attributes.iter().enumerate().filter(|(_, attribute)| attribute.is_evidence());
        let first = |kind: Kind| evidence().find(|(_, attribute)| attribute.kind == kind).map(|(place, _)| place);
        let has_column = |words: &str| attributes.iter().any(|attribute| has_word(&attribute.name, words));
        let name = main_name(attributes, tables);
        let title = name.filter(|&place| matches!(attributes[place].kind, Kind::Text | Kind::Word | Kind::LongText));

        let person = first(Kind::GivenName).filter(|_| first(Kind::FamilyName).is_some()).or(first(Kind::FullName));
        let is_other_name = |attribute: &Attribute| {
            attribute.kind == Kind::Organisation || attribute.kind == Kind::Text && is_title(attribute)
        };
        let other = evidence().find(|(_, attribute)| is_other_name(attribute)).map(|(place, _)| place);
        // Beside a firm or a title that comes first, a person is its contact or its author.
        let is_personal = first(Kind::BirthDate).is_some() || first(Kind::Sex).is_some();
        let has_people = person.is_some_and(|person| is_personal || other.is_none_or(|other| person < other));
        let is_born = attributes
            .iter()
            .any(|attribute| attribute.kind == Kind::BirthDate && Hint::of(&attribute.name) == Some(Hint::Birth));
        let is_precise = |place: usize| attributes[place].lead(tables).values.agreement() < MOST_SHARED_COORDINATES;
        let is_firm = |value: &Value| value.words().any(|word| lexicon.business_words.contains(word));
        let names_firms = |place: usize| attributes[place].lead(tables).values.share(is_firm) >= 0.2;
        let has_models = |place: usize| attributes[place].lead(tables).values.share(has_model_number) >= 0.3;

        if title.is_some() && has_column(AUTHOR_WORDS) && (has_column(PUBLICATION_WORDS) || has_column("title")) {
            Self::Publications
        } else if has_people || is_born || name.is_none() && first(Kind::FamilyName).is_some() {
            Self::People
        } else if name.is_some() && has_column(PRODUCT_WORDS) && first(Kind::Street).is_none()
            || title.is_some_and(has_models) && first(Kind::Street).is_none()
        {
            Self::Products
        } else if name.is_some_and(|place| attributes[place].kind == Kind::Organisation) {
            Self::Organisations
        } else if first(Kind::Latitude).or(first(Kind::Coordinates)).is_some_and(is_precise)
            || first(Kind::Street).is_some()
        {
            Self::Places
        } else if title.is_some_and(names_firms) {
            Self::Organisations
        } else {
            Self::Records
        }
    }

    /// Gives the kinds that only the type reveals, to the attributes that the user has not given one.
    pub fn refine_kinds(self, attributes: &mut [Attribute], tables: &[Table]) {
        let has = |kind: Kind| attributes.iter().any(|attribute| attribute.is_evidence() && attribute.kind == kind);
        let is_named = match self {
            Self::People => [Kind::FullName, Kind::GivenName, Kind::FamilyName].into_iter().any(has),
            _ => has(Kind::Name),
        };
        let name = main_name(attributes, tables).filter(|_| !is_named);
        // A list of addresses has towns and the like, but no name.
        let name = name.filter(|&place| !has(Kind::Street) || is_name_like(&attributes[place]));
        let name_words: HashSet<&str> = name
            .iter()
            .flat_map(|&place| &attributes[place].lead(tables).values.distinct)
            .flat_map(Value::words)
            .collect();
        for (place, attribute) in attributes.iter_mut().enumerate().filter(|(_, attribute)| !attribute.is_kind_given) {
            let values = &attribute.lead(tables).values;
            let is_in_names =
                |value: &Value| value.letters() > 0 && value.words().all(|word| name_words.contains(word));
            attribute.kind = match self {
                Self::People if name == Some(place) => Kind::FullName,
                _ if name == Some(place) => Kind::Name,
                _ if !attribute.is_evidence() => attribute.kind,
                // One shop's vendors are its brands.
                Self::Products if is_seller(&attribute.name) && values.share(is_in_names) >= 0.5 => Kind::Brand,
                Self::Products if is_seller(&attribute.name) => Kind::Seller,
                Self::Products if has_word(&attribute.name, "size packsize volume capacity") => Kind::Size,
                Self::Publications if has_word(&attribute.name, "year jahr annee") => Kind::Year,
                _ => attribute.kind,
            };
        }
    }
}

fn is_title(attribute: &Attribute) -> bool {
    has_word(&attribute.name, TITLE_WORDS) && !has_word(&attribute.name, JOB_WORDS)
}

fn is_name_like(attribute: &Attribute) -> bool {
    is_title(attribute) || attribute.kind == Kind::Organisation
}

/// The text that says best which thing a record is.
fn main_name(attributes: &[Attribute], tables: &[Table]) -> Option<usize> {
    let is_text = |attribute: &Attribute| match attribute.kind {
        Kind::Name | Kind::Organisation | Kind::Text => true,
        Kind::Word | Kind::LongText | Kind::FullName | Kind::GivenName | Kind::Category | Kind::Code => {
            is_title(attribute) || has_word(&attribute.name, "description")
        }
        _ => false,
    };
    let rows: usize = tables.iter().map(Table::sampled_rows).sum();
    let merit = |attribute: &Attribute| {
        let distinct: usize = attribute.columns(tables).map(|column| column.values.distinct.len()).sum();
        let weight = if is_name_like(attribute) && !is_seller(&attribute.name) { 20.0 } else { 1.0 };
        let is_words = !matches!(attribute.kind, Kind::Code | Kind::FullName | Kind::GivenName | Kind::LongText);
        f64::from(attribute.kind == Kind::Name) * 1e3
            + weight * f64::from(1 + 3 * u8::from(is_words)) * distinct as f64 / rows as f64
    };
    let texts = attributes.iter().positions(|attribute| attribute.is_evidence() && is_text(attribute));
    texts.rev().max_by(|&a, &b| merit(&attributes[a]).total_cmp(&merit(&attributes[b])))
}

fn has_model_number(value: &Value) -> bool {
    let is_mixed = |word: &str| word.contains(|c: char| c.is_ascii_digit()) && word.contains(char::is_alphabetic);
    value.words().any(|word| word.len() >= 3 && is_mixed(word))
}
