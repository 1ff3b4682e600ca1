package directory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/parallel"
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
		stem = numberedStem(number)
	} else if _, ok := parseFileName(stem + suffixes[0]); !ok {
		return nil, hintName + " is empty or unreadable", nil
	}

	stems := []string{stem}
	if numbered {
		stems = append(stems, numberedStem(number+1))
	}
	found, err := atOnce(ctx, stems, func(ctx context.Context, stem string) (*catalog.Pointer, error) {
		return c.findStem(ctx, dir, stem, stem == stems[0])
	})
	if err != nil || found[0] == nil {
		return nil, fmt.Sprintf("%s says %s, which does not exist", hintName, hint), err
	}
	pointer = found[0]
	pointer.Reason = fmt.Sprintf("%s says %s", hintName, hint)
	if !numbered {
		return pointer, "", nil
	}
	pointer.Reason += ", and no later version follows it"
	for next, lag := found[1], int64(1); lag <= maxHintLag; lag++ {
		if next == nil {
			return pointer, "", nil
		}
		pointer = next
		pointer.Reason = fmt.Sprintf("%s says %s, but lags: versions follow it up to %d", hintName, hint, number+lag)
		if next, err = c.findStem(ctx, dir, numberedStem(number+lag+1), true); err != nil {
			return nil, "", err
		}
	}
	return nil, fmt.Sprintf("%s says %s, but lags far behind", hintName, hint), nil
}

func numberedStem(number int64) string { return "v" + strconv.FormatInt(number, 10) }

// findStem returns nil if no file has the stem. Each refresh shows that the next
// version is absent, so for one that is not likely, all suffixes are tried at once.
func (c *Catalog) findStem(ctx context.Context, dir, stem string, likely bool) (*catalog.Pointer, error) {
	find := func(ctx context.Context, suffix string) (*catalog.Pointer, error) {
		if stem+suffix == bigQueryStub {
			return nil, nil
		}
		pointer, err := c.pointTo(ctx, storage.Join(dir, stem+suffix), "")
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return pointer, err
	}
	rest := suffixes
	if likely {
		if pointer, err := find(ctx, suffixes[0]); pointer != nil || err != nil {
			return pointer, err
		}
		rest = suffixes[1:]
	}
	found, err := atOnce(ctx, rest, find)
	return cmp.Or(found...), err
}

func atOnce(ctx context.Context, names []string, find func(context.Context, string) (*catalog.Pointer, error)) ([]*catalog.Pointer, error) {
	found := make([]*catalog.Pointer, len(names))
	return found, parallel.Each(ctx, len(names), len(names), func(ctx context.Context, i int) (err error) {
		found[i], err = find(ctx, names[i])
		return err
	})
}
