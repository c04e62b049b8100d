package slots_test

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/server"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/testutil/servertest"
	"github.com/slotwise/slotwise/slots"
)

var admin = scheduler.Actor{Admin: true}

func TestRestartOfTheServer(t *testing.T) {
	s := servertest.New(t)
	r := connect(t, s.URL, slots.ConnectOptions{})
	holder, before := r.now(slots.Request{Jobspec: nodes(2)}), r.waits(slots.Request{Jobspec: nodes(1)})
	s.Stop()
	brief, stop := context.WithTimeout(r.ctx, 50*time.Millisecond)
	defer stop()
	during := r.Request(brief, slots.Request{Jobspec: nodes(1)})
	must(t, holder.Context.Err())
	s.Start()
	s.Do(scheduler.Cancel{Actor: admin, ID: holder.ID, Cause: "by the operator"})
	r.granted(before)
	r.granted(during)
	if r.ends(holder, slots.ErrCancelled); !strings.Contains(context.Cause(holder.Context).Error(), "by the operator") {
		t.Errorf("the cause is %q, want the operator's words", context.Cause(holder.Context))
	}
}

func TestFailover(t *testing.T) {
	leader, standby := servertest.New(t), servertest.New(t)
	standby.Stop()
	r := connect(t, standby.URL+","+leader.URL, slots.ConnectOptions{})
	holder, waiter := r.now(slots.Request{Jobspec: nodes(2)}), r.waits(slots.Request{Jobspec: nodes(2)})
	leader.Stop()
	standby.Store = leader.Store
	standby.Start()
	r.cancel(holder.ID)
	r.granted(waiter)
}

func TestServerThatLostItsState(t *testing.T) {
	s := servertest.New(t)
	r := connect(t, s.URL, slots.ConnectOptions{})
	holder, waiter := r.now(slots.Request{Jobspec: nodes(2)}), r.waits(slots.Request{Jobspec: nodes(2)})
	s.Stop()
	s.Store = store.NewMemory()
	s.Start()
	r.ends(holder, slots.ErrLost)
	r.fails(waiter, slots.ErrLost)
}

func TestLostAnswerGrantsOnce(t *testing.T) {
	s := servertest.New(t)
	var puts atomic.Int32
	lossy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPut && puts.Add(1)%2 == 1 {
			s.ServeHTTP(httptest.NewRecorder(), request)
			panic(http.ErrAbortHandler)
		}
		s.ServeHTTP(w, request)
	}))
	t.Cleanup(lossy.Close)
	r := connect(t, lossy.URL, slots.ConnectOptions{})
	for want := range int64(2) {
		if got := r.now(slots.Request{Mode: slots.Immediate, Jobspec: nodes(1)}).Slots[0].ID; got != want+1 {
			t.Errorf("the slot is %d, want %d", got, want+1)
		}
	}
}

func TestCancelOutlastsItsContext(t *testing.T) {
	s := servertest.New(t)
	r := connect(t, s.URL, slots.ConnectOptions{})
	holder, cause := r.now(slots.Request{Jobspec: nodes(2)}), errors.New("done")
	s.Stop()
	brief, stop := context.WithTimeout(r.ctx, 20*time.Millisecond)
	defer stop()
	wantError(t, r.Cancel(brief, holder.ID, "", cause), context.DeadlineExceeded)
	s.Start()
	r.ends(holder, slots.ErrCancelled, cause)
}

func TestPatienceRunsOut(t *testing.T) {
	s := servertest.New(t)
	s.Stop()
	r := connect(t, s.URL, slots.ConnectOptions{Patience: 30 * time.Millisecond})
	r.refused(slots.Request{Jobspec: nodes(1)}, slots.ErrUnavailable)
	wantError(t, r.Cancel(r.ctx, "x", "", nil), slots.ErrUnavailable)
}

func TestAnotherProviderPicksUpARequest(t *testing.T) {
	s := servertest.New(t)
	request := slots.Request{ID: "mine", Jobspec: nodes(2)}
	first := connect(t, s.URL, slots.ConnectOptions{})
	want := first.now(request).Slots[0].ID
	must(t, first.Close())
	if got := connect(t, s.URL, slots.ConnectOptions{}).now(request).Slots[0].ID; got != want {
		t.Errorf("the slot is %d, want %d again", got, want)
	}
}

func TestTokensAndTLS(t *testing.T) {
	const ann, bob = "ann-0123456789abcdef", "bob-0123456789abcdef"
	s := httptest.NewUnstartedServer(servertest.New(t,
		server.Token{Name: "ann", Secret: ann, Role: server.Submit}, server.Token{Name: "bob", Secret: bob, Role: server.Submit}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	roots := x509.NewCertPool()
	roots.AddCert(s.Certificate())
	request := slots.Request{Jobspec: nodes(1)}

	connect(t, s.URL, slots.ConnectOptions{Token: ann}).refused(request, slots.ErrUnavailable)
	connect(t, s.URL, slots.ConnectOptions{RootCAs: roots}).refused(request, slots.ErrDenied)
	grant := connect(t, s.URL, slots.ConnectOptions{Token: ann, RootCAs: roots}).now(request)
	wantError(t, connect(t, s.URL, slots.ConnectOptions{Token: bob, RootCAs: roots}).Cancel(t.Context(), grant.ID, "", nil), slots.ErrDenied)
}

func TestConnectChecksItsArguments(t *testing.T) {
	for _, url := range []string{"", "ftp://127.0.0.1", "http://", "http://a:b@127.0.0.1", "127.0.0.1:port", "http://127.0.0.1?x", "127.0.0.1,"} {
		if _, err := slots.Connect(url, slots.ConnectOptions{}); err == nil {
			t.Errorf("Connect(%q) succeeded", url)
		}
	}
}
