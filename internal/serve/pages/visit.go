package pages

import (
	"context"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
	"bergfs/internal/serve/web"
	"bergfs/internal/vfs"
	"bergfs/nodes"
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

// At returns the pager with links that scroll to an element.
func (p pager) At(id string) pager {
	for _, address := range []*string{&p.First, &p.Previous, &p.Next, &p.Last} {
		if *address != "" {
			*address += "#" + id
		}
	}
	return p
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

// descend follows a path down from a directory, so that the catalog is not asked again for
// what lies above. It follows links, and takes no "..".
func (v *visit) descend(ctx context.Context, dir *vfs.Item, below string) (*vfs.Item, error) {
	for name := range strings.SplitSeq(below, "/") {
		item, err := v.view.Find(ctx, dir, name)
		if err == nil && item.Type() == nodes.TypeLink {
			item, err = v.view.Walk(ctx, item.Path(), true)
		}
		if err != nil {
			return nil, err
		}
		dir = item
	}
	return dir, nil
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
