//! A request to a model provider, sent again where the provider says that this may help.

use std::time::Duration;

use reqwest::RequestBuilder;
use serde::de::DeserializeOwned;
use toolcrib_catalog::text::one_line;
use toolcrib_sources::http_client;

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// The JSON answer, or what went wrong, worded to follow the server's name and without `key`.
pub(crate) async fn send<T: DeserializeOwned>(
    request: impl Fn() -> RequestBuilder,
    key: Option<&str>,
    retries: u32,
) -> Result<T, String> {
    let mut attempt = 0;
    loop {
        let unreachable = |error| format!("cannot be reached ({}); check its base URL", http_client::cause(error));
        let response = request().send().await.map_err(unreachable)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let text = response.text().await.map_err(unreachable)?;
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let may_retry = header("x-should-retry")
            .map_or(matches!(status.as_u16(), 408 | 409 | 429 | 500..), |retry| retry == "true");
        if let Some(answer) = serde_json::from_str(&text).ok().filter(|_| status.is_success()) {
            return Ok(answer);
        } else if !may_retry || attempt == retries {
            let text = key.iter().fold(text, |text, key| text.replace(key, "[redacted]"));
            return Err(format!("answered {status}: {}", one_line(&text, 400)));
        }
        let asked = |name, unit: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok();
        let wait = asked("retry-after-ms", 0.001)
            .or_else(|| asked("retry-after", 1.0))
            .unwrap_or(FIRST_WAIT * 4u32.pow(attempt));
        tokio::time::sleep(wait.min(LONGEST_WAIT)).await;
        attempt += 1;
    }
}
