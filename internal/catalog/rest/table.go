package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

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
	signer  *remoteSigner

	mu sync.Mutex
	// etag belongs to the answer that had this location and version.
	etag, location, version string
	access                  *storage.Access
	// credentialsURL is empty when only loading the table renews credentials.
	credentialsURL string
	delegation     tableDelegation
}

func newTable(c *Catalog, url string) *table {
	t := &table{catalog: c, url: url}
	t.grants = newRenewing(t.fetchGrants)
	t.signer = newRemoteSigner(t)
	return t
}

type loadResult struct {
	Location      string          `json:"metadata-location"`
	Metadata      json.RawMessage `json:"metadata"`
	Config        settings        `json:"config"`
	Credentials   []credential    `json:"storage-credentials"`
	RemoteSigning *signingConfig  `json:"remote-signing-config"`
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
	if c.holdsOtherFormat(namespace) || c.formats.visit(c.namespaceURL(namespace), url) {
		return nil, fault.ErrNoEntry
	}
	t, known := c.tables.Get(url)
	if !known {
		t = newTable(c, url)
	}
	var result loadResult
	load := func(r request) (*response, error) {
		answer, err := t.load(ctx, r, &result)
		c.formats.note(c.namespaceURL(namespace), url, err)
		return answer, err
	}
	r := request{url: url, etag: t.etagOf(previous), token: &t.token, limit: maxTableBytes}
	answer, err := c.lookUp(ctx, r, load, path, catalog.Table)
	if err == nil && !known {
		err = c.checkSpelling(ctx, path, catalog.Table)
	}
	if fault.Is(err, fault.NotFound) {
		c.tables.Remove(url)
	}
	if err != nil {
		return nil, adviseOnTable(err)
	}
	if answer.status == http.StatusNotModified {
		return previous, nil
	}
	if other, raced, _ := c.tables.PeekOrAdd(url, t); raced {
		other.setDelegation(t.lastDelegation())
		t = other
	}
	pointer, err := t.accept(result, answer.header.Get("ETag"))
	if err != nil {
		return nil, fault.KindOf(err).Errorf("table %q: %w", strings.Join(path, "."), err)
	}
	if previous != nil && isSamePointer(previous, pointer) {
		return previous, nil
	}
	return pointer, nil
}

func isSamePointer(a, b *catalog.Pointer) bool {
	return a.Location == b.Location && a.Version == b.Version && a.Access == b.Access && a.Reason == b.Reason
}

// adviseOnTable gives the catalog's own failure to load a table a remedy.
func adviseOnTable(err error) error {
	_, isAnswer := errors.AsType[*statusError](err)
	if !isAnswer || fault.Advice(err) != "" {
		return err
	}
	return fault.KindOf(err).Errorf("%w", err).
		WithRemedy("check the table's settings in the catalog, and the catalog's log; or mount the table's directory")
}

// reload loads the table again for its credentials or its signer.
func (t *table) reload(ctx context.Context) (loadResult, error) {
	var result loadResult
	r := request{url: t.url, token: &t.token, limit: maxTableBytes, withoutDelegation: t.lastDelegation().refusal != ""}
	_, err := t.catalog.client.call(ctx, r, &result)
	t.token.set(result.Config["token"])
	return result, err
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

// forgetETag has the next load make a new pointer, as the last one tells of a refusal.
func (t *table) forgetETag() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.etag = ""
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
	var metadata struct {
		identity
		Log []struct{} `json:"metadata-log"`
	}
	if len(result.Metadata) > 0 && result.Metadata[0] == '{' {
		_ = json.Unmarshal(result.Metadata, &metadata) // whoever parses the metadata reports what is wrong with it
		pointer.Metadata = result.Metadata
		pointer.Version = metadata.UUID + "@" + string(metadata.Updated)
		pointer.History = c.client.vendor.historyLimit(result.Location, len(metadata.Log) > 0)
	}
	t.token.set(result.Config["token"])

	grants := c.grantsOf(result)
	refusal := t.lastDelegation().refusal
	// A load without credentials leaves the last ones in use, unless they were refused.
	if len(grants) > 0 || refusal != "" {
		t.grants.set(grants, earliest(grants))
	}
	service := t.signingServiceOf(result)
	if service != nil {
		t.signer.service.set(service, time.Time{})
	}

	config := c.tableConfig(result)
	properties, _ := splitStorage(config)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.credentialsURL = t.credentialsEndpoint(config)
	t.setAccess(properties, refusal != "" || len(t.lastGrants()) > 0, service != nil)
	t.etag = etag
	t.location = pointer.Location
	t.version = pointer.Version
	pointer.Access = t.access
	if refusal != "" {
		pointer.Reason += ", but would not vend credentials (" + refusal + ")"
	}
	return pointer, nil
}
