//! A small change, worked out in place: only the blocks and the components that it touches are read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use hil_columns::Memory;
use hil_lang::Diagnostic;
use itertools::Itertools;

use crate::answers::Applied;
use crate::candidates::{Blocks, again, compare};
use crate::layout::{self, EVENT, IdState, STATE, State, StoredRecord, key64};
use crate::rules::{Pair, Posting, Reach};
use crate::succession::{Succession, Version};
use crate::view::{View, no_record, places};
use crate::{Decision, Event, RecordId, Result, Trigger};

/// Records of one source, as they were and as they are to be.
#[derive(Default)]
pub(crate) struct Edits {
    pub old: Vec<StoredRecord>,
    pub new: Vec<StoredRecord>,
    pub unchanged: usize,
}

impl Edits {
    /// A record without a row is to be deleted. No key comes twice.
    pub fn new(view: &View, source: usize, rows: Vec<(String, Option<String>)>) -> Result<Self> {
        let (mut edits, mut next_number) = (Self::default(), view.state()?.next_number);
        for ((key, row), line) in rows.into_iter().zip(1..) {
            let (old, row) = (view.find(source, &key)?, row.map(Arc::<str>::from));
            let number = match (&old, &row) {
                (None, None) => {
                    return Err(no_record(&RecordId::new(&view.compiled.model.sources()[source].name, key)));
                }
                (Some(old), Some(row)) if old.row == *row => {
                    edits.unchanged += 1;
                    continue;
                }
                (Some(old), _) => old.number,
                (None, Some(_)) => {
                    let spent = || Diagnostic::error("the store has run out of numbers for records").hint("rebuild it");
                    next_number = next_number.checked_add(1).ok_or_else(spent)?;
                    next_number - 1
                }
            };
            let entity = old.as_ref().and_then(|old| old.entity);
            edits.new.extend(row.map(|row| StoredRecord {
                number,
                source,
                key: key.into(),
                row,
                entity,
                line: Some(line),
            }));
            edits.old.extend(old);
        }
        Ok(edits)
    }

    pub fn len(&self) -> usize {
        self.old.len().max(self.new.len())
    }

    pub fn counts(&self) -> Applied {
        let replaced = self.old.len().min(self.new.len());
        let (added, deleted) = (self.new.len() - replaced, self.old.len() - replaced);
        Applied { added, replaced, unchanged: self.unchanged, deleted, ..Applied::default() }
    }
}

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

    pub fn edit(mut self, edits: &Edits, trigger: Trigger) -> Result<Vec<Event>> {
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
        self.resolve(&edits.old, &edits.new, trigger, &[])
    }

    fn replace_records(&mut self, edits: &Edits, old: &[Posting], new: &[Posting]) -> Result<()> {
        let keys = |postings: &[Posting]| postings.iter().map(layout::posting_key).collect::<BTreeSet<_>>();
        let (old, new) = (keys(old), keys(new));
        old.difference(&new).for_each(|key| self.view.draft.remove(key.clone()));
        new.difference(&old).for_each(|key| self.view.put((key.clone(), Vec::new())));
        for stored in &edits.old {
            self.view.draft.remove(stored.entry().0);
            self.view.draft.remove(stored.number_entry().0);
            // It may have been all that held them together.
            let id = self.view.compiled.id(stored);
            for decision in self.view.decisions_about(&id)? {
                self.seeds.extend(self.view.find_id(decision.other(&id))?.map(|partner| partner.number));
            }
        }
        for stored in &edits.new {
            self.view.put(stored.entry());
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

    /// `same` is `None` to take a decision back.
    pub fn decide(mut self, records: [&RecordId; 2], same: Option<bool>) -> Result<Vec<Event>> {
        let [a, b] = records;
        let earlier = self.view.decisions_about(a)?.into_iter().find(|known| known.other(a) == b);
        let trigger = match (same, earlier) {
            (Some(_), _) if a == b => return Err(Diagnostic::error(format!("{a} is named twice")).into()),
            (Some(same), earlier) => {
                records.iter().try_for_each(|id| self.view.member(id).map(drop))?;
                if earlier.is_some_and(|earlier| earlier.same == same) {
                    return Ok(Vec::new());
                }
                let decision = Decision::new(a.clone(), b.clone(), same, crate::events::now());
                decision.check(|id| self.view.decisions_about(id))?;
                layout::decision_entries(&decision)?.into_iter().for_each(|entry| self.view.put(entry));
                if same { Trigger::Same } else { Trigger::Different }
            }
            (None, Some(earlier)) => {
                layout::decision_entries(&earlier)?.into_iter().for_each(|(key, _)| self.view.draft.remove(key));
                Trigger::Undo
            }
            (None, None) => return Err(crate::no_decision(a, b)),
        };
        for id in records {
            self.seeds.extend(self.view.find_id(id)?.map(|stored| stored.number));
        }
        self.resolve(&[], &[], trigger, &[a.clone(), b.clone()])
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

    fn resolve(
        mut self,
        old: &[StoredRecord],
        new: &[StoredRecord],
        trigger: Trigger,
        decided: &[RecordId],
    ) -> Result<Vec<Event>> {
        let (compiled, (records, pairs, decisions)) = (self.view.compiled, self.components()?);
        let (edited, places) = (places(new), places(&records));
        let kept = records.iter().filter(|stored| !edited.contains_key(&stored.number));
        let mut before = kept.chain(old).cloned().collect_vec();
        compiled.sort(&mut before);
        let succession = Succession {
            earlier_ids: None,
            before: Version { compiled, records: &before },
            after: Version { compiled, records: &records },
            prepared: &compiled.prepare(&records, self.memory)?,
            pairs: &pairs.into_iter().map(|pair| pair.renumbered(|number| places[&number])).collect_vec(),
            decisions: &decisions,
            trigger,
            decided,
        };
        let heirs = succession.resolve(&mut self.state, self.memory)?;

        let mut members: HashMap<u64, Vec<u32>> = HashMap::default();
        for (stored, &entity) in records.iter().zip(&heirs.entities) {
            entity.into_iter().for_each(|id| members.entry(id).or_default().push(stored.number));
            if stored.entity != entity {
                self.view.put(StoredRecord { entity, ..stored.clone() }.entry());
            }
        }
        for event in &heirs.events {
            let id = event.entity_id;
            let live = || IdState::Live(members.remove(&id).into_iter().flatten().sorted_unstable().collect());
            self.view.put(heirs.retired.get(&id).cloned().unwrap_or_else(live).entry(id));
            self.view.put((key64(EVENT, event.cursor), serde_json::to_vec(event)?));
            self.view.put((layout::history_key(id, event.cursor), Vec::new()));
        }
        self.view.put((vec![STATE], serde_json::to_vec(&self.state)?));
        Ok(heirs.events)
    }
}
