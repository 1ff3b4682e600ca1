package rest

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

const (
	// delegationHeader asks the catalog for a way into a table's store.
	delegationHeader = "X-Iceberg-Access-Delegation"
	// vendedCredentials is all that is asked of most servers, as Gravitino refuses a list.
	vendedCredentials = "vended-credentials"
	// eitherDelegation is for a server such as Nessie, which signs only for a client that asks it to.
	eitherDelegation = "vended-credentials,remote-signing"
	// tableRefusalLife lets a privilege that was just granted take effect soon.
	tableRefusalLife = time.Minute
	// firstLoadWait covers a refusal and the load after it, but not a table that hangs.
	firstLoadWait = time.Second
)

// delegation is what a catalog has shown of its will to vend. That is kept for each
// kind of store, because Gravitino has a credential provider for each.
type delegation struct {
	// firstLoad is held by the load that is finding out.
	firstLoad *semaphore.Weighted

	mu sync.Mutex
	// refusals hold the server's words. They are empty for a kind that it serves.
	refusals map[string]string
}

func newDelegation() *delegation {
	return &delegation{firstLoad: semaphore.NewWeighted(1), refusals: map[string]string{}}
}

// takeTurn has loads go one at a time until one has shown whether the catalog vends.
// It reports whether the caller holds firstLoad.
func (d *delegation) takeTurn(ctx context.Context) bool {
	if d.isKnown() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, firstLoadWait)
	defer cancel()
	if d.firstLoad.Acquire(ctx, 1) != nil {
		return false
	}
	if d.isKnown() {
		d.firstLoad.Release(1)
		return false
	}
	return true
}

func (d *delegation) isKnown() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.refusals) > 0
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

// noteRefusal keeps a refusal for the whole catalog, unless that has vended for another
// table. If it was about one table after all, the others get theirs by askAfterAll.
func (d *delegation) noteRefusal(kind string, refusal *statusError) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, isKnown := d.refusals[kind]; !isKnown {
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
	if t.catalog.delegation.takeTurn(ctx) {
		defer t.catalog.delegation.firstLoad.Release(1)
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
		t.noteGranted(result)
		return t.askToSign(ctx, r, answer, result), nil
	}
	refusal := refusalToVend(first)
	if refusal == nil {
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
	t.noteRefused(refusal)
	return answer, nil
}

// askAfterAll asks for the credentials of a table that was loaded without, once the
// store has refused the user's own.
func (t *table) askAfterAll(ctx context.Context) ([]storage.Grant, error) {
	last := t.lastDelegation()
	if last.isGranted {
		return nil, nil
	}
	if time.Now().Before(last.askAgain) {
		return nil, notVended(last.refusal)
	}
	var result loadResult
	_, err := t.catalog.client.call(ctx, request{url: t.url, token: &t.token, limit: maxTableBytes}, &result)
	if refusal := refusalToVend(err); refusal != nil {
		t.noteRefused(refusal)
		return nil, notVended(refusal.words())
	}
	if err != nil {
		return nil, err
	}
	t.noteGranted(&result)
	t.token.set(result.Config["token"])
	t.forgetETag()
	// The store's endpoint and region may come only along with credentials.
	settings, _ := splitStorage(t.catalog.tableConfig(result))
	grants := t.catalog.grantsOf(result)
	for _, grant := range grants {
		keepSettings(grant, storage.Grant{Prefix: grant.Prefix, Properties: settings})
	}
	return grants, nil
}

func notVended(words string) error {
	return fault.Denied.Errorf("the catalog would not vend credentials (%s)", words)
}

// refusalToVend returns nil unless asking for credentials may have caused the error.
func refusalToVend(err error) *statusError {
	if !isForbidden(err) && !mayBeAboutDelegation(err) {
		return nil
	}
	refusal, _ := errors.AsType[*statusError](err)
	return refusal
}

func (t *table) noteGranted(result *loadResult) {
	t.catalog.delegation.noteSuccess(t.storeKind(result))
	t.setDelegation(tableDelegation{isGranted: true})
}

func (t *table) noteRefused(refusal *statusError) {
	t.setDelegation(tableDelegation{refusal: refusal.words(), askAgain: time.Now().Add(tableRefusalLife)})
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
