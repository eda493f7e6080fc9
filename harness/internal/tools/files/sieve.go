package files

import (
	"bytes"
	"regexp/syntax"
	"slices"
)

// A sieve holds texts, in lower case, of which every match of a pattern has one.
// Seeking them is many times faster than package regexp, so that runs only on
// the few files that get through. A nil sieve lets all through.
type sieve [][]byte

func newSieve(re *syntax.Regexp) (s sieve) {
	switch re.Op {
	case syntax.OpLiteral:
		if text := []byte(string(re.Rune)); re.Flags&syntax.FoldCase == 0 || len(text) == len(re.Rune) {
			return sieve{lower(nil, text)}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return newSieve(re.Sub[0])
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if next := newSieve(part); next.shortest() > s.shortest() {
				s = next
			}
		}
	case syntax.OpAlternate:
		for _, branch := range re.Sub {
			next := newSieve(branch)
			if next == nil {
				return nil
			}
			s = append(s, next...)
		}
	}
	return s
}

func (s sieve) shortest() int {
	if s == nil {
		return 0
	}
	return len(slices.MinFunc(s, func(a, b []byte) int { return len(a) - len(b) }))
}

// passes takes data as lower returns it.
func (s sieve) passes(data []byte) bool {
	return s == nil || slices.ContainsFunc(s, func(text []byte) bool { return bytes.Contains(data, text) })
}

// lower copies data into buffer with its ASCII letters in lower case.
func lower(buffer, data []byte) []byte {
	buffer = append(buffer[:0], data...)
	for i, c := range buffer {
		if c-'A' < 26 {
			buffer[i] = c + 'a' - 'A'
		}
	}
	return buffer
}
