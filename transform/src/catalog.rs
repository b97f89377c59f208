//! What the compiler needs to know of the sources, which its caller opens.

use std::path::PathBuf;
use std::rc::Rc;

use hil_lang::ast::Name;
use hil_lang::{Diagnostic, Span};
use hil_storage::{Location, ReadOptions};

use crate::failure::Result;
use crate::reading::Convention;
use crate::types::Field;

pub trait Catalog {
    /// The rows of the source are later asked for by its name.
    fn open(&self, request: &SourceRequest) -> Result<Rc<SourceSchema>>;
}

/// A `load`, or only the name of an input that the caller binds.
#[derive(Default)]
pub struct SourceRequest {
    pub name: String,
    /// An input of the caller's takes its place.
    pub path: Option<SourcePath>,
    pub key: Option<Name>,
    pub options: LoadOptions,
}

pub struct SourcePath {
    /// It may be a pattern, and starts at `folder`.
    pub text: String,
    pub folder: PathBuf,
    /// Where a built-in pack names one of its own word lists.
    pub embedded: Option<Location>,
    pub span: Span,
}

#[derive(Default)]
pub struct LoadOptions {
    pub read: ReadOptions,
    pub convention: Convention,
    pub bad_rows: Option<PathBuf>,
    pub checksum: Option<String>,
}

pub struct SourceSchema {
    pub fields: Vec<Field>,
    /// What its options say.
    pub convention: Convention,
    /// Semicolons between cells suggest a decimal comma, so that `1.250` may be over a thousand.
    pub points_may_group: bool,
    /// Its cells do not have the `checksum` that its options give.
    pub has_changed: bool,
    pub warnings: Vec<Diagnostic>,
}
