package qossim

import "math"

// Estimate is a mean over seeds.
type Estimate struct {
	Mean float64  `json:"mean"`
	CI95 *float64 `json:"ci95"` // the half-width of the 95% confidence interval; nil from one seed
}

// EstimateOf takes the mean of n values, with Student's interval.
func EstimateOf(n int, value func(i int) float64) Estimate {
	var e Estimate
	for i := range n {
		e.Mean += value(i)
	}
	e.Mean /= float64(n)
	if n > 1 {
		var squares float64
		for i := range n {
			squares += (value(i) - e.Mean) * (value(i) - e.Mean)
		}
		e.CI95 = new(student975(n-1) * math.Sqrt(squares/float64(n-1)/float64(n)))
	}
	return e
}

// student975 is the 97.5th percentile of Student's t: tabled for few degrees of freedom, and
// beyond those by Fisher's expansion, which is then right to three places.
func student975(degrees int) float64 {
	if few := []float64{12.706, 4.303, 3.182, 2.776, 2.571, 2.447}; degrees <= len(few) {
		return few[degrees-1]
	}
	d := float64(degrees)
	return 1.959964 + (2.372272+(2.822499+(2.555849+1.589534/d)/d)/d)/d
}

func summarise(runs []figures[float64]) (summary figures[Estimate]) {
	values := make([][]*float64, len(runs))
	for i := range runs {
		values[i] = runs[i].fields()
	}
	for k, field := range summary.fields() {
		*field = EstimateOf(len(runs), func(i int) float64 { return *values[i][k] })
	}
	return summary
}

// comparison sets the controller against a baseline in the burst window, seed by seed.
// A change is relative to the baseline: -0.5 is half of it.
type comparison struct {
	GoldMeanChange          Estimate `json:"gold_mean_change"`
	GoldViolationDifference Estimate `json:"gold_violation_rate_difference"`
	BronzeThroughputChange  Estimate `json:"bronze_throughput_change"`
	BronzeMeanDifferenceMS  Estimate `json:"bronze_mean_difference_ms"`
}

func compare(ours, baseline []figures[float64]) comparison {
	type window = *byClass[classFigures[float64]]
	paired := func(f func(a, b window) float64) Estimate {
		return EstimateOf(len(ours), func(i int) float64 { return f(&ours[i].Window, &baseline[i].Window) })
	}
	return comparison{
		GoldMeanChange:          paired(func(a, b window) float64 { return a.Gold.MeanMS/b.Gold.MeanMS - 1 }),
		GoldViolationDifference: paired(func(a, b window) float64 { return a.Gold.ViolationRate - b.Gold.ViolationRate }),
		BronzeThroughputChange:  paired(func(a, b window) float64 { return a.Bronze.Throughput/b.Bronze.Throughput - 1 }),
		BronzeMeanDifferenceMS:  paired(func(a, b window) float64 { return a.Bronze.MeanMS - b.Bronze.MeanMS }),
	}
}
