//! Links between the pages, and into the repository.

use std::path::PathBuf;

use super::page::Page;

/// The file that `link` on `page` leads to, or why it leads nowhere.
fn follow(page: &Page, link: &str) -> Result<PathBuf, String> {
    let (file, anchor) = link.split_once('#').map_or((link, None), |(file, anchor)| (file, Some(anchor)));
    let path = if file.is_empty() { page.path.clone() } else { page.path.with_file_name("").join(file) };
    let path = path.canonicalize().map_err(|fault| fault.to_string())?;
    match anchor.filter(|anchor| !Page::read(&path).anchors.iter().any(|real| real == anchor)) {
        Some(_) => Err("the page has no such heading".to_owned()),
        None => Ok(path),
    }
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let (mut followed, mut broken) = (0, Vec::new());
    for page in Page::all() {
        for (link, place) in page.links.iter().filter(|(link, _)| !link.contains("://")) {
            followed += 1;
            broken.extend(follow(&page, link).err().map(|why| format!("{place}: {link}: {why}")));
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
    assert!(followed > 50, "only {followed} links were found");
}

#[test]
fn the_readme_leads_to_every_page() {
    let pages = Page::all();
    let (readme, docs) = pages.split_first().unwrap();
    let linked: Vec<PathBuf> = readme.links.iter().filter_map(|(link, _)| follow(readme, link).ok()).collect();
    let lost: Vec<_> = docs.iter().map(|page| &page.path).filter(|path| !linked.contains(path)).collect();
    assert!(lost.is_empty(), "add these to the README's table: {lost:?}");
}
