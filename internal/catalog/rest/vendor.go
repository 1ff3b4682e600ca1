package rest

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"bergfs/internal/catalog"
	"bergfs/internal/storage"
)

// vendor is a kind of server that needs something beyond the protocol, if only
// advice in its own terms.
type vendor uint8

const (
	anyVendor vendor = iota
	bigLake
	databricks
	glue
	gravitino
	lakekeeper
	nessie
	oneLake
	polaris
	s3Tables
)

// vendorOfSource goes by what the user gave, before the server has answered.
func vendorOfSource(base *url.URL, user storage.Properties) vendor {
	host := strings.ToLower(base.Hostname())
	service := user["rest.signing-name"]
	isAmazon := strings.Contains(host, ".amazonaws.com")
	switch {
	case service == "glue", isAmazon && strings.HasPrefix(host, "glue."):
		return glue
	case service == "s3tables", isAmazon && strings.HasPrefix(host, "s3tables."):
		return s3Tables
	case host == "biglake.googleapis.com", strings.HasSuffix(base.Path, "/restcatalog"):
		return bigLake
	case strings.HasSuffix(host, ".fabric.microsoft.com"), user["adls.account-name"] == "onelake":
		return oneLake
	case strings.HasSuffix(base.Path, "/unity-catalog/iceberg-rest"):
		return databricks
	case strings.HasSuffix(base.Path, "/api/catalog"):
		return polaris
	}
	return anyVendor
}

// vendorOfConfig goes by the marks that servers leave in their configuration.
func vendorOfConfig(header http.Header, config serverConfig) vendor {
	switch {
	case config.Overrides["nessie.is-nessie-catalog"] == "true":
		return nessie
	case config.Defaults["rest.signing-name"] == "glue":
		return glue
	case strings.EqualFold(header.Get("Server"), "databricks"):
		return databricks
	case slices.ContainsFunc(config.Endpoints, func(endpoint string) bool { return strings.Contains(endpoint, " polaris/") }):
		return polaris
	}
	return anyVendor
}

// vendorOfRefusal goes by the wording of a 403.
func vendorOfRefusal(e *statusError) vendor {
	switch {
	case strings.Contains(e.message, "is not authorized for op "):
		return polaris
	case strings.Contains(e.message, "is not authorized to perform operation "):
		return gravitino
	case strings.HasSuffix(e.exception, "ActionForbidden"):
		return lakekeeper
	}
	return anyVendor
}

// listsOtherFormats reports whether listings are expected to hold more than Iceberg
// tables. The prefix gives Databricks and Glue away behind a proxy too.
func (v vendor) listsOtherFormats(prefix string) bool {
	if strings.Contains(prefix, "s3tablescatalog") {
		return false // a table bucket, seen through Glue
	}
	return v == databricks || v == glue || strings.HasPrefix(prefix, "catalogs/")
}

var (
	nessieHistory = &catalog.HistoryLimit{
		HidesSnapshots: true,
		Explanation: "Nessie serves only a table's current snapshot on one branch; " +
			"open TABLE@BRANCH or TABLE#HASH for another, or mount the URL that ends in /iceberg/BRANCH",
	}
	glueHistory = &catalog.HistoryLimit{
		Explanation: "AWS Glue's REST endpoint leaves out the log of earlier metadata files; mount glue: to see them",
	}
	unloggedHistory = &catalog.HistoryLimit{
		Explanation: "the catalog serves no log of earlier metadata files, though this one's name shows that there were some; " +
			"mount the table's directory to see them",
	}
)

// laterMetadataFile matches a name numbered 2 or more. Some writers count from 1.
var laterMetadataFile = regexp.MustCompile(`^0*([2-9]|[1-9]\d+)-[0-9a-f]{8}-`)

// historyLimit returns nil if the vendor serves all of this table's history.
func (v vendor) historyLimit(location string, hasMetadataLog bool) *catalog.HistoryLimit {
	switch {
	case v == nessie:
		return nessieHistory
	case v == glue && !hasMetadataLog:
		return glueHistory
	case !hasMetadataLog && laterMetadataFile.MatchString(storage.Base(location)):
		return unloggedHistory
	}
	return nil
}
