package nodes

import (
	"encoding/binary"
	"time"

	"github.com/cespare/xxhash/v2"
)

// Life is how long a name goes on meaning the same node.
type Life uint8

const (
	// Moving names are good until the next refresh.
	Moving Life = iota
	// Forever names never come to mean another node.
	Forever
	// Momentary names must be looked up each time.
	Momentary
)

// Place is what is known of a node without any work.
type Place struct {
	// ID is the inode number. It follows from what the node is, so it survives a
	// remount.
	ID      uint64
	ModTime time.Time
	Life    Life
	// Fixed marks a directory in which nothing ever changes.
	Fixed bool
}

// Info implements Node.
func (p Place) Info() Place { return p }

// child returns the place of a name in a directory. Whatever else decides the
// child's contents goes into the identity too.
func (p Place) child(name string, identity ...string) Place {
	place := Place{ID: hashID(p.ID, name, identity...), ModTime: p.ModTime, Fixed: p.Fixed}
	if p.Fixed {
		place.Life = Forever
	}
	return place
}

// fixedAt returns the place of a directory whose contents never change. Its own name
// may still disappear, as a snapshot's does when it expires.
func (p Place) fixedAt(modTime time.Time) Place {
	p.Fixed = true
	p.ModTime = modTime
	return p
}

// at returns the same place with another time.
func (p Place) at(modTime time.Time) Place {
	p.ModTime = modTime
	return p
}

func hashID[Text string | []byte](seed uint64, name string, more ...Text) uint64 {
	// Most names fit in this buffer, so that hashing them allocates nothing.
	var buffer [320]byte
	data := binary.LittleEndian.AppendUint64(buffer[:0], seed)
	data = append(data, name...)
	for _, part := range more {
		data = append(data, 0)
		data = append(data, part...)
	}
	// The top bit is clear because some programs take the number as signed. The second
	// bit is set because 0 means no inode, and 1 is the root.
	return xxhash.Sum64(data)>>1 | 2
}

// unknownTime is the time of a node that has none of its own. It is not in 1970, which
// tar and zip would complain about.
var unknownTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

func timeOrUnknown(moment time.Time) time.Time {
	if moment.IsZero() {
		return unknownTime
	}
	return moment
}
