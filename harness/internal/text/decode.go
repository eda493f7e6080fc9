package text

import (
	"errors"
	"strings"
	"unicode/utf8"
)

// Decode returns UTF-8 bytes as text, without a byte order mark. Its error
// completes a sentence about the input.
func Decode(data []byte) (string, error) {
	s := strings.TrimPrefix(string(data), "\uFEFF")
	if !utf8.ValidString(s) || strings.ContainsRune(s, 0) {
		return "", errors.New("is not UTF-8 text: it is binary, or in another encoding such as UTF-16")
	}
	return s, nil
}
