//! The attributes that count as evidence, as a pack's ideal record has them: one value for each fact.

use hil_lang::ast::{BinaryOp, Expr};
use hil_transform::{read_date, read_number};
use itertools::Itertools;

use crate::profile::{Kind, Table, Value, count_digits};
use crate::schema::Attribute;
use crate::syntax::{binary, call, field, field_of, formula, int, joined, text};

/// Of more attributes than this, those that tell least are left out.
pub(crate) const MAX_COMPARED: usize = 24;

#[derive(Clone, Debug)]
pub(crate) struct ComparedColumn {
    /// What a pack calls it.
    pub pack_name: String,
    /// What the rules are to call it.
    pub name: String,
    pub kind: Kind,
    /// Over the mapped record `m`.
    pub value: Expr,
    /// The attributes that it is made from.
    pub attributes: Vec<usize>,
    /// The mean length of its values, and the chance that two are equal.
    pub length: f64,
    pub agreement: f64,
}

/// `across` keeps only what both of two sources have. With `any_dates`, dates are read even if all have one form.
pub(crate) fn compared_columns(
    attributes: &[Attribute],
    tables: &[Table],
    across: bool,
    any_dates: bool,
) -> Vec<ComparedColumn> {
    let is_filled =
        |columns: &Vec<usize>, table: &Table| columns.iter().any(|&column| table.columns[column].values.filled > 0);
    let is_usable = |attribute: &Attribute| {
        // Numbered columns make one list, whichever source has them.
        let is_listed = matches!(attribute.kind, Kind::Phone | Kind::Email);
        let alike = || attributes.iter().filter(|other| is_listed && other.kind == attribute.kind).chain([attribute]);
        let has_it = |(source, table)| alike().any(|other| is_filled(&other.columns[source], table));
        attribute.is_evidence() && (!across || tables.iter().enumerate().all(has_it))
    };
    let rows: usize =
        tables.iter().map(|table| table.columns.iter().map(|column| column.values.filled).max().unwrap_or(0)).sum();
    let information = |attribute: &Attribute| {
        let filled =
            attribute.columns(tables).map(|column| column.values.filled).sum::<usize>() as f64 / rows.max(1) as f64;
        let bits = -(attribute.lead(tables).values.agreement() + 1e-4).log2();
        filled.min(1.0) * (bits + if attribute.kind.is_specific() { 20.0 } else { 0.1 })
    };
    let usable = attributes.iter().enumerate().filter(|(_, attribute)| is_usable(attribute));
    let telling = usable.sorted_by(|a, b| information(b.1).total_cmp(&information(a.1))).take(MAX_COMPARED);
    let chosen = telling.sorted_by_key(|(place, _)| *place);
    let mut columns =
        chosen.flat_map(|(place, attribute)| columns_of(place, attribute, tables, any_dates)).collect_vec();

    join_birth_date(&mut columns, attributes, tables);
    for kind in [Kind::Phone, Kind::Email] {
        join_list(&mut columns, kind, attributes, tables);
    }
    for place in 0..columns.len() {
        let kind = columns[place].kind;
        if let Some(plain) = kind.when_second().filter(|_| columns[..place].iter().any(|earlier| earlier.kind == kind))
        {
            (columns[place].kind, columns[place].pack_name) = (plain, plain.pack_name());
        }
    }
    columns
}

/// How many digits at the end of a phone number all records have, since some leave out a country or area code.
pub(crate) fn phone_digits(attributes: &[Attribute], tables: &[Table]) -> usize {
    let phones = attributes.iter().filter(|attribute| attribute.kind == Kind::Phone);
    let significant =
        |value: &Value| value.written.chars().filter(char::is_ascii_digit).skip_while(|&c| c == '0').count();
    let shortest = phones.flat_map(|attribute| attribute.columns(tables)).filter_map(|column| {
        (7..10).find(|&count| column.values.share(|value| (7..=count).contains(&significant(value))) >= 0.02)
    });
    shortest.min().unwrap_or(10)
}

fn columns_of(place: usize, attribute: &Attribute, tables: &[Table], any_dates: bool) -> Vec<ComparedColumn> {
    let lead = &attribute.lead(tables).values;
    let column = |kind: Kind, name: &str, value| ComparedColumn {
        pack_name: kind.pack_name(),
        name: name.to_owned(),
        kind,
        value,
        attributes: vec![place],
        length: lead.mean(|value| value.normalized.chars().count() as f64),
        agreement: lead.agreement(),
    };
    let value = field("m", &attribute.name);
    let values = || attribute.columns(tables).flat_map(|column| &column.values.distinct);
    let value = match attribute.kind {
        Kind::Coordinates => {
            let part = |pattern| call("regex_extract", [value.clone(), text(pattern)]);
            let (first, second) = (part(r"-?[0-9]+\.[0-9]+"), part(r"[0-9][,; ]+(-?[0-9]+\.[0-9]+)"));
            // Well-known text has the longitude first.
            let is_well_known = values().any(|value| value.written.starts_with("POINT"));
            let (latitude, longitude) = if is_well_known { (second, first) } else { (first, second) };
            return vec![column(Kind::Latitude, "latitude", latitude), column(Kind::Longitude, "longitude", longitude)];
        }
        _ if !attribute.lead(tables).fields.is_empty() => {
            joined(attribute.lead(tables).fields.iter().map(|name| field_of(value.clone(), name)), " ")
        }
        _ if attribute.columns(tables).any(|column| column.is_list) => {
            call("join", [call("text", [value]), text("; ")])
        }
        Kind::BirthDate | Kind::Date if !any_dates && values().all(is_year_first) => call("digits", [value]),
        // A mistyped date may be no date at all, and still be close to the right one.
        Kind::BirthDate | Kind::Date => {
            let formatted = call("format_date", [call("date", [value.clone()]), text("%Y%m%d")]);
            call("coalesce", [formatted, call("digits", [value])])
        }
        // Spelling in Latin letters loses something, so it is only for columns that mix scripts.
        _ if values().filter_map(Value::is_latin).unique().count() > 1 => call("transliterate", [value]),
        _ => value,
    };
    vec![column(attribute.kind, &attribute.name, value)]
}

fn is_year_first(value: &Value) -> bool {
    let year = value.written.bytes().take_while(u8::is_ascii_digit).count();
    value.digits() == 8 && (year == 4 || year == 8) || read_date(&value.written).is_none()
}

/// Whether one cell has several phones or e-mails.
pub(crate) fn has_several(kind: Kind, value: &Value) -> bool {
    match kind {
        Kind::Email => {
            value.written.split([';', ',', '|', ':', '/', '\n', ' ']).filter(|part| part.contains('@')).count() > 1
        }
        _ => value.written.split([';', ',', '|', ':', '/', '\n']).filter(|part| count_digits(part) >= 7).count() > 1,
    }
}

/// Makes one list of the phones or e-mails, if a record can have several.
fn join_list(columns: &mut Vec<ComparedColumn>, kind: Kind, attributes: &[Attribute], tables: &[Table]) {
    let places = columns.iter().positions(|column| column.kind == kind).collect_vec();
    let sources = places.iter().flat_map(|&place| attributes[columns[place].attributes[0]].columns(tables));
    if places.len() > 1 || { sources }
        .any(|source| source.is_list || source.values.distinct.iter().any(|value| has_several(kind, value)))
    {
        let pack_name = format!("{}s", kind.pack_name());
        let value = joined(places.iter().map(|&place| columns[place].value.clone()), "; ");
        replace(columns, &places, |first| ComparedColumn { name: pack_name.clone(), pack_name, value, ..first });
    }
}

/// Makes one column of the year, month and day of a date, if three in a row hold them.
fn join_birth_date(columns: &mut Vec<ComparedColumn>, attributes: &[Attribute], tables: &[Table]) {
    let within = |place: usize, least: f64, most: f64| {
        let is_within =
            |value: &Value| read_number(&value.written).is_some_and(|number| (least..=most).contains(&number));
        attributes[columns[place].attributes[0]].lead(tables).values.share(is_within) >= 0.9
    };
    let is_date = |&[year, month, day]: &[usize; 3]| {
        within(year, 1850.0, 2100.0) && within(month, 1.0, 12.0) && within(day, 1.0, 31.0) && !within(day, 1.0, 12.0)
    };
    let mut orders = (0..columns.len()).tuple_windows().flat_map(|(a, b, c)| [[a, b, c], [c, b, a], [c, a, b]]);
    let Some(parts) = orders.find(is_date) else { return };
    if columns.iter().any(|column| column.kind == Kind::BirthDate) {
        return;
    }
    let [year, month, day] = parts.map(|place| columns[place].value.clone());
    let [month, day] = [month, day].map(|part| call("lpad", [part, int(2), text("0")]));
    let value = binary(binary(call("text", [year]), BinaryOp::Concat, month), BinaryOp::Concat, day);
    let (kind, name) = (Kind::BirthDate, "born".to_owned());
    replace(columns, &parts.into_iter().sorted().collect_vec(), |first| ComparedColumn {
        pack_name: kind.pack_name(),
        name,
        kind,
        value,
        length: 8.0,
        agreement: 1e-4,
        ..first
    });
}

/// Makes one line of a street and the flat and house number beside it, as they are written where they have no columns.
pub(crate) fn join_address(columns: &mut Vec<ComparedColumn>, attributes: &[Attribute], tables: &[Table]) {
    let find = |kind: Kind| columns.iter().position(|column| column.kind == kind);
    let Some(street) = find(Kind::Street) else { return };
    let house = columns.iter().position(|column| attributes[column.attributes[0]].lead(tables).is_house_number());
    let value = |place: usize| columns[place].value.clone();
    let flat = find(Kind::Unit).map(|unit| {
        formula("regex_replace(text($x), '^([A-Za-z]?[0-9]+[A-Za-z]?|[A-Za-z])$', 'flat $1') || ','", &value(unit))
    });
    let parts = flat.into_iter().chain(house.map(|house| call("text", [value(house)]))).chain([value(street)]);
    let line = ComparedColumn { value: joined(parts, " "), ..columns[street].clone() };
    let places = [find(Kind::Unit), house, Some(street)].into_iter().flatten().sorted().dedup().collect_vec();
    replace(columns, &places, |first| ComparedColumn { attributes: first.attributes, ..line });
}

/// Puts one column for those at `places`, which ascend. `make` gets the first, with the attributes of all.
fn replace(columns: &mut Vec<ComparedColumn>, places: &[usize], make: impl FnOnce(ComparedColumn) -> ComparedColumn) {
    let attributes = places.iter().flat_map(|&place| columns[place].attributes.clone()).collect();
    columns[places[0]] = make(ComparedColumn { attributes, ..columns[places[0]].clone() });
    for &place in places[1..].iter().rev() {
        columns.remove(place);
    }
}
