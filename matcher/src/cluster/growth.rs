//! Growing the entities inside one connected component of links.

use foldhash::{HashMap, HashSet};
use hil_model::UnionFind;
use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::Edge;
use super::checker::ComponentChecks;
use super::component::Component;
use super::guard::Guard;
use crate::Result;
use crate::program::bits;

/// Under consensus, refused links are tried again once their groups have grown, up to this many times in all.
const CONSENSUS_PASSES: usize = 3;

/// A rival link counts as equally good if its odds are within this many bits.
const ABSTENTION_MARGIN: f64 = 3.0;

/// A larger group is an entity in its own right, and does not abstain.
const MOST_ABSTAINING: usize = 64;

/// Where growth starts. By default each record is alone, and every link is tried.
#[derive(Default)]
pub(super) struct Start {
    /// The entity that each record is in already.
    entities: HashMap<u32, u32>,
    /// Only the links of these records are tried.
    freed: HashSet<u32>,
}

impl Start {
    /// From the `entities` as they are, for the records of those that were `divided`, and for those that are alone and
    /// `different` from another. With the components that have any of them.
    pub fn after_cuts<'a>(
        entities: &mut UnionFind,
        edges: &'a [Edge],
        divided: Vec<u32>,
        different: &[(u32, u32)],
    ) -> (Self, Vec<Component<'a>>) {
        let ends = |edge: &Edge| [edge.records.0, edge.records.1];
        let mut alone: HashSet<u32> = different.iter().flat_map(|&(a, b)| [a, b]).collect();
        for [a, b] in edges.iter().map(ends) {
            if (alone.contains(&a) || alone.contains(&b)) && entities.root(a) == entities.root(b) {
                alone.remove(&a);
                alone.remove(&b);
            }
        }
        let freed: HashSet<u32> = alone.into_iter().chain(divided).collect();
        let components = edges.chunk_by(|a, b| a.component == b.component);
        let components = components.filter(|edges| edges.iter().flat_map(ends).any(|end| freed.contains(&end)));
        let components = components.map(Component::new).collect_vec();
        let records = components.iter().flat_map(|component| &component.records);
        (Self { entities: records.map(|&record| (record, entities.root(record))).collect(), freed }, components)
    }

    fn has_joined(&self, &Edge { records: (a, b), .. }: &Edge) -> bool {
        self.entities.get(&a).is_some_and(|entity| self.entities.get(&b) == Some(entity))
    }

    fn tries(&self, &Edge { records: (a, b), .. }: &Edge) -> bool {
        self.entities.is_empty() || self.freed.contains(&a) || self.freed.contains(&b)
    }
}

/// The joins that `guard` allows, trying the edges in order.
pub(super) fn joins(
    component: &Component,
    guard: &Guard,
    checks: &ComponentChecks,
    start: &Start,
) -> Result<Vec<(u32, u32)>> {
    // The sort is stable, so each kind stays strongest first.
    let edges = component.edges.iter().zip(checks.exempt.iter().copied()).filter(|(edge, _)| start.tries(edge));
    let edges = edges.sorted_by_key(|(_, is_exempt)| !is_exempt).collect_vec();
    let grown = Growth::new(component, guard, checks, start).run(&edges)?;
    if !guard.clustering.abstains || grown.conflicting.is_empty() {
        return Ok(grown.joins);
    }
    let ends = component.edges.iter().flat_map(|edge| [(edge.records.0, edge), (edge.records.1, edge)]);
    let edges_of = ends.into_group_map().into_iter().collect();
    Ok(Growth { edges_of, ..Growth::new(component, guard, checks, start) }.run(&edges)?.joins)
}

/// A partition of the records of a component, which are numbered by their places in it.
struct Groups {
    group_of: Vec<usize>,
    members: Vec<SmallVec<[u32; 4]>>,
}

impl Groups {
    fn new(component: &Component) -> Self {
        let members = component.records.iter().map(|&record| smallvec![record]).collect();
        Self { group_of: (0..component.records.len()).collect(), members }
    }

    /// The lower first.
    fn of(&self, component: &Component, edge: &Edge) -> [usize; 2] {
        let [a, b] = [edge.records.0, edge.records.1].map(|record| self.group_of[component.place(record)]);
        [a.min(b), a.max(b)]
    }

    fn join(&mut self, component: &Component, edge: &Edge) {
        let [a, b] = self.of(component, edge);
        if a == b {
            return;
        }
        let (larger, smaller) = if self.members[a].len() >= self.members[b].len() { (a, b) } else { (b, a) };
        for record in std::mem::take(&mut self.members[smaller]) {
            self.group_of[component.place(record)] = larger;
            self.members[larger].push(record);
        }
    }

    /// Groups only grow, so their joint size tells whether they are still the same two.
    fn state(&self, [a, b]: [usize; 2], link: u16) -> Refusal {
        (a, b, link, self.members[a].len() + self.members[b].len())
    }
}

/// Two groups, a link, and their joint size; or 0 if they are refused at any size.
type Refusal = (usize, usize, u16, usize);

struct Growth<'a> {
    component: &'a Component<'a>,
    guard: &'a Guard<'a>,
    checks: &'a ComponentChecks<'a>,
    entities: Groups,
    /// The entities without the unlikely pairs that an explicit rule has joined. The linkage goes by these, so that
    /// such a record cannot outvote the matches of its partner.
    voters: Groups,
    joins: Vec<(u32, u32)>,
    /// Of entities, and of voters.
    conflicting: HashSet<Refusal>,
    unsupported: HashSet<Refusal>,
    /// The edges of each record, strongest first. Empty where no record is to abstain.
    edges_of: HashMap<u32, Vec<&'a Edge>>,
}

impl<'a> Growth<'a> {
    fn new(component: &'a Component<'a>, guard: &'a Guard<'a>, checks: &'a ComponentChecks<'a>, start: &Start) -> Self {
        let mut growth = Self {
            component,
            guard,
            checks,
            entities: Groups::new(component),
            voters: Groups::new(component),
            joins: Vec::new(),
            conflicting: HashSet::default(),
            unsupported: HashSet::default(),
            edges_of: HashMap::default(),
        };
        for edge in component.edges.iter().filter(|edge| start.has_joined(edge)) {
            growth.entities.join(component, edge);
            growth.voters.join(component, edge);
            growth.joins.push(edge.records);
        }
        growth
    }

    /// Each edge comes with whether it is exempt from the linkage.
    fn run(mut self, edges: &[(&Edge, bool)]) -> Result<Self> {
        let passes = if self.guard.clustering.linkage.is_consensus() { CONSENSUS_PASSES } else { 1 };
        for _ in 0..passes {
            let before = self.joins.len();
            for &(edge, is_exempt) in edges {
                let [a, b] = self.groups(edge);
                if a != b {
                    if !self.allows(edge, edge.link, is_exempt)? {
                        continue;
                    }
                    self.entities.join(self.component, edge);
                    self.joins.push(edge.records);
                }
                if !is_exempt || edge.score >= 0.5 {
                    self.voters.join(self.component, edge);
                }
            }
            if self.joins.len() == before || self.conflicting.is_empty() && self.unsupported.is_empty() {
                break;
            }
        }
        Ok(self)
    }

    fn groups(&self, edge: &Edge) -> [usize; 2] {
        self.entities.of(self.component, edge)
    }

    fn members(&self, entity: usize) -> &[u32] {
        &self.entities.members[entity]
    }

    fn allows(&mut self, edge: &Edge, link: u16, is_exempt: bool) -> Result<bool> {
        let ([a, b], voters) = (self.groups(edge), self.voters.of(self.component, edge));
        let (for_good, for_now) = ((a, b, link, 0), self.entities.state([a, b], link));
        let of_voters = self.voters.state(voters, link);
        if self.conflicting.contains(&for_good)
            || self.conflicting.contains(&for_now)
            || !is_exempt && self.unsupported.contains(&of_voters)
        {
            return Ok(false);
        }
        if self.conflict(link, a, b)? {
            // Under consensus, a conflict can be outvoted as the groups grow.
            self.conflicting.insert(if self.guard.clustering.linkage.is_consensus() { for_now } else { for_good });
            return Ok(false);
        }
        if is_exempt {
            return Ok(true);
        }
        let [left, right] = voters.map(|group| &self.voters.members[group]);
        let allows = self.guard.supports(left, right, self.checks)?
            && !self.has_rival(edge, link, a, b)?
            && !self.has_rival(edge, link, b, a)?;
        if !allows {
            self.unsupported.insert(of_voters);
        }
        Ok(allows)
    }

    fn conflict(&self, link: u16, a: usize, b: usize) -> Result<bool> {
        self.guard.conflict(link, self.members(a), self.members(b), self.checks)
    }

    /// Whether `own` could as well join another group, which conflicts with `partner`.
    fn has_rival(&self, edge: &Edge, link: u16, own: usize, partner: usize) -> Result<bool> {
        if self.edges_of.is_empty() || self.members(own).len() > MOST_ABSTAINING {
            return Ok(false);
        }
        let odds = |edge: &Edge| bits(edge.score.clamp(f64::EPSILON, 1.0 - f64::EPSILON));
        let is_close = |other: &&&Edge| odds(edge) - odds(other) <= ABSTENTION_MARGIN;
        let close = self.members(own).iter().flat_map(|record| self.edges_of[record].iter().take_while(is_close));
        let rivals = close.flat_map(|other| self.groups(other)).unique();
        for rival in rivals.filter(|rival| ![own, partner].contains(rival)) {
            if self.conflict(link, partner, rival)?
                && !self.conflict(link, own, rival)?
                && self.guard.supports(self.members(own), self.members(rival), self.checks)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
