//! What `hil store` takes.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

use crate::cli::reading::Reading;
use crate::cli::values::{self, name_and_value};

#[derive(Subcommand)]
pub enum Command {
    /// Make a store from a rule file and its inputs, or from a reference list to look rows up in
    Init {
        /// A new or empty folder
        dir: PathBuf,
        /// A rule file with an entity and a fusion by its id, such as `hil dedup` writes; or a table, such as a CSV file
        #[arg(value_name = "FILE")]
        script: PathBuf,
        #[command(flatten)]
        rules: Rules,
        #[command(flatten)]
        reference: Box<Reference>,
    },
    /// Add or replace a source's records by key
    Upsert {
        #[command(flatten)]
        target: Target,
        /// Anything that `load` reads; `-` is standard input
        file: PathBuf,
        /// Also delete the source's records that the file lacks
        #[arg(long)]
        snapshot: bool,
        /// Let a snapshot delete more than a fifth of the source's records
        #[arg(long, requires = "snapshot")]
        force: bool,
        #[command(flatten)]
        change: Change,
        #[command(flatten)]
        reading: Box<Reading>,
    },
    /// Remove records
    Delete {
        #[command(flatten)]
        target: Target,
        /// Their keys
        #[arg(required = true, value_name = "KEY", allow_negative_numbers = true)]
        keys: Vec<String>,
        #[command(flatten)]
        change: Change,
    },
    /// Print one entity as JSON: golden record, members, lineage, related entities and history
    Get {
        #[command(flatten)]
        store: Folder,
        /// An entity's id, or SOURCE:KEY of one of its records
        id: String,
    },
    /// Print the entities that a record would match, as JSON; nothing is stored
    Search {
        #[command(flatten)]
        target: Target,
        /// The record, in that source's columns
        #[arg(required = true, value_name = "COLUMN=VALUE", value_parser = name_and_value)]
        values: Vec<(String, String)>,
    },
    /// Record a steward's decision on two records, or take it back
    Decide {
        #[command(flatten)]
        store: Folder,
        answer: Answer,
        /// One record
        #[arg(value_name = "SOURCE:KEY")]
        a: String,
        /// The other
        #[arg(value_name = "SOURCE:KEY")]
        b: String,
        #[command(flatten)]
        change: Change,
    },
    /// Decide that a record is different from the others in its entity
    Split {
        #[command(flatten)]
        store: Folder,
        /// The record
        #[arg(value_name = "SOURCE:KEY")]
        record: String,
        #[command(flatten)]
        change: Change,
    },
    /// Override golden values; matching is not affected
    Set {
        #[command(flatten)]
        store: Folder,
        /// An entity's id, or SOURCE:KEY of one of its records
        id: String,
        /// An empty value leaves the column empty
        #[arg(required = true, value_name = "COLUMN=VALUE", value_parser = name_and_value)]
        values: Vec<(String, String)>,
        #[command(flatten)]
        change: Change,
    },
    /// Leave corrected golden values to the rules again
    Unset {
        #[command(flatten)]
        store: Folder,
        /// An entity's id, or SOURCE:KEY of one of its records
        id: String,
        /// The corrected columns
        #[arg(required = true, value_name = "COLUMN")]
        columns: Vec<String>,
        #[command(flatten)]
        change: Change,
    },
    /// Remove an entity from every file of the store, skip its keys from now on, and print a receipt
    Erase {
        #[command(flatten)]
        store: Folder,
        /// An entity's id, or SOURCE:KEY of one of its records
        id: String,
        #[command(flatten)]
        change: Change,
    },
    /// Let upserts take the keys of erased records again
    Lift {
        #[command(flatten)]
        store: Folder,
        /// The records
        #[arg(required = true, value_name = "SOURCE:KEY")]
        records: Vec<String>,
        #[command(flatten)]
        change: Change,
    },
    /// Print the change feed, one event of JSON to a line
    Changes {
        #[command(flatten)]
        store: Folder,
        /// The cursor of the last event that is known already
        #[arg(long, value_name = "CURSOR", default_value_t = 0, value_parser = values::whole::<u64>)]
        after: u64,
        /// The most events to print [default: all]
        #[arg(long, value_name = "N", value_parser = values::whole::<usize>)]
        limit: Option<usize>,
    },
    /// Print the sources, the counts and the latest cursor, as JSON
    Status(Folder),
    /// Write golden.csv, clusters.csv and the other tables
    Export {
        #[command(flatten)]
        store: Folder,
        /// The folder for the tables
        #[arg(short, long, value_name = "OUT", default_value = "hil-out")]
        output: PathBuf,
        /// The format of the tables; `parquet/` makes each a folder of parts
        #[arg(long, value_name = "FORMAT", default_value = "csv", value_parser = ["csv", "xlsx", "parquet", "parquet/"])]
        output_format: String,
        /// Also write related.csv, of entities that share an address, phone or e-mail or may match, and households.csv
        #[arg(long)]
        related: bool,
    },
    /// Write the whole store to a file, ids and history included
    Dump {
        #[command(flatten)]
        store: Folder,
        /// Compressed if it ends in .gz or .zst; `-` is standard output
        file: PathBuf,
    },
    /// Make a store from a dump
    Restore {
        /// What `hil store dump` wrote; `-` is standard input
        file: PathBuf,
        /// A new or empty folder
        dir: PathBuf,
    },
    /// Resolve everything again, with fresh statistics or new rules; ids and decisions are kept
    #[command(mut_group("Rules", |group| group.requires("script")))]
    Rebuild {
        #[command(flatten)]
        store: Folder,
        /// New rules [default: the store's own]
        script: Option<PathBuf>,
        #[command(flatten)]
        rules: Rules,
        #[command(flatten)]
        change: Change,
    },
    /// Check the indexes and entities against a fresh resolution of the records
    Verify(Folder),
}

#[derive(Args)]
pub struct Folder {
    /// The store's folder
    pub dir: PathBuf,
}

#[derive(Args)]
pub struct Change {
    /// Who makes the change, for the history
    #[arg(long, value_name = "NAME")]
    pub by: Option<String>,
    /// Why, for the history
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
    /// Show what it would do, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Target {
    #[command(flatten)]
    pub store: Folder,
    /// A source, as the rules' `load` names it
    pub source: String,
}

#[derive(Args)]
pub struct Rules {
    /// The entity to keep, where the rules have several
    #[arg(long, value_name = "NAME")]
    pub entity: Option<String>,
    /// Set a `param`
    #[arg(short, long = "param", value_name = "NAME=VALUE", value_parser = name_and_value)]
    pub params: Vec<(String, String)>,
    /// Read the source NAME from there; in a rebuild, upsert its records and take its columns
    #[arg(long = "input", value_name = "NAME=PATH", value_parser = name_and_value)]
    pub inputs: Vec<(String, String)>,
}

#[derive(Args)]
#[command(next_help_heading = "For a reference list")]
pub struct Reference {
    /// The column that identifies a row [default: a unique one named like an id, else the first unique one]
    #[arg(long, value_name = "COLUMN")]
    pub key: Option<String>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Answer {
    /// They are one thing
    Same,
    /// They are never to be in one entity
    Different,
    /// Leave them to the rules again
    Undo,
}
