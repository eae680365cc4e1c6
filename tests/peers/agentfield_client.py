"""Discovers and executes through the AgentField SDK. Only its client class is used: `Agent` reaches for the network."""

import sys
from xml.etree import ElementTree

from agentfield.client import AgentFieldClient

client = AgentFieldClient(base_url=sys.argv[1], api_key=sys.argv[2])

found = client.discover_capabilities(agent="billing", reasoner="ref*", include_input_schema=True).json
(agent,) = found.capabilities
(reasoner,) = agent.reasoners
assert reasoner.input_schema["required"] == ["task"], reasoner

compact = client.discover_capabilities(format="compact").compact
assert "org:skill:take-complaint" in [skill.target for skill in compact.skills], compact
xml = ElementTree.fromstring(client.discover_capabilities(format="xml").xml)
assert xml.find("summary").get("total_reasoners") == "6"

skill = client.execute_sync("org.take-complaint", {"input": "late"})
assert skill["status"] == "succeeded", skill
done = client.execute_sync(f"{agent.agent_id}.{reasoner.id}", {"task": "How long does a refund take?"})
assert done["status"] == "succeeded", done
print(done["result"])
