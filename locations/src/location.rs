//! Where a table is, and its bytes.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Component, Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::archive::Unpacked;
use crate::{Error, Format, Object, Result, Url, joined};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// Standard input or output.
    Standard,
    /// On this machine, or an [`Object`].
    File(PathBuf),
    /// A file built into the program, with its text.
    Embedded(PathBuf, &'static str),
    Url(Url),
}

impl Location {
    /// The file, or that of a database which is in one.
    pub fn file(&self) -> Option<PathBuf> {
        match self {
            Self::File(path) => Some(path.clone()),
            Self::Url(url) => url.file(),
            _ => None,
        }
    }

    /// `-` is standard input or output; another relative path starts at `folder`.
    pub fn new(folder: &Path, path: impl AsRef<Path>) -> Self {
        match path.as_ref().to_str() {
            Some("-") => Self::Standard,
            Some(text) if let (Some(url), None) = (Url::parse(text, folder), Object::at(path.as_ref())) => {
                Self::Url(url)
            }
            _ => Self::File(joined(folder, path)),
        }
    }

    /// Whether it is a URL or an [`Object`].
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Url(_)) || matches!(self, Self::File(path) if Object::at(path).is_some())
    }

    /// Whether what is stored there can be any bytes, and not only text.
    pub fn takes_bytes(&self, format: Option<Format>) -> bool {
        match self {
            Self::Url(url) => matches!(url.scheme(), "hive" | "hbase"),
            _ => matches!(self.format(format), Ok(Some(Format::Files | Format::Sequence))),
        }
    }

    pub fn is_hbase(&self) -> bool {
        matches!(self, Self::Url(url) if url.scheme() == "hbase")
    }

    /// `None` if neither `given` nor its name says.
    pub fn format(&self, given: Option<Format>) -> Result<Option<Format>> {
        match (given, self) {
            (None, Self::File(path) | Self::Embedded(path, _)) => Format::of(path),
            _ => Ok(given),
        }
    }

    fn raw(&self) -> Result<Box<dyn Read>> {
        Ok(match self {
            Self::Standard => Box::new(io::stdin()),
            Self::File(path) => open_raw(path)?,
            Self::Embedded(_, text) => Box::new(text.as_bytes()),
            Self::Url(_) => return Err(Error::new("this is not a file")),
        })
    }

    pub fn bytes(&self) -> Result<Unpacked> {
        Unpacked::new(self.raw()?)
    }

    /// The file itself or, of a pipe or an object, a copy.
    pub fn lasting(&self) -> Result<Lasting> {
        match self {
            Self::File(path) if path.is_file() => Ok(Lasting(File::open(path)?)),
            _ => copied(self.raw()?).map(Lasting),
        }
    }

    /// For formats that are not read from start to end.
    pub fn seekable(&self) -> Result<File> {
        let mut file = self.lasting()?;
        let bytes = file.bytes()?;
        if bytes.is_archive() { copied(bytes) } else { Ok(file.0.rewind().map(|()| file.0)?) }
    }
}

/// A file that can be read more than once.
pub struct Lasting(File);

impl Lasting {
    /// From the start.
    pub fn bytes(&self) -> Result<Unpacked> {
        let mut file = self.0.try_clone()?;
        file.rewind()?;
        Unpacked::new(Box::new(file))
    }
}

fn copied(mut source: impl Read) -> Result<File> {
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut source, &mut copy)?;
    copy.rewind()?;
    Ok(copy)
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Standard => f.write_str("standard input"),
            Self::File(path) | Self::Embedded(path, _) => path.display().fmt(f),
            Self::Url(url) => url.fmt(f),
        }
    }
}

/// A file's bytes as they are stored.
pub fn open_raw(path: &Path) -> Result<Box<dyn Read>> {
    Ok(if let Some(object) = Object::at(path) { Box::new(object.open()?) } else { Box::new(File::open(path)?) })
}

/// Whether there is a file, a folder or a link of that name.
pub fn exists(path: &Path) -> Result<bool> {
    let found = Object::at(path).map_or_else(|| Ok(path.symlink_metadata().is_ok()), |object| object.exists());
    found.map_err(|error| error.in_file(path.display()))
}

/// A file's bytes, unpacked if it is an archive.
pub fn open(location: &Location) -> Result<impl Read + use<>> {
    location.bytes().map_err(|error| error.in_file(location))
}

/// The same, as UTF-8 if a byte-order mark declares UTF-16, and with no such mark.
pub fn open_text(location: &Location) -> Result<impl Read + use<>> {
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(open(location)?))
}

/// The files that `path` names from `folder`, in name order. A path that exists is never a pattern.
pub fn expand(folder: &Path, path: &Path) -> Result<Vec<Location>> {
    let (whole, text) = (joined(folder, path), path.to_string_lossy());
    let location = Location::new(folder, path);
    if matches!(location, Location::Url(_)) || !text.contains(['*', '?', '[']) || exists(&whole)? {
        return Ok(vec![location]);
    }
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let files = || {
        let mut files = Vec::new();
        for path in globbed(folder, path, options)? {
            if Object::at(&path).map_or_else(|| Ok(path.is_file()), |object| object.is_file())? {
                files.push(Location::File(path));
            }
        }
        if files.is_empty() { Err(Error::new("no file matches this pattern")) } else { Ok(files) }
    };
    files().map_err(|error| error.in_file(whole.display()))
}

/// The files and folders that a pattern names from `folder`, in name order.
pub fn globbed(folder: &Path, pattern: &Path, options: glob::MatchOptions) -> Result<Vec<PathBuf>> {
    let whole = joined(Path::new(&glob::Pattern::escape(&folder.to_string_lossy())), pattern);
    if let Some(object) = Object::at(&whole) {
        return Ok(object.matching(options)?.iter().map(Object::path).collect());
    }
    let paths = glob::glob_with(&whole.to_string_lossy(), options).map_err(Error::new)?;
    let mut paths: Vec<PathBuf> = paths.collect::<std::result::Result<_, _>>().map_err(Error::new)?;
    paths.sort();
    Ok(paths)
}

/// One spelling for a file, which need not exist yet.
pub fn identity(path: &Path) -> PathBuf {
    if let Some(object) = Object::at(path) {
        return object.path();
    }
    let mut whole = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_default().components() {
        if part == Component::ParentDir {
            whole.pop();
        } else {
            whole.push(part);
        }
        whole = whole.canonicalize().unwrap_or(whole);
    }
    whole
}
