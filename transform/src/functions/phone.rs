//! Reading a phone number by libphonenumber's tables.
//!
//! The `phonenumber` crate supplies those. Its own parser strips a trunk prefix twice, and misses some spellings.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::{LazyLock, OnceLock};

use itertools::Itertools;
use phonenumber::Type;
use phonenumber::metadata::{DATABASE, Metadata};
use regex::{Regex, RegexBuilder};

/// The shortest and longest numbers in use, without their country code.
const DIGITS: std::ops::RangeInclusive<usize> = 4..=15;

const TYPES: [Type; 10] = [
    Type::FixedLine,
    Type::Mobile,
    Type::TollFree,
    Type::PremiumRate,
    Type::SharedCost,
    Type::PersonalNumber,
    Type::Voip,
    Type::Pager,
    Type::Uan,
    Type::Voicemail,
];

/// How numbers are dialled in one region.
pub(super) struct Region {
    code: String,
    /// What is dialled before a foreign country code.
    exit: Option<Regex>,
    /// What is dialled before a national number, with what takes its place if its last group matched.
    trunk: Option<(Regex, Option<&'static str>)>,
    /// The form and the lengths of national numbers.
    form: Option<Regex>,
    lengths: Vec<usize>,
}

/// Each is compiled when it is first used.
type Regions = HashMap<String, (&'static Metadata, OnceLock<Region>)>;

/// By its two letters and, if it is the main one of its country code, by that.
static REGIONS: LazyLock<Regions> = LazyLock::new(|| {
    let main = (1..1000_u16).filter_map(|code| {
        let sharing = DATABASE.by_code(&code)?;
        Some((format!("+{code}"), *sharing.iter().max_by_key(|region| region.is_main_country_for_code())?))
    });
    let named = DATABASE.iter().filter(|region| region.id().len() == 2).map(|region| (region.id().to_owned(), region));
    named.chain(main).map(|(name, region)| (name, (region, OnceLock::new()))).collect()
});

impl Region {
    pub fn named(name: &str) -> Option<&'static Self> {
        let (metadata, region) = REGIONS.get(name)?;
        Some(region.get_or_init(|| Self::new(metadata)))
    }

    fn new(metadata: &'static Metadata) -> Self {
        let pattern = |form: &str, end: &str| {
            RegexBuilder::new(&format!("^(?:{form}){end}")).ignore_whitespace(true).build().ok()
        };
        let trunk = metadata.national_prefix_for_parsing().map(|form| form.as_str()).or(metadata.national_prefix());
        let kinds = TYPES.into_iter().filter_map(|kind| metadata.descriptors().get(kind));
        Self {
            code: metadata.country_code().to_string(),
            exit: metadata.international_prefix().and_then(|form| pattern(form.as_str(), "")),
            trunk: trunk.and_then(|form| Some((pattern(form, "")?, metadata.national_prefix_transform_rule()))),
            form: pattern(metadata.descriptors().general().national_number().as_str(), "$"),
            lengths: kinds.flat_map(|kind| kind.possible_length()).map(|&length| length.into()).collect(),
        }
    }

    fn fits(&self, national: &str) -> bool {
        self.form.as_ref().is_some_and(|form| form.is_match(national))
    }

    fn is_too_long(&self, national: &str) -> bool {
        self.lengths.iter().all(|&length| length < national.len())
    }

    /// A number that is whole as it stands keeps digits that look like the prefix.
    fn without_trunk(&self, digits: &str) -> String {
        let found = self.trunk.as_ref().and_then(|(trunk, rule)| Some((trunk.captures(digits)?, rule)));
        let Some((groups, rule)) = found else { return digits.to_owned() };
        let mut national = String::new();
        if let Some(rule) = rule.filter(|_| groups.get(groups.len() - 1).is_some()) {
            groups.expand(rule, &mut national);
        }
        national += &digits[groups[0].len()..];
        let is_possible = self.lengths.contains(&national.len()) || self.is_too_long(&national);
        if is_possible && (self.fits(&national) || !self.fits(digits)) { national } else { digits.to_owned() }
    }

    /// The region and the national number of digits that are dialled here.
    fn dial(&'static self, digits: &str) -> Option<(&'static Self, String)> {
        let abroad = self.exit.as_ref().and_then(|exit| Some(&digits[exit.find(digits)?.end()..]));
        if let Some(abroad) = abroad.filter(|abroad| !abroad.starts_with('0')) {
            return international(abroad);
        }
        // The country code may be there without its plus.
        let after_code = digits.strip_prefix(&self.code).map(|rest| self.without_trunk(rest));
        let after_code =
            after_code.filter(|national| !self.fits(digits) && self.fits(national) || self.is_too_long(digits));
        Some((self, after_code.unwrap_or_else(|| self.without_trunk(digits))))
    }
}

fn international(digits: &str) -> Option<(&'static Region, String)> {
    let region = (1..=3).find_map(|length| Region::named(&format!("+{}", digits.get(..length)?)))?;
    Some((region, region.without_trunk(&digits[region.code.len()..])))
}

fn key_of(character: char) -> Option<char> {
    const KEYS: &[u8; 26] = b"22233344455566677778889999";
    match character.to_ascii_lowercase() {
        letter @ 'a'..='z' => Some(KEYS[letter as usize - 'a' as usize].into()),
        other => other.is_ascii_digit().then_some(other),
    }
}

/// Without any extension. `None` if it has too few digits or too many, or neither it nor `home` says its country.
pub(super) fn write_e164(text: &str, home: Option<&'static Region>, out: &mut String) -> Option<()> {
    static EXTENSION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?i)([0-9)])[\s,(-]*((e?xt?(ension|n)?|int(erno)?|anexo|dob|poste|#)[\s.:=]*[0-9].*|~\s*[0-9]{1,6}$)",
        )
        .expect("it is valid")
    });
    let mut plain = String::new();
    hil_matcher::text::transliterate(text.split(';').next()?, &mut plain);
    let plain = EXTENSION.replace(&plain[plain.find(|c: char| c == '+' || c.is_ascii_digit())?..], "$1");
    let has_plus = plain.starts_with('+');
    // After a country code this is the trunk prefix, even where the number is not in service.
    let plain = if has_plus || plain.starts_with("00") { plain.replacen("(0)", "", 1) } else { plain.into_owned() };
    let read = |text: &str| {
        let digits: String = text.chars().filter_map(key_of).collect();
        (digits.len() > *DIGITS.start()).then_some(())?;
        if has_plus {
            international(&digits).or_else(|| home?.dial(&digits).filter(|_| digits.starts_with('0')))
        } else {
            home?.dial(&digits)
        }
    };
    // Letters are keys in `1-800-FLOWERS`, and a remark in `202 555 0143 home`.
    let figures = plain.split(|c: char| c.is_ascii_alphabetic()).next()?;
    let is_whole = |(region, national): &(&Region, String)| region.lengths.contains(&national.len());
    let (region, national) = match read(figures) {
        number if figures.len() == plain.len() || number.as_ref().is_some_and(is_whole) => number?,
        number => read(&plain).filter(is_whole).or(number)?,
    };
    DIGITS.contains(&national.len()).then_some(())?;
    write!(out, "+{}{national}", region.code).ok()
}

fn digits_of(text: &str) -> String {
    let mut digits = text.to_owned();
    digits.retain(|character| character.is_ascii_digit());
    digits
}

/// Whether it is one number, with no extension or remark.
fn is_bare(text: &str) -> bool {
    text.chars()
        .all(|character| character.is_ascii_digit() || matches!(character, ' ' | '+' | '(' | ')' | '.' | '-' | '/'))
}

/// Of a number in international form.
pub fn country_code(text: &str) -> Option<&'static str> {
    international(&digits_of(text.strip_prefix('+')?)).map(|(region, _)| region.code.as_str())
}

/// The number with `#` for each digit, but for a country code and a leading 0.
pub fn phone_form(text: &str) -> Option<String> {
    let code = country_code(text).map_or(0, str::len);
    let has_trunk = if code > 0 { text.contains("(0)") } else { digits_of(text).starts_with('0') };
    let mut kept = 0..code + usize::from(has_trunk);
    let masked =
        text.chars().map(|character| if character.is_ascii_digit() && kept.next().is_none() { '#' } else { character });
    is_bare(text).then(|| masked.collect())
}

/// `None` if it does not fit, or differs only in how its digits are grouped, which depends on the area.
pub(super) fn in_form(text: &str, form: &str, home: Option<&'static Region>) -> Option<String> {
    let fits = |(own, wanted): (u8, u8)| if wanted == b'#' { own.is_ascii_digit() } else { own == wanted };
    if text.len() == form.len() && text.bytes().zip(form.bytes()).all(fits) {
        return None;
    }
    let (digits, prefix, places) =
        (digits_of(text), digits_of(form), form.bytes().filter(|&byte| byte == b'#').count());
    let marks = |text| str::chars(text).filter(|character| !character.is_ascii_digit() && *character != '#').dedup();
    if !is_bare(text) || marks(text).eq(marks(form)) && digits.len() == prefix.len() + places {
        return None;
    }
    let national = if text.starts_with('+') || form.starts_with('+') || digits.len() != prefix.len() + places {
        let (mut whole, region) =
            (String::new(), country_code(form).map_or(home, |code| Region::named(&format!("+{code}")))?);
        write_e164(text, home, &mut whole)?;
        whole[1..]
            .strip_prefix(&region.code)
            .filter(|national| text.starts_with('+') || region.fits(national))?
            .to_owned()
    } else {
        digits.strip_prefix(&prefix)?.to_owned()
    };
    let mut national = Some(national.chars()).filter(|_| national.len() == places)?;
    let regrouped = (text.starts_with('+') != form.starts_with('+')).then(|| grouped_like(text, form)).flatten();
    let form = regrouped.as_deref().unwrap_or(form);
    form.chars().map(|character| if character == '#' { national.next() } else { Some(character) }).collect()
}

/// The form with its `#` grouped as the last digits of `text` are, if they make as many groups.
fn grouped_like(text: &str, form: &str) -> Option<String> {
    let mut places = form.matches('#').count();
    let mut lengths = Vec::new();
    for group in text.rsplit(|character: char| !character.is_ascii_digit()).filter(|group| !group.is_empty()) {
        let length = group.len().min(places);
        lengths.extend((length > 0).then_some(length));
        places -= length;
    }
    let mut regrouped = String::new();
    for (is_digits, run) in &form.chars().chunk_by(|&character| character == '#') {
        regrouped += &if is_digits { "#".repeat(lengths.pop()?) } else { run.collect() };
    }
    (places == 0 && lengths.is_empty()).then_some(regrouped)
}
