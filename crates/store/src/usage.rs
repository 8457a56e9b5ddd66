//! What each user has searched for and called.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Bounded, DAY, Owner, Result, Store, after, now, owned_by};

/// A search, and what came of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SearchRecord {
    pub request: String,
    pub apps: Vec<String>,
    /// The first few hits' ids.
    pub hits: Vec<String>,
    pub outcome: SearchOutcome,
    /// The app, name and id of the tool that was then called with success.
    pub tool: Option<[String; 3]>,
    /// For that tool and then for each other hit, the keyword part of its score and the rest. Empty if it was no hit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choice: Vec<[f32; 2]>,
    /// The request's vector, with the fingerprint of its encoder.
    #[serde(skip)]
    pub vector: Option<(u64, Vec<u8>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SearchOutcome {
    /// One of its hits was called. All the others are misses.
    Called,
    NoCall,
    /// A tool that was not among its hits was called.
    Unranked,
    SearchedAgain,
    /// A hit was called, but only after a call that failed.
    Retried,
}

type Row = (String, i64, String, Option<Vec<u8>>, Option<i64>);

impl Store {
    /// Records searches, and adds to today's count of each tool's uses.
    pub async fn record_usage(
        &self,
        searches: &[(Owner, SearchRecord)],
        uses: &[((Owner, String), u32)],
        keep: Duration,
    ) -> Result<()> {
        let (pool, expires_at) = (self.pool().await?, after(keep));
        let recorded = async {
            let mut transaction = pool.begin_with(self.begin_alone()).await?;
            for (owner, record) in searches {
                let insert = "INSERT INTO searches (owner, searched_at, expires_at, record, tool, vector, encoder) VALUES ($1, $2, $3, $4, $5, $6, $7)";
                let insert = sqlx::query(insert)
                    .bind(owner.as_str())
                    .bind(now())
                    .bind(expires_at)
                    .bind(serde_json::json!(record).to_string());
                let (encoder, vector) =
                    record.vector.as_ref().map(|(encoder, vector)| (*encoder as i64, vector)).unzip();
                insert
                    .bind(record.tool.as_ref().map(|[.., id]| id))
                    .bind(vector)
                    .bind(encoder)
                    .execute(&mut *transaction)
                    .await?;
            }
            for ((owner, tool), count) in uses {
                let upsert = "INSERT INTO tool_uses (owner, tool, day, expires_at, uses) VALUES ($1, $2, $3, $4, $5)
                              ON CONFLICT (owner, tool, day) DO UPDATE SET uses = tool_uses.uses + $5";
                let upsert = sqlx::query(upsert)
                    .bind(owner.as_str())
                    .bind(tool)
                    .bind(now() / DAY)
                    .bind(expires_at)
                    .bind(i64::from(*count));
                upsert.execute(&mut *transaction).await?;
            }
            transaction.commit().await
        };
        recorded.within(self).await
    }

    /// The newest searches of one owner or of all, each with its owner and time.
    pub async fn searches(
        &self,
        owner: Option<&Owner>,
        only_with_tool: bool,
        limit: u32,
    ) -> Result<Vec<(Owner, i64, SearchRecord)>> {
        let condition = owned_by(owner);
        let select = sqlx::AssertSqlSafe(format!(
            "SELECT owner, searched_at, record, vector, encoder FROM searches WHERE {condition} AND expires_at >= $2
             AND (tool IS NOT NULL OR NOT $3) ORDER BY searched_at DESC LIMIT $4"
        ));
        let select = sqlx::query_as(select)
            .bind(owner.map(Owner::as_str))
            .bind(now())
            .bind(only_with_tool)
            .bind(i64::from(limit));
        let rows: Vec<Row> = select.fetch_all(self.pool().await?).within(self).await?;
        let read = |(owner, at, json, vector, encoder): Row| {
            let vector = encoder.map(|encoder| encoder as u64).zip(vector);
            Some((Owner::stored(owner), at, SearchRecord { vector, ..serde_json::from_str(&json).ok()? }))
        };
        Ok(rows.into_iter().filter_map(read).collect())
    }

    /// The ids of the tools that an owner used most before today, so that the answer changes once a day at most.
    pub async fn usual_tools(&self, owner: &Owner, min_uses: u32, limit: u32) -> Result<Vec<String>> {
        let select = "SELECT tool FROM tool_uses WHERE owner = $1 AND day < $2 AND expires_at >= $3
                      GROUP BY tool HAVING SUM(uses) >= $4 ORDER BY SUM(uses) DESC, tool LIMIT $5";
        let today = now() / DAY;
        let select = sqlx::query_scalar(select).bind(owner.as_str()).bind(today).bind((today + 1) * DAY);
        select.bind(i64::from(min_uses)).bind(i64::from(limit)).fetch_all(self.pool().await?).within(self).await
    }

    /// Erases all that was recorded of an owner's use. Returns the number of searches.
    pub async fn forget_usage(&self, owner: &Owner) -> Result<u64> {
        self.execute(sqlx::query("DELETE FROM tool_uses WHERE owner = $1").bind(owner.as_str())).await?;
        self.execute(sqlx::query("DELETE FROM searches WHERE owner = $1").bind(owner.as_str())).await
    }
}
