"""An MCP server on the official Python SDK, which is its own OAuth server too. It prints its port.

Whoever comes to its page is signed in at once. A token lasts two seconds, and a refresh token is good once.
"""

import secrets
import socket
import time
from typing import Annotated

import uvicorn
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from mcp.shared.auth import OAuthToken
from pydantic import BaseModel


class Provider:
    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.refreshes = 0

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = secrets.token_hex()
        given = params.model_dump(include={"code_challenge", "redirect_uri", "redirect_uri_provided_explicitly"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 300, client_id=client.client_id, **given
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, _client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, _code):
        access, refresh = secrets.token_hex(), secrets.token_hex()
        expires_at = int(time.time()) + 3
        self.access[access] = AccessToken(token=access, client_id=client.client_id, scopes=[], expires_at=expires_at)
        self.refresh[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=[])
        return OAuthToken(access_token=access, expires_in=2, refresh_token=refresh)

    async def load_refresh_token(self, _client, refresh_token):
        return self.refresh.pop(refresh_token, None)

    async def exchange_refresh_token(self, client, _token, _scopes):
        self.refreshes += 1
        return await self.exchange_authorization_code(client, None)

    async def load_access_token(self, token):
        return self.access.get(token)


listener = socket.create_server(("127.0.0.1", 0))
origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
provider = Provider()
auth = AuthSettings(
    issuer_url=origin,
    resource_server_url=f"{origin}/mcp",
    validate_token_resource=False,
    client_registration_options=ClientRegistrationOptions(enabled=True),
)
server = MCPServer("tables", instructions="Book before noon.", auth_server_provider=provider, auth=auth)


class Party(BaseModel):
    guests: int
    outside: bool


def ask_party() -> Elicit[Party]:
    return Elicit("About your table.", Party)


@server.tool()
def refreshes() -> str:
    """Say how often a token was refreshed."""
    return f"refreshed {provider.refreshes} times"


@server.tool()
def book(party: Annotated[Party, Resolve(ask_party)]) -> str:
    """Book a table."""
    return f"booked for {party.guests}, outside: {party.outside}"


print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run(sockets=[listener])
