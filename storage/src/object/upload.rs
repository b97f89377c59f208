//! Writing an object in parts. No reader sees it before it is completed.

use std::io::{self, Write};
use std::sync::Arc;

use futures::lock::Mutex;
use object_store::{MultipartUpload, ObjectStoreExt};

use super::{Object, Service};
use crate::{Provisional, Result};

/// S3 takes 10,000 parts at most, so their size doubles after each thousand.
const PART_BYTES: usize = 8 << 20;
const PARTS_OF_A_SIZE: usize = 1000;

pub(crate) struct Upload {
    service: Service,
    parts: Arc<Mutex<Box<dyn MultipartUpload>>>,
    sent: usize,
    pending: Vec<u8>,
}

impl Upload {
    /// Unless `made` is kept, what was sent is discarded.
    pub fn start(object: &Object, made: &mut Provisional) -> Result<Self> {
        object.note_missing_folders(made)?;
        made.add_with(|| {
            let parts = Arc::new(Mutex::new(object.ask(|store, key| async move { store.put_multipart(&key).await })?));
            let (own, service) = (parts.clone(), object.service);
            let abort = move || drop(service.wait(async move { own.lock().await.abort().await }));
            Ok((abort, Self { service, parts, sent: 0, pending: Vec::new() }))
        })
    }

    fn send(&mut self) -> Result<()> {
        let (parts, bytes) = (self.parts.clone(), std::mem::take(&mut self.pending));
        self.sent += 1;
        self.service.wait(async move { parts.lock().await.put_part(bytes.into()).await })
    }

    /// Sends what is left.
    pub fn finish(&mut self) -> Result<()> {
        if self.pending.is_empty() { Ok(()) } else { self.send() }
    }

    /// What makes the object appear, once this is finished.
    pub fn completion(&self) -> impl FnOnce() -> Result<()> + use<> {
        let (parts, service) = (self.parts.clone(), self.service);
        move || service.wait(async move { parts.lock().await.complete().await.map(drop) })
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
