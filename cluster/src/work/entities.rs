//! Entities. Each connected component of links goes to one part, with the rows that its checks need.

use arrow::array::AsArray;
use hil_columns::pick;
use hil_engine::operators::entities::{EntityBuilder, LinkEvidence};
use hil_engine::operators::features::{LinkColumns, PortableColumns};
use hil_engine::operators::link::{StoredRecords, links_in};
use hil_engine::rows::Rows;
use hil_matcher::Link;
use hil_matcher::cluster::{Clustering, Decision, Evidence, cluster};
use hil_matcher::program::{Program, Side};
use hil_transform::failure::Result;
use hil_transform::plan::Pairs;
use hil_transform::types::Type;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::fetch::portion;
use super::link::ids;
use super::route::{Owners, Route};
use super::{Renumbering, int_column, ints, pairs};
use crate::job::{Remote, Stage};
use crate::task::Task;

/// Two records, and whether they are the same.
type Decided = ([i64; 2], bool);

/// It is sent records with their sources; and then, for each link, its pairs and the rows of its tables.
///
/// It sends each record the first one of its entity.
#[derive(Serialize, Deserialize)]
pub(crate) struct ClusterComponents {
    clustering: Clustering,
    /// With the program, if it has to judge.
    links: Vec<(PortableColumns, Option<Program>)>,
    decisions: Vec<Decided>,
    owners: Owners,
}

/// One link, within some components.
struct ComponentLinks {
    links: Vec<Link>,
    features: LinkColumns,
    /// Of the rows of each table.
    records: Vec<Vec<u32>>,
}

impl ComponentLinks {
    fn receive(task: &mut Task, first: usize, portable: &PortableColumns, records: &Renumbering) -> Result<Self> {
        let (mut tables, mut rows, mut of_rows) = (Vec::new(), Vec::new(), Vec::new());
        for (table, types) in portable.types().enumerate() {
            tables.push(Rows::of_arrays(types.clone(), &task.received(first + 1 + table)?[..types.len()]));
            let [numbers, own] = ids(&tables[table..])?;
            rows.push(Renumbering(numbers.into_iter().map_into().collect()));
            of_rows.push(own.into_iter().map(|record| records.inner(record.into())).collect());
        }
        let inner = |link: Link| Link {
            left: rows[0].inner(link.left.into()),
            right: rows[rows.len() - 1].inner(link.right.into()),
            ..link
        };
        let links = links_in(&task.received(first)?).into_iter().map(inner).collect();
        Ok(Self { links, features: portable.with_rows(&tables, task.memory()), records: of_rows })
    }
}

fn renumbered<'a>(decisions: impl IntoIterator<Item = &'a Decided>, records: &Renumbering) -> Vec<Decision> {
    let decision =
        |&(ends, same): &Decided| Decision { records: ends.map(|record| records.inner(record)).into(), same };
    decisions.into_iter().map(decision).collect()
}

impl ClusterComponents {
    pub(super) fn run(&self, task: &mut Task) -> Result<()> {
        let members = task.received(0)?;
        let own = Renumbering::of(ints(&members[0]).iter().copied());
        let is_own = |(ends, _): &&Decided| ends.iter().any(|record| own.0.binary_search(record).is_ok());
        let decisions = self.decisions.iter().filter(is_own).collect_vec();
        let records = Renumbering::of(own.0.iter().copied().chain(decisions.iter().flat_map(|(ends, _)| *ends)));
        let (mut sources, mut names) = (vec![0; records.0.len()], indexmap::IndexSet::new());
        for (&record, source) in ints(&members[0]).iter().zip(members[1].as_string_view()) {
            sources[records.inner(record) as usize] = names.insert_full(source).0 as u32;
        }
        let (mut received, mut next) = (Vec::new(), 1);
        for (portable, _) in &self.links {
            received.push(ComponentLinks::receive(task, next, portable, &records)?);
            next += 1 + portable.types().len();
        }
        let tables = received.iter().map(|part| part.features.tables()).collect_vec();
        let evidence = itertools::izip!(&received, &tables, &self.links).map(|(part, tables, (_, program))| Evidence {
            links: &part.links,
            left_records: &part.records[0],
            right_records: &part.records[part.records.len() - 1],
            judge: program.as_ref().zip(Some(tables)),
        });
        let entities = cluster(self.clustering, &evidence.collect_vec(), &renumbered(decisions, &records), &sources)?;

        // Entities are numbered from 1, in the order of their first records.
        let firsts =
            entities.iter().zip(&records.0).unique_by(|&(entity, _)| entity).map(|(_, &first)| first).collect_vec();
        let leaders = own.0.iter().map(|&record| firsts[entities[records.inner(record) as usize] as usize - 1]);
        Route::Owner(0, self.owners.clone()).send(task, 0, &[int_column(own.0.iter().copied()), int_column(leaders)])
    }
}

/// The rows of `all` that are those of each table of a link.
fn portions(link: &LinkEvidence, all: &Rows) -> Vec<Rows> {
    let own =
        |(rows, side): (&std::ops::Range<usize>, Side)| portion(&link.columns.table(side).inputs, all, rows.start);
    link.tables.iter().zip([Side::Left, Side::Right]).map(own).collect()
}

fn links_of(link: &LinkEvidence) -> Rows {
    let stored = link.matched.and_then(|matched| matched.stored.as_ref());
    stored.map_or_else(|| Rows::empty(pairs::TYPES), |stored| stored.pairs[Pairs::Links as usize].clone())
}

impl Remote {
    pub(crate) fn build_entities(&self, entity: &EntityBuilder, rows: &Rows) -> Result<Rows> {
        let known = entity.numbered_by.and_then(|link| link.stored.as_ref()).map(|stored| stored.records.clone());
        let records = known.map_or_else(|| self.records(&rows.identity()), Ok)?;
        let decisions = decisions(entity, &records)?;
        let edges = entity.links.iter().map(|link| self.edges(entity, link, &records)).collect::<Result<Vec<_>>>()?;
        let joined = [0, 1]
            .map(|end| int_column(decisions.iter().filter(|decision| decision.1).map(|decision| decision.0[end])));
        let all_edges = Rows::chain(edges.iter().cloned().chain([Rows::of_arrays(vec![Type::Int; 2], &joined)]));
        let mut leaders = self.roots(all_edges, &records)?;
        let Clustering { one_per_source, .. } = entity.clustering;
        if one_per_source
            || decisions.iter().any(|decision| !decision.1)
            || entity.links.iter().any(|link| link.needs_judge(entity.clustering))
        {
            leaders = self.leaders(entity, rows, &records, &leaders, &edges, decisions)?;
        }
        let ends = self.fetch_rows(&leaders, &records.of_rows, 0)?.beside(records.of_rows.clone());
        Ok(self.ranked(rows, &ends.views(&[ends.expr(0).or_else(ends.expr(1))]), &records.of_rows, 1)?.1)
    }

    /// The two records of each of its links.
    fn edges(&self, entity: &EntityBuilder, link: &LinkEvidence, records: &StoredRecords) -> Result<Rows> {
        let (links, tables) = (links_of(link), portions(link, &records.of_rows));
        // A link over all the records, in the same order, has numbered them in the same way.
        if entity.numbered_by.is_some()
            && link.tables[0].start == 0
            && link.columns.tables().sizes().total_rows() == records.of_rows.len()
        {
            return Ok(links.only(pairs::RECORDS));
        }
        Ok(self.fetch_rows(&tables[0], &links.only([0]), 0)?.beside(self.fetch_rows(
            &tables[tables.len() - 1],
            &links.only([1]),
            0,
        )?))
    }

    /// For each record that has a root, the first record of its entity.
    fn leaders(
        &self,
        entity: &EntityBuilder,
        rows: &Rows,
        records: &StoredRecords,
        roots: &Rows,
        edges: &[Rows],
        decisions: Vec<Decided>,
    ) -> Result<Rows> {
        let of_rows = self.fetch_rows(roots, &records.of_rows, 0)?;
        let (mut tables, mut links) =
            (vec![records.of_rows.clone().beside(rows.identity().only([0])).beside(of_rows.clone())], Vec::new());
        for (link, edges) in entity.links.iter().zip(edges) {
            tables.push(links_of(link).only(0..4).beside(self.fetch_rows(roots, &edges.only([0]), 0)?));
            let program = Some(link.program.clone()).filter(|_| link.needs_judge(entity.clustering));
            let operands = program.iter().flat_map(|program| link.columns.operands(program)).collect_vec();
            let ids =
                portions(link, &records.of_rows).into_iter().map(|rows| rows.numbers(0).beside(rows)).collect_vec();
            let (portable, sides) = link.columns.portable(&operands, &ids);
            tables.extend(sides.into_iter().zip(portions(link, &of_rows)).map(|(side, roots)| side.beside(roots)));
            links.push((portable, program));
        }
        let dispatch = self.dispatch(tables.iter().map(|rows| (rows, Route::Number(rows.types.len() - 1))).collect());
        let (place, owners) = self.placing(roots);
        let work = ClusterComponents { clustering: entity.clustering, links, decisions, owners };
        let [.., placed] =
            self.run([dispatch, Stage::receiving(work, self.parts(&tables[1..].iter().collect_vec())), place])?;
        Ok(placed.rows(0, &[Type::Int]))
    }
}

/// Fails if they contradict each other.
fn decisions(entity: &EntityBuilder, records: &StoredRecords) -> Result<Vec<Decided>> {
    if entity.decisions.is_empty() {
        return Ok(Vec::new());
    }
    let ends = pick(&records.of_rows.chunks(0), &[entity.decisions.iter().flat_map(|known| known.rows).collect()])?;
    let ends = ints(&ends[0]);
    let decisions =
        ends.as_chunks().0.iter().zip(entity.decisions).map(|(&ends, known)| (ends, known.same)).collect_vec();
    let named = Renumbering::of(ends.iter().copied());
    let outcome = cluster(Clustering::default(), &[], &renumbered(&decisions, &named), &vec![0; named.0.len()]);
    outcome.map(|_| decisions).map_err(|error| entity.explain(error))
}
