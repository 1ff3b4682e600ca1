package testhistory

import (
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testtable"
)

func TestTheHistoriesHaveUniqueIDsAndEveryKindOfChange(t *testing.T) {
	var kinds []string
	for seed := range Seeds {
		h := New(t, seed, Operations)
		for _, snapshot := range h.Snapshots {
			rows := snapshot.Rows()
			for i, row := range rows {
				require.False(t, hasID(rows[:i], row["id"]), "id %v in snapshot %d of seed %d", row["id"], snapshot.ID, seed)
			}
		}
		kinds = append(kinds, kindsOfChange(h)...)
	}
	slices.Sort(kinds)
	want := []string{
		"branch", "compaction", "deletion vector", "equality delete", "expiry", "position delete", "rollback", "schema change", "transaction",
	}
	assert.Equal(t, want, slices.Compact(kinds))
}

// kindsOfChange goes by what the branches still lead back to, as only that reaches a test of them.
func kindsOfChange(h *History) (kinds []string) {
	for i := 1; i < len(h.Log); i++ {
		if h.Log[i].Snapshot.Time.Before(h.Log[i-1].Snapshot.Time) {
			kinds = append(kinds, "rollback")
		}
	}
	for name, ref := range h.Refs {
		if name != "main" && !slices.ContainsFunc(h.Log, func(m testtable.Moment) bool { return m.Snapshot == ref.Snapshot }) {
			kinds = append(kinds, "branch")
		}
		known := h.KnownTransactions(ref.Snapshot)
		if len(known) > 0 && known[0].Before() != nil {
			kinds = append(kinds, "expiry")
		}
		for _, transaction := range known {
			kinds = append(kinds, kindsIn(transaction)...)
		}
	}
	return kinds
}

func kindsIn(transaction Transaction) (kinds []string) {
	after := transaction.After()
	if len(transaction) > 1 {
		kinds = append(kinds, "transaction")
	}
	if after.Summary["operation"] == "replace" && after.Summary["deleted-data-files"] != "" {
		kinds = append(kinds, "compaction")
	}
	if transaction.Before() != nil && transaction.Before().Schema.ID != after.Schema.ID {
		kinds = append(kinds, "schema change")
	}
	for _, file := range after.Deletes {
		switch {
		case file.IsEquality():
			kinds = append(kinds, "equality delete")
		case path.Ext(file.Path) == ".puffin":
			kinds = append(kinds, "deletion vector")
		default:
			kinds = append(kinds, "position delete")
		}
	}
	return kinds
}
