//! Reaching a server as `psql` would. The driver is given parts, and never a URL, which it might read differently.

use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, ToSocketAddrs};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use itertools::Itertools;
use postgres::config::{ChannelBinding, SslMode, SslNegotiation};
use postgres::error::SqlState;
use postgres::{Client, Config};

use super::passfile;
use super::settings::Settings;
use super::tls::Tls;
use crate::{Error, Result, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const DEFAULT_PORT: u16 = 5432;

const IS_READ_ONLY: &str = "current_setting('transaction_read_only')::bool";

/// For each `target_session_attrs`, what must be true on a server; and what will do if it is true on none.
const SESSION_KINDS: [(&str, &[(&str, bool)]); 6] = [
    ("any", &[]),
    ("read-write", &[(IS_READ_ONLY, false)]),
    ("read-only", &[(IS_READ_ONLY, true)]),
    ("primary", &[("pg_is_in_recovery()", false)]),
    ("standby", &[("pg_is_in_recovery()", true)]),
    ("prefer-standby", &[("pg_is_in_recovery()", true), ("true", true)]),
];

#[derive(Clone, Hash)]
struct Server {
    /// A name, an address, or the folder of a socket.
    host: String,
    address: Option<IpAddr>,
    port: u16,
}

/// Why a server gave no connection.
enum Failure {
    /// It has answered, and may yet let us in with TLS or without it.
    Refused(Error),
    /// The password or the database is wrong.
    Denied(Error),
    Unreachable(Error),
}

pub(super) fn connect(url: &Url) -> Result<Client> {
    let settings = Settings::of(url)?;
    let (tls, config, servers) = (Tls::new(&settings)?, common_config(&settings)?, servers(&settings)?);
    let timeout = seconds(&settings, "connect_timeout")?;
    let conditions = settings.choice("target_session_attrs", &SESSION_KINDS)?.unwrap_or_default();
    let mut last = Error::new("no server is named");
    for round in 0..conditions.len().max(1) {
        for server in servers.iter().flat_map(Server::resolved) {
            let mut client = match server.connect(&settings, config.clone(), &tls, timeout) {
                Ok(client) => client,
                Err(Failure::Refused(error) | Failure::Denied(error)) => return Err(error),
                Err(Failure::Unreachable(error)) => {
                    last = error;
                    continue;
                }
            };
            let Some(&(test, wanted)) = conditions.get(round) else { return Ok(client) };
            let found: bool = client.query_one(&format!("SELECT {test}"), &[])?.try_get(0)?;
            if found == wanted {
                return Ok(client);
            }
            let kind = settings.get("target_session_attrs").unwrap_or_default();
            last = Error::new(format!("the server is not {kind}, as `target_session_attrs` asks"));
        }
    }
    Err(last)
}

/// `None` unless it is above zero.
fn seconds(settings: &Settings, name: &str) -> Result<Option<Duration>> {
    let count = settings.number::<i32>(name)?.filter(|&count| count > 0);
    Ok(count.map(|count| Duration::from_secs(count.unsigned_abs().into())))
}

/// What is the same for every server.
fn common_config(settings: &Settings) -> Result<Config> {
    let mut config = Config::new();
    if let Some(user) = settings.get("user") {
        config.user(user);
    }
    if let Some(database) = settings.get("dbname") {
        config.dbname(database);
    }
    if let Some(name) = settings.get("application_name").or(settings.get("fallback_application_name")) {
        config.application_name(name);
    }
    // It decides what a query means by '03/04/2024'.
    let date_style = std::env::var("PGDATESTYLE").ok().filter(|style| !matches!(style.as_str(), "" | "default"));
    let date_style = date_style.map(|style| format!("-c DateStyle={}", style.replace([' ', '\\'], "")));
    let options = settings.get("options").into_iter().chain(date_style.as_deref()).join(" ");
    if !options.is_empty() {
        config.options(&options);
    }
    let bindings = [
        ("disable", ChannelBinding::Disable),
        ("prefer", ChannelBinding::Prefer),
        ("require", ChannelBinding::Require),
    ];
    config.channel_binding(settings.choice("channel_binding", &bindings)?.unwrap_or(ChannelBinding::Prefer));
    if settings.get("connect_timeout").is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    if let Some(millis) = settings.number::<i32>("tcp_user_timeout")?.filter(|&millis| millis > 0) {
        config.tcp_user_timeout(Duration::from_millis(millis.unsigned_abs().into()));
    }
    config.keepalives(settings.number::<i32>("keepalives")? != Some(0));
    if let Some(idle) = seconds(settings, "keepalives_idle")? {
        config.keepalives_idle(idle);
    }
    if let Some(interval) = seconds(settings, "keepalives_interval")? {
        config.keepalives_interval(interval);
    }
    if let Some(count) = settings.number::<u32>("keepalives_count")?.or(settings.number("keepalives_retries")?) {
        config.keepalives_retries(count);
    }
    Ok(config)
}

/// Where libpq's usual builds have the socket.
fn default_host() -> &'static str {
    if cfg!(windows) {
        "localhost"
    } else if Path::new("/var/run/postgresql").is_dir() {
        "/var/run/postgresql"
    } else {
        "/tmp"
    }
}

/// In the order in which they are tried.
fn servers(settings: &Settings) -> Result<Vec<Server>> {
    let [hosts, addresses, ports] = ["host", "hostaddr", "port"]
        .map(|name| settings.get(name).map(|list| list.split(',').map(str::trim).collect_vec()).unwrap_or_default());
    let count = hosts.len().max(addresses.len()).max(1);
    if ![0, count].contains(&hosts.len())
        || ![0, count].contains(&addresses.len())
        || ![0, 1, count].contains(&ports.len())
    {
        return Err(Error::new("the lists of hosts, addresses and ports differ in length"));
    }
    let mut servers = Vec::new();
    for place in 0..count {
        let [host, address, port] = [hosts.get(place), addresses.get(place), ports.get(place).or(ports.first())]
            .map(|part| part.copied().filter(|part| !part.is_empty()));
        servers.push(Server {
            host: host.or(address).unwrap_or(default_host()).to_owned(),
            address: address.map(str::parse::<IpAddr>).transpose().map_err(|_| settings.invalid("hostaddr"))?,
            port: port.map_or(Ok(DEFAULT_PORT), str::parse::<u16>).map_err(|_| settings.invalid("port"))?,
        });
    }
    if settings.choice("load_balance_hosts", &[("disable", false), ("random", true)])? == Some(true) {
        let random = RandomState::new();
        servers.sort_by_key(|server| random.hash_one(server));
    }
    Ok(servers)
}

impl Server {
    /// One for each address of its host. The driver would try them all, and keep only the last one's error.
    fn resolved(&self) -> Vec<Self> {
        if self.address.is_none()
            && !self.host.starts_with('/')
            && let Ok(addresses) = (self.host.as_str(), self.port).to_socket_addrs()
        {
            return addresses.map(|found| Self { address: Some(found.ip()), ..self.clone() }).collect();
        }
        vec![self.clone()]
    }

    fn connect(
        &self,
        settings: &Settings,
        mut config: Config,
        tls: &Tls,
        timeout: Option<Duration>,
    ) -> std::result::Result<Client, Failure> {
        let is_folder = self.host.starts_with('/');
        match self.address {
            // The driver needs a name for TLS.
            Some(address) if is_folder => config.host(&address.to_string()),
            Some(address) => config.host(&self.host).hostaddr(address),
            None => config.host(&self.host),
        };
        config.port(self.port);
        let in_passfile = if self.host == default_host() { "localhost" } else { self.host.as_str() };
        if let Some(password) =
            settings.password.clone().or_else(|| passfile::password(settings, in_passfile, self.port))
        {
            config.password(password);
        }
        // As in libpq, a socket has no TLS whatever the mode.
        let modes: &[SslMode] = if is_folder && self.address.is_none() { &[SslMode::Disable] } else { tls.modes };
        let mut refusal = None;
        for &mode in modes {
            let is_direct = tls.is_direct && mode == SslMode::Require;
            config.ssl_negotiation(if is_direct { SslNegotiation::Direct } else { SslNegotiation::Postgres });
            config.ssl_mode(mode);
            match attempt(config.clone(), tls, timeout) {
                Ok(client) => return Ok(client),
                Err(Failure::Refused(error)) => refusal = refusal.or(Some(error)),
                Err(Failure::Denied(error)) => return Err(Failure::Denied(error)),
                Err(unreachable) => return Err(refusal.map_or(unreachable, Failure::Refused)),
            }
        }
        Err(Failure::Refused(refusal.unwrap_or_else(|| Error::new("the server refuses the connection"))))
    }
}

/// The driver's own timeout ends when the server accepts, and libpq's when it has answered.
fn attempt(config: Config, tls: &Tls, timeout: Option<Duration>) -> std::result::Result<Client, Failure> {
    let connector = tls.connector.clone();
    let outcome = match timeout {
        None => config.connect(connector),
        Some(timeout) => {
            let (sender, receiver) = mpsc::channel();
            let started = std::thread::Builder::new().spawn(move || drop(sender.send(config.connect(connector))));
            started.map_err(|cause| Failure::Unreachable(cause.into()))?;
            let late = || Failure::Unreachable(Error::new("timeout expired while connecting to the server"));
            receiver.recv_timeout(timeout).map_err(|_| late())?
        }
    };
    outcome.map_err(|cause| {
        let is = |state: SqlState| cause.code() == Some(&state);
        if is(SqlState::INVALID_PASSWORD) || is(SqlState::INVALID_CATALOG_NAME) {
            Failure::Denied(cause.into())
        } else if is(SqlState::INVALID_AUTHORIZATION_SPECIFICATION) || cause.to_string().contains("TLS handshake") {
            Failure::Refused(cause.into())
        } else {
            Failure::Unreachable(cause.into())
        }
    })
}
