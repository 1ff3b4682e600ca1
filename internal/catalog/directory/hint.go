package directory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

const (
	hintName = "version-hint.text"
	// maxHintBytes holds a metadata file's whole location.
	maxHintBytes = 4096
	// maxHintLag is where listing the directory gets cheaper than probing on.
	maxHintLag = 32
)

// followHint returns the file that version-hint.text leads to, or why there is
// none.
func (c *Catalog) followHint(ctx context.Context, dir string) (pointer *catalog.Pointer, whyNot string, err error) {
	stored, err := c.store.ReadAll(ctx, storage.Object{Location: storage.Join(dir, hintName)}, maxHintBytes)
	isBadHint := (fault.Is(err, fault.Damaged) || fault.Is(err, fault.TooLarge)) && ctx.Err() == nil
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "there is no " + hintName, nil
	} else if err != nil && !isBadHint {
		return nil, "", err
	}
	text, _ := iceberg.PlainText(stored) // a bad hint reads as an empty one
	hint := storage.Base(string(text))
	stem := stemOf(hint)
	number, err := strconv.ParseInt(strings.TrimPrefix(stem, "v"), 10, 64)
	numbered := err == nil
	if numbered {
		stem = "v" + strconv.FormatInt(number, 10)
	} else if _, ok := parseFileName(stem + suffixes[0]); !ok {
		return nil, hintName + " is empty or unreadable", nil
	}

	if pointer, err = c.findStem(ctx, dir, stem); pointer == nil || err != nil {
		return nil, fmt.Sprintf("%s says %s, which does not exist", hintName, hint), err
	}
	pointer.Reason = fmt.Sprintf("%s says %s", hintName, hint)
	if !numbered {
		return pointer, "", nil
	}
	pointer.Reason += ", and no later version follows it"
	for lag := int64(1); lag <= maxHintLag; lag++ {
		next, err := c.findStem(ctx, dir, "v"+strconv.FormatInt(number+lag, 10))
		if next == nil || err != nil {
			return pointer, "", err
		}
		pointer = next
		pointer.Reason = fmt.Sprintf("%s says %s, but lags: versions follow it up to %d", hintName, hint, number+lag)
	}
	return nil, fmt.Sprintf("%s says %s, but lags far behind", hintName, hint), nil
}

// findStem returns nil if no file has the stem.
func (c *Catalog) findStem(ctx context.Context, dir, stem string) (*catalog.Pointer, error) {
	for _, suffix := range suffixes {
		if stem+suffix == bigQueryStub {
			continue
		}
		if pointer, err := c.pointTo(ctx, storage.Join(dir, stem+suffix), ""); !errors.Is(err, fs.ErrNotExist) {
			return pointer, err
		}
	}
	return nil, nil
}
