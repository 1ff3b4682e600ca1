// Package yamlfile reads the YAML that people write by hand. It takes each scalar as the
// text that was written, and gives each mistake its line. Byte order marks, UTF-16 and
// line ends are left to the YAML library.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"bergfs/internal/fault"
)

const (
	syntaxRemedy = `save it as UTF-8, indent with spaces, take out tabs and no-break spaces, ` +
		`and put quotes around a value that starts with one of * { [ | % " ' or has ": " in it`
	// maxMerges ends a merge that names itself.
	maxMerges = 1000
)

// Parse returns the top of the only document, or nil if there is none.
func Parse(text io.Reader) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(text)
	var top *yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return top, nil
		case err != nil:
			return nil, fault.Invalid.Errorf("%s", strings.TrimPrefix(err.Error(), "yaml: ")).WithRemedy("%s", syntaxRemedy)
		case IsBlank(document.Content[0]):
		case top != nil:
			return nil, Mistake(&document, "a second document starts here").WithRemedy("take out the --- before it")
		default:
			top = document.Content[0]
		}
	}
}

// Mistake returns an error about a node's line.
func Mistake(node *yaml.Node, format string, args ...any) *fault.Error {
	return fault.Invalid.Errorf("line %d: %w", node.Line, fmt.Errorf(format, args...))
}

// IsBlank reports whether a key was given no value.
func IsBlank(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Value == "" }

// FollowAlias returns what an alias such as *name stands for, and any other node as it is.
func FollowAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// Field is one key of a mapping, with its value.
type Field struct {
	Name       string
	Key, Value *yaml.Node
}

// Fields returns a mapping's own fields in order, and then those that << adds. What names
// the mapping in errors.
func Fields(mapping *yaml.Node, what string) ([]Field, error) {
	return new(merger).fields(mapping, what)
}

type merger struct{ merges int }

func (m *merger) fields(mapping *yaml.Node, what string) ([]Field, error) {
	if mapping.Kind != yaml.MappingNode && !IsBlank(mapping) {
		return nil, Mistake(mapping, "%s must be lines of key: value", what).WithRemedy("indent them under it, with a space after each colon")
	}
	var own, merged []Field
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		field := Field{Name: strings.TrimSpace(FollowAlias(pair[0]).Value), Key: pair[0], Value: FollowAlias(pair[1])}
		if field.Key.Tag == "!!merge" {
			added, err := m.merge(field.Value)
			if err != nil {
				return nil, err
			}
			merged = append(merged, added...)
			continue
		}
		if lines[field.Name] != 0 {
			return nil, Mistake(field.Key, "%q is on line %d already", field.Name, lines[field.Name]).WithRemedy("keep one of the two")
		}
		lines[field.Name] = field.Key.Line
		own = append(own, field)
	}
	for _, field := range merged {
		if lines[field.Name] == 0 {
			lines[field.Name] = field.Key.Line
			own = append(own, field)
		}
	}
	return own, nil
}

func (m *merger) merge(value *yaml.Node) ([]Field, error) {
	mappings := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		mappings = value.Content
	}
	var merged []Field
	for _, mapping := range mappings {
		m.merges++
		if m.merges > maxMerges {
			return nil, Mistake(value, "<< is used over %d times, or leads back to itself", maxMerges).WithRemedy("write the keys out")
		}
		fields, err := m.fields(FollowAlias(mapping), "what << names")
		if err != nil {
			return nil, err
		}
		merged = append(merged, fields...)
	}
	return merged, nil
}
