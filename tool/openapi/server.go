package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net"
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
		addresses[i] = wholeAddress(address, location)
	}
	return addresses
}

// wholeAddress adds what a server's address leaves out. location is the document's, or nil.
func wholeAddress(address string, location *url.URL) string {
	if host, _, _ := strings.Cut(address, "/"); isLoopback(host) {
		address = "//" + address
	}
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	fetched := location != nil && location.Scheme != "file"
	switch {
	case fetched && net.ParseIP(u.Hostname()).IsUnspecified() && strings.Trim(u.Path, "/") == strings.Trim(location.Path, "/"):
		// A server that gives its document at its root, and names the address that it listens on.
		u.Scheme, u.Host = location.Scheme, location.Host
		return u.String()
	case u.Scheme == "" && isLoopback(u.Host) && (!fetched || u.Host != location.Host):
		if u.Port() == "443" || u.Port() == "8443" {
			return "https:" + address
		}
		return "http:" + address
	case fetched:
		base := *location
		base.RawQuery, base.User = "", nil // What opens the document is not for the API.
		return base.ResolveReference(u).String()
	case strings.HasPrefix(address, "//"):
		return "https:" + address
	}
	return address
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
	if strings.HasPrefix(host, ":") { // as a Go server's listening address is written
		host = "localhost" + host
	}
	switch {
	case host == "" || isURL(host):
		return host + path
	case isLoopback(host) && slices.Contains(schemes, "https") == slices.Contains(schemes, "http"):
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
