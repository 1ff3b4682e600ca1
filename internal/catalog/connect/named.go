package connect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// resolveNamed reads catalog:NAME. Without a name it is PyIceberg's default.
func resolveNamed(name string, overrides storage.Properties) (Source, error) {
	config, err := loadConfig()
	if err != nil {
		return Source{}, err
	}
	name = cmp.Or(name, config.defaultName, "default")
	properties, found := config.catalogs[strings.ToLower(name)]
	if !found {
		if overrides.First("uri", "type") == "" {
			return Source{}, config.noSuchCatalog(name)
		}
		properties = storage.Properties{}
	}
	maps.Copy(properties, overrides)

	kind, uri, err := kindAndURI(name, properties)
	if err != nil {
		return Source{}, err
	}
	delete(properties, "uri")
	if kind == SQL && properties["catalog-name"] == "" {
		// PyIceberg keys a catalog's rows by its name, as typed.
		properties["catalog-name"] = name
	}
	source, err := newSource(kind, uri, properties)
	if err != nil {
		return Source{}, fault.KindOf(err).Errorf("catalog %q: %w", name, err)
	}
	source.Display = "catalog:" + name
	return source, nil
}

func kindAndURI(name string, properties storage.Properties) (kind, uri string, err error) {
	uri = properties["uri"]
	switch kind = strings.ToLower(properties["type"]); kind {
	case Glue:
		return Glue, "glue:", nil
	case "hadoop":
		if properties["warehouse"] == "" {
			return "", "", fault.Invalid.Errorf("catalog %q has no warehouse", name).WithRemedy("add -p warehouse=LOCATION")
		}
		return Directory, properties["warehouse"], nil
	case "jdbc":
		kind = SQL
	case "", REST, SQL, Hive:
	default:
		return "", "", fault.Unsupported.Errorf("catalog %q has the type %q, which is not supported", name, kind).
			WithRemedy("use a rest, sql, hive or glue catalog, or mount the warehouse's directory")
	}
	switch implied := kindOf(uri); {
	case uri == "":
		return "", "", fault.Invalid.Errorf("catalog %q has no uri", name).
			WithRemedy("add it to %s, or set PYICEBERG_CATALOG__%s__URI", configName, variableName(name))
	case implied == Directory, kind != "" && kind != implied:
		return "", "", fault.Invalid.Errorf("the uri of catalog %q is not that of a %s catalog", name, cmp.Or(kind, "known kind of")).
			WithRemedy("use http(s):// for rest, thrift:// for hive, and sqlite:, postgresql:// or mysql:// for sql")
	default:
		return implied, uri, nil
	}
}

func (c config) noSuchCatalog(name string) error {
	where := cmp.Or(c.path, configName+" (none in $PYICEBERG_HOME, the home directory or the current one)")
	err := fault.Invalid.Errorf("no catalog %q in %s or the environment", name, where)
	if len(c.catalogs) == 0 {
		return err.WithRemedy("describe it there, or set PYICEBERG_CATALOG__%s__URI", variableName(name))
	}
	return err.WithRemedy("use one of catalog:%s", strings.Join(slices.Sorted(maps.Keys(c.catalogs)), ", catalog:"))
}

func variableName(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) }
