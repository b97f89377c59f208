//! The columns that a pair program reads, in the forms that are quickest to compare.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, ListArray, StringViewArray};
use arrow::datatypes::Float64Type;
use foldhash::HashMap;
use rayon::prelude::*;

use crate::bags::Bags;
use crate::dictionary::Dictionary;
use crate::measure::wording::{Weighted, terms};
use crate::measure::{Corpus, SetContext, SetMeasure, Vocabulary};
use crate::program::{Node, Number, Operand, Program, Score, Side, Test};
use crate::{Error, Result};

/// The per-record columns of a link: one table to deduplicate, or two to link.
///
/// Texts are `Utf8View`, bags are lists of them, numbers are `Float64`.
#[derive(Clone, Copy)]
pub struct Records<'a> {
    pub left: &'a [ArrayRef],
    pub right: Option<&'a [ArrayRef]>,
}

impl<'a> Records<'a> {
    pub fn is_one_table(&self) -> bool {
        self.right.is_none()
    }

    pub fn columns(&self, side: Side) -> &'a [ArrayRef] {
        if side == Side::Left { self.left } else { self.right.unwrap_or(self.left) }
    }

    pub fn rows(&self, side: Side) -> usize {
        self.columns(side).first().map_or(0, |column| column.len())
    }

    /// Where the right side starts when the rows of both sides are numbered straight through.
    pub fn right_start(&self) -> usize {
        if self.is_one_table() { 0 } else { self.rows(Side::Left) }
    }

    pub fn total_rows(&self) -> usize {
        self.right_start() + self.rows(Side::Right)
    }

    pub fn possible_pairs(&self) -> u64 {
        let (left, right) = (self.rows(Side::Left) as u64, self.rows(Side::Right) as u64);
        if self.is_one_table() { left * left.saturating_sub(1) / 2 } else { left * right }
    }

    pub(crate) fn column(&self, operand: Operand) -> &'a ArrayRef {
        &self.columns(operand.side)[operand.column]
    }

    pub(crate) fn texts(&self, operand: Operand) -> Result<&'a StringViewArray> {
        self.column(operand).as_string_view_opt().ok_or(Error::ColumnType(operand.column))
    }

    pub(crate) fn lists(&self, operand: Operand) -> Result<(&'a ListArray, &'a StringViewArray)> {
        let lists = self.column(operand).as_list_opt();
        lists
            .and_then(|lists| Some((lists, lists.values().as_string_view_opt()?)))
            .ok_or(Error::ColumnType(operand.column))
    }

    /// One name for a column that both sides of a deduplication read.
    fn stored(&self, operand: Operand) -> Operand {
        if self.is_one_table() { Operand::left(operand.column) } else { operand }
    }
}

/// Columns that are compared with each other share a dictionary.
pub(crate) struct Interned<T> {
    pub dictionary: Arc<Dictionary>,
    pub rows: T,
}

pub(crate) struct Features<'a> {
    pub records: Records<'a>,
    texts: HashMap<Operand, Interned<Vec<u32>>>,
    bags: HashMap<Operand, Interned<Bags>>,
    numbers: HashMap<Operand, Vec<f64>>,
    flags: HashMap<Operand, &'a BooleanArray>,
    token_weights: HashMap<(SetMeasure, usize, Operand), Vec<f64>>,
    /// Of each text in a dictionary, by the addresses of the vocabulary and that dictionary.
    vectors: HashMap<(usize, usize), Vec<Vec<Weighted>>>,
}

impl<'a> Features<'a> {
    pub fn new(program: &Program, records: Records<'a>) -> Result<Self> {
        let (mut text_pairs, mut bag_pairs) = (Vec::new(), Vec::new());
        let (mut numbers, mut flags) = (HashMap::default(), HashMap::default());
        if let Some(Score::Model(model)) = &program.score {
            text_pairs.extend(model.comparisons.iter().filter_map(|comparison| comparison.subject));
        }
        let nodes = program.nodes();
        for node in &nodes {
            match *node {
                Node::Test(&Test::Equal(a, b)) | Node::Number(&(Number::Texts(_, a, b) | Number::Wording(_, a, b))) => {
                    text_pairs.push((a, b))
                }
                Node::Number(&Number::Sets(_, _, a, b)) => bag_pairs.push((a, b)),
                Node::Number(&Number::Value(operand)) if !numbers.contains_key(&records.stored(operand)) => {
                    let column = records.column(operand).as_primitive_opt::<Float64Type>();
                    let values = column.ok_or(Error::ColumnType(operand.column))?.iter();
                    numbers.insert(records.stored(operand), values.map(|value| value.unwrap_or(f64::NAN)).collect());
                }
                Node::Test(&Test::Flag(operand)) => {
                    let column = records.column(operand).as_boolean_opt().ok_or(Error::ColumnType(operand.column))?;
                    flags.insert(records.stored(operand), column);
                }
                _ => {}
            }
        }
        let texts = intern_groups(records, &text_pairs, |group| {
            Ok(Dictionary::intern(&group.iter().map(|&operand| records.texts(operand)).collect::<Result<Vec<_>>>()?))
        })?;
        let bags = intern_groups(records, &bag_pairs, |group| {
            let (lists, values): (Vec<_>, Vec<_>) =
                group.iter().map(|&operand| records.lists(operand)).collect::<Result<_>>()?;
            let (dictionary, codes) = Dictionary::intern_sorted(&values);
            Ok((dictionary, lists.into_iter().zip(codes).map(|(lists, codes)| Bags::new(lists, codes)).collect()))
        })?;
        let (token_weights, vectors) = Default::default();
        let mut features = Self { records, texts, bags, numbers, flags, token_weights, vectors };
        for node in nodes {
            match node {
                Node::Number(Number::Sets(measure, Some(corpus), operand, _)) => {
                    let tokens = features.bags(*operand).dictionary.texts();
                    let weights = tokens.map(|token| measure.weight(corpus, token.text)).collect();
                    features.token_weights.insert((*measure, Arc::as_ptr(corpus).addr(), *operand), weights);
                }
                Node::Number(Number::Wording(vocabulary, operand, _)) => {
                    let dictionary = features.texts(*operand).dictionary.clone();
                    let vector = |code| vocabulary.vector(&terms([dictionary.text(code).text]));
                    let vectors = || (0..dictionary.len() as u32).into_par_iter().map(vector).collect();
                    features.vectors.entry(addresses(vocabulary, &dictionary)).or_insert_with(vectors);
                }
                _ => {}
            }
        }
        Ok(features)
    }

    pub fn texts(&self, operand: Operand) -> &Interned<Vec<u32>> {
        &self.texts[&self.records.stored(operand)]
    }

    pub fn bags(&self, operand: Operand) -> &Interned<Bags> {
        &self.bags[&self.records.stored(operand)]
    }

    /// By the codes of [`Self::texts`].
    pub fn vectors(&self, vocabulary: &Arc<Vocabulary>, operand: Operand) -> &[Vec<Weighted>] {
        &self.vectors[&addresses(vocabulary, &self.texts(operand).dictionary)]
    }

    /// NaN stands for null.
    pub fn numbers(&self, operand: Operand) -> &[f64] {
        &self.numbers[&self.records.stored(operand)]
    }

    pub fn flags(&self, operand: Operand) -> &BooleanArray {
        self.flags[&self.records.stored(operand)]
    }

    pub fn set_context(&self, measure: SetMeasure, corpus: Option<&Arc<Corpus>>, operand: Operand) -> SetContext<'_> {
        let weights = corpus.map(|corpus| &self.token_weights[&(measure, Arc::as_ptr(corpus).addr(), operand)]);
        SetContext { dictionary: &self.bags(operand).dictionary, weights: weights.map_or(&[], Vec::as_slice) }
    }
}

fn addresses(vocabulary: &Arc<Vocabulary>, dictionary: &Arc<Dictionary>) -> (usize, usize) {
    (Arc::as_ptr(vocabulary).addr(), Arc::as_ptr(dictionary).addr())
}

/// Runs `intern` on each group of columns that `pairs` connect.
fn intern_groups<T: Send>(
    records: Records,
    pairs: &[(Operand, Operand)],
    intern: impl Fn(&[Operand]) -> Result<(Dictionary, Vec<T>)> + Sync,
) -> Result<HashMap<Operand, Interned<T>>> {
    let mut groups: Vec<Vec<Operand>> = Vec::new();
    for &(a, b) in pairs {
        let mut joined = vec![records.stored(a), records.stored(b)];
        let touched: Vec<_> =
            groups.extract_if(.., |group| group.iter().any(|operand| joined.contains(operand))).collect();
        joined.extend(touched.into_iter().flatten());
        joined.sort_by_key(|operand| (operand.side, operand.column));
        joined.dedup();
        groups.push(joined);
    }
    let interned: Vec<_> = groups.par_iter().with_max_len(1).map(|group| intern(group)).collect::<Result<_>>()?;
    let mut columns = HashMap::default();
    for (group, (dictionary, rows)) in groups.into_iter().zip(interned) {
        let dictionary = Arc::new(dictionary);
        columns.extend(
            group.into_iter().zip(rows.into_iter().map(|rows| Interned { dictionary: dictionary.clone(), rows })),
        );
    }
    Ok(columns)
}
