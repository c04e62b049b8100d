package web

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/data"
)

func get(target string, header http.Header) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(http.MethodGet, target, nil), httptest.NewRecorder()
	request.Header = header
	Handler().ServeHTTP(answer, request)
	return answer
}

// reference finds what a file loads: a link, a script or a module.
var reference = regexp.MustCompile(`(?:href=|src=|from )"([^"#]+)"`)

func TestThePageLoadsEveryAssetAndNothingElse(t *testing.T) {
	loaded := map[string]bool{"assets/index.html": true}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		answer := get(queue[0], nil)
		if h := answer.Header(); answer.Code != http.StatusOK || h.Get("Content-Type") == "" || h.Get("Content-Security-Policy") != policy {
			t.Fatalf("%s gave %d with %v", queue[0], answer.Code, h)
		}
		for _, match := range reference.FindAllStringSubmatch(answer.Body.String(), -1) {
			if next := path.Join(path.Dir(queue[0]), match[1]); !loaded[next[1:]] {
				loaded[next[1:]], queue = true, append(queue, next)
			}
		}
	}
	embedded := map[string]bool{}
	if err := fs.WalkDir(assets, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			embedded[name] = true
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(embedded, loaded); diff != "" {
		t.Errorf("files (-embedded +loaded):\n%s", diff)
	}
}

func TestOnlyFilesAreServed(t *testing.T) {
	for _, target := range []string{"/assets", "/assets/", "/assets/views", "/assets/../web.go", "/package.json", "/assets/absent.js"} {
		if answer := get(target, nil); answer.Code != http.StatusNotFound {
			t.Errorf("%s gave %d, want 404", target, answer.Code)
		}
	}
}

func TestAnUnchangedFileIsNotSentAgain(t *testing.T) {
	known := http.Header{"If-None-Match": {get("/assets/main.js", nil).Header().Get("ETag")}}
	if answer := get("/assets/main.js", known); answer.Code != http.StatusNotModified {
		t.Errorf("the same file gave %d, want 304", answer.Code)
	}
	if answer := get("/assets/dom.js", known); answer.Code != http.StatusOK {
		t.Errorf("another file gave %d, want 200", answer.Code)
	}
}

func TestSamplesAreTheEmbeddedJobs(t *testing.T) {
	var got map[string]string
	if err := json.Unmarshal(get("/assets/samples.json", nil).Body.Bytes(), &got); err != nil {
		t.Fatal(err)
	}
	entries, err := data.FS.ReadDir("jobs")
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{}
	for _, entry := range entries {
		text, err := data.FS.ReadFile("jobs/" + entry.Name())
		if err != nil {
			t.Fatal(err)
		}
		want[strings.TrimSuffix(entry.Name(), ".yaml")] = string(text)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("samples (-want +got):\n%s", diff)
	}
}
