//! Reading options that the data leaves open.

use hil_engine::Backend;
use hil_engine::statistics::{day_order, decimal_mark};
use hil_lang::Diagnostic;
use hil_transform::failure::Result;
use hil_transform::reading::profile::Verdict;

use crate::design::Design;
use crate::golden::needs_plain_numbers;
use crate::profile::Kind;

/// Where a column leaves its day order or decimal mark open, the rules state a guess.
pub(crate) fn settle_readings(
    design: &mut Design,
    backend: &dyn Backend,
    warnings: &mut Vec<Diagnostic>,
) -> Result<()> {
    for (place, (source, table)) in design.sources.iter_mut().zip(&design.tables).enumerate() {
        let columns = |kinds: &'static [Kind]| {
            let attributes = design.attributes.iter().filter(|attribute| kinds.contains(&attribute.kind));
            let attributes = attributes.filter(|attribute| {
                attribute.kind != Kind::PerRecord || needs_plain_numbers(attribute, &design.tables)
            });
            attributes
                .flat_map(|attribute| &attribute.columns[place])
                .map(|&column| &table.columns[column])
                .filter(|column| column.is_text)
        };
        let dates = columns(&[Kind::BirthDate, Kind::Date, Kind::Timestamp])
            .map(|column| Result::Ok((column, day_order(&column.cells.chunks, backend)?)));
        let amounts = columns(&[Kind::Amount, Kind::Latitude, Kind::Longitude, Kind::PerRecord])
            .map(|column| Ok((column, decimal_mark(&column.cells.chunks, backend)?)));
        for (option, question, answers, verdicts) in [
            ("dates", "whether the day or the month comes first", ["dmy", "mdy"], dates.collect::<Result<Vec<_>>>()?),
            ("decimal", "whether its decimal mark is a point or a comma", [".", ","], amounts.collect::<Result<_>>()?),
        ] {
            let open = verdicts.iter().find(|(_, verdict)| *verdict == Verdict::Unsettled);
            let Some((column, _)) = open.filter(|_| source.options.iter().all(|(given, _)| given != option)) else {
                continue;
            };
            // Another column of the same file may have settled it.
            let second = usize::from(verdicts.iter().any(|(_, verdict)| *verdict == Verdict::Second));
            let doubt = format!("`{}` of `{}` does not settle {question}", column.name, source.name);
            source.options.push((option.to_owned(), answers[second].to_owned()));
            source.remarks.push(format!("A guess: {doubt}."));
            let warning = Diagnostic::warning(format!("{doubt}, so the rules guess `{option}: '{}'`", answers[second]));
            warnings.push(warning.hint(format!("if that is wrong, pass `--{option} {}`", answers[1 - second])));
        }
    }
    Ok(())
}
