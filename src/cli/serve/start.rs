//! Starting the servers.

use hil_lang::Diagnostic;
use hil_server::{Folder, Served, Server, Tokens};
use serde_json::json;

use super::Arguments;
use crate::cli::report::say;
use crate::cli::rules::Bindings;
use crate::cli::{Common, Fault};
use crate::packs::PACKS;

/// Not a flag, since other users of a machine can read a command line.
const TOKEN: &str = "HIL_TOKEN";

pub fn lsp() -> Result<(), Fault> {
    hil_server::lsp::run(PACKS, include_str!("../../../docs/functions.md"))
        .map_err(|cause| Fault::Other(format!("the language server has stopped: {cause}")))
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<(), Fault> {
    let token = std::env::var_os(TOKEN).map(|token| token.to_string_lossy().into_owned());
    if token.as_ref().is_some_and(String::is_empty) {
        return Err(Fault::Other(format!(
            "{TOKEN} is empty; set it to a long secret, or unset it to serve with no token"
        )));
    }
    let tokens = Tokens::new(token, arguments.tokens.as_deref())?;
    if tokens.is_empty() && !arguments.bind.is_loopback() {
        return Err(Fault::Other(format!(
            "{} can be reached from other machines, so it needs a token; set the variable {TOKEN} to a long secret, or give `--tokens`",
            arguments.bind
        )));
    }
    let mut job = hil_runner::Job { threads: common.threads, ..Default::default() };
    common.memory.into_iter().for_each(|size| job.limit_memory(size.0));
    let served = if hil_storage::store::holds_store(&arguments.dir) {
        let store =
            hil_master_data::Store::open(&arguments.dir, &job, PACKS).and_then(|store| store.host().map(|()| store));
        let store = store.map_err(|error| Fault::Diagnosed(error.diagnostics, error.sources.unwrap_or_default()))?;
        Served::Store(store, arguments.allow_origin.clone())
    } else if !arguments.allow_origin.is_empty() {
        let error = Diagnostic::error(format!(
            "{} is not a store, and only a store can be reconciled against",
            arguments.dir.display()
        ));
        return Err(error.hint("`hil store init DIR FILE` makes one from a reference list").into());
    } else {
        Served::Folder(Folder::at(&arguments.dir, Bindings::default().job(common), PACKS).ok_or_else(|| {
            Diagnostic::error(format!("{}: there is no store here, and no clusters.csv", arguments.dir.display()))
                .hint("`hil dedup` writes an output folder, and `hil store init` makes a store")
        })?)
    };
    if matches!(served, Served::Folder(_)) && !arguments.dir.join("decisions.csv").exists() && !common.json {
        let warning = Diagnostic::warning(format!(
            "{} has no decisions.csv yet, so no rules read the answers",
            arguments.dir.display()
        ));
        say(warning
            .hint("`load` that file, and name it after `decisions` in `create entity`")
            .render(&Default::default()));
    }
    let server = Server::bind((arguments.bind, arguments.port).into(), tokens).map_err(Fault::Other)?;
    let url = format!("http://{}", server.address());
    if common.json {
        say(json!({"url": url}));
    } else if !common.quiet {
        say(format_args!("serving {} at {url}", arguments.dir.display()));
        match served {
            Served::Store(..) => say(format_args!(
                "open that to review; the API is described at {url}/openapi.json, and {url}/reconcile is for OpenRefine"
            )),
            Served::Folder(_) => say(format_args!(
                "open that to review; answers go to {}",
                arguments.dir.join("decisions.csv").display()
            )),
        }
    }
    server
        .run(arguments.dir.display().to_string(), served, PACKS)
        .map_err(|cause| Fault::Other(format!("the server has stopped: {cause}")))
}
