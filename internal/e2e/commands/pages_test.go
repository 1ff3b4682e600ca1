package commands

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/fs"
	"bergfs/internal/e2e"
)

var consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")

func TestThePagesShowWhatTheirCommandsPrint(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"guide.md", "feeds.md", "shaping.md"} {
		t.Run(name, func(t *testing.T) { runPage(t, name) })
	}
}

// runPage runs a page's console blocks as one shell session, whose standard output they show.
func runPage(t *testing.T, name string) {
	t.Parallel()
	e2e.NeedFUSE(t)
	e2e.NeedProgram(t, "findmnt", "jq")
	home := realTempDir(t)
	t.Cleanup(func() {
		for _, dir := range fs.Mountpoints() {
			if strings.HasPrefix(dir, home+"/") {
				t.Errorf("the page leaves %s mounted", dir)
				assert.NoError(t, fs.Unmount(dir, true))
			}
		}
	})
	var page string
	script := "HOME=$PWD\n" + `show() { local status=$?; printf '%s\n' "$1"; return $status; }` + "\n"
	for _, block := range consoleBlock.FindAllStringSubmatch(string(e2e.Read(t, e2e.Root("docs", name))), -1) {
		page += block[1]
		for _, line := range e2e.Lines(block[1]) {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				script += "show '" + strings.ReplaceAll(line, "'", `'\''`) + "'\n" + command + "\n"
			}
		}
	}
	require.Contains(t, page, "bergfs unmount")
	result := e2e.Exec(t, home, "bash", "-c", script)
	assert.Equal(t, page, strings.ReplaceAll(result.Stdout, home, "/home/you"))
	for _, line := range e2e.Lines(result.Stderr) {
		assert.Contains(t, line, "level=INFO")
	}
}
