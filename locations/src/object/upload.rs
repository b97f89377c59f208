//! Writing an object in parts. No reader sees it before it is completed.

use std::io::{self, Write};
use std::sync::Arc;

use futures::lock::Mutex;
use object_store::{MultipartUpload, ObjectStoreExt};

#[cfg(feature = "hadoop")]
use super::hdfs_file::HiddenFile;
use super::{Object, Service};
use crate::{Provisional, Result};

/// S3 takes 10,000 parts at most, so their size doubles after each thousand.
const PART_BYTES: usize = 8 << 20;
const PARTS_OF_A_SIZE: usize = 1000;

#[derive(Clone)]
enum Sink {
    Multipart(Service, Arc<Mutex<Box<dyn MultipartUpload>>>),
    #[cfg(feature = "hadoop")]
    Hdfs(HiddenFile),
}

pub struct Upload {
    sink: Sink,
    sent: usize,
    pending: Vec<u8>,
}

impl Upload {
    /// Unless `made` is kept, what was sent is discarded. In HDFS, the file's mode has no bit that `most` lacks.
    #[cfg_attr(not(feature = "hadoop"), expect(unused_variables))]
    pub fn start(object: &Object, made: &mut Provisional, most: u32) -> Result<Self> {
        let into = |sink: Sink| Self { sink, sent: 0, pending: Vec::new() };
        #[cfg(feature = "hadoop")]
        if object.service == Service::Hdfs {
            return HiddenFile::start(object, most, made).map(Sink::Hdfs).map(into);
        }
        made.add_with(|| {
            let parts = Arc::new(Mutex::new(object.ask(|store, key| async move { store.put_multipart(&key).await })?));
            let (own, service) = (parts.clone(), object.service);
            let abort = move || drop(service.wait(async move { own.lock().await.abort().await }));
            Ok((abort, into(Sink::Multipart(service, parts))))
        })
    }

    /// For a file that takes the place of others with other names. Call it before writing.
    #[cfg(feature = "hadoop")]
    pub fn inherit_access(&self, replaced: &[Object]) -> Result<()> {
        if let Sink::Hdfs(file) = &self.sink { file.inherit_access(replaced) } else { Ok(()) }
    }

    fn send(&mut self) -> Result<()> {
        let bytes = std::mem::take(&mut self.pending);
        self.sent += 1;
        match self.sink.clone() {
            Sink::Multipart(service, parts) => {
                service.wait(async move { parts.lock().await.put_part(bytes.into()).await })
            }
            #[cfg(feature = "hadoop")]
            Sink::Hdfs(file) => file.write(bytes.into()),
        }
    }

    /// Sends what is left.
    pub fn finish(&mut self) -> Result<()> {
        if !self.pending.is_empty() {
            self.send()?;
        }
        match &self.sink {
            Sink::Multipart(..) => Ok(()),
            #[cfg(feature = "hadoop")]
            Sink::Hdfs(file) => file.close(),
        }
    }

    /// What makes the object appear, once this is finished.
    pub fn completion(&self) -> impl FnOnce() -> Result<()> + use<> {
        let sink = self.sink.clone();
        move || match sink {
            Sink::Multipart(service, parts) => {
                service.wait(async move { parts.lock().await.complete().await.map(drop) })
            }
            #[cfg(feature = "hadoop")]
            Sink::Hdfs(file) => file.complete(),
        }
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let size = PART_BYTES << (self.sent / PARTS_OF_A_SIZE);
        let taken = bytes.len().min(size - self.pending.len());
        self.pending.extend_from_slice(&bytes[..taken]);
        if self.pending.len() == size {
            self.send()?;
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
