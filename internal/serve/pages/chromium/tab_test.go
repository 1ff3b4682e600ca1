package chromium

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	wide, narrow, height = 1280, 360, 800
	// patience bounds a test, so that a wait for what never comes fails it.
	patience = 2 * time.Minute
)

var browser *rod.Browser

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	if os.Getenv("PAGES_DEMO") == "" {
		return fmt.Errorf("run these with: go test -tags servers ./internal/serve/pages -run InChromium")
	}
	// Without a path, the driver would download a browser.
	program, err := exec.LookPath("chromium")
	if err != nil {
		return fmt.Errorf("%w; install Debian's package of that name", err)
	}
	process := launcher.New().Bin(program).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-component-update").Set("disable-quic").Set("lang", "en-US").
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	address, err := process.Launch()
	if err != nil {
		return err
	}
	defer process.Cleanup()
	browser = rod.New().ControlURL(address)
	if err := browser.Connect(); err != nil {
		process.Kill()
		return err
	}
	m.Run()
	return browser.Close()
}

// tab is a window with cookies of its own.
type tab struct {
	t    *testing.T
	page *rod.Page
	base string
}

// watcher notes all that a page must never do.
const watcher = `
	window.faults = [];
	window.alert = () => faults.push("an alert");
	addEventListener("error", (event) => faults.push(event.message));
	addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
	addEventListener("securitypolicyviolation", (event) => faults.push(event.violatedDirective));`

// openTab takes the name of the variable that has the server's URL.
func openTab(t *testing.T, server string, width int) *tab {
	session := browser.MustIncognito()
	t.Cleanup(session.MustClose)
	page := session.MustPage().Timeout(patience).WithPanic(func(failure any) {
		t.Helper()
		t.Fatal(failure)
	})
	page.MustSetViewport(width, height, 1, false)
	page.MustEvalOnNewDocument(watcher)
	return &tab{t: t, page: page, base: os.Getenv(server)}
}

// openDemo logs in as the printed URL does.
func openDemo(t *testing.T, width int) *tab {
	b := openTab(t, "PAGES_DEMO", width)
	b.visit("/?token=" + os.Getenv("PAGES_DEMO_TOKEN"))
	return b
}

func (b *tab) prefer(scheme string) {
	features := []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	require.NoError(b.t, proto.EmulationSetEmulatedMedia{Features: features}.Call(b.page))
}

func (b *tab) visit(path string) {
	b.t.Helper()
	b.leave(func() { b.page.MustNavigate(b.base + path) })
}

// leave does something that leads to another page, and checks that one.
func (b *tab) leave(action func()) {
	b.t.Helper()
	b.page.MustEval(`() => { window.isLeft = true }`)
	action()
	b.until(`!window.isLeft && document.readyState === "complete"`)
	b.settle()
}

// until polls, as a script fails while its page is being replaced.
func (b *tab) until(condition string) {
	b.t.Helper()
	for {
		result, err := b.page.Eval("() => " + condition)
		if err == nil && result.Value.Bool() {
			return
		}
		require.NoError(b.t, b.page.GetContext().Err(), condition)
		time.Sleep(20 * time.Millisecond)
	}
}

// settle waits for the parts that are on screen, and checks what holds for every page.
func (b *tab) settle() {
	b.t.Helper()
	b.until(`[...document.querySelectorAll("[aria-busy]")].map((part) => part.getBoundingClientRect())
		.every((box) => box.top > innerHeight || box.bottom < 0)`)
	address := b.value(`location.href`)
	assert.Equal(b.t, "", b.value(`faults.join()`), address)
	assert.Equal(b.t, "false", b.value(`document.documentElement.scrollWidth > innerWidth`), "%s scrolls sideways", address)
	assert.Equal(b.t, "", b.value(`performance.getEntriesByType("resource").map((entry) => entry.name)
		.filter((name) => !name.startsWith(location.origin) && !name.startsWith("data:")).join()`), address)
}

func (b *tab) value(expression string) string {
	b.t.Helper()
	return b.page.MustEval("() => String(" + expression + ")").Str()
}

func (b *tab) texts(selector string) []string {
	b.t.Helper()
	var texts []string
	found := b.page.MustEval(`(selector) => [...document.querySelectorAll(selector)].map((element) => element.textContent.trim())`, selector)
	for _, text := range found.Arr() {
		texts = append(texts, text.Str())
	}
	return texts
}

// click goes to whatever is in the middle of an element, as a mouse does.
func (b *tab) click(selector string) {
	b.t.Helper()
	middle, err := b.page.Eval(`(selector) => {
		const element = document.querySelector(selector);
		element.scrollIntoView({ block: "center", inline: "nearest" });
		const box = element.getBoundingClientRect();
		return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
	}`, selector)
	require.NoError(b.t, err, selector)
	b.page.Mouse.MustMoveTo(middle.Value.Get("x").Num(), middle.Value.Get("y").Num()).MustClick(proto.InputMouseButtonLeft)
}

func (b *tab) follow(selector string) {
	b.t.Helper()
	b.leave(func() { b.click(selector) })
}

func (b *tab) press(keys ...input.Key) { b.page.Keyboard.MustType(keys...) }

// submit types over a field's text, and presses Enter.
func (b *tab) submit(selector, text string) {
	b.t.Helper()
	b.page.MustElement(selector).MustSelectAllText().MustInput(text)
	b.leave(func() { b.press(input.Enter) })
}

func (b *tab) scrollTo(selector string) {
	b.t.Helper()
	b.page.MustEval(`(selector) => document.querySelector(selector).scrollIntoView()`, selector)
	b.settle()
}
