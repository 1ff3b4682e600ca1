package rest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"bergfs/internal/catalog/internal/address"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// defaultSeparator joins a namespace's levels in a URL, unless a setting names another.
const defaultSeparator = "\x1f"

type serverConfig struct {
	Defaults  settings `json:"defaults"`
	Overrides settings `json:"overrides"`
	Endpoints []string `json:"endpoints"`
}

// settings are properties from a server, which may send numbers and booleans.
type settings map[string]string

func (s *settings) UnmarshalJSON(text []byte) error {
	var raw map[string]json.RawMessage
	if err := json.Unmarshal(text, &raw); err != nil {
		return err
	}
	*s = settings{}
	for key, value := range raw {
		var plain string
		if json.Unmarshal(value, &plain) != nil {
			plain = string(value)
		}
		(*s)[key] = plain
	}
	return nil
}

// configure applies the server's settings.
func (c *Catalog) configure(config serverConfig) error {
	c.endpoints = config.Endpoints
	c.served = storage.Properties{}
	for key, value := range config.Defaults {
		if !c.isSetByUser(key) && key != "uri" {
			c.served[key] = value
		}
	}
	maps.Copy(c.served, config.Overrides)

	if moved, ok := parseURL(c.served["uri"]); ok {
		moved.User, moved.RawQuery, moved.Fragment = nil, "", ""
		if c.client.moveTo(moved) {
			c.uri = strings.TrimRight(moved.String(), "/")
			c.configURL = c.uri + c.configURL[strings.LastIndex(c.configURL, "/v1/config"):]
		} else {
			c.elsewhere = moved.String()
		}
	}
	if c.client.vendor == nessie && !c.isSetByUser("header."+delegationHeader) {
		c.client.headers.Set(delegationHeader, eitherDelegation)
	}
	c.client.adopt(c.served)

	c.root = c.uri + "/v1"
	prefix := strings.Trim(c.setting("prefix"), "/")
	if prefix != "" {
		c.root += "/" + escapePrefix(prefix)
	}
	c.formats.areMixed.Store(c.client.vendor.listsOtherFormats(prefix))
	c.separator = cmp.Or(address.Unescape(c.setting("namespace-separator")), defaultSeparator)
	if text := c.setting("rest-page-size"); text != "" {
		size, err := strconv.Atoi(text)
		if err != nil || size < 1 {
			return fault.Invalid.Errorf("rest-page-size is not a positive number").WithRemedy("leave it out")
		}
		c.paging = fmt.Sprintf("pageSize=%d&", size)
	}
	return nil
}

// isSetByUser ignores case, which means nothing in a header's name, and which
// PyIceberg's configuration loses.
func (c *Catalog) isSetByUser(key string) bool {
	for own := range c.user {
		if strings.EqualFold(own, key) {
			return true
		}
	}
	return false
}

func (c *Catalog) setting(key string) string { return cmp.Or(c.served[key], c.user[key]) }
