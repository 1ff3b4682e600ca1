package export

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACopyOfAnInstantHasEachTablesRows(t *testing.T) {
	f := newFixture(t)
	assert.Zero(t, f.copy("@now", "catalog").Kept)
	assert.Equal(t, "id,name\n1,one\n2,two\n", contentsOf(t, f.out)["catalog/db/t/all.csv"])
	f.copy("db/@2001-01-01", "early")
	assert.Equal(t, "id,name\n", contentsOf(t, f.out)["early/t/all.csv"])

	assert.NotZero(t, f.copy("@now", "catalog").Kept)
	f.tree.IsQuiet()
}
