package rest

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"bergfs/internal/fault"
)

const sigV4Remedy = "-p rest.sigv4-enabled=true -p rest.signing-name=SERVICE -p rest.signing-region=REGION"

// privilegeRemedies say what a reader needs, in each server's terms.
var privilegeRemedies = map[vendor]string{
	anyVendor: "have the catalog's administrator let the account read this",
	bigLake: "give the account roles/biglake.viewer, and name a project in which it may use services " +
		"with -p header.x-goog-user-project=PROJECT",
	databricks: "grant USE CATALOG, USE SCHEMA, EXTERNAL USE SCHEMA and SELECT, and turn on the metastore's external data access",
	glue:       "allow glue:GetCatalog, GetDatabase, GetDatabases, GetTable and GetTables, in IAM and in Lake Formation",
	gravitino:  "grant one of the user's roles USE_CATALOG, USE_SCHEMA and SELECT_TABLE",
	lakekeeper: "grant the user select on the table, its namespace or the warehouse",
	nessie:     "have Nessie's authorization rules allow VIEW_REFERENCE, READ_ENTRIES and READ_ENTITY_VALUE",
	oneLake:    "give the identity read access to the item in its Fabric workspace, and check -p warehouse=WORKSPACE/ITEM",
	polaris: "grant the principal's catalog role TABLE_READ_DATA, and NAMESPACE_LIST to list namespaces; " +
		"-p scope=PRINCIPAL_ROLE:ALL activates all of its roles",
	s3Tables: "allow s3tables:GetTableBucket, ListNamespaces, GetNamespace, ListTables, GetTableMetadataLocation and GetTableData",
}

// scopeRemedies are for the servers that refuse the default scope.
var scopeRemedies = map[vendor]string{
	databricks: "give -p scope=all-apis",
	polaris:    "give -p scope=PRINCIPAL_ROLE:ALL",
}

// rejected classifies an answer. A 404 is Damaged until a lookup says otherwise.
func (c *client) rejected(target *url.URL, answer *response, secrets []string) error {
	e := newStatusError(target, answer, secrets)
	switch {
	case isForbidden(e) && !c.lacksLogin(e):
		return fault.Denied.Errorf("%w", e).WithRemedy("%s", privilegeRemedies[cmp.Or(vendorOfRefusal(e), c.vendor)])
	case isExpiry(e), e.status == http.StatusForbidden:
		return fault.Denied.Errorf("%w", e).WithRemedy("%s", c.loginRemedy(e))
	case e.isTransient():
		return fault.Unavailable.Errorf("%w", e)
	}
	return fault.Damaged.Errorf("%w", e)
}

// lacksLogin reports whether a 403 is more likely about who asks than about what.
func (c *client) lacksLogin(e *statusError) bool {
	return c.anonymous && vendorOfRefusal(e) == anyVendor || c.lacksSignature(e)
}

func (c *client) lacksSignature(e *statusError) bool {
	wantsOne := c.vendor == glue || c.vendor == s3Tables ||
		strings.Contains(e.exception, "MissingAuthenticationToken") || strings.Contains(e.exception, "IncompleteSignature")
	return wantsOne && c.sigV4 == nil
}

// loginRemedy is for a server that does not know who is asking.
func (c *client) loginRemedy(e *statusError) string {
	renewed, isRenewed := c.login.(*renewedLogin)
	switch {
	case c.lacksSignature(e):
		return "AWS wants signed requests: give " + sigV4Remedy
	case c.sigV4 != nil && c.login == fixedLogin(""):
		return "check the AWS credentials, this host's clock, -p rest.signing-name and -p rest.signing-region"
	case isRenewed:
		return renewed.remedy
	case c.vendor == bigLake:
		return "log in with -p auth.type=google, which is renewed"
	case c.vendor == oneLake:
		return "log in with -p auth.type=entra, which is renewed"
	case isBasic(c.login):
		return "check the user and the password"
	case c.anonymous && e.status == http.StatusForbidden && c.vendor == anyVendor:
		return "log in with -p token=… or -p credential=ID:SECRET; for SigV4, give " + sigV4Remedy
	}
	return "give a current -p token=…, or -p credential=ID:SECRET, which is renewed"
}
