package chromium

import (
	"os"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// In the demo, one commit zeroed seven prices, and a later one repaired them.
const (
	orders   = "/browse/shop/orders"
	loaded   = "4554076437178409345"
	spoiled  = "5657373722822729598"
	repaired = "1104418056286836657"
	current  = "5394959601712508097"
)

func TestFindingWhoZeroedThePrices(t *testing.T) {
	for scheme, width := range map[string]int{"light": wide, "dark": narrow} {
		t.Run(scheme, func(t *testing.T) {
			b := openDemo(t, width)
			b.prefer(scheme)
			b.follow(".name")
			assert.Equal(t, "44 rows", b.texts(".entries .rows")[1])
			b.follow("li:last-child .name")
			b.scrollTo(".part-storage")
			assert.Contains(t, b.texts(".storage")[0], "Live now")

			b.follow(`.point[href$="` + spoiled + `"] rect`)
			b.submit("[name=where]", "price = 0")
			assert.Equal(t, []string{"7 rows"}, b.texts(".part-count h2"))
			b.follow("[name=blame]")
			assert.Equal(t, strings.Repeat(spoiled, 7), strings.Join(b.texts(".blame .id"), ""))

			b.follow(".blame a")
			assert.Equal(t, []string{"7 changed"}, b.texts(".tally .badge"))
			assert.Equal(t, "74.50", b.texts("del")[0])
			assert.Equal(t, "0.00", b.texts("ins")[0])
			b.follow(".margin a")
			assert.Equal(t, []string{loaded, spoiled, repaired}, b.texts("tr.commit .id"))
			b.follow(".card .tabs a:last-child")
			assert.Contains(t, b.texts(".summary a"), "4 data files")

			backgrounds := map[string]string{"light": "rgb(245, 247, 250)", "dark": "rgb(13, 19, 26)"}
			assert.Equal(t, backgrounds[scheme], b.value(`getComputedStyle(document.body).backgroundColor`))
		})
	}
}

func TestTheControlsOfRowsAndDiffs(t *testing.T) {
	b := openDemo(t, wide)
	b.visit(orders + "/rows/main")
	b.click(".menu summary")
	b.click("[value=order_id][name=column]")
	b.click("[value=price][name=column]")
	b.follow(".popup .primary")
	b.follow("thead th:last-child a")
	assert.Equal(t, []string{"order_id", "price"}, b.texts("thead bdi"))

	b.page.MustEval(`() => { document.querySelector("[name=at]").value = "2026-03-07T00:00" }`)
	b.follow(".picker button")
	assert.Equal(t, []string{spoiled}, b.texts(".version .id"))
	assert.Equal(t, []string{"1023", "0.00"}, b.texts("tbody tr:first-child td"))
	b.click(".downloads summary")
	file := b.page.MustEval(`async () => (await fetch(document.querySelector(".downloads a").href)).text()`).Str()
	assert.True(t, strings.HasPrefix(file, "order_id,price\n1023,0.00\n"), file)

	b.submit("[name=where]", "prize > 1")
	assert.Contains(t, b.texts("main .problem")[0], "prize")
	b.follow(".reset")
	b.submit("[name=rev]", "before-coupons")
	assert.Equal(t, []string{"22 rows"}, b.texts(".part-count h2"))

	b.follow(".tabs a:last-child")
	b.submit("[name=to]", "@2026-03-03")
	assert.Contains(t, b.texts(".empty")[0], "No row has changed")
}

func TestTheKeyboardIsEnough(t *testing.T) {
	b := openDemo(t, wide)
	b.visit(orders)
	b.press(input.Tab)
	assert.Equal(t, "Skip to the content", b.value(`document.activeElement.textContent`))
	b.press(input.Enter, input.Tab)
	assert.Contains(t, b.texts(".readout")[0], current)
	b.press(input.ArrowLeft)
	assert.Contains(t, b.texts(".readout")[0], repaired)
	b.leave(func() { b.press(input.Enter) })
	b.leave(func() { b.press(input.BracketRight) })
	assert.Equal(t, []string{current}, b.texts(".version .id"))

	b.press(input.Slash)
	b.page.MustInsertText("order_id = 1023")
	b.leave(func() { b.press(input.Enter) })
	assert.Equal(t, []string{"1 row"}, b.texts(".part-count h2"))
	b.press(input.Slash, input.Tab, input.Tab, input.Enter)
	assert.Len(t, b.texts(".menu[open]"), 1)
	b.press(input.Escape)
	assert.Empty(t, b.texts(".menu[open]"))
}

func TestHostileTextIsShownAndDoesNothing(t *testing.T) {
	markup := os.Getenv("PAGES_MARKUP")
	for _, width := range []int{wide, narrow} {
		b := openTab(t, "PAGES_HOSTILE", width)
		b.visit("/")
		b.follow(".name")
		b.follow(".name")
		assert.Equal(t, []string{"t" + markup}, b.texts("h1"))
		assert.Contains(t, b.texts(".chip bdi"), "g"+markup)
		b.scrollTo(".part-storage")
		b.click("details.card summary")
		b.settle()
		assert.Contains(t, b.texts(".plain th"), markup)

		b.follow(".tabs a:nth-child(2)")
		assert.Contains(t, b.texts("thead bdi"), "c"+markup)
		assert.Subset(t, b.texts("td"), []string{markup, "javascript:alert(1)", `a\u202eb\x1b[2J\n`, "9007199254740993"})
		b.follow("[name=blame]")
		b.submit("[name=where]", markup)
		assert.Equal(t, markup, b.value(`document.querySelector("[name=where]").value`))
		assert.NotEmpty(t, b.texts("main .problem"))

		b.follow(".tabs a:nth-child(3)")
		assert.Equal(t, []string{"</td></template></svg><script>alert(1)</script>"}, b.texts("del"))
		b.follow(".margin a")
		assert.Equal(t, []string{markup}, b.texts("ins"))
		b.follow(".card .tabs a:last-child")
		assert.Empty(t, b.texts("main img, main script"))
	}
}

func TestOnlyWhatIsOnScreenIsLoaded(t *testing.T) {
	b := openTab(t, "PAGES_CROWDED", wide)
	b.visit("/browse/shop")
	assert.NotEmpty(t, b.texts("li:first-child .rows"))
	assert.Greater(t, len(b.texts("[aria-busy]")), 60)
	b.scrollTo("li:last-child")
	assert.Equal(t, []string{"1 row"}, b.texts("li:last-child .rows"))
	assert.Greater(t, len(b.texts("[aria-busy]")), 30)

	require.NoError(t, proto.NetworkEnable{}.Call(b.page))
	require.NoError(t, proto.NetworkEmulateNetworkConditions{Offline: true}.Call(b.page))
	b.scrollTo("li:nth-child(45)")
	assert.Equal(t, []string{"the server could not be reached"}, b.texts("li:nth-child(45) .cause"))
}
