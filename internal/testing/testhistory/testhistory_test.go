package testhistory

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestIDsAreUniqueInEverySnapshot(t *testing.T) {
	EachSeed(t, 6, func(t *testing.T, seed int) {
		for _, snapshot := range New(t, seed, 25).Snapshots {
			rows := snapshot.Rows()
			for i, row := range rows {
				require.False(t, hasID(rows[:i], row["id"]), "id %v in snapshot %d", row["id"], snapshot.ID)
			}
		}
	})
}
