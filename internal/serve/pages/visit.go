package pages

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"path"
	"strconv"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
	"bergfs/internal/serve/web"
	"bergfs/internal/vfs"
	"bergfs/resolver"
)

const (
	pageParameter = "page"
	// lastPage keeps the number of a page's first row far from overflow.
	lastPage = 1 << 40
)

// visit is one request for a page.
type visit struct {
	options Options
	view    *access.View
	query   url.Values
	// origin is the server's URL, as the browser has it.
	origin string
	// path is what was asked for, and dir is where its links have led.
	path string
	dir  *vfs.Item
}

// browseURL returns the URL of the page for a path in the tree.
func browseURL(treePath string, query url.Values) string {
	address := "/"
	if treePath != "." {
		address = browsePrefix + web.EscapePath(treePath)
	}
	if len(query) == 0 {
		return address
	}
	return address + "?" + query.Encode()
}

// stateParameters say what a page shows, and so are carried on by its links.
var stateParameters = []string{
	pageParameter, columnsParameter, searchParameter, filterParameter, orderParameter, blameParameter, columnParameter,
	countParameter, keyParameter, showParameter, anywayParameter,
}

// state returns those parameters, after setting some pairs of names and values. An empty
// value removes its name.
func (v *visit) state(pairs ...string) url.Values {
	query := url.Values{}
	for _, name := range stateParameters {
		// A form sends its empty fields too. Only an empty key has a meaning.
		if v.query.Get(name) != "" || name == keyParameter && v.query.Has(name) {
			query[name] = v.query[name]
		}
	}
	for i := 0; i < len(pairs); i += 2 {
		query.Del(pairs[i])
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return query
}

// link returns this page's URL with some parameters changed. It passes through no link
// of the tree, so a commit cannot fall between two pages.
func (v *visit) link(pairs ...string) string { return browseURL(v.dir.Path(), v.state(pairs...)) }

// pageNumber reads a parameter that counts from 1.
func (v *visit) pageNumber(parameter string) (int64, error) {
	text := strings.TrimSpace(v.query.Get(parameter))
	if text == "" {
		return 1, nil
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil || number < 1 || number > lastPage {
		return 0, fault.Invalid.Errorf("%s=%q is not the number of a page", parameter, text).WithRemedy("give a number from 1 on")
	}
	return number, nil
}

// pager leads through the pages of a list.
type pager struct {
	// From and To count from 1. Total is 0 where it is not known.
	From, To, Total int64
	// These are URLs, or "" at the ends.
	First, Previous, Next, Last string
}

func (v *visit) newPager(parameter string, number, size, shown int64, hasMore bool) pager {
	p := pager{From: (number-1)*size + 1, To: (number-1)*size + shown}
	if number > 1 {
		p.First = v.link(parameter, "")
		p.Previous = v.link(parameter, strconv.FormatInt(number-1, 10))
	}
	if hasMore {
		p.Next = v.link(parameter, strconv.FormatInt(number+1, 10))
	}
	return p
}

// pageOf returns the items that a parameter asks for. Past the end, that is the last page.
func pageOf[T any](v *visit, parameter string, all []T, size int64) ([]T, pager, error) {
	number, err := v.pageNumber(parameter)
	if err != nil {
		return nil, pager{}, err
	}
	total := int64(len(all))
	last := max(1, (total+size-1)/size)
	number = min(number, last)
	shown := all[(number-1)*size : min(number*size, total)]
	p := v.newPager(parameter, number, size, int64(len(shown)), number < last)
	p.Total = total
	if number < last {
		p.Last = v.link(parameter, strconv.FormatInt(last, 10))
	}
	return shown, p, nil
}

// has reports whether the user can find a name in a directory.
func (v *visit) has(ctx context.Context, dir *vfs.Item, name string) bool {
	_, err := v.view.Find(ctx, dir, name)
	return err == nil
}

// readFile returns all of a small file.
func (v *visit) readFile(ctx context.Context, dir *vfs.Item, name string) ([]byte, error) {
	item, err := v.view.Find(ctx, dir, name)
	if err != nil {
		return nil, err
	}
	file, err := v.view.Open(ctx, item)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Read(ctx, make([]byte, file.Size()), 0)
}

func (v *visit) readJSON(ctx context.Context, dir *vfs.Item, name string, value any) error {
	text, err := v.readFile(ctx, dir, name)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}

// step is a step of the tree, and the name that it is given. With no name, it is not taken.
type step struct{ kind, name string }

// stepName spells a text that the tree decodes whole, such as a filter.
func stepName(text string) string {
	return resolver.Escape(strings.TrimSpace(text), func(int) bool { return false })
}

// typedName spells a text that is typed as the tree has it, such as a revision or a key.
func typedName(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "/", "%2F") }

// stepExamples are the remedy for a name that the tree does not take for an attempt.
var stepExamples = map[string]string{
	"where": "write a condition on a column, such as price > 10 and status = 'paid'",
	"as":    "choose a format from the list, and write options as header=false,delimiter=|",
}

// take returns the view that some steps lead to.
func (v *visit) take(ctx context.Context, dir *vfs.Item, steps ...step) (*vfs.Item, error) {
	for _, s := range steps {
		if s.name == "" {
			continue
		}
		if len(path.Join(dir.Path(), s.kind, s.name)) > access.MaxPathBytes {
			return nil, fault.Invalid.Errorf("with its %s/, the path is longer than %d bytes", s.kind, access.MaxPathBytes).
				WithRemedy("shorten the filter, or choose fewer columns")
		}
		stepDir, err := v.view.Find(ctx, dir, s.kind)
		if errors.Is(err, fault.ErrNoEntry) {
			return nil, fault.Invalid.Errorf("this view takes no %s/", s.kind).WithRemedy("leave it out, or start from a wider view")
		}
		if err != nil {
			return nil, err
		}
		dir, err = v.view.Find(ctx, stepDir, s.name)
		if errors.Is(err, fault.ErrNoEntry) {
			return nil, unreadableStep(s)
		}
		if err != nil {
			return nil, err
		}
	}
	return dir, nil
}

func unreadableStep(s step) error {
	remedy, isKnown := stepExamples[s.kind]
	if !isKnown {
		remedy = "name columns of this table, with commas between them"
	}
	return fault.Invalid.Errorf("%s/ cannot read %q", s.kind, resolver.Unescape(s.name)).WithRemedy("%s", remedy)
}
