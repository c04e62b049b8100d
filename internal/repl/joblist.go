package repl

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"
)

// jobList is every job that the session has recorded, by ascending id. It is all that grows with
// the length of a session, so a job takes 24 bytes, in pages that are never copied as a whole.
type jobList struct {
	pages   [][]listedJob
	files   []string
	fileIDs map[string]uint32
}

// listedJob has no state: a job is cancelled if the traverser no longer has it.
type listedJob struct {
	id, start int64
	file      uint32  // in jobList.files
	seconds   float32 // that its match took
}

const jobsPerPage = 1024

// add records a job, in place of any earlier one with its id.
func (l *jobList) add(id, start int64, file string, elapsed time.Duration) {
	job := listedJob{id, start, l.intern(file), float32(elapsed.Seconds())}
	if id > l.highest() {
		if len(l.pages) == 0 || len(l.pages[len(l.pages)-1]) >= jobsPerPage {
			l.pages = append(l.pages, make([]listedJob, 0, jobsPerPage))
		}
		last := &l.pages[len(l.pages)-1]
		*last = append(*last, job)
		return
	}
	p, at, found := l.locate(id)
	if found {
		l.pages[p][at] = job
		return
	}
	page := slices.Insert(l.pages[p], at, job)
	l.pages[p] = page
	if len(page) >= 2*jobsPerPage {
		l.pages = slices.Replace(l.pages, p, p+1, slices.Clone(page[:jobsPerPage]), slices.Clone(page[jobsPerPage:]))
	}
}

func (l *jobList) intern(file string) uint32 {
	id, known := l.fileIDs[file]
	if !known {
		if l.fileIDs == nil {
			l.fileIDs = map[string]uint32{}
		}
		id, file = uint32(len(l.files)), strings.Clone(file)
		l.files, l.fileIDs[file] = append(l.files, file), id
	}
	return id
}

// highest returns the highest id, or -1.
func (l *jobList) highest() int64 {
	if len(l.pages) == 0 {
		return -1
	}
	last := l.pages[len(l.pages)-1]
	return last[len(last)-1].id
}

// locate returns where an id that is not above the highest is, or belongs.
func (l *jobList) locate(id int64) (page, at int, found bool) {
	page, _ = slices.BinarySearchFunc(l.pages, id, func(p []listedJob, id int64) int { return cmp.Compare(p[len(p)-1].id, id) })
	at, found = slices.BinarySearchFunc(l.pages[page], id, func(j listedJob, id int64) int { return cmp.Compare(j.id, id) })
	return page, at, found
}

func (l *jobList) find(id int64) (listedJob, bool) {
	if id > l.highest() {
		return listedJob{}, false
	}
	page, at, found := l.locate(id)
	return l.pages[page][at], found
}

func (l *jobList) all() iter.Seq[listedJob] {
	return func(yield func(listedJob) bool) {
		for _, page := range l.pages {
			for _, job := range page {
				if !yield(job) {
					return
				}
			}
		}
	}
}
