package retry

import (
	"net/http"
	"strconv"
	"time"
)

// After returns the wait that a response asks for, or 0.
func After(header http.Header) time.Duration {
	const most = float64(365 * 24 * time.Hour) // keeps the conversion in range
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && ms > 0 {
		return time.Duration(min(ms*float64(time.Millisecond), most))
	}
	if seconds, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds*float64(time.Second), most))
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}
