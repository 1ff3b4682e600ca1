// Serves OAuth2's client credentials grant on loopback, with oidc-provider.
import Provider from "oidc-provider";

const { PORT: port, SECRET: secret } = process.env;
const url = `http://127.0.0.1:${port}`;

function client(id, method) {
  return {
    client_id: id,
    client_secret: secret,
    token_endpoint_auth_method: method,
    grant_types: ["client_credentials"],
    redirect_uris: [],
    response_types: [],
  };
}

const provider = new Provider(url, {
  clients: [client("form", "client_secret_post"), client("basic", "client_secret_basic")],
  scopes: ["catalog"],
  ttl: { ClientCredentials: 3600 },
  features: {
    clientCredentials: { enabled: true },
    introspection: { enabled: true, allowedPolicy: () => true },
    revocation: { enabled: true },
    devInteractions: { enabled: false },
  },
});
provider.listen(port, "127.0.0.1", () => console.log(`ready: ${url}`));
