//go:build browser

package web_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/server"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
)

// newSharedTab serves tiny to ada and bob, with two queues and a quota. The page has an admin's token.
func newSharedTab(t *testing.T, configure ...func(*server.Options, *service.Options)) *tab {
	b := newTab(t, slices.Insert(configure, 0, func(front *server.Options, back *service.Options) {
		front.Tokens = []server.Token{{Name: "root", Secret: "root", Role: server.Admin}, {Name: "ada", Secret: "ada", Role: server.Submit},
			{Name: "bob", Secret: "bob", Role: server.Submit}, {Name: "eve", Secret: "eve", Role: server.Read}}
		back.Config.Queues = []scheduler.QueueConfig{{Name: "batch", Default: true}, {Name: "debug", MaxTime: 2 * time.Hour}}
		back.Config.Owners = []scheduler.OwnerConfig{{Name: "ada", Max: machine.Amounts{"core": 60}, Share: 1}, {Name: "bob", Share: 3}}
		back.Config.FairShare = &scheduler.FairShare{HalfLife: time.Hour}
	})...)
	b.signIn()
	return b
}

func (b *tab) useToken(secret string) {
	b.t.Helper()
	b.click("#change-token")
	b.press(secret + kb.Enter)
}

func (b *tab) search(text string) {
	b.t.Helper()
	b.set("#search-box input", text)
	b.do(chromedp.Focus(chromedp.CSS("#search-box input")))
	b.press(kb.Enter)
	b.see("#search h1", text)
}

func TestSearchAndFilters(t *testing.T) {
	b := newSharedTab(t)
	for range 55 {
		b.as("ada").call("POST /v1/match", cores(1, 1, "task"))
	}
	b.as("bob").call("POST /v1/match", "resources: [{type: slot, count: 1, label: a, with: [{type: core, count: 1}]}]\nattributes: {system: {queue: debug, duration: 60}}")
	b.as("bob").call("PUT /v1/requests/f2Xk?timeout=none", cores(72, 1, "all"))
	b.call("DELETE /v1/jobs/7", "")

	for text, want := range map[string]string{"54": `[data-key="job 54"]`, "7": `[data-key="past 7"]`, "ƒ2Xk": `[data-key="request f2Xk"]`, "..": ".empty", "a/b?": ".empty"} {
		b.search(text)
		b.count("#search "+want, 1)
	}
	b.search("NODE1")
	b.click(`[data-key^="vertex"] a`)
	b.see("h1 [aria-current]", "node1")
	b.search("ada")
	b.see("#search", "ada has 54 jobs, and 0 waiting")
	b.click("#search p a")
	b.see("#jobs", "50 of 54 jobs")
	b.see("#jobs", "Nothing that waits passes")

	b.set(`.filters [name="owner"]`, "")
	b.set(`.filters [name="queue"]`, "debug")
	b.click(".filters button")
	b.count(`[data-key^="job "]`, 1)
	b.see(`[data-key="job 56"]`, "by bob in debug")
	b.click(".filters a")
	b.see("#jobs", "50 of 55 jobs")

	b.visit("sharing")
	b.see(`[data-key="queue debug"]`, "at most 2 h")
	b.see(`[data-key="owner ada"]`, "core 54 of 60")
	b.see(`[data-key="owner bob"]`, "of a share of 75%")
}

func TestSearchSaysWhatIsOutOfService(t *testing.T) {
	const states = `[...document.querySelectorAll('[data-key^="vertex"] td:nth-child(2)')].map((e) => e.textContent)`
	b := newTab(t)
	b.call("POST /v1/match", "resources: [{type: node, count: 1, exclusive: true}]\nattributes: {system: {constraints: {hostlist: [node1]}}}")
	b.call("PATCH /v1/resources", `{"hosts": "node1", "status": "down", "reason": "fan"}`)
	b.open("search?q=node")
	await(b, states, []string{"", "draining fan"})
	b.call("PATCH /v1/resources", `{"paths": ["/tiny0/rack0"], "status": "down", "reason": "power"}`)
	await(b, states, []string{"down power", "draining fan"})
}

func (b *tab) agree() {
	b.t.Helper()
	b.click("#confirm-yes")
	b.count("#confirm", 0)
}

func TestAnAdminDrainsHoldsAndReprioritises(t *testing.T) {
	b := newSharedTab(t)
	b.as("bob").call("POST /v1/match", cores(72, 1, "all"))
	for _, id := range []string{"first", "second"} {
		b.as("bob").call("PUT /v1/requests/"+id+"?timeout=none", cores(1, 1, "task"))
	}
	b.visit("jobs")
	b.click(`[aria-label="Change the priority of request second"]`)
	b.set("#priority", "9")
	b.agree()
	b.see(`[data-key^="request"]:first-child`, "second")
	b.click(`[aria-label="Hold request first"]`)
	b.agree()
	b.see(`[data-key="request first"]`, "It is held")
	b.click(`[aria-label="Release request first"]`)
	b.agree()
	b.miss(`[data-key="request first"]`, "It is held")

	b.search("node1")
	b.click(`[data-key^="vertex"] a`)
	b.click(`[aria-label="Drain node1"]`)
	b.set("#reason", "fan")
	b.agree()
	b.see(".facts .flag", "draining")
	b.see(`[data-key^="down "]`, "fan")
	b.click(`[aria-label="Resume node1"]`)
	b.agree()
	b.count(".flag", 0)

	b.click(`[aria-label="Drain node1"]`)
	b.set("#reason", "firmware")
	b.set("#until", "2020-01-02T15:04")
	b.count("#until:invalid", 1)
	for field, ahead := range map[string]time.Duration{"#from": 72 * time.Hour, "#until": 96 * time.Hour} {
		b.set(field, time.Now().Add(ahead).Format("2006-01-02T15:04"))
	}
	b.agree()
	b.visit("jobs")
	b.count(".lane i.maintenance", 1)
	b.see(`[data-key^="window"]`, "node1firmwarein 3 daysin 4 days")
	b.cancel(`[aria-label="Cancel the window on node1"]`)
	b.count(".maintenance", 0)

	b.click(`[aria-label="Hold request first"]`)
	b.call("DELETE /v1/requests/first", "")
	b.click("#confirm-yes")
	b.see("#confirm-fault", "first")
	b.see("#confirm-no", "Back")
}

func TestThePageOffersOnlyWhatATokenMayDo(t *testing.T) {
	b := newSharedTab(t)
	b.as("ada").call("POST /v1/match", cores(36, 1, "half"))
	b.as("bob").call("POST /v1/match", cores(36, 1, "half"))
	b.as("bob").call("PUT /v1/requests/next?timeout=none", cores(1, 1, "task"))
	b.call("PATCH /v1/resources", `{"hosts": "node1", "status": "down"}`)
	offers := func(view string, want ...string) {
		t.Helper()
		b.visit(view)
		await(b, `[...document.querySelectorAll("main button[aria-label], #dry-run:enabled, #send:enabled")].map((e) => e.ariaLabel ?? e.textContent)`, want)
	}
	offers("map", "Drain tiny0", "Resume node1")
	offers("jobs", "Hold request next", "Change the priority of request next", "Cancel request next", "Cancel job 1", "Cancel job 2")
	b.useToken("ada")
	offers("jobs", "Cancel job 1")
	offers("map")
	offers("submit", "Dry run", "Submit")
	b.useToken("eve")
	offers("submit")
	b.see("#restriction", "may only read")
	offers("jobs")
	b.miss("th", "Action")
}

func TestALateAnswerAboutAnEarlierTokenIsIgnored(t *testing.T) {
	b := newSharedTab(t)
	b.visit("submit")
	// The page gets the answer about eve's token only when the test lets it.
	b.do(chromedp.Evaluate[chromedp.Void](`{
		const plain = fetch;
		window.fetch = async (url, init) => {
			const response = await plain(url, init);
			if (url !== "v1/caller" || init.headers.get("Authorization") !== "Bearer eve") return response;
			const caller = await response.json();
			response.json = () => new Promise((resolve) => (window.deliver = () => resolve(caller)));
			window.fetch = plain;
			return response;
		};
	}`))
	b.useToken("eve")
	await(b, "typeof deliver", "function")
	b.useToken("ada")
	b.count("main.loading", 0)
	b.do(chromedp.Evaluate[chromedp.Void]("deliver()"))
	b.visit("jobs")
	b.visit("submit")
	b.count("#send:enabled", 1)
}

func TestUnderFluxThePageOffersOnlyDryRuns(t *testing.T) {
	b := newTab(t, func(front *server.Options, _ *service.Options) { front.FluxOffline = func() error { return nil } })
	b.open("submit")
	b.see("#restriction", "flux submit")
	b.count("#send:disabled", 1)
	b.click("#dry-run")
	b.see("#result", "It fits now")
	b.visit("map")
	b.count("main button", 0)
	b.visit("jobs")
	b.see("#jobs", "flux cancel")
}

func TestHistoryPlotsUtilisationAndWaits(t *testing.T) {
	clock := service.NewFakeClock(time.Now().Add(-2 * time.Hour))
	b := newSharedTab(t, func(_ *server.Options, o *service.Options) { o.Clock = clock })
	b.as("bob").call("POST /v1/match", cores(72, 1, "all"))
	b.as("ada").call("PUT /v1/requests/next?timeout=none", cores(36, 1, "half"))
	for id := 1; id <= 2; id++ {
		clock.Advance(time.Hour)
		b.call(fmt.Sprint("DELETE /v1/jobs/", id), "")
		b.call("GET /v1/requests/next?wait=30s", "")
	}
	b.visit("history")
	b.see(`[data-key="Utilisation of core"]`, "6.25% in all")
	await(b, `((shares) => [shares[1], shares.at(-2)])([...document.querySelectorAll('[data-key="Utilisation of core"] i')].map((e) => e.style.getPropertyValue("--share")))`, []string{"1", "0.5"})
	b.see(`[data-key="Mean wait"]`, "2 started · mean 30 min · longest 1 h")
	b.count(`[data-key="Mean wait"] i`, 1)
	b.see(`[data-key="past 2"]`, "1 h1 h")
	b.see(`[data-key="Jobs that ended"]`, "2 ended")
	b.open("history?owner=bob")
	b.count(`[data-key^="past "]`, 1)
	b.see(`[data-key="Jobs that ended"]`, "1 ended")
	b.open("map?job=2")
	b.see("#map", "Job 2 has ended")
}
