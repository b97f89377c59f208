//! Writing a file in HDFS: under a hidden name, and with its final mode before it holds a byte.

use std::sync::Arc;

use bytes::Bytes;
use futures::lock::Mutex;
use hdfs_native::client::FileStatus;
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, HdfsError, WriteOptions};
use object_store::path::Path as Key;

use super::hdfs::{absolute, client, request};
use super::umask::umask;
use super::{FolderRequest, Object};
use crate::{Error, Provisional, Result, new_name};

#[derive(Clone)]
pub(super) struct HiddenFile {
    client: Client,
    writer: Arc<Mutex<FileWriter>>,
    path: String,
    target: String,
    /// The bits that its mode may have.
    most: u32,
}

impl HiddenFile {
    /// Unless `made` is kept, the file is removed again, and so are the folders that were made for it.
    pub fn start(target: &Object, most: u32, made: &mut Provisional) -> Result<Self> {
        make_folders(&target.join(".."), most, made)?;
        let file = made.add_with(|| {
            let file = Self::create(target, most)?;
            let undone = file.clone();
            Result::Ok((move || undone.remove(), file))
        })?;
        file.inherit_access(std::slice::from_ref(target))?;
        Ok(file)
    }

    /// A whole file of a work folder. Missing folders get the mode of their parent, which several users may share.
    pub fn put(target: &Object, bytes: Bytes) -> Result<()> {
        let file = Self::create(target, 0o777)?;
        file.write(bytes).and_then(|()| file.complete()).inspect_err(|_| file.remove())
    }

    fn create(target: &Object, most: u32) -> Result<Self> {
        // A name that is no key could be written, but never read.
        Key::parse(&target.key).map_err(Error::new)?;
        let (client, path) = (client(&target.bucket)?, absolute(&target.join(&format!("../.hil-{}", new_name()))));
        let options = WriteOptions::default().permission(0o666 & most & !umask()?);
        let (creator, hidden) = (client.clone(), path.clone());
        let writer = request(async move { creator.create(&hidden, options).await })?;
        Ok(Self { client, writer: Arc::new(Mutex::new(writer)), path, target: absolute(target), most })
    }

    /// Takes the mode that all of `replaced` allow, with the owner, group and ACL of the most private of them.
    pub fn inherit_access(&self, replaced: &[Object]) -> Result<()> {
        let mut found: Vec<FileStatus> = Vec::new();
        for file in replaced {
            let (client, path) = (self.client.clone(), absolute(file));
            let status = request(async move {
                match client.get_file_info(&path).await {
                    Err(HdfsError::FileNotFound(_)) => Ok(None),
                    status => status.map(Some),
                }
            })?;
            found.extend(status.filter(|status| !status.isdir));
        }
        let mode = found.iter().fold(self.most & 0o777, |mode, status| mode & u32::from(status.permission));
        let most_private = found.into_iter().min_by_key(|status| (status.permission & 0o777).count_ones());
        most_private.map_or(Ok(()), |model| request(copy_access(self.client.clone(), model, self.path.clone(), mode)))
    }

    pub fn write(&self, bytes: Bytes) -> Result<()> {
        let writer = self.writer.clone();
        request(async move { writer.lock().await.write(bytes).await }).map(drop)
    }

    pub fn close(&self) -> Result<()> {
        let writer = self.writer.clone();
        request(async move { writer.lock().await.close().await })
    }

    /// Gives it the name of its target.
    pub fn complete(&self) -> Result<()> {
        self.close()?;
        let (client, path, target) = (self.client.clone(), self.path.clone(), self.target.clone());
        request(async move { client.rename(&path, &target, true).await })
    }

    fn remove(&self) {
        let (client, path) = (self.client.clone(), self.path.clone());
        let _ = request(async move { client.delete(&path, false).await });
    }
}

/// One at a time, since the name node gives those that it makes on the way the mode of their parent.
fn make_folders(folder: &Object, most: u32, made: &mut Provisional) -> Result<()> {
    if folder.is_bucket() || folder.exists()? {
        return Ok(());
    }
    make_folders(&folder.join(".."), most, made)?;
    // Whoever may read the files may also enter their folder.
    let mode = (0o700 | most | ((most & 0o044) >> 2)) & 0o777 & !umask()?;
    let (client, path, undone) = (client(&folder.bucket)?, absolute(folder), folder.clone());
    made.add_with(|| {
        request(async move { client.mkdirs(&path, mode, true).await })?;
        Ok((move || drop(undone.ask_folder(FolderRequest::Remove { with_files: false })), ()))
    })
}

/// A mode alone would mean something else with another group, or without the ACL whose mask it holds.
async fn copy_access(client: Client, model: FileStatus, path: String, mut mode: u32) -> hdfs_native::Result<()> {
    let new = client.get_file_info(&path).await?;
    if new.group != model.group && client.set_owner(&path, None, Some(model.group.as_str())).await.is_err() {
        // The file stays in another group, which gets only what everyone had.
        let everyone = mode & (mode >> 3) & 0o007;
        mode = (mode & 0o700) | (everyone << 3) | everyone;
    }
    let acl = match client.get_acl_status(&model.path).await {
        // The cluster has no ACLs.
        Err(HdfsError::RPCError(class, _)) if class.ends_with("AclException") => None,
        acl => Some(acl?.entries),
    };
    if let Some(entries) = acl {
        client.remove_acl(&path).await?;
        if !entries.is_empty() {
            client.modify_acl_entries(&path, entries).await?;
        }
    }
    client.set_permission(&path, mode).await?;
    if new.owner != model.owner {
        // Only a superuser can give a file away.
        let _ = client.set_owner(&path, Some(model.owner.as_str()), None).await;
    }
    Ok(())
}
