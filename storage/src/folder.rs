//! Writing a folder of files, from rows of a file's name and some of its bytes.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Component, Path};

use arrow::array::AsArray;
use bzip2::write::BzEncoder;
use flate2::write::GzEncoder;
use rayon::prelude::*;

use crate::format::is_gzip;
use crate::held::Batch;
use crate::output::{EvenWrites, loaded};
use crate::{Error, Provisional, Result};

enum Sink {
    Plain(BufWriter<File>),
    Gzip(Box<EvenWrites<GzEncoder<File>>>),
    Bzip2(BzEncoder<File>),
}

impl Sink {
    fn create(folder: &Path, name: &str, made: &mut Provisional) -> Result<Self> {
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(Error::new(format!("'{name}' would lead out of the folder")));
        }
        let path = folder.join(name);
        made.add_folders(path.parent().unwrap_or(folder))?;
        let file = made.add(|| File::create_new(&path).map(|file| (path.clone(), file)));
        let file = file.map_err(|cause| Error::new(format!("cannot write '{name}': {}", Error::from(cause))))?;
        Ok(match path.extension() {
            _ if is_gzip(&path) => {
                Self::Gzip(Box::new(EvenWrites::new(GzEncoder::new(file, flate2::Compression::fast()))))
            }
            Some(extension) if extension == "bz2" => Self::Bzip2(BzEncoder::new(file, bzip2::Compression::default())),
            _ => Self::Plain(BufWriter::new(file)),
        })
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Plain(out) => out.write_all(bytes),
            Self::Gzip(out) => out.write_all(bytes),
            Self::Bzip2(out) => out.write_all(bytes),
        }
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Self::Plain(mut out) => out.flush(),
            Self::Gzip(out) => out.into_inner()?.finish().map(drop),
            Self::Bzip2(out) => out.finish().map(drop),
        }
    }
}

/// The rows of one file must be together. A name that ends in `.gz` or `.bz2` is compressed.
pub(crate) fn write(folder: &Path, batches: &[Batch], made: &mut Provisional) -> Result<()> {
    let mut open: Option<(String, Sink)> = None;
    for batches in batches.chunks(4 * rayon::current_num_threads()) {
        for columns in batches.par_iter().map(|batch| loaded(batch)).collect::<Vec<_>>() {
            let columns = columns?;
            let (names, contents) = (columns[0].as_string_view(), columns[1].as_binary::<i32>());
            let mut start = 0;
            while start < contents.offsets().len() - 1 {
                let name = names.value(start);
                let end =
                    (start..contents.offsets().len() - 1).take_while(|&row| names.value(row) == name).count() + start;
                open.take_if(|(own, _)| own != name).map_or(Ok(()), |(_, sink)| sink.finish())?;
                let (_, sink) = match &mut open {
                    Some(open) => open,
                    none => none.insert((name.to_owned(), Sink::create(folder, name, made)?)),
                };
                sink.write(&contents.values()[contents.offsets()[start] as usize..contents.offsets()[end] as usize])?;
                start = end;
            }
        }
    }
    Ok(open.map_or(Ok(()), |(_, sink)| sink.finish())?)
}
