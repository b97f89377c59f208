//! Checking a store against what its records give when they are resolved from nothing.

use hil_runner::Job;
use itertools::{EitherOrBoth, Itertools};

use crate::candidates::again;
use crate::generation::Entries;
use crate::present::Present;
use crate::related::rehoused;
use crate::rules::Pair;
use crate::succession::{Version, placed};
use crate::view::View;
use crate::{Error, Result, layout};

pub(crate) fn verify(view: &View, job: &Job) -> Result<()> {
    let Some(difference) = first_difference(view, job)? else { return Ok(()) };
    let mut error = Error::damaged(difference);
    error.diagnostics[0].hints =
        vec!["`hil store rebuild` resolves its records again, and keeps ids and decisions".into()];
    Err(error)
}

pub(crate) fn first_difference(view: &View, job: &Job) -> Result<Option<String>> {
    job.announce("reading");
    let (compiled, present, state) = (view.compiled, Present::read(view, &job.memory)?, view.state()?);
    let Present { records, pairs, decisions } = &present;

    job.announce("checking indexes");
    let (mut entries, contacts) = (Entries::new(&job.memory), view.contact_schema()?);
    entries.add_past(view)?;
    present.flaw(view, entries.events)?.map_or(Ok(()), |flaw| Err(Error::damaged(flaw)))?;
    entries.add_present(compiled, &contacts, &present, &job.memory)?;
    let homes = contacts.homes(compiled, present.members(), &view.all_corrections()?, &job.memory)?;
    let mut residents = view.residents()?;
    residents.retain(|resident| homes.binary_search_by_key(&resident.entity, |&(id, _)| id).is_ok());
    entries.add_residents(&rehoused(residents, &homes, &mut state.clone()))?;
    drop(homes);
    if let Some(key) = first_odd_key(view, entries)? {
        return Ok(Some(format!("its {} does not fit its records", part_of(&key))));
    }

    job.announce("linking");
    let prepared = compiled.prepare(records, &job.memory)?;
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
    let members = members.sorted_unstable().collect_vec();
    let own = members.chunk_by(|a, b| a.0 == b.0).sorted_unstable_by_key(|own| own[0].1);
    let own = own.map(|own| own.iter().map(|&(_, place)| place).collect_vec());
    let odd = own.merge_join_by(groups, |a: &Vec<u32>, b| a.cmp(b)).find(|both| !both.is_both());
    Ok(odd.map(|odd| format!("the entity of {} is not what the rules give", name(odd.into_left()[0]))))
}

/// The first at which the view and the entries differ.
fn first_odd_key(view: &View, entries: Entries) -> Result<Option<Vec<u8>>> {
    let (mut expected, mut odd_key) = (entries.sorter.sorted()?, None);
    view.scan(&[], &[], |key, value| {
        let own = expected.next_entry()?;
        odd_key = (own != Some((key, value))).then(|| own.map_or(key, |(own, _)| own.min(key)).to_vec());
        Ok(odd_key.is_none())
    })?;
    Ok(odd_key.or(expected.next_entry()?.map(|(key, _)| key.to_vec())))
}

/// What the entries with such a key are, in words.
fn part_of(key: &[u8]) -> &'static str {
    match key.first() {
        Some(&layout::POSTING) => "index of blocks",
        Some(&(layout::EVENT | layout::HISTORY)) => "history",
        Some(&layout::DECISION) => "index of decisions",
        Some(&layout::ENTITY) => "index of entities",
        Some(&layout::PAIR) => "index of pairs",
        Some(&layout::CONTACT) => "index of addresses, phones and e-mails",
        Some(&(layout::ADDRESS | layout::RESIDENT)) => "index of households",
        _ => "index of records",
    }
}
