package restmock

import (
	"net/http"
	"time"
)

// Profile is how one catalog differs from the others.
type Profile struct {
	Name string
	// Config is a user's settings, as .pyiceberg.yaml has them. It may hold {catalog},
	// {identity}, {store} and {secret}.
	Config string
	// Nests is set if namespaces can hold namespaces.
	Nests bool
	// TokenLife is what the identity service says. It defaults to an hour.
	TokenLife time.Duration

	// path is the catalog's URL after the host, and prefix what follows /v1.
	path, prefix string
	warehouse    string
	// root is the location of the store's only bucket.
	root                string
	defaults, overrides fields
	endpoints           []string
	header              map[string]string
	login               loginKind
	// scope is what the token endpoint insists on, and service what SigV4 does.
	scope, service string
	// storeKey is the kind of AWS key that the store takes. Without one, it takes tokens.
	storeKey  keyKind
	foldsCase bool
	// otherFormat answers for the views and other tables that listings hold, if they do.
	otherFormat *refusal
	// noNesting answers a request for a namespace's namespaces, if that is an error.
	noNesting *refusal
	// untyped is set if errors have Google's form.
	untyped bool
	// keepsDataApart puts the data of sales.returns outside its location.
	keepsDataApart bool
	// access adds to a table's load what lets a client at its files.
	access func(s *Server, l *load) *refusal
	// editMetadata changes the stored metadata to what is served.
	editMetadata func(metadata fields)
}

const credentialsEndpoint = "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials"

var readEndpoints = []string{"GET /v1/{prefix}/namespaces", "GET /v1/{prefix}/namespaces/{namespace}/tables", credentialsEndpoint}

// Profiles are all the catalogs that the server can pass for.
var Profiles = []Profile{
	Polaris, PolarisWithoutSTS, Lakekeeper, Nessie, Unity, Gravitino, BigLake, OneLake, S3Tables, Glue,
}

// Unmarked returns a profile that answers for tables as p does, but has nothing in its
// URL, its configuration or its user's settings by which it could be recognized.
func (p Profile) Unmarked() Profile {
	p.path = "/rest"
	p.prefix = "lake"
	p.defaults = fields{}
	p.overrides = nil
	p.header = nil
	if p.login == sigV4Login {
		p.Config = polarisConfig + ownKeys
		p.warehouse = "lake"
		p.login = oauthLogin
		p.storeKey = ownKey
		p.access = func(s *Server, l *load) *refusal {
			s.describeStore(l)
			return nil
		}
	}
	return p
}

const (
	polarisConfig = `
uri: {catalog}
warehouse: lake
credential: reader:{secret}
scope: PRINCIPAL_ROLE:ALL
`
	ownKeys = `
s3.access-key-id: own
s3.secret-access-key: {secret}
`
	// assumedRole stands for any of AWS's credentials that expire.
	assumedRole = `
client.access-key-id: own
client.secret-access-key: {secret}
client.role-arn: arn:aws:iam::123456789012:role/reader
s3.endpoint: {store}
`
)

// Polaris follows its IcebergCatalogHandler and IcebergExceptionMapper.
var Polaris = Profile{
	Name: "polaris", Config: polarisConfig, Nests: true,
	path: "/api/catalog", prefix: "lake", warehouse: "lake", root: "s3://lake",
	endpoints: readEndpoints, login: oauthLogin, scope: "PRINCIPAL_ROLE:ALL",
	storeKey: vendedKey, keepsDataApart: true, access: (*Server).vend,
}

// PolarisWithoutSTS is a catalog with stsUnavailable, as on Ceph.
var PolarisWithoutSTS = Profile{
	Name: "polaris-without-sts", Config: polarisConfig + ownKeys, Nests: true,
	path: "/api/catalog", prefix: "lake", warehouse: "lake", root: "s3://lake",
	endpoints: readEndpoints, login: oauthLogin, scope: "PRINCIPAL_ROLE:ALL", storeKey: ownKey,
	access: func(s *Server, l *load) *refusal {
		s.describeStore(l)
		if l.asksFor(vendedCredentials) {
			return illegalArgument("Credential vending was requested for table " + l.table.name + ", but no credentials are available")
		}
		return nil
	},
}

// Lakekeeper is a warehouse without STS, and follows its storage/s3.rs and s3_signer/sign.rs.
var Lakekeeper = Profile{
	Name: "lakekeeper", Nests: true,
	Config: `
uri: {catalog}
warehouse: lake
credential: reader:{secret}
oauth2-server-uri: {identity}/token
scope: lakekeeper
`,
	path: "/catalog", prefix: "0198c2f1-7a55-7c13-9d0e-3f6a1b2c4d5e", warehouse: "lake", root: "s3://lake",
	endpoints: readEndpoints, login: oauthLogin, scope: "lakekeeper", storeKey: signerKey, foldsCase: true,
	access: (*Server).offerLakekeeperSigner,
}

// Nessie has its default settings, and follows its IcebergConfigurer, S3ObjectIO and
// NessieModelIceberg.
var Nessie = Profile{
	Name: "nessie", Nests: true,
	Config: `
uri: {catalog}
credential: reader:{secret}
oauth2-server-uri: {identity}/token
`,
	path: "/iceberg", prefix: "main%7Clake", root: "s3://lake",
	overrides: fields{"nessie.is-nessie-catalog": "true"}, defaults: fields{"rest-page-size": "200"},
	login: oauthLogin, scope: "catalog", storeKey: signerKey,
	access: (*Server).offerNessieSigner, editMetadata: keepCurrentSnapshot,
}

// Unity is Unity Catalog as Databricks serves it, from recorded answers.
var Unity = Profile{
	Name: "unity",
	Config: `
uri: {catalog}
warehouse: lake
credential: reader:{secret}
oauth2-server-uri: {identity}/token
scope: all-apis
`,
	path: "/api/2.1/unity-catalog/iceberg-rest", prefix: "catalogs/lake", warehouse: "lake", root: "s3://lake",
	defaults:  fields{"snapshot-loading-mode": "refs", "rest-page-size": "1000"},
	endpoints: readEndpoints, header: map[string]string{"Server": "databricks"},
	login: oauthLogin, scope: "all-apis", storeKey: vendedKey, foldsCase: true, access: (*Server).vend,
	otherFormat: &refusal{status: http.StatusBadRequest, kind: "BadRequestException", message: "Table is not an Iceberg compatible table"},
}

// Gravitino has no credential-providers, and follows its IcebergTableOperations and
// CatalogCredentialManager.
var Gravitino = Profile{
	Name: "gravitino", Nests: true,
	Config: `
uri: {catalog}
header.X-Iceberg-Access-Delegation: vended-credentials
credential: reader:{secret}
oauth2-server-uri: {identity}/token
` + ownKeys,
	path: "/iceberg", root: "s3://lake",
	endpoints: readEndpoints, login: oauthLogin, scope: "catalog", storeKey: ownKey,
	access: func(s *Server, l *load) *refusal {
		s.describeStore(l)
		switch l.delegation {
		case "":
			return nil
		case vendedCredentials:
			return illegalArgument("No credential provider found for path " + l.table.Location + " with scheme s3")
		}
		return illegalArgument(delegationHeader + ": " + l.delegation + " is illegal")
	},
}

// BigLake is in end-user mode, from recorded answers. Its settings are those that
// PyIceberg documents, with the store's endpoint added.
var BigLake = Profile{
	Name: "biglake", TokenLife: time.Second,
	Config: `
type: rest
uri: {catalog}
warehouse: gs://lake
auth:
  type: google
header.x-goog-user-project: analytics
header.X-Iceberg-Access-Delegation: ""
gcs.service.host: {store}
`,
	path: "/iceberg/v1/restcatalog", prefix: "projects/123456789012/catalogs/lake", warehouse: "gs://lake", root: "gs://lake",
	defaults:  fields{"snapshot-loading-mode": "refs"},
	endpoints: readEndpoints, login: googleLogin, untyped: true,
	access: func(_ *Server, l *load) *refusal {
		if l.asksFor(vendedCredentials) {
			return illegalArgument(delegationHeader + " header must not contain vended-credentials when credential mode is CREDENTIAL_MODE_END_USER")
		}
		return nil
	},
}

// OneLake is from recorded answers. Its settings are those that PyIceberg documents.
var OneLake = Profile{
	Name: "onelake", TokenLife: time.Second,
	Config: `
type: rest
uri: {catalog}
warehouse: workspace/item
auth:
  type: entra
adls.account-name: onelake
adls.account-host: {store}
`,
	path: "/iceberg", prefix: "workspace/item", warehouse: "workspace/item", root: "abfss://lake@onelake.dfs.fabric.microsoft.com",
	endpoints: readEndpoints, login: entraLogin,
}

// S3Tables is from recorded answers, which name no region.
var S3Tables = Profile{
	Name: "s3tables",
	Config: `
uri: {catalog}
warehouse: arn:aws:s3tables:eu-south-2:123456789012:bucket/lake
rest.sigv4-enabled: true
rest.signing-name: s3tables
rest.signing-region: eu-south-2
` + assumedRole,
	path: "/iceberg", prefix: "arn%3Aaws%3As3tables%3Aeu-south-2%3A123456789012%3Abucket%2Flake",
	warehouse: "arn:aws:s3tables:eu-south-2:123456789012:bucket/lake", root: "s3://lake",
	login: sigV4Login, service: "s3tables", storeKey: roleKey,
	noNesting: &refusal{status: http.StatusBadRequest, kind: "multipart_namespace_not_supported", message: "Multipart namespaces are not supported."},
}

// Glue is Glue's REST endpoint, from recorded answers.
var Glue = Profile{
	Name: "glue",
	Config: `
uri: {catalog}
warehouse: "123456789012"
rest.sigv4-enabled: true
rest.signing-name: glue
rest.signing-region: eu-south-2
` + assumedRole,
	path: "/iceberg", prefix: "catalogs/123456789012", warehouse: "123456789012", root: "s3://lake",
	defaults: fields{
		"header.Content-Type": "application/x-amz-json-1.1",
		"rest.sigv4-enabled":  "true", "rest.signing-name": "glue", "rest.signing-region": region,
	},
	login: sigV4Login, service: "glue", storeKey: roleKey, foldsCase: true,
	noNesting:    illegalArgument("Glue dataCatalog does not support multipart namespace."),
	otherFormat:  &refusal{status: http.StatusNotFound, kind: "NoSuchIcebergTableException", message: "Input table is not an iceberg table"},
	editMetadata: func(metadata fields) { metadata["metadata-log"] = []any{} },
}

// keepCurrentSnapshot leaves one snapshot, without a parent, and no metadata log.
func keepCurrentSnapshot(metadata fields) {
	snapshots := metadata["snapshots"].([]any)
	log := metadata["snapshot-log"].([]any)
	current := snapshots[len(snapshots)-1].(fields)
	delete(current, "parent-snapshot-id")
	metadata["snapshots"] = []any{current}
	metadata["snapshot-log"] = log[len(log)-1:]
	metadata["metadata-log"] = []any{}
}
