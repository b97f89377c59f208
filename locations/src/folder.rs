//! Writing a folder of files, from rows of a file's name and some of its bytes.

use std::io::Write;
use std::path::{Component, Path};

use arrow::array::AsArray;
use hil_columns::{Batch, in_waves};

use crate::archive::Packer;
use crate::{Draft, Error, Result, loaded};

fn start(name: &str, create: &mut impl FnMut(&str) -> Result<Draft>) -> Result<Packer<Draft>> {
    if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(Error::new(format!("'{name}' would lead out of the folder")));
    }
    let file = create(name).map_err(|cause| Error::new(format!("cannot write '{}': {cause}", name.escape_debug())))?;
    Ok(Packer::new(file, Path::new(name))?)
}

/// The rows of one file must be together. Its name says whether it is compressed.
pub fn write(batches: &[Batch], mut create: impl FnMut(&str) -> Result<Draft>) -> Result<()> {
    let mut open: Option<(String, Packer<Draft>)> = None;
    for columns in in_waves(batches, |batch| loaded(batch)) {
        let columns = columns?;
        let (names, contents) = (columns[0].as_string_view(), columns[1].as_binary::<i32>());
        let mut start = 0;
        while start < contents.offsets().len() - 1 {
            let name = names.value(start);
            let end = (start..contents.offsets().len() - 1).take_while(|&row| names.value(row) == name).count() + start;
            open.take_if(|(open_name, _)| open_name != name).map_or(Ok(()), |(_, sink)| sink.finish()?.finish())?;
            let (_, sink) = match &mut open {
                Some(open) => open,
                none => none.insert((name.to_owned(), self::start(name, &mut create)?)),
            };
            sink.write_all(&contents.values()[contents.offsets()[start] as usize..contents.offsets()[end] as usize])?;
            start = end;
        }
    }
    open.map_or(Ok(()), |(_, sink)| sink.finish()?.finish())
}
