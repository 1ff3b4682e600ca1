package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// table is what lasts from one load of a table to the next.
type table struct {
	catalog *Catalog
	url     string
	token   issuedToken
	grants  *renewing[[]storage.Grant]

	mu sync.Mutex
	// etag belongs to the answer that had this location and version.
	etag, location, version string
	access                  *storage.Access
	// credentialsURL is empty when only loading the table renews credentials.
	credentialsURL string
	// needsSigner is set when files can be read only through remote signing.
	needsSigner bool
}

type loadResult struct {
	Location      string          `json:"metadata-location"`
	Metadata      json.RawMessage `json:"metadata"`
	Config        settings        `json:"config"`
	Credentials   []credential    `json:"storage-credentials"`
	RemoteSigning *struct{}       `json:"remote-signing-config"`
}

// identity tells apart tables that had one name and one metadata location. The
// bytes would not do: some servers order their JSON differently each time.
type identity struct {
	UUID    string      `json:"table-uuid"`
	Updated json.Number `json:"last-updated-ms"`
}

// FindTable loads a table, unless the server says that it has not changed.
func (c *Catalog) FindTable(ctx context.Context, namespace []string, name string, previous *catalog.Pointer) (*catalog.Pointer, error) {
	if len(namespace) == 0 || !c.addressable(namespace, name) {
		return nil, fault.ErrNoEntry
	}
	url, path := c.tableURL(namespace, name), append(slices.Clone(namespace), name)
	t, known := c.tables.Get(url)
	if !known {
		t = &table{catalog: c, url: url}
		t.grants = newRenewing(t.fetchGrants)
	}
	var result loadResult
	load := request{url: url, etag: t.etagOf(previous), token: &t.token, limit: maxTableBytes}
	answer, err := c.lookUp(ctx, load, &result, path, catalog.Table)
	if err == nil && !known {
		err = c.checkSpelling(ctx, path, catalog.Table)
	}
	if fault.Is(err, fault.NotFound) {
		c.tables.Remove(url)
	}
	if err != nil {
		return nil, err
	}
	if answer.status == http.StatusNotModified {
		return previous, nil
	}
	if other, raced, _ := c.tables.PeekOrAdd(url, t); raced {
		t = other
	}
	pointer, err := t.accept(result, answer.header.Get("ETag"))
	if err != nil {
		return nil, fault.KindOf(err).Errorf("table %q: %w", strings.Join(path, "."), err)
	}
	if previous != nil && previous.Location == pointer.Location && previous.Version == pointer.Version && previous.Access == pointer.Access {
		return previous, nil
	}
	return pointer, nil
}

// etagOf returns the ETag with which a 304 would confirm this pointer.
func (t *table) etagOf(p *catalog.Pointer) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p == nil || p.Location != t.location || p.Version != t.version || p.Access != t.access {
		return ""
	}
	return t.etag
}

func (t *table) accept(result loadResult, etag string) (*catalog.Pointer, error) {
	c := t.catalog
	if strings.EqualFold(cmp.Or(result.Config["scan-planning-mode"], c.setting("scan-planning-mode")), "server") {
		return nil, fault.Unsupported.Errorf("the catalog requires server-side scan planning, which is not supported").
			WithRemedy("have the catalog allow scan-planning-mode=client for this table")
	}
	if result.Location == "" {
		return nil, fault.Damaged.Errorf("the catalog names no metadata file").WithRemedy("if the table is staged, commit it")
	}
	pointer := &catalog.Pointer{Location: result.Location, Reason: "the REST catalog names it"}
	if len(result.Metadata) > 0 && result.Metadata[0] == '{' {
		var id identity
		_ = json.Unmarshal(result.Metadata, &id) // whoever parses the metadata reports what is wrong with it
		pointer.Metadata, pointer.Version = result.Metadata, id.UUID+"@"+string(id.Updated)
	}
	t.token.set(result.Config["token"])

	config := maps.Clone(c.served)
	maps.Copy(config, result.Config)
	properties, _ := splitStorage(config)
	if grants := c.grantsOf(result); len(grants) > 0 {
		t.grants.set(grants, earliest(grants))
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	t.credentialsURL = t.credentialsEndpoint(config)
	hasGrants := t.grants.current.Load() != nil
	t.needsSigner = !hasGrants && c.needsSigner(config, result)
	t.setAccess(properties, hasGrants || t.needsSigner)
	t.etag, t.location, t.version, pointer.Access = etag, pointer.Location, pointer.Version, t.access
	return pointer, nil
}

// setAccess keeps the old pointer if it can, as stores are cached under it.
func (t *table) setAccess(properties storage.Properties, vends bool) {
	switch {
	case len(properties) == 0 && !vends:
		t.access = nil
	case t.access == nil || !maps.Equal(t.access.Properties, properties) || vends != (t.access.Vend != nil):
		t.access = &storage.Access{Properties: properties}
		if vends {
			t.access.Vend = t.vend
		}
	}
}
