//! The rule packs in `rules/packs`, built into the library.

macro_rules! packed {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../rules/packs/", $path)))),*]
    };
}

pub(crate) const PACKS: hil_transform::Packs = packed![];
