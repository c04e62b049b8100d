//go:build browser

package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/slotwise/slotwise/data"
	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/server"
	"github.com/slotwise/slotwise/internal/httpapi/web"
	"github.com/slotwise/slotwise/internal/qos"
	"github.com/slotwise/slotwise/internal/qos/live"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/testutil"
	"github.com/slotwise/slotwise/traverser"
)

// patience only bounds a failure: no test depends on how long a step takes.
const patience = 30 * time.Second

// tab is a page in a headless browser, and a service of its own on loopback.
type tab struct {
	t   *testing.T
	ctx context.Context
	// The browser goes to pageURL, and calls behind its back to serviceURL, with any token.
	pageURL, serviceURL, token string
	client                     *http.Client
	qosClock                   *service.FakeClock
}

// browser is shared by all tests, as it is slow to start.
var browser struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func TestMain(m *testing.M) {
	m.Run()
	if browser.stop != nil {
		browser.stop()
	}
}

func startBrowser(program string) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.WindowSize(1280, 900))
	for _, flag := range []string{"disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	options = append(options, chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // as root it does not start otherwise
	options = append(options, chromedp.Flag("ignore-certificate-errors-spki-list", testKeyHash()))
	allocator, stopProcess := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeFirstTab := chromedp.NewContext(allocator)
	browser.ctx = ctx
	browser.stop = func() {
		closeFirstTab()
		stopProcess()
	}
	browser.err = chromedp.Do(ctx)
}

// newTab serves tiny, unless configure says otherwise.
func newTab(t *testing.T, configure ...func(*server.Options, *service.Options)) *tab {
	t.Helper()
	t.Parallel()
	b := &tab{t: t, qosClock: service.NewFakeClock(time.Now())}
	b.serve(configure)
	b.attach()
	return b
}

// attach opens a window that shares nothing with any other. The test fails if the page logs anything.
func (b *tab) attach() {
	b.t.Helper()
	program := findBrowser(b.t)
	browser.once.Do(func() { startBrowser(program) })
	b.check(browser.err)
	ctx, closeTab := chromedp.NewContext(browser.ctx, chromedp.WithNewBrowserContext())
	b.ctx = ctx
	messages := chromedp.Console(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			} else if message.Type != "debug" && !isRefusal(message) {
				b.t.Errorf("the console says: %s (%s)", message, message.URL)
			}
		}
	})
	b.t.Cleanup(func() {
		closeTab()
		watching.Wait()
	})
}

var refusalStatus = regexp.MustCompile(`status of (400|401|403|404|409|422)`)

// isRefusal reports whether a message is only the browser's note that the API said no.
func isRefusal(m chromedp.ConsoleMessage) bool {
	return m.Source == "network" && strings.Contains(m.URL, "/v1/") && refusalStatus.MatchString(m.Text)
}

func findBrowser(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser"} {
		if program, err := exec.LookPath(name); err == nil {
			return program
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatal("chromium is not on PATH")
	}
	t.Skip("chromium is not on PATH")
	return ""
}

func (b *tab) serve(configure []func(*server.Options, *service.Options)) {
	g, err := load.Read(data.Tiny(), load.Options{})
	b.check(err)
	hub, err := live.New(qos.DefaultConfig(), b.qosClock.Now)
	b.check(err)
	var svc *service.Service
	front := server.Options{Backend: func() (*service.Service, string) { return svc, "" }, Page: web.Handler(), QoS: hub}
	back := service.Options{Graph: g, Config: scheduler.Config{Matching: traverser.Options{Rules: traverser.Full}}}
	for _, change := range configure {
		change(&front, &back)
	}
	svc, err = service.Open(back)
	b.check(err)
	handler, err := server.New(front)
	b.check(err)
	site := httptest.NewServer(handler)
	b.pageURL, b.serviceURL, b.client = site.URL, site.URL, site.Client()
	b.t.Cleanup(func() {
		handler.Drain()
		site.Close()
		b.check(svc.Close())
	})
}

func (b *tab) check(err error) {
	b.t.Helper()
	testutil.Check(b.t, err)
}

// call sends "METHOD /path" behind the page's back.
func (b *tab) call(line, body string) {
	b.t.Helper()
	b.check(b.try(line, body))
}

func (b *tab) try(line, body string) error {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, b.serviceURL+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+b.token)
	response, err := b.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if answer, err := io.ReadAll(response.Body); err != nil || response.StatusCode >= 300 {
		return fmt.Errorf("%s gave %d %s (%v)", line, response.StatusCode, answer, err)
	}
	return nil
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	b.check(chromedp.Do(ctx, steps...))
}

func (b *tab) open(view string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.pageURL + "/#" + view))
}

// aimScript scrolls to the first element that a selector finds, and returns a point on it. It returns
// null while a user would wait: the element is absent, disabled, covered, or in a view that is loading.
// The page can change before the click comes, so one that would land elsewhere is stopped.
const aimScript = `((selector) => {
	const target = document.querySelector(selector);
	if (!target || target.matches(":disabled, main.loading *")) return null;
	target.scrollIntoView({ block: "center", inline: "center" });
	const point = [...target.getClientRects()]
		.map((box) => ({ x: box.x + box.width / 2, y: box.y + box.height / 2 }))
		.find(({ x, y }) => target.contains(document.elementFromPoint(x, y)));
	if (!point) return null;
	window.aim?.abort();
	window.aim = new AbortController();
	addEventListener("click", (event) => {
		if (event.target.closest(selector)) return aim.abort();
		event.preventDefault();
		event.stopPropagation();
	}, { capture: true, signal: aim.signal });
	return point;
})(%s)`

// click clicks an element once, with the mouse, as soon as a user could.
func (b *tab) click(selector string) {
	b.t.Helper()
	type point struct {
		X float64 `json:"x"`
		Y float64 `json:"y"`
	}
	b.retry(func() error {
		at, err := chromedp.Run(b.ctx, chromedp.Evaluate[*point](fmt.Sprintf(aimScript, quote(selector))))
		if err != nil || at == nil {
			return fmt.Errorf("%s cannot be clicked (%v)", selector, err)
		}
		b.do(chromedp.MouseClickXY(at.X, at.Y))
		var missed bool
		b.retry(func() (err error) { // a click may load another document, which has no aim
			missed, err = chromedp.Run(b.ctx, chromedp.Evaluate[bool](`window.aim?.signal.aborted === false`))
			return err
		})
		if missed {
			return fmt.Errorf("the click missed %s", selector)
		}
		return nil
	})
}

func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// set gives a control a value, as its user would.
func (b *tab) set(selector, value string) {
	b.t.Helper()
	b.count(selector, 1)
	b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`{
		const control = document.querySelector(%s);
		control.value = %s;
		for (const type of ["input", "change"]) control.dispatchEvent(new Event(type));
	}`, quote(selector), quote(value))))
}

func quote(s string) []byte {
	quoted, _ := json.Marshal(s) // a string always has a JSON form
	return quoted
}

// retry repeats a step until it succeeds.
func (b *tab) retry(step func() error) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		err := step()
		if err == nil {
			return
		} else if time.Now().After(deadline) {
			page, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.body.innerText.replace(/\s+/g, " ").slice(0, 2000)`)) // only to help
			b.t.Fatalf("%v\nThe page says:\n%s", err, page)
		}
	}
}

// await waits until a script has a value. It asks from outside, as the page's policy forbids eval.
func await[T any](b *tab, script string, want T) {
	b.t.Helper()
	b.retry(func() error {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			return fmt.Errorf("%s (-want +got):\n%s\nerror: %v", script, diff, err)
		}
		return nil
	})
}

func (b *tab) count(selector string, want int) {
	b.t.Helper()
	await(b, fmt.Sprintf("document.querySelectorAll(%s).length", quote(selector)), want)
}

// see waits until one of the elements that a selector finds holds a text.
func (b *tab) see(selector, text string) {
	b.t.Helper()
	await(b, fmt.Sprintf("[...document.querySelectorAll(%s)].some((e) => e.textContent.includes(%s))", quote(selector), quote(text)), true)
}

// miss waits until none of the elements that a selector finds holds a text.
func (b *tab) miss(selector, text string) {
	b.t.Helper()
	await(b, fmt.Sprintf("[...document.querySelectorAll(%s)].some((e) => e.textContent.includes(%s))", quote(selector), quote(text)), false)
}
