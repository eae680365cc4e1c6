//! Discovery's XML format.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use workforce_core::text::xml_safe;

use super::{Agent, Capabilities, Function};

type Xml = Writer<Vec<u8>>;

fn element(
    xml: &mut Xml,
    name: &str,
    attributes: &[(&str, &str)],
    content: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    let attributes: Vec<_> = attributes.iter().map(|(name, value)| (*name, xml_safe(value))).collect();
    let element =
        xml.create_element(name).with_attributes(attributes.iter().map(|(name, value)| (*name, value.as_str())));
    element.write_inner_content(content).map(drop)
}

fn text(xml: &mut Xml, name: &str, text: &str) -> io::Result<()> {
    xml.create_element(name).write_text_content(BytesText::new(&xml_safe(text))).map(drop)
}

fn function(xml: &mut Xml, name: &str, function: &Function) -> io::Result<()> {
    element(xml, name, &[("id", &function.id), ("target", &function.invocation_target)], |xml| {
        function.description.iter().try_for_each(|description| text(xml, "description", description))?;
        element(xml, "tags", &[], |xml| function.tags.iter().try_for_each(|tag| text(xml, "tag", tag)))?;
        function.input_schema.iter().try_for_each(|schema| text(xml, "input_schema", &schema.to_string()))?;
        function.output_schema.iter().try_for_each(|schema| text(xml, "output_schema", &schema.to_string()))
    })
}

fn agent(xml: &mut Xml, agent: &Agent) -> io::Result<()> {
    let attributes = [
        ("id", agent.agent_id.as_str()),
        ("base_url", &agent.base_url),
        ("version", &agent.version),
        ("health_status", agent.health_status.as_str()),
        ("deployment_type", &agent.deployment_type),
        ("last_heartbeat", &agent.last_heartbeat.to_string()),
    ];
    element(xml, "agent", &attributes, |xml| {
        element(xml, "reasoners", &[], |xml| {
            agent.reasoners.iter().try_for_each(|reasoner| function(xml, "reasoner", reasoner))
        })?;
        element(xml, "skills", &[], |xml| agent.skills.iter().try_for_each(|skill| function(xml, "skill", skill)))
    })
}

pub(super) fn write(found: &Capabilities) -> io::Result<Vec<u8>> {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    element(&mut xml, "discovery", &[("discovered_at", &found.discovered_at.to_string())], |xml| {
        let [agents, reasoners, skills] =
            [found.total_agents, found.total_reasoners, found.total_skills].map(|total| total.to_string());
        let totals = [("total_agents", agents.as_str()), ("total_reasoners", &reasoners), ("total_skills", &skills)];
        xml.create_element("summary").with_attributes(totals).write_empty()?;
        element(xml, "capabilities", &[], |xml| found.capabilities.iter().try_for_each(|one| agent(xml, one)))
    })?;
    Ok(xml.into_inner())
}
