//! An HTTP server on loopback, which lasts as long as its test.

use std::sync::Arc;

use serde_json::Value;
use url::Url;

/// Returns its address. Every request gets what `reply` makes of that address.
pub async fn serve(reply: impl Fn(&Url) -> Value + Send + Sync + 'static) -> Url {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address: Url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
    let (own, reply) = (address.clone(), Arc::new(reply));
    let router = axum::Router::new().fallback(move |_body: String| std::future::ready(reply(&own).to_string()));
    tokio::spawn(axum::serve(listener, router).into_future());
    address
}
