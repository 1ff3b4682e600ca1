package wire

import (
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// Settings sorts a store's properties by who may set them.
type Settings struct {
	// Endpoint says where requests go.
	Endpoint Names
	// Secrets are credentials, which a catalog may vend.
	Secrets Names
	// Account says whose the secrets are, so it goes with them.
	Account Names
	// Identity picks among the credentials on this host, so only the user sets it.
	Identity Names
	// Personal settings, such as a proxy, are also the user's alone, but apply
	// whoever's credentials are used.
	Personal Names
	// Options are the rest.
	Options Names
	// Aliases are those of the Options that give a bucket another name, and so, like
	// the endpoint, decide which object a location means.
	Aliases Names
	// Borrowed are a catalog's own settings, which the store falls back on. They
	// travel like Options, but do not count as configuring the store.
	Borrowed Names
	// IsEndpoint, if set, finds the values of Secrets that hold only an endpoint.
	IsEndpoint func(property, value string) bool
}

// EndpointIn returns those of the properties that say where requests go.
func (s Settings) EndpointIn(properties storage.Properties) storage.Properties {
	found := storage.Properties{}
	s.Endpoint.Copy(found, properties)
	for key, value := range properties {
		if s.IsEndpoint != nil && s.IsEndpoint(key, value) {
			found[key] = value
		}
	}
	return found
}

// SecretsIn returns those of the properties that are credentials.
func (s Settings) SecretsIn(properties storage.Properties) storage.Properties {
	found := storage.Properties{}
	s.Secrets.Copy(found, properties)
	if s.IsEndpoint != nil {
		maps.DeleteFunc(found, s.IsEndpoint)
	}
	return found
}

// All returns the names that are the store's own.
func (s Settings) All() Names {
	return slices.Concat(s.Endpoint, s.Secrets, s.Account, s.Identity, s.Personal, s.Options)
}

// Names are property names. One that ends in a dot stands for all that it begins.
type Names []string

// Has reports whether the property is among the names.
func (n Names) Has(property string) bool {
	return slices.ContainsFunc(n, func(name string) bool {
		return property == name || strings.HasSuffix(name, ".") && strings.HasPrefix(property, name)
	})
}

// AnyIn reports whether any of the names is set.
func (n Names) AnyIn(properties storage.Properties) bool {
	for key, value := range properties {
		if value != "" && n.Has(key) {
			return true
		}
	}
	return false
}

// Copy copies the properties with these names that are set.
func (n Names) Copy(to, from storage.Properties) {
	for key, value := range from {
		if value != "" && n.Has(key) {
			to[key] = value
		}
	}
}

// Bool reads the first of the keys that is set, or returns the fallback.
func Bool(properties storage.Properties, fallback bool, keys ...string) (bool, error) {
	for _, key := range keys {
		if properties[key] == "" {
			continue
		}
		value, err := strconv.ParseBool(properties[key])
		if err != nil {
			return false, fault.Invalid.Errorf("%s must be true or false", key)
		}
		return value, nil
	}
	return fallback, nil
}

// AES256Key decodes the key in a property, with which a store decrypts objects.
func AES256Key(property, value string) ([]byte, error) {
	const keyBytes = 32
	key, err := base64.StdEncoding.DecodeString(value)
	if err != nil || len(key) != keyBytes {
		return nil, fault.Invalid.Errorf("%s is not an AES-256 key", property).
			WithRemedy("set -p %s to the key's %d bytes in base64", property, keyBytes)
	}
	return key, nil
}

// Endpoint checks the URL in a property. It is HTTPS unless it says otherwise.
func Endpoint(property, value string) (*url.URL, error) {
	if !strings.Contains(value, "://") {
		value = "https://" + value
	}
	endpoint, err := url.Parse(strings.TrimSuffix(value, "/"))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, fault.Invalid.Errorf("%s is not an HTTP URL", property).WithRemedy("write it as https://HOST[:PORT]")
	}
	return endpoint, nil
}
