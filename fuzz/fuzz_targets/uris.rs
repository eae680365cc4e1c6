//! No uri reads what is out of a worker's reach or outside a skill's folder, and no refusal tells of it.
#![no_main]

use std::os::unix::fs::symlink;
use std::sync::{Arc, LazyLock};

use libfuzzer_sys::fuzz_target;
use serde_json::json;
use workforce_core::catalog::{Catalog, Flows, Grants};
use workforce_core::flow::Flow;
use workforce_core::inventory::InventoryState;
use workforce_core::reach::{Reach, Reading, World};
use workforce_fuzz::Project;

const OPEN: &str = "Öpen.";
/// Everything out of reach has this letter in its name.
const MARK: char = 'z';

static SCENE: LazyLock<(Project, Reach)> = LazyLock::new(|| {
    let project = Project::default();
    for (path, text) in [
        ("org/workers/w/WORKER.md", "Works."),
        ("org/resources/r.md", OPEN),
        ("org/resources/rz.md", "---\nllmReadable: false\n---\nHidden."),
        ("org/skills/s/SKILL.md", "Helps."),
        ("org/skills/s/a", OPEN),
        ("org/skills/s/d/b", OPEN),
        ("org/skills/s/.z", "Hidden."),
        ("org/skills/sz/SKILL.md", "---\ndisable-model-invocation: true\n---\nHidden."),
        ("org/skills/sz/a", "Hidden."),
        ("teams/z/resources/r.md", "Hidden."),
        ("../z", "Hidden."),
    ] {
        project.write(&format!("workforce/{path}"), text);
    }
    symlink(project.path("z"), project.path("workforce/org/skills/s/lz")).unwrap();
    symlink(project.path(""), project.path("workforce/org/skills/s/dz")).unwrap();
    let flows = Arc::new(Flows::new(Default::default(), Flow::standard()).unwrap());
    let grants = Grants::new(flows, Vec::new(), Default::default(), Default::default()).unwrap();
    let catalog = Arc::new(Catalog::new(project.loader().load().unwrap().roster, grants, None));
    let mut standing = InventoryState::default();
    standing.reconcile(&catalog, &Default::default()).iter().for_each(|event| standing.apply(event));
    let world = World::new(catalog, Arc::new(standing), Default::default());
    let reach = Reach::new(world.clone(), world.profile("w").unwrap(), Default::default());
    for uri in ["resource://r", "skill://s/d/b"] {
        assert_eq!(read(&reach, uri, 0).as_deref(), Ok(OPEN));
    }
    (project, reach)
});

fn read(reach: &Reach, uri: &str, offset: u8) -> Result<String, String> {
    match reach.call_read_resource(&json!({"uri": uri, "offset": offset}))? {
        Reading::Text(text) => Ok(text),
        Reading::File(skill, path, _) => skill.read_file(&path),
    }
}

fuzz_target!(|input: (u8, &str)| {
    let ((offset, text), (_, reach)) = (input, &*SCENE);
    let uris =
        ["", "resource://", "skill://", "skill://s/"].map(|start| read(reach, &format!("{start}{text}"), offset));
    // The skill checks for itself too, whoever calls it.
    for answer in uris.into_iter().chain([reach.skill("s").unwrap().read_file(text)]) {
        match answer {
            Ok(read) => assert!(OPEN.ends_with(&read), "{read}"),
            Err(refusal) => assert!(refusal.matches(MARK).count() <= text.matches(MARK).count(), "{refusal}"),
        }
    }
});
