//! End-to-end tests, in one binary because each binary links all of DataFusion.

mod cases;
mod cluster;
mod command_line;
mod dedup;
mod diagnostics;
mod entity_types;
mod functions;
mod golden;
mod invariants;
mod invented;
mod layout;
mod learning;
mod library;
mod lookup;
mod manual;
mod memory;
// Some cases call Unix commands, and some messages quote its errors.
#[cfg(unix)]
mod messages;
mod outputs;
mod parts;
mod pig;
mod pig_properties;
mod properties;
mod results;
mod sandbox;
mod store;
mod teaching;
mod values;
mod workbench;
