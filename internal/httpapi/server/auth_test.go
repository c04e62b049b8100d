package server

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

func withTokens(o *Options, _ *service.Options) {
	o.Tokens = []Token{{"rita", "read", Read}, {"sam", "submit", Submit}, {"sue", "other", Submit}, {"ada", "admin", Admin}}
}

func (s *site) as(secret string) *site { return s.with("Authorization", "Bearer "+secret) }

// leastRole states the rules afresh, so that a slip in the table of routes shows.
func leastRole(route string) Role {
	method, pattern, _ := strings.Cut(route, " ")
	switch {
	case slices.Contains([]string{"/", "/healthz", "/readyz", "/openapi.yaml"}, pattern):
		return public
	case pattern == "/v1/backup", pattern == "/v1/drains/{id}", method != "GET" && pattern == "/v1/resources":
		return Admin
	case method == "GET":
		return Read
	}
	return Submit
}

func TestEveryRouteWithEveryToken(t *testing.T) {
	s := newSite(t, withTokens, withPage)
	for _, route := range s.walk() {
		need := leastRole(route)
		for i, test := range []struct {
			name   string
			client *site
			role   Role
		}{
			{"no token", s, public}, {"a wrong token", s.as("admi"), public}, {"an empty token", s.as(""), public},
			{"another scheme", s.with("Authorization", "Basic admin"), public},
			{"read", s.as("read"), Read}, {"submit", s.as("submit"), Submit}, {"admin", s.as("admin"), Admin},
		} {
			// Even a cancel makes its caller the owner of an id, so each caller has its own.
			line := strings.ReplaceAll(route, "{id}", strconv.Itoa(i+1))
			want := 0 // any other
			if test.role == public && need != public {
				want = 401
			} else if test.role.rank() < need.rank() {
				want = 403
			}
			a := test.client.send(line, "")
			if denied := a.status == 401 || a.status == 403; denied != (want != 0) || denied && a.status != want || a.status == 500 {
				t.Errorf("%s with %s gave %d %s; it needs the role %q", line, test.name, a.status, a.body, need)
			}
			same(t, "whether there is a challenge", want == 401, a.header.Get("WWW-Authenticate") != "")
		}
	}
}

func TestSubmitterChangesOnlyItsOwn(t *testing.T) {
	s := newSite(t, withTokens)
	owner, other := s.as("submit"), s.as("other")
	same(t, "the owner", "sam", fetch[api.Job](owner, 201, "POST /v1/match", cores(1, 10)).Owner)
	owner.must(201, "PUT /v1/requests/r", cores(1, 10))
	owner.addWorker("w", 5)
	owner.must(201, "POST /v1/dataflows?id=d", lopsided)
	other.refused(api.CodeForbidden, "PATCH /v1/jobs/1", `{"end": 1900000000}`)
	other.refused(api.CodeForbidden, "PATCH /v1/workers/w", `{"blocked": true}`)
	other.refused(api.CodeForbidden, "POST /v1/workers/w/heartbeat", "")
	for i, path := range []string{"jobs/1", "requests/r", "dataflows/d", "workers/w"} {
		other.must(200, "GET /v1/"+path, "")
		other.refused(api.CodeForbidden, "DELETE /v1/"+path, "")
		[]*site{owner, s.as("admin")}[i%2].must(204, "DELETE /v1/"+path, "")
	}
}

func TestWithoutTokensOnlyLocalCallersAreServed(t *testing.T) {
	s := newSite(t, withPage)
	port := s.http.URL[strings.LastIndex(s.http.URL, ":"):]
	for _, foreign := range [][2]string{
		{"Host", "example.test"}, {"Host", "localhost.example.test" + port}, {"Host", "127.0.0.1.example.test"},
		{"Origin", "http://example.test" + port}, {"Origin", "null"}, {"Origin", "http://localhost:1"}, {"Sec-Fetch-Site", "cross-site"},
	} {
		for _, route := range s.walk() {
			if route != "GET /" || foreign[0] != "Sec-Fetch-Site" { // a link may lead to the page
				s.with(foreign[0], foreign[1]).refused(api.CodeForbidden, strings.ReplaceAll(route, "{id}", "1"), cores(1, 10))
			}
		}
	}
	for _, own := range [][2]string{{"Host", "LocalHost" + port}, {"Host", "[::1]" + port}, {"Origin", s.http.URL}, {"Sec-Fetch-Site", "same-origin"}} {
		s.with(own[0], own[1]).must(201, "POST /v1/match", cores(1, 10))
	}
	newSite(t, withTokens).as("submit").with("Host", "example.test").must(201, "POST /v1/match", cores(1, 10))
}

func TestBadOptions(t *testing.T) {
	for want, options := range map[string]Options{
		"needs a name":       {Tokens: []Token{{"", "s", Read}}},
		"needs a secret":     {Tokens: []Token{{"a", "", Read}}},
		`the role "root"`:    {Tokens: []Token{{"a", "s", "root"}}},
		`the role ""`:        {Tokens: []Token{{"a", "s", ""}}},
		"of an earlier one":  {Tokens: []Token{{"a", "s", Read}, {"b", "s", Admin}}},
		"cannot be negative": {Limits: Limits{Parsers: -1}},
	} {
		options.Backend = func() (*service.Service, string) { return nil, "" }
		_, err := New(options)
		graphtest.WantError(t, err, want)
	}
}

func TestAWithdrawnTokenEndsItsStream(t *testing.T) {
	s := newSite(t, func(o *Options, _ *service.Options) { o.Tokens = []Token{{Name: "a", Secret: "old", Role: Admin}} })
	old := s.with("Authorization", "Bearer old")
	stream, err := old.open(t.Context(), "GET /v1/events", "")
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Body.Close()
	access, err := NewAccess([]Token{{Name: "a", Secret: "new", Role: Admin}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	s.server.SetAccess(access)
	old.refused(api.CodeUnauthorized, "GET /v1/jobs", "")
	s.with("Authorization", "Bearer new").must(201, "POST /v1/match", cores(1, 10))
	heard, err := io.ReadAll(stream.Body)
	if err != nil || strings.Contains(string(heard), "job_allocated") {
		t.Errorf("the stream gave %q and %v, want it to end with no event", heard, err)
	}
}

func TestACallerIsToldItsNameAndRole(t *testing.T) {
	same(t, "with a token", api.Caller{Name: "sam", Role: "submit"}, fetch[api.Caller](newSite(t, withTokens).as("submit"), 200, "GET /v1/caller", ""))
	same(t, "without tokens", api.Caller{Role: "admin"}, fetch[api.Caller](newSite(t), 200, "GET /v1/caller", ""))
}
