//! How each server's definitions have changed, and which of them the operator has approved.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Bounded, Owner, Result, Store, now, printable};

/// Changes older than this are forgotten.
const KEEP_CHANGES_SECONDS: i64 = 90 * 24 * 3600;

/// A server, by its name in a config file. Editing how it is started does not make it another.
#[derive(Clone, Copy)]
pub struct SourceKey<'a> {
    pub owner: &'a Owner,
    pub config: &'a str,
    pub server: &'a str,
}

/// The text of each definition, by its subject (such as `tool read_file`).
pub type Definitions = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub server: String,
    pub subject: String,
    /// `None` where the subject is new.
    pub old: Option<String>,
    /// `None` where it is gone.
    pub new: Option<String>,
    pub seen_at: i64,
}

fn differences(server: &str, old: &Definitions, new: &Definitions) -> Vec<Change> {
    let subjects: BTreeSet<_> =
        old.keys().chain(new.keys()).filter(|subject| old.get(*subject) != new.get(*subject)).collect();
    let change = |subject: &String| Change {
        server: server.into(),
        subject: subject.clone(),
        old: old.get(subject).cloned(),
        new: new.get(subject).cloned(),
        seen_at: now(),
    };
    subjects.into_iter().map(change).collect()
}

fn decode(json: &str) -> sqlx::Result<Definitions> {
    serde_json::from_str(json).map_err(|error| sqlx::Error::Decode(error.into()))
}

const SELECT: &str = "SELECT seen, approved FROM definitions WHERE owner = $1 AND config = $2 AND server = $3";

impl Store {
    /// Records how `current` differs from what was last seen, and returns the approved definitions. A server's first
    /// definitions are approved as they come, and so are later ones unless `hold` is set.
    pub async fn observe(&self, key: SourceKey<'_>, current: &Definitions, hold: bool) -> Result<Definitions> {
        let SourceKey { owner, config, server } = key;
        let pool = self.pool().await?;
        let observed = async {
            let seen_now = serde_json::json!(current).to_string();
            // Taking the write lock first means that of several processes only one records a change.
            let mut transaction = pool.begin_with(self.begin_alone()).await?;
            let select = sqlx::query_as(SELECT).bind(owner.as_str()).bind(config).bind(server);
            let row: Option<(String, String)> = select.fetch_optional(&mut *transaction).await?;
            let approved = row.as_ref().filter(|_| hold).map_or(&seen_now, |(_, approved)| approved);
            if row.as_ref().is_some_and(|(seen, was_approved)| *seen == seen_now && was_approved == approved) {
                return decode(approved);
            }
            let seen = row.as_ref().map_or(&seen_now, |(seen, _)| seen);
            for change in differences(server, &decode(seen)?, current) {
                let insert =
                    "INSERT INTO definition_changes (owner, config, server, subject, old_text, new_text, seen_at)
                              VALUES ($1, $2, $3, $4, $5, $6, $7)";
                let insert =
                    sqlx::query(insert).bind(owner.as_str()).bind(config).bind(server).bind(printable(&change.subject));
                let [old, new] = [change.old, change.new].map(|text| text.as_deref().map(printable));
                insert.bind(old).bind(new).bind(change.seen_at).execute(&mut *transaction).await?;
            }
            let forget =
                sqlx::query("DELETE FROM definition_changes WHERE seen_at < $1").bind(now() - KEEP_CHANGES_SECONDS);
            forget.execute(&mut *transaction).await?;
            let upsert = "INSERT INTO definitions (owner, config, server, seen, approved) VALUES ($1, $2, $3, $4, $5)
                          ON CONFLICT (owner, config, server) DO UPDATE SET seen = $4, approved = $5";
            let upsert =
                sqlx::query(upsert).bind(owner.as_str()).bind(config).bind(server).bind(&seen_now).bind(approved);
            upsert.execute(&mut *transaction).await?;
            transaction.commit().await?;
            decode(approved)
        };
        observed.within(self).await
    }

    /// How what was last seen differs from what is approved. With `approve`, exactly that is approved.
    pub async fn pending_changes(&self, key: SourceKey<'_>, approve: bool) -> Result<Vec<Change>> {
        self.approve_if(key, |_| approve).await
    }

    /// The pending changes, which are approved if `accepts` them. One that comes meanwhile stays pending.
    pub async fn approve_if(&self, key: SourceKey<'_>, accepts: impl FnOnce(&[Change]) -> bool) -> Result<Vec<Change>> {
        let SourceKey { owner, config, server } = key;
        let pool = self.pool().await?;
        let pending = async {
            let select = sqlx::query_as(SELECT).bind(owner.as_str()).bind(config).bind(server);
            let Some((seen, approved)): Option<(String, String)> = select.fetch_optional(pool).await? else {
                return Ok(Vec::new());
            };
            let changes = differences(server, &decode(&approved)?, &decode(&seen)?);
            if accepts(&changes) {
                let update = sqlx::query(
                    "UPDATE definitions SET approved = $4 WHERE owner = $1 AND config = $2 AND server = $3",
                );
                update.bind(owner.as_str()).bind(config).bind(server).bind(&seen).execute(pool).await?;
            }
            Ok(changes)
        };
        pending.within(self).await
    }

    /// The recorded changes of a config's servers, oldest first.
    pub async fn changes(&self, owner: &Owner, config: &str) -> Result<Vec<Change>> {
        let select = "SELECT server, subject, old_text, new_text, seen_at FROM definition_changes
                      WHERE owner = $1 AND config = $2 ORDER BY seen_at, server, subject";
        let rows =
            sqlx::query_as(select).bind(owner.as_str()).bind(config).fetch_all(self.pool().await?).within(self).await?;
        let rows = rows.into_iter();
        Ok(rows.map(|(server, subject, old, new, seen_at)| Change { server, subject, old, new, seen_at }).collect())
    }
}
