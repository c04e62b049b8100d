package traverser

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// Explanation says why a job does not match now.
type Explanation struct {
	Verdict    Verdict
	Shortfalls []Shortfall // outer requests first; at least one for each alternative
	// EarliestStart is when a busy job could start, going by the jobs' end times; -1 if it could not.
	EarliestStart int64
	// MatchesUnderFull says that the job, which these rules refuse, would match under Full.
	MatchesUnderFull bool

	sentences []string
	now       int64
	anyJobs   bool
	lacksDown bool // something that is down could serve the job
}

// Shortfall is one request that could not be met.
type Shortfall struct {
	Request string // where it is in the jobspec, as "resources[0].with[1]"
	Line    int
	Type    string
	Needed  int64
	Offered int64  // the most on offer
	Where   string // the path of the vertex that offers most, or "" for the whole machine
	// How many candidates were passed over, by cause.
	Down, Busy, Excluded, TooSmall int64
	Text                           string // all of that as a sentence
}

// String returns the explanation as a few lines of plain sentences.
// They call [Full] "-T full", as the REPL does.
func (e *Explanation) String() string {
	if e == nil {
		return "The job matches."
	}
	separator := "\n"
	if len(e.sentences) == 1 {
		separator = " "
	}
	return strings.TrimSpace(strings.Join(e.sentences, "\n") + separator + e.outlook())
}

// Explain says why spec does not match now, and changes nothing. It returns nil if it does match.
// It costs several matches, so call it only for a refusal that someone will read.
func (t *Traverser) Explain(spec *jobspec.Jobspec) (*Explanation, error) {
	return t.ExplainAt(spec, t.Now())
}

// ExplainAt is Explain for [Traverser.MatchAt]. Its earliest start is the first after the given one.
func (t *Traverser) ExplainAt(spec *jobspec.Jobspec, start int64) (*Explanation, error) {
	start = min(max(start, t.Now()), t.options.Horizon)
	var refusal *Refusal
	if _, err := t.MatchAt(spec, start); !errors.As(err, &refusal) {
		return nil, err
	}
	e := &Explanation{Verdict: refusal.Verdict, EarliestStart: -1, now: t.Now(), anyJobs: len(t.jobs) > 0}
	p, duration, err := t.prepare(spec, t.options.Rules)
	if err != nil {
		return nil, err
	}
	if refusal.Reason == "" {
		e.Shortfalls = t.diagnose(p, spec, start, duration, e.Verdict == Unsatisfiable)
	} else if problem := p.refusal(); problem != nil && e.Verdict == Unsatisfiable {
		at := p.ErrorAt(spec, *problem)
		e.Shortfalls = []Shortfall{{Request: at.Field, Line: at.Line, Type: plan.ResourceAt(spec, problem.At).Type, Text: at.Message}}
	} else {
		e.sentences = []string{refusal.Reason + "."}
	}
	for _, s := range e.Shortfalls {
		where := text.Printable(spec.File)
		if s.Line > 0 {
			where = fmt.Sprintf("%s:%d", where, s.Line)
		}
		e.sentences = append(e.sentences, strings.TrimPrefix(where+": ", ": ")+s.Text+".")
	}
	for _, property := range t.absentProperties(spec.Constraint) {
		e.sentences = append(e.sentences, fmt.Sprintf("No node has the property %q.", property))
	}
	if e.Verdict == Busy {
		t.search.begin(false)
		if a := t.search.reserve(p, duration, start, t.options.Horizon-1, nil); a != nil {
			e.EarliestStart = a.start
		} else {
			e.lacksDown = slices.ContainsFunc(e.Shortfalls, func(s Shortfall) bool { return s.Down > 0 }) || !t.fitsWhatIsUp(p)
		}
	}
	e.MatchesUnderFull = t.options.Rules != Full && e.Verdict != GaveUp && t.matchesUnderFull(spec, start, e.Verdict)
	return e, nil
}

// fitsWhatIsUp reports whether a plan that fits the idle machine would still fit it with what is down now.
func (t *Traverser) fitsWhatIsUp(p *prepared) bool {
	if len(t.down) == 0 {
		return true
	}
	t.search.begin(false)
	t.search.ledger = t.vacantLedger()
	t.search.aim(0, 1)
	return t.search.allocate(p) != nil
}

// absentProperties returns the first few of those that a constraint asks for and no node has.
func (t *Traverser) absentProperties(constraint *jobspec.Constraint) []string {
	asked := slices.DeleteFunc(constraint.Properties(), func(property string) bool { return strings.HasPrefix(property, "^") })
	return slices.DeleteFunc(asked[:min(len(asked), maxExplained)], func(property string) bool {
		return slices.ContainsFunc(t.layout.Cells[:t.layout.Upper], func(cell layout.Cell) bool {
			return cell.Flags&layout.Node != 0 && hasProperty(t.Graph(), cell.First, property)
		})
	})
}

// matchesUnderFull reports whether Full would do better than the given verdict.
func (t *Traverser) matchesUnderFull(spec *jobspec.Jobspec, start int64, verdict Verdict) bool {
	p, duration, err := t.prepare(spec, Full)
	if err != nil {
		return false
	}
	if verdict == Unsatisfiable {
		return t.judge(p) == Busy
	}
	t.search.begin(false)
	t.search.aim(start, duration)
	return t.search.allocate(p) != nil
}

// outlook says what would help.
func (e *Explanation) outlook() string {
	var outlook string
	switch {
	case e.Verdict == Unsatisfiable && e.MatchesUnderFull:
		return "It would match with -T full."
	case e.Verdict == Unsatisfiable:
		return "Waiting will not help."
	case e.Verdict == GaveUp:
		return ""
	case e.EarliestStart < 0 && !e.lacksDown:
		outlook = "It cannot start until a job with no end is cancelled."
	case e.EarliestStart < 0 && !e.anyJobs:
		outlook = "It cannot start until something that is down comes up."
	case e.EarliestStart < 0:
		outlook = "It cannot start until something that is down comes up, or a job with no end is cancelled."
	case e.now > 0: // seconds since some epoch mean little to a reader
		outlook = fmt.Sprintf("It could start in %s.", text.Seconds(e.EarliestStart-e.now))
	default:
		outlook = fmt.Sprintf("It could start in %s, at time %d.", text.Seconds(e.EarliestStart-e.now), e.EarliestStart)
	}
	if e.MatchesUnderFull {
		outlook += " It need not wait with -T full."
	}
	return outlook
}
