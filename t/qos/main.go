//go:build linux

// Command qos is the experiment behind `make qos`. A gold and a bronze process share one core, and get their
// events from another, under each way of protecting gold. docs/qos.md describes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func main() {
	slotwise := flag.String("slotwise", "bin/slotwise", "the program to test")
	repeats := flag.Int("repeats", 5, "how often to run every arm")
	seed := flag.Uint64("seed", 1, "of the first repeat")
	caps := flag.String("caps", "0.2,0.3,0.4,0.5", "the fixed caps to try, in cores")
	patience := flag.Duration("patience", time.Minute, "how long to wait, in all, for other programs to leave the cores alone")
	serve := flag.String("serve", "", "be a workload of this class (the experiment starts these itself)")
	driver := flag.String("driver", "", "the address from which that workload takes its events")
	flag.Parse()

	var err error
	if *serve != "" {
		err = serveEvents(*serve, *driver)
	} else {
		err = experiment(*slotwise, *repeats, *seed, *caps, *patience)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "qos:", err)
		os.Exit(1)
	}
}

func experiment(slotwise string, repeats int, firstSeed uint64, caps string, patience time.Duration) error {
	if repeats < 1 {
		return errors.New("give at least one repeat")
	}
	arms := []*arm{{name: "no control"}, {name: "nice 19", nice: true}, {name: "controller", controlled: true}}
	for text := range strings.SplitSeq(caps, ",") {
		cores, err := strconv.ParseFloat(text, 64)
		if err != nil || !(cores > 0 && cores < 1) {
			return fmt.Errorf("a cap is %q; give a number between 0 and 1", text)
		}
		arms = append(arms, &arm{name: "cap " + text, cap: cores})
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b, err := newBench(slotwise, patience)
	if err != nil {
		return err
	}
	for repeat := range uint64(repeats) {
		// The arms of a repeat get the same events, and take turns in a random order, so that drift favours none.
		seed := firstSeed + repeat
		for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(arms)) {
			result, err := b.run(ctx, arms[i], seed)
			if err != nil {
				return fmt.Errorf("%s: %w", arms[i].name, err)
			}
			arms[i].results = append(arms[i].results, result)
			fmt.Fprintf(os.Stderr, "seed %d, %-10s  %s\n", seed, arms[i].name, result)
		}
	}
	return summary(arms[0], arms[1], arms[2], arms[3:]).WriteText(os.Stdout)
}
