//! `BuildBloom` and `Bloom`, with the hashes and the layout of Hadoop's filter, so that stored ones serve both.

use super::{Builtin, Context, builtin};
use crate::{Result, Value};

const MAX_HASHES: u32 = 1000;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin(&["BuildBloom"], &["{} -> bytearray"], build).with_options(4),
    builtin(&["Bloom"], &["bytearray, any, any... -> boolean"], |_, arguments| {
        let bytes = if let Value::Bytes(bytes) = &arguments[0] { &bytes[..] } else { &[] };
        let (shape, bits) = Shape::read(bytes).ok_or("this is not a filter that BuildBloom made")?;
        Ok(shape.places(&arguments[1..]).all(|place| bits[place / 8] >> (place % 8) & 1 == 1).into())
    })
    .with_options(1),
];

struct Shape {
    hashes: u32,
    is_murmur: bool,
    bits: i32,
}

impl Shape {
    fn read(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (hashes, rest) = bytes.strip_prefix(&[255; 4])?.split_first_chunk()?;
        let (size, bits) = rest.get(1..)?.split_first_chunk()?;
        let shape =
            Self { hashes: u32::from_be_bytes(*hashes), is_murmur: rest[0] == 1, bits: i32::from_be_bytes(*size) };
        (shape.is_sound() && shape.bits as usize <= 8 * bits.len()).then_some((shape, bits))
    }

    fn is_sound(&self) -> bool {
        self.bits > 0 && (1..=MAX_HASHES).contains(&self.hashes)
    }

    fn places(&self, fields: &[Value]) -> impl Iterator<Item = usize> {
        let key = if let [only] = fields { only.to_bytes() } else { Value::Tuple(fields.to_vec()).to_bytes() };
        (0..self.hashes).scan(0, move |seed, _| {
            *seed = if self.is_murmur { murmur2(&key, *seed) } else { lookup3(&key, *seed) };
            Some((seed.cast_signed() % self.bits).unsigned_abs() as usize)
        })
    }
}

fn build(context: &mut Context, arguments: &[Value]) -> Result<Value> {
    let sizes = || match &context.call.options[..] {
        [_, _, bits, hashes] => Some((bits.parse().ok()?, hashes.parse().ok()?)),
        [_, count, rate] => {
            let (count, rate) = (f64::from(count.parse::<i32>().ok()?), f64::from(rate.parse::<f32>().ok()?));
            let bits = (-count * rate.ln() / 2_f64.ln().powi(2)) as i32;
            Some((bits, (0.7 * f64::from(bits) / count) as u32))
        }
        _ => None,
    };
    let is_murmur = context.option(0).is_some_and(|hash| hash.to_lowercase().contains("murmur"));
    let shape = sizes().map(|(bits, hashes)| Shape { hashes, is_murmur, bits }).filter(Shape::is_sound);
    let shape = shape.ok_or("its `DEFINE` takes a hash, the number of keys and the rate of false positives, as in ('jenkins', '1000', '0.01')")?;
    let mut bits = vec![0_u8; (shape.bits as usize).div_ceil(8)];
    arguments[0]
        .items()
        .iter()
        .flat_map(|tuple| shape.places(tuple.items()))
        .for_each(|place| bits[place / 8] |= 1 << (place % 8));
    Ok(Value::Bytes(
        [&[255; 4][..], &shape.hashes.to_be_bytes(), &[is_murmur.into()], &shape.bits.to_be_bytes(), &bits].concat(),
    ))
}

fn word(bytes: &[u8]) -> u32 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte))
}

/// Appleby's MurmurHash2, where Hadoop's last bytes keep their signs.
fn murmur2(key: &[u8], seed: u32) -> u32 {
    const M: u32 = 0x5bd1_e995;
    let (words, tail) = key.as_chunks::<4>();
    let mut hash = words
        .iter()
        .map(|bytes| word(bytes).wrapping_mul(M))
        .fold(seed ^ key.len() as u32, |hash, mixed| hash.wrapping_mul(M) ^ (mixed ^ mixed >> 24).wrapping_mul(M));
    if !tail.is_empty() {
        let signed =
            tail.iter().zip(0..).map(|(byte, place)| i32::from(byte.cast_signed()).cast_unsigned() << (8 * place));
        hash = signed.fold(hash, |hash, byte| hash ^ byte).wrapping_mul(M);
    }
    hash = (hash ^ hash >> 13).wrapping_mul(M);
    hash ^ hash >> 15
}

/// Jenkins's lookup3.
fn lookup3(key: &[u8], seed: u32) -> u32 {
    let mut state = [0xdead_beef_u32.wrapping_add(key.len() as u32).wrapping_add(seed); 3];
    for (number, block) in key.chunks(12).enumerate() {
        state.iter_mut().zip(block.chunks(4)).for_each(|(part, bytes)| *part = part.wrapping_add(word(bytes)));
        let is_last = 12 * (number + 1) >= key.len();
        let turns: &[u32] = if is_last { &[14, 11, 25, 16, 4, 14, 24] } else { &[4, 6, 8, 16, 19, 4] };
        for (step, &turn) in turns.iter().enumerate() {
            let [a, b, c] = [0, 1, 2].map(|place| (step + place) % 3);
            if is_last {
                state[c] = (state[c] ^ state[b]).wrapping_sub(state[b].rotate_left(turn));
            } else {
                state[a] = state[a].wrapping_sub(state[c]) ^ state[c].rotate_left(turn);
                state[c] = state[c].wrapping_add(state[b]);
            }
        }
    }
    state[2]
}
