package pages

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"bergfs/internal/plaintext"
)

const assetsPrefix = "/assets/"

var (
	//go:embed assets templates
	embedded embed.FS

	assetTypes = map[string]string{
		".css": "text/css; charset=utf-8",
		".js":  "text/javascript; charset=utf-8",
		".svg": "image/svg+xml",
	}

	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"asset":       assetURL,
		"plain":       plaintext.Escape,
		"comma":       humanize.Comma,
		"bytes":       spellBytes,
		"plural":      plural,
		"moment":      spellMoment,
		"percent":     spellShare,
		"unreachable": unreachable,
	}).ParseFS(embedded, "templates/*.html"))
)

func execute(name string, data any) (template.HTML, error) {
	var html strings.Builder
	err := templates.ExecuteTemplate(&html, name, data)
	return template.HTML(html.String()), err
}

// assetURL changes with the file, so that a browser may keep it for good.
func assetURL(name string) (string, error) {
	contents, err := fs.ReadFile(embedded, "assets/"+name)
	return fmt.Sprintf("%s%s?v=%x", assetsPrefix, name, xxhash.Sum64(contents)), err
}

// serveAsset reports whether a path is an asset's, and has then answered.
func serveAsset(w http.ResponseWriter, r *http.Request, urlPath string) bool {
	if !strings.HasPrefix(urlPath, assetsPrefix) {
		return false
	}
	contents, err := fs.ReadFile(embedded, strings.TrimPrefix(urlPath, "/"))
	if err != nil {
		return false
	}
	w.Header().Set("Content-Type", assetTypes[path.Ext(urlPath)])
	w.Header().Set("Cache-Control", "private, max-age=31536000, immutable")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(contents))
	return true
}

func spellBytes(count int64) string { return humanize.IBytes(uint64(max(count, 0))) }

func spellMoment(moment time.Time) string { return moment.UTC().Format(time.DateTime) }

func spellShare(share float64) string { return humanize.FtoaWithDigits(100*share, 2) + "%" }

// plural returns a text such as "1,024 rows".
func plural(count int64, noun string) string {
	return humanize.Comma(count) + " " + english.PluralWord(int(count), noun, "")
}
