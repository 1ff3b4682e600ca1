package faults

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"bergfs/internal/e2e"
)

const (
	// separator joins the levels of a name, in the protocol and in catalog.tables.
	separator    = "\x1f"
	clientSecret = secretMark + "client"
)

type fields = map[string]any

// catalog speaks enough of Iceberg's REST protocol to be read. It hands out tokens
// for OAuth2 credentials, and can vend credentials for its store.
type catalog struct {
	*proxy
	store *store

	mu sync.Mutex
	// tables lead to metadata files. Their names imply the namespaces.
	tables map[string]string
	tokens map[string]bool
	serial int
	policy policy
}

// policy is how a catalog behaves.
type policy struct {
	vends, forbidsListing bool
	// overrides are added to the catalog's configuration, and config to each table's.
	overrides, config fields
}

// newCatalog holds some of the corpus's tables, in a store of its own.
func newCatalog(t *testing.T, p policy, tables ...string) *catalog {
	c := &catalog{store: newStore(t, tables...), tables: map[string]string{}, tokens: map[string]bool{}, policy: p}
	for _, table := range tables {
		c.register(metadataOf(t, table), strings.Split(table, "/")...)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/oauth/tokens", c.logIn)
	for pattern, answer := range map[string]func(*http.Request) (int, fields){
		"/v1/config":                                c.configure,
		"/v1/namespaces":                            c.listNamespaces,
		"/v1/namespaces/{namespace}":                c.loadNamespace,
		"/v1/namespaces/{namespace}/tables":         c.listTables,
		"/v1/namespaces/{namespace}/tables/{table}": c.loadTable,
	} {
		routes.HandleFunc("GET "+pattern, c.guard(answer))
	}
	c.proxy = newProxy(t, routes)
	return c
}

func metadataOf(t *testing.T, table string) string {
	return "s3://lake/" + table + "/" + e2e.AnswerFor(t, table).Metadata
}

// mount logs in, and brings the user's own key unless the catalog vends one.
func (c *catalog) mount(flags ...string) *e2e.Mounted {
	c.t.Helper()
	if !c.policy.vends {
		flags = c.store.flags(flags...)
	}
	return mount(c.t, c.URL, append(flags, "-p", "credential=reader:"+clientSecret)...)
}

func (c *catalog) register(metadata string, name ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tables[strings.Join(name, separator)] = metadata
}

func (c *catalog) drop(name ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.tables, strings.Join(name, separator))
}

func (c *catalog) expireTokens() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.tokens)
}

func reply(w http.ResponseWriter, code int, body fields) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

func failure(code int, exception, message string) (int, fields) {
	return code, fields{"error": fields{"code": code, "type": exception, "message": message}}
}

func (c *catalog) logIn(w http.ResponseWriter, r *http.Request) {
	if secret := r.PostFormValue("client_secret"); secret != clientSecret {
		reply(w, http.StatusUnauthorized, fields{"error": "invalid_client", "error_description": secret + " is wrong"})
		return
	}
	c.mu.Lock()
	c.serial++
	token := fmt.Sprint(secretMark, "token-", c.serial)
	c.tokens["Bearer "+token] = true
	c.mu.Unlock()
	reply(w, http.StatusOK, fields{"access_token": token, "token_type": "bearer", "expires_in": 3600})
}

// guard checks the token, and holds the lock while an answer is made.
func (c *catalog) guard(answer func(*http.Request) (int, fields)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token := r.Header.Get("Authorization")
		code, body := failure(http.StatusUnauthorized, "NotAuthorizedException", token+" has expired")
		c.mu.Lock()
		if c.tokens[token] {
			code, body = answer(r)
		}
		c.mu.Unlock()
		reply(w, code, body)
	}
}

func (c *catalog) configure(*http.Request) (int, fields) {
	return http.StatusOK, fields{"defaults": fields{}, "overrides": c.policy.overrides}
}

// children returns the names of what is in a namespace, which exists if there are any.
func (c *catalog) children(namespace string) (namespaces, tables []string) {
	if namespace != "" {
		namespace += separator
	}
	for _, name := range slices.Sorted(maps.Keys(c.tables)) {
		rest, isInside := strings.CutPrefix(name, namespace)
		if child, _, isDeeper := strings.Cut(rest, separator); isInside && isDeeper {
			namespaces = slices.Compact(append(namespaces, namespace+child))
		} else if isInside {
			tables = append(tables, child)
		}
	}
	return namespaces, tables
}

// describe answers for a namespace, if it may and can.
func (c *catalog) describe(namespace string, body fields) (int, fields) {
	switch namespaces, tables := c.children(namespace); {
	case c.policy.forbidsListing:
		return failure(http.StatusForbidden, "ForbiddenException", "not allowed")
	case namespace != "" && len(namespaces)+len(tables) == 0:
		return failure(http.StatusNotFound, "NoSuchNamespaceException", "no such namespace")
	}
	return http.StatusOK, body
}

func (c *catalog) loadNamespace(r *http.Request) (int, fields) {
	return c.describe(r.PathValue("namespace"), fields{"namespace": strings.Split(r.PathValue("namespace"), separator)})
}

func (c *catalog) listNamespaces(r *http.Request) (int, fields) {
	namespaces, _ := c.children(r.FormValue("parent"))
	levels := [][]string{}
	for _, namespace := range namespaces {
		levels = append(levels, strings.Split(namespace, separator))
	}
	return c.describe(r.FormValue("parent"), fields{"namespaces": levels})
}

func (c *catalog) listTables(r *http.Request) (int, fields) {
	_, tables := c.children(r.PathValue("namespace"))
	identifiers := []fields{}
	for _, name := range tables {
		identifiers = append(identifiers, fields{"namespace": strings.Split(r.PathValue("namespace"), separator), "name": name})
	}
	return c.describe(r.PathValue("namespace"), fields{"identifiers": identifiers})
}

func (c *catalog) loadTable(r *http.Request) (int, fields) {
	location, exists := c.tables[r.PathValue("namespace")+separator+r.PathValue("table")]
	if !exists {
		return failure(http.StatusNotFound, "NoSuchTableException", "no such table")
	}
	config := fields{}
	maps.Copy(config, c.policy.config)
	result := fields{"metadata-location": location, "metadata": json.RawMessage(c.store.get(location)), "config": config}
	if c.policy.vends && r.Header.Get("X-Iceberg-Access-Delegation") == "vended-credentials" {
		c.serial++
		key, token := fmt.Sprint("VENDED", c.serial), fmt.Sprint(secretMark, "session-", c.serial)
		c.store.allow(key, token)
		config["s3.endpoint"] = c.store.URL
		result["storage-credentials"] = []fields{{"prefix": "s3://lake/", "config": fields{
			"s3.access-key-id": key, "s3.secret-access-key": secretMark + "vended", "s3.session-token": token,
		}}}
	}
	return http.StatusOK, result
}
