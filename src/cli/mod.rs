//! The `hil` command. It is in the library so that the Python package can install it too, and is no stable interface.

mod audit;
mod check;
mod cluster;
mod dedup;
mod diff;
mod eval;
mod explain;
mod fmt;
mod fuse;
mod lookup;
mod progress;
mod reading;
mod report;
mod rules;
mod run;
mod serve;
mod store;
mod test;
mod values;
mod watch;

use std::ffi::OsString;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use clap::{Args, CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
pub use hil_storage::silence_decoders;

/// Entity resolution and data fusion: one golden record for each real thing, and the reasons for it.
#[derive(Parser)]
#[command(name = "hil", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Find the duplicates within and across files, and fuse them
    Dedup(dedup::Within),
    /// Find the matches across two files, and fuse them
    Link(dedup::Across),
    /// Give each row of a file its match in a reference list
    Lookup(lookup::Arguments),
    /// Run a rule file, or a script in Pig Latin
    Run(run::Arguments),
    /// Report every mistake in a rule file, and the pairs that each blocking key makes
    Check(check::Arguments),
    /// Lay rule files out in one way
    Fmt(fmt::Arguments),
    /// Try the expectations that are written in rule files
    Test(test::Arguments),
    /// Say why two records are or are not one entity, or where golden values came from
    Explain(explain::Arguments),
    /// Show what changed between two output folders
    Diff(diff::Arguments),
    /// Fuse the rows that share an id into one
    Fuse(fuse::Arguments),
    /// Score entities against the true ones or labelled pairs, and list the worst mistakes
    Eval(eval::Arguments),
    /// Measure precision and recall on a random sample of pairs that you answer
    Audit(audit::Arguments),
    /// Keep entities up to date as their records change, with ids that last
    #[command(subcommand)]
    Store(store::Command),
    /// Offer the review page on an output folder or a store, and a store's HTTP API
    Serve(serve::Arguments),
    /// Start the processes of a cluster
    #[command(subcommand)]
    Cluster(cluster::Command),
    /// Run the language server, for an editor
    Lsp {
        /// Accepted since editors pass it: there is no other way to connect
        #[arg(long)]
        stdio: bool,
    },
    /// Print a script that makes a shell complete these commands and their options
    #[command(after_help = "For bash, add this to ~/.bashrc:\n  source <(hil completions bash)")]
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Write a man page for each command
    Man {
        /// The folder for them, such as ~/.local/share/man/man1
        dir: PathBuf,
    },
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Common options")]
struct Common {
    /// Threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = values::positive)]
    threads: Option<NonZeroUsize>,
    /// Stay within this much memory, such as 2GB, by spilling to the temporary folder
    #[arg(long, global = true, value_name = "SIZE", value_parser = values::size)]
    memory: Option<ByteSize>,
    /// Have the cluster with this scheduler, df://HOST:PORT, do the work of run, dedup, link, lookup or fuse
    #[arg(long, global = true, value_name = "URL")]
    cluster: Option<String>,
    /// A folder, or a place in S3 or HDFS, that all executors can write [default: the temporary folder]
    #[arg(long, global = true, value_name = "PATH")]
    work: Option<PathBuf>,
    /// Read and write delimited text as it is, with no ' before cells that a spreadsheet would run
    #[arg(long, global = true)]
    no_escape_formulas: bool,
    /// Print no summary; errors and warnings still show
    #[arg(long, short, global = true)]
    quiet: bool,
    /// Print the summary as one line of JSON
    #[arg(long, global = true)]
    json: bool,
    #[arg(skip)]
    timeline: progress::Timeline,
}

impl Common {
    fn job<'a>(&self, script: &'a hil::Script) -> hil::Job<'a> {
        let job = script.job().on_activity(self.timeline.listener()).escape_formulas(!self.no_escape_formulas);
        let job = self.threads.into_iter().fold(job, hil::Job::threads);
        let job = self.cluster().into_iter().fold(job, hil::Job::cluster);
        self.memory.into_iter().fold(job, |job, size| job.memory(size.0))
    }

    fn cluster(&self) -> Option<hil::Cluster> {
        self.cluster.as_ref().map(|url| self.work.iter().fold(hil::Cluster::new(url), hil::Cluster::work_folder))
    }
}

/// Why a command ends with status 1.
enum Fault {
    Job(hil::Error),
    Diagnosed(Vec<hil_lang::Diagnostic>, hil_lang::Sources),
    /// The command has said why.
    Told,
    Other(String),
    Output(std::io::Error),
}

impl From<hil::Error> for Fault {
    fn from(error: hil::Error) -> Self {
        Self::Job(error)
    }
}

impl From<hil_lang::Diagnostic> for Fault {
    fn from(error: hil_lang::Diagnostic) -> Self {
        Self::Diagnosed(vec![error], Default::default())
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Output(error)
    }
}

impl Cli {
    fn checked(self) -> Result<Self, clap::Error> {
        let can_spread = matches!(
            self.command,
            Command::Dedup(_) | Command::Link(_) | Command::Lookup(_) | Command::Run(_) | Command::Fuse(_)
        );
        let conflict = match (&self.common.cluster, &self.common.work) {
            (Some(_), _) if !can_spread => "only `run`, `dedup`, `link`, `lookup` and `fuse` take `--cluster`",
            (None, Some(_)) => "`--work` is for a run with `--cluster`",
            _ if self.common.memory.is_some() && matches!(self.command, Command::Cluster(_)) => {
                "an executor's memory goes by its `--threads`, and `--memory` cannot bound it"
            }
            _ => return Ok(self),
        };
        Err(Self::command().error(clap::error::ErrorKind::ArgumentConflict, conflict))
    }
}

fn complete(shell: Shell) -> Result<(), Fault> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "hil", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

fn write_man_pages(dir: &Path) -> Result<(), Fault> {
    let written = std::fs::create_dir_all(dir).and_then(|()| clap_mangen::generate_to(Cli::command(), dir));
    written.map_err(|cause| Fault::Other(format!("cannot write the man pages to {}: {cause}", dir.display())))
}

/// Runs a command line, whose first word is the program, and gives its exit status. It takes over the process's signals.
pub fn main(words: impl IntoIterator<Item = OsString>) -> u8 {
    let Cli { command, common } = match Cli::try_parse_from(run::with_second_dashes(words)).and_then(Cli::checked) {
        Ok(cli) => cli,
        // It quotes the argument at fault, which may have a password in it.
        Err(error) if error.use_stderr() => {
            report::say(hil_lang::masked(error.to_string().trim_end()));
            return 2;
        }
        Err(help) => help.exit(),
    };
    // An executor handles signals itself, to take leave of its scheduler.
    if !matches!(command, Command::Cluster(_)) {
        watch::start(&common);
    }
    silence_decoders();
    let outcome = match command {
        Command::Dedup(arguments) => dedup::within(arguments, &common),
        Command::Link(arguments) => dedup::across(arguments, &common),
        Command::Lookup(arguments) => lookup::run(arguments, &common),
        Command::Run(arguments) => run::run(arguments, &common),
        Command::Check(arguments) => check::run(&arguments, &common),
        Command::Fmt(arguments) => fmt::run(&arguments, &common),
        Command::Test(arguments) => test::run(&arguments, &common),
        Command::Explain(arguments) => explain::run(&arguments, &common),
        Command::Diff(arguments) => diff::run(&arguments, &common),
        Command::Lsp { .. } => serve::lsp(),
        Command::Fuse(arguments) => fuse::run(&arguments, &common),
        Command::Eval(arguments) => eval::run(&arguments, &common),
        Command::Audit(arguments) => audit::run(&arguments, &common),
        Command::Store(command) => store::run(command, &common),
        Command::Cluster(command) => cluster::run(command, &common),
        Command::Serve(arguments) => serve::run(&arguments, &common),
        Command::Completions { shell } => complete(shell),
        Command::Man { dir } => write_man_pages(&dir),
    };
    match outcome.and_then(|()| Ok(std::io::stdout().flush()?)) {
        Ok(()) => 0,
        // The reader has all that it wants.
        Err(Fault::Output(error)) if error.kind() == std::io::ErrorKind::BrokenPipe => 0,
        Err(fault) => {
            report::fault(&fault, &common);
            1
        }
    }
}
