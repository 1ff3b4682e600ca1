package hosted

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/catalogtest"
	"bergfs/internal/testing/restmock"
)

func TestConformance(t *testing.T) {
	for _, profile := range restmock.Profiles {
		t.Run(profile.Name, func(t *testing.T) {
			s := restmock.Start(t, profile)
			opened, err := open(t, nil)
			require.NoError(t, err)
			catalogtest.Suite{Catalog: opened, Tables: s.Tables, Commit: s.Commit, Nests: profile.Nests}.Run(t)
		})
	}
}

func TestMountOutlivesItsCredentials(t *testing.T) {
	for _, profile := range restmock.Profiles {
		t.Run(profile.Name, func(t *testing.T) {
			s := restmock.Start(t, profile)
			m := mount(t, "--refresh", "200ms")
			checkNames(t, m, profile)
			checkRows(t, m, s, "sales.orders")
			require.NotEmpty(t, m.List("sales/returns/snapshots"))

			// This table was loaded with the old credentials, and has not been read.
			s.Expire()
			checkRows(t, m, s, "sales.returns")

			committed := s.Commit(t, "sales.orders")
			e2e.Eventually(t, "the commit shows", func() bool {
				current, _ := os.Readlink(m.Path("sales/orders/rows/current"))
				return current == strconv.FormatInt(committed.Snapshots[2], 10)
			})
			checkRows(t, m, s, "sales.orders")
			e2e.Shell(t, m.Dir, "find . > /dev/null")
			checkQuiet(t, m)
			assert.Contains(t, verify(t), "sales.returns")
		})
	}
}

func checkNames(t *testing.T, m *e2e.Mounted, profile restmock.Profile) {
	t.Helper()
	inSales := []string{"orders", "returns"}
	if profile.Nests {
		inSales = append(inSales, "emea")
	}
	assert.ElementsMatch(t, inSales, m.List("sales"))
	assert.Empty(t, m.List("empty"))
	for _, name := range []string{"missing", "sales/missing", "sales/plain", "sales/summary", "sales/Orders", ".git"} {
		_, err := os.Stat(m.Path(name))
		assert.ErrorIs(t, err, syscall.ENOENT, name)
	}
}

func TestRefusalToVendIsMetOnce(t *testing.T) {
	bigLake := restmock.BigLake
	bigLake.Config = strings.Replace(bigLake.Config, `header.X-Iceberg-Access-Delegation: ""`, "", 1)
	for _, profile := range []restmock.Profile{restmock.PolarisWithoutSTS, restmock.Gravitino, bigLake} {
		t.Run(profile.Name, func(t *testing.T) {
			s := restmock.Start(t, profile)
			m := mount(t)
			checkRows(t, m, s, "sales.orders")
			checkRows(t, m, s, "sales.returns")
			assert.Len(t, refusedLoads(s), 1)
			assert.Contains(t, m.Read("sales/returns/source.json"), "would not vend credentials")
		})
	}
}

func TestOtherFormatsCostOneCallEach(t *testing.T) {
	for _, profile := range []restmock.Profile{restmock.Unity, restmock.Glue} {
		t.Run(profile.Name, func(t *testing.T) {
			s := restmock.Start(t, profile)
			for i := range 200 {
				s.AddOtherFormats(fmt.Sprintf("other_%d", i))
			}
			m := mount(t, "--refresh", "1ms")
			for range 2 {
				assert.Equal(t, "sales/orders/log.txt\nsales/returns/log.txt\n", e2e.Shell(t, m.Dir, "ls sales/*/log.txt"))
				e2e.Shell(t, m.Dir, "ls -l sales; find sales")
			}
			assert.Len(t, s.Requests("other_"), 200)
			checkQuiet(t, m)
			assert.NotContains(t, verify(t), "other_")
		})
	}
}

func TestSmallestReaderRole(t *testing.T) {
	s := restmock.Start(t, restmock.Polaris)
	s.LimitToReader()
	m := mount(t)
	assert.Equal(t, []string{"orders", "returns"}, m.List("sales"))
	checkRows(t, m, s, "sales.emea.leads")
	checkQuiet(t, m)
	verify(t, "sales")

	_, err := os.ReadDir(m.Dir)
	assert.ErrorIs(t, err, syscall.EACCES)
	assert.Regexp(t, "not authorized for op LIST_NAMESPACES.*NAMESPACE_LIST", m.Log())
	assert.NotContains(t, m.Log(), "sigv4")
}

func TestLostMetadataFile(t *testing.T) {
	s := restmock.Start(t, restmock.Polaris)
	s.LoseMetadata(t, "sales.orders")
	location := s.Tables["sales.orders"].MetadataLocation
	m := mount(t)
	e2e.Shell(t, m.Dir, "ls -l sales")
	_, err := os.ReadFile(m.Path("sales/orders/log.txt"))
	assert.ErrorIs(t, err, syscall.EIO)
	assert.Contains(t, m.Read(".bergfs/errors.log"), location)

	result := e2e.Run(t, "verify", restmock.Source, "sales.orders")
	assert.NotZero(t, result.Status)
	assert.Contains(t, result.Stdout, location)
}

func TestLimitedHistoryIsKnown(t *testing.T) {
	for _, profile := range restmock.Profiles {
		t.Run(profile.Name, func(t *testing.T) {
			restmock.Start(t, profile)
			opened, err := open(t, nil)
			require.NoError(t, err)
			pointer, err := opened.FindTable(t.Context(), []string{"sales"}, "orders", nil)
			require.NoError(t, err)
			isNessie := profile.Name == restmock.Nessie.Name
			require.Equal(t, isNessie || profile.Name == restmock.Glue.Name, pointer.History != nil)
			assert.Equal(t, isNessie, pointer.History != nil && pointer.History.HidesSnapshots)
		})
	}
}

func TestLimitedHistoryIsNamed(t *testing.T) {
	for name, profile := range map[string]restmock.Profile{"Nessie serves only": restmock.Nessie, "Glue's REST endpoint": restmock.Glue} {
		t.Run(profile.Name, func(t *testing.T) {
			s := restmock.Start(t, profile)
			report := verify(t, "sales.orders")
			assert.Contains(t, report, name)
			assert.NotContains(t, report, s.Tables["sales.orders"].Location+"/metadata/00000-", "an earlier metadata file is no orphan")

			m := mount(t)
			assert.Contains(t, m.Read("sales/orders/log.txt"), name)
			assert.Contains(t, m.Read("sales/orders/source.json"), name)
			warns := strings.Contains(m.Read("sales/orders/diff/main/summary.json"), "has no parent")
			assert.Equal(t, profile.Name == restmock.Nessie.Name, warns, "only Nessie hides commits")
		})
	}
}
