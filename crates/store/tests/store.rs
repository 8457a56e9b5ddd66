#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::time::Duration;

use toolcrib_store::{Definitions, Owner, SourceKey, Store, StoreError, StoredResult};

fn new_store() -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(folder.path().join("store.db"));
    (folder, store)
}

#[tokio::test]
async fn a_key_works_until_revoked_and_its_secret_is_not_on_disk() {
    let (folder, store) = new_store();
    let (id, secret) = store.create_key(&Owner::user("ada"), "laptop").await.unwrap();
    assert_eq!(store.authenticate(&secret).await.unwrap().unwrap().owner, Owner::user("ada"));
    assert!(store.authenticate(&format!("{secret}0")).await.unwrap().is_none());
    assert!(store.revoke_key(&id).await.unwrap());
    assert!(store.authenticate(&secret).await.unwrap().is_none());
    for file in std::fs::read_dir(folder.path()).unwrap() {
        assert!(!String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).contains(&secret));
    }
}

#[tokio::test]
async fn a_result_belongs_to_its_owner_and_expires() {
    let (_folder, store) = new_store();
    let result = StoredResult { text: "a\0b".into(), structured: None };
    let handle = store.put_result(&Owner::operator(), &result, Duration::from_secs(1)).await.unwrap();
    assert_eq!(store.result(&Owner::operator(), &handle).await.unwrap(), Some(result));
    assert_eq!(store.result(&Owner::user("operator"), &handle).await.unwrap(), None);
    tokio::time::sleep(Duration::from_millis(2_100)).await;
    assert_eq!(store.result(&Owner::operator(), &handle).await.unwrap(), None);
}

#[tokio::test]
async fn a_held_change_is_recorded_once_and_stays_unapproved_until_approved() {
    let (_folder, store) = new_store();
    let key = SourceKey { owner: &Owner::operator(), config: "c", server: "s" };
    let [first, second] = ["one", "two"].map(|text| Definitions::from([("tool t".into(), text.into())]));
    assert_eq!(store.observe(key, &first, true).await.unwrap(), first);
    assert_eq!(store.observe(key, &second, true).await.unwrap(), first);
    assert_eq!(store.observe(key, &second, true).await.unwrap(), first);
    assert_eq!(store.changes(key.owner, "c").await.unwrap().len(), 1);

    assert_eq!(store.pending_changes(key, true).await.unwrap()[0].new.as_deref(), Some("two"));
    assert_eq!(store.observe(key, &second, true).await.unwrap(), second);
}

#[tokio::test]
async fn a_newer_store_is_refused_and_a_damaged_one_is_left_alone() {
    let (folder, store) = new_store();
    let path = folder.path().join("store.db");
    store.check().await.unwrap();
    let pool = sqlx::SqlitePool::connect(path.to_str().unwrap()).await.unwrap();
    let future = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time) VALUES (999, '', 1, x'', 0)";
    sqlx::query(future).execute(&pool).await.unwrap();
    assert!(matches!(Store::new(path).check().await, Err(StoreError::Newer { .. })));

    let damaged = folder.path().join("damaged.db");
    std::fs::write(&damaged, "x".repeat(5_000)).unwrap();
    assert!(matches!(Store::new(damaged.clone()).check().await, Err(StoreError::Damaged { .. })));
    assert_eq!(std::fs::read(damaged).unwrap().len(), 5_000);
}
