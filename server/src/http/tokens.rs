//! Those who may use a server, each known by a secret.

use std::path::Path;

use hil_lang::Diagnostic;
use hil_lang::names::loose;
use hil_workbench::sheet::Sheet;
use serde::Serialize;
use subtle::ConstantTimeEq;

/// Each may do all that the one before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Role {
    ReadOnly,
    Steward,
    Admin,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => "read-only",
            Self::Steward => "steward",
            Self::Admin => "admin",
        }
    }
}

/// Who has sent a request.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Caller {
    pub name: Option<String>,
    pub role: Role,
}

pub struct Tokens(Vec<(String, Caller)>);

impl Tokens {
    /// `unnamed` is an admin's. The file has the columns `name`, `role` and `token`.
    pub fn new(unnamed: Option<String>, file: Option<&Path>) -> Result<Self, Diagnostic> {
        let mut tokens = Self(Vec::new());
        unnamed
            .into_iter()
            .try_for_each(|token| tokens.add(token, Caller { name: None, role: Role::Admin }))
            .map_err(Diagnostic::error)?;
        let Some(file) = file else { return Ok(tokens) };
        // A message about the file's layout might quote a secret.
        let layout = "it is a CSV file with the header `name,role,token`, and a line for each person or program";
        std::fs::metadata(file)
            .map_err(|cause| Diagnostic::error(hil_storage::Error::from(cause).in_file(file.display()).to_string()))?;
        let unreadable = |_| Diagnostic::error(format!("{} is not a file of tokens", file.display())).hint(layout);
        let sheet = Sheet::read(file).map_err(unreadable)?;
        let columns = sheet.require(["name", "role", "token"]).map_err(unreadable)?;
        for row in 0..sheet.len() {
            let [name, role, token] = columns.map(|column| sheet.text(column, row).trim());
            let role = [Role::ReadOnly, Role::Steward, Role::Admin]
                .into_iter()
                .find(|known| loose(known.name()) == loose(role));
            let added = match role {
                _ if name.is_empty() || token.is_empty() => Err("it needs a name and a token"),
                Some(role) => tokens.add(token.to_owned(), Caller { name: Some(name.to_owned()), role }),
                None => Err("a role is `read-only`, `steward` or `admin`"),
            };
            added.map_err(|cause| Diagnostic::error(format!("{}, row {}: {cause}", file.display(), row + 1)))?;
        }
        if sheet.len() == 0 {
            Err(Diagnostic::error(format!("{} has no tokens", file.display())).hint(layout))
        } else {
            Ok(tokens)
        }
    }

    fn add(&mut self, token: String, caller: Caller) -> Result<(), &'static str> {
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("a token goes in a header, so it must be ASCII with no spaces");
        } else if self.caller(&token).is_some() {
            return Err("its token is another's too");
        }
        self.0.push((token, caller));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn caller(&self, token: &str) -> Option<&Caller> {
        self.0.iter().find(|(known, _)| known.as_bytes().ct_eq(token.as_bytes()).into()).map(|(_, caller)| caller)
    }
}
