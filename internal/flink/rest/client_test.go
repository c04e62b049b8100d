package rest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestURLsOfAJob(t *testing.T) {
	const id = "0123456789abcdef0123456789abcdef"
	for address, base := range map[string]string{
		"http://127.0.0.1:8081/jobs/" + id:                          "http://127.0.0.1:8081",
		"http://127.0.0.1:8081/v1/jobs/" + id + "/plan?x=1":         "http://127.0.0.1:8081/v1",
		"https://127.0.0.1/flink/#/job/running/" + id + "/overview": "https://127.0.0.1/flink/",
		"http://127.0.0.1/#/job/" + id:                              "http://127.0.0.1/",
	} {
		c, got, err := NewForJob(address)
		if err != nil || got != id || c.base.String() != base {
			t.Errorf("%s: got the job %q of %+v, and %v", address, got, c, err)
		}
	}
	for _, address := range []string{"127.0.0.1:8081/jobs/" + id, "http://127.0.0.1/jobs/" + id + "0", "http://127.0.0.1/#/overview", "http:///jobs/" + id} {
		if _, _, err := NewForJob(address); err == nil {
			t.Errorf("%s is taken for a job", address)
		}
	}
}

func TestErrorsAreOneLineWithoutThePassword(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "secret" || r.URL.EscapedPath() != "/taskmanagers/a%2Fb" {
			t.Errorf("got the password %q for %s", password, r.URL)
		}
		w.WriteHeader(http.StatusInternalServerError)
		fmt.Fprint(w, `{"errors": ["Internal server error.", "<Exception on server side:\nUnknownTaskExecutorException: none\n\tat here"]}`)
	}))
	c, err := New(strings.Replace(server.URL, "//", "//user:secret@", 1))
	if err != nil {
		t.Fatal(err)
	}
	_, refused := c.SlotsOfJob(t.Context(), "a/b", "")
	server.Close()
	_, away := c.Jobs(t.Context())
	if !strings.HasSuffix(fmt.Sprint(refused), "status 500: UnknownTaskExecutorException: none") || away == nil || strings.Contains(fmt.Sprint(refused, away), "secret") {
		t.Errorf("got %v and %v", refused, away)
	}
}
