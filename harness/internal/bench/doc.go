// Package bench measures the built binary from outside. It holds only benchmarks;
// docs/performance.md has their figures.
package bench
