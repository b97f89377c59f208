"""True facts about invented people: households, and how their details change over time."""

import random
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import accumulate
from typing import TypedDict, TypeVar

T = TypeVar("T")
Home = tuple[str, str, str]  # street address, city, postcode

PEOPLE_PER_HOUSEHOLD = {1: 50, 2: 28, 3: 11, 4: 8, 5: 3}
MAX_SURNAMES = 300_000
DOMAINS = ["example.com", "example.net", "example.org", "mail.example", "post.example"]


class Vocab(TypedDict):
    """Word lists, each from commonest to rarest."""

    male: list[str]
    female: list[str]
    surnames: list[str]
    streets: list[str]
    cities: list[str]
    nicknames: dict[str, list[str]]


@dataclass(slots=True)
class Person:
    first: str
    surname: str
    female: bool
    born: int  # date ordinal
    home: Home
    email: str = ""
    phone: str = ""


def zipf(items: Iterable[T], exponent: float, offset: float) -> dict[T, float]:
    """Zipf-Mandelbrot weights for items listed from commonest to rarest."""
    return {item: (rank + offset) ** -exponent for rank, item in enumerate(items, 1)}


def ascii_fold(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()


class Population:
    def __init__(self, vocab: Vocab, seed: int) -> None:
        self.rng = random.Random(seed)
        self.roll = self.rng.random
        self.first_name = {
            False: self.sampler(zipf(vocab["male"], 1.3, 15)),
            True: self.sampler(zipf(vocab["female"], 1.3, 15)),
        }
        self.surname = self.sampler(zipf(self.with_long_tail(vocab["surnames"]), 1.0, 12))
        self.street = self.sampler(zipf(vocab["streets"], 0.8, 10))
        self.district = self.sampler(self.districts(vocab["cities"]))
        self.domain = self.sampler(zipf(DOMAINS, 1.2, 0))
        self.household_size = self.sampler(PEOPLE_PER_HOUSEHOLD)
        self.emails: set[str] = set()
        self.recent: deque[Person] = deque(maxlen=1000)  # people to copy namesakes from

    def sampler(self, weights: Mapping[T, float]) -> Callable[[], T]:
        items, cumulative = list(weights), list(accumulate(weights.values()))

        def draws() -> Iterator[T]:
            while True:
                yield from self.rng.choices(items, cum_weights=cumulative, k=4096)

        return draws().__next__

    def below(self, n: int) -> int:
        return int(self.roll() * n)

    def pick(self, items: Sequence[T]) -> T:
        return items[int(self.roll() * len(items))]

    def with_long_tail(self, surnames: list[str]) -> list[str]:
        """Add rare surnames, made by splicing two listed ones at a shared letter."""
        plain = [name for name in surnames if name.isalpha() and len(name) > 4]
        endings: dict[str, list[str]] = {}
        for name in plain:
            endings.setdefault(name[len(name) // 2], []).append(name[len(name) // 2 :])
        names = dict.fromkeys(surnames)
        starts = {(name[:cut], name[cut]) for name in plain for cut in range(2, len(name) - 1)}
        possible: set[str] = set()
        for start, letter in starts:
            possible.update(start + ending for ending in endings.get(letter, ()))
            if len(possible) >= 2 * MAX_SURNAMES:
                break
        # Past half of the possible splices, ever more draws would be repeats.
        while len(names) < min(MAX_SURNAMES, len(possible) // 2):
            name = self.pick(plain)
            cut = 2 + self.below(len(name) - 3)
            if name[cut] in endings:
                names[name[:cut] + self.pick(endings[name[cut]])] = None
        return list(names)

    def districts(self, cities: list[str]) -> dict[tuple[str, str], float]:
        """About 30,000 (city, postcode) pairs; a big city owns a long run of postcodes."""
        weights = zipf(cities, 1.0, 2)
        total, code = sum(weights.values()), 10_000
        result: dict[tuple[str, str], float] = {}
        for city, weight in weights.items():
            count = 1 + int(30_000 * weight / total)
            result.update({(city, str(code + i)): weight / count for i in range(count)})
            code += count + self.below(40)
        return result

    def new_home(self) -> Home:
        flat = f" Apt {1 + self.below(30)}" if self.roll() < 0.15 else ""
        return (f"{int(400 ** self.roll())} {self.street()}{flat}", *self.district())

    def new_phone(self) -> str:
        return f"{200 + self.below(300)}{2_000_000 + self.below(8_000_000)}"

    def new_email(self, person: Person) -> str:
        first, last, style = person.first, person.surname, self.roll()
        if style < 0.35:
            user = f"{first}.{last}"
        elif style < 0.60:
            user = f"{first[0]}{last}{self.below(1000)}"
        elif style < 0.80:
            user = f"{first}{last}{date.fromordinal(person.born).year % 100:02d}"
        else:
            user = f"{self.surname()}{self.below(10_000)}"
        user, domain = ascii_fold(user).lower().replace(" ", "").replace("'", ""), self.domain()
        while (email := f"{user}@{domain}") in self.emails:  # a mailbox has one owner
            user += str(self.below(10))
        self.emails.add(email)
        return email

    def new_person(self, surname: str, born: int, home: Home) -> Person:
        female = self.roll() < 0.5
        return Person(self.first_name[female](), surname, female, born, home)

    def household(self) -> list[Person]:
        size = self.household_size()
        oldest, span = date(1935, 1, 1).toordinal(), (62 if size < 3 else 35) * 365
        head = self.new_person(self.surname(), oldest + self.below(span), self.new_home())
        if self.recent and self.roll() < 0.02:  # a namesake, half of them in the same postcode
            other = self.pick(self.recent)
            head.first, head.surname, head.female = other.first, other.surname, other.female
            if self.roll() < 0.5:
                head.home = (head.home[0], *other.home[1:])
        members = [head]
        if size > 1:  # partner
            surname = head.surname if self.roll() < 0.7 else self.surname()
            members.append(self.new_person(surname, head.born + self.below(3650) - 1825, head.home))
        while len(members) < size:  # grown-up children
            child = self.new_person(head.surname, head.born + 20 * 365 + self.below(12 * 365), head.home)
            if len(members) > 2 and self.roll() < 0.10:  # a twin
                child.born = members[-1].born
            elif not (child.female or head.female) and self.roll() < 0.10:  # "junior"
                child.first = head.first
            members.append(child)
        landline = self.new_phone()
        for person in members:
            person.phone = landline if self.roll() < 0.5 else self.new_phone()
            shares_email = head.email and self.roll() < 0.1
            person.email = head.email if shares_email else self.new_email(person)
        self.recent.append(head)
        return members

    def later(self, person: Person) -> Person:
        """The same person when next recorded."""
        person = replace(person)
        if self.roll() < 0.18:
            home = self.new_home()
            person.home = home if self.roll() < 0.6 else (home[0], *person.home[1:])
        if self.roll() < (0.07 if person.female else 0.005):
            married = self.surname()
            person.surname = married if self.roll() < 0.8 else f"{person.surname}-{married}"
        if self.roll() < 0.15:
            person.phone = self.new_phone()
        if self.roll() < 0.15:
            person.email = self.new_email(person)
        return person
