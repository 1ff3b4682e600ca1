package avro

import (
	"fmt"
	"reflect"
	"strings"
)

// namedTypes finds the names that a schema defines more than once. Avro forbids that,
// but PyIceberg defines a decimal, a fixed or a uuid afresh for every field that has
// one, and reads each definition where it stands.
type namedTypes struct {
	first map[string]map[string]any
	// uncompared are the later definitions of a name, until something refers to it.
	uncompared map[string][]map[string]any
	repeats    []map[string]any
}

// renameRepeats gives a name of its own to each repeated definition in a schema's
// JSON. A reference goes on meaning the first, and is refused if those before it differ.
func renameRepeats(schema any) error {
	names := &namedTypes{first: map[string]map[string]any{}, uncompared: map[string][]map[string]any{}}
	if err := names.visit(schema, "", 0); err != nil {
		return err
	}
	for i, definition := range names.repeats {
		definition["name"] = fmt.Sprintf("%s (repeat %d)", definition["name"], i+1)
	}
	return nil
}

// visit goes through a type in the order of its text. It passes over what is
// malformed, which the parser reports.
func (n *namedTypes) visit(schema any, namespace string, depth int) error {
	if depth > maxDepth {
		return errTooComplex
	}
	var children []any
	switch schema := schema.(type) {
	case string:
		return n.checkReference(fullName(schema, namespace))
	case []any:
		children = schema
	case map[string]any:
		switch schema["type"] {
		case "fixed", "enum":
			n.define(schema, namespace)
		case "record", "error":
			namespace = n.define(schema, namespace)
			children = fieldTypes(schema)
		case "array":
			children = []any{schema["items"]}
		case "map":
			children = []any{schema["values"]}
		default:
			return n.visit(schema["type"], namespace, depth)
		}
	}
	for _, child := range children {
		if err := n.visit(child, namespace, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func fieldTypes(record map[string]any) []any {
	var types []any
	fields, _ := record["fields"].([]any)
	for _, field := range fields {
		if field, ok := field.(map[string]any); ok {
			types = append(types, field["type"])
		}
	}
	return types
}

// define notes a definition, and returns the namespace that applies inside it.
func (n *namedTypes) define(definition map[string]any, namespace string) string {
	name, ok := definition["name"].(string)
	if !ok {
		return namespace
	}
	if own, _ := definition["namespace"].(string); own != "" {
		namespace = own
	}
	name = fullName(name, namespace)
	if n.first[name] == nil {
		n.first[name] = definition
	} else {
		n.repeats = append(n.repeats, definition)
		n.uncompared[name] = append(n.uncompared[name], definition)
	}
	return name[:max(strings.LastIndexByte(name, '.'), 0)]
}

func (n *namedTypes) checkReference(name string) error {
	for _, later := range n.uncompared[name] {
		if !reflect.DeepEqual(n.first[name], later) {
			return fmt.Errorf("the Avro schema refers to the type %q, which it has defined in two ways", name)
		}
	}
	delete(n.uncompared, name)
	return nil
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}
