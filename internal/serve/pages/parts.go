package pages

import (
	"context"
	"errors"
	"html/template"
	"net/http"
	"strconv"
	"sync"

	"bergfs/internal/fault"
	"bergfs/internal/serve/httpserver"
)

const (
	// partParameter asks for one part of a page alone.
	partParameter = "part"
	// waitParameter asks for a page with all its parts, for a browser that runs no script.
	waitParameter = "wait"
)

// part is a piece of a page that may be slow. If it is not ready in time, the page has a
// placeholder, which the script fills once it is on screen.
type part struct {
	// Name is also that of its template.
	Name string
	URL  string
	// Waiting says what is being done meanwhile.
	Waiting string
	// HTML is empty until the part has been loaded.
	HTML template.HTML

	load func(ctx context.Context) (any, error)
	// isLazy keeps the part from being tried with its page.
	isLazy bool
	// isMain gives the page this part's status.
	isMain bool
	status int
}

// addPart adds a part to the page that is being visited.
func (v *visit) addPart(f *frame, name, waiting string, load func(context.Context) (any, error)) *part {
	added := &part{Name: name, URL: v.link(partParameter, name), Waiting: waiting, load: load}
	f.parts = append(f.parts, added)
	return added
}

// fill loads a part, unless the context ends first. A failure takes the part's place.
func (v *visit) fill(ctx context.Context, p *part) {
	html, err := p.render(ctx)
	p.status = http.StatusOK
	if err != nil && ctx.Err() != nil {
		return
	}
	if err != nil {
		p.status = httpserver.StatusOf(err)
		// The template has only text to show, and cannot fail.
		html, _ = execute("problem", v.explain(err))
	}
	p.HTML = html
}

func (p *part) render(ctx context.Context) (html template.HTML, err error) {
	defer fault.Recover(&err)
	data, err := p.load(ctx)
	if err != nil {
		return "", err
	}
	return execute(p.Name, data)
}

// fillAll loads a page's parts side by side, for as long as the page can wait.
func (v *visit) fillAll(ctx context.Context, parts []*part) {
	waits := v.query.Has(waitParameter)
	if !waits {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, v.options.Patience)
		defer cancel()
	}
	// A list can have more parts than its user has renders.
	const atOnce = 4
	turns := make(chan struct{}, atOnce)
	var loading sync.WaitGroup
	for _, p := range parts {
		if p.isLazy && !waits {
			continue
		}
		turns <- struct{}{}
		if ctx.Err() != nil {
			break
		}
		loading.Go(func() {
			v.fill(ctx, p)
			<-turns
		})
	}
	loading.Wait()
}

func (v *visit) sendPage(ctx context.Context, w *httpserver.Response, shown page) error {
	f := shown.base()
	if name := v.query.Get(partParameter); name != "" {
		for _, p := range f.parts {
			if p.Name == name {
				return v.sendPart(ctx, w, p)
			}
		}
		return errNoPage
	}
	v.fillAll(ctx, f.parts)
	status := http.StatusOK
	for _, p := range f.parts {
		if p.HTML == "" {
			f.WaitURL = v.link(waitParameter, "1")
		} else if p.isMain {
			status = p.status
		}
	}
	if f.Problem != nil {
		status = f.Problem.status
	}
	return send(w, status, f.template, shown)
}

func (v *visit) sendPart(ctx context.Context, w *httpserver.Response, p *part) error {
	v.fill(ctx, p)
	if p.HTML == "" {
		return context.Cause(ctx)
	}
	return sendHTML(w, p.status, p.HTML)
}

func (v *visit) sendFailure(w *httpserver.Response, err error) error {
	if !w.Reset() {
		return err
	}
	said := v.explain(err)
	if v.query.Has(partParameter) {
		return send(w, said.status, "problem", said)
	}
	f := v.newFrame("failure", v.path)
	f.Title = said.Title
	f.Problem = said
	return send(w, said.status, f.template, f)
}

func send(w *httpserver.Response, status int, name string, data any) error {
	html, err := execute(name, data)
	if err != nil {
		return err
	}
	return sendHTML(w, status, html)
}

func sendHTML(w *httpserver.Response, status int, html template.HTML) error {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(html)))
	w.WriteHeader(status)
	_, err := w.Write([]byte(html))
	return err
}

// problem is a failure, for people.
type problem struct {
	Title, Cause, Remedy string
	// MayPass is set if trying again can help.
	MayPass bool
	status  int
}

// unreachable is what the script shows, with a cause of its own, when it gets no part.
func unreachable() *problem {
	return &problem{Title: problemTitles[fault.Unavailable], Remedy: "check that the server is running and that you are logged in", MayPass: true}
}

var problemTitles = map[fault.Kind]string{
	fault.Damaged:     "This could not be read",
	fault.Unavailable: "No answer for now",
	fault.NotFound:    "Not found",
	fault.Invalid:     "That was not understood",
	fault.Denied:      "Not allowed",
	fault.Unsupported: "Not supported",
	fault.TooLarge:    "Too large",
	fault.Stale:       "This has just changed",
}

func (v *visit) explain(err error) *problem {
	if errors.Is(err, fault.ErrNoEntry) {
		err = fault.NotFound.Errorf("nothing that you may read is at %s", v.path).WithRemedy("check the spelling, or start from the top")
	}
	kind := fault.KindOf(err)
	cause, remedy := v.view.Explain(err)
	return &problem{
		Title:   problemTitles[kind],
		Cause:   cause,
		Remedy:  remedy,
		MayPass: kind == fault.Unavailable || kind == fault.Stale,
		status:  httpserver.StatusOf(err),
	}
}
