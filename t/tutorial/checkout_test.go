package tutorial_test

import (
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// freshCheckout returns a clone of the repository. If a clone would not hold the present sources,
// it returns a copy of them.
func freshCheckout(t *testing.T) string {
	t.Helper()
	source, err := filepath.Abs(root)
	if err != nil {
		t.Fatal(err)
	}
	// Listed for a clone too, so that go test does not answer from its cache after a source changes.
	files := sourceFiles(t, source)
	target := filepath.Join(t.TempDir(), "slotwise")
	if !allCommitted(source) {
		t.Log("copying the tree, which is no git checkout or has uncommitted changes")
		for _, name := range files {
			if err := copyFile(filepath.Join(source, name), filepath.Join(target, name)); err != nil {
				t.Fatal(err)
			}
		}
		return target
	}
	from := url.URL{Scheme: "file", Path: filepath.ToSlash(source)}
	if output, err := exec.CommandContext(t.Context(), "git", "clone", "--quiet", from.String(), target).CombinedOutput(); err != nil {
		t.Fatalf("cloning: %v\n%s", err, output)
	}
	return target
}

func allCommitted(folder string) bool {
	if _, err := os.Stat(filepath.Join(folder, ".git")); err != nil {
		return false
	}
	changes, err := exec.Command("git", "--no-optional-locks", "-C", folder, "status", "--porcelain").Output()
	return err == nil && len(changes) == 0
}

// sourceFiles lists the files below folder, less what git, builds and tests leave there.
func sourceFiles(t *testing.T, folder string) []string {
	t.Helper()
	leftovers := []string{".git", "bin", "t/trash", "internal/httpapi/web/node_modules"}
	var files []string
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains(leftovers, name):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.Type().IsRegular():
			files = append(files, name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o666)
}
