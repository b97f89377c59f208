//! Who may read an output: nobody who cannot read all of the run's local inputs.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use crate::identity;

const ALL: u32 = 0o777;
const OWNER_AND_GROUP: u32 = 0o770;
const OWNER: u32 = 0o700;

/// The default leaves it to the umask. It does nothing on systems without Unix's modes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access(Vec<Limit>);

/// An input, or a folder above one, that is closed to other users.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Limit {
    /// The group that it is open to, if any.
    group: Option<u32>,
    /// A closed folder guards the outputs in it too, so those need no limit of their own.
    folder: Option<PathBuf>,
}

impl Access {
    /// For what is made of these files.
    pub fn of_inputs(files: impl Iterator<Item = std::path::PathBuf>) -> Self {
        let mut access = Self::default();
        // A pipe's own mode says nothing of what flows through it.
        files
            .filter(|path| crate::Object::at(path).is_none() && path.is_file())
            .for_each(|path| access.limit_to(&path));
        access
    }

    /// For the owner alone.
    pub fn private() -> Self {
        Self(vec![Limit { group: None, folder: None }])
    }

    /// Narrows it to those who can read this file.
    pub fn limit_to(&mut self, input: &Path) {
        for path in identity(input).ancestors() {
            let Ok(found) = path.metadata() else { return };
            let needed = if found.is_dir() { 0o001 } else { 0o004 };
            let (mode, group) = platform::mode_and_group(&found);
            let group = (mode & needed << 3 != 0).then_some(group);
            let limit = Limit { group, folder: found.is_dir().then(|| path.to_owned()) };
            if mode & needed == 0 && !self.0.contains(&limit) {
                self.0.push(limit);
            }
        }
    }

    /// The mode bits that an output at `path` may have, if it belongs to a group that `is_own` accepts.
    fn most(&self, path: &Path, is_own: impl Fn(u32) -> bool) -> u32 {
        let path = if self.0.is_empty() { PathBuf::new() } else { identity(path) };
        let limits = self.0.iter().filter(|limit| limit.folder.as_ref().is_none_or(|folder| !path.starts_with(folder)));
        limits.map(|limit| if limit.group.is_some_and(&is_own) { OWNER_AND_GROUP } else { OWNER }).min().unwrap_or(ALL)
    }

    /// The mode bits that an output in HDFS may have, whose groups and folders are not this machine's.
    pub fn most_elsewhere(&self) -> u32 {
        if self.0.iter().any(|limit| limit.folder.is_none()) { OWNER } else { ALL }
    }

    /// Opens a file for writing. One that `options` create is never more readable than is allowed.
    pub fn create(&self, path: &Path, options: &mut OpenOptions) -> io::Result<File> {
        let file = platform::with_mode(options, 0o666 & self.most(path, |_| true)).write(true).open(path)?;
        self.restrict(path).map(|()| file)
    }

    /// As [`Self::create`], for a new file. It keeps the group and the mode of one whose place it will take.
    pub fn create_in_place_of(&self, path: &Path, earlier: Option<&Metadata>) -> io::Result<File> {
        let Some(earlier) = earlier else { return self.create(path, File::options().create_new(true)) };
        let file = Self::private().create(path, File::options().create_new(true))?;
        self.inherit(path, earlier).map(|()| file)
    }

    /// Gives a file or a folder the group and the mode of another, as far as is allowed.
    pub fn inherit(&self, path: &Path, earlier: &Metadata) -> io::Result<()> {
        let (mode, group) = platform::mode_and_group(earlier);
        let mode = if platform::set_group(path, group).is_ok() { mode } else { mode & !0o070 };
        set_mode(path, mode & self.most(path, |owner| owner == group))
    }

    /// Takes from a file or a folder the permissions that are not allowed.
    pub fn restrict(&self, path: &Path) -> io::Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let (mode, group) = platform::mode_and_group(&fs::metadata(path)?);
        let allowed = mode & (self.most(path, |owner| owner == group) | !ALL);
        if allowed == mode { Ok(()) } else { set_mode(path, allowed) }
    }
}

/// Closes a folder that several users may write to, to all who may not.
pub fn restrict_to_writers(folder: &Path) -> io::Result<()> {
    let (mode, _) = platform::mode_and_group(&fs::metadata(folder)?);
    let closed = [0o070, 0o007].into_iter().filter(|class| mode & class & 0o022 == 0).sum::<u32>();
    set_mode(folder, mode & !closed)
}

/// Some file systems have no modes, and only its owner may change a file's.
fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    match platform::set_mode(path, mode) {
        Err(cause) if matches!(cause.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::Unsupported) => Ok(()),
        outcome => outcome,
    }
}

#[cfg(unix)]
mod platform {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};

    use super::*;

    pub fn mode_and_group(found: &Metadata) -> (u32, u32) {
        (found.mode() & 0o7777, found.gid())
    }

    pub fn with_mode(options: &mut OpenOptions, mode: u32) -> &mut OpenOptions {
        options.mode(mode)
    }

    pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        fs::set_permissions(path, fs::Permissions::from_mode(mode))
    }

    pub fn set_group(path: &Path, group: u32) -> io::Result<()> {
        if path.metadata()?.gid() == group { Ok(()) } else { std::os::unix::fs::chown(path, None, Some(group)) }
    }
}

#[cfg(not(unix))]
mod platform {
    use super::*;

    pub fn mode_and_group(_: &Metadata) -> (u32, u32) {
        (ALL, 0)
    }

    pub fn with_mode(options: &mut OpenOptions, _: u32) -> &mut OpenOptions {
        options
    }

    pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
        Ok(())
    }

    pub fn set_group(_: &Path, _: u32) -> io::Result<()> {
        Ok(())
    }
}
