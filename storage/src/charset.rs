//! What `encoding:` can name. `encoding_rs` has all but the mainframe's code pages.

use encoding_rs::Encoding;

use crate::{Error, Result};

/// The character of each byte in IBM's code page 37.
const PAGE_37: &str = concat!(
    "\u{0}\u{1}\u{2}\u{3}\u{9c}\u{9}\u{86}\u{7f}\u{97}\u{8d}\u{8e}\u{b}\u{c}\u{d}\u{e}\u{f}",
    "\u{10}\u{11}\u{12}\u{13}\u{9d}\u{85}\u{8}\u{87}\u{18}\u{19}\u{92}\u{8f}\u{1c}\u{1d}\u{1e}\u{1f}",
    "\u{80}\u{81}\u{82}\u{83}\u{84}\u{a}\u{17}\u{1b}\u{88}\u{89}\u{8a}\u{8b}\u{8c}\u{5}\u{6}\u{7}",
    "\u{90}\u{91}\u{16}\u{93}\u{94}\u{95}\u{96}\u{4}\u{98}\u{99}\u{9a}\u{9b}\u{14}\u{15}\u{9e}\u{1a}",
    " \u{a0}âäàáãåçñ¢.<(+|&éêëèíîïìß!$*);¬-/ÂÄÀÁÃÅÇÑ¦,%_>?øÉÊËÈÍÎÏÌ`:#@'=\"",
    "Øabcdefghi«»ðýþ±°jklmnopqrªºæ¸Æ¤µ~stuvwxyz¡¿ÐÝÞ®^£¥·©§¶¼½¾[]¯¨´×",
    "{ABCDEFGHI\u{ad}ôöòóõ}JKLMNOPQR¹ûüùúÿ\\÷STUVWXYZ²ÔÖÒÓÕ0123456789³ÛÜÙÚ\u{9f}",
);

/// Each page's number, the characters of page 37 that it moves, and what it has in their places.
const PAGES: [(u16, &str, &str); 13] = [
    (37, "", ""),
    (273, "ä¢|ß!¬Ä¦@~^§[]{ö}ü\\ÖÜ", "{Ä!~Ü^[ö§ß¢@¬|ä¦ü}Ö\\]"),
    (277, "å¢|!$¬Å¦ø#@ØæÆ¤~^[]{}ü", "}#!¤Å^$ø¦ÆØ@{[]ü¢¬|æå~"),
    (278, "äå¢|é!$¬ÄÅ¦`#@¤~^§[]{ö}üÖ", "{}§!`¤Å^#$öéÄÖ]ü¢[¬|ä¦å~@"),
    (280, "àç¢|éèì!¬¦`#@°~^£§[]{ò}ù\\", "{\\°!]}~é^òù£§[ì¢#@¬|à¦è`ç"),
    (284, "ñ¢!Ñ¦#~^[]¨", "¦[]#ñÑ¨¢^!~"),
    (285, "¢$~^£[¯", "$£‾¢[^~"),
    (297, "àç¢|éè!¬¦`#@°µ~^£§[]¨{}ù\\", "@\\°!{}§^ùµ£à[`¨¢#]¬|~éè¦ç"),
    (500, "¢|!¬^[]", "[!]^¢¬|"),
    (1047, "¬Ý^[]¨", "^[¬Ý¨]"),
    (1140, "¤", "€"),
    (1141, "ä¢|ß!¬Ä¦@¤~^§[]{ö}ü\\ÖÜ", "{Ä!~Ü^[ö§€ß¢@¬|ä¦ü}Ö\\]"),
    (1148, "¢|!¬¤^[]", "[!]^€¢¬|"),
];

pub(crate) enum Charset {
    Standard(&'static Encoding),
    Ebcdic(Vec<char>),
}

impl Charset {
    /// UTF-8 if there is no label.
    pub fn named(label: Option<&str>) -> Result<Self> {
        let label = label.unwrap_or("utf-8");
        if let Some(encoding) = Encoding::for_label_no_replacement(label.as_bytes()) {
            return Ok(Self::Standard(encoding));
        }
        let name = label.to_ascii_lowercase();
        let number = ["cp", "ibm-", "ibm"].iter().find_map(|prefix| name.strip_prefix(prefix)?.parse().ok());
        let number = if name == "ebcdic" { Some(37) } else { number };
        let Some((_, moved, placed)) = PAGES.iter().find(|(page, ..)| Some(*page) == number) else {
            return Err(Error::new(format!("`{label}` is not a known encoding"))
                .hint("common ones are 'utf-8', 'utf-16le' and 'windows-1252'"));
        };
        let character = |wanted: char| {
            moved.chars().zip(placed.chars()).find(|pair| pair.0 == wanted).map_or(wanted, |pair| pair.1)
        };
        // A mainframe ends lines with "next line".
        Ok(Self::Ebcdic(PAGE_37.replace('\u{85}', "\n").chars().map(character).collect()))
    }

    pub fn is_ebcdic(&self) -> bool {
        matches!(self, Self::Ebcdic(_))
    }

    /// `None` if the bytes are not text in it.
    pub fn decode(&self, bytes: &[u8]) -> Option<String> {
        match self {
            Self::Standard(encoding) => {
                encoding.decode_without_bom_handling_and_without_replacement(bytes).map(Into::into)
            }
            Self::Ebcdic(page) => Some(bytes.iter().map(|&byte| page[usize::from(byte)]).collect()),
        }
    }
}
