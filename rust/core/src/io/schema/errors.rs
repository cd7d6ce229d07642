//! Ambiguity errors that several schema checks and parsers return.

use crate::{Error, ErrorKind, Hint};

/// Returns the error for input that has one interpretation with `option=True` and another with
/// `option=False`. The two suffixes describe when each value applies.
pub(crate) fn make_ambiguous_flag_error(
    option: &'static str,
    [true_suffix, false_suffix]: [&str; 2],
    message: impl Into<String>,
) -> Error {
    let build_hint = |value, suffix| Hint::new(option).with_value(value).with_suffix(suffix);
    let hints = vec![build_hint("True", true_suffix), build_hint("False", false_suffix)];
    Error::input(ErrorKind::Ambiguous, hints, message.into())
}

/// Returns the error for a zero in a column that may contain weights.
pub fn make_ambiguous_zero_error() -> Error {
    let message =
        "the column after the endpoints contains a zero, which could denote an absent edge";
    make_ambiguous_flag_error("weight", ["if it is a weight", "to ignore it"], message)
}
