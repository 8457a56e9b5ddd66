//! Skills: in the menu, found by search, loaded on demand, and never a way out of their folder.

use serde_json::json;

use crate::support::{Mcp, Workspace, assert_contains, eventually, text};

fn library() -> Workspace {
    let workspace = Workspace::new();
    let seo = "---\nname: seo-article-writing\ndescription: Write articles that rank in search engines.\nmetadata:\n  toolcrib-apps: text\n  toolcrib-tools: clock__current_time gone__tool\n---\nStart from the keyword.";
    workspace.write("skills/seo-article-writing/SKILL.md", seo);
    workspace.write("skills/seo-article-writing/references/style.md", "Short sentences.");
    workspace.write("skills/seo-article-writing/logo.png", [0x89, b'P', b'N', b'G']);
    workspace.write("skills/seo-article-writing/.env", "KEY=outside");
    let secret = workspace.write("secret.txt", "outside");
    std::os::unix::fs::symlink(secret, workspace.path("skills/seo-article-writing/link.md")).unwrap();
    // As people really write them.
    workspace.write("skills/team/sloppy/SKILL.md", "\u{FEFF}---\r\nname: Expense Rules\r\ndescription: Use when: filing receipts\r\nversion: 2\r\ntags: [a, b]\r\n---\r\nKeep --- receipts.");
    workspace.write("skills/broken/SKILL.md", "---\nname: broken\n---\nNo description.");
    workspace
}

fn serve(workspace: &Workspace) -> Mcp {
    Mcp::spawn(&mut workspace.toolcrib(&[
        "serve",
        "--example",
        "--skills",
        "skills",
        "--mode",
        "progressive",
        "--ranker",
        "keyword",
    ]))
}

#[test]
fn the_menu_has_each_skills_name_and_description_and_search_finds_it_whatever_app_is_named() {
    let workspace = library();
    let mut mcp = serve(&workspace);
    let menu = json!(mcp.tools()).to_string();
    assert_contains(
        &menu,
        &["seo-article-writing: Write articles that rank", "Expense Rules: Use when: filing receipts"],
    );
    assert!(!menu.contains("Start from the keyword") && !menu.contains("broken"));
    let found = text(&mcp.call("find_tools", json!({"queries": ["write an article"], "apps": ["text"]})));
    assert_contains(&found, &[r#"1. load_skill({"name":"seo-article-writing"}) [skill]"#]);
    eventually("the broken one is reported", || {
        mcp.log().contains("broken/SKILL.md is skipped: it has no `description`")
    });
}

#[test]
fn loading_a_skill_gives_its_instructions_its_files_and_the_tools_that_it_needs() {
    let workspace = library();
    let mut mcp = serve(&workspace);
    let loaded = text(&mcp.call("load_skill", json!({"name": "seo-article-writing"})));
    assert_contains(
        &loaded,
        &[
            "Start from the keyword.",
            "logo.png\nreferences/style.md\n",
            "text__count_words",
            "clock__current_time",
            "gone__tool, which is not available",
        ],
    );
    assert!(!loaded.contains("clock__days_between") && !loaded.contains("link.md") && !loaded.contains(".env"));
    assert_eq!(text(&mcp.call("load_skill", json!({"name": "expense-rules"}))), "Keep --- receipts.");
    assert_contains(
        &text(&mcp.call("load_skill", json!({"name": "seo-article-riting"}))),
        &[r#"Did you mean "seo-article-writing"?"#],
    );
}

#[test]
fn a_bundled_file_is_read_on_demand_and_nothing_outside_the_folder_is() {
    let workspace = library();
    let mut mcp = serve(&workspace);
    let mut read = |file: &str| mcp.call("load_skill", json!({"name": "seo-article-writing", "file": file}));
    assert_eq!(text(&read("./references/style.md")), "Short sentences.");
    assert_eq!(read("logo.png")["content"][0]["mimeType"], "image/png");
    for file in
        ["../../secret.txt", &workspace.path("secret.txt"), "link.md", ".env", "references/../../broken/SKILL.md"]
    {
        assert_contains(&text(&read(file)), &["the skill has no such file"]);
    }
}

#[test]
fn policy_holds_for_skills_too() {
    let workspace = library();
    workspace.configure("skills = ['../skills']\n[policy]\nask = ['skill__seo*']\ndeny = ['skill__Expense*']");
    let mut mcp = workspace.serve();
    assert_contains(
        &text(&mcp.call("load_skill", json!({"name": "seo-article-writing"}))),
        &["policy requires the user to confirm"],
    );
    assert_contains(&text(&mcp.call("load_skill", json!({"name": "Expense Rules"}))), &["No skill or app"]);
}

#[test]
fn a_new_skill_is_taken_up_while_serving() {
    let workspace = library();
    let mut mcp = serve(&workspace);
    mcp.tools();
    workspace.write("skills/juggling/SKILL.md", "---\ndescription: Keep three balls up.\n---\nThrow.");
    eventually("it is found", || mcp.find("balls").contains("juggling"));
}

#[test]
fn check_is_strict_where_loading_is_lenient() {
    let workspace = library();
    assert!(workspace.run(&["skills", "check", "skills/seo-article-writing"]).is_success);
    workspace.write("skills/odd/SKILL.md", "---\nname: Odd--Name\ndescription: x\nlicence: MIT\nmetadata: {n: 1}\n---");
    let output = workspace.run(&["skills", "check", "skills"]);
    assert!(!output.is_success);
    let says = [
        "broken/SKILL.md: `description` is missing",
        "sloppy/SKILL.md: its front matter is not valid YAML",
        "lower-case",
        "its folder, `odd`",
    ];
    assert_contains(
        &output.stdout,
        &[&says[..], &["did you mean `license`?", "must map names to strings", "4 skills checked, 3 with problems"]]
            .concat(),
    );
}
