package service

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/store/bolt"
)

func openFolder(b *testing.B, dir string) store.Store {
	s, err := bolt.Open(dir)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { s.Close() })
	return s
}

// churn has 64 callers make and end so many jobs in all.
func churn(b *testing.B, s *Service, jobs int) {
	var callers sync.WaitGroup
	var made atomic.Int64
	one := match(b, 1)
	for range 64 {
		callers.Go(func() {
			for made.Add(1) <= int64(jobs) {
				out, err := s.Do(b.Context(), one)
				if err == nil {
					_, err = s.Do(b.Context(), scheduler.EndJob{ID: out.Job.ID})
				}
				if err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	callers.Wait()
}

// BenchmarkMatchAndRelease shows what storing adds to a pair of commands.
func BenchmarkMatchAndRelease(b *testing.B) {
	for _, where := range []string{"memory", "disk"} {
		b.Run(where, func(b *testing.B) {
			var commits atomic.Int64
			options := Options{OnCommit: func(time.Duration, error) { commits.Add(1) }}
			if where == "disk" {
				options.Store = openFolder(b, b.TempDir())
			}
			s := open(b, options)
			b.ReportAllocs()
			b.ResetTimer()
			churn(b, s, b.N)
			if n := commits.Load(); n > 0 {
				b.ReportMetric(float64(2*b.N)/float64(n), "commands/commit")
			}
		})
	}
}

// BenchmarkRestart shows that the time to start follows what is live, and not what has been.
func BenchmarkRestart(b *testing.B) {
	for _, c := range []struct{ ended, waiting int }{{0, 1000}, {100_000, 1000}, {1_000_999, 1000}, {0, 10_000}, {0, 100_000}} {
		b.Run(fmt.Sprintf("ended=%d/waiting=%d", c.ended, c.waiting), func(b *testing.B) {
			dir := b.TempDir()
			disk := openFolder(b, dir)
			s := open(b, Options{Store: disk})
			churn(b, s, c.ended)
			live, request := []scheduler.Command{match(b, 72)}, submit(b, "", 1, time.Hour)
			for i := range c.waiting {
				request.ID = fmt.Sprint(i)
				live = append(live, request)
			}
			if _, errs, err := s.DoAll(b.Context(), live...); errors.Join(append(errs, err)...) != nil {
				b.Fatal(errs, err)
			}
			s.Close()
			disk.Close()
			g := tiny(b)
			b.ReportAllocs()
			for b.Loop() {
				disk := openFolder(b, dir)
				s, err := Open(Options{Store: disk, Graph: g, Config: s.options.Config})
				if err != nil {
					b.Fatal(err)
				}
				s.Close()
				disk.Close()
			}
		})
	}
}
