//! A join's condition, as an expression of DataFusion's.

use std::fmt::{self, Display, Formatter};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Schema};
use datafusion_common::Result;
use datafusion_expr::ColumnarValue;
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_plan::joins::utils::JoinFilter;
use hil_transform::expr::Expr;
use hil_transform::types::Type;

use super::external;
use super::scan::schema;

/// `condition` is over the left columns and then the right ones. Only those that it reads are gathered for it.
pub(super) fn join_filter(condition: &Expr, sides: [&[Type]; 2]) -> JoinFilter {
    let (slots, both): (Vec<usize>, _) = (condition.slots().into_iter().collect(), sides.concat());
    let types: Vec<Type> = slots.iter().map(|&slot| both[slot].clone()).collect();
    let (left, right) = slots.split_at(slots.partition_point(|&slot| slot < sides[0].len()));
    let columns =
        JoinFilter::build_column_indices(left.to_vec(), right.iter().map(|slot| slot - sides[0].len()).collect());
    let condition = condition.renumber(|slot| slots.partition_point(|&other| other < slot));
    JoinFilter::new(Arc::new(Condition(condition)), columns, schema(&types))
}

#[derive(Debug, PartialEq)]
struct Condition(Expr);

impl Eq for Condition {}

impl Hash for Condition {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Display for Condition {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        formatter.write_str("condition")
    }
}

impl PhysicalExpr for Condition {
    fn data_type(&self, _: &Schema) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn nullable(&self, _: &Schema) -> Result<bool> {
        Ok(true)
    }

    fn evaluate(&self, pairs: &RecordBatch) -> Result<ColumnarValue> {
        Ok(ColumnarValue::Array(self.0.evaluate(pairs.columns(), pairs.num_rows()).map_err(external)?))
    }

    fn children(&self) -> Vec<&Arc<dyn PhysicalExpr>> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn PhysicalExpr>>) -> Result<Arc<dyn PhysicalExpr>> {
        Ok(self)
    }

    fn fmt_sql(&self, formatter: &mut Formatter) -> fmt::Result {
        Display::fmt(self, formatter)
    }
}
