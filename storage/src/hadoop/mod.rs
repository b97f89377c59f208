//! What Hadoop's and Hive's formats share: how they frame and compress bytes, and Hive's types and values.

pub mod binary_cells;
pub mod calendar;
pub mod codec;
pub mod datum;
pub mod leaves;
pub mod parquet_times;
pub mod text_cells;
pub mod tokens;
pub mod types;
pub mod wire;
