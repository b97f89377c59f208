//! How well one clustering agrees with the true one.

use std::hash::Hash;

use foldhash::HashMap;
use itertools::Itertools;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Accuracy {
    pub precision: f64,
    pub recall: f64,
}

impl Accuracy {
    pub fn f1(self) -> f64 {
        let sum = self.precision + self.recall;
        if sum == 0.0 { 0.0 } else { 2.0 * self.precision * self.recall / sum }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evaluation {
    pub pairwise: Accuracy,
    /// Among the pairs of two labelled records.
    pub labelled_precision: f64,
    /// Bagga and Baldwin (1998): the mean, over records, of each one's own precision and recall.
    pub b_cubed: Accuracy,
    pub found_entities: usize,
    pub true_entities: usize,
}

/// Takes each record's found and true entity. With nothing to get wrong, a share is 1.
///
/// `unlabelled` has the found entity of each other record. It counts as wrongly merged with the labelled ones there.
pub fn evaluate<T: Copy + Ord + Hash>(records: &[(T, T)], unlabelled: &[T]) -> Evaluation {
    let sizes = |entity: fn(&(T, T)) -> T| {
        let mut sizes: HashMap<T, u64> = HashMap::default();
        records.iter().for_each(|record| *sizes.entry(entity(record)).or_default() += 1);
        sizes
    };
    let (found, truth) = (sizes(|record| record.0), sizes(|record| record.1));
    let others = unlabelled.iter().counts();
    let others = |entity: &T| others.get(entity).map_or(0, |&count| count as u64);
    let pairs = |size: &u64| size * (size - 1) / 2;
    let (mut right_pairs, mut precisions, mut recalls) = (0, 0.0, 0.0);
    for (size, (found_entity, true_entity)) in records.iter().sorted_unstable().dedup_with_count() {
        right_pairs += pairs(&(size as u64));
        precisions += (size * size) as f64 / (found[found_entity] + others(found_entity)) as f64;
        recalls += (size * size) as f64 / truth[true_entity] as f64;
    }
    let share = |part: f64, whole: u64| if whole == 0 { 1.0 } else { part / whole as f64 };
    let of_pairs =
        |sizes: &HashMap<T, u64>, more| share(right_pairs as f64, sizes.values().map(pairs).sum::<u64>() + more);
    let mixed_pairs = found.iter().map(|(entity, size)| size * others(entity)).sum();
    Evaluation {
        pairwise: Accuracy { precision: of_pairs(&found, mixed_pairs), recall: of_pairs(&truth, 0) },
        labelled_precision: of_pairs(&found, 0),
        b_cubed: Accuracy {
            precision: share(precisions, records.len() as u64),
            recall: share(recalls, records.len() as u64),
        },
        found_entities: found.len(),
        true_entities: truth.len(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_false_merge_and_one_miss() {
        // Found {a, b, c} {d}; true {a, b} {c, d}.
        let evaluation = evaluate(&[(1, 1), (1, 1), (1, 2), (2, 2)], &[]);
        assert_eq!(evaluation.pairwise, Accuracy { precision: 1.0 / 3.0, recall: 0.5 });
        assert!((evaluation.b_cubed.precision - 2.0 / 3.0).abs() < 1e-12);
        assert_eq!(evaluation.b_cubed.recall, 0.75);
    }

    #[test]
    fn a_merge_with_an_unlabelled_record_is_not_taken_to_be_right() {
        // Found {a, b, x} {y, z}; the truth has only {a, b}.
        let evaluation = evaluate(&[(1, 1), (1, 1)], &[1, 2, 2]);
        assert_eq!((evaluation.pairwise.precision, evaluation.labelled_precision), (1.0 / 3.0, 1.0));
        assert_eq!(evaluation.b_cubed.precision, 2.0 / 3.0);
    }
}
