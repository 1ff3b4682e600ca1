package access

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/ssh"

	"bergfs/internal/fault"
)

const (
	// maxFileBytes holds tens of thousands of users.
	maxFileBytes = 16 << 20
	// minSecretBytes keeps an S3 secret, which is checked without delay, from being guessed.
	minSecretBytes = 16
	// maxTypos is how far a key may be from the one that is suggested for it.
	maxTypos = 3
)

var (
	// userName leaves out what Basic logins and S3 credentials use as separators.
	userName    = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,63}$`)
	accountKeys = []string{"password-hash", "ssh-keys", "s3-secret", "paths"}
)

// account is one user's entry in the users file.
type account struct {
	name         string
	passwordHash string
	// sshKeys are in the wire format.
	sshKeys  []string
	s3Secret string
	// paths are clean, and "." is the whole tree.
	paths []string
}

func (a *account) equals(other *account) bool {
	return a.passwordHash == other.passwordHash && a.s3Secret == other.s3Secret &&
		slices.Equal(a.sshKeys, other.sshKeys) && slices.Equal(a.paths, other.paths)
}

func readUsersFile(path string) ([]*account, error) {
	text, err := readStart(path, maxFileBytes+1)
	if err != nil {
		return nil, fault.Invalid.Errorf("the users file cannot be read: %w", err).WithRemedy("check --users, and who may read the file")
	}
	if len(text) > maxFileBytes {
		return nil, fault.Invalid.Errorf("%s is too large for a users file", path).WithRemedy("check --users")
	}
	accounts, err := parseUsers(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return accounts, nil
}

func readStart(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// parseUsers leaves byte order marks, UTF-16 and line ends to the YAML library. Its
// errors never quote a secret.
func parseUsers(text []byte) ([]*account, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document, second yaml.Node
	if err := decoder.Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return nil, fault.Invalid.Errorf("%w", err).WithRemedy("indent with spaces, and put values with unusual characters in quotes")
	}
	if len(document.Content) == 0 {
		return nil, fault.Invalid.Errorf("it is empty").WithRemedy("start it with the line users:")
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return nil, mistake(&second, "a second document starts here").WithRemedy("remove the line ---")
	}
	top, err := fieldsOf(document.Content[0], "the file", []string{"users"})
	if err != nil {
		return nil, err
	}
	if len(top) == 0 {
		return nil, fault.Invalid.Errorf("it has no users").WithRemedy("start it with the line users:")
	}
	entries, err := fieldsOf(top[0].value, "users", nil)
	if err != nil {
		return nil, err
	}
	accounts := make([]*account, len(entries))
	for i, entry := range entries {
		accounts[i], err = parseAccount(entry)
		if err != nil {
			return nil, err
		}
	}
	return accounts, nil
}

func parseAccount(entry field) (*account, error) {
	if !userName.MatchString(entry.name) {
		return nil, mistake(entry.key, "%q cannot be a user's name", entry.name).WithRemedy("use up to 64 letters, digits and _ . @ + -")
	}
	fields, err := fieldsOf(entry.value, "user "+entry.name, accountKeys)
	if err != nil {
		return nil, err
	}
	parsed := &account{name: entry.name}
	for _, f := range fields {
		values, err := f.values(f.name == "ssh-keys" || f.name == "paths")
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			if err := parsed.set(f.name, strings.TrimSpace(value.Value)); err != nil {
				return nil, mistake(value, "%s of %s: %w", f.name, entry.name, err)
			}
		}
	}
	if len(parsed.paths) == 0 {
		return nil, mistake(entry.key, "%s has no paths", entry.name).WithRemedy("list what they may read under paths:, or give / for everything")
	}
	if parsed.passwordHash == "" && parsed.s3Secret == "" && len(parsed.sshKeys) == 0 {
		return nil, mistake(entry.key, "%s has no way to log in", entry.name).WithRemedy("give a password-hash, ssh-keys or an s3-secret")
	}
	return parsed, nil
}

func (a *account) set(key, value string) error {
	switch key {
	case "password-hash":
		a.passwordHash = value
		return checkHash(value)
	case "s3-secret":
		a.s3Secret = value
		if len(value) < minSecretBytes {
			return fault.Invalid.Errorf("it has fewer than %d characters", minSecretBytes).WithRemedy("make one with: openssl rand -hex 20")
		}
		return nil
	case "ssh-keys":
		return a.addKey(value)
	}
	return a.addPath(value)
}

func (a *account) addKey(line string) error {
	key, _, options, rest, err := ssh.ParseAuthorizedKey([]byte(line))
	_, isCertificate := key.(*ssh.Certificate)
	if err != nil || len(options) > 0 || len(rest) > 0 || isCertificate {
		return fault.Invalid.Errorf("it is not one plain public key").WithRemedy("paste the line of a .pub file, such as ssh-ed25519 AAAA…, with no options")
	}
	a.sshKeys = append(a.sshKeys, string(key.Marshal()))
	return nil
}

func (a *account) addPath(path string) error {
	names := namesOf(path)
	switch {
	case path == "":
		return fault.Invalid.Errorf("a path is empty").WithRemedy("remove it, or give / for everything")
	case slices.Contains(names, ".."):
		return fault.Invalid.Errorf("%s has .. in it", path).WithRemedy("write the path from the top of the tree")
	case slices.Contains(names, "*") || slices.Contains(names, "**"):
		return fault.Invalid.Errorf("%s has a wildcard", path).WithRemedy("name the directory, which covers all below it")
	}
	a.paths = append(a.paths, pathOf(names))
	return nil
}

// field is one key of a YAML mapping, with its value.
type field struct {
	name       string
	key, value *yaml.Node
}

// fieldsOf returns a mapping's fields in order. If known is nil, any key will do.
func fieldsOf(node *yaml.Node, what string, known []string) ([]field, error) {
	if node.Tag == "!!null" {
		return nil, nil
	}
	if node.Kind != yaml.MappingNode {
		return nil, mistake(node, "%s must be lines of the form name: value", what).WithRemedy("see the example in bergfs serve --help")
	}
	var fields []field
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		f := field{name: strings.TrimSpace(pair[0].Value), key: pair[0], value: unaliased(pair[1])}
		if known != nil && !slices.Contains(known, f.name) {
			return nil, mistake(f.key, "%s has the unknown key %q", what, f.name).WithRemedy("%s", suggestKey(f.name, known))
		}
		if seen[f.name] {
			return nil, mistake(f.key, "%s has %s twice", what, f.name).WithRemedy("keep one of them")
		}
		seen[f.name] = true
		fields = append(fields, f)
	}
	return fields, nil
}

// values returns the field's scalars. A list of one may be written as that one.
func (f field) values(isList bool) ([]*yaml.Node, error) {
	if f.value.Tag == "!!null" {
		return nil, nil
	}
	values := []*yaml.Node{f.value}
	if isList && f.value.Kind == yaml.SequenceNode {
		values = slices.Clone(f.value.Content)
	}
	for i, value := range values {
		values[i] = unaliased(value)
		if values[i].Kind != yaml.ScalarNode {
			return nil, mistake(value, "%s takes plain text here", f.name).WithRemedy("put the value in quotes")
		}
	}
	return values, nil
}

func unaliased(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func suggestKey(typed string, known []string) string {
	for _, key := range known {
		if strings.HasPrefix(key, typed) || levenshtein.ComputeDistance(strings.ToLower(typed), key) <= maxTypos {
			return "did you mean " + key + "?"
		}
	}
	return "use " + strings.Join(known, ", ")
}

func mistake(node *yaml.Node, format string, args ...any) *fault.Error {
	return fault.Invalid.Errorf("line %d: %w", node.Line, fmt.Errorf(format, args...))
}
