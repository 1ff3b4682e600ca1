package verify

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	"bergfs/internal/storage"
)

type digest struct {
	location string
	sum      [sha256.Size]byte
}

var coreutilsEscapes = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)

// writeEvidence names a remote file as bucket/key, so that a download can be checked.
func writeEvidence(output io.Writer, digests []digest) error {
	slices.SortFunc(digests, func(a, b digest) int { return strings.Compare(a.location, b.location) })
	w := bufio.NewWriter(output)
	for _, d := range digests {
		location := storage.Parse(d.location)
		name := location.Path
		if !location.IsLocal() {
			name = strings.TrimPrefix(location.Authority+"/", "/") + name
		}
		escaped, mark := coreutilsEscapes.Replace(name), ""
		if escaped != name {
			mark = `\`
		}
		fmt.Fprintf(w, "%s%x  %s\n", mark, d.sum, escaped)
	}
	return w.Flush()
}
