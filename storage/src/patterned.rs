//! Text with one record to a line: an access log, lines that a pattern divides, or the lines as they are.

use std::borrow::Cow;

use hil_columns::Memory;
use itertools::Itertools;
use rayon::prelude::*;
use regex::Regex;

use crate::grid::Layout;
use crate::text::Text;
use crate::{Error, Format, Header, ReadOptions, Result, Table, is_blank, log};

const WINDOW_BYTES: usize = 2 << 20;

enum Form {
    Log,
    Pattern(Regex),
    Whole,
}

impl Form {
    fn new(format: Format, pattern: Option<&str>) -> Result<Self> {
        let Some(pattern) = pattern else { return Ok(if format == Format::Log { Self::Log } else { Self::Whole }) };
        let pattern = Regex::new(pattern).map_err(|cause| Error::new(format!("`pattern` cannot be used: {cause}")))?;
        if pattern.capture_names().flatten().next().is_none() {
            return Err(Error::new("`pattern` has no named group").hint(r"`(?<level>\w+)` makes a column `level`"));
        }
        Ok(Self::Pattern(pattern))
    }

    fn names(&self) -> Vec<String> {
        match self {
            Self::Log => log::COLUMNS.map(str::to_owned).to_vec(),
            Self::Pattern(pattern) => pattern.capture_names().flatten().map(str::to_owned).collect(),
            Self::Whole => vec!["line".to_owned()],
        }
    }

    fn cells<'a>(&self, line: &'a str) -> Option<Vec<Cow<'a, str>>> {
        match self {
            Self::Log => log::entry(line),
            Self::Pattern(pattern) => {
                let groups = pattern.captures(line)?;
                let named = groups.iter().zip(pattern.capture_names()).filter(|(_, name)| name.is_some());
                Some(named.map(|(group, _)| group.map_or("", |group| group.as_str()).into()).collect())
            }
            Self::Whole => Some(vec![line.into()]),
        }
    }
}

/// Whether the first line that is not blank is one of an access log.
pub(crate) fn is_log(text: &mut Text) -> bool {
    text.read_ahead(1);
    text.whole_lines().split(['\r', '\n']).find(|line| !is_blank(line)).and_then(log::entry).is_some()
}

pub(crate) fn read(mut text: Text, format: Format, options: &ReadOptions, memory: &Memory) -> Result<Table> {
    let form = Form::new(format, options.pattern.as_deref())?;
    let layout = Layout::new(&[], &ReadOptions { header: Header::Absent(form.names()), ..options.clone() })?;
    let (mut builder, mut bad_rows) = (layout.builder(0, memory), Vec::new());
    while text.fill_lines(WINDOW_BYTES)? {
        let (whole, first) = (text.whole_lines(), text.line(0));
        let lines = (first..).zip(crate::text::lines(whole)).filter(|(_, line)| !is_blank(line)).collect_vec();
        let rows: Vec<_> = lines.par_iter().map(|(_, line)| form.cells(line)).collect();
        for ((number, line), cells) in lines.into_iter().zip(rows) {
            match cells {
                Some(cells) => builder.push(cells.iter().map(AsRef::as_ref))?,
                None => {
                    let form =
                        if let Form::Log = form { "the common or the combined log format" } else { "the pattern" };
                    let error = Error::new(format!("this line does not match {form}")).at(format!("line {number}"));
                    bad_rows.push(options.set_aside(error, "`pattern:` gives another form", line)?);
                }
            }
        }
        text.advance(whole.len());
    }
    let (batches, oddities) = builder.finish()?;
    Ok(Table { bad_rows, ..layout.table(batches, oddities, "line", memory)? })
}
