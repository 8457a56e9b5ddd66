use proptest::prelude::*;
use toolcrib_sources::skills;

use crate::{mutate, promptly, seeded};

const SKILL: &str = "---\nname: notes\ndescription: >\n  Takes notes.\nlicense: &a 'MIT'\nallowed-tools: a__b c\nmetadata: {by: *a}\n---\n# Notes\n";

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_skill_loads_or_is_reported_and_one_that_passes_the_check_loads(text in mutate::text(SKILL)) {
        let root = tempfile::tempdir().unwrap();
        let file = root.path().join("notes/SKILL.md");
        std::fs::create_dir(file.parent().unwrap()).unwrap();
        std::fs::write(&file, text).unwrap();
        let (loaded, warnings) = promptly(|| skills::load(&[root.path().into()]));
        prop_assert_eq!(loaded.len() + warnings.len(), 1);
        prop_assert!(!skills::check(&file).is_empty() || loaded.len() == 1, "{warnings:?}");
    }
}
