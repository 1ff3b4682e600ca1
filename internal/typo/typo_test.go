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

func TestALongNameMayBeOneEditFurther(t *testing.T) {
	t.Parallel()
	known := []string{"s3.access-key-id", "warehouse"}
	assert.Equal(t, "s3.access-key-id", typo.Nearest("s3.access-key", known))
	assert.Empty(t, typo.Nearest("wareho", known))
}
