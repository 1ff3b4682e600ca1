package render

import (
	"bytes"
	"errors"
)

// maxSmallText is the most text that is held ahead of its turn. A small file of
// documents can inflate to any amount.
const maxSmallText = 4 << 20

var errNotSmall = errors.New("the part's text is too long to hold")

// smallBuffer refuses to grow past maxSmallText.
type smallBuffer struct{ text bytes.Buffer }

func (b *smallBuffer) Write(data []byte) (int, error) {
	if b.text.Len()+len(data) > maxSmallText {
		return 0, errNotSmall
	}
	return b.text.Write(data)
}
