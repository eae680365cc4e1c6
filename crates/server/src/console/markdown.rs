//! Markdown as a flat list of tokens that a page can build with no HTML parser.

use axum::Json;
use axum::body::Bytes;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::problem::{ApiResult, parse};

/// Markdown to parse.
#[derive(Deserialize)]
pub(super) struct Source {
    text: String,
}

/// HTML in the source is text. An image is its description, and only `http`, `https` and `mailto` links are kept.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(super) enum Token {
    /// An element begins.
    Open { tag: &'static str, href: Option<String>, start: Option<u64> },
    /// The innermost element ends.
    Close,
    /// Text.
    Text { text: String },
}

fn open(tag: &'static str) -> Token {
    Token::Open { tag, href: None, start: None }
}

fn opening(tag: Tag<'_>) -> Token {
    open(match tag {
        Tag::Link { dest_url, .. } => match Url::parse(&dest_url) {
            Ok(url) if matches!(url.scheme(), "http" | "https" | "mailto") => {
                return Token::Open { tag: "a", href: Some(url.into()), start: None };
            }
            _ => "span",
        },
        Tag::List(start @ Some(_)) => return Token::Open { tag: "ol", href: None, start },
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Paragraph => "p",
        Tag::Heading { .. } => "h4",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    })
}

pub(super) async fn tokens(body: Bytes) -> ApiResult<Json<Vec<Token>>> {
    let Source { text: source } = parse(&body)?;
    let text = |text: &str| Token::Text { text: text.to_owned() };
    let events = Parser::new_ext(&source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
    let tokens = events.flat_map(|event| match event {
        Event::Start(tag) => vec![opening(tag)],
        Event::End(_) => vec![Token::Close],
        Event::Code(code) => vec![open("code"), text(&code), Token::Close],
        Event::Text(said) | Event::Html(said) | Event::InlineHtml(said) => vec![text(&said)],
        Event::HardBreak => vec![open("br"), Token::Close],
        Event::Rule => vec![open("hr"), Token::Close],
        _ => vec![text("\n")],
    });
    Ok(Json(tokens.collect()))
}
