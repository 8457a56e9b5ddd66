use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use toolcrib_config::{Launch, Program, Server};
use toolcrib_mcp::{Capabilities, Client, Object, Question, RpcError};
use toolcrib_store::Owner;

use super::{Request, Supervisor, Upstream};
use crate::Failure;

/// A legacy server that counts its subscriptions, and the errors that its questions get.
const SERVER: &str = r#"
subscribed=0 refused=0
answer() { id=${line#*\"id\":}; echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%,*},\"result\":$1}"; }
ask() { echo "{\"jsonrpc\":\"2.0\",\"id\":\"$1\",\"method\":\"elicitation/create\"}"; }
while read -r line; do
  case $line in
    *'"initialize"'*) answer '{"protocolVersion":"2025-11-25"}' ;;
    *resources/subscribe*) subscribed=$((subscribed + 1)); answer '{}' ;;
    *resources/unsubscribe*) subscribed=$((subscribed - 1)); answer '{}' ;;
    *'"error"'*) refused=$((refused + 1)) ;;
    *'"ask_twice"'*) ask first; ask second ;;
    *'"count"'*) answer "{\"subscribed\":$subscribed,\"refused\":$refused}" ;;
    *'"crash"'*) exit 1 ;;
  esac
done
"#;

/// A user who never answers. The semaphore gets a permit for each question.
struct Silent(Arc<Semaphore>);

#[async_trait]
impl Client for Silent {
    fn capabilities(&self) -> Capabilities {
        Capabilities { forms: true, ..Capabilities::default() }
    }

    fn notify(&self, _method: &str, _params: Object) {}

    async fn ask(&self, _questions: Vec<(String, Question)>) -> Result<Object, RpcError> {
        self.0.add_permits(1);
        std::future::pending().await
    }
}

struct Rig {
    upstream: Upstream,
    client: Arc<dyn Client>,
    questions: Arc<Semaphore>,
}

impl Rig {
    fn new() -> Self {
        let program = Program { command: "sh".into(), args: vec!["-c".into(), SERVER.into()], env: vec![], cwd: None };
        let server = Arc::new(Server::new("counter", Launch::Program(program)));
        let upstream = Upstream::new(server, Arc::new(Supervisor::new(false, 2, String::new())), drop);
        let questions = Arc::new(Semaphore::new(0));
        Self { upstream, client: Arc::new(Silent(questions.clone())), questions }
    }

    async fn call(&self, tool: &str) -> Result<Object, Failure> {
        let (params, owner, client) = (Object::new().with("name", tool), &Owner::operator(), &self.client);
        let request =
            Request { method: "tools/call", params, owner, credential: None, client, is_read_only: false, tool: None };
        self.upstream.call(&request).await
    }

    async fn count(&self, what: &str) -> i64 {
        self.call("count").await.unwrap().get(what).unwrap()
    }

    async fn subscribe(&self, is_wanted: bool) {
        self.upstream.subscribe(&Owner::operator(), None, &self.client, "notes://a", is_wanted).await.unwrap();
    }
}

#[tokio::test]
async fn a_cancelled_call_ends_all_of_its_open_questions() {
    let rig = Rig::new();
    tokio::select! {
        outcome = rig.call("ask_twice") => panic!("{outcome:?}"),
        _ = rig.questions.acquire_many(2) => {}
    }
    let both_are_refused = async {
        while rig.count("refused").await < 2 {
            sleep(Duration::from_millis(10)).await;
        }
    };
    timeout(Duration::from_secs(10), both_are_refused).await.unwrap();
}

#[tokio::test]
async fn a_resource_is_subscribed_to_once_also_after_a_crash_until_its_last_subscriber_leaves() {
    let rig = Rig::new();
    rig.subscribe(true).await;
    rig.subscribe(true).await;
    rig.call("crash").await.unwrap_err();
    assert_eq!(rig.count("subscribed").await, 1);
    for left in [1, 0] {
        rig.subscribe(false).await;
        assert_eq!(rig.count("subscribed").await, left);
    }
}
