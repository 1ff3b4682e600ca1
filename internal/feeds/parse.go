package feeds

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"bergfs/internal/fault"
	"bergfs/internal/yamlfile"
)

const layoutRemedy = "write feeds:, then a feed's name indented under it, and table: NAME indented under that"

// readDefinitions reads a feeds file. The YAML library alone decodes it.
func readDefinitions(path string) ([]*definition, error) {
	text, err := os.ReadFile(path)
	var info os.FileInfo
	if err == nil {
		info, err = os.Stat(path)
	}
	if err != nil {
		return nil, fault.Invalid.Errorf("the feeds file cannot be read: %w", err).WithRemedy("check the path after --feeds")
	}
	top, err := yamlfile.Parse(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("%s, %w", path, err)
	}
	if top == nil {
		return nil, fault.Invalid.Errorf("%s is empty", path).WithRemedy(layoutRemedy)
	}
	p := &parser{file: path, saved: info.ModTime()}
	return p.readTop(top)
}

// parser turns YAML nodes into definitions. It takes each scalar as the text that was
// written, so that no, 010 and null stay what they look like.
type parser struct {
	file  string
	saved time.Time
}

func (p *parser) place(node *yaml.Node) setting { return setting{file: p.file, line: node.Line} }

func (p *parser) refuse(node *yaml.Node, err error) error { return p.place(node).refuse(err) }

func (p *parser) fields(mapping *yaml.Node, what string) ([]yamlfile.Field, error) {
	fields, err := yamlfile.Fields(mapping, what)
	if err != nil {
		return nil, fmt.Errorf("%s, %w", p.file, err)
	}
	return fields, nil
}

func (p *parser) checkKey(entry yamlfile.Field, known []string) error {
	if slices.Contains(known, entry.Name) {
		return nil
	}
	return p.refuse(entry.Key, fault.Invalid.Errorf("unknown key %q", entry.Name).WithRemedy("%s", suggest(entry.Name, known, "keys here")))
}

// readTop takes "feeds: {}" for no feeds, but not a file that ends after "feeds:", which
// may be half saved.
func (p *parser) readTop(top *yaml.Node) ([]*definition, error) {
	entries, err := p.fields(top, "the file")
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if err := p.checkKey(entry, []string{"feeds"}); err != nil {
			return nil, err
		}
	}
	if len(entries) == 0 || yamlfile.IsBlank(entries[0].Value) {
		return nil, p.refuse(top, fault.Invalid.Errorf("the file has no feeds").WithRemedy(layoutRemedy))
	}
	feeds, err := p.fields(entries[0].Value, "feeds")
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

func (p *parser) readFeed(feed yamlfile.Field) (*definition, error) {
	d := &definition{name: p.place(feed.Key), saved: p.saved}
	d.name.text = feed.Name
	entries, err := p.fields(feed.Value, "the feed "+feed.Name)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if err := p.checkKey(entry, feedKeys); err != nil {
			return nil, err
		}
		if entry.Name == "as" {
			err = p.readFormat(d, entry)
		} else {
			*d.setting(entry.Name), err = p.readText(entry)
		}
		if err != nil {
			return nil, err
		}
	}
	return d, d.complete()
}

// readText refuses an empty value, since a lost filter or selection would show everything.
func (p *parser) readText(entry yamlfile.Field) (setting, error) {
	s, err := p.readValue(entry)
	s.text = strings.TrimSpace(s.text)
	if err == nil && s.text == "" {
		err = s.refuse(fault.Invalid.Errorf("%s has no value", entry.Name).WithRemedy("give it one, or take the line out"))
	}
	return s, err
}

// listSeparators join the items of the keys that may also be written as lists.
var listSeparators = map[string]string{"select": ", ", "order": ", ", "key": ", ", "widths": ":"}

func (p *parser) readValue(entry yamlfile.Field) (setting, error) {
	s := p.place(entry.Key)
	s.key = entry.Name
	items := []*yaml.Node{entry.Value}
	separator, mayBeList := listSeparators[entry.Name]
	if mayBeList && entry.Value.Kind == yaml.SequenceNode {
		items = entry.Value.Content
	}
	texts := make([]string, len(items))
	for i, item := range items {
		item = yamlfile.FollowAlias(item)
		// YAML takes a first word that starts with ! for a tag, and leaves it out of the value.
		if item.Kind != yaml.ScalarNode || !strings.HasPrefix(item.Tag, "!!") {
			return s, s.refuse(fault.Invalid.Errorf("%s must be text", entry.Name).WithRemedy("put its value in quotes"))
		}
		texts[i] = item.Value
	}
	s.text = strings.Join(texts, separator)
	return s, nil
}

func (p *parser) readFormat(d *definition, entry yamlfile.Field) (err error) {
	if entry.Value.Kind != yaml.MappingNode {
		d.format, err = p.readText(entry)
		if err != nil {
			return err
		}
		d.options, err = optionsOfStep(d.format)
		return err
	}
	d.format = p.place(entry.Key)
	options, err := p.fields(entry.Value, entry.Name)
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
