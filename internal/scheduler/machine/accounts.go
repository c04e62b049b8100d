package machine

import (
	"errors"
	"fmt"
	"maps"

	"github.com/slotwise/slotwise/traverser"
)

// Amounts is how much there is of each type.
type Amounts map[string]int64

const nodeType = "node"

// Add adds more, so many times. Sums stop at the Horizon, which is more than any machine has.
func (a Amounts) Add(more Amounts, times int64) {
	for typ, amount := range more {
		if times > 0 && amount > (Horizon-a[typ])/times {
			a[typ] = Horizon
		} else {
			a[typ] += amount * times
		}
		if a[typ] == 0 {
			delete(a, typ)
		}
	}
}

// Over returns the first type, in alphabetical order, of which there is more than a limit allows.
func (a Amounts) Over(limits Amounts) (typ string, over bool) {
	for name, limit := range limits {
		if a[name] > limit && (!over || name < typ) {
			typ, over = name, true
		}
	}
	return typ, over
}

// Held returns what a job counts for. A node counts for each job that has any of it.
func Held(a *traverser.Allocation) Amounts {
	held := Amounts(a.Footprint())
	delete(held, nodeType)
	for range a.Nodes() {
		held[nodeType]++
	}
	return held
}

// Quota is the most that one owner may hold at once. A reservation counts from when it is made.
type Quota struct {
	Amounts Amounts // a type that is left out has no limit
	Jobs    int     // 0 for no limit
}

// ErrOverQuota is the error for what would take an owner past a quota.
var ErrOverQuota = errors.New("over quota")

// Accounts knows what each owner holds.
type Accounts struct {
	// QuotaOf, if not nil, returns an owner's quota, or nil.
	QuotaOf func(owner string) *Quota

	owners  map[string]*Account
	charges map[int64]charge // by job
}

// Account is what one owner holds.
type Account struct {
	Held Amounts
	Jobs int
}

type charge struct {
	owner string
	held  Amounts // never changes
}

func newAccounts() *Accounts {
	return &Accounts{owners: map[string]*Account{}, charges: map[int64]charge{}}
}

// Of returns an owner's account, which is valid until the next change.
func (a *Accounts) Of(owner string) Account {
	if account := a.owners[owner]; account != nil {
		return *account
	}
	return Account{}
}

// HeldBy returns what a job was charged.
func (a *Accounts) HeldBy(job int64) Amounts { return a.charges[job].held }

// Limited reports whether an owner has a quota.
func (a *Accounts) Limited(owner string) bool { return a.QuotaOf != nil && a.QuotaOf(owner) != nil }

// Check returns an error that wraps [ErrOverQuota] unless an owner may hold more, in so many more jobs.
func (a *Accounts) Check(owner string, more Amounts, jobs int) error {
	if !a.Limited(owner) {
		return nil
	}
	quota, has := a.QuotaOf(owner), a.Of(owner)
	var worst *overQuota
	for typ, limit := range quota.Amounts {
		if more[typ] > 0 && has.Held[typ]+more[typ] > limit && (worst == nil || typ < worst.what) {
			worst = &overQuota{owner, typ, has.Held[typ], more[typ], limit, false}
		}
	}
	if quota.Jobs > 0 && jobs > 0 && has.Jobs+jobs > quota.Jobs {
		worst = &overQuota{owner, "job", int64(has.Jobs), int64(jobs), int64(quota.Jobs), false}
	}
	if worst == nil {
		return nil
	}
	return worst
}

// overQuota is put into words only if someone reads it.
type overQuota struct {
	owner, what      string
	has, more, limit int64
	ofQueue          bool // the limit is a queue's, for one request
}

func (*overQuota) Unwrap() error { return ErrOverQuota }

func (e *overQuota) Error() string {
	if e.ofQueue {
		return fmt.Sprintf("its queue allows a job %d of %q, and where this one fits it would hold %d", e.limit, e.what, e.more)
	}
	return fmt.Sprintf("the quota of owner %q for %q is %d; it holds %d, and this needs %d more", e.owner, e.what, e.limit, e.has, e.more)
}

// Charge enters what a job holds, in place of what it held before.
func (a *Accounts) Charge(job int64, owner string, held Amounts) {
	a.Refund(job)
	account := a.owners[owner]
	if account == nil {
		account = &Account{Held: Amounts{}}
		a.owners[owner] = account
	}
	account.Held.Add(held, 1)
	account.Jobs++
	a.charges[job] = charge{owner, held}
}

// Refund takes a job out of its owner's account, if it is in one.
func (a *Accounts) Refund(job int64) {
	c, charged := a.charges[job]
	if !charged {
		return
	}
	delete(a.charges, job)
	account := a.owners[c.owner]
	account.Held.Add(c.held, -1)
	account.Jobs--
	if account.Jobs == 0 {
		delete(a.owners, c.owner)
	}
}

// fork returns a copy, which is empty if it could decide nothing.
func (a *Accounts) fork() *Accounts {
	fork := newAccounts()
	if a.QuotaOf == nil {
		return fork
	}
	fork.QuotaOf, fork.charges = a.QuotaOf, maps.Clone(a.charges)
	for owner, account := range a.owners {
		fork.owners[owner] = &Account{maps.Clone(account.Held), account.Jobs}
	}
	return fork
}
