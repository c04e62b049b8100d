// Package web serves the service's page. Its files are embedded as they are written: there is no
// build step, and it loads nothing from anywhere else.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/slotwise/slotwise/data"
)

//go:embed assets
var assets embed.FS

// policy allows the page its own files and its own server, and no way to turn a string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes does not come from package mime, which the host's settings can change: a browser
// refuses a module of the wrong type.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".json": "application/json",
	".svg":  "image/svg+xml",
}

// Handler serves the page at / and its files under /assets/. None of them is secret.
func Handler() http.Handler { return http.HandlerFunc(serve) }

func serve(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	if name == "" {
		name = "assets/index.html"
	}
	body, err := read(name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Type", contentTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache") // so that an upgrade never mixes old modules with new
	header.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(body)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(body))
}

func read(name string) ([]byte, error) {
	if name == "assets/samples.json" {
		return samples()
	}
	return assets.ReadFile(name)
}

// samples returns the editor's jobspecs as a JSON object, by name.
var samples = sync.OnceValues(func() ([]byte, error) {
	names, err := fs.Glob(data.FS, "jobs/*.yaml")
	if err != nil {
		return nil, err
	}
	texts := map[string]string{}
	for _, name := range names {
		text, err := data.FS.ReadFile(name)
		if err != nil {
			return nil, err
		}
		texts[strings.TrimSuffix(path.Base(name), ".yaml")] = string(text)
	}
	return json.Marshal(texts)
})
