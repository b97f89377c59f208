//! Keeping the stewards' decisions free of contradictions.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use hil_lang::Diagnostic;
use itertools::Itertools;

use crate::rules::Decided;
use crate::{Decision, Error, ErrorKind, RecordId, Result};

impl Decision {
    pub(crate) fn new(a: RecordId, b: RecordId, same: bool, at: String) -> Self {
        let (left, right) = if a <= b { (a, b) } else { (b, a) };
        Self { left, right, same, at, by: None, reason: None }
    }

    /// The end that is not `record`.
    pub(crate) fn other(&self, record: &RecordId) -> &RecordId {
        if self.left == *record { &self.right } else { &self.left }
    }

    pub(crate) fn decided(&self) -> Decided {
        ([&self.left, &self.right].map(|end| (end.source.clone(), end.key.clone())), self.same)
    }

    fn in_words(&self) -> String {
        let by = self.by.iter().map(|by| format!("by {by}"));
        let who = by.chain(self.reason.iter().map(|reason| format!("“{reason}”"))).join(": ");
        let who = if who.is_empty() { who } else { format!(" ({who})") };
        format!("that {} and {} are {}{who}", self.left, self.right, if self.same { "the same" } else { "different" })
    }

    /// `about` gives the earlier decisions on a record. They count even if it is gone, since it may come back.
    pub(crate) fn check(&self, about: impl Fn(&RecordId) -> Result<Vec<Self>>) -> Result<()> {
        let ours = Kin::of(&self.left, &about)?;
        let opposed = if self.same {
            let theirs = Kin::of(&self.right, &about)?;
            let across = |(record, apart): &(RecordId, Self)| {
                let to_theirs = theirs.chain_to(apart.other(record))?;
                Some([vec![apart.clone()], ours.chain_to(record)?, to_theirs].concat())
            };
            ours.apart.iter().find_map(across)
        } else {
            ours.chain_to(&self.right)
        };
        let Some(opposed) = opposed else { return Ok(()) };
        let error = match &opposed[..] {
            [] => Diagnostic::error(format!("{} cannot be different from itself", self.left)),
            [only] => Diagnostic::error(format!("this contradicts the decision {}", only.in_words()))
                .hint("undo that one first"),
            several => {
                let several = several.iter().map(Self::in_words).join(", and ");
                Diagnostic::error(format!("this contradicts the decisions {several}")).hint("undo one of those first")
            }
        };
        Err(Error::new(ErrorKind::Conflict, error))
    }
}

/// The records that decisions make the same as one.
struct Kin {
    /// Each with the decision by which it was reached.
    reached: HashMap<RecordId, Option<Decision>>,
    /// The decisions that keep one of them from another record.
    apart: Vec<(RecordId, Decision)>,
}

impl Kin {
    fn of(start: &RecordId, about: &impl Fn(&RecordId) -> Result<Vec<Decision>>) -> Result<Self> {
        let mut kin = Self { reached: [(start.clone(), None)].into_iter().collect(), apart: Vec::new() };
        let mut pending = std::collections::VecDeque::from([start.clone()]);
        while let Some(record) = pending.pop_front() {
            for decision in about(&record)? {
                if !decision.same {
                    kin.apart.push((record.clone(), decision));
                } else if let Entry::Vacant(new) = kin.reached.entry(decision.other(&record).clone()) {
                    pending.push_back(new.key().clone());
                    new.insert(Some(decision));
                }
            }
        }
        Ok(kin)
    }

    fn chain_to<'a>(&'a self, mut record: &'a RecordId) -> Option<Vec<Decision>> {
        let mut chain = Vec::new();
        while let Some(decision) = self.reached.get(record)? {
            record = decision.other(record);
            chain.insert(0, decision.clone());
        }
        Some(chain)
    }
}

/// For decisions that no store keeps: refuses one that contradicts the `earlier` ones.
pub fn check_decision(earlier: &[([RecordId; 2], bool)], pair: &[RecordId; 2], same: bool) -> Result<()> {
    let decision = |[a, b]: &[RecordId; 2], same| Decision::new(a.clone(), b.clone(), same, String::new());
    let by_record = earlier.iter().flat_map(|kin| kin.0.iter().map(move |record| (record, kin))).into_group_map();
    let about = |record: &RecordId| {
        Ok(by_record.get(record).into_iter().flatten().map(|(pair, same)| decision(pair, *same)).collect())
    };
    decision(pair, same).check(about)
}

pub fn no_decision(a: &RecordId, b: &RecordId) -> Error {
    Error::new(ErrorKind::NotFound, Diagnostic::error(format!("there is no decision on {a} and {b} to undo")))
}

/// A rule file's decisions, each once, in order.
pub(crate) fn imported(decided: Vec<Decided>, at: &str) -> Result<Vec<Decision>> {
    let decision =
        |([a, b], same): Decided| Decision::new(RecordId::new(a.0, a.1), RecordId::new(b.0, b.1), same, at.to_owned());
    let all = decided.into_iter().map(decision).filter(|decision| decision.left != decision.right || !decision.same);
    let all = all.sorted_by(|a, b| (&a.left, &a.right, a.same).cmp(&(&b.left, &b.right, b.same))).dedup().collect_vec();
    let joining = all
        .iter()
        .filter(|decision| decision.same)
        .flat_map(|decision| [(&decision.left, decision), (&decision.right, decision)]);
    let joining = joining.into_group_map();
    for apart in all.iter().filter(|decision| !decision.same) {
        let about = |record: &RecordId| Ok(joining.get(record).into_iter().flatten().copied().cloned().collect());
        apart.check(about).map_err(|error| {
            let cause = error.diagnostics.iter().map(|cause| &cause.message).join(", ");
            let message = format!("the rules' decisions say {}, but {cause}", apart.in_words());
            Error::new(ErrorKind::Conflict, Diagnostic::error(message).hint("remove one of them"))
        })?;
    }
    Ok(all)
}
