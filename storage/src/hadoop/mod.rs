//! Hive's types, values and calendar. Parquet and whole files use them, as well as Hadoop's own formats.

pub mod calendar;
pub mod datum;
pub mod leaves;
pub mod parquet_times;
pub mod tokens;
pub mod types;
