package openapi

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/textfile"
)

const maxFiles = 20_000

// loader reads the files of one document. They are all read at the start, so
// that no later step needs the disk, the network or a context.
type loader struct {
	config  Config
	left    int64    // of Config.MaxDocumentBytes
	origin  *url.URL // of a document loaded by URL
	folders []string // from which a local document may read
}

func isURL(s string) bool {
	scheme, _, ok := strings.Cut(strings.ToLower(s), "://")
	return ok && (scheme == "http" || scheme == "https")
}

func (l *loader) entry(ctx context.Context, source string) (*file, error) {
	if isURL(source) {
		u, err := url.Parse(source)
		if err != nil {
			return nil, fmt.Errorf("%s is not a valid URL", redact.URL(source))
		}
		f, err := l.fetch(ctx, u)
		if err == nil {
			l.origin = f.location
		}
		return f, err
	}
	absolute, err := filepath.Abs(source)
	if err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil { // A pipe has no real path.
		absolute = resolved
	}
	l.folders = []string{filepath.Dir(filepath.Dir(absolute))}
	for _, allowed := range l.config.AllowRefs {
		if folder, err := realPath(allowed); err == nil && !isURL(allowed) {
			l.folders = append(l.folders, folder)
		}
	}
	return l.read(source, &url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/")})
}

func realPath(name string) (string, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(name)
}

// document reads every file that entry refers to, directly or not.
func (l *loader) document(ctx context.Context, entry *file) (*document, error) {
	d, err := newDocument(entry)
	if err != nil {
		return nil, err
	}
	if entry.location != nil {
		d.files[entry.location.String()] = entry
	}
	for queue := []*file{entry}; len(queue) > 0; queue = queue[1:] {
		for ref := range queue[0].externalRefs() {
			location, err := queue[0].locate(ref)
			if err != nil || d.files[location.String()] != nil {
				continue
			}
			f, err := l.referred(ctx, location)
			switch {
			case ctx.Err() != nil:
				return nil, fmt.Errorf("reading the files of %s: %w", entry.name, context.Cause(ctx))
			case errors.Is(err, textfile.ErrTooLarge):
				return nil, err
			case len(d.files) >= maxFiles:
				return nil, fmt.Errorf("%s refers to more than %d files", entry.name, maxFiles)
			case err != nil:
				f = &file{err: err}
			}
			d.files[location.String()], queue = f, append(queue, f)
		}
	}
	d.spare.Store(baseAllowance + allowanceRatio*(l.config.MaxDocumentBytes-l.left))
	return d, nil
}

// referred reads a file that a $ref names, if the document may.
func (l *loader) referred(ctx context.Context, u *url.URL) (*file, error) {
	if u.Scheme != "file" {
		if !l.mayFetch(u) {
			return nil, errors.New("it is outside the document's origin; allow it with allow-refs (Config.AllowRefs)")
		}
		return l.fetch(ctx, u)
	}
	if len(l.folders) == 0 || u.Host != "" {
		return nil, errors.New("only a local document may refer to local files")
	}
	name := filepath.FromSlash(u.Path)
	if filepath.VolumeName(strings.TrimPrefix(u.Path, "/")) != "" {
		name = name[1:]
	}
	resolved, err := filepath.EvalSymlinks(name)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(l.folders, func(folder string) bool {
		rel, err := filepath.Rel(folder, resolved)
		return err == nil && filepath.IsLocal(rel)
	}) {
		return nil, fmt.Errorf("it is outside %s; allow its folder with allow-refs (Config.AllowRefs)", l.folders[0])
	}
	info, err := os.Stat(resolved)
	if err != nil || !info.Mode().IsRegular() || !slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(resolved))) {
		return nil, errors.New("it is not a .json, .yaml or .yml file")
	}
	return l.read(resolved, u)
}

func (l *loader) mayFetch(u *url.URL) bool {
	return l.origin != nil && redact.SameOrigin(u, l.origin) || slices.ContainsFunc(l.config.AllowRefs, func(allowed string) bool {
		prefix, err := url.Parse(allowed)
		return err == nil && isURL(allowed) && redact.SameOrigin(u, prefix) &&
			strings.HasPrefix(path.Clean("/"+u.Path)+"/", strings.TrimSuffix(prefix.Path, "/")+"/")
	})
}

func (l *loader) read(name string, location *url.URL) (*file, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := textfile.ReadAll(f, l.left)
	return l.parse(name, location, data, err)
}

func (l *loader) fetch(ctx context.Context, u *url.URL) (*file, error) {
	name := redact.URL(u.String())
	ctx, cancel := l.config.withTimeout(ctx)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, redact.Secrets{}.Error(err)
	}
	req.Header = l.header(u)
	client := *l.config.Client
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		next.Header = l.header(next.URL)
		if isEntry := l.origin == nil && l.left == l.config.MaxDocumentBytes; !isEntry && !l.mayFetch(next.URL) {
			return errors.New("it redirects outside the document's origin; allow that with allow-refs (Config.AllowRefs)")
		}
		return checkRedirectCount(via)
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, withAdvice(fmt.Errorf("%s: %w", name, withoutURL(err)), certificateAdvice(err))
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden {
		return nil, fmt.Errorf("%s: %s; a document is fetched with --api-auth bearer, basic or header:NAME only if --api-url is on its origin", name, statusLine(resp))
	}
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", name, statusLine(resp))
	}
	if resp.ContentLength > l.left {
		return l.parse(name, resp.Request.URL, nil, textfile.ErrTooLarge)
	}
	data, err := textfile.ReadAll(resp.Body, l.left)
	return l.parse(name, resp.Request.URL, data, err)
}

// header lets an API that guards its own document see the credentials that need
// no document to be understood. No other origin gets them.
func (l *loader) header(u *url.URL) http.Header {
	header := http.Header{}
	if base, err := parseServer(l.config.BaseURL); err == nil && redact.SameOrigin(base, u) {
		maps.Copy(header, l.config.Header)
		maps.DeleteFunc(header, namesClaims) // a document is loaded for nobody in particular
		for name, secret := range l.config.Auth {
			if s, ok := generalScheme(name); ok && s.in == inHeader && secret != "" {
				header.Set(s.name, s.present(strings.TrimSpace(secret)))
			}
		}
	}
	header.Set("Accept", "application/json, application/yaml, */*;q=0.8")
	return header
}

// parse counts the outcome of reading a file against the limit, and parses it.
func (l *loader) parse(name string, location *url.URL, data []byte, err error) (*file, error) {
	l.left -= int64(len(data))
	if l.left < 0 || errors.Is(err, textfile.ErrTooLarge) {
		return nil, fmt.Errorf("%s is %w: a document's files may hold %s in all (MaxDocumentBytes)",
			name, textfile.ErrTooLarge, textfile.Size(l.config.MaxDocumentBytes))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if mediaType(http.DetectContentType(data)) == "text/html" {
		return nil, fmt.Errorf("%s is a web page: give the JSON or YAML document that it shows", name)
	}
	f, err := parseFile(name, location, data)
	if err == nil {
		l.left -= int64(max(0, len(f.json)-len(data))) // what YAML's aliases added
	}
	return f, err
}
