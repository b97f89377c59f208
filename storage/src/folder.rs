//! Writing a folder of files, from rows of a file's name and some of its bytes.

use std::fs::File;
use std::io::Write;
use std::path::{Component, Path};

use arrow::array::AsArray;
use rayon::prelude::*;

use crate::archive::Packer;
use crate::held::Batch;
use crate::output::loaded;
use crate::{Error, Provisional, Result};

fn create(folder: &Path, name: &str, made: &mut Provisional) -> Result<Packer<File>> {
    if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(Error::new(format!("'{name}' would lead out of the folder")));
    }
    let path = folder.join(name);
    made.add_folders(path.parent().unwrap_or(folder))?;
    let file = made.add(|| File::create_new(&path).map(|file| (path.clone(), file)));
    let file = file.map_err(|cause| Error::new(format!("cannot write '{name}': {}", Error::from(cause))))?;
    Ok(Packer::new(file, &path)?)
}

/// The rows of one file must be together. Its name says whether it is compressed.
pub(crate) fn write(folder: &Path, batches: &[Batch], made: &mut Provisional) -> Result<()> {
    let mut open: Option<(String, Packer<File>)> = None;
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
                    none => none.insert((name.to_owned(), create(folder, name, made)?)),
                };
                sink.write_all(
                    &contents.values()[contents.offsets()[start] as usize..contents.offsets()[end] as usize],
                )?;
                start = end;
            }
        }
    }
    Ok(open.map_or(Ok(()), |(_, sink)| sink.finish())?)
}
