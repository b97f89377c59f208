//! The rule packs in `rules/packs`, built into the library.

macro_rules! packed {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../rules/packs/", $path)))),*]
    };
}

pub(crate) const PACKS: hil_transform::Packs = packed![
    "addresses.hil",
    "addresses/words.csv",
    "legal_forms.hil",
    "legal_forms/spellings.csv",
    "organisations.hil",
    "organisations/legal_forms.csv",
    "organisations/words.csv",
    "people.hil",
    "people/nicknames.csv",
    "people/words.csv",
    "publications.hil",
    "publications/venue_words.csv",
    "publications/venues.csv",
    "types/golden.hil",
    "types/lookup.hil",
    "types/organisations.hil",
    "types/people.hil",
    "types/places.hil",
    "types/products.hil",
    "types/publications.hil",
    "types/records.hil",
];
