package resolver

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// awkwardName draws on so few pieces that names often nearly collide.
func awkwardName(r *rand.Rand) string {
	pieces := []string{"a", "1", "2F", "%", "/", ".", "~", "+", "@", "-", "=", " ", "\x00", "\n", "é", "\xff", Current, Empty}
	name := ""
	for range 1 + r.IntN(4) {
		name += pieces[r.IntN(len(pieces))]
	}
	return name
}

func requireFileName(t *testing.T, name string) {
	require.True(t, name != "" && name != "." && name != ".." && len(name) <= maxName && !strings.ContainsAny(name, "/\x00\n"), "%q", name)
}

func TestEscapingIsReversible(t *testing.T) {
	assert.Equal(t, "%61%2F%25%0A%7F é", Escape("a/%\n\x7f é", func(i int) bool { return i == 0 }))
	r := rand.New(rand.NewPCG(5, 6))
	for range 5000 {
		name := awkwardName(r)
		require.Equal(t, name, Unescape(Escape(name, func(int) bool { return r.IntN(3) == 0 })))
	}
}

func TestAPercentSignThatStartsNoEscapeStays(t *testing.T) {
	for text, want := range map[string]string{"like 'a%'": "like 'a%'", "%": "%", "%4": "%4", "%zz%+1": "%zz%+1", "%%41": "%A", "%2f+": "/+", "%2541": "%41"} {
		assert.Equal(t, want, Unescape(text))
	}
}

func TestLongNamesAreCutButStayDistinct(t *testing.T) {
	longest := strings.Repeat("a", maxName)
	assert.Equal(t, longest, Fit(longest))
	for _, stem := range []string{longest, strings.Repeat("😀", 70), "a" + strings.Repeat("€", 90)} {
		name := Fit(stem + "1")
		requireFileName(t, name)
		assert.NotEqual(t, Fit(stem+"2"), name)
		assert.True(t, utf8.ValidString(name) && MayBeCut(name), name)
	}
	// The XXH64 of no bytes, from its specification: a name must not change between releases.
	assert.Equal(t, "a~ef46db3751d8e999.orc", withHash("a", ".orc", ""))
}
