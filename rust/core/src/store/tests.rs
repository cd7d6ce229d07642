//! Tests the merger against the standard library's maps.

use super::encode_arc;
use super::merge::EdgeMerger;
use crate::bitwise::iter_ones;
use crate::hash::mix_bits;
use crate::testing::create_seeded_config;
use proptest::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

proptest! {
    #![proptest_config(create_seeded_config(32))]

    #[test]
    fn merger_computes_union_of_mask_bits_per_pair(
        mask_words in 1..4usize,
        vertex_count in 2..400u64,
        // For each reset: the expected pair count, and the batch lengths.
        resets in prop::collection::vec(
            (0..3000usize, prop::collection::vec(0..2000u64, 0..8)),
            1..5,
        ),
        mut seed: u64,
    ) {
        let mut merger = EdgeMerger::new(1 + mask_words, false);
        let mut sample_below = |upper_bound: u64| {
            seed = seed.wrapping_add(1);
            mix_bits(seed) % upper_bound
        };
        for (expected_count, batches) in resets {
            let (mut expected, mut all_arcs) =
                (BTreeMap::<u64, BTreeSet<usize>>::new(), Vec::new());
            merger.reset(expected_count);
            for len in batches {
                let mask_positions = [[(); 2]; 2]
                    .map(|positions| positions.map(|()| sample_below(64 * mask_words as u64) as usize));
                let arcs: Vec<_> = (0..len)
                    .map(|_| encode_arc([(); 2].map(|()| sample_below(vertex_count) as u32))).collect();
                for arc in &arcs {
                    expected.entry(arc >> 1).or_default().extend(mask_positions[*arc as usize & 1]);
                }
                merger.insert(&arcs, &[], mask_positions);
                all_arcs.extend(arcs);
            }
            let records = merger.flush_records().to_vec();
            let actual = records.chunks(1 + mask_words)
                .map(|record| (record[0], iter_ones(&record[1..]).collect()));
            prop_assert_eq!(actual.len(), expected.len());
            prop_assert_eq!(actual.collect::<BTreeMap<_, _>>(), expected);
            let mut record_offsets = Vec::new();
            merger.find_record_offsets(&all_arcs, &mut record_offsets, &mut Vec::new());
            prop_assert!(all_arcs.iter().zip(record_offsets)
                .all(|(arc, offset)| records[offset as usize] == arc >> 1));
        }
    }
}
