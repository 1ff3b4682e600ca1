package connect

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

const (
	configName = ".pyiceberg.yaml"
	// maxConfigBytes is room for thousands of catalogs.
	maxConfigBytes = 1 << 20
)

// config is PyIceberg's configuration. Names and keys are lower-case, and
// nested keys are joined with dots.
type config struct {
	path        string
	defaultName string
	catalogs    map[string]storage.Properties
}

// loadConfig reads the first file that says anything, then the environment.
func loadConfig() (config, error) {
	c := config{catalogs: map[string]storage.Properties{}}
	home, _ := os.UserHomeDir() // without one, the other places remain
	for _, dir := range []string{os.Getenv("PYICEBERG_HOME"), home, "."} {
		if dir == "" || c.path != "" {
			continue
		}
		if err := c.readFile(filepath.Join(dir, configName)); err != nil {
			return c, err
		}
	}
	c.readEnvironment()
	return c, nil
}

var lineNumber = regexp.MustCompile(`^yaml: line (\d+):`)

func (c *config) readFile(path string) error {
	if !isFile(path) {
		return nil
	}
	text, err := readBounded(path)
	if err != nil {
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		// The parser's message may quote a secret, so only its line is kept.
		where := path
		if match := lineNumber.FindStringSubmatch(err.Error()); match != nil {
			where += ":" + match[1]
		}
		return fault.Invalid.Errorf("%s is not valid YAML", where).
			WithRemedy("indent with spaces, and quote values that start with punctuation or hold \": \"")
	}
	if len(document.Content) == 0 || document.Content[0].Tag == "!!null" {
		return nil
	}
	c.path = path
	return c.eachPair(document.Content[0], func(key string, value *yaml.Node) error {
		switch key {
		case "default-catalog":
			c.defaultName = value.Value
		case "catalog":
			return c.eachPair(value, func(name string, settings *yaml.Node) error {
				return c.flatten(c.catalog(name), "", settings)
			})
		}
		return nil
	})
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.Denied.Errorf("%w", err).WithRemedy("make it readable, or point PYICEBERG_HOME elsewhere")
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxConfigBytes+1))
	if len(text) > maxConfigBytes {
		return nil, fault.Invalid.Errorf("%s is larger than %d bytes", path, maxConfigBytes).
			WithRemedy("check that it is PyIceberg's configuration")
	}
	return text, err
}

func (c *config) eachPair(node *yaml.Node, visit func(key string, value *yaml.Node) error) error {
	if node.Kind != yaml.MappingNode && node.Tag != "!!null" {
		return fault.Invalid.Errorf("%s:%d: expected \"key: value\" lines", c.path, node.Line).
			WithRemedy("nest settings under \"catalog:\" and the catalog's name; like PyIceberg, bergfs reads no aliases")
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		if err := visit(strings.ToLower(node.Content[i].Value), node.Content[i+1]); err != nil {
			return err
		}
	}
	return nil
}

// flatten keeps every value as it was written: 007 and no are text.
func (c *config) flatten(into storage.Properties, prefix string, node *yaml.Node) error {
	return c.eachPair(node, func(key string, value *yaml.Node) error {
		switch value.Kind {
		case yaml.ScalarNode:
			into[prefix+key] = value.Value
		case yaml.SequenceNode:
			var items []string
			for _, item := range value.Content {
				items = append(items, item.Value)
			}
			into[prefix+key] = strings.Join(items, " ")
		default:
			return c.flatten(into, prefix+key+".", value)
		}
		return nil
	})
}

// readEnvironment takes PYICEBERG_CATALOG__A_B__S3__ACCESS_KEY_ID for the
// property s3.access-key-id of the catalog a-b.
func (c *config) readEnvironment() {
	spell := strings.NewReplacer("__", ".", "_", "-").Replace
	for _, variable := range os.Environ() {
		key, value, _ := strings.Cut(variable, "=")
		switch parts := strings.SplitN(strings.ToLower(key), "__", 3); {
		case len(parts) == 1 && parts[0] == "pyiceberg_default_catalog":
			c.defaultName = value
		case len(parts) == 3 && parts[0] == "pyiceberg_catalog":
			c.catalog(spell(parts[1]))[spell(parts[2])] = value
		}
	}
}

func (c *config) catalog(name string) storage.Properties {
	if c.catalogs[name] == nil {
		c.catalogs[name] = storage.Properties{}
	}
	return c.catalogs[name]
}
