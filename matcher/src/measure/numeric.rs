//! Measures between numbers and between places.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum NumericMeasure {
    Distance,
    Similarity,
}

impl NumericMeasure {
    /// NaN stands for null, going in and coming out.
    pub fn between(self, a: f64, b: f64) -> f64 {
        let distance = (a - b).abs();
        match self {
            Self::Distance => distance,
            Self::Similarity if a == b => 1.0,
            Self::Similarity => (1.0 - distance / a.abs().max(b.abs())).clamp(0.0, 1.0),
        }
    }
}

/// The great-circle distance between two points, each a latitude and a longitude in degrees.
pub fn km_apart(from: (f64, f64), to: (f64, f64)) -> Option<f64> {
    const MEAN_EARTH_RADIUS_KM: f64 = 6371.0088;
    if from.0.abs() > 90.0 || to.0.abs() > 90.0 {
        return None;
    }
    let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
    let chord =
        haversine(to.0 - from.0) + from.0.to_radians().cos() * to.0.to_radians().cos() * haversine(to.1 - from.1);
    Some(2.0 * MEAN_EARTH_RADIUS_KM * chord.sqrt().min(1.0).asin())
}
