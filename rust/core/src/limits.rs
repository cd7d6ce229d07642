//! Input limits, which are documented in `docs/inputs.md`.

/// Maximum length of a text line, sufficient for a matrix row with a million entries.
pub const MAX_LINE_BYTES: usize = 16 << 20;
/// Maximum vertex count, chosen so that a label id fits in 31 bits.
pub const MAX_VERTICES: u64 = 1_000_000_000;
/// Maximum total graph count, chosen so that a count of graphs fits in 16 bits.
pub const MAX_GRAPHS: usize = 10_000;
/// Maximum number of terms summed to compute the outcome distributions of all pair classes under
/// `null="edges"`.
pub const MAX_ENUMERATION_TERMS: usize = 30_000_000;
