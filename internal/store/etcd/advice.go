package etcd

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/slotwise/slotwise/internal/store"
)

// ErrFull is wrapped by the errors of an etcd that is out of space. It can still be read.
var ErrFull = rpctypes.ErrNoSpace

func (c *Cluster) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("etcd prefix %q: %w", c.prefix, withAdvice(err))
}

// withAdvice adds what to do about an error, where we know.
func withAdvice(err error) error {
	var advice string
	switch {
	case errors.Is(err, store.ErrDamaged):
		advice = "restore a backup under a new prefix"
	case errors.Is(err, ErrFull):
		advice = "compact and defragment etcd, then disarm its alarm (etcdctl compact, defrag, alarm disarm)"
	case errors.Is(err, rpctypes.ErrUserEmpty), errors.Is(err, rpctypes.ErrAuthFailed):
		advice = "give etcd's user and password with --etcd-user and --etcd-password-file"
	case errors.Is(err, rpctypes.ErrPermissionDenied):
		advice = "give the user a role that may read and write the prefix"
	case fromLearner(err):
		advice = "list a voting member too"
	default:
		return err
	}
	return fmt.Errorf("%w; %s", err, advice)
}

// fromLearner reports whether a member refused a request because it has no vote. The status code of
// that refusal differs between etcd's releases, so only its words tell.
func fromLearner(err error) bool {
	return err != nil && strings.Contains(err.Error(), rpctypes.ErrorDesc(rpctypes.ErrGRPCNotSupportedForLearner))
}

// A fault is something that is tried again and again. It is logged when it begins, and when it ends.
type fault struct {
	begins, ends string
	present      atomic.Bool
}

// note takes the outcome of one try.
func (f *fault) note(log *slog.Logger, err error) {
	was := f.present.Swap(err != nil)
	if err != nil && !was {
		log.Warn(f.begins, "error", withAdvice(err))
	} else if err == nil && was {
		log.Info(f.ends)
	}
}
