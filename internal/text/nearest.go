package text

import (
	"strings"
	"unicode/utf8"
)

// Nearest returns the choice that word most likely meant: one that differs only in case, or else
// by one edit (two in a word of six letters or more). The first of equally near choices wins.
func Nearest(word string, choices []string) (string, bool) {
	switch length := utf8.RuneCountInString(word); {
	case length < 2:
		return Within(0, word, choices)
	case length < 6:
		return Within(1, word, choices)
	}
	return Within(2, word, choices)
}

// Within returns the choice nearest to word, ignoring case, if it is at most that many edits away.
// An edit adds, drops or changes a letter, or swaps two neighbours.
func Within(edits int, word string, choices []string) (nearest string, found bool) {
	word = strings.ToLower(word)
	length := utf8.RuneCountInString(word)
	for _, choice := range choices {
		if gap := length - utf8.RuneCountInString(choice); gap > edits || -gap > edits {
			continue
		}
		for edits >= 0 && reachable(word, strings.ToLower(choice), edits) {
			nearest, found = choice, true
			edits--
		}
	}
	return nearest, found
}

// reachable reports whether a few edits turn a into b.
func reachable(a, b string, edits int) bool {
	x, restA := cutRune(a)
	y, restB := cutRune(b)
	for x == y && x != "" {
		a, b = restA, restB
		x, restA = cutRune(a)
		y, restB = cutRune(b)
	}
	if x == y || edits == 0 {
		return x == y
	}
	edits--
	if reachable(restA, restB, edits) || reachable(restA, b, edits) || reachable(a, restB, edits) {
		return true
	}
	nextX, restA := cutRune(restA)
	nextY, restB := cutRune(restB)
	return x == nextY && y == nextX && reachable(restA, restB, edits)
}

func cutRune(s string) (first, rest string) {
	_, size := utf8.DecodeRuneInString(s)
	return s[:size], s[size:]
}

// Excerpt shortens s, if need be, so that a message can quote it.
func Excerpt(s string) string {
	const most = 60
	count := 0
	for i := range s {
		count++
		if count > most {
			return s[:i] + "..."
		}
	}
	return s
}
