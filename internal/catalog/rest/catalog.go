// Package rest reads a catalog that speaks Iceberg's REST protocol.
package rest

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"bergfs/internal/catalog"
	"bergfs/internal/catalog/internal/address"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// rememberedTables costs a few kilobytes each. A table that is forgotten is
// loaded in full once more.
const rememberedTables = 16384

// Catalog is a REST catalog.
type Catalog struct {
	client *client
	// configURL is where Open got the server's settings.
	configURL string
	// uri is the catalog's base, and root is uri/v1/prefix.
	uri, root string
	// elsewhere is the URL that the server gave for itself, if that was not followed.
	elsewhere string
	separator string
	// paging starts the query of a listing. Servers differ on the largest page,
	// so they choose its size unless a property does.
	paging string
	// endpoints is empty when the server did not say which it has.
	endpoints []string
	// user holds the user's properties, and served those of the server that
	// prevail over them.
	user, served storage.Properties
	tables       *lru.Cache[string, *table]
	signatures   *lru.Cache[signatureKey, *signature]
	formats      *formats
	delegation   *delegation
	// neverSigns is set once asking the server to sign has made no difference.
	neverSigns atomic.Bool
}

var _ catalog.Catalog = (*Catalog)(nil)

// Open fetches the server's configuration, and tries the result.
func Open(ctx context.Context, uri string, properties storage.Properties) (*Catalog, error) {
	base, user, err := splitURI(uri, properties)
	if err != nil {
		return nil, err
	}
	c := &Catalog{
		uri:        base.String(),
		user:       user,
		configURL:  base.String() + "/v1/config",
		formats:    newFormats(),
		delegation: newDelegation(),
	}
	if warehouse := user["warehouse"]; warehouse != "" {
		c.configURL += "?warehouse=" + escape(warehouse)
	}
	if c.tables, err = lru.New[string, *table](rememberedTables); err != nil {
		return nil, err
	}
	if c.signatures, err = lru.New[signatureKey, *signature](rememberedSignatures); err != nil {
		return nil, err
	}
	if c.client, err = newClient(ctx, base, user); err != nil {
		return nil, err
	}
	if err := c.start(ctx); err != nil {
		c.client.close()
		return nil, err
	}
	return c, nil
}

// Close ends the idle connections.
func (c *Catalog) Close() error {
	c.client.close()
	return nil
}

// splitURI moves a URL's query and login to the properties.
func splitURI(uri string, properties storage.Properties) (*url.URL, storage.Properties, error) {
	a, err := address.Parse(uri)
	if err != nil {
		return nil, nil, err
	}
	base, ok := parseURL(strings.TrimRight(a.Safe(), "/"))
	if !ok {
		return nil, nil, fault.Invalid.Errorf("%q is not a REST catalog's URL", a.Safe()).
			WithRemedy("write it as https://host:port/path")
	}
	user := storage.Properties(a.Query)
	if a.User != "" {
		user["rest.auth.basic.username"], user["rest.auth.basic.password"] = a.User, a.Password
	}
	maps.Copy(user, properties)
	return base, user, nil
}

func (c *Catalog) start(ctx context.Context) error {
	var config serverConfig
	answer, err := c.client.call(ctx, request{url: c.configURL}, &config)
	if err != nil {
		return advise(err)
	}
	if config.Defaults == nil && config.Overrides == nil {
		return advise(fault.Damaged.Errorf("%s does not answer as an Iceberg REST catalog does", c.uri))
	}
	c.client.vendor = cmp.Or(vendorOfConfig(answer.header, config), c.client.vendor)
	if err := c.configure(config); err != nil {
		return err
	}
	err = c.probe(ctx)
	if err != nil && c.elsewhere != "" {
		return fault.KindOf(err).Errorf("%w", err).WithRemedy(
			"the server says that it is at %s, which your credentials were not given for; if you trust it, mount that URL", c.elsewhere)
	}
	return advise(err)
}

// advise gives a failure at mount a remedy, unless it has one.
func advise(err error) error {
	if err == nil || fault.Remedy(err) != "" {
		return err
	}
	return fault.KindOf(err).Errorf("%w", err).
		WithRemedy("check the URL, which ends before /v1, and -p warehouse=… or -p prefix=… if the catalog needs one")
}

// probe tries the prefix and the credentials, which some servers do not check
// for their configuration. An account that may not list is still of use.
func (c *Catalog) probe(ctx context.Context) error {
	if len(c.endpoints) > 0 && !slices.Contains(c.endpoints, "GET /v1/{prefix}/namespaces") {
		return nil
	}
	_, err := c.client.call(ctx, request{url: c.root + "/namespaces?pageToken=&pageSize=1", isLookup: true}, &page{})
	if hasStatus(err, http.StatusInternalServerError) {
		// Iceberg 1.6's server fails on a page that is larger than the whole listing.
		_, err = c.client.call(ctx, request{url: c.root + "/namespaces"}, &page{})
	}
	if isForbidden(err) && !c.client.anonymous ||
		hasStatus(err, http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusNotImplemented) {
		return nil
	}
	return err
}
