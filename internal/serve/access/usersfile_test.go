package access

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"bergfs/internal/fault"
)

const (
	horseHash = "$2a$11$UxrpZsCGyq9a4G.MVhYSiOdkFCT2xxqv2cSiBwI5ejrcrCqlPGKIa"
	publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIC1oMzBFNccw+azGLyTK456LFWNNZ5oBcYSpKH+jJu2L"
	s3Secret  = "0123456789abcdef0123"
)

// releasedUsers has all that a users file can. Every later release must read it.
const releasedUsers = `# Who may read what.
users:
  alice:
    password-hash: ` + horseHash + `
    ssh-keys:
      - ` + publicKey + ` alice@laptop
    s3-secret: ` + s3Secret + `
    paths: [shop/orders, /shop/größe/]
  loader@partner.example:
    ssh-keys: ` + publicKey + `
    paths: /
`

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "users.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestAUsersFileHoweverItIsSaved(t *testing.T) {
	clean, err := readUsersFile(saved(t, releasedUsers))
	require.NoError(t, err)
	require.Len(t, clean, 2)
	require.Len(t, clean[0].sshKeys, 1)
	keys := clean[0].sshKeys
	assert.Equal(t, []*account{
		{name: "alice", passwordHash: horseHash, sshKeys: keys, s3Secret: s3Secret, paths: []string{"shop/orders", "shop/größe"}},
		{name: "loader@partner.example", sshKeys: keys, paths: []string{"."}},
	}, clean)

	windows := strings.ReplaceAll(releasedUsers, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF":                    windows,
		"a byte order mark":       "\ufeff" + windows,
		"UTF-16":                  utf16,
		"CR":                      strings.ReplaceAll(releasedUsers, "\n", "\r"),
		"spaces at the line ends": strings.ReplaceAll(releasedUsers, "\n", " \t\n"),
		"no final newline":        strings.TrimSpace(releasedUsers),
		"document marks":          "---\n" + releasedUsers + "---\n",
		"spaces inside quotes":    strings.Replace(releasedUsers, s3Secret, `" `+s3Secret+` "`, 1),
		"a merge":                 strings.Replace(releasedUsers, "paths: /\n", "<<: {paths: /, ssh-keys: overridden}\n", 1),
	} {
		accounts, err := readUsersFile(saved(t, text))
		if assert.NoError(t, err, name) {
			assert.Equal(t, clean, accounts, name)
		}
	}
}

func TestMistakesInAUsersFile(t *testing.T) {
	for _, test := range []struct{ old, new, want string }{
		{old: "users:", new: "user:", want: `line 2: the file has the unknown key "user"; did you mean users?`},
		{old: "password-hash:", new: "password:", want: `line 4: the user alice has the unknown key "password"; use password-hash,`},
		{old: horseHash, new: "correct horse", want: "line 4: password-hash of alice: it is not a bcrypt hash; make one with: bergfs password"},
		{old: "$11$", new: "$31$", want: "line 4: password-hash of alice: its cost is 31"},
		{old: "- ssh-ed25519", new: `- from="10.0.0.1" ssh-ed25519`, want: "line 6: ssh-keys of alice: it is not one plain public key"},
		{old: s3Secret, new: s3Secret[:8], want: "line 7: s3-secret of alice: it has fewer than 16 characters"},
		{old: "s3-secret: " + s3Secret, new: "s3-secret:" + s3Secret + ": a", want: "line 7: " + `the user alice has the unknown key "s3-secret"; put a space`},
		{old: "    s3-secret", new: "\ts3-secret", want: "indent with spaces"},
		{old: "shop/orders", new: "shop/../hr", want: "line 8: paths of alice: shop/../hr has .. in it"},
		{old: "shop/orders", new: "shop/*", want: "line 8: paths of alice: shop/* has a wildcard"},
		{old: "shop/orders", new: `""`, want: "line 8: paths of alice: a path is empty"},
		{old: "shop/orders", new: "[a]", want: "line 8: paths takes plain text here"},
		{old: "loader@partner.example", new: "alice", want: `line 9: "alice" is on line 3 already`},
		{old: "loader@partner.example", new: "a b", want: `line 9: "a b" cannot be a user's name`},
		{old: "paths: /\n", new: "paths:\n", want: "line 9: loader@partner.example has no paths"},
		{old: "paths: /\n", new: "paths:\n      -\n", want: "line 12: paths of loader@partner.example: a path is empty"},
		{old: "    ssh-keys: " + publicKey + "\n", new: "", want: "line 9: loader@partner.example has no way to log in"},
		{old: "paths: /\n", new: "paths: /\n---\nusers: {}\n", want: "line 12: a second document starts here"},
		{old: "paths: /\n", new: "<<: &a {<<: *a}\n", want: "line 11: << is used over 1000 times"},
		{old: releasedUsers, new: "users:\n- alice\n", want: "line 2: users must be lines of key: value"},
		{old: releasedUsers, new: "users:\n", want: "line 1: it has no users"},
		{old: releasedUsers, new: "", want: "users.yaml: it is empty"},
	} {
		_, err := readUsersFile(saved(t, strings.Replace(releasedUsers, test.old, test.new, 1)))
		require.Error(t, err, test.want)
		said := err.Error() + "; " + fault.Remedy(err)
		assert.Contains(t, said, test.want)
		assert.NotEmpty(t, fault.Remedy(err), test.want)
		assert.NotContains(t, said, s3Secret[:8])
		assert.NotContains(t, said, "correct horse")
	}
}
