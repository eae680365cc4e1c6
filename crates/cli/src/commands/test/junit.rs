//! CaseResults as JUnit XML.

use std::path::Path;
use std::{fs, io};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use workforce::CaseResult;
use workforce_core::text::xml_safe;

use crate::output::safe;

/// Text that XML can hold, and that is safe where a CI system prints it.
fn legal(text: &str) -> String {
    xml_safe(&safe(text))
}

fn totals(name: &str, verdicts: &[CaseResult]) -> [(&'static str, String); 4] {
    let failures = verdicts.iter().filter(|verdict| !verdict.passed).count();
    let seconds: f64 = verdicts.iter().map(|verdict| verdict.seconds).sum();
    [
        ("name", legal(name)),
        ("tests", verdicts.len().to_string()),
        ("failures", failures.to_string()),
        ("time", format!("{seconds:.3}")),
    ]
}

fn pairs<'a>(attributes: &'a [(&'a str, String)]) -> impl Iterator<Item = (&'a str, &'a str)> {
    attributes.iter().map(|(name, value)| (*name, value.as_str()))
}

fn case(xml: &mut Writer<Vec<u8>>, verdict: &CaseResult) -> io::Result<()> {
    let CaseResult { name, worker, path, seconds, failures, .. } = verdict;
    let attributes =
        [("name", legal(name)), ("classname", legal(worker)), ("file", legal(path)), ("time", format!("{seconds:.3}"))];
    let element = xml.create_element("testcase").with_attributes(pairs(&attributes));
    let Some(first) = failures.first().and_then(|failure| failure.lines().next()) else {
        return element.write_empty().map(drop);
    };
    let failure = |xml: &mut Writer<Vec<u8>>| {
        let element = xml.create_element("failure").with_attribute(("message", legal(first).as_str()));
        element.write_text_content(BytesText::new(&legal(&failures.join("\n")))).map(drop)
    };
    element.write_inner_content(failure).map(drop)
}

pub(super) fn write(path: &Path, verdicts: &[CaseResult]) -> io::Result<()> {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(pairs(&totals("workforce", verdicts))).write_inner_content(
        |xml| {
            for suite in verdicts.chunk_by(|a, b| a.worker == b.worker) {
                let element = xml.create_element("testsuite").with_attributes(pairs(&totals(&suite[0].worker, suite)));
                element.write_inner_content(|xml| suite.iter().try_for_each(|verdict| case(xml, verdict)))?;
            }
            Ok(())
        },
    )?;
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, xml.into_inner())
}
