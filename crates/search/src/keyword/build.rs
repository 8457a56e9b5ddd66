//! Builds a [`KeywordIndex`] from a tool set, and from what an earlier index has of it.

use itertools::Itertools;
use rayon::prelude::*;
use toolcrib_catalog::ToolSet;
use xxhash_rust::xxh3::xxh3_64;

use super::KeywordIndex;
use super::fields::{self, COUNT};
use crate::signals::deprecated::is_deprecated;
use crate::words::{Analyzer, Term};

/// Each for the app, the name, the description and the parameters.
struct Weighting {
    weights: [f32; COUNT],
    length_normalisation: [f32; COUNT],
}

/// By [`Role`](super::Role). The encoder has read a tool's name, and hardly its parameters, so beside it they weigh alike.
const WEIGHTINGS: [Weighting; 2] = [
    Weighting { weights: [1.5, 2.5, 1.0, 0.4], length_normalisation: [0.75; COUNT] },
    Weighting { weights: [1.0; COUNT], length_normalisation: [0.75, 0.75, 0.75, 0.3] },
];
const SATURATION: f32 = 1.2;

/// At most about this many tools give the average field lengths, so that the index is built in one pass.
const LENGTH_SAMPLE: usize = 2_000;
/// Averages are rounded to this many steps in a doubling, so that few changes to a set move them.
const LENGTH_STEPS: f32 = 8.0;
/// Tools that share an analyzer, and so its memory of stems.
const CHUNK: usize = 4_096;

struct Posting {
    term: Term,
    holder: u32,
    impacts: [u8; 2],
}

impl KeywordIndex {
    /// The index of `set`. `origins` has, for each of its tools that is unchanged, its position in the set of `self`.
    pub fn revise(&self, set: &ToolSet, origins: &[Option<usize>]) -> Self {
        let average_lengths = average_lengths(set);
        let origin = |at: usize| origins[at].filter(|_| average_lengths == self.average_lengths);

        let changed: Vec<_> = (0..set.len()).filter(|&at| origin(at).is_none()).collect();
        let analysed = changed.par_chunks(CHUNK).flat_map_iter(|chunk| {
            let mut analyzer = Analyzer::default();
            chunk.iter().flat_map(move |&at| postings(at, fields::of(set.tool(at), &mut analyzer), average_lengths))
        });
        let key = |posting: &Posting| u64::from(posting.term) << 32 | u64::from(posting.holder);
        let mut new: Vec<_> = analysed.collect();
        new.par_sort_unstable_by_key(key);

        let mut moved_to = vec![None; origins.iter().flatten().max().map_or(0, |last| last + 1)];
        (0..set.len()).filter_map(|at| Some((origin(at)?, at))).for_each(|(from, to)| moved_to[from] = Some(to as u32));
        let kept = self
            .all_postings()
            .filter_map(|posting| Some(Posting { holder: (*moved_to.get(posting.holder as usize)?)?, ..posting }));

        let mut index = Self { average_lengths, ..Self::default() };
        kept.merge_by(new, |a, b| key(a) <= key(b)).for_each(|posting| index.push(posting));
        index.starts.push(index.holders.len() as u32);
        index.holders.shrink_to_fit();
        index.impacts.shrink_to_fit();
        let is_deprecated =
            |&at: &usize| origins[at].map_or_else(|| is_deprecated(set.tool(at)), |at| self.is_deprecated(at));
        index.deprecated = (0..set.len()).into_par_iter().filter(is_deprecated).collect();
        index
    }

    fn all_postings(&self) -> impl Iterator<Item = Posting> {
        self.terms.iter().enumerate().flat_map(move |(at, &term)| {
            self.postings_at(at).map(move |at| Posting { term, holder: self.holders[at], impacts: self.impacts[at] })
        })
    }

    /// Postings must come in the order of their terms.
    fn push(&mut self, Posting { term, holder, impacts }: Posting) {
        if self.terms.last() != Some(&term) {
            self.terms.push(term);
            self.starts.push(self.holders.len() as u32);
        }
        self.holders.push(holder);
        self.impacts.push(impacts);
    }
}

/// The sample goes by id, so that a line more or less leaves the rest of it as it was.
fn average_lengths(set: &ToolSet) -> [f32; COUNT] {
    let one_in = set.len().div_ceil(LENGTH_SAMPLE).next_power_of_two() as u64;
    let mut analyzer = Analyzer::default();
    let sample = set.tools().filter(|tool| xxh3_64(tool.id().as_bytes()).is_multiple_of(one_in));
    let sample: Vec<_> = sample.map(|tool| fields::of(tool, &mut analyzer).map(|terms| terms.len())).collect();
    std::array::from_fn(|field| {
        let average =
            (sample.iter().map(|lengths| lengths[field]).sum::<usize>() as f32 / sample.len() as f32).max(1.0);
        ((average.log2() * LENGTH_STEPS).round() / LENGTH_STEPS).exp2()
    })
}

fn postings(position: usize, fields: [Vec<Term>; COUNT], averages: [f32; COUNT]) -> Vec<Posting> {
    let per_occurrence = WEIGHTINGS.map(|Weighting { weights, length_normalisation: share }| {
        let length = |field: usize| 1.0 - share[field] + share[field] * fields[field].len() as f32 / averages[field];
        std::array::from_fn::<_, COUNT, _>(|field| weights[field] / length(field))
    });
    let mut occurrences = Vec::with_capacity(fields.iter().map(Vec::len).sum());
    for (field, terms) in fields.iter().enumerate() {
        occurrences.extend(terms.iter().map(|&term| (term, field as u32)));
    }
    occurrences.sort_unstable();
    let posting = |run: &[(Term, u32)]| {
        let impact = |per_occurrence: [f32; COUNT]| {
            let frequency: f32 = run.iter().map(|&(_, field)| per_occurrence[field as usize]).sum();
            (frequency / (frequency + SATURATION) * f32::from(u8::MAX)).ceil() as u8
        };
        Posting { term: run[0].0, holder: position as u32, impacts: per_occurrence.map(impact) }
    };
    occurrences.chunk_by(|a, b| a.0 == b.0).map(posting).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use toolcrib_catalog::{Descriptions, Naming};

    use super::*;

    /// The tools of these numbers. The first is described by the operator, if `is_described`.
    fn revised(earlier: &ToolSet, numbers: &[u8], is_described: bool) -> ToolSet {
        let line = |n: &u8| {
            let (app, verb, id) =
                (n % 3, ["list", "deprecated", "send"][usize::from(n % 5 % 3)], ["a_id", "aId"][usize::from(n % 2)]);
            format!(
                r#"{{"app":"a{app}","name":"t{n}","description":"{verb} {n}","inputSchema":{{"properties":{{"{id}":{{}}}}}}}}"#
            )
        };
        let mut descriptions = Descriptions::default();
        if let Some(n) = numbers.first().filter(|_| is_described) {
            descriptions.tools.insert(format!("a{}", n % 3), [(format!("t{n}"), "other words".into())].into());
        }
        earlier.revise(numbers.iter().map(line).join("\n").into(), Naming::PerLine, &descriptions)
    }

    fn index(earlier: (&ToolSet, &KeywordIndex), set: &ToolSet) -> KeywordIndex {
        earlier.1.revise(set, &set.positions_in(earlier.0))
    }

    fn in_order(index: &KeywordIndex) -> Vec<(Term, u32, [u8; 2])> {
        index.all_postings().map(|posting| (posting.term, posting.holder, posting.impacts)).sorted().collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_revised_set_and_its_index_are_those_of_a_fresh_build(
            before in prop::collection::vec(0u8..30, 0..20),
            after in prop::collection::vec(0u8..30, 0..20),
            is_described: [bool; 2],
        ) {
            let nothing = (&ToolSet::default(), &KeywordIndex::default());
            let earlier = revised(nothing.0, &before, is_described[0]);
            let [fresh, set] = [nothing.0, &earlier].map(|from| revised(from, &after, is_described[1]));
            let shown = |set: &ToolSet| {
                set.tools().map(|tool| (tool.id().to_owned(), tool.description(), tool.input_schema())).collect_vec()
            };
            prop_assert_eq!((shown(&set), set.set_aside()), (shown(&fresh), fresh.set_aside()));

            let (fresh, index) = (index(nothing, &fresh), index((&earlier, &index(nothing, &earlier)), &set));
            prop_assert_eq!((in_order(&index), &index.terms, &index.deprecated), (in_order(&fresh), &fresh.terms, &fresh.deprecated));
        }
    }
}
