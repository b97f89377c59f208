//! Serde for a table that several nodes share. Within [`together`] it is written once, and is shared again when read.

use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

type Known = Vec<Arc<dyn Any + Send + Sync>>;

thread_local! {
    static KNOWN: RefCell<Option<Known>> = const { RefCell::new(None) };
}

/// What is written in one call must be read in one.
pub fn together<T>(work: impl FnOnce() -> T) -> T {
    let outer = KNOWN.replace(Some(Vec::new()));
    let result = work();
    KNOWN.set(outer);
    result
}

#[derive(Serialize, Deserialize)]
enum Form<T> {
    First(T),
    Again(usize),
}

fn form<T: Any + Send + Sync>(table: &Arc<T>) -> Form<&T> {
    let is_it = |known: &Arc<dyn Any + Send + Sync>| std::ptr::addr_eq(Arc::as_ptr(known), Arc::as_ptr(table));
    let place = KNOWN.with_borrow(|known| known.as_ref()?.iter().position(is_it));
    place.map_or_else(|| Form::First(&**remembered(table)), Form::Again)
}

fn remembered<T: Any + Send + Sync>(table: &Arc<T>) -> &Arc<T> {
    KNOWN.with_borrow_mut(|known| known.iter_mut().for_each(|known| known.push(table.clone())));
    table
}

fn table<T: Any + Send + Sync, E: Error>(form: Form<T>) -> Result<Arc<T>, E> {
    match form {
        Form::First(table) => Ok(remembered(&Arc::new(table)).clone()),
        Form::Again(place) => KNOWN
            .with_borrow(|known| known.as_ref()?.get(place)?.clone().downcast().ok())
            .ok_or_else(|| E::custom("a shared table is missing")),
    }
}

pub fn serialize<T: Serialize + Any + Send + Sync, S: Serializer>(table: &Arc<T>, to: S) -> Result<S::Ok, S::Error> {
    form(table).serialize(to)
}

pub fn deserialize<'de, T: Deserialize<'de> + Any + Send + Sync, D: Deserializer<'de>>(
    from: D,
) -> Result<Arc<T>, D::Error> {
    table(Form::deserialize(from)?)
}

pub mod optional {
    use super::{Any, Arc, Deserialize, Deserializer, Serialize, Serializer, form, table};

    pub fn serialize<T: Serialize + Any + Send + Sync, S: Serializer>(
        table: &Option<Arc<T>>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        table.as_ref().map(form).serialize(to)
    }

    pub fn deserialize<'de, T: Deserialize<'de> + Any + Send + Sync, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<Arc<T>>, D::Error> {
        Option::deserialize(from)?.map(table).transpose()
    }
}
