//! The console's files, which are the same for everyone and hold no data.

use axum::Router;
use axum::response::Redirect;
use axum::routing::{MethodRouter, get};

/// Only these files may run or load, no string can become markup or script, and no other page can frame them.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/console/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = &embed![
    "index.html",
    "icon.svg",
    "console.css",
    "api.js",
    "call.js",
    "chart.js",
    "dom.js",
    "format.js",
    "main.js",
    "route.js",
    "sign-in.js",
    "tool.js",
    "widgets.js",
    "pages/audit.js",
    "pages/catalog.js",
    "pages/changes.js",
    "pages/connections.js",
    "pages/keys.js",
    "pages/misses.js",
    "pages/overview.js",
    "pages/playground.js",
    "pages/sources.js",
    "pages/view.js",
];

pub(super) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    // Every address in the files is relative, so that a proxy may serve toolcrib under a path of its own.
    let router = Router::new().route("/console/", get(Redirect::permanent("../console")));
    FILES.iter().fold(router, |router, &(name, text)| match name {
        "index.html" => router.route("/console", file(name, text)),
        _ => router.route(&format!("/console/{name}"), file(name, text)),
    })
}

fn file<S: Clone + Send + Sync + 'static>(name: &str, text: &'static str) -> MethodRouter<S> {
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let headers = [
        ("content-type", media_type),
        ("content-security-policy", POLICY),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "same-origin"),
        ("x-content-type-options", "nosniff"),
        ("cache-control", "no-cache"),
    ];
    get((headers, text))
}
