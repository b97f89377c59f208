//! Reading the parts of a date from the front of a text.

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a>(pub &'a str);

impl Cursor<'_> {
    /// Moves on only if `read` gives something.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    /// Ignoring case.
    pub fn eat(&mut self, wanted: &str) -> bool {
        let parts = self.0.split_at_checked(wanted.len()).filter(|(start, _)| start.eq_ignore_ascii_case(wanted));
        parts.map(|(_, rest)| self.0 = rest).is_some()
    }

    /// One digit at least, and `most` at most.
    pub fn digits(&mut self, most: usize) -> Option<u32> {
        let (digits, rest) = self.0.split_at(self.0.bytes().take(most).take_while(u8::is_ascii_digit).count());
        digits.parse().ok().inspect(|_| self.0 = rest)
    }

    pub fn signed(&mut self, most: usize) -> Option<i32> {
        self.attempt(|cursor| {
            let sign = if !cursor.eat("+") && cursor.eat("-") { -1 } else { 1 };
            Some(sign * i32::try_from(cursor.digits(most)?).ok()?)
        })
    }

    /// The part of `unit` that the next digits stand for, as if after a point.
    pub fn share(&mut self, unit: i64, most: usize) -> Option<i64> {
        let (digits, rest) = self.0.split_at(self.0.bytes().take(most).take_while(u8::is_ascii_digit).count());
        let known = &digits[..digits.len().min(9)];
        Some(unit * known.parse::<i64>().ok()? / 10_i64.pow(known.len() as u32)).inspect(|_| self.0 = rest)
    }

    /// The same, after a point or a comma.
    pub fn fraction(&mut self, unit: i64) -> Option<i64> {
        self.attempt(|cursor| (cursor.eat(".") || cursor.eat(",")).then(|| cursor.share(unit, 18))?)
    }

    /// `Z`, `+01`, `+0100` or `+01:00`, in seconds.
    pub fn offset(&mut self) -> Option<i32> {
        if self.eat("Z") {
            return Some(0);
        }
        let sign = [("+", 60), ("-", -60)].into_iter().find(|(sign, _)| self.eat(sign))?.1;
        let two = |cursor: &mut Self, limit| {
            let before = cursor.0.len();
            cursor.digits(2).filter(|&number| number < limit && before - cursor.0.len() == 2)
        };
        let hours = two(self, 24)?;
        let has_minutes = self.eat(":") || self.0.starts_with(|c: char| c.is_ascii_digit());
        Some(sign * (60 * hours + if has_minutes { two(self, 60)? } else { 0 }) as i32)
    }
}
