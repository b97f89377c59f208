//! What can make a total from `--resolve` wrong: amounts in several currencies, or a source that is left out.

use hil_lang::Diagnostic;
use hil_lang::ast::ExprKind;
use hil_lang::names::function_key;
use itertools::Itertools;

use crate::design::Design;
use crate::profile::Kind;
use crate::profile::hints::{Hint, has_word};
use crate::schema::Attribute;

const CURRENCY: &str = "currency curr ccy wahrung waehrung devise moneda valuta";

/// A header with one of these is in one currency, whatever its row's is.
const ONE_CURRENCY: &str = "usd eur gbp jpy chf cad aud nzd cny inr sek nok dkk pln base home converted reporting";

fn is_money(attribute: &Attribute) -> bool {
    attribute.kind == Kind::Amount
        || Hint::of(&attribute.name) == Some(Hint::Amount)
        || has_word(&attribute.name, "spend spent")
}

/// The amounts of money that are summed or averaged.
fn totals(design: &Design) -> impl Iterator<Item = usize> {
    let adds = |function: &ExprKind| match function {
        ExprKind::Name(name) => ["sum", "avg", "mean"].contains(&function_key(name).as_str()),
        _ => false,
    };
    let chains = design.preferences.chains.iter();
    let added = chains.filter(move |(_, (chain, _))| chain.last().is_some_and(|function| adds(&function.kind)));
    added.map(|(&place, _)| place).filter(|&place| is_money(&design.attributes[place]))
}

/// The attribute that gives each record's currency for the total at `place`.
pub(crate) fn currency_of(design: &Design, place: usize) -> Option<usize> {
    let name = &design.attributes[place].name;
    if !totals(design).contains(&place) || has_word(name, ONE_CURRENCY) || name.contains(['$', '€', '£', '¥']) {
        return None;
    }
    design.attributes.iter().position(|attribute| {
        let values = || attribute.own_columns(&design.tables).flat_map(|column| &column.values.distinct);
        has_word(&attribute.name, CURRENCY) && values().all(|value| value.digits() == 0)
    })
}

pub(crate) fn warnings(design: &Design) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for place in totals(design) {
        let total = &design.attributes[place];
        if let Some(currency) = currency_of(design, place).map(|currency| &design.attributes[currency])
            && has_several_values(currency, design)
        {
            let warning = Diagnostic::warning(format!(
                "an entity whose records differ in `{}` gets no `{}`",
                currency.name, total.name
            ));
            warnings.push(warning.hint("convert the amounts, and name the currency in the header, as in `spend_usd`"));
        }
        for source in total.own.iter().positions(Option::is_none) {
            let is_unpaired = |other: &&Attribute| other.own[source].is_some() && !other.shares_a_source(total);
            if let Some(other) = design.attributes.iter().filter(is_unpaired).find(|other| is_money(other)) {
                let warning = Diagnostic::warning(format!(
                    "`{}` leaves out `{}`, which has no such column",
                    total.name, design.sources[source].name
                ));
                warnings.push(warning.hint(format!("if its `{}` means the same, give both one header", other.name)));
            }
        }
    }
    warnings
}

fn has_several_values(attribute: &Attribute, design: &Design) -> bool {
    let values = attribute.own_columns(&design.tables).flat_map(|column| &column.values.distinct);
    !values.map(|value| value.written.to_uppercase()).all_equal()
}
