//! Apps that a harness has registered, for the gateway that serves one config.

use crate::{Bounded, Owner, Result, Store};

impl Store {
    /// Each app's name and registration, by name.
    pub async fn registered_apps(&self, owner: &Owner, config: &str) -> Result<Vec<(String, String)>> {
        let select = sqlx::query_as(
            "SELECT app, registration FROM registered_apps WHERE owner = $1 AND config = $2 ORDER BY app",
        );
        select.bind(owner.as_str()).bind(config).fetch_all(self.pool().await?).within(self).await
    }

    /// `None` removes it.
    pub async fn set_registered_app(
        &self,
        owner: &Owner,
        config: &str,
        app: &str,
        registration: Option<&str>,
    ) -> Result<()> {
        let bound = |statement: &'static str| sqlx::query(statement).bind(owner.as_str()).bind(config).bind(app);
        let upsert = "INSERT INTO registered_apps (owner, config, app, registration) VALUES ($1, $2, $3, $4)
                      ON CONFLICT (owner, config, app) DO UPDATE SET registration = $4";
        let statement = match registration {
            Some(registration) => bound(upsert).bind(registration),
            None => bound("DELETE FROM registered_apps WHERE owner = $1 AND config = $2 AND app = $3"),
        };
        self.execute(statement).await.map(drop)
    }
}
