//! `check --fix`.

use std::fs;

use workforce_roster::{apply_fixes, is_fixable};

use crate::project::*;

const BROKEN: &str = "\n--- \n# note\ndescription: Use when: é\n<example>\nuser: hi\n</example>\nexamples:\n  - Post to #ops\ntools:\t*\n---\nBody: a: b  \n\n";
const MENDED: &str = "\n--- \n# note\ndescription: |-\n  Use when: é\n  <example>\n  user: hi\n  </example>\nexamples:\n  - \"Post to #ops\"\ntools: \"*\"\n---\nBody: a: b  \n\n";

#[test]
fn a_fix_keeps_all_else_byte_for_byte() {
    let savers: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
    ];
    for save in savers {
        let project = Project::new(&[]);
        project.write(WORKER, save(BROKEN));
        let problems = project.load().diagnostics;
        assert!(problems.len() == 3 && problems.iter().all(is_fixable), "{problems:#?}");
        assert_eq!(apply_fixes(&problems).unwrap(), [project.path(WORKER)]);
        assert_eq!(fs::read(project.path(WORKER)).unwrap(), save(MENDED));
        assert_eq!(codes(&project.load().diagnostics), "");
        assert!(apply_fixes(&problems).unwrap().is_empty());
    }
}

#[test]
fn a_remark_is_not_pulled_into_a_text() {
    let loaded = load_file(WORKER, fenced("description: Sorts mail # reword this"));
    assert_eq!((&*codes(&loaded.diagnostics), is_fixable(&loaded.diagnostics[0])), ("cut-by-comment", false));
}

#[cfg(unix)]
#[test]
fn a_fix_keeps_links_and_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::new(&[("real.md", BROKEN)]);
    fs::set_permissions(project.path("real.md"), fs::Permissions::from_mode(0o640)).unwrap();
    project.link(WORKER, "real.md");
    apply_fixes(&project.load().diagnostics).unwrap();
    assert!(project.path(WORKER).is_symlink());
    assert_eq!(fs::read_to_string(project.path("real.md")).unwrap(), MENDED);
    assert_eq!(fs::metadata(project.path("real.md")).unwrap().permissions().mode() & 0o777, 0o640);
}
