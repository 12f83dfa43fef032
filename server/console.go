package server

import (
	"embed"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// The console and the script of <errand-chat> are built from ../web by "npm run build".
//
//go:embed static openapi.yaml
var embedded embed.FS

// The console runs only its own script and loads nothing from elsewhere. Trusted
// Types with no policy make the browser refuse any text that is set as HTML.
const consolePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; connect-src 'self'; " +
	"img-src 'self' blob: data:; media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

func (s *Server) mountConsole() {
	// Package mime would ask the system, and some Windows machines call these text/plain.
	types := map[string]string{
		".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8",
		".txt": "text/plain; charset=utf-8", ".svg": "image/svg+xml", ".woff2": "font/woff2",
	}
	files, _ := embedded.ReadDir("static") // the compiler has checked that it is there
	for _, file := range files {
		s.mux.HandleFunc("GET /"+strings.Replace(file.Name(), "index.html", "{$}", 1), func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", types[path.Ext(file.Name())])
			w.Header().Set("Content-Security-Policy", consolePolicy)
			w.Header().Set("Referrer-Policy", "no-referrer")
			// Every page that embeds the chat loads its script, so a browser may keep it while it is the same.
			content, _ := embedded.ReadFile("static/" + file.Name()) // it has just been listed
			w.Header().Set("ETag", `"`+strconv.FormatUint(xxhash.Sum64(content), 16)+`"`)
			w.Header().Set("Cache-Control", "no-cache")
			http.ServeFileFS(w, r, embedded, "static/"+file.Name())
		})
	}
}

func serveDocument(w http.ResponseWriter, r *http.Request, _ Caller) error {
	w.Header().Set("Content-Type", "application/yaml")
	http.ServeFileFS(w, r, embedded, "openapi.yaml")
	return nil
}
