//! What the scheduler and an executor have in common as servers.

use std::net::{IpAddr, SocketAddr};
use std::sync::OnceLock;

use hil_lang::Diagnostic;
use hil_transform::failure::{Failure, Result};
use tokio::net::{TcpListener, TcpSocket};

use crate::{FAILURE_MARK, VERSION_MARK};

/// Passes on Ballista's warnings, but for those that a driver shows as its own.
struct Warnings(fn(&str));

impl log::Log for Warnings {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("ballista")
    }

    fn log(&self, record: &log::Record) {
        let text = record.args().to_string();
        if self.enabled(record.metadata()) && !text.contains(FAILURE_MARK) && !text.contains(VERSION_MARK) {
            self.0(&format!("warning: {text:.600}"));
        }
    }

    fn flush(&self) {}
}

/// With the port that it has got.
pub(crate) fn listen(address: SocketAddr) -> Result<(TcpListener, u16)> {
    const BACKLOG: u32 = 1024;
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(cfg!(unix))?;
        // Connections inherit this. Without it, each of the scheduler's answers waits 40 ms for an acknowledgement.
        socket.set_nodelay(true)?;
        socket.bind(address)?;
        std::io::Result::Ok((socket.local_addr()?.port(), socket.listen(BACKLOG)?))
    };
    let (port, listener) = bind().map_err(|cause| {
        Diagnostic::error(format!("cannot listen on {address}: {}", hil_storage::Error::from(cause)))
    })?;
    Ok((listener, port))
}

/// As it is written in a URL; `None` for the address that stands for all.
pub(crate) fn host(address: IpAddr) -> Option<String> {
    (!address.is_unspecified()).then(|| if address.is_ipv6() { format!("[{address}]") } else { address.to_string() })
}

pub(crate) fn machine_name() -> String {
    sysinfo::System::host_name().unwrap_or_else(|| "localhost".to_owned())
}

pub(crate) fn stopped(cause: impl std::fmt::Display) -> Failure {
    Diagnostic::error(format!("Ballista has stopped: {cause}")).into()
}

pub(crate) fn serve(
    tell: fn(&str),
    server: impl Future<Output = Result<()>>,
) -> std::result::Result<(), Vec<Diagnostic>> {
    static WARNINGS: OnceLock<Warnings> = OnceLock::new();
    if log::set_logger(WARNINGS.get_or_init(|| Warnings(tell))).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
    let runtime = tokio::runtime::Runtime::new().map_err(|cause| Failure::internal(cause).0)?;
    let outcome = runtime.block_on(server);
    runtime.shutdown_background();
    outcome.map_err(|failure| failure.0)
}
