package keyed

import "github.com/cespare/xxhash/v2"

const (
	// sieveBitsPerKey lets one in 64 of the other keys through.
	sieveBitsPerKey = 64
	// maxSieveBits bounds the memory. A fuller sieve only lets more through.
	maxSieveBits = 8 << 23
)

// Sieve is a set of keys in bounded memory, which may claim some that it does not have.
type Sieve struct{ words []uint64 }

// NewSieve returns an empty set for about so many keys.
func NewSieve(keys int) *Sieve {
	return &Sieve{words: make([]uint64, min(keys*sieveBitsPerKey, maxSieveBits)/64+1)}
}

// Add adds a key.
func (s *Sieve) Add(key []byte) {
	word, bit := s.placeOf(key)
	s.words[word] |= bit
}

// MayHave is false only for a key that was not added. A nil Sieve has all keys.
func (s *Sieve) MayHave(key []byte) bool {
	if s == nil {
		return true
	}
	word, bit := s.placeOf(key)
	return s.words[word]&bit != 0
}

func (s *Sieve) placeOf(key []byte) (word, bit uint64) {
	hash := xxhash.Sum64(key)
	return hash / 64 % uint64(len(s.words)), 1 << (hash % 64)
}
