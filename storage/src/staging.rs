//! Making a run's files and tables appear together or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use arrow::datatypes::Schema;

use crate::archive::Packer;
use crate::database::{Database, Transactions};
use crate::held::Batch;
use crate::{Error, Location, Provisional, Result, WriteOptions, folder, write};

/// Files written beside their targets, and open transactions. Dropping it undoes them, and removes the folders it made.
#[derive(Default)]
pub struct Staging {
    /// Each with its target.
    files: Vec<(PathBuf, PathBuf)>,
    transactions: Transactions,
    made: Provisional,
}

impl Staging {
    /// Fails at once for a target that a run could not write at its end. Of a database, gives the table that the
    /// relation `name` would go to, and whether its rows would be lost.
    pub fn check(
        location: &Location,
        name: &str,
        schema: &Schema,
        options: &WriteOptions,
    ) -> Result<Option<(String, bool)>> {
        let check = || {
            let options = WriteOptions { format: location.format(options.format)?, ..options.clone() };
            if let Location::File(path) = location
                && (path.is_dir() || path.file_name().is_none() || path.to_string_lossy().ends_with(['/', '\\']))
            {
                return Err(Error::new("this is a folder").hint("name a file in it"));
            }
            let database = Database::at(location, options.format)?;
            options.check_for(database.is_some())?;
            match database {
                Some(database) => {
                    database.target(name, schema, &options).map(|target| Some(target.identity(&database)))
                }
                None => Ok(write(&mut io::sink(), schema, &[], &options).map(|_| None)?),
            }
        };
        check().map_err(|error| error.in_file(location))
    }

    /// Stores the relation `name` in a file or a database. Returns a warning, if there is one.
    pub fn stage(
        &mut self,
        location: &Location,
        name: &str,
        schema: &Schema,
        batches: &[Batch],
        options: &WriteOptions,
    ) -> Result<Option<Error>> {
        let mut stage = || {
            let options = WriteOptions { format: location.format(options.format)?, ..options.clone() };
            match (Database::at(location, options.format)?, location) {
                (Some(database), _) => {
                    let target = database.target(name, schema, &options)?;
                    self.transactions.write(database, &target, schema, batches, &mut self.made)
                }
                (None, Location::File(path)) => {
                    let mut out = Packer::new(self.create(path)?, path)?;
                    let warning = write(&mut out, schema, batches, &options)?;
                    Ok(out.finish().map(|()| warning)?)
                }
                (None, _) => Err(Error::new("this is not a file")),
            }
        };
        let named = |error: Error| error.in_file(location);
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

    /// A file of the caller's own format, which is compressed if its name says so.
    pub fn stage_with(&mut self, path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let stage = || {
            let file = self.create(path)?;
            let mut out = Packer::new(file.try_clone()?, path)?;
            write(&mut out)?;
            out.finish()?;
            Ok(if file.metadata()?.is_file() { file.sync_all() } else { Ok(()) }?)
        };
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

    /// Databases go first, since a commit fails more often than a rename.
    pub fn commit(self) -> Result<()> {
        let rename = |(temporary, target): &(PathBuf, PathBuf)| {
            replace(temporary, target).map_err(|cause| Error::from(cause).in_file(target.display()))
        };
        self.made.keep(|| self.transactions.commit().and_then(|()| self.files.iter().try_for_each(rename)))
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
