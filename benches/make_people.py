"""Generate dirty person records with known duplicates.

    python3 benches/make_people.py N SEED OUTDIR [--vocab FILE]

Writes records.csv, truth.csv and SOURCE.md. People live in households, change address, surname and
contact details over time, and are recorded one to six times. Every record is equally noisy, so noise
does not betray a duplicate. The rates are chosen, not fitted to real data. The default word lists,
in vocab.json, are model-written and their cities are invented.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import islice
from pathlib import Path

from population import Home, Person, Population, Vocab, ascii_fold

HEADER = "id,first_name,surname,dob,street_address,city,postcode,email,phone,source,updated_at"
RECORDS_PER_PERSON = {1: 72, 2: 15.5, 3: 6.5, 4: 3.5, 5: 1.5, 6: 1}  # mean 1.5
SHORT = {
    "Street": "St",
    "Place": "Pl",
    "Crescent": "Cres",
    "Avenue": "Ave",
    "Road": "Rd",
    "Circuit": "Cct",
    "Close": "Cl",
    "Drive": "Dr",
    "Court": "Ct",
}
KEY_ROWS = ["1234567890", "qwertyuiop", "asdfghjkl", "zxcvbnm"]
NEAR_KEYS = {k: row[max(i - 1, 0) : i] + row[i + 1 : i + 2] for row in KEY_ROWS for i, k in enumerate(row)}
SOUNDALIKES = [
    ("ph", "f"),
    ("ck", "k"),
    ("ie", "y"),
    ("ee", "ea"),
    ("ll", "l"),
    ("son", "sen"),
    ("Mc", "Mac"),
    ("z", "s"),
    ("C", "K"),
    ("y", "i"),
    ("er", "ar"),
    ("m", "rn"),
]
FIRST_UPDATE, LAST_UPDATE = date(2015, 1, 1).toordinal(), date(2025, 12, 31).toordinal()


@dataclass(frozen=True)
class Source:
    name: str
    noise: float  # multiplies every error rate
    no_dob: float
    no_address: float
    no_email: float
    no_phone: float
    phone_format: str
    upper_case: bool = False


SOURCES = {
    Source("crm", 1.0, 0.10, 0.05, 0.25, 0.20, "{}-{}-{}"): 35,
    Source("billing", 0.6, 0.05, 0.01, 0.50, 0.30, "{}{}{}", upper_case=True): 25,
    Source("web", 1.0, 0.30, 0.25, 0.02, 0.45, "+1 {} {} {}"): 25,
    Source("call_centre", 2.0, 0.20, 0.15, 0.65, 0.05, "({}) {}-{}"): 15,
}


class Generator(Population):
    """A population as its sources record it, with their gaps and errors."""

    def __init__(self, vocab: Vocab, seed: int) -> None:
        super().__init__(vocab, seed)
        self.nicknames = vocab["nicknames"]
        self.source = self.sampler(SOURCES)
        self.record_count = self.sampler(RECORDS_PER_PERSON)

    def typo(self, text: str) -> str:
        if len(text) < 3:
            return text
        at, kind = self.below(len(text) - 1), self.roll()
        if kind < 0.20:
            fits = [pair for pair in SOUNDALIKES if pair[0] in text]
            if fits:
                return text.replace(*self.pick(fits), 1)
        if kind < 0.50:
            return text[: at + 1] + self.pick(NEAR_KEYS.get(text[at + 1].lower(), "e")) + text[at + 2 :]
        if kind < 0.70:
            return text[:at] + text[at + 1 :]
        if kind < 0.82:
            return text[: at + 1] + text[at:]
        return text[:at] + text[at + 1] + text[at] + text[at + 2 :]

    def digit_slip(self, digits: str) -> str:
        at = self.below(len(digits) - 1)
        if self.roll() < 0.4:
            return digits[:at] + digits[at + 1] + digits[at] + digits[at + 2 :]
        return digits[: at + 1] + self.pick(NEAR_KEYS[digits[at + 1]]) + digits[at + 2 :]

    def recorded_name(self, person: Person, noise: float) -> tuple[str, str]:
        first, last, kind = person.first, person.surname, self.roll() / noise
        if kind < 0.08:
            first = self.pick(self.nicknames.get(first, [first]))
        elif kind < 0.10:
            first = first[0]
        elif kind < 0.16:
            first = self.typo(first)
        elif kind < 0.175:
            first = ""
        kind = self.roll() / noise
        if kind < 0.07:
            last = self.typo(last)
        elif kind < 0.08:
            last = ""
        if self.roll() < 0.3:
            first, last = ascii_fold(first), ascii_fold(last)
        return (last, first) if self.roll() < 0.02 * noise else (first, last)

    def recorded_dob(self, person: Person, noise: float) -> str:
        year, month, day = date.fromordinal(person.born).isoformat().split("-")
        kind = self.roll() / noise
        if kind < 0.05 and day <= "12":
            month, day = day, month
        elif 0.05 <= kind < 0.07:
            year = str(int(year) + self.pick((-10, -1, 1, 10)))
        elif 0.07 <= kind < 0.09:
            day = self.digit_slip(day)  # may give an impossible date
        elif 0.09 <= kind < 0.10:
            month = day = "01"
        elif 0.10 <= kind < 0.105:
            return "1900-01-01"
        return f"{year}-{month}-{day}"

    def recorded_home(self, person: Person, noise: float) -> Home:
        street, city, postcode = person.home
        if self.roll() < 0.3:
            street = street.partition(" Apt ")[0]
        if self.roll() < 0.35:
            street = " ".join([SHORT.get(word, word) for word in street.split()])
        if self.roll() < 0.08 * noise:
            street = self.typo(street)
        if self.roll() < 0.03 * noise:
            city = self.typo(city)
        kind = self.roll() / noise
        if kind < 0.07:
            postcode = self.digit_slip(postcode) if kind < 0.03 else ""
        return street, city, postcode

    def record(self, person: Person, day: int) -> str:
        source, roll = self.source(), self.roll
        noise, dob, home, email, phone = source.noise, "", ("", "", ""), "", ""
        if roll() > source.no_dob:
            dob = self.recorded_dob(person, noise)
        if roll() > source.no_address:
            home = self.recorded_home(person, noise)
        if roll() > source.no_email:
            email = self.typo(person.email) if roll() < 0.04 * noise else person.email
        if roll() > source.no_phone:
            digits = self.digit_slip(person.phone) if roll() < 0.04 * noise else person.phone
            phone = source.phone_format.format(digits[:3], digits[3:6], digits[6:])
        cells = ",".join((*self.recorded_name(person, noise), dob, *home, email, phone))
        return f"{cells.upper() if source.upper_case else cells},{source.name},{date.fromordinal(day)}"

    def rows(self) -> Iterator[tuple[int, str]]:
        """Endless (entity number, CSV line without the id)."""
        entity = 0
        while True:
            for person in self.household():
                days = [FIRST_UPDATE + self.below(LAST_UPDATE - FIRST_UPDATE) for _ in range(self.record_count())]
                for nth, day in enumerate(sorted(days)):
                    person = self.later(person) if nth else person
                    yield entity, self.record(person, day)
                entity += 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("n", type=int)
    parser.add_argument("seed", type=int)
    parser.add_argument("outdir", type=Path)
    parser.add_argument("--vocab", type=Path, default=Path(__file__).with_name("vocab.json"), help="word lists")
    args = parser.parse_args()
    generator = Generator(json.loads(args.vocab.read_text(encoding="utf-8")), args.seed)
    rows = list(islice(generator.rows(), args.n))
    generator.rng.shuffle(rows)
    args.outdir.mkdir(parents=True, exist_ok=True)
    with (
        open(args.outdir / "records.csv", "w", encoding="utf-8", newline="") as records,
        open(args.outdir / "truth.csv", "w", encoding="utf-8", newline="") as truth,
    ):
        records.write(HEADER + "\n")
        truth.write("id,entity\n")
        for row, (entity, line) in enumerate(rows):
            assert line.count(",") == 9 and '"' not in line, "a word list entry needs CSV quoting"
            records.write(f"r{row:08d},{line}\n")
            truth.write(f"r{row:08d},{entity}\n")
    (args.outdir / "SOURCE.md").write_text(
        f"- Origin: `make_people.py {args.n} {args.seed}`; wholly synthetic.\n"
        "- Labels: the generator's own.\n"
        f"- Word lists: {args.vocab.name}.\n",
        encoding="utf-8",
    )


if __name__ == "__main__":
    main()
