//! Merge and prioritized merge (Greco, Pontieri and Zumpano, 2001).

use super::disjunction::JoinIndex;
use super::{Argument, MAX_COMBINATIONS, too_many};
use crate::Result;
use crate::coded::{Coded, NULL};

/// Merges each argument into the result of those before it.
pub(super) fn fold(table: &Coded, arguments: &[Argument], on: &[usize], prioritized: bool) -> Result<Coded> {
    let mut merged = Coded::empty(table.width());
    for argument in arguments {
        let (left, right) = (merged.distinct(), argument.rows.clone());
        let left_index = JoinIndex::new(&merged, left.iter().copied(), on.to_vec());
        let right_index = JoinIndex::new(table, right.clone(), on.to_vec());
        let partners = |&row: &u32| left_index.partners(table.row(row)).len();
        if right.clone().map(|row| partners(&row)).sum::<usize>() > MAX_COMBINATIONS {
            let worst = right.max_by_key(partners).unwrap_or_default();
            return Err(too_many(right_index.partners(table.row(worst)).iter().copied()));
        }
        let mut next = Coded::empty(table.width());
        for (row, origin) in left.into_iter().map(|row| (merged.row(row), merged.origins[row as usize])) {
            push_filled(&mut next, row, right_index.partners(row), table);
            next.set_origin(origin);
        }
        for (row, origin) in right.map(|row| (table.row(row), row)) {
            let partners = left_index.partners(row);
            if !prioritized || partners.is_empty() {
                push_filled(&mut next, row, partners, &merged);
            }
            next.set_origin(origin);
        }
        merged = next;
    }
    Ok(merged)
}

/// Adds `row` once for each partner, with its nulls filled from that partner; or as it is, if it has none.
fn push_filled(results: &mut Coded, row: &[u32], partners: &[u32], their_table: &Coded) {
    if partners.is_empty() {
        results.push(row.iter().copied());
    }
    for &partner in partners {
        results.push(
            row.iter().zip(their_table.row(partner)).map(|(&ours, &theirs)| if ours == NULL { theirs } else { ours }),
        );
    }
}
