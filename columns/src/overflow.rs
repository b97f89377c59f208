//! Spilling in a run that has no limit, once the machine's memory runs short.

use std::sync::{Arc, LazyLock};

use arrow::array::ArrayRef;

use crate::Chunk;
use crate::spill::{SpillFile, decode, encode_all};

/// Smaller columns are not worth a look at the process.
const LEAST_BYTES: usize = 64 << 10;

/// Half of the machine's memory, or of the container's. Steps need the rest to work in.
static MOST_RESIDENT: LazyLock<usize> = LazyLock::new(|| {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    usize::try_from(total / 2).ok().filter(|&half| half > 0).unwrap_or(usize::MAX)
});

#[derive(Clone, Default)]
pub(crate) struct Overflow(Arc<SpillFile>);

impl Overflow {
    /// `None` if the values should stay in memory, or cannot be written.
    pub fn take(&self, values: &ArrayRef) -> Option<Chunk> {
        let is_short = || memory_stats::memory_stats().is_some_and(|own| own.physical_mem > *MOST_RESIDENT);
        (values.get_array_memory_size() >= LEAST_BYTES && is_short()).then(|| self.spill(values))?
    }

    fn spill(&self, values: &ArrayRef) -> Option<Chunk> {
        let (file, place) = (self.0.clone(), self.0.append(&encode_all(std::slice::from_ref(values)).ok()?).ok()?);
        Some(Chunk::deferred(values.len(), move || decode(file.read(&place)?)))
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::StringViewArray;
    use arrow::datatypes::DataType;

    use super::*;

    #[test]
    fn spilled_values_outlast_their_run() {
        let texts = [Some("a text that is too long to be held in its view"), None, Some("")];
        let values: ArrayRef = Arc::new(StringViewArray::from_iter(texts));
        let chunk = Overflow::default().spill(&values).unwrap().packed(DataType::Utf8View);
        assert_eq!(&chunk.load().unwrap(), &values);
    }
}
