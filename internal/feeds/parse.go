package feeds

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"bergfs/internal/fault"
)

const (
	layoutRemedy = "write feeds:, then a feed's name indented under it, and table: NAME indented under that"
	syntaxRemedy = `save it as UTF-8, indent with spaces, and put quotes around a value that starts with one of * { [ | % " ' or has ": " in it`
	// maxMerges ends a merge that names itself.
	maxMerges = 1000
)

// readDefinitions reads a feeds file. The YAML library alone decodes it.
func readDefinitions(path string) ([]*definition, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Invalid.Errorf("the feeds file cannot be read: %w", err).WithRemedy("check the path after --feeds")
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	p := &parser{file: path}
	var top *yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && top == nil:
			return nil, fault.Invalid.Errorf("%s is empty", path).WithRemedy(layoutRemedy)
		case errors.Is(err, io.EOF):
			return p.readTop(top)
		case err != nil:
			return nil, fault.Invalid.Errorf("%s: %s", path, strings.TrimPrefix(err.Error(), "yaml: ")).WithRemedy("%s", syntaxRemedy)
		case isBlank(document.Content[0]):
		case top != nil:
			return nil, p.refuse(&document, fault.Invalid.Errorf("a second document starts here").WithRemedy("take out the --- before it"))
		default:
			top = document.Content[0]
		}
	}
}

// parser turns YAML nodes into definitions. It takes each scalar as the text that was
// written, so that no, 010 and null stay what they look like.
type parser struct {
	file   string
	merges int
}

// pair is one entry of a mapping.
type pair struct {
	name       string
	key, value *yaml.Node
}

func (p *parser) place(node *yaml.Node) setting { return setting{file: p.file, line: node.Line} }

func (p *parser) refuse(node *yaml.Node, err error) error { return p.place(node).refuse(err) }

func isBlank(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Value == "" }

func followAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// pairs returns a mapping's own entries, and then those that << adds.
func (p *parser) pairs(mapping *yaml.Node, what string) ([]pair, error) {
	if mapping.Kind != yaml.MappingNode && !isBlank(mapping) {
		return nil, p.refuse(mapping, fault.Invalid.Errorf("%s must be lines of key: value", what).WithRemedy(layoutRemedy))
	}
	var own, merged []pair
	for entry := range slices.Chunk(mapping.Content, 2) {
		next := pair{name: strings.TrimSpace(followAlias(entry[0]).Value), key: entry[0], value: followAlias(entry[1])}
		if next.key.Tag == "!!merge" {
			added, err := p.merge(next.value)
			if err != nil {
				return nil, err
			}
			merged = append(merged, added...)
			continue
		}
		if i := indexOfName(own, next.name); i >= 0 {
			return nil, p.refuse(next.key, fault.Invalid.Errorf("%q is on line %d already", next.name, own[i].key.Line).WithRemedy("keep one of the two"))
		}
		own = append(own, next)
	}
	for _, added := range merged {
		if indexOfName(own, added.name) < 0 {
			own = append(own, added)
		}
	}
	return own, nil
}

func indexOfName(pairs []pair, name string) int {
	return slices.IndexFunc(pairs, func(other pair) bool { return other.name == name })
}

func (p *parser) merge(value *yaml.Node) (merged []pair, err error) {
	p.merges++
	if p.merges > maxMerges {
		return nil, p.refuse(value, fault.Invalid.Errorf("<< is used over %d times, or leads back to itself", maxMerges).WithRemedy("write the keys out"))
	}
	mappings := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		mappings = value.Content
	}
	for _, mapping := range mappings {
		pairs, err := p.pairs(followAlias(mapping), "what << names")
		if err != nil {
			return nil, err
		}
		merged = append(merged, pairs...)
	}
	return merged, nil
}

func (p *parser) checkKey(entry pair, known []string) error {
	if slices.Contains(known, entry.name) {
		return nil
	}
	return p.refuse(entry.key, fault.Invalid.Errorf("unknown key %q", entry.name).WithRemedy("%s", suggest(entry.name, known, "keys here")))
}

// readTop takes "feeds: {}" for no feeds, but not a file that ends after "feeds:", which
// may be half saved.
func (p *parser) readTop(top *yaml.Node) ([]*definition, error) {
	entries, err := p.pairs(top, "the file")
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if err := p.checkKey(entry, []string{"feeds"}); err != nil {
			return nil, err
		}
	}
	if len(entries) == 0 || isBlank(entries[0].value) {
		return nil, p.refuse(top, fault.Invalid.Errorf("the file has no feeds").WithRemedy(layoutRemedy))
	}
	feeds, err := p.pairs(entries[0].value, "feeds")
	if err != nil {
		return nil, err
	}
	definitions := make([]*definition, len(feeds))
	for i, feed := range feeds {
		definitions[i], err = p.readFeed(feed)
		if err != nil {
			return nil, err
		}
	}
	return definitions, nil
}

func (p *parser) readFeed(feed pair) (*definition, error) {
	d := &definition{name: p.place(feed.key)}
	d.name.text = feed.name
	entries, err := p.pairs(feed.value, "the feed "+feed.name)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if err := p.checkKey(entry, feedKeys); err != nil {
			return nil, err
		}
		if entry.name == "as" {
			err = p.readFormat(d, entry)
		} else {
			*d.setting(entry.name), err = p.readText(entry)
		}
		if err != nil {
			return nil, err
		}
	}
	return d, d.complete()
}

// readText refuses an empty value, since a lost filter or selection would show everything.
func (p *parser) readText(entry pair) (setting, error) {
	s, err := p.readValue(entry)
	s.text = strings.TrimSpace(s.text)
	if err == nil && s.text == "" {
		err = s.refuse(fault.Invalid.Errorf("%s has no value", entry.name).WithRemedy("give it one, or take the line out"))
	}
	return s, err
}

// listSeparators join the items of the keys that may also be written as lists.
var listSeparators = map[string]string{"select": ", ", "order": ", ", "key": ", ", "widths": ":"}

func (p *parser) readValue(entry pair) (setting, error) {
	s := p.place(entry.key)
	s.key = entry.name
	items := []*yaml.Node{entry.value}
	separator, mayBeList := listSeparators[entry.name]
	if mayBeList && entry.value.Kind == yaml.SequenceNode {
		items = entry.value.Content
	}
	texts := make([]string, len(items))
	for i, item := range items {
		item = followAlias(item)
		// YAML takes a first word that starts with ! for a tag, and leaves it out of the value.
		if item.Kind != yaml.ScalarNode || !strings.HasPrefix(item.Tag, "!!") {
			return s, s.refuse(fault.Invalid.Errorf("%s must be text", entry.name).WithRemedy("put its value in quotes"))
		}
		texts[i] = item.Value
	}
	s.text = strings.Join(texts, separator)
	return s, nil
}

func (p *parser) readFormat(d *definition, entry pair) (err error) {
	if entry.value.Kind != yaml.MappingNode {
		d.format, err = p.readText(entry)
		if err != nil {
			return err
		}
		d.options, err = optionsOfStep(d.format)
		return err
	}
	d.format = p.place(entry.key)
	options, err := p.pairs(entry.value, entry.name)
	if err != nil {
		return err
	}
	d.options = make([]setting, len(options))
	for i, option := range options {
		d.options[i], err = p.readValue(option)
		if err != nil {
			return err
		}
	}
	return nil
}
