//! Java's numbers and Hadoop's lengths, from a file that may be cut off or may lie about them.

use std::io::{BufRead, BufReader, Read};

use crate::limits::{MAX_RECORD_BYTES, too_long};
use crate::{Error, Result};

/// Stands for a record's length where the file's sync marker follows.
pub const SYNC_ESCAPE: i32 = -1;

/// Hadoop draws one at random. A fixed one gives the same rows the same file.
pub const SYNC: [u8; 16] = *b"\x9b\x1e\xd4\x67\x0a\xc3\x58\xf1\x2d\x86\xbf\x40\xe9\x73\x15\xac";

/// A message that [`Input::blame`] completes.
pub fn fault(cause: impl std::fmt::Display) -> Error {
    Error::new(cause)
}

pub fn length(number: impl Into<i64>) -> Result<usize> {
    usize::try_from(number.into()).map_err(|_| fault("a length is negative"))
}

pub trait Wire {
    fn fixed<const N: usize>(&mut self) -> Result<[u8; N]>;

    fn byte(&mut self) -> Result<u8> {
        Ok(self.fixed::<1>()?[0])
    }

    fn int(&mut self) -> Result<i32> {
        self.fixed().map(i32::from_be_bytes)
    }

    /// As `WritableUtils.readVLong`.
    fn vlong(&mut self) -> Result<i64> {
        let first = self.byte()? as i8;
        if first >= -112 {
            return Ok(first.into());
        }
        let is_negative = first < -120;
        let count = if is_negative { -120 - first } else { -112 - first };
        let number = (0..count).try_fold(0_i64, |number, _| self.byte().map(|byte| number << 8 | i64::from(byte)))?;
        Ok(if is_negative { !number } else { number })
    }

    fn vlength(&mut self) -> Result<usize> {
        length(self.vlong()?)
    }
}

impl Wire for &[u8] {
    fn fixed<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (first, rest) = self.split_first_chunk().ok_or_else(too_short)?;
        *self = rest;
        Ok(*first)
    }
}

fn too_short() -> Error {
    fault("a part is shorter than its length says")
}

/// Takes `count` bytes from the front.
pub fn split<'a>(bytes: &mut &'a [u8], count: usize) -> Result<&'a [u8]> {
    bytes.split_off(..count).ok_or_else(too_short)
}

/// Takes a length, and that many bytes.
pub fn counted<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8]> {
    let count = bytes.vlength()?;
    split(bytes, count)
}

pub fn check_used(rest: &[u8]) -> Result<()> {
    if rest.is_empty() { Ok(()) } else { Err(fault("a part is longer than its length says")) }
}

pub fn push_vlong(number: i64, out: &mut Vec<u8>) {
    if (-112..=127).contains(&number) {
        return out.push(number as u8);
    }
    let (magnitude, base) = if number < 0 { (!number, -120) } else { (number, -112) };
    let count = 8 - magnitude.leading_zeros() as usize / 8;
    out.push((base - count as i8) as u8);
    out.extend(&magnitude.to_be_bytes()[8 - count..]);
}

pub fn push_counted(bytes: &[u8], out: &mut Vec<u8>) {
    push_vlong(bytes.len() as i64, out);
    out.extend(bytes);
}

pub fn push_length(length: usize, out: &mut Vec<u8>) -> Result<()> {
    if length > MAX_RECORD_BYTES {
        return Err(too_long());
    }
    out.extend((length as i32).to_be_bytes());
    Ok(())
}

pub fn push_sync(out: &mut Vec<u8>) {
    out.extend(SYNC_ESCAPE.to_be_bytes());
    out.extend(SYNC);
}

/// A file that is read from start to end.
pub struct Input {
    source: BufReader<Box<dyn Read>>,
    /// Such as "a SequenceFile".
    format: &'static str,
    offset: u64,
    /// Where the record that is being read began.
    record: u64,
}

impl Input {
    pub fn new(source: impl Read + 'static, format: &'static str) -> Self {
        Self { source: BufReader::with_capacity(1 << 16, Box::new(source)), format, offset: 0, record: 0 }
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// `false` at the end of the file.
    pub fn start_record(&mut self) -> Result<bool> {
        self.record = self.offset;
        Ok(!self.source.fill_buf().map_err(unreadable)?.is_empty())
    }

    /// The buffer grows as bytes arrive, so a false length costs nothing.
    pub fn bytes(&mut self, count: usize) -> Result<Vec<u8>> {
        if count > MAX_RECORD_BYTES {
            return Err(fault(format!("a length is over the limit of {} MB", MAX_RECORD_BYTES >> 20)));
        }
        let mut bytes = Vec::with_capacity(count.min(1 << 12));
        self.offset += (&mut self.source).take(count as u64).read_to_end(&mut bytes).map_err(unreadable)? as u64;
        if bytes.len() < count { Err(fault(format!("it ends at byte {}", self.offset))) } else { Ok(bytes) }
    }

    pub fn counted(&mut self) -> Result<Vec<u8>> {
        let count = self.vlength()?;
        self.bytes(count)
    }

    pub fn text(&mut self) -> Result<String> {
        String::from_utf8(self.counted()?).map_err(|_| fault("a name is not text"))
    }

    pub fn metadata(&mut self) -> Result<Vec<(String, Vec<u8>)>> {
        (0..length(self.int()?)?).map(|_| Ok((self.text()?, self.counted()?))).collect()
    }

    pub fn check_sync(&mut self, sync: [u8; 16]) -> Result<()> {
        if self.fixed()? == sync { Ok(()) } else { Err(fault("a sync marker is wrong")) }
    }

    /// An error with no hint of its own is about a damaged record.
    pub fn blame(&self, error: Error) -> Error {
        let error = if error.hint.is_some() { error } else { Error::damaged(self.format, error.message) };
        error.at(format!("byte {}", self.record))
    }
}

fn unreadable(cause: std::io::Error) -> Error {
    let error = Error::from(cause);
    Error { hint: error.hint.or(Some("the file could not be read to its end".to_owned())), ..error }
}

impl Wire for Input {
    fn fixed<const N: usize>(&mut self) -> Result<[u8; N]> {
        if let Some(&first) = self.source.buffer().first_chunk() {
            self.source.consume(N);
            self.offset += N as u64;
            return Ok(first);
        }
        self.bytes(N)?.as_slice().fixed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_spelt_as_hadoop_spells_them() {
        let known: [(i64, &[u8]); 6] = [
            (127, &[0x7f]),
            (-112, &[0x90]),
            (128, &[0x8f, 0x80]),
            (-113, &[0x87, 0x70]),
            (65_536, &[0x8d, 1, 0, 0]),
            (i64::MIN, &[0x80, 0x7f, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff]),
        ];
        for (number, mut bytes) in known {
            let mut out = Vec::new();
            push_vlong(number, &mut out);
            assert_eq!(out, bytes);
            assert_eq!(bytes.vlong(), Ok(number));
        }
    }
}
