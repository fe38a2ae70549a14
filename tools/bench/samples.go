package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// samples are times in milliseconds.
type samples []float64

// quantile is by nearest rank, so the p99 of fewer than 100 samples is the slowest.
func (s samples) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(q*float64(len(s))))-1]
}

func (s samples) median() float64 { return s.quantile(0.5) }

// A trial does some work once, and returns the milliseconds that count.
type trial func() float64

func timed(do func()) trial {
	return func() float64 {
		start := time.Now()
		do()
		return time.Since(start).Seconds() * 1000
	}
}

// schedule says how two trials take turns.
type schedule struct {
	rounds       int
	ours, theirs int           // trials in each round
	pause        time.Duration // before each
}

func (b *bench) alternate(s schedule, ours, theirs trial) (our, their samples) {
	theirs()
	ours()
	take := func(into *samples, count int, once trial) {
		for range count {
			check(b.ctx.Err())
			time.Sleep(s.pause)
			*into = append(*into, once())
		}
	}
	for range b.scaled(s.rounds) {
		take(&our, s.ours, ours)
		time.Sleep(s.pause) // so that the server's tidying up doesn't slow the baseline
		take(&their, s.theirs, theirs)
	}
	return our, their
}

func comparisonHeader() {
	header("Work", "Baseline", "Its median", "Its p99", "Glovebox median", "Glovebox p99", "Ratio")
}

func (b *bench) compare(name, baseline string, s schedule, ours, theirs trial) {
	our, their := b.alternate(s, ours, theirs)
	row(name, baseline, ms(their.median()), ms(their.quantile(0.99)), ms(our.median()), ms(our.quantile(0.99)), ratio(their.median(), our.median()))
}

func header(cells ...string) {
	row(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// figure has three significant digits, or more if they are before the point.
func figure(value float64) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.3g", value)
}

func ms(value float64) string   { return figure(value) + " ms" }
func mb(bytes int64) string     { return figure(float64(bytes)/1e6) + " MB" }
func ratio(a, b float64) string { return figure(a/b) + "×" }
