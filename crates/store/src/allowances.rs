//! What each owner has used of their plan's limits. One statement checks and counts, so replicas cannot overshoot.

use std::time::Duration;

use crate::{Bounded, DAY, Owner, Result, Store, now};

/// Calls that a plan allows. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    pub per_minute: Option<u32>,
    pub per_day: Option<u32>,
}

/// A limit that has been reached, and how long it is until it starts afresh.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("the plan's limit of {limit} calls a {period} is reached; try again in {} s", wait.as_secs())]
pub struct Exhausted {
    pub limit: u32,
    pub period: &'static str,
    pub wait: Duration,
}

impl Store {
    /// Counts `calls`, unless that would pass a limit. Minutes and days are those of UTC.
    pub async fn spend(&self, owner: &Owner, calls: u32, limits: Limits) -> Result<Option<Exhausted>> {
        // A replica whose clock is behind counts in the newer window, rather than starting the older one again.
        const SPEND: &str = "
            INSERT INTO allowances (owner, minute, in_minute, day, in_day, expires_at) VALUES ($1, $2, $4, $3, $4, $7)
            ON CONFLICT (owner) DO UPDATE SET
                in_minute = $4 + CASE WHEN allowances.minute < $2 THEN 0 ELSE allowances.in_minute END,
                in_day = $4 + CASE WHEN allowances.day < $3 THEN 0 ELSE allowances.in_day END,
                minute = CASE WHEN allowances.minute < $2 THEN $2 ELSE allowances.minute END,
                day = CASE WHEN allowances.day < $3 THEN $3 ELSE allowances.day END,
                expires_at = $7
            WHERE (allowances.minute < $2 OR allowances.in_minute + $4 <= $5)
                AND (allowances.day < $3 OR allowances.in_day + $4 <= $6)";
        let (pool, now) = (self.pool().await?, now());
        let [per_minute, per_day] = [limits.per_minute, limits.per_day].map(|limit| limit.unwrap_or(u32::MAX));
        let spend = sqlx::query(SPEND).bind(owner.as_str()).bind(now / 60).bind(now / DAY).bind(i64::from(calls));
        let spend = spend.bind(i64::from(per_minute)).bind(i64::from(per_day)).bind(now + 2 * DAY);
        if calls <= per_minute.min(per_day) && spend.execute(pool).within(self).await?.rows_affected() > 0 {
            return Ok(None);
        }
        let select = sqlx::query_scalar("SELECT in_day FROM allowances WHERE owner = $1 AND day >= $2");
        let today: Option<i64> = select.bind(owner.as_str()).bind(now / DAY).fetch_optional(pool).within(self).await?;
        let is_daily = today.unwrap_or(0) + i64::from(calls) > i64::from(per_day);
        let (limit, period, seconds) = if is_daily { (per_day, "day", DAY) } else { (per_minute, "minute", 60) };
        Ok(Some(Exhausted { limit, period, wait: Duration::from_secs((seconds - now % seconds) as u64) }))
    }
}
