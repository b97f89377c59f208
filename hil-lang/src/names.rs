//! When two spellings are one name.

/// A column's name without case, spaces, `_` and `-`.
pub fn loose(name: &str) -> String {
    name.chars().filter(|&c| !(c.is_whitespace() || c == '_' || c == '-')).flat_map(char::to_lowercase).collect()
}

/// A function's name without case and `_`.
pub fn function_key(name: &str) -> String {
    name.chars().filter(|&c| c != '_').flat_map(char::to_lowercase).collect()
}

/// The positions of the columns that `wanted` may mean: exact matches, or else loose ones.
///
/// A leading `_` counts, so that `_source` and `source` stay two columns.
pub fn find_columns<'a>(wanted: &str, columns: impl Iterator<Item = &'a str> + Clone) -> Vec<usize> {
    let positions = |matches: &dyn Fn(&str) -> bool| -> Vec<usize> {
        columns.clone().enumerate().filter(|(_, name)| matches(name)).map(|(position, _)| position).collect()
    };
    let exact = positions(&|name| name == wanted);
    if !exact.is_empty() {
        return exact;
    }
    let key = loose(wanted);
    positions(&|name| name.starts_with('_') == wanted.starts_with('_') && loose(name) == key)
}

/// `wanted`, or else the first of `wanted_2`, `wanted_3` and so on that is free.
pub fn unused(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut choices = [wanted.to_owned()].into_iter().chain((2..).map(|number| format!("{wanted}_{number}")));
    choices.find(|choice| !is_taken(choice)).unwrap_or_default()
}

/// The name that `wrong` is most likely a misspelling of.
pub fn nearest<'a>(wrong: &str, known: &[&'a str]) -> Option<&'a str> {
    let wrong = loose(wrong);
    let allowed = wrong.chars().count().div_ceil(3);
    known
        .iter()
        .map(|&name| (strsim::osa_distance(&wrong, &loose(name)), name))
        .filter(|&(distance, _)| distance <= allowed && distance < wrong.chars().count())
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exact_name_beats_a_loose_one() {
        let columns = ["First Name", "code", "CODE", "_id"];
        let find = |name| find_columns(name, columns.iter().copied());
        assert_eq!(find("first_name"), [0]);
        assert_eq!(find("CODE"), [2]);
        assert_eq!(find("Code"), [1, 2]);
        assert!(find("id").is_empty());
    }

    #[test]
    fn only_close_names_are_suggested() {
        assert_eq!(nearest("emial", &["name", "email"]), Some("email"));
        assert_eq!(nearest("phone", &["name", "email"]), None);
    }
}
