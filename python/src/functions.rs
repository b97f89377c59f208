//! Python functions as the library's.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use hil::{Cause, Value, ValueType};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

/// A `hil.Function`.
#[derive(FromPyObject)]
pub struct Declared {
    name: String,
    #[pyo3(attribute("_body"))]
    body: Py<PyAny>,
    #[pyo3(attribute("_parameters"))]
    parameters: Vec<String>,
    #[pyo3(attribute("_result"))]
    result: String,
    #[pyo3(attribute("_is_resolver"))]
    is_resolver: bool,
}

/// What the functions of one job or store share with its callers.
#[derive(Clone, Default)]
pub struct Calls(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// The first exception, whose traceback the library's message cannot carry.
    failure: Mutex<Option<PyErr>>,
    interruptions: AtomicUsize,
}

/// While it lasts, functions fail at once: the library looks for a cancellation only between batches.
pub struct Interruption<'a>(&'a Shared);

impl Drop for Interruption<'_> {
    fn drop(&mut self) {
        self.0.interruptions.fetch_sub(1, Relaxed);
    }
}

impl Calls {
    pub fn interrupt(&self) -> Interruption<'_> {
        self.0.interruptions.fetch_add(1, Relaxed);
        Interruption(&self.0)
    }

    pub fn take_failure(&self) -> Option<PyErr> {
        self.0.failure.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    pub fn functions(&self, declared: Vec<Declared>) -> Vec<hil::Function> {
        declared.into_iter().map(|function| self.function(function)).collect()
    }

    /// As with the built-in ones, a null argument or an empty group gives null.
    fn function(&self, Declared { name, body, parameters, result, is_resolver }: Declared) -> hil::Function {
        let (calls, parameters) = (self.clone(), parameters.iter().map(|name| value_type(name)).collect::<Vec<_>>());
        let (given, wanted) = (value_type(&result), value_type(&result));
        match &parameters[..] {
            [values] if is_resolver => {
                hil::Function::resolver(name, values.clone(), given, move |values| match values {
                    [] => Ok(Value::Null),
                    _ => calls.call(&body, &[Value::List(values.to_vec())], &wanted),
                })
            }
            _ => hil::Function::scalar(name, parameters, given, move |arguments| {
                if arguments.contains(&Value::Null) { Ok(Value::Null) } else { calls.call(&body, arguments, &wanted) }
            }),
        }
    }

    fn call(&self, body: &Py<PyAny>, arguments: &[Value], wanted: &ValueType) -> Result<Value, Cause> {
        if self.0.interruptions.load(Relaxed) > 0 {
            return Err("it was interrupted".into());
        }
        Python::attach(|py| {
            let called = objects(py, arguments).and_then(|arguments| body.bind(py).call1(PyTuple::new(py, arguments)?));
            called.and_then(|answer| value(&answer, wanted)).map_err(|error| {
                let text = error.to_string();
                let later = {
                    let mut first = self.0.failure.lock().unwrap_or_else(PoisonError::into_inner);
                    if first.is_none() { first.replace(error) } else { Some(error) }
                };
                // Dropping it can run Python, which must not happen under the lock.
                drop(later);
                text.into()
            })
        })
    }
}

/// `hil/_functions.py` writes these names.
fn value_type(name: &str) -> ValueType {
    match name.split_once(' ') {
        Some((_, element)) => ValueType::List(Box::new(value_type(element))),
        None if name == "bool" => ValueType::Bool,
        None if name == "int" => ValueType::Int,
        None if name == "float" => ValueType::Number,
        None => ValueType::Text,
    }
}

fn objects<'py>(py: Python<'py>, values: &[Value]) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let object = |value: &Value| match value {
        Value::Bool(truth) => truth.into_bound_py_any(py),
        Value::Int(number) => number.into_bound_py_any(py),
        Value::Number(number) => number.into_bound_py_any(py),
        Value::Text(text) => text.into_bound_py_any(py),
        Value::List(elements) => Ok(PyList::new(py, objects(py, elements)?)?.into_any()),
        _ => Ok(py.None().into_bound(py)),
    };
    values.iter().map(object).collect()
}

fn value(object: &Bound<'_, PyAny>, wanted: &ValueType) -> PyResult<Value> {
    let (converted, name) = match wanted {
        _ if object.is_none() => return Ok(Value::Null),
        ValueType::Bool => (object.extract().map(Value::Bool), "bool"),
        ValueType::Int => (object.extract().map(Value::Int), "int"),
        ValueType::Number => (object.extract().map(Value::Number), "float"),
        ValueType::List(element) => {
            let elements = object.extract::<Vec<Bound<'_, PyAny>>>();
            let convert = |items: Vec<_>| items.iter().map(|item| value(item, element)).collect::<PyResult<_>>();
            (elements.and_then(convert).map(Value::List), "list")
        }
        _ => (object.extract().map(Value::Text), "str"),
    };
    converted.or_else(|_| {
        let given = object.repr()?;
        Err(PyTypeError::new_err(format!("it gave {given} in place of a {name}; its annotations declare its types")))
    })
}
