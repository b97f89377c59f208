//! Joda-Time's patterns, such as `dd/MMM/yyyy HH:mm`, in English.

use chrono::{Datelike, Month, NaiveDate, TimeDelta, Timelike, Weekday};
use itertools::Itertools;

use crate::java::cursor::Cursor;
use crate::{Moment, Result, Zone};

const LETTERS: &str = "GCYxweEyDMdaKhHkmsSzZ";
const DAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const ZONE_NAMES: [(&str, i32); 11] = [
    ("UTC", 0),
    ("UT", 0),
    ("GMT", 0),
    ("EST", -5),
    ("EDT", -4),
    ("CST", -6),
    ("CDT", -5),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
];

#[derive(Clone, Debug)]
enum Part {
    Literal(char),
    /// A letter, and how many times it is written.
    Field(char, usize),
}

#[derive(Clone, Debug)]
pub(crate) struct DatePattern {
    parts: Vec<Part>,
    /// A year of two digits is within 80 years before this one and 20 after.
    this_year: i32,
}

fn months() -> impl Iterator<Item = &'static str> {
    (1..=12).filter_map(|number| Month::try_from(number).ok()).map(|month| month.name())
}

/// The number, from 1, of the name that comes next in full or by its first three letters.
fn named(cursor: &mut Cursor, mut names: impl Iterator<Item = &'static str>) -> Option<i32> {
    names.position(|name| cursor.eat(name) || cursor.eat(&name[..name.len().min(3)])).map(|place| place as i32 + 1)
}

impl Part {
    fn is_numeric(&self) -> bool {
        matches!(*self, Self::Field(letter, count) if !"GEazZ".contains(letter) && (letter != 'M' || count < 3))
    }
}

impl DatePattern {
    pub fn new(pattern: &str, now: Moment) -> Result<Self> {
        let (mut parts, mut chars, mut is_quoted) = (Vec::new(), pattern.chars().peekable(), false);
        while let Some(next) = chars.next() {
            if next == '\'' && chars.next_if_eq(&'\'').is_none() {
                is_quoted = !is_quoted;
            } else if is_quoted || !next.is_ascii_alphabetic() {
                parts.push(Part::Literal(next));
            } else if LETTERS.contains(next) {
                parts.push(Part::Field(next, 1 + chars.peeking_take_while(|&same| same == next).take(99).count()));
            } else {
                return Err(format!(
                    "`{next}` means nothing in the date pattern '{pattern}'; put plain letters in quotes"
                ));
            }
        }
        Ok(Self { parts, this_year: now.local().year() })
    }

    pub fn format(&self, moment: Moment) -> String {
        let (time, is_utc) = (moment.local(), moment.offset() == 0);
        let text = |part: &Part| {
            let (letter, count) = match *part {
                Part::Literal(character) => return character.to_string(),
                Part::Field(letter, count) => (letter, count),
            };
            let name = |name: &str| if count < 4 { &name[..3] } else { name }.to_owned();
            let number = match letter {
                'G' => return if time.year() > 0 { "AD" } else { "BC" }.to_owned(),
                'a' => return if time.hour() < 12 { "AM" } else { "PM" }.to_owned(),
                'E' => return name(DAYS[time.weekday().num_days_from_monday() as usize]),
                'M' if count > 2 => return name(months().nth(time.month0() as usize).unwrap_or("---")),
                'S' => {
                    return format!("{:0<count$}", format!("{:03}", time.nanosecond() / 1_000_000))[..count].to_owned();
                }
                'z' if count < 4
                    && let Some((_, short)) = moment.zone_names() =>
                {
                    return short;
                }
                'Z' if count > 2
                    && let Some((name, _)) = moment.zone_names() =>
                {
                    return name.to_owned();
                }
                'z' if is_utc && count > 3 => return "Coordinated Universal Time".to_owned(),
                'z' | 'Z' if is_utc && (letter == 'z' || count > 2) => return "UTC".to_owned(),
                'z' | 'Z' => return moment.offset_text(if letter == 'Z' && count == 1 { "" } else { ":" }),
                'C' => time.year() / 100,
                'y' | 'Y' | 'x' => {
                    let year = if letter == 'x' { time.iso_week().year() } else { time.year() };
                    if count == 2 { year.abs() % 100 } else { year }
                }
                'w' => time.iso_week().week() as i32,
                'e' => time.weekday().number_from_monday() as i32,
                'D' => time.ordinal() as i32,
                'M' => time.month() as i32,
                'd' => time.day() as i32,
                'K' => time.hour() as i32 % 12,
                'h' => time.hour12().1 as i32,
                'H' => time.hour() as i32,
                'k' => (time.hour() as i32 + 23) % 24 + 1,
                'm' => time.minute() as i32,
                _ => time.second() as i32,
            };
            format!("{number:0count$}")
        };
        self.parts.iter().map(text).collect()
    }

    /// Reads from the front of `cursor`. The result is seen from the zone that the text names or else from `zone`,
    /// which also stands in for a missing offset.
    pub fn read(&self, cursor: &mut Cursor, zone: Zone) -> Option<Moment> {
        let moment = self.read_keeping_offset(cursor, zone)?;
        let is_named = self.parts.iter().any(|part| matches!(part, Part::Field('z', _) | Part::Field('Z', 3..)));
        if is_named { Some(moment) } else { zone.at(moment.millis()) }
    }

    /// The same, but the result is also seen from an offset that the text has.
    pub fn read_keeping_offset(&self, cursor: &mut Cursor, zone: Zone) -> Option<Moment> {
        let (mut fields, mut own_zone) = (Vec::new(), zone);
        for (place, part) in self.parts.iter().enumerate() {
            match *part {
                Part::Literal(character) => cursor.eat(character.encode_utf8(&mut [0; 4])).then_some(())?,
                Part::Field('z', _) => {
                    own_zone = Zone::Fixed(3600 * ZONE_NAMES.iter().find(|(name, _)| cursor.eat(name))?.1)
                }
                Part::Field('Z', 1 | 2) => own_zone = Zone::Fixed(cursor.offset()?),
                Part::Field('Z', _) => {
                    let (name, rest) = cursor.0.split_at(cursor.0.find(char::is_whitespace).unwrap_or(cursor.0.len()));
                    (own_zone, cursor.0) = (name.parse().ok()?, rest);
                }
                Part::Field(letter, count) => {
                    let is_tight = self.parts.get(place + 1).is_some_and(Part::is_numeric);
                    fields.push((letter, self.field(cursor, letter, count, is_tight)?));
                }
            }
        }
        own_zone.local(assembled(&fields)?)
    }

    /// `is_tight` if another number follows with nothing between.
    fn field(&self, cursor: &mut Cursor, letter: char, count: usize, is_tight: bool) -> Option<i32> {
        match letter {
            'G' => named(cursor, ["AD"].into_iter()),
            'a' => named(cursor, ["AM", "PM"].into_iter()),
            'E' => named(cursor, DAYS.into_iter()),
            'M' if count > 2 => named(cursor, months()),
            'S' => cursor.share(1000, count).map(|millis| millis as i32),
            'y' | 'Y' | 'x' => {
                let before = cursor.0.len();
                let year = cursor.signed(if is_tight { count } else { 9 })?;
                let first = self.this_year - 80;
                Some(if count == 2 && before - cursor.0.len() == 2 {
                    first + (year - first).rem_euclid(100)
                } else {
                    year
                })
            }
            _ => cursor.digits(count.max(if letter == 'D' { 3 } else { 2 }))?.try_into().ok(),
        }
    }
}

fn assembled(fields: &[(char, i32)]) -> Option<chrono::NaiveDateTime> {
    let get = |letters: &str| fields.iter().rfind(|(letter, _)| letters.contains(*letter)).map(|&(_, value)| value);
    let or_one = |letters: &str| get(letters).unwrap_or(1) as u32;
    // A month or a day with no year is in a leap year.
    let year = get("yYx").unwrap_or(if get("MdD").is_some() { 2000 } else { 1970 });
    let mut date = match (get("D"), get("w")) {
        (Some(day), _) => NaiveDate::from_yo_opt(year, day as u32)?,
        (_, Some(week)) if get("d").is_none() => NaiveDate::from_isoywd_opt(year, week as u32, Weekday::Mon)?,
        _ => NaiveDate::from_ymd_opt(year, or_one("M"), or_one("d"))?,
    };
    if let Some(day) = get("eE") {
        let days = Some(day).filter(|day| (1..8).contains(day))? - date.weekday().number_from_monday() as i32;
        date = date.checked_add_signed(TimeDelta::days(days.into()))?;
    }
    let within = |letters: &str, least, most, wrap| {
        get(letters).map(|hour| (least..=most).contains(&hour).then_some(hour % wrap))
    };
    let of_half_day = within("h", 1, 12, 12).or(within("K", 0, 11, 12)).unwrap_or(Some(0));
    let hour = within("H", 0, 23, 24)
        .or(within("k", 1, 24, 24))
        .unwrap_or(of_half_day.map(|hour| hour + 12 * (or_one("a") as i32 - 1)))?;
    let [minute, second, milli] = ["m", "s", "S"].map(|letter| get(letter).unwrap_or(0) as u32);
    date.and_hms_milli_opt(hour as u32, minute, second, milli)
}
