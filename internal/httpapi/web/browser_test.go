//go:build browser

package web_test

import (
	"fmt"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/server"
)

// cores returns a jobspec whose cores are asked for on line 6.
func cores(slots, each int, label string) string {
	return fmt.Sprintf("resources:\n  - type: slot\n    count: %d\n    label: %q\n    with:\n      - type: core\n        count: %d\n"+
		"attributes: {system: {duration: 3600}}\n", slots, label, each)
}

func (b *tab) write(jobspec string) {
	b.t.Helper()
	b.click(`#tabs a[href="#submit"]`)
	b.set("#jobspec", jobspec)
}

func (b *tab) cancel(button string) {
	b.t.Helper()
	b.click(button)
	b.click("#confirm-yes")
	b.count("#confirm[open]", 0)
}

func TestSubmitSeeExplainAndCancel(t *testing.T) {
	b := newTab(t)
	b.open("map")
	b.see(".gauge", "72 of 72 free")

	b.write(cores(4, 2, "task"))
	b.click("#send")
	b.see("#result", "Job 1 has its resources")
	b.click("#result a")
	b.see("#map .gauge", "64 of 72 free")
	b.count("#map .leaf.lit", 8)
	b.count("#map .leaf .allocated", 8)

	b.write(cores(72, 1, "all"))
	b.click("#send")
	b.see("#result", "is waiting")
	b.click("#result a")
	b.see(`[data-key^="request"]`, "Too little is free")
	b.see(`[data-key^="request"]`, "in 1 h")
	b.count(".lane .allocated, .lane .estimated", 2)
	b.click(`button[aria-expanded="false"]`)
	b.see("#jobs .explanation", "needs 72 slots; only 64")

	b.cancel(`[aria-label="Cancel job 1"]`)
	b.see("#jobs", "Nothing is waiting")
	b.see(`[data-key^="job "]`, "core 72")

	b.call("PUT /v1/requests/map%233", cores(1, 1, "task"))
	b.cancel(`[aria-label="Cancel request map#3"]`)
	b.see("#jobs", "Nothing is waiting")
	b.cancel(`[aria-label^="Cancel job"]`)
	b.see("#jobs", "No job holds anything")
}

func TestDryRun(t *testing.T) {
	b := newTab(t)
	b.open("submit")
	b.set("#sample", "or_slot")
	b.click("#dry-run")
	b.count(".leaf .shape0", 4*12)
	b.count(".leaf .shape1", 4*(6+1))
	b.count(".leaf .allocated", 0)

	b.write("resources: [{type: node, count: 1, with: [{type: core, count: 3, exclusive: true}]}]")
	b.click("#dry-run")
	b.count(".leaf.lit", 3)

	b.write(cores(1, 100, "task"))
	b.click("#dry-run")
	b.see("#result", "It can never fit this machine")
	b.see(`.notes [data-line="6"]`, "needs 100")
	b.count(".leaf.lit", 0)
	b.click("#result button")
	await(b, "((e) => e.value.slice(e.selectionStart, e.selectionEnd))(document.activeElement)", "      - type: core")

	b.write(cores(0, 1, "task"))
	b.count(".notes li, .marks div", 0)
	b.click("#dry-run")
	b.see(`.notes [data-line="3"]`, "invalid")
}

func TestNotesCoverNoText(t *testing.T) {
	b := newTab(t)
	b.call("POST /v1/match", cores(72, 1, "all"))
	b.open("submit")
	b.write(`resources:
  - {type: or_slot, count: 8, label: cpu, with: [{type: core, count: 12}]}
  - {type: or_slot, count: 8, label: gpu, with: [{type: core, count: 6}, {type: gpu, count: 1}]}`)
	b.click("#dry-run")
	b.see(".notes", "Line 3: needs 6, 0 on offer")
	b.count(".marks div", 2)
	await(b, `document.querySelector(".notes").getBoundingClientRect().top >= document.querySelector(".source").getBoundingClientRect().bottom`, true)
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = "<img src=x onerror=alert(1)>"
	b := newTab(t)
	seen := func(selector string) {
		t.Helper()
		b.see(selector, markup)
		b.count("main img, dialog img", 0)
	}
	b.open("submit")
	b.write(cores(72, 1, markup))
	b.click("#send")
	seen("#result")
	b.click("#result a")
	seen("#map .shapes")

	b.call("PATCH /v1/resources", fmt.Sprintf(`{"paths": ["/tiny0"], "properties": {"note": %q}}`, markup))
	seen(".facts")

	b.call("PUT /v1/requests/"+url.PathEscape(markup), cores(1, 1, markup))
	b.click(`#tabs a[href="#jobs"]`)
	seen("#jobs table")
	seen(".timeline")
	b.click(`[aria-label^="Cancel request"]`)
	seen("#confirm")
	b.press(kb.Escape)

	b.write("resources: [{type: " + markup + ", count: 1}]")
	b.click("#dry-run")
	seen("#result .explanation")
}

func TestTokens(t *testing.T) {
	b := newTab(t, func(o *server.Options, _ *service.Options) {
		o.Tokens = []server.Token{{Name: "guest", Secret: "look", Role: server.Read}, {Name: "ada", Secret: "work", Role: server.Submit}}
	})
	b.open("submit")
	b.count("#token[open]", 1)
	b.press("wrong" + kb.Enter)
	b.see("#token[open]", "does not know that token")
	b.press("look" + kb.Enter)
	b.see("#link", "Live")
	b.count("#send:disabled", 1)
	b.see("#restriction", "may only read")

	b.useToken("work")
	b.click("#send")
	b.see("#result", "Job 1")
	b.click(`#tabs a[href="#jobs"]`)
	b.do(chromedp.Reload())
	b.see("#jobs", "by ada")
}

// newLargeTab serves 16,000 nodes of 4 cores.
func newLargeTab(t *testing.T) *tab {
	return newTab(t, func(_ *server.Options, o *service.Options) {
		machine := graph.NewBuilder(graph.Limits{})
		root := machine.Add(graph.Spec{Type: "cluster", Basename: "cluster", Rank: -1, Size: 1})
		machine.SetRoot(graph.Containment, root)
		for n := range int64(16_000) {
			node := machine.Add(graph.Spec{Type: "node", Basename: "node", ID: n, Rank: n, Size: 1})
			machine.AddEdge(graph.Containment, root, node)
			for c := range int64(4) {
				machine.AddEdge(graph.Containment, node, machine.Add(graph.Spec{Type: "core", Basename: "core", ID: c, Rank: n, Size: 1}))
			}
		}
		var err error
		if o.Graph, err = machine.Build(); err != nil {
			t.Fatal(err)
		}
	})
}

func TestLargeJobsAreSmallDownloads(t *testing.T) {
	// Each has a machine of its own, as where a job lies depends on the jobs before it.
	for name, jobspec := range map[string]string{"slots": cores(12_000, 1, "task"), "nodes": "resources: [{type: node, count: 3000, exclusive: true}]"} {
		t.Run(name, func(t *testing.T) {
			b := newLargeTab(t)
			b.open("submit")
			b.write(jobspec)
			b.click("#dry-run")
			b.see("#result", "Nothing was booked")
			b.see("#result", "core 12,000")
			b.count(".tile.lit", 47)
			b.click("#send")
			b.see("#result", "has its resources")
			b.click("#result a")
			b.see("#map .shapes", "core 12,000")
			b.cancelJobs()
			await(b, `performance.getEntriesByType("resource").filter((e) => e.decodedBodySize > 300_000).map((e) => e.name)`, []string{})
		})
	}
}

func (b *tab) cancelJobs() {
	b.t.Helper()
	b.click(`#tabs a[href="#jobs"]`)
	b.cancel(`[aria-label^="Cancel job"]`)
	b.see("#jobs", "No job holds anything")
}

func TestASlowViewSaysThatItIsLoading(t *testing.T) {
	var slow sync.RWMutex
	b := newTab(t, func(o *server.Options, _ *service.Options) {
		backend := o.Backend
		o.Backend = func() (*service.Service, string) {
			slow.RLock()
			defer slow.RUnlock()
			return backend()
		}
	})
	b.open("map")
	b.see(".gauge", "72 of 72 free")
	func() {
		slow.Lock()
		defer slow.Unlock()
		b.click(".box-head a")
		await(b, `getComputedStyle(document.querySelector("main"), "::before").content`, `"Loading…"`)
	}()
	b.see("h1 [aria-current]", "rack0")
	b.count("main.loading", 0)
}

func TestCaptionsHaveOneMeasure(t *testing.T) {
	b := newLargeTab(t)
	b.call("PATCH /v1/resources", `{"hosts": "node[0-126,128-190]", "status": "down"}`)
	b.call("POST /v1/match", "resources: [{type: node, count: 1, exclusive: true}]\nattributes: {system: {constraints: {hostlist: [node127]}}}")
	b.open("map")
	await(b, `[...document.querySelectorAll(".tile .foot")].slice(0, 4).map((e) => e.textContent)`, []string{"0% free", "0% free", "2% free", "100% free"})
}

func TestLargeMachineByKeyboard(t *testing.T) {
	b := newLargeTab(t)
	b.call("POST /v1/match", "resources: [{type: slot, count: 1, label: x, with: [{type: core, count: 3}]}]\nattributes: {system: {constraints: {hostlist: [node65]}}}")
	b.open("map?job=1")
	b.see(".tile.lit", "node64 – node127")
	b.count(".tile", 1)
	b.click(".tile")
	b.see(".tile.lit", "node65")
	b.click(".tile")
	b.count(".leaf.lit", 3)

	b.click(`#tabs a[href="#map"]`)
	b.count(".tile", 250)
	b.do(chromedp.Focus(chromedp.CSS(".tile")))
	b.press(kb.ArrowRight)

	// An update must not take the focus away.
	b.call("PATCH /v1/resources", `{"hosts": "node[0-63]", "status": "down"}`)
	b.count(".tile .down", 1)
	b.press(kb.Enter)
	b.count(".tile", 64)
	b.see(".gauge", "253 of 256 free")
	b.do(chromedp.Focus(chromedp.CSS(".tile")))
	b.press(kb.ArrowRight + kb.Enter)
	b.see("h1 [aria-current]", "node65")
	b.count(".leaf .allocated", 3)
}

func TestWorkersAndClasses(t *testing.T) {
	b := newTab(t)
	b.open("workers")
	b.see("#workers", "No worker has registered")
	b.call("PUT /v1/workers/w1", `{"total": {"cpu_milli": 4000}, "default_slots": 4}`)
	b.call("PUT /v1/requests/r1?wait=30s", `{"profile": {"cpu_milli": 1000}, "tasks": 3}`)
	b.see("#workers tbody", "1 in use, 3 free")
	b.see("#workers tbody", "3 tasks")

	b.click(`#tabs a[href="#jobs"]`)
	b.click(`[data-key="job 1"] a`)
	b.see(`#workers [data-key="Job 1"]`, "w1")
	b.count("#workers .squares .mark", 1)
	b.open("map?job=1")
	b.see("#map", "It is a slot on the worker w1")

	b.click(`#tabs a[href="#qos"]`)
	b.see("#qos", "No workload is reporting")
	for range 3 {
		b.call("POST /v1/qos", `{"worker": "w1", "workloads": [
			{"name": "a", "class": "gold", "events": {"arrivals": 100, "completions": 100, "violations": 50, "queue": 0}},
			{"name": "b", "class": "bronze", "events": {"arrivals": 100, "completions": 100, "violations": 0, "queue": 0}}]}`)
		b.qosClock.Advance(time.Second)
	}
	b.see(`[data-key="gold"]`, "50% late")
	b.see(`[data-key="gold"]`, "over target")
	b.see(`[data-key="bronze"] strong`, "0%")
}

func TestClassesDoNotContradictThemselves(t *testing.T) {
	b := newTab(t)
	b.call("PUT /v1/workers/w1", `{"total": {"cpu_milli": 1000}}`)
	b.call("PUT /v1/workers/w2", `{"total": {"cpu_milli": 4000}}`)
	for range 4 {
		b.call("POST /v1/qos", `{"worker": "w1", "workloads": [
			{"name": "a", "class": "gold", "events": {"arrivals": 60, "completions": 59, "violations": 4, "queue": 1}},
			{"name": "b", "class": "bronze", "events": {"arrivals": 60, "completions": 59, "violations": 4, "queue": 1}}]}`)
		b.call("POST /v1/qos", `{"worker": "w2", "workloads": [
			{"name": "c", "class": "silver", "cpu_seconds": 0.01, "events": {"arrivals": 5, "completions": 5, "violations": 0, "queue": 0}}]}`)
		b.qosClock.Advance(time.Second)
	}
	b.open("qos")
	b.see(`[data-key="bronze"] .warn`, "no caps will meet this target")
	b.see(`[data-key="bronze"] .badge`, "at risk")
	b.see(`[data-key="bronze"] dd`, "none reported")
	b.see(`[data-key="silver"] .badge`, "within target")
	b.see(`[data-key="silver"] dd`, "under 0.1")
}

func TestNothingOverflowsANarrowScreen(t *testing.T) {
	b := newTab(t)
	b.call("POST /v1/match", cores(72, 1, "task"))
	b.call("PUT /v1/requests/waiting", cores(1, 1, "task"))
	b.call("PUT /v1/workers/w1", `{"total": {"cpu_milli": 4000}}`)
	b.do(chromedp.EmulateViewport(360, 700))
	b.open("map")
	for _, view := range []string{"jobs", "submit", "sharing", "history", "workers", "qos", "map"} {
		b.click(`#tabs a[href="#` + view + `"]`)
		b.count("#"+view+" h1", 1)
		await(b, "document.documentElement.scrollWidth <= document.documentElement.clientWidth", true)
	}
}
