//! Relative links in skills that lead nowhere.

use std::ops::Range;
use std::path::Path;

use memchr::memchr_iter;
use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use rayon::prelude::*;

use crate::diagnostic::did_you_mean;
use crate::syntax::encoding::read_text;
use crate::{Code, Diagnostic, Place, Roster, Skill};

/// A warning for each relative link or image in a skill's body whose file is not there.
pub fn broken_links(roster: &Roster) -> Vec<Diagnostic> {
    roster
        .skills
        .par_iter()
        .with_min_len(16)
        .filter(|skill| may_be_broken(skill))
        .flat_map_iter(|skill| in_skill(skill))
        .collect()
}

/// Parsing Markdown is slow beside a search for the two ways in which a link's target starts.
fn may_be_broken(skill: &Skill) -> bool {
    memchr_iter(b']', skill.body.as_bytes()).filter_map(|at| skill.body[at + 1..].strip_prefix(['(', ':'])).any(
        |rest| {
            let target = rest.trim_start().split([')', ']', ' ', '\n']).next().unwrap_or_default();
            file_of(target).is_some_and(|file| !skill.files.contains(&file))
        },
    )
}

fn in_skill(skill: &Skill) -> Vec<Diagnostic> {
    let folder = skill.path.parent().unwrap_or(Path::new(""));
    let events = Parser::new_ext(&skill.body, Options::ENABLE_FOOTNOTES | Options::ENABLE_TABLES).into_offset_iter();
    let broken: Vec<(String, Range<usize>)> = events
        .filter_map(|(event, span)| match event {
            Event::Start(Tag::Link { link_type: LinkType::Email, .. }) => None,
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some((file_of(&dest_url)?, span)),
            _ => None,
        })
        .filter(|(file, _)| !folder.join(file).exists())
        .collect();
    if broken.is_empty() {
        return Vec::new();
    }
    // A skill does not keep the line that its body starts on, since nothing else needs it.
    let text = read_text(&skill.path).unwrap_or_default();
    let first_line = text.trim_end().strip_suffix(&*skill.body).map_or(0, |above| above.matches('\n').count()) + 1;
    let mut offset = 0;
    let mut line = first_line;
    let warn = |(file, span): (String, Range<usize>)| {
        // Counting on from the last link keeps a body with thousands of them linear.
        let start = crate::diagnostic::whole_lines(&skill.body, span.start..span.start).start.max(offset);
        line += skill.body[offset..start].matches('\n').count();
        offset = start;
        let place = Place::within(
            &skill.path,
            &skill.body[start..],
            line,
            span.start.saturating_sub(start)..span.end.saturating_sub(start),
        );
        let help = did_you_mean(&file, skill.files.iter().map(String::as_str));
        let help = help.unwrap_or_else(|| "add the file to the skill's folder, or remove the link".to_owned());
        place.warning(Code::BrokenLink, format!("`{file}` is linked to, but is not there"), help)
    };
    broken.into_iter().map(warn).collect()
}

/// The relative file that a link names. Addresses, anchors, absolute paths and placeholders name none.
fn file_of(target: &str) -> Option<String> {
    let path = target.split(['#', '?']).next()?;
    if path.is_empty() || path.starts_with(['/', '~']) || path.contains([':', '$', '{']) {
        return None;
    }
    Some(percent_decode_str(path.trim_start_matches("./")).decode_utf8_lossy().into_owned())
}
