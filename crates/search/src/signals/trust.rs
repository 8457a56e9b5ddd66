//! How far do this user's words match those of the tool that they want?
//!
//! Some people ask in the tools' own words, and others never do. Each call of a hit says a little about which: keywords
//! may have favoured that hit over the others, or one of them over it. Unlike a lesson about one tool, this holds for
//! tools that were never used.

/// A hit's keyword part and the rest of its score, both as they would be with nothing learned.
pub type Weighing = [f32; 2];

/// What may be added to the keyword part, as a share of it.
const SHARES: [f32; 9] = [-0.75, -0.5, -0.25, 0.0, 0.25, 0.5, 0.75, 1.0, 1.5];
/// How surely a higher score may mean the wanted tool. It is unknown too, and would otherwise pass for trust.
const SHARPNESSES: [f32; 4] = [1.5, 2.25, 3.4, 5.0];
/// The deviation of shares among users, which holds a user with few calls near the default.
const USUAL_SHARE: f32 = 0.5;
/// The chance that a call has nothing to do with the scores.
const STRAY: f32 = 0.02;

/// The log-likelihood of the calls so far, under each share and sharpness.
#[derive(Default)]
pub(super) struct Trust {
    likelihoods: [[f32; SHARPNESSES.len()]; SHARES.len()],
}

impl Trust {
    /// Takes the hit that was called, and then the others.
    pub fn observe(&mut self, hits: &[Weighing]) {
        let [[keywords, rest], others @ ..] = hits else { return };
        let mut highest = f32::MIN;
        for (likelihoods, share) in self.likelihoods.iter_mut().zip(SHARES) {
            for (likelihood, sharpness) in likelihoods.iter_mut().zip(SHARPNESSES) {
                let lead = |other: &Weighing| (1.0 + share) * (other[0] - keywords) + other[1] - rest;
                let odds_against: f32 = others.iter().map(|other| (sharpness * lead(other)).exp()).sum();
                *likelihood += ((1.0 + odds_against).recip() + STRAY).ln();
                highest = highest.max(*likelihood);
            }
        }
        self.likelihoods.as_flattened_mut().iter_mut().for_each(|likelihood| *likelihood -= highest);
    }

    /// The mean under a normal prior, less that of the prior alone, since the grid is not symmetrical.
    pub fn share(&self) -> f32 {
        let mean = |evidence: &dyn Fn(usize) -> f32| {
            let weights: [_; SHARES.len()] =
                std::array::from_fn(|at| evidence(at) * (-0.5 * (SHARES[at] / USUAL_SHARE).powi(2)).exp());
            weights.iter().zip(SHARES).map(|(weight, share)| weight * share).sum::<f32>() / weights.iter().sum::<f32>()
        };
        mean(&|at| self.likelihoods[at].iter().map(|likelihood| likelihood.exp()).sum()) - mean(&|_| 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BY_WORDS: Weighing = [1.5, 1.0];
    const BY_MEANING: Weighing = [0.0, 2.5];

    fn share_after(calls: usize, hits: &[Weighing]) -> f32 {
        let mut trust = Trust::default();
        (0..calls).for_each(|_| trust.observe(hits));
        trust.share()
    }

    #[test]
    fn keywords_gain_or_lose_weight_by_which_hits_are_called() {
        assert!(share_after(20, &[BY_WORDS, BY_MEANING]) > 0.5);
        assert!(share_after(20, &[BY_MEANING, BY_WORDS]) < -0.5);
    }

    #[test]
    fn calls_that_say_nothing_of_keywords_change_nothing() {
        let named = [0.0, 20_000.0];
        for hits in [&[][..], &[BY_WORDS], &[named, BY_WORDS], &[BY_WORDS, named], &[BY_WORDS, [1.5, 0.5]]] {
            assert!(share_after(5_000, hits).abs() < 0.01, "{hits:?}");
        }
    }
}
