package typo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/typo"
)

func TestNearest(t *testing.T) {
	known := []string{"id", "price", "prices", "ordered_at"}
	for typed, want := range map[string]string{
		"idd": "id", "PRICE": "price", "pirce": "price", "pricess": "prices", "orderedat": "ordered_at",
		"": "", "x": "", "no": "", "customer": "",
	} {
		assert.Equal(t, want, typo.Nearest(typed, known), typed)
	}
}

func TestIsNear(t *testing.T) {
	assert.True(t, typo.IsNear("Yesteday", "yesterday"))
	assert.False(t, typo.IsNear("data", "day"))
	assert.False(t, typo.IsNear("ad", "id"))
}
