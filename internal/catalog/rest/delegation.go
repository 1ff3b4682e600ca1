package rest

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"sync"
	"time"

	"bergfs/internal/storage"
)

const (
	// delegationHeader asks the catalog for a way into a table's store.
	delegationHeader = "X-Iceberg-Access-Delegation"
	// vendedCredentials is all that is asked of most servers, as Gravitino refuses a list.
	vendedCredentials = "vended-credentials"
	// eitherDelegation is for Nessie, which signs only for a client that asks it to.
	eitherDelegation = "vended-credentials,remote-signing"
	// tableRefusalLife lets a privilege that was just granted take effect soon.
	tableRefusalLife = time.Minute
)

// aboutVending matches what BigLake, Gravitino and Polaris say when they are not
// set up to vend.
var aboutVending = regexp.MustCompile(`(?i)credential|delegation`)

// delegation is what a catalog has shown of its will to vend. That is kept for each
// kind of store, because Gravitino has a credential provider for each.
type delegation struct {
	mu sync.Mutex
	// refusals hold the server's words. They are empty for a kind that it serves.
	refusals map[string]string
}

func (d *delegation) refusalFor(kind string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.refusals[kind]
}

func (d *delegation) hasRefusals() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, words := range d.refusals {
		if words != "" {
			return true
		}
	}
	return false
}

func (d *delegation) noteSuccess(kind string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.refusals[kind] = ""
}

// noteRefusal keeps a refusal for the whole catalog, unless it may be about one
// table: a privilege is granted table by table, and other tables may have no other
// way in.
func (d *delegation) noteRefusal(kind string, refusal *statusError) {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, isKnown := d.refusals[kind]
	if !isKnown && refusal.status == http.StatusBadRequest && aboutVending.MatchString(refusal.message) {
		d.refusals[kind] = refusal.words()
	}
}

// tableDelegation is how a table was last loaded.
type tableDelegation struct {
	isGranted bool
	// refusal holds the server's words, if it was loaded without asking.
	refusal string
	// askAgain is zero unless the refusal was this table's own.
	askAgain time.Time
}

// load asks for delegated access along with the table. If the catalog refuses the
// table for that, it loads the table without.
func (t *table) load(ctx context.Context, r request, result *loadResult) (*response, error) {
	client := t.catalog.client
	if client.headers.Get(delegationHeader) == "" {
		return client.call(ctx, r, result)
	}
	plain := r
	plain.withoutDelegation = true
	last := t.lastDelegation()
	isRefused := time.Now().Before(last.askAgain)
	if isRefused || !last.isGranted && t.catalog.delegation.hasRefusals() {
		answer, err := client.call(ctx, plain, result)
		if err != nil && !mayBeAboutDelegation(err) {
			return nil, err
		}
		if err == nil && isRefused {
			return answer, nil
		}
		words := t.catalog.delegation.refusalFor(t.storeKind(result))
		if err == nil && words != "" {
			t.setDelegation(tableDelegation{refusal: words})
			return answer, nil
		}
	}

	if !last.isGranted {
		r.etag = "" // a 304 would bring no credentials
	}
	*result = loadResult{}
	answer, first := client.call(ctx, r, result)
	if first == nil {
		t.catalog.delegation.noteSuccess(t.storeKind(result))
		t.setDelegation(tableDelegation{isGranted: true})
		return answer, nil
	}
	refusal, _ := errors.AsType[*statusError](first)
	if !isForbidden(first) && !mayBeAboutDelegation(first) {
		return nil, first
	}
	answer, second := client.call(ctx, plain, result)
	if mayBeAboutDelegation(second) {
		return nil, first
	}
	if second != nil {
		return nil, second
	}
	t.catalog.delegation.noteRefusal(t.storeKind(result), refusal)
	t.setDelegation(tableDelegation{refusal: refusal.words(), askAgain: time.Now().Add(tableRefusalLife)})
	return answer, nil
}

// mayBeAboutDelegation reports whether the header, or the lack of it, may be what the
// server rejects. BigLake insists on one or the other, by its credential mode.
func mayBeAboutDelegation(err error) bool {
	return hasStatus(err, http.StatusBadRequest) && !isOtherFormat(err)
}

// peek loads a table only to see what it is, so it has no credentials made if it
// can help it.
func (c *Catalog) peek(ctx context.Context, url string, result any) error {
	r := request{url: url, isLookup: true, withoutDelegation: true, limit: maxTableBytes}
	_, err := c.client.call(ctx, r, result)
	if mayBeAboutDelegation(err) && c.client.headers.Get(delegationHeader) != "" {
		r.withoutDelegation = false
		_, err = c.client.call(ctx, r, result)
	}
	return err
}

func (t *table) lastDelegation() tableDelegation {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.delegation
}

func (t *table) setDelegation(d tableDelegation) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.delegation = d
}

// storeKind returns the kind of store that holds the table. The result is empty
// after a 304.
func (t *table) storeKind(result *loadResult) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return storage.Parse(cmp.Or(result.Location, t.location)).Kind()
}
