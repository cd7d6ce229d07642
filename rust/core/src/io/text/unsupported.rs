//! Detects unsupported file formats, so that the error can name the format and a workaround.

use crate::error::bail;
use crate::io::ReadOptions;
use crate::labels::trim_invisible;
use crate::{Hint, Result};

pub fn is_konect(head: &[u8]) -> bool {
    ["% sym", "% asym", "% bip"].iter().any(|prefix| head.starts_with(prefix.as_bytes()))
}

/// Returns an error if the file `name` or its first bytes, `head`, indicate an unsupported format.
pub fn validate_format(name: &str, head: &[u8], options: &ReadOptions) -> Result<()> {
    let name = name.to_lowercase();
    let name = [".gz", ".zst", ".bz2", ".xz"]
        .iter()
        .find_map(|extension| name.strip_suffix(extension))
        .unwrap_or(&name);
    let prefix = trim_invisible(&head[..head.len().min(1024)]).to_ascii_lowercase();
    let starts_with = |text: &str| prefix.starts_with(text.as_bytes());
    let contains = |text: &str| memchr::memmem::find(&prefix, text.as_bytes()).is_some();
    let first_line = prefix.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let has_konect_tag =
        |tag: &str| is_konect(head) && memchr::memmem::find(first_line, tag.as_bytes()).is_some();
    let (format, workaround) = if ["<?xml", "<!doctype", "<html", "<graphml", "<gexf"]
        .into_iter()
        .any(starts_with)
    {
        bail!(Unsupported, [], "the file is XML or HTML, which is not a supported text format");
    } else if name.ends_with(".xlsx")
        || name.ends_with(".xls")
        || name.ends_with(".ods")
        || contains("[content_types].xml")
    {
        ("An Excel workbook (xlsx)", "pandas.read_excel(path)")
    } else if name.ends_with(".sif") {
        ("SIF", "[(r[0], t) for r in map(str.split, open(path)) for t in r[2:]]")
    } else if name.ends_with(".adjlist") {
        ("An adjacency list", "networkx.read_adjlist(path)")
    } else if name.ends_with(".lgl") {
        ("LGL", "igraph.read(path)")
    } else if starts_with("*vertices") || starts_with("*network") {
        ("Pajek", "networkx.read_pajek(path)")
    } else if ["graph ", "digraph ", "strict "].into_iter().any(starts_with)
        && first_line.contains(&b'{')
    {
        ("DOT", "networkx.nx_pydot.read_dot(path)")
    } else if ["{\"", "[[", "[{"].into_iter().any(starts_with)
        || matches!(trim_invisible(first_line), b"{" | b"[")
    {
        let mut lines = head.trim_ascii().split(|&byte| byte == b'\n');
        let has_record_lines = lines.next().is_some_and(|line| line.trim_ascii().ends_with(b"}"))
            && lines.next().is_some();
        if contains("\"nodes\"") {
            (
                "Node-link JSON",
                "networkx.node_link_graph(d := json.load(open(path)), edges='links' if 'links' in d else 'edges')",
            )
        } else if has_record_lines || name.ends_with(".jsonl") || name.ends_with(".ndjson") {
            ("JSON Lines", "pandas.read_json(path, lines=True)")
        } else {
            ("JSON", "pandas.read_json(path)")
        }
    } else if head.starts_with(b"\x89HDF") || starts_with("matlab 7.3") {
        ("HDF5, which MATLAB's -v7.3 also writes,", "h5py.File(path)[name][()]")
    } else if has_konect_tag("bip") && !options.bipartite {
        let hint = Hint::new("bipartite").with_value("True");
        bail!(
            Ambiguous,
            [hint],
            "the KONECT file is bipartite: its two vertex sets are each numbered from 1"
        );
    } else if has_konect_tag("dynamic") {
        (
            "KONECT's dynamic format",
            "pandas.read_csv(path, sep=r'\\s+', comment='%', header=None).groupby([0, 1])[2].sum().clip(0).reset_index(name='weight')",
        )
    } else if head.starts_with(b"PK\x03\x04") || head.get(257..262) == Some(b"ustar") {
        bail!(Unsupported, [], "the file is a zip or tar archive; extract it first");
    } else if prefix.contains(&0) {
        bail!(
            Unsupported,
            [],
            "the file is not text: it is binary, or UTF-16 without a byte-order mark; save it as UTF-8"
        );
    } else {
        return Ok(());
    };
    bail!(
        Unsupported,
        [],
        "{format} is not supported; from Python, pass `{workaround}` instead of the path"
    );
}
