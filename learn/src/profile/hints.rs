//! What a column's name suggests. The words are English, German, French, Spanish, Russian, Chinese and Arabic.

use hil_matcher::text::normalize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hint {
    Origin,
    Change,
    Birth,
    Email,
    Phone,
    Website,
    Postcode,
    Place,
    Street,
    Organisation,
    GivenName,
    FamilyName,
    Amount,
    Id,
    Name,
}

/// The first row that fits counts. A word fits a word of the name, or the whole name run together; with `*`, any part.
const WORDS: [(Hint, &str); 15] = [
    (Hint::Origin, "source origin system datasource quelle fuente источник 来源"),
    (Hint::Birth, "*birth dob born bday *geburt *naissance *nacimiento *рожден *出生 *生日 *الميلاد"),
    (
        Hint::Change,
        "*update *modif *change *edited *created *timestamp *lastseen *loaded *import asof *geandert *aktualis *更新",
    ),
    (Hint::Email, "*email mail courriel correo *почта *邮箱"),
    (Hint::Phone, "*phone tel *telefon mobile cell fax contactnumber contactno handy movil *телефон *电话 *手机 *هاتف"),
    (Hint::Website, "*website *homepage url web domain"),
    (Hint::Postcode, "*postcode *postal zip zipcode plz postleitzahl cp индекс 邮编"),
    (
        Hint::Place,
        "city town suburb state county province region country locality stadt ort wohnort land ville pays ciudad pais город страна 城市 المدينة",
    ),
    (Hint::Street, "*address addr *street *strasse adresse anschrift rue direccion calle адрес улица *地址 العنوان"),
    (
        Hint::Organisation,
        "*company *organisation *organization *affiliation *institution firm firma business employer supplier vendor entreprise societe empresa компания *公司",
    ),
    (Hint::GivenName, "*firstname first *given *forename fname vorname prenom nombre имя 名"),
    (Hint::FamilyName, "*surname *lastname last *familyname lname nachname familienname *apellido фамилия 姓"),
    (Hint::Amount, "*price amount cost salary balance total revenue preis betrag prix precio цена 价格"),
    (Hint::Id, "id uid uuid guid key pk rowid recid recordid customerid userid row index no nr number 编号"),
    (Hint::Name, "name fullname customer contact person nom фио 姓名 الاسم"),
];

/// Lower-cased, and split at case changes too: `custID2` is `cust`, `id` and `2`.
pub(crate) fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut before) = (String::new(), ' ');
    for character in name.chars() {
        if before.is_lowercase() && character.is_uppercase() || before.is_ascii_digit() != character.is_ascii_digit() {
            spaced.push(' ');
        }
        spaced.push(character);
        before = character;
    }
    let mut clean = String::new();
    normalize(&spaced, &mut clean);
    clean.split_whitespace().map(str::to_owned).collect()
}

impl Hint {
    pub fn of(name: &str) -> Option<Self> {
        let words = words(name);
        let whole = words.concat();
        let fits = |known: &str| match known.strip_prefix('*') {
            Some(part) => whole.contains(part),
            None => whole == known || words.iter().any(|word| word == known),
        };
        WORDS.iter().find(|(_, known)| known.split(' ').any(fits)).map(|&(hint, _)| hint)
    }
}

/// Whether one of the `known` words, which spaces part, is in the name or is all of it run together.
pub(crate) fn has_word(name: &str, known: &str) -> bool {
    let words = words(name);
    known.split_whitespace().any(|known| words.iter().any(|word| word == known) || words.concat() == known)
}

pub(crate) fn is_seller(name: &str) -> bool {
    has_word(name, "seller merchant retailer shop store vendor dealer site marketplace")
}

/// Whether the name is that of a record's own id, as `id` and `customer_id` are, and `tax_id` is not.
pub(crate) fn names_a_key(name: &str) -> bool {
    const KEYS: &str = "id uid uuid guid key pk rowid recid recordid customerid userid 编号";
    const COUNTED: &str = "record rec row customer cust client account acct contact member";
    // With a further word, as in `Supplier Part No`, the number is another thing's.
    const PARTIES: &str = "vendor supplier creditor debtor employee emp donor customer cust client member";
    const LIFELONG: &str = "tax vat national social soc sec ssn passport nhs";
    let has = |known: &str| has_word(name, known);
    let is_party_code = words(name).len() == 2 && has(PARTIES) && has("no nr num number code");
    (has(KEYS) || has(COUNTED) && has("no nr num number") || is_party_code) && !has(LIFELONG)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_in_any_style() {
        for (name, hint) in [
            ("First Name", Some(Hint::GivenName)),
            ("LastModified", Some(Hint::Change)),
            ("E-mail Address", Some(Hint::Email)),
            ("Geburtsdatum", Some(Hint::Birth)),
            ("Фамилия", Some(Hint::FamilyName)),
            ("hotel", None),
        ] {
            assert_eq!(Hint::of(name), hint, "{name}");
        }
        assert!(["ID", "custID", "Account No", "Vendor No", "SupplierCode"].into_iter().all(names_a_key));
        assert!(!["soc_sec_id", "street_number", "paid", "Supplier Part No"].into_iter().any(names_a_key));
    }
}
