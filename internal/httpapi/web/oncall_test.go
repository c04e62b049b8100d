//go:build browser

package web_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/server"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
)

func readData(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile("../../../data/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// racks returns tiny with 176 racks of 64 nodes, which have 2 cores, 2 GPUs and 4 GB each.
func racks(t *testing.T) []byte {
	recipe := readData(t, "tiny.graphml")
	for target, count := range map[string]string{"rack": "176", "node": "64", "core": "1", "memory": "1"} {
		scale := regexp.MustCompile(`(target="` + target + `">\s*<data key="multi_scale">)\d+`)
		recipe = scale.ReplaceAll(recipe, []byte("${1}"+count))
	}
	return recipe
}

func wholeNodes(n int) string {
	return fmt.Sprintf("resources: [{type: node, count: %d, exclusive: true}]\nattributes: {system: {duration: 14400}}", n)
}

func (b *tab) visit(view string) {
	b.t.Helper()
	b.click(`#tabs a[href="#` + view + `"]`)
	b.count("main:not(.loading) > #"+view+" h1", 1)
}

// repeat makes a call now and then at intervals, until the test ends or the function that it returns is called.
func (b *tab) repeat(interval time.Duration, line, body string) (stop func()) {
	b.t.Helper()
	b.call(line, body)
	done := make(chan struct{})
	var calling sync.WaitGroup
	calling.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(interval):
				if err := b.try(line, body); err != nil {
					b.t.Error(err)
				}
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		calling.Wait()
	})
	b.t.Cleanup(stop)
	return stop
}

// report keeps sending the events of a worker's workloads.
func (b *tab) report(worker, workloads string) (stop func()) {
	b.t.Helper()
	return b.repeat(50*time.Millisecond, "POST /v1/qos", fmt.Sprintf(`{"worker": %q, "workloads": [%s]}`, worker, workloads))
}

func TestTroubleShows(t *testing.T) {
	tell(t,
		story{name: "drains", settings: "policy: low", graph: racks(t), test: func(b deployment) {
			b.call("POST /v1/match", wholeNodes(3000))
			b.call("PATCH /v1/resources", `{"hosts": "node70", "status": "down", "reason": "fan failed"}`)
			b.visit("map")
			b.see(".facts .flag", "1 draining")
			b.see(".gauge", "2 draining")
			b.see(".tile.troubled", "rack1")
			b.see(".tile .flag", "1 draining")
			b.see(`[data-key^="down "]`, "fan failed")

			b.call("PATCH /v1/resources", `{"hosts": "node5000", "status": "down", "reason": "no boot"}`)
			b.call("POST /v1/match", wholeNodes(5448))
			b.see(".tile .flag", "1 down")
			await(b.tab, `[...document.querySelectorAll(".tile .flag")].map((e) => e.offsetWidth > 50)`, []bool{true, true})
			b.click(".tile.troubled")
			b.see("h1 [aria-current]", "rack1")
			b.see(".facts .flag", "1 draining")
			b.see(".box-head:has(.flag)", "node70draining")
			b.visit("map")
			b.see(`[data-key^="down "]:last-child`, "node5000") // the rack's list has gone
			b.click(`[data-key^="down "]:last-child a`)
			b.see("h1 [aria-current]", "node5000")
			b.see(`[data-key^="down "]`, "no boot")
		}},
		story{name: "worker", settings: "heartbeat_timeout: 5s", test: func(b deployment) {
			b.visit("workers")
			// It beats late, and goes on so until the page has seen that.
			stop := b.repeat(4*time.Second, "PUT /v1/workers/w1", `{"total": {"cpu_milli": 4000}, "default_slots": 4}`)
			b.call("PUT /v1/requests/r1?wait=30s", `{"profile": {"cpu_milli": 1000}}`)
			b.see(`[data-key="w1"] .badge.bad`, "silent for ")
			stop()
			b.see(`[data-key="lost w1"] .badge`, "lost")
			b.see(`[data-key="lost w1"]`, "heartbeat")
			b.search("w1")
			b.see(`#search [data-key="lost w1"]`, "heartbeat")
		}},
		story{name: "server", settings: "keep_alive: 200ms", test: func(b deployment) {
			b.visit("map")
			b.whilePaused(func() {
				b.see("#link", "No answer")
				b.see("#trouble", "has not answered since")
				b.see("#trouble", "may be out of date")
			})
			b.see("#link", "Live")
			b.count("#trouble:empty", 1)
		}},
		story{name: "class", settings: "qos: {period: 200ms}", test: func(b deployment) {
			b.call("PUT /v1/workers/w1", `{"total": {"cpu_milli": 1000}}`)
			stop := b.report("w1", `{"name": "a", "class": "gold", "events": {"arrivals": 60, "completions": 59, "violations": 4, "queue": 1}},
				{"name": "b", "class": "bronze", "events": {"arrivals": 60, "completions": 59, "violations": 4, "queue": 1}}`)
			b.see(`[data-key="bronze"] .badge`, "at risk")
			stop()
			b.see(`[data-key="bronze"] .badge`, "no reports")
			b.miss(`[data-key="bronze"]`, "% late")
			await(b.tab, `Math.min(...[...document.querySelectorAll('[data-key="bronze"] .chart i')].map((e) => e.style.getPropertyValue("--age"))) > 3`, true)
		}},
		story{name: "gpu", graph: regexp.MustCompile(`(target="cpu-rack">\s*<data key="multi_scale">)1`).ReplaceAll(readData(t, "mixed.graphml"), []byte("${1}80")), test: func(b deployment) {
			b.visit("map")
			b.click(`.gauge[data-key="gpu"]`)
			await(b.tab, `Object.entries(Object.groupBy(document.querySelectorAll(".tile .foot"), (e) => e.textContent)).map(([text, all]) => all.length + " " + text)`,
				[]string{"80 no gpu", "1 100% free"})
		}},
	)
}

func TestItSaysWhatIsSo(t *testing.T) {
	tell(t,
		story{name: "submit", test: func(b deployment) {
			for i, how := range []string{"queue", "allocate"} {
				b.write(cores(1, 1, "task"))
				b.set("#how", how)
				// The second click comes as soon as the first has been answered.
				b.do(chromedp.Evaluate[chromedp.Void](`new MutationObserver((_, observer) => {
					if (document.querySelector(".editor").ariaBusy === "true") return;
					observer.disconnect();
					document.querySelector("#send").click();
					document.body.dataset.clicks = document.querySelector("#how").value;
				}).observe(document.querySelector(".editor"), { attributes: true })`))
				b.click("#send")
				b.count(`body[data-clicks="`+how+`"] .editor[aria-busy="false"]`, 1)
				b.see("#result", fmt.Sprintf("Job %d has its resources", i+1))
			}
			b.visit("jobs")
			b.count(`[data-key^="job "]`, 2)
			b.cancel(`[aria-label="Cancel job 2"]`)
			b.visit("submit")
			b.see("#result", "Job 2 has ended")
			b.count(".leaf.lit", 0)

			b.write(cores(1, 500, "task"))
			b.set("#how", "queue")
			b.click("#send")
			b.see("#result", "It can never fit")
			b.see(`.notes [data-line="6"]`, "needs 500")
			b.visit("jobs")
			b.see("#jobs", "Nothing is waiting")
		}},
		story{name: "tasks", test: func(b deployment) {
			for _, id := range []string{"w1", "w2"} {
				b.call("PUT /v1/workers/"+id, `{"total": {"cpu_milli": 2000}, "default_slots": 2}`)
			}
			b.call("POST /v1/dataflows?mode=tasks&wait=30s", string(readData(b.t, "plans/skewed.json")))
			b.visit("workers")
			b.see(`[data-key="w1"]`, "6 tasks, load 20")
		}},
		story{name: "rates", settings: "qos: {period: 200ms, classes: [{name: gold, deadline: 50ms, target: 0.02}, {name: silver, deadline: 1s, target: 0.0125}]}", test: func(b deployment) {
			b.call("PUT /v1/workers/w1", `{"total": {"cpu_milli": 4000}}`)
			b.report("w1", `{"name": "a", "class": "gold", "events": {"arrivals": 10000, "completions": 10000, "violations": 204, "queue": 0}},
				{"name": "b", "class": "silver", "events": {"arrivals": 100000, "completions": 100000, "violations": 1251, "queue": 0}}`)
			b.see(`[data-key="gold"]`, "over target2.04% late. The target is 2% ")
			b.see(`[data-key="silver"]`, "over target1.251% late. The target is 1.25% ")
		}},
		story{name: "cancel", test: func(b deployment) {
			for range 2 {
				b.call("POST /v1/match", cores(1, 1, "task"))
			}
			b.visit("jobs")
			b.click(`[aria-label="Cancel job 1"]`)
			b.whilePaused(func() {
				b.click("#confirm-yes")
				b.see("#confirm", "waiting for the service")
				b.count("#confirm-yes:disabled", 1)
				b.miss("#confirm", "Keep it")
				b.click("#confirm-no")
				b.count("#confirm", 0)
				b.click(`[aria-label="Cancel job 2"]`)
			})
			b.count(`[data-key^="job "]`, 1)
			b.see("#confirm[open]", "Cancel job 2?")

			// A refusal that comes after the dialog has closed is not lost.
			b.whilePaused(func() {
				b.call("DELETE /v1/jobs/2", "")
				b.click("#confirm-yes")
				b.click("#confirm-no")
			})
			b.see("#notices", "Cancel job 2: There is no job 2")
		}},
		story{name: "drafts", test: func(b deployment) {
			const text = `document.querySelector("#jobspec")?.value`
			b.write("first")
			b.set("#sample", "gpu")
			await(b.tab, text, string(readData(b.t, "jobs/gpu.yaml")))
			b.write("second")
			b.reload()
			await(b.tab, text, "second")
			b.set("#sample", "your text 1")
			await(b.tab, text, "first")
		}},
		story{name: "forget", test: func(b deployment) {
			b.as("ada").call("POST /v1/match", cores(1, 1, "task"))
			b.write("ada's secret")
			b.open("jobs?owner=ada")
			b.see("#jobs", "by ada")
			b.click("#change-token")
			b.click("#forget-token")
			b.see("main", "This service needs a token")
			await(b.tab, `/\bada/.test(document.documentElement.outerHTML + location.href + JSON.stringify(sessionStorage))`, false)

			// This is now as on a first visit.
			b.miss("body", "Authorization")
			b.click("#close-token")
			b.click(`#tabs a[href="#jobs"]`)
			b.see("#tabs [aria-current]", "Jobs")
			b.count("#token[open]", 0)
			b.click("main button")
			b.press("bob" + kb.Enter)
			b.see("#jobs", "by ada")
		}},
	)
}

func TestARequestThatTimesOutIsWarnedOfAndListed(t *testing.T) {
	b := newTab(t)
	b.call("POST /v1/match", cores(72, 1, "all"))
	b.call("PUT /v1/requests/hasty?timeout=10m", cores(1, 1, "task"))
	b.call("PUT /v1/requests/gone?timeout=1ms&wait=30s", cores(1, 1, "task"))
	b.call("PUT /v1/requests/huge?mode=batch", cores(500, 1, "task"))
	b.call("PUT /v1/requests/held?timeout=10m", cores(1, 1, "task"))
	b.call("PATCH /v1/requests/held", `{"held": true}`)
	b.open("jobs")
	b.see(`[data-key="request hasty"] .warn`, "will time out")
	b.see(`[data-key="request huge"] .warn`, "will time out")
	b.see(`[data-key="request held"] .warn`, "will time out unless")
	b.see(`[data-key^="failure"]`, "gonetimed out")
}

func TestAnOwnersTimeoutsAreNotLostAmongOthers(t *testing.T) {
	b := newSharedTab(t)
	b.as("bob").call("POST /v1/match", cores(72, 1, "all"))
	b.as("ada").call("PUT /v1/requests/hers?timeout=1ms&wait=30s", cores(1, 1, "task"))
	for i := range 20 {
		b.as("bob").call(fmt.Sprintf("PUT /v1/requests/his%d?timeout=1ms&wait=30s", i), cores(1, 1, "task"))
	}
	b.visit("jobs")
	b.see(`[data-key^="Left"]`, "20 of 21 lately")
	b.open("jobs?owner=ada")
	b.count(`[data-key^="failure"]`, 1)
	b.see(`[data-key^="failure"]`, "hers")
}

func TestALimitHasItsLine(t *testing.T) {
	const jobspec = "resources:\n- type: slot\n  count: %d\n  label: a\n  with: [{type: %s, count: 1}]\nattributes:\n  system:\n    queue: %s\n    duration: %d\n"
	b := newSharedTab(t, func(_ *server.Options, o *service.Options) {
		o.Config.Queues = append(o.Config.Queues, scheduler.QueueConfig{Name: "small", Max: machine.Amounts{"core": 2}},
			scheduler.QueueConfig{Name: "bobs", Owners: []string{"bob"}})
	})
	b.as("ada").call("POST /v1/match", cores(10, 1, "task"))
	b.useToken("ada")
	for _, c := range []struct{ text, why, note string }{
		{fmt.Sprintf(jobspec, 1, "core", "debug", 9000), "would last", "Line 9: over limit"},
		{fmt.Sprintf(jobspec, 3, "core", "small", 60), "needs 3 of", "Line 5: over limit"},
		{fmt.Sprintf(jobspec, 1, "node", "small", 60), "needs 36 of", "Line 1: over limit"},
		{fmt.Sprintf(jobspec, 61, "core", "batch", 60), "alone needs", "Line 5: over limit"},
		{fmt.Sprintf(jobspec, 55, "core", "batch", 60), "it holds 10", "Line 5: over quota"},
		{fmt.Sprintf(jobspec, 1, "core", "bobs", 60), "may not use", "Line 8: forbidden"},
	} {
		b.write(c.text)
		b.click("#dry-run")
		b.see("#result", c.why)
		b.see(".notes", c.note)
	}
}

func TestAnAttributeAtFaultHasItsLine(t *testing.T) {
	b := newSharedTab(t)
	b.write("# alternatives: none\nresources: [{type: node, count: 1}]\nattributes:\n  user: {alternatives: x}\n  system:\n    alternatives: bogus\n")
	b.click("#dry-run")
	b.see("#result", `no selector "bogus"`)
	b.count(`.notes [data-line="6"]`, 1)
	b.write(`{"resources": [{"type": "node", "count": 1}],` + "\n" + `"attributes": {"system": {"queue": "bogus"}}}`)
	b.click("#send")
	b.count(`.notes [data-line="2"]`, 1)
}

func TestAmountsAndTimesAreWhole(t *testing.T) {
	const memory = "resources: [{type: slot, count: 1, label: a, with: [{type: memory, count: %d}]}]\nattributes: {system: {duration: 60}}"
	b := newTab(t)
	b.call(fmt.Sprint("POST /v1/match?op=reserve_at&at=", time.Now().Add(40*24*time.Hour).Unix()), fmt.Sprintf(memory, 4))
	b.open("jobs")
	b.see(`[data-key="job 1"]`, "memory 4 GB")
	b.see(".lane .beyond", "starts in 40 days")
	b.write(fmt.Sprintf(memory, 99))
	b.click("#dry-run")
	b.see(".notes", "needs 99 GB, 16 GB on offer")
}

func TestAJobThatNeverWasHasNotEnded(t *testing.T) {
	b := newTab(t)
	for _, view := range []string{"map?job=904", "workers?job=904", "search?q=904"} {
		b.open(view)
		b.see("main:not(.loading) > #"+view[:strings.Index(view, "?")], "There is no job 904")
		b.miss("main", "has ended")
	}
}

func TestABlockedWorkerOffersNothing(t *testing.T) {
	b := newTab(t)
	b.call("PUT /v1/workers/w1", `{"total": {"cpu_milli": 4000}, "default_slots": 4}`)
	b.call("PATCH /v1/workers/w1", `{"blocked": true}`)
	b.open("workers")
	b.see("#workers tbody", "0 in use, none on offer")
	b.count(".squares .free", 0)
	b.visit("qos")
	b.see("#qos .empty", "slotwise worker --run")
}

func TestAWorkerOnADrainedNodeOffersNothing(t *testing.T) {
	b := newTab(t)
	b.call("PUT /v1/workers/w1", `{"total": {"cpu_milli": 4000}, "default_slots": 4, "place": {"node": "node1"}}`)
	b.call("PATCH /v1/resources", `{"hosts": "node1", "status": "down"}`)
	b.open("workers")
	b.see("#workers .badge.bad", "node drained")
	b.see("#workers tbody", "0 in use, none on offer")
}

func TestASilentWorkerShowsFromAnyPage(t *testing.T) {
	clock := service.NewFakeClock(time.Now())
	b := newTab(t, func(_ *server.Options, o *service.Options) { o.Clock = clock })
	register := func(workers int) {
		for i := range workers {
			b.call(fmt.Sprint("PUT /v1/workers/w", i), `{"total": {"cpu_milli": 1000}}`)
		}
	}
	register(101)
	clock.Advance(20 * time.Second)
	register(100)
	b.open("workers")
	b.see(`[data-key="Silent"] [data-key="w100"]`, "silent for 20 s")
	b.see("#workers", "100 of 101 workers")
	b.set(`.filters [name="status"]`, "blocked")
	b.click(".filters button")
	b.see("#workers", "No worker is blocked")
}

func TestLongTextFitsAPhone(t *testing.T) {
	long := strings.Repeat("x", 199)
	b := newTab(t)
	b.call("PUT /v1/requests/a"+long, cores(72, 1, long))
	b.call("PUT /v1/requests/b"+long, cores(1, 1, long))
	b.call("PUT /v1/workers/a"+long, `{"total": {"cpu_milli": 4000}}`)
	b.call("PATCH /v1/resources", `{"hosts": "node0", "status": "down", "reason": "`+long+`"}`)
	b.do(chromedp.EmulateViewport(360, 700))
	b.open("jobs")
	b.click(`button[aria-expanded="false"]`)
	b.count(".explanation", 1)
	for _, view := range []string{"jobs", "search?q=a" + long, "workers", "map?job=1"} {
		b.open(view)
		b.see("main:not(.loading) > #"+strings.Split(view, "?")[0]+" td", long)
		await(b, `[...document.querySelectorAll("html, .scroll, .clip, .explanation")].filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.className)`, []string{})
	}
}
