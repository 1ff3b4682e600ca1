package rest

import (
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

const returnsPath = "/v1/namespaces/sales/tables/returns"

var noProvider = refusal(http.StatusBadRequest, "IllegalArgumentException", "No credential provider found for path s3://lake with scheme s3")

// byDelegation answers by whether the request has the header.
func byDelegation(with, without http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Values(delegationHeader) != nil {
			with(w, r)
		} else {
			without(w, r)
		}
	}
}

func (m *mock) delegations(path string) (values []string) {
	for _, r := range m.seen(path) {
		values = append(values, r.Header.Get(delegationHeader))
	}
	return values
}

func findReturns(t *testing.T, c *Catalog) *catalog.Pointer {
	t.Helper()
	pointer, err := c.FindTable(t.Context(), sales, "returns", nil)
	require.NoError(t, err)
	return pointer
}

func TestRefusalToVendIsLearnedOnce(t *testing.T) {
	m := newMock(t)
	m.on(ordersPath, byDelegation(noProvider, withETag(`"1"`, loaded(1, nil))))
	m.on(returnsPath, byDelegation(noProvider, withETag(`"1"`, loaded(1, nil))))
	c := m.open(t, nil)
	first := find(t, c, nil)
	assert.Contains(t, first.Reason, "No credential provider found")
	assert.Same(t, first, find(t, c, first))
	returns := findReturns(t, c)
	again, err := c.FindTable(t.Context(), sales, "returns", returns)
	require.NoError(t, err)
	assert.Same(t, returns, again)
	assert.Equal(t, []string{vendedCredentials, "", ""}, m.delegations(ordersPath))
	assert.Equal(t, []string{"", ""}, m.delegations(returnsPath))
}

func TestOneRefusalCostsNoOtherTableItsCredentials(t *testing.T) {
	inGoogle := loaded(1, nil)
	inGoogle["metadata-location"] = "gs://lake/returns/metadata/1.metadata.json"
	for name, route := range map[string]http.HandlerFunc{
		"a missing privilege":   byDelegation(failure(http.StatusForbidden, "ForbiddenException"), answer(loaded(1, nil))),
		"another kind of store": byDelegation(noProvider, answer(inGoogle)),
		"another cause":         byDelegation(failure(http.StatusBadRequest, "ValidationException"), answer(loaded(1, nil))),
	} {
		t.Run(name, func(t *testing.T) {
			m := newMock(t)
			m.on(returnsPath, route)
			m.on(ordersPath, byDelegation(answer(vending("vended", nil)), answer(loaded(1, nil))))
			c := m.open(t, storage.Properties{"token": "mine"})
			returns := findReturns(t, c)
			grants, err := returns.Access.Vend(t.Context(), false)
			require.NoError(t, err)
			assert.Empty(t, grants)
			_, err = returns.Access.Vend(t.Context(), true)
			assert.ErrorContains(t, err, "would not vend credentials (HTTP 40")

			assert.Equal(t, "vended", vendedID(t, find(t, c, nil), true))
			assert.Equal(t, "vended", vendedID(t, find(t, c, nil), false))
			findReturns(t, c)
			assert.Equal(t, []string{vendedCredentials, "", ""}, m.delegations(returnsPath))
		})
	}
}

func TestVendingThatIsTurnedOnIsUsed(t *testing.T) {
	m := newMock(t)
	m.on(ordersPath, byDelegation(failure(http.StatusForbidden, "ForbiddenException"), withETag(`"1"`, loaded(1, nil))))
	c := m.open(t, storage.Properties{"token": "mine"})
	pointer := find(t, c, nil)
	m.on(ordersPath, withETag(`"1"`, vending("granted", nil)))
	c.tables.Values()[0].delegation.askAgain = time.Now()
	assert.Equal(t, "granted", vendedID(t, find(t, c, pointer), true))
	assert.NotContains(t, find(t, c, pointer).Reason, "would not vend")

	m.on(ordersPath, byDelegation(noProvider, answer(loaded(1, nil))))
	c = m.open(t, nil)
	pointer = find(t, c, nil)
	m.on(ordersPath, byDelegation(answer(vending("demanded", nil)), failure(http.StatusBadRequest, "BadRequestException")))
	assert.Equal(t, "demanded", vendedID(t, find(t, c, pointer), false))
}

func TestTheRealRefusalIsReported(t *testing.T) {
	noRight := refusal(http.StatusForbidden, "ForbiddenException", "the real cause")
	for _, route := range []http.HandlerFunc{byDelegation(noProvider, noRight), byDelegation(noRight, noProvider)} {
		m := newMock(t)
		m.on(ordersPath, route)
		_, err := m.open(t, storage.Properties{"token": "mine"}).FindTable(t.Context(), sales, "orders", nil)
		requireKind(t, fault.Denied, err)
		assert.ErrorContains(t, err, "the real cause")
	}
}

func TestBlankHeaderIsLeftOut(t *testing.T) {
	m := newMock(t)
	m.on("/v1/config", answer(object{"defaults": object{"header." + delegationHeader: vendedCredentials}}))
	find(t, m.open(t, storage.Properties{"header.x-iceberg-access-delegation": "", "header.X-Other": " "}), nil)
	for _, r := range m.seen("") {
		assert.NotContains(t, r.Header, delegationHeader)
		assert.NotContains(t, r.Header, "X-Other")
	}
}

func TestCredentialsThatComeUnaskedAreUsed(t *testing.T) {
	m := newMock(t)
	m.on(ordersPath, byDelegation(noProvider, inTurn(answer(loaded(1, keys("first"))), answer(loaded(1, keys("second"))))))
	pointer := find(t, m.open(t, nil), nil)
	assert.Equal(t, "first", vendedID(t, pointer, false))
	assert.Equal(t, "second", vendedID(t, pointer, true))
}

func TestEndpointThatComesOnlyWithCredentials(t *testing.T) {
	m := newMock(t)
	m.on(returnsPath, byDelegation(noProvider, answer(loaded(1, nil))))
	m.on(ordersPath, byDelegation(answer(vending("vended", object{"s3.endpoint": "https://store.invalid"})), answer(loaded(1, nil))))
	c := m.open(t, nil)
	findReturns(t, c)
	grants, err := find(t, c, nil).Access.Vend(t.Context(), true)
	require.NoError(t, err)
	assert.Equal(t, "https://store.invalid", grants[0].Properties["s3.endpoint"])
}

func TestCatalogThatDoesNotSignIsAskedOnce(t *testing.T) {
	m := newMock(t)
	m.on(ordersPath, answer(loaded(1, object{"s3.remote-signing-enabled": "false"})))
	c := m.open(t, nil)
	assert.Nil(t, find(t, c, find(t, c, nil)).Access.Signer)
	assert.Equal(t, []string{vendedCredentials, eitherDelegation, vendedCredentials}, m.delegations(ordersPath))
}

func TestFirstLoadsShareOneRefusal(t *testing.T) {
	const tables = 8
	m := newMock(t)
	m.on("", byDelegation(noProvider, answer(loaded(1, nil))))
	c := m.open(t, nil)
	var group sync.WaitGroup
	for i := range tables {
		group.Go(func() {
			_, err := c.FindTable(t.Context(), sales, strconv.Itoa(i), nil)
			assert.NoError(t, err)
		})
	}
	group.Wait()
	loads := m.delegations("")[2:] // after the configuration and the probe
	assert.Equal(t, slices.Concat([]string{vendedCredentials}, make([]string, tables)), loads)
}
