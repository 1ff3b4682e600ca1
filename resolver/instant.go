package resolver

import (
	"context"
	"fmt"
	"time"

	"bergfs/iceberg"
	"bergfs/internal/fault"
)

// Instant is a time at which several tables are read.
type Instant struct {
	time.Time
	// IsRelative is set if the spelling means another time when it is read again.
	IsRelative bool
}

// Name spells the instant so that it always means the same. Logs count milliseconds.
func (i Instant) Name() string { return i.UTC().Format(iceberg.TimeLayout) }

// ParseInstant reads a time as Table.At does. Its errors are fault.Invalid.
func (r *Resolver) ParseInstant(spelling string) (Instant, error) {
	text := Unescape(spelling)
	moment, err := parseTime(text, r.options.Zone, time.Now())
	return Instant{Time: moment, IsRelative: isRelativeTime(text)}, err
}

// VersionAt returns what was current in a table at an instant, which is the empty table
// before its first commit. Only a table that does not exist is fault.NotFound.
func (r *Resolver) VersionAt(ctx context.Context, name Name, instant Instant) (*Version, error) {
	// An answer from before the instant may lack a commit that the other tables show.
	age := time.Since(instant.Time)
	maxAge := r.options.MaxAge
	if age >= 0 {
		maxAge = min(maxAge, age)
	}
	table, err := readable(r.table(ctx, name, maxAge))
	if err != nil {
		return nil, err
	}
	if table.WasEmptyAt(instant.Time) {
		return table.Version(nil), nil
	}
	snapshot, err := table.AsOf(instant.Time)
	if err != nil {
		// Tools pass over what is not found, and this table must not go unnoticed.
		return nil, fault.Damaged.Errorf("the state of %s at %s is not known, as its history has expired or was not kept: %v", table.Files.Dir, instant.Name(), err).
			WithRemedy("use a later time; the table's at/ lists those that are known")
	}
	version := table.Version(snapshot)
	table.WarnIfUnseen(version)
	return version, nil
}

// WarnIfUnseen logs that a version, which a time led to, lies inside a transaction.
func (t *Table) WarnIfUnseen(version *Version) {
	if version.Snapshot == nil {
		return
	}
	transactions := t.Transactions()
	if !transactions.IsIntermediate(version.Snapshot) {
		return
	}
	t.resolver.options.Monitor.WarnOnce("inside a transaction "+t.Files.Identity+" "+version.SnapshotName(),
		"a time lands inside a transaction, on a snapshot that no reader ever saw",
		"table", t.Files.Dir, "snapshot", version.SnapshotName(),
		"remedy", fmt.Sprintf("read snapshot %d, which ends the transaction, or use an earlier time", transactions.Of(version.Snapshot).Last().ID))
}
