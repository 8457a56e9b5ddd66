//! Each user's plan and connections.

use std::collections::BTreeSet;

use crate::{Bounded, Owner, Result, Store};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct User {
    pub plan: Option<String>,
    /// App names. `None` where they have never been given.
    pub connections: Option<BTreeSet<String>>,
}

impl Store {
    /// A user that was never stored has neither plan nor connections.
    pub async fn user(&self, owner: &Owner) -> Result<User> {
        let select = sqlx::query_as("SELECT plan, connections FROM users WHERE owner = $1").bind(owner.as_str());
        let row: Option<(Option<String>, Option<String>)> =
            select.fetch_optional(self.pool().await?).within(self).await?;
        let (plan, connections) = row.unwrap_or_default();
        Ok(User { plan, connections: connections.map(|json| serde_json::from_str(&json).unwrap_or_default()) })
    }

    /// Sets the parts that `change` gives, and keeps the others.
    pub async fn update_user(&self, owner: &Owner, change: &User) -> Result<()> {
        let upsert = "INSERT INTO users (owner, plan, connections) VALUES ($1, $2, $3) ON CONFLICT (owner)
                      DO UPDATE SET plan = COALESCE($2, users.plan), connections = COALESCE($3, users.connections)";
        let connections = change.connections.as_ref().map(|apps| serde_json::json!(apps).to_string());
        let upsert = sqlx::query(upsert).bind(owner.as_str()).bind(&change.plan).bind(connections);
        upsert.execute(self.pool().await?).within(self).await.map(drop)
    }
}
