package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/cli/launch"
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
)

// commandFor returns the command with its job in its environment, and bound to what the job has on this host.
func (s *Session) commandFor(ctx context.Context, o Run, job *api.Job) (launch.Command, error) {
	c := launch.Command{Args: o.Command, Stdin: s.in, Stdout: s.out, Stderr: s.log}
	names := localNames(o.Node)
	node := firstAmong(names, job.Summary.Nodes)
	var cores, gpus []int
	if node == "" {
		s.warnIfOnAnotherNode(ctx, names, job)
	} else {
		shares, err := s.sharesOf(ctx, job.ID)
		if err != nil {
			return c, err
		}
		var unnumbered error
		cores, gpus, unnumbered = numbersOn(node, shares)
		if unnumbered != nil {
			s.warnUnbound(unnumbered)
		} else {
			c.CPUs = s.cpusOf(cores)
			// An empty list hides all GPUs. CUDA would otherwise number them by speed. HIP reads this list too.
			c.Env = []string{"CUDA_DEVICE_ORDER=PCI_BUS_ID", "CUDA_VISIBLE_DEVICES=" + commas(gpus)}
		}
	}
	var end string
	if job.End != nil {
		end = fmt.Sprint(*job.End)
	}
	// Each is set even if it is empty, so that none is inherited from an outer job.
	c.Env = append(c.Env,
		"SLOTWISE_SERVER="+s.options.Server,
		fmt.Sprint("SLOTWISE_JOB=", job.ID),
		"SLOTWISE_REQUEST="+job.Request,
		"SLOTWISE_QUEUE="+job.Queue,
		"SLOTWISE_END="+end,
		"SLOTWISE_NODES="+job.Summary.Nodes,
		"SLOTWISE_RESOURCES="+amounts(job.Summary.Totals),
		"SLOTWISE_LOCAL_NODE="+node,
		"SLOTWISE_CORES="+commas(cores),
		"SLOTWISE_GPUS="+commas(gpus))
	return c, nil
}

// localNames returns the names that this host may have in the machine.
func localNames(given string) []string {
	if given != "" {
		return []string{given}
	}
	host, _ := os.Hostname() // a host with no name is no node
	short, _, _ := strings.Cut(host, ".")
	return []string{host, short}
}

// firstAmong returns the first of the names that a hostlist has, or "".
func firstAmong(names []string, nodes string) string {
	list, _ := hostlist.Parse(nodes) // the service wrote it
	if i := slices.IndexFunc(names, list.Contains); i >= 0 {
		return names[i]
	}
	return ""
}

// warnIfOnAnotherNode tells of a command that will compete with other people's jobs. It is silent on a login
// host, which is no node of the machine.
func (s *Session) warnIfOnAnotherNode(ctx context.Context, names []string, job *api.Job) {
	found, err := s.client.Resources(ctx, "names="+strings.Join(names, ","), client.View{Brief: true})
	if err != nil {
		return // a warning is not worth failing the command for
	}
	if node := firstAmong(names, found.Summary.Nodes); node != "" {
		s.notef("warning: the command runs here on %s, where job %d holds nothing; the job has %s", node, job.ID, cmp.Or(job.Summary.Nodes, "no node"))
	}
}

// sharesOf returns all that a job holds.
func (s *Session) sharesOf(ctx context.Context, id int64) ([]api.Share, error) {
	job, err := s.client.Job(ctx, id, client.View{Format: "json"})
	if err != nil {
		return nil, err
	}
	var held struct{ Resources []api.Share }
	err = json.Unmarshal(job.Resources, &held)
	return held.Resources, err
}

// numbersOn returns the numbers of the cores and GPUs that lie on a node, which end their names.
func numbersOn(node string, shares []api.Share) (cores, gpus []int, err error) {
	numbers := map[string][]int{}
	for _, share := range shares {
		if share.Type != "core" && share.Type != "gpu" || !strings.Contains(share.Path, "/"+node+"/") {
			continue
		}
		name := path.Base(share.Path)
		number, err := strconv.Atoi(name[len(strings.TrimRight(name, "0123456789")):])
		if err != nil || share.Amount != 1 || slices.Contains(numbers[share.Type], number) {
			return nil, nil, errors.New("the machine does not give each core and GPU of a node a number of its own")
		}
		numbers[share.Type] = append(numbers[share.Type], number)
	}
	slices.Sort(numbers["core"])
	slices.Sort(numbers["gpu"])
	return numbers["core"], numbers["gpu"], nil
}

func (s *Session) cpusOf(cores []int) []int {
	cpus, err := launch.CPUsOf(cores)
	if err != nil {
		s.warnUnbound(err)
	}
	return cpus
}

func (s *Session) warnUnbound(why error) {
	s.notef("warning: the command is not bound to its cores: %v", why)
}

func commas(numbers []int) string {
	texts := make([]string, len(numbers))
	for i, n := range numbers {
		texts[i] = strconv.Itoa(n)
	}
	return strings.Join(texts, ",")
}
