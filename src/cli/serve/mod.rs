//! `hil serve` and `hil lsp`.

#[cfg(feature = "server")]
mod start;

use std::net::IpAddr;
use std::path::PathBuf;

#[cfg(not(feature = "server"))]
pub use absent::{lsp, run};
#[cfg(feature = "server")]
pub use start::{lsp, run};

use crate::cli::values;

#[derive(clap::Args)]
pub struct Arguments {
    /// A store, or a folder that `hil dedup`, `hil link` or `hil lookup` wrote
    dir: PathBuf,
    /// The address to listen on; any but loopback needs --tokens, or a token in the variable HIL_TOKEN
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = address)]
    bind: IpAddr,
    /// The port to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 7420, value_parser = values::port)]
    port: u16,
    /// A CSV file of those who may use the server, with the columns name, role (read-only, steward or admin) and token
    #[arg(long, value_name = "FILE")]
    tokens: Option<PathBuf>,
    /// Let the pages of this site reconcile against a store, such as OpenRefine's http://127.0.0.1:3333; may be repeated
    #[arg(long, value_name = "ORIGIN", value_parser = origin)]
    allow_origin: Vec<String>,
}

/// As a browser sends it.
fn origin(argument: &str) -> Result<String, &'static str> {
    let origin = argument.trim_end_matches('/').to_ascii_lowercase();
    let is_host =
        |host: &str| !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c));
    let without_usual_port = match origin.split_once("://").filter(|(_, host)| is_host(host)) {
        Some(("http", _)) => origin.trim_end_matches(":80"),
        Some(("https", _)) => origin.trim_end_matches(":443"),
        _ => return Err("expected one site, with no path and no `*`, such as http://127.0.0.1:3333"),
    };
    Ok(without_usual_port.to_owned())
}

fn address(argument: &str) -> Result<IpAddr, String> {
    let argument = if argument == "localhost" { "127.0.0.1" } else { argument.trim_matches(['[', ']']) };
    argument
        .parse()
        .map_err(|_| "expected an IP address, such as 127.0.0.1 or 0.0.0.0; the port is `--port`".to_owned())
}

/// A build without the servers keeps their commands, to say how to get them.
#[cfg(not(feature = "server"))]
mod absent {
    use hil_lang::Diagnostic;

    use crate::cli::{Common, Fault};

    pub fn run(_: &super::Arguments, _: &Common) -> Result<(), Fault> {
        lsp()
    }

    pub fn lsp() -> Result<(), Fault> {
        Err(Diagnostic::error("this build of hil has no servers")
            .hint("build it with Cargo's `--features server`")
            .into())
    }
}
