package spool

import (
	"encoding/json"
	"maps"

	"bergfs/cache"
)

// Note holds the records of the several forms of one thing, by the name of the form. They
// share an entry of the disk cache. A note that has been handed over is never changed.
type Note map[string]Record

type noteKey string

const (
	// recordBytes and pointBytes are about what each takes in memory.
	recordBytes = 200
	pointBytes  = 16
)

func (n Note) bytes() (total int64) {
	for _, record := range n {
		total += int64(recordBytes + pointBytes*len(record.Points))
	}
	return total
}

// Recall returns the note under a key if it has a form, from memory or else from disk.
func (s *Spool) Recall(key, form string) (Note, bool) {
	if note := cache.Get[Note](s.memory, noteKey(key)); note != nil {
		if _, found := (*note)[form]; found {
			return *note, true
		}
	}
	data, found := s.disk.Get(notePrefix + key)
	var stored Note
	if !found || json.Unmarshal(data, &stored) != nil {
		return nil, false
	}
	note := s.RememberBriefly(key, stored)
	_, found = note[form]
	return note, found
}

// RememberBriefly adds records to the note under a key, in memory only. It returns the
// whole note.
func (s *Spool) RememberBriefly(key string, added Note) Note {
	s.noting.Lock()
	defer s.noting.Unlock()
	note := Note{}
	if earlier := cache.Get[Note](s.memory, noteKey(key)); earlier != nil {
		maps.Copy(note, *earlier)
	}
	maps.Copy(note, added)
	cache.Put(s.memory, noteKey(key), &note, note.bytes())
	return note
}

// Remember adds records to the note under a key, in memory and on disk.
func (s *Spool) Remember(key string, added Note) {
	// Numbers and strings always encode, and a note that cannot be kept only costs work later.
	data, _ := json.Marshal(s.RememberBriefly(key, added))
	_ = s.disk.Put(notePrefix+key, data)
}
