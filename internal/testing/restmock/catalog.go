package restmock

import (
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

// separator joins the levels of a name.
const separator = "\x1f"

// refusal is an error in the protocol's form.
type refusal struct {
	status        int
	kind, message string
}

func illegalArgument(message string) *refusal {
	return &refusal{status: http.StatusBadRequest, kind: "IllegalArgumentException", message: message}
}

func notFound(kind, message string) *refusal {
	return &refusal{status: http.StatusNotFound, kind: kind, message: message}
}

var noRoute = notFound("NotFoundException", "no such route")

func (s *Server) serveCatalog(w http.ResponseWriter, r *http.Request) {
	for name, value := range s.profile.header {
		w.Header().Set(name, value)
	}
	route := strings.TrimPrefix(r.URL.EscapedPath(), s.profile.path+"/v1/")
	if route == "oauth/tokens" {
		s.grantToClient(w, r)
		return
	}
	body, refused := s.answer(w.Header(), r, route)
	switch {
	case refused != nil && s.profile.untyped:
		status := strings.ToUpper(strings.ReplaceAll(http.StatusText(refused.status), " ", "_"))
		reply(w, refused.status, fields{"error": fields{"code": refused.status, "status": status, "message": refused.message}})
	case refused != nil:
		reply(w, refused.status, fields{"error": fields{"code": refused.status, "type": refused.kind, "message": refused.message}})
	case body == nil:
		w.WriteHeader(http.StatusNotModified)
	default:
		reply(w, http.StatusOK, body)
	}
}

// answer returns neither a body nor a refusal for a table that has not changed.
func (s *Server) answer(header http.Header, r *http.Request, route string) (fields, *refusal) {
	if refused := s.authenticate(r); refused != nil {
		return nil, refused
	}
	if route == "config" {
		return s.configure(r)
	}
	if r.Method == http.MethodPost {
		return s.sign(r, route)
	}
	rest, ok := strings.CutPrefix(route, path.Join(s.profile.prefix, "namespaces"))
	if !ok {
		return nil, noRoute
	}
	if rest == "" {
		return s.listNamespaces(s.fold(r.FormValue("parent")))
	}
	parts := strings.Split(rest[1:], "/")
	for i, part := range parts {
		plain, _ := url.PathUnescape(part) // net/http has checked the escapes
		parts[i] = s.fold(plain)
	}
	namespace := parts[0]
	if refused := s.findNamespace(namespace); refused != nil {
		return nil, refused
	}
	switch len(parts) {
	case 1:
		return fields{"namespace": strings.Split(namespace, separator)}, s.authorize("LOAD_NAMESPACE_METADATA")
	case 2:
		return s.listTables(namespace), nil
	}
	if namespace == "sales" && slices.Contains(s.others, parts[2]) {
		return nil, s.profile.otherFormat
	}
	found := s.tables[namespace+separator+parts[2]]
	switch {
	case found == nil || strings.Contains(parts[2], separator):
		return nil, notFound("NoSuchTableException", "Table does not exist")
	case len(parts) == 3:
		return s.loadTable(header, r, found)
	case parts[3] == "credentials" && s.profile.storeKey == vendedKey:
		return fields{"storage-credentials": s.storageCredentials(found)}, nil
	}
	return nil, noRoute
}

func (s *Server) fold(name string) string {
	if s.profile.foldsCase {
		return strings.ToLower(name)
	}
	return name
}

// LimitToReader leaves the account Polaris's TABLE_READ_DATA, which lets it list
// tables, but neither list nor describe namespaces.
func (s *Server) LimitToReader() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isReader = true
}

func (s *Server) authorize(operation string) *refusal {
	if !s.isReader {
		return nil
	}
	return &refusal{
		status: http.StatusForbidden, kind: "ForbiddenException",
		message: "Principal 'reader' with activated PrincipalRoles '[readers]' is not authorized for op " + operation,
	}
}

func (s *Server) configure(r *http.Request) (fields, *refusal) {
	if r.FormValue("warehouse") != s.profile.warehouse {
		return nil, notFound("NoSuchWarehouseException", "Unable to find warehouse "+r.FormValue("warehouse"))
	}
	overrides := fields{"prefix": s.profile.prefix}
	maps.Copy(overrides, s.profile.overrides)
	return fields{"defaults": s.profile.defaults, "overrides": overrides, "endpoints": s.profile.endpoints}, nil
}

func (s *Server) findNamespace(namespace string) *refusal {
	if s.profile.noNesting != nil && strings.Contains(namespace, separator) {
		return s.profile.noNesting
	}
	if !slices.Contains(s.namespaces, namespace) {
		return notFound("NoSuchNamespaceException", "Namespace does not exist")
	}
	return nil
}

func (s *Server) listNamespaces(parent string) (fields, *refusal) {
	if parent != "" {
		if s.profile.noNesting != nil {
			return nil, s.profile.noNesting
		}
		if refused := s.findNamespace(parent); refused != nil {
			return nil, refused
		}
		parent += separator
	}
	children := [][]string{}
	for _, name := range childrenOf(parent, s.namespaces) {
		children = append(children, strings.Split(parent+name, separator))
	}
	return fields{"namespaces": children, "next-page-token": nil}, s.authorize("LIST_NAMESPACES")
}

func (s *Server) listTables(namespace string) fields {
	names := childrenOf(namespace+separator, slices.Collect(maps.Keys(s.tables)))
	if namespace == "sales" {
		names = append(names, s.others...)
	}
	identifiers := []fields{}
	for _, name := range names {
		identifiers = append(identifiers, fields{"namespace": strings.Split(namespace, separator), "name": name})
	}
	return fields{"identifiers": identifiers, "next-page-token": nil}
}

func childrenOf(prefix string, paths []string) (names []string) {
	for _, path := range paths {
		name, isUnder := strings.CutPrefix(path, prefix)
		if isUnder && !strings.Contains(name, separator) {
			names = append(names, name)
		}
	}
	return names
}

func (s *Server) loadTable(header http.Header, r *http.Request, t *table) (fields, *refusal) {
	metadata, err := t.metadata()
	if err != nil {
		return nil, notFound("NotFoundException", "Location does not exist: "+t.MetadataLocation)
	}
	if s.profile.editMetadata != nil {
		s.profile.editMetadata(metadata)
	}
	l := &load{table: t, delegation: r.Header.Get(delegationHeader), config: fields{}}
	if status := s.notVended[t.name]; status != 0 && l.delegation != "" {
		return nil, &refusal{status: status, kind: "RESTException", message: VendingRefusal}
	}
	if s.profile.access != nil {
		if refused := s.profile.access(s, l); refused != nil {
			return nil, refused
		}
	}
	etag := `W/"` + path.Base(t.MetadataLocation) + `"`
	header.Set("ETag", etag)
	if r.Header.Get("If-None-Match") == etag {
		return nil, nil
	}
	return fields{"metadata-location": t.MetadataLocation, "metadata": metadata, "config": l.config, "storage-credentials": l.credentials}, nil
}
