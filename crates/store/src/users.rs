//! Each user's plan and connections.

use std::collections::BTreeSet;

use sqlx::AssertSqlSafe;

use crate::{Bounded, Owner, Result, Store, owned_by};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct User {
    pub plan: Option<String>,
    /// App names. `None` where they have never been given.
    pub connections: Option<BTreeSet<String>>,
}

fn user_of(plan: Option<String>, connections: Option<String>) -> User {
    User { plan, connections: connections.map(|json| serde_json::from_str(&json).unwrap_or_default()) }
}

impl Store {
    /// A user that was never stored has neither plan nor connections.
    pub async fn user(&self, owner: &Owner) -> Result<User> {
        let select = sqlx::query_as("SELECT plan, connections FROM users WHERE owner = $1").bind(owner.as_str());
        let row: Option<(Option<String>, Option<String>)> =
            select.fetch_optional(self.pool().await?).within(self).await?;
        let (plan, connections) = row.unwrap_or_default();
        Ok(user_of(plan, connections))
    }

    /// A page of the stored users in order, or of the one that is named, and how many there are in all.
    pub async fn users(&self, owner: Option<&Owner>, offset: u32, limit: u32) -> Result<(Vec<(Owner, User)>, i64)> {
        let (pool, condition) = (self.pool().await?, owned_by(owner));
        let count = AssertSqlSafe(format!("SELECT COUNT(*) FROM users WHERE {condition}"));
        let total = sqlx::query_scalar(count).bind(owner.map(Owner::as_str)).fetch_one(pool).within(self).await?;
        let select = AssertSqlSafe(format!(
            "SELECT owner, plan, connections FROM users WHERE {condition} ORDER BY owner LIMIT $2 OFFSET $3"
        ));
        let select = sqlx::query_as(select).bind(owner.map(Owner::as_str)).bind(i64::from(limit));
        let rows = select.bind(i64::from(offset)).fetch_all(pool).within(self).await?.into_iter();
        Ok((rows.map(|(owner, plan, connections)| (Owner::stored(owner), user_of(plan, connections))).collect(), total))
    }

    /// Sets the parts that `change` gives, and keeps the others.
    pub async fn update_user(&self, owner: &Owner, change: &User) -> Result<()> {
        let upsert = "INSERT INTO users (owner, plan, connections) VALUES ($1, $2, $3) ON CONFLICT (owner)
                      DO UPDATE SET plan = COALESCE($2, users.plan), connections = COALESCE($3, users.connections)";
        let connections = change.connections.as_ref().map(|apps| serde_json::json!(apps).to_string());
        let upsert = sqlx::query(upsert).bind(owner.as_str()).bind(&change.plan).bind(connections);
        self.execute(upsert).await.map(drop)
    }
}
