//! Tests the interner and the vertex index order against the standard library's maps.

use super::{Label, LabelInterner, VertexSet, VertexUsageBuilder};
use crate::testing::{create_runtime, create_seeded_config};
use proptest::prelude::*;
use std::collections::{BTreeSet, HashMap};

/// Generates labels of every length class in the interner, similar enough to collide.
fn generate_label_texts() -> impl Strategy<Value = Vec<String>> {
    let text = prop_oneof![
        "[ab\\x00]{1,9}",
        "a{6,30}[ab]{1,4}a{0,12}",
        (-50..50i64).prop_map(|value| value.to_string()),
        (0..500u64, 25..64u32).prop_map(|(low, bit)| (low | 1u64 << bit).to_string()),
    ];
    prop::collection::vec(text, 0..3000)
}

fn parse_label(text: &String) -> Label<'_> {
    Label::parse(text.as_bytes())
}

proptest! {
    #![proptest_config(create_seeded_config(24))]

    #[test]
    fn label_ids_are_equal_iff_labels_are_equal(
        texts in generate_label_texts(),
        batch_len in 1..2000usize,
    ) {
        let (interner, runtime) = (LabelInterner::with_memory_limit(usize::MAX), create_runtime(3));
        let label_ids = runtime
            .map(texts.chunks(batch_len), |chunk| interner.intern_labels(chunk.iter().map(parse_label)));
        let (label_ids, dictionary) = (label_ids.unwrap().concat(), interner.finish());
        let mut ids_by_label = HashMap::new();
        for (label, &label_id) in texts.iter().map(parse_label).zip(&label_ids) {
            prop_assert_eq!(dictionary.get_label(label_id), label);
            prop_assert_eq!(*ids_by_label.entry(label).or_insert(label_id), label_id);
        }

        let mut usage = VertexUsageBuilder::default();
        usage.all_vertices.non_isolated.extend(&label_ids);
        let vertices = VertexSet::new(usage, None, None, false, dictionary.into());
        let (index_map, sorted) =
            (vertices.build_index_map(&runtime).unwrap(), BTreeSet::from_iter(ids_by_label));
        for (vertex_index, (_, label_id)) in sorted.into_iter().enumerate() {
            prop_assert_eq!(index_map.get_index(label_id) as usize, vertex_index);
        }
    }
}
