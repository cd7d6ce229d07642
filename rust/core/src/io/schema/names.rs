//! Recognises endpoint, weight and index columns by name.

use itertools::Itertools;

/// Endpoint column names that are unlikely to be vertex labels, in order of priority.
const ENDPOINT_NAME_PAIRS: &str = "source:target from:to src:dst src:dest src:tgt src:trg source:destination \
    source:dest origin:destination origin:dest sender:receiver sender:recipient caller:callee \
    follower:followee regulator:target tf:target bait:prey pre:post parent:child ego:alter";
/// Endpoint column names that could also be vertex labels. They apply only to a known header row.
const SHORT_NAME_PAIRS: &str = "i:j u:v row:col row:column head:tail";
/// Nouns that combine with a suffix or a direction, as in `protein1, protein2` and `from_node,
/// to_node`.
const VERTEX_NOUNS: &str = "nodeid node vertex id name label protein gene symbol interactor region roi \
    neuron user person item address account v var ip";
const ORDINAL_SUFFIXES: [[&str; 3]; 4] =
    [["1", "2", "3"], ["a", "b", "c"], ["i", "j", "k"], ["u", "v", "w"]];

/// Converts `name` to lower case and removes all characters except letters and digits.
pub fn normalize_name(name: &str) -> String {
    name.chars()
        .filter(|character| character.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

fn is_listed(name: &str, words: &str) -> bool {
    let name = normalize_name(name);
    words.split(' ').any(|word| word == name)
}

pub fn is_weight_name(name: &str) -> bool {
    is_listed(name, "weight weights edgeweight")
}

pub fn is_index_name(name: &str) -> bool {
    name.is_empty() || name.starts_with("Unnamed: ")
}

pub fn is_non_vertex_name(name: &str) -> bool {
    is_weight_name(name)
        || is_listed(name, "t time timestamp date datetime day year index id edgeid")
}

fn split_pairs(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split(' ').filter_map(|pair| pair.split_once(':'))
}

/// Splits `name` into lower-case words, at punctuation and where camel case starts a word.
pub fn split_words(name: &str) -> Vec<String> {
    let is_same_word = |&left: &u8, &right: &u8| {
        left.is_ascii_alphanumeric() == right.is_ascii_alphanumeric()
            && !(left.is_ascii_lowercase() && right.is_ascii_uppercase())
    };
    let words =
        name.as_bytes().chunk_by(is_same_word).filter(|word| word[0].is_ascii_alphanumeric());
    words.map(|word| String::from_utf8_lossy(word).to_lowercase()).collect()
}

/// Returns two columns whose names differ only in a direction, such as `src_port` and `dst_port`.
/// Such names identify a header, but the columns may be attributes and not endpoints.
pub fn find_directional_names(names: &[String]) -> Option<[usize; 2]> {
    let names: Vec<_> = names.iter().take(16).map(|name| split_words(name)).collect();
    (0..names.len()).array_combinations().find(|&[first, second]| {
        let differences = names[first].iter().zip(&names[second]).filter(|(a, b)| a != b);
        // Many labels, such as brain regions, start with `pre` and `post`.
        names[first].len() == names[second].len()
            && differences.exactly_one().is_ok_and(|(from, to)| {
                from != "pre" && split_pairs(ENDPOINT_NAME_PAIRS).contains(&(from, to))
            })
    })
}

/// Returns the indices of the two columns with endpoint names. If `is_known_header` is true, also
/// matches [`SHORT_NAME_PAIRS`].
pub fn find_named_endpoints(names: &[String], is_known_header: bool) -> Option<[usize; 2]> {
    let names: Vec<_> = names.iter().take(64).map(|name| normalize_name(name)).collect();
    let find_column = |prefix: &str, suffix: &str| {
        names.iter().position(|name| name.strip_prefix(prefix) == Some(suffix))
    };
    let nouns =
        || VERTEX_NOUNS.split(' ').filter(|noun| names.iter().any(|name| name.contains(noun)));
    let match_pair = |(from, to)| Some([find_column(from, "")?, find_column(to, "")?]);
    let match_with_noun = |(from, to), noun| {
        let [from, to] =
            [from, to].map(|word| find_column(word, noun).or_else(|| find_column(noun, word)));
        Some([from?, to?])
    };
    // If `ROI_3` exists, `ROI_1` and `ROI_2` are part of a series and not endpoints.
    let match_suffixes = |noun, [first, second, third]: [&str; 3]| {
        find_column(noun, third)
            .is_none()
            .then_some([find_column(noun, first)?, find_column(noun, second)?])
    };
    (split_pairs(ENDPOINT_NAME_PAIRS).find_map(match_pair))
        .or_else(|| {
            nouns().find_map(|noun| {
                split_pairs(ENDPOINT_NAME_PAIRS).find_map(|pair| match_with_noun(pair, noun))
            })
        })
        .or_else(|| {
            nouns().find_map(|noun| {
                ORDINAL_SUFFIXES.iter().find_map(|&suffixes| match_suffixes(noun, suffixes))
            })
        })
        .or_else(|| split_pairs(SHORT_NAME_PAIRS).filter(|_| is_known_header).find_map(match_pair))
}
