//! The levels that each kind of column is compared by.

use itertools::Itertools;

use crate::features::{Feature, Features, Role};
use crate::profile::Kind;

#[derive(Clone, Debug)]
pub(crate) struct Comparison {
    pub name: String,
    /// The feature whose kind decides the default weights.
    pub feature: Option<usize>,
    pub by_degree: bool,
    /// Without `else`.
    pub levels: Vec<String>,
}

fn thresholds(measure: &str, thresholds: &[f64]) -> Vec<String> {
    thresholds.iter().map(|least| format!("{measure} >= {least}")).collect()
}

impl Comparison {
    pub fn of_whole_record() -> Self {
        Self {
            name: "whole".to_owned(),
            feature: None,
            by_degree: true,
            levels: thresholds("text_similarity", &[1.0, 0.8, 0.6, 0.4, 0.2]),
        }
    }

    /// How far one record's main text lies within the other's, since a title or name is often cut short or added to.
    pub fn of_containment(features: &Features) -> Option<Self> {
        let is_phrase = |feature: &&Feature| {
            matches!(feature.kind, Kind::Text | Kind::Organisation)
                && feature.role == Role::Value
                && feature.length >= 20.0
        };
        let Feature { name, .. } =
            features.list.iter().filter(is_phrase).min_by(|a, b| a.agreement.total_cmp(&b.agreement))?;
        Some(Self {
            name: name.clone(),
            feature: None,
            by_degree: true,
            levels: thresholds("overlap", &[1.0, 0.75, 0.5]),
        })
    }

    pub fn of(place: usize, features: &Features) -> Self {
        let Feature { name, kind, length, .. } = &features.list[place];
        let fixed = |levels: &[&str]| (false, levels.iter().map(|&level| level.to_owned()).collect_vec());
        let (by_degree, mut levels) = match kind {
            _ if features.list[place].role == Role::Numbers => (
                false,
                thresholds("overlap", &[1.0, 0.01]).into_iter().chain(["max_similarity >= 0.92".to_owned()]).collect(),
            ),
            Kind::GivenName => fixed(&[
                "exact by frequency",
                "nickname",
                "jaro_winkler >= 0.92",
                "jaro_winkler >= 0.8",
                "given_names_compatible",
            ]),
            Kind::FamilyName => {
                fixed(&["exact by frequency", "damerau_levenshtein <= 1", "overlap > 0", "jaro_winkler >= 0.85"])
            }
            Kind::BirthDate | Kind::Date => fixed(&[
                "exact by frequency",
                "day_for_month",
                "damerau_levenshtein <= 1",
                "damerau_levenshtein <= 2",
                "same_year",
            ]),
            Kind::Email => fixed(&["exact by frequency", "damerau_levenshtein <= 2", "same_mailbox"]),
            Kind::Phone | Kind::Code | Kind::Postcode if *length >= 5.5 => {
                fixed(&["exact by frequency", "damerau_levenshtein <= 1", "damerau_levenshtein <= 2"])
            }
            Kind::Phone | Kind::Code | Kind::Postcode if *length >= 3.5 => {
                fixed(&["exact by frequency", "damerau_levenshtein <= 1"])
            }
            Kind::Word => {
                fixed(&["exact by frequency", "damerau_levenshtein <= 1", "jaro_winkler >= 0.88", "overlap > 0"])
            }
            Kind::Amount => (true, thresholds("numeric_similarity", &[1.0, 0.8, 0.5])),
            Kind::LongText => (true, thresholds("text_similarity", &[0.8, 0.3])),
            Kind::FullName | Kind::Organisation | Kind::Street | Kind::Text => {
                (true, thresholds("text_similarity", &[1.0, 0.8, 0.55, 0.3]))
            }
            Kind::Code => fixed(&["exact"]),
            _ => fixed(&["exact by frequency"]),
        };
        if let Some(swapped) = swapped(features)
            .filter(|_| [Kind::GivenName, Kind::FamilyName].iter().any(|&kind| features.find(kind) == Some(place)))
        {
            levels.insert(levels.len() - 2, swapped);
        }
        Self { name: name.clone(), feature: Some(place), by_degree, levels }
    }
}

/// The condition that one record has the given name where the other has the family name.
fn swapped(features: &Features) -> Option<String> {
    let [given, family] =
        [Kind::GivenName, Kind::FamilyName].map(|kind| Some(&features.list[features.find(kind)?].name));
    given.zip(family).map(|(given, family)| format!("a.{given} = b.{family} or a.{family} = b.{given}"))
}
