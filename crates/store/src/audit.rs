//! Who called what, and how much is called each day. Arguments and results are never recorded.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::AssertSqlSafe;

use crate::{Bounded, DAY, Owner, Result, Store, after, now, owned_by};

/// The days over which use is counted.
const DAYS: i64 = 30;
/// SQLite looks each parameter up by name, in time that grows with their number.
const ROWS_PER_INSERT: usize = 25;

/// One entry of the audit trail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallRecord {
    pub owner: Owner,
    /// When it began, in milliseconds since the Unix epoch.
    pub at_ms: i64,
    /// The tool's id, or the name that was asked for if there is no such tool.
    pub tool: String,
    /// The label of the account that it used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    pub outcome: CallOutcome,
    pub duration_ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallOutcome {
    Ok,
    /// The tool answered with an error.
    Error,
    /// It was not let through.
    Refused,
    /// Its source gave no answer.
    Failed,
    /// Its caller went away while it ran.
    Cancelled,
    /// It was left to the harness to run.
    HandedBack,
}

impl CallOutcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Error => "error",
            Self::Refused => "refused",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::HandedBack => "handed_back",
        }
    }
}

/// The counts of one day in UTC, over all users.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct DayOfUse {
    /// Its start, in seconds since the Unix epoch.
    pub day: i64,
    pub calls: i64,
    pub failures: i64,
    pub searches: i64,
    pub misses: i64,
}

impl Store {
    /// Adds calls to the daily counts and, with `keep`, to the audit trail.
    pub async fn record_calls(&self, calls: &[CallRecord], keep: Option<Duration>) -> Result<()> {
        let mut counts: HashMap<_, (i64, i64)> = HashMap::new();
        for call in calls {
            let (all, failures) = counts.entry((call.at_ms / 1_000 / DAY, &call.owner)).or_default();
            *all += 1;
            *failures += i64::from(!matches!(call.outcome, CallOutcome::Ok | CallOutcome::HandedBack));
        }
        let (pool, expires_at) = (self.pool().await?, after(keep.unwrap_or_default()));
        let recorded = async {
            let mut transaction = pool.begin_with(self.begin_alone()).await?;
            for calls in calls.chunks(ROWS_PER_INSERT).filter(|_| keep.is_some()) {
                let row = |row: usize| format!("($1, ${}, ${}, ${})", 3 * row + 2, 3 * row + 3, 3 * row + 4);
                let rows = (0..calls.len()).map(row).collect::<Vec<_>>().join(", ");
                let insert =
                    AssertSqlSafe(format!("INSERT INTO audit (expires_at, owner, at_ms, record) VALUES {rows}"));
                let insert = calls.iter().fold(sqlx::query(insert).bind(expires_at), |insert, call| {
                    insert.bind(call.owner.as_str()).bind(call.at_ms).bind(toolcrib_mcp::to_json(call).get())
                });
                insert.execute(&mut *transaction).await?;
            }
            for ((day, owner), (calls, failures)) in counts {
                let upsert =
                    "INSERT INTO call_counts (day, owner, calls, failures, expires_at) VALUES ($1, $2, $3, $4, $5)
                              ON CONFLICT (day, owner)
                              DO UPDATE SET calls = call_counts.calls + $3, failures = call_counts.failures + $4";
                let upsert = sqlx::query(upsert).bind(day).bind(owner.as_str()).bind(calls).bind(failures);
                upsert.bind((day + DAYS) * DAY).execute(&mut *transaction).await?;
            }
            transaction.commit().await
        };
        recorded.within(self).await
    }

    /// The newest calls that began before `before_ms`, of one owner or of all. A page goes on to the end of its last
    /// millisecond, so that the next one skips nothing.
    pub async fn audit_trail(&self, owner: Option<&Owner>, before_ms: i64, limit: u32) -> Result<Vec<CallRecord>> {
        let condition = owned_by(owner);
        let select = AssertSqlSafe(format!(
            "SELECT record FROM audit WHERE {condition} AND at_ms < $2 AND expires_at >= $3 AND at_ms >= COALESCE(
                 (SELECT at_ms FROM audit WHERE {condition} AND at_ms < $2 ORDER BY at_ms DESC LIMIT 1 OFFSET $4), 0)
             ORDER BY at_ms DESC"
        ));
        let select = sqlx::query_scalar(select).bind(owner.map(Owner::as_str)).bind(before_ms).bind(now());
        let rows: Vec<String> =
            select.bind(i64::from(limit.saturating_sub(1))).fetch_all(self.pool().await?).within(self).await?;
        Ok(rows.iter().filter_map(|json| serde_json::from_str(json).ok()).collect())
    }

    /// Calls, and distinct callers, over the last 30 days.
    pub async fn totals(&self) -> Result<(i64, i64)> {
        let select =
            "SELECT CAST(COALESCE(SUM(calls), 0) AS BIGINT), COUNT(DISTINCT owner) FROM call_counts WHERE day > $1";
        sqlx::query_as(select).bind(now() / DAY - DAYS).fetch_one(self.pool().await?).within(self).await
    }

    /// Each of the last 30 days, oldest first.
    pub async fn daily_use(&self) -> Result<Vec<DayOfUse>> {
        let (pool, first) = (self.pool().await?, now() / DAY - DAYS + 1);
        let by_day = async |select: &'static str| {
            let rows: Vec<(i64, i64, i64)> = sqlx::query_as(select).bind(first).fetch_all(pool).within(self).await?;
            Ok(rows.into_iter().map(|(day, all, bad)| (day, (all, bad))).collect::<BTreeMap<_, _>>())
        };
        let calls = "SELECT day, CAST(SUM(calls) AS BIGINT), CAST(SUM(failures) AS BIGINT) FROM call_counts
                     WHERE day >= $1 GROUP BY day";
        // Within a JSON string a quotation mark is escaped, so no request can look like this.
        let searches = r#"SELECT searched_at / 86400, COUNT(*), COUNT(CASE WHEN record NOT LIKE '%"outcome":"called"%' THEN 1 END)
                          FROM searches WHERE searched_at >= $1 * 86400 GROUP BY 1"#;
        let (calls, searches) = (by_day(calls).await?, by_day(searches).await?);
        let day = |day: i64| {
            let [(calls, failures), (searches, misses)] =
                [&calls, &searches].map(|counts| counts.get(&day).copied().unwrap_or_default());
            DayOfUse { day: day * DAY, calls, failures, searches, misses }
        };
        Ok((first..first + DAYS).map(day).collect())
    }
}
