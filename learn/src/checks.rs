//! Checks that keep lookalikes apart. They agree on so much that the data alone would take them for matches.

use itertools::Itertools;

use crate::features::{Feature, Features, Role};
use crate::profile::Kind;
use crate::survey::Households;

#[derive(Clone, Debug)]
pub(crate) struct Check {
    pub condition: String,
    pub reason: &'static str,
}

pub(crate) fn lookalike_checks(features: &Features, households: Households) -> Vec<Check> {
    // A long code that hardly any two records share is taken to be personal.
    let is_personal =
        |feature: &&Feature| feature.kind == Kind::Code && feature.length >= 6.0 && feature.agreement < 0.05;
    let personal = features.list.iter().filter(is_personal);
    let unless = personal.map(|Feature { name, .. }| format!("\n  or coalesce(a.{name} = b.{name}, false)")).join("");
    let checks = of_people(features, households).into_iter().chain(of_addresses(features));
    checks.map(|(condition, reason)| Check { condition: condition + &unless, reason }).collect()
}

fn of_people(features: &Features, households: Households) -> Vec<(String, &'static str)> {
    let name = |kind| Some(&features.list[features.find(kind)?].name);
    let Some(given) = name(Kind::GivenName) else { return Vec::new() };
    let turned = name(Kind::FamilyName).map_or(String::new(), |family| {
        format!(
            "\n  or coalesce(given_names_fit(a.{given}, b.{family}) and given_names_fit(a.{family}, b.{given}), false)"
        )
    });
    let names = format!("given_names_fit(a.{given}, b.{given}){turned}");
    let has = |kinds: &[Kind]| kinds.iter().any(|&kind| features.find(kind).is_some());
    let has_home = has(&[Kind::Street, Kind::Phone, Kind::Postcode, Kind::Email]);

    let Some(birth) = name(Kind::BirthDate) else {
        // Beside a title, a name is an author's or an artist's, and the records are not about people.
        if !has_home && has(&[Kind::Text, Kind::LongText]) {
            return Vec::new();
        }
        let colleagues = name(Kind::FamilyName).zip(name(Kind::Email)).map(|(family, email)| {
            let condition = format!("jaro_winkler(a.{family}, b.{family}) >= 0.8 or overlap(a.{family}, b.{family}) > 0 or same_mailbox(a.{email}, b.{email}){turned}");
            (condition, "Colleagues share an address, and perhaps a given name, but not a mailbox.")
        });
        let relatives = (names, "With no birth date, only the given name tells relatives apart.");
        return [relatives].into_iter().chain(colleagues).collect();
    };
    let dates = format!("birth_dates_fit(a.{birth}, b.{birth})");
    let twins = match households {
        Households::Assumed if has_home => {
            "Too few records are alike to show whether there are households, so they are assumed. Twins differ in nothing but the given name,"
        }
        Households::Many => {
            "Many records that share a home differ in both given name and birth date: they are households. Twins differ in nothing but the given name,"
        }
        _ => {
            let reason =
                "Two records that differ in both given name and birth date are two people, such as housemates.";
            let housemates = (households != Households::Absent).then(|| (format!("{dates} or {names}"), reason));
            return housemates.into_iter().chain(of_namesakes(features, &dates)).collect();
        }
    };
    vec![(names, twins), (dates, "and a parent and child may differ in nothing but the birth date.")]
}

fn of_namesakes(features: &Features, dates: &str) -> Option<(String, &'static str)> {
    let same = |(kind, measure, least): (Kind, &str, f64)| {
        let name = &features.list[features.find(kind)?].name;
        Some(format!("{measure}(a.{name}, b.{name}) >= {least}"))
    };
    let contacts = [
        (Kind::Email, "levenshtein_similarity", 0.95),
        (Kind::Phone, "levenshtein_similarity", 0.8),
        (Kind::Street, "levenshtein_similarity", 0.7),
    ];
    let contacts = contacts.into_iter().filter_map(same).collect_vec();
    let reason = "Namesakes share neither a birth date nor a way to reach them.";
    (contacts.len() > 1).then(|| (format!("{dates}\n  or {}", contacts.join("\n  or ")), reason))
}

/// Where the records are nothing but addresses.
fn of_addresses(features: &Features) -> Option<(String, &'static str)> {
    let is_place = |feature: &Feature| {
        matches!(feature.kind, Kind::Street | Kind::Postcode | Kind::Word | Kind::Category | Kind::Amount)
    };
    let numbers = features.list.iter().find(|feature| (feature.kind, feature.role) == (Kind::Street, Role::Numbers));
    let Feature { name, .. } = numbers.filter(|_| features.list.iter().all(is_place))?;
    Some((format!("overlap(a.{name}, b.{name}) >= 1"), "Neighbours differ in nothing but a number."))
}
