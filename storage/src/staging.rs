//! Making a run's files and tables appear together or not at all.

use std::io;
use std::ops::{Deref, DerefMut};

use arrow::datatypes::Schema;
use hil_columns::Batch;
use hil_locations::archive::Packer;

use crate::database::{Database, TargetTable, Transactions};
use crate::{
    Access, Error, Format, Location, Object, Result, StagedFiles, WriteOptions, files, identity, part_files, write,
};

/// Staged files, and open transactions. Dropping it undoes them.
#[derive(Default)]
pub struct Staging {
    transactions: Transactions,
    files: StagedFiles,
}

impl Deref for Staging {
    type Target = StagedFiles;

    fn deref(&self) -> &StagedFiles {
        &self.files
    }
}

impl DerefMut for Staging {
    fn deref_mut(&mut self) -> &mut StagedFiles {
        &mut self.files
    }
}

impl Staging {
    pub fn new(access: Access) -> Self {
        Self { files: StagedFiles::new(access), ..Self::default() }
    }

    /// Databases go first, since they fail most often.
    pub fn commit(mut self) -> Result<()> {
        self.transactions.send()?;
        self.files.commit_between(|| self.transactions.commit(), || Ok(()))
    }

    /// Fails at once for a target that a run could not write at its end. Of a database, gives the table that the
    /// relation `name` would go to.
    pub fn check(
        location: &Location,
        name: &str,
        schema: &Schema,
        options: &WriteOptions,
    ) -> Result<Option<TargetTable>> {
        let check = || {
            let options = WriteOptions { format: location.format(options.format)?, ..options.clone() };
            if let Some((folder, _)) = part_files::asked_for(location, &options) {
                options.check_for(location, false)?;
                part_files::check(folder).and_then(|()| StagedFiles::check_upload(folder))?;
                return Ok(write(&mut io::sink(), schema, &[], &options).map(|()| None)?);
            } else if let (Location::File(path), Some(Format::Files)) = (location, options.format) {
                return options.check_for(location, false).and_then(|()| files::check(path, schema)).map(|()| None);
            } else if let Location::File(path) = location
                && (path.is_dir() || path.file_name().is_none() || path.to_string_lossy().ends_with(['/', '\\']))
            {
                return Err(part_files::not_a_file(path));
            }
            let database = Database::at(location, options.format, options.table.as_deref())?;
            options.check_for(location, database.is_some())?;
            if let Location::File(path) = location {
                StagedFiles::check_upload(path)?;
                if options.format == Some(Format::Xlsx) {
                    crate::workbook::refuse_other_sheets(path)?;
                }
                // With no right to list, it may still have the right to write.
                if Object::at(path).is_some_and(|object| object.is_folder() == Ok(true)) {
                    return Err(part_files::not_a_file(path));
                }
            }
            match database {
                Some(database) => {
                    let target = database.target(name, schema, &options)?;
                    database.check(&target, schema)?;
                    target.identity(&database).map(Some)
                }
                None => Ok(write(&mut io::sink(), schema, &[], &options).map(|()| None)?),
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
            match (Database::at(location, options.format, options.table.as_deref())?, location) {
                (Some(database), _) => {
                    let target = database.target(name, schema, &options)?;
                    if let Some(file) = location.file().filter(|file| file.is_file()) {
                        self.access.restrict(&file)?;
                    }
                    self.transactions.write(
                        database,
                        &target,
                        schema,
                        batches,
                        &mut self.files.made,
                        &self.files.access,
                    )
                }
                _ if let Some((folder, format)) = part_files::asked_for(location, &options) => {
                    part_files::check(folder)?;
                    // A link is written through.
                    let folder = if Object::at(folder).is_some() { folder.to_owned() } else { identity(folder) };
                    self.stage_folder(&folder, &part_files::encode_all(schema, batches, format)).map(|()| None)
                }
                (None, Location::File(path)) if options.format == Some(Format::Files) => {
                    self.made.add_folders(path)?;
                    files::write(path, batches, |file| self.create(file)).map(|()| None)
                }
                (None, Location::File(path)) => {
                    let mut out = Packer::new(self.create(path)?, path)?;
                    write(&mut out, schema, batches, &options)?;
                    out.finish()?.finish().map(|()| None)
                }
                (None, _) => Err(Error::new("this is not a file")),
            }
        };
        let named = |error: Error| error.in_file(location);
        stage().map(|warning| warning.map(named)).map_err(named)
    }
}
