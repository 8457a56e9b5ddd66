//! Each test of behaviour runs on SQLite and on PostgreSQL.

#![cfg(unix)]
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

#[path = "support/postgres.rs"]
mod postgres;

use std::time::Duration;

use postgres::Postgres;
use tokio::time::{sleep, timeout};
use toolcrib_store::*;

const HOUR: Duration = Duration::from_secs(3_600);

struct Place {
    location: Location,
    folder: tempfile::TempDir,
    _server: Option<Postgres>,
}

impl Place {
    fn new(server: Option<Postgres>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let url = server.as_ref().map(|server| server.url.clone());
        let location =
            Location { file: folder.path().join("odd #?%20 name.db"), url, secret_key: Some("k".repeat(32)) };
        Self { location, folder, _server: server }
    }

    /// As another process would have it.
    fn open(&self) -> Store {
        Store::new(self.location.clone())
    }

    async fn execute(&self, statement: &'static str) {
        if let Some(url) = &self.location.url {
            sqlx::raw_sql(statement).execute(&sqlx::PgPool::connect(url).await.unwrap()).await.unwrap();
        } else {
            let options = sqlx::sqlite::SqliteConnectOptions::new().filename(&self.location.file);
            sqlx::raw_sql(statement).execute(&sqlx::SqlitePool::connect_with(options).await.unwrap()).await.unwrap();
        }
    }
}

macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[tokio::test] async fn $test() { super::$test(super::Place::new(None)).await })*
        }
        mod postgresql {
            $(#[tokio::test] async fn $test() { super::$test(super::Place::new(Some(super::Postgres::new()))).await })*
        }
    };
}

on_both! {
    a_key_works_until_it_is_revoked,
    a_result_belongs_to_its_owner_and_expires,
    a_held_change_is_recorded_once_and_stays_unapproved_until_approved,
    users_sessions_apps_listings_and_vectors_come_back_as_they_were_put,
    use_is_counted_by_day_and_can_be_forgotten,
    a_secret_opens_only_with_its_key_and_in_its_own_row,
    a_lock_has_one_holder_among_processes,
    processes_that_spend_at_once_keep_to_one_quota,
    a_newer_store_is_refused,
    examples_are_replaced_and_each_write_changes_the_revision,
}

async fn examples_are_replaced_and_each_write_changes_the_revision(place: Place) {
    let (writer, reader) = (place.open(), place.open());
    assert_eq!(reader.examples_revision().await.unwrap(), None);
    writer.put_examples(&[("a".into(), "old".into()), ("b".into(), "one\ntwo".into())]).await.unwrap();
    let first = reader.examples_revision().await.unwrap();
    writer.put_examples(&[("a".into(), "new".into())]).await.unwrap();
    assert!(first.is_some() && reader.examples_revision().await.unwrap() != first);
    assert_eq!(reader.examples().await.unwrap(), [("a".into(), "new".into()), ("b".into(), "one\ntwo".into())].into());
}

fn ada() -> Owner {
    Owner::user("ada")
}

fn account(owner: Owner) -> AccountKey {
    AccountKey { owner, app: "mail".into(), provider: "https://mail.example".into(), label: "work".into() }
}

async fn a_key_works_until_it_is_revoked(place: Place) {
    let store = place.open();
    let (id, secret) = store.create_key(&ada(), "laptop").await.unwrap();
    assert_eq!(store.authenticate(&secret).await.unwrap().unwrap().owner, ada());
    assert!(store.authenticate(&format!("{secret}0")).await.unwrap().is_none());
    assert!(!store.revoke_key("\0").await.unwrap());
    assert!(store.revoke_key(&id).await.unwrap());
    assert!(store.authenticate(&secret).await.unwrap().is_none());
    assert!(store.keys().await.unwrap()[0].revoked_at.is_some());
}

async fn a_result_belongs_to_its_owner_and_expires(place: Place) {
    let (store, result) = (place.open(), StoredResult { text: "a\0b".into(), structured: None });
    let handle = store.put_result(&Owner::operator(), &result, Duration::from_secs(1)).await.unwrap();
    assert_eq!(store.result(&Owner::operator(), &handle).await.unwrap(), Some(result));
    assert_eq!(store.result(&Owner::user("operator"), &handle).await.unwrap(), None);
    sleep(Duration::from_millis(2_100)).await;
    assert_eq!(store.result(&Owner::operator(), &handle).await.unwrap(), None);
    store.drop_expired().await.unwrap();
}

async fn a_held_change_is_recorded_once_and_stays_unapproved_until_approved(place: Place) {
    let store = place.open();
    let key = SourceKey { owner: &Owner::operator(), config: "c", server: "s" };
    let [first, second] = ["one\0", "two"].map(|text| Definitions::from([("tool t".into(), text.into())]));
    assert_eq!(store.observe(key, &first, true).await.unwrap(), first);
    assert_eq!(store.observe(key, &second, true).await.unwrap(), first);
    assert_eq!(store.observe(key, &second, true).await.unwrap(), first);
    assert_eq!(store.changes(key.owner, "c").await.unwrap().len(), 1);

    assert_eq!(store.pending_changes(key, true).await.unwrap()[0].new.as_deref(), Some("two"));
    assert_eq!(store.observe(key, &second, true).await.unwrap(), second);
}

async fn users_sessions_apps_listings_and_vectors_come_back_as_they_were_put(place: Place) {
    let store = place.open();
    store.update_user(&ada(), &User { plan: Some("pro".into()), connections: None }).await.unwrap();
    store.update_user(&ada(), &User { plan: None, connections: Some(["git".into()].into()) }).await.unwrap();
    assert_eq!(store.users(None, 0, 9).await.unwrap(), (vec![(ada(), store.user(&ada()).await.unwrap())], 1));
    assert_eq!(store.users(Some(&ada()), 1, 9).await.unwrap(), (Vec::new(), 1));
    assert_eq!(
        store.user(&ada()).await.unwrap(),
        User { plan: Some("pro".into()), connections: Some(["git".into()].into()) }
    );

    store.put_session("s", &ada(), "{}", HOUR).await.unwrap();
    assert_eq!(store.session("s").await.unwrap(), Some((ada(), "{}".into())));
    assert!(store.delete_session("s").await.unwrap() && store.session("s\0").await.unwrap().is_none());

    store.set_registered_app(&ada(), "c", "shop", Some("{}")).await.unwrap();
    assert_eq!(store.registered_apps(&ada(), "c").await.unwrap(), [("shop".into(), "{}".into())]);
    store.set_registered_app(&ada(), "c", "shop", None).await.unwrap();
    assert!(store.registered_apps(&ada(), "c").await.unwrap().is_empty());

    store.put_listing(&ada(), "f", "[]").await.unwrap();
    assert_eq!(store.listing(&ada(), "f").await.unwrap().unwrap().json, "[]");

    for _ in 0..2 {
        store.put_vectors(u64::MAX, "b", &[0, 255]).await.unwrap();
    }
    assert_eq!(store.vector_batches(u64::MAX).await.unwrap(), ["b"]);
    assert_eq!(store.vectors(u64::MAX, "b").await.unwrap(), [0, 255]);
}

async fn use_is_counted_by_day_and_can_be_forgotten(place: Place) {
    let store = place.open();
    let called = SearchRecord {
        choice: vec![[0.5, 2.0], [1.25, 1.0]],
        request: "send mail".into(),
        apps: vec![],
        hits: vec![],
        outcome: SearchOutcome::Called,
        tool: Some(["mail", "send", "mail__send"].map(String::from)),
        vector: Some((u64::MAX, vec![1, 2])),
    };
    let missed = SearchRecord {
        request: r#""outcome":"called""#.into(),
        outcome: SearchOutcome::NoCall,
        tool: None,
        vector: None,
        ..called.clone()
    };
    let uses = [((ada(), "mail__send".to_owned()), 3)];
    store.record_usage(&[(ada(), called.clone()), (ada(), missed)], &uses, HOUR).await.unwrap();
    assert_eq!(
        store.searches(Some(&ada()), true, 9).await.unwrap().into_iter().map(|(.., record)| record).collect::<Vec<_>>(),
        [called]
    );
    assert_eq!(store.searches(None, false, 9).await.unwrap().len(), 2);
    place.execute("UPDATE tool_uses SET day = day - 1, expires_at = expires_at + 200000").await;
    assert_eq!(store.usual_tools(&ada(), 3, 5).await.unwrap(), ["mail__send"]);

    let call = |owner, outcome| CallRecord {
        owner,
        at_ms: now() * 1_000,
        tool: "t".into(),
        account: None,
        outcome,
        duration_ms: 1,
    };
    let calls: Vec<_> =
        (0..600).map(|_| call(ada(), CallOutcome::Ok)).chain([call(Owner::user("bo"), CallOutcome::Failed)]).collect();
    store.record_calls(&calls, Some(HOUR)).await.unwrap();
    assert_eq!(store.audit_trail(Some(&Owner::user("bo")), i64::MAX, 9).await.unwrap(), calls[600..]);
    let page = store.audit_trail(None, i64::MAX, 1).await.unwrap();
    assert_eq!(page.len() + store.audit_trail(None, page[0].at_ms, 1_000).await.unwrap().len(), 601);
    assert_eq!(store.totals().await.unwrap(), (601, 2));
    let days = store.daily_use().await.unwrap();
    let sum = |count: fn(&DayOfUse) -> i64| days.iter().map(count).sum::<i64>();
    assert_eq!(
        [sum(|day| day.calls), sum(|day| day.failures), sum(|day| day.searches), sum(|day| day.misses)],
        [601, 1, 2, 1]
    );
    assert_eq!(store.forget_usage(&ada()).await.unwrap(), 2);
}

async fn a_secret_opens_only_with_its_key_and_in_its_own_row(place: Place) {
    let store = place.open();
    store.put_account_secret(&account(ada()), &"token").await.unwrap();
    assert_eq!(store.account_secret(&account(ada())).await.unwrap(), Some("token".to_owned()));
    assert_eq!(store.accounts(None).await.unwrap()[0].state, AccountState::Active);
    let with_another_key = Store::new(Location { secret_key: Some("x".repeat(32)), ..place.location.clone() });
    assert!(with_another_key.account_secret::<String>(&account(ada())).await.is_err());

    place.execute("UPDATE accounts SET owner = 'user:bo'").await;
    assert!(store.account_secret::<String>(&account(Owner::user("bo"))).await.is_err());

    store.put_note("state", &7, HOUR).await.unwrap();
    assert_eq!([store.take_note("state").await.unwrap(), store.take_note("state").await.unwrap()], [Some(7), None]);
}

async fn a_lock_has_one_holder_among_processes(place: Place) {
    let (first, second) = (place.open(), place.open());
    let held = first.lock("name").await.unwrap();
    assert!(timeout(Duration::from_millis(300), second.lock("name")).await.is_err());
    second.lock("other").await.unwrap().release().await;
    held.release().await;
    let _killed = second.lock("name").await.unwrap();
    place.execute("UPDATE leases SET expires_at = 0, holder = 'gone'").await;
    first.lock("name").await.unwrap().release().await;
}

async fn processes_that_spend_at_once_keep_to_one_quota(place: Place) {
    let (stores, limits, owner) = ([place.open(), place.open()], Limits { per_minute: None, per_day: Some(25) }, ada());
    let outcomes = futures::future::join_all((0..60).map(|turn| stores[turn % 2].spend(&owner, 1, limits))).await;
    let refusals: Vec<_> = outcomes.into_iter().filter_map(|outcome| outcome.unwrap()).collect();
    assert_eq!((refusals.len(), refusals[0].period), (35, "day"));

    place.execute("UPDATE allowances SET day = day - 1, minute = minute - 1440").await;
    assert_eq!(stores[0].spend(&owner, 25, limits).await.unwrap(), None);
    let by_minute = Limits { per_minute: Some(2), per_day: None };
    assert_eq!(stores[0].spend(&owner, 3, by_minute).await.unwrap().unwrap().period, "minute");
}

async fn a_newer_store_is_refused(place: Place) {
    place.open().check().await.unwrap();
    place.execute("INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time) SELECT 999, '', success, checksum, 0 FROM _sqlx_migrations WHERE version = 1").await;
    assert!(matches!(place.open().check().await, Err(StoreError::Newer { .. })));
}

#[tokio::test]
async fn no_secret_is_on_disk_as_it_is_and_the_key_that_is_made_lasts() {
    let mut place = Place::new(None);
    place.location.secret_key = None;
    let (_, key) = place.open().create_key(&ada(), "").await.unwrap();
    place.open().put_account_secret(&account(ada()), &key).await.unwrap();
    assert_eq!(place.open().account_secret(&account(ada())).await.unwrap(), Some(key.clone()));
    for file in std::fs::read_dir(place.folder.path()).unwrap() {
        assert!(!String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap_or_default()).contains(&key));
    }
}

#[tokio::test]
async fn a_key_file_that_was_left_empty_is_made_again() {
    let mut place = Place::new(None);
    place.location.secret_key = None;
    std::fs::write(place.open().key_file(), "").unwrap();
    place.open().put_note("name", &7, HOUR).await.unwrap();
    assert_eq!(place.open().note("name").await.unwrap(), Some(7));
}

#[tokio::test]
async fn a_damaged_file_is_left_alone() {
    let place = Place::new(None);
    std::fs::write(&place.location.file, "x".repeat(5_000)).unwrap();
    assert!(matches!(place.open().check().await, Err(StoreError::Damaged { .. })));
    assert_eq!(std::fs::read(&place.location.file).unwrap().len(), 5_000);
}

#[tokio::test]
async fn a_store_of_the_first_version_opens_whole_and_is_copied_to_postgresql_once() {
    let (old, new) = (Place::new(None), Place::new(Some(Postgres::new())));
    let options = sqlx::sqlite::SqliteConnectOptions::new().filename(&old.location.file).create_if_missing(true);
    let (pool, sql) =
        (sqlx::SqlitePool::connect_with(options).await.unwrap(), include_str!("../migrations/0001_initial.sql"));
    let first = sqlx::migrate::Migration::new(
        1,
        "initial".into(),
        sqlx::migrate::MigrationType::Simple,
        sqlx::SqlSafeStr::into_sql_str(sql),
        false,
    );
    sqlx::migrate::Migrator::with_migrations(vec![first]).run(&pool).await.unwrap();
    old.execute("INSERT INTO results VALUES ('r', 'user:ada', 9000000000, 'é' || char(0) || 'b', NULL); INSERT INTO users VALUES ('user:ada', 'pro', NULL)").await;
    let (_, key) = old.open().create_key(&ada(), "").await.unwrap();
    old.open().put_account_secret(&account(ada()), &"token").await.unwrap();

    assert_eq!(old.open().copy_to(&new.open()).await.unwrap(), 4);
    assert!(matches!(old.open().copy_to(&new.open()).await, Err(StoreError::Refused(_))));
    for store in [old.open(), new.open()] {
        assert_eq!(store.result(&ada(), "r").await.unwrap().unwrap().text, "é\0b");
        assert_eq!(store.user(&ada()).await.unwrap().plan.unwrap(), "pro");
        assert!(store.authenticate(&key).await.unwrap().is_some());
        assert_eq!(store.account_secret(&account(ada())).await.unwrap(), Some("token".to_owned()));
    }
}
