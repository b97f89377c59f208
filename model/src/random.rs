//! Seeded random numbers, which are the same on every machine and in every release.

/// The generator SplitMix64.
pub struct Random(u64);

const STEP: u64 = 0x9e37_79b9_7f4a_7c15;

/// The first number from a seed.
pub fn mix(seed: u64) -> u64 {
    let seed = seed.wrapping_add(STEP);
    let seed = (seed ^ (seed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let seed = (seed ^ (seed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    seed ^ (seed >> 31)
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    fn next(&mut self) -> u64 {
        let number = mix(self.0);
        self.0 = self.0.wrapping_add(STEP);
        number
    }

    pub fn below(&mut self, end: u64) -> u64 {
        ((u128::from(self.next()) * u128::from(end)) >> 64) as u64
    }

    /// Above 0 and below 1.
    pub(crate) fn uniform(&mut self) -> f64 {
        ((self.next() >> 12) as f64 + 0.5) / (1_u64 << 52) as f64
    }

    pub(crate) fn beta(&mut self, a: f64, b: f64) -> f64 {
        1.0 / (1.0 + (self.log_gamma(b) - self.log_gamma(a)).exp())
    }

    /// The logarithm of a gamma variate, by the method of Marsaglia and Tsang. With a small shape it would underflow.
    fn log_gamma(&mut self, shape: f64) -> f64 {
        let scale = shape + 2.0 / 3.0;
        loop {
            let normal = (-2.0 * self.uniform().ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos();
            let cube = (1.0 + normal / (9.0 * scale).sqrt()).powi(3);
            if cube > 0.0 && self.uniform().ln() < normal * normal / 2.0 + scale * (1.0 - cube + cube.ln()) {
                return (scale * cube).ln() + self.uniform().ln() / shape;
            }
        }
    }
}
