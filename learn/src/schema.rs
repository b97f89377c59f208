//! Which columns of several sources are the same thing, by their names, kinds and values.

use foldhash::{HashMap, HashSet};
use hil_lang::names::{loose, unused};
use itertools::{Itertools, iproduct};

use crate::profile::hints::{Hint, has_word, words};
use crate::profile::{Column, Kind, OptOut, Table, Value};

/// The least likeness of two columns that are one attribute.
const SAME: f64 = 0.35;

/// The share of a column's words that another must hold, for it to be a part of that one.
const PART: f64 = 0.5;

/// Fewer values may all differ by chance.
const FEWEST_UNIQUE: usize = 20;

/// Names that the rules give to columns of their own.
pub(crate) const OWN_COLUMNS: [&str; 3] = ["entity_id", "_source", "_key"];

/// A column of the golden record.
#[derive(Clone, Debug)]
pub(crate) struct Attribute {
    pub name: String,
    pub kind: Kind,
    /// For each source, the columns that are joined to give it.
    pub columns: Vec<Vec<usize>>,
    /// For each source, the column that is this attribute itself, and not a part of it.
    pub own: Vec<Option<usize>>,
    /// Whether another attribute holds it, and is compared in its place.
    pub is_part: bool,
    /// Whether it changes from one mention of a person to the next, as the date of an order does.
    pub is_incidental: bool,
    /// What the user has said of it.
    pub is_ignored: bool,
    pub is_kind_given: bool,
}

impl Attribute {
    pub fn is_evidence(&self) -> bool {
        self.kind.is_evidence() && !self.is_part && !self.is_incidental && !self.is_ignored
    }

    pub fn columns<'a>(&'a self, tables: &'a [Table]) -> impl Iterator<Item = &'a Column> {
        self.columns
            .iter()
            .zip(tables)
            .flat_map(|(columns, table)| columns.iter().map(|&column| &table.columns[column]))
    }

    pub fn own_columns<'a>(&self, tables: &'a [Table]) -> impl Iterator<Item = &'a Column> + Clone {
        self.own.iter().zip(tables).filter_map(|(own, table)| Some(&table.columns[(*own)?]))
    }

    pub fn shares_a_source(&self, other: &Self) -> bool {
        self.own.iter().zip(&other.own).any(|(a, b)| a.is_some() && b.is_some())
    }

    pub fn opt_out(&self, tables: &[Table]) -> Option<OptOut> {
        OptOut::united(self.columns(tables).filter_map(|column| column.opt_out.as_ref()))
    }

    /// The column that stands for it: its fullest one that is not joined to others.
    pub fn lead<'a>(&self, tables: &'a [Table]) -> &'a Column {
        let whole =
            self.columns.iter().zip(tables).flat_map(|(columns, table)| {
                columns.iter().map(|&column| (columns.len() == 1, &table.columns[column]))
            });
        let best =
            whole.rev().max_by_key(|(is_whole, column)| (*is_whole, column.kind == self.kind, column.values.filled));
        best.map_or(&tables[0].columns[0], |(_, column)| column)
    }
}

/// Each word's share of a column's words.
fn vocabulary(column: &Column) -> HashMap<&str, f64> {
    let mut shares: HashMap<&str, f64> = HashMap::default();
    let each = 1.0 / (column.values.mean(|value| value.words().count() as f64) * column.values.filled as f64);
    for value in &column.values.distinct {
        value.words().for_each(|word| *shares.entry(word).or_default() += each * value.count as f64);
    }
    shares
}

struct Described<'a> {
    column: &'a Column,
    words: f64,
    vocabulary: HashMap<&'a str, f64>,
}

impl Described<'_> {
    /// In millionths, so that the order of a hash map cannot change the sum.
    fn sum(&self, of: impl Fn(&str, f64) -> f64) -> f64 {
        self.vocabulary.iter().map(|(word, &share)| (of(word, share) * 1e6) as u64).sum::<u64>() as f64 / 1e6
    }

    fn likeness(&self, other: &Self) -> f64 {
        let (a, b) = (self.column, other.column);
        if loose(&a.name) == loose(&b.name) {
            return 10.0;
        }
        let same_kind = a.kind == b.kind && a.kind.is_specific();
        let conflict = a.kind.is_specific() && b.kind.is_specific() || a.kind.is_evidence() != b.kind.is_evidence();
        let is_id = |column: &Column| {
            column.is_nested() || matches!(column.kind, Kind::Key | Kind::Id | Kind::Nested | Kind::Empty)
        };
        if is_id(a)
            || is_id(b)
            || !OptOut::is_alike(a.opt_out.as_ref(), b.opt_out.as_ref())
            || !same_kind && (conflict || self.words.max(other.words) > 2.0 * self.words.min(other.words))
        {
            return 0.0;
        }
        let (a_words, b_words) = (words(&a.name), words(&b.name));
        let fits =
            |x: &String, y: &String| x == y || x.len().min(y.len()) >= 3 && (x.starts_with(y) || y.starts_with(x));
        let shared = a_words.iter().filter(|x| b_words.iter().any(|y| fits(x, y))).count();
        let by_name = 0.5 * shared as f64 / a_words.len().max(b_words.len()).max(1) as f64;
        let by_values = self.sum(|word, share| other.vocabulary.get(word).map_or(0.0, |other| share.min(*other)));
        by_name
            + by_values
            + if same_kind || a.kind == Kind::Identifier && b.kind == a.kind && by_values > 0.0 {
                0.6
            } else if a.kind == b.kind {
                0.15
            } else {
                0.0
            }
    }

    fn is_part_of(&self, whole: &Self) -> bool {
        match (self.column.kind, whole.column.kind) {
            _ if self.column.is_nested() || whole.column.is_nested() => false,
            _ if has_word(&self.column.name, "qty quantity count") => false,
            (Kind::GivenName | Kind::FamilyName, Kind::FullName) => true,
            (part, Kind::FullName | Kind::Street | Kind::Text | Kind::Organisation)
                if part.is_evidence() && self.column.opt_out.is_none() =>
            {
                // A short list of addresses has only some of another's towns.
                let is_place = whole.column.kind == Kind::Street && matches!(part, Kind::Town | Kind::Postcode);
                let has_commas = whole.column.values.share(|value| value.written.contains(',')) >= 0.7;
                let least = if is_place && has_commas { PART / 3.0 } else { PART };
                self.sum(|word, share| if whole.vocabulary.contains_key(word) { share } else { 0.0 }) >= least
            }
            _ => false,
        }
    }
}

/// A column of names that are too rare to be recognised shows by another source's family names.
pub(crate) fn find_full_names(tables: &mut [Table]) {
    let has = |table: &Table, kind| table.columns.iter().any(|column| column.kind == kind);
    let parted = tables.iter().filter(|table| has(table, Kind::GivenName)).flat_map(|table| &table.columns);
    let families = parted.filter(|column| column.kind == Kind::FamilyName).flat_map(|column| &column.values.distinct);
    let families: HashSet<String> = families.flat_map(Value::words).map(str::to_owned).collect();
    let is_full_name = |column: &&mut Column| {
        matches!(column.kind, Kind::Text | Kind::Word)
            && Hint::of(&column.name) == Some(Hint::Name)
            && (1.7..3.6).contains(&column.values.words())
            && column.values.share(|value| value.words().any(|word| families.contains(word))) >= 0.2
    };
    for table in tables.iter_mut().filter(|table| !has(table, Kind::FullName) && !has(table, Kind::FamilyName)) {
        table.columns.iter_mut().find(is_full_name).into_iter().for_each(|column| column.kind = Kind::FullName);
    }
}

pub(crate) fn unite(tables: &[Table]) -> Vec<Attribute> {
    let describe = |column| {
        let vocabulary = if tables.len() > 1 { vocabulary(column) } else { HashMap::default() };
        Described { column, words: column.values.words(), vocabulary }
    };
    let described = tables.iter().map(|table| table.columns.iter().map(describe).collect_vec()).collect_vec();
    let mut attributes: Vec<Attribute> = Vec::new();
    // The source and column that each attribute began with.
    let mut firsts: Vec<(usize, usize)> = Vec::new();
    for (source, columns) in described.iter().enumerate() {
        let pairs = firsts.iter().enumerate().cartesian_product(columns.iter().enumerate());
        let scored = pairs.map(|((attribute, first), (column, second))| {
            (described[first.0][first.1].likeness(second), attribute, column)
        });
        let mut placed = vec![false; columns.len()];
        for (_, attribute, column) in scored.filter(|pair| pair.0 >= SAME).sorted_by(|a, b| b.0.total_cmp(&a.0)) {
            let (attribute, kind) = (&mut attributes[attribute], columns[column].column.kind);
            if attribute.columns[source].is_empty() && !std::mem::replace(&mut placed[column], true) {
                attribute.columns[source].push(column);
                attribute.own[source] = Some(column);
                // A key is no evidence in any source; otherwise the kind that says most counts.
                if kind == Kind::Key
                    || !attribute.kind.is_specific() && kind.is_specific()
                    || attribute.kind == Kind::Empty
                {
                    attribute.kind = kind;
                }
            }
        }
        for (place, Described { column, .. }) in columns.iter().enumerate().filter(|(place, _)| !placed[*place]) {
            let is_taken = |name: &str| {
                OWN_COLUMNS.into_iter().any(|reserved| {
                    loose(reserved) == loose(name) && name.starts_with('_') == reserved.starts_with('_')
                }) || attributes.iter().any(|known| known.name == name)
            };
            let mut columns = vec![Vec::new(); tables.len()];
            columns[source].push(place);
            attributes.push(Attribute {
                name: unused(&column.name, is_taken),
                kind: column.kind,
                own: columns.iter().map(|columns| columns.first().copied()).collect(),
                columns,
                is_part: false,
                is_incidental: false,
                is_ignored: false,
                is_kind_given: false,
            });
            firsts.push((source, place));
        }
    }
    for (whole, home, source) in iproduct!(0..attributes.len(), 0..tables.len(), 0..tables.len()) {
        if let [column] = attributes[whole].columns[home][..]
            && home != source
            && !attributes[whole].is_part
        {
            join_parts(&mut attributes, whole, (home, &described[home][column]), (source, &described[source]));
        }
    }
    attributes
}

/// A code that no two records share, such as a UUID, cannot bring any together, and only makes copies differ.
pub(crate) fn set_aside_unique_codes(attributes: &mut [Attribute], tables: &[Table]) {
    let is_sampled = tables.iter().any(|table| table.sampled_rows() < table.rows);
    let others = attributes.iter().filter(|other| other.is_evidence() && other.kind != Kind::Code).count();
    for attribute in
        attributes.iter_mut().filter(|attribute| matches!(attribute.kind, Kind::Code | Kind::Word) && others > 1)
    {
        let values = || attribute.columns(tables).flat_map(|column| &column.values.distinct);
        let is_random = |value: &Value| value.written.len() >= 16 && value.digits() > 0 && value.letters() > 0;
        // A sample of a large table may hold no two records of one thing.
        let is_known = if is_sampled { values().all(is_random) } else { values().count() >= FEWEST_UNIQUE };
        let spelling = |value: &Value| value.normalized.replace(' ', "").trim_start_matches('0').to_owned();
        if is_known && values().all(|value| value.count == 1) && values().map(spelling).all_unique() {
            attribute.kind = Kind::PerRecord;
        }
    }
}

/// Where `source` has in several columns what `home` has in one, joins them.
fn join_parts(
    attributes: &mut [Attribute],
    whole: usize,
    (home, model): (usize, &Described),
    (source, columns): (usize, &[Described]),
) {
    let mut joined = attributes[whole].columns[source].clone();
    let mut parts = Vec::new();
    for (place, part) in attributes.iter().enumerate().filter(|(_, part)| part.columns[home].is_empty()) {
        let words: f64 = joined.iter().map(|&column| columns[column].words).sum();
        if let [column] = part.columns[source][..]
            && !joined.contains(&column)
            && columns[column].is_part_of(model)
            && words + columns[column].words <= 1.3 * model.words
        {
            joined.push(column);
            parts.push(place);
        }
    }
    if joined.len() > 1 {
        joined.sort_by_key(|&column| (columns[column].column.kind != Kind::GivenName, column));
        attributes[whole].columns[source] = joined;
        parts.into_iter().for_each(|part| attributes[part].is_part = true);
    }
}
