package resolver

import (
	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/commits"
)

type transactionsKey struct {
	table string
	file  loadKey
}

// Transactions tells which of a readable table's snapshots were committed at once. It
// reads no file.
func (t *Table) Transactions() *commits.Transactions {
	memory := t.resolver.options.Memory
	if memory == nil || t.Pointer == nil {
		return commits.FindTransactions(t.Metadata, t.Text, t.Location).In(t.Metadata)
	}
	key := transactionsKey{table: t.Files.Identity, file: loadKey{location: t.Pointer.Location, version: t.Pointer.Version}}
	found := cache.Get[commits.Index](memory, key)
	if found == nil {
		found = commits.FindTransactions(t.Metadata, t.Text, t.Location)
		cache.Put(memory, key, found, found.Weight())
	}
	return found.In(t.Metadata)
}

// Grouping says which steps of a route are in one transaction with the step before. It is
// small and comparable, so an inode may keep it and a cache key may hold it. It has a bit
// for each step, and is "" if no steps are joined.
type Grouping string

const bitsInByte = 8

// Grouping finds the transactions along a route's steps.
func (t *Table) Grouping(steps []Step) Grouping {
	if len(steps) < 2 {
		return ""
	}
	transactions := t.Transactions()
	var bits []byte
	for i := 1; i < len(steps); i++ {
		previous := steps[i-1]
		step := steps[i]
		if previous.Gap || step.Gap || previous.Undo != step.Undo || !transactions.Together(previous.Commit(), step.Commit()) {
			continue
		}
		bits = append(bits, make([]byte, i/bitsInByte+1-len(bits))...)
		bits[i/bitsInByte] |= 1 << (i % bitsInByte)
	}
	return Grouping(bits)
}

// Join returns one step for each transaction of the steps that the grouping was made from.
// The Commit of each is the newest of its snapshots.
func (g Grouping) Join(steps []Step) []Step {
	joined := make([]Step, 0, len(steps))
	for i, step := range steps {
		if i/bitsInByte < len(g) && g[i/bitsInByte]&(1<<(i%bitsInByte)) != 0 {
			joined[len(joined)-1].To = step.To
		} else {
			joined = append(joined, step)
		}
	}
	return joined
}

// TransactionRoute is Route with one step for each transaction. A side that lies inside a
// transaction cuts it there.
func (t *Table) TransactionRoute(left, right *iceberg.Snapshot) Route {
	route := t.Route(left, right)
	route.Steps = t.Grouping(route.Steps).Join(route.Steps)
	return route
}
