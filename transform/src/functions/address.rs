//! The parts of an address that is written in one line. It is read from its end, where the forms are most regular.

use std::sync::LazyLock;

use hil_lang::Diagnostic;
use regex::Regex;

use super::Shape::Text;
use super::words::Words;
use super::{Builtin, builtin};

pub(super) const FUNCTIONS: &[Builtin] = &[builtin(&["address_part"], &[Text, Text], Text, |args| {
    let (text, name) = (args.text(0), args.text(1));
    if let Some(unknown) =
        (0..args.arrays[1].len()).filter_map(name).find(|name| AddressParts::default().named(name).is_none())
    {
        let error = Diagnostic::error(format!("an address has no part '{unknown}'"));
        return Err(error.hint("its parts are 'street', 'town', 'region', 'postcode' and 'country'").into());
    }
    Ok(args.slices(|row| AddressParts::of(text(row)?).named(name(row)?)))
})];

const COUNTRIES: &str = "usa?|u[.]s(?:[.]a)?|united states(?: of america)?|uk|gb|united kingdom|great britain|england|scotland|wales|\
northern ireland|ireland|canada|australia|new zealand|germany|deutschland|france|austria|österreich|switzerland|schweiz|suisse|\
belgium|belgique|netherlands|nederland|spain|españa|italy|italia";

/// Of the United States, Canada and Australia.
static REGION_CODES: Words = Words::new(
    "AL AK AZ AR CA CO CT DE DC FL GA HI ID IL IN IA KS KY LA ME MD MA MI MN MS MO MT NE NV NH NJ NM NY NC ND OH \
OK OR PA PR RI SC SD TN TX UT VT VA WA WV WI WY AB BC MB NB NL NS NT NU ON PE QC SK YT ACT NSW QLD SA TAS VIC",
);

/// The same by name, and the counties of Britain that do not end in "shire".
static REGION_NAMES: Words = Words::new(
    "alabama,alaska,arizona,arkansas,california,colorado,connecticut,delaware,florida,georgia,hawaii,idaho,\
illinois,indiana,iowa,kansas,kentucky,louisiana,maine,maryland,massachusetts,michigan,minnesota,mississippi,missouri,montana,\
nebraska,nevada,new jersey,new mexico,new york,north carolina,north dakota,ohio,oklahoma,oregon,pennsylvania,rhode island,\
south carolina,south dakota,tennessee,texas,utah,vermont,virginia,washington,west virginia,wisconsin,wyoming,alberta,\
british columbia,manitoba,new brunswick,newfoundland and labrador,nova scotia,ontario,prince edward island,quebec,québec,\
saskatchewan,yukon,new south wales,northern territory,queensland,south australia,tasmania,victoria,western australia,cornwall,\
county durham,cumbria,devon,dorset,east sussex,essex,fife,greater london,greater manchester,kent,merseyside,middlesex,norfolk,\
northumberland,powys,somerset,suffolk,surrey,tyne and wear,west midlands,west sussex",
);

static STREET_WORDS: Words = Words::new(
    "street st road rd avenue ave av lane ln drive dr close court ct crescent cres place pl way terrace \
boulevard blvd parade circuit circle highway hwy parkway pkwy square sq grove gardens row trail mews walk",
);
static DIRECTIONS: Words = Words::new("n s e w ne nw se sw");
/// A number after one of these is seldom a postcode, and a part that has one is seldom a town.
static UNIT_WORDS: Words =
    Words::new("flat apt apartment unit suite ste floor level room box postfach bp building etage rear");

/// A part that is not there is empty. Whatever is not recognised stays in the street.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AddressParts<'a> {
    pub street: &'a str,
    pub town: &'a str,
    pub region: &'a str,
    pub postcode: &'a str,
    pub country: &'a str,
}

fn trimmed(text: &str) -> &str {
    text.trim_matches(|character: char| character.is_whitespace() || ",;".contains(character))
}

fn is_among(words: &Words, word: &str) -> bool {
    let word = word.trim_matches(['.', ',']);
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

fn has_digit(text: &str) -> bool {
    text.contains(|character: char| character.is_ascii_digit())
}

/// As "Ground Floor" and "Flat B" are, and the towns "Kangaroo Flat" and "Box Hill" are not.
fn is_unit(segment: &str) -> bool {
    static QUALIFIERS: Words =
        Words::new("po p.o gpo post office ground top first second third garden basement lower upper no");
    let words = || segment.split_whitespace();
    words().any(|word| is_among(&UNIT_WORDS, word))
        && words().all(|word| word.len() == 1 || is_among(&UNIT_WORDS, word) || is_among(&QUALIFIERS, word))
}

fn last_word(text: &str) -> &str {
    text.rsplit([' ', ',', ';', '\n']).next().unwrap_or_default()
}

/// What comes before the last comma or line end, and after it.
fn last_segment(text: &str) -> Option<(&str, &str)> {
    text.rsplit_once([',', ';', '\n']).map(|(before, last)| (trimmed(before), trimmed(last)))
}

/// What comes before a match, and its groups.
fn split_at<'a, const N: usize>(pattern: &Regex, text: &'a str) -> Option<(&'a str, [&'a str; N])> {
    let groups = pattern.is_match(text).then(|| pattern.captures(text))??;
    Some((trimmed(&text[..groups.get(1)?.start()]), groups.extract().1))
}

/// A code, or a name that has a segment of its own after a town's.
fn split_region(text: &str) -> Option<(&str, &str)> {
    let code = last_word(text);
    let before = trimmed(&text[..text.len() - code.len()]);
    // "Ct" and "NE" also end streets, which then have no town before them.
    let ends_street = is_among(&STREET_WORDS, code) || is_among(&DIRECTIONS, code);
    let has_town = || split_town(before, true).is_some();
    let bare = code.trim_end_matches('.');
    if REGION_CODES.iter().any(|known| known == bare || code.len() == 3 && known.eq_ignore_ascii_case(code))
        && !before.is_empty()
        && (!ends_street || has_town())
    {
        return Some((before, code));
    }
    let (before, name) = last_segment(text)?;
    let is_name = |name: String| name.ends_with("shire") || REGION_NAMES.contains(&name);
    (is_name(name.to_lowercase()) && split_town(before, false).is_some()).then_some((before, name))
}

/// The street and the town. Without a comma between them, it takes a postcode or a region to be sure that it `is_there`.
fn split_town(text: &str, is_there: bool) -> Option<(&str, &str)> {
    let (before, last) = last_segment(text).unwrap_or(("", text));
    let words: Vec<&str> = last.split_whitespace().collect();
    if !has_digit(last) {
        let is_name =
            |word: &str| word.len() > 1 && word.chars().all(char::is_alphabetic) && !is_among(&UNIT_WORDS, word);
        let has_street = has_digit(before) && before.split([' ', ',']).any(is_name);
        let is_town = (has_street || !is_among(&STREET_WORDS, last_word(last)))
            && !if is_there { is_unit(last) } else { words.iter().any(|word| is_among(&UNIT_WORDS, word)) };
        return (is_town && (is_there || !before.is_empty())).then_some((before, last));
    }
    let after_number = words.iter().rposition(|word| has_digit(word))? + 1;
    let mut end = match words.iter().skip(2).position(|word| is_among(&STREET_WORDS, word)) {
        Some(place) => (place + 3).max(after_number),
        None if after_number > 1 => after_number,
        None => return None,
    };
    end += usize::from(words.get(end).is_some_and(|word| is_among(&DIRECTIONS, word)));
    let start = words.get(end).filter(|_| is_there)?.as_ptr().addr() - text.as_ptr().addr();
    Some((trimmed(&text[..start]), &text[start..]))
}

impl<'a> AddressParts<'a> {
    pub fn of(text: &'a str) -> Self {
        static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
            [
                &format!(r"(?i)(?:[,;\n]\s*|[0-9][a-z]{{0,2}}\s+)({COUNTRIES})\.?$"),
                r"(?i)[\s,;]([a-z]{1,2}[0-9][a-z0-9]? ?[0-9][abd-hjlnp-uw-z]{2}|[a-z][0-9][a-z] ?[0-9][a-z][0-9]|[0-9]{5}-[0-9]{4}|[0-9]{4,5})$",
                r"[\s,;]((?:[A-Z]{1,2}-)?[0-9]{5}|(?:[A-Z]{1,2}-)?[0-9]{4}(?: ?[A-Z]{2}\b)?)[\s,]+(\pL[^0-9,;\n]+(?: [0-9]{1,2}(?:er?)?)?)$",
            ]
            .map(|pattern| Regex::new(pattern).expect("it is valid"))
        });
        let ([country, postcode_last, postcode_first], whole) = (&*PATTERNS, trimmed(text));
        let (rest, [country]) = split_at(country, whole).unwrap_or((whole, [""]));
        let is_postcode = |before: &str| {
            let is_town = |(_, last)| !has_digit(last) && !is_unit(last);
            !is_among(&UNIT_WORDS, last_word(before)) || last_segment(before).is_some_and(is_town)
        };
        let (before_region, late_region) =
            split_region(rest).filter(|(before, _)| postcode_last.is_match(before)).unwrap_or((rest, ""));
        let (rest, postcode) = match (split_at(postcode_last, before_region), split_at(postcode_first, rest)) {
            (Some((before, [postcode])), _) if is_postcode(before) => (before, postcode),
            (_, Some((street, [postcode, town])))
                if is_postcode(street) && !is_among(&STREET_WORDS, last_word(town)) =>
            {
                return Self { street, town, region: "", postcode, country };
            }
            _ => (rest, ""),
        };
        let (rest, region) = split_region(rest).unwrap_or((rest, if postcode.is_empty() { "" } else { late_region }));
        let is_number = postcode.bytes().all(|byte| byte.is_ascii_digit());
        match split_town(rest, !postcode.is_empty() || !region.is_empty()) {
            // "Hauptstraße 1234" is no town with its postcode.
            Some((street, town)) if !street.is_empty() || !region.is_empty() || !is_number => {
                Self { street, town, region, postcode, country }
            }
            None if !postcode.is_empty() && (!is_number || postcode.len() == 5 && has_digit(rest)) => {
                Self { street: rest, town: "", region, postcode, country }
            }
            _ => Self { street: whole, ..Self::default() },
        }
    }

    fn named(self, name: &str) -> Option<&'a str> {
        Some(match name {
            "street" => self.street,
            "town" => self.town,
            "region" => self.region,
            "postcode" => self.postcode,
            "country" => self.country,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::AddressParts;

    #[test]
    fn usual_forms() {
        for (line, parts) in [
            ("12 Elm St, Apt 4, Springfield, IL 62704-1234, USA", "12 Elm St, Apt 4|Springfield|IL|62704-1234|USA"),
            ("900 Oak Ave NW Salt Lake City UT 84101", "900 Oak Ave NW|Salt Lake City|UT|84101|"),
            ("5 Pine Rd, New York, New York 10001", "5 Pine Rd|New York|New York|10001|"),
            ("18 Mill Place, Kangaroo Flat 3555", "18 Mill Place|Kangaroo Flat||3555|"),
            ("2 Main St, Box Hill VIC 3128", "2 Main St|Box Hill|VIC|3128|"),
            ("5 Pine Rd, Washington 20001", "5 Pine Rd|Washington||20001|"),
            ("PO Box 1234, Dover, DE 19901", "PO Box 1234|Dover|DE|19901|"),
            ("12 OAK CT, FERNY GROVE 40550", "12 OAK CT|FERNY GROVE||40550|"),
            ("Flat 2, 10 High Street, Guildford, Surrey, GU1 3AA", "Flat 2, 10 High Street|Guildford|Surrey|GU1 3AA|"),
            ("3 Park Lane St Albans AL1 1AA", "3 Park Lane|St Albans||AL1 1AA|"),
            ("7 ORCHARD ST, FENNBRIDGE", "7 ORCHARD ST|FENNBRIDGE|||"),
            ("301 Front St W, Toronto, ON M5V 2T6, Canada", "301 Front St W|Toronto|ON|M5V 2T6|Canada"),
            ("4/12 Smith St, Fitzroy VIC 3065", "4/12 Smith St|Fitzroy|VIC|3065|"),
            ("12 Smith St, Sydney 2000 NSW", "12 Smith St|Sydney|NSW|2000|"),
            (
                "Hauptstraße 5a, 60311 Frankfurt am Main, Deutschland",
                "Hauptstraße 5a|Frankfurt am Main||60311|Deutschland",
            ),
            ("Am Markt 3 01067 Dresden", "Am Markt 3|Dresden||01067|"),
            ("12 rue de France, 75002 Paris Cedex 2", "12 rue de France|Paris Cedex 2||75002|"),
        ] {
            let AddressParts { street, town, region, postcode, country } = AddressParts::of(line);
            assert_eq!([street, town, region, postcode, country].join("|"), parts);
        }
    }

    #[test]
    fn a_street_alone_stays_whole() {
        for line in [
            "12 OAK CT",
            "Rose Cottage, Mill Lane",
            "12, High Street",
            "Apt 4, 1234 Main Street",
            "12 Elm St, Suite 1200",
            "PO Box 12345",
            "Hauptstraße 1234",
            "behind the mill",
        ] {
            assert_eq!(AddressParts::of(line), AddressParts { street: line, ..AddressParts::default() });
        }
    }
}
