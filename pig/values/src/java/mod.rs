//! What Pig takes from Java and Joda-Time, and its users' scripts rely on.

pub(crate) mod cursor;
pub(crate) mod float;
pub(crate) mod number;
pub(crate) mod regex;
