//! Checking a store against what its records give when they are resolved from nothing.

use hil_runner::Job;
use itertools::{EitherOrBoth, Itertools};

use crate::candidates::again;
use crate::rules::Pair;
use crate::snapshot::{Snapshot, part_of};
use crate::succession::{Version, placed};
use crate::view::View;
use crate::{Error, Result};

pub(crate) fn verify(view: &View, job: &Job) -> Result<()> {
    let Some(difference) = first_difference(view, job)? else { return Ok(()) };
    let mut error = Error::damaged(difference);
    error.diagnostics[0].hints =
        vec!["`hil store rebuild` resolves its records again, and keeps ids and decisions".into()];
    Err(error)
}

pub(crate) fn first_difference(view: &View, job: &Job) -> Result<Option<String>> {
    job.announce("reading");
    let (compiled, snapshot) = (view.compiled, Snapshot::read(view, &job.memory)?);
    snapshot.flaw().map_or(Ok(()), |flaw| Err(Error::damaged(flaw)))?;
    let Snapshot { records, pairs, decisions, state, .. } = &snapshot;

    job.announce("checking indexes");
    let (prepared, mut stored) = (compiled.prepare(records, &job.memory)?, view.draft.tree().entries(&[]));
    let mut odd_key = None;
    snapshot.entries(&prepared, &job.memory, &mut |key, value| {
        let own = stored.next().transpose()?;
        if odd_key.is_none() && own.as_ref().is_none_or(|entry| entry.0 != key || entry.1 != value) {
            odd_key = Some(own.as_ref().map_or(key, |entry| key.min(&entry.0)).to_vec());
        }
        Ok(())
    })?;
    if let Some(key) = odd_key.or(stored.next().transpose()?.map(|(key, _)| key)) {
        return Ok(Some(format!("its {} does not fit its records", part_of(&key))));
    }

    job.announce("linking");
    let is_open = |pair: &Pair| state.has_drifted && compiled.rules.is_approximate(pair.link);
    let known = state.has_drifted.then(|| pairs.iter().filter(|pair| is_open(pair)).map(again).collect_vec());
    let fresh = prepared.link_all(known.as_deref())?.into_iter().sorted_unstable_by_key(Pair::place);
    let name = |place: u32| compiled.id(&records[place as usize]);
    for both in pairs.iter().copied().merge_join_by(fresh, |a, b| a.place().cmp(&b.place())) {
        // Where a record has several rows, `nearest` may have compared only some of them.
        if !matches!(both, EitherOrBoth::Both(own, fresh) if own == fresh || is_open(&own)) {
            let Pair { left, right, .. } = both.into_left();
            return Ok(Some(format!("its pair of {} and {} is not what the rules give", name(left), name(right))));
        }
    }

    job.announce("clustering");
    let groups = prepared.cluster(pairs, &placed(decisions, Version { compiled, records }))?;
    let members = records.iter().zip(0..).filter_map(|(stored, place)| Some((stored.entity?, place)));
    let own = members.into_group_map().into_values().sorted_unstable();
    let odd = own.merge_join_by(groups, |a: &Vec<u32>, b| a.cmp(b)).find(|both| !both.is_both());
    Ok(odd.map(|odd| format!("the entity of {} is not what the rules give", name(odd.into_left()[0]))))
}
