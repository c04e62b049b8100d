package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/client"
	"github.com/slotwise/slotwise/internal/text"
)

// completionPatience is how long a shell may be kept waiting. With no answer, there are no completions.
const completionPatience = 2 * time.Second

// CompleteIDs returns the live jobs and waiting requests that begin with a prefix and are not yet
// given, each with a tab and a description.
func (s *Session) CompleteIDs(ctx context.Context, prefix string, given []string, onlyRequests bool) []string {
	ctx, stop := context.WithTimeout(ctx, completionPatience)
	defer stop()
	jobs, waiting, err := s.list(ctx, client.Filter{}, client.View{Brief: true})
	if err != nil {
		return nil
	}
	var words []string
	add := func(id, description string) {
		if completes(id, prefix, given) {
			words = append(words, id+"\t"+text.Printable(strings.TrimSpace(description)))
		}
	}
	for _, job := range jobs {
		if where, _ := placement(job); !onlyRequests {
			add(fmt.Sprint(job.ID), job.Status+" "+where)
		}
	}
	for _, r := range waiting {
		if _, isJob := jobID(r.ID); onlyRequests || !isJob {
			add(r.ID, "waiting "+r.Reason)
		}
	}
	return words
}

// CompleteNodes returns the nodes that begin with a prefix and are not yet given: those with
// something down, or those with something up.
func (s *Session) CompleteNodes(ctx context.Context, prefix string, given []string, down bool) []string {
	ctx, stop := context.WithTimeout(ctx, completionPatience)
	defer stop()
	nodes, err := s.nodesWhere(ctx, "status="+statusWord(down))
	if err != nil {
		return nil
	}
	var words []string
	for name := range nodes.All() {
		if ctx.Err() != nil {
			break
		} else if completes(name, prefix, given) {
			words = append(words, name)
		}
	}
	return words
}

// completes leaves out words with characters that are special to a shell, since other users choose ids and names.
func completes(word, prefix string, given []string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return strings.HasPrefix(word, prefix) && !strings.HasPrefix(word, "-") && strings.Trim(word, plain) == "" && !slices.Contains(given, word)
}
