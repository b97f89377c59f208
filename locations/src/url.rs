//! The URL of a database, with its password kept apart.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'*').remove(b'-').remove(b'.').remove(b'_');

/// It never shows its password.
#[derive(Clone, PartialEq, Eq)]
pub struct Url {
    /// Up to the parameters.
    base: String,
    /// Each as it was written.
    parameters: Vec<String>,
    password: Option<String>,
    /// As in `user:password@host/name@other`, where either `@` may end the password.
    has_two_hosts: bool,
    /// Where a relative path in it starts.
    folder: PathBuf,
}

pub fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl Url {
    /// `None` for the path of a file. A password may have `@`, `/` and `?` in it as they are.
    pub fn parse(text: &str, folder: &Path) -> Option<Self> {
        static FORM: LazyLock<Regex> = LazyLock::new(|| {
            // With a slash missing, a server's URL is still no file, or its password would be shown.
            let scheme =
                r"[a-zA-Z][a-zA-Z0-9+.-]+://|sqlite:|(?:postgres|postgresql|mongodb|mongodb\+srv|hive|hbase):/";
            Regex::new(&format!(r"(?s)^(?:jdbc:)?({scheme})(.*?)(?:\?((?:[\w.%-]*&)*[\w.%-]+=.*))?$"))
                .expect("it is valid")
        });
        let parts = FORM.captures(text)?;
        let slash = if parts[1].ends_with(":/") { "/" } else { "" };
        let (scheme, address) = (parts[1].to_ascii_lowercase() + slash, &parts[2]);
        let login = address.rsplit_once('@').and_then(|(login, host)| Some((login.split_once(':')?, host)));
        let login = login.filter(|_| !scheme.starts_with("sqlite"));
        let has_two_hosts = login.is_some_and(|((_, password), host)| {
            !host.contains('/') && password.split_once('@').is_some_and(|(_, rest)| rest.contains('/'))
        });
        let (base, password) = match login {
            Some(((user, password), host)) => (format!("{scheme}{user}@{host}"), Some(decoded(password))),
            None => (format!("{scheme}{address}"), None),
        };
        let parameters = parts.get(3).into_iter().flat_map(|all| all.as_str().split('&')).map(str::to_owned).collect();
        let mut url = Self { base, parameters, password: None, has_two_hosts, folder: folder.to_owned() };
        url.password = url.take_raw("password").map(|encoded| decoded(&encoded)).or(password);
        Some(url)
    }

    pub fn scheme(&self) -> &str {
        self.base.split(':').next().unwrap_or_default()
    }

    /// Whether or not this build can reach it.
    pub fn is_database(&self) -> bool {
        self.feature().is_some() || self.scheme() == "sqlite"
    }

    /// The Cargo feature that has its connector.
    pub fn feature(&self) -> Option<&'static str> {
        match self.scheme() {
            "postgres" | "postgresql" => Some("postgres"),
            "mongodb" | "mongodb+srv" => Some("mongodb"),
            "hive" | "hbase" => Some("hadoop"),
            _ => None,
        }
    }

    /// What follows the scheme.
    pub fn address(&self) -> &str {
        let rest = &self.base[self.scheme().len() + 1..];
        rest.strip_prefix("//").unwrap_or(rest)
    }

    /// The file of an SQLite database.
    pub fn file(&self) -> Option<PathBuf> {
        (self.scheme() == "sqlite").then(|| self.path(&decoded(self.address())))
    }

    /// The same, of another file.
    pub fn with_file(&self, path: &str) -> Self {
        Self { base: format!("sqlite:{}", path.replace('%', "%25").replace('?', "%3F")), ..self.clone() }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.join(relative)
    }

    /// A name for its rows: that of its table, or else the last in its path.
    pub fn stem(&self) -> String {
        let name = self
            .clone()
            .take("table")
            .unwrap_or_else(|| decoded(self.address().rsplit(['/', '@']).next().unwrap_or_default()));
        let is_file = self.file().is_some() && self.clone().take("table").is_none();
        if is_file { name.split('.').next() } else { name.rsplit('.').next() }.unwrap_or_default().to_owned()
    }

    /// The variable of the environment that stands in for the password, if there is a password.
    pub fn password_variable(&self) -> Option<&'static str> {
        self.password.as_ref().map(|_| self.variable())
    }

    fn variable(&self) -> &'static str {
        if self.feature() == Some("mongodb") { "MONGODB_PASSWORD" } else { "PGPASSWORD" }
    }

    /// Fails where it is not clear which host the password is for.
    pub fn password(&self) -> crate::Result<Option<String>> {
        let has_late_at = self.address().split_once('/').is_some_and(|(_, path)| path.contains('@'));
        if self.has_two_hosts || has_late_at {
            return Err(crate::Error::new("the URL can be read in two ways, with different hosts")
                .hint("in a name or a password, write `@` as `%40` and `/` as `%2F`"));
        }
        let passwords = [self.password.clone(), std::env::var(self.variable()).ok()];
        Ok(passwords.into_iter().flatten().find(|password| !password.is_empty()))
    }

    fn take_raw(&mut self, name: &str) -> Option<String> {
        let own = self.parameters.extract_if(.., |parameter| parameter.split('=').next() == Some(name)).last()?;
        Some(own.split_once('=').map_or("", |(_, value)| value).to_owned())
    }

    /// Removes a parameter, which the server's driver will then not see. A `+` in it is not a space.
    pub fn take(&mut self, name: &str) -> Option<String> {
        self.take_raw(name).map(|value| decoded(&value))
    }

    /// Removes a MongoDB collection from the end of the path.
    pub fn take_collection(&mut self) -> Option<String> {
        let (_, collection) = self.address().split_once('/')?.1.split_once('.')?;
        let (name, length) = (decoded(collection), collection.len());
        self.base.truncate(self.base.len() - length - 1);
        Some(name)
    }

    pub fn has(&self, parameter: &str) -> bool {
        self.clone().take_raw(parameter).is_some()
    }

    /// The same, with one more parameter.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.parameters.push(format!("{name}={}", utf8_percent_encode(value, ESCAPED)));
        self
    }

    /// Takes the host of `server`, which is `HOST:PORT` or a URL, and those of its parameters that this lacks.
    pub fn join_server(&mut self, server: &str) {
        let (host, parameters) = server.split_once('?').unwrap_or((server, ""));
        self.base = format!("{}://{}", self.scheme(), host.rsplit("://").next().unwrap_or(host).trim_end_matches('/'));
        self.parameters.splice(..0, parameters.split_terminator('&').map(str::to_owned));
    }

    /// Removes a Hive or HBase table from the end. With no slash, that is all there is, unless it has a port or
    /// the table `is_named` otherwise.
    pub fn take_path(&mut self, is_named: bool) -> Option<String> {
        let address = self.address();
        let has_port = address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let (host, path) =
            address.split_once('/').unwrap_or(if is_named || has_port { (address, "") } else { ("", address) });
        let path = decoded(path.trim_end_matches('/'));
        self.base = format!("{}://{host}", self.scheme());
        Some(path).filter(|path| !path.is_empty())
    }

    pub fn parameters(&self) -> &[String] {
        &self.parameters
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mark = if self.parameters.is_empty() { "" } else { "?" };
        write!(f, "{}{mark}{}", self.base, self.parameters.iter().format("&"))
    }
}

impl fmt::Debug for Url {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Url({self})")
    }
}
