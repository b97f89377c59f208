//! `hil audit`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use hil_lang::Diagnostic;
use hil_runner::ResultFolder;
use hil_workbench::audit::{self, Audit, Drawn};
use serde_json::json;

use crate::cli::report::{count, say};
use crate::cli::rules::Bindings;
use crate::cli::{Common, Fault, values};
use crate::packs::PACKS;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that `hil dedup` or `hil link` wrote
    dir: PathBuf,
    /// Draw a sample of at most so many pairs into audit.csv [default: say what its answers show]
    #[arg(long, value_name = "N", value_parser = values::positive)]
    size: Option<NonZeroUsize>,
    #[command(flatten)]
    bindings: Bindings,
}

fn fault(error: hil_master_data::Error) -> Fault {
    Fault::Diagnosed(error.diagnostics, error.sources.unwrap_or_default())
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<(), Fault> {
    let (dir, shown) = (&arguments.dir, arguments.dir.display());
    let drawn = arguments.size.map(|size| draw(arguments, size.get(), common)).transpose()?;
    let audit = Audit::of_folder(dir).map_err(fault)?.ok_or_else(|| {
        Diagnostic::error(format!("{shown} has no {}", audit::FILE))
            .hint(format!("`hil audit {shown} --size 200` draws a sample to answer"))
    })?;
    audit::update_report(&dir.join(ResultFolder::REPORT), Some(&audit)).map_err(fault)?;
    if !audit.is_current {
        let warning =
            Diagnostic::warning("the entities have changed since this sample was drawn, so it does not measure them");
        say(warning.hint(format!("`hil audit {shown} --size 200` draws another")).render(&Default::default()));
    }
    let (mut out, file) = (std::io::stdout().lock(), dir.join(audit::FILE));
    match drawn {
        drawn if common.json => {
            let mut summary = audit.to_json();
            summary["kept"] = json!(drawn.and_then(|drawn| drawn.earlier).map(|path| path.display().to_string()));
            writeln!(out, "{summary}")?;
        }
        Some(_) if common.quiet => {}
        Some(Drawn { pairs: 0, earlier: None }) => say("there is no pair to audit"),
        Some(Drawn { pairs, earlier }) => {
            earlier.iter().for_each(|earlier| say(format_args!("the earlier sample is kept as {}", earlier.display())));
            say(format_args!("wrote {} to {}", count(pairs, "pair", "pairs"), file.display()));
            say(format_args!(
                "put yes or no under `same`, or answer on the page of `hil serve {shown}`; then run `hil audit {shown}`"
            ));
        }
        None => {
            let title = if audit.is_current { "" } else { "earlier" };
            writeln!(out, "{title:9}  estimate  95% interval")?;
            for (name, own) in [("precision", audit.precision), ("recall", audit.recall)] {
                let estimate = own.estimate.map_or("-".to_owned(), |estimate| format!("{estimate:.3}"));
                let (low, high) = ((own.low * 1e3 + 1e-6).floor() / 1e3, (own.high * 1e3 - 1e-6).ceil() / 1e3);
                writeln!(out, "{name:9}  {estimate:>8}  {low:.3} to {high:.3}")?;
            }
            writeln!(out, "\n{}\n{}", audit.findings().join("\n"), audit.blind_spot())?;
        }
    }
    Ok(())
}

fn draw(Arguments { dir, bindings, .. }: &Arguments, size: usize, common: &Common) -> Result<Drawn, Fault> {
    let studied = hil_workbench::inspect::study_folder(dir, &bindings.job(common), PACKS);
    let drawn = audit::draw(dir, size, studied.as_deref().unwrap_or_default()).map_err(fault)?;
    if let Err(error) = studied {
        let warning =
            Diagnostic::warning("the rules could not be run, so misses are sought only among the doubtful pairs");
        let warning = error.diagnostics.iter().take(1).fold(warning, |warning, cause| warning.hint(&cause.message));
        say(warning.render(&Default::default()));
    }
    Ok(drawn)
}
