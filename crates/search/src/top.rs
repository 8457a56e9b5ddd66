//! The best few of many scores.

use toolcrib_catalog::ToolIndex;

/// The positions of the `count` highest scores above zero, in no particular order. Ties go to the earlier position.
pub(crate) fn highest(scores: &[f32], count: usize) -> Vec<ToolIndex> {
    const BLOCK: usize = 32;
    let mut kept: Vec<(f32, ToolIndex)> = Vec::with_capacity(2 * count + BLOCK);
    let mut floor = 0.0;
    let prune = |kept: &mut Vec<(f32, ToolIndex)>| {
        let (_, &mut (cut, _), _) = kept.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        kept.truncate(count);
        cut
    };
    for (block, scores) in scores.chunks(BLOCK).enumerate() {
        // Without an early exit this test vectorises, and it passes over nearly every block.
        if !scores.iter().fold(false, |any, &score| any | (score > floor)) {
            continue;
        }
        kept.extend(scores.iter().copied().zip(block * BLOCK..).filter(|&(score, _)| score > floor));
        if kept.len() > 2 * count {
            floor = prune(&mut kept);
        }
    }
    if kept.len() > count {
        prune(&mut kept);
    }
    kept.into_iter().map(|(_, position)| position).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_a_full_sort(scores in prop::collection::vec(0u8..12, 0..300), count in 1usize..20) {
            let scores: Vec<f32> = scores.into_iter().map(f32::from).collect();
            let mut expected: Vec<_> = (0..scores.len()).filter(|&at| scores[at] > 0.0).collect();
            expected.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
            expected.truncate(count);
            expected.sort_unstable();
            let mut found = highest(&scores, count);
            found.sort_unstable();
            prop_assert_eq!(found, expected);
        }
    }
}
