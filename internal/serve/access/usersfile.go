package access

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/ssh"

	"bergfs/internal/fault"
	"bergfs/internal/typo"
	"bergfs/internal/yamlfile"
)

const (
	// maxFileBytes holds tens of thousands of users.
	maxFileBytes = 16 << 20
	// minSecretBytes keeps an S3 secret, which is checked without delay, from being guessed.
	minSecretBytes = 16

	layoutRemedy = "see the example in bergfs serve --help"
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

// parseUsers takes "users: {}" for nobody, but not a file that ends after "users:", which
// may be half saved. Its errors never quote a secret.
func parseUsers(text []byte) ([]*account, error) {
	top, err := yamlfile.Parse(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	if top == nil {
		return nil, fault.Invalid.Errorf("it is empty").WithRemedy(layoutRemedy)
	}
	fields, err := knownFields(top, "the file", []string{"users"})
	if err != nil {
		return nil, err
	}
	if len(fields) == 0 || yamlfile.IsBlank(fields[0].Value) {
		return nil, yamlfile.Mistake(top, "it has no users").WithRemedy(layoutRemedy)
	}
	entries, err := yamlfile.Fields(fields[0].Value, "users")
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

func parseAccount(entry yamlfile.Field) (*account, error) {
	if !userName.MatchString(entry.Name) {
		return nil, yamlfile.Mistake(entry.Key, "%q cannot be a user's name", entry.Name).WithRemedy("use up to 64 letters, digits and _ . @ + -")
	}
	fields, err := knownFields(entry.Value, "the user "+entry.Name, accountKeys)
	if err != nil {
		return nil, err
	}
	parsed := &account{name: entry.Name}
	for _, field := range fields {
		values, err := valuesOf(field, field.Name == "ssh-keys" || field.Name == "paths")
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			if err := parsed.set(field.Name, strings.TrimSpace(value.Value)); err != nil {
				return nil, yamlfile.Mistake(value, "%s of %s: %w", field.Name, entry.Name, err)
			}
		}
	}
	if len(parsed.paths) == 0 {
		return nil, yamlfile.Mistake(entry.Key, "%s has no paths", entry.Name).WithRemedy("list what they may read under paths:, or give / for everything")
	}
	if parsed.passwordHash == "" && parsed.s3Secret == "" && len(parsed.sshKeys) == 0 {
		return nil, yamlfile.Mistake(entry.Key, "%s has no way to log in", entry.Name).WithRemedy("give a password-hash, ssh-keys or an s3-secret")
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

// knownFields refuses a key that is not known.
func knownFields(mapping *yaml.Node, what string, known []string) ([]yamlfile.Field, error) {
	fields, err := yamlfile.Fields(mapping, what)
	for _, field := range fields {
		if !slices.Contains(known, field.Name) {
			// Without a space after its colon, a key has its value in it.
			name, _, _ := strings.Cut(field.Name, ":")
			return nil, yamlfile.Mistake(field.Key, "%s has the unknown key %q", what, name).WithRemedy("%s", suggestKey(name, known))
		}
	}
	return fields, err
}

// valuesOf returns a field's scalars. A list of one may be written as that one.
func valuesOf(field yamlfile.Field, isList bool) ([]*yaml.Node, error) {
	if field.Value.Tag == "!!null" {
		return nil, nil
	}
	values := []*yaml.Node{field.Value}
	if isList && field.Value.Kind == yaml.SequenceNode {
		values = slices.Clone(field.Value.Content)
	}
	for i, value := range values {
		values[i] = yamlfile.FollowAlias(value)
		if values[i].Kind != yaml.ScalarNode {
			return nil, yamlfile.Mistake(value, "%s takes plain text here", field.Name).WithRemedy("put the value in quotes")
		}
	}
	return values, nil
}

func suggestKey(typed string, known []string) string {
	if slices.Contains(known, typed) {
		return "put a space after the colon"
	}
	if nearest := typo.Nearest(typed, known); nearest != "" {
		return "did you mean " + nearest + "?"
	}
	return "use " + strings.Join(known, ", ")
}
