//! An aggregate of the caller's as one of DataFusion's, which runs it on each partition and then on their results.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature, Volatility};
use hil_pig_values::Value as Packable;
use hil_transform::failure::Failure;
use hil_transform::functions::user::{Algebraic, Function, Value};

use super::external;

pub(super) fn in_stages(function: &Function) -> Arc<AggregateUDF> {
    Arc::new(Stages { function: function.clone(), signature: Signature::any(1, Volatility::Immutable) }.into())
}

#[derive(Debug, PartialEq)]
struct Stages {
    function: Function,
    signature: Signature,
}

impl Eq for Stages {}

impl Hash for Stages {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.function.name().hash(state);
    }
}

impl AggregateUDFImpl for Stages {
    fn name(&self) -> &str {
        self.function.name()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.function.result().data_type())
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Group { function: self.function.clone(), partials: Vec::new() }))
    }

    fn state_fields(&self, state: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        Ok(vec![Field::new(format!("{}[partials]", state.name), DataType::Binary, true).into()])
    }
}

#[derive(Debug)]
struct Group {
    function: Function,
    partials: Vec<Value>,
}

impl Group {
    fn stages(&self) -> Result<&dyn Algebraic> {
        self.function.stages().ok_or_else(|| external(Failure::internal("a function has no stages")))
    }
}

impl Accumulator for Group {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let (stages, values) = (self.stages()?, Value::present(&values[0]));
        if !values.is_empty() {
            let partials =
                self.partials.iter().cloned().map(Ok).chain(values.iter().map(|value| stages.initial(value)));
            let combined = partials
                .collect::<std::result::Result<Vec<_>, _>>()
                .and_then(|partials| stages.intermediate(&partials));
            self.partials = vec![self.function.blame(combined).map_err(external)?];
        }
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![ScalarValue::Binary(Some(Packable::Tuple(self.partials.iter().map(packable).collect()).packed()))])
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        for state in states[0].as_binary::<i32>().iter().flatten() {
            self.partials.extend(Packable::unpack(state).items().iter().map(unpacked));
        }
        Ok(())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let result = self.function.blame(self.stages()?.finish(&self.partials)).map_err(external)?;
        ScalarValue::try_from_array(&self.function.results(&[result]).map_err(external)?, 0)
    }

    fn size(&self) -> usize {
        size_of_val(self) + size_of_val(&self.partials[..])
    }
}

fn packable(value: &Value) -> Packable {
    match value {
        Value::Null => Packable::Null,
        Value::Bool(truth) => (*truth).into(),
        Value::Int(number) => (*number).into(),
        Value::Number(number) => (*number).into(),
        Value::Text(text) => text.as_str().into(),
        Value::List(elements) => Packable::Tuple(elements.iter().map(packable).collect()),
        _ => Packable::Null,
    }
}

fn unpacked(value: &Packable) -> Value {
    match value {
        Packable::Boolean(truth) => Value::Bool(*truth),
        Packable::Long(number) => Value::Int(*number),
        Packable::Double(number) => Value::Number(*number),
        Packable::Text(text) => Value::Text(text.clone()),
        Packable::Tuple(elements) => Value::List(elements.iter().map(unpacked).collect()),
        _ => Value::Null,
    }
}
