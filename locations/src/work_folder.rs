//! The folder through which the processes of a run on a cluster pass their data.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::access::restrict_to_writers;
use crate::{Error, Location, Object, Provisional, Result, new_name};

/// Its files appear whole, and never change. It is the process that makes the folder that removes them.
pub struct WorkFolder {
    place: Place,
    made: Option<Provisional>,
}

const PREFIX: &str = "hil-work-";

/// In S3 and HDFS, which take a file even for a folder that is gone, this one says that it is not.
const IN_USE: &str = "in-use";

#[derive(Clone)]
enum Place {
    Folder(PathBuf),
    Bucket(Object),
}

impl Place {
    fn new(path: &Path) -> Result<Self> {
        match Location::new(Path::new(""), path) {
            Location::File(path) if let Some(object) = Object::at(&path) => Ok(Self::Bucket(object)),
            Location::File(path) => Ok(Self::Folder(std::path::absolute(path)?)),
            _ => {
                Err(Error::new("a work folder is a path, or starts with `s3://` or `hdfs://`").in_file(path.display()))
            }
        }
    }

    fn remove_all(&self) {
        match self {
            // An executor that has yet to hear of the end may add a file meanwhile.
            Self::Folder(path) => drop((0..3).find(|_| fs::remove_dir_all(path).is_ok())),
            Self::Bucket(object) => drop(object.join(IN_USE).remove().and_then(|()| object.remove_folder())),
        }
    }
}

impl WorkFolder {
    /// A new folder inside `parent`, which goes when this is dropped or the process is interrupted.
    pub fn create(parent: &Path) -> Result<Self> {
        let (name, mut made) = (format!("{PREFIX}{}", new_name()), Provisional::default());
        let place = match Place::new(parent)? {
            Place::Folder(parent) => Place::Folder(parent.join(name)),
            Place::Bucket(parent) => Place::Bucket(parent.join(&name)),
        };
        let (own, cannot_make) = (place.clone(), |cause| {
            let cause = Error::from(cause).message;
            Error::new(format!("cannot make a work folder here: {cause}")).in_file(parent.display())
        });
        if let Place::Folder(path) = &place {
            made.add_folders(path).and_then(|()| restrict_to_writers(path)).map_err(cannot_make)?;
        }
        made.add_with(|| {
            if let Place::Bucket(folder) = &place {
                folder.join(IN_USE).put(bytes::Bytes::new()).map_err(|error| error.in_file(parent.display()))?;
            }
            Result::Ok((move || own.remove_all(), ()))
        })?;
        Ok(Self { place, made: Some(made) })
    }

    /// The one that another process has made, by its [`Self::path`].
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { place: Place::new(path)?, made: None })
    }

    pub fn path(&self) -> PathBuf {
        match &self.place {
            Place::Folder(path) => path.clone(),
            Place::Bucket(object) => object.path(),
        }
    }

    fn about<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| error.in_file(format!("the work folder {}", self.path().display())))
    }

    pub fn put(&self, name: &str, bytes: bytes::Bytes) -> Result<()> {
        self.about(match &self.place {
            Place::Folder(folder) => {
                let draft = folder.join(new_name());
                fs::write(&draft, bytes).and_then(|()| fs::rename(draft, folder.join(name))).map_err(Error::from)
            }
            Place::Bucket(folder) => folder.join(name).put(bytes),
        })
    }

    pub fn get(&self, name: &str) -> Result<Vec<u8>> {
        self.about(match &self.place {
            Place::Folder(folder) => fs::read(folder.join(name)).map_err(Error::from),
            Place::Bucket(folder) => folder.join(name).get(None),
        })
    }

    pub fn get_part(&self, name: &str, part: Range<u64>) -> Result<Vec<u8>> {
        let read = |path: PathBuf| {
            let (mut file, mut bytes) = (File::open(path)?, vec![0; (part.end - part.start) as usize]);
            file.seek(SeekFrom::Start(part.start))?;
            Ok(file.read_exact(&mut bytes).map(|()| bytes)?)
        };
        self.about(match &self.place {
            Place::Folder(folder) => read(folder.join(name)),
            Place::Bucket(folder) => folder.join(name).get(Some(part.clone())),
        })
    }

    /// For another process to call after writing. If the run has ended meanwhile, that would else stay for ever.
    pub fn leave(&self) {
        if let Place::Bucket(folder) = &self.place
            && folder.join(IN_USE).is_file() == Ok(false)
            && folder.name().starts_with(PREFIX)
        {
            self.place.remove_all();
        }
    }

    /// Frees a file early. Where that fails, it goes with the folder.
    pub fn discard(&self, name: &str) {
        match &self.place {
            _ if self.made.is_none() => {}
            Place::Folder(folder) => drop(fs::remove_file(folder.join(name))),
            Place::Bucket(folder) => folder.join(name).remove_later(),
        }
    }
}
