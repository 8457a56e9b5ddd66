//! The gateway as a library, timed for `bench/run wide`: `timed_library CONFIG`.
//!
//! Each line of input is `{"id", "method", "params"}`, for `tools/list` or `tools/call`. Its answer has the `result`, the
//! `seconds` that the library took, and the seconds `since_open`, so the pipe is in neither figure.

use std::error::Error;
use std::io::{Write, stdout};
use std::time::Instant;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader, stdin};
use toolcrib_gateway::{Caller, Folders, Gateway, Options};

#[derive(Deserialize)]
struct Request {
    id: Value,
    method: String,
    params: Box<RawValue>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let config = std::env::args_os().nth(1).ok_or("name a toolcrib.toml")?;
    let options = Options { config: Some(config.into()), ..Options::new(Folders::from_environment()) };
    let (opened, caller) = (Instant::now(), Caller::operator());
    let gateway = Gateway::open(options).await?;

    let mut lines = BufReader::new(stdin()).lines();
    while let Some(line) = lines.next_line().await? {
        let Request { id, method, params } = serde_json::from_str(&line)?;
        let params = serde_json::from_str(params.get())?;
        let started = Instant::now();
        let (finished, result) = match method.as_str() {
            "tools/list" => {
                let tools = gateway.list_tools(&caller).await;
                (Instant::now(), json!({"tools": tools}))
            }
            "tools/call" => {
                let result = gateway.handle_call(&caller, params).await?;
                (Instant::now(), json!(result))
            }
            _ => return Err(format!("there is no method {method}").into()),
        };
        let [seconds, since_open] = [started, opened].map(|since| (finished - since).as_secs_f64());
        writeln!(stdout(), "{}", json!({"id": id, "result": result, "seconds": seconds, "since_open": since_open}))?;
    }
    gateway.shut_down().await;
    Ok(())
}
