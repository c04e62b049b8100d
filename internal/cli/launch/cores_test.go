package launch

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

// Many servers number their CPUs by turns between the sockets, and the second threads last.
func TestCoresCountSocketBySocket(t *testing.T) {
	sys := fstest.MapFS{"cpu8/online": {Data: []byte("0\n")}}
	for cpu := range 8 {
		folder := fmt.Sprintf("cpu%d/topology/", cpu)
		sys[folder+"thread_siblings_list"] = &fstest.MapFile{Data: fmt.Appendf(nil, "%d,%d\n", cpu%4, cpu%4+4)}
		sys[folder+"core_siblings_list"] = &fstest.MapFile{Data: []byte([]string{"0,2,4,6\n", "1,3,5,7\n"}[cpu%2])}
	}
	cpus, err := cpusIn(sys, []int{1, 2})
	if diff := cmp.Diff([]int{2, 6, 1, 5}, cpus); diff != "" || err != nil {
		t.Errorf("the CPUs (-want +got): %v\n%s", err, diff)
	}
	if _, err := cpusIn(sys, []int{4}); err == nil || !strings.Contains(err.Error(), "only 4") {
		t.Errorf("a core that is not there gives %v", err)
	}
}
