//! The cleaned columns that records are compared on.

use hil_lang::names::{loose, unused};
use hil_lang::{is_keyword, quote};
use hil_transform::{read_date, read_number};
use itertools::Itertools;

use crate::profile::hints::words;
use crate::profile::{Kind, Table, Value};
use crate::schema::Attribute;

/// Of more columns than this, those that tell least are left out.
pub(crate) const MAX_COMPARED: usize = 24;

/// Of a long text, this many characters count towards the whole record.
const LONG_TEXT_START: usize = 100;

/// Names that the rules use beside the cleaned columns.
const TAKEN: [&str; 13] =
    ["a", "b", "e", "m", "mapped", "whole", "entityid", "key", "rule", "exact", "labels", "max", "same"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Value,
    /// The words with digits in a text, such as a model or an edition.
    Numbers,
}

#[derive(Clone, Debug)]
pub(crate) struct Feature {
    /// It needs no backticks unless it is in another script.
    pub name: String,
    /// Over the mapped record `m`.
    pub formula: String,
    pub kind: Kind,
    pub role: Role,
    /// The attributes that it is made from.
    pub attributes: Vec<usize>,
    /// Whether it repeats what another feature holds.
    pub is_derived: bool,
    /// The mean length of its values, and the chance that two are equal.
    pub length: f64,
    pub agreement: f64,
}

pub(crate) struct Features {
    pub list: Vec<Feature>,
}

impl Features {
    /// `across` keeps only what both of two sources have.
    pub fn new(attributes: &[Attribute], tables: &[Table], across: bool) -> Self {
        let is_filled =
            |columns: &Vec<usize>, table: &Table| columns.iter().any(|&column| table.columns[column].values.filled > 0);
        let usable = attributes.iter().enumerate().filter(|(_, attribute)| {
            let everywhere = attribute.columns.iter().zip(tables).all(|(columns, table)| is_filled(columns, table));
            attribute.is_evidence() && (everywhere || !across)
        });
        let rows: usize =
            tables.iter().map(|table| table.columns.iter().map(|column| column.values.filled).max().unwrap_or(0)).sum();
        let information = |attribute: &Attribute| {
            let filled =
                attribute.columns(tables).map(|column| column.values.filled).sum::<usize>() as f64 / rows.max(1) as f64;
            let bits = -(attribute.lead(tables).values.agreement() + 1e-4).log2();
            filled.min(1.0) * (bits + if attribute.kind.is_specific() { 20.0 } else { 0.1 })
        };
        let telling = usable.sorted_by(|a, b| information(b.1).total_cmp(&information(a.1))).take(MAX_COMPARED);
        let chosen = telling.sorted_by_key(|(place, _)| *place).collect_vec();

        let mut features = Self { list: Vec::new() };
        let birth = split_birth_date(&chosen, tables)
            .filter(|_| chosen.iter().all(|(_, chosen)| chosen.kind != Kind::BirthDate));
        for &(place, attribute) in chosen.iter().filter(|(place, _)| birth.is_none_or(|parts| !parts.contains(place))) {
            let (value, lead) = (format!("m.{}", quote::name(&attribute.name)), &attribute.lead(tables).values);
            let feature = Feature {
                name: attribute.name.clone(),
                formula: cleaned(&value, attribute, tables),
                kind: attribute.kind,
                role: Role::Value,
                attributes: vec![place],
                is_derived: false,
                length: lead.mean(|value| value.normalized.chars().count() as f64),
                agreement: lead.agreement(),
            };
            features.add(feature.clone());
            let has = |kind| chosen.iter().any(|(_, other)| other.kind == kind) || features.find(kind).is_some();
            let derived = |name: &str, formula, kind, role| Feature {
                name: name.to_owned(),
                formula,
                kind,
                role,
                is_derived: true,
                ..feature.clone()
            };
            if attribute.kind == Kind::FullName && !has(Kind::GivenName) && !has(Kind::FamilyName) {
                features.add(derived("given", format!("given_name({value})"), Kind::GivenName, Role::Value));
                features.add(derived("family", format!("family_name({value})"), Kind::FamilyName, Role::Value));
            }
            if matches!(attribute.kind, Kind::Text | Kind::Street)
                && lead.share(|value| value.digits() > 0) >= 0.2
                && lead.words() >= 2.5
            {
                features.add(derived(
                    &format!("{} numbers", attribute.name),
                    format!("numbers_in({value})"),
                    attribute.kind,
                    Role::Numbers,
                ));
            }
        }
        if let Some(parts) = birth {
            let [year, month, day] = parts.map(|part| format!("m.{}", quote::name(&attributes[part].name)));
            features.add(Feature {
                name: "born".to_owned(),
                formula: format!("text({year}) || lpad({month}, 2, '0') || lpad({day}, 2, '0')"),
                kind: Kind::BirthDate,
                role: Role::Value,
                attributes: parts.to_vec(),
                is_derived: false,
                length: 8.0,
                agreement: 1e-4,
            });
        }
        features
    }

    fn add(&mut self, feature: Feature) {
        let wanted = words(&feature.name).join("_");
        let wanted = if wanted.starts_with(char::is_alphabetic) { wanted } else { format!("column_{wanted}") };
        let is_taken = |name: &str| {
            is_keyword(name)
                || TAKEN.contains(&loose(name).as_str())
                || self.list.iter().any(|known| loose(known.name.trim_matches('`')) == loose(name))
        };
        self.list.push(Feature { name: quote::name(&unused(&wanted, is_taken)), ..feature });
    }

    /// The first of that kind.
    pub fn find(&self, kind: Kind) -> Option<usize> {
        self.list.iter().position(|feature| feature.kind == kind && feature.role == Role::Value)
    }

    /// Whether anything could tell one thing from another. Categories alone cannot, unless all rows are one.
    pub fn can_identify(&self) -> bool {
        self.list.iter().any(|feature| !matches!(feature.kind, Kind::Category | Kind::Amount))
            || !self.list.is_empty() && self.list.iter().all(|feature| feature.agreement >= 1.0)
    }

    /// The formula of one text that holds the whole record.
    pub fn whole(&self, attributes: &[Attribute]) -> String {
        let compared = |place: &usize| self.list.iter().any(|feature| feature.attributes.contains(place));
        // What only one source has may still show in another's text.
        let one_sided = |attribute: &Attribute| attribute.is_evidence() && attribute.columns.iter().any(Vec::is_empty);
        let parts = attributes.iter().enumerate().filter(|(place, attribute)| compared(place) || one_sided(attribute));
        let parts = parts.filter(|(_, attribute)| attribute.kind != Kind::Amount).take(2 * MAX_COMPARED).map(
            |(_, attribute)| {
                let value = format!("m.{}", quote::name(&attribute.name));
                if attribute.kind == Kind::LongText { format!("left({value}, {LONG_TEXT_START})") } else { value }
            },
        );
        format!("join([{}], ' ')", { parts }.join(", "))
    }
}

fn cleaned(value: &str, attribute: &Attribute, tables: &[Table]) -> String {
    let values = || attribute.columns(tables).flat_map(|column| &column.values.distinct);
    let is_year_first = |value: &Value| {
        let year = value.written.bytes().take_while(u8::is_ascii_digit).count();
        value.digits() == 8 && (year == 4 || year == 8) || read_date(&value.written).is_none()
    };
    match attribute.kind {
        Kind::BirthDate | Kind::Date if values().all(is_year_first) => format!("digits({value})"),
        // A mistyped date may be no date at all, and still be close to the right one.
        Kind::BirthDate | Kind::Date => format!("coalesce(format_date(date({value}), '%Y%m%d'), digits({value}))"),
        Kind::Email => format!("lower(trim({value}))"),
        Kind::Phone => {
            // Without a country or area code, where some records leave it out.
            let fewest = attribute
                .columns(tables)
                .map(|column| (7..10).find(|&count| column.values.share(|value| value.digits() <= count) >= 0.2));
            format!("right(digits({value}), {})", fewest.flatten().min().unwrap_or(10))
        }
        Kind::Code | Kind::Postcode => format!("replace(normalize({value}), ' ', '')"),
        Kind::Amount => format!("number({value})"),
        Kind::Street => format!("translate(normalize({value}), AddressWords)"),
        Kind::Organisation => format!("clean_organisation({value})"),
        _ => format!("normalize({value})"),
    }
}

/// The attributes that hold the year, month and day of a date, if three in a row do.
fn split_birth_date(chosen: &[(usize, &Attribute)], tables: &[Table]) -> Option<[usize; 3]> {
    let within = |attribute: &Attribute, least: f64, most: f64| {
        let is_within =
            |value: &Value| read_number(&value.written).is_some_and(|number| (least..=most).contains(&number));
        attribute.lead(tables).values.share(is_within) >= 0.9
    };
    let is_date = |&[year, month, day]: &[(usize, &Attribute); 3]| {
        within(year.1, 1850.0, 2100.0)
            && within(month.1, 1.0, 12.0)
            && within(day.1, 1.0, 31.0)
            && !within(day.1, 1.0, 12.0)
    };
    let mut orders = chosen.iter().copied().tuple_windows().flat_map(|(a, b, c)| [[a, b, c], [c, b, a], [c, a, b]]);
    orders.find(is_date).map(|parts| parts.map(|(place, _)| place))
}
