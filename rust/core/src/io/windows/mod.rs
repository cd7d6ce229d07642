//! Parses times, and maps them to the windows of `time=` and `every=`.

mod dates;
pub mod length;
pub mod time;
