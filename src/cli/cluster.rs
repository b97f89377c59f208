//! `hil cluster`.

use std::net::{IpAddr, Ipv4Addr};

use hil_runner::cluster::DEFAULT_PORT;

use crate::cli::{Common, Fault, values};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start the scheduler, which `--cluster` and the executors name
    Scheduler {
        /// The port to listen on; 0 takes a free one
        #[arg(long, value_name = "N", default_value_t = DEFAULT_PORT, value_parser = values::port)]
        port: u16,
        #[command(flatten)]
        network: Network,
    },
    /// Start an executor, which runs as many tasks at once as it has threads
    Executor {
        /// The scheduler to work for, as df://HOST:PORT
        #[arg(long, value_name = "URL")]
        scheduler: String,
        /// The port to listen on [default: a free one]
        #[arg(long, value_name = "N", value_parser = values::port)]
        port: Option<u16>,
        #[command(flatten)]
        network: Network,
        /// The name by which the other machines reach this one [default: that address]
        #[arg(long, value_name = "HOST")]
        advertise: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct Network {
    /// The address to listen on. There is no authentication, so only a trusted network may reach it
    #[arg(long, value_name = "ADDRESS", default_value_t = Ipv4Addr::LOCALHOST.into())]
    bind: IpAddr,
}

#[cfg(feature = "cluster")]
pub fn run(command: Command, common: &Common) -> Result<(), Fault> {
    use hil_ballista::{ExecutorOptions, serve_executor, serve_scheduler};

    let tell = |line: &str| crate::cli::report::say(line);
    match command {
        Command::Scheduler { port, network } => serve_scheduler((network.bind, port).into(), tell),
        Command::Executor { scheduler, port, network, advertise } => {
            let address = (network.bind, port.unwrap_or(0)).into();
            serve_executor(ExecutorOptions { scheduler, address, advertised: advertise, threads: common.threads }, tell)
        }
    }
    .map_err(|errors| Fault::Diagnosed(errors, Default::default()))
}

#[cfg(not(feature = "cluster"))]
pub fn run(_: Command, _: &Common) -> Result<(), Fault> {
    Err(crate::cluster::unavailable().into())
}
