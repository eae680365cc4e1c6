//! Departments: `callers`, `limits.models`, and imports for one team.

use workforce::{Hire, Status};
use workforce_tests::Project;

use crate::support::*;

fn company() -> Project {
    Project::new(&[("teams/hr/TEAM.md", "---\ncallers: ['hr.*', desk]\n---")])
        .worker("hr.pay", "Runs the payroll.", "callers: ['hr.*', sales.rep]")
        .worker("hr.leave", "Books leave.", "tools: hire")
        .worker("desk", "Routes.", "delegates: all")
        .worker("sales.rep", "Sells.", "delegates: all\ntools: hire")
        .worker("sales.router", "Routes.", "flow: coordinator\nrouting: best-fit\ndelegates: [hr.*]\nfallback: hr.pay")
}

#[tokio::test]
async fn a_caller_must_match_the_team_and_the_worker_and_a_hire_counts_as_its_hirer() {
    let team = open(staged(&company()).grant(["hire"])).await;
    call_all(&team, "sales.rep", &[hire("spy")]).await;
    call_all(&team, "hr.leave", &[hire("aide")]).await;
    team.hire(Hire::new("temp", "Helps.", "Help.")).await.unwrap();
    for (caller, expected) in [
        ("hr.leave", &["hr.pay"][..]),
        ("hired.aide", &["hr.pay"]),
        ("desk", &["hr.leave"]),
        ("sales.rep", &[]),
        ("hired.spy", &[]),
        ("hired.temp", &[]),
    ] {
        let mut seen = listed(&team, caller, "workers").await;
        seen.retain(|id| id.starts_with("hr."));
        assert_eq!(seen, expected, "{caller}");
        let answer = call_all(&team, caller, &[delegate("hr.pay", "Go")]).await.remove(0);
        assert_eq!(answer.is_error, !expected.contains(&"hr.pay"), "{caller}: {answer:?}");
        assert_eq!(team.prompt(caller).await.unwrap().system.contains("payroll"), expected.contains(&"hr.pay"));
    }
    assert!(team.run("sales.router", "Run the payroll").await.is_err());
    assert_eq!(team.run("hr.pay", "Go").await.unwrap().status, Status::Completed);
}

#[tokio::test]
async fn what_names_nobody_or_is_shut_out_is_a_warning() {
    let project =
        company().worker("hr.pay", "Pays.", "callers: [finance.*]").worker("desk", "Routes.", "delegates: [hr.pay]");
    let problems = open(staged(&project).grant(["hire"])).await.diagnostics();
    let said = problems.iter().map(ToString::to_string).collect::<String>();
    assert_says(&said, "warning[unknown-caller]: `finance.*`");
    assert_says(&said, "`delegates` names `hr.pay`, which is out of reach: its `callers`");
}

#[tokio::test]
async fn a_worker_that_names_a_model_beyond_the_limit_is_kept_out() {
    let settings = "[limits]\nmodels = ['anthropic/*', 'fast']\n[models]\nfast = 'openai/a'\nsmart = 'anthropic/b'\nsly = 'openai/c'";
    for (model, is_allowed) in [
        ("anthropic/x", true),
        ("fast", true),
        ("smart", true),
        ("inherit", true),
        ("sly", false),
        ("openai/a", false),
        ("[fast, openai/x]", false),
    ] {
        let project = solo(&format!("model: {model}"));
        project.write("workforce.toml", settings);
        let team = open(staged(&project)).await;
        assert_eq!(codes(&team).contains(&"model-not-allowed"), !is_allowed, "{model}");
        assert_eq!(team.run("solo", "Go").await.is_ok(), is_allowed, "{model}");
    }
}

#[tokio::test]
async fn an_import_for_a_team_is_that_teams_alone_and_a_pinned_one_is_kept_out_when_it_changes() {
    let project = company();
    project.write("../vendor/legal/nda/SKILL.md", "---\ndescription: Drafts.\n---\nDraft.\n");
    project.write("../vendor/legal/nda/run.sh", "true\n");
    project.write("../crew/lawyer.md", "---\ndescription: Advises.\n---\nAdvise.");
    let pinned = |digest: &str| {
        let skills = format!("['vendor', {{ path = 'vendor/legal', team = 'hr', digest = '{digest}' }}]");
        project.write(
            "workforce.toml",
            &format!("[import]\nskills = {skills}\nagents = [{{ path = 'crew', team = 'hr' }}]"),
        );
        open(staged(&project))
    };
    let problems = pinned("sha256:0").await.diagnostics();
    let changed = problems.iter().find(|problem| problem.code() == "import-changed").unwrap();
    let digest = changed.message().rsplit(' ').next().unwrap();

    project.write("../vendor/legal/nda/run.sh", "true\r\n");
    let team = pinned(digest).await;
    assert_eq!(listed(&team, "hr.lawyer", "skills").await, ["nda"]);
    assert!(listed(&team, "desk", "skills").await.is_empty());
    assert!(!listed(&team, "sales.rep", "workers").await.contains(&"hr.lawyer".to_owned()));

    project.write("../vendor/legal/nda/run.sh", "false\n");
    let team = pinned(digest).await;
    assert!(codes(&team).contains(&"import-changed") && listed(&team, "hr.lawyer", "skills").await.is_empty());
}
