//! An expression as one function in a plan.

use std::hash::{Hash, Hasher};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use arrow::datatypes::DataType;
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Expr as PlanExpr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, lit,
};
use hil_transform::expr::{Expr, Literal, Op};

use super::{column, external};

pub(super) fn to_plan_expr(expr: &Expr) -> PlanExpr {
    static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
    match expr.op {
        Op::Column(slot) => return column(slot),
        Op::Literal(Literal::Bool(value)) => return lit(value),
        _ => {}
    }
    let slots: Vec<usize> = expr.slots().into_iter().collect();
    let function = Evaluate {
        name: format!("hil_{}", NEXT_ID.fetch_add(1, Relaxed)),
        // Volatile, so that it is neither copied nor moved past a filter that guards it.
        signature: if slots.is_empty() {
            Signature::nullary(Volatility::Volatile)
        } else {
            Signature::variadic_any(Volatility::Volatile)
        },
        expr: expr.renumber(|slot| slots.partition_point(|&other| other < slot)),
    };
    ScalarUDF::from(function).call(slots.into_iter().map(column).collect())
}

#[derive(Debug)]
struct Evaluate {
    /// Unique, since DataFusion tells expressions apart by their names.
    name: String,
    signature: Signature,
    expr: Expr,
}

impl PartialEq for Evaluate {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Evaluate {}

impl Hash for Evaluate {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for Evaluate {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.expr.ty.data_type())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let columns =
            call.args.into_iter().map(|values| values.into_array(call.number_rows)).collect::<Result<Vec<_>>>()?;
        Ok(ColumnarValue::Array(self.expr.evaluate(&columns, call.number_rows).map_err(external)?))
    }
}
