package fs

import (
	"bergfs/iceberg"
	"bergfs/nodes"
)

// inodeBytes is about what an inode takes, with its places in the table's maps.
const inodeBytes = 200

// ledger adds up the memory that some inodes keep alive. The zero value is ready for use.
type ledger struct {
	bytes int64
	// holders counts the inodes that keep each table's definitions.
	holders map[*iceberg.Definitions]int
}

func (l *ledger) add(weight nodes.Weight) {
	l.bytes += inodeBytes + weight.Bytes
	if weight.Definitions == nil {
		return
	}
	if l.holders == nil {
		l.holders = map[*iceberg.Definitions]int{}
	}
	l.holders[weight.Definitions]++
	if l.holders[weight.Definitions] == 1 {
		l.bytes += weight.DefinitionsBytes()
	}
}

func (l *ledger) remove(weight nodes.Weight) {
	l.bytes -= inodeBytes + weight.Bytes
	if weight.Definitions == nil {
		return
	}
	l.holders[weight.Definitions]--
	if l.holders[weight.Definitions] == 0 {
		delete(l.holders, weight.Definitions)
		l.bytes -= weight.DefinitionsBytes()
	}
}
