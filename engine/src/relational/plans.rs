//! The physical plans of a join and of a grouping.
//!
//! The compiler has already ordered the joins, placed the filters and dropped unused columns. So DataFusion's planner and
//! optimiser have nothing to add, and a build without the cluster leaves them out.

use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::SchemaRef;
use datafusion_common::{self as common, NullEquality, Result};
use datafusion_functions_aggregate::array_agg::array_agg_udaf;
use datafusion_functions_aggregate::count::count_udaf;
use datafusion_functions_aggregate::first_last::first_value_udaf;
use datafusion_functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion_functions_aggregate::sum::sum_udaf;
use datafusion_physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion_physical_expr::expressions::Column;
use datafusion_physical_expr::{Partitioning, PhysicalExpr, PhysicalSortExpr};
use datafusion_physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};
use datafusion_physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion_physical_plan::joins::{HashJoinExecBuilder, NestedLoopJoinExec, PartitionMode};
use datafusion_physical_plan::repartition::RepartitionExec;
use datafusion_physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use hil_transform::plan::{Aggregated, Aggregator, Join, JoinType};

use super::condition::join_filter;
use super::scan::{column_name, scan};
use super::stages::in_stages;
use crate::rows::Rows;

type Plan = Arc<dyn ExecutionPlan>;

pub(super) fn join(join: &Join, [left, right]: [&Rows; 2], threads: usize) -> Result<Plan> {
    let kind = match join.kind {
        JoinType::Inner => common::JoinType::Inner,
        JoinType::Left => common::JoinType::Left,
        JoinType::Right => common::JoinType::Right,
        JoinType::Full => common::JoinType::Full,
    };
    let filter = join.condition.as_ref().map(|condition| join_filter(condition, [&left.types, &right.types]));
    let outputs = Some(join.outputs.clone());
    if join.keys.is_empty() {
        return Ok(Arc::new(NestedLoopJoinExec::try_new(
            scan(left, 1)?,
            scan(right, threads)?,
            filter,
            &kind,
            outputs,
        )?));
    }
    let (mut left, mut right, mut mode) = (scan(left, threads)?, scan(right, threads)?, PartitionMode::CollectLeft);
    if threads > 1 {
        left = partitioned_by(left, join.keys.iter().map(|keys| keys.0), threads)?;
        right = partitioned_by(right, join.keys.iter().map(|keys| keys.1), threads)?;
        mode = PartitionMode::Partitioned;
    }
    let on = join.keys.iter().map(|&(left, right)| (column(left), column(right))).collect();
    let plan = HashJoinExecBuilder::new(left, right, on, kind)
        .with_filter(filter)
        .with_projection(outputs)
        .with_partition_mode(mode)
        .with_null_equality(NullEquality::NullEqualsNothing);
    Ok(Arc::new(plan.build()?))
}

/// By the first `keys` columns. Each thread groups its own rows, and then the threads' results are merged.
pub(super) fn grouping(rows: &Rows, keys: usize, aggregates: &[Aggregated], threads: usize) -> Result<Plan> {
    let input = scan(rows, threads)?;
    let schema = input.schema();
    let results = aggregates.iter().zip(keys..).map(|(result, place)| aggregate(result, place, &schema));
    let results = results.collect::<Result<Vec<_>>>()?;
    let groups = PhysicalGroupBy::new_single((0..keys).map(|key| (column(key), column_name(key))).collect());
    let stage = |mode, groups: PhysicalGroupBy, input| -> Result<Plan> {
        let filters = vec![None; results.len()];
        Ok(Arc::new(AggregateExec::try_new(mode, groups, results.clone(), filters, input, schema.clone())?))
    };
    if input.output_partitioning().partition_count() == 1 {
        return stage(AggregateMode::Single, groups, input);
    }
    let partial = stage(AggregateMode::Partial, groups.clone(), input)?;
    if keys == 0 {
        stage(AggregateMode::Final, groups.as_final(), Arc::new(CoalescePartitionsExec::new(partial)))
    } else {
        stage(AggregateMode::FinalPartitioned, groups.as_final(), partitioned_by(partial, 0..keys, threads)?)
    }
}

/// `place` is the result's column.
fn aggregate(aggregated: &Aggregated, place: usize, input: &SchemaRef) -> Result<Arc<AggregateFunctionExpr>> {
    let ascending = SortOptions { descending: false, nulls_first: false };
    let (function, order) = match &aggregated.aggregator {
        Aggregator::Count => (count_udaf(), None),
        Aggregator::Min => (min_udaf(), None),
        Aggregator::Max => (max_udaf(), None),
        Aggregator::Sum => (sum_udaf(), None),
        Aggregator::List => (array_agg_udaf(), None),
        Aggregator::FirstBy(order) => (first_value_udaf(), Some(PhysicalSortExpr::new(column(*order), ascending))),
        Aggregator::Registered(function) => (in_stages(function), None),
    };
    let call = AggregateExprBuilder::new(function, vec![column(aggregated.column)]).order_by(Vec::from_iter(order));
    call.schema(input.clone()).alias(column_name(place)).build().map(Arc::new)
}

fn column(column: usize) -> Arc<dyn PhysicalExpr> {
    Arc::new(Column::new(&column_name(column), column))
}

fn partitioned_by(input: Plan, keys: impl Iterator<Item = usize>, threads: usize) -> Result<Plan> {
    Ok(Arc::new(RepartitionExec::try_new(input, Partitioning::Hash(keys.map(column).collect(), threads))?))
}
