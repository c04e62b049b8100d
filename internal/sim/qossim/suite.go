package qossim

import (
	"context"
	"fmt"
)

// Suite is every pattern, and then one factor varied at a time on the default scenario.
type Suite struct {
	Patterns []experiment `json:"patterns"`
	Factors  []experiment `json:"factors"`
}

type experiment struct {
	Name     string  `json:"name"`
	Result   *Result `json:"result"`
	scenario Scenario
}

func newSuite() *Suite {
	vary := func(list *[]experiment, name string, change func(*Scenario)) {
		e := experiment{Name: name, scenario: DefaultScenario()}
		change(&e.scenario)
		*list = append(*list, e)
	}
	suite := &Suite{}
	for _, p := range patterns {
		vary(&suite.Patterns, string(p), func(s *Scenario) { s.Pattern = p })
	}
	factors := &suite.Factors
	for _, burst := range []float64{2, 8} {
		vary(factors, fmt.Sprint("--burst ", burst), func(s *Scenario) { s.Burst = burst })
	}
	for _, k := range []float64{0, 0.2, 0.6} {
		vary(factors, fmt.Sprint("--interference ", k), func(s *Scenario) { s.Interference = k })
	}
	for _, work := range []Work{Constant, Lognormal} {
		vary(factors, "--work "+string(work), func(s *Scenario) { s.Work = work })
	}
	for _, e := range []float64{-0.5, 0.5} {
		vary(factors, fmt.Sprint("--work-error ", e), func(s *Scenario) { s.WorkError = e })
	}
	for _, e := range []float64{-0.5, 0.5} {
		vary(factors, fmt.Sprint("--interference-error ", e), func(s *Scenario) { s.InterferenceError = e })
	}
	vary(factors, "--headroom 0.25", func(s *Scenario) { s.Headroom = 0.25 })
	vary(factors, "--late", func(s *Scenario) { s.Late = true })
	vary(factors, "--no-feedback", func(s *Scenario) { s.NoFeedback = true })
	vary(factors, "--memory", func(s *Scenario) { s.Memory = true })
	vary(factors, "--gold-doubles", func(s *Scenario) { s.GoldDoubles = true })
	return suite
}

// RunSuite is Run for every experiment of the suite.
func RunSuite(ctx context.Context, o Options) (*Suite, error) {
	suite := newSuite()
	r, err := newRunner(o, len(suite.Patterns)+len(suite.Factors))
	if err != nil {
		return nil, err
	}
	for _, list := range [][]experiment{suite.Patterns, suite.Factors} {
		for i := range list {
			list[i].Result, err = r.result(ctx, list[i].scenario)
			if err != nil {
				return nil, err
			}
		}
	}
	return suite, nil
}
