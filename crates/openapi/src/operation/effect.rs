//! What an operation does, by its method and its words. Some APIs revoke and uninstall with a GET.

use http::Method;
use serde_json::{Value, json};
use toolcrib_catalog::{Effect, words};

const DESTRUCTIVE: &str = "delete destroy erase purge remove revoke terminate uninstall wipe";
/// Words that are seldom anything but an action.
const ACTIONS: &str = "accept activate add approve assign cancel clear confirm create deactivate decline deregister \
    disable disconnect edit enable execute insert invalidate invoke kill logout modify pause reboot regenerate \
    reject rename resend reset restart resume rotate save send set shutdown signout submit subscribe suspend toggle \
    unarchive unassign unblock unfollow unlink unlock unpublish unregister unsubscribe update";
/// Words that are as often things, and count only where a verb belongs.
const AMBIGUOUS: &str = "apply archive associate attach authorize block change close connect copy deploy detach \
    disassociate exchange import install invite join leave lock login mark merge move open post publish purchase \
    push put refresh register release replace request restore run share start stop sync transfer trigger upload";
/// Endings of a procedure that report an event or spend a code, as in `workflows.stepFailed` and `oauth.access`.
const PROCEDURE_ENDINGS: &str = "access completed failed token";
const READS: &str = "check count describe download fetch find get history info list lookup query read retrieve \
    search show status view";
const EXTENSIONS: [&str; 6] = [".json", ".xml", ".php", ".aspx", ".do", ".{format}"];

pub(super) fn of(method: &Method, operation_id: &str, path: &str) -> Effect {
    let bare_path = path.split('?').next().unwrap_or(path);
    let mut actions = [actions(operation_id, path), actions(operation_id, bare_path)].concat();
    actions.extend(bare_path.split('/').take(2).filter(|segment| is_among(DESTRUCTIVE, segment)));
    match *method {
        Method::DELETE => Effect::Destructive,
        Method::OPTIONS => Effect::ReadOnly,
        _ if actions.iter().any(|word| is_among(DESTRUCTIVE, word)) => Effect::Destructive,
        Method::GET | Method::HEAD if actions.is_empty() => Effect::ReadOnly,
        _ => Effect::Writes,
    }
}

pub(super) fn annotations(effect: Effect, method: &Method) -> Value {
    let mut hints = json!({"readOnlyHint": effect == Effect::ReadOnly});
    if effect == Effect::Destructive {
        hints["destructiveHint"] = true.into();
    }
    if matches!(*method, Method::PUT | Method::DELETE) {
        hints["idempotentHint"] = true.into();
    }
    hints
}

/// The words of a name and a path that show a change.
fn actions<'a>(operation_id: &'a str, path: &'a str) -> Vec<&'a str> {
    let path = EXTENSIONS.iter().find_map(|extension| path.strip_suffix(extension)).unwrap_or(path);
    let is_placeholder = |segment: &str| segment.starts_with('{') && segment.ends_with('}');
    let segment = path.rsplit('/').find(|segment| !segment.is_empty() && !is_placeholder(segment)).unwrap_or_default();
    let procedure = segment.rsplit_once(['.', ':', '=']).map(|(_, procedure)| procedure);
    let name = operation_id.strip_prefix("GET_").unwrap_or(operation_id);
    // FastAPI and Springfox end a name with its method, which is no word of its author's.
    let name = name
        .rsplit_once("UsingGET")
        .map_or(name.strip_suffix("_get").filter(|stem| stem.contains('_')).unwrap_or(name), |(stem, _)| stem);
    let [name, ending] = [name.rsplit(['/', '.']).next().unwrap_or(name), procedure.unwrap_or(segment)]
        .map(|phrase| words::split(phrase).collect::<Vec<_>>());

    let is_action = |word: &&str| is_among(ACTIONS, word) || is_among(DESTRUCTIVE, word);
    let reads = |phrase: &[&str]| phrase.iter().any(|word| is_among(READS, word));
    let leading_verb = |phrase: &[&'a str]| phrase.first().copied().filter(|word| is_among(AMBIGUOUS, word));
    let mut found: Vec<_> = [name.first(), ending.first()].into_iter().flatten().copied().filter(is_action).collect();
    if !reads(&name) {
        found.extend(name.iter().copied().filter(is_action).chain(leading_verb(&name)));
        found.extend(leading_verb(&ending).filter(|_| ending.len() == 1));
    }
    // As in `getOrCreateUser`.
    found.extend(name.windows(2).filter(|pair| is_among("and or", pair[0])).map(|pair| pair[1]).filter(is_action));
    if procedure.is_some() && !reads(&ending) {
        found.extend(leading_verb(&ending));
        found.extend(ending.last().filter(|word| is_among(PROCEDURE_ENDINGS, word)));
    }
    found
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use Effect::{Destructive, ReadOnly, Writes};

    use super::*;

    #[test]
    fn a_get_is_a_read_unless_its_words_show_a_change() {
        for (name, path, expected) in [
            ("listPets", "/pets", ReadOnly),
            ("actions/get-workflow-run", "/runs/{id}", ReadOnly),
            ("pulls/check-if-merged", "/pulls/{n}/merge", ReadOnly),
            ("getRuleSet", "/rule-set/{id}", ReadOnly),
            ("team_accessLogs", "/team.accessLogs", ReadOnly),
            ("", "/deleted-items", ReadOnly),
            ("auth_revoke", "/auth.revoke", Destructive),
            ("apps_uninstall", "/apps.uninstall", Destructive),
            ("getUsersDelete", "/users/delete/{id}", Destructive),
            ("GET_CreateQueue", "/#Action=CreateQueue", Writes),
            ("views_open", "/views.open", Writes),
            ("oauth_v2_access", "/oauth.v2.access", Writes),
            ("getOrCreateUser", "/user", Writes),
            ("", "/jobs/{id}:cancel", Writes),
            ("", "/vms/{id}/start", Writes),
            ("", "/sms/send.json", Writes),
            ("start_job_jobs__id__start_get", "/jobs/{id}/start", Writes),
            ("sync_all_sync_get", "/sync", Writes),
            ("startJobUsingGET_1", "/jobs/{id}/start", Writes),
            ("read_job_jobs__id__get", "/jobs/{id}", ReadOnly),
            ("", "/delete/user/{id}", Destructive),
            ("", "/api/delete?id={id}", Destructive),
        ] {
            assert_eq!(of(&Method::GET, name, path), expected, "{name} {path}");
        }
    }

    #[test]
    fn other_methods_write_and_deleting_is_destructive() {
        assert_eq!(of(&Method::POST, "search", "/search"), Writes);
        assert_eq!(of(&Method::POST, "chat_delete", "/chat.delete"), Destructive);
        assert_eq!(of(&Method::DELETE, "getRid", "/pets/{id}"), Destructive);
    }
}
