//! Runs a pair program on batches of pairs. Each node sees only the pairs that are still undecided.
//!
//! Comparing dictionary codes gives each pair a bound on its score, and the pair is dropped once that is too low.

pub(crate) mod levels;
pub(crate) mod weighing;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Float64Type;

use crate::encoded::Encoded;
use crate::measure::TextMeasure;
use crate::measure::dictionary::NULL;
use crate::pair::{Fallback, NoFallback, Pair, swapped};
use crate::program::{Number, Operand, Program, Relation, Score, Side, Test, score_floor};
use crate::scorer::weighing::Weighing;
use crate::{Error, Records, Result, Sizes};

/// The value of `formula` for each left row with the right row of the same number. A side of one row serves all.
pub fn measure_rows(formula: Number, left: &[ArrayRef], right: &[ArrayRef]) -> Result<Vec<f64>> {
    let records = Records::of(left, Some(right));
    let (left, right) = (records.sizes.rows(Side::Left) as u32, records.sizes.rows(Side::Right) as u32);
    let rows = if left == 1 { right } else { left };
    let mut pairs: Vec<Pair> = (0..rows).map(|row| Pair::new(row.min(left - 1), row.min(right - 1))).collect();
    let program = Program { score: Some(Score::Formula(formula)), ..Program::default() };
    Scorer::new(&program, records, &NoFallback)?.score(&mut pairs)?;
    Ok(pairs.iter().map(|pair| pair.score).collect())
}

/// A program with its columns prepared.
pub struct Scorer<'a> {
    pub(crate) program: &'a Program,
    pub(crate) encoded: Encoded,
    fallback: &'a dyn Fallback,
    weighing: Option<Weighing>,
    /// In deduplication, what has to be tried both ways round.
    two_way_score: bool,
    two_way_rules: Vec<bool>,
    two_way_checks: Vec<bool>,
    two_way_review: bool,
    checks_use_score: bool,
}

impl<'a> Scorer<'a> {
    pub fn new(program: &'a Program, records: Records, fallback: &'a dyn Fallback) -> Result<Self> {
        let sizes = records.sizes;
        let encoded = Encoded::new(program, records, fallback)?;
        let weighing = match &program.score {
            Some(Score::Model(model)) => Some(Weighing::new(model, &encoded)),
            _ => None,
        };
        let two_way = |test: &Test| sizes.is_one_table() && !test.is_symmetric();
        Ok(Self {
            program,
            encoded,
            fallback,
            weighing,
            two_way_score: sizes.is_one_table() && program.score.as_ref().is_some_and(|score| !score.is_symmetric()),
            two_way_rules: program.rules.iter().map(two_way).collect(),
            two_way_checks: program.checks.iter().map(two_way).collect(),
            two_way_review: program.review.as_ref().is_some_and(two_way),
            checks_use_score: program.checks.iter().any(Test::uses_score),
        })
    }

    pub(crate) fn sizes(&self) -> Sizes {
        self.encoded.for_fallback.sizes
    }

    pub(crate) fn weighing(&self) -> Option<&Weighing> {
        self.weighing.as_ref()
    }

    pub(crate) fn has_two_way_score(&self) -> bool {
        self.two_way_score
    }

    /// Sets each pair's score.
    pub fn score(&self, pairs: &mut [Pair]) -> Result<()> {
        self.score_above(pairs, f64::NEG_INFINITY)
    }

    /// As [`Self::score`], but a score that cannot reach `floor` may be left at negative infinity.
    pub(crate) fn score_above(&self, pairs: &mut [Pair], floor: f64) -> Result<()> {
        self.fallback.proceed()?;
        let scores = match (&self.program.score, &self.weighing) {
            (Some(Score::Formula(formula)), _) if self.two_way_score => {
                let both = self.number(formula, pairs)?.into_iter().zip(self.number(formula, &swapped(pairs))?);
                both.map(|(forwards, backwards)| forwards.max(backwards)).collect()
            }
            (Some(Score::Formula(formula)), _) => self.number(formula, pairs)?,
            (Some(Score::Model(model)), Some(weighing)) => weighing.scores(model, self, pairs, floor)?,
            _ => vec![1.0; pairs.len()],
        };
        pairs.iter_mut().zip(scores).for_each(|(pair, score)| pair.score = score);
        Ok(())
    }

    /// As [`Self::score`], but a pair that can be neither linked nor doubted may be left at negative infinity.
    pub(crate) fn score_contenders(&self, pairs: &mut [Pair]) -> Result<()> {
        let Program { rules, review, .. } = self.program;
        let (scored, outright): (Vec<_>, Vec<_>) =
            rules.iter().zip(&self.two_way_rules).partition(|(rule, _)| rule.uses_score());
        let always = outright.iter().any(|(rule, _)| **rule == Test::Constant(Some(true)));
        let floor = score_floor(scored.iter().map(|&(rule, _)| rule).chain(review));
        self.score_above(pairs, if always { f64::NEG_INFINITY } else { floor })?;
        // A rule that does not go by the score may hold for any of those that fell short.
        for (rule, &two_way) in outright {
            let mut short: Vec<&mut Pair> = pairs.iter_mut().filter(|pair| pair.score == f64::NEG_INFINITY).collect();
            let mut holds =
                self.gives(true, rule, two_way, &short.iter().map(|pair| **pair).collect::<Vec<_>>())?.into_iter();
            short.retain(|_| holds.next() == Some(true));
            let mut linked: Vec<Pair> = short.iter().map(|pair| **pair).collect();
            self.score(&mut linked)?;
            short.into_iter().zip(linked).for_each(|(pair, scored)| *pair = scored);
        }
        Ok(())
    }

    /// The first rule that holds for each pair, whose score is set.
    pub(crate) fn first_rules(&self, pairs: &[Pair]) -> Result<Vec<Option<u32>>> {
        let mut rules = vec![None; pairs.len()];
        let mut open = Selection::of(pairs);
        for ((place, rule), &two_way) in (0..).zip(&self.program.rules).zip(&self.two_way_rules) {
            let holds = self.gives(true, rule, two_way, &open.pairs)?;
            open.settle(holds, |position, holds| {
                rules[position] = holds.then_some(place);
                holds
            });
        }
        Ok(rules)
    }

    /// Whether a rule holds that is more than a threshold on the score, for each pair, whose score is set.
    pub(crate) fn meet_explicit_rule(&self, pairs: &[Pair]) -> Result<Vec<bool>> {
        let mut meets = vec![false; pairs.len()];
        for (rule, &two_way) in self.program.rules.iter().zip(&self.two_way_rules) {
            if !rule.is_score_threshold() {
                meets
                    .iter_mut()
                    .zip(self.gives(true, rule, two_way, pairs)?)
                    .for_each(|(meets, holds)| *meets |= holds);
            }
        }
        Ok(meets)
    }

    /// Whether no check is false, for each pair, whose score is set.
    pub(crate) fn pass_checks(&self, pairs: &[Pair]) -> Result<Vec<bool>> {
        let mut passes = vec![true; pairs.len()];
        let mut open = Selection::of(pairs);
        for (check, &two_way) in self.program.checks.iter().zip(&self.two_way_checks) {
            let fails = self.gives(false, check, two_way, &open.pairs)?;
            open.settle(fails, |position, fails| {
                passes[position] = !fails;
                fails
            });
        }
        Ok(passes)
    }

    /// As [`Self::pass_checks`], for pairs that have no score yet.
    pub(crate) fn check(&self, mut pairs: Vec<Pair>) -> Result<Vec<bool>> {
        if self.checks_use_score {
            self.score(&mut pairs)?;
        }
        self.pass_checks(&pairs)
    }

    /// For each pair, a bit for each check that is false whatever the score. The last bit stands for all later ones too.
    pub(crate) fn failed_checks(&self, pairs: &[Pair]) -> Result<Vec<u32>> {
        // A null score makes a check on it null, which passes.
        let unscored: Vec<Pair> = pairs.iter().map(|&pair| Pair { score: f64::NAN, ..pair }).collect();
        let mut failed = vec![0; pairs.len()];
        for (place, check) in self.program.checks.iter().enumerate() {
            let fails = self.gives(false, check, self.two_way_checks[place], &unscored)?;
            failed.iter_mut().zip(fails).for_each(|(failed, fails)| *failed |= u32::from(fails) << place.min(31));
        }
        Ok(failed)
    }

    pub(crate) fn need_review(&self, pairs: &[Pair]) -> Result<Vec<bool>> {
        match &self.program.review {
            Some(review) => self.gives(true, review, self.two_way_review, pairs),
            None => Ok(vec![false; pairs.len()]),
        }
    }

    /// Of a rule, which a true decides, or of a check, which a false does: in one table, either way round.
    pub(crate) fn outcomes(&self, decisive: bool, test: &Test, pairs: &[Pair]) -> Result<Vec<Option<bool>>> {
        let decided = self.gives(decisive, test, self.sizes().is_one_table(), pairs)?;
        let forwards = self.test(test, pairs)?.into_iter().zip(decided);
        Ok(forwards.map(|(truth, is_decided)| if is_decided { Some(decisive) } else { truth }).collect())
    }

    /// Whether `test` gives `wanted`, one way round or, if `two_way`, the other.
    fn gives(&self, wanted: bool, test: &Test, two_way: bool, pairs: &[Pair]) -> Result<Vec<bool>> {
        let mut found: Vec<bool> = self.test(test, pairs)?.into_iter().map(|truth| truth == Some(wanted)).collect();
        if two_way {
            let open = pairs.iter().zip(&found).filter(|(_, found)| !**found).map(|(pair, _)| pair.swapped());
            let backwards = self.test(test, &open.collect::<Vec<_>>())?;
            let open = found.iter_mut().filter(|found| !**found);
            open.zip(backwards).for_each(|(found, truth)| *found = truth == Some(wanted));
        }
        Ok(found)
    }

    pub(crate) fn test(&self, test: &Test, pairs: &[Pair]) -> Result<Vec<Option<bool>>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        Ok(match test {
            Test::Constant(truth) => vec![*truth; pairs.len()],
            Test::Flag(operand) => {
                let flags = self.encoded.flags(*operand);
                pairs.iter().map(|pair| flags[pair.row(*operand) as usize]).collect()
            }
            Test::Equal(a, b) => {
                self.codes(*a, *b, pairs).map(|(a, b)| (a != NULL && b != NULL).then_some(a == b)).collect()
            }
            Test::Compare(relation, a, b) => self.compare(*relation, a, b, pairs)?,
            Test::Not(test) => self.test(test, pairs)?.into_iter().map(|truth| truth.map(|truth| !truth)).collect(),
            Test::IfNull(test, truth) => {
                self.test(test, pairs)?.into_iter().map(|found| found.or(Some(*truth))).collect()
            }
            Test::All(tests) => self.junction(false, tests, pairs)?,
            Test::Any(tests) => self.junction(true, tests, pairs)?,
            Test::Fallback(id) => self
                .fallback
                .evaluate(*id, &self.encoded.for_fallback, pairs)?
                .as_boolean_opt()
                .ok_or(Error::ColumnType(*id))?
                .iter()
                .collect(),
        })
    }

    /// `and` or `or`: the first operand that gives `decisive` settles a pair.
    fn junction(&self, decisive: bool, tests: &[Test], pairs: &[Pair]) -> Result<Vec<Option<bool>>> {
        let mut truths = vec![Some(!decisive); pairs.len()];
        let mut open = Selection::of(pairs);
        for test in tests {
            let found = self.test(test, &open.pairs)?;
            open.settle(found, |position, truth| {
                if truth != Some(!decisive) {
                    truths[position] = truth;
                }
                truth == Some(decisive)
            });
        }
        Ok(truths)
    }

    fn compare(&self, relation: Relation, a: &Number, b: &Number, pairs: &[Pair]) -> Result<Vec<Option<bool>>> {
        let holds = |a: f64, b: f64| a.partial_cmp(&b).map(|order| relation.holds(order));
        Ok(match (a, b) {
            (&Number::Texts(measure, a, b), &Number::Constant(Some(cutoff))) => {
                self.texts(measure, a, b, Some(cutoff), pairs).into_iter().map(|value| holds(value, cutoff)).collect()
            }
            (Number::Constant(_), Number::Texts(..)) => self.compare(relation.reversed(), b, a, pairs)?,
            _ => self.number(a, pairs)?.into_iter().zip(self.number(b, pairs)?).map(|(a, b)| holds(a, b)).collect(),
        })
    }

    pub(crate) fn codes<'p>(
        &'p self,
        a: Operand,
        b: Operand,
        pairs: &'p [Pair],
    ) -> impl Iterator<Item = (u32, u32)> + 'p {
        let (a_codes, b_codes) = (&self.encoded.texts(a).rows[..], &self.encoded.texts(b).rows[..]);
        pairs.iter().map(move |pair| (a_codes[pair.row(a) as usize], b_codes[pair.row(b) as usize]))
    }

    fn texts(&self, measure: TextMeasure, a: Operand, b: Operand, cutoff: Option<f64>, pairs: &[Pair]) -> Vec<f64> {
        let dictionary = &self.encoded.texts(a).dictionary;
        // Gathered in a loop of their own, the codes' cache misses overlap.
        let codes: Vec<(u32, u32)> = self.codes(a, b, pairs).collect();
        let cutoff = cutoff.unwrap_or(measure.no_cutoff());
        let (mut values, mut unsettled) = (vec![measure.of_equals(); codes.len()], Vec::with_capacity(codes.len()));
        dictionary.warm_outlines(&codes);
        for (place, &(a, b)) in codes.iter().enumerate() {
            if a == NULL || b == NULL {
                values[place] = f64::NAN;
            } else if a != b {
                match measure.dismissal(dictionary.outline(a), dictionary.outline(b), cutoff) {
                    Some(bound) => values[place] = bound,
                    None => unsettled.push(place),
                }
            }
        }
        dictionary.warm_texts(unsettled.iter().map(|&place| codes[place]));
        for place in unsettled {
            let (a, b) = codes[place];
            values[place] = measure.of_texts(dictionary.text(a), dictionary.text(b), cutoff);
        }
        values
    }

    pub(crate) fn number(&self, number: &Number, pairs: &[Pair]) -> Result<Vec<f64>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let both = |a, b| Ok::<_, Error>(self.number(a, pairs)?.into_iter().zip(self.number(b, pairs)?));
        Ok(match number {
            Number::Constant(value) => vec![value.unwrap_or(f64::NAN); pairs.len()],
            Number::Value(operand) => {
                let values = self.encoded.numbers(*operand);
                pairs.iter().map(|pair| values[pair.row(*operand) as usize]).collect()
            }
            Number::Score => pairs.iter().map(|pair| pair.score).collect(),
            Number::Texts(measure, a, b) => self.texts(*measure, *a, *b, None, pairs),
            Number::Sets(measure, corpus, a, b) => {
                let context = self.encoded.set_context(*measure, corpus.as_ref(), *a);
                let (a_bags, b_bags) = (&self.encoded.bags(*a).rows, &self.encoded.bags(*b).rows);
                let (a_lists, b_lists) = (
                    a_bags.of(pairs.iter().map(|pair| pair.row(*a))),
                    b_bags.of(pairs.iter().map(|pair| pair.row(*b))),
                );
                let bags = a_lists.into_iter().zip(b_lists).map(|(a, b)| a.zip(b));
                bags.map(|bags| bags.map_or(f64::NAN, |(a, b)| measure.between(a, b, context))).collect()
            }
            Number::Wording(vocabulary, a, b) => {
                let vectors = self.encoded.vectors(vocabulary, *a);
                self.codes(*a, *b, pairs).map(|(a, b)| vectors.cosine(a, b)).collect()
            }
            Number::Words(measure, index, a, b) => {
                let words = self.encoded.words(index.as_ref(), *a);
                self.codes(*a, *b, pairs).map(|(a, b)| words.measure(*measure, a, b)).collect()
            }
            Number::Numbers(measure, a, b) => both(a, b)?.map(|(a, b)| measure.between(a, b)).collect(),
            Number::Arithmetic(op, a, b) => both(a, b)?.map(|(a, b)| op.apply(a, b)).collect(),
            Number::Case(branches, otherwise) => self.case(branches, otherwise, pairs)?,
            Number::Fallback(id) => {
                let values = self.fallback.evaluate(*id, &self.encoded.for_fallback, pairs)?;
                let values = values.as_primitive_opt::<Float64Type>().ok_or(Error::ColumnType(*id))?;
                values.iter().map(|value| value.unwrap_or(f64::NAN)).collect()
            }
        })
    }

    fn case(&self, branches: &[(Test, Number)], otherwise: &Number, pairs: &[Pair]) -> Result<Vec<f64>> {
        let mut values = vec![f64::NAN; pairs.len()];
        let mut open = Selection::of(pairs);
        let always = Test::Constant(Some(true));
        for (test, value) in branches.iter().map(|(test, value)| (test, value)).chain([(&always, otherwise)]) {
            let mut taken = Vec::new();
            let truths = self.test(test, &open.pairs)?;
            open.settle(truths, |position, truth| {
                taken.extend(Some(position).filter(|_| truth == Some(true)));
                truth == Some(true)
            });
            let found = self.number(value, &taken.iter().map(|&position| pairs[position]).collect::<Vec<_>>())?;
            taken.into_iter().zip(found).for_each(|(position, value)| values[position] = value);
        }
        Ok(values)
    }
}

/// The pairs of a batch that are still undecided, with their positions in it.
pub(crate) struct Selection {
    pub pairs: Vec<Pair>,
    pub positions: Vec<u32>,
}

impl Selection {
    pub fn of(pairs: &[Pair]) -> Self {
        Self { pairs: pairs.to_vec(), positions: (0..pairs.len() as u32).collect() }
    }

    /// Gives `settles` each pair's position and outcome, and drops the pairs for which it returns true.
    pub fn settle<T>(&mut self, outcomes: impl IntoIterator<Item = T>, mut settles: impl FnMut(usize, T) -> bool) {
        let (mut kept, pairs, positions) = (0, &mut self.pairs[..], &mut self.positions[..]);
        for (place, outcome) in outcomes.into_iter().enumerate() {
            (pairs[kept], positions[kept]) = (pairs[place], positions[place]);
            kept += usize::from(!settles(positions[kept] as usize, outcome));
        }
        self.pairs.truncate(kept);
        self.positions.truncate(kept);
    }
}
