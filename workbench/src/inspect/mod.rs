//! Questions about a script that a run does not answer. Each gives plain data, and none changes a file.

mod check;
mod doubts;
mod entities;
mod expect;
mod keys;
mod overview;
mod pair;
mod profile;
mod question;
mod records;
mod study;
mod terms;
mod trace;

pub use check::{Checked, Columns, examine};
pub use doubts::Doubt;
pub use entities::{EntityTrace, Origin, explain_record};
pub use expect::test;
pub use hil_matcher::blocking::Block;
pub use keys::{Blocking, KeyCount};
pub(crate) use overview::overview;
pub use overview::{ComparisonOverview, EntityOverview, LinkOverview, Overview};
pub use pair::{EntityRelation, Explanation, Obstacle, Tie, Traced, explain_pair, fates};
pub use profile::{ColumnProfile, SourceProfile};
pub use question::Found;
pub use records::{Cells, Record};
pub use study::{StudiedLink, StudiedPair, study_folder};
pub use terms::Term;
pub use trace::{KeyOutcome, Outcome, PairOutcome, PairTrace, Weight};
