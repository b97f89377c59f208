//! The columns that a pair program reads, in the forms that are quickest to compare.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Float64Type;
use foldhash::HashMap;
use rayon::prelude::*;

use crate::bags::Bags;
use crate::column::{Codes, Interned, Places};
use crate::measure::dictionary::Dictionary;
use crate::measure::word_index::WordLists;
use crate::measure::wording::Vectors;
use crate::measure::{Corpus, SetContext, SetMeasure, Vocabulary, WordIndex};
use crate::program::{Node, Number, Operand, Program, Test};
use crate::{Error, Fallback, Records, Result};

pub(crate) struct Encoded {
    /// Only the columns that a fallback reads are kept as they came.
    pub for_fallback: Records,
    texts: HashMap<Operand, Interned<Codes>>,
    bags: HashMap<Operand, Interned<Bags>>,
    numbers: HashMap<Operand, Vec<f64>>,
    flags: HashMap<Operand, Vec<Option<bool>>>,
    token_weights: HashMap<(SetMeasure, usize, Operand), Vec<f64>>,
    /// By the addresses of a vocabulary and a dictionary.
    vectors: HashMap<(usize, usize), Vectors>,
    /// Likewise, of an index or none.
    words: HashMap<(usize, usize), WordLists>,
}

impl Encoded {
    pub fn new(program: &Program, mut records: Records, fallback: &dyn Fallback) -> Result<Self> {
        let (mut text_pairs, mut bag_pairs) = (program.subjects().collect::<Vec<_>>(), Vec::new());
        let (mut numbers, mut flags, mut kept) = (HashMap::default(), HashMap::default(), Vec::new());
        let (nodes, sizes) = (program.nodes(), records.sizes);
        let counts: Vec<_> = program.counts().flat_map(<[_; 2]>::from).map(Number::Value).collect();
        for node in nodes.iter().copied().chain(counts.iter().map(Node::Number)) {
            match node {
                Node::Test(&Test::Equal(a, b))
                | Node::Number(&(Number::Texts(_, a, b) | Number::Wording(_, a, b) | Number::Words(_, _, a, b))) => {
                    text_pairs.push((a, b))
                }
                Node::Number(&Number::Sets(_, _, a, b)) => bag_pairs.push((a, b)),
                Node::Number(&Number::Value(operand)) if !numbers.contains_key(&sizes.stored(operand)) => {
                    let (values, places) = records.column(operand)?.values();
                    let values = values.as_primitive_opt::<Float64Type>().ok_or(Error::ColumnType(operand.column))?;
                    let values = values.iter().map(|value| value.unwrap_or(f64::NAN)).collect();
                    numbers.insert(sizes.stored(operand), places.spread(values));
                }
                Node::Test(&Test::Flag(operand)) if !flags.contains_key(&sizes.stored(operand)) => {
                    let (values, places) = records.column(operand)?.values();
                    let values = values.as_boolean_opt().ok_or(Error::ColumnType(operand.column))?;
                    flags.insert(sizes.stored(operand), places.spread(values.iter().collect()));
                }
                Node::Test(&Test::Fallback(id)) | Node::Number(&Number::Fallback(id)) => {
                    kept.extend(fallback.operands(id).into_iter().map(|operand| sizes.stored(operand)))
                }
                _ => {}
            }
        }
        let (texts, bags) = rayon::join(
            || intern_groups(&records, &text_pairs, intern_texts),
            || intern_groups(&records, &bag_pairs, intern_bags),
        );
        records.columns.retain(|operand, _| kept.contains(operand));
        let (token_weights, vectors, words) = Default::default();
        let mut encoded =
            Self { for_fallback: records, texts: texts?, bags: bags?, numbers, flags, token_weights, vectors, words };
        for node in nodes {
            match node {
                Node::Number(Number::Sets(measure, Some(corpus), operand, _)) => {
                    let tokens = encoded.bags(*operand).dictionary.texts();
                    let weights = tokens.map(|token| measure.weight(corpus, token.text)).collect();
                    encoded.token_weights.insert((*measure, Arc::as_ptr(corpus).addr(), *operand), weights);
                }
                Node::Number(Number::Wording(vocabulary, operand, _)) => {
                    let dictionary = encoded.texts(*operand).dictionary.clone();
                    let place = encoded.vectors.entry(addresses(Some(vocabulary), &dictionary));
                    place.or_insert_with(|| Vectors::new(vocabulary.clone(), dictionary));
                }
                Node::Number(Number::Words(_, index, operand, _)) => {
                    let dictionary = encoded.texts(*operand).dictionary.clone();
                    let place = encoded.words.entry(addresses(index.as_ref(), &dictionary));
                    place.or_insert_with(|| WordLists::new(index.clone(), dictionary));
                }
                _ => {}
            }
        }
        Ok(encoded)
    }

    fn stored(&self, operand: Operand) -> Operand {
        self.for_fallback.sizes.stored(operand)
    }

    pub fn texts(&self, operand: Operand) -> &Interned<Codes> {
        &self.texts[&self.stored(operand)]
    }

    pub fn bags(&self, operand: Operand) -> &Interned<Bags> {
        &self.bags[&self.stored(operand)]
    }

    /// By the codes of [`Self::texts`].
    pub fn vectors(&self, vocabulary: &Arc<Vocabulary>, operand: Operand) -> &Vectors {
        &self.vectors[&addresses(Some(vocabulary), &self.texts(operand).dictionary)]
    }

    /// Likewise.
    pub fn words(&self, index: Option<&Arc<WordIndex>>, operand: Operand) -> &WordLists {
        &self.words[&addresses(index, &self.texts(operand).dictionary)]
    }

    /// NaN stands for null.
    pub fn numbers(&self, operand: Operand) -> &[f64] {
        &self.numbers[&self.stored(operand)]
    }

    pub fn flags(&self, operand: Operand) -> &[Option<bool>] {
        &self.flags[&self.stored(operand)]
    }

    pub fn set_context(&self, measure: SetMeasure, corpus: Option<&Arc<Corpus>>, operand: Operand) -> SetContext<'_> {
        let weights = corpus.map(|corpus| &self.token_weights[&(measure, Arc::as_ptr(corpus).addr(), operand)]);
        SetContext { dictionary: &self.bags(operand).dictionary, weights: weights.map_or(&[], Vec::as_slice) }
    }
}

fn addresses<T>(table: Option<&Arc<T>>, dictionary: &Arc<Dictionary>) -> (usize, usize) {
    (table.map_or(0, |table| Arc::as_ptr(table).addr()), Arc::as_ptr(dictionary).addr())
}

fn values_of(records: &Records, group: &[Operand]) -> Result<(Vec<ArrayRef>, Vec<Places>)> {
    group.iter().map(|&operand| Ok(records.column(operand)?.values())).collect()
}

fn intern_texts(records: &Records, group: &[Operand]) -> Result<Vec<Interned<Codes>>> {
    if let [only] = group
        && let Some(column) = records.column(*only)?.interned()
    {
        return Ok(vec![column.clone()]);
    }
    let (values, places) = values_of(records, group)?;
    let texts = values.iter().map(|values| values.as_string_view_opt()).collect::<Option<Vec<_>>>();
    let (dictionary, codes) = Dictionary::intern(&texts.ok_or(Error::ColumnType(group[0].column))?);
    let dictionary = Arc::new(dictionary);
    let column = |(codes, places): (_, Places)| Interned {
        dictionary: dictionary.clone(),
        rows: Arc::new(places.spread(codes)),
    };
    Ok(codes.into_iter().zip(places).map(column).collect())
}

fn intern_bags(records: &Records, group: &[Operand]) -> Result<Vec<Interned<Bags>>> {
    let (values, places) = values_of(records, group)?;
    let lists = values.iter().map(|lists| lists.as_list_opt::<i32>());
    let lists = lists.map(|lists| Some((lists?, lists?.values().as_string_view_opt()?))).collect::<Option<_>>();
    let (lists, tokens): (Vec<_>, Vec<_>) = lists.ok_or(Error::ColumnType(group[0].column))?;
    let (dictionary, codes) = Dictionary::intern_sorted(&tokens);
    let dictionary = Arc::new(dictionary);
    let column =
        |(lists, codes, places)| Interned { dictionary: dictionary.clone(), rows: Bags::new(lists, codes, places) };
    Ok(itertools::izip!(lists, codes, places).map(column).collect())
}

/// Runs `intern` on each group of columns that `pairs` connect.
fn intern_groups<T: Send>(
    records: &Records,
    pairs: &[(Operand, Operand)],
    intern: impl Fn(&Records, &[Operand]) -> Result<Vec<T>> + Sync,
) -> Result<HashMap<Operand, T>> {
    let mut groups: Vec<Vec<Operand>> = Vec::new();
    for &(a, b) in pairs {
        let mut joined = vec![records.sizes.stored(a), records.sizes.stored(b)];
        let touched: Vec<_> =
            groups.extract_if(.., |group| group.iter().any(|operand| joined.contains(operand))).collect();
        joined.extend(touched.into_iter().flatten());
        joined.sort_by_key(|operand| (operand.side, operand.column));
        joined.dedup();
        groups.push(joined);
    }
    let interned: Vec<_> =
        groups.par_iter().with_max_len(1).map(|group| intern(records, group)).collect::<Result<_>>()?;
    Ok(groups.into_iter().flatten().zip(interned.into_iter().flatten()).collect())
}
