//! A small change, worked out in place: only the blocks and the components that it touches are read.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use hil_columns::Memory;
use hil_lang::Diagnostic;
use itertools::Itertools;

use crate::candidates::{Blocks, again, compare};
use crate::edits::Edits;
use crate::events::{Author, now};
use crate::layout::{self, IdState, RECORD, STATE, State, StoredRecord, key32};
use crate::rules::{Pair, Posting, Reach};
use crate::succession::{Cause, Succession, Version, placed};
use crate::view::{View, places};
use crate::{Decision, Event, RecordId, Result};

pub(crate) struct Change<'a, 'v> {
    view: &'a mut View<'v>,
    memory: &'a Memory,
    state: State,
    /// The records whose components must be resolved again.
    seeds: BTreeSet<u32>,
}

impl<'a, 'v> Change<'a, 'v> {
    pub fn new(view: &'a mut View<'v>, memory: &'a Memory) -> Result<Self> {
        Ok(Self { state: view.state()?, view, memory, seeds: BTreeSet::new() })
    }

    pub fn edit(mut self, edits: &Edits, cause: &Cause) -> Result<Vec<Event>> {
        let (compiled, memory) = (self.view.compiled, self.memory);
        let (old, new) =
            rayon::join(|| compiled.postings(&edits.old, memory), || compiled.postings(&edits.new, memory));
        let (old, mut new) = (old?, new?);
        let limit = |posting: &Posting| match compiled.rules.reach(posting.link, posting.key) {
            Reach::All { max: Some(max) } if max < usize::MAX => Some((posting.block, max)),
            _ => None,
        };
        let (limited, mut blocks) =
            (old.iter().chain(&new).filter_map(limit).unique().collect_vec(), Blocks::new(self.view));
        let before: Vec<_> = limited.iter().map(|&(block, max)| blocks.entries(block, max)).try_collect()?;
        drop(blocks);
        self.replace_records(edits, &old, &new)?;

        // A block that crosses its `max` gives or takes the pairs of all its records.
        let edited: BTreeSet<u32> = edits.old.iter().chain(&edits.new).map(|stored| stored.number).collect();
        let (mut blocks, mut crossed) = (Blocks::new(self.view), BTreeSet::new());
        for (&(block, max), before) in limited.iter().zip(before) {
            let entries = before.xor(blocks.entries(block, max)?).unwrap_or_default();
            crossed.extend(entries.iter().map(|entry| entry.record).filter(|number| !edited.contains(number)));
        }
        new.extend(compiled.postings(&self.view.records(crossed.iter().copied())?, memory)?);
        let mut candidates = blocks.candidates(&new)?;
        drop(blocks);

        let deleted = &edited - &edits.new.iter().map(|stored| stored.number).collect();
        let known = edited.iter().chain(&crossed).map(|&number| self.view.pairs_of(number));
        let known: Vec<Pair> = known.flatten_ok().try_collect()?;
        // Among the `nearest` a partner may be outranked, which must not undo a match that still holds.
        let lasting = known.iter().filter(|pair| !deleted.contains(&pair.left) && !deleted.contains(&pair.right));
        candidates.extend(lasting.filter(|pair| compiled.rules.is_approximate(pair.link)).map(again));
        let pairs = compare(self.view, &candidates, None, memory, |records, _, pairs| {
            Ok(pairs.into_iter().map(|pair| pair.renumbered(|place| records[place as usize].number)).collect_vec())
        })?;
        self.replace_pairs(known, pairs);

        self.seeds.extend(edited);
        self.seeds.retain(|number| !deleted.contains(number));
        self.state.has_drifted = true;
        self.resolve(&edits.old, &edits.new, cause)
    }

    fn replace_records(&mut self, edits: &Edits, old: &[Posting], new: &[Posting]) -> Result<()> {
        let keys = |postings: &[Posting]| postings.iter().map(layout::posting_key).collect::<BTreeSet<_>>();
        let ((mut old, mut new), contacts) = ((keys(old), keys(new)), self.view.contact_schema()?);
        old.extend(contacts.keys(self.view.compiled, &edits.old)?);
        new.extend(contacts.keys(self.view.compiled, &edits.new)?);
        old.difference(&new).for_each(|key| self.view.draft.remove(key.clone()));
        new.difference(&old).for_each(|key| self.view.put((key.clone(), Vec::new())));
        for stored in &edits.old {
            self.view.draft.remove(key32(RECORD, stored.number));
            self.view.draft.remove(stored.number_entry().0);
            // It may have been all that held them together.
            let id = self.view.compiled.id(stored);
            for decision in self.view.decisions_about(&id)? {
                self.seeds.extend(self.view.find_id(decision.other(&id))?.map(|partner| partner.number));
            }
        }
        for stored in &edits.new {
            self.view.put(stored.entry()?);
            self.view.put(stored.number_entry());
            self.state.next_number = self.state.next_number.max(stored.number + 1);
        }
        Ok(())
    }

    fn replace_pairs(&mut self, old: Vec<Pair>, new: Vec<Pair>) {
        let by_place =
            |pairs: Vec<Pair>| pairs.into_iter().map(|pair| (pair.place(), pair)).collect::<BTreeMap<_, _>>();
        let (old, new) = (by_place(old), by_place(new));
        for (pairs, others, is_new) in [(&old, &new, false), (&new, &old, true)] {
            for pair in pairs.values().filter(|&pair| others.get(&pair.place()) != Some(pair)) {
                self.seeds.extend([pair.left, pair.right].into_iter().filter(|_| pair.is_accepted));
                for entry in layout::pair_entries(pair) {
                    if is_new { self.view.put(entry) } else { self.view.draft.remove(entry.0) }
                }
            }
        }
    }

    /// Resolves once, after all of them. `same` is `None` to take decisions back.
    pub fn decide(mut self, pairs: &[[&RecordId; 2]], same: Option<bool>, mut cause: Cause) -> Result<Vec<Event>> {
        let (at, mut undone) = (now(), Vec::new());
        for &[a, b] in pairs {
            let earlier = self.view.json::<Decision>(&layout::decision_key(&[a, b]))?;
            match (same, earlier) {
                (Some(_), _) if a == b => return Err(Diagnostic::error(format!("{a} is named twice")).into()),
                (Some(same), earlier) => {
                    [a, b].iter().try_for_each(|id| self.view.member(id).map(drop))?;
                    if earlier.is_some_and(|earlier| earlier.same == same) {
                        continue;
                    }
                    let Author { by, reason } = cause.author.clone();
                    let decision = Decision { by, reason, ..Decision::new(a.clone(), b.clone(), same, at.clone()) };
                    decision.check(|id| self.view.decisions_about(id))?;
                    layout::decision_entries(&decision)?.into_iter().for_each(|entry| self.view.put(entry));
                }
                (None, Some(earlier)) => undone.push(earlier),
                (None, None) => return Err(crate::no_decision(a, b)),
            }
            cause.decided.extend([a.clone(), b.clone()]);
        }
        for decision in undone.iter().sorted_by(|a, b| b.at.cmp(&a.at)) {
            self.forget(decision)?;
            cause
                .claims
                .extend(decision.same.then(|| self.view.ids_before(decision)).transpose()?.into_iter().flatten());
        }
        for id in &cause.decided {
            self.seeds.extend(self.view.find_id(id)?.map(|stored| stored.number));
        }
        if cause.decided.is_empty() { Ok(Vec::new()) } else { self.resolve(&[], &[], &cause) }
    }

    /// Removes a decision. Its records are resolved again with the rest of this change.
    pub fn forget(&mut self, decision: &Decision) -> Result<()> {
        layout::decision_entries(decision)?.into_iter().for_each(|(key, _)| self.view.draft.remove(key));
        for id in [&decision.left, &decision.right] {
            self.seeds.extend(self.view.find_id(id)?.map(|stored| stored.number));
        }
        Ok(())
    }

    /// The components of the seeds: their records, their accepted pairs and the decisions about them.
    fn components(&self) -> Result<(Vec<StoredRecord>, Vec<Pair>, Vec<Decision>)> {
        let (mut records, mut pairs, mut decisions) = (Vec::new(), Vec::new(), Vec::new());
        let (mut seen, mut pending) = (self.seeds.clone(), self.seeds.iter().copied().collect_vec());
        while let Some(number) = pending.pop() {
            let stored = self.view.record(number)?;
            let (id, mut partners) = (self.view.compiled.id(&stored), Vec::new());
            for pair in self.view.pairs_of(number)?.into_iter().filter(|pair| pair.is_accepted) {
                partners.push(pair.other(number));
                pairs.extend((pair.left == number).then_some(pair));
            }
            for decision in self.view.decisions_about(&id)? {
                if decision.same {
                    partners.extend(self.view.find_id(decision.other(&id))?.map(|partner| partner.number));
                }
                decisions.extend((decision.left == id).then_some(decision));
            }
            pending.extend(partners.into_iter().filter(|&partner| seen.insert(partner)));
            records.push(stored);
        }
        self.view.compiled.sort(&mut records);
        Ok((records, pairs, decisions))
    }

    fn resolve(mut self, old: &[StoredRecord], new: &[StoredRecord], cause: &Cause) -> Result<Vec<Event>> {
        let (compiled, (records, pairs, decisions)) = (self.view.compiled, self.components()?);
        let (edited, places) = (places(new), places(&records));
        let kept = records.iter().filter(|stored| !edited.contains_key(&stored.number));
        let mut before = kept.chain(old).cloned().collect_vec();
        compiled.sort(&mut before);
        let after = Version { compiled, records: &records };
        let pairs = &pairs.into_iter().map(|pair| pair.renumbered(|number| places[&number])).collect_vec();
        let (decisions, mut events) = (&placed(&decisions, after), Vec::new());
        let groups = compiled.prepare(&records, self.memory)?.cluster(pairs, decisions)?;
        let succession =
            Succession { before: Version { compiled, records: &before }, after, groups, pairs, decisions, cause };
        let heirs = succession.resolve(self.view, &mut self.state, self.memory, |event| {
            events.push(event);
            Ok(())
        })?;

        let mut members: HashMap<u64, Vec<&StoredRecord>> = HashMap::default();
        for (stored, &entity) in records.iter().zip(&heirs.entities) {
            entity.into_iter().for_each(|id| members.entry(id).or_default().push(stored));
            if stored.entity != entity {
                self.view.put(StoredRecord { entity, ..stored.clone() }.entry()?);
            }
        }
        for event in &events {
            if let Some(own) = members.get(&event.entity_id) {
                self.view.put(
                    IdState::Live(own.iter().map(|stored| stored.number).sorted_unstable().collect())
                        .entry(event.entity_id),
                );
            }
            self.view.put_event(event)?;
        }
        let renewed = members.iter().filter(|(id, _)| heirs.renewed.contains(id));
        let renewed = renewed.flat_map(|(&id, own)| own.iter().map(move |&stored| (id, stored)));
        let homes = self.view.homes(renewed, &heirs.corrections, self.memory)?;
        self.view.rehouse(&homes, &heirs.retired, &mut self.state)?;
        self.view.put_json(vec![STATE], &self.state).map(|()| events)
    }
}
