//! Installing skills.

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;
use serde_json::Value;
use tar::EntryType;
use workforce_connect::ard::{
    digest, {self},
};
use workforce_roster::{LoadOptions, Loader};
use zip::write::SimpleFileOptions;

use super::site::{SKILL, Site, config, id};

const MARKDOWN: &str = "---\nname: notes\ndescription: Takes notes of a meeting.\n---\nWrite it down.\n";

fn zip(files: &[(&str, &str)], link: Option<&str>) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    link.into_iter().for_each(|name| archive.add_symlink(name, "..", SimpleFileOptions::default()).unwrap());
    archive.finish().unwrap().into_inner()
}

fn tar(files: &[(&str, &str)], last: EntryType) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (index, (name, content)) in files.iter().enumerate() {
        let mut header = tar::Header::new_gnu();
        // The builder's own setter refuses the names that these tests need.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(content.len() as u64);
        header.set_entry_type(if index + 1 == files.len() { last } else { EntryType::Regular });
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

async fn install(site: &Site, root: &Path, artifact: &[u8]) -> Result<PathBuf, String> {
    let verified = site.verified(site.hosted("a", SKILL, artifact)).await;
    ard::finder(&config(&[]), root, root).unwrap().install(&verified).map_err(|fault| fault.to_string())
}

#[tokio::test]
async fn a_skill_is_installed_with_its_origin_and_never_overwritten() {
    let site = Site::start().await;
    let files = [("top/SKILL.md", MARKDOWN), ("top/forms/a.md", "A form."), ("top/.git/config", "")];
    for (artifact, bundled) in [(MARKDOWN.into(), 0), (zip(&files, None), 1), (tar(&files, EntryType::Regular), 1)] {
        let root = tempfile::tempdir().unwrap();
        let folder = install(&site, root.path(), &artifact).await.unwrap();
        let loaded = Loader::new(LoadOptions { root: root.path().into(), ..LoadOptions::default() }).load().unwrap();
        assert!(loaded.diagnostics.is_empty(), "{:?}", loaded.diagnostics);
        assert_eq!((&*loaded.roster.skills[0].name, loaded.roster.skills[0].files.len()), ("notes", bundled));
        let origin: Value = serde_json::from_slice(&std::fs::read(folder.join(".origin.json")).unwrap()).unwrap();
        assert!(
            origin["identifier"] == id("a") && origin["digest"] == digest(&artifact) && !folder.join(".git").exists()
        );

        std::fs::write(folder.join("SKILL.md"), "Mine.").unwrap();
        assert!(install(&site, root.path(), &artifact).await.unwrap_err().contains("there already"));
        assert_eq!(std::fs::read_to_string(folder.join("SKILL.md")).unwrap(), "Mine.");
    }
}

#[tokio::test]
async fn an_archive_that_escapes_or_is_too_large_writes_nothing() {
    let (site, project) = (Site::start().await, tempfile::tempdir().unwrap());
    let (main, large) = (("SKILL.md", MARKDOWN), "a".repeat(1024 * 1024 + 1));
    let names: Vec<String> = (0..1001).map(|number| number.to_string()).collect();
    let many = |count, content| names.iter().take(count).map(|name| (&**name, content)).collect::<Vec<_>>();
    let mut cases = vec![
        (zip(&[main], Some("link")), "is a link"),
        (tar(&[main, ("link", "")], EntryType::Symlink), "is a link"),
        (tar(&[main, ("link", "")], EntryType::Link), "is a link"),
        (tar(&[main, main], EntryType::Regular), "twice"),
        (zip(&[main, ("large", &large)], None), "limit of 1048576 bytes"),
        (zip(&many(17, &large[1..]), None), "limit of 16777216 bytes"),
        (tar(&many(1001, ""), EntryType::Regular), "limit of 1000 entries"),
        (zip(&[("other.md", "")], None), "no SKILL.md"),
        (zip(&[main], None)[..40].to_vec(), "cannot be read"),
    ];
    let absolute = project.path().join("out");
    for name in ["../out", "a/../../out", "..\\out", "C:out", absolute.to_str().unwrap()] {
        cases.push((zip(&[main, (name, "x")], None), "out of its folder"));
        cases.push((tar(&[main, (name, "x")], EntryType::Regular), "out of its folder"));
    }
    for (artifact, expected) in cases {
        let error = install(&site, &project.path().join("tree"), &artifact).await.unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
    assert_eq!(std::fs::read_dir(project.path()).unwrap().count(), 0);
}

#[cfg(unix)]
#[tokio::test]
async fn nothing_is_installed_through_a_link_in_the_tree() {
    let (site, root, outside) = (Site::start().await, tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    std::os::unix::fs::symlink(outside.path(), root.path().join("org")).unwrap();
    assert!(install(&site, root.path(), MARKDOWN.as_bytes()).await.unwrap_err().contains("is a link"));
    assert_eq!(std::fs::read_dir(outside.path()).unwrap().count(), 0);
}
