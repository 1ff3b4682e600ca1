package local

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// makeLinks takes targets that start with a slash to be under top.
func makeLinks(t *testing.T, top string, links map[string]string) {
	for link, target := range links {
		if strings.HasPrefix(target, "/") {
			target = top + target
		}
		require.NoError(t, os.Symlink(target, top+"/"+link))
	}
}

func TestConfinement(t *testing.T) {
	top := makeTree(t, "wh/t/file", "extra/file", "private/file", "wh-sibling/file", "wh/mount/file")
	makeLinks(t, top, map[string]string{
		"wh/near": "t/file", "wh/absolute": "/wh/t/file", "wh/across": "../extra", "wh/out-and-back": "../private/../wh/t", "alias": "wh",
		"wh/up": "..", "wh/escape": "../private/file", "wh/escape-absolute": "/private", "wh/chain": "escape", "wh/escape-nowhere": "../private/missing",
		"wh/into-mount": "mount", "wh/into-mount-absolute": "/wh/mount",
	})
	const denied = ""
	for path, want := range map[string]string{
		"wh/t/file":            "wh/t/file",
		"wh/t/../t//./file":    "wh/t/file",
		"wh/near":              "wh/t/file",
		"wh/absolute":          "wh/t/file",
		"wh/out-and-back/file": "wh/t/file",
		"alias/t/file":         "wh/t/file",
		"wh/across/file":       "extra/file",

		"private/file":            denied,
		"private/missing":         denied,
		"wh-sibling/file":         denied,
		"wh/../private/file":      denied,
		"wh/up/private/file":      denied,
		"wh/escape":               denied,
		"wh/escape-absolute/file": denied,
		"wh/chain":                denied,
		"wh/escape-nowhere":       denied,

		"wh/mount/file":               denied,
		"wh/into-mount/file":          denied,
		"wh/into-mount-absolute/file": denied,
	} {
		for _, root := range []string{"/wh", "/alias/"} {
			s := New(top+"/wh/mount", top+root).With(top + "/extra")
			text, readErr := read(t, s, top+"/"+path)
			_, statErr := s.Stat(t.Context(), top+"/"+path)
			assert.Equal(t, want, text, "%s under %s", path, root)
			for _, err := range []error{readErr, statErr} {
				assert.Equal(t, want == denied, fault.Is(err, fault.Denied), "%s under %s: %v", path, root, err)
			}
		}
	}
	_, err := New("", top+"/wh").List(t.Context(), top+"/wh/escape-absolute")
	assert.Contains(t, fault.Remedy(err), "--allow-path")
}

func TestTheWorkingDirectoryPlaysNoPart(t *testing.T) {
	top := makeTree(t, "wh/file")
	t.Chdir(top)
	for _, location := range []string{"wh/file", "./wh/file", "file://wh/file"} {
		_, err := read(t, New("", top), location)
		assert.Contains(t, fault.Remedy(err), "--remap", location)
	}
	_, err := read(t, New("", "", ".", "wh"), top+"/wh/file")
	assert.True(t, fault.Is(err, fault.Denied))
}

func TestWideningAStoreLeavesItNarrow(t *testing.T) {
	top := makeTree(t, "a/file", "b/file")
	narrow := New("", top+"/a")
	_, err := read(t, narrow.With(top+"/b"), top+"/b/file")
	assert.NoError(t, err)
	_, err = read(t, narrow, top+"/b/file")
	assert.True(t, fault.Is(err, fault.Denied))
}

func TestLoopsEnd(t *testing.T) {
	top := makeTree(t, "a/file", "b/file")
	makeLinks(t, top, map[string]string{"loop": "loop", "absolute-loop": "/absolute-loop", "a/up": "..", "a/self": ".", "a/to-b": "../b", "b/to-a": "/a", "a/loop": "loop"})
	s := New("", top)
	for _, name := range []string{"loop", "absolute-loop"} {
		_, err := read(t, s, top+"/"+name)
		assert.ErrorIs(t, err, syscall.ELOOP)
	}
	for dir, want := range map[string][]storage.Entry{
		"a":      {{Name: "file"}, {Name: "up"}, {Name: "self"}, {Name: "loop"}, {Name: "to-b", IsDir: true}},
		"a/to-b": {{Name: "file"}, {Name: "to-a"}},
	} {
		entries, err := s.List(t.Context(), top+"/"+dir)
		require.NoError(t, err)
		assert.ElementsMatch(t, want, entries, dir)
	}
}

func TestRealPathGoesAsFarAsItCan(t *testing.T) {
	top := makeTree(t, "real/file")
	makeLinks(t, top, map[string]string{"link": "real"})
	t.Chdir(top)
	path, err := RealPath("link/not/yet")
	require.NoError(t, err)
	assert.Equal(t, top+"/real/not/yet", path)
}
