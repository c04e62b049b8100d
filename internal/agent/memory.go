package agent

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// memoryLimits returns the limits, in bytes, of this process's cgroup and of those above it.
// root is the root of the file system.
func memoryLimits(root fs.FS) (limits []int64) {
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup") // only Linux has it
	for line := range strings.Lines(string(memberships)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) < 3 {
			continue
		}
		mount, file := "sys/fs/cgroup", "memory.max"
		if controllers := fields[1]; slices.Contains(strings.Split(controllers, ","), "memory") {
			mount, file = path.Join(mount, controllers), "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		// A container may have its own cgroup mounted at the top, so that the folders on the way are absent.
		for dir := path.Clean("/" + fields[2]); ; dir = path.Dir(dir) {
			content, _ := fs.ReadFile(root, path.Join(mount, dir, file))
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(content)), 10, 64); err == nil {
				limits = append(limits, limit)
			}
			if dir == "/" {
				break
			}
		}
	}
	return limits
}
