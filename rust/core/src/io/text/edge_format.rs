//! The text format of an edge list, which `detect` infers and the row parsers apply.

use super::fields::Delimiter;
use crate::Error;
use crate::error::quote_text;
use crate::io::schema::EdgeListSchema;
use crate::io::schema::values::is_fraction;

#[derive(Clone, Debug)]
pub struct EdgeListFormat {
    pub delimiter: Delimiter,
    pub schema: EdgeListSchema,
    /// The field count of the first row. Other rows may have from `min_field_count` to
    /// `max_field_count` fields.
    pub field_count: usize,
    pub min_field_count: usize,
    pub max_field_count: usize,
    /// The key of the weight in a networkx attribute dictionary.
    pub weight_attribute: Option<String>,
    /// The endpoint column names, which are used to skip repeated headers in concatenated files.
    /// It is `None` for numeric names such as pandas' `0,1`, because such a row is a valid edge.
    pub header: Option<[String; 2]>,
    /// The endpoints of the first row, if that row could be a header.
    pub possible_header: Option<[String; 2]>,
    /// Whether a valid row that starts with `#` or `%` is an edge. If false, such a row is an
    /// ambiguity error.
    pub allows_comment_prefix: bool,
    /// Whether the sampled weights have decimal commas. If so, a point could be a thousands
    /// separator and is an error.
    pub uses_decimal_comma: bool,
}

pub fn make_too_few_fields_error(line: &[u8], expected_count: usize) -> Error {
    let is_matrix_entry = std::str::from_utf8(line).is_ok_and(is_fraction);
    let advice =
        if is_matrix_entry { "; convert a vectorised connectome to a matrix first" } else { "" };
    Error::invalid(format!(
        "expected {expected_count} fields, but found fewer in {}{advice}",
        quote_text(line)
    ))
}
