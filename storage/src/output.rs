//! Writing tables, and making a run's files appear together or not at all.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Schema;
use flate2::write::GzEncoder;

use crate::format::is_gzip;
use crate::held::{Batch, Chunk, load_all};
use crate::{Error, Format, Location, Provisional, Result, WriteOptions, delimited, folder, json, parquet, workbook};

/// Writes a table to `out`, as CSV unless `options` say otherwise. Returns a warning, if there is one.
pub fn write(
    out: &mut dyn Write,
    schema: &Schema,
    batches: &[Batch],
    options: &WriteOptions,
) -> io::Result<Option<Error>> {
    match options.format.unwrap_or(Format::Csv) {
        Format::Csv => delimited::write(out, schema, batches, options.delimiter.unwrap_or(b','), options),
        Format::Tsv => delimited::write(out, schema, batches, options.delimiter.unwrap_or(b'\t'), options),
        format @ (Format::Json | Format::JsonLines) => json::write(out, schema, batches, format).map(|()| None),
        Format::Xlsx => workbook::write(out, schema, batches, options).map(|()| None),
        Format::Parquet => parquet::write(out, schema, batches).map(|()| None),
        Format::Lines => write_lines(out, batches).map(|()| None),
        Format::Workbook => Err(io::Error::other("this kind of workbook can be read but not written; store `.xlsx`")),
    }
}

fn write_lines(out: &mut dyn Write, batches: &[Batch]) -> io::Result<()> {
    batches.iter().try_for_each(|batch| {
        let lines = loaded(batch)?.remove(0);
        out.write_all(
            lines.as_string_view().iter().flat_map(|line| [line.unwrap_or(""), "\n"]).collect::<String>().as_bytes(),
        )
    })
}

pub(crate) fn loaded(batch: &[Chunk]) -> io::Result<Vec<ArrayRef>> {
    load_all(batch).map_err(|cause| io::Error::other(Error::from(cause)))
}

/// Passes bytes on in pieces of one size. What gzip gives depends on how its input is cut.
pub(crate) struct EvenWrites<W> {
    inner: W,
    pending: Vec<u8>,
}

impl<W: Write> EvenWrites<W> {
    pub fn new(inner: W) -> Self {
        Self { inner, pending: Vec::new() }
    }

    pub fn into_inner(mut self) -> io::Result<W> {
        self.inner.write_all(&self.pending).map(|()| self.inner)
    }
}

impl<W: Write> Write for EvenWrites<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const PIECE_BYTES: usize = 1 << 16;
        let taken = bytes.len().min(PIECE_BYTES - self.pending.len());
        self.pending.extend_from_slice(&bytes[..taken]);
        if self.pending.len() == PIECE_BYTES {
            self.inner.write_all(&self.pending)?;
            self.pending.clear();
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Files written beside their targets. Dropping it removes them, and any folder made for them.
#[derive(Default)]
pub struct Staging {
    /// Each with its target.
    files: Vec<(PathBuf, PathBuf)>,
    made: Provisional,
}

impl Staging {
    /// Fails at once for a target that a run could not write at its end.
    pub fn check(path: &Path, options: &WriteOptions) -> Result<()> {
        let check = || {
            if path.to_string_lossy().contains("://") {
                return Err(Error::new("URLs are not supported").hint("store into a file"));
            }
            if path.is_dir() || path.file_name().is_none() || path.to_string_lossy().ends_with(['/', '\\']) {
                return Err(Error::new("this is a folder").hint("name a file in it"));
            }
            let format = Some(Location::File(path.to_owned()).format(options.format)?);
            Ok(write(&mut io::sink(), &Schema::empty(), &[], &WriteOptions { format, ..options.clone() }).map(drop)?)
        };
        check().map_err(|error| error.in_file(path.display()))
    }

    /// Returns a warning, if there is one.
    pub fn stage(
        &mut self,
        path: &Path,
        schema: &Schema,
        batches: &[Batch],
        options: &WriteOptions,
    ) -> Result<Option<Error>> {
        let mut stage = || {
            let options = WriteOptions {
                format: Some(Location::File(path.to_owned()).format(options.format)?),
                ..options.clone()
            };
            let mut out = BufWriter::new(self.create(path)?);
            let warning = if is_gzip(path) {
                let mut packed = EvenWrites::new(GzEncoder::new(&mut out, flate2::Compression::fast()));
                let warning = write(&mut packed, schema, batches, &options)?;
                packed.into_inner()?.finish()?;
                warning
            } else {
                write(&mut out, schema, batches, &options)?
            };
            out.flush()?;
            Ok(warning)
        };
        let named = |error: Error| error.in_file(path.display());
        stage().map(|warning| warning.map(named)).map_err(named)
    }

    /// Each batch has the names of files and some of their bytes. Whatever is at `path` is replaced.
    pub fn stage_folder(&mut self, path: &Path, batches: &[Batch]) -> Result<()> {
        let mut stage = || {
            let target: PathBuf = std::path::absolute(path)?.components().collect();
            let parent = target.parent().unwrap_or(Path::new("."));
            self.made.add_folders(parent)?;
            let temporary = self.made.add(|| {
                let path = tempfile::Builder::new()
                    .prefix(".hil-")
                    .disable_cleanup(true)
                    .make_in(parent, |path| fs::create_dir(path))?;
                io::Result::Ok((path.path().to_owned(), path.path().to_owned()))
            })?;
            folder::write(&temporary, batches, &mut self.made)?;
            self.files.push((temporary, target));
            Ok(())
        };
        stage().map_err(|error: Error| error.in_file(path.display()))
    }

    pub fn stage_text(&mut self, path: &Path, text: &str) -> Result<()> {
        let mut stage = || Ok(self.create(path)?.write_all(text.as_bytes())?);
        stage().map_err(|error: Error| error.in_file(path.display()))
    }

    pub(crate) fn create(&mut self, path: &Path) -> Result<fs::File> {
        // A link is written through, and a device or pipe is written to: renaming would replace them.
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Ok(fs::OpenOptions::new().write(true).open(path)?);
        }
        let folder = target.parent().unwrap_or(Path::new("."));
        self.made.add_folders(folder)?;
        let (file, temporary) = self.made.add(|| {
            let temporary =
                tempfile::Builder::new().prefix(".hil-").make_in(folder, |path| fs::File::create_new(path))?;
            let (file, path) = temporary.keep()?;
            io::Result::Ok((path.clone(), (file, path)))
        })?;
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        self.files.push((temporary, target));
        Ok(file)
    }

    /// Takes over paths that are to stand or fall with these files.
    pub fn adopt(&mut self, mut earlier: Provisional) {
        earlier.join(std::mem::take(&mut self.made));
        self.made = earlier;
    }

    pub fn commit(self) -> Result<()> {
        let rename = |(temporary, target): &(PathBuf, PathBuf)| {
            replace(temporary, target).map_err(|cause| Error::from(cause).in_file(target.display()))
        };
        self.made.keep(|| self.files.iter().try_for_each(rename))
    }
}

/// A folder cannot be renamed over what exists, so that is moved aside first, and removed last.
fn replace(temporary: &Path, target: &Path) -> io::Result<()> {
    if !temporary.is_dir() || target.symlink_metadata().is_err() {
        return fs::rename(temporary, target);
    }
    let aside = tempfile::Builder::new().prefix(".hil-").tempdir_in(temporary.parent().unwrap_or(Path::new(".")))?;
    let earlier = aside.path().join("earlier");
    fs::rename(target, &earlier)?;
    fs::rename(temporary, target).or_else(|cause| fs::rename(&earlier, target).and(Err(cause)))
}
