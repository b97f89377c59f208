//! A file that is being written.

use std::fs;
use std::io::{self, Write};

use crate::Result;
use crate::object::Upload;

/// Where the bytes of a staged file go.
pub enum Draft {
    File(fs::File),
    Upload(Upload),
}

impl Draft {
    pub fn finish(self) -> Result<()> {
        if let Self::Upload(mut upload) = self { upload.finish() } else { Ok(()) }
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::File(file) => file.write(bytes),
            Self::Upload(upload) => upload.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
