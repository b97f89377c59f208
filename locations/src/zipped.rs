//! A zip archive of one file, which is unpacked to the temporary folder and read from there.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use itertools::Itertools;
use zip::ZipArchive;

use crate::expansion::check_archive;
use crate::{Error, Format, Location, Provisional, Result};

/// Dropping it removes the file.
pub struct Unzipped {
    pub location: Location,
    _made: Provisional,
}

/// Not a folder, and not what an operating system adds.
fn is_data(name: &str) -> bool {
    let is_hidden = |part: &str| part.starts_with('.') && part != "." || ["__MACOSX", "Thumbs.db"].contains(&part);
    !name.ends_with(['/', '\\']) && !name.split(['/', '\\']).any(is_hidden)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::damaged("a zip archive", cause)
}

/// `None` unless it is named as one. `format`, if it is given, may also mean that the name is wrong.
pub fn unzip(location: &Location, format: Option<Format>) -> Result<Option<Unzipped>> {
    let is_named = matches!(location, Location::File(path) if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip")));
    if !is_named || format == Some(Format::Files) {
        return Ok(None);
    }
    let file = location.seekable()?;
    let mut archive = match ZipArchive::new(&file) {
        Ok(archive) => archive,
        Err(_) if format.is_some() => return Ok(None),
        Err(cause) => return Err(damaged(cause)),
    };
    let names: Vec<String> = archive.file_names().map_ok(|name| name.into_owned()).try_collect().map_err(damaged)?;
    let index = match names.iter().positions(|name| is_data(name)).collect_vec()[..] {
        [only] => only,
        [] => return Err(Error::new("the archive has no file in it")),
        _ if matches!(format, Some(Format::Xlsx | Format::Workbook)) => return Ok(None),
        ref several => {
            let shown = several.iter().take(5).map(|&index| names[index].escape_debug()).join("', '");
            return Err(Error::new(format!("the archive has {} files, and only one can be read", several.len()))
                .hint(format!("unpack it, and name the file or files; it has '{shown}'")));
        }
    };
    let member = archive.by_index(index).map_err(|cause| {
        Error::new(format!("the file in this archive cannot be unpacked ({cause})")).hint("unpack it first")
    })?;
    let size = member.size();
    check_archive(file.metadata()?.len(), size).map_err(|error| error.hint("if that is right, unpack it first"))?;

    // Only the end of its name is kept, which says its format.
    let name = Path::new(names[index].rsplit(['/', '\\']).next().unwrap_or_default());
    let extensions = [name.file_stem().map(Path::new).and_then(Path::extension), name.extension()];
    let suffix: String =
        extensions.into_iter().flatten().map(|extension| format!(".{}", extension.display())).collect();
    let mut made = Provisional::default();
    let (mut copy, path): (File, _) = made.add(|| {
        let (copy, path) = tempfile::Builder::new().prefix("hil-").suffix(&suffix).tempfile()?.keep()?;
        io::Result::Ok((path.clone(), (copy, path)))
    })?;
    // The byte more has the checksum compared.
    match io::copy(&mut member.take(size + 1), &mut copy) {
        Ok(count) if count == size => Ok(Some(Unzipped { location: Location::File(path), _made: made })),
        Ok(_) => Err(damaged("its file has another size than it states")),
        Err(cause) if cause.raw_os_error().is_some() => Err(cause.into()),
        Err(cause) => Err(damaged(cause)),
    }
}
