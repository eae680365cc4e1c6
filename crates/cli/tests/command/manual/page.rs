//! A page of the manual, parsed.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::files;

pub(super) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// A fenced block. A word after its language is the file that it belongs in, from the root of a tree.
#[derive(Default)]
pub(super) struct Block {
    pub(super) language: String,
    pub(super) file: Option<String>,
    pub(super) text: String,
    /// The page and the line.
    pub(super) place: String,
}

#[derive(Default)]
pub(super) struct Page {
    pub(super) path: PathBuf,
    pub(super) blocks: Vec<Block>,
    /// Each link's and image's target, and its place.
    pub(super) links: Vec<(String, String)>,
    pub(super) anchors: Vec<String>,
}

impl Page {
    pub(super) fn readme() -> Self {
        Self::read(&repository().join("README.md"))
    }

    /// The README, and then each page of `docs/`.
    pub(super) fn all() -> Vec<Self> {
        let paths = files(&repository().join("docs")).into_keys();
        let docs = paths.filter(|path| path.extension() == Some("md".as_ref())).map(|path| Self::read(&path));
        [Self::readme()].into_iter().chain(docs).collect()
    }

    pub(super) fn read(path: &Path) -> Self {
        let source = fs::read_to_string(path).unwrap();
        let mut page = Self { path: path.to_owned(), ..Self::default() };
        let mut text = String::new();
        for (event, span) in Parser::new_ext(&source, Options::ENABLE_TABLES).into_offset_iter() {
            let place = || format!("{}:{}", path.display(), source[..span.start].matches('\n').count() + 1);
            match event {
                Event::Start(Tag::Heading { .. } | Tag::CodeBlock(CodeBlockKind::Indented)) => text.clear(),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                    let mut words = info.split_whitespace().map(str::to_owned);
                    let (language, file) = (words.next().unwrap_or_default(), words.next());
                    page.blocks.push(Block { language, file, place: place(), text: String::new() });
                    text.clear();
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push((dest_url.to_string(), place()));
                }
                Event::Text(piece) | Event::Code(piece) => text += &piece,
                Event::End(TagEnd::Heading(_)) => page.add_anchor(&text),
                Event::End(TagEnd::CodeBlock) => {
                    let open = page.blocks.last_mut().filter(|block| block.text.is_empty());
                    open.unwrap_or_else(|| panic!("{}: fence this block", place())).text.clone_from(&text);
                }
                _ => {}
            }
        }
        page
    }

    /// The anchor that GitHub gives a heading.
    fn add_anchor(&mut self, heading: &str) {
        let kept = heading.to_lowercase().replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        let plain = kept.replace(' ', "-");
        let mut forms = [plain.clone()].into_iter().chain((1..).map(|count| format!("{plain}-{count}")));
        let free = forms.find(|form| !self.anchors.contains(form));
        self.anchors.extend(free);
    }
}
