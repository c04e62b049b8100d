package actuator

import (
	"fmt"
	"io"

	"github.com/slotwise/slotwise/internal/qos"
)

// dryRun logs what would change, and touches no process.
type dryRun struct {
	registry[qos.Limits]
	log io.Writer
}

func (d *dryRun) Capabilities() Capabilities {
	return Capabilities{Name: string(DryRun), Caveats: []string{"limits are logged, and none is enforced"}}
}

func (d *dryRun) Attach(group string, pid int) error {
	return d.update(group, func(*qos.Limits, bool) error {
		if err := checkProcess(pid); err != nil {
			return err
		}
		return d.say(group, fmt.Sprint("attach process ", pid))
	})
}

func (d *dryRun) Apply(group string, limits qos.Limits) error {
	return d.update(group, func(last *qos.Limits, _ bool) error {
		limits.MaxQueue = 0 // no actuator enforces it, so a change is not logged
		if err := checkLimits(limits); err != nil || limits == *last {
			return err
		}
		*last = limits
		cores, memory := "no cap", "no memory limit"
		if limits.Cap > 0 {
			cores = fmt.Sprintf("cap %.3g cores", limits.Cap)
		}
		if limits.Memory > 0 {
			memory = fmt.Sprintf("memory %d bytes", limits.Memory)
		}
		return d.say(group, fmt.Sprintf("weight %.3g, %s, %s", limits.Weight, cores, memory))
	})
}

func (d *dryRun) Sample(group string) (Usage, error) {
	return Usage{}, d.visit(group, func(*qos.Limits) error { return nil })
}

func (d *dryRun) Remove(group string) error { return d.remove(group, d.release) }

func (d *dryRun) Close() error { return d.close(d.release, nil) }

func (d *dryRun) release(group string, _ *qos.Limits) error { return d.say(group, "lift all limits") }

func (d *dryRun) say(group, what string) error {
	_, err := fmt.Fprintf(d.log, "dry run: group %q: %s\n", group, what)
	return err
}
