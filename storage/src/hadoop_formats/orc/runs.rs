//! ORC's two run-length encodings, as far as checking a stream of unsigned numbers needs them.

use crate::Result;
use crate::hadoop_formats::wire::{Wire, fault, split};

fn varint(bytes: &mut &[u8]) -> Result<u64> {
    prost::encoding::decode_varint(bytes).map_err(fault)
}

/// Unsigned numbers in the first run-length encoding.
pub(super) fn old_run(bytes: &mut &[u8]) -> Result<Vec<u64>> {
    match bytes.byte()? as i8 {
        literals @ ..0 => (literals..0).map(|_| varint(bytes)).collect(),
        count => {
            let (step, first) = (i64::from(bytes.byte()? as i8), varint(bytes)?);
            Ok((0..i64::from(count) + 3).map(|place| first.wrapping_add_signed(place * step)).collect())
        }
    }
}

/// The width that a code of five bits stands for.
fn width(code: u8) -> usize {
    let code = usize::from(code & 31);
    if code < 24 { code + 1 } else { [26, 28, 30, 32, 40, 48, 56, 64][code - 24] }
}

fn packed(bytes: &mut &[u8], count: usize, width: usize) -> Result<Vec<u64>> {
    let own = split(bytes, (count * width).div_ceil(8))?;
    let number = |start: usize| {
        (start..start + width).fold(0, |high, bit| high << 1 | u64::from(own[bit / 8] >> (7 - bit % 8) & 1))
    };
    Ok((0..count).map(|place| number(place * width)).collect())
}

/// Unsigned numbers in the second, or others that have the same sum.
pub(super) fn run(bytes: &mut &[u8]) -> Result<Vec<u64>> {
    let first = bytes.byte()?;
    if first >> 6 == 0 {
        return Ok(packed(bytes, 1, usize::from(first >> 3 & 7) * 8 + 8)?.repeat(usize::from(first & 7) + 3));
    }
    let (bits, count) = (width(first >> 1), (usize::from(first & 1) << 8 | usize::from(bytes.byte()?)) + 1);
    match first >> 6 {
        1 => packed(bytes, count, bits),
        2 => {
            let [third, fourth] = bytes.fixed()?;
            let (base_bits, patch_bits) = (usize::from(third >> 5) * 8 + 8, width(third));
            let base = packed(bytes, 1, base_bits)?[0];
            let base = if base >> (base_bits - 1) == 1 { (base ^ 1 << (base_bits - 1)).wrapping_neg() } else { base };
            let lows = packed(bytes, count, bits)?.into_iter().map(|low| low.wrapping_add(base));
            let entry_bits = (0..32).map(width).find(|&bits| bits > patch_bits + usize::from(fourth >> 5));
            let patches =
                packed(bytes, usize::from(fourth & 31), entry_bits.ok_or_else(|| fault("a patch is too wide"))?)?;
            let high = |patch: u64| (patch & ((1 << patch_bits) - 1)).unbounded_shl(bits as u32);
            Ok(lows.chain(patches.into_iter().map(high)).collect())
        }
        _ => {
            let (mut number, step) = (varint(bytes)?, varint(bytes)?);
            let (is_falling, step) = (step & 1 == 1, (step >> 1) + (step & 1));
            let steps = match first >> 1 & 31 {
                0 => vec![step; count - 1],
                _ => [vec![step], packed(bytes, count.saturating_sub(2), bits)?].concat(),
            };
            let after = |step: u64| {
                number = if is_falling { number.wrapping_sub(step) } else { number.wrapping_add(step) };
                number
            };
            Ok([0].into_iter().chain(steps).map(after).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The examples of ORC's specification.
    #[test]
    fn runs_have_their_sums() {
        let patched = b"\x8e\x13\x2b\x21\x07\xd0\x1e\x00\x14\x70\x28\x32\x3c\x46\x50\x5a\x64\x6e\x78\x82\x8c\x96\xa0\xaa\xb4\xbe\xfc\xe8";
        let known: [(&[u8], u64); 4] = [
            (b"\x0a\x27\x10", 50_000),
            (b"\x5e\x03\x5c\xa1\xab\x1e\xde\xad\xbe\xef", 23_713 + 43_806 + 57_005 + 48_879),
            (patched, 2030 + 2000 + 2020 + 1_000_000 + (2040..=2190).step_by(10).sum::<u64>()),
            (b"\xc6\x09\x02\x02\x22\x42\x42\x46", 129),
        ];
        for (mut bytes, sum) in known {
            assert_eq!(run(&mut bytes).unwrap().iter().sum::<u64>(), sum);
            assert!(bytes.is_empty());
        }
        assert_eq!(old_run(&mut &b"\x61\xff\x64"[..]).unwrap(), (1..=100).rev().collect::<Vec<u64>>());
    }
}
