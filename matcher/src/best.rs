//! `best` over a whole link: each left record's candidates are [ranked](crate::Ranking::compete), and the winners linked.

use arrow::array::AsArray;
use foldhash::HashMap;
use hil_model::Label;
use itertools::Itertools;
use rayon::prelude::*;

use crate::pair::Link;
use crate::program::{Program, Score, Side, bits};
use crate::{Contender, Linked, Pair, Ranked, Ranking, Result, Tables, Verdict, account, score_floor};

/// A chance that is nearer to 1 has lost its odds to rounding.
const SATURATED: f64 = 1.0 - 1e-12;

/// About the most candidates in [`Linked::sample`].
const SAMPLED: usize = 1 << 16;

impl Ranking {
    /// From the links of [`Program::for_ranking`], in their order, to those of `program`.
    ///
    /// `records` has the record of each row, left rows first.
    pub fn rank(&self, program: &Program, tables: &Tables, records: &[u32], scored: Linked) -> Result<Linked> {
        let right_start = tables.sizes.right_start() as u32;
        let ends = |link: &Link| (records[link.left as usize], records[(right_start + link.right) as usize]);
        let decided = |label: &Label| {
            let (left, right) = (label.rows.0.min(label.rows.1), label.rows.0.max(label.rows.1) - right_start);
            let link = Link { left, right, score: 1.0, rule: None };
            (ends(&link), (link, label.same))
        };
        let decided: HashMap<_, _> = self.decisions.iter().map(decided).collect();
        let chosen = decided.values().filter(|(_, same)| *same).map(|(link, _)| *link).sorted_by_key(ends);
        let chosen = chosen.into_group_map_by(|link| ends(link).0);
        let mut links = scored.links;
        links.retain(|link| !decided.contains_key(&ends(link)) && !chosen.contains_key(&ends(link).0));

        let groups = links.chunk_by(|a, b| ends(a).0 == ends(b).0).collect_vec();
        let is_chance = matches!(program.score, Some(Score::Model(_)));
        let (exact_bits, texts) = (saturated_bits(program, tables, &groups)?, self.texts(tables, is_chance, &groups)?);
        let are_rivals = |a: &Link, b: &Link| {
            texts.get(&a.right).zip(texts.get(&b.right)).is_none_or(|(a, b)| !has_words(a, b) && !has_words(b, a))
        };
        let contender = |&link: &Link| {
            let exact = exact_bits.get(&(link.left, link.right)).copied();
            Contender { link, bits: is_chance.then(|| exact.unwrap_or_else(|| bits(link.score.min(SATURATED)))) }
        };
        let compete = |group: &&[Link]| self.compete(program, group.iter().map(contender).collect(), are_rivals);
        let mut ranked: Vec<Ranked> = groups.par_iter().flat_map_iter(compete).collect();
        for links in chosen.values() {
            let lead = f64::from(links.len() == 1);
            let own = links.iter().zip(1..).map(|(&link, rank)| Ranked { link, rank, lead, verdict: Verdict::Matched });
            ranked.extend(own.take(self.count));
        }
        ranked.par_sort_unstable_by_key(|ranked| (ends(&ranked.link).0, ranked.rank));

        let floor = program.review.as_ref().map_or(f64::INFINITY, |review| score_floor([review]));
        let is_doubtful = |ranked: &&Ranked| match ranked.verdict {
            Verdict::Matched => false,
            Verdict::Ambiguous => ranked.link.rule.is_some(),
            Verdict::Unmatched => ranked.link.score >= floor,
        };
        let mut review = ranked.iter().filter(is_doubtful).map(|ranked| ranked.link).collect_vec();
        review.sort_unstable_by_key(ends);
        let winners = ranked.iter().filter(|ranked| ranked.is_linked());
        let sample = ranked.iter().map(|ranked| Link { rule: None, ..ranked.link });
        let step = ranked.len() / SAMPLED + 1;
        let sample = sample.filter(|link| hil_model::mix(ends(link).0.into()).is_multiple_of(step as u64)).collect();
        Ok(Linked { links: winners.map(|ranked| ranked.link).collect(), review, sample, ranked, ..scored })
    }

    /// By right row, for the candidates that could take some of another's chance.
    fn texts(&self, tables: &Tables, is_chance: bool, groups: &[&[Link]]) -> Result<HashMap<u32, String>> {
        let Some(column) = self.rivals_by else { return Ok(HashMap::default()) };
        let matters = |link: &&Link| !is_chance || link.score >= 0.01;
        let contested = groups.iter().filter(|group| group.iter().filter(matters).nth(1).is_some());
        let rows = contested.flat_map(|group| group.iter().filter(matters)).map(|link| link.right);
        let rows = rows.sorted_unstable().dedup().collect_vec();
        if rows.is_empty() {
            return Ok(HashMap::default());
        }
        let texts = tables.arrays(Side::Right, &[column], &rows)?;
        let texts = texts[0].as_string_view_opt().ok_or(crate::Error::ColumnType(column))?;
        Ok(rows.into_iter().zip(texts).filter_map(|(row, text)| Some((row, text?.to_owned()))).collect())
    }
}

fn has_words(text: &str, of: &str) -> bool {
    of.split_whitespace().all(|word| text.split_whitespace().contains(&word))
}

/// The bits of the pairs that their scores cannot tell apart.
fn saturated_bits(program: &Program, tables: &Tables, groups: &[&[Link]]) -> Result<HashMap<(u32, u32), f64>> {
    let Some(Score::Model(model)) = &program.score else { return Ok(HashMap::default()) };
    let contested = groups.iter().filter(|group| group.iter().filter(|link| link.score > 0.999).nth(1).is_some());
    let saturated = contested.flat_map(|group| group.iter()).filter(|link| link.score > SATURATED);
    let pairs = saturated.map(|link| Pair::new(link.left, link.right)).collect_vec();
    let totals = account(program, tables, &pairs)?.into_iter();
    let totals = totals.map(|account| account.iter().fold(bits(model.prior), |sum, weighed| sum + weighed.bits));
    Ok(pairs.iter().map(|pair| (pair.left, pair.right)).zip(totals).collect())
}
