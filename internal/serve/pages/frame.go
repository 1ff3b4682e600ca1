package pages

import (
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"bergfs/internal/plaintext"
	"bergfs/internal/serve/web"
	"bergfs/resolver"
)

// frame is what surrounds every page.
type frame struct {
	// Name is the heading, and Title is for the browser's tab.
	Name, Title string
	// Trail leads from below the top to the page.
	Trail []link
	Tabs  []link
	User  string
	// Problem is a failure that leaves the rest of the page usable.
	Problem *problem
	Same    *sameData
	// WaitURL is set if a part is still to come.
	WaitURL string

	template string
	parts    []*part
	// redirect is where to go in place of showing the page, or "".
	redirect string
}

func (f *frame) base() *frame { return f }

// link is a text that leads somewhere.
type link struct {
	Text, URL string
	IsCurrent bool
}

// field is one that a form carries along unseen.
type field struct{ Name, Value string }

// sameData says how to get what a page shows without a browser.
type sameData struct {
	Path, URL, Command string
}

// newFrame returns the frame of a page about a path.
func (v *visit) newFrame(template, about string) *frame {
	f := &frame{template: template, Name: "Catalog"}
	if !v.options.IsPublic {
		f.User = v.view.User()
	}
	walked := ""
	for name := range strings.SplitSeq(about, "/") {
		if name == "." {
			continue
		}
		walked = path.Join(walked, name)
		f.Name = resolver.Unescape(name)
		f.Trail = append(f.Trail, link{Text: f.Name, URL: browseURL(walked, nil), IsCurrent: walked == about})
	}
	f.Title = f.Name
	return f
}

// same returns the path and the command for a file or a directory of the tree.
func (v *visit) same(treePath string) *sameData {
	address := web.FileURL(treePath)
	words := []string{"curl", "-fL"}
	if !v.options.IsPublic {
		words = append(words, "-u", plaintext.ShellWord(v.view.User()))
	}
	words = append(words, plaintext.ShellWord(v.origin+address))
	return &sameData{Path: treePath, URL: address, Command: strings.Join(words, " ")}
}

// fieldsOf returns a query as a form's hidden fields.
func fieldsOf(query url.Values) []field {
	var fields []field
	for _, name := range slices.Sorted(maps.Keys(query)) {
		for _, value := range query[name] {
			fields = append(fields, field{Name: name, Value: value})
		}
	}
	return fields
}
