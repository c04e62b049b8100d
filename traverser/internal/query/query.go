// Package query parses the expressions of find: key=value terms and groups in parentheses,
// joined by "and", "or" or a space, and evaluated from left to right.
package query

import (
	"errors"
	"fmt"
	"strings"
)

// Test is a parsed expression.
type Test[T any] func(T) bool

const maxDepth = 64

type parser[T any] struct {
	rest string
	term func(key, value string) (Test[T], error)
}

// Parse reads an expression, and has term turn each key=value into a test.
func Parse[T any](expression string, term func(key, value string) (Test[T], error)) (Test[T], error) {
	p := parser[T]{expression, term}
	test, err := p.sequence(0)
	if err == nil && p.rest != "" {
		return nil, errors.New(`a ")" closes nothing`)
	}
	return test, err
}

// next returns a parenthesis or a word, or "" at the end, and what follows it.
func (p *parser[T]) next() (token, rest string) {
	p.rest = strings.TrimLeft(p.rest, " \t")
	end := strings.IndexAny(p.rest+" ", " \t()")
	if end == 0 && p.rest != "" {
		end = 1
	}
	return p.rest[:end], p.rest[end:]
}

func (p *parser[T]) sequence(depth int) (Test[T], error) {
	type step struct {
		or   bool
		test Test[T]
	}
	var steps []step
	for {
		token, rest := p.next()
		if len(steps) > 0 && (token == "" || token == ")") {
			break
		}
		if len(steps) > 0 && (token == "and" || token == "or") {
			p.rest = rest
		}
		test, err := p.operand(depth)
		if err != nil {
			return nil, err
		}
		steps = append(steps, step{token == "or", test})
	}
	return func(v T) bool {
		result := true
		for _, s := range steps {
			if result != s.or {
				result = s.test(v)
			}
		}
		return result
	}, nil
}

func (p *parser[T]) operand(depth int) (Test[T], error) {
	token, rest := p.next()
	p.rest = rest
	if token == "(" {
		if depth == maxDepth {
			return nil, fmt.Errorf("the parentheses are over the limit of %d levels", maxDepth)
		}
		test, err := p.sequence(depth + 1)
		token, p.rest = p.next()
		if err == nil && token != ")" {
			return nil, errors.New(`a "(" is never closed`)
		}
		return test, err
	}
	key, value, _ := strings.Cut(token, "=")
	if token == "" || token == ")" {
		return nil, errors.New("a term is missing; write key=value, such as status=up")
	} else if key == "" || value == "" {
		return nil, fmt.Errorf("%q is not a term; write key=value, such as status=up", token)
	}
	return p.term(key, value)
}
