//! Making files appear together or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hil_columns::Batch;

use crate::archive::Packer;
use crate::object::Upload;
use crate::provisional::remove;
use crate::{Access, Draft, Error, Object, Provisional, Result, folder, identity, new_name, parts};

type Request = Box<dyn FnOnce() -> Result<()> + Send>;

/// Files written beside their targets, and uploads. Dropping it undoes them, and removes the folders it made.
#[derive(Default)]
pub struct StagedFiles {
    /// Each with its target.
    files: Vec<(PathBuf, PathBuf)>,
    /// What is left to ask of S3 and HDFS, in order, and of which object.
    requests: Vec<(Request, Object)>,
    pub made: Provisional,
    pub access: Access,
}

impl StagedFiles {
    pub fn new(access: Access) -> Self {
        Self { access, ..Self::default() }
    }

    /// Of a path in S3 or HDFS: whether an upload can be started there.
    pub fn check_upload(path: &Path) -> Result<()> {
        match Object::at(path) {
            Some(object) if object.is_bucket() => {
                Err(Error::new(format!("this is a {}", object.top())).hint("name something in it"))
            }
            Some(object) => Upload::start(&object, &mut Provisional::default(), 0o777).map(drop),
            None => Ok(()),
        }
        .map_err(|error| error.in_file(path.display()))
    }

    /// Each batch has the names of files and some of their bytes. Whatever is at `path` is replaced.
    pub fn stage_folder(&mut self, path: &Path, batches: &[Batch]) -> Result<()> {
        let mut stage = || {
            if let Some(object) = Object::at(path) {
                let stage = if object.has_real_folders() { Self::stage_beside } else { Self::stage_objects };
                return stage(self, &object, batches);
            }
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
            match target.metadata().ok().filter(fs::Metadata::is_dir) {
                Some(earlier) => self.access.inherit(&temporary, &earlier)?,
                None => self.access.restrict(&temporary)?,
            }
            // The parts are one table, so any of the earlier ones says who may read it.
            let earlier = parts::entries(&target).unwrap_or_default();
            let earlier = earlier.iter().rev().filter_map(|path| path.metadata().ok()).find(fs::Metadata::is_file);
            folder::write(batches, |name| {
                let path = temporary.join(name);
                self.made.add_folders(path.parent().unwrap_or(&temporary))?;
                let create = || self.access.create_in_place_of(&path, earlier.as_ref());
                Ok(Draft::File(self.made.add(|| create().map(|file| (path.clone(), file)))?))
            })?;
            self.files.push((temporary, target));
            Ok(())
        };
        stage().map_err(|error: Error| error.in_file(path.display()))
    }

    /// The folder is written under a hidden name, and renamed.
    fn stage_beside(&mut self, folder: &Object, batches: &[Batch]) -> Result<()> {
        let (draft, target) = (folder.join(&format!("../.hil-{}", new_name())), folder.clone());
        folder::write(batches, |name| self.create(&draft.join(name).path()))?;
        let own = draft.clone();
        self.made.add_with(|| Result::Ok((move || drop(own.remove_folder()), ())))?;
        let rename = move || target.remove_folder().and_then(|()| draft.rename_folder(&target));
        self.requests.push((Box::new(rename), folder.clone()));
        Ok(())
    }

    /// S3 cannot rename a folder. As in Hadoop, `_SUCCESS` goes first and comes last, and so tells when one is whole.
    fn stage_objects(&mut self, folder: &Object, batches: &[Batch]) -> Result<()> {
        let (marker, earlier) = (folder.join("_SUCCESS"), folder.clone());
        let (first, own) = (self.requests.len() + 1, marker.clone());
        let clear = move || match earlier.exists()? {
            true => [own, earlier.clone()].iter().try_for_each(Object::remove).and_then(|()| earlier.remove_folder()),
            false => Ok(()),
        };
        self.requests.push((Box::new(clear), folder.clone()));
        folder::write(batches, |name| self.create(&folder.join(name).path()))?;
        self.requests[first..].sort_by_key(|(_, object)| *object == marker);
        Ok(())
    }

    pub fn stage_text(&mut self, path: &Path, text: &str) -> Result<()> {
        self.stage_copy(path, &mut text.as_bytes())
    }

    pub fn stage_copy(&mut self, path: &Path, bytes: &mut dyn io::Read) -> Result<()> {
        let mut stage = || {
            let mut out = self.create(path)?;
            io::copy(bytes, &mut out)?;
            out.finish()
        };
        stage().map_err(|error: Error| error.in_file(path.display()))
    }

    /// A file of the caller's own format, which is compressed if its name says so.
    pub fn stage_with(&mut self, path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let stage = || {
            let mut out = Packer::new(self.create(path)?, path)?;
            write(&mut out)?;
            match out.finish()? {
                Draft::File(file) if file.metadata()?.is_file() => Ok(file.sync_all()?),
                other => other.finish(),
            }
        };
        stage().map_err(|error: Error| error.in_file(path.display()))
    }

    pub fn create(&mut self, path: &Path) -> Result<Draft> {
        if let Some(object) = Object::at(path) {
            let upload = Upload::start(&object, &mut self.made, self.access.most_elsewhere())?;
            self.requests.push((Box::new(upload.completion()), object));
            return Ok(Draft::Upload(upload));
        }
        // A link is written through, and a device or pipe is written to: renaming would replace them.
        let target = identity(path);
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Ok(Draft::File(fs::OpenOptions::new().write(true).open(path)?));
        }
        let folder = target.parent().unwrap_or(Path::new("."));
        self.made.add_folders(folder)?;
        let create = |path: &Path| self.access.create_in_place_of(path, existing.as_ref());
        let (file, temporary) = self.made.add(|| {
            let (file, path) = tempfile::Builder::new().prefix(".hil-").make_in(folder, create)?.keep()?;
            io::Result::Ok((path.clone(), (file, path)))
        })?;
        self.files.push((temporary, target));
        Ok(Draft::File(file))
    }

    /// Takes over paths that are to stand or fall with these files.
    pub fn adopt(&mut self, mut earlier: Provisional) {
        earlier.join(std::mem::take(&mut self.made));
        self.made = earlier;
    }

    pub fn commit(self) -> Result<()> {
        self.commit_between(|| Ok(()), || Ok(()))
    }

    /// Objects go before files, since they fail more often than a rename.
    ///
    /// An interruption waits for `before` and `after` too, which must not stage anything.
    pub fn commit_between(self, before: impl FnOnce() -> Result<()>, after: impl FnOnce() -> Result<()>) -> Result<()> {
        let rename = |(temporary, target): &(PathBuf, PathBuf)| {
            replace(temporary, target).map_err(|cause| Error::from(cause).in_file(target.display()))
        };
        self.made.keep(|| {
            before()?;
            self.requests.into_iter().try_for_each(|(ask, object)| ask().map_err(|error| error.in_file(object)))?;
            self.files.iter().try_for_each(rename).and_then(|()| after())
        })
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

impl Provisional {
    /// Makes a folder, and those above it that are missing. In S3 and HDFS, writing a file does that.
    pub fn add_folders(&mut self, folder: &Path) -> std::io::Result<()> {
        if Object::at(folder).is_some() {
            return Ok(());
        }
        let missing = folder.ancestors().take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists());
        let mut outermost_first = missing.collect::<Vec<_>>().into_iter().rev();
        outermost_first
            .try_for_each(|folder| self.add(|| fs::create_dir_all(folder).map(|()| (folder.to_owned(), ()))))?;
        fs::create_dir_all(folder)
    }

    /// Writes a file at once. A local one that it replaces is brought back, unless this is kept.
    pub fn add_file(&mut self, path: &Path, bytes: &mut dyn std::io::Read, access: Access) -> Result<()> {
        let (is_new, mut staging) = (!crate::exists(path)?, StagedFiles::new(access));
        staging.stage_copy(path, bytes)?;
        if is_new {
            let (path, object) = (path.to_owned(), Object::at(path));
            self.add_with(|| {
                Result::Ok((move || object.map_or_else(|| remove(&path), |object| drop(object.remove())), ()))
            })?;
        } else if let Some(folder) = path.parent().filter(|_| Object::at(path).is_none()) {
            self.add_with(|| {
                let earlier = tempfile::Builder::new().prefix(".hil-").tempfile_in(folder)?.into_temp_path();
                fs::rename(path, &earlier)?;
                let path = path.to_owned();
                Result::Ok((move || drop(earlier.persist(path)), ()))
            })?;
        }
        staging.commit()
    }
}
