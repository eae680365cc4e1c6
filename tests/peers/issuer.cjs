// An OIDC issuer on loopback. It prints its address, and then a token for each line of JSON that it reads.
const { createInterface } = require("node:readline");
const { OAuth2Server } = require("oauth2-mock-server");

async function main() {
  const server = new OAuth2Server();
  await server.start(0, "127.0.0.1");
  server.issuer.url = `http://127.0.0.1:${server.address().port}`;
  console.log(server.issuer.url);
  for await (const line of createInterface({ input: process.stdin })) {
    const { algorithm, claims } = JSON.parse(line);
    // Each algorithm's key is made when it is first asked for, which is a rotation to the server under test.
    if (!server.issuer.keys.get(algorithm)) await server.issuer.keys.generate(algorithm, { kid: algorithm });
    const scopesOrTransform = (_, payload) => Object.assign(payload, claims);
    console.log(await server.issuer.buildToken({ kid: algorithm, scopesOrTransform }));
  }
  await server.stop();
}

main();
