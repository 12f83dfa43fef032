package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// ErrNoServer reports that a document does not say where its API is.
var ErrNoServer = errors.New("give the API's address with --api-url (Config.BaseURL)")

// servers returns the nearest list of servers that is not empty.
func (op *operation) servers() node {
	for _, owner := range append(op.owners(), op.api.doc.root) {
		if list := owner.get("servers"); !list.empty() {
			return list
		}
	}
	return node{}
}

// server returns the first address that can be used.
func (op *operation) server(secrets map[place]string) (*url.URL, error) {
	if op.api.config.BaseURL != "" {
		return parseServer(op.api.config.BaseURL)
	}
	addresses := op.documentServers(secrets)
	for _, address := range addresses {
		if u, err := parseServer(address); err == nil {
			return u, nil
		}
	}
	entry := op.api.doc.root.file
	if len(addresses) == 1 && addresses[0] == "/" {
		return nil, fmt.Errorf("%s names no server: %w", entry.name, ErrNoServer)
	}
	return nil, fmt.Errorf("the server %q in %s is not a whole address: %w", addresses[0], entry.name, ErrNoServer)
}

// documentServers returns the addresses that the document gives, resolved against its own.
func (op *operation) documentServers(secrets map[place]string) (addresses []string) {
	for server := range op.servers().items() {
		addresses = append(addresses, op.api.fillServer(server, secrets))
	}
	if len(addresses) == 0 {
		addresses = []string{op.swaggerServer()}
	}
	location := op.api.doc.root.file.location
	for i, address := range addresses {
		if u, err := url.Parse(address); err == nil && location != nil && location.Scheme != "file" {
			base := *location
			base.RawQuery, base.User = "", nil // What opens the document is not for the API.
			addresses[i] = base.ResolveReference(u).String()
		} else if strings.HasPrefix(address, "//") {
			addresses[i] = "https:" + address
		}
	}
	return addresses
}

func (a *API) fillServer(server node, secrets map[place]string) string {
	var b strings.Builder
	for part := range templateParts(strings.TrimSpace(server.get("url").text())) {
		variable := server.get("variables").lookup(part.variable)
		switch value, given := a.config.ServerVariables[part.variable]; {
		case part.variable == "":
			b.WriteString(part.text)
		case secrets[place{inPath, part.variable}] != "":
			b.WriteString(escapeSecret(secrets[place{inPath, part.variable}]))
		case given:
			b.WriteString(value)
		case variable.has("default"):
			b.WriteString(variable.get("default").text())
		default:
			b.WriteString("{" + part.text + "}")
		}
	}
	return b.String()
}

// swaggerServer is "/" for a document of any version that names no host or path.
func (op *operation) swaggerServer() string {
	root := op.api.doc.root
	host, path := strings.TrimSuffix(root.get("host").text(), "/"), "/"+strings.TrimPrefix(root.get("basePath").text(), "/")
	schemes := cmp.Or(op.node.get("schemes"), root.get("schemes")).texts()
	switch {
	case host == "" || isURL(host):
		return host + path
	case slices.Contains(schemes, "https"):
		return "https://" + host + path
	case slices.Contains(schemes, "http"):
		return "http://" + host + path
	}
	return "//" + host + path
}

// parseServer does not quote the address in its error, since it may hold a secret.
func parseServer(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsAny(address, "{}") {
		return nil, errors.New("must be a URL that begins with http:// or https://")
	}
	return u, nil
}
