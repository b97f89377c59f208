//! What a pass over a script needs to know when it is for a store.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use hil_lang::{Diagnostic, Span};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::failure::{Failure, Result, error, fail};

/// Whatever was computed from a whole relation, by the place in the rules that asked for it.
///
/// The keys and the serialised forms are part of the store's format.
pub(crate) type Statistics = BTreeMap<String, Box<RawValue>>;

pub(crate) struct Keeping {
    pub entity: String,
    /// The sources whose records the store holds.
    pub sources: Vec<String>,
    pub statistics: RefCell<Statistics>,
    /// How often a step has drawn on those sources.
    touches: Cell<u64>,
}

impl Keeping {
    pub fn new(entity: &str, sources: Vec<String>, statistics: Statistics) -> Self {
        Self { entity: entity.to_owned(), sources, statistics: statistics.into(), touches: Cell::new(0) }
    }

    pub fn touch(&self) {
        self.touches.set(self.touches.get() + 1);
    }

    /// With whether it drew on the store's records.
    pub fn watch<T>(&self, build: impl FnOnce() -> T) -> (T, bool) {
        let before = self.touches.get();
        (build(), self.touches.get() > before)
    }

    pub fn recall<T: DeserializeOwned>(&self, site: &str) -> Result<Option<T>> {
        let known = self.statistics.borrow().get(site).map(|known| serde_json::from_str(known.get())).transpose();
        known.map_err(|cause| hil_storage::store::damaged(format!("its statistics cannot be read ({cause})")).into())
    }

    pub fn remember(&self, site: &str, value: &impl Serialize) -> Result<()> {
        let value = serde_json::value::to_raw_value(value).map_err(Failure::internal)?;
        self.statistics.borrow_mut().insert(site.to_owned(), value);
        Ok(())
    }

    /// What was computed at `site` before, or else now.
    pub fn fixed<T: Serialize + DeserializeOwned>(&self, site: &str, compute: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(known) = self.recall(site)? {
            return Ok(known);
        }
        let value = compute()?;
        self.remember(site, &value).map(|()| value)
    }
}

pub(crate) fn cannot_follow(name: &str, span: Span) -> Diagnostic {
    error(format!("a store cannot keep `{name}` up to date one record at a time"), span)
        .hint("from its sources to its golden records, each `select` may filter, unnest, and join tables that do not change")
        .hint("it may not group, sum up, or have `distinct`, `limit`, a right or full join, a second fusion or Pig Latin")
}

/// For a table that every record may read: that of an index, a join or a function such as `translate`.
pub(crate) fn aside<T>(keeping: Option<&Keeping>, span: Span, build: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(keeping) = keeping else { return build() };
    match keeping.watch(build) {
        (Ok(_), true) => fail(
            error("a store cannot look into its own records here, since one change would then reach all of them", span)
                .hint("a store's records come first in `from`; what they join or look up must come from other sources"),
        ),
        (built, _) => built,
    }
}
