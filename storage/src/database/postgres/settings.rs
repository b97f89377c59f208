//! libpq's connection parameters, from a URL and else from the environment.

use std::collections::HashMap;
use std::path::PathBuf;
use std::str::FromStr;

use hil_locations::url::{Url, decoded};
use itertools::Itertools;

use crate::{Error, Result};

/// Each with its variable, if it has one.
const PARAMETERS: [(&str, &str); 37] = [
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("client_encoding", ""),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("dbname", "PGDATABASE"),
    ("fallback_application_name", ""),
    ("gssencmode", "PGGSSENCMODE"),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("keepalives", ""),
    ("keepalives_count", ""),
    ("keepalives_idle", ""),
    ("keepalives_interval", ""),
    ("keepalives_retries", ""),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    ("min_protocol_version", "PGMINPROTOCOLVERSION"),
    ("options", "PGOPTIONS"),
    ("passfile", "PGPASSFILE"),
    ("port", "PGPORT"),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
    ("requiressl", "PGREQUIRESSL"),
    ("service", "PGSERVICE"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("sslcert", "PGSSLCERT"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslsni", "PGSSLSNI"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("tcp_user_timeout", ""),
    ("user", "PGUSER"),
];

/// Those that would change the target or add a check, and that the driver lacks; each with its harmless values.
const UNSUPPORTED: [(&str, &[&str]); 8] = [
    ("gssencmode", &["disable", "prefer"]),
    ("min_protocol_version", &["3.0"]),
    ("require_auth", &[]),
    ("requirepeer", &[]),
    ("service", &[]),
    ("sslcertmode", &["allow", "disable"]),
    ("sslcrl", &[]),
    ("sslcrldir", &[]),
];

struct Setting {
    value: String,
    /// `None` if it is from the URL.
    variable: Option<&'static str>,
}

pub(super) struct Settings {
    url: Url,
    values: HashMap<String, Setting>,
    pub password: Option<String>,
}

impl Settings {
    pub fn of(url: &Url) -> Result<Self> {
        let password = url.password()?;
        let mut values = HashMap::new();
        for (name, variable) in PARAMETERS.into_iter().filter(|(_, variable)| !variable.is_empty()) {
            let Some(value) = std::env::var_os(variable).filter(|value| !value.is_empty()) else { continue };
            let value = value.into_string().map_err(|_| Error::new(format!("{variable} is not UTF-8")))?;
            values.insert(name.to_owned(), Setting { value, variable: Some(variable) });
        }
        let mut pairs = address_parts(url.address());
        for parameter in url.parameters().iter().filter(|parameter| !parameter.is_empty()) {
            let (name, value) = parameter.split_once('=').unwrap_or((parameter.as_str(), ""));
            if !PARAMETERS.iter().any(|(known, _)| *known == name) {
                return Err(Error::new(format!("there is no parameter `{name}`"))
                    .hint("the parameters are `table`, `query`, `mode`, `key` and libpq's, such as `sslmode`"));
            }
            pairs.push((name, decoded(value)));
        }
        values.extend(pairs.into_iter().map(|(name, value)| (name.to_owned(), Setting { value, variable: None })));
        let settings = Self { url: url.clone(), values, password };
        for (name, harmless) in UNSUPPORTED {
            if settings.get(name).is_some_and(|value| !harmless.contains(&value)) {
                return Err(Error::new(format!("{} is set, and hil cannot honour it", settings.origin(name)))
                    .hint("unset it, and say in the URL where and how to connect"));
            }
        }
        Ok(settings)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(|setting| setting.value.as_str()).filter(|value| !value.is_empty())
    }

    pub fn is_in_url(&self, name: &str) -> bool {
        self.get(name).is_some() && self.values.get(name).is_some_and(|setting| setting.variable.is_none())
    }

    /// The parameter or the variable, for a message.
    fn origin(&self, name: &str) -> String {
        self.values.get(name).and_then(|setting| setting.variable).map_or_else(|| format!("`{name}`"), str::to_owned)
    }

    /// The value is not shown, since a password that is mistyped may end up as a port.
    pub fn invalid(&self, name: &str) -> Error {
        Error::new(format!("{} has a value that is not valid", self.origin(name)))
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        self.get(name).map(|value| value.trim().parse::<T>().map_err(|_| self.invalid(name))).transpose()
    }

    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.get(name) else { return Ok(None) };
        match choices.iter().find(|(spelling, _)| spelling.eq_ignore_ascii_case(value)) {
            Some((_, choice)) => Ok(Some(*choice)),
            None => {
                let spellings = choices.iter().map(|(spelling, _)| spelling).join("', '");
                Err(self.invalid(name).hint(format!("it can be '{spellings}'")))
            }
        }
    }

    /// One in a URL starts at the folder of the rule file.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(|path| if self.is_in_url(name) { self.url.path(path) } else { PathBuf::from(path) })
    }
}

/// Of `user@host:port,host:port/dbname`, those that are there.
fn address_parts(address: &str) -> Vec<(&str, String)> {
    let address = address.trim_end_matches('?');
    let (authority, database) = address.split_once('/').unwrap_or((address, ""));
    let (user, servers) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (mut hosts, mut ports) = (Vec::new(), Vec::new());
    for server in servers.split(',') {
        let (host, port) = match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((host, rest)) => (host, rest.strip_prefix(':').unwrap_or(rest)),
            None => server.split_once(':').unwrap_or((server, "")),
        };
        hosts.push(host);
        ports.push(port);
    }
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    let parts = [("user", user), ("host", hosts.as_str()), ("port", ports.as_str()), ("dbname", database)];
    parts.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| (name, decoded(value))).collect()
}

/// A file where libpq looks for it, if it is there.
pub(super) fn home_file(on_unix: &str, on_windows: &str) -> Option<PathBuf> {
    let path = if cfg!(windows) {
        PathBuf::from(std::env::var_os("APPDATA")?).join("postgresql").join(on_windows)
    } else {
        std::env::home_dir()?.join(on_unix)
    };
    path.exists().then_some(path)
}
